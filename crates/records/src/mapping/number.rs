//! Reading numbers as people spell them. The digits are only moved, so none is rounded.

const NOT_A_NUMBER: &str = "is not a number; correct it, or check the field's `format`";
const AMBIGUOUS: &str = "could have a decimal mark or a thousands mark; set the field's `format` to \
                         \"1,234.5\" or \"1.234,5\"";
const GROUP_MARKS: [char; 8] = ['.', ',', ' ', '\'', '’', '\u{A0}', '\u{2009}', '\u{202F}'];

pub(super) fn integer(text: &str, mark: Option<char>) -> Result<String, &'static str> {
    let number = decimal(text, mark)?;
    if number.contains('e') {
        return Err("has an exponent, so a spreadsheet may have cut its digits; write it in full");
    }
    match number.split_once('.') {
        None => Ok(number),
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => Ok(whole.to_owned()),
        Some(_) => Err("is not a whole number; correct it, or make the field a decimal"),
    }
}

pub(super) fn decimal(text: &str, mark: Option<char>) -> Result<String, &'static str> {
    let (is_negative, text) = signed(text);
    let (text, exponent) = match text.split_once(['e', 'E']) {
        Some((text, exponent)) => (text, Some(exponent.parse::<i16>().map_err(|_| NOT_A_NUMBER)?)),
        None => (text, None),
    };
    if text.len() > 1000 || exponent.is_some_and(|exponent| exponent.unsigned_abs() > 1000) {
        return Err("has more than 1,000 digits; correct it, or make the field text");
    }
    let mark = match mark {
        Some(mark) => mark,
        None => mark_of(text, exponent.is_some())?,
    };
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let digits = whole.replace(GROUP_MARKS, "");
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let is_valid = is_digits(&digits) && is_digits(fraction) && (digits == whole || is_grouped(whole));
    if !is_valid || digits.len() + fraction.len() == 0 {
        return Err(NOT_A_NUMBER);
    }
    let whole = Some(digits.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
    let (sign, point) = (if is_negative { "-" } else { "" }, if fraction.is_empty() { "" } else { "." });
    let exponent = exponent.map(|exponent| format!("e{exponent}")).unwrap_or_default();
    Ok([sign, whole, point, fraction, &exponent].concat())
}

/// Takes off a currency symbol and a sign, which ledgers write after the number or as brackets.
fn signed(text: &str) -> (bool, &str) {
    let is_currency = |next: char| next.is_whitespace() || "$€£¥₹".contains(next);
    let text = text.trim_matches(is_currency);
    let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let negative = bracketed.or(text.strip_prefix(['-', '−'])).or(text.strip_suffix('-'));
    (negative.is_some(), negative.or(text.strip_prefix('+')).unwrap_or(text).trim_matches(is_currency))
}

fn mark_of(text: &str, has_exponent: bool) -> Result<char, &'static str> {
    let Some((before, after)) = text.rsplit_once(['.', ',']) else { return Ok('.') };
    let (last, other) = if text[before.len()..].starts_with('.') { ('.', ',') } else { (',', '.') };
    if before.contains(last) {
        Ok(other)
    } else if after.len() == 3 && !before.contains(GROUP_MARKS) && is_grouped(text) && !has_exponent {
        Err(AMBIGUOUS)
    } else {
        Ok(last)
    }
}

/// In threes, or in twos before the last three as in India, and all with one mark.
fn is_grouped(whole: &str) -> bool {
    let Some(mark) = whole.chars().find(|next| GROUP_MARKS.contains(next)) else { return false };
    let groups: Vec<&str> = whole.split(mark).collect();
    let [first, middle @ .., last] = &groups[..] else { return false };
    groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && (middle.iter().all(|group| group.len() == 3)
            || (mark == ',' && middle.iter().all(|group| group.len() == 2)))
}

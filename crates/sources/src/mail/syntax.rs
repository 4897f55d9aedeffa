//! How names and numbers are written in IMAP, and how others' words are shown to an operator.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

const MAX_SHOWN_CHARS: usize = 300;

/// None for what only a literal can carry.
pub(super) fn quoted(text: &str) -> Option<String> {
    text.chars().all(is_printable).then(|| escaped(text))
}

/// Modified UTF-7 (RFC 3501, 5.1.3). It encodes line breaks too, so no name can end a command.
pub(super) fn folder_name(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut encoded = String::new();
    for run in letters.chunk_by(|a, b| is_printable(*a) == is_printable(*b)) {
        let run = String::from_iter(run);
        if run.starts_with(is_printable) {
            encoded += &run.replace('&', "&-");
        } else {
            let bytes: Vec<u8> = run.encode_utf16().flat_map(u16::to_be_bytes).collect();
            encoded += &format!("&{}-", STANDARD_NO_PAD.encode(bytes).replace('/', ","));
        }
    }
    escaped(&encoded)
}

fn is_printable(letter: char) -> bool {
    matches!(letter, ' '..='~')
}

fn escaped(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Ascending UIDs, as in `1:3,7`.
pub(super) fn uid_set(uids: &[u32]) -> String {
    let ranges = uids.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, .., last] => format!("{first}:{last}"),
        _ => run.iter().map(u32::to_string).collect(),
    });
    ranges.collect::<Vec<_>>().join(",")
}

/// The number in a line that ends with `{123}`.
pub(super) fn literal_length(line: &[u8]) -> Option<usize> {
    let line = line.strip_suffix(b"}\r\n")?;
    let brace = line.iter().rposition(|byte| *byte == b'{')?;
    str::from_utf8(&line[brace + 1..]).ok()?.parse().ok()
}

/// One short line. A server may repeat what it was sent, so `secrets` are taken out.
pub(super) fn fit_to_show(text: &str, secrets: &[String]) -> String {
    let secrets = secrets.iter().filter(|secret| !secret.is_empty());
    let text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"));
    let letters = text.trim().chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    letters.take(MAX_SHOWN_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_sets_are_written_as_the_standard_says() {
        assert_eq!(folder_name("~peter/mail/台北/日本語"), r#""~peter/mail/&U,BTFw-/&ZeVnLIqe-""#);
        assert_eq!(folder_name("R&D \"x\"\r\n"), r#""R&-D \"x\"&AA0ACg-""#);
        assert_eq!(uid_set(&[1, 2, 3, 7, u32::MAX]), "1:3,7,4294967295");
    }
}

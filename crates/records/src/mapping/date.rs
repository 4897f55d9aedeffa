//! Reading dates and times as people spell them, and writing them as ISO 8601 in JSON.

use chrono::format::{Parsed, StrftimeItems, parse};
use chrono::{Datelike, FixedOffset, Month, NaiveDate, NaiveDateTime, NaiveTime};

const NOT_A_DATE: &str = "is not a date; write it as 2024-12-31, or set the field's `format`";
const AMBIGUOUS: &str =
    "could have the day or the month first; set the field's `format` to \"%d/%m/%Y\" or \"%m/%d/%Y\"";

type Moment = (NaiveDateTime, Option<FixedOffset>);

pub(super) fn date(text: &str, format: Option<&str>) -> Result<String, &'static str> {
    let (moment, _) = moment(text, format)?;
    if format.is_none() && moment.time() != NaiveTime::MIN {
        return Err("has a time of day; remove it, or make the field a datetime");
    }
    Ok(format!("\"{}\"", moment.date()))
}

pub(super) fn date_time(text: &str, format: Option<&str>) -> Result<String, &'static str> {
    Ok(match moment(text, format)? {
        (moment, None) => format!("\"{moment:?}\""),
        (moment, Some(offset)) if offset.local_minus_utc() == 0 => format!("\"{moment:?}Z\""),
        (moment, Some(offset)) => format!("\"{moment:?}{offset}\""),
    })
}

fn moment(text: &str, format: Option<&str>) -> Result<Moment, &'static str> {
    let moment = match format {
        Some(format) => formatted(text, format).ok_or("does not fit the field's `format`; correct either")?,
        None => spelled(text)?,
    };
    // `%Y` takes "24" for the year 24.
    let has_century = moment.0.year() >= 1000 || text.contains(&format!("{:04}", moment.0.year()));
    if has_century { Ok(moment) } else { Err("has no century; write it, or use %y in the field's `format`") }
}

fn formatted(text: &str, format: &str) -> Option<Moment> {
    let mut parsed = Parsed::new();
    parse(&mut parsed, text, StrftimeItems::new(format)).ok()?;
    let offset = parsed.to_fixed_offset().ok().or(parsed.timestamp().and(FixedOffset::east_opt(0)));
    if parsed.hour_mod_12().is_none() && parsed.timestamp().is_none() {
        return Some((parsed.to_naive_date().ok()?.into(), offset));
    }
    let seconds = offset.map_or(0, |offset| offset.local_minus_utc());
    Some((parsed.to_naive_datetime_with_offset(seconds).ok()?, offset))
}

fn spelled(text: &str) -> Result<Moment, &'static str> {
    let Some((before, _)) = text.split_once(':') else { return Ok((day(text)?.into(), None)) };
    let (date, time) = text.split_at(before.trim_end_matches(|next: char| next.is_ascii_digit()).len());
    let date = day(date.strip_suffix(['T', 't']).unwrap_or(date))?;
    let time = time.replace("UTC", "Z").replace("GMT", "Z");
    let clocks = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
    let read = |(clock, zone): (&str, &str)| {
        let mut parsed = Parsed::new();
        parse(&mut parsed, &time, StrftimeItems::new(clock).chain(StrftimeItems::new(zone))).ok()?;
        Some((date.and_time(parsed.to_naive_time().ok()?), parsed.to_fixed_offset().ok()))
    };
    clocks.into_iter().flat_map(|clock| [(clock, ""), (clock, " %#z")]).find_map(read).ok_or(NOT_A_DATE)
}

fn day(text: &str) -> Result<NaiveDate, &'static str> {
    let is_mark = |next: char| next.is_whitespace() || "-/.,".contains(next);
    let is_part = |part: &&str| !part.is_empty() && part.parse::<chrono::Weekday>().is_err();
    let parts: Vec<&str> = text.split(is_mark).filter(is_part).collect();
    let number = |part: &str| part.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h']).parse::<u32>().ok();
    let named = |part: &str| part.parse::<Month>().ok().map(|month| month.number_from_month());
    let is_year = |part: &str| part.len() == 4 && part.bytes().all(|byte| byte.is_ascii_digit());
    let on = |year: &str, month: &str, day: &str| {
        NaiveDate::from_ymd_opt(year.parse().ok()?, named(month).or_else(|| number(month))?, number(day)?)
    };
    match parts[..] {
        [all] if all.len() == 8 && all.is_ascii() => on(&all[..4], &all[4..6], &all[6..]),
        [year, month, day] if is_year(year) => on(year, month, day),
        [first, second, year] if is_year(year) => match (on(year, second, first), on(year, first, second)) {
            (Some(one), Some(other)) if one != other => return Err(AMBIGUOUS),
            (one, other) => one.or(other),
        },
        _ => None,
    }
    .ok_or(NOT_A_DATE)
}

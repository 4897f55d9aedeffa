//! Reading a cron expression.

use backroom_model::{WEEKDAY_NAMES, text};
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Year};

const LONGEST: usize = 400;
const SHAPE: &str = "Its fields are minute, hour, day, month and weekday, as in \"0 9 * * MON-FRI\", with an optional second before them.";
/// The fields from the last, with how many values each has.
const FIELDS: [(&str, u32); 6] =
    [("weekday", 7), ("month", 12), ("day", 31), ("hour", 24), ("minute", 60), ("second", 60)];

pub(crate) fn parse(expression: &str) -> Result<Cron, String> {
    if expression.len() > LONGEST {
        return Err(format!("it may have {LONGEST} characters"));
    }
    let names = WEEKDAY_NAMES.into_iter().chain((1..=12).map(crate::words::month)).map(str::to_lowercase);
    let shortened = names.fold(expression.to_lowercase(), |text, name| text.replace(&name, &name[..3]));
    let parser = CronParser::builder()
        .year(Year::Disallowed)
        .sloppy_ranges(true)
        .fixed_time_rule(FixedTimeRule::NoWildcard)
        .build();
    let cron = parser
        .parse(&shortened)
        .map_err(|cause| format!("{}. {SHAPE}", text::cut(cause.to_string().trim_end_matches('.'), 150)))?;
    // A step starts again in each hour or day, so `*/90` would run hourly and not every 90 minutes.
    for (field, (name, size)) in shortened.split_whitespace().rev().zip(FIELDS) {
        let mut steps = field.split(',').filter_map(|part| part.split_once('/')?.1.parse::<u32>().ok());
        if let Some(step) = steps.find(|step| *step > size) {
            return Err(format!(
                "the {name}'s step is {step}, and may be {size} at most. For a longer period, use every"
            ));
        }
    }
    Ok(cron)
}

//! JSON and JSON Lines. Each is often saved under the other's name, so the first lines decide.

mod document;
mod record;
mod scan;

use backroom_model::{FileFormat, ListenerRule};
use serde::de::IgnoredAny;

use crate::mapping::LastPlan;
use crate::text::{Text, is_blank};
use crate::{Each, Record, Unreadable};
use scan::Scan;

struct Reader<'a, 'b> {
    rule: &'a ListenerRule,
    text: &'a mut Text<'b>,
    each: Each<'a>,
    plan: LastPlan,
    is_wanted: bool,
    has_found_path: bool,
}

pub(crate) fn read(
    rule: &ListenerRule,
    format: FileFormat,
    text: &mut Text,
    each: Each,
) -> Result<String, Unreadable> {
    let is_named_lines = format == FileFormat::JsonLines;
    text.skip_lines(rule.skip_lines.filter(|_| is_named_lines))?;
    text.skip(is_blank)?;
    text.look_ahead()?;
    let lines = text.rest().split(['\r', '\n']).map(str::trim_end).filter(|line| !line.is_empty());
    let lines: Vec<&str> = lines.take(20).collect();
    let is_object = |line: &str| line.starts_with('{') && serde_json::from_str::<IgnoredAny>(line).is_ok();
    let has_lines =
        || lines.len() > 1 && lines.iter().filter(|line| is_object(line)).count() * 2 >= lines.len();
    let is_lines = match lines.first() {
        Some(&"[") => false,
        Some(&"{") => has_lines(),
        _ if is_named_lines => true,
        first => {
            rule.record_path.is_none() && first.is_some_and(|first| !first.starts_with('[')) && has_lines()
        }
    };
    let mut reader = Reader::new(rule, text, each);
    if is_lines { reader.lines() } else { reader.document(&rule.record_steps()) }?;
    Ok(if is_lines { "JSON Lines" } else { "JSON" }.to_owned())
}

pub(crate) fn read_mended(rule: &ListenerRule, text: &mut Text, each: Each) -> Result<(), Unreadable> {
    while text.more()? {}
    let length = text.rest().len();
    Reader::new(rule, text, each).hand_over_unscanned(length)
}

impl<'a, 'b> Reader<'a, 'b> {
    fn new(rule: &'a ListenerRule, text: &'a mut Text<'b>, each: Each<'a>) -> Self {
        Self { rule, text, each, plan: LastPlan::default(), is_wanted: true, has_found_path: false }
    }

    fn lines(&mut self) -> Result<(), Unreadable> {
        while self.is_wanted
            && let Some(length) = self.text.next_line()?
        {
            self.hand_over_unscanned(length)?;
        }
        Ok(())
    }

    fn hand_over_unscanned(&mut self, length: usize) -> Result<(), Unreadable> {
        let json = self.text.rest()[..length].trim_matches(is_blank);
        Scan::default().feed(json).map_err(|_| Unreadable::too_deep(self.text.line()))?;
        self.hand_over(length)
    }

    fn hand_over(&mut self, length: usize) -> Result<(), Unreadable> {
        self.text.check_size(length)?;
        let json = self.text.rest()[..length].trim_matches(is_blank);
        let content = record::record(self.rule, &mut self.plan, json);
        self.is_wanted = (self.each)(Record::new(self.text.line(), content, || json.to_owned()));
        self.text.pass(length);
        Ok(())
    }
}

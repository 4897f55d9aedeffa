//! Reading rules from TOML, with errors that name the file, the line and the nearest valid key.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use backroom_model::{
    ActivityRule, CalendarRule, CaseTypeRule, Error, JobSchedulerRule, ListenerRule, QueueProcessorRule,
    Result, RuleKind, Rules, SettingRule, SlaRule,
};
use serde::Deserialize;
use toml::Spanned;

use crate::store::case_rules::{check_calendar, check_case_type, check_sla, check_together};
use crate::store::listener_rules::check_listener;
use crate::store::rules::{
    check_activity, check_job_scheduler, check_queue_processor, check_setting, suggestion,
};

const LARGEST_FILE: u64 = 16 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    rule_set: Option<String>,
    setting: BTreeMap<Spanned<String>, SettingRule>,
    activity: BTreeMap<Spanned<String>, ActivityRule>,
    queue_processor: BTreeMap<Spanned<String>, QueueProcessorRule>,
    job_scheduler: BTreeMap<Spanned<String>, JobSchedulerRule>,
    listener: BTreeMap<Spanned<String>, ListenerRule>,
    calendar: BTreeMap<Spanned<String>, CalendarRule>,
    sla: BTreeMap<Spanned<String>, SlaRule>,
    case_type: BTreeMap<Spanned<String>, CaseTypeRule>,
}

/// Reads rules files into one set, in which each rule may be declared once.
pub fn read_rules(paths: &[impl AsRef<Path>]) -> Result<Rules> {
    let mut rules = Rules::default();
    for path in paths {
        let name = path.as_ref().display().to_string();
        let mut text = String::new();
        let size = std::fs::File::open(path)
            .and_then(|file| file.take(LARGEST_FILE + 1).read_to_string(&mut text))
            .map_err(|cause| {
                Error::invalid(format!("cannot read it: {cause}. Rules are a UTF-8 text file.")).at(&name)
            })?;
        if size as u64 > LARGEST_FILE {
            return Err(Error::invalid("a rules file may have at most 16 MiB: split it").at(&name));
        }
        let known: Vec<String> = rules.activity.keys().cloned().collect();
        add(&mut rules, &text, &name)?;
        // A command's or a listener's directory is relative to its file.
        let file = std::path::absolute(path).map_err(Error::internal)?;
        for directory in rules.listener.values_mut().filter_map(|rule| rule.directory.as_mut()) {
            *directory = std::path::absolute(file.with_file_name(&directory)).map_err(Error::internal)?;
        }
        for (_, rule) in rules.activity.iter_mut().filter(|(name, _)| !known.contains(name)) {
            if rule.command.as_ref().is_some_and(|words| !words.is_empty()) {
                rule.directory =
                    file.parent().map(|folder| folder.join(rule.directory.take().unwrap_or_default()));
            }
        }
    }
    Ok(rules)
}

/// Parses rules. Errors call the text `source`.
pub fn parse_rules(text: &str, source: &str) -> Result<Rules> {
    let mut rules = Rules::default();
    add(&mut rules, text, source)?;
    Ok(rules)
}

/// The text of a file that declares these rules.
pub fn write_rules(rules: &Rules) -> Result<String> {
    toml::to_string(rules).map_err(Error::internal)
}

fn add(rules: &mut Rules, text: &str, source: &str) -> Result<()> {
    let place =
        |offset: usize| format!("{source}:{}", text.get(..offset).unwrap_or("").matches('\n').count() + 1);
    let file: File = toml::from_str(text).map_err(|cause| {
        let offset = cause.span().map_or(0, |span| span.start);
        Error::invalid(reword(cause.message(), key_before(text, offset))).at(place(offset))
    })?;
    if *rules != Rules::default() && rules.rule_set != file.rule_set {
        return Err(Error::invalid("files that are applied together must have the same rule_set").at(source));
    }
    rules.rule_set = file.rule_set;
    let mut places = Places { text, place: &place, offsets: BTreeMap::new() };
    places.merge(&mut rules.setting, file.setting, RuleKind::Setting, check_setting)?;
    places.merge(&mut rules.activity, file.activity, RuleKind::Activity, check_activity)?;
    places.merge(
        &mut rules.job_scheduler,
        file.job_scheduler,
        RuleKind::JobScheduler,
        check_job_scheduler,
    )?;
    places.merge(&mut rules.listener, file.listener, RuleKind::Listener, check_listener)?;
    places.merge(
        &mut rules.queue_processor,
        file.queue_processor,
        RuleKind::QueueProcessor,
        check_queue_processor,
    )?;
    places.merge(&mut rules.calendar, file.calendar, RuleKind::Calendar, check_calendar)?;
    places.merge(&mut rules.sla, file.sla, RuleKind::Sla, check_sla)?;
    places.merge(&mut rules.case_type, file.case_type, RuleKind::CaseType, check_case_type)?;
    check_together(&rules.case_type, &rules.sla, &rules.calendar)
        .map_err(|(rule, error)| places.locate(&rule, error))
}

/// Where each rule of one file starts.
struct Places<'a> {
    text: &'a str,
    place: &'a dyn Fn(usize) -> String,
    offsets: BTreeMap<(RuleKind, String), usize>,
}

impl Places<'_> {
    fn merge<Rule>(
        &mut self,
        rules: &mut BTreeMap<String, Rule>,
        declared: BTreeMap<Spanned<String>, Rule>,
        kind: RuleKind,
        check: fn(&str, &Rule) -> Result<()>,
    ) -> Result<()> {
        for (name, rule) in declared {
            let (offset, id) = (name.span().start, (kind, name.into_inner()));
            self.offsets.insert(id.clone(), offset);
            check(&id.1, &rule).map_err(|error| self.locate(&id, error))?;
            if rules.insert(id.1.clone(), rule).is_some() {
                let message = format!("{kind} \"{}\" is also in an earlier file: keep one of them", id.1);
                return Err(Error::invalid(message).at((self.place)(offset)));
            }
        }
        Ok(())
    }

    /// A rule can be long, so this follows the values that the message quotes, each from the one before.
    fn locate(&self, rule: &(RuleKind, String), error: Error) -> Error {
        let Some(start) = self.offsets.get(rule).copied() else { return error };
        let end = self
            .offsets
            .values()
            .copied()
            .filter(|next| *next > start && rule.0 != RuleKind::CaseType)
            .min()
            .unwrap_or(self.text.len());
        let cause = error.message.split(" Did you mean").next().unwrap_or_default();
        let follow = |from: usize, value: &str| {
            let written = [("= ", '"'), ("= ", '\''), ("=", '"'), ("=", '\'')]
                .map(|(sign, quote)| format!("{sign}{quote}{value}{quote}"));
            from + written
                .iter()
                .filter_map(|written| self.text.get(from..end)?.find(written))
                .min()
                .unwrap_or(0)
        };
        let offset = cause.split('"').skip(3).step_by(2).fold(start, follow);
        error.at((self.place)(offset))
    }
}

/// The key whose value starts at `offset`. The value is never quoted, as it might be a secret.
fn key_before(text: &str, offset: usize) -> Option<&str> {
    text.get(..offset)?
        .trim_end_matches(' ')
        .strip_suffix('=')?
        .trim_end()
        .rsplit(['\n', ' ', '{', '\t'])
        .next()
}

/// Serde writes "unknown field `x`, expected one of `a`, `b`", and has no other way to list them.
pub(crate) fn reword(message: &str, key: Option<&str>) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match (message.starts_with("unknown field"), quoted.next(), key) {
        (true, Some(unknown), _) => {
            let valid: Vec<&str> = quoted.collect();
            let nearest = suggestion(unknown, valid.iter().copied(), 0.0).unwrap_or_default();
            format!("unknown key \"{unknown}\".{nearest} The keys here are {}.", valid.join(", "))
        }
        (_, _, Some(key)) => format!("{key}: {}", message.replace("variant", "value")),
        _ => message.to_owned(),
    }
}

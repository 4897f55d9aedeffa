//! Reading rules from TOML, with errors that name the file, the line and the nearest valid key.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use backroom_model::{
    ActivityRule, Error, JobSchedulerRule, ListenerRule, QueueProcessorRule, Result, RuleKind, Rules,
    SettingRule,
};
use serde::Deserialize;
use toml::Spanned;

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
    merge(&mut rules.setting, file.setting, RuleKind::Setting, check_setting, place)?;
    merge(&mut rules.activity, file.activity, RuleKind::Activity, check_activity, place)?;
    merge(&mut rules.job_scheduler, file.job_scheduler, RuleKind::JobScheduler, check_job_scheduler, place)?;
    merge(&mut rules.listener, file.listener, RuleKind::Listener, check_listener, place)?;
    merge(
        &mut rules.queue_processor,
        file.queue_processor,
        RuleKind::QueueProcessor,
        check_queue_processor,
        place,
    )
}

fn merge<Rule>(
    rules: &mut BTreeMap<String, Rule>,
    declared: BTreeMap<Spanned<String>, Rule>,
    kind: RuleKind,
    check: fn(&str, &Rule) -> Result<()>,
    place: impl Fn(usize) -> String,
) -> Result<()> {
    for (name, rule) in declared {
        let (offset, name) = (name.span().start, name.into_inner());
        check(&name, &rule).map_err(|error| error.at(place(offset)))?;
        if rules.insert(name.clone(), rule).is_some() {
            let message = format!("{kind} \"{name}\" is also in an earlier file: keep one of them");
            return Err(Error::invalid(message).at(place(offset)));
        }
    }
    Ok(())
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

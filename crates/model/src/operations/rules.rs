//! Operations on declared rules, and on settings.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{About, Operation, Subject};
use crate::Permission::{Administer, Operate, Read};
use crate::{Change, Override, Page, RuleChange, RuleKind, Rules, Setting, Span};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApplyMode {
    #[default]
    Apply,
    /// Only says what would change.
    DryRun,
    /// Does nothing if these very rules were applied before, so an old node cannot revert newer ones.
    StartUp,
}

/// Creates or replaces these rules, all or none. Overrides stay as they are.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApplyRules {
    pub rules: Rules,
    #[serde(default)]
    pub mode: ApplyMode,
}

impl Operation for ApplyRules {
    type Reply = Vec<RuleChange>;
    const ABOUT: About = About::post("apply-rules", Administer, "/rules");

    fn summary(&self, changes: &Vec<RuleChange>) -> String {
        let describe = |change: &RuleChange| change.describe(self.mode != ApplyMode::DryRun);
        match changes.as_slice() {
            [] if self.rules == Rules::default() => "No rules were given.".to_owned(),
            [] => "No rule needed to change.".to_owned(),
            _ => changes.iter().map(describe).collect::<Vec<_>>().join("\n"),
        }
    }

    fn changes(&self, rules: &Vec<RuleChange>) -> Vec<Change> {
        let keys = self.done(rules).iter().flat_map(|rule| rule.keys.iter().map(move |key| (rule, key)));
        keys.map(|(rule, key)| Change {
            subject: format!("{} {}", rule.kind, rule.name),
            key: key.key.clone(),
            before: key.from.clone(),
            after: key.to.clone(),
        })
        .collect()
    }

    fn events(&self, rules: &Vec<RuleChange>) -> Vec<(Subject, String)> {
        let processors = self.done(rules).iter().filter(|rule| rule.kind == RuleKind::QueueProcessor);
        processors.map(|rule| (Subject::processor(&rule.name), rule.describe(true))).collect()
    }
}

impl ApplyRules {
    fn done<'a>(&self, changes: &'a [RuleChange]) -> &'a [RuleChange] {
        if self.mode == ApplyMode::DryRun { &[] } else { changes }
    }
}

/// The declared rules: those of one set, or all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExportRules {
    pub rule_set: Option<String>,
}

impl Operation for ExportRules {
    type Reply = Rules;
    const ABOUT: About = About::get("export-rules", Administer, "/rules");
}

/// A rule's overrides, after a change to them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Overrides {
    pub overrides: Vec<Override>,
}

impl Overrides {
    pub(super) fn summary(&self, name: &str) -> String {
        let describe =
            |change: &Override| format!("{} is {} (declared: {})", change.key, change.value, change.declared);
        match self.overrides.iter().map(describe).collect::<Vec<_>>().join(", ").as_str() {
            "" => format!("\"{name}\" is as declared."),
            differences => format!("In \"{name}\", {}.", crate::text::cut(differences, 500)),
        }
    }
}

/// An activity, without what it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedActivity {
    pub name: String,
    /// `sql`, `http`, `email`, `command` or `rust`.
    pub kind: String,
    pub description: Option<String>,
    pub allow_by_name: bool,
}

listing!(ListActivities => ListedActivity, About::get("list-activities", Read, "/activities"));
listing!(ListSettings => Setting, About::get("list-settings", Read, "/settings"));

/// Overrides a declared setting's value.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetSetting {
    pub name: String,
    pub value: Value,
    pub reason: Option<String>,
    pub expires_in: Option<Span>,
}

impl Operation for SetSetting {
    type Reply = Overrides;
    const ABOUT: About = About::post("set-setting", Operate, "/settings/{name}");

    fn summary(&self, reply: &Overrides) -> String {
        reply.summary(&self.name)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::new(RuleKind::Setting.as_str(), &self.name))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResetSetting {
    pub name: String,
}

impl Operation for ResetSetting {
    type Reply = Overrides;
    const ABOUT: About = About::post("reset-setting", Operate, "/settings/{name}/reset");

    fn summary(&self, reply: &Overrides) -> String {
        reply.summary(&self.name)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::new(RuleKind::Setting.as_str(), &self.name))
    }
}

listing!(
    /// The rules that can be traced, each as `KIND/NAME`.
    ListRuleNames => String, About::get("list-rule-names", Read, "/rule-names")
);

//! The rule of a listener. All kinds share one type, and each is written with its own keys alone.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::retries::from_one_to;
use super::{FieldRule, FileFormat, QueueProcessorRule, RecordType, RunsOn, SecretName, Span};

named! {
    pub enum ListenerKind {
        File = "file",
        Email = "email",
        Jms = "jms",
        Mq = "mq",
    }
}

named! {
    pub enum ItemFor {
        Record = "record",
        File = "file",
    }
}

named! {
    /// What two files must share for the second to be set aside.
    pub enum Duplicates {
        Both = "both",
        Name = "name",
        Content = "content",
        Nothing = "nothing",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
pub struct ListenerRule {
    pub kind: ListenerKind,
    pub description: Option<String>,
    pub group: Option<String>,
    pub enabled: bool,
    pub node_type: String,
    pub runs_on: RunsOn,
    pub queue_processor: String,
    /// In place of a processor: each record, mail or message opens a case of this type.
    pub case_type: Option<String>,
    /// What its items name, on the standard processor.
    pub activity: Option<String>,
    /// It takes nothing while this many of the processor's items wait.
    #[serde(deserialize_with = "from_one_to::<_, 1_000_000_000>")]
    pub max_backlog: u32,
    /// A longer silence raises an alert.
    pub expect_every: Option<Span>,
    /// How many arrivals are remembered, and for how long.
    #[serde(deserialize_with = "from_one_to::<_, 10_000_000>")]
    pub history_arrivals: u32,
    pub history_age: Span,

    pub directory: Option<PathBuf>,
    pub pattern: String,
    /// How long a file must have stayed the same.
    pub settle: Span,
    pub item_for: ItemFor,
    pub duplicates: Duplicates,
    pub duplicates_within: Span,
    pub all_or_nothing: bool,
    #[serde(deserialize_with = "from_one_to::<_, 1_000_000>")]
    pub max_bad_records: u32,
    pub before_file: Option<String>,
    pub after_file: Option<String>,
    /// Without it, completed files are kept.
    pub delete_completed_after: Option<Span>,
    /// Without it, the file's extension says.
    pub format: Option<FileFormat>,
    pub encoding: Option<String>,
    pub delimiter: Option<String>,
    /// How many lines stand above the header, or above the first record.
    pub skip_lines: Option<u32>,
    /// The names of the columns of a file that has no header.
    pub columns: Option<Vec<String>>,
    pub record_path: Option<String>,
    pub record_types: Option<Vec<RecordType>>,
    pub fields: Option<BTreeMap<String, FieldRule>>,
    /// The field whose value is each item's key.
    pub key: Option<String>,

    pub server: Option<String>,
    /// The authority, in PEM, that is trusted in place of the system's.
    pub ca_certificate: Option<String>,
    pub user: Option<String>,
    pub password: Option<SecretName>,

    pub oauth2: Option<OAuth2>,
    pub folder: String,
    pub poll: Span,
    pub mark_seen: bool,
    pub move_to: Option<String>,
    /// Whether bounces and automatic replies become items.
    pub take_automatic: bool,

    pub queue: Option<String>,
    pub topic: Option<String>,
    /// The name of a topic's durable subscription. The default is the listener's.
    pub subscription: Option<String>,
    pub selector: Option<String>,
}

/// With a `refresh_token` it uses that grant, and otherwise the client's credentials.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth2 {
    pub token_url: String,
    pub client_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_secret: Option<SecretName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh_token: Option<SecretName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
}

impl Default for ListenerRule {
    fn default() -> Self {
        let seconds = |seconds| Span(Duration::from_secs(seconds));
        Self {
            kind: ListenerKind::File,
            description: None,
            group: None,
            enabled: true,
            node_type: QueueProcessorRule::DEFAULT_NODE_TYPE.to_owned(),
            runs_on: RunsOn::One,
            queue_processor: String::new(),
            case_type: None,
            activity: None,
            max_backlog: 1_000_000,
            expect_every: None,
            history_arrivals: 100_000,
            history_age: seconds(7 * 86_400),
            directory: None,
            pattern: "*".to_owned(),
            settle: seconds(3),
            item_for: ItemFor::Record,
            duplicates: Duplicates::Both,
            duplicates_within: seconds(12 * 3600),
            all_or_nothing: false,
            max_bad_records: 10_000,
            before_file: None,
            after_file: None,
            delete_completed_after: None,
            format: None,
            encoding: None,
            delimiter: None,
            skip_lines: None,
            columns: None,
            record_path: None,
            record_types: None,
            fields: None,
            key: None,
            server: None,
            ca_certificate: None,
            user: None,
            password: None,
            oauth2: None,
            folder: "INBOX".to_owned(),
            poll: seconds(30),
            mark_seen: true,
            move_to: None,
            take_automatic: false,
            queue: None,
            topic: None,
            subscription: None,
            selector: None,
        }
    }
}

impl ListenerKind {
    /// Whether a rule of this kind can have the key.
    pub fn has_key(self, key: &str) -> bool {
        match key {
            "directory"
            | "pattern"
            | "settle"
            | "item_for"
            | "duplicates"
            | "duplicates_within"
            | "all_or_nothing"
            | "max_bad_records"
            | "before_file"
            | "after_file"
            | "delete_completed_after"
            | "format"
            | "encoding"
            | "delimiter"
            | "skip_lines"
            | "columns"
            | "record_path"
            | "record_types"
            | "fields"
            | "key" => self == Self::File,
            "server" | "ca_certificate" | "user" | "password" => self != Self::File,
            "oauth2" | "folder" | "poll" | "mark_seen" | "move_to" | "take_automatic" => self == Self::Email,
            "queue" => matches!(self, Self::Jms | Self::Mq),
            "topic" | "subscription" | "selector" => self == Self::Jms,
            _ => true,
        }
    }
}

impl ListenerRule {
    /// Where its items go.
    pub fn processor(&self) -> &str {
        if self.case_type.is_some() { super::CaseTypeRule::PROCESSOR } else { &self.queue_processor }
    }

    /// The keys of every kind, with null for those that are not set.
    pub fn all_keys(&self) -> Map<String, Value> {
        match Self::serialize(self, serde_json::value::Serializer) {
            Ok(Value::Object(keys)) => keys,
            _ => Map::new(),
        }
    }
}

impl Serialize for ListenerRule {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let is_shown = |(key, value): &(String, Value)| {
            !value.is_null() && self.kind.has_key(key) && (key != "queue_processor" || value != "")
        };
        out.collect_map(self.all_keys().into_iter().filter(is_shown))
    }
}

impl<'de> Deserialize<'de> for ListenerRule {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::deserialize(from)
    }
}

//! Every operation, with a request that succeeds, the roles that may send it, and whether it is audited.
//!
//! It is written out apart from the registry, so that a wrong permission there fails a test.

use backroom_engine::store::bulk;
use backroom_model::operations::StartBulkAction;
use backroom_model::{BulkVerb, ItemState, Role};

use crate::TestDatabase;

pub struct Case {
    pub name: &'static str,
    /// As JSON, with the fields of its path. Any payload in it is the text `private`.
    pub request: &'static str,
    pub roles: &'static [Role],
    pub is_audited: bool,
}

type Access = (&'static [Role], bool);

const READ: Access = (&[Role::Observer, Role::Operator, Role::Administrator], false);
const QUEUE: Access = (&[Role::Producer, Role::Operator, Role::Administrator], false);
const OPERATE: Access = (&[Role::Operator, Role::Administrator], true);
const INSPECT: Access = (&[Role::Administrator], false);
const ADMINISTER: Access = (&[Role::Administrator], true);

const fn case(name: &'static str, (roles, is_audited): Access, request: &'static str) -> Case {
    Case { name, request, roles, is_audited }
}

const PROCESSOR: &str = r#"{"processor": "p"}"#;
const SCHEDULER: &str = r#"{"scheduler": "j"}"#;
const LISTENER: &str = r#"{"listener": "l"}"#;
const CASE: &str = r#"{"id": "C-1000"}"#;
const FIRST: &str = r#"{"id": 1}"#;
const NO_ITEMS: &str = r#"{"processor": "p", "ids": []}"#;
const BULK: &str = r#"{"action": "requeue", "processor": "p", "state": "broken", "filter": {"key": "none"}}"#;

/// In the order of the registry.
pub const CASES: &[Case] = &[
    case("apply-rules", ADMINISTER, r#"{"rules": {}}"#),
    case("export-rules", INSPECT, "{}"),
    case("list-settings", READ, "{}"),
    case("set-setting", OPERATE, r#"{"name": "s", "value": 2}"#),
    case("reset-setting", OPERATE, r#"{"name": "s"}"#),
    case("list-activities", READ, "{}"),
    case("get-overview", READ, "{}"),
    case("list-nodes", READ, "{}"),
    case("drain-node", OPERATE, r#"{"name": "n"}"#),
    case("resume-node", OPERATE, r#"{"name": "n"}"#),
    case("create-queue-processor", ADMINISTER, r#"{"name": "q", "rule": {"activity": "a"}}"#),
    case("get-data-flow", READ, PROCESSOR),
    case("get-chart", READ, PROCESSOR),
    case("list-queue-processors", READ, "{}"),
    case("get-queue-processor", READ, PROCESSOR),
    case("enable-queue-processor", OPERATE, PROCESSOR),
    case("disable-queue-processor", OPERATE, PROCESSOR),
    case("stop-queue-processor", OPERATE, PROCESSOR),
    case("start-queue-processor", OPERATE, PROCESSOR),
    case("override-queue-processor", OPERATE, r#"{"processor": "p", "values": {"threads": 2}}"#),
    case("reset-queue-processor", OPERATE, PROCESSOR),
    case("cancel-item", OPERATE, r#"{"processor": "p", "id": 3}"#),
    case("enqueue", QUEUE, r#"{"processor": "p", "items": [{"payload": "private"}]}"#),
    case("list-items", READ, PROCESSOR),
    case("list-broken-items", READ, PROCESSOR),
    case("find-items", READ, "{}"),
    case("export-items", READ, "{}"),
    case("list-causes", READ, "{}"),
    case("list-history", READ, PROCESSOR),
    case("get-item", READ, r#"{"processor": "p", "id": 1}"#),
    case("edit-broken-item", OPERATE, r#"{"processor": "p", "id": 1, "payload": "private"}"#),
    case("preview-bulk-action", READ, BULK),
    case("start-bulk-action", OPERATE, BULK),
    case("requeue-broken-items", OPERATE, NO_ITEMS),
    case("remove-broken-items", OPERATE, NO_ITEMS),
    case("list-bulk-actions", READ, "{}"),
    case("get-bulk-action", READ, FIRST),
    case("cancel-bulk-action", OPERATE, FIRST),
    case("resume-bulk-action", OPERATE, FIRST),
    case("undo-bulk-action", OPERATE, FIRST),
    case("start-trace", OPERATE, r#"{"name": "p"}"#),
    case("stop-trace", OPERATE, FIRST),
    case("list-traces", READ, "{}"),
    case("get-trace", READ, FIRST),
    case("list-trace-events", READ, FIRST),
    case("export-trace", READ, FIRST),
    case("list-log-categories", READ, "{}"),
    case("set-log-level", OPERATE, r#"{"category": "queue_processor/p", "level": "failures"}"#),
    case("list-alerts", READ, "{}"),
    case("list-alert-thresholds", READ, "{}"),
    case("set-alert-threshold", OPERATE, r#"{"kind": "slow_item", "rule": "p", "threshold": "1m"}"#),
    case("reset-alert-threshold", OPERATE, r#"{"kind": "slow_item", "rule": "p"}"#),
    case("list-alert-channels", READ, "{}"),
    case("add-alert-channel", ADMINISTER, r#"{"activity": "hook"}"#),
    case("remove-alert-channel", ADMINISTER, r#"{"activity": "hook"}"#),
    case("drop-queue-processor", ADMINISTER, r#"{"processor": "q"}"#),
    case("list-rule-names", READ, "{}"),
    case("list-job-schedulers", READ, "{}"),
    case("get-job-scheduler", READ, SCHEDULER),
    case(
        "create-job-scheduler",
        ADMINISTER,
        r#"{"scheduler": "k", "rule": {"activity": "a", "schedule": {"every": "1h"}}}"#,
    ),
    case("enable-job-scheduler", OPERATE, SCHEDULER),
    case("disable-job-scheduler", OPERATE, SCHEDULER),
    case("override-job-scheduler", OPERATE, r#"{"scheduler": "j", "values": {"max_attempts": 2}}"#),
    case("reset-job-scheduler", OPERATE, SCHEDULER),
    case("run-job-scheduler", OPERATE, SCHEDULER),
    case("cancel-runs", OPERATE, SCHEDULER),
    case("list-runs", READ, SCHEDULER),
    case("preview-schedule", READ, r#"{"schedule": {"every": "1h"}}"#),
    case("get-schedule-timeline", READ, "{}"),
    case("drop-job-scheduler", ADMINISTER, r#"{"scheduler": "k"}"#),
    case("list-listeners", READ, "{}"),
    case("get-listener", READ, LISTENER),
    case("get-listener-chart", READ, LISTENER),
    case(
        "create-listener",
        ADMINISTER,
        r#"{"listener": "m", "rule": {"directory": "/none", "queue_processor": "p"}}"#,
    ),
    case("edit-listener", ADMINISTER, r#"{"listener": "l", "values": {"before_file": "a"}}"#),
    case("disable-listener", OPERATE, LISTENER),
    case("enable-listener", OPERATE, LISTENER),
    case("stop-listener", OPERATE, LISTENER),
    case("start-listener", OPERATE, LISTENER),
    case("restart-listener", OPERATE, LISTENER),
    case("test-listener", OPERATE, LISTENER),
    case("override-listener", OPERATE, r#"{"listener": "l", "values": {"pattern": "*.csv"}}"#),
    case("reset-listener", OPERATE, LISTENER),
    case("preview-file", READ, r#"{"listener": "l", "text": "a\nprivate"}"#),
    case("list-arrivals", READ, LISTENER),
    case("list-arrival-items", READ, r#"{"listener": "l", "id": 1}"#),
    case("download-attachment", READ, FIRST),
    case("list-set-aside", READ, LISTENER),
    case("download-set-aside", READ, r#"{"listener": "l", "id": 1}"#),
    case("retry-set-aside", OPERATE, r#"{"listener": "l", "filter": {}, "find": "private"}"#),
    case("mend-set-aside", OPERATE, r#"{"listener": "l", "id": 1, "text": "private"}"#),
    case("remove-set-aside", OPERATE, r#"{"listener": "l", "filter": {"id": 2}}"#),
    case("drop-listener", ADMINISTER, r#"{"listener": "m"}"#),
    case("list-case-types", READ, "{}"),
    case("list-cases", READ, "{}"),
    case("get-case", READ, CASE),
    case("list-case-history", READ, CASE),
    case("create-case", QUEUE, r#"{"type": "c", "data": {"a": "private"}}"#),
    case("update-case", OPERATE, r#"{"id": "C-1000", "data": {"a": "private"}, "note": "private"}"#),
    case("advance-case", OPERATE, CASE),
    case("approve-case", OPERATE, CASE),
    case("reject-case", OPERATE, CASE),
    case("reassign-case", OPERATE, r#"{"id": "C-1000", "step": "Decide", "user": "u"}"#),
    case("send-case-back", OPERATE, r#"{"id": "C-1000", "stage": "S"}"#),
    case("resolve-case", OPERATE, CASE),
    case("attach-to-case", OPERATE, r#"{"id": "C-1000", "name": "a", "base64": "privateA"}"#),
    case("list-worklists", READ, "{}"),
    case("list-work", READ, r#"{"holder": "workbasket:w"}"#),
    case("list-notices", READ, r#"{"holder": "user:u"}"#),
    case("take-next-work", OPERATE, r#"{"user": "u"}"#),
    case("list-service-levels", READ, "{}"),
    case("list-clocks", READ, "{}"),
    case("get-attainment", READ, "{}"),
    case("create-token", ADMINISTER, r#"{"name": "t", "role": "producer"}"#),
    case("list-tokens", INSPECT, "{}"),
    case("revoke-token", ADMINISTER, r#"{"name": "t"}"#),
    case("invite-user", ADMINISTER, r#"{"role": "observer"}"#),
    case("list-users", INSPECT, "{}"),
    case("set-user-role", ADMINISTER, r#"{"name": "u", "role": "operator"}"#),
    case("remove-user", ADMINISTER, r#"{"name": "u"}"#),
    case("list-audit", INSPECT, "{}"),
];

/// What the requests name. Start no node on it: item 3 must stay ready, and the webhook has no receiver.
pub async fn fixture() -> TestDatabase {
    let rules = "[setting.s]\nvalue = 1
        [activity.hook]\nhttp = 'http://hook.invalid/'
        [queue_processor.q]\nactivity = 'a'
        [listener.l]\ndirectory = '/none'\nqueue_processor = 'p'
        [listener.m]\ndirectory = '/none'\nqueue_processor = 'p'
        [[case_type.c.stage]]\nname = 'S'
        flows = [{ steps = [{ assignment = 'Do', workbasket = 'w' }] }, { steps = [{ approval = 'Decide', workbasket = 'w' }] }]
        [job_scheduler.j]\nactivity = 'a'\nschedule.every = '1h'\nnode_type = 'Far'
        [job_scheduler.k]\nactivity = 'a'\nschedule.every = '1h'";
    let db = TestDatabase::with_sql("select 1", rules).await;
    db.run(
        r#"select backroom.enqueue('p', '{}') from generate_series(1, 3);
           select backroom.cancel_items(id, '{1}') from backroom.processors where name = 'p';
           insert into backroom.nodes (name, node_types, connection_name, expires_at) values ('n', '{Far}', '', now() + '1h');
           insert into backroom.listener_reports select listeners.id, nodes.id, 'off', '', false from backroom.listeners, backroom.nodes;
           insert into backroom.arrivals (listener_id, size, state, node, title)
           select id, 1, 'taken', 'n', 'a.jsonl' from backroom.listeners where name = 'l';
           insert into backroom.set_aside (listener_id, arrival_id, what, line, format, reason, kept)
           select listener_id, id, 'record', 1, 'jsonl', 'bad', '{' from backroom.arrivals;
           insert into backroom.attachments (owner, name, content_type, content) values ('arrival:1', 'a', 'text/plain', 'a');
           insert into backroom.traces (kind, name, failures_only, started_by, ends_at)
           values ('queue_processor', 'p', false, 'cli:test', now() + '1h')"#,
    )
    .await;
    let mut removal = StartBulkAction::new(BulkVerb::Remove, Some("p".into()), ItemState::Ready);
    removal.ids = Some(vec![2]);
    bulk::start(&mut *db.connection().await, &removal, "cli:test").await.unwrap();
    db
}

impl Case {
    /// Makes its request succeed on the [`fixture`], whatever was sent before. Call it before each sending.
    pub async fn prepare(&self, db: &TestDatabase) {
        let statement = match self.name {
            "create-queue-processor" => "update backroom.rules set dropped = true where name = 'q'",
            "create-job-scheduler" => "update backroom.rules set dropped = true where name = 'k'",
            "create-listener" => "update backroom.rules set dropped = true where name = 'm'",
            "run-job-scheduler" | "test-listener" => {
                "delete from backroom.runs; delete from backroom.drained_nodes"
            }
            "cancel-runs" => {
                "insert into backroom.runs (scheduler_id, due_at, target, status)
                 select id, now(), '', 'waiting' from backroom.schedulers where name = 'j'"
            }
            _ if self.request.contains("C-1000") => {
                "delete from backroom.case_steps; delete from backroom.case_records;
                 select setval('backroom.case_records_number_seq', 999), backroom.insert_case('c', '{}', null, 'cli:test', false)"
            }
            "undo-bulk-action" => "update backroom.bulk_actions set is_undone = false",
            "remove-alert-channel" => {
                "insert into backroom.alert_channels values ('hook', 'alerts', 0) on conflict do nothing"
            }
            "create-token" => "delete from backroom.tokens where name = 't'",
            "revoke-token" => {
                "insert into backroom.tokens values ('t', 'producer', '') on conflict do nothing"
            }
            "set-user-role" | "remove-user" => {
                "insert into backroom.users (name, role, password_hash) values ('u', 'observer', '') on conflict do nothing"
            }
            _ => return,
        };
        db.run(statement).await;
    }
}

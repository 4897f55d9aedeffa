//! Permissions, the audit log, and accounts, against a real PostgreSQL.

use backroom_admin::{Admin, Input};
use backroom_model::operations::{
    CreateToken, DisableQueueProcessor, GetChart, InviteUser, ListAudit, RevokeToken,
};
use backroom_model::{Actor, ErrorKind, Item, Role};
use backroom_testkit::TestDatabase;
use backroom_testkit::operations::{CASES, Case, fixture};
use futures::TryStreamExt;

const PASSWORD: &str = "a long enough phrase";

fn actor(role: Role) -> Actor {
    Actor { kind: "user".into(), name: role.to_string(), role }
}

async fn start() -> (TestDatabase, Admin) {
    let db = TestDatabase::with_sql("select 1 / 0", "max_attempts = 1\n[setting.s]\nvalue = 1").await;
    let admin = Admin::new(&db.database);
    (db, admin)
}

#[tokio::test]
async fn every_operation_admits_just_its_roles_and_every_change_is_audited() {
    let names: Vec<_> = CASES.iter().map(|case| case.name).collect();
    let db = fixture().await;
    let admin = Admin::new(&db.database);
    assert_eq!(admin.operations().map(|about| about.name).collect::<Vec<_>>(), names);
    for case @ &Case { name, request, roles, is_audited } in CASES {
        for role in Role::ALL {
            let is_allowed = roles.contains(&role);
            case.prepare(&db).await;
            let refusal = admin.call_named(&actor(role), name, Input::Json(request)).await.err();
            assert_eq!(
                refusal.as_ref().map(|error| error.kind),
                (!is_allowed).then_some(ErrorKind::Forbidden),
                "{role} {name}: {refusal:?}"
            );
            let rows = format!(
                "backroom.audit where operation = '{name}' and actor = 'user:{role}' and allowed = {is_allowed}"
            );
            assert_eq!(db.count(&rows).await, i64::from(is_audited), "{rows}");
        }
    }
    assert_eq!(db.count("backroom.audit where audit::text like '%private%'").await, 0);
}

#[tokio::test]
async fn a_change_commits_only_with_its_audit_row() {
    let (db, admin) = start().await;
    let (operator, disable) =
        (actor(Role::Operator), DisableQueueProcessor { processor: "p".into(), ..Default::default() });
    db.run("alter table backroom.audit add constraint closed check (false)").await;
    assert!(admin.call(&operator, &disable).await.is_err());
    assert!(db.figures().await.rule.enabled);

    db.run("alter table backroom.audit drop constraint closed").await;
    admin.call(&operator, &disable).await.unwrap();
    let entry = admin.call(&actor(Role::Administrator), &ListAudit::default()).await.unwrap().items.remove(0);
    assert_eq!(
        (&*entry.actor, entry.request.as_str()),
        ("user:operator", r#"{"expires_in":null,"processor":"p","reason":null}"#)
    );
}

#[tokio::test]
async fn secrets_work_until_they_are_ended_and_are_never_stored() {
    let (db, admin) = start().await;
    let administrator = actor(Role::Administrator);
    let token = admin
        .call(&administrator, &CreateToken { name: "shop".into(), role: Role::Producer })
        .await
        .unwrap()
        .secret;
    let link = admin.call(&administrator, &InviteUser { role: Role::Observer }).await.unwrap().secret;
    let unused_link = admin.invite_first_administrator().await.unwrap().unwrap();
    let session = admin.accept_invitation(&link, "night shift", PASSWORD.into()).await.unwrap();

    let stored: String = db.value("select schema_to_xml('backroom', false, false, '')::text").await;
    assert!(stored.contains("night shift"));
    for secret in [&token, &link, &unused_link, &session, PASSWORD] {
        assert!(!stored.contains(secret), "{secret}");
    }
    assert_eq!(admin.token_holder(&token).await.unwrap().unwrap().role, Role::Producer);
    assert_eq!(admin.session_holder(&session).await.unwrap().unwrap().role, Role::Observer);
    assert_eq!(admin.token_holder(&session).await.unwrap(), None);

    admin.call(&administrator, &RevokeToken { name: "shop".into() }).await.unwrap();
    admin.sign_out(&session).await.unwrap();
    let expired = admin.sign_in("Night Shift", PASSWORD.into()).await.unwrap();
    db.run(
        "update backroom.sessions set expires_at = now(); update backroom.invitations set expires_at = now()",
    )
    .await;
    assert_eq!(admin.token_holder(&token).await.unwrap(), None);
    for ended in [session, expired] {
        assert_eq!(admin.session_holder(&ended).await.unwrap(), None);
    }
    assert!(admin.invited_role(&unused_link).await.is_err());
}

#[tokio::test]
async fn start_up_links_make_one_administrator_between_them() {
    let (_db, admin) = start().await;
    let first = admin.invite_first_administrator().await.unwrap().unwrap();
    let second = admin.invite_first_administrator().await.unwrap().unwrap();
    assert!(admin.accept_invitation(&first, "a", "short".into()).await.unwrap_err().message.contains("12"));

    let (a, b) = tokio::join!(
        admin.accept_invitation(&first, "a", PASSWORD.into()),
        admin.accept_invitation(&second, "b", PASSWORD.into())
    );
    assert!(a.is_ok() != b.is_ok());
    assert_eq!(admin.invite_first_administrator().await.unwrap(), None);
}

#[tokio::test]
async fn the_audit_log_has_before_and_after_and_can_be_searched() {
    let (_db, admin) = start().await;
    let (operator, administrator) = (actor(Role::Operator), actor(Role::Administrator));
    for (name, request) in [
        ("override-queue-processor", r#"{"processor": "p", "values": {"threads": 9}}"#),
        ("set-setting", r#"{"name": "s", "value": 2, "reason": "100% sure"}"#),
        ("set-alert-threshold", r#"{"kind": "rising_broken", "threshold": "7"}"#),
        ("stop-queue-processor", r#"{"processor": "p"}"#),
    ] {
        admin.call_named(&operator, name, Input::Json(request)).await.unwrap();
    }
    for (search, expected) in [
        ("OPERATOR threads", "threads: 5 to 9"),
        ("%", "value: 1 to 2"),
        ("rising", "threshold: 25 to 7"),
        ("stop-queue", "stopped: false to true"),
        ("threads nobody", ""),
    ] {
        let request = ListAudit { search: Some(search.into()), ..Default::default() };
        let entries = admin.call(&administrator, &request).await.unwrap().items;
        let changes = entries.iter().flat_map(|entry| &entry.changes);
        let changes: String =
            changes.map(|change| format!("{}: {} to {}", change.key, change.before, change.after)).collect();
        assert_eq!(changes, expected);
    }
    let chart =
        admin.call(&operator, &GetChart { processor: "p".into(), range: Default::default() }).await.unwrap();
    assert_eq!(
        Vec::from_iter(chart.changes.iter().map(|event| event.actor.as_deref())),
        [Some("user:operator"); 2]
    );
}

#[tokio::test]
async fn an_export_has_every_item_whole_and_no_formula() {
    let (db, admin) = start().await;
    let shop = Actor { kind: "token".into(), name: "shop".into(), role: Role::Producer };
    let large = format!("{{\"n\":\n9007199254740993, \"pad\": \"{}\"}}", "x".repeat(9000));
    let request = format!(r#"{{"processor": "p", "items": [{{"payload": {large}, "key": "=1+1"}}]}}"#);
    admin.call_named(&shop, "enqueue", Input::Json(&request)).await.unwrap();
    db.queue_numbered(2500, 0).await;
    let download = async |query: &str| -> String {
        let chunks = admin.download(actor(Role::Observer), "export-items".into(), query.into());
        chunks.map_ok(|chunk| chunk.text).try_collect().await.unwrap()
    };

    let lines = download("processor=p").await;
    let items: Vec<Item> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(items.iter().map(|item| item.id).eq(1..=2501));
    assert_eq!(items[0].payload.as_ref().unwrap().as_str(), large.replace('\n', " "));
    assert_eq!(items[0].origin.as_deref(), Some("token:shop"));
    assert!(items[1].origin.as_ref().unwrap().starts_with("role:"));

    let file = download("format=csv").await;
    let rows: Vec<_> = csv::Reader::from_reader(file.as_bytes()).records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), &rows[0][3], &rows[0][10]), (2501, "'=1+1", &*large));
}

//! Permissions, the audit log, and accounts, against a real PostgreSQL.

use backroom_admin::{Admin, Input, operations};
use backroom_model::operations::{CreateToken, DisableQueueProcessor, InviteUser, ListAudit, RevokeToken};
use backroom_model::{Actor, ErrorKind, Role};
use backroom_testkit::TestDatabase;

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
    const READERS: &str = "observer operator administrator";
    const OPERATORS: &str = "operator administrator";
    const ADMINISTRATOR: &str = "administrator";
    let expected = [
        ("apply-rules", r#"{"rules": {}}"#, ADMINISTRATOR, true),
        ("export-rules", "{}", ADMINISTRATOR, false),
        ("list-settings", "{}", READERS, false),
        ("set-setting", r#"{"name": "s", "value": 2}"#, OPERATORS, true),
        ("reset-setting", r#"{"name": "s"}"#, OPERATORS, true),
        ("list-nodes", "{}", READERS, false),
        ("list-queue-processors", "{}", READERS, false),
        ("get-queue-processor", r#"{"processor": "p"}"#, READERS, false),
        ("enable-queue-processor", r#"{"processor": "p"}"#, OPERATORS, true),
        ("disable-queue-processor", r#"{"processor": "p"}"#, OPERATORS, true),
        ("stop-queue-processor", r#"{"processor": "p"}"#, OPERATORS, true),
        ("start-queue-processor", r#"{"processor": "p"}"#, OPERATORS, true),
        ("override-queue-processor", r#"{"processor": "p", "values": {"threads": 2}}"#, OPERATORS, true),
        ("reset-queue-processor", r#"{"processor": "p"}"#, OPERATORS, true),
        ("cancel-item", r#"{"processor": "p", "id": 3}"#, OPERATORS, true),
        ("enqueue", r#"{"processor": "p", "items": []}"#, "producer operator administrator", false),
        ("list-items", r#"{"processor": "p"}"#, READERS, false),
        ("list-broken-items", r#"{"processor": "p"}"#, READERS, false),
        ("list-history", r#"{"processor": "p"}"#, READERS, false),
        ("get-broken-item", r#"{"processor": "p", "id": 1}"#, READERS, false),
        ("edit-broken-item", r#"{"processor": "p", "id": 1, "payload": "private"}"#, OPERATORS, true),
        ("requeue-broken-items", r#"{"processor": "p", "filter": {}}"#, OPERATORS, true),
        ("remove-broken-items", r#"{"processor": "p", "filter": {}}"#, OPERATORS, true),
        ("create-token", r#"{"name": "t", "role": "producer"}"#, ADMINISTRATOR, true),
        ("list-tokens", "{}", ADMINISTRATOR, false),
        ("revoke-token", r#"{"name": "t"}"#, ADMINISTRATOR, true),
        ("invite-user", r#"{"role": "observer"}"#, ADMINISTRATOR, true),
        ("list-users", "{}", ADMINISTRATOR, false),
        ("remove-user", r#"{"name": "u"}"#, ADMINISTRATOR, true),
        ("list-audit", "{}", ADMINISTRATOR, false),
    ];
    assert_eq!(operations().map(|about| about.name).collect::<Vec<_>>(), expected.map(|row| row.0));

    let (db, admin) = start().await;
    db.run("insert into backroom.users (name, role, password_hash) values ('u', 'observer', '')").await;
    db.queue_numbered(1, 0).await;
    let node = db.node().start().await.unwrap();
    db.until_state("broken", 1).await;
    node.shutdown().await;
    db.queue_numbered(2, 0).await;
    for (name, request, roles, is_audited) in expected {
        for role in Role::ALL {
            let is_allowed = roles.contains(role.as_str());
            let refusal = admin.call_named(&actor(role), name, Input::Json(request)).await.err();
            assert_eq!(
                refusal.map(|error| error.kind),
                (!is_allowed).then_some(ErrorKind::Forbidden),
                "{role} {name}"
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

//! Every operation with every role, through REST and through the console's server function.

use backroom::Site;
use backroom_admin::Admin;
use backroom_model::operations::{About, Answer, CreateToken, InviteUser, Method};
use backroom_model::{Actor, ErrorKind, Result, Role};
use backroom_testkit::TestDatabase;
use backroom_testkit::operations::{CASES, Case, fixture};
use serde_json::{Map, Value, json};

use crate::support::http;

/// The site alone, since a node would run the fixture's items.
async fn serve(admin: &Admin) -> String {
    let site = Site {
        admin: admin.clone(),
        base_path: String::new(),
        is_ready: Box::new(|| true),
        shutdown: Default::default(),
        applications: Vec::new(),
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, backroom::router(site).await.unwrap()).into_future());
    url
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

async fn through_rest(url: &str, token: &str, about: About, case: &Case) -> u16 {
    let (mut path, mut fields) =
        (about.path.to_owned(), serde_json::from_str::<Map<String, Value>>(case.request).unwrap());
    fields.retain(|name, value| {
        let before = std::mem::take(&mut path);
        path = before.replace(&format!("{{{name}}}"), &as_text(value));
        path == before
    });
    let query = serde_urlencoded::to_string(
        fields.iter().map(|(name, value)| (name, as_text(value))).collect::<Vec<_>>(),
    );
    let request = match about.method {
        Method::Get | Method::Download => http().get(format!("{url}/api/v1{path}?{}", query.unwrap())),
        Method::Post => http()
            .post(format!("{url}/api/v1{path}"))
            .body(fields.remove("items").unwrap_or(fields.into()).to_string()),
    };
    request.bearer_auth(token).send().await.unwrap().status().as_u16()
}

async fn through_console(url: &str, cookie: &str, case: &Case) -> Option<ErrorKind> {
    let request = http()
        .post(format!("{url}/console/call"))
        .header("cookie", cookie)
        .header("content-type", "application/json");
    let response = request
        .body(json!({ "operation": case.name, "request": case.request }).to_string())
        .send()
        .await
        .unwrap();
    serde_json::from_str::<Result<Answer>>(&response.text().await.unwrap())
        .unwrap()
        .err()
        .map(|error| error.kind)
}

async fn assert_audited(db: &TestDatabase, actor: String, case: &Case, is_allowed: bool) {
    let rows = format!(
        "backroom.audit where operation = '{}' and actor = '{actor}' and allowed = {is_allowed}",
        case.name
    );
    assert_eq!(db.count(&rows).await, i64::from(case.is_audited), "{rows}");
}

#[tokio::test]
async fn every_operation_admits_just_its_roles_by_either_door() {
    let db = fixture().await;
    let (admin, owner) = (
        Admin::new(&db.database),
        Actor { kind: "cli".into(), name: "test".into(), role: Role::Administrator },
    );
    let url = serve(&admin).await;
    for role in Role::ALL {
        let token = admin.call(&owner, &CreateToken { name: role.to_string(), role }).await.unwrap().secret;
        // No link makes a producer, which must be refused all the same.
        let link = admin.call(&owner, &InviteUser { role: Role::Observer }).await.unwrap().secret;
        let form = http()
            .post(format!("{url}/setup?token={link}"))
            .header("content-type", "application/x-www-form-urlencoded");
        let created = form.body(format!("name={role}&password=a+long+enough+phrase")).send().await.unwrap();
        let cookie = created.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        db.run(&format!("update backroom.users set role = name where name = '{role}'")).await;

        for (about, case) in admin.operations().zip(CASES) {
            let (is_allowed, name) = (case.roles.contains(&role), case.name);
            assert_eq!(about.name, name);
            case.prepare(&db).await;
            let status = through_rest(&url, &token, about, case).await;
            assert!(if is_allowed { status < 300 } else { status == 403 }, "{role} {name}: {status}");
            assert_audited(&db, format!("token:{role}"), case, is_allowed).await;
            case.prepare(&db).await;
            assert_eq!(
                through_console(&url, cookie, case).await,
                (!is_allowed).then_some(ErrorKind::Forbidden),
                "{role} {name}"
            );
            assert_audited(&db, format!("user:{role}"), case, is_allowed).await;
        }
    }
}

//! The REST API, and the guards around the console's own endpoints.

use backroom_testkit::TestDatabase;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::support::*;

const P: &str = "/api/v1/queue-processors/p";

struct Api {
    db: TestDatabase,
    server: Server,
    token: String,
}

impl Api {
    async fn start(options: &[&str]) -> Self {
        let db = TestDatabase::with_sql(
            "insert into seen (payload) values ($1) returning 1 / ($1 <> 'null')::int",
            "max_attempts = 1",
        )
        .await;
        let token = Backroom::on(&db).output(&["token", "create", "tests", "--role", "operator"]).await;
        Self { server: Backroom::on(&db).serve(options).await, db, token }
    }

    async fn get(&self, path: &str) -> (u16, Value) {
        reply(self.server.get(path).bearer_auth(&self.token)).await
    }

    async fn post(&self, path: &str, body: impl Into<String>) -> (u16, Value) {
        reply(self.server.post(path).bearer_auth(&self.token).body(body.into())).await
    }
}

async fn reply(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    let media_type =
        if response.status().is_success() { "application/json" } else { "application/problem+json" };
    assert_eq!(response.headers()["content-type"], media_type);
    (response.status().as_u16(), response.text().await.unwrap().parse().unwrap())
}

#[tokio::test]
async fn items_are_queued_listed_and_mended() {
    let api = Api::start(&["--base-path", "ops/jobs/"]).await;
    assert!(api.server.url.ends_with("/ops/jobs"));
    let root = crate::support::http().get(api.server.url.replace("ops/jobs", "")).send().await.unwrap();
    assert_eq!(root.headers()["location"], "/ops/jobs");
    assert_eq!(api.post(&format!("{P}/disable"), "").await, (200, json!({"enabled": false})));
    api.db.until_owners(0).await;
    assert_eq!(
        api.post(&format!("{P}/items"), r#"{"payload": 9007199254740993}"#).await,
        (201, json!({"id": 1, "ids": [1]}))
    );
    let batch = json!([{"payload": null, "key": "k"}, {"payload": 3, "key": "k"}, {"payload": null}, {"payload": 5, "run_at": "2999-01-01T00:00:00Z"}]);
    assert_eq!(api.post(&format!("{P}/items"), batch.to_string()).await, (201, json!({"ids": [2, 3, 4, 5]})));
    let (_, disabled) = api.get(P).await;
    assert_eq!(
        json!([disabled["state"], disabled["ready"], disabled["rule"]["threads"]]),
        json!(["disabled", 4, 5])
    );

    api.post(&format!("{P}/enable"), "").await;
    api.db.until_state("broken", 2).await;
    let (_, first) = api.get(&format!("{P}/broken-items?limit=1")).await;
    let (_, second) =
        api.get(&format!("{P}/broken-items?limit=1&cursor={}", first["next"].as_str().unwrap())).await;
    assert_eq!(
        json!([first["items"][0]["id"], second["items"][0]["id"], second["next"]]),
        json!([2, 4, null])
    );
    assert_eq!(first["items"][0].get("payload"), Some(&Value::Null));
    assert_eq!(api.get(&format!("{P}/items?state=blocked")).await.1["items"][0]["blocked_by"], 2);

    assert_eq!(
        api.post(&format!("{P}/broken-items/2/edit"), r#"{"payload": 2}"#).await,
        (200, json!({"changed": true}))
    );
    assert_eq!(api.get(&format!("{P}/items/2")).await.1["item"]["payload"], 2);
    let export = api
        .server
        .get("/api/v1/items/export?state=broken&format=csv")
        .bearer_auth(&api.token)
        .send()
        .await
        .unwrap();
    assert_eq!(export.headers()["content-disposition"], "attachment; filename=\"broken-items.csv\"");
    assert_eq!(export.text().await.unwrap().matches("token:tests").count(), 2);
    for (verb, body) in [("remove", r#"{"ids": [4]}"#), ("requeue", r#"{"filter": {}}"#)] {
        let (status, action) = api.post(&format!("{P}/broken-items/{verb}"), body).await;
        assert_eq!(json!([status, action["status"], action["count"]]), json!([200, "finished", 1]));
    }
    api.db.until_count("seen", 3).await;
    assert_eq!(
        api.db.value::<String>("select string_agg(payload::text, ' ' order by payload) from seen").await,
        "2 3 9007199254740993"
    );
    assert_eq!(api.get("/api/v1/queue-processors").await.1["items"][0]["processed"], 3);
}

#[tokio::test]
async fn bad_requests_get_a_problem_that_names_the_cause_and_change_nothing() {
    let api = Api::start(&["--node-type", "WebUser"]).await;
    let (items, remove) = (&*format!("{P}/items"), &*format!("{P}/broken-items/remove"));
    let large = format!(r#"{{"payload": "{}"}}"#, "x".repeat(16 << 20));
    for (path, body, status, cause) in [
        ("/api/v1/queue-processors/q/items", r#"{"payload": 1}"#, 404, "no queue processor named \"q\""),
        (items, r#"{"payload": }"#, 400, "not valid JSON: expected value at line 1 column 13"),
        (items, r#"{"id": 7}"#, 400, "unknown field `id`, expected one of `payload`, `key`, `run_at`"),
        (items, r#"[{"payload": 1}, {"payload": "\u0000"}]"#, 400, "payload 2 was refused"),
        (items, r#"{"payload": 1, "key": "\u0000"}"#, 400, "0x00"),
        (items, &large, 413, "the limit is 16 MiB"),
        (remove, "", 400, "either ids or a filter"),
        (remove, r#"{"filter": {"kye": "k"}}"#, 400, "unknown field `kye`"),
        (P, "", 405, "does not take that method"),
        ("/api/v1/nothing", "", 404, "no such path"),
        ("/api/v1/tokens", "", 403, "the operator role may not create token"),
    ] {
        let (actual, problem) = api.post(path, body).await;
        assert!(actual == status && problem["detail"].as_str().unwrap().contains(cause), "{path}: {problem}");
    }
    assert_eq!(api.get(&format!("{P}/items?limit=0")).await.0, 400);
    assert_eq!(api.db.count("backroom.items").await, 0);
}

#[tokio::test]
async fn nothing_is_open_but_the_health_checks() {
    let Api { server, db, .. } = Api::start(&["--app", "kyc"]).await;
    for about in backroom_kyc::register(backroom_admin::Admin::new(&db.database)).operations() {
        let path = format!(
            "/api/v1{}",
            about
                .path
                .replace("{processor}", "p")
                .replace("{id}", "1")
                .replace("{name}", "n")
                .replace("{kind}", "outage")
                .replace("{scheduler}", "s")
                .replace("{activity}", "a")
        );
        let request = || {
            if about.method != backroom_model::operations::Method::Post {
                server.get(&path)
            } else {
                server.post(&path)
            }
        };
        assert_eq!(
            [reply(request()).await.0, reply(request().bearer_auth("brt_wrong")).await.0],
            [401, 401],
            "{path}"
        );
    }
    for path in ["/console/call", "/console/forms"] {
        assert_eq!(reply(server.post(path)).await.0, 401);
    }
    assert_eq!(reply(server.get("/console/downloads/export-items")).await.0, 401);
    assert_eq!(server.get("/console/events").send().await.unwrap().text().await.unwrap(), "data: null\n\n");
    for (path, status) in
        [("/healthz", 200), ("/readyz", 200), ("/queue-processors", 303), ("/setup?token=x", 404)]
    {
        assert_eq!(server.get(path).send().await.unwrap().status(), status, "{path}");
    }
}

#[tokio::test]
async fn a_session_works_only_from_the_console_s_own_origin() {
    let Api { server, db, .. } = Api::start(&[]).await;
    let form = |path: &str, body: &'static str| {
        server.post(path).header("content-type", "application/x-www-form-urlencoded").body(body)
    };
    let link = Backroom::on(&db).output(&["user", "invite", "--role", "operator", "--url", ""]).await;
    let created = form(&format!("{link}&next=//elsewhere.example"), "name=n&password=a+long+enough+phrase")
        .send()
        .await
        .unwrap();
    let cookie = created.headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"), "{cookie}");
    assert_eq!(created.headers()["location"], "/overview");

    let cookie = cookie.split(';').next().unwrap();
    let disable =
        |path: &str| form(path, "_operation=disable-queue-processor&processor=p").header("cookie", cookie);
    for (header, value) in [
        ("origin", "http://elsewhere.example"),
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
    ] {
        for path in ["/console/forms", "/console/call", "/sign-in", "/sign-out"] {
            assert_eq!(
                disable(path).header(header, value).send().await.unwrap().status(),
                403,
                "{path} {value}"
            );
        }
    }
    assert_eq!(reply(disable(&format!("{P}/disable"))).await.0, 401);
    assert!(db.figures().await.rule.enabled);
    assert_eq!(disable("/console/forms").header("origin", &server.url).send().await.unwrap().status(), 303);
    assert!(!db.figures().await.rule.enabled);
}

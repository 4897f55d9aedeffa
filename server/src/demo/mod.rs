//! The demo: the KYC application, with made-up customers, staff who work on them, and a document system.

mod bank;

use std::path::{Path, PathBuf};

use anyhow::Result;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use backroom_admin::Admin;
use backroom_app::TourStop;
use backroom_engine::{Database, NewItem, enqueue, explain, parse_rules};
use backroom_kyc::operations::SaveCountry;
use backroom_model::operations::*;
use backroom_model::{Actor, Role};
use serde_json::{Map, Value, json};
use tokio::net::TcpListener;

/// ISO 3166 leaves these codes to private use.
const COUNTRIES: [(&str, &str, &str); 4] = [
    ("XA", "Northland", "low"),
    ("XB", "Eastmark", "low"),
    ("XC", "Southshire", "medium"),
    ("XD", "Westreach", "high"),
];

pub struct Demo {
    admin: Admin,
    token: String,
    /// The folder that its listener watches.
    pub inbox: PathBuf,
}

impl Demo {
    pub async fn prepare(admin: &Admin, actor: &Actor) -> Result<Self> {
        let documents = TcpListener::bind("127.0.0.1:0").await?;
        let kyc = backroom_kyc::rules(Some(&format!("http://{}/documents", documents.local_addr()?)))?;
        let receiver =
            Router::new().route("/documents", post(take_document)).with_state(admin.database().clone());
        tokio::spawn(axum::serve(documents, receiver).into_future());

        let inbox = crate::embedded::data_folder()?.join("demo-inbox");
        std::fs::create_dir_all(&inbox)?;
        let mut own = parse_rules(include_str!("rules.toml"), "the demo's rules")?;
        own.listener.values_mut().for_each(|rule| rule.directory = Some(inbox.clone()));
        for rules in [kyc, own] {
            admin.call(actor, &ApplyRules { rules, mode: ApplyMode::Apply }).await?;
        }
        let is_new = sqlx::query_scalar("select not exists (select from kyc.countries)")
            .fetch_one(admin.database().pool());
        if is_new.await.map_err(explain)? {
            set_up(admin, actor).await?;
        }

        // The last run's token cannot be shown again. On the first run there is none to revoke.
        let _ = admin.call(actor, &RevokeToken { name: "demo".to_owned() }).await;
        let token =
            admin.call(actor, &CreateToken { name: "demo".to_owned(), role: Role::Producer }).await?.secret;
        Ok(Self { admin: admin.clone(), token, inbox })
    }

    pub fn instructions(&self, url: &str) -> Result<String> {
        let quote = |path: &Path| format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"));
        let folder =
            std::env::var_os("BACKROOM_DATA_DIR").map(|_| crate::embedded::data_folder()).transpose()?;
        let folder = folder.map(|folder| format!("BACKROOM_DATA_DIR={} ", quote(&folder)));
        let backroom = format!("{}{} --demo", folder.unwrap_or_default(), quote(&std::env::current_exe()?));
        let (token, file) = (&self.token, quote(&self.inbox.join("mine.csv")));
        let event =
            r#"{"type": "onboarding-requested", "customer": "mine", "name": "My Example", "country": "XA"}"#;
        Ok(format!(
            "
This is the demo: a bank's know-your-customer work, with made-up customers, in a database of its own.
The overview has things to try. To onboard a customer of your own, from SQL, REST, the command line or a file:

  {backroom} psql -c \"select backroom.create_case('due-diligence', jsonb_build_object('customer', 'mine', 'name', 'My Example', 'country', 'XA'))\"

  curl {url}/api/v1/queue-processors/EDAProcessEvent/items -H 'Authorization: Bearer {token}' -d '{{\"payload\": {event}}}'

  {backroom} enqueue EDAProcessEvent '{event}'

  printf 'customer,name,country\\nmine,My Example,XA\\n' > {file}"
        ))
    }

    pub async fn run(self) {
        bank::run(self.admin, self.inbox).await;
    }
}

pub fn tour() -> Vec<TourStop> {
    let stops = [
        (
            "Publish a regulation",
            "Add a question, and watch it fan out to the cases in flight.",
            "/kyc/regulations",
        ),
        ("Raise a country's risk", "Each customer there gets a review.", "/kyc/countries"),
        (
            "Take the document system down",
            "Set DemoDocumentSystemDown to true, and items break under one cause. Reset it, and requeue them.",
            "/administration",
        ),
        (
            "Mend an event",
            "One has a misspelt type. Edit its payload, and requeue it.",
            "/queue-processors/EDAProcessEvent/broken-items",
        ),
    ];
    stops
        .map(|(title, text, path)| TourStop {
            title: title.to_owned(),
            text: text.to_owned(),
            path: path.to_owned(),
        })
        .into()
}

/// Its short delays are ordinary overrides, which can be seen and reset.
async fn set_up(admin: &Admin, actor: &Actor) -> Result<()> {
    let (reason, values) = (Some("For the demo".to_owned()), serde_json::from_value::<Map<String, Value>>);
    let settings = [
        ("OutboundSynchronizationEnabled", json!(true)),
        ("EventBundleWindow", json!("10 seconds")),
        ("RescreeningDelay", json!("20 seconds")),
        ("RecordsThresholdForSPURequeue", json!(20)),
    ];
    for (name, value) in settings {
        admin
            .call(
                actor,
                &SetSetting { name: name.to_owned(), value, reason: reason.clone(), expires_in: None },
            )
            .await?;
    }
    let processors = [
        ("RNGDMSOutboundSync", json!({ "enabled": true, "initial_delay": "1s" })),
        ("SPU Core", json!({ "rate_limit": "5/s" })),
    ];
    for (name, keys) in processors {
        let request = OverrideQueueProcessor {
            processor: name.to_owned(),
            values: values(keys)?,
            reason: reason.clone(),
            expires_in: None,
        };
        admin.call(actor, &request).await?;
    }
    for (name, every) in [
        ("KYCWatchDog", "5s"),
        ("KYCDocumentExpiry", "15s"),
        ("KYCReviewDates", "15s"),
        ("KYCPolicyMemoryCleanup", "1m"),
    ] {
        let values = values(json!({ "schedule": { "every": every } }))?;
        admin
            .call(
                actor,
                &OverrideJobScheduler {
                    scheduler: name.to_owned(),
                    values,
                    reason: reason.clone(),
                    expires_in: None,
                },
            )
            .await?;
    }
    let misspelt = json!({ "type": "review-requsted", "customer": "C1", "reason": "A branch asked for it." });
    enqueue(admin.database().pool(), "EDAProcessEvent", NewItem::new(&misspelt)?).await?;
    for (code, name, risk) in COUNTRIES {
        admin
            .call(
                actor,
                &SaveCountry {
                    code: code.to_owned(),
                    name: Some(name.to_owned()),
                    risk: Some(risk.to_owned()),
                },
            )
            .await?;
    }
    Ok(())
}

async fn take_document(State(database): State<Database>) -> (StatusCode, &'static str) {
    match sqlx::query_scalar("select backroom.setting('DemoDocumentSystemDown')::boolean")
        .fetch_one(database.pool())
        .await
    {
        Ok(false) => (StatusCode::NO_CONTENT, ""),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "the document system is down"),
    }
}

//! The demo: a small shop whose orders flow through the real engine, with one activity of each kind.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::post;
use backroom_admin::Admin;
use backroom_engine::{
    ActivityResult, Attempt, Database, NewItem, NodeBuilder, enqueue_many, explain, parse_rules,
};
use backroom_model::operations::{ApplyMode, ApplyRules, CreateToken, RevokeToken};
use backroom_model::{Actor, Role};
use serde::Deserialize;
use serde_json::json;
use tokio::net::TcpListener;

/// The shop stops making mistakes while this many are waiting to be mended.
const MOST_BROKEN: i64 = 5;
/// It stops taking orders while this many items wait, so a disabled processor cannot fill the disk.
const MOST_WAITING: i64 = 50_000;

pub struct Demo {
    database: Database,
    token: String,
    /// The folder that its listener watches.
    pub inbox: PathBuf,
}

impl Demo {
    pub async fn prepare(admin: &Admin, actor: &Actor) -> Result<Self> {
        let database = admin.database().clone();
        sqlx::raw_sql(include_str!("schema.sql")).execute(database.pool()).await.map_err(explain)?;

        let gateway = TcpListener::bind("127.0.0.1:0").await?;
        let rules = include_str!("rules.toml").replace("GATEWAY", &gateway.local_addr()?.to_string());
        tokio::spawn(axum::serve(gateway, Router::new().route("/charge", post(charge))).into_future());
        let (mut rules, inbox) =
            (parse_rules(&rules, "the demo's rules")?, crate::embedded::data_folder()?.join("demo-inbox"));
        rules.listener.values_mut().for_each(|rule| rule.directory = Some(inbox.clone()));
        admin.call(actor, &ApplyRules { rules, mode: ApplyMode::Apply }).await?;

        // The last run's token cannot be shown again. On the first run there is none to revoke.
        let _ = admin.call(actor, &RevokeToken { name: "demo".to_owned() }).await;
        let token =
            admin.call(actor, &CreateToken { name: "demo".to_owned(), role: Role::Producer }).await?.secret;
        Ok(Self { database, token, inbox })
    }

    pub fn register(&self, node: NodeBuilder) -> NodeBuilder {
        node.activity("write-receipt", write_receipt)
    }

    pub fn instructions(&self, url: &str) -> Result<String> {
        let quote = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let folder =
            std::env::var_os("BACKROOM_DATA_DIR").map(|_| crate::embedded::data_folder()).transpose()?;
        let folder = folder.map(|folder| format!("BACKROOM_DATA_DIR={} ", quote(&folder.to_string_lossy())));
        let backroom = format!(
            "{}{} --demo",
            folder.unwrap_or_default(),
            quote(&std::env::current_exe()?.to_string_lossy())
        );
        let (token, order) = (&self.token, r#"{"customer": "me", "country": "DE", "total": 12.5}"#);
        let file = quote(&self.inbox.join("orders.csv").to_string_lossy());
        Ok(format!(
            "
This is the demo, in a database of its own. Some orders break because they say \"UK\" for \"GB\":
edit one and requeue it. To queue an order of your own, from SQL, REST or the command line:

  {backroom} psql -c \"select backroom.enqueue('Orders', json_build_object('customer', 'me', 'country', 'DE', 'total', 12.5))\"

  curl {url}/api/v1/queue-processors/Orders/items -H 'Authorization: Bearer {token}' -d '{{\"payload\": {order}}}'

  {backroom} enqueue Orders '{order}'

Or drop a file of orders where the listener finds it:

  printf 'customer,country,total\\nme,DE,12.5\\nyou,FR,lots\\n' > {file}"
        ))
    }

    /// Takes about eight orders a second, in waves.
    pub async fn run(self) {
        let mut ticks = tokio::time::interval(Duration::from_millis(500));
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        for tick in 0_u32.. {
            ticks.tick().await;
            if let Err(error) = self.take_orders(tick).await {
                tracing::warn!("the demo could not queue orders: {error}");
            }
        }
    }

    async fn take_orders(&self, tick: u32) -> Result<()> {
        let (broken, waiting): (i64, i64) = sqlx::query_as(
            "select count(*) filter (where state = 'broken' and processor = 'Orders'), count(*) from backroom.items",
        )
        .fetch_one(self.database.pool())
        .await?;
        let wave = 4.0 + 2.5 * (f64::from(tick) / 25.0).sin();
        let count = if waiting < MOST_WAITING { (wave + fastrand::f64() * 2.0) as usize } else { 0 };
        let is_mistake = broken < MOST_BROKEN && (tick < 3 || tick.is_multiple_of(60));
        let orders = (0..count).map(|index| {
            let customer = format!("customer-{}", fastrand::u32(100..400));
            let country = if is_mistake && index == 0 {
                "UK"
            } else {
                ["DE", "FR", "GB", "JP", "US"][fastrand::usize(..5)]
            };
            let total = f64::from(fastrand::u32(500..20_000)) / 100.0;
            NewItem::new(&json!({ "customer": customer, "country": country, "total": total }))
                .map(|item| item.key(customer))
        });
        enqueue_many(self.database.pool(), "Orders", &orders.collect::<Result<Vec<_>, _>>()?).await?;
        Ok(())
    }
}

/// The payment gateway.
async fn charge() -> impl IntoResponse {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(150..600))).await;
    match fastrand::u8(..25) {
        0 => (StatusCode::SERVICE_UNAVAILABLE, [(header::RETRY_AFTER, "5")], "the gateway is busy")
            .into_response(),
        _ => StatusCode::NO_CONTENT.into_response(),
    }
}

#[derive(Deserialize)]
struct Order {
    id: i64,
    customer: String,
    total: f64,
}

async fn write_receipt(order: Order, mut attempt: Attempt) -> ActivityResult {
    let body = format!("Order {} for {}: {:.2}", order.id, order.customer, order.total);
    let insert = sqlx::query("insert into receipts values ($1, $2)").bind(order.id).bind(body);
    insert.execute(attempt.transaction().await).await?;
    Ok(())
}

//! An axum application that embeds the engine and mounts the console.
//!
//! Run it with `DATABASE_URL=… cargo run --example shop`, and place an order with
//! `curl 127.0.0.1:3000/orders -d customer-42`.

use anyhow::Result;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use backroom::Site;
use backroom_engine::{ActivityResult, Attempt, Database, NewItem, Node, QueueProcessorRule, enqueue};
use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use tokio::net::TcpListener;

const TABLES: &str = "
    create table if not exists orders (id bigint generated always as identity primary key, customer text not null);
    create table if not exists shipments (order_id bigint not null references orders)";

#[derive(Serialize, Deserialize)]
struct Order {
    id: i64,
}

async fn ship(order: Order, mut attempt: Attempt) -> ActivityResult {
    // This commits with the item's outcome, so it happens exactly once.
    let insert = sqlx::query("insert into shipments (order_id) values ($1)").bind(order.id);
    insert.execute(attempt.transaction().await).await?;
    Ok(())
}

/// The order and its item commit together, or neither does.
async fn place_order(pool: &PgPool, customer: &str) -> Result<i64> {
    let mut transaction = pool.begin().await?;
    let insert = sqlx::query_scalar("insert into orders (customer) values ($1) returning id").bind(customer);
    let id = insert.fetch_one(&mut *transaction).await?;
    enqueue(&mut *transaction, "shipments", NewItem::new(&Order { id })?.key(customer)).await?;
    transaction.commit().await?;
    Ok(id)
}

async fn post_order(State(pool): State<PgPool>, customer: String) -> (StatusCode, String) {
    match place_order(&pool, &customer).await {
        Ok(id) => (StatusCode::CREATED, format!("order {id}\n")),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")),
    }
}

async fn start(database: &Database) -> Result<(Node, Router)> {
    sqlx::raw_sql(TABLES).execute(database.pool()).await?;
    let node = Node::builder(database)
        .activity("ship", ship)
        .queue_processor("shipments", QueueProcessorRule::new("ship"))
        .start()
        .await?;
    let console = Site::new(database, &node, "/jobs");
    if let Some(path) = console.setup_path().await? {
        println!("Open {path} to create the console's first administrator.");
    }
    let shop = Router::new().route("/", get("The shop\n")).route("/orders", post(post_order));
    Ok((node, shop.with_state(database.pool().clone()).merge(backroom::router(console).await?)))
}

#[tokio::main]
async fn main() -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:3000").await?;
    let database = Database::connect(&std::env::var("DATABASE_URL")?).await?;
    let (node, router) = start(&database).await?;
    println!("The shop is at http://{}, and its console under /jobs.", listener.local_addr()?);
    tokio::select! {
        served = axum::serve(listener, router).into_future() => served?,
        signalled = tokio::signal::ctrl_c() => signalled?,
    }
    node.shutdown().await;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use backroom_testkit::TestDatabase;

    use super::*;

    #[tokio::test]
    async fn a_placed_order_is_shipped_and_a_refused_one_leaves_nothing() -> Result<()> {
        let db = TestDatabase::empty().await;
        let (_node, _) = start(&db.database).await?;
        let id = place_order(db.pool(), "customer-42").await?;
        // Too long for a key, which is found after the order's row is written.
        assert!(place_order(db.pool(), &"x".repeat(2000)).await.is_err());

        tokio::time::timeout(Duration::from_secs(60), db.database.until_idle()).await??;
        assert_eq!(db.value::<Vec<i64>>("select array(select order_id from shipments)").await, [id]);
        assert_eq!(db.count("orders").await, 1);
        Ok(())
    }

    #[tokio::test]
    #[allow(deprecated, reason = "it is the provider that the engine uses")]
    async fn the_console_is_served_beside_the_shop() -> Result<()> {
        let db = TestDatabase::empty().await;
        let (node, router) = start(&db.database).await?;
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        tokio::spawn(axum::serve(listener, router).into_future());
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder().no_proxy().build()?;
        let get = async |path: &str| client.get(format!("{url}{path}")).send().await;

        assert_eq!(get("/").await?.text().await?, "The shop\n");
        assert_eq!(client.post(format!("{url}/orders")).body("customer-42").send().await?.status(), 201);
        assert_eq!(get("/elsewhere").await?.status(), 404);
        assert_eq!(get("/jobs").await?.url().path(), "/jobs/sign-in");
        let setup = Site::new(&db.database, &node, "/jobs").setup_path().await?.unwrap_or_default();
        assert!(get(&setup).await?.text().await?.contains("password"));
        Ok(())
    }
}

//! A program that embeds the engine: `DATABASE_URL=… cargo run -p backroom-engine --example shop`.

use backroom_engine::{ActivityResult, Attempt, Database, NewItem, Node, QueueProcessorRule, enqueue};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Order {
    id: i64,
}

async fn ship(order: Order, mut attempt: Attempt) -> ActivityResult {
    // This commits with the item's outcome, so it happens exactly once.
    let insert = sqlx::query("insert into shipments (order_id) values ($1)").bind(order.id);
    insert.execute(attempt.transaction().await).await?;
    println!("shipping order {}. Press Ctrl-C to stop.", order.id);
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let database = Database::connect(&std::env::var("DATABASE_URL")?).await?;
    sqlx::query("create table if not exists shipments (order_id bigint)").execute(database.pool()).await?;
    let node = Node::builder(&database)
        .activity("ship", ship)
        .queue_processor("shipments", QueueProcessorRule { threads: 10, ..QueueProcessorRule::new("ship") })
        .start()
        .await?;

    let mut transaction = database.pool().begin().await?;
    enqueue(&mut *transaction, "shipments", NewItem::new(&Order { id: 7 })?.key("customer-42")).await?;
    transaction.commit().await?;

    tokio::signal::ctrl_c().await?;
    node.shutdown().await;
    Ok(())
}

//! A processor's data flow: its run, and its backlog by node, partition and key.

use std::cmp::Reverse;

use backroom_model::operations::{GetDataFlow, GetQueueProcessor};
use backroom_model::{CrowdedKey, DataFlow, QueueProcessor, Result, Share};
use serde::Deserialize;
use sqlx::PgConnection;
use sqlx::types::Json;

use super::processors;
use crate::explain;
use crate::flow::Slots;

/// How many of the oldest ready items, and of the oldest parked ones, stand for the rest.
const SAMPLE: i64 = 5000;
const KEYS_SHOWN: usize = 3;

#[derive(Deserialize)]
struct Owner {
    node: String,
    slots: Slots,
    busy_threads: u32,
    threads: u32,
    rates: Option<Vec<f64>>,
}

/// Sampled items of one slot: those of a key that crowds it, or the others.
#[derive(sqlx::FromRow)]
struct Sampled {
    slot: i16,
    key: Option<String>,
    is_ready: bool,
    is_blocked: bool,
    items: i64,
}

pub async fn get(connection: &mut PgConnection, request: &GetDataFlow) -> Result<DataFlow> {
    let id = processors::id_of(connection, &request.processor).await?;
    let processor =
        processors::get(connection, &GetQueueProcessor { processor: request.processor.clone() }).await?;
    let query = sqlx::query_as("select * from backroom.describe_flow($1)").bind(id);
    let (Json(mut flow), Json(owners)): (Json<DataFlow>, Json<Vec<Owner>>) =
        query.fetch_one(&mut *connection).await.map_err(explain)?;
    let query = sqlx::query_as("select * from backroom.sample_backlog($1, $2, $3)").bind(id).bind(SAMPLE);
    let mut sample: Vec<Sampled> =
        query.bind(processor.ready > SAMPLE as u64).fetch_all(connection).await.map_err(explain)?;
    flow.is_sampled = scale(&mut sample, &processor);

    let count = processor.rule.partitions;
    let share = |slots: Slots, owner: Option<&Owner>| Share {
        node: owner.map(|owner| owner.node.clone()),
        partitions: (0..count)
            .zip(Slots::ALL.partitions(count))
            .filter(|(_, own)| own.meets(slots))
            .map(|(number, _)| number)
            .collect(),
        rate: owners
            .iter()
            .flat_map(|owner| owner.rates.iter().flatten().zip(0..))
            .filter(|(_, slot)| Slots::only(*slot).meets(slots))
            .fold(0.0, |sum, (rate, _)| sum + rate),
        ..backlog(&sample, slots)
    };
    let of_partition =
        |slots: Slots| share(slots, owners.iter().find(|owner| owner.slots.meets(slots.lowest())));
    flow.partitions = Slots::ALL.partitions(count).into_iter().map(of_partition).collect();
    let of_node = |owner: &Owner| Share {
        busy_threads: owner.busy_threads,
        threads: owner.threads,
        rate: owner.rates.iter().flatten().fold(0.0, |sum, rate| sum + rate),
        ..share(owner.slots, Some(owner))
    };
    flow.nodes = owners.iter().map(of_node).collect();
    flow.lag = flow.find_lag(&processor);
    Ok(flow)
}

/// Makes the sample add up to the counts. Returns whether it had to.
fn scale(sample: &mut [Sampled], processor: &QueueProcessor) -> bool {
    let mut is_scaled = false;
    for (is_ready, total) in [(true, processor.ready), (false, processor.blocked)] {
        let seen: i64 = sample.iter().filter(|part| part.is_ready == is_ready).map(|part| part.items).sum();
        if total > SAMPLE as u64 {
            is_scaled = true;
            for part in sample.iter_mut().filter(|part| part.is_ready == is_ready) {
                part.items = (part.items as f64 * total as f64 / seen as f64).round() as i64;
            }
        }
    }
    is_scaled
}

fn backlog(sample: &[Sampled], slots: Slots) -> Share {
    let (mut backlog, mut keys) = (0, Vec::<CrowdedKey>::new());
    for part in sample.iter().filter(|part| Slots::only(part.slot).meets(slots)) {
        let items = part.items.unsigned_abs();
        backlog += items;
        match (keys.iter_mut().find(|crowded| Some(&crowded.key) == part.key.as_ref()), &part.key) {
            (Some(crowded), _) => crowded.items += items,
            (None, Some(key)) => {
                keys.push(CrowdedKey { key: key.clone(), items, is_blocked: part.is_blocked })
            }
            (None, None) => {}
        }
    }
    keys.sort_by_key(|crowded| Reverse(crowded.items));
    keys.truncate(KEYS_SHOWN);
    Share { backlog, keys, ..Share::default() }
}

//! What a run recorded, as plain data, and reading it back once the run has drained.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::rig::Rig;
use crate::ticks::Ticks;
use crate::work::{CALLS, Item, Processor};

#[derive(Clone, Default)]
pub struct History {
    pub batches: Vec<Batch>,
    /// The first `n` of each batch whose transaction left its own row in `batches`.
    pub witnessed: BTreeSet<i64>,
    /// In the order in which they were made.
    pub effects: Vec<Effect>,
    /// The `n` of each call that the `Outside` activity made, in order.
    pub calls: Vec<i64>,
    pub broken: BTreeSet<i64>,
    /// The engine's own counts.
    pub processed: BTreeMap<Processor, u64>,
    pub ticks: Ticks,
}

/// One transaction of a producer. It has at least one item.
#[derive(Clone)]
pub struct Batch {
    pub processor: Processor,
    pub items: Vec<Item>,
    pub ending: Ending,
}

/// What the producer was told.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Committed,
    /// No commit was sent.
    RolledBack,
    /// A commit was sent, and not confirmed.
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Effect {
    pub n: i64,
    /// The latest item of its key whose effect it could see.
    pub previous: Option<i64>,
}

impl History {
    pub fn is_committed(&self, batch: &Batch) -> bool {
        match batch.ending {
            Ending::Committed => true,
            Ending::RolledBack => false,
            Ending::Unknown => self.witnessed.contains(&batch.items[0].n),
        }
    }

    pub async fn read(rig: &Rig) -> Result<Self> {
        let mut connection = rig.postgres.connect().await?;
        let effects = sqlx::query_as("select n, previous from effects order by turn");
        let effects: Vec<(i64, Option<i64>)> = effects.fetch_all(&mut connection).await?;
        let mut numbers = async |query: &'static str| {
            sqlx::query_scalar::<_, i64>(query).fetch_all(&mut connection).await.map(BTreeSet::from_iter)
        };
        let calls = std::fs::read_to_string(rig.folder.join(CALLS))?;
        let mut processed = BTreeMap::new();
        for processor in Processor::ALL {
            processed.insert(processor, rig.figures(processor).await?.processed);
        }
        Ok(Self {
            batches: rig.ledger.batches(),
            witnessed: numbers("select first from batches").await?,
            effects: effects.into_iter().map(|(n, previous)| Effect { n, previous }).collect(),
            calls: calls.lines().map(str::parse).collect::<Result<_, _>>()?,
            broken: numbers("select (payload ->> 'n')::bigint from backroom.items where state = 'broken'")
                .await?,
            processed,
            ticks: Ticks::stop_and_read(&mut connection).await?,
        })
    }
}

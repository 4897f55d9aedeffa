//! Finding the items that match a filter: for lists, searches, exports and bulk actions alike.
//!
//! No index serves a search, since each would slow every item down. So a queue is read in slices of
//! bounded size, and a caller that runs out of patience gets what was found and a cursor to go on from.

use std::time::{Duration, Instant};

use backroom_model::{Error, ItemFilter, ItemState, Result, Search, Term};
use sqlx::postgres::PgRow;
use sqlx::{Connection, PgConnection, PgTransaction, Postgres, QueryBuilder, Row};

use super::processors;
use crate::explain;
use crate::flow::Ticket;

type Sql = QueryBuilder<Postgres>;

const LARGEST_SLICE: usize = 20_000;
const SLICE_BYTES: i64 = 16 << 20;

/// A filter that has been checked.
pub(super) struct Wanted {
    processor: Option<i32>,
    state: ItemState,
    /// In order.
    ids: Option<Vec<i64>>,
    terms: Vec<Term>,
    filter: ItemFilter,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Columns {
    /// `processor_id`, `id` and `key`.
    Ids,
    /// Those of [`super::items::item_of`], without large payloads or with them.
    Listed,
    Whole,
}

pub(super) struct Scan<'a> {
    pub wanted: &'a Wanted,
    pub columns: Columns,
    pub most: usize,
    pub patience: Duration,
    /// Leaves out whatever was queued or made ready after this position.
    pub last_position: Option<i64>,
}

#[derive(Default)]
pub(super) struct Found {
    pub rows: Vec<PgRow>,
    pub searched: u64,
    pub next: Option<String>,
}

/// What decides how one processor's items are read.
#[derive(sqlx::FromRow)]
struct Queue {
    id: i32,
    is_deep: bool,
    front: Option<i64>,
    has_gates: bool,
    has_due: bool,
}

/// The rows after `from`, up to and including `to`. They are those with `ids`, if it has any.
struct Slice<'a> {
    from: i64,
    to: i64,
    ids: Option<&'a [i64]>,
}

impl Wanted {
    pub async fn new(
        connection: &mut PgConnection,
        processor: Option<&str>,
        state: ItemState,
        mut ids: Option<Vec<i64>>,
        filter: ItemFilter,
    ) -> Result<Self> {
        let mut terms = filter.search.as_deref().unwrap_or_default().parse::<Search>()?.terms;
        terms.extend(filter.key.clone().map(Term::Key));
        terms.extend(filter.error_contains.clone().map(Term::Error));
        if ids.is_none()
            && let Some(place) = terms.iter().position(|term| matches!(term, Term::Ids(_)))
            && let Term::Ids(given) = terms.remove(place)
        {
            ids = Some(given);
        }
        if let Some(ids) = &mut ids {
            ids.sort_unstable();
            ids.dedup();
        }
        if filter.cause.is_some() && state != ItemState::Broken {
            return Err(Error::invalid("only broken items have a cause"));
        }
        let processor = match processor {
            Some(name) => Some(processors::id_of(connection, name).await?),
            None => None,
        };
        Ok(Self { processor, state, ids, terms, filter })
    }

    /// Those of these items that it wants.
    pub fn among(&self, mut ids: Vec<i64>) -> Self {
        ids.retain(|id| self.ids.as_ref().is_none_or(|own| own.binary_search(id).is_ok()));
        ids.sort_unstable();
        Self { ids: Some(ids), terms: self.terms.clone(), filter: self.filter.clone(), ..*self }
    }

    /// Whether every item that [`Self::total`] counts is a match.
    pub fn is_plain(&self) -> bool {
        let ItemFilter { broken_before, removal, .. } = &self.filter;
        self.terms.is_empty() && self.ids.is_none() && broken_before.is_none() && removal.is_none()
    }

    /// How many items there are to look at.
    pub async fn total(&self, connection: &mut PgConnection) -> Result<u64> {
        if let Some(ids) = &self.ids {
            return Ok(ids.len() as u64);
        }
        let query = sqlx::query_scalar(
            "select coalesce(sum(case
                 when $3::bigint is not null then
                     (select items from backroom.current_causes where cause = $3 and processor_id = total.processor_id)
                 when $2 = 'broken' then broken
                 when $2 = 'removed' then (select count(*) from backroom.removed_items where processor_id = total.processor_id)
                 else (select (to_jsonb(counts) -> $2)::bigint from backroom.count_items(processor_id, waiting) counts)
             end), 0)::bigint
             from backroom.current_totals total where $1::integer is null or processor_id = $1",
        );
        let query = query.bind(self.processor).bind(self.state.as_str()).bind(self.filter.cause);
        query.fetch_one(connection).await.map(i64::unsigned_abs).map_err(explain)
    }

    async fn queues(&self, connection: &mut PgConnection, first: i32) -> sqlx::Result<Vec<Queue>> {
        sqlx::query_as(
            // Counting is dear, and only a failed key or a known front makes depth matter.
            "select processor_id as id, front, has_gates,
                 case when $3 in ('ready', 'blocked') and (has_gates or $3 = 'ready' and front is not null)
                     then (backroom.count_items(processor_id, waiting)).is_deep else false end as is_deep,
                 $3 = 'ready' and backroom.next_due_in() <= 0 is true as has_due
             from backroom.current_totals total left join backroom.queue_fronts using (processor_id)
             cross join backroom.has_failed_keys(processor_id) has_gates
             where processor_id >= $2 and coalesce(
                 processor_id = $1, case $3 when 'broken' then broken > 0 when 'removed' then true else waiting > 0 end
             ) and ($4::bigint is null or processor_id in (select processor_id from backroom.current_causes where cause = $4))
             order by 1",
        )
        .bind(self.processor)
        .bind(first)
        .bind(self.state.as_str())
        .bind(self.filter.cause)
        .fetch_all(connection)
        .await
    }

    fn push_conditions(&self, sql: &mut Sql, queue: &Queue) {
        const PAYLOAD: &str = "coalesce(payload, backroom.payload_of(id, null))";
        match self.state {
            // As they are counted: in a deep queue, an item is blocked only once it is parked.
            ItemState::Ready if queue.is_deep => sql.push(" and state <> 'scheduled'"),
            state => sql.push(" and state = ").push_bind(state.as_str()),
        };
        for term in &self.terms {
            match term {
                Term::Ids(ids) => sql.push(" and id + 0 = any (").push_bind(ids).push(")"),
                Term::Key(key) => sql.push(" and key || '' = ").push_bind(key),
                Term::Error(text) => {
                    sql.push(" and strpos(lower(error), lower(").push_bind(text).push(")) > 0")
                }
                Term::Retrying => sql.push(" and error is not null"),
                Term::Payload(path) => {
                    sql.push(format!(" and {PAYLOAD}::jsonb @? ")).push_bind(path).push("::jsonpath")
                }
                Term::Text(text) => {
                    let texts = format!("concat_ws(' ', key collate \"default\", error, {PAYLOAD})");
                    sql.push(" and (id::text = ").push_bind(text);
                    sql.push(format!(" or strpos(lower({texts}), lower(")).push_bind(text).push(")) > 0)")
                }
            };
        }
        if let Some(time) = self.filter.broken_before {
            sql.push(" and broken_at <= ").push_bind(time);
        }
        if let Some(removal) = self.filter.removal {
            sql.push(" and removal = ").push_bind(removal);
        }
    }
}

/// The statistics of a queue are always stale. Rolling this back ends the settings, even inside a
/// caller's transaction.
pub(super) async fn with_pinned_plans(connection: &mut PgConnection) -> sqlx::Result<PgTransaction<'_>> {
    let mut transaction = connection.begin().await?;
    let settings = sqlx::raw_sql(
        "set local enable_seqscan = off; set local enable_bitmapscan = off; set local enable_sort = off;
         set local enable_hashjoin = off; set local enable_mergejoin = off; set local jit = off",
    );
    settings.execute(&mut *transaction).await?;
    Ok(transaction)
}

impl Scan<'_> {
    pub async fn run(&self, connection: &mut PgConnection, cursor: Option<&str>) -> Result<Found> {
        let parse = |cursor: &str| {
            let (processor, turn) = cursor.split_once('.')?;
            Some((processor.parse().ok()?, turn.parse().ok()?))
        };
        let start = cursor.map_or(Some((0, i64::MIN)), parse).ok_or_else(super::paging::malformed)?;
        let scan = async {
            let mut transaction = with_pinned_plans(connection).await?;
            let found = self.scan(&mut transaction, start).await?;
            transaction.rollback().await.map(|()| found)
        };
        scan.await.map_err(explain)
    }

    async fn scan(&self, connection: &mut PgConnection, (first, after): (i32, i64)) -> sqlx::Result<Found> {
        let (started, mut found, mut bytes) = (Instant::now(), Found::default(), 0);
        let mut size = if self.wanted.is_plain() { self.most + 1 } else { (self.most + 1).max(2000) };
        for queue in self.wanted.queues(connection, first).await? {
            for (from, end) in self.stretches(&queue) {
                let mut from = if queue.id == first { from.max(after) } else { from };
                while from < end {
                    let (slice, searched, slice_bytes) =
                        self.slice(connection, &queue, from, end, size).await?;
                    if searched == 0 {
                        break;
                    }
                    let is_long = found.searched >= 2000 && started.elapsed() >= self.patience;
                    if is_long
                        || bytes >= SLICE_BYTES && self.columns == Columns::Whole && !found.rows.is_empty()
                    {
                        return Ok(Found { next: Some(format!("{}.{from}", queue.id)), ..found });
                    }
                    // One more than fits tells whether there is a next page.
                    let room = self.most - found.rows.len();
                    let matches = self.matches(connection, &queue, &slice, room + 1).await?;
                    let is_full = matches.len() > room;
                    found.rows.extend(matches.into_iter().take(room));
                    if let Some(last) = found.rows.last().filter(|_| is_full) {
                        let next = format!(
                            "{}.{}",
                            last.try_get::<i32, _>("processor_id")?,
                            last.try_get::<i64, _>("cursor")?
                        );
                        return Ok(Found {
                            next: Some(next),
                            searched: found.searched + room as u64,
                            ..found
                        });
                    }
                    (from, size) = (slice.to, (size * 4).min(LARGEST_SLICE));
                    (found.searched, bytes) = (found.searched + searched, bytes + slice_bytes);
                }
            }
        }
        Ok(found)
    }

    /// Where the queue's front is known, a list skips the dead rows before it.
    fn front(&self, queue: &Queue) -> Option<i64> {
        let is_only_shown = self.columns == Columns::Listed && self.wanted.ids.is_none();
        queue.front.filter(|_| queue.is_deep && is_only_shown && self.wanted.state == ItemState::Ready)
    }

    /// The ranges of turns to read: one for each priority, where they have bounds.
    fn stretches(&self, queue: &Queue) -> Vec<(i64, i64)> {
        let (front, last) = (self.front(queue), self.last_position);
        if self.wanted.ids.is_some() || front.or(last).is_none() {
            return vec![(i64::MIN, i64::MAX)];
        }
        let (from, to) = (front.unwrap_or(0) - 1, last.unwrap_or((1 << Ticket::NUMBER_BITS) - 1));
        [-1, 0, 1]
            .map(|priority: i64| priority << Ticket::NUMBER_BITS)
            .map(|base| (base + from, base + to))
            .to_vec()
    }

    /// Each view that has items of the state, with the condition that its index serves.
    fn sources(&self, queue: &Queue) -> Vec<(&'static str, &'static str)> {
        const READY: (&str, &str) = ("ready_states", "true");
        // A constant would let a partial index serve, and be read whole.
        const TIMED: (&str, &str) = ("delayed_states", "parked = (select false)");
        const PARKED: (&str, &str) = ("delayed_states", "parked = (select true)");
        match self.wanted.state {
            ItemState::Ready if queue.has_due && self.front(queue).is_none() => vec![READY, TIMED],
            ItemState::Ready => vec![READY],
            ItemState::Scheduled => vec![TIMED],
            ItemState::Blocked if queue.has_gates && !queue.is_deep => vec![READY, PARKED],
            ItemState::Blocked => vec![PARKED],
            ItemState::Broken => vec![("broken_states", "true")],
            ItemState::Removed => vec![("removed_states", "true")],
        }
    }

    /// Adds a table `item` of a slice's first rows in each source, with a `cursor` column.
    fn push_items(&self, sql: &mut Sql, queue: &Queue, slice: &Slice<'_>, is_filtered: bool, most: usize) {
        sql.push("(");
        for (index, (view, condition)) in self.sources(queue).into_iter().enumerate() {
            sql.push(if index > 0 { " union all (" } else { "(" });
            if let Some(ids) = slice.ids {
                let turns = if view == "ready_states" { "backroom.positions_of" } else { "" };
                sql.push(format!("select item.*, id as cursor from unnest({turns}(")).push_bind(ids);
                sql.push(format!(
                    ")) wanted, lateral (select * from backroom.{view} where {condition} and turn = wanted"
                ));
                sql.push(" and processor_id = ").push_bind(queue.id).push(" offset 0) item");
                sql.push(" where id in (select unnest(").push_bind(ids).push(")) is true");
            } else {
                sql.push(format!("select *, turn as cursor from backroom.{view} where {condition}"));
                sql.push(" and turn > ").push_bind(slice.from).push(" and turn <= ").push_bind(slice.to);
            }
            // A cause belongs to one processor, and naming that too would let the wrong index serve.
            match self.wanted.filter.cause {
                Some(cause) => sql.push(" and cause = ").push_bind(cause),
                None => sql.push(" and processor_id = ").push_bind(queue.id),
            };
            if is_filtered {
                self.wanted.push_conditions(sql, queue);
            }
            sql.push(" order by cursor limit ").push_bind(most as i64).push(")");
        }
        sql.push(") item order by cursor limit ").push_bind(most as i64);
    }

    /// The next `size` rows, or fewer if their payloads will be read and are large. Also their count and bytes.
    async fn slice(
        &self,
        connection: &mut PgConnection,
        queue: &Queue,
        from: i64,
        end: i64,
        size: usize,
    ) -> sqlx::Result<(Slice<'_>, u64, i64)> {
        let ids = self.wanted.ids.as_deref().map(|ids| {
            let rest = &ids[ids.partition_point(|id| *id <= from)..];
            // Nothing bounds the bytes of these, so whole payloads come a few at a time.
            &rest[..rest.len().min(if self.columns == Columns::Whole { 8 } else { size })]
        });
        if let Some(ids) = ids {
            let to = ids.last().copied().unwrap_or(end);
            return Ok((Slice { from, to, ids: Some(ids) }, ids.len() as u64, SLICE_BYTES));
        }
        let reads_payloads = self.columns == Columns::Whole
            || self.wanted.terms.iter().any(|term| matches!(term, Term::Payload(_) | Term::Text(_)));
        let bytes = if reads_payloads {
            "sum(size) over (order by cursor rows unbounded preceding)"
        } else {
            "0::bigint"
        };
        let mut sql = Sql::new(format!(
            "select max(cursor), count(*), max(bytes) from (select cursor, size, {bytes} as bytes from (select cursor, size from "
        ));
        self.push_items(&mut sql, queue, &Slice { from, to: end, ids }, false, size);
        sql.push(") item) item where bytes - size < ").push_bind(SLICE_BYTES);
        let (to, count, bytes): (Option<i64>, i64, Option<i64>) =
            sql.build_query_as().fetch_one(connection).await?;
        Ok((Slice { from, to: to.unwrap_or(end), ids }, count.unsigned_abs(), bytes.unwrap_or(0)))
    }

    async fn matches(
        &self,
        connection: &mut PgConnection,
        queue: &Queue,
        slice: &Slice<'_>,
        most: usize,
    ) -> sqlx::Result<Vec<PgRow>> {
        let columns = match self.columns {
            Columns::Ids => "processor_id, id, key".to_owned(),
            Columns::Listed => format!("{}, payload::text", super::items::COLUMNS),
            Columns::Whole => {
                format!("{}, backroom.payload_of(id, payload)::text as payload", super::items::COLUMNS)
            }
        };
        let mut sql = Sql::new(format!("select cursor, {columns} from "));
        self.push_items(&mut sql, queue, slice, true, most);
        sql.build().fetch_all(connection).await
    }
}

-- Where items are kept until their outcome. An item is in exactly one of the first three tables.
--
-- Columns that they share:
--   slot      One of 64, from the key. Nodes lease slots.
--   payload   Null when it is in `large_payloads`.
--   attempts  Failed attempts since the item was queued or last requeued.
--   options   Null, or an object with its `unique_key`, `access_group`, `activity` and `priority`.
--   revision  How often the payload has been edited.
--   place     The position that it had when it first failed or was parked: its turn within its key.

-- A drained queue's statistics say that it is empty, and then any index looks as good as another. So
-- some indexes are on `processor_id + 0`, and their statements say the same: no other can serve them.

-- Ids and positions. A cache would let a session take a position below one that was already read.
create sequence backroom.positions cache 1;

-- A position is a number from that sequence, moved into a range for its priority (-1 for high, 1 for
-- low). One index then serves all three.
create function backroom.position_at(number bigint, options jsonb) returns bigint
language sql immutable return number + (coalesce((options ->> 'priority')::bigint, 0) << 60);

create table backroom.ready_items (
    position bigint not null,
    id bigint not null,
    queued_at timestamptz not null,
    run_at timestamptz not null,
    processor_id integer not null,
    size integer not null,
    attempts integer not null default 0,
    revision integer not null default 0,
    -- Attempts that were written down before they started and have no outcome.
    unfinished integer not null default 0,
    slot smallint not null,
    place bigint,
    key text collate "C",
    options jsonb,
    payload json,
    primary key (processor_id, position)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

create index ready_items_taking_their_turn on backroom.ready_items ((processor_id + 0), key)
where key is not null and place is not null;

create table backroom.delayed_items (
    id bigint not null,
    queued_at timestamptz not null,
    run_at timestamptz not null,
    processor_id integer not null,
    size integer not null,
    attempts integer not null default 0,
    revision integer not null default 0,
    slot smallint not null,
    -- True when it waits for its key. Otherwise it waits for `run_at`.
    parked boolean not null,
    place bigint,
    key text collate "C",
    options jsonb,
    payload json,
    primary key (processor_id, parked, id)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

create index delayed_items_by_time on backroom.delayed_items (run_at, id) where not parked;
create index delayed_items_by_key_and_time on backroom.delayed_items ((processor_id + 0), key, run_at)
where key is not null and place is null;
create index delayed_items_by_turn on backroom.delayed_items (processor_id, key, place) where parked;

create table backroom.broken_items (
    id bigint not null,
    queued_at timestamptz not null,
    run_at timestamptz not null,
    broken_at timestamptz not null default now(),
    place bigint not null,
    processor_id integer not null,
    size integer not null,
    attempts integer not null,
    revision integer not null,
    slot smallint not null,
    key text collate "C",
    options jsonb,
    payload json,
    -- The last attempt's error.
    error text not null,
    primary key (processor_id, id)
);

-- While a key has a row here, its items without a `place` are parked instead of run.
create table backroom.blocked_keys (
    processor_id integer not null,
    key text collate "C" not null,
    slot smallint not null,
    -- The item that failed, until it is processed or removed. Null when the key is only crowded.
    behind bigint,
    -- Something has changed that may let parked items go.
    due boolean not null,
    primary key (processor_id, key)
);

create index blocked_keys_due on backroom.blocked_keys ((processor_id + 0)) where due;

-- Held by an item until it is processed or broken.
create table backroom.unique_keys (
    processor_id integer not null,
    unique_key text collate "C" not null,
    item_id bigint not null unique,
    primary key (processor_id, unique_key)
);

-- Kept apart so that moving an item between tables never copies megabytes.
create table backroom.large_payloads (
    item_id bigint primary key,
    payload json not null
);

create table backroom.original_payloads (
    item_id bigint primary key,
    payload json not null
);

create table backroom.failed_attempts (
    item_id bigint not null,
    id bigint generated always as identity,
    failed_at timestamptz not null default now(),
    -- 0 stands for a run of attempts that came back later, the first of them at `failed_at`.
    number integer not null,
    node text not null,
    error text not null,
    log jsonb not null,
    primary key (item_id, id)
);

create function backroom.is_large(size integer) returns boolean
language sql immutable return size > 8192;

create function backroom.payload_of(id bigint, payload json) returns json
language sql stable
return coalesce(payload, (select large.payload from backroom.large_payloads large where large.item_id = id));

-- The rows at these positions. One probe each: `position = any (…)` may be planned as a filter.
create function backroom.ready_rows(processor integer, positions bigint[]) returns tid[]
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set enable_memoize = off set jit = off
set plan_cache_mode = force_generic_plan as $$
begin
    return array(
        select item.ctid from unnest(positions) as wanted cross join lateral (
            select ctid from backroom.ready_items where processor_id = processor and position = wanted offset 0
        ) item
    );
end $$;

-- Drops what was kept beside items that have been processed or removed, and opens their keys.
create function backroom.forget_items(processor integer, ids bigint[], keys text[]) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    gates tid[] := array(
        select gate.ctid from (select distinct unnest(keys) collate "C" as key order by 1) ended cross join lateral (
            select ctid from backroom.blocked_keys where processor_id = processor and key = ended.key for update
        ) gate
    );
begin
    delete from backroom.unique_keys where item_id = any (ids);
    delete from backroom.large_payloads where item_id = any (ids);
    delete from backroom.original_payloads where item_id = any (ids);
    delete from backroom.failed_attempts where item_id = any (ids);
    update backroom.blocked_keys
    set due = true, behind = case when behind not in (select unnest(ids)) then behind end
    where ctid = any (gates);
end $$;

create function backroom.shown_options(options jsonb) returns jsonb
language sql immutable return coalesce(options, '{}') || case options ->> 'priority'
    when '-1' then '{"priority": "high"}' when '1' then '{"priority": "low"}' else '{}'::jsonb
end;

-- The next three views give each table's rows the state that users know them by, in one shape.
-- `turn` is the order of a listing.
create view backroom.ready_states as
select item.processor_id, item.id, item.position as turn,
    case when gate.behind <> item.id then 'blocked' else 'ready' end as state,
    item.key, item.queued_at, item.run_at, item.attempts, item.size, item.payload,
    backroom.shown_options(item.options) as options,
    nullif(gate.behind, item.id) as blocked_by, null::timestamptz as broken_at, null::text as error, false as parked
from backroom.ready_items item
left join backroom.blocked_keys gate using (processor_id, key);

create view backroom.delayed_states as
select item.processor_id, item.id, item.id as turn,
    case when item.parked then 'blocked' when item.run_at > now() then 'scheduled' else 'ready' end as state,
    item.key, item.queued_at, item.run_at, item.attempts, item.size, item.payload,
    backroom.shown_options(item.options) as options,
    case when item.parked then gate.behind end as blocked_by, null::timestamptz as broken_at,
    (
        select error from backroom.failed_attempts where item_id = item.id and not item.parked
        order by id desc limit 1
    ) as error,
    item.parked
from backroom.delayed_items item
left join backroom.blocked_keys gate using (processor_id, key);

create view backroom.broken_states as
select processor_id, id, id as turn, 'broken' as state, key, queued_at, run_at, attempts, size, payload,
    backroom.shown_options(options) as options,
    null::bigint as blocked_by, broken_at, error, false as parked
from backroom.broken_items;

-- The payload is looked up in line, because a function would need the reader's own rights.
create view backroom.items as
select item.id, processor.name as processor, item.state, item.key, item.run_at,
    coalesce(item.payload, (select payload from backroom.large_payloads where item_id = item.id)) as payload,
    item.blocked_by
from (
    table backroom.ready_states union all table backroom.delayed_states union all table backroom.broken_states
) item
join backroom.processors processor on processor.id = item.processor_id;

-- One page of a state. Each table is cut to a page first, so that none is read whole.
create function backroom.list_items(processor integer, wanted text, after bigint, most bigint)
returns setof backroom.ready_states
language sql stable set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
    (
        select * from backroom.ready_states
        where processor_id = processor and state = wanted and turn > after and (
            wanted = 'ready' or wanted = 'blocked'
                and exists (select from backroom.blocked_keys where processor_id = processor and behind is not null)
        )
        order by turn limit most
    ) union all (
        select * from backroom.delayed_states
        where processor_id = processor and parked = (wanted = 'blocked') and state = wanted and turn > after and (
            wanted in ('scheduled', 'blocked') or wanted = 'ready'
                and exists (select from backroom.delayed_items where not parked and run_at <= now())
        )
        order by turn limit most
    ) union all (
        select * from backroom.broken_states
        where processor_id = processor and wanted = 'broken' and turn > after
        order by turn limit most
    )
    order by turn limit most
$$;

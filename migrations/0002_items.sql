-- Where items are kept until their outcome. An item is in exactly one of the first four tables.
--
-- Columns that they share:
--   slot      One of 64, from the key. Nodes lease slots.
--   payload   Null when it is in `large_payloads`.
--   attempts  Failed attempts since the item was queued or last requeued.
--   options   Null, or an object with its `unique_key`, `access_group`, `activity` and `priority`; the `case`
--             that it belongs to; and what it `holds` while it runs.
--   origin    What queued it, such as `token:shop`, `role:app` or `item:orders/812`.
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
    origin text,
    payload json,
    primary key (processor_id, position)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

create index ready_items_taking_their_turn on backroom.ready_items ((processor_id + 0), key)
where key is not null and place is not null;
-- Any other item's position follows from its id, so the usual item costs no entry.
create index ready_items_moved on backroom.ready_items (id) where id <> position & ((1::bigint << 60) - 1);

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
    origin text,
    payload json,
    primary key (processor_id, parked, id)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

create index delayed_items_by_time on backroom.delayed_items (run_at, id) where not parked;
create index delayed_items_by_key_and_time on backroom.delayed_items ((processor_id + 0), key, run_at)
where key is not null and place is null;
create index delayed_items_by_turn on backroom.delayed_items (processor_id, key, place) where parked;
create index delayed_items_retrying on backroom.delayed_items ((processor_id + 0)) where place is not null and not parked;

-- An error with # for whatever differs from item to item: ids, numbers, times, addresses, a row's values.
create function backroom.pattern_of(error text) returns text
language sql immutable
-- An HTTP status stays, since it tells causes apart.
return case when error like 'HTTP ___ %' then left(error, 9) else '' end || regexp_replace(
    regexp_replace(
        regexp_replace(
            substr(error, case when error like 'HTTP ___ %' then 10 else 1 end, 2000) collate "C",
            ' \(SQLSTATE .....\)$|\. Failing row contains .*|: "[^"]*" \(SQLSTATE 22...\)$', ''
        ),
        '=\([^)]*\)', '=(#)', 'g'
    ),
    '(?:[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[-+.\w]+@[-.\w]*\w|(?:\Y-)?[A-Za-z]*[0-9]\w*'
        || '|(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(?:[0-9]+ )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]* +[0-9]+)'
        || '(?:(?:[-+:.,/ ]|, )[A-Za-z]*[0-9]\w*| [AP]M)*',
    '#', 'g'
);

-- SHA-256 gives the same on any machine that a dump is restored to.
create function backroom.cause_of(processor integer, error text) returns bigint
language sql immutable return ('x' || encode(
    substr(sha256(int4send(processor) || replace(backroom.pattern_of(error), '\', '\\')::bytea), 1, 6), 'hex'
))::bit(48)::bigint;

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
    origin text,
    payload json,
    -- The last attempt's error.
    error text not null,
    cause bigint not null generated always as (backroom.cause_of(processor_id, error)) stored,
    primary key (processor_id, id)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000);

create index broken_items_by_cause on backroom.broken_items (cause, id);

-- Kept for a day, so that a removal can be undone.
create table backroom.removed_items (
    id bigint not null,
    queued_at timestamptz not null,
    run_at timestamptz not null,
    -- Null, like `error`, unless it was broken.
    broken_at timestamptz,
    place bigint,
    processor_id integer not null,
    size integer not null,
    attempts integer not null,
    revision integer not null,
    slot smallint not null,
    key text collate "C",
    options jsonb,
    origin text,
    payload json,
    error text,
    -- Its key was blocked behind it.
    was_blocking boolean not null,
    -- The bulk action that removed it.
    removal bigint not null,
    removed_at timestamptz not null,
    primary key (processor_id, id)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000);

create index removed_items_by_time on backroom.removed_items (removed_at);

-- While a key has a row here, its items without a `place` are parked instead of run.
create table backroom.blocked_keys (
    processor_id integer not null,
    key text collate "C" not null,
    slot smallint not null,
    -- The item that failed, until it is processed or removed. Null when the key is only crowded.
    behind bigint,
    -- Something has changed that may let parked items go.
    due boolean not null,
    -- `behind` was removed and then restored. A later item may be running already, and takes over if it fails.
    yields boolean not null default false,
    primary key (processor_id, key)
);

create index blocked_keys_due on backroom.blocked_keys ((processor_id + 0)) where due;
-- Any comparison would imply `is not null`, and so let this serve a lookup by key.
create index blocked_keys_behind_a_failure on backroom.blocked_keys ((processor_id + 0)) where behind > 0;

create function backroom.has_failed_keys(processor integer) returns boolean
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
begin
    -- The order leaves only that index to serve it.
    return (
        select processor_id + 0 from backroom.blocked_keys where processor_id + 0 >= processor and behind > 0
        order by 1 limit 1
    ) = processor is true;
end $$;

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

-- What is queued, as Backroom's own, in the transaction that records an item as processed.
create table backroom.follow_ups (
    item_id bigint primary key,
    processor text not null,
    payload text not null,
    options jsonb not null,
    origin text not null,
    key text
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

-- Where these items are if they are ready, and some positions that hold no item or another one.
create function backroom.positions_of(ids bigint[]) returns bigint[]
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
begin
    return array(
        select wanted + (priority << 60) from unnest(ids) wanted, generate_series(-1::bigint, 1) priority
        where wanted between 1 and (1::bigint << 60) - 1
        union
        select position from unnest(ids) wanted cross join lateral (
            select position from backroom.ready_items
            where id = wanted and id <> position & ((1::bigint << 60) - 1) offset 0
        ) moved
    );
end $$;

-- Lets the parked items of these keys go on, now that the items with `ids` no longer hold them up.
create function backroom.open_keys(processor integer, ids bigint[], keys text[]) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    gates tid[] := array(
        select gate.ctid from (select distinct unnest(keys) collate "C" as key order by 1) ended cross join lateral (
            select ctid from backroom.blocked_keys where processor_id = processor and key = ended.key for update
        ) gate
    );
begin
    update backroom.blocked_keys
    set due = true, behind = case when behind not in (select unnest(ids)) then behind end
    where ctid = any (gates);
end $$;

-- Drops what was kept beside items that are gone for good.
create function backroom.forget_items(ids bigint[]) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
begin
    delete from backroom.unique_keys where item_id = any (ids);
    delete from backroom.large_payloads where item_id = any (ids);
    delete from backroom.follow_ups where item_id = any (ids);
    delete from backroom.original_payloads where item_id = any (ids);
    delete from backroom.failed_attempts where item_id = any (ids);
end $$;

create function backroom.shown_options(options jsonb) returns jsonb
language sql immutable return coalesce(options, '{}') || case options ->> 'priority'
    when '-1' then '{"priority": "high"}' when '1' then '{"priority": "low"}' else '{}'::jsonb
end || jsonb_strip_nulls(jsonb_build_object('activity', ltrim(options ->> 'activity', '/')));

-- The next four views give each table's rows the state that users know them by, in one shape.
-- `turn` is the order of a listing. A gate is looked up for each row, as a join may read them all each time.
create view backroom.ready_states as
select item.processor_id, item.id, item.position as turn,
    case when item.behind <> item.id then 'blocked' else 'ready' end as state,
    item.key, item.queued_at, item.run_at, item.attempts, item.size, item.payload,
    backroom.shown_options(item.options) as options,
    nullif(item.behind, item.id) as blocked_by, null::timestamptz as broken_at, null::text as error, false as parked,
    item.origin, null::bigint as cause, null::bigint as removal, null::timestamptz as removed_at
from (
    select *, (select behind from backroom.blocked_keys where processor_id = own.processor_id and key = own.key) as behind
    from backroom.ready_items own
) item;

create view backroom.delayed_states as
select item.processor_id, item.id, item.id as turn,
    case when item.parked then 'blocked' when item.run_at > now() then 'scheduled' else 'ready' end as state,
    item.key, item.queued_at, item.run_at, item.attempts, item.size, item.payload,
    backroom.shown_options(item.options) as options,
    case when item.parked then item.behind end as blocked_by, null::timestamptz as broken_at,
    (
        select error from backroom.failed_attempts where item_id = item.id and not item.parked
        order by id desc limit 1
    ) as error,
    item.parked, item.origin, null::bigint as cause, null::bigint as removal, null::timestamptz as removed_at
from (
    select *, (select behind from backroom.blocked_keys where processor_id = own.processor_id and key = own.key) as behind
    from backroom.delayed_items own
) item;

create view backroom.broken_states as
select processor_id, id, id as turn, 'broken' as state, key, queued_at, run_at, attempts, size, payload,
    backroom.shown_options(options) as options,
    null::bigint as blocked_by, broken_at, error, false as parked,
    origin, cause, null::bigint as removal, null::timestamptz as removed_at
from backroom.broken_items;

create view backroom.removed_states as
select processor_id, id, id as turn, 'removed' as state, key, queued_at, run_at, attempts, size, payload,
    backroom.shown_options(options) as options,
    null::bigint as blocked_by, broken_at, error, false as parked, origin, null::bigint as cause, removal, removed_at
from backroom.removed_items;

-- The payload is looked up in line, because a function would need the reader's own rights.
create view backroom.items as
select item.id, processor.name as processor, item.state, item.key, item.run_at,
    coalesce(item.payload, (select payload from backroom.large_payloads where item_id = item.id)) as payload,
    item.blocked_by
from (
    table backroom.ready_states union all table backroom.delayed_states union all table backroom.broken_states
) item
join backroom.processors processor on processor.id = item.processor_id;

-- The one item with this id, in whichever of the four views has it.
create function backroom.find_item(processor integer, item bigint) returns setof backroom.ready_states
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
begin
    return query select ready.* from unnest(backroom.positions_of(array[item])) wanted, lateral (
        select * from backroom.ready_states where processor_id = processor and turn = wanted and id + 0 = item offset 0
    ) ready
    union all select * from backroom.delayed_states where processor_id = processor and parked = (select true) and id = item
    union all select * from backroom.delayed_states where processor_id = processor and parked = (select false) and id = item
    union all select * from backroom.broken_states where processor_id = processor and id = item
    union all select * from backroom.removed_states where processor_id = processor and id = item;
end $$;

-- Null once it has been processed.
create function backroom.state_of_item(processor integer, item bigint) returns text
language sql stable return (select state from backroom.find_item(processor, item) limit 1);

-- Files that payloads refer to by id. Each goes with its `owner`, such as `arrival:812`.
create table backroom.attachments (
    id bigint primary key generated by default as identity,
    at timestamptz not null default now(),
    owner text not null,
    name text not null,
    content_type text not null,
    content bytea not null
);

-- Uncompressed, so that a part of one can be read without the rest.
alter table backroom.attachments alter content set storage external;
create index attachments_by_owner on backroom.attachments (owner);

-- In the shape of the model's `Attachment`.
create function backroom.attachments_of(own text) returns json
language sql stable set enable_seqscan = off return (
    select coalesce(json_agg(json_build_object('id', id, 'name', name, 'content_type', content_type, 'size', length(content)) order by id), '[]')
    from backroom.attachments where owner = own
);

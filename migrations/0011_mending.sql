-- What an operator does to items. Each function takes one slice of a bulk action.

create table backroom.bulk_actions (
    id bigint primary key generated always as identity,
    -- The model's `StartBulkAction`. It is text, so that a value for payloads keeps its digits.
    request json not null,
    -- Its `action`, `processor`, `state` and `rate`, which lists show.
    about jsonb not null,
    started_by text not null,
    started_at timestamptz not null default now(),
    -- Items that came after this position are left alone.
    last_position bigint not null,
    status text not null default 'running' check (status in ('running', 'paused', 'finished', 'cancelled')),
    -- Why it is paused.
    problem text,
    -- It commits with each slice, so that no item is taken twice, whatever restarts.
    cursor text,
    -- How many items there were to look at, and how many have been.
    total bigint not null,
    searched bigint not null default 0,
    count bigint not null default 0,
    skipped bigint not null default 0,
    duplicates bigint not null default 0,
    released bigint not null default 0,
    -- Some of what a paced requeue has let go, to see whether it fails again. Null when it does not look.
    watched bigint[],
    next_step_at timestamptz not null default now(),
    ended_at timestamptz,
    is_undone boolean not null default false
);

create index bulk_actions_due on backroom.bulk_actions (next_step_at) where status = 'running';
create index bulk_actions_by_end on backroom.bulk_actions (ended_at);

-- `shown` is the model's `BulkAction`.
create view backroom.shown_bulk_actions as
select id, ended_at, about || jsonb_build_object(
    'id', id, 'status', status, 'problem', problem, 'started_by', started_by, 'started_at', started_at, 'total', total,
    'searched', searched, 'count', count, 'skipped', skipped, 'duplicates', duplicates, 'released', released,
    'can_undo', about ->> 'action' = 'remove' and count > 0 and not is_undone and started_at > now() - interval '1 day'
) as shown
from backroom.bulk_actions;

-- A slice locks its keys' gates before anything else. Outcomes and releases wait for items while they
-- hold gates, so a slice that held items and waited for a gate could deadlock with them.
create function backroom.lock_gates(processor integer, keys text[]) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set enable_memoize = off set jit = off as $$
begin
    perform from (select distinct unnest(keys) collate "C" as key order by 1) wanted cross join lateral (
        select from backroom.blocked_keys where processor_id = processor and key = wanted.key for update
    ) gate;
end $$;

-- Takes items out of the tables of waiting items, or out of that of broken ones. One whose outcome
-- is being written is left: waiting for it could deadlock.
create function backroom.take_items(processor integer, ids bigint[], are_broken boolean)
returns setof backroom.removed_items
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
set enable_mergejoin = off set enable_memoize = off set jit = off as $$
begin
    return query
    with ready as (
        delete from backroom.ready_items where not are_broken and ctid = any (array(
            select ctid from backroom.ready_items
            where ctid = any (backroom.ready_rows(processor, backroom.positions_of(ids))) and id in (select unnest(ids)) is true
            for update skip locked
        ))
        returning id, queued_at, run_at, null::timestamptz as broken_at, place, processor_id, size, attempts, revision,
            slot, key, options, origin, payload, null::text as error
    ), delayed as (
        delete from backroom.delayed_items where not are_broken and ctid = any (array(
            select item.ctid from unnest(ids) wanted, unnest('{f, t}'::boolean[]) is_parked cross join lateral (
                select ctid from backroom.delayed_items
                where processor_id = processor and parked = is_parked and id = wanted for update skip locked
            ) item
        ))
        returning id, queued_at, run_at, null::timestamptz, place, processor_id, size, attempts, revision,
            slot, key, options, origin, payload, null::text
    ), broken as (
        delete from backroom.broken_items where are_broken and ctid = any (array(select backroom.broken_rows(processor, ids)))
        returning id, queued_at, run_at, broken_at, place, processor_id, size, attempts, revision,
            slot, key, options, origin, payload, error
    )
    select item.*, item.key is not null and exists (
        select from backroom.blocked_keys where processor_id = processor and key = item.key and behind = item.id offset 0
    ), 0::bigint, now()
    from (table ready union all table delayed union all table broken) item;
end $$;

-- One probe each: `id = any (…)` may be planned as a filter.
create function backroom.broken_rows(processor integer, ids bigint[]) returns setof tid
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set enable_memoize = off set jit = off as $$
begin
    return query select item.ctid from unnest(ids) wanted cross join lateral (
        select ctid from backroom.broken_items where processor_id = processor and id = wanted offset 0
    ) item;
end $$;

-- Has the nodes let go of the processor's items, read them again, and stop any that is no longer there.
create function backroom.recall_items(processor integer) returns void
language sql as $$
    insert into backroom.recalls as recall values (processor, 1)
    on conflict (processor_id) do update set revision = recall.revision + 1;
    select pg_notify('backroom', 'changed');
$$;

-- Returns those of the items whose unique key another item has taken meanwhile.
create function backroom.claim_unique_keys(processor integer, items backroom.removed_items[]) returns bigint[]
language sql as $$
    with wanted as (
        select id, options ->> 'unique_key' collate "C" as unique_key from unnest(items) where options ? 'unique_key'
    ), claimed as (
        insert into backroom.unique_keys select processor, unique_key, id from wanted order by unique_key, id
        on conflict do nothing returning item_id
    )
    select array(select id from wanted except select item_id from claimed)
$$;

-- Puts items among the broken. One that is refused for its unique key says so.
create function backroom.break_items(items backroom.removed_items[], refused bigint[]) returns void
language plpgsql as $$
begin
    insert into backroom.broken_items (
        id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at, attempts, revision, place,
        broken_at, error
    )
    select id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at, attempts, revision,
        coalesce(place, backroom.position_at(id, options)), coalesce(broken_at, now()),
        case when id in (select unnest(refused)) then format('it was not requeued, because %s has its unique key', coalesce((
            select 'item ' || item_id from backroom.unique_keys
            where processor_id = item.processor_id and unique_key = item.options ->> 'unique_key'
        ), 'a newer item')) else coalesce(error, 'an operator cancelled it') end
    from unnest(items) item;
end $$;

-- An item that has never failed joins the order of its key anew when it falls due.
create function backroom.schedule_items(items backroom.removed_items[], due_at timestamptz) returns void
language plpgsql set enable_seqscan = off set jit = off as $$
begin
    insert into backroom.delayed_items
        (parked, id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at, attempts, revision, place)
    select false, id, processor_id, slot, key, options, payload, size, origin, queued_at, coalesce(due_at, run_at),
        attempts, revision,
        case when was_blocking or revision > 0 or exists (select from backroom.failed_attempts where item_id = item.id offset 0)
            then place end
    from unnest(items) item;
end $$;

-- An item keeps its `place`, so it passes the items that are blocked behind it, and waits for one that
-- it was blocked behind. One whose unique key has been taken stays broken.
create function backroom.requeue_items(processor integer, ids bigint[], out count bigint, out duplicates bigint)
language plpgsql set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off set jit = off as $$
declare
    items backroom.removed_items[] := array(select item from backroom.take_items(processor, ids, true) item);
    refused bigint[] := backroom.claim_unique_keys(processor, items);
begin
    duplicates := cardinality(refused);
    count := cardinality(items) - duplicates;
    if duplicates > 0 then
        perform backroom.break_items(array(select item from unnest(items) item where id in (select unnest(refused)) is true), refused);
    end if;
    with item as (
        select item.*, not was_blocking and key is not null and exists (
            select from backroom.blocked_keys
            -- The lock keeps the gate from going before the item is parked at it.
            where processor_id = processor and key = item.key and behind is not null for share
        ) as waits
        from unnest(items) item where id not in (select unnest(refused))
    ), parked as (
        insert into backroom.delayed_items
            (parked, id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at, revision, place)
        select true, id, processor_id, slot, key, options, payload, size, origin, queued_at, now(), revision, place
        from item where waits
    )
    insert into backroom.ready_items
        (position, id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at, revision, place)
    select backroom.position_at(nextval('backroom.positions'), options),
        id, processor_id, slot, key, options, payload, size, origin, queued_at, now(), revision, place
    from (select * from item where not waits order by place) item;
    perform backroom.wake_readers();
end $$;

-- How many items are blocked behind these.
create function backroom.count_blocked_behind(processor integer, ids bigint[], keys text[]) returns bigint
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
declare
    blocked text[] := array(
        select gate.key from unnest(ids, keys) as item (id, key) cross join lateral (
            select key from backroom.blocked_keys where processor_id = processor and key = item.key and behind = item.id offset 0
        ) gate
        where item.key is not null
    );
begin
    return case when blocked = '{}' then 0 else (
        select count(*) from unnest(blocked) gate cross join lateral (
            -- The order leaves only the index of turns to serve it.
            select from backroom.delayed_items where processor_id = processor and key = gate and parked order by place
        ) follower
    ) + (
        -- As in `count_items`, those that nothing has parked yet.
        select count(*) from (select id, key from backroom.ready_items where processor_id = processor limit 10000) item
        where key in (select unnest(blocked) collate "C") is true and id not in (select unnest(ids))
    ) end;
end $$;

-- The failed items that hold others up, and how many each, going by the `most` oldest of those others.
create function backroom.sample_blockers(processor integer, most integer, out ids bigint[], out counts bigint[], out is_whole boolean)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
begin
    with parked as materialized (
        select id, key from backroom.delayed_items where processor_id = processor and parked order by id limit most
    ), unparked as (
        select id, key from backroom.ready_items where processor_id = processor order by position limit most
    ), blocker as (
        select gate.behind, follower.items - (gate.behind = any (follower.ids))::integer as items
        from (
            select key, count(*) as items, array_agg(id) as ids from (table parked union all table unparked) item
            where key is not null group by key
        ) follower
        cross join lateral (
            select behind from backroom.blocked_keys where processor_id = processor and key = follower.key offset 0
        ) gate
    )
    select coalesce(array_agg(behind), '{}'), coalesce(array_agg(items), '{}'), (select count(*) < most from parked)
    into ids, counts, is_whole from blocker where items > 0;
end $$;

create function backroom.remove_items(
    processor integer, ids bigint[], are_broken boolean, action bigint, out count bigint, out released bigint
)
language plpgsql set enable_seqscan = off set jit = off as $$
declare
    keys text[];
begin
    with item as (
        insert into backroom.removed_items
        select id, queued_at, run_at, broken_at, place, processor_id, size, attempts, revision, slot, key, options, origin,
            payload, error, was_blocking, action, removed_at
        from backroom.take_items(processor, ids, are_broken) returning id, key
    )
    select count(*), array_agg(id), array_agg(key) into count, ids, keys from item;
    released := backroom.count_blocked_behind(processor, ids, keys);
    insert into backroom.ended_batches (processor_id, removed) values (processor, count);
    perform backroom.let_go(processor, ids, are_broken), backroom.open_keys(processor, ids, keys), pg_notify('backroom', 'changed');
end $$;

-- Frees what items held while they were waiting.
create function backroom.let_go(processor integer, ids bigint[], were_broken boolean) returns void
language plpgsql set enable_seqscan = off set jit = off as $$
begin
    if not were_broken then
        delete from backroom.unique_keys where item_id = any (ids);
        delete from backroom.cancellations where processor_id = processor and item_id = any (ids);
        perform backroom.recall_items(processor);
    end if;
end $$;

-- Breaks waiting items. Unless one had failed already, its key goes on without it.
create function backroom.cancel_items(processor integer, ids bigint[]) returns bigint
language plpgsql as $$
declare
    items backroom.removed_items[] := array(select item from backroom.take_items(processor, ids, false) item);
begin
    perform backroom.break_items(items, '{}'), backroom.open_keys(processor, '{}', array(select key from unnest(items))),
        backroom.let_go(processor, array(select id from unnest(items)), false);
    return cardinality(items);
end $$;

create function backroom.reschedule_items(processor integer, ids bigint[], due_at timestamptz) returns bigint
language plpgsql as $$
declare
    items backroom.removed_items[] := array(select item from backroom.take_items(processor, ids, false) item);
begin
    perform backroom.schedule_items(items, greatest(due_at, now())),
        backroom.open_keys(processor, '{}', array(select key from unnest(items))), backroom.recall_items(processor);
    return cardinality(items);
end $$;

-- Undoes a removal. A broken item is broken again, and any other waits for its time.
create function backroom.restore_items(processor integer, ids bigint[], out count bigint, out duplicates bigint)
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    items backroom.removed_items[];
    refused bigint[];
begin
    with restored as (
        delete from backroom.removed_items item where ctid = any (array(
            select kept.ctid from unnest(ids) wanted cross join lateral (
                select ctid from backroom.removed_items where processor_id = processor and id = wanted for update
            ) kept
        ))
        returning item
    )
    select array(select item from restored) into items;
    refused := backroom.claim_unique_keys(processor, array(select item from unnest(items) item where error is null));
    perform backroom.break_items(
        array(select item from unnest(items) item where error is not null or id in (select unnest(refused))), refused
    ), backroom.schedule_items(
        array(select item from unnest(items) item where error is null and id not in (select unnest(refused))), null
    );
    insert into backroom.blocked_keys as gate (processor_id, key, slot, behind, due, yields)
    select distinct on (key) processor, key, slot, id, false, true from unnest(items) where was_blocking order by key, id
    on conflict (processor_id, key) do update set behind = excluded.behind, yields = true where gate.behind is null;
    insert into backroom.ended_batches (processor_id, removed) values (processor, -cardinality(items));
    perform backroom.recall_items(processor);
    duplicates := cardinality(refused);
    count := cardinality(items) - duplicates;
end $$;

-- The payload with `value` at `path`, or with nothing there if `value` is null. Null if the path
-- does not fit the payload, or nothing would change.
create function backroom.changed_payload(payload json, path text[], value text) returns text
language plpgsql immutable as $$
declare
    before jsonb := payload::jsonb;
begin
    return nullif(case when value is null then before #- path
        -- It may add a field. Past the end of an array, it would add an element at some other place.
        else jsonb_set(before, path, value::jsonb, jsonb_typeof(before #> trim_array(path, 1)) = 'object')
    end::text, before::text);
exception when invalid_text_representation or invalid_parameter_value then
    return null;
end $$;

-- Returns whether the payload changed, or null if the item is not broken. A change of spacing or of
-- the order of keys is none: it must not give the receiver a new idempotency key.
create function backroom.edit_broken_item(processor integer, item bigint, edited text) returns boolean
language plpgsql as $$
declare
    earlier json;
    is_large boolean := backroom.is_large(octet_length(edited));
begin
    perform backroom.check_payloads(array[edited]);
    select backroom.payload_of(id, payload) into earlier
    from backroom.broken_items where processor_id = processor and id = item for update;
    if not found then
        return null;
    elsif earlier::jsonb::text = edited::jsonb::text then
        return false;
    end if;
    insert into backroom.original_payloads values (item, earlier) on conflict do nothing;
    delete from backroom.large_payloads where item_id = item;
    insert into backroom.large_payloads select item, edited::json where is_large;
    update backroom.broken_items
    set payload = case when not is_large then edited::json end, size = octet_length(edited), revision = revision + 1
    where processor_id = processor and id = item;
    return true;
end $$;

-- Returns the ids of the broken items whose payloads have changed.
create function backroom.change_items(processor integer, ids bigint[], path text[], value text) returns bigint[]
language sql set enable_seqscan = off set jit = off as $$
    select array(
        select id from (
            select id, backroom.changed_payload(backroom.payload_of(id, payload), path, value) as edited
            from backroom.broken_items where ctid = any (array(select backroom.broken_rows(processor, ids))) offset 0
        ) item
        where case when edited is not null then backroom.edit_broken_item(processor, id, edited) end
    )
$$;

-- What becomes of ready items. Deleting an item's row is the fence: of all the nodes that may have
-- run it, only the one that deletes the row records an outcome.

-- An item's last failed attempts, newest first.
create function backroom.attempts_of(item bigint, most integer) returns setof jsonb
language sql stable as $$
    select coalesce(jsonb_agg(to_jsonb(attempt) - 'item_id' - 'id'), '[]')
    from (select * from backroom.failed_attempts where item_id = item order by id desc limit most) attempt
$$;

-- Records items as processed. Returns how many of them were still there. With `keep_for` seconds,
-- it adds them to the history, for which the node sends the rest.
create function backroom.complete_items(
    node bigint, processor integer, positions bigint[], keep_for double precision default null,
    item_ids bigint[] default null, item_keys text[] default null, seconds real[] default null, logs jsonb default null
) returns integer
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
    completed integer;
    with_more bigint[];
    keys text[];
begin
    with done as (
        delete from backroom.ready_items
        where ctid = any (backroom.ready_rows(processor, positions))
            and exists (select from backroom.nodes where id = node)
        returning id, key, place is not null or options is not null or backroom.is_large(size) as has_more
    )
    select count(*), array_agg(id) filter (where has_more), array_agg(key) filter (where has_more)
    into completed, with_more, keys from done;
    if completed > 0 then
        insert into backroom.ended_batches (processor_id, processed) values (processor, completed);
    end if;
    -- If some were gone, it is not known which, and an item must not be listed twice.
    if completed = cardinality(positions) and keep_for is not null then
        insert into backroom.history (processor_id, processed_before, expires_at, node, ids, keys, seconds, logs, failures)
        select processor, processed, now() + make_interval(secs => keep_for),
            (select name from backroom.nodes where id = complete_items.node), item_ids, item_keys,
            complete_items.seconds, complete_items.logs, case when with_more is not null then (
                select jsonb_object_agg(item, attempts)
                from unnest(with_more) item, backroom.attempts_of(item, 5) attempts where attempts <> '[]'
            ) end
        from backroom.totals where processor_id = processor;
    end if;
    if exists (select from backroom.cancellations where processor_id = processor) then
        delete from backroom.cancellations where processor_id = processor and item_id in (select unnest(item_ids));
    end if;
    if with_more is not null then
        perform backroom.queue_own(next.processor, payload, options, origin, key) from backroom.follow_ups next where item_id = any (with_more);
        perform backroom.forget_items(with_more), backroom.open_keys(processor, with_more, keys);
    end if;
    return completed;
end $$;

-- Sets items aside until the earlier items of their keys have finished.
create function backroom.park_items(processor integer, positions bigint[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
begin
    with item as (
        delete from backroom.ready_items where ctid = any (backroom.ready_rows(processor, positions)) returning *
    ), parked as (
        insert into backroom.delayed_items
            (parked, id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at, attempts, revision, place)
        select true, id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at, attempts, revision,
            coalesce(place, position)
        from item
    )
    insert into backroom.blocked_keys as gate (processor_id, key, slot, due)
    select processor, key, slot, true from item group by key, slot order by key
    on conflict (processor_id, key) do update
    set due = true,
        -- A failed item that came back at once can be parked too. It is then first to be released.
        behind = case when gate.behind not in (select id from item) then gate.behind end;
end $$;

-- Records failed attempts, given in the shape of the engine's `Failed`. An item with a `delay` waits
-- for its retry, and one without is broken. One with a `max_wait` comes back later and uses no
-- attempt, until it has been doing so for that long. Returns how many of them were still there.
create function backroom.fail_items(node_name text, processor integer, failures jsonb) returns integer
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
    failed integer;
    keys text[];
    broken_ids bigint[];
    -- By position, so that no join has to be planned.
    by_position jsonb := (select jsonb_object_agg(value ->> 'position', value) from jsonb_array_elements(failures));
begin
    with removed as (
        delete from backroom.ready_items
        where ctid = any (backroom.ready_rows(processor, array(select jsonb_object_keys(by_position)::bigint)))
        returning *
    ), judged as (
        select removed.*, failure.*, earlier.id as wait_id,
            coalesce(now() - earlier.failed_at > make_interval(secs => failure.max_wait), false) as is_overdue
        from removed
        cross join jsonb_to_record(by_position -> position::text)
            as failure (error text, delay double precision, max_wait double precision, rule_blocks boolean, log jsonb)
        left join lateral (
            select * from backroom.failed_attempts where item_id = removed.id order by id desc limit 1
        ) earlier on earlier.number = 0 and failure.max_wait is not null
    ), item as (
        select id, slot, key, options, payload, size, origin, queued_at, run_at, revision, log,
            -- An item that only waits has not failed, so nothing may pass it.
            rule_blocks or max_wait is not null and not is_overdue as blocks,
            coalesce(place, position) as place, max_wait is null or is_overdue as uses_attempt,
            attempts + (max_wait is null or is_overdue)::integer as attempts,
            case when is_overdue then 'it has waited for longer than max_wait: ' else '' end || error as error,
            case when not is_overdue then delay end as delay, case when not is_overdue then wait_id end as wait_id
        from judged
    ), recorded as (
        insert into backroom.failed_attempts (item_id, id, number, node, error, log) overriding system value
        select id, coalesce(wait_id, nextval('backroom.failed_attempts_id_seq')),
            case when uses_attempt then attempts else 0 end, node_name, error, coalesce(log, '[]')
        from item
        on conflict (item_id, id) do update set node = excluded.node, error = excluded.error, log = excluded.log
    ), retrying as (
        insert into backroom.delayed_items
            (parked, id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at, attempts, revision, place)
        select false, id, processor, slot, key, options, payload, size, origin, queued_at,
            now() + make_interval(secs => delay), attempts, revision, place
        from item where delay is not null
    ), broken as (
        insert into backroom.broken_items
            (error, id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at, attempts, revision, place)
        select error, id, processor, slot, key, options, payload, size, origin, queued_at, run_at, attempts, revision, place
        from item where delay is null
    ), blocked as (
        insert into backroom.blocked_keys as gate (processor_id, key, slot, behind, due)
        select distinct on (key) processor, key, slot, id, false from item where key is not null and blocks order by key
        on conflict (processor_id, key) do update
        set behind = coalesce(case when not gate.yields then gate.behind end, excluded.behind), due = false, yields = false
    ), passed as (
        -- Its key goes on without it, so items that are parked may be due.
        insert into backroom.blocked_keys as gate (processor_id, key, slot, due)
        select distinct on (key) processor, key, slot, true from item where key is not null and not blocks and exists (
            select from backroom.blocked_keys where processor_id = processor and key = item.key offset 0
        )
        order by key
        on conflict (processor_id, key) do update
        set due = true, behind = case when gate.behind not in (select id from item) then gate.behind end
    )
    select count(*), array_agg(key) filter (where key is not null and blocks),
        array_agg(id) filter (where delay is null)
    into failed, keys, broken_ids from item;

    if broken_ids is not null then
        delete from backroom.unique_keys where item_id = any (broken_ids);
        delete from backroom.cancellations where processor_id = processor and item_id = any (broken_ids);
    end if;
    -- Items that were released together with one that failed go back behind it.
    if keys is not null then
        perform backroom.park_items(processor, array(
            select position from unnest(keys) as failed_key cross join lateral (
                select position from backroom.ready_items
                where processor_id + 0 = processor and key = failed_key and place is not null offset 0
            ) released
        ));
    end if;
    return failed;
end $$;

-- Writes a node's failures and parks its items. Returns how many of `failures` were still there.
create function backroom.settle_items(node bigint, processor integer, failures jsonb, parked bigint[]) returns integer
language plpgsql as $$
declare
    node_name text := (select name from backroom.nodes where id = node);
    settled integer := 0;
begin
    if node_name is not null and failures <> '[]' then
        settled := backroom.fail_items(node_name, processor, failures);
    end if;
    if node_name is not null and cardinality(parked) > 0 then
        perform backroom.park_items(processor, parked);
    end if;
    return settled;
end $$;

-- Makes ready the next `share` parked items of each key whose earlier items have all finished, and
-- unblocks those that have none left. The owner holds items of the `busy` keys, and has read
-- `read_slots` up to one of `cursors` for each priority: beyond that, an earlier item may be unread.
-- Returns how many keys it dealt with, which is at most `most`.
create function backroom.release_keys(
    node bigint, processor integer, read_slots bigint, cursors bigint[], busy text[], share integer, most integer
) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
declare
    owned bigint;
    gates tid[];
    not_yet tid[];
begin
    -- The lock holds a hand-over back until this has committed.
    select slots & read_slots into owned from backroom.leases
    where processor_id = processor and node_id = node for share;
    gates := array(
        select ctid from backroom.blocked_keys
        where processor_id + 0 = processor and due and backroom.owns(owned, slot)
            and key not in (select unnest(busy) collate "C")
        limit most for update skip locked
    );

    with free as materialized (
        select gate.ctid as gate, array(
            select parked_item.ctid from unnest(cursors) with ordinality as priority (cursor, number)
            cross join lateral (
                select ctid, place, row_number() over (order by place) as rank from backroom.delayed_items
                where processor_id = processor and key = gate.key and parked
                    and place between (number - 2) << 60 and ((number - 2) << 60) + cursor
                order by place limit share
            ) parked_item
            -- The first of each priority goes too, so that none starves.
            order by rank > 1, place limit share
        ) as next, (
            select true from backroom.delayed_items
            where processor_id = processor and key = gate.key and parked order by place limit 1
        ) as has_parked
        from backroom.blocked_keys gate
        where ctid = any (gates) and behind is null and not exists (
            select from backroom.ready_items
            where processor_id + 0 = processor and key = gate.key and place is not null offset 0
        )
    ), item as (
        delete from backroom.delayed_items where ctid = any (array(select unnest(next) from free)) returning *
    ), released as (
        insert into backroom.ready_items
            (position, id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at, attempts, revision, place)
        select backroom.position_at(nextval('backroom.positions'), options),
            id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at, attempts, revision, place
        from (select * from item order by place) item
    ), unblocked as (
        delete from backroom.blocked_keys where ctid = any (array(select gate from free where has_parked is null))
    )
    select array(select gate from free where has_parked and next = '{}') into not_yet;

    update backroom.blocked_keys set due = false where ctid = any (gates) and ctid <> all (not_yet);
    return cardinality(gates) - cardinality(not_yet);
end $$;

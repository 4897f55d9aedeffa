-- What becomes of ready items. Deleting an item's row is the fence: of all the nodes that may have
-- run it, only the one that deletes the row records an outcome.

-- Records items as processed. Returns how many of them were still there.
create function backroom.complete_items(node bigint, processor integer, positions bigint[]) returns integer
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
    completed integer;
    ids bigint[];
    keys text[];
begin
    with done as (
        delete from backroom.ready_items
        where ctid = any (backroom.ready_rows(processor, positions))
            and exists (select from backroom.nodes where id = node)
        returning id, key, place is not null or backroom.is_large(size) as has_more
    )
    select count(*), array_agg(id) filter (where has_more), array_agg(key) filter (where has_more)
    into completed, ids, keys from done;
    if completed > 0 then
        insert into backroom.processed_batches values (processor, completed);
    end if;
    if ids is not null then
        perform backroom.forget_items(processor, ids, keys);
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
            (parked, id, processor_id, slot, key, payload, size, queued_at, run_at, attempts, revision, place)
        select true, id, processor_id, slot, key, payload, size, queued_at, run_at, attempts, revision,
            coalesce(place, position)
        from item
    )
    insert into backroom.blocked_keys as gate (processor_id, key, slot, last_place, due)
    select processor, key, slot, max(coalesce(place, position)), true from item group by key, slot order by key
    on conflict (processor_id, key) do update
    set last_place = greatest(gate.last_place, excluded.last_place), due = true,
        -- A failed item that came back at once can be parked too. It is then first to be released.
        behind = case when gate.behind not in (select id from item) then gate.behind end;
end $$;

-- Records failed attempts. An item with a delay waits for its retry, and one without is broken.
-- Returns how many of them were still there.
create function backroom.fail_items(
    node_name text, processor integer, positions bigint[], errors text[], delays double precision[]
) returns integer
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_nestloop = off set jit = off
set plan_cache_mode = force_generic_plan as $$
declare
    failed integer;
    keys text[];
begin
    with removed as (
        delete from backroom.ready_items where ctid = any (backroom.ready_rows(processor, positions)) returning *
    ), item as (
        select id, slot, key, payload, size, queued_at, run_at, revision, attempts + 1 as attempts,
            coalesce(place, position) as place, error, delay
        from removed join unnest(positions, errors, delays) as failure (position, error, delay) using (position)
    ), recorded as (
        insert into backroom.failed_attempts (item_id, number, node, error)
        select id, attempts, node_name, error from item
    ), retrying as (
        insert into backroom.delayed_items
            (parked, id, processor_id, slot, key, payload, size, queued_at, run_at, attempts, revision, place)
        select false, id, processor, slot, key, payload, size, queued_at, now() + make_interval(secs => delay),
            attempts, revision, place
        from item where delay is not null
    ), broken as (
        insert into backroom.broken_items
            (error, id, processor_id, slot, key, payload, size, queued_at, run_at, attempts, revision, place)
        select error, id, processor, slot, key, payload, size, queued_at, run_at, attempts, revision, place
        from item where delay is null
    ), blocked as (
        insert into backroom.blocked_keys (processor_id, key, slot, behind, due)
        select distinct on (key) processor, key, slot, id, false from item where key is not null order by key
        on conflict (processor_id, key) do update set behind = excluded.behind, due = false
    )
    select count(*), array_agg(key) filter (where key is not null) into failed, keys from item;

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

-- Writes one batch of a node's outcomes. Returns how many of `done` and `failed` were still there.
create function backroom.settle_items(
    node bigint, processor integer, done bigint[], failed bigint[], errors text[], delays double precision[],
    parked bigint[]
) returns integer
language plpgsql as $$
declare
    node_name text := (select name from backroom.nodes where id = node);
    settled integer := 0;
begin
    if node_name is null then
        return 0;
    end if;
    if cardinality(done) > 0 then
        settled := backroom.complete_items(node, processor, done);
    end if;
    if cardinality(failed) > 0 then
        settled := settled + backroom.fail_items(node_name, processor, failed, errors, delays);
    end if;
    if cardinality(parked) > 0 then
        perform backroom.park_items(processor, parked);
    end if;
    return settled;
end $$;

-- Makes ready the next `share` parked items of each key whose earlier items have all finished, and
-- unblocks those that have none left. The owner has read `read_slots` up to `cursor`, and holds
-- items of the `busy` keys. Returns how many keys it looked at, which is at most `most`.
create function backroom.release_keys(
    node bigint, processor integer, read_slots bigint, cursor bigint, busy text[], share integer, most integer
) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
declare
    owned bigint;
    gates tid[];
begin
    -- The lock holds a hand-over back until this has committed.
    select slots & read_slots into owned from backroom.leases
    where processor_id = processor and node_id = node for share;
    gates := array(
        select ctid from backroom.blocked_keys
        where processor_id + 0 = processor and due and backroom.owns(owned, slot)
            and last_place <= cursor and key not in (select unnest(busy) collate "C")
        limit most for update skip locked
    );

    with free as materialized (
        select gate.ctid as gate, array(
            select ctid from backroom.delayed_items
            where processor_id = processor and key = gate.key and parked order by place limit share
        ) as next
        from backroom.blocked_keys gate
        where ctid = any (gates) and behind is null and not exists (
            select from backroom.ready_items
            where processor_id + 0 = processor and key = gate.key and place is not null offset 0
        )
    ), item as (
        delete from backroom.delayed_items where ctid = any (array(select unnest(next) from free)) returning *
    ), released as (
        insert into backroom.ready_items
            (position, id, processor_id, slot, key, payload, size, queued_at, run_at, attempts, revision, place)
        select nextval('backroom.positions'),
            id, processor_id, slot, key, payload, size, queued_at, run_at, attempts, revision, place
        from (select * from item order by place) item
    )
    delete from backroom.blocked_keys where ctid = any (array(select gate from free where next = '{}'));

    update backroom.blocked_keys set due = false where ctid = any (gates);
    return cardinality(gates);
end $$;

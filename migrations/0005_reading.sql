-- How a node finds ready items. The statistics of a queue are always stale, so plans are pinned.

-- The last position taken, and then every transaction that might still commit one up to it.
create function backroom.sample_positions(
    out last_position bigint, out open_transactions bigint[], out server_started_at timestamptz
)
language plpgsql as $$
begin
    select case when is_called then last_value else 0 end into last_position from backroom.positions;
    -- A snapshot does not list the ids from its xmax on. `age` counts them without using one up.
    select array(
        select pg_snapshot_xip(snapshot)::text::bigint
        union all
        select pg_snapshot_xmax(snapshot)::text::bigint + generate_series(0, age(pg_snapshot_xmax(snapshot)::xid) - 1)
    ), pg_postmaster_start_time()
    into open_transactions, server_started_at
    from pg_current_snapshot() snapshot;
end $$;

-- Reads above each cursor in its priority's range,
-- or from further back if one of the `open` transactions has just ended.
-- A payload over `largest` bytes is left out, which bounds the bytes of a read.
create function backroom.read_ready(
    processors integer[], slots bigint[], ranges bigint[], cursors bigint[], limits integer[], largest integer,
    last_position bigint, open bigint[], floors bigint[]
) returns table (
    request bigint, "position" bigint, id bigint, slot smallint, key text, payload text, size integer,
    attempts integer, revision integer, unfinished integer, has_place boolean, key_is_blocked boolean,
    access_group text, activity text, waited real, holds text
)
language plpgsql stable
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off
set plan_cache_mode = force_generic_plan set work_mem = '32MB' as $$
declare
    -- The function is stable, so this and the read below share one snapshot.
    rewind bigint := (
        select min(floor) from unnest(open, floors) as remembered (id, floor)
        where pg_visible_in_snapshot(remembered.id::text::xid8, pg_current_snapshot())
    );
begin
    return query
    select wanted.number, item.*
    from unnest(processors, slots, ranges, cursors, limits)
        with ordinality as wanted (processor, slots, range, cursor, most, number)
    cross join lateral (
        select item.position, item.id, item.slot, item.key,
            case when item.size <= largest then
                coalesce(item.payload, backroom.payload_of(item.id, null))::text
            end,
            item.size, item.attempts, item.revision, item.unfinished, item.place is not null,
            item.key is not null and exists (
                select from backroom.blocked_keys gate
                where gate.processor_id = item.processor_id and gate.key = item.key
                offset 0 -- keeps this a probe for each item
            ),
            item.options ->> 'access_group', item.options ->> 'activity',
            date_part('epoch', now() - item.run_at)::real, item.options ->> 'holds'
        from backroom.ready_items item
        where item.processor_id = wanted.processor and backroom.owns(wanted.slots, item.slot)
            and item.position > wanted.range + least(wanted.cursor, rewind)
            and item.position <= wanted.range + last_position
        order by item.position
        limit wanted.most
    ) item;
end $$;

-- Makes ready up to `most` items whose time has come. Returns the seconds until the next is due.
create function backroom.promote_due_items(most integer) returns double precision
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
begin
    -- One node at a time, or the items of a key could change places.
    if not pg_try_advisory_xact_lock(1650553707, 3) then
        return null;
    end if;
    with due as (
        delete from backroom.delayed_items
        where ctid = any (array(
            select ctid from backroom.delayed_items where not parked and run_at <= now()
            order by run_at, id limit most
        ))
        returning *
    )
    insert into backroom.ready_items
        (position, id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at, attempts, revision, place)
    select backroom.position_at(nextval('backroom.positions'), options),
        id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at, attempts, revision, place
    from (select * from due order by run_at, id) due;
    if found then
        perform backroom.wake_readers();
    end if;
    return backroom.next_due_in();
end $$;

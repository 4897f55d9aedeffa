-- Live nodes, and which slots of each processor they own.

create table backroom.nodes (
    id bigint primary key generated always as identity,
    name text not null,
    node_types text[] not null,
    version text not null default '',
    -- The Rust and command activities that it has.
    activities text[] not null default '{}',
    -- The `application_name` of its connections.
    connection_name text not null,
    started_at timestamptz not null default now(),
    expires_at timestamptz not null,
    -- Numbers its heartbeats, so that one which was given up on cannot land late.
    beat bigint not null default 0
);

create table backroom.leases (
    processor_id integer not null references backroom.processors,
    node_id bigint not null references backroom.nodes on delete cascade,
    -- One bit for each slot. No two leases of a processor share a bit.
    slots bigint not null default 0,
    -- The position and key of each item that the node is still finishing in slots that it gave away.
    handed_over jsonb not null,
    -- False while it only finishes what it has started.
    accepts boolean not null,
    has_room boolean not null,
    busy_threads integer not null,
    -- The threads that it may use: those of the rule, or its part of `max_concurrency`.
    threads integer not null default 0,
    in_outage boolean not null default false,
    primary key (processor_id, node_id)
);

-- The locks that activities name. A node's death frees its own.
create table backroom.locks (
    name text primary key,
    node_id bigint not null references backroom.nodes on delete cascade,
    item_id bigint not null
);

-- Items that an operator wants stopped, until they are processed or broken.
create table backroom.cancellations (
    processor_id integer not null,
    item_id bigint not null,
    primary key (processor_id, item_id)
);

-- Moves when an operator has taken ready items away, so that nodes let go of those that they hold.
-- A bulk action keeps its row locked, so it is apart from `data_flows`, which heartbeats write.
create table backroom.recalls (
    processor_id integer primary key,
    revision bigint not null
);

-- Under a rate limit, gives a node the starts that it wants, as far as they fall within `horizon`.
create function backroom.reserve_starts(processor integer, wanted integer, gap double precision, horizon double precision)
returns jsonb
language plpgsql as $$
declare
    first_in double precision := (
        -- A limit that was raised must not wait out the old one's gap.
        select least(greatest(0, extract(epoch from next_start - clock_timestamp())), gap + horizon)
        from backroom.data_flows where processor_id = processor
    );
    count integer := least(wanted, greatest(0, ceil((horizon - first_in) / gap)));
begin
    update backroom.data_flows set next_start = clock_timestamp() + make_interval(secs => first_in + count * gap)
    where processor_id = processor and (count > 0 or first_in >= gap + horizon);
    return jsonb_build_object('first_in', first_in, 'count', count);
end $$;

create function backroom.owns(slots bigint, slot smallint) returns boolean
language sql immutable return (slots >> slot) & 1 = 1;

-- The seconds until the first delayed item falls due.
create function backroom.next_due_in() returns double precision
language plpgsql set enable_seqscan = off set enable_sort = off set jit = off as $$
begin
    return (
        select extract(epoch from run_at - clock_timestamp()) from backroom.delayed_items where not parked
        order by run_at limit 1
    );
end $$;

-- Ends a node's leases, and its connections, whose open transactions would hold up its successors.
create function backroom.retire_node(node bigint) returns void
language sql as $$
    with retired as (delete from backroom.nodes where id = node returning connection_name)
    select count(pg_terminate_backend(pid))
    from retired join pg_stat_activity on application_name = connection_name
    where datname = current_database() and usename = current_user and pid <> pg_backend_pid();
    select pg_notify('backroom', 'changed');
$$;

-- Renews a node's leases, records its reports, moves slots, and tells it all that it must act on.
-- Returns null when the node has been retired. The shapes are those of the engine's `store::leases`.
create function backroom.heartbeat(node bigint, number bigint, lease interval, may_retire boolean, reports jsonb)
returns jsonb
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    gift record;
begin
    -- One heartbeat at a time moves slots.
    perform pg_advisory_xact_lock(1650553707, 2);
    update backroom.nodes set expires_at = clock_timestamp() + lease, beat = number
    where id = node and beat < number;
    if not found then
        return null;
    end if;

    if may_retire and exists (select from backroom.nodes where expires_at < now()) then
        -- The time for care starts when some node takes the slots, which may be much later.
        update backroom.data_flows set careful_until = 'infinity'
        where processor_id in (
            select processor_id from backroom.leases join backroom.nodes on id = node_id where expires_at < now()
        );
        perform backroom.retire_node(id) from backroom.nodes where expires_at < now();
    end if;

    with report as (
        select processor, handed_over, accepts and allowed.threads > 0 as accepts, has_room, busy_threads,
            allowed.threads, in_outage
        from jsonb_to_recordset(reports) as report (
            processor integer, handed_over jsonb, accepts boolean, has_room boolean, busy_threads integer,
            threads integer, max_concurrency integer, in_outage boolean
        )
        cross join lateral (
            -- An even part, as far as the others leave it. Those that are only finishing need none.
            select greatest(0, least(
                report.threads, max_concurrency - coalesce(sum(greatest(other.threads, other.busy_threads)), 0),
                ceil(max_concurrency / (1.0 + count(*) filter (where other.accepts or other.busy_threads = 0)))::integer
            ))
            from backroom.leases other where processor_id = processor and node_id <> node
        ) allowed (threads)
    ), ended as (
        delete from backroom.leases where node_id = node and processor_id not in (select processor from report)
    )
    insert into backroom.leases (node_id, processor_id, handed_over, accepts, has_room, busy_threads, threads, in_outage)
    select node, * from (
        select * from report
        except
        select processor_id, handed_over, accepts, has_room, busy_threads, threads, in_outage
        from backroom.leases where node_id = node
    ) changed
    on conflict (processor_id, node_id) do update
    set handed_over = excluded.handed_over, accepts = excluded.accepts, has_room = excluded.has_room,
        busy_threads = excluded.busy_threads, threads = excluded.threads, in_outage = excluded.in_outage;

    for gift in
        select held.processor_id, given.node as receiver, given.slots & held.slots as slots
        from jsonb_to_recordset(reports) as report (processor integer, gifts jsonb)
        cross join jsonb_to_recordset(report.gifts) as given (node bigint, slots bigint)
        join backroom.leases held on held.processor_id = report.processor and held.node_id = heartbeat.node
    loop
        update backroom.leases set slots = slots & ~gift.slots
        where processor_id = gift.processor_id and node_id = node;
        -- It must ask again for more, so a node that has just died is given to only once.
        update backroom.leases set slots = slots | gift.slots, has_room = false
        where processor_id = gift.processor_id and node_id = gift.receiver and accepts;
        perform pg_notify('backroom', 'changed');
    end loop;

    -- Only once the node has let go of them has it also listed the items that it is still running.
    update backroom.leases set slots = 0
    where node_id = node and not accepts and slots <> 0 and processor_id in (
        select processor from jsonb_to_recordset(reports) as report (processor integer, uses_slots boolean)
        where not uses_slots
    );
    if found then
        perform pg_notify('backroom', 'changed');
    end if;

    update backroom.leases mine set slots = mine.slots | free.slots
    from (select processor_id, ~bit_or(slots) as slots from backroom.leases group by processor_id) free
    where mine.processor_id = free.processor_id and mine.node_id = node and mine.accepts and free.slots <> 0;

    update backroom.data_flows set careful_until = now() + lease / 2
    where careful_until = 'infinity'
        and processor_id in (select processor_id from backroom.leases where node_id = node and slots <> 0);

    return jsonb_build_object(
        'rules_version', (select rules_version from backroom.installation),
        'runs', backroom.run_orders(node),
        'next_due_in', backroom.next_due_in(),
        'starts', (
            select coalesce(jsonb_object_agg(
                processor, backroom.reserve_starts(processor, wanted_starts, gap, least(1, extract(epoch from lease) / 4))
            ), '{}')
            from jsonb_to_recordset(reports) as report (processor integer, wanted_starts integer, gap double precision)
            where wanted_starts > 0
        ),
        'processors', (
            select coalesce(jsonb_object_agg(mine.processor_id, jsonb_build_object(
                'slots', mine.slots,
                'threads', mine.threads,
                'revision', coalesce((select revision from backroom.recalls where processor_id = mine.processor_id), 0),
                'cancelled', array(select item_id from backroom.cancellations where processor_id = mine.processor_id),
                'careful', flow.careful_until > now(),
                'keys_due', exists (
                    select from backroom.blocked_keys gate
                    where gate.processor_id + 0 = mine.processor_id and gate.due
                        and backroom.owns(mine.slots, gate.slot)
                    offset 0
                ),
                'peers', (
                    select coalesce(jsonb_agg(to_jsonb(peer) || jsonb_build_object(
                        -- Any other processor's peers all have its one activity.
                        'activities', case when peer.processor_id = 0 then activities else '{}' end
                    ) order by peer.node_id), '[]')
                    from backroom.leases peer join backroom.nodes on id = peer.node_id
                    where peer.processor_id = mine.processor_id and peer.node_id <> node
                )
            )), '{}')
            from backroom.leases mine join backroom.data_flows flow using (processor_id)
            where mine.node_id = node
        )
    );
end $$;

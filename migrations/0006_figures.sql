-- Counts and rates for the console and the API.

-- Outcomes only append here, so that they never wait for each other. `roll_up` empties it.
create table backroom.processed_batches (
    processor_id integer not null,
    items integer not null
);

-- Processed items, one row for each batch: an index entry for each item would cost as much as running it.
create table backroom.history (
    processor_id integer not null,
    id bigint generated always as identity,
    -- How many items the processor had processed, as of the last roll-up.
    processed_before bigint not null,
    processed_at timestamptz not null default clock_timestamp(),
    expires_at timestamptz not null,
    node text not null,
    -- These three have an element for each item. `keys` is null when none has one.
    ids bigint[] not null,
    keys text[],
    seconds real[] not null,
    -- The log lines of those that have any, by id.
    logs jsonb not null,
    primary key (processor_id, id)
) with (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);

-- Compressing them would take longer than writing them.
alter table backroom.history alter ids set storage external, alter keys set storage external,
    alter seconds set storage external;

create index history_by_expiry on backroom.history (expires_at);

create table backroom.throughput (
    processor_id integer not null,
    -- The start of a period of ten seconds.
    period timestamptz not null,
    items bigint not null,
    primary key (processor_id, period)
);

create function backroom.period_of(moment timestamptz) returns timestamptz
language sql immutable return date_bin('10 seconds', moment, '2000-01-01 UTC');

-- Once a second: folds new outcomes into the figures, and clears what has run out.
create function backroom.roll_up() returns void
language plpgsql as $$
begin
    -- The heartbeats' lock: they too update several rows of `data_flows`.
    if not pg_try_advisory_xact_lock(1650553707, 2) then
        return;
    end if;
    perform backroom.expire_overrides();
    delete from backroom.history where ctid = any (array(
        select ctid from backroom.history where expires_at < now() order by expires_at limit 10000
    ));
    with batch as (
        delete from backroom.processed_batches returning *
    ), total as (
        select processor_id, sum(items) as items from batch group by processor_id
    ), counted as (
        update backroom.data_flows flow set processed = flow.processed + total.items
        from total where total.processor_id = flow.processor_id
    ), forgotten as (
        delete from backroom.history where ctid = any (array(
            select oldest.ctid from total
            join backroom.data_flows flow using (processor_id)
            join backroom.processors processor on processor.id = total.processor_id
            join backroom.rules rule on rule.kind = 'queue_processor' and rule.name = processor.name
            cross join lateral (
                -- No more batches can have become surplus than items were added.
                select ctid, processed_before from backroom.history where processor_id = total.processor_id
                order by id limit total.items + 100
            ) oldest
            where oldest.processed_before < flow.processed - (rule.in_force ->> 'history_items')::bigint
        ))
    ), trimmed as (
        delete from backroom.throughput
        where processor_id in (select processor_id from total) and period < now() - interval '1 hour'
    )
    insert into backroom.throughput select processor_id, backroom.period_of(now()), items from total
    on conflict (processor_id, period) do update set items = throughput.items + excluded.items;
end $$;

-- The planner's estimate of a processor's rows in one of the item tables.
create function backroom.estimate_rows(items regclass, processor integer, parked boolean default null)
returns bigint
language plpgsql as $$
declare
    plan jsonb;
begin
    execute format(
        'explain (format json) select from %s where processor_id = %s %s', items, processor,
        case parked when true then 'and parked' when false then 'and not parked' end
    ) into plan;
    return (plan #>> '{0,Plan,Plan Rows}')::numeric;
end $$;

-- A processor's unfinished items by state, as `items` shows them. Each kind of row is counted up to
-- `cap`, and estimated from there on.
create function backroom.count_items(
    processor integer, cap integer,
    out ready bigint, out scheduled bigint, out blocked bigint, out broken bigint,
    out estimated boolean, out oldest_ready_at timestamptz
)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    unparked bigint := 0;
    due bigint;
begin
    select count(*), min(run_at) into ready, oldest_ready_at
    from (select run_at from backroom.ready_items where processor_id = processor order by position limit cap) item;
    -- Items that came while nothing was running to park them.
    if exists (select from backroom.blocked_keys where processor_id = processor and behind is not null) then
        select count(*) filter (where gate.behind <> item.id),
            min(item.run_at) filter (where gate.behind <> item.id is not true)
        into unparked, oldest_ready_at
        from (select * from backroom.ready_items where processor_id = processor order by position limit cap) item
        left join backroom.blocked_keys gate using (processor_id, key);
    end if;
    select count(*), count(*) filter (where run_at <= now()), least(oldest_ready_at, min(run_at) filter (where run_at <= now()))
    into scheduled, due, oldest_ready_at
    from (select run_at from backroom.delayed_items where processor_id = processor and not parked limit cap) item;
    select count(*) into blocked
    from (select from backroom.delayed_items where processor_id = processor and parked limit cap) item;
    select count(*) into broken
    from (select from backroom.broken_items where processor_id = processor limit cap) item;

    estimated := cap in (ready, scheduled, blocked, broken);
    if ready = cap then
        ready := greatest(cap, backroom.estimate_rows('backroom.ready_items', processor));
    end if;
    if scheduled = cap then
        scheduled := greatest(cap, backroom.estimate_rows('backroom.delayed_items', processor, false));
    end if;
    if blocked = cap then
        blocked := greatest(cap, backroom.estimate_rows('backroom.delayed_items', processor, true));
    end if;
    if broken = cap then
        broken := greatest(cap, backroom.estimate_rows('backroom.broken_items', processor));
    end if;
    ready := ready - unparked + due;
    scheduled := scheduled - due;
    blocked := blocked + unparked;
end $$;

-- Processors in the order of their names, each in the shape of the model's `QueueProcessor`.
create function backroom.list_processors(only_id integer, after text, cap integer, most bigint)
returns setof json
language sql stable set jit = off as $$
    select to_json(listed) from (
        select processor.name, rule.in_force as rule,
            backroom.overrides_of(rule) as overrides, flow.stopped_on,
            case when rule.dropped then 'dropped' when rule.in_force -> 'enabled' = 'false' then 'disabled'
                when flow.stopped or live.nodes = 0 and flow.stopped_on && array(select name from backroom.nodes)
                    then 'stopped'
                when live.nodes = 0 then 'no_node'
                when live.in_outage then 'paused' else 'running' end as state,
            counts.ready, counts.scheduled, counts.blocked, counts.broken, counts.estimated,
            case when counts.ready > 0 then
                greatest(0, extract(epoch from now() - counts.oldest_ready_at))
            end as oldest_ready_seconds,
            flow.processed + pending.items as processed, live.nodes, live.busy_threads,
            least(live.threads, most.threads) as threads, greatest(0, live.threads - most.threads) as idle_threads,
            recent.items[1:30] as recent,
            (recent.items[30] + recent.items[31] + pending.items)
                / (10 + extract(epoch from now() - backroom.period_of(now()))) as rate,
            (
                select left(error, 200) from backroom.broken_items where processor_id = processor.id
                order by id desc limit 1
            ) as last_error
        from (
            select * from backroom.processors
            where (only_id is null or id = only_id)
                and (after is null or (lower(name), name) > (lower(after), after))
                and (not dropped or id = only_id or (
                    select ready + scheduled + blocked + broken > 0 from backroom.count_items(id, 1)
                ))
            order by lower(name), name limit most
        ) processor
        join backroom.rules rule on rule.kind = 'queue_processor' and rule.name = processor.name
        join backroom.data_flows flow on flow.processor_id = processor.id
        cross join backroom.count_items(processor.id, cap) counts
        cross join lateral (
            select count(*) filter (where accepts) as nodes, coalesce(sum(busy_threads), 0) as busy_threads,
                coalesce(sum(threads), 0) as threads, bool_or(in_outage) as in_outage
            from backroom.leases join backroom.nodes on id = node_id
            where processor_id = processor.id and expires_at > now()
        ) live
        cross join lateral (
            select case when rule.in_force ->> 'ordering' = 'partition' then (rule.in_force -> 'partitions')::integer end
        ) most (threads)
        cross join lateral (
            select coalesce(sum(items), 0) as items from backroom.processed_batches where processor_id = processor.id
        ) pending
        cross join lateral (
            select array_agg(coalesce(items, 0) order by period) as items
            from generate_series(backroom.period_of(now()) - interval '5 minutes', now(), '10 seconds') period
            left join (
                select period, items from backroom.throughput
                where processor_id = processor.id and period > now() - interval '6 minutes'
            ) kept using (period)
        ) recent
        order by lower(processor.name), processor.name
    ) listed
$$;

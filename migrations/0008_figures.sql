-- Counts and rates for the console and the API.

-- Producers and outcomes only append to these, so that they never wait for each other. Roll-ups empty them.
create table backroom.queued_batches (
    processor_id integer not null,
    items integer not null
);

create table backroom.ended_batches (
    processor_id integer not null,
    processed integer not null default 0,
    removed integer not null default 0
);

-- `waiting` is the rows of `ready_items` and `delayed_items`, without counting any.
create view backroom.current_totals as
select processor_id, sum(processed)::bigint as processed, sum(broken)::bigint as broken,
    sum(queued - processed - removed - broken)::bigint as waiting,
    coalesce(sum(processed) filter (where is_new), 0)::bigint as just_processed
from (
    select processor_id, queued, processed, removed, broken, false as is_new from backroom.totals
    union all select processor_id, items, 0, 0, 0, true from backroom.queued_batches
    union all select processor_id, 0, processed, removed, 0, true from backroom.ended_batches
    union all select processor_id, 0, 0, 0, items, true from backroom.cause_changes
) part
group by processor_id;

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
    -- Likewise their last failed attempts.
    failures jsonb,
    primary key (processor_id, id)
) with (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);

-- Compressing them would take longer than writing them.
alter table backroom.history alter ids set storage external, alter keys set storage external,
    alter seconds set storage external;

create index history_by_expiry on backroom.history (expires_at);

-- Each figure is kept at three steps, so that a chart of any range reads few rows. A period in which
-- nothing happened has none. Processor -1 has one for each period in which backlogs were looked at.
create table backroom.measurements (
    processor_id integer not null,
    -- The period's length in seconds, and its start.
    step integer not null,
    period timestamptz not null,
    queued bigint not null,
    processed bigint not null,
    failed bigint not null,
    broke bigint not null,
    -- The highest that was seen of ready and blocked items, and of the age of the oldest ready one.
    backlog bigint not null,
    oldest real not null,
    -- Counts by the buckets of the engine's `Histogram`.
    waits jsonb,
    runs jsonb,
    primary key (processor_id, step, period)
) with (fillfactor = 70);

create index measurements_by_time on backroom.measurements (step, period);

create function backroom.period_of(moment timestamptz, step integer default 10) returns timestamptz
language sql immutable return date_bin(make_interval(secs => step), moment, '2000-01-01 UTC');

-- Whether a period's figures are past their retention.
create function backroom.has_run_out(step integer, period timestamptz) returns boolean
language sql stable return step = 10 and period < now() - interval '70 minutes'
    or step = 300 and period < now() - interval '25 hours' or step = 3600 and period < now() - interval '31 days';

create function backroom.add_histograms(first jsonb, second jsonb) returns jsonb
language plpgsql immutable as $$
begin
    if first is null or second is null then
        return coalesce(first, second);
    end if;
    return first || coalesce((
        select jsonb_object_agg(key, value::bigint + coalesce((first -> key)::bigint, 0)) from jsonb_each(second)
    ), '{}');
end $$;

-- Adds to the current periods. `given` has at most one object for a processor. The caller holds the roll-ups' lock.
create function backroom.measure(given jsonb) returns void
language plpgsql as $$
begin
    insert into backroom.measurements as kept
    select processor_id, step, backroom.period_of(now(), step), coalesce(queued, 0), coalesce(processed, 0),
        coalesce(failed, 0), coalesce(broke, 0), coalesce(backlog, 0), coalesce(oldest, 0), waits, runs
    from unnest(array[10, 300, 3600]) step, jsonb_to_recordset(given) as added (
        processor_id integer, queued bigint, processed bigint, failed bigint, broke bigint, backlog bigint, oldest real,
        waits jsonb, runs jsonb
    )
    on conflict (processor_id, step, period) do update
    set queued = kept.queued + excluded.queued, processed = kept.processed + excluded.processed,
        failed = kept.failed + excluded.failed, broke = kept.broke + excluded.broke,
        backlog = greatest(kept.backlog, excluded.backlog), oldest = greatest(kept.oldest, excluded.oldest),
        waits = backroom.add_histograms(kept.waits, excluded.waits), runs = backroom.add_histograms(kept.runs, excluded.runs);
end $$;

-- The planner's estimate of a processor's rows in `delayed_items`.
create function backroom.estimate_delayed(processor integer, parked boolean) returns bigint
language plpgsql as $$
declare
    plan jsonb;
begin
    execute format(
        'explain (format json) select from backroom.delayed_items where processor_id = %s and parked = %L', processor, parked
    ) into plan;
    return (plan #>> '{0,Plan,Plan Rows}')::numeric;
end $$;

-- A processor's waiting items by state, given their total. Scheduled and blocked ones are counted up to
-- `cap`, and estimated from there on. A queue that `is_deep` is not read: its ready items are the rest.
create function backroom.count_items(
    processor integer, waiting bigint, cap integer default 100000,
    out ready bigint, out scheduled bigint, out blocked bigint, out estimated boolean, out is_deep boolean,
    out oldest_ready_at timestamptz
)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
set enable_mergejoin = off set enable_sort = off set jit = off as $$
declare
    deep constant integer := 10000;
    unparked bigint := 0;
    due bigint;
    first_due_at timestamptz;
    has_failed_keys boolean;
begin
    if waiting <= 0 then
        select 0, 0, 0, false, false into ready, scheduled, blocked, estimated, is_deep;
        return;
    end if;
    -- A constant would let the index of all processors' times serve.
    select count(*) into scheduled
    from (select from backroom.delayed_items where processor_id = processor and parked = (select false) limit cap) item;
    select count(*) into blocked
    from (select from backroom.delayed_items where processor_id = processor and parked limit cap) item;
    estimated := cap in (scheduled, blocked);
    is_deep := not estimated and waiting - scheduled - blocked >= deep;

    if not is_deep then
        has_failed_keys := backroom.has_failed_keys(processor);
        select count(*), count(*) filter (where is_blocked), min(item.run_at) filter (where not is_blocked)
        into ready, unparked, oldest_ready_at
        from (
            select key, id, run_at from backroom.ready_items where processor_id = processor
            order by position limit deep
        ) item
        -- Items that came while nothing was running to park them.
        cross join lateral (
            select has_failed_keys and exists (
                select from backroom.blocked_keys where processor_id = processor and key = item.key and behind <> item.id offset 0
            )
            offset 0
        ) gate (is_blocked);
        is_deep := ready = deep;
    end if;
    -- When all but one of the three are known, so is the last.
    if scheduled = cap and (is_deep or blocked = cap) then
        scheduled := greatest(cap, least(backroom.estimate_delayed(processor, false), waiting - ready - blocked));
    elsif scheduled = cap then
        select greatest(cap, waiting - ready - blocked), false into scheduled, estimated;
    end if;
    if blocked = cap and is_deep then
        blocked := greatest(cap, least(backroom.estimate_delayed(processor, true), waiting - ready - scheduled));
    elsif blocked = cap then
        select greatest(cap, waiting - ready - scheduled), scheduled >= cap into blocked, estimated;
    end if;
    if is_deep then
        select greatest(deep, waiting - scheduled - blocked), 0 into ready, unparked;
        -- The front of a queue that is being drained is under a heap of dead rows, so its nodes are asked.
        oldest_ready_at := coalesce((select oldest_at from backroom.queue_fronts where processor_id = processor), (
            select min(run_at) from generate_series(-1::bigint, 1) priority cross join lateral (
                select run_at from backroom.ready_items
                where processor_id = processor and position between priority << 60 and ((priority + 1) << 60) - 1
                order by position limit 100
            ) item
        ));
    end if;

    select count(*), min(run_at) into due, first_due_at
    from (
        select processor_id, run_at from backroom.delayed_items where not parked and run_at <= now() order by run_at limit cap
    ) item
    where processor_id = processor;
    select ready - unparked + due, scheduled - due, blocked + unparked, least(oldest_ready_at, first_due_at)
    into ready, scheduled, blocked, oldest_ready_at;
end $$;

create view backroom.processor_states as
select processor.id, processor.name, rule.in_force as rule, backroom.overrides_of(rule) as overrides, rule.rule_set,
    flow.stopped_on,
    case when rule.dropped then 'dropped' when rule.in_force -> 'enabled' = 'false' then 'disabled'
        when flow.stopped or live.nodes = 0 and flow.stopped_on && array(select name from backroom.nodes) then 'stopped'
        when live.nodes = 0 then 'no_node'
        when live.in_outage then 'paused' else 'running' end as state,
    live.nodes, live.busy_threads, least(live.threads, most.threads) as threads,
    greatest(0, live.threads - most.threads) as idle_threads,
    case when live.in_outage then (select max(outage) from backroom.flow_reports where processor_id = processor.id) end as outage
from backroom.processors processor
join backroom.rules rule on rule.kind = 'queue_processor' and rule.name = processor.name
join backroom.data_flows flow on flow.processor_id = processor.id
cross join lateral (
    select count(*) filter (where accepts) as nodes, coalesce(sum(busy_threads), 0) as busy_threads,
        coalesce(sum(threads), 0) as threads, bool_or(in_outage) as in_outage
    from backroom.leases join backroom.nodes on id = node_id
    where processor_id = processor.id and expires_at > now()
) live
cross join lateral (
    select case when rule.in_force ->> 'ordering' = 'partition' then (rule.in_force -> 'partitions')::integer end
) most (threads);

-- Processors in the order of their names, each in the shape of the model's `QueueProcessor`.
create function backroom.list_processors(only_id integer, after text, cap integer, most bigint)
returns setof json
language plpgsql stable set jit = off as $$
begin
    return query select to_json(listed) from (
        select processor.*, total.processed, total.broken, counts.ready, counts.scheduled, counts.blocked, counts.estimated,
            case when counts.ready > 0 then
                greatest(0, extract(epoch from now() - counts.oldest_ready_at))
            end as oldest_ready_seconds,
            recent.items[1:30] as recent,
            (recent.items[30] + recent.items[31] + total.just_processed)
                / (10 + extract(epoch from now() - backroom.period_of(now()))) as rate,
            case when total.broken > 0 then left(backroom.newest_error(processor.id), 200) end as last_error
        from (
            select total.* from backroom.current_totals total join backroom.processors on id = processor_id
            where (only_id is null or id = only_id)
                and (after is null or (lower(name), name) > (lower(after), after))
                and (not dropped or id = only_id or total.waiting + total.broken > 0)
            order by lower(name), name limit most
        ) total
        cross join lateral (select * from backroom.processor_states where id = total.processor_id offset 0) processor
        cross join backroom.count_items(processor.id, total.waiting, cap) counts
        cross join lateral (
            select array_agg(coalesce(processed, 0) order by period) as items
            from generate_series(backroom.period_of(now()) - interval '5 minutes', now(), '10 seconds') period
            left join (
                select period, processed from backroom.measurements
                where processor_id = processor.id and step = 10 and period > now() - interval '6 minutes'
            ) kept using (period)
        ) recent
        order by lower(processor.name), processor.name
    ) listed;
end $$;

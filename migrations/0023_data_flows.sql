-- What the page of one data flow reads.

-- `flow` is the model's `DataFlow`, less what the engine works out from `owners` and the backlog.
create function backroom.describe_flow(processor integer, out flow json, out owners json)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    since timestamptz := backroom.period_of(now()) - interval '20 seconds';
begin
    select coalesce(json_agg(owner order by owner.node), '[]') into owners from (
        select node.name as node, lease.slots, lease.busy_threads, lease.threads, report.rates
        from backroom.leases lease join backroom.nodes node on node.id = lease.node_id
        left join backroom.flow_reports report using (processor_id, node_id)
        where lease.processor_id = processor and node.expires_at > now()
    ) owner;

    select json_build_object(
        'retrying', (
            select count(*) from (
                select from backroom.delayed_items where processor_id + 0 = processor and place is not null and not parked limit 100000
            ) item
        ),
        'queued_rate', recent.queued / span, 'processed_rate', recent.processed / span, 'failed_rate', recent.failed / span,
        'broken_rate', recent.broke / span,
        'run', case when run_started_at is not null then json_build_object(
            'started_at', run_started_at,
            'ended_at', case when json_array_length(owners) = 0 then (
                select at from backroom.events where kind = 'queue_processor' and events.name = named.name and actor is null
                    and text ~ '^(Ended|Node)'
                order by id desc limit 1
            ) end,
            'processed', total.processed - before.processed,
            'average_seconds', (total.seconds - before.seconds) / nullif(total.timed - before.timed, 0)
        ) end,
        'events', array(
            select to_json(event) from backroom.events event where kind = 'queue_processor' and event.name = named.name
            order by id desc limit 20
        ),
        'nodes', '[]'::json, 'partitions', '[]'::json, 'is_sampled', false
    ) into flow
    from backroom.data_flows
    join backroom.totals total using (processor_id)
    join backroom.processors named on named.id = processor_id
    cross join jsonb_populate_record(null::backroom.totals, before_run) before
    cross join extract(epoch from now() - since) span
    cross join (
        select coalesce(sum(queued), 0) as queued, coalesce(sum(processed), 0) as processed,
            coalesce(sum(failed), 0) as failed, coalesce(sum(broke), 0) as broke
        from backroom.measurements where processor_id = processor and step = 10 and period >= since
    ) recent
    where data_flows.processor_id = processor;
end $$;

-- The `most` oldest ready items and as many parked ones, counted by slot. Each slot's three largest
-- keys stand apart, if they have enough items for that to be more than chance.
create function backroom.sample_backlog(processor integer, most bigint, is_deep boolean)
returns table (slot smallint, key text, is_ready boolean, is_blocked boolean, items bigint)
language sql stable set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
    with item as (
        (
            select item.* from generate_series(-1::bigint, 1) priority cross join lateral (
                select slot, key, true as is_ready from backroom.ready_items
                where processor_id = processor and position < (priority + 1) << 60 and position >= (priority << 60) + coalesce(
                    (select front from backroom.queue_fronts where processor_id = processor and is_deep), 0
                )
                order by position limit most
            ) item
            limit most
        ) union all (
            select slot, key, false from backroom.delayed_items
            where processor_id = processor and parked = (select true) order by id limit most
        )
    ), ranked as (
        select slot, key, count(*) filter (where is_ready) as ready, count(*) filter (where not is_ready) as parked,
            count(*) >= 5 and row_number() over (partition by slot order by key is null, count(*) desc) <= 3 as stands_apart
        from item group by slot, key
    ), counted as (
        select slot, case when stands_apart then key end as key, sum(ready) as ready, sum(parked) as parked
        from ranked group by 1, 2
    )
    select slot, key, part.is_ready, is_blocked, part.items::bigint
    from counted
    cross join lateral (values (true, ready), (false, parked)) part (is_ready, items)
    cross join lateral (select exists (
        select from backroom.blocked_keys gate
        where processor_id = processor and gate.key = counted.key and behind is not null offset 0
    )) gate (is_blocked)
    where part.items > 0
$$;

-- What any node does for all: folding counts into the figures, surveying, and clearing what has run out.
-- One advisory lock lets a single node at a time write the figures.

create table backroom.upkeep (
    only_row boolean primary key default true check (only_row),
    surveyed_at timestamptz not null default 'epoch'
);
insert into backroom.upkeep default values;

create function backroom.roll_up() returns void
language plpgsql set jit = off as $$
declare
    added jsonb;
begin
    with queued as (
        delete from backroom.queued_batches returning *
    ), ended as (
        delete from backroom.ended_batches returning *
    ), changed as (
        delete from backroom.cause_changes returning *
    ), cause as (
        select cause, processor_id, sum(items) as items, coalesce(max(pattern), '') as pattern, min(first_at) as first_at,
            -- Items that were put back as they were have not broken again.
            max(last_at) as last_at, coalesce(sum(items) filter (where last_at > now() - interval '1 minute'), 0) as broke
        from changed group by cause, processor_id
    ), causes as (
        insert into backroom.causes as kept
        select cause, processor_id, items, pattern, coalesce(first_at, now()), coalesce(last_at, 'epoch') from cause
        on conflict (cause) do update
        set items = kept.items + excluded.items, pattern = coalesce(nullif(kept.pattern, ''), excluded.pattern),
            first_at = least(kept.first_at, excluded.first_at), last_at = greatest(kept.last_at, excluded.last_at)
    ), trends as (
        insert into backroom.cause_trends as kept select cause, backroom.period_of(now(), 300), broke from cause where broke > 0
        on conflict (cause, period) do update set items = kept.items + excluded.items
    ), change as (
        select processor_id, sum(queued) as queued, sum(processed) as processed, sum(removed) as removed,
            sum(broken) as broken, sum(broke) as broke
        from (
            select processor_id, items as queued, 0 as processed, 0 as removed, 0 as broken, 0 as broke from queued
            union all select processor_id, 0, processed, removed, 0, 0 from ended
            union all select processor_id, 0, 0, 0, items, broke from cause
        ) part
        group by processor_id
    ), counted as (
        update backroom.totals total
        set queued = total.queued + change.queued, processed = total.processed + change.processed,
            removed = total.removed + change.removed, broken = total.broken + change.broken
        from change where change.processor_id = total.processor_id
    ), forgotten as (
        delete from backroom.history where ctid = any (array(
            select oldest.ctid from change
            join backroom.totals total using (processor_id)
            join backroom.processors processor on processor.id = change.processor_id
            join backroom.rules rule on rule.kind = 'queue_processor' and rule.name = processor.name
            cross join lateral (
                -- No more batches can have become surplus than items were added.
                select ctid, processed_before from backroom.history where processor_id = change.processor_id
                order by id limit change.processed + 100
            ) oldest
            where oldest.processed_before < total.processed - (rule.in_force ->> 'history_items')::bigint
        ))
    )
    select jsonb_agg(change) into added from change;
    if added is not null then
        perform backroom.measure(added);
    end if;
    delete from backroom.history where ctid = any (array(
        select ctid from backroom.history where expires_at < now() order by expires_at limit 10000
    ));
end $$;

-- Forgets those that were dropped a week ago, with their runs.
create function backroom.trim_schedulers() returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    gone integer;
begin
    for gone in
        select id from backroom.schedulers where dropped and planned_up_to < now() - interval '7 days' limit 100 for update skip locked
    loop
        delete from backroom.schedulers where id = gone;
        delete from backroom.runs where scheduler_id = gone;
    end loop;
end $$;

-- Each retention but the history's, which is in its rule.
create function backroom.trim() returns void
language plpgsql set jit = off as $$
declare
    purged bigint[];
begin
    with gone as (
        delete from backroom.removed_items where ctid = any (array(
            select ctid from backroom.removed_items where removed_at < now() - interval '1 day'
            order by removed_at limit 20000 for update skip locked
        ))
        returning id
    )
    select array_agg(id) into purged from gone;
    if purged is not null then
        perform backroom.forget_items(purged);
    end if;
    delete from backroom.measurements where backroom.has_run_out(step, period);
    delete from backroom.attainment where backroom.has_run_out(step, period);
    delete from backroom.case_notices where at < now() - interval '31 days';
    delete from backroom.tallies where change = 0;
    delete from backroom.cause_trends where period < now() - interval '3 hours';
    -- One that comes back after this is new again.
    delete from backroom.causes where items = 0 and last_at < now() - interval '1 hour';
    delete from backroom.events where at < now() - interval '31 days';
    delete from backroom.alerts where is_closed and cleared_at < now() - interval '31 days';
    delete from backroom.bulk_actions where ended_at < now() - interval '31 days';
    perform backroom.trim_schedulers(), backroom.trim_listeners();
    delete from backroom.lost_nodes where lost_at < now() - interval '7 days';
    delete from backroom.traces where ended_by is not null and (
        ends_at < now() - interval '7 days' or id <= (select id from backroom.traces order by id desc offset 100 limit 1)
    );
end $$;

create function backroom.survey() returns void
language plpgsql set jit = off as $$
declare
    backlogs jsonb := (
        select coalesce(jsonb_agg(jsonb_build_object(
            'processor_id', processor_id, 'backlog', ready + blocked,
            'oldest', greatest(0, extract(epoch from now() - oldest_ready_at))
        )), '[]')
        from backroom.current_totals, backroom.count_items(processor_id, waiting) where waiting > 0 and ready + blocked > 0
    );
begin
    perform backroom.measure(backlogs || '{"processor_id": -1}'), backroom.update_alerts(backlogs), backroom.trim();
end $$;

-- Adds a node's `timings`, and does the upkeep unless another node is at it.
create function backroom.keep_up(timings jsonb, survey_period interval) returns void
language plpgsql set jit = off as $$
begin
    if timings <> '[]' then
        perform pg_advisory_xact_lock(1650553707, 4), backroom.measure(timings);
        update backroom.totals total set timed = total.timed + added.timed, seconds = total.seconds + added.seconds
        from jsonb_to_recordset(timings) as added (processor_id integer, timed bigint, seconds double precision)
        where added.processor_id = total.processor_id;
    elsif not pg_try_advisory_xact_lock(1650553707, 4) then
        return;
    end if;
    perform backroom.roll_up(), backroom.roll_up_tallies(), backroom.finish_files();
    update backroom.upkeep set surveyed_at = now() where surveyed_at not between now() - survey_period and now() + survey_period;
    if found then
        perform backroom.survey();
    end if;
    -- These come last, as they lock what every change to a rule needs.
    perform backroom.end_watching(), backroom.expire_overrides();
end $$;

-- Records a node's report, in the shape of the engine's `store::reports`. Returns what there is for it to do.
create function backroom.report(node bigint, given jsonb) returns jsonb
language plpgsql set jit = off as $$
begin
    -- The lock keeps the node from being retired between this and the rows that refer to it.
    perform from backroom.nodes where id = node for key share;
    if found then
        insert into backroom.node_reports values (node, now(), given -> 'loops')
        on conflict (node_id) do update set at = excluded.at, loops = excluded.loops;
        with flow as (
            insert into backroom.flow_reports
            select processor, node, now(), slots, front, oldest, rates, running, outage
            from jsonb_to_recordset(given -> 'flows') as flow (
                processor integer, slots bigint, front bigint, oldest real, rates real[], running jsonb, outage text
            )
            on conflict (processor_id, node_id) do update
            set at = excluded.at, slots = excluded.slots, front = excluded.front, oldest = excluded.oldest,
                rates = excluded.rates, running = excluded.running, outage = excluded.outage
            returning processor_id
        )
        delete from backroom.flow_reports where node_id = node and processor_id not in (table flow);
    end if;
    return jsonb_build_object(
        'has_bulk_actions', exists (select from backroom.bulk_actions where status = 'running'),
        'has_messages', exists (select from backroom.alert_channels where backroom.has_message(alert_channels))
    );
end $$;

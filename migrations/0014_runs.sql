-- The life of a run. Whoever adds or ends one first locks its scheduler's row.
-- `+ 0` and `|| ''` keep a plan that was made for an empty table off an index that holds the whole history.

-- Adds the run for a due time: one, or one for each node. With `must_wait` it is never skipped for overlapping.
-- `only_on` leaves the other nodes out. Returns the ids of those that will run.
create function backroom.add_runs(
    scheduler backroom.schedulers, rule jsonb, due timestamptz, must_wait boolean, person text default null, only_on text default null
) returns bigint[]
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
    ids bigint[];
begin
    with wanted as (
        select node as target from backroom.nodes_for(scheduler) node where rule ->> 'runs_on' = 'all' and node = coalesce(only_on, node)
        union all select '' where rule ->> 'runs_on' = 'one'
    ), judged as (
        select target, open.count = 0 or rule ->> 'overlap' = 'alongside' as may_start, case
            when open.count > (rule -> 'max_backlog')::integer then format('%s earlier runs had not ended', open.count)
            when open.count > 0 and rule ->> 'overlap' = 'skip' and not must_wait then format('run %s had not ended', open.first)
        end as refusal
        from wanted cross join lateral (
            select count(*), min(id + 0) as first from backroom.runs
            where scheduler_id + 0 = scheduler.id and runs.target || '' = wanted.target and ended_at is null
        ) open
    ), added as (
        insert into backroom.runs (scheduler_id, due_at, target, started_by, status, start_after, ended_at, error)
        select scheduler.id, due, target, person, case when refusal is null then 'waiting' else 'skipped' end,
            case when refusal is null and may_start then now() end, case when refusal is not null then now() end, refusal
        from judged
        on conflict on constraint one_run_for_each_due_time do nothing returning id, status
    )
    select array_agg(id) filter (where status = 'waiting') into ids from added;
    perform backroom.trim_runs(scheduler.id, rule);
    return coalesce(ids, '{}');
end $$;

create function backroom.trim_runs(scheduler integer, rule jsonb) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
    oldest_kept timestamptz := (
        select due_at from backroom.runs where scheduler_id = scheduler
        order by due_at desc offset (rule -> 'history_runs')::integer - 1 limit 1
    );
begin
    -- A long run counts from its end, or those that were skipped for it would push it out unseen.
    delete from backroom.runs
    where scheduler_id = scheduler and due_at < oldest_kept and ended_at is not null and (starts = 0 or ended_at < oldest_kept);
end $$;

create function backroom.rule_of(scheduler backroom.schedulers) returns jsonb
language plpgsql stable set enable_seqscan = off set jit = off as $$
begin
    return (select in_force from backroom.rules where kind = 'job_scheduler' and name = scheduler.name);
end $$;

-- The first of a node's schedulers to need looking at.
create function backroom.first_schedulers(node bigint, most integer) returns setof backroom.schedulers
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
begin
    return query select scheduler.* from backroom.working_nodes own, unnest(own.node_types) as own_type,
        unnest(own.activities || ''::text) as own_activity, lateral (
        select * from backroom.schedulers
        where node_type = own_type and needs = own_activity and schedule is not null and next_due < now() + interval '2 seconds'
        order by next_due limit most
    ) scheduler
    where own.id = node order by scheduler.next_due limit most;
end $$;

-- Records what a node has worked out, in the shape of the engine's `Plan`, unless another node was first.
-- Returns whether it recorded any.
create function backroom.plan_runs(plans jsonb) returns boolean
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
    plan record;
    scheduler backroom.schedulers;
    rule jsonb;
begin
    for plan in select * from jsonb_to_recordset(plans) as (
        id integer, planned_up_to timestamptz, schedule jsonb, up_to timestamptz, next_due timestamptz, runs timestamptz[], missed jsonb
    ) loop
        select * into scheduler from backroom.schedulers where id = plan.id for update skip locked;
        continue when (scheduler.planned_up_to, scheduler.schedule) is distinct from (plan.planned_up_to, plan.schedule);
        update backroom.schedulers set planned_up_to = greatest(planned_up_to, plan.up_to), next_due = plan.next_due where id = plan.id;
        rule := backroom.rule_of(scheduler);
        if plan.missed <> '[]' then
            insert into backroom.runs (scheduler_id, due_at, target, status, ended_at, error)
            select plan.id, (missed ->> 0)::timestamptz, '', 'missed', now(), missed ->> 1 from jsonb_array_elements(plan.missed) missed
            on conflict on constraint one_run_for_each_due_time do nothing;
            perform backroom.trim_runs(plan.id, rule);
        end if;
        perform backroom.add_runs(scheduler, rule, due, cardinality(plan.runs) > 1) from unnest(plan.runs) due;
    end loop;
    return rule is not null;
end $$;

-- Adds the runs of start-up schedules. Those for each node are added only `at_first`, as its process starts.
create function backroom.start_up(node bigint, at_first boolean) returns void
language plpgsql set enable_seqscan = off set jit = off as $$
declare
    due record;
begin
    -- A change of rules locks schedulers in an order of its own, so it must not go on meanwhile.
    perform from backroom.installation
    where exists (select from backroom.schedulers where is_at_start_up) for share;
    for due in
        select scheduler, rule, own.name,
            case when rule ->> 'runs_on' = 'all' or start_up.at < scheduler.planned_up_to then own.started_at else start_up.at end as at
        from backroom.working_nodes own
        join backroom.schedulers scheduler on scheduler.node_type = any (own.node_types) and scheduler.is_at_start_up
        join backroom.start_ups start_up on start_up.node_type = scheduler.node_type
        cross join backroom.rule_of(scheduler) rule
        -- One that was made or enabled after this node started waits for the next start.
        where own.id = node and scheduler.planned_up_to <= own.started_at and backroom.has_activity(own.activities, scheduler.needs)
            and case when rule ->> 'runs_on' = 'all' then at_first else scheduler.started_up_at < start_up.at end
        order by scheduler.id + 0 for update of scheduler
    loop
        update backroom.schedulers set started_up_at = greatest(started_up_at, due.at) where id = (due.scheduler).id;
        perform backroom.add_runs(due.scheduler, due.rule, due.at, true, null, due.name);
    end loop;
end $$;

create function backroom.let_next_runs_start(scheduler integer) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
begin
    update backroom.runs set start_after = now() where id = any (array(
        select (array_agg(id order by due_at))[1] from backroom.runs where scheduler_id + 0 = scheduler and ended_at is null
        group by target having bool_and(status = 'waiting' and start_after is null)
    ));
end $$;

-- Records how a start ended: `succeeded`, `failed` or `lost`. With a `delay` the run waits to start again.
-- Returns false if that start has had its outcome, and then an activity's transaction must not commit.
create function backroom.end_run(
    run bigint, start integer, outcome text, new_error text, new_log jsonb, delay double precision, uses_attempt boolean
) returns boolean
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
    scheduler backroom.schedulers;
    ended backroom.runs;
    goes_on boolean;
begin
    select * into scheduler from backroom.schedulers where id = (select scheduler_id from backroom.runs where id = run) for update;
    select * into ended from backroom.runs where id = run for update;
    if (ended.starts, ended.status) is distinct from (start, 'running') then
        return false;
    end if;
    -- Three losses in a row may be the run's own doing.
    goes_on := delay is not null and not ended.is_cancelled and (scheduler.schedule is not null or ended.started_by is not null)
        and not scheduler.dropped and (outcome <> 'lost' or ended.losses < 2);
    update backroom.runs
    set status = case when goes_on then 'waiting' when is_cancelled and outcome <> 'succeeded' then 'cancelled' else outcome end,
        start_after = case when goes_on then now() + make_interval(secs => delay) end,
        ended_at = case when not goes_on then clock_timestamp() end, node_id = null, error = new_error, log = new_log,
        attempts = attempts + uses_attempt::integer, losses = losses + (outcome = 'lost')::integer,
        history = case when not goes_on then history else jsonb_path_query_array(jsonb_build_array(jsonb_build_object(
            'number', case when uses_attempt or outcome = 'lost' then attempts + 1 else 0 end,
            'failed_at', now(), 'node', node, 'error', new_error, 'log', new_log
        )) || history, '$[0 to 9]') end
    where id = run;
    if not goes_on then
        if (outcome = 'succeeded' and scheduler.failures > 0) or (outcome <> 'succeeded' and not ended.is_cancelled) then
            update backroom.schedulers set failures = case when outcome = 'succeeded' then 0 else failures + 1 end where id = scheduler.id;
        end if;
        perform backroom.let_next_runs_start(scheduler.id);
    end if;
    return true;
end $$;

-- Ends a run that has not started.
create function backroom.drop_run(run bigint, outcome text, reason text) returns void
language plpgsql as $$
declare
    scheduler integer := (select scheduler_id from backroom.runs where id = run);
begin
    perform from backroom.schedulers where id = scheduler for update;
    update backroom.runs set status = outcome, error = reason, start_after = null, ended_at = now() where id = run and status = 'waiting';
    perform backroom.let_next_runs_start(scheduler);
end $$;

-- Runs whose node has gone: those that it had started, and those that were for it alone.
create function backroom.orphaned_runs() returns setof backroom.runs
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
begin
    return query
    select * from backroom.runs where status = 'running' and node_id not in (select id from backroom.nodes)
    union all
    select * from backroom.runs
    where start_after <= now() and target <> '' and target not in (select name from backroom.working_nodes);
end $$;

-- The waiting runs that a node could start, soonest first.
create function backroom.runs_for(node bigint, until timestamptz, most integer) returns table (id bigint, start_after timestamptz)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
set enable_mergejoin = off set jit = off as $$
declare
    own backroom.working_nodes;
begin
    select * into own from backroom.working_nodes where working_nodes.id = node;
    return query select run.id, run.start_after from backroom.runs run
    where run.start_after <= until and run.target || '' in ('', own.name) and (
        select node_type = any (own.node_types) and backroom.has_activity(own.activities, needs)
        from backroom.schedulers where schedulers.id = run.scheduler_id
    )
    order by run.start_after limit most;
end $$;

-- What a node must know of runs at each heartbeat, in the shape of the engine's `RunOrders`.
create function backroom.run_orders(node bigint) returns jsonb
language plpgsql stable set enable_seqscan = off set jit = off as $$
begin
    return jsonb_build_object(
        'due_in', date_part('epoch', least(
            (select min(next_due) from backroom.first_schedulers(node, 1)),
            (select start_after from backroom.runs_for(node, now() + interval '2 seconds', 1)),
            (select now() from backroom.orphaned_runs() limit 1)
        ) - clock_timestamp()),
        'cancelled', array(select id from backroom.runs where status = 'running' and node_id = run_orders.node and is_cancelled),
        'start_ups', array(select at from backroom.start_ups order by node_type)
    );
end $$;

-- Gives a node up to `most` more runs, in the shape of the engine's `Claimed`. It is also given
-- again any of its own that are not among those that it `knows`, as a reply may have been lost.
create function backroom.claim_runs(claimant bigint, knows bigint[], most integer) returns setof json
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    orphan backroom.runs;
begin
    for orphan in select * from backroom.orphaned_runs() limit most loop
        perform from backroom.schedulers where id = orphan.scheduler_id for update skip locked;
        continue when not found;
        if orphan.status = 'waiting' then
            perform backroom.drop_run(orphan.id, 'missed', format('node "%s" was gone or drained', orphan.target));
        else
            -- Its outcome would have committed with its database work, so that has not.
            perform backroom.end_run(
                orphan.id, orphan.starts, 'lost', format('node "%s" went away during the run', orphan.node), '[]',
                case when orphan.target = '' then 0 end, false
            );
        end if;
    end loop;

    update backroom.runs
    set status = 'running', starts = starts + 1, node_id = claimant, node = (select name from backroom.nodes where id = claimant),
        started_at = clock_timestamp(), start_after = null
    where ctid = any (array(
        select run.ctid from backroom.runs_for(claimant, now(), most) wanted cross join lateral (
            select ctid from backroom.runs where id = wanted.id and start_after + '0' <= now() for update skip locked
        ) run
    ));
    return query select json_build_object(
        'id', run.id, 'start', starts, 'attempts', attempts, 'due_at', due_at, 'late', date_part('epoch', now() - due_at),
        'scheduler', scheduler.name, 'rule', scheduler.rule, 'watch', backroom.watch_of('job_scheduler', scheduler.name),
        'activity', (select in_force from backroom.rules where kind = 'activity' and name = scheduler.activity)
    )
    from backroom.runs run cross join lateral (
        select name, activity, backroom.rule_of(own) as rule from backroom.schedulers own where id = run.scheduler_id offset 0
    ) scheduler
    where status = 'running' and node_id = claimant and run.id not in (select unnest(knows));
end $$;

create function backroom.plan_and_claim(
    node bigint, plans jsonb, knows bigint[], most integer, out has_planned boolean, out claimed json, out orders jsonb
)
language plpgsql as $$
begin
    has_planned := backroom.plan_runs(plans);
    claimed := to_json(array(select backroom.claim_runs(node, knows, most)));
    orders := backroom.run_orders(node);
end $$;

-- Returns the ids of those that had not ended: the one with `only_id`, or all.
create function backroom.cancel_runs(scheduler integer, only_id bigint) returns bigint[]
language plpgsql as $$
declare
    ids bigint[];
begin
    perform from backroom.schedulers where id = scheduler for update;
    with marked as (
        update backroom.runs set is_cancelled = true
        where scheduler_id + 0 = scheduler and ended_at is null and id = coalesce(only_id, id) returning id
    )
    select array(table marked) into ids;
    perform backroom.drop_run(id, 'cancelled', 'an operator cancelled it'), pg_notify('backroom', 'changed') from unnest(ids) id;
    return ids;
end $$;

-- The schedulers that have all of these words in lower case, in the order of their names.
create function backroom.find_schedulers(words text[], after text, most bigint) returns setof backroom.schedulers
language plpgsql stable set jit = off set plan_cache_mode = force_custom_plan as $$
declare
    patterns text[] := array(
        select '%' || regexp_replace(word, '[\\%_]', '\\\&', 'g') || '%' from unnest(words) word
        where word not in ('is:failing', 'is:disabled', 'is:running')
    );
begin
    return query select scheduler.* from backroom.schedulers scheduler
    where not dropped and (lower(name), name) > (lower(after), after)
        and (patterns = '{}' or lower(concat_ws(' ', name, about)) like all (patterns))
        and ('is:failing' <> all (words) or failures > 0 and schedule is not null)
        and ('is:disabled' <> all (words) or schedule is null)
        and ('is:running' <> all (words) or id in (select scheduler_id from backroom.runs where status = 'running'))
    order by lower(name), name limit most;
end $$;

-- A run's due time, for its SQL activity. Null anywhere else.
create function backroom.due_at() returns timestamptz
language sql stable return nullif(current_setting('backroom.due_at', true), '')::timestamptz;

-- In the shape of the model's `JobRun`.
create view backroom.shown_runs as
select id, scheduler_id, due_at, target, status, coalesce(node, nullif(target, '')) as node, started_by, started_at, ended_at,
    start_after as starts_at, case when ended_at is not null then date_part('epoch', ended_at - started_at) end as seconds,
    error, log, history
from backroom.runs;

-- In the shape of the model's `JobScheduler`, less what needs the calendar.
create function backroom.describe_scheduler(scheduler backroom.schedulers) returns json
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
begin
    return (
        select json_build_object(
            'name', scheduler.name, 'rule', in_force, 'overrides', backroom.overrides_of(rule), 'rule_set', rule_set,
            'state', case when scheduler.schedule is null then 'disabled'
                when exists (select from backroom.nodes_for(scheduler)) then 'enabled' else 'no_node' end,
            'failures', scheduler.failures, 'description', '',
            'running', array(select id from backroom.runs where scheduler_id + 0 = scheduler.id and ended_at is null and status || '' = 'running'),
            'recent', array(
                select json_build_object('id', id, 'due_at', due_at, 'status', status, 'seconds', seconds, 'error', left(error, 200))
                from backroom.shown_runs where scheduler_id = scheduler.id order by due_at desc, target desc limit 15
            )
        )
        from backroom.rules rule where kind = 'job_scheduler' and name = scheduler.name
    );
end $$;

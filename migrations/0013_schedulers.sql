-- Job schedulers, and their runs.

-- Nodes work out due times, since the zone data is theirs. This row says how far they have got.
create table backroom.schedulers (
    id integer primary key generated always as identity,
    name text not null unique,
    -- Copied from its rule. `schedule` is null while it is disabled or dropped.
    dropped boolean not null,
    about text not null,
    node_type text not null,
    activity text not null,
    schedule jsonb,
    is_at_start_up boolean generated always as (schedule ->> 'frequency' = 'startup') stored,
    -- Its activity, if only some nodes have that. Otherwise empty.
    needs text not null,
    -- Every due time up to this has a run. It never goes back, so trimming the history repeats none.
    planned_up_to timestamptz not null default now(),
    -- When a node must look again. Null when there is no further due time.
    next_due timestamptz,
    -- The last start-up that it ran for.
    started_up_at timestamptz not null default 'epoch',
    -- How many runs in a row have failed.
    failures integer not null default 0
) with (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05);

create index schedulers_by_name on backroom.schedulers (lower(name), name) where not dropped;
create index schedulers_by_due_time on backroom.schedulers (node_type, needs, next_due) where schedule is not null;
create index schedulers_by_activity on backroom.schedulers (activity);
create index schedulers_at_start_up on backroom.schedulers (node_type) where is_at_start_up;
create index schedulers_dropped on backroom.schedulers (planned_up_to) where dropped;
create index schedulers_failing on backroom.schedulers (id) where failures > 0;

create table backroom.runs (
    -- From the items' sequence, so that no run shares an idempotency key with one.
    id bigint primary key default nextval('backroom.positions'),
    scheduler_id integer not null,
    due_at timestamptz not null,
    -- Under `runs_on = "all"`, the name of the node that it is for.
    target text not null,
    -- Null unless a person asked for it.
    started_by text,
    status text not null check (status in ('waiting', 'running', 'succeeded', 'failed', 'cancelled', 'lost', 'skipped', 'missed')),
    -- While it waits: when it may start, or null when it is behind another run.
    start_after timestamptz,
    -- How often it has been started. An outcome counts only if it is of the latest start.
    starts integer not null default 0,
    -- Attempts that failed, and starts that ended with their node or their connection.
    attempts integer not null default 0,
    losses integer not null default 0,
    is_cancelled boolean not null default false,
    node_id bigint,
    node text,
    started_at timestamptz,
    ended_at timestamptz,
    -- Its last error, or why it did not run.
    error text,
    log jsonb not null default '[]',
    -- Its last ten earlier attempts, newest first, in the shape of the model's `FailedAttempt`.
    history jsonb not null default '[]',
    constraint one_run_for_each_due_time unique (scheduler_id, due_at, target)
) with (autovacuum_vacuum_scale_factor = 0.05);

create index runs_open on backroom.runs ((scheduler_id + 0)) where ended_at is null;
create index runs_by_start on backroom.runs (start_after) where start_after is not null;
create index runs_running on backroom.runs (node_id) where status = 'running';

create function backroom.needs_of(activity text) returns text
language plpgsql stable set enable_seqscan = off set jit = off as $$
begin
    return coalesce((
        select '' from backroom.rules
        where kind = 'activity' and name = activity and not in_force ? 'rust' and in_force -> 'command' = 'null'
    ), activity);
end $$;

create function backroom.follow_activity_rule() returns trigger
language plpgsql set enable_seqscan = off set jit = off as $$
declare
    needed text := backroom.needs_of(new.name);
begin
    update backroom.schedulers set needs = needed where activity = new.name and needs <> needed;
    return null;
end $$;

create trigger follow_activity_rule after update on backroom.rules
for each row when (new.kind = 'activity') execute function backroom.follow_activity_rule();

create function backroom.follow_scheduler_rule() returns trigger
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    in_force jsonb := case when not new.dropped and new.in_force -> 'enabled' = 'true' then new.in_force -> 'schedule' end;
    scheduler integer;
begin
    -- Applying the same schedule again leaves its due times alone. Any other starts from now.
    insert into backroom.schedulers as known (name, dropped, about, node_type, activity, needs, schedule, next_due)
    values (
        new.name, new.dropped, concat_ws(' ', new.in_force ->> 'description', new.in_force ->> 'group'), new.in_force ->> 'node_type',
        new.in_force ->> 'activity', backroom.needs_of(new.in_force ->> 'activity'), in_force, case when in_force is not null then now() end
    )
    on conflict (name) do update
    set dropped = excluded.dropped, about = excluded.about, node_type = excluded.node_type,
        activity = excluded.activity, needs = excluded.needs, schedule = excluded.schedule,
        planned_up_to = case when known.schedule = excluded.schedule then known.planned_up_to else greatest(known.planned_up_to, now()) end,
        next_due = case when known.schedule = excluded.schedule then known.next_due else excluded.next_due end
    returning id into scheduler;
    if in_force is null then
        update backroom.runs
        set status = case when attempts > 0 then 'failed' else 'skipped' end, start_after = null, ended_at = now(),
            error = case when attempts > 0 then error when new.dropped then 'the scheduler was dropped' else 'the scheduler was disabled' end
        where scheduler_id + 0 = scheduler and ended_at is null and status = 'waiting' and (started_by is null or new.dropped);
        perform backroom.let_next_runs_start(scheduler);
    end if;
    return null;
end $$;

create trigger follow_scheduler_rule after insert or update on backroom.rules
for each row when (new.kind = 'job_scheduler') execute function backroom.follow_scheduler_rule();

-- When a node of each type started while no other of that type was up.
create table backroom.start_ups (
    node_type text primary key,
    at timestamptz not null
);

-- With `is_first`, the node's process has just started.
create function backroom.join_cluster(
    node_name text, own_types text[], lease interval, own_activities text[], own_version text, is_first boolean
) returns bigint
language plpgsql as $$
declare
    node bigint;
begin
    -- Of several nodes that start together, one must be the first.
    perform pg_advisory_xact_lock(1650553707, 2);
    insert into backroom.start_ups
    select distinct own_type, now() from unnest(own_types) own_type
    where is_first and not exists (select from backroom.nodes where own_type = any (node_types) and expires_at > now())
    on conflict (node_type) do update set at = excluded.at;
    insert into backroom.nodes (name, node_types, connection_name, expires_at, activities, version)
    values (node_name, own_types, current_setting('application_name'), now() + lease, own_activities, own_version)
    returning id into node;
    return node;
end $$;

-- A node that restarts after a crash finds its own old row, and takes that for a node that is up.
create function backroom.note_late_start_up() returns trigger
language plpgsql as $$
begin
    insert into backroom.start_ups
    select node_type, min(started_at) from backroom.nodes, unnest(node_types) node_type
    where id <> old.id and expires_at > now() and node_type = any (old.node_types) group by node_type
    having min(started_at) > coalesce((select at from backroom.node_reports where node_id = old.id), old.started_at)
    on conflict (node_type) do update set at = greatest(start_ups.at, excluded.at);
    if found then
        perform pg_notify('backroom', 'changed');
    end if;
    return old;
end $$;

create trigger note_late_start_up before delete on backroom.nodes
for each row when (old.expires_at < now()) execute function backroom.note_late_start_up();

create view backroom.working_nodes as
select * from backroom.nodes where expires_at > now() and name not in (table backroom.drained_nodes);

create function backroom.has_activity(own_activities text[], needs text) returns boolean
language sql immutable return needs = '' or needs = any (own_activities);

-- The names of the nodes that can run a scheduler.
create function backroom.nodes_for(scheduler backroom.schedulers) returns setof text
language sql stable as $$
    select distinct name from backroom.working_nodes
    where scheduler.node_type = any (node_types) and backroom.has_activity(activities, scheduler.needs)
$$;

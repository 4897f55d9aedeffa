-- Alerts: what is looked for, what has been found, and where it is sent.

create table backroom.alert_thresholds (
    kind text not null,
    -- Empty for the row that holds wherever a rule has none of its own.
    rule text not null default '',
    enabled boolean not null default true,
    -- Seconds, except for `rising_broken`, `failed_run` and `set_aside`, where it is a count.
    threshold double precision not null,
    primary key (kind, rule)
);

insert into backroom.alert_thresholds (kind, threshold) values
    ('slow_item', 300), ('growing_backlog', 600), ('old_backlog', 600), ('new_cause', 86400), ('rising_broken', 25),
    ('left_stopped', 3600), ('no_node', 60), ('outage', 60), ('lost_node', 3600), ('old_transaction', 600),
    ('failed_run', 1), ('slow_run', 3600), ('late_run', 60), ('no_scheduler_node', 60),
    ('failing_listener', 60), ('silent_listener', 0), ('set_aside', 1);

-- Null when the alert is off, which no comparison passes.
create function backroom.threshold_of(kind text, rule text default '') returns double precision
language sql stable return (
    select case when enabled then threshold end from backroom.alert_thresholds own
    where own.kind = threshold_of.kind and own.rule in (threshold_of.rule, '')
    order by own.rule = '' limit 1
);

create table backroom.alerts (
    id bigint primary key generated always as identity,
    kind text not null,
    rule text not null,
    subject text not null,
    -- What the model's `AlertKind` puts into words.
    amount double precision not null,
    detail text not null,
    since timestamptz not null,
    -- Whether the last survey found the condition. After a break, its time starts again.
    is_seen boolean not null default true,
    -- Null until the condition has held for long enough.
    raised_at timestamptz,
    cleared_at timestamptz,
    -- Until then it can come back as the same alert, so that one which flaps is sent once.
    is_closed boolean not null default false
);

create unique index alerts_current on backroom.alerts (kind, rule, subject) where not is_closed;
create index alerts_by_end on backroom.alerts (cleared_at) where is_closed;

-- Only the survey writes here, so ids commit in order.
create table backroom.alert_notices (
    id bigint primary key generated always as identity,
    alert_id bigint not null references backroom.alerts on delete cascade,
    is_raised boolean not null
);

create index alert_notices_by_alert on backroom.alert_notices (alert_id);

create table backroom.alert_channels (
    activity text not null,
    sends text not null check (sends in ('alerts', 'heartbeat')),
    -- The last notice that has been delivered, and the last of the message that is being tried.
    sent_up_to bigint not null,
    trying_up_to bigint,
    -- Numbers the message, for its idempotency key.
    message bigint not null default nextval('backroom.positions'),
    next_at timestamptz not null default now(),
    last_sent_at timestamptz,
    last_error text,
    primary key (activity, sends)
);

create function backroom.has_message(channel backroom.alert_channels) returns boolean
language sql stable return channel.next_at <= now() and (
    channel.sends = 'heartbeat' or channel.trying_up_to is not null
        or channel.sent_up_to < (select max(id) from backroom.alert_notices)
);

-- All that is wrong now. A condition becomes an alert once it has lasted for `hold` seconds.
-- `backlogs` has each waiting processor's `backlog` and `oldest`, as just counted.
create function backroom.alert_conditions(backlogs jsonb) returns table (
    kind text, rule text, subject text, amount double precision, detail text, since timestamptz, hold double precision
)
language sql stable set jit = off as $$
    with flow as materialized (
        select state.id, state.name, state.state, state.rule, state.outage, counted.backlog, counted.oldest,
            case when state.state = 'disabled' then state.overrides @? '$[*] ? (@.key == "enabled" && @.expires_at == null)' end
                as is_left_disabled
        from backroom.processor_states state
        left join jsonb_to_recordset(backlogs) as counted (processor_id integer, backlog bigint, oldest real)
            on counted.processor_id = state.id
    )
    (
        select distinct on (processor) 'slow_item', processor, '', extract(epoch from now() - started_at), id::text, now(), 0::float
        from backroom.running_items where extract(epoch from now() - started_at) >= backroom.threshold_of('slow_item', processor)
        order by processor, started_at
    )
    union all
    select 'growing_backlog', name, '', backlog, (earlier.backlogs[1])::text, now(), 0
    from flow, backroom.threshold_of('growing_backlog', name) span, lateral (
        select array_agg(coalesce((
            select kept.backlog from backroom.measurements kept
            where processor_id = flow.id and step = tier and period = backroom.period_of(now() - make_interval(secs => ago), tier)
        ), 0) order by ago desc) as backlogs
        from unnest(array[span, span / 2]) ago, (select case when span <= 3600 then 10 when span <= 86400 then 300 else 3600 end) t (tier)
    ) earlier
    where backlog >= 100 and state = 'running' and backlog > earlier.backlogs[2] and earlier.backlogs[2] > earlier.backlogs[1]
    union all
    select 'old_backlog', name, '', oldest, backlog::text, now(), 0 from flow
    where backlog > 0 and state = 'running' and oldest >= backroom.threshold_of('old_backlog', name)
    union all
    select 'new_cause', name, cause::text, items, pattern, first_at, 0 from flow cross join lateral (
        select * from backroom.causes
        where processor_id = flow.id and items > 0 and pattern <> 'an operator cancelled it'
            and first_at > now() - make_interval(secs => backroom.threshold_of('new_cause', flow.name))
        order by items desc limit 5
    ) cause
    union all
    select 'rising_broken', name, '', broke.items, '', now(), 0
    from flow join backroom.totals total on processor_id = id and total.broken > 0 cross join lateral (
        select least(total.broken, coalesce(sum(broke), 0)) as items from backroom.measurements
        where processor_id = flow.id and step = 10 and period > now() - interval '5 minutes'
    ) broke
    where broke.items >= backroom.threshold_of('rising_broken', name)
    union all
    select wrong.kind, name, '', coalesce(backlog, 0), wrong.detail, now(), backroom.threshold_of(wrong.kind, name)
    from flow cross join lateral (
        select 'left_stopped', state where state = 'stopped' or is_left_disabled
        -- Not everyone uses the standard processor.
        union all select 'no_node', rule ->> 'node_type' where state = 'no_node' and (id <> 0 or backlog > 0)
        union all select 'outage', coalesce(outage, '') where state = 'paused'
    ) wrong (kind, detail)
    union all
    select 'lost_node', '', name, 0, array_to_string(node_types, ', '), lost_at, 0 from backroom.lost_nodes lost
    where lost_at > now() - make_interval(secs => backroom.threshold_of('lost_node')) and not exists (
        -- A node is found lost some time after it died, and may have been replaced by then.
        select from backroom.nodes where expires_at > now()
            and (name = lost.name or node_types @> lost.node_types and started_at > last_heard_at)
    )
    union all
    -- Another role's `xact_start` is hidden, so its transaction is known by what it holds back.
    select 'old_transaction', '', pid || '/' || coalesce(xact_start::text, md5(coalesce(backend_xid, backend_xmin)::text)), pid,
        concat_ws(', ', 'role "' || usename || '"', 'application "' || nullif(application_name, '') || '"', 'from ' || host(client_addr)),
        coalesce(xact_start, now()), backroom.threshold_of('old_transaction')
    from pg_stat_activity
    where datname = current_database() and usename is not null and pid <> pg_backend_pid()
        and coalesce(backend_xid, backend_xmin) is not null and xact_start > now() - interval '1 second' is not true
$$;

-- Likewise for job schedulers. It reads only those that are in trouble, and names twenty for each kind of that.
create function backroom.scheduler_conditions() returns table (
    kind text, rule text, subject text, amount double precision, detail text, since timestamptz, hold double precision
)
language sql stable set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
    with recursive used (node_type, needs) as (
        (select node_type, needs from backroom.schedulers where schedule is not null order by node_type, needs limit 1)
        union all
        select next.* from used cross join lateral (
            select node_type, needs from backroom.schedulers
            where schedule is not null and (node_type, needs) > (used.node_type, used.needs) order by node_type, needs limit 1
        ) next
    ), wanting as materialized (
        select * from used where not exists (
            select from backroom.working_nodes where used.node_type = any (node_types) and backroom.has_activity(activities, needs)
        )
    ), unserved as (
        -- One whose schedule has ended needs no node.
        select scheduler.* from wanting cross join lateral (
            select name, node_type, next_due is not null or is_at_start_up as goes_on from backroom.schedulers
            where node_type = wanting.node_type and needs = wanting.needs and schedule is not null
            order by next_due limit 20
        ) scheduler
        where goes_on limit 100
    )
    (
        select 'failed_run', name, '', failures::float, coalesce((
            select error from backroom.runs where scheduler_id = scheduler.id and status in ('failed', 'lost') order by due_at desc limit 1
        ), ''), now(), 0::float
        from backroom.schedulers scheduler
        where failures > 0 and schedule is not null and failures >= backroom.threshold_of('failed_run', name) order by id limit 20
    ) union all (
        select distinct on (name) 'slow_run', name, '', date_part('epoch', now() - started_at), run.id::text, now(), 0
        from backroom.runs run cross join lateral (select name from backroom.schedulers where id = scheduler_id offset 0) scheduler
        where status = 'running' and date_part('epoch', now() - started_at) >= backroom.threshold_of('slow_run', name)
        order by name, started_at limit 20
    ) union all (
        select distinct on (name) 'late_run', name, '', date_part('epoch', now() - due_at), run.id::text, now(), 0
        from backroom.runs run cross join lateral (select name from backroom.schedulers where id = scheduler_id offset 0) scheduler
        where ended_at is null and starts = 0 and date_part('epoch', now() - due_at) >= backroom.threshold_of('late_run', name)
        order by name, due_at limit 20
    ) union all
    select 'no_scheduler_node', name, '', 0, node_type, now(), backroom.threshold_of('no_scheduler_node', name) from unserved
$$;

-- Likewise for listeners.
create function backroom.listener_conditions() returns table (
    kind text, rule text, subject text, amount double precision, detail text, since timestamptz, hold double precision
)
language sql stable set jit = off as $$
    select wrong.kind, name, '', wrong.amount, wrong.detail, now(), wrong.hold
    from backroom.listener_states, date_part('epoch', now() - greatest(last_arrival_at, switched_at)) silence cross join lateral (
        select 'failing_listener', 0::float, coalesce(trouble, format('no %s node runs it', rule ->> 'node_type')),
            backroom.threshold_of('failing_listener', name)
        where state in ('failing', 'no_node')
        union all
        select 'silent_listener', silence, rule ->> 'expect_every', backroom.threshold_of('silent_listener', name)
        where state = 'running' and silence > date_part('epoch', (rule ->> 'expect_every')::interval)
        union all
        select 'set_aside', set_aside, (select reason from backroom.set_aside where listener_id = listener_states.id order by id desc limit 1), 0
        where set_aside >= backroom.threshold_of('set_aside', name)
    ) wrong (kind, amount, detail, hold)
$$;

create function backroom.update_alerts(backlogs jsonb) returns void
language plpgsql as $$
declare
    seen bigint[];
    ripe bigint[];
begin
    with condition as materialized (
        select * from (
            select * from backroom.alert_conditions(backlogs) union all select * from backroom.scheduler_conditions()
            union all select * from backroom.listener_conditions()
        ) found
        where hold is not null
    ), written as (
        insert into backroom.alerts as alert (kind, rule, subject, amount, detail, since)
        select kind, rule, subject, amount, detail, since from condition
        on conflict (kind, rule, subject) where not is_closed do update
        set amount = excluded.amount, detail = excluded.detail, is_seen = true,
            since = case when alert.is_seen then alert.since else excluded.since end
        returning id, kind, rule, subject, since
    )
    select array_agg(id), array_agg(id) filter (where written.since <= now() - make_interval(secs => hold))
    into seen, ripe from written join condition using (kind, rule, subject);

    with raised as (update backroom.alerts set raised_at = now() where id = any (ripe) and raised_at is null returning id)
    insert into backroom.alert_notices (alert_id, is_raised) select id, true from raised order by id;
    update backroom.alerts set cleared_at = null where id = any (ripe) and cleared_at is not null;
    delete from backroom.alerts where not is_closed and raised_at is null and id not in (select unnest(seen));
    update backroom.alerts set is_seen = false where not is_closed and is_seen and id not in (select unnest(seen));
    update backroom.alerts set cleared_at = now()
    where not is_closed and raised_at is not null and cleared_at is null and id not in (select unnest(ripe));
    with closed as (
        update backroom.alerts set is_closed = true where not is_closed and cleared_at < now() - interval '5 minutes' returning id
    )
    insert into backroom.alert_notices (alert_id, is_raised) select id, false from closed order by id;
end $$;

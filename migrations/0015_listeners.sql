-- Listeners, the nodes that run them, and the record of what they have taken.

create table backroom.listeners (
    id integer primary key generated always as identity,
    name text not null unique,
    stopped boolean not null default false,
    -- Nodes start it afresh when this moves.
    restarts integer not null default 0,
    -- Under `runs_on = "one"`, the node that has it. It is free again once that node has been retired.
    node_id bigint,
    -- Where its source goes on from.
    position text,
    test_asked_at timestamptz,
    -- Its silence is counted from the later of these.
    switched_at timestamptz not null default now(),
    last_arrival_at timestamptz,
    arrivals bigint not null default 0,
    items bigint not null default 0,
    repeats bigint not null default 0,
    -- How many rows it has in `set_aside` now.
    set_aside bigint not null default 0,
    last_error text,
    last_error_at timestamptz
) with (fillfactor = 30);

create function backroom.follow_listener_rule() returns trigger
language plpgsql as $$
begin
    insert into backroom.listeners (name) select new.name where not exists (select from backroom.listeners where name = new.name);
    update backroom.listeners set switched_at = now(), stopped = stopped and not new.dropped
    where name = new.name and (new.dropped <> old.dropped or new.in_force -> 'enabled' <> old.in_force -> 'enabled');
    return null;
end $$;

create trigger follow_listener_rule after insert or update on backroom.rules
for each row when (new.kind = 'listener') execute function backroom.follow_listener_rule();

-- In the shape of the model's `ListenerNode`.
create table backroom.listener_reports (
    listener_id integer not null,
    node_id bigint not null references backroom.nodes on delete cascade,
    state text not null,
    detail text not null,
    -- Whether its task is going, and so whether the files that it was reading are still its own.
    is_running boolean not null,
    tested_for timestamptz,
    test jsonb,
    primary key (listener_id, node_id)
) with (fillfactor = 30);

-- Records how a node's listeners are doing. Returns those of the ones that it `wants` that it now has.
create function backroom.report_listeners(node bigint, given jsonb) returns integer[]
language plpgsql as $$
declare
    wanted integer[] := array(select id from jsonb_to_recordset(given) as report (id integer, wants boolean) where wants);
    report record;
begin
    perform from backroom.nodes where id = node for key share;
    if not found then
        return '{}';
    end if;
    insert into backroom.listener_reports as kept
    select id, node, state, detail, is_running, tested_for, test from jsonb_to_recordset(given) as report (
        id integer, state text, detail text, is_running boolean, tested_for timestamptz, test jsonb
    )
    on conflict (listener_id, node_id) do update
    set state = excluded.state, detail = excluded.detail, is_running = excluded.is_running,
        tested_for = excluded.tested_for, test = excluded.test
    where kept is distinct from excluded;
    delete from backroom.listener_reports
    where node_id = node and listener_id not in (select (value -> 'id')::integer from jsonb_array_elements(given));

    -- In one order, so that two nodes cannot deadlock.
    for report in
        select id, new_error, id = any (wanted) and not exists (select from backroom.nodes where nodes.id = node_id) as takes
        from backroom.listeners left join jsonb_to_recordset(given) as sent (id integer, new_error text) using (id)
        where new_error is not null or (id = any (wanted)) <> (node_id is not distinct from node) order by id
    loop
        update backroom.listeners
        set node_id = case
                when id <> all (wanted) then nullif(node_id, node)
                when not exists (select from backroom.nodes where nodes.id = node_id) then node else node_id
            end,
            last_error = coalesce(report.new_error, last_error),
            last_error_at = case when report.new_error is null then last_error_at else now() end
        where id = report.id and (report.takes or report.new_error is not null or node_id = node);
    end loop;
    return array(select id from backroom.listeners where node_id = node);
end $$;

create view backroom.listener_states as
select listener.*, rule.in_force as rule, rule.rule_set, backroom.overrides_of(rule) as overrides, seen.nodes,
    case
        when rule.in_force -> 'enabled' = 'false' then 'disabled' when stopped then 'stopped'
        when seen.is_working then 'running' when seen.trouble is not null then 'failing'
        when seen.is_served then 'running' else 'no_node'
    end as state,
    seen.trouble
from backroom.listeners listener
join backroom.rules rule on rule.kind = 'listener' and rule.name = listener.name and not rule.dropped
cross join lateral (
    select bool_or(state in ('listening', 'working', 'waiting')) as is_working, count(*) > 0 as is_served,
        min(detail) filter (where state = 'failing') as trouble,
        coalesce(jsonb_agg(jsonb_build_object(
            'node', node.name, 'state', state, 'detail', detail, 'test', case when tested_for = test_asked_at then test end
        ) order by node.name), '[]') as nodes
    from backroom.listener_reports join backroom.working_nodes node on node.id = node_id
    where listener_id = listener.id
) seen;

-- One file, mail or message.
create table backroom.arrivals (
    id bigint primary key generated always as identity,
    at timestamptz not null default now(),
    listener_id integer not null,
    processor_id integer,
    -- The item of a mail or a message. Those of a file are in `file_batches`.
    item_id bigint,
    items bigint not null default 0,
    size bigint not null,
    state text not null check (state in ('reading', 'taken', 'set_aside', 'removed')),
    node text not null,
    title text not null,
    detail text
) with (autovacuum_vacuum_scale_factor = 0.05);

create index arrivals_by_listener on backroom.arrivals (listener_id, id);
create index arrivals_by_item on backroom.arrivals (item_id) where item_id is not null;

-- What tells a mail or a message from one that was taken before. They outlast their arrivals.
create table backroom.receipts (
    listener_id integer not null,
    digest uuid not null,
    -- Null for a mail, which may stay in its folder for years, so its receipt is kept.
    number bigint,
    primary key (listener_id, digest)
) with (autovacuum_vacuum_scale_factor = 0.05);

create index receipts_in_order on backroom.receipts (listener_id, number) where number is not null;
create sequence backroom.receipt_numbers;

create table backroom.arrived_files (
    arrival_id bigint primary key references backroom.arrivals on delete cascade,
    listener_id integer not null,
    -- Its own folder in the work folder, which is named as the file is moved there.
    folder text not null unique,
    work_folder text not null,
    name text not null,
    -- `ended` until its folder has been moved to the completed or the failed ones.
    stage text not null check (stage in ('reading', 'ended', 'filed', 'to_retry')),
    node_id bigint,
    -- When the reading began, and the rule that it began under and must go on under.
    opened_at timestamptz not null default now(),
    rule jsonb,
    digest bytea,
    -- An operator has asked for it, so it is no duplicate.
    is_retried boolean not null default false,
    -- The checkpoint: how many records have been queued or set aside, and their digest.
    records bigint not null default 0,
    records_digest bytea not null default '',
    before_item bigint,
    -- Its `after_file` activity, until that is queued. No item of it below `unfinished_from` was unfinished.
    after_file text,
    unfinished_from bigint not null default 0,
    after_item bigint
);

create index arrived_files_by_name on backroom.arrived_files ((listener_id + 0), name, opened_at);
create index arrived_files_by_content on backroom.arrived_files (listener_id, digest, name, opened_at);
create index arrived_files_half_taken on backroom.arrived_files (name) where records_digest <> '' and stage <> 'reading';
create index arrived_files_open on backroom.arrived_files (listener_id) where stage <> 'filed' or after_file is not null;

-- One row for each batch of a file's items: an index entry for each item would cost as much as queueing it.
create table backroom.file_batches (
    arrival_id bigint not null references backroom.arrivals on delete cascade,
    first_id bigint not null,
    last_id bigint not null,
    ids bigint[] not null,
    lines bigint[] not null,
    primary key (arrival_id, last_id)
);

alter table backroom.file_batches alter ids set storage external, alter lines set storage external;
create index file_batches_by_item on backroom.file_batches (last_id);

-- What waits for an operator. Nothing here is ever trimmed.
create table backroom.set_aside (
    id bigint primary key generated always as identity,
    at timestamptz not null default now(),
    tried_at timestamptz not null default now(),
    listener_id integer not null,
    arrival_id bigint not null,
    what text not null check (what in ('file', 'record', 'mail', 'message')),
    -- For a record, where it is and the format that its text is in.
    line bigint,
    format text,
    reason text not null,
    -- Null for a file that is too large to be edited here.
    kept bytea,
    is_edited boolean not null default false
);

create index set_aside_by_listener on backroom.set_aside (listener_id, id);
create index set_aside_by_arrival on backroom.set_aside (arrival_id);

create function backroom.count_set_aside() returns trigger
language plpgsql as $$
begin
    update backroom.listeners set set_aside = set_aside + case tg_op when 'INSERT' then change.rows else -change.rows end
    from (select listener_id, count(*) as rows from changed group by listener_id) change where id = change.listener_id;
    return null;
end $$;

create trigger count_added after insert on backroom.set_aside referencing new table as changed
for each statement execute function backroom.count_set_aside();
create trigger count_removed after delete on backroom.set_aside referencing old table as changed
for each statement execute function backroom.count_set_aside();

create table backroom.listener_measurements (
    listener_id integer not null,
    step integer not null,
    period timestamptz not null,
    arrivals bigint not null,
    items bigint not null,
    set_aside bigint not null,
    primary key (listener_id, step, period)
) with (fillfactor = 70);

create function backroom.count_intake(
    listener integer, new_arrivals bigint, new_items bigint, new_set_aside bigint, new_repeats bigint, new_position text
) returns void
language plpgsql as $$
begin
    update backroom.listeners
    set arrivals = arrivals + new_arrivals, items = items + new_items, repeats = repeats + new_repeats,
        position = coalesce(new_position, position), last_arrival_at = case when new_arrivals > 0 then now() else last_arrival_at end
    where id = listener;
    insert into backroom.listener_measurements as kept
    select listener, step, backroom.period_of(now(), step), new_arrivals, new_items, new_set_aside
    from unnest(array[10, 300, 3600]) step where new_arrivals + new_items + new_set_aside > 0
    on conflict (listener_id, step, period) do update
    set arrivals = kept.arrivals + excluded.arrivals, items = kept.items + excluded.items, set_aside = kept.set_aside + excluded.set_aside;
end $$;

-- Where an item came from, in the shape of the model's `ItemSource`.
create function backroom.source_of(item bigint) returns json
language sql stable set enable_seqscan = off set jit = off as $$
    select json_build_object('listener', listener.name, 'arrival', arrival.id, 'title', title, 'line', line)
    from (
        select id, null::bigint from backroom.arrivals where item_id = item
        union all
        -- Batches that were queued at the same time overlap.
        select arrival_id, lines[array_position(ids, item)]
        from (select * from backroom.file_batches where last_id >= item order by last_id limit 200) batch
        where first_id <= item and item = any (ids)
    ) found (id, line)
    join backroom.arrivals arrival using (id) join backroom.listeners listener on listener.id = listener_id limit 1
$$;

-- Rules, operators' overrides of them, and the identity of queue processors.

-- Using the schema gives no right by itself. It lets one GRANT be enough for a producer.
grant usage on schema backroom to public;

create table backroom.installation (
    only_row boolean primary key default true check (only_row),
    -- Keeps the idempotency keys and cookies of two installations apart.
    id text not null default left(replace(gen_random_uuid()::text, '-', ''), 12),
    -- Nodes reload the rules when this moves.
    rules_version bigint not null default 0
);
insert into backroom.installation default values;

create table backroom.rules (
    kind text not null,
    name text not null,
    -- Only a file of this set may change it. The set `backroom` has the built-in rules of cases.
    rule_set text,
    -- Its set no longer declares it. The row stays, as a processor may still have items.
    dropped boolean not null default false,
    -- An activity that was made along with a processor or an alert channel, and goes when nothing names it.
    is_incidental boolean not null default false,
    declared jsonb not null,
    -- The keys that an operator has changed. Applying a rules file leaves them alone.
    override jsonb not null default '{}',
    -- For each of those keys, its `reason` and `expires_at`.
    notes jsonb not null default '{}',
    in_force jsonb not null generated always as (declared || override) stored,
    primary key (kind, name)
);

create index rules_with_overrides on backroom.rules (kind) where notes <> '{}';

-- The hash of every set of rules that has been applied.
create table backroom.applied_rules (fingerprint bytea primary key);

-- Items refer to a processor by number. There is no foreign key, as checking one locks this row.
create table backroom.processors (
    id integer primary key generated always as identity,
    name text not null unique,
    -- Copied from its rule, so that queueing reads one row.
    dropped boolean not null default false,
    needs_time boolean not null default false,
    -- It is Backroom's own, and no producer may queue to it.
    is_own boolean not null default false,
    access_groups jsonb not null default '[]'
);

-- The part of a processor that changes as it runs.
create table backroom.data_flows (
    processor_id integer primary key references backroom.processors,
    stopped boolean not null default false,
    -- The names of the nodes on which it is stopped.
    stopped_on text[] not null default '{}',
    -- Under a rate limit, the first start that no node has reserved.
    next_start timestamptz not null default 'epoch',
    -- After a node's death, attempts are written down before they start until this time.
    careful_until timestamptz not null default 'epoch',
    -- A run lasts while some node has a lease. `before_run` is the row of `totals` at its start.
    run_started_at timestamptz,
    before_run jsonb
);

-- Only roll-ups write here. `current_totals` adds what has happened since the last.
create table backroom.totals (
    processor_id integer primary key references backroom.processors,
    queued bigint not null default 0,
    processed bigint not null default 0,
    removed bigint not null default 0,
    broken bigint not null default 0,
    -- The attempts that nodes have timed, and their seconds.
    timed bigint not null default 0,
    seconds double precision not null default 0
) with (fillfactor = 50);

-- What has happened to a rule. `actor` is null when no person did it.
create table backroom.events (
    kind text not null,
    name text not null,
    id bigint generated always as identity,
    at timestamptz not null default now(),
    actor text,
    text text not null,
    primary key (kind, name, id)
);

create index events_by_time on backroom.events (at);

create function backroom.publish_change() returns void
language sql as $$
    -- Once for a transaction, however many rules it changes.
    update backroom.installation set rules_version = rules_version + 1 where not xmin = pg_current_xact_id()::xid;
    select pg_notify('backroom', 'changed');
$$;

create function backroom.publish_rule() returns trigger
language plpgsql as $$
begin
    perform backroom.publish_change();
    if new.kind = 'queue_processor' then
        with created as (
            insert into backroom.processors (name)
            select new.name where not exists (select from backroom.processors where name = new.name)
            returning id
        ), counted as (
            insert into backroom.totals (processor_id) select id from created
        )
        insert into backroom.data_flows (processor_id) select id from created;
        update backroom.processors
        set dropped = new.dropped, is_own = new.rule_set = 'backroom' is true, needs_time = new.in_force ->> 'when' = 'delayed',
            access_groups = new.in_force -> 'access_groups' || jsonb_build_array(new.in_force -> 'access_group')
        where name = new.name;
    end if;
    return null;
end $$;

create trigger publish_rule after insert or update on backroom.rules
for each row execute function backroom.publish_rule();

-- In the shape of the model's `Override`.
create function backroom.overrides_of(rule backroom.rules) returns jsonb
language sql stable return (
    select coalesce(jsonb_agg(
        rule.notes -> key || jsonb_build_object('key', key, 'value', value, 'declared', rule.declared -> key)
        order by key
    ), '[]')
    from jsonb_each(rule.override)
);

create function backroom.expire_overrides() returns void
language plpgsql set enable_seqscan = off set jit = off as $$
declare
    expired record;
begin
    for expired in
        select kind, name, key from backroom.rules, jsonb_each(notes)
        where notes <> '{}' and (value ->> 'expires_at')::timestamptz <= now()
    loop
        -- Whoever holds this is changing a rule, and the next call will do.
        perform from backroom.installation for update skip locked;
        exit when not found;
        update backroom.rules set override = override - expired.key, notes = notes - expired.key
        where kind = expired.kind and name = expired.name
            and (notes -> expired.key ->> 'expires_at')::timestamptz <= now();
        insert into backroom.events (kind, name, text)
        select expired.kind, expired.name, format('The override of %s ran out.', expired.key) where found;
    end loop;
end $$;

create view backroom.settings as
select name, in_force -> 'value' as value from backroom.rules where kind = 'setting' and not dropped;

create function backroom.setting(name text) returns text
language plpgsql stable as $$
declare
    value text := (select known.value #>> '{}' from backroom.settings known where known.name = setting.name);
begin
    if value is null then
        raise exception 'there is no setting named "%"', name using errcode = 'undefined_object';
    end if;
    return value;
end $$;

create function backroom.usual_processor_rule() returns jsonb
language sql immutable return '{
    "group": null, "enabled": true,
    "node_type": "BackgroundProcessing", "when": "immediate", "threads": 5, "partitions": 20, "ordering": "key",
    "max_attempts": 3, "initial_delay": "1m", "delay_factor": 2.0, "max_delay": "1day", "jitter": 0.0,
    "max_wait": "1day", "on_failure": "block", "max_concurrency": null, "rate_limit": null,
    "pause_on_outage": false, "access_group": null, "access_groups": [], "history_items": 100000,
    "history_age": "1day"
}'::jsonb;

-- The standard processor.
insert into backroom.processors (id, name) overriding system value values (0, 'standard');
insert into backroom.data_flows (processor_id) values (0);
insert into backroom.totals (processor_id) values (0);
insert into backroom.rules (kind, name, declared)
values ('queue_processor', 'standard', backroom.usual_processor_rule() || '{"description": "Runs the activity that each item names."}');

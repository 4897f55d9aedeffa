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
    declared jsonb not null,
    -- The keys that an operator has changed. Applying a rules file leaves them alone.
    override jsonb not null default '{}',
    in_force jsonb not null generated always as (declared || override) stored,
    primary key (kind, name)
);

-- Items refer to a processor by number. There is no foreign key, as checking one locks this row.
create table backroom.processors (
    id integer primary key generated always as identity,
    name text not null unique,
    -- A copy of the rule's `when = "delayed"`, so that queueing reads one row.
    needs_time boolean not null
);

-- The part of a processor that changes as it runs.
create table backroom.data_flows (
    processor_id integer primary key references backroom.processors,
    processed bigint not null default 0,
    -- After a node's death, attempts are written down before they start until this time.
    careful_until timestamptz not null default 'epoch'
);

create function backroom.publish_rule() returns trigger
language plpgsql as $$
declare
    is_delayed boolean := coalesce(new.in_force ->> 'when' = 'delayed', false);
begin
    update backroom.installation set rules_version = rules_version + 1;
    if new.kind = 'queue_processor' then
        update backroom.processors set needs_time = is_delayed where name = new.name;
        if not found then
            with created as (
                insert into backroom.processors (name, needs_time) values (new.name, is_delayed) returning id
            )
            insert into backroom.data_flows (processor_id) select id from created;
        end if;
    end if;
    perform pg_notify('backroom', 'changed');
    return null;
end $$;

create trigger publish_rule after insert or update on backroom.rules
for each row execute function backroom.publish_rule();

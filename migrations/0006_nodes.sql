-- What nodes say of themselves, and what is remembered of their coming and going.

create table backroom.node_reports (
    node_id bigint primary key references backroom.nodes on delete cascade,
    at timestamptz not null,
    -- In the shape of the model's `LoopHealth`.
    loops jsonb not null
);

-- One for each processor that has work on a node. They are about a second old.
create table backroom.flow_reports (
    processor_id integer not null,
    node_id bigint not null references backroom.nodes on delete cascade,
    at timestamptz not null default now(),
    slots bigint not null,
    -- No ready item of those slots has a lower number.
    front bigint not null,
    -- The seconds for which the first item in line has waited.
    oldest real,
    -- Items processed a second, for each slot.
    rates real[] not null,
    -- The `id`, `key` and `seconds` of the items that have run for longest.
    running jsonb not null,
    outage text,
    primary key (processor_id, node_id)
) with (fillfactor = 50);

create view backroom.running_items as
select report.processor_id, processor.name as processor, node_id, node.name as node, item.id, item.key,
    date_trunc('second', report.at - make_interval(secs => item.seconds - 0.5)) as started_at
from backroom.flow_reports report
join backroom.nodes node on node.id = node_id and node.expires_at > now()
join backroom.processors processor on processor.id = report.processor_id
cross join jsonb_to_recordset(report.running) as item (id bigint, key text, seconds double precision);

-- Where each queue starts, if nodes have just said so for all of it.
create view backroom.queue_fronts as
select processor_id, min(front) as front, min(at - make_interval(secs => oldest)) as oldest_at
from backroom.flow_reports where at > now() - interval '5 seconds'
group by processor_id having bit_or(slots) = -1;

-- By name, so that a node stays drained when it joins again.
create table backroom.drained_nodes (
    name text primary key
);

create table backroom.lost_nodes (
    name text primary key,
    node_types text[] not null,
    lost_at timestamptz not null,
    last_heard_at timestamptz not null
);

create function backroom.note_retirement() returns trigger
language plpgsql as $$
begin
    insert into backroom.events (kind, name, text)
    select 'queue_processor', processor.name,
        format(case when old.expires_at < now() then 'Node "%s" was lost.' else 'Node "%s" shut down.' end, old.name)
    from backroom.leases join backroom.processors processor on id = processor_id where node_id = old.id;
    insert into backroom.lost_nodes
    select old.name, old.node_types, now(), coalesce((select at from backroom.node_reports where node_id = old.id), old.started_at)
    where old.expires_at < now()
    on conflict (name) do update
    set node_types = excluded.node_types, lost_at = excluded.lost_at, last_heard_at = excluded.last_heard_at;
    return old;
end $$;

create trigger note_retirement before delete on backroom.nodes
for each row execute function backroom.note_retirement();

create function backroom.note_lease() returns trigger
language plpgsql as $$
declare
    lease backroom.leases := case tg_op when 'DELETE' then old else new end;
begin
    -- A retired node is no longer there, and `note_retirement` has spoken for it.
    insert into backroom.events (kind, name, text)
    select 'queue_processor', processor.name, format(case
        when tg_op = 'INSERT' then 'Began on node "%s".' when tg_op = 'DELETE' then 'Ended on node "%s".'
        when lease.in_outage then 'Node "%s" cannot reach the activity, and has paused.' else 'Node "%s" goes on.'
    end, node.name)
    from backroom.processors processor, backroom.nodes node
    where processor.id = lease.processor_id and node.id = lease.node_id;
    if tg_op = 'INSERT' and (select count(*) from backroom.leases where processor_id = lease.processor_id) = 1 then
        update backroom.data_flows
        set run_started_at = now(), before_run = (select to_jsonb(totals) from backroom.totals where processor_id = lease.processor_id)
        where processor_id = lease.processor_id;
    end if;
    return null;
end $$;

create trigger note_lease after insert or delete on backroom.leases
for each row execute function backroom.note_lease();
create trigger note_outage after update on backroom.leases
for each row when (old.in_outage <> new.in_outage) execute function backroom.note_lease();

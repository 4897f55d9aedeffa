-- Looking closely at a rule for a while: traces, and raised log levels. Nodes load both with the rules.

create table backroom.traces (
    id bigint primary key generated always as identity,
    kind text not null,
    name text not null,
    key text,
    failures_only boolean not null,
    started_by text not null,
    started_at timestamptz not null default now(),
    ends_at timestamptz not null,
    -- Null while it runs. Then `time`, `size` or `operator`.
    ended_by text,
    events integer not null default 0,
    bytes bigint not null default 0,
    left_out bigint not null default 0
);

create table backroom.trace_events (
    trace_id bigint not null references backroom.traces on delete cascade,
    number integer not null,
    -- The model's `TraceEvent`.
    event jsonb not null,
    primary key (trace_id, number)
);

-- Adds a node's events, each with the `age` in seconds of its start, and counts those that do not fit.
-- The row lock makes numbers commit in order, so a reader's cursor misses none.
create function backroom.add_trace_events(trace_id bigint, node text, given jsonb, dropped bigint) returns void
language plpgsql as $$
declare
    most_events constant integer := 10000;
    most_bytes constant integer := 20 << 20;
    trace backroom.traces;
    added integer;
    size bigint;
    is_full boolean;
begin
    select * into trace from backroom.traces where id = trace_id for update;
    if not found then
        return;
    end if;
    with numbered as (
        select trace.events + place as number, value, sum(octet_length(value::text)) over (order by place) as bytes
        from jsonb_array_elements(given) with ordinality as event (value, place)
    ), kept as (
        select * from numbered where number <= most_events and trace.bytes + bytes <= most_bytes
    ), written as (
        insert into backroom.trace_events
        select trace.id, number, value - 'age' || jsonb_build_object(
            'number', number, 'node', node, 'started_at', now() - make_interval(secs => (value -> 'age')::float)
        )
        from kept
    )
    select count(*), coalesce(max(bytes), 0) into added, size from kept;
    is_full := trace.ended_by is null and (added < jsonb_array_length(given) or trace.events + added = most_events);
    update backroom.traces
    set events = events + added, bytes = bytes + size, left_out = left_out + dropped + jsonb_array_length(given) - added,
        ends_at = case when is_full then now() else ends_at end, ended_by = case when is_full then 'size' else ended_by end
    where id = trace.id;
    if is_full then
        perform backroom.publish_change();
    end if;
end $$;

create table backroom.log_levels (
    -- A kind of rule, or one rule as `KIND/NAME`.
    category text primary key,
    level text not null check (level in ('failures', 'attempts')),
    until timestamptz not null
);

create function backroom.end_watching() returns void
language plpgsql as $$
begin
    if exists (select from backroom.traces where ended_by is null and ends_at <= now())
        or exists (select from backroom.log_levels where until <= now()) then
        update backroom.traces set ended_by = 'time' where ended_by is null and ends_at <= now();
        delete from backroom.log_levels where until <= now();
        perform backroom.publish_change();
    end if;
end $$;

-- In the shape of the engine's `Watch`, or null when nobody is watching the rule.
create function backroom.watch_of(kind text, name text) returns jsonb
language sql stable return (
    select jsonb_build_object('rule', kind || '/' || name, 'traces', coalesce(traces, '[]'), 'level', coalesce(level, 'normal'))
    from (
        select jsonb_agg(trace) from backroom.traces trace
        where trace.kind = watch_of.kind and trace.name = watch_of.name and ended_by is null
    ) running (traces),
    -- The higher level is first in the alphabet.
    (select min(level) from backroom.log_levels where category in (kind, kind || '/' || name)) raised (level)
    where traces is not null or level is not null
);

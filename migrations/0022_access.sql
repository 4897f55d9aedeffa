-- Who may operate Backroom, and what they did. Secrets are stored only as hashes.

create domain backroom.role as text check (value in ('producer', 'observer', 'operator', 'administrator'));

create table backroom.users (
    id bigint primary key generated always as identity,
    name text not null,
    role backroom.role not null,
    password_hash text not null,
    created_at timestamptz not null default now()
);

create unique index users_by_name on backroom.users (lower(name));

create table backroom.sessions (
    secret_hash bytea primary key,
    user_id bigint not null references backroom.users on delete cascade,
    expires_at timestamptz not null
);

create table backroom.tokens (
    name text primary key,
    role backroom.role not null,
    secret_hash bytea not null unique,
    created_at timestamptz not null default now()
);

create table backroom.invitations (
    secret_hash bytea primary key,
    role backroom.role not null,
    -- Printed at start-up, where logs keep it, so it works only while there is no administrator.
    for_first_administrator boolean not null,
    expires_at timestamptz not null
);

create table backroom.audit (
    id bigint primary key generated always as identity,
    at timestamptz not null default now(),
    actor text not null,
    operation text not null,
    allowed boolean not null,
    summary text not null,
    request json not null,
    -- Each value that it changed, with its `subject`, `key`, `before` and `after`.
    changes json not null
);

-- What an operation can change of its subject. It is read before and after, for the audit log.
create function backroom.state_of(kind text, name text) returns jsonb
language sql stable return case kind
    when 'user' then (select jsonb_build_object('role', role) from backroom.users where lower(name) = lower(state_of.name))
    when 'token' then (select jsonb_build_object('role', role) from backroom.tokens where name = state_of.name)
    when 'node' then jsonb_build_object('drained', name in (select drained.name from backroom.drained_nodes drained))
    when 'alert' then (
        select jsonb_object_agg(concat_ws(' of ', key, nullif(rule, '')), value)
        from backroom.alert_thresholds, jsonb_each(jsonb_build_object('enabled', enabled, 'threshold', threshold))
        where kind = state_of.name
    )
    when 'alert_channel' then (
        select jsonb_build_object('sends', jsonb_agg(sends order by sends)) from backroom.alert_channels
        where activity = state_of.name
    )
    when 'log_category' then (
        select jsonb_build_object('level', level, 'until', until) from backroom.log_levels where category = state_of.name
    )
    else (
        select rule.in_force || coalesce((
            select jsonb_build_object('stopped', stopped, 'stopped_on', stopped_on)
            from backroom.processors processor join backroom.data_flows on processor_id = id
            where rule.kind = 'queue_processor' and processor.name = rule.name
        ), (
            select jsonb_build_object('stopped', stopped) from backroom.listeners listener
            where rule.kind = 'listener' and listener.name = rule.name
        ), '{}')
        from backroom.rules rule where rule.kind = state_of.kind and rule.name = state_of.name and not rule.dropped
    )
end;

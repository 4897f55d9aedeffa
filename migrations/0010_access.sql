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
    request json not null
);

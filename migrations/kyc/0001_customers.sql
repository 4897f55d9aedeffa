-- Customers, their countries and their documents.

create type kyc.risk as enum ('low', 'medium', 'high');

create table kyc.countries (
    code text primary key,
    name text not null,
    risk kyc.risk not null
);

create table kyc.customers (
    id text primary key,
    name text not null,
    kind text not null,
    group_name text,
    country text not null references kyc.countries,
    own_risk kyc.risk not null,
    next_review date,
    -- The review date whose event has been raised.
    review_raised_for date
);

create index customers_by_country on kyc.customers (country);
create index customers_by_group on kyc.customers (group_name) where group_name is not null;
create index customers_to_review on kyc.customers (next_review) where next_review is distinct from review_raised_for;

-- A customer's risk is their own or their country's, whichever is higher.
create view kyc.rated_customers as
select customer.*, greatest(own_risk, country.risk) as risk
from kyc.customers customer join kyc.countries country on code = customer.country;

-- The names that screening looks for, in lower case.
create table kyc.watch_list (name text primary key check (name = lower(name)));

create table kyc.documents (
    id bigint primary key generated always as identity,
    customer text not null references kyc.customers,
    name text not null,
    expires_on date,
    revision integer not null default 1,
    attachment bigint,
    -- The expiry date whose event has been raised.
    expiry_raised_for date,
    unique (customer, name)
);

create index documents_to_expire on kyc.documents (expires_on) where expires_on is distinct from expiry_raised_for;

create function kyc.refuse(message text) returns void
language plpgsql as $$
begin
    raise exception '%', message using errcode = 'invalid_parameter_value';
end $$;

-- Without the spaces around it.
create function kyc.checked_text(field text, given text, longest integer) returns text
language plpgsql as $$
begin
    if coalesce(length(trim(given)), 0) not between 1 and longest then
        perform kyc.refuse(format('%s must have 1 to %s characters', field, longest));
    end if;
    return trim(given);
end $$;

create function kyc.checked_choice(field text, given text, choices text[]) returns text
language plpgsql as $$
begin
    if lower(trim(given)) = any (choices) then
        return lower(trim(given));
    end if;
    perform kyc.refuse(format('%s is "%s", and must be one of %s', field, left(given, 50), array_to_string(choices, ', ')));
end $$;

create function kyc.checked_risk(field text, given text) returns kyc.risk
language sql return kyc.checked_choice(field, given, enum_range(null::kyc.risk)::text[])::kyc.risk;

create function kyc.checked_date(field text, given text) returns date
language plpgsql as $$
begin
    if trim(given) !~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}$' then
        perform kyc.refuse(format('%s is "%s", and must be a date such as 2030-01-31', field, left(given, 50)));
    end if;
    return given::date;
end $$;

create function kyc.checked_country(given text) returns text
language plpgsql as $$
begin
    if not exists (select from kyc.countries where code = upper(trim(given))) then
        perform kyc.refuse(format('there is no country with the code "%s"', left(given, 50)));
    end if;
    return upper(trim(given));
end $$;

-- Whatever is done for one customer takes turns under this.
create function kyc.lock_customer(wanted text) returns kyc.customers
language plpgsql as $$
declare
    own kyc.customers;
begin
    select * into own from kyc.customers where id = trim(wanted) for no key update;
    if not found then
        raise exception 'there is no customer "%"', left(wanted, 100) using errcode = 'undefined_object';
    end if;
    return own;
end $$;

-- A field that is null or empty stays as it is, but an empty `group` is none.
create function kyc.save_customer(given jsonb) returns text
language plpgsql as $$
declare
    own kyc.customers;
    wanted text := trim(given ->> 'customer');
    leaves_group boolean := trim(given ->> 'group') = '';
begin
    if wanted ~ '^[A-Za-z0-9][A-Za-z0-9._-]{0,49}$' is not true then
        perform kyc.refuse('a customer''s id has 1 to 50 letters, digits, dots, dashes and underscores');
    end if;
    given := (select jsonb_object_agg(key, value) from jsonb_each_text(given) where trim(value) <> '');
    select * into own from kyc.customers where id = wanted for no key update;
    insert into kyc.customers (id, name, kind, group_name, country, own_risk, next_review)
    values (
        wanted, kyc.checked_text('name', coalesce(given ->> 'name', own.name), 300),
        kyc.checked_choice('kind', coalesce(given ->> 'kind', own.kind, 'person'), '{person, organisation}'),
        case when given ? 'group' then kyc.checked_text('group', given ->> 'group', 300) when leaves_group is not true then own.group_name end,
        kyc.checked_country(coalesce(given ->> 'country', own.country)),
        kyc.checked_risk('risk', coalesce(given ->> 'risk', own.own_risk::text, 'low')),
        coalesce(kyc.checked_date('next_review', given ->> 'next_review'), own.next_review)
    )
    on conflict (id) do update
    set name = excluded.name, kind = excluded.kind, group_name = excluded.group_name, country = excluded.country,
        own_risk = excluded.own_risk, next_review = excluded.next_review;
    return wanted;
end $$;

-- The customer's lock keeps a document's revisions in order on their way to the document system.
create function kyc.save_document(of_customer text, title text, expiry date, file bigint default null) returns bigint
language plpgsql as $$
declare
    own kyc.documents;
begin
    insert into kyc.documents as kept (customer, name, expires_on, attachment)
    values ((kyc.lock_customer(of_customer)).id, kyc.checked_text('name', title, 300), kyc.checked_date('expires_on', to_json(expiry) #>> '{}'), file)
    on conflict (customer, name) do update
    set expires_on = excluded.expires_on, attachment = coalesce(excluded.attachment, kept.attachment), revision = kept.revision + 1
    returning * into own;
    if backroom.setting('OutboundSynchronizationEnabled')::boolean and backroom.setting('OutboundAsyncModeEnabled')::boolean then
        perform backroom.enqueue('RNGDMSOutboundSync', to_jsonb(own) - 'expiry_raised_for', key => own.id::text);
    end if;
    return own.id;
end $$;

-- A match makes the customer's own risk high. Returns what a case's data says of it.
create function kyc.screen(customer text) returns jsonb
language plpgsql as $$
declare
    own kyc.customers := kyc.lock_customer(customer);
    is_match boolean := exists (select from kyc.watch_list where name = lower(regexp_replace(own.name, '\s+', ' ', 'g')));
begin
    update kyc.customers set own_risk = 'high' where id = own.id and is_match and own_risk <> 'high';
    return jsonb_build_object('screening', case when is_match then 'match' else 'clear' end);
end $$;

create function kyc.plan_next_review(customer text) returns void
language sql as $$
    update kyc.customers set next_review = current_date + (
        select case risk when 'high' then interval '1 year' when 'medium' then interval '2 years' else interval '3 years' end
        from kyc.rated_customers where id = customer
    )
    where id = customer
$$;

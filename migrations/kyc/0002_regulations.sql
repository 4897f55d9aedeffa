-- The regulatory stack, and the surgical policy update that brings cases in flight up to it.

-- Each that has been published. `items` is a list in the order of asking.
create table kyc.stacks (
    version integer primary key,
    hash text not null,
    items jsonb not null,
    note text not null,
    published_at timestamptz not null default now()
);

create view kyc.latest_stack as select * from kyc.stacks order by version desc limit 1;

create table kyc.watchdog (seen_version integer not null, seen_hash text not null);

-- One for each due-diligence case.
create table kyc.questionnaires (
    case_id text primary key,
    number bigint generated always as identity,
    -- Cleared some time after its case is resolved, so that searches pass it by.
    may_be_open boolean not null default true,
    -- Whether it has gained an item since it was sent for review. Its answer may be there, and unseen.
    has_new_items boolean not null default false,
    is_approved boolean not null default false,
    missing integer not null default 0,
    customer text not null references kyc.customers,
    hash text not null default '',
    -- The ids of the items that apply, and the answers by those ids.
    asked text[] not null default '{}',
    answers jsonb not null default '{}',
    -- The customer's policy profile, as this case last saw it.
    profile jsonb not null
) with (fillfactor = 80);

create index questionnaires_in_flight on kyc.questionnaires (number) where may_be_open;
create index questionnaires_by_customer on kyc.questionnaires (customer, number);
create index stacks_by_hash on kyc.stacks (hash);

-- Those in flight. One that only waits for its PDF is not.
create view kyc.open_questionnaires as
select own.*, stage from kyc.questionnaires own join backroom.cases on cases.id = case_id
where may_be_open and resolved_at is null and not (is_approved and stage = 'Record');

-- A case's answers as they were before each update, so that one comes back if its item does.
create table kyc.policy_memory (
    case_id text primary key,
    saved_at timestamptz not null default now(),
    answers jsonb not null
) with (fillfactor = 80);

create function kyc.checked_item(given jsonb) returns jsonb
language plpgsql as $$
begin
    if given ->> 'id' ~ '^[a-z][a-z0-9_-]{0,49}$' is not true then
        perform kyc.refuse('an item''s id has 1 to 50 small letters, digits, dashes and underscores, and starts with a letter');
    end if;
    return jsonb_strip_nulls(jsonb_build_object(
        'id', given ->> 'id',
        'kyc_type', kyc.checked_text('kyc_type', given ->> 'kyc_type', 100),
        'question', kyc.checked_text('question', given ->> 'question', 1000),
        'kind', case when given ->> 'kind' is not null then kyc.checked_choice('kind', given ->> 'kind', '{person, organisation}') end,
        'least_risk', case when given ->> 'least_risk' is not null then kyc.checked_risk('least_risk', given ->> 'least_risk') end,
        'country', case when given ->> 'country' is not null then kyc.checked_country(given ->> 'country') end
    ));
end $$;

-- Adds or replaces some items and takes others out, as one new version.
create function kyc.publish(changed jsonb, removed text[], reason text) returns kyc.stacks
language plpgsql as $$
declare
    checked_reason text := kyc.checked_text('reason', reason, 1000);
    stack kyc.stacks;
    items jsonb;
    unknown text;
begin
    -- Whoever is applying the last stack commits first, so that the update finds their case.
    perform pg_advisory_xact_lock(1803117313, 0);
    select * into stack from kyc.latest_stack;
    select id into unknown from unnest(removed) id where not stack.items @> jsonb_build_array(jsonb_build_object('id', id));
    if found then
        perform kyc.refuse(format('the regulations have no item "%s"', left(unknown, 50)));
    elsif jsonb_array_length(changed) > 1000 then
        perform kyc.refuse('the regulations may have 1,000 items');
    elsif (select count(distinct value ->> 'id') from jsonb_array_elements(changed)) < jsonb_array_length(changed) then
        perform kyc.refuse('two of the items have one id');
    end if;
    select coalesce(jsonb_agg(coalesce(given.item, kept.item) order by kept.place, given.place), '[]') into items
    from jsonb_array_elements(stack.items) with ordinality kept (item, place)
    full join (select kyc.checked_item(value), ordinality from jsonb_array_elements(changed) with ordinality) given (item, place)
        on given.item -> 'id' = kept.item -> 'id'
    where coalesce(given.item, kept.item) ->> 'id' <> all (removed);
    if items = stack.items then
        perform kyc.refuse('that changes nothing in the regulations');
    elsif jsonb_array_length(items) > 1000 then
        perform kyc.refuse('the regulations may have 1,000 items');
    end if;
    insert into kyc.stacks (version, hash, items, note)
    values (coalesce(stack.version, 0) + 1, encode(sha256(convert_to(items::text, 'UTF8')), 'hex'), items, checked_reason)
    returning * into stack;
    return stack;
end $$;

-- Brings one case to the latest stack, and to its customer as they are now. The caller holds the case's lock.
create function kyc.apply_regulations(of_case text) returns kyc.questionnaires
language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    own kyc.questionnaires;
    latest text;
    applying text[];
    memory jsonb;
begin
    perform pg_advisory_xact_lock_shared(1803117313, 0);
    select * into strict own from kyc.questionnaires where case_id = of_case;
    select stack.hash, array(
        select item.id from jsonb_to_recordset(stack.items) as item (id text, kind text, least_risk kyc.risk, country text)
        where (item.kind <> customer.kind or item.least_risk > customer.risk or item.country <> customer.country) is not true
    )
    into latest, applying from kyc.latest_stack stack, kyc.rated_customers customer where customer.id = own.customer;
    if (latest, applying) = (own.hash, own.asked) then
        return own;
    end if;
    -- An answer that a person has cleared must not come back.
    insert into kyc.policy_memory as kept (case_id, answers) values (of_case, own.answers)
    on conflict (case_id) do update set answers = kept.answers - own.asked || excluded.answers, saved_at = now()
    returning answers into memory;
    update kyc.questionnaires set hash = latest, asked = applying, has_new_items = has_new_items or not asked @> applying, (answers, missing) = (
        select coalesce(jsonb_object_agg(id, memory -> id) filter (where memory ? id), '{}'), count(*) filter (where not memory ? id)
        from unnest(applying) id
    )
    where case_id = of_case returning * into own;
    return own;
end $$;

-- SPU Core's part in SQL. Returns the case's stage if it has new questions. It comes back later if the case is held.
create function kyc.update_policy(of_case text) returns text
language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    current_stage text;
begin
    perform backroom.hold(of_case);
    select stage into current_stage from kyc.open_questionnaires where case_id = of_case;
    if not found then
        return null;
    end if;
    return case when (kyc.apply_regulations(of_case)).has_new_items then current_stage end;
end $$;

-- SPU Master.
create function kyc.start_policy_update(given jsonb) returns void
language plpgsql set enable_sort = off set jit = off as $$
declare
    most integer := greatest(backroom.setting('RecordsThresholdForSPURequeue')::integer, 1);
    ids text[];
    numbers bigint[];
begin
    select array_agg(case_id), array_agg(number) into ids, numbers from (
        select case_id, number from kyc.open_questionnaires
        where number > coalesce((given ->> 'after')::bigint, 0) and hash <> (select hash from kyc.latest_stack) order by number limit most + 1
    ) behind;
    perform backroom.enqueue_many('SPU Core', array(select jsonb_build_object('case', id) from unnest(ids[:most]) id), unique_keys => ids[:most])
    where ids is not null;
    if cardinality(ids) > most then
        perform backroom.enqueue('SPU Master', jsonb_build_object('after', numbers[most]));
    end if;
    raise notice 'Queued % cases.', coalesce(cardinality(ids[:most]), 0);
end $$;

-- KYCWatchDog. It looks at the version too: a change that was taken back has the old hash, and cases may have had the other meanwhile.
create function kyc.watch_regulations() returns void
language plpgsql as $$
declare
    stack kyc.stacks;
begin
    select * into stack from kyc.latest_stack;
    if backroom.setting('RegulatoryImportInProgress')::boolean then
        raise notice 'It holds off while RegulatoryImportInProgress is true.';
        return;
    end if;
    update kyc.watchdog set seen_version = stack.version, seen_hash = stack.hash where (seen_version, seen_hash) <> (stack.version, stack.hash);
    if found then
        perform backroom.enqueue('SPU Master', '{}');
        raise notice 'It started the update to version %.', stack.version;
    end if;
end $$;

create function kyc.clear_policy_memory() returns void
language sql as $$
    delete from kyc.policy_memory where saved_at < now() - backroom.setting('PolicyMemoryRetention')::interval;
    update kyc.questionnaires set may_be_open = false from backroom.cases where may_be_open and cases.id = case_id and resolved_at is not null;
$$;

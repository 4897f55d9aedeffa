-- The public functions that queue items. They all end in `queue_items`.

-- Refuses the first payload that is too large or that `jsonb` cannot hold, saying which and why.
-- The error's column field is the payload's number, from 1.
create function backroom.check_payloads(payloads text[]) returns void
language plpgsql as $$
declare
    payload text;
    number integer := 0;
    detail text;
    unchecked_text boolean := getdatabaseencoding() = 'SQL_ASCII';
begin
    foreach payload in array payloads loop
        number := number + 1;
        if payload is null then
            raise exception 'it is null' using errcode = 'null_value_not_allowed',
                detail = 'For an item with no data, pass {}.';
        elsif octet_length(payload) > 16777216 then
            raise exception 'it has % bytes, and the limit is 16 MiB', octet_length(payload)
                using errcode = 'program_limit_exceeded', detail = 'Store the data elsewhere and queue a reference to it.';
        elsif payload::jsonb is null or unchecked_text and convert_to(payload, 'UTF8') is null then
            -- Never true. Unlike PERFORM, a condition makes the casts without starting a query.
            exit;
        end if;
    end loop;
exception when data_exception or program_limit_exceeded or statement_too_complex then
    get stacked diagnostics detail = pg_exception_detail;
    raise exception '% was refused: %. %',
        case when cardinality(payloads) = 1 then 'the payload' else 'payload ' || number end,
        sqlerrm, coalesce(nullif(left(detail, 200), ''), 'It must be JSON that the jsonb type can hold.')
        using errcode = case when sqlstate = '54000' then '54000' else '22023' end, column = number;
end $$;

-- Refuses a priority, an access group or an activity that a producer may not choose.
create function backroom.check_choices(
    target backroom.processors, priorities text[], access_groups text[], activities text[]
) returns void
language plpgsql as $$
declare
    problem text := coalesce(
        (
            select format('the priority "%s" is not high, normal or low', given) from unnest(priorities) given
            where given not in ('high', 'normal', 'low') limit 1
        ),
        (
            select format('queue processor "%s" does not list the access group "%s" in access_groups', target.name, given)
            from unnest(access_groups) given where not target.access_groups ? given limit 1
        ),
        (
            select case
                when target.name <> 'standard' then 'only an item of the standard processor names its activity'
                when given is null or length(given) > 100 or given like '/%' then 'each item of the standard processor needs an activity''s name'
                else format('the activity "%s" may not be named: its rule needs allow_by_name = true', given)
            end
            from (select distinct unnest(activities)) named (given)
            -- A name that no rule has is accepted. It may be declared before its item runs.
            where case when target.name <> 'standard' then given is not null else
                given is null or length(given) > 100 or given like '/%' or exists (
                    select from backroom.rules
                    where kind = 'activity' and name = given and not dropped and not in_force ? 'allow_by_name'
                )
            end
            limit 1
        )
    );
begin
    if problem is not null then
        raise exception '%', problem using errcode = 'invalid_parameter_value';
    end if;
end $$;

-- A transaction that notifies holds a database-wide lock through its commit, so only one producer
-- at a time does. Readers find the others' items by polling.
create function backroom.wake_readers() returns void
language plpgsql as $$
begin
    if current_setting('backroom.notify', true) is distinct from 'off'
        and pg_try_advisory_xact_lock(1650553707, 1) then
        perform pg_notify('backroom', 'ready');
    end if;
end $$;

-- Backroom's `own` items have these options too, and may have what a producer may not choose.
create function backroom.queue_items(
    processor text, payloads text[], key text, run_at timestamptz, priority text, activity text, access_group text,
    keys text[], run_ats timestamptz[], unique_keys text[], priorities text[], activities text[], access_groups text[],
    own jsonb, given_origin text
) returns bigint[]
language plpgsql set enable_seqscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
    target backroom.processors;
    queued timestamptz := clock_timestamp();
    queued_by text := left(coalesce(
        given_origin, nullif(current_setting('backroom.origin', true), ''),
        'role:' || session_user || coalesce('/' || nullif(current_setting('application_name'), ''), '')
    ), 200);
    ids bigint[];
begin
    select * into target from backroom.processors where name = processor and not dropped;
    if not found then
        raise exception 'there is no queue processor named "%"', processor using errcode = 'undefined_object',
            hint = 'Declare it in a rules file and run `backroom apply FILE`.';
    elsif target.is_own and own is null then
        raise exception 'only Backroom itself queues to "%"', processor using errcode = 'invalid_parameter_value';
    elsif coalesce(cardinality(payloads), 0) = 0 then
        return '{}';
    elsif cardinality(payloads) <> any (array[
        cardinality(keys), cardinality(run_ats), cardinality(unique_keys),
        cardinality(priorities), cardinality(activities), cardinality(access_groups)
    ]) then
        raise exception 'each array of options must have one element for each of the % payloads', cardinality(payloads)
            using errcode = 'invalid_parameter_value';
    elsif target.needs_time and run_at is null
        and (run_ats is null or array_position(run_ats, null) is not null) then
        raise exception 'queue processor "%" is delayed, so each item needs a run_at', processor
            using errcode = 'invalid_parameter_value';
    end if;
    if own is null and (
        target.name = 'standard' or num_nonnulls(priority, priorities, activity, activities, access_group, access_groups) > 0
    ) then
        perform backroom.check_choices(
            target, array[priority] || priorities, array[access_group] || access_groups,
            array(select coalesce(given, activity) from unnest(coalesce(activities, '{null}')) given)
        );
    end if;
    if key is not null or keys is not null or unique_keys is not null then
        if exists (select from unnest(keys || unique_keys || key) given where octet_length(given) > 1000) then
            raise exception 'a key may have at most 1000 bytes' using errcode = 'invalid_parameter_value';
        end if;
    end if;
    if run_at is not null or run_ats is not null then
        if exists (select from unnest(run_ats || run_at) given where given >= '10000-01-01 UTC') then
            raise exception 'run_at must be before the year 10000' using errcode = 'invalid_parameter_value';
        end if;
    end if;
    perform backroom.check_payloads(payloads), backroom.wake_readers(),
        -- Readers rely on a transaction having its id before it takes a position.
        pg_current_xact_id();

    with given as (
        select nextval('backroom.positions') as id, item.payload, octet_length(item.payload) as size,
            coalesce(item.key, queue_items.key) collate "C" as key,
            greatest(coalesce(item.run_at, queue_items.run_at), queued) as run_at,
            item.unique_key collate "C", coalesce(item.access_group, queue_items.access_group) as access_group,
            coalesce(item.activity, queue_items.activity) as activity,
            case coalesce(item.priority, queue_items.priority) when 'high' then -1 when 'low' then 1 end as priority
        from unnest(payloads, keys, run_ats, unique_keys, priorities, activities, access_groups)
            as item (payload, key, run_at, unique_key, priority, activity, access_group)
    ), claimed as (
        -- In one order for all callers, or two of them could deadlock.
        insert into backroom.unique_keys (processor_id, unique_key, item_id)
        select target.id, given.unique_key, given.id from given where given.unique_key is not null
        order by given.unique_key, given.id
        on conflict do nothing returning item_id
    ), item as (
        select given.id, given.key, given.run_at, given.size,
            given.unique_key is null or given.id in (select item_id from claimed) as is_new,
            case when num_nonnulls(given.unique_key, given.access_group, given.activity, given.priority) > 0 then
                jsonb_strip_nulls(jsonb_build_object(
                    'unique_key', given.unique_key, 'access_group', given.access_group,
                    'activity', given.activity, 'priority', given.priority
                )) || coalesce(own, '{}')
            else nullif(own, '{}') end as options,
            case when backroom.is_large(given.size) then given.payload end as large_payload,
            case when not backroom.is_large(given.size) then given.payload::json end as payload,
            -- SHA-256 gives the same slot on any machine that a dump is restored to.
            coalesce(get_byte(sha256(convert_to(given.key, 'UTF8')), 0), hashint8(given.id)) & 63 as slot,
            -- An item must not overtake one of its key that has fallen due and is not yet moved.
            given.run_at > queued or given.key is not null and exists (
                select from backroom.delayed_items earlier
                where earlier.processor_id + 0 = target.id and earlier.key = given.key
                    and earlier.place is null and earlier.run_at <= queued
                offset 0 -- keeps this a probe for each item
            ) as waits
        from given
    ), ready as (
        insert into backroom.ready_items
            (position, id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at)
        select backroom.position_at(item.id, item.options),
            item.id, target.id, item.slot, item.key, item.options, item.payload, item.size, queued_by, queued, item.run_at
        from item where item.is_new and not item.waits
    ), scheduled as (
        insert into backroom.delayed_items
            (parked, id, processor_id, slot, key, options, payload, size, origin, queued_at, run_at)
        select false, item.id, target.id, item.slot, item.key, item.options, item.payload, item.size, queued_by,
            queued, item.run_at
        from item where item.is_new and item.waits
    ), large as (
        insert into backroom.large_payloads (item_id, payload)
        select item.id, item.large_payload::json from item where item.is_new and item.large_payload is not null
    ), counted as (
        insert into backroom.queued_batches select target.id, count(*) from item where item.is_new
    )
    select array_agg(case when item.is_new then item.id end) into ids from item;
    return ids;
end $$;

create function backroom.enqueue_many(
    processor text, payloads text[], key text default null, run_at timestamptz default null,
    priority text default null, activity text default null, access_group text default null,
    keys text[] default null, run_ats timestamptz[] default null, unique_keys text[] default null,
    priorities text[] default null, activities text[] default null, access_groups text[] default null
) returns bigint[]
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    return backroom.queue_items(
        processor, payloads, key, run_at, priority, activity, access_group,
        keys, run_ats, unique_keys, priorities, activities, access_groups, null, null
    );
end $$;

create function backroom.enqueue_many(
    processor text, payloads json[], key text default null, run_at timestamptz default null,
    priority text default null, activity text default null, access_group text default null,
    keys text[] default null, run_ats timestamptz[] default null, unique_keys text[] default null,
    priorities text[] default null, activities text[] default null, access_groups text[] default null
) returns bigint[]
language sql return backroom.enqueue_many(
    processor, payloads::text[], key, run_at, priority, activity, access_group,
    keys, run_ats, unique_keys, priorities, activities, access_groups
);

create function backroom.enqueue_many(
    processor text, payloads jsonb[], key text default null, run_at timestamptz default null,
    priority text default null, activity text default null, access_group text default null,
    keys text[] default null, run_ats timestamptz[] default null, unique_keys text[] default null,
    priorities text[] default null, activities text[] default null, access_groups text[] default null
) returns bigint[]
language sql return backroom.enqueue_many(
    processor, payloads::text[], key, run_at, priority, activity, access_group,
    keys, run_ats, unique_keys, priorities, activities, access_groups
);

create function backroom.enqueue(
    processor text, payload text, key text default null, run_at timestamptz default null,
    unique_key text default null, priority text default null, activity text default null,
    access_group text default null
) returns bigint
language sql return (backroom.enqueue_many(
    processor, array[payload], key, run_at, priority, activity, access_group,
    unique_keys => nullif(array[unique_key], '{null}')
))[1];

create function backroom.enqueue(
    processor text, payload json, key text default null, run_at timestamptz default null,
    unique_key text default null, priority text default null, activity text default null,
    access_group text default null
) returns bigint
language sql return backroom.enqueue(processor, payload::text, key, run_at, unique_key, priority, activity, access_group);

create function backroom.enqueue(
    processor text, payload jsonb, key text default null, run_at timestamptz default null,
    unique_key text default null, priority text default null, activity text default null,
    access_group text default null
) returns bigint
language sql return backroom.enqueue(processor, payload::text, key, run_at, unique_key, priority, activity, access_group);

-- The only one of these that runs with its owner's rights. The others are useless without table rights.
revoke execute on function backroom.enqueue_many(
    text, text[], text, timestamptz, text, text, text, text[], timestamptz[], text[], text[], text[], text[]
) from public;

create function backroom.queue_own(
    processor text, payload text, options jsonb, origin text, key text default null, run_at timestamptz default null
) returns bigint
language sql return (backroom.queue_items(
    processor, array[payload], key, run_at, null, null, null, null, null, null, null, null, null, options, origin
))[1];

-- Queues an activity that a rule names, and that therefore needs no `allow_by_name`, on the standard processor.
-- Its item has a slash before the name, which no producer can give.
create function backroom.enqueue_by_rule(
    activity text, payload text, origin text, options jsonb default '{}', run_at timestamptz default null
) returns bigint
language sql return backroom.queue_own('standard', payload, options || jsonb_build_object('activity', '/' || activity), origin, null, run_at);

-- Each of these payloads that would be refused, by its number from 1, and why.
create function backroom.refusals(payloads text[]) returns table (number integer, reason text)
language plpgsql as $$
begin
    for place in 1 .. cardinality(payloads) loop
        begin
            perform backroom.check_payloads(payloads[place:place]);
        exception when data_exception or program_limit_exceeded then
            return query select place, sqlerrm;
        end;
    end loop;
end $$;

-- What an operator does to broken items.

-- The ids of the broken items that meet every condition that is not null.
create function backroom.match_broken_items(
    processor integer, ids bigint[], wanted_key text, error_contains text, broken_before timestamptz
) returns bigint[]
language plpgsql stable set plan_cache_mode = force_custom_plan as $$
begin
    return array(
        select id from backroom.broken_items
        where processor_id = processor and (ids is null or id = any (ids))
            and (wanted_key is null or key = wanted_key)
            and (error_contains is null or strpos(error, error_contains) > 0)
            and (broken_before is null or broken_at <= broken_before)
    );
end $$;

-- An item keeps its `place`, so it passes the items that are blocked behind it. One whose unique key
-- has been taken stays broken, and says so.
create function backroom.requeue_broken_items(processor integer, ids bigint[], out count bigint, out duplicates bigint)
language plpgsql set plan_cache_mode = force_custom_plan set jit = off as $$
declare
    unique_ids bigint[] := array(
        select id from backroom.broken_items
        where processor_id = processor and id = any (ids) and options ->> 'unique_key' is not null
        order by id for update
    );
    refused bigint[];
begin
    with claimed as (
        insert into backroom.unique_keys (processor_id, unique_key, item_id)
        select processor, options ->> 'unique_key', id from backroom.broken_items
        where processor_id = processor and id = any (unique_ids) order by options ->> 'unique_key' collate "C", id
        on conflict do nothing returning item_id
    )
    select array(select unnest(unique_ids) except select item_id from claimed) into refused;
    update backroom.broken_items item
    set error = format('it was not requeued, because %s has its unique key', coalesce((
        select 'item ' || item_id from backroom.unique_keys
        where processor_id = processor and unique_key = item.options ->> 'unique_key'
    ), 'a newer item'))
    where processor_id = processor and id = any (refused);
    duplicates := cardinality(refused);

    with item as (
        delete from backroom.broken_items where processor_id = processor and id = any (ids) and id <> all (refused)
        returning *
    )
    insert into backroom.ready_items
        (position, id, processor_id, slot, key, options, payload, size, queued_at, run_at, revision, place)
    select backroom.position_at(nextval('backroom.positions'), options),
        id, processor_id, slot, key, options, payload, size, queued_at, now(), revision, place
    from (select * from item order by place) item;
    get diagnostics count = row_count;
    perform backroom.wake_readers();
end $$;

create function backroom.remove_broken_items(processor integer, ids bigint[], out count bigint, out duplicates bigint)
language plpgsql set plan_cache_mode = force_custom_plan set jit = off as $$
declare
    keys text[];
begin
    with item as (
        delete from backroom.broken_items where processor_id = processor and id = any (ids) returning id, key
    )
    select array_agg(id), array_agg(key) into ids, keys from item;
    perform backroom.forget_items(processor, ids, keys), pg_notify('backroom', 'changed');
    count := coalesce(cardinality(ids), 0);
    duplicates := 0;
end $$;

-- Returns whether the payload changed, or null if the item is not broken. A change of spacing or of
-- the order of keys is none: it must not give the receiver a new idempotency key.
create function backroom.edit_broken_item(processor integer, item bigint, edited text) returns boolean
language plpgsql as $$
declare
    earlier json;
    is_large boolean := backroom.is_large(octet_length(edited));
begin
    perform backroom.check_payloads(array[edited]);
    select backroom.payload_of(id, payload) into earlier
    from backroom.broken_items where processor_id = processor and id = item for update;
    if not found then
        return null;
    elsif earlier::jsonb::text = edited::jsonb::text then
        return false;
    end if;
    insert into backroom.original_payloads values (item, earlier) on conflict do nothing;
    delete from backroom.large_payloads where item_id = item;
    insert into backroom.large_payloads select item, edited::json where is_large;
    update backroom.broken_items
    set payload = case when not is_large then edited::json end, size = octet_length(edited), revision = revision + 1
    where processor_id = processor and id = item;
    return true;
end $$;

-- What becomes of arrivals: opening and finishing files, retrying what was set aside, and forgetting.

-- Records a file of the work folder, and gives it to this node unless another is reading it.
-- The folder is the record that counts, so this need not wait for its commit.
create function backroom.open_file(
    listener integer, node bigint, node_name text, of_work_folder text, own_folder text, file_name text, file_size bigint, in_force jsonb
) returns backroom.arrived_files
language plpgsql set enable_seqscan = off set jit = off as $$
declare
    file backroom.arrived_files;
begin
    perform set_config('synchronous_commit', 'off', true), pg_advisory_xact_lock(1650553710, hashtext(own_folder));
    select * into file from backroom.arrived_files where folder = own_folder for update;
    if not found then
        with arrival as (
            insert into backroom.arrivals (listener_id, size, state, node, title) values (listener, file_size, 'reading', node_name, file_name)
            returning id
        )
        insert into backroom.arrived_files (arrival_id, listener_id, folder, work_folder, name, stage, node_id, rule)
        select id, listener, own_folder, of_work_folder, file_name, 'reading', node, in_force from arrival returning * into file;
        perform backroom.count_intake(listener, 1, 0, 0, 0, null);
    elsif file.stage = 'to_retry' or file.stage = 'reading' and file.node_id <> node and not exists (
        select from backroom.listener_reports where listener_id = listener and node_id = file.node_id and is_running
    ) then
        update backroom.arrived_files
        set stage = 'reading', node_id = node, rule = coalesce(rule, in_force), opened_at = case stage when 'to_retry' then now() else opened_at end
        where folder = own_folder returning * into file;
        update backroom.arrivals set node = node_name, size = file_size where id = file.arrival_id;
    end if;
    return file;
end $$;

-- Notes a file's content, unless it repeats an `earlier` one, or has the name of one that was set aside part-way.
create function backroom.identify_file(
    arrival bigint, content bytea, by_name boolean, by_content boolean, within interval, out earlier bigint, out is_half_taken boolean
)
language plpgsql set enable_seqscan = off set jit = off as $$
declare
    file backroom.arrived_files := (select own from backroom.arrived_files own where arrival_id = arrival);
begin
    -- Of two that are read at once, one must be the first.
    perform set_config('synchronous_commit', 'off', true), pg_advisory_xact_lock(1650553711, file.listener_id);
    if not file.is_retried and file.records = 0 and (by_name or by_content) then
        select arrival_id, half into earlier, is_half_taken from (
            select arrival_id, false as half from backroom.arrived_files
            where by_content and by_name and listener_id = file.listener_id and digest = content and name = file.name and opened_at > now() - within
            union all
            select arrival_id, false from backroom.arrived_files
            where not by_name and listener_id = file.listener_id and digest = content and opened_at > now() - within
            union all
            select arrival_id, false from backroom.arrived_files
            where not by_content and listener_id + 0 = file.listener_id and name = file.name and length(digest) > 0 and opened_at > now() - within
            union all
            select arrival_id, true from backroom.arrived_files
            where name = file.name and records_digest <> '' and stage <> 'reading' and listener_id * 1 = file.listener_id
        ) same
        where arrival_id <> arrival and (select state <> 'removed' and (half or state <> 'set_aside') from backroom.arrivals where id = arrival_id)
        limit 1;
    end if;
    update backroom.arrived_files set digest = content where arrival_id = arrival and earlier is null;
end $$;

-- The lowest id from `lowest` to `highest` among the items of this origin that are ready, scheduled or blocked.
create function backroom.first_unfinished(processor integer, of_origin text, lowest bigint, highest bigint) returns bigint
language sql stable set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
    select least(
        (
            select id from backroom.ready_items
            where processor_id = processor and position between lowest and highest and origin = of_origin order by position limit 1
        ), (
            select id from backroom.ready_items
            where id between lowest and highest and id <> position & ((1::bigint << 60) - 1) and origin = of_origin order by id limit 1
        ), (
            select min(first) from unnest(array[true, false]) is_parked cross join lateral (
                select id from backroom.delayed_items
                where processor_id = processor and parked = is_parked and id between lowest and highest and origin = of_origin
                order by id limit 1
            ) waiting (first)
        )
    )
$$;

-- Queues the `after_file` activity of each file whose items have all finished.
create function backroom.finish_files() returns void
language plpgsql set enable_seqscan = off set jit = off as $$
declare
    file record;
    unfinished bigint;
    broken bigint;
    removed bigint;
begin
    for file in
        select own.*, arrival.processor_id, arrival.items, listener.name as listener, span.*,
            format('listener:%s/%s', listener.name, arrival.id) as origin
        from backroom.arrived_files own join backroom.arrivals arrival on arrival.id = arrival_id
        join backroom.listeners listener on listener.id = own.listener_id
        cross join lateral (
            select (select first_id from backroom.file_batches where arrival_id = arrival.id order by last_id limit 1) as lowest,
                (select max(last_id) from backroom.file_batches where arrival_id = arrival.id) as highest
        ) span
        where after_file is not null and state = 'taken' and arrival_id in (
            -- Any number may be stuck, and must not keep the others from their turn.
            select arrival_id from backroom.arrived_files where after_file is not null order by random() limit 2000
        )
        order by arrival_id for update of own skip locked
    loop
        unfinished := coalesce(
            backroom.first_unfinished(file.processor_id, file.origin, greatest(file.lowest, file.unfinished_from), file.highest),
            -- An earlier one may have been requeued since.
            backroom.first_unfinished(file.processor_id, file.origin, file.lowest, file.highest)
        );
        if unfinished is not null then
            update backroom.arrived_files set unfinished_from = unfinished where arrival_id = file.arrival_id and unfinished_from <> unfinished;
            continue;
        end if;
        select count(*) into broken from backroom.broken_items
        where processor_id = file.processor_id and id between file.lowest and file.highest and origin = file.origin;
        select count(*) into removed from backroom.removed_items
        where processor_id = file.processor_id and id between file.lowest and file.highest and origin = file.origin;
        update backroom.arrived_files set after_file = null, after_item = backroom.enqueue_by_rule(file.after_file, json_build_object(
            'listener', file.listener, 'arrival', file.arrival_id, 'file', file.name, 'records', file.records, 'items', file.items,
            'processed', file.items - broken - removed, 'broken', broken, 'removed', removed,
            'set_aside', (select count(*) from backroom.set_aside where arrival_id = file.arrival_id)
        )::text, file.origin)
        where arrival_id = file.arrival_id;
    end loop;
end $$;

create function backroom.find_set_aside(listener integer, own_id bigint, arrival bigint, search text) returns setof backroom.set_aside
language sql stable as $$
    select * from backroom.set_aside
    where listener_id = listener and (own_id is null or id = own_id) and (arrival is null or arrival_id = arrival) and (
        search is null or strpos(lower(reason), lower(search)) > 0
            or (select strpos(lower(title), lower(search)) > 0 from backroom.arrivals where arrivals.id = arrival_id)
    )
$$;

-- Records a retry of each of these: its item, or why it was refused again, or neither for a file. Also any edit.
create function backroom.settle_retries(processor text, ids bigint[], item_ids bigint[], reasons text[], edits bytea[]) returns void
language sql set enable_seqscan = off set jit = off as $$
    with tried as (
        select given.*, own.arrival_id, own.what from unnest(ids, item_ids, reasons, edits) as given (id, item, reason, edit)
        cross join lateral (select arrival_id, what from backroom.set_aside where id = given.id offset 0) own
    ), reopened as (
        update backroom.arrived_files
        set stage = 'to_retry', is_retried = true, digest = null, before_item = case when records > 0 then before_item end
        where arrival_id in (select arrival_id from tried where what = 'file') and stage in ('ended', 'filed') returning arrival_id
    ), arrival as (
        update backroom.arrivals
        set state = case when what = 'file' then 'reading' when item is null then state else 'taken' end, detail = reason,
            items = items + num_nonnulls(item), item_id = item,
            processor_id = coalesce(case when item is not null then (select id from backroom.processors where name = processor) end, processor_id)
        from tried where arrivals.id = arrival_id and (what in ('mail', 'message') or what = 'file' and arrival_id in (table reopened))
    ), queued as (
        delete from backroom.set_aside where id = any (array(select id from tried where item is not null))
    )
    update backroom.set_aside own
    set reason = coalesce(tried.reason, own.reason), kept = coalesce(edit, kept), is_edited = is_edited or edit is not null, tried_at = now()
    from tried where own.id = tried.id and item is null
$$;

-- A file that a node is reading again is left alone.
create function backroom.remove_set_aside(ids bigint[]) returns bigint
language plpgsql set jit = off as $$
declare
    removed bigint;
    whole bigint[];
begin
    update backroom.arrived_files set stage = 'filed'
    where stage = 'to_retry' and arrival_id in (select arrival_id from backroom.set_aside where id = any (ids) and what = 'file');
    with gone as (
        delete from backroom.set_aside own where id = any (ids) and not exists (
            select from backroom.arrived_files where what = 'file' and arrival_id = own.arrival_id and stage = 'reading'
        )
        returning arrival_id, what
    )
    select count(*), array_agg(arrival_id) filter (where what <> 'record') into removed, whole from gone;
    update backroom.arrivals set state = 'removed' where id = any (whole);
    return removed;
end $$;

-- Forgets some of a listener's oldest arrivals, but none that is still needed. Returns where to look next.
create function backroom.trim_arrivals(listener integer, most bigint, age interval, files_for interval, after bigint) returns bigint
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    newest_surplus bigint := (select id from backroom.arrivals where listener_id = listener order by id desc offset most limit 1);
    old bigint[] := array(
        select id from (select * from backroom.arrivals where listener_id = listener and id > after order by id limit 20000) oldest
        where id <= newest_surplus or at < now() - age
    );
begin
    with gone as (
        delete from backroom.arrivals arrival
        where id = any (old) and not exists (select from backroom.set_aside where arrival_id = arrival.id offset 0) and not exists (
            select from backroom.arrived_files where arrival_id = arrival.id and (
                stage <> 'filed' or after_file is not null and state = 'taken' or opened_at > now() - files_for
            ) offset 0
        ) and (
            -- Attachments stay for as long as an item may read them.
            not exists (select from backroom.attachments where owner = 'arrival:' || arrival.id offset 0)
            or backroom.state_of_item(processor_id, item_id) is null
        )
        returning id
    )
    delete from backroom.attachments where owner = any (array(select 'arrival:' || id from gone));
    -- Only what a broker had not been told of can come again, which is a few batches.
    delete from backroom.receipts where listener_id = listener and number <= (
        select number from backroom.receipts where listener_id = listener and number is not null order by number desc offset 100000 limit 1
    );
    return case when cardinality(old) = 20000 then old[20000] end;
end $$;

-- Forgets listeners that were dropped a week ago and have nothing set aside.
create function backroom.trim_listeners() returns void
language plpgsql set jit = off as $$
declare
    gone integer;
begin
    delete from backroom.listener_measurements where backroom.has_run_out(step, period);
    for gone in
        select id from backroom.listeners join backroom.rules using (name)
        where kind = 'listener' and dropped and switched_at < now() - interval '7 days' and (arrivals > 0 or position is not null)
    loop
        if backroom.trim_arrivals(gone, 0, '0', '0', 0) is null and not exists (select from backroom.arrivals where listener_id = gone) then
            delete from backroom.receipts where listener_id = gone;
            update backroom.listeners set arrivals = 0, items = 0, repeats = 0, position = null where id = gone;
        end if;
    end loop;
end $$;

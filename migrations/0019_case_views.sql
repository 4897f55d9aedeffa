-- Reading cases, their work and their clocks, in the shapes of the model, and taking the next work.

create function backroom.steps_of(number bigint) returns setof backroom.case_steps
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return query select * from backroom.case_steps where case_number = number order by flow;
end $$;

-- The first child from `lowest` to `highest` that has reached `wanted`, or is resolved, or that has not.
create function backroom.first_child(
    of_parent bigint, of_type text, wanted text, has_got_there boolean, lowest bigint, highest bigint
) returns bigint
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set plan_cache_mode = force_generic_plan as $$
begin
    -- One from an earlier round must not end a wait for any of the new ones.
    if has_got_there then
        lowest := greatest(lowest, (select first_new_child from backroom.case_records where number = of_parent));
    end if;
    -- The order leaves only the index of children to serve it.
    return (
        select number from backroom.case_records
        where parent = any (array[of_parent]) and (parent, number) >= (of_parent, lowest) and (parent, number) <= (of_parent, highest)
            and type = coalesce(of_type, type) and coalesce(lower(wanted) = any (statuses), resolved_at is not null) = has_got_there
        order by parent, number limit 1
    );
end $$;

create function backroom.describe_clock(clock backroom.case_clocks) returns json
language sql stable set enable_seqscan = off return json_build_object(
    'id', clock.id, 'case', (select id from backroom.case_records where number = clock.case_number), 'sla', clock.sla, 'subject', clock.subject,
    'standing', clock.standing, 'ready_at', clock.ready_at, 'goal_at', clock.goal_at, 'deadline_at', clock.deadline_at,
    'next_at', clock.times[clock.fired + 1]
);

create function backroom.describe_step(step backroom.case_steps) returns jsonb
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off as $$
begin
    return to_jsonb(step) || (select jsonb_build_object('case', id, 'urgency', urgency) from backroom.case_records where number = step.case_number)
        || coalesce((
            select jsonb_build_object('standing', standing, 'deadline_at', coalesce(deadline_at, goal_at)) from backroom.case_clocks
            where case_number = step.case_number and level = 3 and flow = step.flow
        ), '{}');
end $$;

create function backroom.describe_case(own backroom.case_records) returns json
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
begin
    return (
        select json_build_object(
            'id', own.id, 'type', own.type, 'status', own.status, 'stage', own.stage, 'urgency', own.urgency, 'version', own.version,
            'data', own.data, 'created_at', own.created_at, 'resolved_at', own.resolved_at, 'children', children, 'open_children', open_children,
            'parent', (select id from backroom.case_records where number = own.parent),
            'stages', array(
                select json_build_object('name', stage -> 'name', 'alternate', stage ? 'alternate')
                from backroom.case_type_versions, jsonb_array_elements(definition -> 'stage') stage where id = own.type_version
            ),
            'has_latest_type', not exists (select from backroom.case_type_versions where type = own.type and id > own.type_version),
            'steps', array(select backroom.describe_step(step) from backroom.steps_of(own.number) step),
            'clocks', array(select backroom.describe_clock(clock) from backroom.case_clocks clock where case_number = own.number order by level, flow),
            'attachments', backroom.attachments_of('case:' || own.id),
            'items', array(
                select json_build_object(
                    'id', known.id, 'processor', (select name from backroom.processors where id = known.processor_id),
                    'state', coalesce(item.state, 'processed'), 'about', about, 'error', item.error
                )
                from (
                    select distinct on (id) * from (
                        select item_id as id, processor_id, name as about, 1 as rank from backroom.steps_of(own.number) where item_id is not null
                        union all
                        select timer, timer_processor, subject || ': its next milestone', 1 from backroom.case_clocks
                        where case_number = own.number and timer is not null
                        union all (
                            select item_id, processor_id, split_part(text, e'\n', 1), 2 from backroom.case_history
                            where case_number = own.number and item_id is not null order by id desc limit 20
                        ) union all (
                            select id, processor_id, 'A change to the case', 3 from backroom.broken_items
                            where options ->> 'case' = own.id and options ? 'case' limit 20
                        )
                    ) mentioned
                    order by id, rank
                ) known
                left join lateral backroom.find_item(known.processor_id, known.id) item on true
                order by item.state = 'broken' is not true, known.id desc
            )
        )
        from (select count(*), count(*) - count(resolved_at) from backroom.case_records where parent = own.number) counted (children, open_children)
    );
end $$;

-- A holder's work, from after one step on: what is ready, by urgency and then age, and then the rest.
create function backroom.work_of(of_holder text, ready boolean, last_urgency integer, last_id bigint, most bigint) returns setof backroom.case_steps
language sql stable set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off as $$
    select * from backroom.case_steps
    where holder is not null and lower(holder) = lower(of_holder) and (is_ready, urgency, -id) < (ready, last_urgency, -last_id)
    order by is_ready desc, urgency desc, -id desc limit most
$$;

create function backroom.clocks_by_time(of_standing text, of_sla text, last_time timestamptz, last_id bigint, most bigint)
returns setof backroom.case_clocks
language sql stable set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
    select clock.* from backroom.rules cross join lateral (
        select * from backroom.case_clocks
        where standing = of_standing and sla = name and (coalesce(deadline_at, goal_at), id) > (coalesce(last_time, '-infinity'), coalesce(last_id, 0))
        order by coalesce(deadline_at, goal_at), id limit most
    ) clock
    where kind = 'sla' and name = coalesce(of_sla, name) order by coalesce(deadline_at, goal_at), id limit most
$$;

-- The caller holds the case's lock.
create function backroom.hand_over(step bigint, new_holder text, actor text) returns void
language sql set enable_seqscan = off as $$
    with moved as (update backroom.case_steps set holder = new_holder where id = step and holder <> new_holder returning case_number, name)
    update backroom.case_records set version = version + 1, updated_at = now() from moved where number = case_number
    returning backroom.note_case(number, actor, format('Reassigned "%s" to the %s.', name, regexp_replace(new_holder, ':', ' ')))
$$;

-- A case that is held is passed over, so that many can take work at once.
create function backroom.take_next_work(taker text, workbaskets text[], actor text) returns jsonb
language plpgsql set enable_seqscan = off set jit = off as $$
declare
    holders text[] := taker || case when workbaskets is null
        then array(select name from backroom.current_tallies where kind = 'work' and name like 'workbasket:%' and count > 0)
        else array(select 'workbasket:' || unnest(workbaskets))
    end;
    step backroom.case_steps;
begin
    for step in
        select work.* from unnest(holders) with ordinality list (holder, rank), backroom.work_of(list.holder, true, 2147483647, 0, 100) work
        where is_ready order by urgency desc, rank > 1, id
    loop
        perform from backroom.case_records where number = step.case_number for update skip locked;
        if found and exists (select from backroom.case_steps where id = step.id and holder = step.holder) then
            perform backroom.hand_over(step.id, taker, actor);
            return (select backroom.describe_step(taken) from backroom.case_steps taken where id = step.id);
        end if;
    end loop;
    return null;
end $$;

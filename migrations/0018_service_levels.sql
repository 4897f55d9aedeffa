-- The clocks of service levels. Each has one timer at a time, so its milestones fire in order.

create table backroom.case_clocks (
    id bigint primary key generated always as identity,
    case_number bigint not null,
    ready_at timestamptz not null,
    goal_at timestamptz,
    deadline_at timestamptz,
    timer bigint,
    timer_processor integer,
    -- What it times: 0 for the case, 1 for its stage, 2 for a flow and 3 for that flow's step.
    level integer not null,
    flow integer,
    -- How many of `milestones` have fired.
    fired integer not null default 0,
    sla text not null,
    subject text not null,
    standing text not null default 'on_time',
    -- Each is `ready`, or a key of `rule`, and has one of `times`.
    milestones text[] not null,
    times timestamptz[] not null,
    rule jsonb not null
) with (autovacuum_vacuum_scale_factor = 0.05);

create index case_clocks_by_case on backroom.case_clocks (case_number);
create index case_clocks_by_standing on backroom.case_clocks (standing, sla, (coalesce(deadline_at, goal_at)), id);

create table backroom.case_notices (
    id bigint primary key generated always as identity,
    at timestamptz not null default now(),
    holder text not null,
    case_id text not null,
    text text not null
);

create index case_notices_by_holder on backroom.case_notices (holder, id);
create index case_notices_by_time on backroom.case_notices (at);

-- How the clocks that ended in each period did.
create table backroom.attainment (
    sla text not null,
    step integer not null,
    period timestamptz not null,
    -- `goal`, `deadline` or `missed`.
    outcome text not null,
    count bigint not null,
    primary key (step, period, sla, outcome)
);

-- Sets the timer of the milestone after those that have fired. One that moves the case on needs the crate `cases`.
create function backroom.with_timer(clock backroom.case_clocks, case_id text) returns backroom.case_clocks
language plpgsql set enable_seqscan = off as $$
declare
    number integer := clock.fired + 1;
    processor text := case when clock.rule -> clock.milestones[number] ?| '{advance, resolve}' then 'case-steps' else 'service-levels' end;
begin
    clock.timer := case when number <= cardinality(clock.times) then backroom.queue_own(
        processor, json_build_object('do', 'milestone', 'case', case_id, 'clock', clock.id, 'number', number)::text,
        jsonb_build_object('case', case_id), 'case:' || case_id, null, clock.times[number]
    ) end;
    clock.timer_processor := (select id from backroom.processors where name = processor);
    return clock;
end $$;

-- `given` has the columns that the caller has worked out.
create function backroom.start_clock(case_id text, given jsonb) returns void
language plpgsql as $$
declare
    clock backroom.case_clocks := jsonb_populate_record(null::backroom.case_clocks, jsonb_strip_nulls(given) || '{"fired": 0, "standing": "on_time"}');
begin
    clock.id := nextval('backroom.case_clocks_id_seq');
    clock := backroom.with_timer(clock, case_id);
    insert into backroom.case_clocks overriding system value select clock.*;
    insert into backroom.tally_changes values ('clock', clock.sla, clock.standing, 1);
end $$;

-- The escalations that need no step to be run.
create function backroom.escalate(own backroom.case_records, clock backroom.case_clocks, action jsonb, words text) returns void
language plpgsql set enable_seqscan = off as $$
declare
    actor text := 'sla:' || clock.sla;
    new_holder text := coalesce('user:' || (action #>> '{reassign, user}'), 'workbasket:' || (action #>> '{reassign, workbasket}'));
    holders text[] := array(
        select holder from backroom.case_steps where case_number = own.number and holder is not null and flow = coalesce(clock.flow, flow) order by flow
    );
begin
    insert into backroom.case_notices (holder, case_id, text)
    select distinct lower(told), own.id, words
    from jsonb_array_elements_text(action -> 'notify') name,
        unnest(case when name = 'assignee' then holders when name like 'workbasket:%' then array[name] else array['user:' || name] end) told;
    perform backroom.hand_over(id, new_holder, actor) from backroom.steps_of(own.number)
    where new_holder is not null and holder is not null and flow = coalesce(clock.flow, flow);
    if action ? 'activity' then
        perform backroom.note_case(own.number, actor, format('Queued the activity "%s".', action ->> 'activity'), 'standard', backroom.enqueue_by_rule(
            action ->> 'activity',
            backroom.case_payload(own, jsonb_build_object(
                'sla', clock.sla, 'subject', clock.subject, 'milestone', clock.milestones[clock.fired], 'due_at', clock.times[clock.fired], 'holders', holders
            )),
            'case:' || own.id, jsonb_build_object('case', own.id)
        ));
    end if;
    if action ? 'add_child' and own.depth >= 20 then
        perform backroom.note_case(own.number, actor, 'Added no child case, as cases may be nested 20 deep.');
    elsif action ? 'add_child' then
        perform backroom.add_child(own.id, action ->> 'add_child', own.data);
        perform backroom.note_case(own.number, actor, format('Added a child case of the type "%s".', action ->> 'add_child'));
    end if;
end $$;

-- Whether something that happened before `due` has yet to reach a case, and may end the work that a milestone is for.
create function backroom.is_behind(number bigint, due timestamptz) returns boolean
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return exists (
        select from backroom.case_steps where case_number = number and item_id is not null and case kind
            when 'wait' then due_at < due and backroom.state_of_item(processor_id, item_id) not in ('broken', 'removed')
            when 'background' then backroom.state_of_item(processor_id, item_id) is null
        end
    ) or exists (
        select from backroom.case_commands where case_number = number and at < due
            and backroom.state_of_item((select id from backroom.processors where name = 'case-steps'), item_id) not in ('broken', 'removed')
    );
end $$;

-- Runs a timer. Returns its clock, or null if that has ended. The case's lock decides any race with the work's end.
create function backroom.fire_milestone(timer jsonb) returns backroom.case_clocks
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
    own backroom.case_records := backroom.lock_case(timer ->> 'case', '100ms');
    clock backroom.case_clocks;
    milestone text;
    action jsonb;
    words text;
    standing_before text;
    urgency_before integer := own.urgency;
begin
    select * into clock from backroom.case_clocks where id = (fire_milestone.timer ->> 'clock')::bigint;
    if clock.fired + 1 is distinct from (timer ->> 'number')::integer then
        return null;
    elsif backroom.is_behind(own.number, clock.times[clock.fired + 1]) then
        raise exception 'case % has yet to hear of what happened before this milestone', own.id using errcode = 'BR002', hint = '500ms';
    end if;
    clock.fired := clock.fired + 1;
    milestone := clock.milestones[clock.fired];
    action := coalesce(clock.rule -> nullif(milestone, 'ready'), '{}');
    standing_before := clock.standing;
    clock.standing := case milestone when 'ready' then 'on_time' when 'goal' then 'at_risk' else 'late' end;
    clock := backroom.with_timer(clock, own.id);
    update backroom.case_clocks set fired = clock.fired, standing = clock.standing, timer = clock.timer, timer_processor = clock.timer_processor
    where id = clock.id;
    if clock.standing <> standing_before then
        insert into backroom.tally_changes values ('clock', clock.sla, standing_before, -1), ('clock', clock.sla, clock.standing, 1);
    end if;

    own.urgency := least(100, own.urgency + coalesce((action -> 'urgency')::integer, 0));
    if own.urgency <> urgency_before then
        update backroom.case_records set urgency = own.urgency where number = own.number;
        update backroom.case_steps set urgency = own.urgency where case_number = own.number and holder is not null;
    elsif milestone = 'ready' and clock.level = 3 then
        update backroom.case_steps set is_ready = true where case_number = own.number and flow = clock.flow;
    end if;
    words := clock.subject || case milestone
        when 'ready' then ' is ready.' when 'goal' then ' passed its goal.' when 'deadline' then ' passed its deadline.'
        else format(' is still past its deadline (%s of %s).', clock.fired - array_position(clock.milestones, milestone) + 1, action -> 'times')
    end;
    insert into backroom.case_history (case_number, actor, text)
    values (own.number, 'sla:' || clock.sla, words || case when own.urgency <> urgency_before then format(' Urgency is %s.', own.urgency) else '' end);
    if action ?| '{notify, reassign, activity, add_child}' then
        perform backroom.escalate(own, clock, action, words);
    end if;
    return clock;
end $$;

-- Takes back an item whose time has not come. Any other runs, and finds nothing to do.
create function backroom.withdraw_item(processor integer, item bigint) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
begin
    delete from backroom.delayed_items where ctid = (
        select ctid from backroom.delayed_items
        where processor_id = processor and not parked and id = item and place is null and run_at > clock_timestamp() for update skip locked
    );
    if found then
        insert into backroom.ended_batches (processor_id, removed) values (processor, 1);
        perform backroom.forget_items(array[item]);
    end if;
end $$;

-- Ends the steps and the clocks from one level down, in one flow or in all. The caller holds the case's lock.
-- Work that is given up counts towards attainment only if it was late already.
create function backroom.end_work(number bigint, from_level integer, of_flow integer, is_done boolean) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    step backroom.case_steps;
    clock backroom.case_clocks;
    outcome text;
    ended_at timestamptz := coalesce(nullif(current_setting('backroom.ended_at', true), '')::timestamptz, now());
begin
    for step in delete from backroom.case_steps where case_number = number and flow = coalesce(of_flow, flow) returning * loop
        if step.kind = 'broken' then
            perform backroom.requeue_items(step.processor_id, array[step.item_id]);
        elsif step.item_id is not null then
            perform backroom.withdraw_item(step.processor_id, step.item_id);
        end if;
    end loop;
    for clock in
        delete from backroom.case_clocks where case_number = number and level >= from_level and (of_flow is null or flow = of_flow) returning *
    loop
        perform backroom.withdraw_item(clock.timer_processor, clock.timer);
        outcome := case
            when clock.standing = 'late' or ended_at > clock.deadline_at or clock.deadline_at is null and ended_at > clock.goal_at then 'missed'
            when not is_done then null when ended_at > clock.goal_at then 'deadline' else 'goal'
        end;
        insert into backroom.tally_changes select 'clock', clock.sla, clock.standing, -1
        union all select 'ended', clock.sla, outcome, 1 where outcome is not null;
    end loop;
end $$;

create function backroom.roll_up_tallies() returns void
language plpgsql set jit = off as $$
begin
    with changed as (
        delete from backroom.tally_changes returning *
    ), summed as (
        select kind, name, part, sum(change) as change from changed group by kind, name, part
    ), attained as (
        insert into backroom.attainment as kept
        select name, step, backroom.period_of(now(), step), part, change from summed, unnest(array[10, 300, 3600]) step where kind = 'ended'
        on conflict (step, period, sla, outcome) do update set count = kept.count + excluded.count
    )
    insert into backroom.tallies as kept select * from summed
    on conflict (kind, name, part) do update set change = kept.change + excluded.change;
end $$;

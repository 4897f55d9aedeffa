-- The steps of due diligence and of group onboarding; policy profiles, and the tracking of their changes.

-- The data of a case as it was approved, which its PDF shows.
create table kyc.approvals (
    id bigint primary key generated always as identity,
    case_id text not null,
    has_pdf boolean not null default false,
    record jsonb not null
);

create index approvals_by_case on kyc.approvals (case_id, id);

-- Each saving of a customer's answers for one KYC type.
create table kyc.profile_versions (
    id bigint primary key generated always as identity,
    saved_at timestamptz not null default now(),
    customer text not null references kyc.customers,
    kyc_type text not null,
    case_id text not null,
    hash text not null,
    answers jsonb not null
);

create index profile_versions_by_customer on kyc.profile_versions (customer, kyc_type, id);

create view kyc.policy_profiles as
select distinct on (customer, kyc_type) * from kyc.profile_versions order by customer, kyc_type, id desc;

create table kyc.fsf_changetracker (
    id bigint primary key generated always as identity,
    profile_version bigint not null references kyc.profile_versions,
    saved_at timestamptz not null,
    customer text not null,
    case_id text not null,
    kyc_type text not null,
    item text not null,
    change text not null check (change in ('added', 'updated', 'deleted')),
    old_answer text,
    new_answer text,
    unique (profile_version, item)
);

create index changes_by_customer on kyc.fsf_changetracker (customer, id);

-- The items of a stack that these ids name, in its order, each with its `answer`.
create function kyc.questions(of_hash text, ids text[], answers jsonb) returns jsonb
language sql stable return (
    select coalesce(jsonb_agg(item || jsonb_build_object('answer', answers -> (item ->> 'id')) order by place), '[]')
    from jsonb_array_elements((select items from kyc.stacks where hash = of_hash limit 1)) with ordinality listed (item, place)
    where item ->> 'id' = any (ids)
);

-- The data of the case that a step's payload names, as it is now. Null if it has left that stage, as a step's item still runs then.
create function kyc.data_at_step(step jsonb) returns jsonb
language plpgsql stable set enable_seqscan = off as $$
begin
    return (select case when stage = step ->> 'stage' and resolved_at is null then data end from backroom.cases where id = step ->> 'case');
end $$;

create function kyc.profile_of(of_customer text) returns jsonb
language plpgsql stable set enable_seqscan = off as $$
begin
    return (select coalesce(jsonb_object_agg(key, value), '{}') from kyc.policy_profiles, jsonb_each(answers) where customer = of_customer);
end $$;

-- Data with a `name` also registers the customer. The answers start as those of their policy profile.
create function kyc.open_questionnaire(step jsonb) returns void
language plpgsql as $$
declare
    data jsonb := kyc.data_at_step(step);
    own kyc.customers;
begin
    if data is null or exists (select from kyc.questionnaires where case_id = step ->> 'case') then
        return;
    end if;
    own := kyc.lock_customer(case when data ? 'name' then kyc.save_customer(data) else data ->> 'customer' end);
    insert into kyc.questionnaires (case_id, customer, answers, profile) select step ->> 'case', own.id, profile, profile from kyc.profile_of(own.id) profile;
    perform kyc.apply_regulations(step ->> 'case');
    perform backroom.update_case(step ->> 'case', jsonb_build_object(
        'customer', own.id, 'is_new', true, 'received_at', coalesce(to_jsonb(nullif(data ->> 'received_at', '')), to_jsonb(now()))
    ));
end $$;

-- An empty answer clears one. One to an item that has just been taken out goes to policy memory.
create function kyc.save_answers(of_case text, given jsonb) returns integer
language plpgsql as $$
declare
    own kyc.open_questionnaires;
    answered jsonb := (select coalesce(jsonb_object_agg(key, trim(value)), '{}') from jsonb_each_text(given) where value ~ '\S');
    bad text;
begin
    perform backroom.hold(of_case);
    select * into own from kyc.open_questionnaires where case_id = upper(of_case);
    if own.stage is distinct from 'Collect' then
        raise exception 'the answers of % can change only at the stage "Collect": send it back first', upper(of_case) using errcode = 'BR001';
    end if;
    select key into bad from jsonb_each_text(answered) where length(value) > 20000;
    if found then
        perform kyc.refuse(format('the answer to "%s" may have 20,000 characters', left(bad, 50)));
    end if;
    select id into bad from jsonb_object_keys(given - own.asked) id
    where not exists (select from kyc.stacks where items @> jsonb_build_array(jsonb_build_object('id', id)));
    if found then
        perform kyc.refuse(format('the regulations have no item "%s"', left(bad, 50)));
    end if;
    insert into kyc.policy_memory as kept (case_id, answers) select own.case_id, answered - own.asked where answered - own.asked <> '{}'
    on conflict (case_id) do update set answers = kept.answers || excluded.answers, saved_at = now();
    own.answers := own.answers - array(select jsonb_object_keys(given)) || (answered - array(select jsonb_object_keys(answered - own.asked)));
    own.missing := (select count(*) from unnest(own.asked) id where not own.answers ? id);
    update kyc.questionnaires set answers = own.answers, missing = own.missing where case_id = own.case_id;
    return own.missing;
end $$;

-- AsyncProcessing and AsyncProcessingDelayed. A case's rule chooses the slow step by its name.
create function kyc.run_slow_step(step jsonb) returns void
language plpgsql as $$
declare
    data jsonb := kyc.data_at_step(step);
    -- Anyone can edit a case's data, so that only says who it is for at first.
    subject text := coalesce(
        (select customer from kyc.questionnaires where case_id = step ->> 'case'), (select customer from kyc.reviews where case_id = step ->> 'case'),
        data ->> 'customer'
    );
    risk_before kyc.risk := (select own_risk from kyc.customers where id = subject);
    result jsonb;
begin
    if step ->> 'step' in ('Screen the customer', 'Screen the customer again') is not true then
        raise exception 'there is no slow step named "%"', step ->> 'step' using errcode = 'BR001';
    elsif data is null then
        return;
    end if;
    result := kyc.screen(subject) || jsonb_build_object('customer', subject);
    if step ->> 'step' = 'Screen the customer' then
        result := result || jsonb_build_object('needs_more', (kyc.apply_regulations(step ->> 'case')).missing > 0, 'is_new', false, 'pdf', null);
        update kyc.questionnaires set has_new_items = false, is_approved = false where case_id = step ->> 'case';
    elsif exists (select from kyc.customers where id = subject and own_risk > risk_before) then
        perform kyc.raise_event(jsonb_build_object('type', 'risk-changed', 'customer', subject, 'reason', 'They are on the watch list.'));
    end if;
    perform backroom.update_case(step ->> 'case', result);
end $$;

-- Returns the items that another case of the customer has since saved otherwise. Where this one had only the profile's answer, it takes the new one.
create function kyc.catch_up_with_profile(own kyc.questionnaires) returns jsonb
language plpgsql as $$
declare
    latest jsonb := kyc.profile_of(own.customer);
    differing text[] := array(
        select id from unnest(own.asked) id where latest -> id is distinct from own.profile -> id and latest -> id <> own.answers -> id
    );
begin
    update kyc.questionnaires set profile = latest, answers = answers || (
        select coalesce(jsonb_object_agg(id, latest -> id), '{}') from unnest(differing) id where own.answers -> id = own.profile -> id
    )
    where case_id = own.case_id;
    return nullif(to_jsonb(differing), '[]');
end $$;

-- Saves an approved case's answers as its customer's policy profile. A KYC type that no longer applies is saved empty.
create function kyc.record_approval(step jsonb) returns void
language plpgsql as $$
declare
    own kyc.questionnaires;
    questions jsonb;
    differing jsonb;
    needs_more boolean;
    version bigint;
begin
    if kyc.data_at_step(step) is null then
        return;
    end if;
    perform kyc.lock_customer(customer) from kyc.questionnaires where case_id = step ->> 'case';
    own := kyc.apply_regulations(step ->> 'case');
    differing := kyc.catch_up_with_profile(own);
    needs_more := own.missing > 0 or own.has_new_items or differing is not null;
    perform backroom.update_case(own.case_id, jsonb_build_object('needs_more', needs_more, 'changed_by_another_case', differing));
    if needs_more then
        return;
    end if;
    update kyc.questionnaires set is_approved = true, profile = answers where case_id = own.case_id;
    perform kyc.plan_next_review(own.customer);
    questions := kyc.questions(own.hash, own.asked, own.answers);
    insert into kyc.approvals (case_id, record)
    select own.case_id, jsonb_build_object('case', own.case_id, 'at', now(), 'hash', own.hash, 'customer', to_jsonb(customer), 'questions', questions)
    from kyc.rated_customers customer where id = own.customer;
    for version in
        insert into kyc.profile_versions (customer, kyc_type, case_id, hash, answers)
        select own.customer, kyc_type, own.case_id, own.hash, coalesce(given.answers, '{}')
        from (
            select kyc_type, jsonb_object_agg(id, answer) as answers
            from jsonb_to_recordset(questions) as item (id text, kyc_type text, answer text) group by kyc_type
        ) given
        full join (select kyc_type from kyc.policy_profiles where customer = own.customer and answers <> '{}') saved using (kyc_type)
        returning id
    loop
        perform backroom.enqueue('TrackKYCTypeUpdates', jsonb_build_object('version', version), key => own.customer);
    end loop;
end $$;

-- TrackKYCTypeUpdates.
create function kyc.track_changes(given jsonb) returns void
language sql as $$
    insert into kyc.fsf_changetracker (profile_version, saved_at, customer, case_id, kyc_type, item, change, old_answer, new_answer)
    select own.id, saved_at, customer, case_id, kyc_type, key,
        case when old_answer is null then 'added' when new_answer is null then 'deleted' else 'updated' end, old_answer, new_answer
    from kyc.profile_versions own, lateral (
        select * from jsonb_each_text(own.answers) newer (key, new_answer)
        full join jsonb_each_text((
            select answers from kyc.profile_versions where customer = own.customer and kyc_type = own.kyc_type and id < own.id order by id desc limit 1
        )) older (key, old_answer) using (key)
    ) compared
    where own.id = (given ->> 'version')::bigint and old_answer is distinct from new_answer order by key
    on conflict do nothing
$$;

create function kyc.list_members(step jsonb) returns void
language plpgsql as $$
declare
    data jsonb := kyc.data_at_step(step);
    members jsonb := (select jsonb_agg(jsonb_build_object('customer', id) order by id) from kyc.customers where group_name = trim(data ->> 'group'));
begin
    if data is not null and members is null then
        raise exception 'no customer is in the group "%"', data ->> 'group' using errcode = 'BR001';
    end if;
    perform backroom.update_case(step ->> 'case', jsonb_build_object('members', members)) where data is not null;
end $$;

-- SyncUpPoint. The step after it resolves the case by `not_approved`.
create function kyc.collect_results(step jsonb) returns void
language sql as $$
    select backroom.update_case(step ->> 'case', jsonb_build_object(
        'results', jsonb_agg(jsonb_build_object('case', id, 'customer', data -> 'customer', 'status', status) order by created_at, id),
        'not_approved', count(*) filter (where status <> 'Resolved-Completed')
    ))
    from backroom.cases where parent = step ->> 'case' having kyc.data_at_step(step) is not null
$$;

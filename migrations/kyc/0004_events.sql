-- The event channel, and the customer reviews that events open.

-- What each type of event starts: an item, a case, or a bundle that becomes an event of another type.
create table kyc.event_types (
    type text primary key,
    queue_processor text,
    case_type text,
    bundle_as text references kyc.event_types check (bundle_as <> type),
    -- Without one, the setting EventBundleWindow.
    bundle_window interval,
    check (num_nonnulls(queue_processor, case_type, bundle_as) = 1)
);

insert into kyc.event_types (type, queue_processor)
select unnest('{country-risk-changed, risk-changed, documents-expired, review-due, review-requested}'::text[]), 'FSEventQueueConsumer';
insert into kyc.event_types (type, bundle_as) values ('document-expired', 'documents-expired');
insert into kyc.event_types (type, case_type) values ('onboarding-requested', 'due-diligence'), ('group-onboarding-requested', 'group-onboarding');

create table kyc.bundles (
    id bigint primary key generated always as identity,
    closes_at timestamptz not null,
    customer text not null,
    type text not null
);

create index bundles_by_customer on kyc.bundles (customer, type);

create table kyc.bundled_events (
    bundle bigint not null references kyc.bundles on delete cascade,
    place bigint generated always as identity,
    event jsonb not null,
    primary key (bundle, place)
);

create table kyc.reviews (
    customer text not null references kyc.customers,
    number bigint generated always as identity,
    case_id text not null unique,
    primary key (customer, number)
);

create function kyc.raise_event(event jsonb) returns bigint
language sql return backroom.enqueue('EDAProcessEvent', event);

-- EDAProcessEvent and EDAProcessEventScheduled.
create function kyc.process_event(event jsonb) returns void
language plpgsql as $$
declare
    route kyc.event_types;
    at timestamptz := nullif(trim(event ->> 'at'), '');
    open_bundle kyc.bundles;
begin
    select * into route from kyc.event_types where type = lower(trim(event ->> 'type'));
    if not found then
        raise exception 'there is no event type "%"', left(event ->> 'type', 100) using errcode = 'BR001',
            hint = 'The table kyc.event_types lists the types.';
    elsif not isfinite(at) then
        raise exception 'an event''s time cannot be "%"', at using errcode = 'BR001';
    end if;
    event := event - 'at' || jsonb_build_object('type', route.type);
    if at > clock_timestamp() then
        perform backroom.enqueue('EDAProcessEventScheduled', event, run_at => at);
    elsif route.queue_processor is not null then
        perform backroom.enqueue(route.queue_processor, event, key => nullif(event ->> 'customer', ''));
    elsif route.case_type is not null then
        perform backroom.create_case(route.case_type, event - 'type');
    else
        event := event || jsonb_build_object('customer', (kyc.lock_customer(event ->> 'customer')).id);
        select * into open_bundle from kyc.bundles
        where customer = event ->> 'customer' and type = route.bundle_as and closes_at > clock_timestamp() for update;
        if not found then
            insert into kyc.bundles (closes_at, customer, type)
            values (clock_timestamp() + coalesce(route.bundle_window, backroom.setting('EventBundleWindow')::interval), event ->> 'customer', route.bundle_as)
            returning * into open_bundle;
            perform backroom.enqueue('EDAProcessEventBundle', jsonb_build_object('bundle', open_bundle.id), run_at => open_bundle.closes_at);
        end if;
        insert into kyc.bundled_events (bundle, event) values (open_bundle.id, event);
    end if;
end $$;

-- EDAProcessEventBundle.
create function kyc.close_bundle(given jsonb) returns void
language plpgsql as $$
declare
    own kyc.bundles;
    events jsonb;
begin
    select * into own from kyc.bundles where id = (given ->> 'bundle')::bigint for update;
    if found then
        events := (select jsonb_agg(event order by place) from kyc.bundled_events where bundle = own.id);
        delete from kyc.bundles where id = own.id;
        perform kyc.process_event(jsonb_build_object('type', own.type, 'customer', own.customer, 'events', events));
    end if;
end $$;

-- The data of a review that has these reasons to deal with.
create function kyc.needs(reasons jsonb) returns jsonb
language sql immutable return jsonb_build_object(
    'needs_documents', reasons @> '[{"type": "documents-expired"}]',
    'needs_diligence', reasons @> '[{"type": "risk-changed"}]' or reasons @> '[{"type": "review-due"}]'
);

-- A reason that comes after the assessment waits in `later`, and the review then goes round again before it ends.
create function kyc.add_reason(of_customer text, reason jsonb) returns void
language plpgsql as $$
declare
    customer_id text := (kyc.lock_customer(of_customer)).id;
    latest text := (select case_id from kyc.reviews where customer = customer_id order by number desc limit 1);
    review backroom.cases;
    reasons jsonb := jsonb_build_array(reason);
    is_being_assessed boolean;
begin
    perform backroom.hold(latest) where latest is not null;
    select * into review from backroom.cases where id = latest and resolved_at is null;
    is_being_assessed := coalesce(review.stage, 'Assess') = 'Assess' and not review.data ? 'later';
    if not found then
        insert into kyc.reviews (customer, case_id)
        values (customer_id, backroom.create_case('customer-review', jsonb_build_object('customer', customer_id, 'reasons', reasons) || kyc.needs(reasons)));
    elsif review.data -> (case when is_being_assessed then 'reasons' else 'later' end) @> reasons then
        raise notice '% has that reason already.', review.id;
    elsif is_being_assessed then
        perform backroom.update_case(review.id, jsonb_build_object('reasons', (review.data -> 'reasons') || reasons) || coalesce(
            (select jsonb_object_agg(key, value) from jsonb_each(kyc.needs(reasons)) where value = 'true'), '{}'
        ));
    else
        perform backroom.update_case(review.id, jsonb_build_object('later', coalesce(review.data -> 'later', '[]') || reasons, 'has_more', true));
        perform backroom.send_case_back(review.id, 'Assess') where review.stage = 'Close';
    end if;
end $$;

create function kyc.take_up_reasons(step jsonb) returns void
language sql as $$
    select backroom.update_case(
        step ->> 'case', jsonb_build_object('reasons', (data -> 'reasons') || (data -> 'later'), 'later', null, 'has_more', false) || kyc.needs(data -> 'later')
    )
    from kyc.data_at_step(step) data where data ? 'later'
$$;

-- Notes whether a review's latest due diligence failed, and sets the time of its last screening.
create function kyc.plan_screening(step jsonb) returns void
language sql as $$
    select backroom.update_case(step ->> 'case', jsonb_build_object(
        'screen_at', now() + backroom.setting('RescreeningDelay')::interval,
        'is_rejected', (select status <> 'Resolved-Completed' from backroom.cases where parent = step ->> 'case' order by created_at desc limit 1)
    ))
    where kyc.data_at_step(step) is not null
$$;

-- FSEventQueueConsumer. A change in a country's risk becomes one item for each customer there.
create function kyc.consume_event(event jsonb) returns void
language plpgsql as $$
declare
    country_code text;
begin
    if event ->> 'type' = 'country-risk-changed' then
        country_code := kyc.checked_country(event ->> 'country');
        perform backroom.enqueue_many('FSEventQueueConsumer', keys => array_agg(id), payloads => array_agg(jsonb_build_object(
            'type', 'risk-changed', 'customer', id, 'reason', format('The risk of %s became %s.', country.name, coalesce(event ->> 'risk', country.risk::text))
        )))
        from kyc.customers join kyc.countries country on code = customers.country where code = country_code group by left(md5(id), 1);
    elsif event ->> 'type' in ('risk-changed', 'documents-expired', 'review-due', 'review-requested') then
        perform kyc.add_reason(event ->> 'customer', jsonb_build_object('type', event -> 'type', 'text', coalesce(
            nullif(trim(event ->> 'reason'), ''),
            (select string_agg(coalesce(value ->> 'reason', 'A document expired.'), ' ') from jsonb_array_elements(event -> 'events')),
            'No reason was given.'
        )));
    else
        raise exception 'the event type "%" opens no review', left(event ->> 'type', 100) using errcode = 'BR001';
    end if;
end $$;

-- A field that is null stays as it is. Returns whether the risk changed.
create function kyc.save_country(given_code text, given_name text, given_risk text) returns boolean
language plpgsql as $$
declare
    before kyc.countries;
    own kyc.countries;
begin
    if given_code !~* '^[a-z]{2}$' then
        perform kyc.refuse('a country''s code has two letters');
    end if;
    select * into before from kyc.countries where code = upper(given_code) for no key update;
    insert into kyc.countries
    values (upper(given_code), kyc.checked_text('name', coalesce(given_name, before.name), 100), kyc.checked_risk('risk', coalesce(given_risk, before.risk::text)))
    on conflict (code) do update set name = excluded.name, risk = excluded.risk returning * into own;
    perform kyc.raise_event(jsonb_build_object('type', 'country-risk-changed', 'country', own.code, 'risk', own.risk)) where own.risk <> before.risk;
    return coalesce(own.risk <> before.risk, false);
end $$;

create function kyc.raise_expiry_events() returns void
language sql as $$
    with expired as (
        update kyc.documents set expiry_raised_for = expires_on
        where expires_on < current_date and expires_on is distinct from expiry_raised_for returning *
    )
    select kyc.raise_event(jsonb_build_object(
        'type', 'document-expired', 'customer', customer, 'document', id, 'reason', format('%s expired on %s.', name, to_char(expires_on, 'YYYY-MM-DD'))
    ))
    from expired order by id
$$;

create function kyc.raise_review_events() returns void
language sql as $$
    with due as (
        update kyc.customers set review_raised_for = next_review
        where next_review <= current_date and next_review is distinct from review_raised_for returning *
    )
    select kyc.raise_event(jsonb_build_object('type', 'review-due', 'customer', id, 'reason', format('A review was due on %s.', to_char(next_review, 'YYYY-MM-DD'))))
    from due
$$;

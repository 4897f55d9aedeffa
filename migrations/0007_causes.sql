-- Broken items, counted by cause as they come and go.

-- Triggers only append here, so that no outcome waits for a count. Roll-ups empty it.
create table backroom.cause_changes (
    processor_id integer not null,
    cause bigint not null,
    items integer not null,
    -- These are null for items that have left.
    pattern text,
    first_at timestamptz,
    last_at timestamptz
);

create table backroom.causes (
    cause bigint primary key,
    processor_id integer not null,
    items bigint not null,
    pattern text not null,
    first_at timestamptz not null,
    last_at timestamptz not null
) with (fillfactor = 70);

create index causes_by_size on backroom.causes (processor_id, items);

-- How many broke in each five minutes.
create table backroom.cause_trends (
    cause bigint not null,
    period timestamptz not null,
    items bigint not null,
    primary key (cause, period)
);

create index cause_trends_by_time on backroom.cause_trends (period);

-- No statement changes a broken item's error in place.
create function backroom.count_causes() returns trigger
language plpgsql as $$
begin
    if tg_op = 'INSERT' then
        insert into backroom.cause_changes
        select processor_id, cause, count(*), backroom.pattern_of(min(error collate "C")), min(broken_at), max(broken_at)
        from came group by processor_id, cause;
    else
        insert into backroom.cause_changes select processor_id, cause, -count(*) from went group by processor_id, cause;
    end if;
    return null;
end $$;

create trigger count_broken after insert on backroom.broken_items referencing new table as came
for each statement execute function backroom.count_causes();
create trigger count_mended after delete on backroom.broken_items referencing old table as went
for each statement execute function backroom.count_causes();

create view backroom.current_causes as
select processor_id, cause, sum(items)::bigint as items, max(pattern) as pattern, min(first_at) as first_at,
    max(last_at) as last_at
from (
    select processor_id, cause, items, pattern, first_at, last_at from backroom.causes
    union all table backroom.cause_changes
) part
group by processor_id, cause having sum(items) > 0;

create function backroom.newest_of_cause(wanted bigint, out id bigint, out error text)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
begin
    select item.id, item.error into id, error from backroom.broken_items item where cause = wanted order by item.id desc limit 1;
end $$;

create function backroom.newest_error(processor integer) returns text
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
begin
    return (select error from backroom.broken_items where processor_id = processor order by id desc limit 1);
end $$;

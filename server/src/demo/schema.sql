-- The demo's shop.

create table if not exists countries (code text primary key, name text not null);
insert into countries
values ('DE', 'Germany'), ('FR', 'France'), ('GB', 'United Kingdom'), ('JP', 'Japan'), ('US', 'United States')
on conflict do nothing;

create table if not exists orders (
    id bigint primary key generated always as identity,
    customer text not null,
    country text not null references countries,
    total numeric not null
);
create table if not exists receipts (order_id bigint primary key, body text not null);
create table if not exists sales (country text primary key, orders bigint not null, total numeric not null);

create or replace function record_order(given jsonb) returns void language plpgsql as $$
declare
    placed orders;
begin
    if not exists (select from countries where code = given ->> 'country') then
        raise exception 'we do not ship to "%"', given ->> 'country'
            using hint = 'The country codes are DE, FR, GB, JP and US.';
    end if;
    insert into orders (customer, country, total)
    values (given ->> 'customer', given ->> 'country', (given ->> 'total')::numeric)
    returning * into placed;
    perform backroom.enqueue('Payments', to_jsonb(placed), key => placed.customer),
        backroom.enqueue('Receipts', to_jsonb(placed)),
        backroom.enqueue('Archive', to_jsonb(placed), run_at => now() + interval '2 minutes');
end $$;

create or replace function archive_order(given jsonb) returns void language sql as $$
    delete from receipts where order_id = (given ->> 'id')::bigint;
    with archived as (delete from orders where id = (given ->> 'id')::bigint returning *)
    insert into sales select country, 1, total from archived
    on conflict (country) do update set orders = sales.orders + 1, total = sales.total + excluded.total;
$$;

create table if not exists reports (made_for timestamptz primary key, orders bigint not null);

create or replace function count_sales() returns void language plpgsql as $$
declare
    counted bigint := (select count(*) from orders) + (select coalesce(sum(orders), 0) from sales);
begin
    insert into reports values (backroom.due_at(), counted);
    raise notice '% orders so far', counted;
end $$;

-- The tables of the Python and Node examples.

create table orders (id bigint generated always as identity primary key, customer text not null);
create table shipments (order_id bigint not null references orders);

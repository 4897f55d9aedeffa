-- Runs a SQL activity once for each payload, each as if it had a transaction to itself. Where that
-- cannot be arranged for several, it fails as a time-out does, and the caller runs them one by one.
-- A SET clause here would reach the activity, so there is none.
create function backroom.run_sql(statement text, payloads text[], access_group text, source text, ids bigint[])
returns void
language plpgsql as $$
declare
    payload text;
    number integer := 0;
    origin text;
    restored text;
    connection_name text := pg_catalog.current_setting('application_name');
    zone text := pg_catalog.current_setting('TimeZone');
    date_style text := pg_catalog.current_setting('DateStyle');
    encoding text := pg_catalog.current_setting('client_encoding');
    shared boolean := cardinality(payloads) > 1;
begin
    -- Once constraints are checked, there is no way to defer again just those that were deferred.
    if shared and exists (select from pg_catalog.pg_constraint where condeferred) then
        raise exception 'the database has deferred constraints' using errcode = 'query_canceled';
    end if;
    foreach payload in array payloads loop
        number := number + 1;
        -- Its item has ended elsewhere, so this transaction will not commit.
        continue when payload is null;
        if access_group is not null then
            perform pg_catalog.set_config('role', access_group, true);
        end if;
        -- Unlike PERFORM, an assignment starts no query.
        origin := pg_catalog.set_config('backroom.origin', source || '/' || ids[number], true);
        execute statement using payload::jsonb;
        set constraints all immediate;
        reset role;
        reset all;
        -- A pooler gives these with SET, so they were reset too. A dead node's connections are found by their name.
        if pg_catalog.current_setting('application_name') <> connection_name then
            restored := pg_catalog.set_config('application_name', connection_name, false)
                || pg_catalog.set_config('TimeZone', zone, false) || pg_catalog.set_config('DateStyle', date_style, false)
                || pg_catalog.set_config('client_encoding', encoding, false);
        end if;
        if shared and pg_catalog.pg_my_temp_schema() <> 0 then
            raise exception 'temporary tables would outlive their item' using errcode = 'query_canceled';
        end if;
    end loop;
end $$;

-- Ends a Rust activity's work as its access group.
create function backroom.leave_access_group() returns void
language plpgsql as $$
begin
    set constraints all immediate;
    set local role none;
end $$;

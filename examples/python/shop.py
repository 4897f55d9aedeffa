"""Queueing from Python, with nothing but psycopg."""

import psycopg
from psycopg.types.json import Jsonb


def place_order(connection: psycopg.Connection, customer: str) -> int:
    """The order and its item commit together, or neither does."""
    with connection.transaction():
        [(order,)] = connection.execute("insert into orders (customer) values (%s) returning id", [customer])
        connection.execute(
            "select backroom.enqueue('shipments', %s, key => %s)", [Jsonb({"id": order}), customer]
        )
    return int(order)

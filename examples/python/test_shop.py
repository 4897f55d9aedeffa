"""Testing what is queued, in a database of the test's own. It needs TEST_DATABASE_URL and `backroom`."""

import os
import subprocess
import unittest
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from shop import place_order

BACKROOM = os.environ.get("BACKROOM_BIN", "backroom")
EXAMPLES = Path(__file__).parent.parent


class ShopTest(unittest.TestCase):
    def setUp(self) -> None:
        server_url, name = os.environ["TEST_DATABASE_URL"], f"test_{uuid.uuid4().hex}"
        server = self.enterContext(psycopg.connect(server_url, autocommit=True))
        server.execute(f"create database {name}")
        self.addCleanup(server.execute, f"drop database {name} with (force)")
        url = urlsplit(server_url)._replace(path=f"/{name}").geturl()
        self.connection = self.enterContext(psycopg.connect(url, autocommit=True))

        # The schema is plain SQL, so it can also be kept among the application's own migrations.
        self.connection.execute(subprocess.check_output([BACKROOM, "migrate", "--sql"]))
        self.connection.execute((EXAMPLES / "shop.sql").read_bytes())
        subprocess.check_output(
            [BACKROOM, "apply", EXAMPLES / "rules.toml"], env={**os.environ, "DATABASE_URL": url}
        )

    def queued(self) -> list[tuple[object, ...]]:
        return self.connection.execute("select processor, key, payload::jsonb from backroom.items").fetchall()

    def test_an_order_queues_its_shipment(self) -> None:
        order = place_order(self.connection, "customer-42")
        self.assertEqual(self.queued(), [("shipments", "customer-42", {"id": order})])

    def test_an_order_that_is_rolled_back_queues_nothing(self) -> None:
        with self.connection.transaction(force_rollback=True):
            place_order(self.connection, "customer-42")
        self.assertEqual(self.queued(), [])

"""What PostgreSQL itself allows: the scenarios' bare statements on one table with one index.

No retries, leases, history or handler. Run it with the Python that `run` installs; it makes and
drops the schema `floor` in DATABASE_URL.
"""

import asyncio
import json
import os
from statistics import median
from time import monotonic as now

import asyncpg
import uvloop

URL = os.environ["DATABASE_URL"]
PAYLOAD = json.dumps({"seq": 1, "sent": 12345.678901, "pad": "x" * 56})
JOBS = 200_000
INSERT = "INSERT INTO floor.items (payload) VALUES ($1)"
READ = (
    "SELECT position, payload FROM floor.items WHERE queue = 1 AND position > $1 ORDER BY position LIMIT 1000"
)


async def bulk(db: asyncpg.Connection) -> float:
    start = now()
    for _ in range(JOBS // 1000):
        await db.execute("INSERT INTO floor.items (payload) SELECT unnest($1::json[])", [PAYLOAD] * 1000)
    return JOBS / (now() - start)


async def drain(db: asyncpg.Connection) -> float:
    await db.execute("ANALYZE floor.items")
    start, cursor = now(), 0
    while rows := await db.fetch(READ, cursor):
        cursor = rows[-1][0]
        await db.execute(
            "DELETE FROM floor.items WHERE queue = 1 AND position = ANY($1)", [row[0] for row in rows]
        )
    return JOBS / (now() - start)


async def latency(db: asyncpg.Connection) -> float:
    cursor = await db.fetchval("SELECT nextval('floor.position')")
    waits: list[float] = []
    woken: asyncio.Queue[None] = asyncio.Queue()
    reader = await asyncpg.connect(URL)
    await reader.add_listener("floor", lambda *_: woken.put_nowait(None))
    for _ in range(300):
        await asyncio.sleep(0.02)
        start = now()
        await db.execute(INSERT + " RETURNING pg_notify('floor', '')", PAYLOAD)
        await woken.get()
        cursor = (await reader.fetch(READ, cursor))[-1][0]
        waits.append(now() - start)
    await reader.close()
    return median(waits) * 1000


async def single(_: asyncpg.Connection) -> float:
    async def produce(db: asyncpg.Connection) -> int:
        count = 0
        while now() < end:
            await db.execute(INSERT, PAYLOAD)
            count += 1
        await db.close()
        return count

    connections = [await asyncpg.connect(URL) for _ in range(16)]
    end = now() + 5
    return sum(await asyncio.gather(*map(produce, connections))) / 5


async def main() -> None:
    db = await asyncpg.connect(URL)
    await db.execute("""CREATE SCHEMA floor; CREATE SEQUENCE floor.position;
        CREATE TABLE floor.items (queue int DEFAULT 1, position bigint DEFAULT nextval('floor.position'),
            queued_at timestamptz DEFAULT now(), payload json, PRIMARY KEY (queue, position))""")
    try:
        print(
            json.dumps({step.__name__: round(await step(db), 2) for step in (bulk, drain, latency, single)})
        )
    finally:
        await db.execute("DROP SCHEMA floor CASCADE")


uvloop.run(main())

"""Adapter for pgqueuer. The protocol is described in bench.py."""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable
from time import monotonic as now
from typing import Any

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, AsyncpgPoolDriver, Job, Queries, QueueManager

URL = os.environ["DATABASE_URL"]


async def connect() -> Queries:
    return Queries(AsyncpgDriver(await asyncpg.connect(URL)))


async def setup() -> None:
    queries = await connect()
    await queries.install()
    await queries.optimize_autovacuum()


async def work() -> None:
    ran: list[tuple[Any, float]] = []

    async def start() -> None:
        manager = QueueManager(await connect())

        @manager.entrypoint("noop")
        async def noop(job: Job) -> None:
            ran.append((job.payload, now()))

        await manager.run(batch_size=int(os.environ.get("PEER_BATCH", 500)))

    print("ready", flush=True)
    sys.stdin.readline()
    worker = asyncio.create_task(start())
    while await asyncio.to_thread(sys.stdin.readline):
        if worker.done():
            worker.result()
        print(len(ran), flush=True)
    rows = ((json.loads(payload), started) for payload, started in ran)
    sys.stdout.write("".join(f"{job['seq']} {job['sent']} {started}\n" for job, started in rows))


async def produce(conns: int, batch: int, count: int, seconds: int, rate: int) -> None:
    pool = await asyncpg.create_pool(URL, min_size=conns, max_size=conns, reset=keep_session)
    queries = Queries(AsyncpgPoolDriver(pool))
    start, taken = now(), 0

    async def loop() -> None:
        nonlocal taken
        while taken < count and now() < start + seconds:
            first, taken = taken, taken + batch
            if rate:
                await asyncio.sleep(start + first / rate - now())
            sent = now()
            jobs: list[bytes | None] = [
                json.dumps({"seq": first + i, "sent": sent, "pad": "x" * 56}).encode() for i in range(batch)
            ]
            await queries.enqueue(["noop"] * batch, jobs, [0] * batch)

    await asyncio.gather(*(loop() for _ in range(conns)))
    print(taken, now() - start)


async def keep_session(_: object) -> None:
    """Spares the round trip that asyncpg spends on resetting a released connection."""


async def main(_peer: str, command: str, *args: str) -> None:
    commands: dict[str, Callable[..., Awaitable[None]]] = {"setup": setup, "work": work, "produce": produce}
    await commands[command](*map(int, args))
    sys.stdout.flush()
    os._exit(0)


uvloop.run(main(*sys.argv[1:]))

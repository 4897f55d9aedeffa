"""The scenarios, written once for every peer: bench.py PEER SCENARIO ADAPTER...

An adapter is a program that takes PEER and one of three commands. Times are CLOCK_MONOTONIC seconds.
  setup    Installs the peer's schema.
  produce CONNS BATCH COUNT SECONDS RATE
           Enqueues jobs {seq, sent, pad}, BATCH a transaction, until COUNT or SECONDS is reached,
           at RATE jobs/s (0: flat out). Prints "jobs seconds".
  work     Prints "ready" and starts the worker at the first line of input. Answers each further line
           with the number of handler calls so far. At end of input prints "seq sent started" per call.
"""

import asyncio
import json
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping
from time import monotonic as now
from typing import cast
from urllib.parse import urlsplit

import asyncpg

GRAPHILE = "SELECT count(*) FROM graphile_worker._private_jobs"
# Jobs whose success the database has not recorded yet.
BACKLOG = {
    "backroom": "SELECT count(*) FROM backroom.items",
    "graphile-worker": GRAPHILE,
    "graphile-rs": GRAPHILE,
    "pg-boss": "SELECT count(*) FROM pgboss.job WHERE state <> 'completed'",
    "pgqueuer": "SELECT count(*) FROM pgqueuer",
    "awa": """SELECT ((SELECT last_value FROM awa.job_id_seq)
        - (SELECT coalesce(sum(completed_count), 0) FROM awa.receipt_completion_batches)
        - (SELECT count(*) FROM awa.done_entries WHERE state = 'completed')
        - (SELECT coalesce(sum(pruned_completed_count), 0) FROM awa.queue_terminal_rollups))::bigint""",
}
# Single-threaded runtimes that drain faster as two worker processes.
DRAIN_PROCESSES = {"graphile-worker": 2, "pgqueuer": 2}
FOREVER = 10**9
PEER, SCENARIO, *ADAPTER = sys.argv[1:]

# One handler call: seq, sent, started.
Row = tuple[float, ...]
Figures = Mapping[str, float | None]


class Child(Process):
    """A process whose input and output are both pipes."""

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader


def require(condition: bool, message: str) -> None:
    if not condition:
        raise RuntimeError(message)


def percentile_ms(rows: list[Row], fraction: float) -> float | None:
    waits = sorted(started - sent for _, sent, started in rows)
    return round(waits[int(fraction * (len(waits) - 1))] * 1000, 2) if waits else None


class Bench:
    def __init__(self, url: str) -> None:
        self.url = url
        self.children: list[Process] = []
        self.workers: list[Child] = []

    async def spawn(self, *args: str | int) -> Child:
        env = {**os.environ, "DATABASE_URL": self.url}
        child = await asyncio.create_subprocess_exec(
            *ADAPTER, PEER, *map(str, args), stdin=PIPE, stdout=PIPE, env=env
        )
        self.children.append(child)
        return cast(Child, child)

    async def call(self, *args: str | int) -> bytes:
        child = await self.spawn(*args)
        output, _ = await child.communicate()
        require(child.returncode == 0, f"{args[0]} failed")
        return output

    async def produce(
        self, conns: int, batch: int, count: int = FOREVER, seconds: int = FOREVER, rate: int = 0
    ) -> float:
        jobs, took = (await self.call("produce", conns, batch, count, seconds, rate)).split()
        self.jobs = int(jobs)
        return self.jobs / float(took)

    async def start_workers(self, processes: int = 1) -> float:
        self.workers = [
            await self.spawn("work") for _ in range(int(os.environ.get("PEER_PROCESSES", processes)))
        ]
        for worker in self.workers:
            await worker.stdout.readline()
        for worker in self.workers:
            worker.stdin.write(b"\n")
        return now()

    async def handled(self) -> int:
        for worker in self.workers:
            worker.stdin.write(b"\n")
        return sum([int(await worker.stdout.readline()) for worker in self.workers])

    async def backlog(self) -> int:
        return cast(int, await self.db.fetchval(BACKLOG[PEER]))

    async def finish(self) -> tuple[float, list[Row]]:
        """Waits until every job has run and is acknowledged; returns that time and the handler calls."""
        while await self.handled() < self.jobs:
            await asyncio.sleep(0.01)
        end = now()
        while await self.backlog():
            await asyncio.sleep(0.005)
            end = now()
        rows: list[Row] = []
        for worker in self.workers:
            worker.stdin.close()
            rows += [tuple(map(float, line.split())) for line in (await worker.stdout.read()).splitlines()]
        require(sorted(row[0] for row in rows) == list(range(self.jobs)), "a job was lost or ran twice")
        return end, rows

    async def drain(self) -> Figures:
        enqueued = await self.produce(1, 1000, count=200_000)
        await self.db.execute("ANALYZE")
        start = await self.start_workers(DRAIN_PROCESSES.get(PEER, 1))
        end, _ = await self.finish()
        return {"jobs_per_s": round(self.jobs / (end - start)), "bulk_jobs_per_s": round(enqueued)}

    async def bulk(self) -> Figures:
        return {"jobs_per_s": (await self.drain())["bulk_jobs_per_s"]}

    async def single(self) -> Figures:
        await self.start_workers()
        await asyncio.sleep(0.5)
        enqueued = await self.produce(16, 1, seconds=5)
        backlog = await self.backlog()
        await self.finish()
        return {"jobs_per_s": round(enqueued), "backlog": backlog}

    async def latency(self) -> Figures:
        await self.start_workers()
        await asyncio.sleep(0.5)
        await self.produce(1, 1, count=300, rate=50)
        _, rows = await self.finish()
        return {"p50_ms": percentile_ms(rows, 0.5), "p99_ms": percentile_ms(rows, 0.99)}

    async def pinned(self, pin: bool = True) -> Figures:
        await self.start_workers()
        await asyncio.sleep(0.5)
        holder = await asyncpg.connect(self.url)
        if pin:
            await holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        producer = asyncio.create_task(self.produce(4, 50, seconds=60, rate=5000))
        await asyncio.sleep(50)
        since, before = now(), await self.backlog()
        await producer
        until, after = now(), await self.backlog()
        await holder.close()
        _, rows = await self.finish()
        sent = sum(since <= row[1] < until for row in rows)
        return {
            "enqueued_per_s": round(sent / (until - since)),
            "completed_per_s": round((sent + before - after) / (until - since)),
            "backlog": after,
            "p99_ms": percentile_ms([row for row in rows if since <= row[2] < until], 0.99),
        }

    async def steady(self) -> Figures:
        return await self.pinned(pin=False)

    async def run(self) -> dict[str, object]:
        await self.call("setup")
        self.db = await asyncpg.connect(self.url)
        for setting in "fsync", "synchronous_commit":
            require(await self.db.fetchval(f"SHOW {setting}") == "on", f"{setting} is not on")
        require(not await self.db.fetch("SELECT FROM pg_class WHERE relpersistence = 'u'"), "unlogged table")
        wal = "SELECT pg_current_wal_lsn() - '0/0'"
        before = await self.db.fetchval(wal)
        try:
            result = await asyncio.wait_for(
                getattr(self, SCENARIO)(), int(os.environ.get("PEER_TIMEOUT_S", 300))
            )
        except TimeoutError:
            raise RuntimeError(f"timed out with a backlog of {await self.backlog()}") from None
        wal_bytes = round((await self.db.fetchval(wal) - before) / self.jobs)
        return {
            "peer": PEER,
            "scenario": SCENARIO,
            **result,
            "jobs": self.jobs,
            "wal_bytes_per_job": wal_bytes,
        }


async def main() -> None:
    url, name = os.environ["DATABASE_URL"], f"peers_{os.getpid()}"
    admin = await asyncpg.connect(url)
    await admin.execute(f"CREATE DATABASE {name}")
    bench = Bench(urlsplit(url)._replace(path=f"/{name}").geturl())
    try:
        print(json.dumps(await bench.run()))
    finally:
        for child in bench.children:
            if child.returncode is None:
                child.kill()
            await child.wait()
        await admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


asyncio.run(main())

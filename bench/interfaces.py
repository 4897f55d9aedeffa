"""Times each interface at a usual size and at ten times that: interfaces.py PROGRAM [WORD].

It prints a Markdown table of the cases whose names hold WORD. Memory is read from /proc, so it needs Linux.
"""

import asyncio
import json
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread
from time import sleep, time

from installation import SERVER, Installation, fill, psql, rate, timed

RECORD = 'sql = "insert into done values ($1)"'
FAIL = 'sql = "select 1 / 0"'
API = "/api/v1/queue-processors/p"


def declare(site: Installation, activity: str = RECORD, others: int = 0) -> None:
    names = ["p", *(f"q{n}" for n in range(others))]
    processors = "".join(f'[queue_processor.{name}]\nactivity = "a"\nmax_attempts = 1\n' for name in names)
    site.apply(f"[activity.a]\n{activity}\n{processors}")


def payloads(count: int) -> list[object]:
    return [{"n": n, "pad": "x" * 75} for n in range(count)]


def enqueue_sql(site: Installation, count: int) -> str:
    declare(site)
    return rate(count, lambda: fill(site, count))


def enqueue_cli(site: Installation, count: int) -> str:
    declare(site)
    lines = "\n".join(map(json.dumps, payloads(count)))
    return rate(count, lambda: site.cli("enqueue", "p", "-", stdin=lines))


def enqueue_rest(batch: int, site: Installation, count: int) -> str:
    declare(site)
    site.serve("--node-type", "WebUser")
    body = json.dumps([{"payload": payload} for payload in payloads(batch)])
    return rate(count, lambda: [site.call(f"{API}/items", body) for _ in range(count // batch)])


def drain(site: Installation, count: int, activity: str = RECORD, size: int = 100, keys: int = 0) -> str:
    declare(site, activity)
    fill(site, count, size, keys)
    return run_node(site, count)


def run_node(site: Installation, count: int) -> str:
    site.serve()
    speed = rate(count, site.until_idle)
    figures = json.loads(site.call(API))
    assert figures["processed"] + int(site.sql("select count(*) from backroom.broken_items")) == count
    return f"{speed}, {site.peak_megabytes()} MB"


def beside_tomorrow(site: Installation, count: int) -> str:
    declare(site)
    fill(site, 1_000_000, run_at="now() + '1 day'")
    fill(site, count)
    return run_node(site, count)


def among_large(site: Installation, count: int) -> str:
    declare(site)
    for _ in range(count // 50_000):
        fill(site, 1, size=16_000_000)
        fill(site, 49_999)
    return run_node(site, count)


def first_due(site: Installation, count: int) -> str:
    declare(site, 'sql = "insert into done values (to_jsonb(extract(epoch from clock_timestamp())))"')
    site.serve()
    due = site.sql(f"select now() + interval '1s' * {2 + count / 100_000}")
    fill(site, count, run_at=f"'{due}'")
    assert site.sql(f"select now() < '{due}'") == "t"
    site.sql(f"select pg_sleep_until('{due}')")
    site.until_idle()
    late = site.sql(f"select min(payload::numeric) - extract(epoch from timestamptz '{due}') from done")
    return f"{float(late) * 1000:.0f} ms"


def schedule(site: Installation, schedules: list[str]) -> None:
    """Each run notes how late its activity began."""
    late = "insert into done values (to_jsonb(extract(epoch from clock_timestamp() - backroom.due_at())))"
    rules = (
        f'[job_scheduler.s{n}]\nactivity = "a"\nschedule = {{ {given} }}\n'
        for n, given in enumerate(schedules)
    )
    site.apply(f'[activity.a]\nsql = "{late}"\n{"".join(rules)}')


def apply_schedulers(site: Installation, count: int) -> str:
    return rate(count, lambda: schedule(site, [f'cron = "{n % 60} {n % 24} * * *"' for n in range(count)]))


def run_lateness(site: Installation, count: int) -> str:
    # Each runs every ten minutes, and they are spread evenly over the seconds.
    schedule(site, [f'cron = "{n % 60} {n // 60 % 10}-59/10 * * * *"' for n in range(count)])
    site.serve()
    sleep(5)
    site.sql("delete from done")
    sleep(30)
    late = site.sql("select percentile_cont(0.99) within group (order by payload::float) from done")
    return f"{float(late) * 1000:.0f} ms"


def due_together(site: Installation, count: int) -> str:
    schedule(site, ['cron = "0 0 1 1 *"'] * 10_000)
    site.serve()
    sleep(3)
    schedule(site, [f'cron = "{(int(time()) + 15) % 60} * * * * *"'] * count)
    while int(site.sql("select count(*) from done")) < count:
        sleep(1)
    return f"{float(site.sql('select max(payload::float) from done')):.2f} s"


def idle_schedulers(site: Installation, count: int) -> str:
    schedule(site, ['cron = "0 0 1 1 *"'] * count)
    site.serve()
    sleep(5)
    query = "select pid from pg_stat_activity where application_name ~ '^backroom node'"
    before = site.cpu_seconds(backends := site.sql(query).split())
    sleep(20)
    return f"{(site.cpu_seconds(backends) - before) * 50:.1f} ms of CPU a second"


def scheduler_page(path: str, site: Installation, count: int) -> str:
    schedule(site, [f'cron = "{n % 60} {n // 60 % 24} * * *"' for n in range(count)])
    site.serve()
    return page(site, path)


def idle(site: Installation, count: int) -> str:
    declare(site, others=count - 1)
    site.serve()
    # Each of the engine's statements is a transaction. The counters lag by up to ten seconds.
    commits = f"select xact_commit from pg_stat_database where datname = '{site.name}'"
    sleep(12)
    before = int(psql(SERVER, commits))
    sleep(20)
    queries = (int(psql(SERVER, commits)) - before) / 20
    connections = psql(
        SERVER, f"select count(*) from pg_stat_activity where datname = '{site.name}' and usename is not null"
    )
    return f"{queries:.0f} queries/s, {connections} connections, {site.peak_megabytes()} MB"


def fall_due(site: Installation, count: int) -> str:
    declare(site)
    fill(site, count, run_at="now() + '1h'")
    site.sql("update backroom.delayed_items set run_at = now(); vacuum backroom.delayed_items")
    return run_node(site, count)


def drain_http(site: Installation, count: int, size: int = 100) -> str:
    class Receiver(asyncio.Protocol):
        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            assert isinstance(transport, asyncio.Transport)
            self.transport = transport

        def data_received(self, data: bytes) -> None:
            if data.endswith(b"}"):
                self.transport.write(b"HTTP/1.1 204 No Content\r\n\r\n")

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(Receiver, "127.0.0.1", 0))
    Thread(target=loop.run_forever, daemon=True).start()
    return drain(site, count, f'http = "http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"', size)


def mend(verb: str, site: Installation, count: int) -> str:
    drain(site, count, FAIL)
    site.call(f"{API}/disable", "")
    return rate(count, lambda: site.cli("queue-processor", verb, "p", "--all"))


def page(site: Installation, path: str) -> str:
    site.sql("vacuum analyze")
    site.sign_in()
    return f"{median(timed(lambda: site.call(path)) for _ in range(9)) * 1000:.0f} ms"


def landing_page(site: Installation, count: int) -> str:
    declare(site, others=count - 1)
    site.serve()
    return page(site, "/queue-processors")


def items_page(state: str, site: Installation, count: int) -> str:
    if state == "broken":
        drain(site, count, FAIL)
    else:
        declare(site)
        fill(site, count)
        site.serve("--node-type", "WebUser")
    return page(site, f"/queue-processors/p/{state}-items")


def take_files(site: Installation, files: int, rows: int, node_type: str) -> str:
    """The time includes the three seconds in which a file must not change."""
    with TemporaryDirectory() as inbox:
        for number in range(files):
            with Path(inbox, f"{number}.csv").open("w") as file:
                file.write("id,customer,country,total,note\n")
                file.writelines(
                    f"{number}-{n},customer-{n % 9973},DE,{n % 500}.50,order {n}\n" for n in range(rows)
                )
        site.apply(f"""[activity.a]\n{RECORD}\n[queue_processor.p]\nactivity = "a"\nnode_type = "{node_type}"
            [listener.l]\ndirectory = "{inbox}"\nqueue_processor = "p"\nmax_backlog = 100000000""")
        site.serve("--allow-folder", inbox)
        taken = f"select items = {files * rows} from backroom.listeners"
        speed = rate(files * rows, lambda: site.until(taken))
        return f"{speed}, {site.peak_megabytes()} MB"


def take_rows(node_type: str, site: Installation, count: int) -> str:
    return take_files(site, 1, count, node_type)


def take_small_files(site: Installation, count: int) -> str:
    return take_files(site, count, 1, "BackgroundProcessing")


CASES: list[tuple[str, int, Callable[[Installation, int], str]]] = [
    ("Queue from SQL, 1,000 a call", 100_000, enqueue_sql),
    ("Queue from the command line, `-`", 100_000, enqueue_cli),
    ("Queue over REST, 1,000 a call", 100_000, partial(enqueue_rest, 1000)),
    ("Queue over REST, one a call, one client", 500, partial(enqueue_rest, 1)),
    ("Run SQL that inserts a row", 200_000, drain),
    ("Run it with 10,000 keys", 200_000, partial(drain, keys=10_000)),
    ("Run it with one key", 5_000, partial(drain, keys=1)),
    ("Run it on 10 kB payloads", 5_000, partial(drain, size=10_000)),
    ("Run it on 1 MB payloads", 100, partial(drain, size=1_000_000)),
    ("Run it on 16 MB payloads", 5, partial(drain, size=16_000_000)),
    ("Run it with one payload in 50,000 of 16 MB", 100_000, among_large),
    ("Run it beside a million scheduled for tomorrow", 100_000, beside_tomorrow),
    ("Start the first of items that fall due together", 100_000, first_due),
    ("Run it on items that fall due together", 100_000, fall_due),
    ("Run SQL that always fails", 10_000, partial(drain, activity=FAIL)),
    ("Run HTTP, to a Python receiver", 20_000, drain_http),
    ("Run HTTP on 16 MB payloads", 5, partial(drain_http, size=16_000_000)),
    ("Requeue all from the command line", 10_000, partial(mend, "requeue")),
    ("Remove all from the command line", 10_000, partial(mend, "remove")),
    ("Idle, with this many processors", 100, idle),
    ("Apply this many schedulers", 1_000, apply_schedulers),
    ("Start a run among this many schedulers, p99", 1_000, run_lateness),
    ("Start the last of this many schedulers due together, among 10,000", 100, due_together),
    ("Idle, with this many schedulers", 1_000, idle_schedulers),
    ("Listen: the rows of one CSV file, with no node running them", 1_000_000, partial(take_rows, "Absent")),
    ("Listen: the same, while the node runs them", 200_000, partial(take_rows, "BackgroundProcessing")),
    ("Listen: files of one row", 5_000, take_small_files),
    ("Console, list of this many schedulers", 1_000, partial(scheduler_page, "/job-schedulers")),
    ("Console, week of this many schedulers", 1_000, partial(scheduler_page, "/schedule-timeline?range=7d")),
    ("Console, list of this many processors", 100, landing_page),
    ("Console, ready items", 100_000, partial(items_page, "ready")),
    ("Console, broken items", 10_000, partial(items_page, "broken")),
]


def main(program: str, word: str = "") -> None:
    print("| Case | Size | At that size | At ten times it |\n|---|--:|--:|--:|")
    for name, size, case in CASES:
        if word in name:
            results = []
            for count in size, size * 10:
                with closing(Installation(program)) as site:
                    results.append(case(site, count))
            print(f"| {name} | {size:,} | {' | '.join(results)} |", flush=True)


main(*sys.argv[1:])

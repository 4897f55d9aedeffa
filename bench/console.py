"""Times the console on a large installation: console.py PROGRAM [SCALE].

It prints Markdown tables. SCALE, such as 0.1, shrinks the installation for a quick look.
"""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from random import random
from statistics import mean, median, quantiles, stdev
from threading import Event, Thread
from time import monotonic as now
from time import sleep

from installation import Installation, fill, timed

# It is drained while it is measured, and passes ten million on the way.
READY, BROKEN = 16_000_000, 1_000_000
LOADS = 60
WINDOWS, WINDOW_SECONDS = 12, 2.0
RULES = """[activity.a]
sql = "insert into done values ($1)"
[queue_processor.p]
activity = "a"
[queue_processor.b]
activity = "a"
enabled = false"""

Poll = tuple[str, dict[str, object], int]

# Each page, with what a browser asks for while it is open and every how many seconds.
PAGES: dict[str, list[Poll]] = {
    "/overview": [("list-causes", {"limit": 5}, 2)],
    "/queue-processors": [],
    "/queue-processors/p": [
        ("get-data-flow", {"processor": "p"}, 2),
        ("get-chart", {"processor": "p", "range": "5m"}, 5),
    ],
    "/queue-processors/p/ready-items": [("find-items", {"processor": "p", "limit": 50}, 3)],
    "/queue-processors/p/processed-items": [("list-history", {"processor": "p", "limit": 50}, 3)],
    "/queue-processors/b/broken-items": [
        ("list-causes", {"processor": "b", "limit": 10}, 1),
        ("find-items", {"processor": "b", "state": "broken", "limit": 50}, 1),
    ],
    "/broken-items": [("list-causes", {"limit": 10}, 1), ("find-items", {"state": "broken", "limit": 50}, 1)],
    "/queue-processors/b/items/7": [("get-item", {"processor": "b", "id": 7}, 1)],
    "/nodes": [("list-nodes", {"limit": 50}, 2)],
    "/alerts": [("list-alerts", {"limit": 50}, 2)],
}
OTHER_PAGES = [
    "/queue-processors/p?range=30d",
    "/queue-processors/p/scheduled-items",
    "/queue-processors/p/blocked-items",
    "/queue-processors/p/rule",
    "/bulk-actions/new?action=requeue&state=broken&processor=b",
    "/bulk-actions/new?action=remove&state=broken&processor=b",
    "/bulk-actions/new?action=remove&state=ready&processor=p",
    "/traces",
    "/administration",
]
SEARCHES = [
    "p/items?search=n=-1",
    "p/items?search=nowhere",
    "p/items?search=key:none",
    "b/broken-items?search=error:none",
    "b/broken-items?search=id:7",
]


def prepare(site: Installation, scale: float) -> None:
    site.apply(RULES)
    # Each has a key of its own, which it blocks. Half have one cause, and the others two more.
    fill(site, int(BROKEN * scale), keys=BROKEN, processor="b")
    site.sql("""with failed as (delete from backroom.ready_items returning *), blocked as (
            insert into backroom.blocked_keys select processor_id, key, slot, id, false from failed
        )
        insert into backroom.broken_items (id, queued_at, run_at, place, processor_id, size, attempts,
            revision, slot, key, origin, payload, error)
        select id, queued_at, run_at, position, processor_id, size, 3, 0, slot, key, origin, payload,
            format(case id % 4 when 1 then 'HTTP 503 Service Unavailable: request %s'
                when 2 then 'no customer %s' else 'order %s timed out' end, id)
        from failed""")
    fill(site, int(READY * scale))
    site.sql("vacuum analyze; checkpoint")


class Tabs:
    """Twenty tabs, as the server sees them: an event stream each, and their pages' requests."""

    def __init__(self, site: Installation) -> None:
        self.site = site

    @contextmanager
    def open(self) -> Iterator[None]:
        closed = Event()
        threads = [Thread(target=self.follow, args=(polls, closed)) for polls in [*PAGES.values()] * 2]
        for thread in threads:
            thread.start()
        yield
        closed.set()
        for thread in threads:
            thread.join()

    def follow(self, polls: list[Poll], closed: Event) -> None:
        headers = {**self.site.headers, "Content-Type": "application/json"}
        stream, calls = HTTPConnection(self.site.address), HTTPConnection(self.site.address)
        stream.request("GET", "/console/events", headers=headers)
        events, tick = stream.getresponse(), int(random() * 60)
        while events.readline() and events.readline() and not closed.is_set():
            tick += 1
            for operation, request, every in polls:
                if tick % every == 0:
                    calls.request(
                        "POST",
                        "/console/call",
                        json.dumps({"operation": operation, "request": json.dumps(request)}),
                        headers,
                    )
                    assert calls.getresponse().read().startswith(b'{"Ok"')
        stream.close()


def engine_rate(site: Installation) -> float:
    query = "select processed, extract(epoch from now()) from backroom.current_totals order by 1 desc limit 1"
    rows = site.sql(f"{query};\nselect from pg_sleep({WINDOW_SECONDS});\n{query}").split()
    (before, start), (after, end) = (map(float, row.split("|")) for row in rows)
    return (after - before) / (end - start)


def engine_loss(site: Installation, tabs: Tabs) -> str:
    alone, watched = [], []
    for _ in range(WINDOWS):
        alone.append(engine_rate(site))
        with tabs.open():
            watched.append(engine_rate(site))
    assert min(alone + watched) > 0, "the queue ran dry"
    losses = [1 - with_tabs / without for with_tabs, without in zip(watched, alone, strict=True)]
    spread = stdev(losses) / WINDOWS**0.5
    return f"{1 - mean(watched) / mean(alone):.1%} ± {spread:.1%} of {mean(alone):,.0f}/s"


def first_load(site: Installation, encoding: str) -> int:
    page = site.call("/overview")
    assets = set(re.findall(rb'(?:href|src)="(/[^"]+\.(?:css|js|wasm|svg))"', page))
    assert len(assets) == 4, assets
    total = 0
    for path in [b"/overview", *assets]:
        site.http.request("GET", path.decode(), headers={**site.headers, "Accept-Encoding": encoding})
        response = site.http.getresponse()
        sent = response.read()
        assert len(sent) < 1000 or response.headers["Content-Encoding"] == encoding
        total += len(sent)
    return total


def requeue(site: Installation) -> str:
    cause = json.loads(site.call("/api/v1/causes"))["items"][0]
    start = now()
    action = json.loads(
        site.call(
            "/api/v1/queue-processors/b/broken-items/requeue", json.dumps({"filter": {"cause": cause["id"]}})
        )
    )
    while action["status"] == "running":
        sleep(0.1)
        action = json.loads(site.call(f"/api/v1/bulk-actions/{action['id']}"))
    assert action["count"] == cause["count"]
    return f"| Requeue {action['count']:,} by cause | {now() - start:.1f} s |"


def main(program: str, scale: str = "1") -> None:
    with closing(Installation(program)) as site:
        prepare(site, float(scale))
        site.serve()
        site.sign_in()
        tabs, times = Tabs(site), {path: list[float]() for path in [*PAGES, *OTHER_PAGES]}
        print("| Case | Result |\n|---|--:|")
        with tabs.open():
            for _ in range(LOADS):
                for path, taken in times.items():
                    taken.append(timed(partial(site.call, path)) * 1000)
            searches = [
                timed(partial(site.call, f"/api/v1/queue-processors/{path}")) for path in SEARCHES * 2
            ]
            left = json.loads(site.call("/api/v1/queue-processors/p"))["ready"]
            print(f"| Slowest first answer of a search | {max(searches):.2f} s |")
            print(f"| Ready items left after the pages and searches | {left:,} |", flush=True)
        print(f"| The engine's loss to twenty tabs | {engine_loss(site, tabs)} |", flush=True)
        with tabs.open():
            print(requeue(site))
        for encoding in "br", "gzip":
            print(f"| First load, with `{encoding}` | {first_load(site, encoding) / 1000:.0f} kB |")
        print("\n| Page | Median | p95 |\n|---|--:|--:|")
        for path, taken in times.items():
            p95 = quantiles(taken, n=20, method="inclusive")[-1]
            print(f"| `{path}` | {median(taken):.0f} ms | {p95:.0f} ms |")


main(*sys.argv[1:])

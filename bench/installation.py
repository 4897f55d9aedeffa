"""A scratch database with the `backroom` binary on it, for the benchmarks of it."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from time import monotonic as now
from urllib.parse import urlsplit

SERVER = os.environ["DATABASE_URL"]


def psql(url: str, statements: str) -> str:
    command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", url]
    return subprocess.run(
        command, input=statements, stdout=subprocess.PIPE, text=True, check=True
    ).stdout.strip()


class Installation:
    def __init__(self, program: str) -> None:
        self.program, self.name = program, f"interfaces_{os.getpid()}"
        self.url = urlsplit(SERVER)._replace(path=f"/{self.name}").geturl()
        self.env = {**os.environ, "DATABASE_URL": self.url, "BACKROOM_LOG": "error"}
        self.node: subprocess.Popen[str] | None = None
        psql(SERVER, f"create database {self.name}")
        self.sql("create table done (payload jsonb)")
        self.token = self.cli("token", "create", "bench", "--role", "operator")

    def close(self) -> None:
        if self.node:
            self.node.terminate()
            self.node.wait()
        psql(SERVER, f"drop database {self.name} with (force)")

    def sql(self, statements: str) -> str:
        return psql(self.url, statements)

    def cli(self, *arguments: str, stdin: str = "") -> str:
        command = [self.program, *arguments]
        ran = subprocess.run(
            command, input=stdin, env=self.env, stdout=subprocess.PIPE, text=True, check=True
        )
        return ran.stdout.strip()

    def apply(self, rules: str) -> None:
        with tempfile.NamedTemporaryFile("w") as file:
            Path(file.name).write_text(rules)
            self.cli("apply", file.name)

    def serve(self, *options: str) -> None:
        command = [self.program, "serve", "--listen", "127.0.0.1:0", *options]
        self.node = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True)
        assert self.node.stdout
        self.address = urlsplit(self.node.stdout.readline().split()[-1]).netloc
        self.http = HTTPConnection(self.address)
        self.headers = {"Authorization": f"Bearer {self.token}"}

    def sign_in(self) -> None:
        link = self.cli("user", "invite", "--role", "operator", "--url", "")
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        self.http.request("POST", link, "name=bench&password=a+long+enough+phrase", form)
        with self.http.getresponse() as response:
            self.headers["Cookie"] = response.headers["Set-Cookie"].split(";")[0]

    def call(self, path: str, body: str | None = None) -> bytes:
        self.http.request("GET" if body is None else "POST", path, body and body.encode(), self.headers)
        response = self.http.getresponse()
        reply = response.read()
        assert response.status < 300, reply
        return reply

    def until(self, query: str) -> None:
        self.sql(
            f"do $$ begin while ({query}) is not true loop commit; perform pg_sleep(0.05); end loop; end $$"
        )

    def until_idle(self) -> None:
        """Waits until no item is ready or blocked."""
        # Probing from the top costs the same however many deleted rows lie below.
        self.sql("""do $$ begin
            while (select max(position) from backroom.ready_items where processor_id = 1) is not null
                or exists (select from backroom.blocked_keys where behind is null)
                or exists (select from backroom.delayed_items where not parked and run_at <= now())
            loop commit; perform pg_sleep(0.01); end loop;
        end $$""")

    def cpu_seconds(self, backends: list[str]) -> float:
        """Of the node, and of these PostgreSQL processes, which must be on this machine."""
        assert self.node
        threads = (
            stat
            for pid in [self.node.pid, *backends]
            for stat in Path(f"/proc/{pid}").glob("task/*/schedstat")
        )
        return sum(int(stat.read_text().split()[0]) for stat in threads) / 1e9

    def peak_megabytes(self) -> int:
        assert self.node
        status = Path(f"/proc/{self.node.pid}/status").read_text()
        return round(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6)


def timed(work: Callable[[], object]) -> float:
    start = now()
    work()
    return now() - start


def rate(count: int, work: Callable[[], object]) -> str:
    return f"{float(f'{count / timed(work):.3g}'):,g}/s"


def row(name: str, result: str) -> None:
    print(f"| {name} | {result} |", flush=True)


def fill(
    site: Installation, count: int, size: int = 100, keys: int = 0, run_at: str = "null", processor: str = "p"
) -> None:
    site.sql(f"""select count(*) from (
        select backroom.enqueue_many('{processor}',
            array_agg(json_build_object('n', n, 'pad', repeat('x', {size - 25}))),
            keys => array_agg((n % nullif({keys}, 0))::text), run_at => {run_at})
        from generate_series(0, {count - 1}) n group by n / {max(1, min(1000, 10**7 // size))} order by min(n)
    ) batches""")

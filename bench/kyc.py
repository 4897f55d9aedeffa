"""Times the KYC application's policy update, and checks its result: kyc.py PROGRAM [CASES]."""

import json
import sys
from contextlib import closing
from functools import partial
from statistics import median
from time import sleep

from installation import Installation, rate, row, timed

API = "/api/v1/kyc"
ANSWERS = "jsonb_build_object('address', case_id, 'birth-date', 'x', 'purpose', customer)"
FINGERPRINT = """select md5(string_agg(own::text || version, '' order by case_id))
    from (select case_id, hash, asked, answers from kyc.questionnaires) own
    join backroom.cases on id = case_id where resolved_at is not null"""


def until_empty(site: Installation) -> None:
    site.until(
        "select pg_sleep(0.2) is not null and not exists (select from backroom.items where state = 'ready')"
    )


def publish(site: Installation, add: list[str], remove: list[str]) -> None:
    items = [{"id": name, "kyc_type": "More", "question": f"What of {name}?"} for name in add]
    site.call(f"{API}/regulations", json.dumps({"items": items, "remove": remove, "reason": "A benchmark"}))
    site.cli("job-scheduler", "run", "KYCWatchDog")


def until_current(site: Installation) -> None:
    site.until("select seen_version = (select max(version) from kyc.stacks) from kyc.watchdog")
    site.until("""select pg_sleep(0.2) is not null
        and not exists (select from backroom.items where processor in ('SPU Master', 'SPU Core'))""")
    assert json.loads(site.call(f"{API}/roll-out"))["behind"] == 0


def fill(site: Installation, count: int) -> None:
    """A tenth are past collecting their answers, and one more in a hundred is resolved."""
    total = count + count // 100
    site.sql(f"""insert into kyc.countries values ('XA', 'Northland', 'low');
        select count(backroom.create_case('due-diligence',
            jsonb_build_object('customer', 'C' || n, 'name', 'Sample ' || n, 'country', 'XA')))
        from generate_series(1, {total}) n""")
    row(f"Open {total:,} cases, with their questionnaires", rate(total, lambda: until_empty(site)))
    site.sql(f"""analyze;
        select count(kyc.save_answers(case_id, {ANSWERS})) from kyc.questionnaires;
        select count(backroom.advance_case(case_id)) from kyc.questionnaires where number <= {count // 10};
        select count(backroom.resolve_case(case_id)) from kyc.questionnaires where number > {count}""")
    until_empty(site)
    site.sql("vacuum analyze")


def main(program: str, size: str = "100000") -> None:
    count = int(size)
    print("| Case | Result |\n|---|--:|")
    with closing(Installation(program)) as site:
        site.serve("--app", "kyc")
        fill(site, count)
        resolved = site.sql(FINGERPRINT)
        publish(site, ["first"], [])
        speed = rate(count, lambda: until_current(site))
        row(
            f"Update {count:,} cases, of which a tenth go back a stage",
            f"{speed}, {site.peak_megabytes()} MB",
        )

        publish(site, ["second"], ["purpose"])
        while (state := json.loads(site.call(f"{API}/roll-out")))["current"] < count // 4:
            sleep(count / 50_000)
        assert site.node and state["behind"] > 0
        site.node.kill()
        site.node.wait()
        site.serve("--app", "kyc")
        publish(site, ["purpose"], [])
        row("Again, after a kill and a second change part-way", rate(count, lambda: until_current(site)))
        whole = site.sql(f"""select count(*) from kyc.open_questionnaires
            where hash = (select hash from kyc.latest_stack) and missing = 2 and stage = 'Collect'
                and answers = {ANSWERS}""")
        assert int(whole) == count and site.sql(FINGERPRINT) == resolved
        row("Cases on the latest hash with every answer", f"{int(whole):,}")

        site.sign_in()
        for path in (
            "/kyc",
            "/kyc?search=none",
            "/kyc/customers/C7",
            "/kyc/cases/DD-7",
            "/kyc/countries",
            "/kyc/roll-out",
        ):
            row(f"`{path}`", f"{median(timed(partial(site.call, path)) for _ in range(9)) * 1000:.0f} ms")


main(*sys.argv[1:])

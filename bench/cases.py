"""Times cases and service levels: cases.py PROGRAM [OPEN CASES]. It prints a Markdown table."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from statistics import median

from installation import Installation, rate, row, timed

RULES = """
[sla.soon]
deadline = { after = "3s", urgency = 10 }
[sla.later]
deadline = { after = "30d", urgency = 10 }
[[case_type.quick.stage]]
name = "Do"
steps = [{ assignment = "Do it", workbasket = "team", sla = "soon" }]
[[case_type.slow.stage]]
name = "Do"
steps = [{ assignment = "Do it", workbasket = "team", sla = "later" }]
[[case_type.parent.stage]]
name = "Wait"
steps = [{ create_children = { type = "slow", for_each = "parts" } }, { wait = { children = "all" } }]
"""
PAGES = [
    "/overview",
    "/cases",
    "/cases?search=customer+%3D+none",
    "/cases/SLOW-500",
    "/work?holder=workbasket:team",
    "/service-levels",
]


def until_counted(site: Installation, kind: str, part: str, count: int) -> None:
    tallies = f"backroom.current_tallies where kind = '{kind}' and part = '{part}'"
    site.until(f"select sum(count) >= {count} from {tallies}")


def create(site: Installation, kind: str, count: int) -> None:
    data = "jsonb_build_object('customer', 'customer-' || n, 'total', n % 977)"
    site.sql(f"select count(backroom.create_case('{kind}', {data})) from generate_series(1, {count}) n")


def copy_first_case(site: Installation, first: int, last: int) -> None:
    """Each copy has its assignment, its clock and its timer."""
    site.sql(f"""
        insert into backroom.case_records
            (number, id, type_version, depth, type, status, stage, stages_entered, data)
        select n, 'SLOW-' || n, type_version, depth, type, status, stage, stages_entered,
            data || jsonb_build_object('total', n)
        from backroom.case_records, generate_series({first}, {last}) n where number = 1;
        insert into backroom.case_steps
            (case_number, flow, place, urgency, is_ready, kind, name, holder, may_cancel)
        select n, flow, place, urgency, is_ready, kind, name, holder, may_cancel
        from backroom.case_steps, generate_series({first}, {last}) n where case_number = 1;
        with clock as (select to_jsonb(own) as given from backroom.case_clocks own where case_number = 1)
        select count(backroom.start_clock('SLOW-' || n, given || jsonb_build_object('case_number', n)))
        from clock, generate_series({first}, {last}) n""")


def many_cases(site: Installation, total: int) -> None:
    count = total // 10
    row(f"Create {count:,} from SQL", rate(count, lambda: create(site, "slow", count)))
    site.serve()
    row("Start them", rate(count, lambda: until_counted(site, "clock", "on_time", count)))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda n: copy_first_case(site, n * count + 1, (n + 1) * count), range(1, 10)))
    site.until("select not exists (select from backroom.tally_changes)")
    site.sql(f"select setval('backroom.case_records_number_seq', {total}); vacuum analyze")

    create(site, "quick", 100)
    until_counted(site, "clock", "late", 100)
    late = site.sql("""select extract(epoch from max(at - deadline_at)) from backroom.case_clocks
        join backroom.case_history using (case_number) where standing = 'late' and actor = 'sla:soon'""")
    row(f"The latest of 100 milestones, among {total:,} open cases", f"{float(late) * 1000:.0f} ms")

    site.sign_in()
    for path in PAGES:
        times = [timed(partial(site.call, path)) * 1000 for _ in range(20)]
        row(f"`{path}`, median and slowest of 20", f"{median(times):.0f} ms, {max(times):.0f} ms")

    site.sql(f"""update backroom.delayed_items set run_at = now()
        where id in (select timer from backroom.case_clocks where case_number <= {count})""")
    speed = rate(count, lambda: until_counted(site, "clock", "late", count + 100))
    row(f"{count:,} deadlines that fall due together", f"{speed}, {site.peak_megabytes()} MB")


def children(site: Installation, count: int) -> None:
    site.serve()
    site.sql(f"""select backroom.create_case('parent', jsonb_build_object('parts', jsonb_agg(n)))
        from generate_series(1, {count}) n""")
    until_counted(site, "clock", "on_time", count)
    site.sql("select count(backroom.resolve_case(id)) from backroom.cases where type = 'slow'")
    speed = rate(count, lambda: until_counted(site, "case", "resolved", count + 1))
    row(f"End the {count:,} children that a parent waits for", speed)


def main(program: str, total: str = "1000000") -> None:
    print("| Case | Result |\n|---|--:|")
    for measure, size in (children, 1_000), (children, 10_000), (many_cases, int(total)):
        with closing(Installation(program)) as site:
            site.apply(RULES)
            measure(site, size)


main(*sys.argv[1:])

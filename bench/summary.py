"""The table that `compare` prints: summary.py SCENARIO, with one JSON line a run on standard input."""

import json
import sys
from statistics import median

# The figure that each scenario is judged by, and its unit.
RATE = ("jobs_per_s", "jobs/s")
FIGURES = {
    "drain": RATE,
    "bulk": RATE,
    "single": RATE,
    "latency": ("p50_ms", "ms at p50"),
    "pinned": ("p99_ms", "ms at p99"),
    "steady": ("p99_ms", "ms at p99"),
}


def main(scenario: str) -> None:
    key, unit = FIGURES[scenario]
    is_rate = FIGURES[scenario] == RATE
    best, digits = (max, 0) if is_rate else (min, 2)

    runs: dict[str, list[float | None]] = {}
    for result in map(json.loads, sys.stdin):
        runs.setdefault(result["peer"], []).append(result.get(key))

    print(f"{scenario + ', ' + unit:<20}{'median':>12}{'best':>12}{'runs':>10}")
    medians, bests = {}, {}
    for peer, attempts in runs.items():
        figures = [figure for figure in attempts if figure is not None]
        cells = f"{'failed':>12}{'':>12}"
        if figures:
            medians[peer], bests[peer] = median(figures), best(figures)
            cells = f"{medians[peer]:>12,.{digits}f}{bests[peer]:>12,.{digits}f}"
        print(f"{peer:<20}{cells}{f'{len(figures)} of {len(attempts)}':>10}")

    print()
    for label, by_peer in ("median", medians), ("best run", bests):
        ours = by_peer.pop("backroom", None)
        if ours and by_peer:
            fastest = best(by_peer, key=by_peer.__getitem__)
            ratio = ours / by_peer[fastest] if is_rate else by_peer[fastest] / ours
            print(f"By {label}, Backroom is {ratio:.2f} times as fast as the fastest peer, {fastest}.")

    if None in runs["backroom"]:
        sys.exit("error: a run of Backroom failed; its message is above.")


if __name__ == "__main__":
    main(sys.argv[1])

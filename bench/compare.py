"""Runs Herald and its peers in turn, prints tables of medians, and draws them in build/bench.

The peers come from conda-forge, into $PEERS or ~/.cache/herald-peers. Traffic stays on loopback.
"""

import argparse
import math
import time
from dataclasses import dataclass
from statistics import geometric_mean, median

import libraries
import plots
from libraries import TITLES, Library


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    ranks: int = 2
    scale: int = 1
    program: str = "rows"


ROWS = [
    Row("latency_8", "µs"),
    Row("beside_waiters", "µs"),
    Row("latency_4k", "µs"),
    Row("latency_64k", "µs"),
    Row("rate", "M/s"),
    Row("bandwidth", "GB/s"),
    Row("allreduce_8", "µs"),
    Row("allreduce_1m", "µs"),
    Row("strided", "µs"),
    Row("crowded", "µs", ranks=8),
    Row("threaded_rate", "M/s"),
    Row("startup", "ms"),
    Row("deep_match", "µs"),
    Row("busy_receiver", "ms"),
    Row("busy_target", "ms"),
    Row("idle_cpu", "%"),
]
TCP_ROWS = [row for row in ROWS if row.name in ("latency_8", "latency_64k", "rate", "bandwidth")]
LIMITS = {"latency_8": Row("line_trip", "µs"), "bandwidth": Row("memcpy_pair", "GB/s")}
GROWING = [
    (Row("deep_match", "µs"), Row("deep_match", "µs", scale=10)),
    (Row("communicators", "µs"), Row("communicators", "µs", scale=10)),
    (Row("crowded", "µs", ranks=8), Row("crowded", "µs", ranks=80)),
    (Row("startup", "ms", ranks=8), Row("startup", "ms", ranks=80)),
]
SHMEM_ROWS = [
    Row(name, unit, program="shmem_rows")
    for name, unit in [
        ("put_latency", "µs"),
        ("get_latency", "µs"),
        ("put_rate", "M/s"),
        ("put_bandwidth", "GB/s"),
        ("fetch_add", "µs"),
        ("barrier", "µs"),
        ("reduction", "µs"),
        ("random_updates", "M/s"),
    ]
]
# The amounts of each step of patterns.cpp.
PATTERNS = {
    "exchange": [8, 1 << 10, 16 << 10, 128 << 10, 2 << 20],
    "synchronous": [8],
    "persistent": [4 << 10],
    "matched_probe": [256],
    "self": [8],
    "columns": [256 << 10],
    "broadcast": [8, 64 << 10],
    "gather": [1 << 10],
    "scatter": [64 << 10],
    "allgather": [8, 32 << 10],
    "alltoall": [8, 64 << 10],
    "reduce": [8, 1 << 20],
    "allreduce": [8, 8 << 10, 1 << 20],
    "iallreduce": [8],
    "reduce_scatter": [8 << 10],
    "fence": [8, 64 << 10],
    "post_and_start": [8],
    "lock": [8],
    "late": [500, 5000],
}
UNITS = [(20, "MiB"), (10, "KiB"), (0, "B")]
PARTS = ["patterns", "rows", "tcp", "libfabric", "sizes", "growth", "openshmem"]


def measure(library: Library, row: Row) -> float:
    """Returns NaN for a job that fails."""
    start = time.monotonic()
    output = library.run(row.ranks, row.program, row.name, str(row.scale))
    if not output:
        return math.nan
    return 1e3 * (time.monotonic() - start) if row.name == "startup" else float(output.split()[-1])


def middle(figures: list[float]) -> float:
    return math.nan if any(map(math.isnan, figures)) else median(figures)


def lead(ours: list[float], peers: list[list[float]], more_is_better: bool) -> float:
    """The median of the rounds' ratios, against the peer with the best median."""
    working = [each for each in peers if not math.isnan(middle(each))]
    if not working:
        return math.nan
    best = max(working, key=median) if more_is_better else min(working, key=median)
    ratio = middle([mine / theirs for mine, theirs in zip(ours, best)])
    return ratio if more_is_better else 1 / ratio


def print_line(*cells: str | float) -> None:
    words = [each if isinstance(each, str) else plots.rounded(each) for each in cells]
    print(
        "| " + " | ".join("failed" if each == "nan" else each for each in words) + " |", flush=True
    )


def print_heading(*titles: str) -> None:
    print()
    print_line(*titles)
    print("|---" * len(titles) + "|")


def compare_rows(rivals: list[Library], rows: list[Row], rounds: int, name: str) -> None:
    """Herald comes last. The machine's limit is measured in the same rounds as its row."""
    print_heading("Row", *(TITLES[each.name] for each in rivals), "Lead", "Limit")
    leads = {}
    for row in rows:
        limit = LIMITS.get(row.name) if name == "rows" else None
        jobs = [(each, row) for each in rivals] + ([(rivals[-1], limit)] if limit else [])
        table = [[measure(*job) for job in jobs] for _ in range(rounds)]
        columns = [list(each) for each in zip(*table)]
        limit_cell: str | float = middle(columns.pop()) if limit else ""
        leads[row.name] = lead(columns[-1], columns[:-1], row.unit.endswith("/s"))
        print_line(f"{row.name} ({row.unit})", *map(middle, columns), leads[row.name], limit_cell)
    if known := {row: each for row, each in leads.items() if not math.isnan(each)}:
        plots.draw_leads(known, libraries.BUILD / f"bench/{name}.svg")


def label_of(step: str, amount: int) -> str:
    if step == "late":
        return f"late by {amount:,} µs"
    size, unit = next((amount >> bits, unit) for bits, unit in UNITS if amount >> bits)
    return f"{step}, {size} {unit}"


def compare_patterns(rivals: list[Library], rounds: int, ranks: int) -> None:
    """Each job runs all the steps."""
    steps = [(step, amount) for step, amounts in PATTERNS.items() for amount in amounts]
    arguments = [f"{step}:{amount}" for step, amount in steps]
    runs: list[list[list[float]]] = [[] for _ in rivals]
    for _ in range(rounds):
        for own, each in zip(runs, rivals):
            words = (each.run(ranks, "patterns", *arguments) or "").split()
            own.append([float(word) for word in words[1::2]] or [math.nan] * len(steps))
    print_heading("Step (µs)", *(TITLES[each.name] for each in rivals), "Lead")
    leads = {}
    for line, step in enumerate(steps):
        columns = [[run[line] for run in own] for own in runs]
        label = label_of(*step)
        leads[label] = lead(columns[-1], columns[:-1], more_is_better=False)
        print_line(label, *map(middle, columns), leads[label])
    if known := {label: each for label, each in leads.items() if not math.isnan(each)}:
        print_line("Geometric mean", *[""] * len(rivals), geometric_mean(known.values()))
        plots.draw_leads(known, libraries.BUILD / "bench/patterns.svg")


def compare_sizes(rivals: list[Library], rounds: int) -> None:
    runs: dict[str, list[list[list[float]]]] = {TITLES[each.name]: [] for each in rivals}
    for _ in range(rounds):
        for each in rivals:
            output = each.run(2, "sizes")
            if output is None:
                raise SystemExit(f"compare: sizes has failed on {TITLES[each.name]}")
            lines = output.splitlines()[1:]
            runs[TITLES[each.name]].append([list(map(float, line.split())) for line in lines])
    print_heading("Bytes", "Lead in latency", "In bandwidth", "In bandwidth both ways")
    curves: dict[str, list[list[float]]] = {title: [] for title in runs}
    for line, (size, *_) in enumerate(runs["Herald"][0]):
        leads = []
        for column in (1, 2, 3):
            *peers, ours = ([run[line][column] for run in each] for each in runs.values())
            leads.append(lead(ours, peers, column > 1))
        print_line(f"{size:,.0f}", *leads)
        for title, own in runs.items():
            curves[title].append([median(run[line][i] for run in own) for i in range(3)])
    plots.draw_sizes(curves, libraries.BUILD / "bench/sizes.svg")


def show_growth(herald: Library, rounds: int) -> None:
    print_heading("Row", "Usual", "Ten times that", "Ratio")
    for usual, larger in GROWING:
        few, many = (
            middle([measure(herald, row) for _ in range(rounds)]) for row in (usual, larger)
        )
        print_line(f"{usual.name} ({usual.unit})", few, many, many / few)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; or a row")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--ranks", type=int, default=2, help="for the patterns; default: 2")
    parser.add_argument(
        "--peers", default=",".join(libraries.PACKAGES), help="default: %(default)s"
    )
    options = parser.parse_args()
    parts, peers = options.parts or PARTS, options.peers.split(",")
    unknown = set(parts) - {*PARTS, *(row.name for row in ROWS)} | set(peers) - {
        *libraries.PACKAGES
    }
    if unknown:
        parser.error(f"there is no {min(unknown)!r}")
    if min(options.rounds, options.ranks) < 1:
        parser.error("--rounds and --ranks must be at least 1")

    rivals = [libraries.find(name, over_tcp=False) for name in [*peers, "herald"]]
    for each in rivals:
        each.build("rows")
    if "patterns" in parts:
        for each in rivals:
            each.build("patterns")
        compare_patterns(rivals, options.rounds, options.ranks)
    if rows := [row for row in ROWS if "rows" in parts or row.name in parts]:
        compare_rows(rivals, rows, options.rounds, "rows")
    if "tcp" in parts:  # Intel MPI is held to shared memory here.
        names = [each.name for each in rivals if each.name != "intel"]
        compare_rows(
            [libraries.find(name, True) for name in names], TCP_ROWS, options.rounds, "tcp"
        )
    if "libfabric" in parts:
        pair = [libraries.find_over_libfabric(name) for name in ("mpich", "herald")]
        pair[0].build("rows")
        compare_rows(pair, TCP_ROWS, options.rounds, "libfabric")
    if "sizes" in parts:
        for each in rivals:
            each.build("sizes")
        compare_sizes(rivals, options.rounds)
    if "growth" in parts:
        show_growth(rivals[-1], options.rounds)
    if "openshmem" in parts:
        pair = [libraries.find_openshmem(name) for name in ("openmpi", "herald")]
        for each in pair:
            each.build("shmem_rows")
        compare_rows(pair, SHMEM_ROWS, options.rounds, "openshmem")


if __name__ == "__main__":
    main()

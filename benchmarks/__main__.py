"""`make bench`: prints the figures for docs/performance.md, and exits 1 if an output is wrong or a floor is missed."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from pathlib import Path

from .growth import GROWTH
from .measure import Figure, Meter
from .speed import SPEED

# Tenfold, with room for noise.
_MOST_GROWTH = 12
_MISSED = " MISSED"


def _cell(figure: Figure) -> str:
    time = f"{figure.seconds * 1000:.0f} ms" if figure.seconds < 1 else f"{figure.seconds:.1f} s"
    return f"{time}, {figure.mebibytes:.0f} MiB"


def _times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 2 else 1 if ratio < 20 else 0}f}×"


def _speed_row(name: str, meter: Meter) -> list[str]:
    case = SPEED[name]
    ours, theirs = meter.side_by_side(case.make(meter.scratch / name), seconds_each=case.seconds_each)
    speed_up = theirs.seconds / ours.seconds
    is_slow = case.floor is not None and speed_up < case.floor
    is_heavy = ours.mebibytes >= case.memory_limit(theirs.mebibytes)
    measured = [_cell(ours) + _MISSED * is_heavy, case.against, _cell(theirs), _times(speed_up) + _MISSED * is_slow]
    aims = ["" if aim is None else f"{round(aim, 2):g}×" for aim in (case.floor, case.goal)]
    return [f"`{name}`", case.work, *measured, *aims]


def _growth_row(name: str, meter: Meter) -> list[str]:
    counted, count, make = GROWTH[name]
    jobs = [make(meter.scratch / f"{name}-{size}", size) for size in (count, 10 * count)]
    small, large = meter.side_by_side(jobs, seconds_each=1)
    growth = large.seconds / small.seconds, large.mebibytes / small.mebibytes
    ratios = [f"{ratio:.1f}×" + _MISSED * (ratio > _MOST_GROWTH) for ratio in growth]
    return [f"`{name}`", f"{count:,} {counted}", _cell(small), _cell(large), *ratios]


def _print_table(head: list[str], rows: Iterable[list[str]]) -> bool:
    """Print each row as it is measured. True if none missed."""
    is_met = True
    print("| " + " | ".join(head) + " |\n|" + "---|" * len(head))
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
        is_met &= not any(_MISSED in cell for cell in row)
    print()
    return is_met


_TABLES: list[tuple[Iterable[str], list[str], Callable[[str, Meter], list[str]]]] = [
    (SPEED, ["Case", "Work", "krmkit", "Against", "Theirs", "Speed-up", "Floor", "Goal"], _speed_row),
    (GROWTH, ["Case", "Size", "At that size", "At ten times", "Time", "Memory"], _growth_row),
]


def main() -> int:
    names = [*SPEED, *GROWTH]
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("cases", nargs="*", default=["*"], help=f"names or globs, of: {', '.join(names)}")
    parser.add_argument("--runs", type=int, default=41, help="the most runs of each job")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, which a busy machine disturbs less")
    options = parser.parse_args()
    if unknown := [pattern for pattern in options.cases if not any(fnmatch(name, pattern) for name in names)]:
        parser.error(f"no such case: {', '.join(unknown)}")
    os.environ["SOPS_DISABLE_VERSION_CHECK"] = "1"
    is_met = True
    with tempfile.TemporaryDirectory() as scratch:
        meter = Meter(Path(scratch), options.runs, options.cpu)
        for table, head, measure in _TABLES:
            if chosen := [name for name in table if any(fnmatch(name, pattern) for pattern in options.cases)]:
                is_met &= _print_table(head, (measure(name, meter) for name in chosen))
    return 0 if is_met else 1


sys.exit(main())

"""Times a command with all its children, and reads their peak memory. It needs Linux's /proc."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

CORES = len(os.sched_getaffinity(0))

# A child starts with its parent's peak memory, so a small process must stand between it and ours.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ)
_, status, usage = os.wait4(child, 0)
figures = time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss
with open(sys.argv[1], "w") as report:
    print(*figures, file=report)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class WrongOutputError(Exception):
    pass


def expect(condition: bool, what: str) -> None:
    if not condition:
        raise WrongOutputError(what)


@dataclass(frozen=True)
class Job:
    """`check` gets the command's stdout, and raises if it is wrong. `prepare` runs before each run, untimed."""

    command: Sequence[str | Path]
    check: Callable[[str], None]
    stdin: Path = Path(os.devnull)
    env: dict[str, str] = field(default_factory=dict)
    prepare: Callable[[], None] = lambda: None
    status: int = 0


@dataclass(frozen=True)
class Figure:
    seconds: float
    mebibytes: float


@dataclass(frozen=True)
class Meter:
    scratch: Path
    most_runs: int
    # User and system time in place of the clock's.
    counts_cpu: bool

    def side_by_side(self, jobs: Sequence[Job], seconds_each: float) -> list[Figure]:
        """Return medians, with the jobs taking turns so that a busy moment hits them alike. A slow job repeats less."""
        samples: list[list[Figure]] = [[] for _ in jobs]
        for _ in range(self.most_runs):
            for job, runs in zip(jobs, samples, strict=True):
                if sum(run.seconds for run in runs) < seconds_each:
                    runs.append(self._run(job))
                    if len(runs) == 1:
                        job.check((self.scratch / "stdout").read_text())
        return [
            Figure(statistics.median(run.seconds for run in runs), max(run.mebibytes for run in runs))
            for runs in samples
        ]

    def _run(self, job: Job) -> Figure:
        job.prepare()
        report, output, errors = (self.scratch / name for name in ("figures", "stdout", "stderr"))
        output.unlink(missing_ok=True)
        with job.stdin.open("rb") as stdin, output.open("ab") as stdout, errors.open("wb") as stderr:
            launch = [sys.executable, "-S", "-c", _LAUNCHER, report, *job.command]
            launcher = subprocess.Popen(launch, stdin=stdin, stdout=stdout, stderr=stderr, env=os.environ | job.env)
            together = _peak_together(launcher)
        if launcher.returncode != job.status:
            said = errors.read_text() or output.read_text()
            raise WrongOutputError(f"{job.command[0]} exited with {launcher.returncode}: {said[-500:]}")
        clock, cpu, largest = map(float, report.read_text().split())
        return Figure(cpu if self.counts_cpu else clock, max(largest, together) / 1024)


def _peak_together(launcher: "subprocess.Popen[bytes]") -> int:
    """Wait for the command, and give the most KiB that its processes held at once. Looking takes 2% of one core."""
    peak, pause = 0, 0.01
    while launcher.poll() is None:
        time.sleep(pause)
        start = time.process_time()
        if len(processes := _descendants(launcher.pid)) > 1:
            peak = max(peak, sum(map(_proportional_size, processes)))
        pause = max(0.01, 50 * (time.process_time() - start))
    return peak


def _descendants(process: int) -> list[int]:
    children: list[int] = []
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in Path(f"/proc/{process}/task").iterdir():
            children += map(int, (thread / "children").read_text().split())
    return [member for child in children for member in (child, *_descendants(child))]


def _proportional_size(process: int) -> int:
    """Return a process's memory in KiB. A shared page is divided among its users, so a sum counts it once."""
    try:
        return int(Path(f"/proc/{process}/smaps_rollup").read_text().partition("\nPss:")[2].split()[0])
    except (FileNotFoundError, ProcessLookupError):
        return 0

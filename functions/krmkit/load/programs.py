"""Runs kustomize and Helm, within limits, so that none of their processes outlives the command."""

import os
import re
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from shutil import which
from typing import IO, NamedTuple

from krm_sdk import KrmError, Location
from krmkit.files import MAX_INPUT_BYTES

from .signals import unwinding_on_signals

_HOW_TO_GET = {
    "kustomize": "install version 5, from https://kubectl.docs.kubernetes.io/installation/kustomize/",
    "helm": "install version 3 or 4, from https://helm.sh/docs/intro/install/",
}
# The data limit counts memory that is in use, and not the addresses that Go reserves. A lower hard limit stays.
_WITH_MEMORY_LIMIT = ("/bin/sh", "-c", 'ulimit -d "$0" 2>/dev/null; ulimit -v "$1" 2>/dev/null; shift; exec "$@"')
# Linux lets one allocation of any size past that limit, since Go reserves it first. So these programs' addresses are
# limited too, with room for what Go's runtime reserves. The settings keep that room the same on any number of CPUs.
_GO_PROGRAMS = ("helm", "kustomize")
_RESERVED_MEBIBYTES = 1280
# Builds run side by side, and one thread that collects less often takes a quarter less CPU.
_FEW_THREADS = {"GOMAXPROCS": "1", "GOGC": "200", "MALLOC_ARENA_MAX": "1"}
# What Go, Rust and Python print when they get no more memory.
_OUT_OF_MEMORY = re.compile(rb"fatal error: .*(out of|allocate) memory|memory allocation of .* failed|MemoryError")
# The watchdog leads a process group, and kills the group when krmkit's pipe closes, as it does even on SIGKILL.
_WATCHDOG = ("/bin/sh", "-c", "read _; kill -s KILL 0")
_running: set[int] = set()


class Finished(NamedTuple):
    status: int
    output: bytes
    errors: str


def find_program(name: str, at: Location | None = None) -> str:
    if path := which(name):
        return os.path.abspath(path)
    raise KrmError(f"this needs {name}, which is not on PATH", at, advice=_HOW_TO_GET.get(name, "install it"))


def run_program(
    command: Sequence[str],
    at: Location | None = None,
    *,
    environment: Mapping[str, str] | None = None,
    descriptors: Sequence[int] = (),
    name: str = "",
) -> Finished:
    """Run a program to its end. Raise KrmError if it is missing, killed, or passes a limit on time, memory or output.

    `environment` is added to krmkit's own, `descriptors` stay open in the program, and `name` is for messages.
    """
    name, path = name or command[0], find_program(command[0], at)
    seconds, mebibytes = _limit("KRMKIT_BUILD_TIMEOUT", 120, "seconds"), int(_limit("KRMKIT_BUILD_MEMORY", 1024, "MiB"))
    # Go then collects its garbage before that alone reaches the limit.
    environment = {"GOMEMLIMIT": f"{mebibytes * 3 // 4}MiB", **os.environ, **(environment or {})}
    addresses = str((mebibytes + _RESERVED_MEBIBYTES) << 10) if command[0] in _GO_PROGRAMS else "unlimited"
    environment = {**environment, **_FEW_THREADS} if command[0] in _GO_PROGRAMS else environment
    deadline = time.monotonic() + seconds
    with _process_group() as group:
        try:
            process = subprocess.Popen(
                [*_WITH_MEMORY_LIMIT, str(mebibytes << 10), addresses, path, *command[1:]],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                pass_fds=descriptors,
                process_group=group,
            )
        except (OSError, ValueError) as error:
            raise KrmError(f"cannot run {path}: {getattr(error, 'strerror', error)}", at) from None
        with process:
            try:
                output, errors = _read_all([pipe for pipe in (process.stdout, process.stderr) if pipe], deadline)
                status = process.wait(max(deadline - time.monotonic(), 1))
            except subprocess.TimeoutExpired:
                problem = f"{name} did not finish within {seconds:g} s"
                raise KrmError(problem, at, advice="if it needs longer, raise KRMKIT_BUILD_TIMEOUT") from None
            except OverflowError:
                problem = f"{name} printed more than the limit of {MAX_INPUT_BYTES >> 20} MiB"
                raise KrmError(problem, at, advice="split the build") from None
            finally:
                process.kill()
    if status and _OUT_OF_MEMORY.search(errors):
        problem = f"{name} needs more memory than the limit of {mebibytes} MiB"
        raise KrmError(problem, at, advice="split the build, or raise KRMKIT_BUILD_MEMORY")
    if status < 0:
        cause = "; it may have run out of memory" if status == -signal.SIGKILL else ""
        names = {number.value: number.name for number in signal.Signals}
        raise KrmError(f"{name} was ended by the signal {names.get(-status, -status)}{cause}", at)
    return Finished(status, output, errors.decode(errors="replace"))


def run_git(folder: str, *arguments: str) -> Finished:
    """Run git in a folder. It starts no program that the repository names, and fetches no missing object."""
    command = ["git", "-C", folder, "-c", "core.fsmonitor=false", "-c", "safe.directory=*", *arguments]
    return run_program(command, environment={"GIT_ALLOW_PROTOCOL": "none"})


@contextmanager
def build_pool(jobs: int | None = None) -> Iterator[Executor]:
    """Yield a pool of threads for builds. On exit, even by a signal, end their programs and wait for their cleanup."""
    with unwinding_on_signals():
        pool = ThreadPoolExecutor(jobs or os.cpu_count())
        try:
            yield pool
        finally:
            closing = threading.Thread(target=pool.shutdown, kwargs={"cancel_futures": True})
            closing.start()
            closing.join(0.01)
            while closing.is_alive():
                for group in list(_running):
                    _end(group)
                closing.join(0.05)


@contextmanager
def _process_group() -> Iterator[int]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0) as watchdog:
        _running.add(watchdog.pid)
        try:
            yield watchdog.pid
        finally:
            _running.discard(watchdog.pid)
            _end(watchdog.pid)


def _end(group: int) -> None:
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)


def _read_all(pipes: list[IO[bytes]], deadline: float) -> list[bytes]:
    contents = [bytearray() for _ in pipes]
    with selectors.DefaultSelector() as selector:
        for pipe, received in zip(pipes, contents, strict=True):
            selector.register(pipe, selectors.EVENT_READ, received)
        while selector.get_map():
            if (left := deadline - time.monotonic()) <= 0:
                raise subprocess.TimeoutExpired("", 0)
            for key, _ in selector.select(left):
                if not (chunk := os.read(key.fd, 2**16)):
                    selector.unregister(key.fd)
                key.data.extend(chunk)
                if sum(map(len, contents)) > MAX_INPUT_BYTES:
                    raise OverflowError
    return list(map(bytes, contents))


def _limit(variable: str, default: int, unit: str) -> float:
    with suppress(ValueError):
        if 0 < (value := float(os.environ.get(variable) or default)) <= 86400:
            return value
    raise KrmError(f"{variable} must be a number of {unit}, such as {default}")

"""Runs kustomize and Helm, within limits, so that none of their processes outlives the command."""

import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from shutil import which
from typing import IO, NamedTuple, TypeVar

from krm_sdk import KrmError, Location
from krmkit.files import MAX_INPUT_BYTES

T = TypeVar("T")
R = TypeVar("R")

_DEFAULT_SECONDS = 120
_HOW_TO_GET = {
    "kustomize": "install version 5, from https://kubectl.docs.kubernetes.io/installation/kustomize/",
    "helm": "install version 3 or 4, from https://helm.sh/docs/intro/install/",
}
# It leads a process group, and ends it once the pipe from this process closes: even SIGKILL closes that.
_WATCHDOG = ("/bin/sh", "-c", "read _; kill -s KILL 0")
_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_running: set[int] = set()


class Finished(NamedTuple):
    status: int
    output: bytes
    errors: str


def find_program(name: str, at: Location | None = None) -> str:
    if path := which(name):
        return os.path.abspath(path)
    raise KrmError(f"this needs {name}, which is not on PATH", at, advice=f"{_HOW_TO_GET.get(name, 'install it')}")


def run_program(
    command: Sequence[str],
    at: Location | None = None,
    *,
    environment: Mapping[str, str] | None = None,
    descriptors: Sequence[int] = (),
    limit: int = MAX_INPUT_BYTES,
) -> Finished:
    """Run a program to its end. It is an error if it is missing, killed, too slow, or prints more than `limit`.

    `environment` is added to ours, and `descriptors` stay open in it.
    """
    name, seconds = command[0], _time_limit()
    path = find_program(name, at)
    deadline = time.monotonic() + seconds
    with _process_group() as group:
        try:
            process = subprocess.Popen(
                [path, *command[1:]],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**os.environ, **(environment or {})},
                pass_fds=descriptors,
                process_group=group,
            )
        except (OSError, ValueError) as error:
            raise KrmError(f"cannot run {path}: {getattr(error, 'strerror', error)}", at) from None
        with process:
            try:
                output, errors = _read_all([pipe for pipe in (process.stdout, process.stderr) if pipe], deadline, limit)
                status = process.wait(max(deadline - time.monotonic(), 1))
            except subprocess.TimeoutExpired:
                problem = f"{name} did not finish within {seconds:g} s"
                raise KrmError(problem, at, advice="if it needs longer, raise KRMKIT_BUILD_TIMEOUT") from None
            except OverflowError:
                problem = f"{name} printed more than the limit of {limit >> 20} MiB"
                raise KrmError(problem, at, advice="split the build") from None
            finally:
                process.kill()
    if status < 0:
        cause = "; it may have run out of memory" if status == -signal.SIGKILL else ""
        names = {number.value: number.name for number in signal.Signals}
        raise KrmError(f"{name} was ended by the signal {names.get(-status, -status)}{cause}", at)
    return Finished(status, output, errors.decode(errors="replace"))


def in_parallel(work: Callable[[T], R], tasks: Iterable[T], jobs: int | None = None) -> list[R]:
    """Return each task's result, in order."""
    with build_pool(jobs) as pool:
        return list(pool.map(work, tasks))


@contextmanager
def build_pool(jobs: int | None = None) -> Iterator[Executor]:
    """Threads for builds. On leaving, even by a signal, their programs are ended and their folders removed."""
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
def unwinding_on_signals() -> Iterator[None]:
    """Turn the first request to end into an exit, and ignore later ones, so that tidying up can finish."""
    numbers = _ENDING if threading.current_thread() is threading.main_thread() else ()
    defaults = (signal.SIG_DFL, signal.default_int_handler)
    ours = {number: handler for number in numbers if (handler := signal.getsignal(number)) in defaults}

    def end(received: int, _: object) -> None:
        for number in ours:
            signal.signal(number, lambda *_: None)
        sys.exit(128 + received)

    for number in ours:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number, handler in ours.items():
            signal.signal(number, handler)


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


def _read_all(pipes: list[IO[bytes]], deadline: float, limit: int) -> list[bytes]:
    chunks: list[list[bytes]] = [[] for _ in pipes]
    with selectors.DefaultSelector() as selector:
        for pipe, received in zip(pipes, chunks, strict=True):
            selector.register(pipe, selectors.EVENT_READ, received)
        while selector.get_map():
            if (left := deadline - time.monotonic()) <= 0:
                raise subprocess.TimeoutExpired("", 0)
            for key, _ in selector.select(left):
                if not (chunk := os.read(key.fd, 2**16)):
                    selector.unregister(key.fd)
                key.data.append(chunk)
                if (limit := limit - len(chunk)) < 0:
                    raise OverflowError
    return [b"".join(received) for received in chunks]


def _time_limit() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get("KRMKIT_BUILD_TIMEOUT") or _DEFAULT_SECONDS)) <= 86400:
            return seconds
    raise KrmError(f"KRMKIT_BUILD_TIMEOUT must be a number of seconds, such as {_DEFAULT_SECONDS}")

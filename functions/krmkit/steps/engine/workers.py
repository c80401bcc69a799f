"""Spreads tasks over forked processes, which share all that has been parsed so far."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn, TypeVar

from krm_sdk import KrmError, Result

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
R = TypeVar("R")

_TASKS_AHEAD = 4


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def map_in_order(work: Callable[[T], R], tasks: Sequence[T], jobs: int) -> Iterator[Iterator[R]]:
    """Give each task's result, in order. Results are pickled, and nothing else that `work` changes comes back.

    The first task runs in this process, so that every worker starts with its imports and caches.
    """
    workers: dict[Connection, int] = {}

    def results() -> Iterator[R]:
        count = min(jobs, len(tasks) - 1)
        yield from map(work, tasks[:1] if count > 1 else tasks)
        if count > 1:
            for _ in range(count):
                _start(lambda number: work(tasks[number]), workers)
            yield from _collect(list(workers), range(1, len(tasks)))

    try:
        yield results()
    finally:
        for connection, process in workers.items():
            connection.close()
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGTERM)
        for process in workers.values():
            with suppress(ChildProcessError):
                os.waitpid(process, 0)


def _start(work: Callable[[int], object], workers: "dict[Connection, int]") -> None:
    from multiprocessing.connection import Pipe

    ours, theirs = Pipe()
    if process := os.fork():
        workers[ours] = process
        theirs.close()
        return
    try:
        for connection in (ours, *workers):
            connection.close()
        _serve(work, theirs)
    finally:
        os._exit(1)


def _serve(work: Callable[[int], object], connection: "Connection") -> NoReturn:
    """Run tasks until the connection closes, as it does when the command ends, even by SIGKILL."""
    import select
    import threading

    from krmkit.failure import explain

    def end_with_the_command() -> None:
        hang_up = select.poll()
        hang_up.register(connection, select.POLLHUP)
        hang_up.poll()
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    def unwind(*_: object) -> NoReturn:
        """Exit on the first signal only, so that a program that the task runs is ended and collected."""
        signal.signal(signal.SIGTERM, lambda *_: None)
        raise SystemExit

    signal.signal(signal.SIGTERM, unwind)
    threading.Thread(target=end_with_the_command, daemon=True).start()
    while True:
        number = connection.recv()
        try:
            connection.send((work(number), []))
        except Exception as error:
            connection.send((None, explain(error)))


def _collect(workers: "list[Connection]", numbers: range) -> Iterator[R]:
    from multiprocessing.connection import wait

    waiting = iter(numbers)
    sent: dict[Connection, list[int]] = {worker: [] for worker in workers}
    # Each worker has its next task at hand, so that it never waits for this process to be scheduled.
    ready = workers * _TASKS_AHEAD
    answers: dict[int, tuple[R, list[Result]]] = {}
    for number in numbers:
        try:
            while number not in answers:
                for worker, task in zip(ready, waiting, strict=False):
                    worker.send(task)
                    sent[worker].append(task)
                answered = wait([worker for worker in workers if sent[worker]])
                ready = [worker for worker in workers if worker in answered]
                answers |= {sent[worker].pop(0): worker.recv() for worker in ready}
        except (EOFError, OSError):
            raise KrmError(
                "a worker process was killed", advice="it may have run out of memory, so lower --jobs"
            ) from None
        result, problems = answers.pop(number)
        if problems:
            raise KrmError.from_results(problems)
        yield result

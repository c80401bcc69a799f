"""Handles requests to end the command, such as Ctrl-C or a cancelled CI job, so that nothing is left half done."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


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
def signals_held() -> Iterator[None]:
    """Make a request to end the process wait until the block is done."""
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

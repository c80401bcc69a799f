"""What the command shows: results and progress on stderr, its product on stdout."""

import os
import sys
from collections.abc import Iterable

from krm_sdk import Result


def report(results: Iterable[Result], prefix: str = "") -> None:
    if lines := "".join(f"{prefix}{result}\n" for result in results):
        progress("")
        sys.stderr.write(lines)


def progress(text: str) -> None:
    """Replace the line of progress, on a terminal only."""
    if sys.stderr.isatty():
        sys.stderr.write(f"\r\x1b[K{text}")
        sys.stderr.flush()


def show(text: str) -> None:
    sys.stdout.buffer.write(text.encode())


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")

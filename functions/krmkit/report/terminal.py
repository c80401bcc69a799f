"""Prints results and progress on stderr, and output on stdout. Either stream may be closed."""

import os
import sys
from collections.abc import Iterable

from krm_sdk import KrmError, Result
from krmkit.quoting import escaped, escaped_result


def report(results: Iterable[Result], prefix: str = "") -> None:
    if sys.stderr and (lines := "".join(f"{escaped(prefix)}{escaped_result(result)}\n" for result in results)):
        progress("")
        sys.stderr.write(lines)


def progress(text: str) -> None:
    """Replace the line of progress, on a terminal only."""
    if sys.stderr and sys.stderr.isatty():
        sys.stderr.write(f"\r\x1b[K{escaped(text)}")
        sys.stderr.flush()


def show(text: str) -> None:
    if not text:
        return
    if sys.stdout is None:
        raise KrmError("cannot print: stdout is closed")
    rest = memoryview(text.encode())
    try:
        # Unbuffered, a write may take only a part.
        while rest:
            rest = rest[sys.stdout.buffer.write(rest) or 0 :]
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise KrmError(f"cannot print: {error.strerror}; the output is incomplete") from None


def wants_colour() -> bool:
    return sys.stdout is not None and sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def coloured(line: str, code: str) -> str:
    return f"\x1b[{code}m{line}\x1b[0m" if code else line

"""Runs a function as a process, or on a list in memory."""

import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, TypeVar, overload

from ._config import config_schema, load_config
from ._object import KubeObject, parse_objects
from ._resource_list import ResourceList
from ._results import KrmError, Location, Result
from .yaml.errors import MAX_INPUT_BYTES

C = TypeVar("C")
Function = Callable[[ResourceList], object]

_USAGE = """\
usage: {name} < resource-list.yaml
       {name} [-c CONFIG] FILE...
       {name} --help | --doc

A KRM function: kustomize or kpt sends it a ResourceList. Given files, it makes the list from them.
"""


def _call(function: Callable[..., object], resources: ResourceList, *settings: object) -> None:
    try:
        returned = function(resources, *settings)
    except SystemExit as stop:
        # Exiting 0 with no output would make kpt delete every file.
        if stop.code:
            resources.error(stop.code if isinstance(stop.code, str) else f"the function exited with {stop.code}")
        return
    if hasattr(returned, "__await__") or hasattr(returned, "__next__"):
        raise TypeError("a KRM function cannot be async or a generator")
    if isinstance(returned, ResourceList) and returned is not resources:
        raise TypeError("a KRM function edits the ResourceList that it is given; another one is not used")


def chain(*functions: Function) -> Function:
    """Return one function that runs these in order, and stops after the first that reports an error."""

    def chained(resources: ResourceList) -> None:
        for function in functions:
            _call(function, resources)
            if resources.failed:
                return

    return chained


@overload
def run(function: Function, resources: ResourceList) -> ResourceList: ...
@overload
def run(function: Callable[[ResourceList, C], object], resources: ResourceList, *, config: type[C]) -> ResourceList: ...
def run(function: Callable[..., object], resources: ResourceList, *, config: type | None = None) -> ResourceList:
    """Run the function on a copy of `resources`, and return that copy.

    After an error, that is the input items with the results: a half-done change never gets out.
    """
    output = resources.copy()
    with output.collecting():
        _call(function, output, *([] if config is None else [load_config(output.function_config, config)]))
    if not output.failed:
        return output
    refused = resources.copy()
    refused.results = output.results
    return refused


@overload
def main(function: Function, *, doc: str = ..., argv: Sequence[str] | None = ...) -> NoReturn: ...
@overload
def main(
    function: Callable[[ResourceList, C], object],
    *,
    config: type[C],
    doc: str = ...,
    argv: Sequence[str] | None = ...,
) -> NoReturn: ...
def main(
    function: Callable[..., object],
    *,
    config: type | None = None,
    doc: str = "",
    argv: Sequence[str] | None = None,
) -> NoReturn:
    """Run as a KRM function, and exit: 0 fine, 1 an error result or bad input, 2 wrong usage.

    With `config`, the function gets the decoded settings as its second argument.
    `--help` shows its docstring; `--doc` shows `doc`, or else the docstring and the settings' schema.
    """
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        status = _serve(function, config, doc, arguments)
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 141
    except KrmError as error:
        status = _report(error.results)
    except MemoryError:
        status = _report([Result("error", "out of memory; split the input or allow more")])
    except OSError as error:
        status = _report([Result("error", error.strerror or str(error), Location(file=str(error.filename or "")))])
    sys.exit(status)


def _serve(function: Callable[..., object], config: Any, doc: str, arguments: list[str]) -> int:
    if sys.stdout is None:
        raise KrmError("stdout is closed, and a function's output goes there")
    usage = _USAGE.format(name=os.path.basename(sys.argv[0]))
    if {"-h", "--help", "--doc"} & set(arguments):
        _write(_manual(function, config, doc) if "--doc" in arguments else f"{usage}\n{_docstring(function)}\n")
        return 0
    config_file, files = (
        (arguments[1], arguments[2:]) if arguments[:1] == ["-c"] and arguments[1:] else (None, arguments)
    )
    if any(name.startswith("-") for name in files) or (not files and (sys.stdin is None or sys.stdin.isatty())):
        _complain(usage)
        return 2
    # Trees hold no cycles, and looking for some among so many nodes takes longer than parsing them.
    gc.set_threshold(1_000_000)
    if files:
        resources = ResourceList(item for name in files for item in parse_objects(_read(name), source=name))
    else:
        resources = ResourceList.parse(sys.stdin.buffer.read(MAX_INPUT_BYTES + 1))
    if config_file:
        resources.function_config = KubeObject.parse(_read(config_file), source=config_file)
    with _stdout_to_stderr():
        output = run(function, resources, config=config)
    status = _report(output.results)
    _write(*output._pieces())
    return status


def _read(name: str) -> bytes:
    with open(name, "rb") as file:
        return file.read(MAX_INPUT_BYTES + 1)


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Send stray prints and child processes' output to stderr, since stdout carries the ResourceList."""
    protocol, sys.stdout = sys.stdout, sys.stderr
    # Opened first, so that it and not the copy of stdout takes the number of a closed stderr.
    elsewhere = os.open(os.devnull, os.O_WRONLY) if sys.stderr is None else os.dup(2)
    saved = os.dup(1)
    os.dup2(elsewhere, 1)
    try:
        yield
    finally:
        protocol.flush()
        os.dup2(saved, 1)
        os.close(saved)
        os.close(elsewhere)
        sys.stdout = protocol


def _write(*pieces: str) -> None:
    # All are encoded first, so that a failure leaves no partial output.
    left = memoryview(b"".join([piece.encode() for piece in pieces]))
    try:
        # An unbuffered stdout may take only part, and tells so by its count alone.
        while left:
            left = left[sys.stdout.buffer.write(left) or 0 :]
        sys.stdout.buffer.flush()
    except OSError as error:
        # Or the interpreter's own last flush would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        error.filename = "<stdout>"
        raise


def _complain(text: str) -> None:
    with suppress(AttributeError, OSError):
        sys.stderr.write(text)


def _report(results: list[Result]) -> int:
    """Print the results to stderr, since kustomize never shows them, and return the exit status."""
    _complain("".join(f"{result}\n" for result in results))
    return int(any(result.severity == "error" for result in results))


def _docstring(function: object) -> str:
    import inspect

    return inspect.getdoc(function) or ""


def _manual(function: object, config: type | None, doc: str) -> str:
    if doc:
        return doc
    schema = f"\nThe schema of its settings:\n\n{KubeObject(config_schema(config)).to_yaml()}" if config else ""
    return f"{_docstring(function)}\n{schema}"

"""A function's results, and the exception that stops it with errors."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, Protocol, Self

import msgspec
from msgspec.structs import astuple

from .yaml.errors import Path, YamlError

Severity = Literal["error", "warning", "info"]


class Location(msgspec.Struct, frozen=True, kw_only=True, eq=False):
    """An object, a field of it and the file that it came from; empty where unknown."""

    api_version: str = ""
    kind: str = ""
    name: str = ""
    namespace: str = ""
    field: str = ""
    file: str = ""
    index: int | None = None
    line: int | None = None
    # The keys that lead to `field`. Each path after the first lies in the document that the string before it holds.
    paths: tuple[Path, ...] = ()
    # The line within that string, if the fault is in a text.
    inner_line: int | None = None

    def __eq__(self, other: object) -> bool:
        """Compare what messages show. `paths` and `inner_line` only spell out `field`."""
        return isinstance(other, Location) and astuple(self)[:-2] == astuple(other)[:-2]

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(astuple(self)[:-2])

    def __str__(self) -> str:
        subject = "/".join(filter(None, [self.kind, self.namespace, self.name]))
        return " ".join(filter(None, [subject, self.field]))


class Located(Protocol):
    @property
    def location(self) -> Location: ...


Place = Located | Location | None
Tags = Mapping[str, str] | None


def locate(at: Place) -> Location:
    if at is None:
        return Location()
    return at if isinstance(at, Location) else at.location


def one_line(text: str) -> str:
    """Return the text with unprintable characters escaped, so that it cannot forge a line or drive a terminal."""
    return text if text.isprintable() else "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


class Result(msgspec.Struct, frozen=True):
    severity: Severity
    message: str
    location: Location = Location()
    current_value: Any = None
    proposed_value: Any = None
    tags: dict[str, str] = {}
    # The end of the message, which says what to do, if it was given apart.
    advice: str = ""

    @property
    def problem(self) -> str:
        """The message without its advice."""
        return self.message.removesuffix(f"; {self.advice}") if self.advice else self.message

    def __str__(self) -> str:
        """Return the result as one line for a log."""
        where = self.location
        source = where.file + (f":{where.line}" if where.line else "") if where.file else ""
        if subject := str(where):
            text = f"{subject}: {self.message}" + (f" ({source})" if source else "")
        else:
            text = f"{source}: {self.message}" if source else self.message
        return f"[{self.severity}] {one_line(text)}"

    def to_dict(self) -> dict[str, Any]:
        """Return the form that the KRM function specification gives a result."""
        where = self.location
        values = _present({"currentValue": self.current_value, "proposedValue": self.proposed_value})
        message, reference, field = self.message, {}, {}
        tags = {key: str(value) for key, value in self.tags.items()}
        if where.kind or where.name:
            # All three are required, even of an object that has only a generateName.
            reference = {"apiVersion": where.api_version, "kind": where.kind, "name": where.name}
            reference |= _present({"namespace": where.namespace})
            field = {"path": where.field or ".", **values} if where.field or values else {}
        else:
            # A field may only be given with its object.
            message = f"{where.field}: {message}" if where.field else message
            tags = {key: str(value) for key, value in values.items()} | tags
        file = _present({"path": where.file.encode(errors="replace").decode(), "index": where.index})
        optional = {"resourceRef": reference, "field": field, "file": where.file and file, "tags": tags}
        return {"message": message.encode(errors="backslashreplace").decode(), "severity": self.severity} | _present(
            optional
        )


def _present(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, "", {})}


class KrmError(Exception):
    """Stops a function with error results in place of a traceback."""

    def __init__(self, message: str, at: Place = None, *, advice: str = "") -> None:
        """`advice` says what to do. It is added to the message, after a semicolon."""
        super().__init__(message := f"{message}; {advice}" if advice else message)
        self.results = [Result("error", message, locate(at), advice=advice)]

    @classmethod
    def from_results(cls, results: Iterable[Result]) -> Self:
        error = cls("")
        error.results = list(results)
        error.args = tuple(result.message for result in error.results)
        return error

    def __str__(self) -> str:
        return "\n".join(map(str, self.results))


class Results(list[Result]):
    """A list of results, with the methods that report them. Pass it to code that must not change items."""

    def error(
        self, message: str, at: Place = None, *, current: Any = None, proposed: Any = None, tags: Tags = None
    ) -> None:
        """Fail the run, but carry on, so that one run reports every problem."""
        self.append(Result("error", message, locate(at), current, proposed, dict(tags or {})))

    def warning(
        self, message: str, at: Place = None, *, current: Any = None, proposed: Any = None, tags: Tags = None
    ) -> None:
        self.append(Result("warning", message, locate(at), current, proposed, dict(tags or {})))

    def info(
        self, message: str, at: Place = None, *, current: Any = None, proposed: Any = None, tags: Tags = None
    ) -> None:
        self.append(Result("info", message, locate(at), current, proposed, dict(tags or {})))

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Turn a `KrmError` raised in the block into results, and go on after the block."""
        try:
            yield
        except KrmError as error:
            self.extend(error.results)

    @property
    def failed(self) -> bool:
        return any(result.severity == "error" for result in self)

    def raise_if_failed(self) -> None:
        """Raise a `KrmError` with all the results, if any is an error."""
        if self.failed:
            raise KrmError.from_results(self)


def field_path(path: Path) -> str:
    """Return a path as `spec.containers[0].env`, with a key such as `["net-conf.json"]` in brackets."""
    pieces = []
    for key in path:
        if isinstance(key, int):
            pieces.append(f"[{key}]")
        elif key.replace("-", "").replace("_", "").isalnum():
            pieces.append(f".{key}")
        else:
            pieces.append(f'["{key}"]')
    return "".join(pieces).removeprefix(".")


def unreadable(error: YamlError, file: str) -> KrmError:
    path = error.path or ()
    return KrmError(error.problem, Location(file=file, line=error.line, field=field_path(path), paths=(path,)))

"""A fault that a rule found."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Self

import msgspec

from krm_sdk import KrmError, KubeObject, Location, Result, Severity
from krmkit.model.gap import GapError

from .gap import Gap
from .resource import Resource


class Edit(msgspec.Struct, frozen=True):
    """The correction of one field."""

    # A copy of the object with all of its corrections, which hold only together.
    corrected: KubeObject
    # The field's old and new value, as messages may show them.
    shown: tuple[str, str]
    # The values themselves. Either is None if the field is absent, or may not be shown.
    values: tuple[Any, Any]


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """A fault that a rule found. The runner adds the rule, the severity and the cluster, and traces the place."""

    problem: str
    advice: str = ""
    # A field of a built object, such as `item.at("spec", "path").location`, or a file.
    at: Location = Location()
    # What it is about, where `at` names no object, as for a unit that does not build.
    about: str = ""
    edit: Edit | None = None
    # The names by which an exemption can accept it, the one to show first.
    names: tuple[str, ...] = ()
    # The flags that lead to it. A finding that repeats another adds its flags to that one.
    flags: tuple[str, ...] = ()
    # The like faults that it stands for. The first of them is shown once this one is excused, or old.
    also: tuple["Finding", ...] = ()
    # For a chart: the pairs of things that it connects.
    related: tuple[tuple[Any, Any], ...] = ()
    # The runner fills these in. A rule sets the first two only where they differ from its own.
    severity: Severity | None = None
    rule: str = ""
    cluster: str = ""
    resource: Resource | None = None

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(problem=result.problem, advice=result.advice, at=result.location, severity=result.severity)

    @property
    def topic(self) -> str:
        return self.rule.partition("/")[0]

    @property
    def subject(self) -> str:
        """The unit, or the object and its field, that it is about."""
        return ": ".join(filter(None, [self.about, str(self.at)]))

    @property
    def key(self) -> Hashable:
        """The value that two findings share if one repeats the other."""
        at = self.at
        if self.names:
            return self.cluster, self.rule, self.names[0], self.problem
        if self.topic == "secrets" and at.line and at.field:
            # One value can break several rules, in its file and in the object that is built from it.
            return self.cluster, at.file, at.line, at.field
        # Two objects of one name each need their edit.
        return self.cluster, at.file, at.line, self.subject, self.problem, self.edit and self.resource

    @property
    def statement(self) -> str:
        """The problem, after the flags that lead to it, and with the name that an exemption needs."""
        return f"{self._flags}{self.problem}{self._exemption}"

    @property
    def message(self) -> str:
        """The problem and the advice, on one line."""
        return f"{self._flags}{self.problem}{'; ' * bool(self.advice)}{self.advice}{self._exemption}"

    @property
    def _flags(self) -> str:
        return ", ".join(f"--{flag}" for flag in self.flags) + ": " * bool(self.flags)

    @property
    def _exemption(self) -> str:
        return f" [rule {self.rule.partition('/')[2]}, name {self.names[0]}]" if self.names else ""

    def to_result(self) -> Result:
        tags = {"rule": self.rule.partition("/")[2], "name": self.names[0]} if self.names else {"rule": self.rule}
        current, proposed = self.edit.values if self.edit else (None, None)
        return Result(
            self.severity or "error", self.message, self.at, current, proposed, tags if self.rule else {}, self.advice
        )


def findings_of(error: KrmError) -> list[Finding | Gap]:
    """Return what a reader raised, as a rule yields it."""
    return [*error.gaps()] if isinstance(error, GapError) else [Finding.of(result) for result in error.results]


def attempt(found: Iterable[Finding | Gap]) -> Iterator[Finding | Gap]:
    """Yield what a generator finds, and then any error that stops it, so that one object hides no other."""
    try:
        yield from found
    except KrmError as error:
        yield from findings_of(error)


def unless_malformed(found: Iterable[Finding | Gap]) -> Iterator[Finding | Gap]:
    """As `attempt`, but an error is a gap: a field of the wrong type may be a variable, or is the schema's fault."""
    try:
        yield from found
    except KrmError as error:
        yield from map(Gap.of, error.results)

"""The fields that a run has changed, and how each is reported."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from krm_sdk import KubeObject, Location, Result
from krmkit.engine.run import Run

# What a message may show of a secret object: addresses, ranges and switches.
ADDRESS = r"(\d{1,3}(\.\d{1,3}){3}|[0-9a-f:]*::[0-9a-f:]*)(/\d{1,3})?"
_HARMLESS = rf'(--[a-z0-9-]+=)?(true|false|none|autodetect|[\["]*{ADDRESS}([", ]+{ADDRESS})*["\]]*|)'


class FieldChange(msgspec.Struct, frozen=True):
    """None stands for absent."""

    location: Location
    old: Any
    new: Any
    secret: bool

    @property
    def shown(self) -> tuple[str, str]:
        return _shown(self.old, self.secret)[1], _shown(self.new, self.secret)[1]

    def as_result(self, fix: str | None) -> Result:
        """With a `fix`, an error that asks for the change."""
        (old, old_text), (new, new_text) = (_shown(value, self.secret) for value in (self.old, self.new))
        if fix:
            message = f"is {old_text}, but the cluster calls for {new_text}; {fix}"
            return Result("error", message, self.location, old, new)
        return Result("info", f"{old_text} -> {new_text}", self.location, old, new)


class FieldChanges:
    def __init__(self, run: Run) -> None:
        self.origin_of = run.origin_of
        # The caller keeps no output, so any object may be edited.
        self.only_checks = run.caller.only_checks
        # The fields that were left because their values are not known, each with the reason.
        self.unknown: dict[Location, str] = {}
        self._changes: dict[tuple[KubeObject, object], FieldChange] = {}
        self.edited: dict[KubeObject, None] = {}

    def __iter__(self) -> Iterator[FieldChange]:
        return iter(self._changes.values())

    def add(self, item: KubeObject, location: Location, old: Any, new: Any, label: str = "") -> None:
        """`label` is a more readable way to write the field."""
        # A target may overrule an addon's setting: only the net change counts.
        if earlier := self._changes.pop((item, location.field), None):
            old = earlier.old
        if old != new or type(old) is not type(new):
            shown = msgspec.structs.replace(location, field=label or location.field)
            self._changes[item, location.field] = FieldChange(shown, old, new, is_secret(item))

    def adopt(self, inner: "FieldChanges", relocate: Callable[[Location], Location]) -> None:
        """Take over the changes to manifests that are embedded in other objects."""
        self.unknown |= {relocate(at): reason for at, reason in inner.unknown.items()}
        for key, change in inner._changes.items():
            self._changes[key] = msgspec.structs.replace(change, location=relocate(change.location))


def is_secret(item: KubeObject) -> bool:
    return item.sensitive or item.kind == "Secret"


def _shown(value: Any, secret: bool) -> tuple[Any, str]:
    if value is None:
        return None, "(unset)"
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    if secret and not re.fullmatch(_HARMLESS, text):
        return None, "(hidden)"
    return value, text or '""'

"""The fields that a run has changed, and how each is reported."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from krm_sdk import KubeObject, Location, Result
from krmkit.steps.engine.run import Run
from krmkit.quoting import ADDRESS, HIDDEN, SWITCH, quoted

__all__ = ["ADDRESS", "FieldChange", "FieldChanges", "is_secret"]

# What a message may show of a secret object: addresses, ranges and switches.
_HARMLESS = rf'(--[a-z0-9-]+=)?({SWITCH}|[\["]*{ADDRESS}([", ]+{ADDRESS})*["\]]*|)'
# A word of a value, unless it names a flag, or a key at the start of a line or in JSON.
_WORD = r"""(?P<name>(?<!\S)--[a-z0-9-]+=|^"?[\w.-]+"?:(?= )|(?<=[{,])"[\w.-]+":)|[^\s,"'\[\]{}]+"""


class FieldChange(msgspec.Struct, frozen=True):
    """A field's old and new value. Either is None if the field is absent."""

    location: Location
    old: Any
    new: Any
    secret: bool

    @property
    def shown(self) -> tuple[str, str]:
        return self._shown(self.old), self._shown(self.new)

    def as_result(self, fix: str | None) -> Result:
        """With a `fix`, an error that asks for the change."""
        old_text, new_text = self.shown
        old, new = (None if HIDDEN in text else value for value, text in ((self.old, old_text), (self.new, new_text)))
        if fix:
            message = f"is {old_text}, but the cluster calls for {new_text}; {fix}"
            return Result("error", message, self.location, old, new)
        return Result("info", f"{old_text} -> {new_text}", self.location, old, new)

    def _shown(self, value: Any) -> str:
        """Return a value with each word hidden that the field held before, unless a message may quote it."""
        if value is None:
            return "(unset)"
        text = _text(value)
        if self.secret:
            return (text or '""') if re.fullmatch(_HARMLESS, text) else HIDDEN
        held = {word[0] for word in re.finditer(_WORD, _text(self.old)) if not word["name"]}
        return re.sub(_WORD, lambda word: quoted(word[0]) if word[0] in held else word[0], text) or '""'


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


def _text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()

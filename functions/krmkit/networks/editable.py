"""Reads and edits the fields of an object's copy, and records each change."""

from collections.abc import Iterator
from typing import Any

import msgspec

from krm_sdk import FieldPath, KrmError, KubeObject, Location, View
from krmkit.kube.key_path import Key, KeyPath
from krmkit.kube.scalars import value_of
from krmkit.model.excuse import is_skipped, skip_advice
from krmkit.model.gap import GIVE_VARIABLES, Gap, GapError
from krmkit.sops import CIPHERTEXT, is_ciphertext, is_encrypted

from .changes import FieldChanges, is_secret

OPT_OUT_HINT = skip_advice("networks")
_VARIABLE = "it holds a variable whose value is not known"
_ENCRYPTED = "it is encrypted"


class Editable:
    """A field in the copy of an object, which an addon's module reads and sets.

    Each edit is recorded in `changes`. A value that is encrypted, or that another tool fills in, stays and is a gap.
    """

    # A target writes even over what an ApplicationSet's generator would fill in.
    is_targeted = False

    def __init__(self, item: KubeObject, view: View, changes: FieldChanges) -> None:
        self.item = item
        self.view = view
        self.changes = changes

    @property
    def location(self) -> Location:
        return self.view.location

    def at(self, *path: Key) -> "Editable":
        return Editable(self.item, self.view.at(*path), self.changes)

    def find(self, path: FieldPath, *, create: bool, becomes: str) -> list["Editable"]:
        views = self.view.find(path, create=create, becomes=becomes)
        if not views and is_encrypted(self.item):
            raise still_encrypted(self.location)
        return [Editable(self.item, view, self.changes) for view in views]

    def embedded(self, *path: Key, base64: bool = False) -> "Editable":
        self.text(*path)
        document = self.view.embedded(*path, base64=base64)
        if is_secret(self.item):
            try:
                document.get()
            except KrmError:
                # A parser's complaint can quote the text.
                raise KrmError("expected JSON or YAML", self.view.at(*path), advice="correct it") from None
        return Editable(self.item, document, self.changes)

    def each(self, *path: Key) -> list["Editable"]:
        return [Editable(self.item, view, self.changes) for view in self.view.each(*path)]

    def _read(self, path: KeyPath) -> Any:
        return value_of(self.view.at(*path))

    def get(self, *path: Key, default: Any = None) -> Any:
        value = self._read(path)
        if isinstance(value, str) and self._why_unknown(value):
            self.at(*path).is_unknown(value, must_change=False)
        return default if value is None else value

    def text(self, *path: Key) -> str:
        text = self._read(path)
        if not isinstance(text, str | None):
            text = self.at(*path).view.get_str()
        if is_ciphertext(text):
            raise still_encrypted(self.at(*path).location)
        return text or ""

    def is_unknown(self, value: Any, *, must_change: bool = True) -> bool:
        """Return whether this value of the field is another tool's to fill in, and if so note it as not checked."""
        if gap := self.gap_for(value, must_change=must_change):
            earlier = self.changes.unknown.get(gap.at)
            self.changes.unknown[gap.at] = earlier if earlier and earlier.blocks else gap
        return gap is not None

    def gap_for(self, value: Any, *, must_change: bool = False) -> Gap | None:
        if (why := self._why_unknown(str(value))) == _ENCRYPTED:
            return Gap(
                why=why, advice=f"run decrypt-sops first, or {OPT_OUT_HINT}", at=self.location, blocks=must_change
            )
        return Gap(why=why, advice=GIVE_VARIABLES * (why == _VARIABLE), at=self.location) if why else None

    def _why_unknown(self, text: str) -> str:
        if "{{" in text and self.item.kind == "ApplicationSet" and not self.is_targeted:
            return "a generator fills this in, so it is left as it is, and not checked"
        if "${" in text and self.changes.may_hold_variables(self.item):
            return _VARIABLE
        return _ENCRYPTED if CIPHERTEXT in text else ""

    def is_on(self, *path: Key, default: bool = False) -> bool:
        """Return a switch's value, written as a boolean or as a string."""
        return str(self.get(*path, default=default)).lower() == "true"

    def number(self, *path: Key, default: int) -> int:
        """Return a prefix length, written as a number or as a string."""
        text = str(self.get(*path, default=""))
        if not text or self._why_unknown(text):
            return default
        if not (text.isascii() and text.isdecimal() and len(text) < 4):
            raise KrmError(f"expected a prefix length, such as {default}", self.at(*path))
        return int(text)

    def set(self, *path: Key, value: Any, default: Any = None) -> None:
        """Set a field, unless it is absent and the addon's `default` is right."""
        old = self._read(path)
        if (default if old is None else old) != value and not (self.at(*path) if path else self).is_unknown(old):
            for below, before, after in _differences(old, value, ()):
                self.changes.add(self.item, self.view.at(*path, *below).location, before, after)
            self.view.set(*path, value=value)

    def remove(self, *path: Key) -> None:
        if (old := self._read(path)) not in (None, "") and not self.at(*path).is_unknown(old):
            self.changes.add(self.item, self.view.at(*path).location, old, None)
            self.view.remove(*path)

    def append(self, *path: Key, value: Any) -> None:
        """Add an entry to a list. A view in the value is copied as it is written."""
        entry = self.view.at(*path, len(self.view.each(*path)))
        self.view.append(*path, value=value)
        self.changes.add(self.item, entry.location, None, entry.get())

    def set_text(self, *path: Key, value: str) -> None:
        """Replace a text that keeps its lines, and report only those that differ."""
        old = self.text(*path)
        if old == value:
            return
        at = self.view.at(*path).location
        lines = list(zip(old.split("\n"), value.split("\n"), strict=True))
        if self.at(*path).is_unknown([before for before, after in lines if before != after]):
            return
        for number, (before, after) in enumerate(lines, 1):
            if before != after:
                line = msgspec.structs.replace(at, field=f"{at.field} (its line {number})", inner_line=number)
                self.changes.add(self.item, line, before.strip(), after.strip())
        self.view.set(*path, value=value)


def is_opted_out(item: KubeObject) -> bool:
    return is_skipped(item, "networks")


def still_encrypted(at: Location) -> KrmError:
    return GapError("this object is still encrypted", at, advice=f"run decrypt-sops first, or {OPT_OUT_HINT}")


def _differences(old: Any, new: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and any(isinstance(entry, dict) for entry in new):
        for index in range(max(len(old), len(new))):
            before, after = (side[index] if index < len(side) else None for side in (old, new))
            yield from _differences(before, after, (*path, index))
    elif old != new:
        yield path, old, new

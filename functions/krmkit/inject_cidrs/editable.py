"""Every edit goes through here, so that each is reported and none lands where it must not."""

from collections.abc import Iterator
from typing import Any

import msgspec

from krm_sdk import FieldPath, KrmError, KubeObject, Location, View
from krmkit.engine.marks import LOCAL_CONFIG, annotation_of
from krmkit.sops import is_ciphertext, is_encrypted

from .changes import Changes, is_secret

OPT_OUT = "krmkit.dev/inject-cidrs"
OPT_OUT_HINT = f"annotate it `{OPT_OUT}: skip`"

Key = str | int


class Editable:
    """A place in an object, or in a document embedded in one."""

    def __init__(self, item: KubeObject, view: View, changes: Changes) -> None:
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
            raise _still_encrypted(self.location)
        return [Editable(self.item, view, self.changes) for view in views]

    def embedded(self, *path: Key, base64: bool = False) -> "Editable":
        self.text(*path)
        document = self.view.embedded(*path, base64=base64)
        if is_secret(self.item):
            try:
                document.get()
            except KrmError:
                # A parser's complaint can quote the text.
                raise KrmError("expected JSON or YAML; correct it", self.view.at(*path)) from None
        return Editable(self.item, document, self.changes)

    def get(self, *path: Key, default: Any = None) -> Any:
        return self.view.get(*path, default=default)

    def text(self, *path: Key) -> str:
        text = self.view.get_str(*path, default="")
        if is_ciphertext(text):
            raise _still_encrypted(self.view.at(*path).location)
        return text

    def is_on(self, *path: Key, default: bool = False) -> bool:
        """A switch, written as a boolean or as a string."""
        return str(self.get(*path, default=default)).lower() == "true"

    def number(self, *path: Key, default: int) -> int:
        """A prefix length, written as a number or as a string."""
        text = str(self.get(*path, default="")) or str(default)
        if not (text.isascii() and text.isdecimal() and len(text) < 4):
            raise KrmError(f"expected a prefix length, such as {default}", self.view.at(*path))
        return int(text)

    def set(self, *path: Key, value: Any, default: Any = None) -> None:
        """`default` is what the addon assumes of an absent field; if that is right, nothing is written."""
        old = self.get(*path)
        if (default if old is None else old) != value:
            for below, before, after in _differences(old, value, ()):
                self.record(self.view.at(*path, *below).location, before, after)
            self.view.set(*path, value=value)

    def remove(self, *path: Key) -> None:
        if (old := self.get(*path)) not in (None, ""):
            self.record(self.view.at(*path).location, old, None)
            self.view.remove(*path)

    def append(self, *path: Key, value: Any) -> None:
        self.record(self.view.at(*path, len(self.view.each(*path))).location, None, value)
        self.view.append(*path, value=value)

    def set_text(self, *path: Key, value: str) -> None:
        """Replace a text that keeps its lines, and report only those that differ."""
        old = self.text(*path)
        if old == value:
            return
        at = self.view.at(*path).location
        for number, (before, after) in enumerate(zip(old.split("\n"), value.split("\n"), strict=True), 1):
            if before != after:
                line = msgspec.structs.replace(at, field=f"{at.field} (its line {number})")
                self.record(line, before.strip(), after.strip())
        self.view.set(*path, value=value)

    def record(self, location: Location, old: Any, new: Any) -> None:
        self.claim(location)
        self.changes.add(self.item, location, old, new)

    def claim(self, location: Location) -> None:
        """Call it before an edit: it refuses objects that must stay as they are."""
        if self.item not in self.changes.edited:
            # Even an edit to a field in the clear would break its MAC.
            if is_encrypted(self.item):
                raise _still_encrypted(location)
            if self.item.is_local_config and self.item.annotation(LOCAL_CONFIG) in (None, "false"):
                raise KrmError("this must change, but nothing from -c is printed; move it to the manifests", location)
        self.changes.edited[self.item] = None


def is_opted_out(item: KubeObject) -> bool:
    value = annotation_of(item, OPT_OUT)
    if value not in (None, "skip"):
        raise KrmError("the only value is skip; remove it to opt in", item.at("metadata", "annotations", OPT_OUT))
    return value == "skip"


def _still_encrypted(at: Location) -> KrmError:
    return KrmError(f"this object is still encrypted; run decrypt-sops first, or {OPT_OUT_HINT}", at)


def _differences(old: Any, new: Any, path: tuple[Key, ...]) -> Iterator[tuple[tuple[Key, ...], Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and any(isinstance(entry, dict) for entry in new):
        for index in range(max(len(old), len(new))):
            before, after = (side[index] if index < len(side) else None for side in (old, new))
            yield from _differences(before, after, (*path, index))
    elif old != new:
        yield path, old, new

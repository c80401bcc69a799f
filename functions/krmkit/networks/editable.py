"""Every edit goes through here, so that each is reported and none lands where it must not."""

from collections.abc import Iterator
from typing import Any

import msgspec

from krm_sdk import FieldPath, KrmError, KubeObject, Location, View
from krmkit.definitions import GapError
from krmkit.kube.marks import LOCAL_CONFIG, annotation_of
from krmkit.kube.key_path import Key, KeyPath
from krmkit.kube.scalars import value_of
from krmkit.sops import CIPHERTEXT, is_ciphertext, is_encrypted

from .changes import FieldChange, FieldChanges, is_secret

OPT_OUT = "krmkit.dev/inject-cidrs"
OPT_OUT_HINT = f"annotate it `{OPT_OUT}: skip`"


class Editable:
    """A place in an object, or in a document embedded in one."""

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

    def each(self, *path: Key) -> list["Editable"]:
        return [Editable(self.item, view, self.changes) for view in self.view.each(*path)]

    def _read(self, path: KeyPath) -> Any:
        return value_of(self.view.at(*path))

    def get(self, *path: Key, default: Any = None) -> Any:
        value = self._read(path)
        if isinstance(value, str) and self._why_unknown(value):
            self.at(*path).is_unknown(value)
        return default if value is None else value

    def text(self, *path: Key) -> str:
        text = self._read(path)
        if not isinstance(text, str | None):
            text = self.at(*path).view.get_str()
        if is_ciphertext(text):
            raise _still_encrypted(self.at(*path).location)
        return text or ""

    def is_unknown(self, value: Any) -> bool:
        """Whether this value of the field is another tool's to fill in. If so, it is noted as not checked."""
        if reason := self._why_unknown(str(value)):
            self.changes.unknown[self.location] = reason
        return bool(reason)

    def _why_unknown(self, text: str) -> str:
        if "{{" in text and self.item.kind == "ApplicationSet" and not self.is_targeted:
            return "a generator fills this in, so it is left as it is, and not checked"
        if self.changes.only_checks and "${" in text and not self.changes.origin_of(self.item).is_literal:
            return "it holds a variable whose value is not known"
        return "it is encrypted" if self.changes.only_checks and CIPHERTEXT in text else ""

    def is_on(self, *path: Key, default: bool = False) -> bool:
        """A switch, written as a boolean or as a string."""
        return str(self.get(*path, default=default)).lower() == "true"

    def number(self, *path: Key, default: int) -> int:
        """A prefix length, written as a number or as a string."""
        text = str(self.get(*path, default=""))
        if not text or self._why_unknown(text):
            return default
        if not (text.isascii() and text.isdecimal() and len(text) < 4):
            raise KrmError(f"expected a prefix length, such as {default}", self.at(*path))
        return int(text)

    def set(self, *path: Key, value: Any, default: Any = None) -> None:
        """`default` is what the addon assumes of an absent field; if that is right, nothing is written."""
        old = self._read(path)
        if (default if old is None else old) != value and not (self.at(*path) if path else self).is_unknown(old):
            for below, before, after in _differences(old, value, ()):
                self.record(self.view.at(*path, *below).location, before, after)
            self.view.set(*path, value=value)

    def remove(self, *path: Key) -> None:
        if (old := self._read(path)) not in (None, "") and not self.at(*path).is_unknown(old):
            self.record(self.view.at(*path).location, old, None)
            self.view.remove(*path)

    def append(self, *path: Key, value: Any) -> None:
        """A view in the value is copied as written."""
        entry = self.view.at(*path, len(self.view.each(*path)))
        self.claim(entry.location)
        self.view.append(*path, value=value)
        self.record(entry.location, None, entry.get())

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
                line = msgspec.structs.replace(at, field=f"{at.field} (its line {number})")
                self.record(line, before.strip(), after.strip())
        self.view.set(*path, value=value)

    def record(self, location: Location, old: Any, new: Any) -> None:
        if not self.item.kind and self.item.is_local_config and not self.changes.only_checks:
            change = FieldChange(location, old, new, is_secret(self.item))
            fix = "a render does not write values files, so correct it there, or run `krmkit check --fix`"
            raise KrmError.from_results([change.as_result(fix)])
        self.claim(location)
        self.changes.add(self.item, location, old, new)

    def claim(self, location: Location) -> None:
        """Call it before an edit: it refuses objects that must stay as they are."""
        if self.item not in self.changes.edited and not self.changes.only_checks:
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
    return GapError(f"this object is still encrypted; run decrypt-sops first, or {OPT_OUT_HINT}", at)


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

"""A release's values as Helm merges them, and the place in which each one stands."""

import re
from typing import Any, NamedTuple

from krm_sdk import KrmError, KubeObject, View
from krmkit.encoded import from_base64, to_base64, to_text
from krmkit.kube.key_path import Key, KeyPath
from krmkit.kube.scalars import as_text, value_of
from krmkit.model.gap import Gap


class Layer(NamedTuple):
    """A document of values, or with `path`, one value as `--set` gives it. `item` holds it."""

    item: KubeObject
    # If it cannot be read, this is the field that refers to it.
    view: View
    path: KeyPath = ()
    # Why it cannot be read, and what to do about that.
    unread: Gap | None = None
    # The rest is for one value. Managers differ in which commas they escape before Helm splits at them.
    is_base64: bool = False
    takes_commas: bool = True
    takes_lists: bool = True
    # Flux lets a targetPath or the inline values win, depending on which maps were there before.
    rivals_later: bool = False

    @property
    def value(self) -> Any:
        """The one value, typed as `--set` would."""
        text = self.view.get_text() or ""
        try:
            text = to_text(from_base64(text)) if self.is_base64 else text
        except ValueError:
            raise KrmError("expected base64", self.view, advice="encode it, or use stringData") from None
        if text.startswith("{") and text.endswith("}") and "{{" not in text:
            return text[1:-1].split(",")
        if re.fullmatch("0|[1-9][0-9]{0,17}", text):
            return int(text)
        return {"true": True, "false": False, "null": None}.get(text.lower(), text.replace("\\,", ","))

    def spelt(self, value: Any) -> str | None:
        """Return what the field must hold for Helm to get this value, or None if no text would do."""
        if isinstance(value, list):
            if (len(value) > 1 and not self.takes_lists) or any(isinstance(entry, dict) for entry in value):
                return None
            text = "{" + ",".join(map(str, value)) + "}"
        else:
            text = as_text(value) if self.takes_commas else as_text(value).replace(",", "\\,")
        return to_base64(text) if self.is_base64 else text


def parse_set_path(name: str) -> KeyPath:
    """Return the keys of a path in the syntax of `--set`, such as `a.b[0].c`."""
    parts = re.findall(r"\[([0-9]{1,4})\]|((?:\\.|[^.\[\\])+)", name)
    return tuple(int(index) if index else re.sub(r"\\(.)", r"\1", key) for index, key in parts) or (name,)


class Values(NamedTuple):
    """A release's layers of values. Later layers win: maps merge, and anything else replaces."""

    layers: list[Layer]
    # The layer that the release itself holds, where a new value belongs.
    inline: Layer
    # The key under which an umbrella chart passes them on.
    prefix: KeyPath = ()

    @property
    def unread(self) -> list[Layer]:
        """The documents that cannot be read, and may so hold any value."""
        return [layer for layer in self.layers if layer.unread and not layer.path]

    def get(self, *path: Key) -> Any:
        """Return the merged value from the layers that can be read. The chart's defaults are not known."""
        path, found = self.prefix + path, None
        for layer in self.layers:
            if layer.unread:
                continue
            if layer.path and layer.path[: len(path)] == path:
                found = _assigned(found, layer.path[len(path) :], layer.value)
            elif not layer.path and (depth := _stated_depth(layer.view, path)):
                value = value_of(layer.view.at(*path))
                found = _merged(found, value) if depth == len(path) else value
        return found

    def document_of(self, *path: Key) -> Layer | None:
        """Return the last document that states this value, if any does."""
        documents = (layer for layer in reversed(self.layers) if not (layer.path or layer.unread))
        return next((layer for layer in documents if _stated_depth(layer.view, self.prefix + path)), None)

    def parameters_of(self, *path: Key) -> list[Layer]:
        """Return the single values, at or below this path, that no document overrules."""
        document, path = self.document_of(*path), self.prefix + path
        floor = self.layers.index(document) if document else -1
        found = {
            layer.path: layer
            for number, layer in enumerate(self.layers)
            if layer.path and layer.path[: len(path)] == path and (number > floor or layer.rivals_later)
        }
        return list(found.values())

    def overrules_parameters(self, *path: Key) -> bool:
        """Return whether a document states this value after every parameter that does."""
        document, parameters = self.document_of(*path), self.parameters_of(*path)
        return document is not None and all(
            self.layers.index(parameter) < self.layers.index(document) for parameter in parameters
        )


def _stated_depth(document: View, path: KeyPath) -> int:
    """Return how far along the path the document has the value, or a scalar or list in its place. 0 if neither."""
    if not document.is_map():
        return 0
    for depth in range(1, len(path) + 1):
        if not document.has(*path[:depth]):
            return 0
        if not document.is_map(*path[:depth]):
            return depth
    return len(path)


def _merged(lower: Any, upper: Any) -> Any:
    if isinstance(lower, dict) and isinstance(upper, dict):
        return lower | {key: _merged(lower.get(key), value) for key, value in upper.items()}
    return upper


def _assigned(holder: Any, path: KeyPath, value: Any) -> Any:
    if not path:
        return value
    key, below = path[0], path[1:]
    if isinstance(key, int):
        entries = holder if isinstance(holder, list) else []
        entries += [None] * (key + 1 - len(entries))
        entries[key] = _assigned(entries[key], below, value)
        return entries
    fields = holder if isinstance(holder, dict) else {}
    return fields | {key: _assigned(fields.get(key), below, value)}


def unread_layer(item: KubeObject, view: View, why: str, advice: str, path: KeyPath = ()) -> Layer:
    """Return a layer whose values cannot be read."""
    return Layer(item, view, path, Gap(why=why, advice=advice, at=view.location))

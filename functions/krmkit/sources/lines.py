"""Leads a result about a built object back to the file and line where it is written."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from krm_sdk import Document, KrmError, KubeObject, Location, Result, View, parse_objects
from krmkit.engine.run import Origin
from krmkit.files import read_bytes
from krmkit.kube.kustomization import entries_of, references

Path = tuple[str | int, ...]

_FIELD_PART = re.compile(r'\[(\d+)\]|\["(.*?)"\](?=[.\[]|$)|([^.\[]+)')
_GENERATORS = {"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}


class SourceLines:
    """With the built `objects`, it also finds a list item that a patch has moved."""

    def __init__(self, origins: Mapping[str, Origin], objects: Iterable[KubeObject] = ()) -> None:
        self._origins = origins
        self._objects = objects
        self._written: dict[str, dict[str, dict[str, list[KubeObject]]]] = {}

    def place(self, result: Result) -> Result:
        return replace(result, location=self.locate(result.location))

    def locate(self, at: Location) -> Location:
        """The line of the field if the origin file has it, and else that of the object."""
        origin = self._origins.get(at.file)
        if origin is None or not (origin.build or origin.file):
            return at
        if not origin.build:
            return replace(at, file=origin.file)
        written = None
        with suppress(KrmError):
            written = self._find(origin.file, at) if origin.file else None
        if written is None:
            return replace(at, file=origin.file or origin.build, line=None)
        return replace(at, file=written.file, line=written.line)

    def _find(self, file: str, at: Location) -> Location | None:
        path = tuple(int(part[1]) if part[1] else part[2] or part[3] for part in _FIELD_PART.finditer(at.field))
        by_name = self._read(file).get(at.kind, {})
        # A build adds prefixes and suffixes to a name.
        name = at.name if at.name in by_name else _longest_within(by_name, at.name)
        if name is None and len(by_name) != 1:
            return self._generated(file, at, path)
        candidates = by_name[name] if name is not None else next(iter(by_name.values()))
        item = next((item for item in candidates if item.namespace == at.namespace), candidates[0])
        field = _descend(item, path, self._built.get((at.file, at.kind, at.namespace, at.name)))
        return field or item.location

    def _generated(self, file: str, at: Location, path: Path) -> Location | None:
        """The place in a kustomization, or in the file from which it makes a key."""
        kustomization = Document.parse(read_bytes(file), source=file)
        entries = entries_of(kustomization, _GENERATORS[at.kind]) if at.kind in _GENERATORS else []
        generators = {generator.get_text("name") or "": generator for generator in entries}
        if (name := _longest_within(generators, at.name)) is None:
            charts = entries_of(kustomization, "helmCharts")
            return charts[0].location if len(charts) == 1 else None
        generator = generators[name]
        for reference in references(generator, is_builtin=True):
            if path[1:2] == (reference.key,):
                source = os.path.normpath(os.path.join(os.path.dirname(file), reference.entry))
                with suppress(KrmError):
                    if field := _descend(Document.parse(read_bytes(source), source=source), path[2:], None):
                        return field
                return Location(file=source)
        literals = entries_of(generator, "literals") if len(path) > 1 else []
        return next((entry for entry in literals if str(entry.get()).startswith(f"{path[1]}=")), generator).location

    def _read(self, file: str) -> dict[str, dict[str, list[KubeObject]]]:
        """A file's objects, by kind and name."""
        if file not in self._written:
            kinds = self._written[file] = {}
            for item in parse_objects(read_bytes(file), source=file):
                kinds.setdefault(item.kind, {}).setdefault(item.name, []).append(item)
        return self._written[file]

    @cached_property
    def _built(self) -> dict[tuple[str, str, str, str], View]:
        return {(item.source, item.kind, item.namespace, item.name): item for item in self._objects}


def _longest_within(names: Iterable[str], built: str) -> str | None:
    return max((name for name in names if name and name in built), key=len, default=None)


def _descend(written: View, path: Path, built: View | None) -> Location | None:
    """The place of a field of the built object, if it is written. The path may go on into a string's YAML or JSON."""
    for depth, key in enumerate(path):
        if isinstance(text := None if written.is_map() or written.is_list() else written.get(), str):
            return _within_text(written, text, path[depth:])
        place = _written_index(written, built, key) if isinstance(key, int) and built else key
        if not (written.is_list() if isinstance(key, int) else written.is_map()) or not written.has(place):
            return None
        written, built = written.at(place), built.at(key) if built and (built.is_map() or built.is_list()) else None
    return written.location


def _within_text(holder: View, text: str, path: Path) -> Location:
    """Only in a literal block do the text's lines stay as they are written."""
    at = holder.location
    with suppress(KrmError):
        inner = _descend(Document.parse(text), path, None) if holder.style() == "literal" else None
        if inner and inner.line and at.line:
            return replace(at, line=at.line + inner.line)
    return at


def _written_index(written: View, built: View, index: int) -> int:
    """Where an item of a built list is written, or past the end if it is not: a patch may add items at the front."""
    if not (written.is_list() and built.is_list()):
        return index
    wanted, keys = _item_key(built.at(index)), [_item_key(item) for item in written.each()]
    if wanted in keys:
        return index if keys[index : index + 1] == [wanted] else keys.index(wanted)
    return index if len(keys) == len(built.each()) and not isinstance(wanted, tuple) else len(keys)


def _item_key(item: View) -> object:
    return ("name", item.get("name")) if item.is_map() and item.has("name") else item.get()

"""Traces a field of a built object back to where it is written: its manifest, a patch or a generator's input."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from krm_sdk import Document, KrmError, KubeObject, Location, Result, View, parse_objects
from krmkit.files import KUSTOMIZATIONS
from krmkit.kube.key_path import KeyPath
from krmkit.kube.kustomization import entries_of

from ..builds import Build
from ..source_fields import LINES, TEXT, ParsedFiles, SourceField

# A text that gives a part of an object, with how many keys of a field's path lead to that part.
Mirror = tuple[SourceField, int]

# In a field, between a string of manifests and one of the objects in it.
_EMBEDDED = " > "
_GENERATORS = {"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}
_KEY = re.compile(r'\["(?P<quoted>.*?)"\]|\[(?P<index>\d+)\]|\[(?P<key>\w+)=(?P<value>[^\]]*)\]|\.?(?P<plain>[^.\[ ]+)')


class Built(NamedTuple):
    """An object, the file that it comes from, and the kustomizations that its build read, the outermost first."""

    item: KubeObject
    file: str
    kustomizations: Iterable[str] = ()

    def fields(
        self, path: KeyPath, files: ParsedFiles, patches: Iterable[Mirror] = (), *, loosely: bool = False
    ) -> Iterator[SourceField]:
        """Where a field may come from, the likeliest first. For an absent field, where it could be added.

        `patches` were applied after the build's own. `loosely` ends with the nearest fields whose value differs, as
        after kustomize has changed a name, and then with the object itself.
        """
        wanted = value_of(self.item.at(*path))
        near: list[tuple[int, SourceField]] = []
        for mirror, start in chain(patches, self._mirrors(path, files)):
            with suppress(KrmError):
                found, depth = _follow(mirror.view(files), self.item.at(*path[:start]), path[start:])
                if found is None:
                    continue
                text = value_of(mirror.at(*found).view(files))
                if wanted is not None and text == (mirror.prefix + str(wanted) if mirror.prefix else wanted):
                    yield mirror.at(*found)
                elif (wanted is None and text is None) or loosely:
                    near.append((start + depth, mirror.at(*found)))
        # Among equals, the object's own manifest comes first.
        near.sort(key=lambda entry: entry[0])
        yield from (field for _, field in reversed(near))
        if loosely:
            yield from (field for field, _ in _in_manifest(self.file, self.item, files))
            for document in files.documents(self.file)[:1]:
                makers = _generators_of(self.item, document) or entries_of(document, "helmCharts")
                yield from (SourceField(self.file, 0, (maker.field_path,)) for maker in makers)

    def _mirrors(self, path: KeyPath, files: ParsedFiles) -> Iterator[Mirror]:
        """The last to be applied comes first."""
        for file in self.kustomizations if path else ():
            for document in files.documents(file)[:1]:
                yield from _in_kustomization(SourceField(file, 0, ((),)), document, self.item, path, files)
        yield from _in_manifest(self.file, self.item, files)


class SourceLines:
    """Moves results about the objects of some builds to the files and lines where those are written."""

    def __init__(self, builds: Sequence[Build]) -> None:
        self._builds = {source: build for build in builds for source in build.origins}
        self._kustomizations = {id(build): kustomizations_among(build.files) for build in builds}
        self._files = ParsedFiles()

    def place(self, result: Result) -> Result:
        return replace(result, location=self.locate(result.location))

    def locate(self, at: Location) -> Location:
        if (build := self._builds.get(at.file)) is None:
            return at
        file = build.origins[at.file].file
        item = self._objects.get((at.file, at.kind, at.namespace, at.name))
        at = replace(at, file=file or build.folder, line=None)
        if item is None or not file:
            return at
        path, inner = parse_field(item, at.field)
        return at_first(
            at,
            Built(item, file, self._kustomizations[id(build)]).fields(path, self._files, loosely=True),
            inner,
            self._files,
        )

    @cached_property
    def _objects(self) -> dict[tuple[str, str, str, str], KubeObject]:
        builds = {id(build): build for build in self._builds.values()}.values()
        return {(item.source, item.kind, item.namespace, item.name): item for build in builds for item in build.objects}


def kustomizations_among(files: Iterable[str]) -> list[str]:
    return [file for file in files if os.path.basename(file) in KUSTOMIZATIONS]


def at_first(at: Location, fields: Iterator[SourceField], inner: KeyPath, files: ParsedFiles) -> Location:
    """The location with the file and line of the first field. `inner` goes on into the document in its string."""
    with suppress(KrmError):
        for field in fields:
            at = replace(at, file=field.file, line=field.line(files), index=None)
            if _EMBEDDED in at.field:
                return replace(at, line=field.line_within(_line_in_stream(field.view(files), at.field), files))
            return replace(at, line=field.inside().at(*inner).line(files)) if inner else at
    return at


def _line_in_stream(text: View, field: str) -> int:
    """The line, in a string of manifests, of a field such as `data.cni > Service/dns spec.clusterIP`."""
    name, _, inner_field = field.partition(_EMBEDDED)[2].partition(" ")
    for item in parse_objects(text.get_str(default=""), source="-"):
        if str(item.location) == name:
            path, inner = parse_field(item, inner_field)
            holder = item.at(*path)
            line = holder.location.line or 1
            if inner and holder.style() == "literal":
                line += Document.parse(holder.get_str(default=""), source="-").at(*inner).location.line or 1
            return line
    return 1


def _in_kustomization(
    here: SourceField, document: View, built: KubeObject, path: KeyPath, files: ParsedFiles
) -> Iterator[Mirror]:
    def beside(name: str) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(here.file), name))

    for field in ("patchesJson6902", "patches", "patchesStrategicMerge"):
        for entry in reversed(entries_of(document, field)):
            if entry.is_map() and not is_for(entry, built):
                continue
            name = entry.get_str("path") if entry.is_map() else entry.get_str(default="")
            if not name or "\n" in name:
                places = [here.at(*entry.field_path, *(["patch"] if entry.is_map() else [])).inside()]
            else:
                places = [
                    SourceField(beside(name), number, ((),)) for number in range(len(files.documents(beside(name))))
                ]
            for place in places:
                yield from in_patch(place, entry, built, path, files)
    for generator in _generators_of(built, document) if path[:1] == ("data",) and path[1:] else ():
        key = str(path[1])
        for literal in generator.each("literals"):
            if literal.get_str(default="").startswith(f"{key}="):
                yield here.at(*literal.field_path)._replace(prefix=f"{key}="), 2
        for written in map(str, generator.get_list("files")):
            name, _, file = written.rpartition("=")
            if key == (name or os.path.basename(file)) and files.documents(beside(file), TEXT):
                yield SourceField(beside(file), TEXT, (("file",),)), 2
        for file in map(beside, map(str, generator.get_list("envs"))):
            for line in (line for lines in files.documents(file, LINES) for line in lines.each("file")):
                if line.get_str(default="").startswith(f"{key}="):
                    yield SourceField(file, LINES, (line.field_path,), f"{key}="), 2


def _generators_of(built: KubeObject, kustomization: View) -> list[View]:
    generators = entries_of(kustomization, _GENERATORS[built.kind]) if built.kind in _GENERATORS else []
    named = [generator for generator in generators if (generator.get_text("name") or "") in built.name]
    return sorted(named, key=lambda generator: -len(generator.get_text("name") or ""))[:1]


def in_patch(place: SourceField, entry: View, built: KubeObject, path: KeyPath, files: ParsedFiles) -> Iterator[Mirror]:
    with suppress(KrmError):
        patch = place.view(files)
        if not patch.is_list():
            if (entry.is_map() and entry.has("target")) or _is_named_as(patch, built):
                yield place, 0
            return
        for number, operation in reversed(list(enumerate(patch.each()))):
            keys = [
                key.replace("~1", "/").replace("~0", "~")
                for key in operation.get_str("path", default="").split("/")[1:]
            ]
            fits = (isinstance(ours, int) or ours == key for key, ours in zip(keys, path, strict=False))
            if operation.get("op") in ("add", "replace") and len(keys) <= len(path) and all(fits):
                yield place.at(number, "value"), len(keys)


def _in_manifest(file: str, built: KubeObject, files: ParsedFiles) -> Iterator[Mirror]:
    """The longest name that is part of the built one, in the same namespace if there is a choice."""
    by_length, name = files.once(_manifests_in, file).get(built.kind, {}), built.name
    for length in sorted(by_length, reverse=True):
        parts = [name[start : start + length] for start in range(len(name) - length + 1)]
        for namespace in (built.namespace, None):
            if found := [
                by_length[length][part, namespace] for part in parts if (part, namespace) in by_length[length]
            ]:
                yield min(found), 0
                return
    if len(files.documents(file)) == 1 and os.path.basename(file) not in KUSTOMIZATIONS:
        yield SourceField(file, 0, ((),)), 0


def _manifests_in(file: str, files: ParsedFiles) -> dict[str, dict[int, dict[tuple[str, str | None], SourceField]]]:
    """By kind and the length of its name, the first object of each name and namespace. None is any namespace."""
    found: dict[str, dict[int, dict[tuple[str, str | None], SourceField]]] = {}
    for number, document in enumerate(files.documents(file)):
        with suppress(KrmError):
            for member in document.each("items") if str(document.get("kind")).endswith("List") else [document]:
                name = str(member.get("metadata", "name", default=""))
                named = found.setdefault(str(member.get("kind", default="")), {}).setdefault(len(name), {})
                for namespace in (str(member.get("metadata", "namespace")), None):
                    named.setdefault((name, namespace), SourceField(file, number, (member.field_path,)))
    return found


def is_for(patch: View, built: KubeObject) -> bool:
    """Whether a patch's target may select the object. The build has the last word."""
    for field, actual in (("kind", built.kind), ("name", built.name)):
        with suppress(re.error):
            if (
                (pattern := patch.get_str("target", field))
                and pattern not in actual
                and not re.fullmatch(pattern, actual)
            ):
                return False
    return True


def _is_named_as(document: View, built: KubeObject) -> bool:
    return (
        document.get("kind", default="") == built.kind
        and str(document.get("metadata", "name", default="")) in built.name
    )


def _follow(mirror: View, built: View, path: KeyPath) -> tuple[KeyPath | None, int]:
    """The same field in a source, whose lists may be in another order, and how much of it exists there."""
    found: list[str | int] = []
    for depth, key in enumerate(path):
        if isinstance(key, int) and mirror.is_list(*found):
            entry, entries = built.get(path[: depth + 1]), mirror.get_list(*found)
            names = [other.get("name") if isinstance(other, dict) else other for other in entries]
            name = entry.get("name") if isinstance(entry, dict) else entry
            if entry is None:
                # A new item goes to the end.
                return (*found, len(entries), *path[depth + 1 :]), depth
            if name in names and names[key : key + 1] != [name]:
                key = names.index(name)
            elif key >= len(entries) or (isinstance(entry, dict) and names[key] != name):
                return None, depth
        elif not mirror.has(*found, key):
            return (None if any(isinstance(rest, int) for rest in path[depth:]) else (*found, *path[depth:])), depth
        found.append(key)
    return tuple(found), len(path)


def value_of(view: View) -> object:
    """A scalar as text, since a build may respell it. None if it is absent."""
    try:
        return view.get() if view.is_map() or view.is_list() else view.get_text()
    except KrmError:
        return None


def parse_field(item: View, field: str) -> tuple[KeyPath, KeyPath]:
    """The path to a result's field, as far as it goes, and any path in the document that a string there holds."""
    paths: list[list[str | int]] = [[]]
    view = item
    for found in _KEY.finditer(field.partition(" (")[0].partition(_EMBEDDED)[0]):
        if isinstance(text := value_of(view), str):
            if len(paths) > 1 or not _holds_document(text):
                break
            paths.append([])
            view = view.embedded()
        key: str | int | None = found["quoted"] or found["plain"]
        if found["index"]:
            key = int(found["index"])
        elif found["key"]:
            names = [entry.get_text(found["key"]) for entry in view.each()]
            key = names.index(found["value"]) if found["value"] in names else None
        if key is None or (isinstance(key, int) and not (view.is_list() and view.has(key))):
            break
        paths[-1].append(key)
        view = view.at(key)
    return tuple(paths[0]), tuple(paths[1]) if paths[1:] else ()


def _holds_document(text: str) -> bool:
    try:
        document = Document.parse(text)
        return document.is_map() or document.is_list()
    except KrmError:
        return False

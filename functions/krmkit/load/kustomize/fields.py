"""Traces a field of a built object back to where it is written: its manifest, a patch or a generator's input."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, View
from krmkit.files import KUSTOMIZATIONS
from krmkit.kube.key_path import KeyPath
from krmkit.kube.kustomization import NAME_HASH, entries_of
from krmkit.sops.selector import matches

from ..source_fields import LINES, TEXT, ParsedFiles, SourceField

# A text that gives a part of an object, with how many keys of a field's path lead to that part.
Mirror = tuple[SourceField, int]

_GENERATORS = {"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}


class Built(NamedTuple):
    """An object, the file that it comes from, and the kustomizations that its build read, the outermost first."""

    item: KubeObject
    file: str
    kustomizations: Iterable[str] = ()
    # Its name, then those that it may have had before each prefix, suffix and hash was added.
    names: Sequence[str] = ()

    def fields(
        self, path: KeyPath, files: ParsedFiles, patches: Iterable[Mirror] = (), *, loosely: bool = False
    ) -> Iterator[SourceField]:
        """Yield where a field may come from, the likeliest first, or for an absent field where it could be added.

        `patches` were applied after the build's own. `loosely` goes on to the nearest fields whose value differs, as
        after kustomize has changed a name, and then to the object itself.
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
            yield from (field for field, _ in in_manifest(self, files))
            for document in files.documents(self.file)[:1]:
                makers = _generators_of(self, document) or entries_of(document, "helmCharts")
                yield from (SourceField(self.file, 0, (maker.field_path,)) for maker in makers)

    def _mirrors(self, path: KeyPath, files: ParsedFiles) -> Iterator[Mirror]:
        """Yield the patches, generator inputs and manifest that make up the object, the last to be applied first."""
        for file in self.kustomizations if path else ():
            for document in files.documents(file)[:1]:
                yield from _in_kustomization(SourceField(file, 0, ((),)), document, self, path, files)
        yield from in_manifest(self, files)


def kustomizations_among(files: Iterable[str]) -> list[str]:
    return [file for file in files if os.path.basename(file) in KUSTOMIZATIONS]


def _in_kustomization(
    here: SourceField, document: View, built: Built, path: KeyPath, files: ParsedFiles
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


def _generators_of(built: Built, kustomization: View) -> list[View]:
    generators = entries_of(kustomization, field) if (field := _GENERATORS.get(built.item.kind)) else []
    return [one for name in reversed(built.names) for one in generators if one.get_text("name") == name][:1]


def in_patch(place: SourceField, entry: View, built: Built, path: KeyPath, files: ParsedFiles) -> Iterator[Mirror]:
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


def in_manifest(built: Built, files: ParsedFiles, *, by_name_only: bool = False) -> Iterator[Mirror]:
    """Yield the object's document in its file: the one of its earliest name, in the same namespace if there is one."""
    of_kind = files.once(_manifests_in, built.file).get(built.item.kind, {})
    keys = [(name, namespace) for name in reversed(built.names) for namespace in (built.item.namespace, None)]
    if found := next((of_kind[key] for key in keys if key in of_kind), None):
        yield found, 0
    elif by_name_only:
        return
    # A patch may have given it another name or kind.
    elif len(only := set(of_kind.values())) == 1:
        yield only.pop(), 0
    elif len(files.documents(built.file)) == 1 and os.path.basename(built.file) not in KUSTOMIZATIONS:
        yield SourceField(built.file, 0, ((),)), 0


def _manifests_in(file: str, files: ParsedFiles) -> dict[str, dict[tuple[str, str | None], SourceField]]:
    """Return, by kind, the first object of each name and namespace. None is any namespace."""
    found: dict[str, dict[tuple[str, str | None], SourceField]] = {}
    for number, document in enumerate(files.documents(file)):
        with suppress(KrmError):
            for member in document.each("items") if str(document.get("kind")).endswith("List") else [document]:
                named, name = found.setdefault(member.get_text("kind") or "", {}), member.get_text("metadata", "name")
                for namespace in (member.get_text("metadata", "namespace"), None):
                    named.setdefault((name or "", namespace), SourceField(file, number, (member.field_path,)))
    return found


def names_before(item: KubeObject, renamers: Iterable[View]) -> list[str]:
    """Return an object's name, and those before each renamer's `namePrefix` and `nameSuffix`, the outermost first."""
    names = [item.name, *([re.sub(f"{NAME_HASH}$", "", item.name)] if item.kind in _GENERATORS else [])]
    for renamer in renamers:
        prefix, suffix = (
            renamer.get_text(key) or "" if renamer.is_map() else "" for key in ("namePrefix", "nameSuffix")
        )
        fitting = (name for name in names if name.startswith(prefix) and name.endswith(suffix))
        names = list(dict.fromkeys(names + [name.removeprefix(prefix).removesuffix(suffix) for name in fitting]))
    # kustomize tells a function the earlier names, the first one first.
    return [*names, *reversed(item.names[1:])]


def is_for(patch: View, built: Built) -> bool:
    """Return whether a patch's target may select the object. The build has the last word."""
    for field, actual in (("kind", [built.item.kind]), ("name", built.names)):
        if (pattern := patch.get_str("target", field)) and not any(matches(f"^(?:{pattern})$", one) for one in actual):
            return False
    return True


def _is_named_as(document: View, built: Built) -> bool:
    return document.get_text("kind") == built.item.kind and document.get_text("metadata", "name") in built.names


def _follow(mirror: View, built: View, path: KeyPath) -> tuple[KeyPath | None, int]:
    """Return a field's path in a source, whose lists may be in another order, and how many of its keys exist there."""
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
    """Return a field's value, or None if it is absent. A scalar comes as text, since a build may respell it."""
    try:
        return view.get() if view.is_map() or view.is_list() else view.get_text()
    except KrmError:
        return None

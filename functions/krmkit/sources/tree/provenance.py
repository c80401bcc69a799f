"""Traces a field of a built object back to where it is written: a manifest, a patch, a values file or a variable."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from krm_sdk import Document, KrmError, KubeObject, Location, View, decode_text, dump_objects, parse_documents
from krmkit.files import KUSTOMIZATIONS

from .builds import read_file
from .checkout import FLUX
from .substitution import BadExpression, expressions
from .units import Applied, Path

# In place of a document's number: the file as one string, or as a list of lines.
TEXT, LINES = -1, -2
_KEY = re.compile(r'\["(?P<quoted>.*?)"\]|\[(?P<index>\d+)\]|\[(?P<key>\w+)=(?P<value>[^\]]*)\]|\.?(?P<plain>[^.\[ ]+)')


class SourceFiles:
    """The repository's files as documents, each parsed once."""

    def __init__(self) -> None:
        self.opened: dict[tuple[str, int], list[Document]] = {}

    def documents(self, file: str, form: int = 0) -> list[Document]:
        """Nothing for a file that cannot be read in that form."""
        if (file, form) not in self.opened:
            self.opened[file, form] = []
            with suppress(KrmError):
                data = read_file(file)
                if form < 0:
                    text = decode_text(data)
                    self.opened[file, form] = [KubeObject({"file": text if form == TEXT else text.split("\n")})]
                else:
                    self.opened[file, form] = parse_documents(data, source=file)
        return self.opened[file, form]

    def texts(self, file: str, document: int) -> tuple[str, str]:
        """What would be written for a file without the edits that were made here, and with them."""
        form = min(document, 0)

        def text(documents: list[Document]) -> str:
            if form == 0:
                return dump_objects(documents)
            return (
                documents[0].get_str("file", default="") if form == TEXT else "\n".join(documents[0].get_list("file"))
            )

        return text(SourceFiles().documents(file, form)), text(self.documents(file, form))


class Place(NamedTuple):
    """A field in a file. It need not exist."""

    file: str
    document: int
    # Each path after the first lies in the document that the string before it holds.
    paths: tuple[Path, ...]
    # What stands before the value in its string, as in a generator's `KEY=value`.
    prefix: str = ""
    # The built objects that carry this text to the one in question, each with the field.
    carriers: tuple[tuple[Applied, Path], ...] = ()

    def at(self, *path: str | int) -> "Place":
        return self._replace(paths=(*self.paths[:-1], self.paths[-1] + path))

    def carried_by(self, applied: Applied, path: Path) -> "Place":
        return self._replace(carriers=(*self.carriers, (applied, path)))

    def inside(self) -> "Place":
        return self._replace(paths=(*self.paths, ()))

    def view(self, files: SourceFiles) -> View:
        view = files.documents(self.file, min(self.document, 0))[max(self.document, 0)].at(*self.paths[0])
        for path in self.paths[1:]:
            view = view.embedded().at(*path)
        return view

    def line(self, files: SourceFiles) -> int:
        view = self._replace(paths=self.paths[:1]).view(files)
        line = {TEXT: 0, LINES: int(self.paths[0][-1]) + 1 if self.document == LINES else 0}.get(self.document)
        line = (view.location.line or 1) if line is None else line
        for depth, path in enumerate(self.paths[1:]):
            if view.style() != "literal" and (depth or self.document != TEXT):
                break
            view = Document.parse(view.get_str(default=""), source=self.file).at(*path)
            line += view.location.line or 1
        return max(line, 1)


def relocate(applied: Applied, at: Location, files: SourceFiles | None = None) -> Location:
    """A result's place on a built object, with the file and line that the field's value comes from."""
    path: Path = ()
    inner: Path = ()
    with suppress(KrmError):
        path, inner = _parse_field(applied.item, at.field)
    found = locate(applied, path, files or SourceFiles(), inner)
    return msgspec.structs.replace(at, file=found.file, line=found.line, index=None)


def locate(applied: Applied, path: Path, files: SourceFiles, inner: Path = ()) -> Location:
    """`inner` goes on into the document that the string at `path` holds."""
    at = msgspec.structs.replace(applied.item.at(*path).location, file=applied.file, line=1, index=None)
    with suppress(KrmError):
        applied, path, inner = _through_variables(applied, path, inner)
        at = msgspec.structs.replace(at, file=applied.file)
        for place in places_of(applied, path, files, loosely=True):
            at = msgspec.structs.replace(at, file=place.file, line=place.line(files))
            return msgspec.structs.replace(at, line=place.inside().at(*inner).line(files)) if inner else at
    return at


def places_of(applied: Applied, path: Path, files: SourceFiles, *, loosely: bool = False) -> Iterator[Place]:
    """Where a field may come from, the likeliest first. For an absent field, where it could be added.

    `loosely` ends with the nearest places whose value differs, as after kustomize has changed a name.
    """
    if applied.made_from:
        yield from _in_application_set(applied, applied.made_from, path, files, loosely)
        return
    built = applied.template or applied.item
    wanted = _value(built.at(*path))
    near: list[tuple[int, Place]] = []
    for place, start in _mirrors(applied, path, files):
        with suppress(KrmError):
            found, depth = _follow(place.view(files), built.at(*path[:start]), path[start:])
            if found is None:
                continue
            text = _value(place.at(*found).view(files))
            if wanted is not None and text == (place.prefix + str(wanted) if place.prefix else wanted):
                yield place.at(*found)
            elif (wanted is None and text is None) or loosely:
                near.append((start + depth, place.at(*found)))
    # Among equals, the object's own manifest comes first.
    near.sort(key=lambda entry: entry[0])
    yield from (place for _, place in reversed(near))


def _mirrors(applied: Applied, path: Path, files: SourceFiles) -> Iterator[tuple[Place, int]]:
    """Each text that gives a part of the object, the last applied first, with how much of the path it stands for."""
    built, unit = applied.template or applied.item, applied.unit
    if unit and (declaration := unit.declared_by):
        field = "spec.patches.*" if declaration.item.group == FLUX else "spec.source.kustomize.patches.*"
        patches = declaration.item.find(field) + declaration.item.find("spec.sources.*.kustomize.patches.*")
        for entry in reversed(patches):
            if _is_for(entry, built) and entry.has("patch"):
                carried = (*entry.field_path, "patch")
                for place in places_of(declaration, carried, files):
                    yield from _in_patch(place.carried_by(declaration, carried).inside(), entry, built, path, files)
    kustomizations = [file for file in (unit.files if unit else ()) if os.path.basename(file) in KUSTOMIZATIONS]
    for file in kustomizations:
        for document in files.documents(file)[:1]:
            yield from _in_kustomization(Place(file, 0, ((),)), document, built, path, files)
    yield from _in_manifest(applied.file, built, files)


def _in_kustomization(
    here: Place, document: View, built: KubeObject, path: Path, files: SourceFiles
) -> Iterator[tuple[Place, int]]:
    def beside(name: str) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(here.file), name))

    for field in ("patchesJson6902", "patches", "patchesStrategicMerge"):
        for entry in reversed(document.each(field)):
            if entry.is_map() and not _is_for(entry, built):
                continue
            name = entry.get_str("path") if entry.is_map() else entry.get_str(default="")
            if not name or "\n" in name:
                places = [here.at(*entry.field_path, *(["patch"] if entry.is_map() else [])).inside()]
            else:
                places = [Place(beside(name), number, ((),)) for number in range(len(files.documents(beside(name))))]
            for place in places:
                yield from _in_patch(place, entry, built, path, files)
    if built.kind != "ConfigMap" or path[:1] != ("data",) or len(path) < 2:
        return
    key = str(path[1])
    for generator in document.each("configMapGenerator"):
        if generator.get_str("name", default="") not in built.name:
            continue
        for literal in generator.each("literals"):
            if literal.get_str(default="").startswith(f"{key}="):
                yield here.at(*literal.field_path)._replace(prefix=f"{key}="), 2
        for written in map(str, generator.get_list("files")):
            name, _, file = written.rpartition("=")
            if key == (name or os.path.basename(file)) and files.documents(beside(file), TEXT):
                yield Place(beside(file), TEXT, (("file",),)), 2
        for file in map(beside, map(str, generator.get_list("envs"))):
            for line in (line for lines in files.documents(file, LINES) for line in lines.each("file")):
                if line.get_str(default="").startswith(f"{key}="):
                    yield Place(file, LINES, (line.field_path,), f"{key}="), 2


def _in_patch(
    place: Place, entry: View, built: KubeObject, path: Path, files: SourceFiles
) -> Iterator[tuple[Place, int]]:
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


def _in_manifest(file: str, built: KubeObject, files: SourceFiles) -> Iterator[tuple[Place, int]]:
    documents = files.documents(file)
    found: list[tuple[Place, View]] = []
    for number, document in enumerate(documents):
        with suppress(KrmError):
            is_list = str(document.get("kind")).endswith("List")
            members = document.each("items") if is_list else [document]
            found += [(Place(file, number, (one.field_path,)), one) for one in members if _is_named_as(one, built)]
    # The longest name that is part of the built one, in the same namespace if there is a choice.
    found.sort(
        key=lambda entry: (
            -len(str(entry[1].get("metadata", "name"))),
            entry[1].get("metadata", "namespace") != built.namespace,
        )
    )
    if found or len(documents) == 1:
        yield found[0][0] if found else Place(file, 0, ((),)), 0


def _in_application_set(
    applied: Applied, maker: Applied, path: Path, files: SourceFiles, loosely: bool
) -> Iterator[Place]:
    wanted, written = applied.item.at(*path), maker.item.at("spec", "template", *path)
    fields = [written]
    if _value(written) != _value(wanted):
        elements = [leaf for leaf in maker.item.leaves("spec", "generators") if leaf.text == _value(wanted)]
        fields = [maker.item.at(*leaf.path) for leaf in elements] + fields * loosely
    for field in fields:
        for place in places_of(maker, field.field_path, files, loosely=loosely):
            yield place.carried_by(maker, field.field_path)


def _is_for(patch: View, built: KubeObject) -> bool:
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


def _follow(mirror: View, built: View, path: Path) -> tuple[Path | None, int]:
    """The same field in a source, whose lists may be in another order, and how much of it exists there."""
    found: list[str | int] = []
    for depth, key in enumerate(path):
        if isinstance(key, int) and mirror.is_list(*found):
            entry, entries = built.get(*path[: depth + 1]), mirror.get_list(*found)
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


def _value(view: View) -> object:
    """A scalar as text, since a build may respell it. None if it is absent."""
    try:
        return view.get() if view.is_map() or view.is_list() else view.get_text()
    except KrmError:
        return None


def _parse_field(item: View, field: str) -> tuple[Path, Path]:
    """The path to a result's field, as far as it goes, and any path in the document that a string there holds."""
    paths: list[list[str | int]] = [[]]
    view = item
    for found in _KEY.finditer(field.partition(" (")[0]):
        if isinstance(view.get(), str):
            if len(paths) > 1 or item.get("kind") == "Secret":
                break
            paths.append([])
            view = view.embedded()
        key: str | int | None = found["quoted"] or found["plain"]
        if found["index"]:
            key = int(found["index"])
        elif found["key"]:
            names = [entry.get_text(found["key"]) for entry in view.each()]
            key = names.index(found["value"]) if found["value"] in names else None
        if key is None or (isinstance(key, int) and not view.has(key)):
            break
        paths[-1].append(key)
        view = view.at(key)
    return tuple(paths[0]), tuple(paths[1]) if paths[1:] else ()


def _through_variables(applied: Applied, path: Path, inner: Path) -> tuple[Applied, Path, Path]:
    """The definition of the variable that gives a field its value, or else the field itself."""
    variables = applied.unit.variables if applied.unit else None
    if applied.template is None or variables is None:
        return applied, path, inner
    written = path
    while written and _value(applied.template.at(*written)) is None:
        written = written[:-1]
    field = applied.template.at(*written)
    if field.is_map() or (written != path and field.is_list()):
        return applied, path, inner
    text = " ".join(leaf.text for leaf in field.leaves() if len(leaf.path) <= 1)
    if inner:
        line = Document.parse(applied.item.get_str(*path, default=""), source="-").at(*inner)
        count = len(line.leaves()) + 1 if line.is_list() else int(line.has() and not line.is_map())
        text = "\n".join(text.split("\n")[(line.location.line or 1) - 1 :][:count])
    with suppress(BadExpression):
        for expression in expressions(text):
            if (variable := variables.defined.get(expression.name)) and variable.value:
                # A variable's own definition cannot lead back to it, unless its unit substitutes in it.
                is_own = variable.holder.unit is applied.unit
                return (
                    (variable.holder, variable.path, ())
                    if is_own
                    else _through_variables(variable.holder, variable.path, ())
                )
    return applied, path, inner

"""The schemas of custom kinds: from CRDs, and from the folders that `--schemas` names."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

from krm_sdk import KrmError, KubeObject, Location, View, parse_objects
from krmkit.model.gap import GapError
from krmkit.root import Root, is_under

from .built_in import with_metadata
from .convert import Converter
from .schema import Schema

_CRD = "CustomResourceDefinition"
# kubeconform's users have GROUP/KIND_VERSION.json, KIND_VERSION.json and KIND-GROUP-VERSION.json.
_FILE_NAME = r"(?P<kind>[a-z0-9]+)(?P<joint>[-_])(?:(?P<group>.+)[-_])?(?P<version>v\d+(?:[a-z]+\d+)?)\.json"


class Definitions:
    """Some CRDs, by their groups. One is parsed only if it may define a kind that is asked for."""

    def __init__(self, items: Iterable[KubeObject]) -> None:
        self._crds: dict[str, list[KubeObject]] = {}
        for item in items:
            if item.is_kind(_CRD, group="apiextensions.k8s.io", version="v1"):
                # A CRD's name is PLURAL.GROUP.
                self._crds.setdefault(item.location.name.partition(".")[2], []).append(item)

    def __len__(self) -> int:
        return len(self._crds)

    def versions(self, group: str, kind: str) -> list[View]:
        """Return the versions in which the kind is served."""
        likely = (crd for crd in self._crds.get(group, ()) if crd.may_contain(kind))
        crds = (crd for crd in likely if crd.get("spec", "names", "kind") == kind)
        return [one for crd in crds for one in crd.each("spec", "versions") if one.is_map() and one.get("served")]

    def schemas(self, group: str, version: str, kind: str) -> list[Schema]:
        """Return the schema of each CRD that serves this version of the kind."""
        served = (one for one in self.versions(group, kind) if one.get("name") == version and one.is_map("schema"))
        roots = (one.get("schema", "openAPIV3Schema") for one in served)
        return [Schema(with_metadata(Converter({}, closes_objects=True).convert(root)), "exact") for root in roots]


class SchemaFolders:
    """Folders of CRDs and of JSON schemas. A JSON schema is read when its kind is asked for."""

    def __init__(self, folders: Sequence[str], repository: str) -> None:
        self._repository = os.path.abspath(repository)
        self._files: dict[tuple[str, str], list[tuple[str | None, Root, str]]] = {}
        self._found: dict[tuple[str, str, str], list[Schema]] = {}
        self._crds = Definitions([crd for folder in folders for crd in self._list(folder)])

    def find(self, group: str, version: str, kind: str) -> list[Schema]:
        if (key := (group, version, kind)) not in self._found:
            files = self._files.get((kind.lower(), version), ())
            named = [(root, path) for stated, root, path in files if stated in (group, group.partition(".")[0])]
            named = named or [(root, path) for stated, root, path in files if stated is None]
            schemas = self._crds.schemas(*key)
            self._found[key] = schemas or [schema for root, path in named for schema in _read(root, path, *key)]
        return self._found[key]

    def _list(self, folder: str) -> list[KubeObject]:
        """Note a folder's JSON schemas by their names, and return the objects of its files of CRDs."""
        if not os.path.isdir(folder):
            raise KrmError(f"--schemas names {folder}, which is not a folder")
        # A link in a repository must not lead out of it, and its files are named from its root.
        is_inside = is_under(os.path.abspath(folder), self._repository)
        root = Root.of_repository(self._repository) if is_inside else Root(folder, exactly=True)
        items, has_json = list[KubeObject](), False
        for parent, inner, names in os.walk(folder):
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            for name in sorted(names):
                path, above = os.path.join(parent, name), os.path.basename(parent)
                path = os.path.relpath(path, self._repository) if is_inside else path
                if found := re.fullmatch(_FILE_NAME, name.lower()):
                    # Of the files that name no group, KIND-VERSION.json is of the core group.
                    unnamed = "" if found["joint"] == "-" else above if re.search(r"\.[a-z]+$", above) else None
                    entry = (found["group"] or unnamed, root, path)
                    self._files.setdefault((found["kind"], found["version"]), []).append(entry)
                    has_json = True
                elif name.endswith((".yaml", ".yml", ".json")):
                    items += _objects(root, path)
        if not has_json and not Definitions(items):
            advice = "put CRDs in it, or JSON schemas with names such as example.com/widget_v1.json"
            raise KrmError(f"--schemas names {folder}, which holds no schema", advice=advice)
        return items


def _objects(root: Root, path: str) -> list[KubeObject]:
    data = root.read(path, Location(file=path))
    # UTF-16 has a zero beside each of these letters.
    return parse_objects(data, source=path) if _CRD.encode() in data.replace(b"\0", b"") else []


def _read(root: Root, path: str, group: str, version: str, kind: str) -> list[Schema]:
    """Return the schema in a JSON file, unless the file says that it is for another group."""
    at = Location(file=path)
    try:
        document: Any = json.loads(root.read(path, at))
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise KrmError("this schema is not a JSON object", at, advice="correct it, or remove it")
    if document.get("kind") == _CRD:
        return Definitions(_objects(root, path)).schemas(group, version, kind)
    converter = Converter(document, closes_objects=False)
    converted = converter.convert(document)
    if converter.is_incomplete:
        why = "its schema refers to another file or a URL, which is never read"
        raise GapError(why, at, advice="give --schemas a standalone schema, or the CRD")
    stated = converted.get("properties", {}).get("apiVersion", {}).get("enum")
    is_for_another = stated and f"{group}/{version}".lstrip("/") not in stated
    return [] if is_for_another else [Schema(with_metadata(converted), "exact")]

"""The units that an Argo CD Application declares: one for each source."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import msgspec

from krm_sdk import KrmError, KubeObject, Location, View, parse_objects
from krmkit.globs import matches_across_folders
from krmkit.model.gap import Gap, GapError
from krmkit.model.resource import Resource
from krmkit.root import Root

from ..checkout import Checkout, is_within, normal_path, normal_url, revision_of
from ..own_urls import argo_sources, require_this_revision
from ..planned_units import Contents, PlannedUnit
from ..unit_builds import Additions, build_folder, chart_contents

_HERE = ("https://kubernetes.default.svc", "in-cluster", "")


def destination_of(application: KubeObject) -> str | None:
    """Return the name of an Application's destination, or None for the cluster that holds the Application."""
    place = application.at("spec", "destination")
    # A login or a query may hold a password.
    server = re.sub(r"(?s)^(\w+://)?(?:.*@)?([^?#]*).*", r"\1\2", place.get_str("server", default=""))
    name = place.get_str("name") or server.rstrip("/")
    return None if name in _HERE or name.startswith(_HERE[0]) else name.removeprefix("https://")


def argo_units(
    declaration: Resource, home: str, checkout: Checkout, urls: set[str]
) -> Iterator[tuple[str, Callable[[], PlannedUnit]]]:
    """Yield the name of each source's unit, with a function that makes it, so that one error hides no other source."""
    sources = argo_sources(declaration.item)
    for number, source in enumerate(sources):
        if source.has("path") or source.has("chart") or not source.has("ref"):
            name = str(declaration.item.location) + (f" source {number + 1}" if len(sources) > 1 else "")
            yield name, partial(_unit, name, source, declaration, home, checkout, urls)


def _unit(name: str, source: View, declaration: Resource, home: str, checkout: Checkout, urls: set[str]) -> PlannedUnit:
    def is_ours(entry: View) -> bool:
        return normal_url(entry.get_str("repoURL", default="")) in urls

    application = declaration.item
    folder = normal_path(source.get_str("path"))
    is_local = is_ours(source) and not source.has("chart")
    if "{{" in folder + str(application.get("spec", "destination")) + source.get_str("repoURL", default=""):
        raise GapError("its path or destination has a template that is not evaluated here")
    if is_local:
        require_this_revision(revision_of(source), folder, checkout)
    if source.has("plugin"):
        raise GapError("a plugin builds it")
    if source.has("chart") or source.has("helm") or (is_local and checkout.root.is_file(f"{folder}/Chart.yaml")):
        refs = {f"${entry.get_str('ref')}" for entry in argo_sources(application) if is_ours(entry)}
        build = partial(_chart, checkout.root, name, folder if is_local else None, source, refs)
    elif not is_local:
        raise GapError("its source is another repository")
    elif not source.has("directory") and checkout.root.kustomization_in(folder):
        options = source.at("kustomize")
        fields: dict[str, Any] = {key: options.at(key) for key in _KUSTOMIZE_OPTIONS if options.get(key)}
        fields |= {"images": images} if (images := [_image(str(text)) for text in options.get_list("images")]) else {}
        components = [str(path) for path in options.get_list("components")]
        additions = Additions(fields, components, options.get_bool("ignoreMissingComponents", default=False))
        # Argo CD ignores no file.
        build = partial(build_folder, checkout.root, folder, additions, "!*")
    else:
        build = partial(_directory, folder, source.at("directory"), checkout)
    # A plugin that discovers its own folders may decrypt them.
    is_decrypted = None if checkout.has_argo_plugin else False
    # A build may have sorted the source's keys.
    recipe = (
        msgspec.json.encode(source.get(), order="sorted"),
        name if source.has("chart") or source.has("helm") else "",
    )
    return PlannedUnit(
        name=name,
        folder=folder,
        cluster=destination_of(application) or home,
        recipe=recipe,
        declared_by=declaration,
        is_decrypted=is_decrypted,
        is_kustomized=build.func is build_folder,
        build=build,
    )


def entry_unit(folder: str, checkout: Checkout) -> PlannedUnit:
    """Return the unit of the manifests that lie directly in a folder of Applications."""
    build = partial(_directory, folder, KubeObject({}), checkout)
    return PlannedUnit(name=folder, folder=folder, recipe=("entry", folder), is_kustomized=False, build=build)


_KUSTOMIZE_OPTIONS = ("namespace", "namePrefix", "nameSuffix", "patches", "commonAnnotations")


def _image(text: str) -> dict[str, str]:
    """Return a kustomization's `images` entry for `[OLD=]NEW[:TAG][@DIGEST]`."""
    old, _, new = text.rpartition("=")
    new, _, digest = new.partition("@")
    name, tag = re.fullmatch(r"(.*?)(?::([^:/]*))?", new, re.DOTALL).groups("")  # type: ignore[union-attr]
    fields = {"name": old or name, "newName": name, "newTag": tag, "digest": digest}
    return {key: value for key, value in fields.items() if value}


def _chart(root: Root, name: str, folder: str | None, source: View, refs: set[str]) -> Contents:
    files = []
    for written in map(str, source.get_list("helm", "valueFiles")):
        first, _, rest = written.partition("/")
        if first in refs:
            path = normal_path(rest)
        elif folder and not written.startswith("$") and "://" not in written:
            path = normal_path(written if written.startswith("/") else f"{folder}/{written}")
        else:
            continue
        if root.has(path) or not (source.get_bool("helm", "ignoreMissingValueFiles") or set(path) & set("*{")):
            files.append(path)
    return chart_contents(root, name, folder, files)


def _directory(folder: str, options: View, checkout: Checkout) -> Contents:
    if not (checkout.root.is_folder(folder) and checkout.root.contains(folder)):
        raise KrmError(f"the repository has no folder {folder}", advice="correct the path")
    include, exclude = options.get_str("include"), options.get_str("exclude")
    built, matches = Contents([], [], []), partial(matches_across_folders, braces=True)
    # A link out of the repository is among the gaps, and is refused when it is read.
    for path in (*checkout.below(folder), *(gap for gap in checkout.gaps if is_within(gap, folder))):
        relative = os.path.relpath(path, folder)
        if not path.endswith((".yaml", ".yml", ".json", ".jsonnet")) or (
            "/" in relative and not options.get_bool("recurse")
        ):
            continue
        if (exclude and matches(exclude, relative)) or (include and not matches(include, relative)):
            continue
        if path.endswith(".jsonnet"):
            built.gaps.append(Gap(why="Jsonnet is not evaluated", at=Location(file=path, line=1)))
        elif b"+argocd:skip-file-rendering" not in (data := checkout.read(path)):
            built.files.append(path)
            built.objects.extend((item, path) for item in _manifests(data, path))
    return built


def _manifests(data: bytes, path: str) -> list[KubeObject]:
    """Return a file's objects. Argo CD passes over a YAML file that does not look like a manifest."""
    looks_like_one = path.endswith(".json") or all(key in data for key in (b"apiVersion:", b"kind:", b"metadata:"))
    try:
        items = parse_objects(data, source=path)
    except KrmError:
        if looks_like_one:
            raise
        return []
    if looks_like_one and (bare := next((item for item in items if not item.kind), None)):
        raise KrmError("Argo CD cannot read this as an object, since it has no kind", bare, advice="exclude the file")
    return [item for item in items if item.kind]

"""The unit that a Flux Kustomization declares."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from krm_sdk import KrmError, KubeObject, View
from krmkit.model.gap import GapError
from krmkit.model.resource import Resource

from ..checkout import Checkout, normal_path, revision_of, url_of
from ..own_urls import require_this_revision
from ..planned_units import PlannedUnit
from ..source_folders import outside_advice
from ..unit_builds import Additions, build_artifact, build_folder
from .artifacts import artifact_files
from .bootstraps import sync_folder
from .instances import kustomization_of

# What Flux adds to the folder's kustomization, by its name in each.
_ADDED = {
    "targetNamespace": "namespace",
    **{field: field for field in ("namePrefix", "nameSuffix", "patches", "images")},
    **{field: field for field in ("patchesStrategicMerge", "patchesJson6902")},
}
# Given a kind, a namespace and a name.
Finder = Callable[[str, str, str], Resource | None]


def remote_cluster(item: KubeObject) -> str | None:
    """Return the cluster that a Kustomization's or a HelmRelease's `kubeConfig` leads to, by its Secret's name."""
    config = item.at("spec", "kubeConfig")
    name = config.get_str("secretRef", "name") or config.get_str("configMapRef", "name")
    return name and (name.removesuffix("-kubeconfig").removeprefix("kubeconfig-") or name)


def flux_unit(declaration: Resource, home: str, checkout: Checkout, urls: set[str], find: Finder) -> PlannedUnit:
    """Return a Kustomization's unit. `home` is the cluster that holds it, and `urls` are this repository's."""
    item = declaration.item
    spec = item.at("spec")
    folder = normal_path(spec.get_str("path"))
    if "${" in folder:
        raise GapError("its path has a variable whose value is not known here")
    additions = _additions(spec)
    if any("${" in path for path in additions.components):
        raise GapError("a component's path has a variable whose value is not known here")
    recipe: list[object] = [folder, additions.key]

    def shared_folder(other: KubeObject) -> int:
        return len(os.path.commonpath([other.source, declaration.file]))

    def source(reference: View, namespace: str) -> tuple[str | None, KubeObject | None]:
        """Return the folder at which a source starts, or None if its files are not here, and the source."""
        kind, name = reference.get_str("kind", default=""), reference.get_str("name", default="")
        written = checkout.flux_sources.get((kind, name), [])
        # A source that is written once is taken from there, so that the build need not wait for it.
        found = written[0] if len(written) == 1 else None
        if found is None and (written or name not in checkout.own_source_names):
            resource = find(kind, reference.get_str("namespace") or namespace, name)
            # Each cluster may have one of this name, which it is bootstrapped with.
            found = resource.item if resource else max(written, key=shared_folder, default=None)
        url = url_of(found) if found else checkout.source_of(item)[2]
        if top := checkout.source_folder(kind, name, url, declaration.file):
            return top, found
        if found is None:
            # Where the repository holds no source for itself, that was made outside it, as by Terraform.
            has_own = checkout.syncs or any(checkout.urls_of(*key) & urls for key in checkout.flux_sources)
            is_here = not has_own and folder != "." and checkout.root.is_folder(folder)
            return "." if name in checkout.own_source_names or is_here else None, None
        return "." if url in urls else None, found

    reference = spec.at("sourceRef")
    if reference.get_str("kind") == "ExternalArtifact":
        name = reference.get_str("name", default="")
        generator = find("ExternalArtifact", reference.get_str("namespace") or item.namespace, name)
        if generator is None:
            raise GapError(f"no ArtifactGenerator in the repository makes its source, {name}")
        settings, namespace = generator.item.at("spec"), generator.item.namespace
        aliases = {entry.get_str("alias"): entry for entry in settings.each("sources")}
        artifact = next(entry for entry in settings.each("artifacts") if entry.get_str("name") == name)
        try:
            files = artifact_files(
                artifact, checkout.files, lambda to: to in aliases and source(aliases[to], namespace)[0] == "."
            )
        except GapError:
            raise
        except KrmError as error:
            raise KrmError(f"its artifact {name} cannot be made: {error.results[0].message}", reference) from None
        build = partial(build_artifact, checkout.root, files, folder, additions)
        recipe += files.items()
    else:
        top, found = source(reference, item.namespace)
        if top is None:
            why = "its source is another repository" if found else "its source is not in the repository"
            raise GapError(why, advice=outside_advice(reference.get_str("name", default="NAME")))
        if not checkout.root.is_folder(top):
            raise GapError(f"its source is pushed from {top}, which is not in this checkout")
        folder = normal_path(f"{top}/{folder}")
        if found and found.get("spec", "include"):
            raise GapError("its source includes other repositories")
        require_this_revision(revision_of(found) if found else "", folder, checkout)
        ignore = found.get_str("spec", "ignore", default="") if found else ""
        build = partial(build_folder, checkout.root.of_source(top), folder, additions, ignore)
        recipe += [ignore] if top == "." else [ignore, top]
    return PlannedUnit(
        name=str(item.location),
        folder=folder,
        cluster=remote_cluster(item) or home,
        recipe=tuple(recipe),
        declared_by=declaration,
        build=build,
        is_decrypted=spec.get("decryption") is not None,
    )


def entry_unit(folder: str, checkout: Checkout) -> PlannedUnit:
    """Return the unit of a folder that Flux is bootstrapped from, until a Kustomization in it takes its place."""
    instances = [one for one in checkout.instances if sync_folder(one.at("sync"), checkout) == folder]
    spec = kustomization_of(instances)
    additions = _additions(spec)
    is_decrypted: bool | None = spec.get("decryption") is not None
    # An overlay may patch the instance, and its variables are not filled in.
    if not instances or spec.has("postBuild") or (checkout.patches_decryption and not is_decrypted):
        is_decrypted = None
    build = partial(build_folder, checkout.root, folder, additions)
    return PlannedUnit(
        name=folder, folder=folder, recipe=(folder, additions.key, ""), is_decrypted=is_decrypted, build=build
    )


def _additions(spec: View) -> Additions:
    fields: dict[str, Any] = {name: spec.at(field) for field, name in _ADDED.items() if spec.get(field)}
    components = [str(path) for path in spec.get_list("components")]
    return Additions(fields, components, spec.get_bool("ignoreMissingComponents", default=False))

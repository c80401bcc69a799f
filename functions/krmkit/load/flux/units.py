"""The unit that a Flux Kustomization declares."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from krm_sdk import KrmError, KubeObject, View
from krmkit.kube import FLUX_BOOTSTRAP, FLUX_KUSTOMIZE
from krmkit.model.gap import GIVE_VARIABLES, GapError
from krmkit.model.resource import Resource
from krmkit.root import Root

from ..checkout import Checkout, is_within, normal_path, revision_of, url_of
from ..own_urls import require_this_revision
from ..planned_units import NotYet, PlannedUnit
from ..source_artifact import Packing, SourceArtifact, packing_of
from ..source_folders import outside_advice
from .artifacts import artifact_files, artifacts_of
from .bootstraps import sync_folder
from .builds import additions_of, build_from_copies, build_from_source
from .instances import synced_spec

# Given a kind, a namespace and a name.
Finder = Callable[[str, str, str], Resource | None]


def remote_cluster(item: KubeObject) -> str | None:
    """Return the cluster that a Kustomization's or a HelmRelease's `kubeConfig` leads to, by its Secret's name."""
    config = item.at("spec", "kubeConfig")
    name = config.get_str("secretRef", "name") or config.get_str("configMapRef", "name")
    name = name and (name.removesuffix("-kubeconfig").removeprefix("kubeconfig-") or name)
    # Where each cluster has a namespace, their Secrets may all have one name.
    return (item.namespace or name) if name in ("cluster", "kubeconfig") else name


def flux_unit(declaration: Resource, home: str, checkout: Checkout, urls: set[str], find: Finder) -> PlannedUnit:
    """Return a Kustomization's unit. `home` is the cluster that holds it, and `urls` are this repository's."""
    item = declaration.item
    spec = item.at("spec")
    # Flux stops a `..` at the source's root.
    folder = normal_path(os.path.normpath("/" + spec.get_str("path", default="")))
    if "${" in folder:
        raise GapError("its path has a variable whose value is not known here", advice=GIVE_VARIABLES)
    additions = additions_of(spec, item.version)
    if any("${" in path for path in additions.components):
        raise GapError("a component's path has a variable whose value is not known here", advice=GIVE_VARIABLES)
    recipe: list[object] = [folder, additions.key]

    def shared_folder(other: KubeObject) -> int:
        return len(os.path.commonpath([other.source, declaration.file]))

    def source(reference: View, namespace: str) -> tuple[str | None, KubeObject | None]:
        """Return the folder at which a source starts, or None if its files are not here, and the source."""
        kind, name = reference.get_str("kind", default=""), reference.get_str("name", default="")
        written = checkout.flux_sources.get((kind, name), [])
        # A source that is written once is taken from there, so that the build need not wait for it.
        found = written[0] if len(written) == 1 else None
        with suppress(NotYet):
            # If it has been built already, it has its patches.
            resource = find(kind, reference.get_str("namespace") or namespace, name) if found else None
            found = resource.item if resource and "${" not in url_of(resource.item) else found
        if found is None and (written or name not in checkout.own_source_names):
            resource = find(kind, reference.get_str("namespace") or namespace, name)
            # Each cluster may have one of this name, which it is bootstrapped with.
            found = resource.item if resource else max(written, key=shared_folder, default=None)
        url = url_of(found) if found else checkout.source_url(kind, name, declaration.file)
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
        artifacts = [one for one in artifacts_of(generator.item, checkout) if one.name == name]
        if len(artifacts) > 1:
            raise KrmError(
                f"its ArtifactGenerator makes several artifacts named {name}", reference, advice="rename one"
            )

        def source_of(alias: str) -> SourceArtifact | None:
            top, found = source(aliases[alias], namespace) if alias in aliases else (None, None)
            if top is None or not checkout.root.is_folder(top) or (found and found.get("spec", "include")):
                return None
            root = checkout.root.of_source(top)
            return SourceArtifact(root, packing_for(aliases[alias], found, root, checkout))

        try:
            files = artifact_files(artifacts[0], source_of)
        except GapError:
            raise
        except KrmError as error:
            (cause,) = error.results
            problem = f"its ArtifactGenerator fails at {cause.location.field or 'a source'}: {cause.problem}"
            raise KrmError(problem, reference, advice=cause.advice) from None
        build = partial(build_from_copies, checkout.root, files, folder, additions)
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
        packing = packing_for(reference, found, root := checkout.root.of_source(top), checkout)
        build = partial(build_from_source, checkout.root, root, packing, folder, additions)
        recipe += [packing, top]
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
    spec = synced_spec("Kustomization", instances)
    additions = additions_of(spec)._replace(run_steps=checkout.run_steps)
    is_decrypted: bool | None = spec.get("decryption") is not None
    # An overlay may patch the instance.
    if not instances or (checkout.patches_decryption and not is_decrypted):
        is_decrypted = None
    packing = _entry_packing(folder, instances, checkout)
    build = partial(build_from_source, checkout.root, checkout.root, packing, folder, additions)
    recipe = folder, additions.key, packing, "."
    unit = PlannedUnit(name=folder, folder=folder, recipe=recipe, is_decrypted=is_decrypted, build=build)
    if spec.has("postBuild") or spec.has("commonMetadata"):
        metadata = {"name": instances[0].get_text("sync", "name") or FLUX_BOOTSTRAP, "namespace": FLUX_BOOTSTRAP}
        head = {"apiVersion": f"{FLUX_KUSTOMIZE}/v1", "kind": "Kustomization", "metadata": metadata}
        unit.synced_by = Resource(KubeObject(head | {"spec": spec}), instances[0].location.file, unit)
    return unit


def _entry_packing(folder: str, instances: list[View], checkout: Checkout) -> Packing:
    """Return the packing of the source that an instance syncs, or that a Kustomization of the folder names."""
    if instances and normal_path(instances[0].get_str("sync", "path")) == folder:
        kind = instances[0].get_str("sync", "kind", default="GitRepository")
        return packing_of(kind, synced_spec(kind, instances), checkout.root, checkout.ignore_files)
    for item in checkout.declarations:
        if item.group == FLUX_KUSTOMIZE and is_within(item.source, folder):
            with suppress(KrmError):
                if normal_path(item.get_str("spec", "path")) == folder:
                    reference = item.at("spec", "sourceRef")
                    key = reference.get_str("kind", default=""), reference.get_str("name", default="")
                    beside = (one for one in checkout.flux_sources.get(key, ()) if is_within(one.source, folder))
                    return packing_for(reference, next(beside, None), checkout.root, checkout)
    # Nothing says that Flux reads it from git.
    return packing_of("", None, checkout.root, checkout.ignore_files)


def packing_for(reference: View, source: KubeObject | None, root: Root, checkout: Checkout) -> Packing:
    """Return the packing of the source that a reference names: one of the repository's, or a FluxInstance's."""
    kind, name = reference.get_str("kind", default=""), reference.get_str("name")
    instances = [one for one in checkout.instances if (one.get_text("sync", "name") or FLUX_BOOTSTRAP) == name]
    spec = source.at("spec") if source else synced_spec(kind, instances) if instances else None
    return packing_of(kind, spec, root, checkout.ignore_files)

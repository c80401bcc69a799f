"""Finds the addons in a set of manifests, and hands each to its module. Other objects are not parsed."""

import os
from collections.abc import Collection, Iterable

from krm_sdk import KubeObject
from krmkit.known_addons import ADDONS, Addon, addon_of_chart, addon_of_image
from krmkit.kube import GITOPS_SUFFIXES, RELEASE_KINDS
from krmkit.kube.marks import generator_of
from krmkit.kube.references import pod_references
from krmkit.kube.workloads import WORKLOAD_KINDS, pod_spec
from krmkit.model.cluster import Cluster

from .addons import image_words, module_of
from .container import Container
from .editable import OPT_OUT_HINT, is_opted_out
from .injection import Injection
from .network import cluster_network

# Charts put these on pod templates so that pods restart when their config changes.
_CHECKSUMS = ("checksum/config", "cilium.io/cilium-configmap-checksum")


def injection_of(cluster: Cluster) -> Injection:
    """Run the addons' modules and the step's targets on copies of all of a cluster's objects."""
    network = cluster.once(cluster_network)
    injection = Injection(network.copies.items, network)
    configure_addons(injection)
    configure_targets(injection)
    require_addon(injection)
    return injection


def configure_addons(injection: Injection, *, embedded: bool = False) -> None:
    running = _configure_workloads(injection)
    _configure_lone_config_maps(injection, [addon for addon in ADDONS if addon not in running])
    _configure_objects(injection)
    if releases := _mentioning(injection, RELEASE_KINDS):
        from .releases import configure_releases

        configure_releases(releases, injection)
    if not embedded and (
        injection.index.of_kind("ClusterResourceSet") or _mentioning(injection, ["Secret"], ("resource-set",))
    ):
        from .resource_sets import configure_resource_sets

        configure_resource_sets(injection, lambda inner: configure_addons(inner, embedded=True))
    if injection.spec.mode == "inject":
        _refresh_checksums(injection)
    if injection.repository is None:
        _note_unfollowed_folders(injection)


def configure_targets(injection: Injection, may_miss: Collection[int] = ()) -> None:
    """Apply the step's targets. Those whose numbers are in `may_miss` need not select anything."""
    if injection.spec.targets and injection.network.is_known:
        from .targets import apply_targets

        apply_targets(injection, may_miss)


def require_addon(injection: Injection) -> None:
    if not injection.addons and not injection.spec.targets and injection.network.is_known:
        advice = "list its manifests, or name its fields in spec.targets"
        injection.cannot_tell("found no addon to configure", injection.network.step.at(), advice=advice)


def _mentioning(injection: Injection, kinds: Iterable[str], words: Collection[str] = ()) -> list[KubeObject]:
    return [item for kind in kinds for item in injection.index.of_kind(kind) if not words or item.may_contain(*words)]


def _configure_workloads(injection: Injection) -> set[Addon]:
    running = set()
    for item in _mentioning(injection, sorted(WORKLOAD_KINDS), image_words()):
        with injection.collecting():
            pod = pod_spec(item)
            if pod is None:
                continue
            for view in pod.each("containers"):
                if (addon := addon_of_image(str(view.get("image", default="")))) and addon.module:
                    running.add(addon)
                    injection.claimed.add(item)
                    with injection.collecting():
                        if injection.takes(item, addon):
                            module_of(addon).configure(Container(injection, item, pod, view), injection)
                        else:
                            for used in pod_references(pod):
                                injection.exempt.update(injection.index.referenced_by(item, used.kind, used.name))
    return running


def _configure_lone_config_maps(injection: Injection, addons: list[Addon]) -> None:
    """Configure the ConfigMaps that have upstream's name, of addons whose workloads are not in the list."""
    by_name = {name: addon for addon in addons for name in addon.config_maps}
    for item in _mentioning(injection, ["ConfigMap"], tuple(by_name)):
        with injection.collecting():
            addon = next((by_name[name] for name in item.names if name in by_name), None)
            if addon and injection.takes(item, addon):
                module_of(addon).configure_config_map(injection.edit(item), injection)


def _configure_objects(injection: Injection) -> None:
    for addon in ADDONS:
        if addon.kind and (items := _mentioning(injection, [addon.kind], (addon.kind_hint,))):
            with injection.collecting():
                module_of(addon).configure_objects(items, addon, injection)


def _refresh_checksums(injection: Injection) -> None:
    for workload, config_maps in injection.mounts.items():
        if any(held in injection.changes.edited for held in config_maps) and workload.may_contain(*_CHECKSUMS):
            from hashlib import sha256

            with injection.collecting():
                # Sorted, so that kustomize and kpt arrive at the same sum.
                content = sorted((key, str(text)) for held in config_maps for key, text in held.get_map("data").items())
                annotations = injection.edit(workload).at("spec", "template", "metadata", "annotations")
                for name in (name for name in _CHECKSUMS if annotations.get(name) is not None):
                    annotations.set(name, value=sha256(ascii(content).encode()).hexdigest())


def _note_unfollowed_folders(injection: Injection) -> None:
    """Note a gap for each Flux Kustomization or Application that names an addon's folder which the list lacks."""
    for item in _mentioning(injection, ["Kustomization", "Application"], ("path",)):
        with injection.collecting():
            if not item.group.endswith(GITOPS_SUFFIXES) or generator_of(item) or is_opted_out(item):
                continue
            for source in (item.at("spec"), item.at("spec", "source"), *item.each("spec", "sources")):
                for folder in source.get_str("path", default="").split("/"):
                    if (addon := addon_of_chart(folder)) and not _is_listed(addon, folder, item, injection):
                        problem = f"this folder seems to hold {addon.name}, and is not followed"
                        fix = f"list its manifests, or leave it to `krmkit check` and {OPT_OUT_HINT}"
                        injection.cannot_tell(problem, source.at("path").location, advice=fix)


def _is_listed(addon: Addon, folder: str, pointer: KubeObject, injection: Injection) -> bool:
    """Return whether the list has the addon from a folder of that name, as far as its objects' files are known."""
    origins = [injection.network.subject.resource_of(item) for item in injection.addons.get(addon.name, ())]
    is_own = pointer in injection.addons.get(addon.name, ())
    paths = (os.path.abspath(origin.file) if origin.file else folder for origin in origins)
    return not addon.module or is_own or any(folder in path.split(os.sep) for path in paths)

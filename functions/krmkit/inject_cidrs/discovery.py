"""Finds the addons in a set of manifests, and hands each to its module. Other objects are not parsed."""

from collections.abc import Iterable

from krm_sdk import KubeObject
from krmkit.engine.marks import consumer_of
from krmkit.kube.workloads import WORKLOAD_KINDS, pod_spec

from .addons import ADDONS, DEPLOYMENT_HINTS, HINTS, Addon, addon_running
from .container import Container
from .editable import Editable, is_opted_out
from .job import Job

_RELEASE_KINDS = ("HelmRelease", "Application", "HelmChartProxy")
# Charts put these on pod templates so that pods restart when their config changes.
_CHECKSUMS = ("checksum/config", "cilium.io/cilium-configmap-checksum")


def configure_addons(job: Job, *, embedded: bool = False) -> None:
    running = _configure_workloads(job)
    _configure_lone_config_maps(job, [addon for addon in ADDONS if addon not in running])
    _configure_objects(job)
    if releases := _mentioning(job, _RELEASE_KINDS):
        from .helm import configure_releases

        configure_releases(releases, job)
    if not embedded and ("ClusterResourceSet" in job.by_kind or _mentioning(job, ["Secret"], ("resource-set",))):
        from .resource_sets import configure_resource_sets

        configure_resource_sets(job, lambda inner: configure_addons(inner, embedded=True))
    if job.spec.mode != "check":
        _refresh_checksums(job)
    _check_local_config(job)


def _mentioning(job: Job, kinds: Iterable[str], words: tuple[str, ...] = ()) -> list[KubeObject]:
    return [item for kind in kinds for item in job.by_kind.get(kind, ()) if not words or item.may_contain(*words)]


def _configure_workloads(job: Job) -> set[Addon]:
    running = set()
    deployments = [item for item in _mentioning(job, ["Deployment"], DEPLOYMENT_HINTS) if item.may_contain(*HINTS)]
    for item in _mentioning(job, sorted(WORKLOAD_KINDS - {"Deployment"}), HINTS) + deployments:
        with job.log.collecting():
            pod = pod_spec(item)
            if pod is None:
                continue
            for view in pod.each("containers"):
                if addon := addon_running(str(view.get("image", default=""))):
                    running.add(addon)
                    job.found_addon = True
                    with job.log.collecting():
                        if not is_opted_out(item):
                            addon.load().configure(Container(job, item, pod, view), job)
    return running


def _configure_lone_config_maps(job: Job, addons: list[Addon]) -> None:
    """Without a workload to follow, only upstream's name tells what a ConfigMap is for."""
    by_name = {name: addon for addon in addons for name in addon.config_maps}
    for item in _mentioning(job, ["ConfigMap"], tuple(by_name)):
        with job.log.collecting():
            if addon := next((by_name[name] for name in item.names if name in by_name), None):
                job.found_addon = True
                if not is_opted_out(item):
                    addon.load().configure_config_map(job.edit(item), job)


def _configure_objects(job: Job) -> None:
    for addon in ADDONS:
        if addon.kind and (items := _mentioning(job, [addon.kind], (addon.kind_hint,))):
            with job.log.collecting():
                addon.load().configure_objects(items, job)


def _refresh_checksums(job: Job) -> None:
    for workload, config_maps in job.mounts.items():
        if any(each in job.log.edited for each in config_maps) and workload.may_contain(*_CHECKSUMS):
            with job.log.collecting():
                annotations = job.edit(workload).at("spec", "template", "metadata", "annotations")
                _refresh_checksum(annotations, list(config_maps))


def _refresh_checksum(annotations: Editable, config_maps: list[KubeObject]) -> None:
    from hashlib import sha256

    # Sorted, so that kustomize and kpt arrive at the same sum.
    content = sorted((key, str(text)) for each in config_maps for key, text in each.get_map("data").items())
    for name in _CHECKSUMS:
        if annotations.get(name) is not None:
            annotations.set(name, value=sha256(ascii(content).encode()).hexdigest())


def _check_local_config(job: Job) -> None:
    """A local-config addon is a source for plan-addons, and must stay current; on its own it reaches no cluster."""
    unseen = [item for item in job.log.edited if item.is_local_config]
    if not unseen:
        return
    for workload, config_maps in job.mounts.items():
        for item in config_maps:
            if item in job.log.edited and item.is_local_config and not workload.is_local_config:
                problem = f"{workload.location} needs this change, but a local-config object never reaches the cluster"
                job.log.add("error", f"{problem}; make it an ordinary manifest", item.location)
    for item in unseen:
        if not consumer_of(item):
            job.log.warning(
                "this is local-config: the change reaches a cluster only if a later step emits it", item.location
            )

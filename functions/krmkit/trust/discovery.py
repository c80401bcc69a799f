"""Finds the control planes in a list, and what each does with which file."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from krm_sdk import KubeObject, Location
from krmkit.kube import CLUSTER_API, CLUSTER_API_CONTROL_PLANES
from krmkit.kube.cluster_labels import CLUSTER_LABELS
from krmkit.kube.flags import flags, program_of
from krmkit.kube.workloads import WORKLOAD_KINDS, containers, image_is, pod_spec
from krmkit.sops.data_keys import Unreadable

from . import kubeadm
from .certificates import Content, File
from .kubeconfigs import entry_values, kubeconfig_clients
from .mounts import locate
from .roles import (
    API_SERVER,
    CONTROLLER_MANAGER,
    ETCD,
    FLAGS,
    OTHER_KUBECONFIG,
    SERVER_TRUST,
    Meaning,
    Plane,
    Process,
    Role,
    Setting,
    Use,
)
from .settings import CONFIG_FLAGS, hidden_settings, in_config, settings_of
from .store import DEFAULT_NAMESPACE, Store

_WORDS = (*FLAGS, "kubeconfig", "KUBECONFIG")
_UNSEEN = Meaning(Role.CLIENT)


def open_store(items: list[KubeObject], trust_namespace: str | None, cluster_namespace: str | None) -> Store:
    """Return the list's Store. A namespace that is not given comes from its controller's flag, if that is listed."""
    return Store(
        items,
        trust_namespace or _controller_flag(items, "trust-manager", "trust-namespace"),
        cluster_namespace
        or _controller_flag(items, "cert-manager-controller", "cluster-resource-namespace")
        or DEFAULT_NAMESPACE,
    )


def _controller_flag(items: list[KubeObject], image: str, name: str) -> str | None:
    for item in items:
        if item.kind == "Deployment" and item.may_contain(name) and (pod := pod_spec(item)):
            for container in containers(pod):
                for flag in flags(container) if image_is(container.get_str("image", default=""), image) else ():
                    if flag.name == name:
                        return item.namespace if flag.value == "$(POD_NAMESPACE)" else flag.value
    return None


def find_planes(items: list[KubeObject], store: Store, host_files: dict[str, File] | None = None) -> list[Plane]:
    """Return a control plane for each namespace with an API server, and for each KubeadmControlPlane."""

    def link(scope: str) -> None:
        store.links.update({File.on_host(path, scope): file for path, file in (host_files or {}).items()})

    planes = _hosted_planes(items)
    for plane in planes:
        link(plane.name)
    clusters = {
        (item.namespace, item.get_str("spec", "controlPlaneRef", "name")): item.name
        for item in items
        if item.is_kind("Cluster", group=CLUSTER_API)
    }
    for item in items:
        if item.is_kind(kubeadm.KIND, group=CLUSTER_API_CONTROL_PLANES):
            link(kubeadm.scope_of(item))
            owners = [clusters.get((item.namespace, name)) for name in item.names] + [item.label(CLUSTER_LABELS[1])]
            planes.append(kubeadm.describe(item, next(filter(None, owners), None), store))
            for folder in kubeadm.patch_folders(item):
                file = File.on_host(str(folder.get()), planes[-1].name)
                problem = Unreadable(
                    "holds kubeadm patches, which can change any flag", "check the Pods that kubeadm writes"
                )
                planes[-1].uses.append(_unreadable(_UNSEEN, file, problem, folder.location, store))
    for plane in planes:
        members = {process.item for process in plane.processes if process.program}
        for process in plane.processes:
            plane.uses.extend(_uses(process, plane.name, store, required=process.item in members))
    return planes


def _hosted_planes(items: list[KubeObject]) -> list[Plane]:
    by_namespace: dict[str, list[Process]] = defaultdict(list)
    for item in items:
        if item.kind in WORKLOAD_KINDS and item.may_contain(*_WORDS) and (pod := pod_spec(item)):
            main = len(pod.each("initContainers"))
            for number, container in enumerate(containers(pod)):
                program = program_of(container, FLAGS)
                settings = settings_of(container, program)
                # An init container borrows the image for a small job, unless it is a sidecar.
                if number < main and container.get_str("restartPolicy") != "Always":
                    program = ""
                by_namespace[item.namespace].append(Process(program, item, container, settings))

    def running(program: str) -> list[str]:
        return [name for name, found in by_namespace.items() if any(process.program == program for process in found)]

    homes = running(API_SERVER)
    if len(homes) == 1:
        home = by_namespace[homes[0]]
        etcd_hosts = ",".join(
            setting.value for process in home for setting in process.settings if setting.name == "etcd-servers"
        )
        for namespace, found in by_namespace.items():
            if found is not home:
                is_its_etcd = f".{namespace}." in etcd_hosts or f".{namespace}:" in etcd_hosts
                home += [process for process in found if process.program and (process.program != ETCD or is_its_etcd)]
    else:
        homes = list(dict.fromkeys([*homes, *running(CONTROLLER_MANAGER)]))
    return [Plane(f"namespace {name}" if name else "no namespace", name, by_namespace[name], []) for name in homes]


def _uses(process: Process, scope: str, store: Store, *, required: bool) -> Iterator[Use]:
    """Yield the files that a process uses. Unless `required`, a kubeconfig that cannot be read is no error."""
    for place in hidden_settings(process.container, process.program) if process.container and process.program else ():
        problem = Unreadable(
            f"gives {process.program} settings through variables, which can be any", "write the flags out"
        )
        yield _unreadable(_UNSEEN, process.owner, problem, place.location, store)
    for flag, program in CONFIG_FLAGS.items():
        is_read = process.program and program in (None, process.program)
        for setting in [given for given in process.settings if is_read and given.name == flag and given.value]:
            file = locate(setting.value, process, scope, store)
            try:
                for document in store.documents(file):
                    process.settings.extend(in_config(flag, document))
            except Unreadable as problem:
                yield _unreadable(_UNSEEN, file, problem, setting.field.location, store)._replace(flag=flag)
    meanings = FLAGS.get(process.program, {"kubeconfig": OTHER_KUBECONFIG._replace(required=required)})
    for setting in process.settings:
        if setting.value and (meaning := meanings.get(setting.name)):
            file, at = locate(setting.value, process, scope, store), setting.field.location
            flag = "egress-selector-config-file" if setting.name.startswith("egress-") else setting.name
            if not meaning.is_kubeconfig or (not file.kind and store.planned(file) and file not in store.links):
                yield Use(meaning._replace(is_kubeconfig=False), file, store.read(file), at, process, setting, flag)
                continue
            try:
                uses = list(_kubeconfig_uses(meaning, file, process, setting, scope, store))
            except Unreadable as problem:
                uses = [_unreadable(meaning, file, problem, at, store)]
            yield from (use._replace(flag=flag) for use in uses)


def _kubeconfig_uses(
    meaning: Meaning, file: File, process: Process, setting: Setting, scope: str, store: Store
) -> Iterator[Use]:
    at = setting.field.location
    for document in store.documents(file):
        if (embedded := kubeconfig_clients(document, file, at, store)).versions:
            yield Use(meaning, file, embedded, at, process)
        for section, entry, key, means in (
            ("users", "user", "client-certificate", meaning),
            ("clusters", "cluster", "certificate-authority", SERVER_TRUST),
        ):
            for path in entry_values(document, section, entry, key):
                target = locate(posixpath.join(posixpath.dirname(setting.value), path), process, scope, store)
                yield Use(means, target, store.read(target), at, process)


def _unreadable(meaning: Meaning, file: File, problem: Unreadable, at: Location, store: Store) -> Use:
    return Use(meaning, file, Content([[store.unknown(file, problem)]]), at)

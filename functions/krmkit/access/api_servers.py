"""Finds the API servers in the list, their flags, and the file that --authentication-config names."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from krm_sdk import KrmError, KubeObject, View
from krmkit.kube import CLUSTER_API_CONTROL_PLANES
from krmkit.kube.data_keys import field_of
from krmkit.kube.flags import expand_variables, flags, kubeadm_flags, program_of
from krmkit.kube.marks import annotation_of
from krmkit.kube.mounts import clean_path, kubeadm_host_path, mounted_files
from krmkit.kube.references import Index
from krmkit.kube.workloads import WORKLOAD_KINDS, containers, pod_spec
from krmkit.sops.data_keys import Unreadable, text_of

PROGRAM = "kube-apiserver"
PROXY = "kube-oidc-proxy"
CONFIG_FLAG = "authentication-config"
TEMPLATE = "KubeadmControlPlaneTemplate"
# On the object that holds a configuration: the issuers that each step has written into it, as JSON.
WRITTEN_ISSUERS = "krmkit.dev/authenticators"
# The path to the kubeadmConfigSpec of each kind.
_KUBEADM_SPECS = {
    "KubeadmControlPlane": ("spec", "kubeadmConfigSpec"),
    TEMPLATE: ("spec", "template", "spec", "kubeadmConfigSpec"),
}
# How the kinds of Cluster API's other providers, Kamaji, k0s, kind and Rancher end.
_PLANE_KINDS = ("ControlPlane", "ControlPlaneTemplate", "Cluster", "ClusterClass", "ClusterConfig")
# kubeadm mounts these at their own paths, beside the certificates' folder.
_KUBEADM_MOUNTS = (
    "/etc/ssl/certs",
    "/etc/ca-certificates",
    "/usr/share/ca-certificates",
    "/usr/local/share/ca-certificates",
)


class APIServer(NamedTuple):
    """A kube-apiserver container of a workload, or the API server that kubeadm will start."""

    item: KubeObject
    # The container, or kubeadm's `apiServer` section.
    settings: View
    # Each flag's name and value, in order. The last use of a name wins.
    flags: list[tuple[str, str]]
    pod: View | None = None
    # Cluster API's kubeadmConfigSpec, which can put files on the machines.
    kubeadm: View | None = None

    def flag(self, name: str) -> str:
        return dict(self.flags).get(name, "")


class ConfigFile(NamedTuple):
    """The field of an item that holds an AuthenticationConfiguration."""

    item: KubeObject
    field: View
    is_base64: bool = False

    @property
    def document(self) -> View:
        return self.field.embedded(base64=self.is_base64)


def _may_hold_api_server(item: KubeObject) -> bool:
    if item.kind in WORKLOAD_KINDS:
        return item.may_contain(PROGRAM)
    if item.kind in _KUBEADM_SPECS:
        return item.group == CLUSTER_API_CONTROL_PLANES
    return item.kind == "ClusterConfiguration" and item.group == "kubeadm.k8s.io"


def api_servers_in(item: KubeObject) -> Iterator[APIServer]:
    if not _may_hold_api_server(item):
        return
    if item.kind in WORKLOAD_KINDS:
        yield from _running(item, PROGRAM)
    else:
        kubeadm = item.at(*_KUBEADM_SPECS[item.kind]) if item.kind in _KUBEADM_SPECS else None
        section = item.at("apiServer") if kubeadm is None else kubeadm.at("clusterConfiguration", "apiServer")
        given = [(flag.name, flag.value or "") for flag in kubeadm_flags(section.at("extraArgs"))]
        yield APIServer(item, section, given, kubeadm=kubeadm)


def oidc_proxies(items: list[KubeObject]) -> Iterator[APIServer]:
    """Yield each kube-oidc-proxy. It checks tokens by the API server's flags, and impersonates their users."""
    for item in items:
        if item.kind in WORKLOAD_KINDS and item.may_contain(PROXY):
            yield from _running(item, PROXY)


def _running(item: KubeObject, program: str) -> Iterator[APIServer]:
    pod = pod_spec(item)
    for container in containers(pod, init=False) if pod else ():
        # Other proxies, such as oauth2-proxy, have flags of the same names.
        if program_of(container, [program]):
            given = [(flag.name, expand_variables(flag.value or "", container)) for flag in flags(container)]
            yield APIServer(item, container, given, pod=pod)


def other_control_planes(items: list[KubeObject]) -> list[KubeObject]:
    """Return the objects, other than kubeadm's, that may give an API server its flags."""
    return [item for item in items if item.kind.endswith(_PLANE_KINDS) and item.kind not in _KUBEADM_SPECS]


def config_files(server: APIServer, index: Index) -> list[ConfigFile]:
    """Return the server's AuthenticationConfiguration from each object that holds it, or raise `Unreadable`."""
    if server.flag("openshift-config"):
        raise Unreadable("is named in an OpenShift config, which its operator writes", "set the providers there")
    if not (path := server.flag(CONFIG_FLAG)):
        return []
    if server.pod is None:
        found = _kubeadm_files(server, clean_path(path), index)
    else:
        candidates = mounted_files(path, server.settings, server.pod)
        found = next(filter(None, (_keys(index, server, *file[:3]) for file in candidates if file.kind)), [])
    if not found:
        raise Unreadable(f"is {path}, which no object in the list puts there", "add and mount it, or remove the flag")
    for file in found:
        text_of(file.field, file.is_base64)
        if not file.document.is_map() or file.document.get("kind") != "AuthenticationConfiguration":
            raise Unreadable(f"is {path}, which holds no AuthenticationConfiguration", "correct it")
    return found


def _kubeadm_files(server: APIServer, path: str, index: Index) -> list[ConfigFile]:
    if server.kubeadm is None:
        return []
    certificates = clean_path(
        server.kubeadm.get_str("clusterConfiguration", "certificatesDir") or "/etc/kubernetes/pki"
    )
    is_mounted = path.startswith(tuple(f"{folder}/" for folder in (certificates, *_KUBEADM_MOUNTS)))
    on_host = kubeadm_host_path(path, server.settings) or (path if is_mounted else None)
    for entry in reversed(server.kubeadm.each("files")):
        if clean_path(entry.get_str("path", default="")) == on_host:
            encoding, secret = entry.get_str("encoding"), entry.at("contentFrom", "secret")
            if entry.get_bool("append") or encoding not in (None, "base64") or (encoding and secret.is_map()):
                raise Unreadable("is compressed, encoded twice or appended to", "give it as plain content")
            if name := secret.get_str("name"):
                return _keys(index, server, "Secret", name, secret.get_str("key", default=""))
            return [ConfigFile(server.item, entry.at("content"), encoding == "base64")]
    return []


def _keys(index: Index, server: APIServer, kind: str, name: str, key: str) -> list[ConfigFile]:
    holders = index.find(kind, name, server.item.namespace, group="")
    return [ConfigFile(item, *field) for item in holders if (field := field_of(item, key))]


def written_issuers(item: KubeObject) -> dict[str, list[str]]:
    """Return the issuers that each step has written into this object, by the step's name."""
    try:
        return msgspec.json.decode(annotation_of(item, WRITTEN_ISSUERS) or "{}", type=dict[str, list[str]])
    except msgspec.DecodeError:
        at = item.at("metadata", "annotations", WRITTEN_ISSUERS)
        raise KrmError("expected a JSON map from a step's name to its issuers", at, advice="restore it") from None

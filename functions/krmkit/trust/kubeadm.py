"""The control plane that Cluster API's KubeadmControlPlane will have kubeadm start."""

from functools import partial

from krm_sdk import KubeObject, View
from krmkit.kube.flags import kubeadm_flags
from krmkit.kube.mounts import clean_path, kubeadm_host_path
from krmkit.sops.data_keys import Unreadable

from .certificates import Cert, File
from .roles import API_SERVER, CONTROLLER_MANAGER, ETCD, LIST_FLAGS, SCHEDULER, Plane, Process, Setting
from .store import Store

KIND = "KubeadmControlPlane"
_SECTIONS = {
    API_SERVER: ("apiServer",),
    CONTROLLER_MANAGER: ("controllerManager",),
    SCHEDULER: ("scheduler",),
    ETCD: ("etcd", "local"),
}
# Relative paths are in the certificates' folder.
_DEFAULTS = {
    API_SERVER: {
        "client-ca-file": "ca.crt",
        "requestheader-client-ca-file": "front-proxy-ca.crt",
        "tls-cert-file": "apiserver.crt",
        "kubelet-client-certificate": "apiserver-kubelet-client.crt",
        "proxy-client-cert-file": "front-proxy-client.crt",
        "etcd-certfile": "apiserver-etcd-client.crt",
    },
    CONTROLLER_MANAGER: {
        "root-ca-file": "ca.crt",
        "client-ca-file": "ca.crt",
        "requestheader-client-ca-file": "front-proxy-ca.crt",
        "cluster-signing-cert-file": "ca.crt",
        "kubeconfig": "/etc/kubernetes/controller-manager.conf",
        "authentication-kubeconfig": "/etc/kubernetes/controller-manager.conf",
        "authorization-kubeconfig": "/etc/kubernetes/controller-manager.conf",
    },
    SCHEDULER: dict.fromkeys(
        ("kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig"), "/etc/kubernetes/scheduler.conf"
    ),
    ETCD: {"trusted-ca-file": "etcd/ca.crt", "peer-trusted-ca-file": "etcd/ca.crt", "peer-cert-file": "etcd/peer.crt"},
}
# Cluster API copies each CA from the Secret CLUSTER-SUFFIX.
_AUTHORITIES = {"ca.crt": "ca", "front-proxy-ca.crt": "proxy", "etcd/ca.crt": "etcd"}
_SIGNED_BY = {
    "apiserver.crt": "ca.crt",
    "apiserver-kubelet-client.crt": "ca.crt",
    "/etc/kubernetes/controller-manager.conf": "ca.crt",
    "/etc/kubernetes/scheduler.conf": "ca.crt",
    "front-proxy-client.crt": "front-proxy-ca.crt",
    "apiserver-etcd-client.crt": "etcd/ca.crt",
    "etcd/peer.crt": "etcd/ca.crt",
}


def scope_of(item: KubeObject) -> str:
    return File(KIND, item.namespace, item.name).owner


def kubeconfig_authority(item: KubeObject) -> File:
    """Return the file whose first certificate is the only CA in the kubeconfigs of kubeadm and Cluster API."""
    return _host_file(item, "ca.crt")


def _host_file(item: KubeObject, path: str) -> File:
    folder = item.get_str("spec", "kubeadmConfigSpec", "clusterConfiguration", "certificatesDir")
    absolute = path if path.startswith("/") else f"{folder or '/etc/kubernetes/pki'}/{path}"
    return File.on_host(clean_path(absolute), scope_of(item))


def describe(item: KubeObject, cluster: str | None, store: Store) -> Plane:
    """Return the control plane without its uses, and tell the store what the machines' files will hold."""
    name = scope_of(item)
    config = item.at("spec", "kubeadmConfigSpec")
    settings = config.at("clusterConfiguration")
    file = partial(_host_file, item)
    for entry in config.each("files"):
        _add_file(entry, file(entry.get_str("path", default="")), item.namespace, store)
    for path, suffix in _AUTHORITIES.items():
        secret = File("Secret", item.namespace, f"{cluster}-{suffix}", "tls.crt")
        if cluster and file(path) not in store.fields and store.provides(secret):
            store.links.setdefault(file(path), secret)

    defaults = {
        program: {flag: file(path).name for flag, path in flags.items()} for program, flags in _DEFAULTS.items()
    }
    defaults[API_SERVER]["requestheader-allowed-names"] = "front-proxy-client"
    external = settings.get_map("etcd", "external")
    if external:
        del defaults[ETCD]
        defaults[API_SERVER]["etcd-certfile"] = settings.get_str("etcd", "external", "certFile", default="")
        secret = File("Secret", item.namespace, f"{cluster}-apiserver-etcd-client", "tls.crt")
        if cluster and store.provides(secret):
            store.links.setdefault(file("apiserver-etcd-client.crt"), secret)
    for path, authority in _SIGNED_BY.items():
        if not (external and authority == "etcd/ca.crt") and file(path) not in store.fields:
            cert = Cert(path.rpartition("/")[2].partition(".")[0], file(path), item.location)
            cert.usages = frozenset(["server auth" if path == "apiserver.crt" else "client auth"])
            cert.issuers = store.read(file(authority)).heads
            store.plan(cert)

    processes = []
    for program, flags in defaults.items():
        section = settings.at(*_SECTIONS[program])
        given = {flag: Setting(flag, value, section, None) for flag, value in flags.items()}
        extra = [
            Setting(flag.name, flag.value or "", flag.word, None) for flag in kubeadm_flags(section.at("extraArgs"))
        ]
        given |= {setting.name: setting for setting in extra}
        repeated = [setting for setting in extra if setting.name in LIST_FLAGS and setting is not given[setting.name]]
        on_host = [
            setting._replace(value=kubeadm_host_path(setting.value, section) or setting.value)
            if setting.value.startswith("/")
            else setting
            for setting in (*repeated, *given.values())
        ]
        processes.append(Process(program, item, None, on_host))
    return Plane(name, item.namespace, processes, [])


def patch_folders(item: KubeObject) -> list[View]:
    """Return the folders of kubeadm's patches, which can rewrite any flag."""
    config = item.at("spec", "kubeadmConfigSpec")
    folders = (config.at(phase, "patches", "directory") for phase in ("initConfiguration", "joinConfiguration"))
    return [folder for folder in folders if folder.get()]


def _add_file(entry: View, file: File, namespace: str, store: Store) -> None:
    encoding = entry.get_str("encoding")
    secret = entry.at("contentFrom", "secret")
    if entry.get_bool("append") or encoding not in (None, "base64") or (encoding and secret.get()):
        store.mark_unknown(
            file, Unreadable("is compressed, encoded twice or appended to", "give it as plain content"), entry.location
        )
    elif name := secret.get_str("name"):
        store.links.setdefault(file, File("Secret", namespace, name, secret.get_str("key", default="")))
    else:
        store.fields.setdefault(file, (entry.at("content"), encoding == "base64"))

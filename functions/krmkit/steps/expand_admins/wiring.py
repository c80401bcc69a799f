"""Adds an authentication file, its mount and its flag to an API server, or removes them."""

import re
from collections.abc import Mapping

from krm_sdk import KrmError, KubeObject, View
from krmkit.access.api_servers import CONFIG_FLAG, PROGRAM, APIServer, ConfigFile
from krmkit.kube.cluster_labels import CLUSTER_LABELS
from krmkit.kube.flags import arguments, scripts
from krmkit.kube.marks import GENERATED_BY, MANAGED_BY

_FOLDER = "/etc/krmkit/authentication"
_KEY = "config.yaml"
PATH = f"{_FOLDER}/{_KEY}"
_VOLUME = "krmkit-authentication"
_ARGUMENT = f"--{CONFIG_FLAG}={PATH}"
_EMPTY = "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthenticationConfiguration\n"
# The program's name, where its arguments follow.
_IN_SCRIPT = re.compile(rf"""(?m)^[^#\n]*?(?<![\w.-]){PROGRAM}(?=(?:[ \t]|\\\n)++["']?[-$])""")


def wire(server: APIServer, mark: str) -> ConfigFile:
    """Return the new file, which has no authenticator yet. For a workload, its item is a ConfigMap to add."""
    if server.kubeadm is not None:
        return _wire_kubeadm(server, server.kubeadm)
    item = server.item
    if server.pod is None or _is_static_pod(item):
        problem = "this API server reads only its node's files, and nothing in the list can put one there"
        raise KrmError(problem, item, advice="render its KubeadmControlPlane instead, or remove configureAPIServer")
    name = f"{item.name}-authentication"
    _add_argument(server.settings)
    _add(server.pod.at("volumes"), {"name": _VOLUME, "configMap": {"name": name}})
    _add(server.settings.at("volumeMounts"), {"name": _VOLUME, "mountPath": _FOLDER, "readOnly": True})
    metadata = {
        "name": name,
        **({"namespace": item.namespace} if item.namespace else {}),
        "labels": {MANAGED_BY: "krmkit"} | {key: value for key in CLUSTER_LABELS if (value := item.label(key))},
        # Not the step's own mark: what selects its bindings for the cluster must leave this with the control plane.
        "annotations": {GENERATED_BY: f"{mark}/api-server"},
    }
    config_map = KubeObject({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {_KEY: _EMPTY}})
    return ConfigFile(config_map, config_map.at("data", _KEY))


def unwire(server: APIServer) -> None:
    if server.kubeadm is not None:
        _remove(server.kubeadm, "files", "path", PATH)
        _remove(server.settings, "extraVolumes", "name", _VOLUME)
        _remove(server.settings, "extraArgs", "name", CONFIG_FLAG)
        if server.settings.is_map("extraArgs"):
            server.settings.remove("extraArgs", CONFIG_FLAG)
        # v1beta2 refuses an empty map or list.
        for depth in (3, 2, 1):
            path = ("clusterConfiguration", "apiServer", "extraArgs")[:depth]
            if not server.kubeadm.get(*path):
                server.kubeadm.remove(*path)
    elif server.pod is not None:
        _remove(server.pod, "volumes", "name", _VOLUME)
        _remove(server.settings, "volumeMounts", "name", _VOLUME)
        for word, text in reversed(arguments(server.settings)):
            if text == _ARGUMENT:
                word.remove()
            elif _ARGUMENT in text:
                word.set(value=text.replace(f" {_ARGUMENT}", ""))


def _wire_kubeadm(server: APIServer, kubeadm: View) -> ConfigFile:
    extra_args = server.settings.at("extraArgs")
    if extra_args.is_map() or (not extra_args.is_list() and re.fullmatch(r"v1(alpha\d|beta1)", server.item.version)):
        extra_args.set(CONFIG_FLAG, value=PATH)
    else:
        _add(extra_args, {"name": CONFIG_FLAG, "value": PATH})
    volume = {"name": _VOLUME, "hostPath": _FOLDER, "mountPath": _FOLDER, "readOnly": True, "pathType": "Directory"}
    _add(server.settings.at("extraVolumes"), volume)
    _add(kubeadm.at("files"), {"path": PATH, "owner": "root:root", "permissions": "0644", "content": _EMPTY})
    return ConfigFile(server.item, kubeadm.each("files")[-1].at("content"))


def _is_static_pod(item: KubeObject) -> bool:
    """Return whether a kubelet starts the Pod from a file. Such a pod cannot mount a ConfigMap."""
    if item.kind != "Pod":
        return False
    is_kubeadms = any(key.startswith("kubeadm.kubernetes.io/") for key in item.annotations)
    return is_kubeadms or (item.namespace == "kube-system" and item.get_bool("spec", "hostNetwork", default=False))


def _add_argument(container: View) -> None:
    texts = scripts(container)
    starts = [(word, text, found.end()) for word, text in texts for found in _IN_SCRIPT.finditer(text)]
    if len(starts) == 1:
        word, text, end = starts[0]
        word.set(value=f"{text[:end]} {_ARGUMENT}{text[end:]}")
    elif texts and (starts or not any("$@" in text for _, text in texts)):
        problem = f"cannot tell where this script starts {PROGRAM}"
        advice = f"write `{PROGRAM} --FLAG ...` once in it, or move the flags to args"
        raise KrmError(problem, texts[0][0], advice=advice)
    else:
        container.append(
            "args" if container.each("args") or not container.each("command") else "command", value=_ARGUMENT
        )


def _add(entries: View, entry: Mapping[str, object]) -> None:
    for key in [key for key in ("name", "path", "mountPath") if key in entry]:
        if taken := next((present for present in entries.each() if present.get(key) == entry[key]), None):
            problem = f"configureAPIServer needs the {key} {entry[key]}"
            raise KrmError(problem, taken, advice="rename or remove this entry")
    entries.append(value=entry)


def _remove(parent: View, field: str, key: str, value: str) -> None:
    for entry in reversed(parent.each(field) if parent.is_list(field) else []):
        if entry.get(key) == value:
            entry.remove()
    if not parent.get(field):
        parent.remove(field)

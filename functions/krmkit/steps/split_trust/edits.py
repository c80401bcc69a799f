"""Edits the user's objects: the Certificates' issuers, and the control plane's flags and mounts."""

from krm_sdk import KrmError, KubeObject, Results, View
from krmkit.kube.flags import arguments
from krmkit.kube.workloads import pod_spec
from krmkit.trust.certificates import File
from krmkit.trust.roles import CLIENT_SIGNERS, Process, Setting, Use

from .pki import Pki
from .plan import Plan
from .spec import BUNDLE_KEY

_FOLDER = "/etc/krmkit"
_ANY_SIGNER = "cluster-signing-"


def trust_bundles(results: Results, plan: Plan) -> None:
    for use in plan.bundle_uses:
        with results.collecting():
            name = plan.roles[use.role]
            process, setting = _editable(use)
            if use.file != File("ConfigMap", process.item.namespace, name, BUNDLE_KEY):
                folder = _mount(process, f"bundles/{name}", f"krmkit-{name}", {"configMap": {"name": name}})
                _set(setting, f"{folder}/{BUNDLE_KEY}")


def move_certificates(results: Results, pki: Pki, plan: Plan) -> None:
    for item, signer in plan.moves.items():
        with results.collecting():
            _require_applied(item)
            reference = item.at("spec", "issuerRef")
            reference.set("name", value=signer.object_name)
            if (reference.get_str("kind") or "Issuer") != pki.issuer.kind:
                reference.set("kind", value=pki.issuer.kind)


def move_request_signing(results: Results, pki: Pki, plan: Plan) -> None:
    if (signer := plan.request_signer) is None:
        return
    name = signer.object_name
    for use in plan.signer_uses:
        with results.collecting():
            process, cert = _editable(use)
            if process.item.namespace != pki.root.namespace:
                problem = f"cannot mount the signer's Secret from {pki.root.namespace}"
                raise KrmError(problem, use.at, advice="use an Issuer")
            key_flag = cert.name.replace("-cert-file", "-key-file")
            key = next((one for one in process.settings if one.name == key_flag and one.prefix is not None), None)
            if key is None:
                raise KrmError(f"--{key_flag} is not among the container's arguments", use.at, advice="add it")
            folder = _mount(process, f"signers/{name}", f"krmkit-{name}", {"secret": {"secretName": name}})
            if cert.name == f"{_ANY_SIGNER}cert-file":
                _split_signing_flags(process, cert, key, folder)
            else:
                _set(cert, f"{folder}/tls.crt")
                _set(key, f"{folder}/tls.key")


def _split_signing_flags(process: Process, cert: Setting, key: Setting, folder: str) -> None:
    """Replace the general signing flags with the four specific ones, leaving kubelet-serving with the root."""
    container = process.container
    assert container is not None
    for setting in (cert, key):
        flag = f"--{setting.name}"
        words = [word for word, text in arguments(container) if text.replace("_", "-").partition("=")[0] == flag]
        if not words:
            raise KrmError(f"move {flag} to the container's arguments, where it can be divided", setting.field)
        for word in words:
            _, equals, value = str(word.get()).partition("=")
            word.set(value=f"--{setting.name.replace(_ANY_SIGNER, f'{_ANY_SIGNER}kubelet-serving-')}{equals}{value}")
    last = container.at("args" if container.each("args") else "command")
    for signer in CLIENT_SIGNERS:
        last.append(value=f"--{_ANY_SIGNER}{signer}-cert-file={folder}/tls.crt")
        last.append(value=f"--{_ANY_SIGNER}{signer}-key-file={folder}/tls.key")


def _editable(use: Use) -> tuple[Process, Setting]:
    assert use.process is not None and use.setting is not None
    if use.process.container is None:
        problem = "kubeadm's static pods cannot mount a bundle"
        raise KrmError(problem, use.at, advice="`krmkit check-trust --doc` says what to do")
    if use.setting.prefix is None:
        problem = f"--{use.setting.name} is inside a script"
        raise KrmError(problem, use.at, advice="make it an argument of the container")
    _require_applied(use.process.item)
    return use.process, use.setting


def _require_applied(item: KubeObject) -> None:
    if item.is_local_config:
        problem = "this must change, but is local config and never applied"
        raise KrmError(problem, item, advice="move it to the manifests")


def _set(setting: Setting, value: str) -> None:
    setting.field.set(value=f"{setting.prefix}{value}")


def _mount(process: Process, below: str, volume: str, source: dict[str, object]) -> str:
    """Mount a whole folder, and return its path. The kubelet never updates a subPath."""
    pod, folder = pod_spec(process.item), f"{_FOLDER}/{below}"
    assert pod is not None and process.container is not None
    _add(pod.at("volumes"), "name", {"name": volume, **source})
    _add(process.container.at("volumeMounts"), "mountPath", {"name": volume, "mountPath": folder, "readOnly": True})
    return folder


def _add(entries: View, key: str, wanted: dict[str, object]) -> None:
    present = next((entry for entry in entries.each() if entry.get(key) == wanted[key]), None)
    if present is None:
        entries.append(value=wanted)
    elif not _includes(present, wanted):
        problem = f"split-trust needs the {key} {wanted[key]} for something else"
        raise KrmError(problem, present, advice="rename this one")


def _includes(present: View, part: object) -> bool:
    if isinstance(part, dict):
        return present.is_map() and all(_includes(present.at(key), below) for key, below in part.items())
    return (present.get_bool() if isinstance(part, bool) else present.get()) == part

"""Points a controller's programs at the workload cluster."""

import re

from krm_sdk import KrmError, View
from krmkit.cluster import Endpoint
from krmkit.kube.flags import command_line, flags, introduces_script

from .controllers import Controller, executable, program_of
from .kubeconfig import FOLDER, KUBECONFIG, VOLUME

_SHELLS = ("sh", "bash", "ash", "dash")
_SWITCHES = ("use-service-account-credentials",)
_FALSE = ("false", "False", "FALSE", "f", "F", "0")


def redirect(container: View, controller: Controller, endpoint: Endpoint) -> None:
    program = program_of(container)
    given = {flag.name for flag in flags(container)}
    if program is None and "kubeconfig" not in given:
        return
    if program:
        _require_flags(container)
    forced, defaults = {"kubeconfig": KUBECONFIG}, {}
    if program == "cloud-controller":
        forced |= {
            "authentication-kubeconfig": KUBECONFIG,
            "authorization-kubeconfig": KUBECONFIG,
            "use-service-account-credentials": "false",
        }
        # The program's own default, wherever its pod runs.
        defaults["leader-elect-resource-namespace"] = "kube-system"
    elif program == "csi-sidecar":
        defaults["leader-election-namespace"] = controller.item.namespace
        if switch(container, "enable-capacity"):
            # The owner would be this pod, which the workload cluster does not have.
            forced["capacity-ownerref-level"] = "-1"
    if "master" in given:
        forced["master"] = endpoint.url
    _set_flags(container, forced | {name: value for name, value in defaults.items() if name not in given})
    container.append("volumeMounts", value={"name": VOLUME, "mountPath": FOLDER, "readOnly": True})


def switch(container: View, name: str) -> bool | None:
    """A boolean flag, which takes a value only after `=`. None if it is not given."""
    uses = [not flag.prefix or flag.value not in _FALSE for flag in flags(container) if flag.name == name]
    return uses[-1] if uses else None


def expand(text: str, container: View) -> str:
    """The text with each `$(NAME)` that the manifest gives a literal value."""
    if "$(" not in text:
        return text
    values = {each.get_str("name"): each.get("value") for each in container.each("env")}
    return re.sub(r"\$\((\w+)\)", lambda match: str(values.get(match[1]) or match[0]), text)


def _require_flags(container: View) -> None:
    words = command_line(container)
    if not words:
        problem = "it has neither command nor args, so added flags would replace the image's own command"
        raise KrmError(f"{problem}; write the command out", container)
    if executable(container) in _SHELLS or any(map(introduces_script, words)):
        problem = "it starts through a shell, which would swallow the flags that point it at the workload cluster"
        raise KrmError(f"{problem}; run the program directly", container)


def _set_flags(container: View, wanted: dict[str, str]) -> None:
    missing = dict(wanted)
    for flag in flags(container):
        if flag.name not in wanted:
            continue
        missing.pop(flag.name, None)
        if flag.prefix or flag.name not in _SWITCHES:
            flag.set(wanted[flag.name])
        else:
            # The word after a bare switch is not its value; a later use of the flag wins.
            missing[flag.name] = wanted[flag.name]
    if missing:
        added = [f"--{name}={value}" for name, value in missing.items()]
        container.set("args", value=[*container.get_list("args"), *added])

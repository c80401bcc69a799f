"""Points a controller's programs at the workload cluster."""

from krm_sdk import KrmError, View
from krmkit.definitions import Endpoint
from krmkit.kube.flags import command_line, flags, introduces_script, switch

from .container_needs import KubeconfigBy
from .controllers import Controller, kind_of_controller
from .kubeconfig import FOLDER, KUBECONFIG, NAMESPACE_FILE, VOLUME

_SHELLS = ("sh", "bash", "ash", "dash")
_SWITCHES = ("use-service-account-credentials",)


def point_at_workload_cluster(
    container: View, kubeconfig_by: KubeconfigBy, controller: Controller, endpoint: Endpoint
) -> None:
    """Mount the kubeconfig, and name it in flags or in KUBECONFIG."""
    if kubeconfig_by == "none":
        return
    container.append("volumeMounts", value={"name": VOLUME, "mountPath": FOLDER, "readOnly": True})
    if kubeconfig_by == "env" or not kind_of_controller(container):
        mount = {"name": VOLUME, "mountPath": NAMESPACE_FILE, "subPath": "namespace", "readOnly": True}
        container.append("volumeMounts", value=mount)
    if kubeconfig_by == "flag":
        _give_flags(container, controller, endpoint)
        return
    variable = {"name": "KUBECONFIG", "value": KUBECONFIG}
    if given := [entry for entry in container.each("env") if entry.get_str("name") == "KUBECONFIG"]:
        given[-1].set(value=variable)
    else:
        container.append("env", value=variable)


def _give_flags(container: View, controller: Controller, endpoint: Endpoint) -> None:
    program = kind_of_controller(container)
    given = {flag.name for flag in flags(container)}
    if program or "kubeconfig" not in given:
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


def _require_flags(container: View) -> None:
    words = command_line(container)
    if not words:
        # The sidecars' images name their program in ENTRYPOINT, which args leave alone.
        if kind_of_controller(container) == "csi-sidecar":
            return
        problem = "it has neither command nor args, so added flags would replace the image's own command"
        raise KrmError(problem, container, advice="write the command out")
    if words[0].rpartition("/")[2] in _SHELLS or any(map(introduces_script, words)):
        problem = "it starts through a shell, which would swallow the flags that point it at the workload cluster"
        raise KrmError(problem, container, advice="run the program directly")


def _set_flags(container: View, wanted: dict[str, str]) -> None:
    missing = dict(wanted)
    for flag in flags(container):
        if flag.name not in wanted:
            continue
        missing.pop(flag.name, None)
        if not flag.is_apart or flag.name not in _SWITCHES:
            flag.set(wanted[flag.name])
        else:
            # The word after a bare switch is not its value; a later use of the flag wins.
            missing[flag.name] = wanted[flag.name]
    for name, value in missing.items():
        container.append("args", value=f"--{name}={value}")

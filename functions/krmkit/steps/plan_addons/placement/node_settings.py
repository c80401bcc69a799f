"""Removes a moved pod's scheduling settings, host access and privileges."""

import posixpath
import re

from krm_sdk import Results, View
from krmkit.kube.flags import expand_variables, flags
from krmkit.kube.workloads import containers

from .controllers import Controller

_POD_FIELDS = (
    *("hostNetwork", "hostPID", "hostIPC"),
    *("nodeName", "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints"),
    *("priority", "priorityClassName", "runtimeClassName", "schedulerName"),
    *("serviceAccount", "serviceAccountName"),
)
_PORTABLE_VOLUMES = {"name", "secret", "configMap", "emptyDir", "projected", "downwardAPI", "hostPath"}
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def remove_node_settings(pod: View, controller: Controller, results: Results) -> None:
    """Edit `pod`, an exact copy of the controller's, to run on any node with no privilege."""
    for key in pod.keys():
        if key in _POD_FIELDS:
            pod.remove(key)
    if pod.get_str("dnsPolicy") == "ClusterFirstWithHostNet":
        pod.remove("dnsPolicy")
    pod.set("automountServiceAccountToken", value=False)
    _refuse_local_volumes(controller.pod, results)
    _drop_host_paths(pod, controller, results)
    for container, original in zip(containers(pod), containers(controller.pod), strict=True):
        for port in container.each("ports"):
            port.remove("hostPort")
            port.remove("hostIP")
        _drop_privilege(container.at("securityContext"), original.at("securityContext"), results)
        for variable in container.each("env"):
            # Programs use it for leases and lookups in the cluster that they talk to.
            if variable.get_str("valueFrom", "fieldRef", "fieldPath") == "metadata.namespace":
                variable.set(value={"name": variable.at("name"), "value": controller.item.namespace})
    _probe_through_pod_address(pod)


def _drop_privilege(context: View, original: View, results: Results) -> None:
    # All but one of the capabilities that can be added reach beyond the pod.
    added = [name for name in context.get_list("capabilities", "add") if name != "NET_BIND_SERVICE"]
    if added or context.get_bool("privileged"):
        context.remove("privileged")
        if added:
            context.remove("capabilities", "add")
        message = "it runs unprivileged on the management cluster; if it mounts volumes itself, do not move it"
        results.warning(message, original)


def _refuse_local_volumes(pod: View, results: Results) -> None:
    for volume in pod.each("volumes"):
        for kind in [key for key in volume.keys() if key not in _PORTABLE_VOLUMES]:
            problem = "this volume is the workload cluster's, and cannot follow the controller"
            results.error(f"{problem}; use a Secret, a ConfigMap or an emptyDir", volume.at(kind))
        for source in volume.each("projected", "sources"):
            if source.has("serviceAccountToken"):
                problem = "after the move this token would be the management cluster's"
                results.error(f"{problem}; give the controller its cloud credentials in a Secret", source)


def _drop_host_paths(pod: View, controller: Controller, results: Results) -> None:
    on_host = {
        volume.get_str("name", default=""): volume.get_str("hostPath", "path", default="")
        for volume in pod.each("volumes")
        if volume.has("hostPath")
    }
    if not on_host:
        return
    uses = [use for container in containers(controller.pod) for use in _paths_used(container)]
    sockets = {mounted for mounted, setting, _ in uses if setting == "csi-address" and mounted in on_host}
    dropped = {name: path for name, path in on_host.items() if name not in sockets}
    for mounted, setting, where in uses:
        if mounted in dropped and not setting.endswith("kubeconfig"):
            problem = f"it names a file in the node's {dropped[mounted]}, which the controller leaves behind"
            results.error(f"{problem}; put the file in a Secret and mount that", where)
    for volume in reversed(pod.each("volumes")):
        if (name := volume.get_str("name")) in sockets:
            volume.set(value={"name": name, "emptyDir": {}})
        elif name in dropped:
            volume.remove()
    for container in containers(pod):
        for mount in reversed(container.each("volumeMounts")):
            if mount.get_str("name") in dropped:
                mount.remove()
            else:
                mount.remove("mountPropagation")
    if dropped:
        paths = ", ".join(dropped.values())
        results.info(f"on the management cluster it runs without the node's {paths}", controller.pod.at("volumes"))


def _paths_used(container: View) -> list[tuple[str, str, View]]:
    """Return the volume, the setting's name and its field, for each flag or variable that is a path in a mount."""
    mounts = {
        posixpath.normpath(mount.get_str("mountPath", default="")) + "/": mount.get_str("name", default="")
        for mount in container.each("volumeMounts")
    }
    given = flags(container)
    settings = [(flag.name, flag.value or "", flag.word) for flag in given]
    for variable in container.each("env"):
        name = variable.get_str("name", default="")
        # One that a flag uses is judged as that flag.
        if not any(f"$({name})" in (flag.value or "") for flag in given):
            settings.append((name.lower(), variable.get_text("value") or "", variable))
    uses = []
    for name, value, where in settings:
        path = posixpath.normpath(re.sub("^(unix|file):/+", "/", expand_variables(value, container))) + "/"
        if folder := max(filter(path.startswith, mounts), key=len, default=None):
            uses.append((mounts[folder], name, where))
    return uses


def _probe_through_pod_address(pod: View) -> None:
    """Point probes of the loopback at the pod: without the host's network, the kubelet's loopback is another."""
    ports = set()
    for container in containers(pod):
        for probe in ("livenessProbe", "readinessProbe", "startupProbe"):
            for check in (container.at(probe, "httpGet"), container.at(probe, "tcpSocket")):
                if check.get_str("host") not in _LOOPBACK:
                    continue
                check.remove("host")
                named = {port.get_str("name"): port.get("containerPort") for port in container.each("ports")}
                port = str(check.get("port"))
                ports.add(str(named.get(port, port)))
                for flag in flags(container):
                    if flag.name == "bind-address" and flag.value in _LOOPBACK:
                        flag.set("0.0.0.0")
    # A sidecar often serves the probe of the driver beside it.
    for container in containers(pod) if ports else ():
        for flag in flags(container):
            host, _, port = (flag.value or "").rpartition(":")
            if host.strip("[]") in _LOOPBACK and port in ports:
                flag.set(f":{port}")

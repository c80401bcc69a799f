"""Finds an addon's cloud and CSI controllers, by the upstream programs that all drivers build on."""

import re
from typing import Literal, NamedTuple

from krm_sdk import KrmError, KubeObject, Location, Results, View
from krmkit.kube.flags import flags, program_names
from krmkit.kube.workloads import containers, pod_spec

from .management_names import ManagementNames, digest

Program = Literal["cloud-controller", "csi-sidecar"]

_CLOUD_CONTROLLER = re.compile(r"cloud-controller-manager$")
_PROVIDER = re.compile(r"cloud-provider|cloud-controller|\bccm\b")
# The cluster autoscaler takes --cloud-provider too, but none of these.
_CLOUD_FLAGS = {
    "allocate-node-cidrs",
    "allow-untagged-cloud",
    "configure-cloud-routes",
    "use-service-account-credentials",
}
_SIDECAR = re.compile(r"\b(provisioner|attacher|resizer|snapshotter|health-monitor-controller)\b")
_UPSTREAM_SIDECAR = re.compile(rf"\bcsi-(external-)?{_SIDECAR.pattern}")
_NODE_FLAGS = {"kubelet-registration-path", "node-deployment"}


class Account(NamedTuple):
    name: str
    namespace: str


class Controller(NamedTuple):
    """A workload to move. `item` stays as the addon wrote it, for messages."""

    item: KubeObject
    pod: View
    programs: frozenset[Program]

    @property
    def account(self) -> Account:
        return account_of(self.pod, self.item.namespace)

    def name(self, naming: ManagementNames) -> str:
        """Return the name of the controller's Deployment, Certificate and kubeconfig on the management cluster."""
        return naming.name(self.item.name, self.item.kind, self.item.namespace)

    def user(self, naming: ManagementNames) -> str:
        """Return the controller's user name in the workload cluster. A common name holds 64 characters."""
        item = self.item
        return f"krmkit:{item.name[:48]}:{digest(naming.addon, item.kind, item.namespace, item.name)}"


def account_of(pod: View, namespace: str) -> Account:
    return Account(pod.get_str("serviceAccountName") or pod.get_str("serviceAccount") or "default", namespace)


def find_controllers(items: list[KubeObject], addon: str, at: Location, results: Results) -> list[Controller]:
    found, reported = [], len(results)
    for item in items:
        with results.collecting():
            pod = pod_spec(item)
            if pod is not None and (programs := frozenset(filter(None, map(kind_of_controller, containers(pod))))):
                _require_movable(item, pod)
                found.append(Controller(item, pod, programs))
    if len(results) > reported:
        return []
    if not found:
        problem = f"addon {addon} holds no cloud controller manager and no CSI controller to move"
        results.error(f"{problem}; select its controller too, or remove placement: management", at)
    return found


def kind_of_controller(container: View) -> Program | None:
    given = {flag.name for flag in flags(container)}
    names = program_names(container)
    if any(map(_CLOUD_CONTROLLER.search, names)):
        return "cloud-controller"
    if "cloud-provider" in given and (given & _CLOUD_FLAGS or any(map(_PROVIDER.search, names))):
        return "cloud-controller"
    if _UPSTREAM_SIDECAR.search(names[-1]) or ("csi-address" in given and any(map(_SIDECAR.search, names))):
        return "csi-sidecar"
    return None


def _require_movable(item: KubeObject, pod: View) -> None:
    if item.kind not in ("Deployment", "DaemonSet", "StatefulSet"):
        raise KrmError(f"a controller in a {item.kind} cannot be moved", item, advice="make it a Deployment")
    for container in containers(pod):
        for flag in flags(container):
            if flag.name in _NODE_FLAGS and flag.value != "false":
                problem = "this pod is both a controller and a node plugin, so it cannot leave the nodes"
                raise KrmError(problem, flag.word, advice="run the controller as a Deployment of its own")
    if not item.namespace:
        problem = "the controller has no namespace, which its roles and leases in the workload cluster need"
        raise KrmError(problem, item.at("metadata", "namespace"), advice="set one, or build the addon's kustomization")

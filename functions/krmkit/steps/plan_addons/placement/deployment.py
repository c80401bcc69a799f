"""Makes the Deployment that runs a controller on the management cluster."""

from krm_sdk import KrmError, KubeObject, Results
from krmkit.definitions import Endpoint
from krmkit.kube.flags import switch
from krmkit.kube.workloads import containers

from .arguments import point_at_workload_cluster
from .container_needs import ContainerNeeds
from .controllers import Controller
from .management_names import CONTROLLER_LABEL, ManagementNames
from .node_settings import remove_node_settings

_SHARED_WITH_DEPLOYMENT = ("selector", "template", "replicas", "minReadySeconds", "revisionHistoryLimit")


def make_deployment(
    controller: Controller, naming: ManagementNames, needs: ContainerNeeds, endpoint: Endpoint, results: Results
) -> KubeObject:
    """Copy the controller as a Deployment. It lacks the kubeconfig's volume, and names its Secrets as before."""
    # Renamed last, so that errors name the object as its author knows it.
    item = controller.item.copy()
    pod = item.at("spec", "template", "spec")
    remove_node_settings(pod, controller, results)
    for container, original in zip(containers(pod), containers(controller.pod), strict=True):
        with results.collecting():
            point_at_workload_cluster(container, needs.kubeconfig_by(original) or "none", controller, endpoint)
            given = [entry.get_str("name") for entry in container.each("env")]
            if (variable := needs.metadata_off(original)) and variable not in given:
                container.append("env", value={"name": variable, "value": "true"})

    unelected = any(switch(container, "leader-elect") is False for container in containers(pod))
    if item.kind != "Deployment":
        _convert_to_deployment(item)
    if controller.item.kind != "Deployment" or unelected:
        # A surge would run two at once, which its old kind or its host ports ruled out.
        item.set("spec", "strategy", value={"type": "Recreate"})
    name = controller.name(naming)
    item.set("spec", "selector", "matchLabels", CONTROLLER_LABEL, value=name)
    item.set("spec", "template", "metadata", "labels", CONTROLLER_LABEL, value=name)
    return naming.copy_as(item, name)


def _convert_to_deployment(item: KubeObject) -> None:
    if item.each("spec", "volumeClaimTemplates"):
        problem = "these volumes are the workload cluster's, and cannot follow the controller"
        raise KrmError(problem, item.at("spec", "volumeClaimTemplates"), advice="use an emptyDir")
    for key in item.keys("spec"):
        if key not in _SHARED_WITH_DEPLOYMENT:
            item.remove("spec", key)
    item.update({("kind",): "Deployment", ("spec", "replicas"): item.get_int("spec", "replicas", default=1)})

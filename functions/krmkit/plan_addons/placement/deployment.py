"""Makes the Deployment that runs a controller on the management cluster."""

from krm_sdk import KrmError, KubeObject, Results
from krmkit.cluster import Endpoint
from krmkit.kube.flags import switch
from krmkit.kube.workloads import containers

from .arguments import redirect
from .controllers import Controller
from .home import CONTROLLER_LABEL, Home
from .node_ties import cut_node_ties
from .providers import shun_metadata_service

_SHARED_WITH_DEPLOYMENT = ("selector", "template", "replicas", "minReadySeconds", "revisionHistoryLimit")


def rehost(controller: Controller, home: Home, endpoint: Endpoint, results: Results) -> KubeObject:
    """Its Secrets and ConfigMaps still have their old names, and the kubeconfig's volume is yet to come."""
    # Renamed last, so that errors name the object as its author knows it.
    item = controller.item.copy()
    pod = item.at("spec", "template", "spec")
    cut_node_ties(pod, controller, results)
    for container, original in zip(containers(pod), containers(controller.pod), strict=True):
        with results.collecting():
            redirect(container, controller, endpoint)
            shun_metadata_service(container, original, results)

    unelected = any(switch(container, "leader-elect") is False for container in containers(pod))
    if item.kind != "Deployment":
        _convert(item)
    if controller.item.kind != "Deployment" or unelected:
        # A surge would run two at once, which its old kind or its host ports ruled out.
        item.set("spec", "strategy", value={"type": "Recreate"})
    name = controller.name(home)
    item.update(
        {
            ("spec", "selector", "matchLabels", CONTROLLER_LABEL): name,
            ("spec", "template", "metadata", "labels", CONTROLLER_LABEL): name,
        }
    )
    return home.adopt(item, name)


def _convert(item: KubeObject) -> None:
    if item.each("spec", "volumeClaimTemplates"):
        problem = "these volumes are the workload cluster's, and cannot follow the controller"
        raise KrmError(f"{problem}; use an emptyDir", item.at("spec", "volumeClaimTemplates"))
    for key in item.keys("spec"):
        if key not in _SHARED_WITH_DEPLOYMENT:
            item.remove("spec", key)
    item.update({("kind",): "Deployment", ("spec", "replicas"): item.get_int("spec", "replicas", default=1)})

"""Objects that exist for a controller's pods: disruption budgets, Services and autoscalers."""

from krm_sdk import KubeObject, Results
from krmkit.kube.labels import read_label_map, read_selector
from krmkit.kube.workloads import pod_spec

from .controllers import Controller
from .management_names import CONTROLLER_LABEL, ManagementNames

_LABELS = {
    ("policy", "PodDisruptionBudget"): ("spec", "selector", "matchLabels"),
    ("", "Service"): ("spec", "selector"),
}
_CALLERS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "APIService", "CustomResourceDefinition")


def move_companions(
    controllers: list[Controller], staying: list[KubeObject], naming: ManagementNames, results: Results
) -> tuple[list[KubeObject], list[KubeObject]]:
    """Copy the Services, budgets and autoscalers that select a controller. Return the copies, and what stays."""
    node_side = [item for item in staying if pod_spec(item) is not None]
    copies, moved = [], set()
    for item in staying:
        served = [controller for controller in controllers if _selects(item, controller.item)]
        if not served:
            continue
        if item.kind == "Service":
            _require_private(item, staying, results)
        if not any(_selects(item, other) for other in node_side):
            moved.add(item)
        for controller in served:
            name = controller.name(naming)
            copy = naming.copy_as(item, naming.name(item.name, name))
            if item.kind == "HorizontalPodAutoscaler":
                copy.at("spec", "scaleTargetRef").update({("kind",): "Deployment", ("name",): name})
            else:
                copy.set(*_LABELS[item.group, item.kind], CONTROLLER_LABEL, value=name)
            # An address from the workload cluster's range means nothing there.
            if item.kind == "Service" and item.get_str("spec", "clusterIP") != "None":
                copy.remove("spec", "clusterIP")
                copy.remove("spec", "clusterIPs")
            copies.append(copy)
    return copies, [item for item in staying if item not in moved]


def _selects(item: KubeObject, workload: KubeObject) -> bool:
    if item.kind == "HorizontalPodAutoscaler":
        target = item.at("spec", "scaleTargetRef")
        named = (target.get_str("kind"), item.namespace, target.get_str("name"))
        return named == (workload.kind, workload.namespace, workload.name)
    path = _LABELS.get((item.group, item.kind))
    if path is None or item.namespace != workload.namespace:
        return False
    selector = item.at("spec", "selector")
    wanted = read_label_map(selector) if item.kind == "Service" else read_selector(selector)
    return bool(wanted.requirements) and wanted.matches(workload.get_map("spec", "template", "metadata", "labels"))


def _require_private(service: KubeObject, staying: list[KubeObject], results: Results) -> None:
    if service.get_str("spec", "type", default="ClusterIP") != "ClusterIP":
        problem = "this Service would follow the controller and open a port of the management cluster"
        results.error(f"{problem}; make it a ClusterIP Service", service.at("spec", "type"))
    for item in staying:
        if item.kind in _CALLERS and item.may_contain(service.name):
            for leaf in item.leaves():
                if leaf.path[-2:] == ("service", "name") and leaf.text == service.name:
                    problem = f"it calls Service {service.name}, whose pods move to the management cluster"
                    results.error(
                        f"{problem}; serve it from a Deployment of its own, or remove it", item.at(*leaf.path)
                    )

"""Warns of a cloud controller manager that cannot start on a new cluster, whose nodes wait for it."""

from krm_sdk import KubeObject, Results, View
from krmkit.definitions.ownership import Link
from krmkit.kube.marks import generator_of
from krmkit.kube.references import pod_references
from krmkit.kube.workloads import pod_spec
from krmkit.steps.engine.step import Step

from .bootstrap import is_cloud_controller, tolerates
from .plan import Plan

# Cluster API keeps this on a worker until the node has a provider ID, which the cloud controller sets.
_WORKER_TAINT = "node.cluster.x-k8s.io/uninitialized"
_CONTROL_PLANE_TAINT = "node-role.kubernetes.io/control-plane"
# Control planes that run as pods of another cluster.
_HOSTED = ("KamajiControlPlane", "K0smotronControlPlane", "HostedControlPlane")
# These providers copy their own credential to the workload cluster's kube-system.
_COPYING = ("HetznerCluster", "HivelocityCluster")


def warn_of_cloud_controllers(plan: Plan, step: Step, results: Results) -> None:
    for planned in plan.addons:
        for item in planned.originals if planned.addon.placement == "workload" else ():
            if not is_cloud_controller(item) or (pod := pod_spec(item)) is None:
                continue
            if not tolerates(pod, _WORKER_TAINT) and (reason := _why_on_workers(pod, plan)):
                results.warning(
                    f"a new cluster may wait for ever: {reason}, and Cluster API taints each worker until this cloud "
                    f"controller has given it a provider ID; tolerate {_WORKER_TAINT}",
                    pod.at("tolerations"),
                )
            # Only a fleet's input is taken to be all that its clusters get.
            for reference in pod_references(pod) if step.run.fleet else ():
                is_needed = reference.kind == "Secret" and not (
                    reference.pulls_images or reference.holder.get("optional")
                )
                name = reference.name
                if is_needed and name not in planned.addon.existing_secrets and not _may_exist(name, item, plan, step):
                    results.warning(
                        f"no addon gives this cluster the Secret {name}, without which its cloud controller cannot "
                        f"start; add it to the addon {planned.name}, or if it comes by other means list it in that "
                        "addon's existingSecrets",
                        reference.holder.at(reference.key),
                    )


def _why_on_workers(pod: View, plan: Plan) -> str | None:
    """Return why the pod can run only on Cluster API's workers, or None if that is not known."""
    cluster, plane = plan.target.capi_cluster, plan.target.control_plane
    if cluster is None:
        return None
    kinds = {cluster.get_str("spec", "controlPlaneRef", "kind", default="")}
    name = cluster.get("spec", "topology", "classRef", "name") or cluster.get("spec", "topology", "class")
    for item in plan.visible:
        if item.kind == "ClusterClass" and item.name == name:
            kinds |= {item.get_str("spec", "controlPlane", key, "kind", default="") for key in ("ref", "templateRef")}
    if any(kind.startswith(_HOSTED) for kind in kinds):
        return "a hosted control plane has no nodes"
    is_tainted = plane and plane.kind == "KubeadmControlPlane" and not plane.may_contain("taints")
    if is_tainted and not tolerates(pod, _CONTROL_PLANE_TAINT):
        return f"this does not tolerate {_CONTROL_PLANE_TAINT}"
    return None


def _may_exist(name: str, controller: KubeObject, plan: Plan, step: Step) -> bool:
    """Return whether anything in the list may put this Secret into the controller's namespace."""
    from krmkit.wiring.makers import made_by

    links = step.run.audiences.links if step.run.audiences else {}
    is_providers = plan.target.name in links.get(Link("Secret", name, plan.target.namespace), ())
    wanted = {("Secret", controller.namespace, name), ("Secret", "", name)}
    return any(
        (item.kind == "ClusterResourceSet" and not generator_of(item))
        or (is_providers and item.kind.startswith(_COPYING))
        or not wanted.isdisjoint([(item.kind, item.namespace, item.name), *made_by(item, item.namespace)])
        for item in plan.visible
        if item not in plan.withheld
    )

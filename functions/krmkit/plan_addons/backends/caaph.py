"""Cluster API's Helm addon provider: one HelmChartProxy for each chart."""

from krm_sdk import KubeObject, Results
from krmkit.engine.step import Step

from ..delivery import Delivery, object_name
from ..plan import Plan
from ..spec import Spec
from .cluster_api import NO_SUBSTITUTION, cluster_selector


def deliver(plan: Plan, spec: Spec, step: Step, results: Results) -> Delivery:
    selector = cluster_selector(plan.target, step)
    proxies = []
    for planned in plan.addons:
        chart = planned.addon.chart
        assert chart
        settings = {
            "clusterSelector": selector,
            "repoURL": chart.repository,
            "chartName": chart.name,
            "version": chart.version,
            "releaseName": chart.release_name or planned.name,
            "namespace": chart.namespace,
            "options": {"install": {"createNamespace": True}},
        }
        if chart.values:
            # The field is a Go template, but the values mean the same under every backend.
            settings["valuesTemplate"] = KubeObject(chart.values).to_yaml().replace("{{", '{{"{{"}}')
        metadata = {
            "name": object_name(plan.target, planned.name, step),
            "namespace": plan.target.namespace,
            "annotations": NO_SUBSTITUTION,
        }
        header = {"apiVersion": "addons.cluster.x-k8s.io/v1alpha1", "kind": "HelmChartProxy"}
        proxies.append(step.marked({**header, "metadata": metadata, "spec": settings}))
    return Delivery(proxies, {})

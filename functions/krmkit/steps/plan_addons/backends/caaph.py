"""Cluster API's Helm addon provider: one HelmChartProxy for each chart."""

from typing import Any

from krm_sdk import KrmError, KubeObject, Results
from krmkit.kube import CLUSTER_API_ADDONS
from krmkit.steps.engine.step import Step

from ..delivery import Delivery, object_name
from ..history import STATE
from ..plan import Plan, Planned
from ..spec import Chart, Spec
from .chart_objects import ChartObjects
from .cluster_api import NO_SUBSTITUTION, cluster_selector

# Deleting a proxy uninstalls its release, so whatever applies it must not prune it.
_KEEP = {"kustomize.toolkit.fluxcd.io/prune": "disabled", "argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}
_NO_CLUSTER = {"matchExpressions": [{"key": STATE, "operator": operator} for operator in ("Exists", "DoesNotExist")]}


def deliver(plan: Plan, spec: Spec, step: Step, results: Results) -> Delivery:
    def proxy(planned: Planned, annotations: dict[str, str], settings: dict[str, Any]) -> KubeObject:
        name = object_name(plan.target, planned.name, step)
        metadata = {"name": name, "namespace": plan.target.namespace, "annotations": NO_SUBSTITUTION | annotations}
        header = {"apiVersion": f"{CLUSTER_API_ADDONS}/v1alpha1", "kind": "HelmChartProxy"}
        return step.marked({**header, "metadata": metadata, "spec": settings})

    selector = cluster_selector(plan.target, step)
    objects = ChartObjects(plan, plan.target.namespace, step, results)
    proxies = []
    for planned in plan.addons:
        assert planned.addon.chart
        with results.collecting():
            settings = _settings(planned, planned.addon.chart, objects, step)
            proxies.append(proxy(planned, _KEEP, {"clusterSelector": selector, **settings}))
    for planned in plan.absent:
        # The provider uninstalls from a cluster that is no longer selected, and fetches no chart to do so.
        settings = {"clusterSelector": _NO_CLUSTER, "repoURL": "https://absent.invalid", "chartName": planned.name}
        proxies.append(proxy(planned, {STATE: "absent"}, settings))
    return Delivery(proxies)


def _settings(planned: Planned, chart: Chart, objects: ChartObjects, step: Step) -> dict[str, Any]:
    path = ("addons", planned.number, "chart")
    if chart.repository.startswith("http://"):
        problem = "the Helm provider's webhook refuses http://"
        raise KrmError(problem, step.at(*path, "repository"), advice="use an https:// or oci:// URL")
    settings: dict[str, Any] = {
        "repoURL": chart.repository,
        "chartName": chart.name,
        "version": chart.version,
        "releaseName": chart.release_name or planned.name,
        "namespace": chart.namespace,
        "options": {"install": {"createNamespace": True}},
    }
    if planned.values:
        # The field is a Go template, but the values mean the same under every backend.
        settings["valuesTemplate"] = KubeObject(planned.values).to_yaml().replace("{{", '{{"{{"}}')
    if chart.secret_ref:
        at = step.at(*path, "secretRef")
        if not chart.repository.startswith("oci://"):
            problem = "the Helm provider logs in only to OCI registries"
            raise KrmError(problem, at, advice="use an oci:// URL, or the backend flux")
        name, secret = objects.find("Secret", chart.secret_ref, at)
        is_pull_secret = secret and secret.get("type") == "kubernetes.io/dockerconfigjson"
        reference = {"name": name, "namespace": objects.namespace}
        settings["credentials"] = {"secret": reference, "key": ".dockerconfigjson" if is_pull_secret else "config.json"}
    return settings

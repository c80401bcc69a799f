"""The HelmRepository and HelmRelease for a chart."""

from typing import Any

import msgspec

from krm_sdk import Results
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from ..bootstrap import is_cni
from ..plan import Plan, Planned
from ..spec import Chart, Flux
from .chart_objects import ChartObjects

_FROM_CHART = "the addon's chart sets this"
OWNED_BY_RELEASE = {
    **dict.fromkeys(["chart.spec.chart", "chart.spec.version", "chart.spec.sourceRef", "chartRef"], _FROM_CHART),
    **dict.fromkeys(["releaseName", "targetNamespace", "storageNamespace", "values", "valuesFrom"], _FROM_CHART),
    "kubeConfig": "the plan sets the release's cluster, from kubeconfig",
    **dict.fromkeys(["dependsOn", "suspend"], "the plan's order holds only if nothing else holds a release back"),
    **dict.fromkeys(
        ["install.disableWait", "upgrade.disableWait"],
        "the plan's order needs a release to be ready only when its pods are",
    ),
}
FREE_IN_RELEASE = """chart commonMetadata driftDetection healthCheckExprs install interval maxHistory persistentClient
postRenderStrategy postRenderers rollback serviceAccountName test timeout uninstall upgrade waitStrategy"""


def repository_spec(planned: Planned, chart: Chart, objects: ChartObjects, step: Step) -> dict[str, Any]:
    spec: dict[str, Any] = {"interval": "1h", "url": chart.repository}
    if chart.repository.startswith("oci://"):
        spec["type"] = "oci"
    if chart.secret_ref:
        at = step.at("addons", planned.number, "chart", "secretRef")
        spec["secretRef"] = {"name": objects.find("Secret", chart.secret_ref, at)[0]}
    return spec


def release_spec(
    planned: Planned, chart: Chart, name: str, objects: ChartObjects, step: Step, *, can_retry: bool
) -> dict[str, Any]:
    reference = {"kind": "HelmRepository", "name": name}
    spec: dict[str, Any] = {
        "chart": {"spec": {"chart": chart.name, "version": chart.version, "sourceRef": reference}},
        "releaseName": chart.release_name or planned.name,
        "targetNamespace": chart.namespace,
        "storageNamespace": chart.namespace,
        "install": {"createNamespace": True},
        "upgrade": {"crds": "CreateReplace"},
    }
    # A new cluster may have no nodes yet, and by default what has failed is never tried again.
    if can_retry:
        for action in ("install", "upgrade"):
            spec[action]["strategy"] = {"name": "RetryOnFailure"}
    elif is_cni(planned):
        # Remediation uninstalls between tries, with the objects that the install adopted. A stall does less harm.
        spec["timeout"] = "30m"
    else:
        spec["timeout"] = "15m"
        spec["install"]["remediation"] = {"retries": -1}
    for index, source in enumerate(chart.values_from):
        at = step.at("addons", planned.number, "chart", "valuesFrom", index, "name")
        found = {"name": objects.find(source.kind, source.name, at)[0]}
        spec.setdefault("valuesFrom", []).append(msgspec.to_builtins(source) | found)
    return spec | ({"values": planned.values} if planned.values else {})


def warn_of_timeouts(plan: Plan, settings: Flux, step: Step, results: Results) -> None:
    """Warn that Flux before 2.7 does not retry a HelmRelease that times out."""
    names = listing(planned.name for planned in plan.addons if planned.addon.chart)
    if names and not (settings.version and "timeout" in settings.helm_release):
        results.warning(
            f"before Flux 2.7, a slow rollout of {names} is unsafe: on a timeout an upgrade or a CNI's install stalls, "
            'and any other install is uninstalled; set flux.version to "2.7" if you run that or later, or else to the '
            "one that you run, with a flux.helmRelease.timeout that no rollout exceeds",
            step.at("flux", "version"),
        )

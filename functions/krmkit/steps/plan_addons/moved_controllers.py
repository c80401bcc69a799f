"""Applies `placement: management` to addons. The package `placement` is loaded only if an addon uses it."""

from krm_sdk import KrmError, KubeObject, Results
from krmkit.definitions import read_endpoint
from krmkit.kube.cluster_labels import labelled_clusters
from krmkit.kube.marks import generator_of
from krmkit.kube.references import Index
from krmkit.steps.engine.step import Step

from .history import History
from .inputs import PlanInputs, without_consumed_marks
from .plan import Planned
from .spec import Spec
from .target import Target


def move_controllers(
    planned: Planned, target: Target, history: History, spec: Spec, inputs: PlanInputs, step: Step, results: Results
) -> Planned:
    from .placement import place

    at = step.at("addons", planned.number)
    if target.definition is None:
        raise KrmError("placement: management needs the cluster's definition", at, advice="add it to the list")
    endpoint = target.definition.endpoint
    if spec.api_endpoint:
        endpoint = read_endpoint(target.expand(spec.api_endpoint, step, step.at("apiEndpoint")), step.at("apiEndpoint"))
    placement = place(
        planned.workload,
        addon=planned.addon,
        available=[item for item in inputs.visible if _is_available(item, target.definition.name, inputs)],
        earlier=[item for item in history.items if item.kind == "Deployment"],
        cluster=target.definition,
        endpoint=endpoint,
        at=at,
        results=results,
    )
    return planned._replace(
        workload=placement.workload,
        management=[without_consumed_marks(item) for item in placement.management],
        originals=list(dict.fromkeys([*planned.originals, *placement.consumed])),
        credential_names=placement.credential_names,
        credentials=placement.credentials,
    )


def check_credentials(addons: list[Planned], inputs: PlanInputs, step: Step, results: Results) -> None:
    for planned in addons:
        addon = planned.addon
        if addon.placement != "management" and (addon.containers or addon.workload_secrets):
            problem = "containers and workloadSecrets describe moved controllers"
            results.error(f"{problem}; set placement: management, or remove them", step.at("addons", planned.number))
    names = sorted({name for planned in addons for name in (*planned.addon.credentials, *planned.credential_names)})
    if not names:
        return
    from .placement import check_chart_values, check_no_copy, check_no_leak, resource_set_payloads

    secrets = [secret for planned in addons for secret in planned.credentials]
    workload = [item for planned in addons for item in planned.workload]
    index = Index(inputs.visible)
    workload += resource_set_payloads(index)
    check_no_leak(workload, names, results)
    # These stay on the management cluster, but their values do not.
    values = [item for planned in addons for item in planned.releases]
    for planned in addons:
        for source in planned.addon.chart.values_from if planned.addon.chart else ():
            values += index.find(source.kind, step.expand(source.name, step.at("addons", planned.number)), None)
    check_no_copy(workload + values, secrets, results)
    for planned in addons:
        if planned.values:
            at = step.at("addons", planned.number, "chart", "values")
            check_chart_values(planned.values, names, secrets, at, results)
        for number, source in enumerate(planned.addon.chart.values_from if planned.addon.chart else ()):
            at = step.at("addons", planned.number, "chart", "valuesFrom", number)
            if source.kind == "Secret" and (name := step.expand(source.name, at)) in names:
                problem = f"a chart's values reach the workload cluster, and {name} is a credential that must not"
                results.error(f"{problem}; give the chart a Secret of its own", at)


def _is_available(item: KubeObject, cluster: str, inputs: PlanInputs) -> bool:
    """Return whether the object is neither another cluster's nor another plan's output."""
    return labelled_clusters(item) <= {cluster} and not (generator_of(item) and inputs.other_plan_of(item))

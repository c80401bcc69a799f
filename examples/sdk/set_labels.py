#!/usr/bin/env python
from krm_sdk import Config, KrmError, ResourceList, config_kind, main

POD = "spec.template.spec"
TERMS = [
    f"{POD}.affinity.{affinity}.{term}.labelSelector.matchLabels"
    for affinity in ("podAffinity", "podAntiAffinity")
    for term in (
        "preferredDuringSchedulingIgnoredDuringExecution.*.podAffinityTerm",
        "requiredDuringSchedulingIgnoredDuringExecution.*",
    )
] + [f"{POD}.topologySpreadConstraints.*.labelSelector.matchLabels"]
SELECTOR, TEMPLATE, JOB = "spec.selector.matchLabels", "spec.template.metadata.labels", "spec.jobTemplate"

# For each group and kind: the maps that get every label, and the selectors that only follow a label they name.
PLACES: dict[tuple[str, str], tuple[list[str], list[str]]] = {
    ("", "Service"): (["spec.selector"], []),
    ("", "ReplicationController"): (["spec.selector", TEMPLATE], []),
    ("apps", "Deployment"): ([SELECTOR, TEMPLATE], TERMS),
    ("apps", "ReplicaSet"): ([SELECTOR, TEMPLATE], []),
    ("apps", "DaemonSet"): ([SELECTOR, TEMPLATE], []),
    ("apps", "StatefulSet"): ([SELECTOR, TEMPLATE, "spec.volumeClaimTemplates.*.metadata.labels"], TERMS),
    ("batch", "Job"): ([TEMPLATE], [SELECTOR]),
    ("batch", "CronJob"): ([f"{JOB}.metadata.labels", f"{JOB}.{TEMPLATE}"], [f"{JOB}.{SELECTOR}"]),
    ("policy", "PodDisruptionBudget"): ([], [SELECTOR]),
    ("networking.k8s.io", "NetworkPolicy"): (
        [],
        [f"spec.{peers}podSelector.matchLabels" for peers in ("", "ingress.*.from.*.", "egress.*.to.*.")],
    ),
}


@config_kind("SetLabels", group="fn.kpt.dev", top_level=True, data_field="labels")
class SetLabels(Config, frozen=True):
    labels: dict[str, str] = {}


def set_labels(resources: ResourceList, config: SetLabels) -> None:
    """Put labels on every object, and in the selectors and pod templates that must follow them."""
    if not config.labels:
        if resources.function_config is None or resources.function_config.kind == "ConfigMap":
            raise KrmError("no label is given; list them in a ConfigMap or a SetLabels")
        resources.warning("no label is given", resources.function_config)
        return
    for item in resources.select(local_config=False):
        created, following = PLACES.get((item.group, item.kind), ([], []))
        for path in ["metadata.labels", *created]:
            for labels in item.find(path, create=True):
                labels.update(config.labels)
        for path in following:
            for labels in item.find(path):
                labels.update({key: value for key, value in config.labels.items() if labels.has(key)})


if __name__ == "__main__":
    main(set_labels, config=SetLabels)

"""The addon managers, and what each can enforce. A backend is a module with `deliver`."""

from collections.abc import Iterator

from krm_sdk import Results
from krmkit.steps.engine.step import Step

from ..plan import Planned
from ..spec import Addon, Spec

_ORDERING = ("flux", "argo")
# Settings that only some backends read.
_SETTINGS = {"source": ("flux", "argo"), "kubeconfig": ("flux",), "flux": ("flux",), "argo": ("argo",)}


def refuse_unenforceable(declared: list[Planned], spec: Spec, step: Step, results: Results) -> None:
    for addon, number, *_ in declared:
        for field, feature, able, by_hand in _features_used(addon):
            if spec.backend not in able:
                fix = f"use the backend {' or '.join(able)}, or {by_hand}"
                results.error(f"the {spec.backend} backend cannot {feature}; {fix}", step.at("addons", number, field))
    # Argo CD only renders a chart, and keeps no release.
    if spec.backend != "argo":
        _refuse_shared_releases(declared, step, results)
    for field, readers in _SETTINGS.items():
        if getattr(spec, field) is not None and spec.backend not in readers:
            results.warning(f"the {spec.backend} backend does not use this setting; remove it", step.at(field))


def _features_used(addon: Addon) -> Iterator[tuple[str, str, tuple[str, ...], str]]:
    """Yield each feature that the addon needs: its field, its description, the backends with it, and a workaround."""
    if addon.state == "absent":
        yield "state", "uninstall an addon", (*_ORDERING, "caaph"), "drop it and delete its objects by hand"
        return
    if addon.select:
        yield "select", "deliver manifests", (*_ORDERING, "crs"), "package them as a chart"
    if addon.chart:
        yield "chart", "install a chart", (*_ORDERING, "caaph"), "select the output of `helm template`"
    if addon.chart and addon.chart.values_from:
        yield "chart", "read a chart's valuesFrom", ("flux",), "deliver a Secret that the chart refers to by name"
    if addon.chart and addon.chart.secret_ref:
        by_hand = "remove it, and give the manager the repository's login, as in a repo-creds Secret for Argo CD"
        yield "chart", "take a chart's secretRef", ("flux", "caaph"), by_hand
    if addon.depends_on:
        by_hand = "remove dependsOn and rely on the manager's retries"
        yield "dependsOn", "make one addon wait for another", _ORDERING, by_hand
    if when := {"before": "before the cluster's", "after": "once the upgrade is over"}.get(addon.upgrade):
        by_hand = f"use independent, and apply the addon's change {when}"
        yield "upgrade", f"upgrade an addon {addon.upgrade} the control plane", _ORDERING, by_hand
    if addon.on_delete == "before":
        by_hand = "use orphan, and delete the addon's objects before you delete the cluster"
        yield "onDelete", "delete an addon before the cluster", ("argo",), by_hand


def _refuse_shared_releases(declared: list[Planned], step: Step, results: Results) -> None:
    owners: dict[str, Addon] = {}
    for addon, number, *_ in declared:
        if addon.chart is None:
            continue
        release = f"{addon.chart.namespace}/{addon.chart.release_name or addon.name}"
        other = owners.setdefault(release, addon)
        if other.name != addon.name and "present" in (other.state, addon.state):
            problem = f"{other.name} and {addon.name} are both the Helm release {release}, and would undo each other"
            results.error(f"{problem}; give the newer one another releaseName", step.at("addons", number, "chart"))

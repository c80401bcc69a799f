"""The addon managers, and what each can enforce. A backend is a module with `deliver`."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from krm_sdk import Results
from krmkit.steps.engine.step import Step

from ..delivery import Delivery
from ..overrides import Declared
from ..plan import Plan
from ..spec import Addon, Spec


class Backend(Protocol):
    def deliver(self, plan: Plan, spec: Spec, step: Step, results: Results) -> Delivery: ...


class Demand(NamedTuple):
    field: str
    is_made: Callable[[Addon], object]
    what: str
    backends: tuple[str, ...]
    by_hand: str


_DEMANDS = (
    Demand("select", lambda a: a.select, "deliver manifests", ("flux", "argo", "crs"), "package them as a chart"),
    Demand(
        "chart", lambda a: a.chart, "install a chart", ("flux", "argo", "caaph"), "select the output of `helm template`"
    ),
    Demand(
        "chart",
        lambda a: a.chart and a.chart.values_from,
        "read a chart's valuesFrom",
        ("flux",),
        "deliver a Secret that the chart refers to by name",
    ),
    Demand(
        "chart",
        lambda a: a.chart and a.chart.secret_ref,
        "take a chart's secretRef",
        ("flux", "caaph"),
        "remove it, and give the manager the repository's login, as in a repo-creds Secret for Argo CD",
    ),
    Demand(
        "dependsOn",
        lambda a: a.depends_on,
        "make one addon wait for another",
        ("flux", "argo"),
        "remove dependsOn and rely on the manager's retries",
    ),
    Demand(
        "upgrade",
        lambda a: a.upgrade == "before",
        "upgrade an addon before the control plane",
        ("flux", "argo"),
        "use independent, and apply the addon's change before the cluster's",
    ),
    Demand(
        "upgrade",
        lambda a: a.upgrade == "after",
        "upgrade an addon after the control plane",
        ("flux", "argo"),
        "use independent, and apply the addon's change once the upgrade is over",
    ),
    Demand(
        "onDelete",
        lambda a: a.on_delete == "before",
        "delete an addon before the cluster",
        ("argo",),
        "use orphan, and delete the addon's objects before you delete the cluster",
    ),
)
_ABSENCE = Demand(
    "state", lambda a: True, "uninstall an addon", ("flux", "argo", "caaph"), "drop it and delete its objects by hand"
)
# Settings that only some backends read.
_SETTINGS = {"source": ("flux", "argo"), "kubeconfig": ("flux",), "flux": ("flux",), "argo": ("argo",)}


def load(name: str) -> Backend:
    return cast(Backend, import_module(f"{__name__}.{name}"))


def refuse_unenforceable(declared: list[Declared], spec: Spec, step: Step, results: Results) -> None:
    for addon, number, _ in declared:
        for demand in _DEMANDS if addon.state == "present" else [_ABSENCE]:
            if demand.is_made(addon) and spec.backend not in demand.backends:
                others = " or ".join(demand.backends)
                results.error(
                    f"the {spec.backend} backend cannot {demand.what}; use the backend {others}, or {demand.by_hand}",
                    step.at("addons", number, demand.field),
                )
    # Argo CD only renders a chart, and keeps no release.
    if spec.backend != "argo":
        _refuse_shared_releases(declared, step, results)
    for field, readers in _SETTINGS.items():
        if getattr(spec, field) is not None and spec.backend not in readers:
            results.warning(f"the {spec.backend} backend does not use this setting; remove it", step.at(field))


def _refuse_shared_releases(declared: list[Declared], step: Step, results: Results) -> None:
    owners: dict[str, Addon] = {}
    for addon, number, _ in declared:
        if addon.chart is None:
            continue
        release = f"{addon.chart.namespace}/{addon.chart.release_name or addon.name}"
        other = owners.setdefault(release, addon)
        if other.name != addon.name and "present" in (other.state, addon.state):
            problem = f"{other.name} and {addon.name} are both the Helm release {release}, and would undo each other"
            results.error(f"{problem}; give the newer one another releaseName", step.at("addons", number, "chart"))

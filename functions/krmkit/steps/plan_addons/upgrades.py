"""Checks a cluster's change of version, and the addons that upgrade before or after its control plane."""

import re
from collections.abc import Iterable

from krm_sdk import KrmError, Location, Results
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from .history import History
from .names import read_version
from .plan import Plan, Planned
from .spec import Spec
from .target import Target

UPGRADING_FROM = "krmkit.dev/upgrading-from"
PRE_RELEASES = ("alpha", "beta", "rc")


def is_upgrading(target: Target, history: History, spec: Spec, step: Step, results: Results) -> bool:
    """Return whether upgradingFrom, or its annotation, gives a version other than that of the cluster's definition."""
    stated = [] if spec.upgrading_from is None else [(spec.upgrading_from, step.at("upgradingFrom"))]
    if target.definition and (text := target.definition.item.annotation(UPGRADING_FROM)) is not None:
        stated.append((text, target.definition.item.at("metadata", "annotations", UPGRADING_FROM).location))
    if not stated:
        if target.definition and target.definition.version and (earlier := history.version()):
            otherwise = (
                ", or set upgradingFrom to the version that the cluster runs, if the last render never reached it"
            )
            _check_step(earlier, target.definition.version, otherwise, target.definition.item.location, results)
        return False
    versions = [read_version(text, at) for text, at in stated]
    old, at = versions[0], stated[0][1]
    if old != versions[-1]:
        problem = f"this says {old}, but the cluster's {UPGRADING_FROM} says {versions[-1]}"
        raise KrmError(problem, at, advice="remove one")
    if old == (new := target.version("upgradingFrom", at)):
        results.warning(
            f"{old} is already the version in the cluster's definition, so this does nothing; remove it", at
        )
        return False
    _check_step(old, new, ", or correct this setting", at, results)
    return True


def _check_step(old: str, new: str, otherwise: str, at: Location, results: Results) -> None:
    # A part that one of them leaves out, as in 1.34, is not compared.
    pairs = list(zip(_numbers(old), _numbers(new), strict=False))
    before, after = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    if after < before:
        problem = f"the cluster would go down from {old} to {new}, which Kubernetes does not support"
        results.error(f"{problem}; give it {old} or later{otherwise}", at)
    elif len(pairs) > 1 and after[:2] > [before[0], before[1] + 1]:
        problem = f"the upgrade from {old} to {new} skips a minor version"
        results.warning(f"{problem}; go to v{before[0]}.{before[1] + 1} first{otherwise}", at)


def _numbers(version: str) -> list[int]:
    """Return a version as numbers that sort in the order of releases, with pre-releases before the final one."""
    found = re.match(rf"v?([0-9]{{1,9}}(?:\.[0-9]{{1,9}})*)(?:-({'|'.join(PRE_RELEASES)})\.([0-9]{{1,9}}))?", version)
    if not found:
        return []
    numbers = list(map(int, found[1].split(".")))
    stage = [PRE_RELEASES.index(found[2]), int(found[3])] if found[2] else [len(PRE_RELEASES)]
    return numbers + stage if len(numbers) == 3 else numbers


def awaited_version(plan: Plan, step: Step, results: Results) -> str | None:
    """Return the version that the addons with `upgrade: after` wait for, or None if there are none."""
    after = plan.upgraded("after")
    if not after:
        return None
    at = step.at("addons", after[0].number, "upgrade")
    cluster = plan.target.capi_cluster
    if cluster is None:
        raise KrmError(
            "upgrade: after reads the control plane's version from a Cluster API Cluster, and the list has none; "
            "add it, or use independent and change the addon once the upgrade is over",
            at,
        )
    if plan.target.control_plane is None and cluster.version != "v1beta2":
        problem = "with a topology, upgrade: after needs Cluster API 1.11 or later, or the addon is never applied"
        results.warning(f"{problem}; write the Cluster in v1beta2", cluster.at("apiVersion"))
    elif plan.target.control_plane is None and not any(cluster.get_map("spec", "topology", "workers").values()):
        problem = "Cluster API 1.11 reports an upgrade late for a topology with no workers"
        results.info(f"{problem}, so upgrade: after can start early there; 1.12 and later do not", at)
    return plan.target.version("upgrade: after", at)


def without_vendor(version: str) -> str:
    """Return the version without a vendor's suffix such as -eks-1-34-7. A pre-release or a build stays."""
    return re.sub(rf"^([v0-9.]+)-(?!({'|'.join(PRE_RELEASES)})\.).*", r"\1", version)


def require_cluster_objects(plan: Plan, wanting: Iterable[tuple[Planned, str]], step: Step, results: Results) -> None:
    """Report each addon and field in `wanting` if the plan does not apply the cluster, which their order needs."""
    if not plan.target.objects:
        for planned, field in wanting:
            results.error(
                "this order holds only if the plan applies the cluster too; put the cluster's definition and its "
                "control plane among the manifests, not in a -c file or as local-config",
                step.at("addons", planned.number, field),
            )


def require_existing_cluster(plan: Plan, first: list[Planned], step: Step, results: Results) -> None:
    """Report that a new cluster would wait for ever for `first`: an error if its status shows that it is new."""
    if not first or not plan.target.objects:
        return
    cluster = plan.target.objects[0]
    at = step.at("upgradingFrom")
    if cluster.annotation(UPGRADING_FROM) is not None:
        at = cluster.at("metadata", "annotations", UPGRADING_FROM).location
    waits = f"the cluster is not applied until {listing(planned.name for planned in first)} can run on it"
    if any(
        (condition.get("type"), condition.get("status")) == ("ControlPlaneInitialized", "False")
        for condition in cluster.each("status", "conditions")
    ):
        results.error(f"{waits}, but its status says that it has never been up; remove this to create it", at)
    else:
        fix = "remove this once the upgrade is over, and never create a cluster with it"
        results.warning(f"{waits}, so a new one would wait for ever; {fix}", at)


def explain_inactive_order(plan: Plan, step: Step, results: Results) -> None:
    if not plan.upgrading and (names := listing(planned.name for planned in plan.upgraded("before"))):
        results.info(
            f"upgrade: before is inactive for {names}, as a new cluster cannot wait for its addons; when you change "
            f"the cluster's version, set upgradingFrom, or the annotation {UPGRADING_FROM} on the cluster",
            step.at("upgradingFrom"),
        )

"""The versions that a cluster moves between, and the one that its `after` addons wait for."""

import re

from krm_sdk import KrmError, Location, Results
from krmkit.steps.engine.step import Step

from .history import History
from .names import read_version
from .plan import Plan
from .spec import Spec
from .target import Target

UPGRADING_FROM = "krmkit.dev/upgrading-from"
PRE_RELEASES = ("alpha", "beta", "rc")


def is_upgrading(target: Target, history: History, spec: Spec, step: Step, results: Results) -> bool:
    """Whether the cluster is said to exist, at a version other than the one in its definition."""
    stated = [] if spec.upgrading_from is None else [(spec.upgrading_from, step.at("upgradingFrom"))]
    if target.definition and (text := target.definition.item.annotation(UPGRADING_FROM)) is not None:
        stated.append((text, target.definition.item.at("metadata", "annotations", UPGRADING_FROM).location))
    if not stated:
        if target.definition and target.definition.version and (earlier := history.version_of(target.name)):
            otherwise = (
                ", or set upgradingFrom to the version that the cluster runs, if the last render never reached it"
            )
            _check_step(earlier, target.definition.version, otherwise, target.definition.item.location, results)
        return False
    versions = [read_version(text, at) for text, at in stated]
    old, at = versions[0], stated[0][1]
    if old != versions[-1]:
        raise KrmError(f"this says {old}, but the cluster's {UPGRADING_FROM} says {versions[-1]}; remove one", at)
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
    """In the order of releases. After a full version come the stage, a pre-release or else final, and its number."""
    found = re.match(rf"v?([0-9]{{1,9}}(?:\.[0-9]{{1,9}})*)(?:-({'|'.join(PRE_RELEASES)})\.([0-9]{{1,9}}))?", version)
    if not found:
        return []
    numbers = list(map(int, found[1].split(".")))
    stage = [PRE_RELEASES.index(found[2]), int(found[3])] if found[2] else [len(PRE_RELEASES)]
    return numbers + stage if len(numbers) == 3 else numbers


def awaited_version(plan: Plan, step: Step, results: Results) -> str | None:
    """The version that the `after` addons wait for, if there are any."""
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
    """Drops a suffix such as -eks-1-34-7, for which the kubelets report another. A pre-release or a build stays."""
    return re.sub(rf"^([v0-9.]+)-(?!({'|'.join(PRE_RELEASES)})\.).*", r"\1", version)

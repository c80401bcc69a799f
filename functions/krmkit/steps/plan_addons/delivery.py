"""What a backend makes of a plan."""

import posixpath
from collections.abc import Iterable

import msgspec

from krm_sdk import KrmError, KubeObject, Results
from krmkit.sops import is_encrypted
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from .inputs import payload_copy
from .plan import Plan, Planned
from .spec import Source
from .target import Target
from .upgrades import UPGRADING_FROM

MANAGEMENT = "management"
CLUSTER = "cluster"
# Where the items in `Delivery.rerouted` go.
MANAGEMENT_SECRETS = f"secrets/{MANAGEMENT}"
# Managers put the name into label values.
_NAME_LIMIT = 63


class Delivery(msgspec.Struct):
    # What the user applies to the management cluster.
    management: list[KubeObject] = []
    # The folders that the manager reads, by their paths below the output folder.
    folders: dict[str, list[KubeObject]] = {}
    # The copies of encrypted documents that must stay as they are, each with the file that it came from.
    verbatim: dict[KubeObject, str] = {}
    # For each folder's kustomization.
    patches: dict[str, list[dict[str, object]]] = {}
    # Items for the management cluster that a folder delivers instead.
    rerouted: list[KubeObject] = []
    # To set on items for the management cluster.
    annotations: dict[KubeObject, dict[str, str]] = {}


def object_name(target: Target, part: str, step: Step) -> str:
    name = f"{target.name}-{part}"
    if len(name) > _NAME_LIMIT:
        problem = f"the generated name {name} is longer than {_NAME_LIMIT} characters"
        raise KrmError(f"{problem}; shorten the addon's name or the cluster's", step.at("addons"))
    return name


def source_root(source: Source, target: Target, step: Step) -> str:
    at = step.at("source", "path")
    path = posixpath.normpath(target.expand(source.path, step, at))
    if path.split("/")[0] in ("", "..") or not path.isprintable():
        raise KrmError("expected a path inside the repository, such as rendered/c1", at)
    return path


def cluster_copies(target: Target) -> list[KubeObject]:
    copies = [payload_copy(item) for item in target.objects]
    for item in copies:
        item.namespace = target.namespace
    return copies


def require_cluster_objects(plan: Plan, wanting: Iterable[tuple[Planned, str]], step: Step, results: Results) -> None:
    """Each addon comes with the field whose order holds only if the plan applies the cluster too."""
    if not plan.target.objects:
        for planned, field in wanting:
            results.error(
                "this order holds only if the plan applies the cluster too; put the cluster's definition and its "
                "control plane among the manifests, not in a -c file or as local-config",
                step.at("addons", planned.number, field),
            )


def require_existing_cluster(plan: Plan, first: list[Planned], step: Step, results: Results) -> None:
    """The cluster is applied only once `first` are healthy. Only a status can show that it is not there yet."""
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


def refuse_encrypted(items: Iterable[KubeObject], manager: str, fix: str, results: Results) -> None:
    for item in filter(is_encrypted, items):
        results.error(f"this object is still encrypted, and {manager} cannot decrypt it; {fix}", item)

"""What a backend makes of a plan."""

import posixpath
from collections.abc import Iterable
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Results
from krmkit.engine.step import Step
from krmkit.sops import is_encrypted
from krmkit.wording import listing

from .inputs import payload_copy
from .plan import Plan, Planned
from .spec import Source
from .target import UPGRADING_FROM, Target

MANAGEMENT = "management"
CLUSTER = "cluster"
# Managers put the name into label values.
_NAME_LIMIT = 63


class Delivery(NamedTuple):
    # What the user applies to the management cluster.
    management: list[KubeObject]
    # The folders that the manager reads, by their paths below the output folder.
    folders: dict[str, list[KubeObject]]


def addon_folder(planned: Planned) -> str:
    return f"addons/{planned.name}"


def controller_folder(planned: Planned) -> str:
    return f"controllers/{planned.name}"


def object_name(target: Target, part: str, step: Step) -> str:
    name = f"{target.name}-{part}"
    if len(name) > _NAME_LIMIT:
        problem = f"the generated name {name} is longer than {_NAME_LIMIT} characters"
        raise KrmError(f"{problem}; shorten the addon's name or the cluster's", step.at("addons"))
    return name


def source_root(source: Source, step: Step) -> str:
    at = step.at("source", "path")
    path = posixpath.normpath(step.expand(source.path, at))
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
    if cluster.version != "v1beta2":
        problem = "upgrade: after waits for status.controlPlane.versions, which needs Cluster API 1.14 or later"
        results.warning(f"{problem}; with an older one the addon is never applied", cluster.at("apiVersion"))
    return plan.target.version("upgrade: after", at)


def refuse_encrypted(items: Iterable[KubeObject], manager: str, results: Results) -> None:
    for item in items:
        if is_encrypted(item):
            problem = f"this object is still encrypted, and {manager} cannot decrypt it"
            results.error(f"{problem}; run decrypt-sops before this step, or use the flux backend", item)

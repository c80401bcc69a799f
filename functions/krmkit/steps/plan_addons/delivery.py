"""The objects and folders that a backend produces, and the helpers that backends share."""

import posixpath
from collections.abc import Iterable

import msgspec

from krm_sdk import KrmError, KubeObject, Results
from krmkit.sops import is_encrypted
from krmkit.steps.engine.step import Step

from .inputs import payload_copy
from .spec import Source
from .target import Target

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
        raise KrmError(problem, step.at("addons"), advice="shorten the addon's name or the cluster's")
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


def refuse_encrypted(items: Iterable[KubeObject], manager: str, fix: str, results: Results) -> None:
    for item in filter(is_encrypted, items):
        results.error(f"this object is still encrypted, and {manager} cannot decrypt it; {fix}", item)

"""Judges each object of a cluster by the schema of its kind. The `schema` rules share that work."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject
from krmkit.kube import API_GROUP, KUSTOMIZE
from krmkit.kube.key_path import KeyPath
from krmkit.kube.scalars import value_of
from krmkit.kube.string_fields import takes_string
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding, attempt
from krmkit.model.gap import Gap, GapError
from krmkit.model.resource import Resource
from krmkit.sops import is_ciphertext
from krmkit.wording import listing

from .built_in import built_in_schema, derived, metadata_schema
from .custom import Definitions
from .gitops import gitops_schema
from .guesses import node_at
from .kinds import misnamed_kind
from .placeholders import is_placeholder
from .schema import Fault, Schema

_OLD_BOOLEANS = frozenset(["y", "yes", "on", "n", "no", "off"])
_LARGE_CRD = 10_000
# What is wrong with a schema itself is reported by this rule.
_UNUSABLE = "unusable-schema"


def found_by(cluster: Cluster, rule: str) -> list[Finding | Gap]:
    """Return what the rule `schema/RULE` reports."""
    return cluster.once(_judge).get(rule, [])


def _judge(cluster: Cluster) -> dict[str, list[Finding | Gap]]:
    by_kind: dict[tuple[str, str], list[Resource]] = {}
    for resource in cluster.resources:
        item = resource.item
        is_applied = item.kind and item.api_version and not (item.is_local_config or resource.lacks_values)
        if is_applied and item.group not in (API_GROUP, KUSTOMIZE) and not _is_unknown(item.kind, item.api_version):
            by_kind.setdefault((item.api_version, item.kind), []).append(resource)
    crds = Definitions(resource.item for resource in (*cluster.companions, *cluster.resources))
    found: dict[str, list[Finding | Gap]] = {}
    for resources in by_kind.values():
        kind = _Kind(cluster, crds, resources[0].item)
        found.setdefault(_UNUSABLE, []).extend(attempt(kind.find_schemas()))
        for resource in resources:
            for rule, finding in kind.judge(resource):
                found.setdefault(rule, []).append(finding)
    return found


def _is_unknown(*texts: str) -> bool:
    return any(is_placeholder(text, may_hold_variables=True) for text in texts)


class _Kind:
    """One version of a kind, with the schemas that a cluster has for it."""

    def __init__(self, cluster: Cluster, crds: Definitions, example: KubeObject) -> None:
        self._cluster, self._crds, self._example = cluster, crds, example
        self._schemas: list[Schema] = []
        # The user's schemas for one of Kubernetes' own kinds, which tell a newer field from a wrong one.
        self._newer: list[Schema] = []
        self._misnamed: Fault | None = None

    def find_schemas(self) -> Iterator[Gap]:
        """Find the schemas, or yield why there are none."""
        try:
            self._find_schemas()
        except GapError as error:
            at = self._example.at("apiVersion").location
            gaps = error.gaps(what=f"the kind {self._example.kind}")
            yield from (replace(gap, at=gap.at if gap.at.file else at, blocks=False) for gap in gaps)

    def _find_schemas(self) -> None:
        item, repository = self._example, self._cluster.repository
        key = (item.group, item.version, item.kind)
        built_in = built_in_schema(item.api_version, item.kind, not item.is_cluster_scoped)
        ours = built_in or gitops_schema(item.group, item.kind)
        self._schemas = [ours] if ours else []
        given = self._crds.schemas(*key) or (list(repository.given_schemas(*key)) if repository else [])
        if built_in:
            self._newer = given
        elif given:
            self._schemas = given
        elif served := [str(one.get("name")) for one in self._crds.versions(item.group, item.kind)]:
            if item.version not in served:
                problem, advice = f"the CRD of {item.kind} does not serve this version", f"use {listing(served)}"
                self._misnamed = Fault("unknown-kind", ("apiVersion",), item.api_version, problem, advice)
        else:
            self._misnamed = misnamed_kind(item.api_version, item.kind)

    def judge(self, resource: Resource) -> Iterator[tuple[str, Finding | Gap]]:
        item = resource.item
        self._cluster.note_checked(*(["schema"] if self._schemas else ["no-schema", item.kind]))
        try:
            data = _data_of(resource)
        except KrmError as error:
            yield "wrong-type", Finding.of(error.results[0])
            return
        schemas = self._schemas or [metadata_schema("any-name" if self._is_aggregated() else "name")]
        # Where two CRDs define the kind, either may be the one in force.
        judged = ([fault for fault in schema.faults(data) if self._counts(fault, resource)] for schema in schemas)
        nameless = _nameless(data) if self._schemas else None
        for fault in [*filter(None, [self._misnamed, nameless]), *min(judged, key=len)]:
            yield fault.rule, _finding(fault, resource)

    def _is_aggregated(self) -> bool:
        """Return whether the kind may be served by a server of its own, which has its own rules for names."""
        group = self._example.group
        return "." not in group or group.endswith(".openshift.io") or group in self._cluster.once(_aggregated_groups)

    def _counts(self, fault: Fault, resource: Resource) -> bool:
        item, is_flat = resource.item, self._cluster.repository is None
        if fault.path in resource.unknown | resource.made_up:
            return False
        if (
            fault.rule == "wrong-type"
            and _is_from_variable(resource, fault.path)
            and takes_string(item.kind, fault.path)
        ):
            # wiring/variable-type reports it.
            return False
        if is_placeholder(fault.value, may_hold_variables=is_flat or self._cluster.may_hold_variables(item)):
            return False
        # A flat list may hold patches, with directives such as $patch.
        if fault.path[:1] == ("sops",) or (is_flat and fault.is_key and fault.value.startswith("$")):
            return False
        if fault.rule == "wrong-type" and is_flat and isinstance(fault.value, str):
            return not ("true or false" in fault.problem and isinstance(value_of(item.at(*fault.path)), bool))
        if fault.rule == "missing-field" and isinstance(fault.value, dict):
            return not any(key.startswith("$") or is_ciphertext(key) for key in fault.value)
        nodes = (node_at(schema.root, fault.path) for schema in self._newer)
        if fault.rule == "unknown-field":
            return all(node is None for node in nodes)
        return not (fault.may_be_newer and any(fault.value in (node or {}).get("enum", ()) for node in nodes))


def _nameless(data: dict[str, Any]) -> Fault | None:
    metadata = data.get("metadata") or {}
    if isinstance(metadata, dict) and metadata.get("name") in (None, "") and not metadata.get("generateName"):
        return Fault("invalid-name", ("metadata", "name"), "", "the object has no name", "add one")
    return None


def _aggregated_groups(cluster: Cluster) -> set[str]:
    services = (item for item in cluster.items if item.is_kind("APIService", group="apiregistration.k8s.io"))
    return {item.name.partition(".")[2] for item in services}


def _data_of(resource: Resource) -> Any:
    """Return an object as the server gets it. Of a large CRD, which is slow to parse, only the metadata."""
    item = resource.item
    if item.kind == "CustomResourceDefinition" and len(item.to_yaml()) > _LARGE_CRD:
        return {"metadata": item.get("metadata")}
    return _as_sent(item, item.get(), ()) if _reads_old_booleans(resource) else item.get()


def _is_from_variable(resource: Resource, path: KeyPath) -> bool:
    with suppress(KrmError):
        return resource.template is not None and "${" in resource.template.get_str(*path, default="")
    return False


def _reads_old_booleans(resource: Resource) -> bool:
    """Return whether a plain `yes` is sure to reach the server as a boolean. kustomize makes it a string."""
    return resource.template is not None or (resource.unit is not None and not resource.unit.is_kustomized)


def _as_sent(item: KubeObject, value: Any, path: KeyPath) -> Any:
    if isinstance(value, dict):
        return {key: _as_sent(item, below, (*path, key)) for key, below in value.items()}
    if isinstance(value, list):
        return [_as_sent(item, below, (*path, index)) for index, below in enumerate(value)]
    may_be_boolean = isinstance(value, str) and len(value) <= 3 and value.lower() in _OLD_BOOLEANS
    return value_of(item.at(*path)) if may_be_boolean else value


def _finding(fault: Fault, resource: Resource) -> Finding:
    path, problem, advice = fault.path, fault.problem, fault.advice
    is_from_variable = _is_from_variable(resource, path)
    if is_from_variable and fault.is_key:
        # The field's own place would be traced to the variable's definition.
        path = path[:-1]
    elif is_from_variable and fault.rule == "wrong-type":
        problem += ", once its variable is filled in"
        if advice == "put it in quotes":
            advice = "put quotes inside the variable's value, since the build drops those around the field"
    if fault.may_be_newer:
        problem += f", as of Kubernetes {derived().version}"
        advice += ", or give --schemas a newer schema"
    # Helm installs an object with an unknown field, which the server drops.
    is_dropped = fault.rule == "unknown-field" and resource.release is not None
    at = resource.item.at(*path).location
    return Finding(
        problem=problem, advice=advice, at=at, severity="warning" if fault.may_be_newer or is_dropped else None
    )

"""Reads the step's own lists: administrators and grants."""

from msgspec import UNSET

from krm_sdk import KrmError, Results
from krmkit.access import name_checks
from krmkit.access.grants import CLUSTER_ADMIN, EVERYWHERE, Grant, LazyLocation, RoleRef
from krmkit.access.providers import Provider

from . import binding_names
from .declared_providers import Providers
from .entries import read_members
from .namespaces import Namespaces
from .spec import Entry, GrantSpec, Spec

EMPTY_LIST = (
    "the administrator list is empty, so it leaves nobody with cluster-admin; add an entry unless that is meant"
)


def read_administrators(spec: Spec, step: str, at: LazyLocation, providers: Providers, results: Results) -> list[Grant]:
    """Return the administrators' grants. All share one binding, so that removing a provider revokes its users."""
    lists: list[tuple[list[str | Entry], LazyLocation, Provider | None]] = []
    if spec.administrators is not UNSET:
        lists.append((spec.administrators or [], at.at("administrators"), None))
    for index, provider in providers.declared.items():
        if (written := spec.providers[index].administrators) is not UNSET:
            lists.append((written or [], at.at("providers", index, "administrators"), provider))
    if lists and not any(entries for entries, _, _ in lists):
        results.warning(EMPTY_LIST, lists[0][1])
    binding = binding_names.for_step(step, CLUSTER_ADMIN)
    return [
        Grant(binding, CLUSTER_ADMIN, [EVERYWHERE], read_members(entries, place, providers, results, under), place)
        for entries, place, under in lists
    ]


def read_grants(
    spec: Spec, step: str, at: LazyLocation, providers: Providers, namespaces: Namespaces, results: Results
) -> list[Grant]:
    grants = []
    for index, grant in enumerate(spec.grants or ()):
        place = at.at("grants", index)
        members = read_members(grant.subjects or (), place.at("subjects"), providers, results)
        # A faulty grant is kept with no scope, so that the same run reviews its subjects.
        role, scope = RoleRef("", ""), []
        with results.collecting():
            role = name_checks.role(grant.cluster_role, grant.role, place)
            scope = _scope(grant, role, place, namespaces, results)
        grants.append(Grant(binding_names.for_step(step, role), role, scope, members, place))
    return grants


def _scope(grant: GrantSpec, role: RoleRef, at: LazyLocation, namespaces: Namespaces, results: Results) -> list[str]:
    selector = grant.namespace_selector
    given = [grant.namespaces is not None, selector is not None, grant.cluster_wide].count(True)
    if given != 1 or grant.namespaces == []:
        problem = "several scopes" if given > 1 else "no scope"
        problem = f"this grant has {problem}"
        raise KrmError(problem, at, advice="give one of namespaces, namespaceSelector and clusterWide: true")
    if grant.cluster_wide:
        if role.kind == "Role":
            problem = "a Role exists only in a namespace"
            raise KrmError(problem, at.at("clusterWide"), advice="give namespaces, or a clusterRole")
        return [EVERYWHERE]
    if selector is not None:
        if not selector.match_labels and not selector.match_expressions:
            problem = "an empty selector would match every Namespace"
            fix = "give a label, or the expression {key: kubernetes.io/metadata.name, operator: Exists} to mean that"
            raise KrmError(problem, at.at("namespaceSelector"), advice=fix)
        return namespaces.matching(selector, at.at("namespaceSelector"), results)
    valid = []
    for index, name in enumerate(grant.namespaces or ()):
        with results.collecting():
            valid.append(name_checks.namespace(name, at.at("namespaces", index)))
    return valid

"""Reads the administrator lists of Runtimes and RBACDefinitions that no other step has expanded."""

from typing import NamedTuple

from krm_sdk import KubeObject, Results
from krmkit.access.grants import Grant, LazyLocation
from krmkit.kube.references import Index

from .declared_providers import Providers
from .kyma import find_runtime, read_runtime, runtime_source
from .namespaces import Namespaces
from .other_steps import OtherSteps
from .rbac_manager import RBAC_MANAGER, Account, read_definition
from .spec import Spec
from .templates import Fill


class SourceLists(NamedTuple):
    grants: list[Grant]
    accounts: list[Account]
    definitions: list[KubeObject]


def find_sources(index: Index, spec: Spec, at: LazyLocation, results: Results) -> list[KubeObject]:
    kinds = ("Runtime", "RBACDefinition") if spec.sources is None else spec.sources
    runtime = find_runtime(index, at.at("cluster")) if "Runtime" in kinds else None
    definitions = index.of_kind("RBACDefinition", group=RBAC_MANAGER) if "RBACDefinition" in kinds else []
    found = [*([runtime] if runtime else []), *definitions]
    for kind in sorted(set(spec.sources or ()) - {source.kind for source in found}):
        problem = f"the input has no {kind}, so bindings that a cluster has from one are not updated"
        results.warning(f"{problem}; add it to the input or to krmkit.yaml, or remove it here", at.at("sources"))
    return found


def labels_of(source: KubeObject) -> list[str]:
    """Return each value that its bindings' source annotation may have: kustomize can rename it between steps."""
    return [runtime_source(source)] if source.kind == "Runtime" else [f"{source.kind}/{name}" for name in source.names]


def read_sources(
    sources: list[KubeObject],
    providers: Providers,
    namespaces: Namespaces,
    fill: Fill,
    other_steps: OtherSteps,
    results: Results,
) -> SourceLists:
    taken = SourceLists([], [], [])
    seen: dict[str, KubeObject] = {}
    for source in sources:
        with results.collecting():
            if (twin := seen.setdefault(labels_of(source)[0], source)) is not source:
                results.error(f"the input has a second {twin.kind} of this name; rename or remove one", source)
            # The step that takes a source reports on it, so that each finding appears once.
            findings = Results()
            if source.kind == "Runtime":
                grants, accounts = read_runtime(source, providers, fill, findings), list[Account]()
            else:
                grants, accounts = read_definition(source, namespaces, fill, findings)
                taken.definitions.append(source)
            if findings.failed or not other_steps.have_expanded(source, labels_of(source), grants):
                results.extend(findings)
                taken.grants.extend(grants)
                taken.accounts.extend(accounts)
    return taken

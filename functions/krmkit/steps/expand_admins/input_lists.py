"""Takes the lists that the input holds, unless another step has."""

from typing import NamedTuple

from krm_sdk import KubeObject, Results
from krmkit.access.grants import Grant, LazyLocation
from krmkit.kube.references import Index

from .declared_providers import Providers
from .kyma import read_runtime, runtime_source, the_runtime
from .namespaces import Namespaces
from .other_steps import OtherSteps
from .rbac_manager import RBAC_MANAGER, Account, read_definition
from .spec import Spec
from .templates import Templates


class Taken(NamedTuple):
    grants: list[Grant]
    accounts: list[Account]
    definitions: list[KubeObject]


def find_sources(index: Index, spec: Spec, at: LazyLocation, results: Results) -> list[KubeObject]:
    kinds = ("Runtime", "RBACDefinition") if spec.sources is None else spec.sources
    runtime = the_runtime(index, at.at("cluster")) if "Runtime" in kinds else None
    definitions = index.of_kind("RBACDefinition", group=RBAC_MANAGER) if "RBACDefinition" in kinds else []
    found = [*([runtime] if runtime else []), *definitions]
    for kind in sorted(set(spec.sources or ()) - {source.kind for source in found}):
        problem = f"the input has no {kind}, so bindings that a cluster has from one are not updated"
        results.warning(f"{problem}; add it to the input or to krmkit.yaml, or remove it here", at.at("sources"))
    return found


def labels_of(source: KubeObject) -> list[str]:
    """How the bindings made of it may name it: kustomize can rename it between two steps."""
    return [runtime_source(source)] if source.kind == "Runtime" else [f"{source.kind}/{name}" for name in source.names]


def take_sources(
    sources: list[KubeObject],
    providers: Providers,
    namespaces: Namespaces,
    templates: Templates,
    other_steps: OtherSteps,
    results: Results,
) -> Taken:
    taken = Taken([], [], [])
    seen: dict[str, KubeObject] = {}
    for source in sources:
        with results.collecting():
            if (twin := seen.setdefault(labels_of(source)[0], source)) is not source:
                results.error(f"the input has a second {twin.kind} of this name; rename or remove one", source)
            # The step that takes a source reports on it, so that each finding appears once.
            findings = Results()
            if source.kind == "Runtime":
                grants, accounts = read_runtime(source, providers, templates, findings), list[Account]()
            else:
                grants, accounts = read_definition(source, namespaces, templates, findings)
                taken.definitions.append(source)
            if findings.failed or not other_steps.have_expanded(source, labels_of(source), grants):
                results.extend(findings)
                taken.grants.extend(grants)
                taken.accounts.extend(accounts)
    return taken

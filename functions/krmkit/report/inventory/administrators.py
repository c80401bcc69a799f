"""A cluster's administrators, as an auditor reads them."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from krm_sdk import Location
from krmkit.access.bindings import Access, administrators, granted
from krmkit.access.logins import logins
from krmkit.access.providers import Provider
from krmkit.access.server_files import UNFILLED
from krmkit.access.subjects import issuers_of
from krmkit.kube.grants import granting_step
from krmkit.model.cluster import Cluster
from krmkit.model.gap import Gap
from krmkit.quoting import HIDDEN, without_words
from krmkit.sops import CIPHERTEXT, is_ciphertext

# Controllers make bindings from these.
_SOURCES_OF_BINDINGS = ("RBACDefinition", "ClusterRoleTemplateBinding", "ProjectRoleTemplateBinding", "FluxInstance")


class Administrator(NamedTuple):
    kind: str
    name: str
    # A ServiceAccount's own namespace.
    account_namespace: str
    issuers: list[str]
    role: str
    # Where it holds the role. Empty for the whole cluster.
    namespace: str
    powers: tuple[str, ...]
    binding: str
    # The step that generated the binding, as KIND/NAME.
    step: str
    at: Location

    @property
    def rank(self) -> tuple[bool, str, str, str]:
        """People and CI jobs come first, and those of the whole cluster before those of a namespace."""
        is_account = self.kind == "ServiceAccount" or self.name.startswith("system:serviceaccount")
        return is_account, self.namespace, self.account_namespace, self.name


def administrators_of(
    cluster: Cluster, declared: Mapping[str, list[Provider]], place: Callable[[Access], Location]
) -> list[Administrator]:
    """`declared` has the providers that each step declares, which count for that step's bindings."""
    found = []
    for access in administrators(cluster):
        binding, step = access.binding, granting_step(access.binding.item)
        issuers = issuers_of(access.subject, [*cluster.once(logins).providers, *declared.get(step, ())])
        kind, name, account_namespace, role, namespace, binding_name, *issuers = (
            HIDDEN if CIPHERTEXT in text else without_words(text, binding.resource.secret_words)
            for text in (*access.subject, access.role.name, access.namespace, binding.item.name, *issuers)
        )
        named = f"{binding.item.kind}/{binding_name}"
        found.append(
            Administrator(
                kind, name, account_namespace, issuers, role, namespace, access.powers, named, step, place(access)
            )
        )
    return sorted(found, key=lambda one: one.rank)


def unseen_access(cluster: Cluster) -> Iterator[Gap]:
    """Yield whatever may make an administrator that is not listed, or is not listed by its true name."""
    found = cluster.once(granted)
    yield from found.gaps
    if any(access.subject.kind != "ServiceAccount" for access in administrators(cluster)):
        yield from cluster.once(logins).gaps
    for access in found.access:
        if access.rules is None:
            yield Gap(why="its role is not in the repository", at=access.binding.at.location)
        elif access.powers and UNFILLED.search("".join(access.subject)):
            yield Gap(why="this subject is encrypted or a variable", at=access.at.location)
    for item in (resource.item for resource in cluster.resources):
        if item.kind in _SOURCES_OF_BINDINGS:
            yield Gap(why="a controller makes bindings from it", at=item.location)
        elif item.name == "aws-auth" and item.may_contain("system:masters"):
            yield Gap(why="it makes IAM identities administrators, through system:masters", at=item.location)
        elif is_ciphertext(item.kind):
            yield Gap(why="it is wholly encrypted, and may be a binding", at=Location(file=item.source, line=1))
    for name in dict.fromkeys(chart.name for chart in cluster.unrendered_charts if chart.name):
        yield Gap(
            what=f"the chart {name}", why="it was not rendered, and may hold bindings", advice="give --enable-helm"
        )

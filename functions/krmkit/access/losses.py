"""Finds who loses access when generated bindings are replaced."""

from collections.abc import Iterable

from krm_sdk import KubeObject
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource

from .bindings import Access, granted
from .grants import CLUSTER_ADMIN, EVERYWHERE


def access_in(items: Iterable[KubeObject]) -> list[Access]:
    return granted(Cluster(resources=[Resource(item, "") for item in items])).access


def lost(before: Iterable[Access], after: Iterable[Access]) -> list[Access]:
    """Return the access that no binding still gives, by the same role or cluster-admin, there or everywhere."""
    held = {access[:3] for access in after}
    return [
        access
        for access in before
        if held.isdisjoint(
            (access.subject, role, namespace)
            for role in (access.role, CLUSTER_ADMIN)
            for namespace in (access.namespace, EVERYWHERE)
        )
    ]

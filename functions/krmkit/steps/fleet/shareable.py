"""Finds what only one cluster uses now, and a second could use later: a credential, an identity or a ClusterClass.

These go in the shared folder from the start, so that they never change folders as clusters come and go.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

from krm_sdk import KubeObject
from krmkit.definitions.ownership import Link, link_to
from krmkit.kube.cluster_labels import labelled_clusters
from krmkit.kube.marks import template_name
from krmkit.kube.references import SECRET_MAKERS
from krmkit.sops import has_sops_block
from krmkit.steps.engine.run import SHARED

from .division import Fleet


def find_shareable(fleet: Fleet, written: Callable[[str], Iterable[KubeObject]]) -> dict[Link, str]:
    """Return each such object, with its cluster. `written` gives a folder's last output, where an object stays."""

    @cache
    def held_by(folder: str) -> set[Link]:
        return {link_to(item)._replace(name=template_name(item)) for item in written(folder)}

    ownership, documents = fleet.audiences.ownership, Counter(item.source for item in fleet.placed)
    # The shared folder is applied first, so it can hold nothing whose Namespace is in a cluster's.
    tied_spaces = {item.name for item, audience in fleet.placed.items() if item.kind == "Namespace" and audience}
    found = {}
    for definition in (one for one in fleet.definitions if one.name in fleet.plans):
        name, own = definition.name, set(ownership.parts_of(definition, common=False))
        for item in ownership.parts_of(definition):
            link = link_to(item)
            if fleet.placed.get(item) != frozenset({name}) or item.is_local_config or labelled_clusters(item):
                continue
            if item in fleet.audiences.releases or (item in own and item.kind not in SECRET_MAKERS):
                continue
            is_named_for_it = re.search(rf"(^|[-.]){re.escape(name)}($|[-.])", item.name)
            # An encrypted file cannot be split between folders.
            is_inseparable = documents[item.source] > 1 and has_sops_block(item)
            if link in held_by(SHARED) or not (
                is_named_for_it
                or is_inseparable
                or item.namespace in tied_spaces
                or {link, Link("Namespace", item.namespace, "default")} & held_by(name)
            ):
                found[link] = name
    return found

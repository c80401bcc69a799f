"""Ranges that no addon's module reaches: a replaced one that lives on, and a known setting in an unknown object."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from krm_sdk import KubeObject
from krmkit.definitions import Definition, is_cluster_api, is_definition
from krmkit.definitions.ranges import CIDR
from krmkit.encoded import to_base64
from krmkit.kube import API_GROUP
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding, attempt
from krmkit.model.gap import Gap

from .changes import FieldChange
from .discovery import injection_of
from .editable import is_opted_out
from .injection import Injection
from .known_settings import known_settings
from .network import Purpose, covers, network_in, usual_spelling

# Every range has one of these in it. They are fewer than the names of settings, so they are looked for first.
_RANGE_MARKS = tuple(f"/{digit}" for digit in range(10))
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
# These programs define a cluster's ranges, and in a manifest that is most often a hosted cluster.
_CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager")


def other_ranges(cluster: Cluster) -> list[Finding | Gap]:
    """Return the stray and the replaced ranges in what no addon's module has read, each marked with its rule."""
    injection = cluster.once(injection_of)
    changes = [*(injection.earlier.changes if injection.earlier else ()), *injection.changes]
    found = list(injection.in_all(lambda part: _Search(part, changes).run()))
    if injection.earlier:
        # The rest of the list is searched again, for only the ranges that have been replaced since.
        search = _Search(injection.earlier, list(injection.changes), finds_settings=False)
        known = _Search(injection.earlier, list(injection.earlier.changes)).replaced
        search.replaced = {text: what for text, what in search.replaced.items() if text not in known}
        found += search.run() if search.replaced else ()
    elif injection.spec.cluster_file and (described := injection.network.cluster):
        # A flag in a definition outside the list can overrule that definition's own ranges.
        found += _Search(Injection(list(described.among), injection.network), [], is_cluster_file=True).run()
    return found


class _Search:
    def __init__(
        self,
        injection: Injection,
        changes: list[FieldChange],
        *,
        finds_settings: bool = True,
        is_cluster_file: bool = False,
    ) -> None:
        self.injection = injection
        self.settings = known_settings() if finds_settings else {}
        self.replaced = self._replaced(changes)
        # No edit or target reaches the items of `clusterFile`.
        self.is_cluster_file = is_cluster_file

    def run(self) -> Iterator[Finding | Gap]:
        every = tuple(name.split()[0] for name in self.settings)
        unread = tuple(name for name, setting in self.settings.items() if not setting.has_module)
        flags = tuple(f"--{name}" for name in every)
        # Every spelling of a range has this in it.
        ranges = tuple(text[text.index("/") :] if ":" in text else text for text in self.replaced)
        secrets = set(self.injection.index.of_kind("Secret"))
        # These only describe, and are the largest objects by far.
        schemas = set(self.injection.index.of_kind("CustomResourceDefinition"))
        for item in self.injection.items:
            if item not in schemas and (item in secrets or item.may_contain(*_RANGE_MARKS)):
                if item in self.injection.claimed:
                    # Its addon's module has read it, but for a flag that the module does not look for.
                    has_setting = _may_hold(item, unread) or _may_set_flag(item, flags)
                else:
                    has_setting = _may_hold(item, every)
                if has_setting or (ranges and _may_hold(item, ranges)):
                    yield from attempt(self._search(item, has_setting))

    def _search(self, item: KubeObject, has_setting: bool) -> Iterator[Finding]:
        if self._is_exempt(item):
            return
        from .range_findings import wrong_ranges

        # In a repository, what a Kustomization's patches and variables go into is built, and judged in their place.
        settings = (
            self.settings if has_setting and not (self.injection.repository and item.kind == "Kustomization") else {}
        )
        replaced = {text: purpose for text, purpose in self.replaced.items() if not self._is_private_block(text, item)}
        yield from wrong_ranges(item, settings, replaced, self.injection, offers_target=not self.is_cluster_file)

    def _replaced(self, changes: list[FieldChange]) -> dict[str, Purpose]:
        """Return the ranges that an edit has taken out, each with what it stood for."""
        stated = self.injection.network.stated
        purposes = {cidr.network: purpose for purpose, ranges in stated.items() for cidr in ranges}
        found: dict[str, Purpose] = {}
        for change in changes:
            if change.old is None or not (old := re.findall(CIDR, str(change.old))):
                continue
            new = [network for text in re.findall(CIDR, str(change.new)) if (network := network_in(text))]
            named = [
                setting.purpose
                for name, setting in known_settings().items()
                if name.split()[0] in change.location.field
            ]
            meant = [purposes[network] for network in new if network in purposes] if new else named
            for number, text in enumerate(old if meant else ()):
                if (network := network_in(text)) and network not in purposes and network not in new:
                    found.setdefault(usual_spelling(text), meant[number if len(meant) == len(old) else 0])
        return found

    def _is_private_block(self, text: str, item: KubeObject) -> bool:
        """Return whether a replaced range is a whole private block, which an allow-list may well hold."""
        if text not in _PRIVATE:
            return False
        block = network_in(text)
        still_holds = any(covers(block, cidr.network) for cidr in self.injection.network.stated[self.replaced[text]])
        return still_holds or _may_hold(item, tuple(other for other in _PRIVATE if other != text))

    def _is_exempt(self, item: KubeObject) -> bool:
        """Return whether the object is krmkit's own config, has opted out, or is about another cluster."""
        if item.group == API_GROUP or item in self.injection.exempt or is_opted_out(item):
            return True
        defines_cluster = is_definition(item) or (is_cluster_api(item) and not item.group.startswith("addons."))
        if defines_cluster or self.is_cluster_file:
            return item not in self._own_parts
        return item.may_contain(*_CONTROL_PLANE) and _runs_control_plane(item)

    @cached_property
    def _own_parts(self) -> set[KubeObject]:
        """The objects of this cluster's definition. Empty if the step overrules its ranges, which may then differ."""
        cluster, spec = self.injection.network.cluster, self.injection.spec
        if cluster is None or spec.pods or spec.services:
            return set()
        from krmkit.definitions.ownership import Ownership

        return set(Ownership(cluster.among).parts_of(Definition(cluster.name, cluster.item), common=False))


def _runs_control_plane(item: KubeObject) -> bool:
    from krmkit.kube.flags import program_of
    from krmkit.kube.workloads import containers, pod_spec

    pod = pod_spec(item)
    return pod is not None and any(program_of(container, _CONTROL_PLANE) for container in containers(pod))


def _may_hold(item: KubeObject, words: tuple[str, ...]) -> bool:
    return item.may_contain(*words) or (item.kind == "Secret" and item.may_contain(*_encoded(words)))


def _may_set_flag(item: KubeObject, flags: tuple[str, ...]) -> bool:
    """Return whether one of the flags stands outside a comment. Upstream's manifests name them in comments."""
    if not _may_hold(item, flags):
        return False
    lines = (line for line in item.to_yaml().split("\n") if "--" in line and not line.lstrip().startswith("#"))
    return item.kind == "Secret" or any(flag in line for line in lines for flag in flags)


@lru_cache
def _encoded(words: tuple[str, ...]) -> list[str]:
    """Return each word in base64, at each of its three alignments."""
    parts = (word[skip:] for word in words for skip in range(3))
    return [to_base64(part[: len(part) // 3 * 3]) for part in parts]

"""Finds the objects that several clusters send to the management cluster, so that each is written once.

A shard renders only some clusters, so what is shared is learnt from a sample that is the same for every shard.
"""

import posixpath
from collections import Counter
from collections.abc import Iterable, Set
from typing import NamedTuple

from krm_sdk import KubeObject, Results
from krmkit.definitions.ownership import Link
from krmkit.files import KUSTOMIZATIONS
from krmkit.kube.marks import generator_of, template_name
from krmkit.sops import has_sops_block
from krmkit.steps.engine.declarations import is_step
from krmkit.steps.engine.outcome import Outcome, defined_twice
from krmkit.steps.engine.run import SHARED

from .division import Fleet, ObjectKey, key_of

_TARGET = ("kind", "namespace", "name")
_SPLIT = "clusters share only a part of this encrypted file; encrypt each object in a file of its own"


class Sent(NamedTuple):
    """An object in one cluster's output, in a form that passes between processes."""

    key: ObjectKey
    cluster: str
    text: str
    path: str | None
    source: str
    sensitive: bool
    # Those of its folder's kustomization that are aimed at it.
    patches: list[object]

    def item(self) -> KubeObject:
        item = KubeObject.parse(self.text)
        item.sensitive, item.source = self.sensitive, self.source
        if self.path:
            item.path = self.path
        return item


class Sample(NamedTuple):
    management: list[Sent]
    # What says how a folder of those is built: its kustomization, and any steps.
    support: list[Sent]
    secret_names: Set[str]


def sample_of(fleet: Fleet) -> list[str]:
    """Return the clusters to sample: the first two of each group that has an object and its plans in common.

    A cluster that uses a shareable object is a group of its own.
    """
    holders: dict[ObjectKey, set[str]] = {}
    for item, audience in fleet.placed.items() if fleet.plans else ():
        holders.setdefault(key_of(item), set()).update(audience or ())
    audiences = {frozenset(fleet.plans), *map(frozenset, holders.values()), *fleet.audiences.links.values()}
    audiences.update(audience for audience in fleet.placed.values() if audience)
    chosen = set(fleet.audiences.shareable.values())
    for names in audiences:
        taken: Counter[object] = Counter()
        for name in sorted(names & fleet.plans.keys()) if len(names) > 1 or len(fleet.plans) == 1 else ():
            taken[fleet.plans[name]] += 1
            if taken[fleet.plans[name]] <= 2:
                chosen.add(name)
    return sorted(chosen)


def is_private(sent: Sent, fleet: Fleet) -> bool:
    """Return whether no other cluster can send this object, judged without running any other cluster's steps."""
    item = sent.item()
    if audience := fleet.audiences.of_item(item, Results()):
        return audience == {sent.cluster} and not _is_shareable(sent, fleet)
    return generator_of(item) is not None and not sent.source and item.name.startswith(f"{sent.cluster}-")


def _is_shareable(sent: Sent, fleet: Fleet) -> bool:
    _, kind, namespace, name = sent.key
    name = template_name(sent.item()) if kind.endswith("Template") else name
    return Link(kind, name, namespace) in fleet.audiences.shareable


def sample(cluster: str, outcome: Outcome, management: set[KubeObject], fleet: Fleet) -> Sample:
    patches = _patches(outcome.printed)

    def sent(item: KubeObject) -> Sent:
        own = patches.get(_target_of(item), [])
        return Sent(key_of(item), cluster, item.to_yaml(), item.path, fleet.file_of(item), item.sensitive, own)

    folders = {_folder(item) for item in management}
    support = [item for item in outcome.printed if _is_support(item) and _folder(item) in folders]
    objects = [item for item in outcome.printed if item in management and not _is_support(item)]
    return Sample(list(map(sent, objects)), list(map(sent, support)), outcome.secret_names)


class Shared:
    def __init__(self, fleet: Fleet, samples: Iterable[Sample], settled: Iterable[KubeObject]) -> None:
        """Find the shared objects. `settled` are those in the folder of a fleet's only cluster, which need not move."""
        self._fleet = fleet
        # What is tied to no cluster is shared even in a fleet of one, so that it need not move when that grows.
        untied = {key_of(item) for item, audience in fleet.placed.items() if audience is None and fleet.plans}
        paths = {key_of(item): item.path for item in settled}
        firsts: dict[ObjectKey, Sent] = {}
        self._support: dict[tuple[str, str], list[Sent]] = {}
        self.objects: dict[ObjectKey, Sent] = {}
        self._secret_names: set[str] = set()
        for found in samples:
            self._secret_names |= found.secret_names
            for sent in found.management:
                first = firsts.setdefault(sent.key, sent)
                stays = sent.key in paths and sent.path in (None, paths[sent.key])
                # So is the Application that applies the shared folder's encrypted objects.
                is_untied = sent.key in untied or (sent.key[1] == "Application" and f"{SHARED}/secrets/" in sent.text)
                if first.cluster != sent.cluster or (is_untied and not stays) or _is_shareable(sent, fleet):
                    self.objects[sent.key] = first
            for sent in found.support:
                self._support.setdefault((sent.cluster, _folder(sent)), []).append(sent)

    def outcome(self) -> Outcome:
        """Return the content of the shared folder, laid out as a cluster's folder is."""
        objects = sorted(self.objects.values(), key=lambda sent: sent.key[1] != "Namespace")
        items = [sent.item() for sent in objects]
        clusters = {_folder(sent): sent.cluster for sent in reversed(objects)}
        support = [sent.item() for folder, name in clusters.items() for sent in self._support.get((name, folder), ())]
        for index in filter(_is_index, support):
            listed = [sent for sent in objects if _folder(sent) == _folder(index)]
            # The order in which they were found changes as clusters come and go.
            listed.sort(key=lambda sent: (sent.key[1] != "Namespace", sent.path))
            index.set("resources", value=list(dict.fromkeys(posixpath.basename(sent.path or "") for sent in listed)))
            index.remove("patches")
            if patches := [patch for sent in listed for patch in sent.patches]:
                index.set("patches", value=patches)
        return Outcome([*items, *support], Results(), {}, self._secret_names)

    def take_out(
        self, cluster: str, outcome: Outcome, management: set[KubeObject]
    ) -> tuple[Outcome, dict[ObjectKey, str]]:
        """Return a cluster's outcome without the shared objects, and the file of each object that it alone sends."""
        if not management:
            return outcome, {}
        own, taken, patches = {}, set(), _patches(outcome.printed)
        for item in (item for item in outcome.printed if item in management and not _is_support(item)):
            if (first := self.objects.get(key_of(item))) is None:
                own[key_of(item)] = self._fleet.file_of(item)
                continue
            taken.add(item)
            if item.to_yaml() != first.text and item.get() != first.item().get():
                outcome.results.error(_difference(first, cluster, self._fleet.file_of(item)), item)
            elif patches.get(_target_of(item), []) != first.patches:
                outcome.results.error(_SPLIT, item)
        if not taken:
            return outcome, own
        printed = [item for item in outcome.printed if item not in taken]
        kept = {item.path for item in printed}
        for item in (item for item in outcome.printed if item in taken and item.path in kept and has_sops_block(item)):
            outcome.results.error(_SPLIT, item)
        gone = {item.path for item in taken} - kept
        for index in filter(_is_index, printed):
            listed = index.get_list("resources")
            index.set("resources", value=[name for name in listed if posixpath.join(_folder(index), name) not in gone])
        # To a diff of one cluster, they are neither input nor output.
        copies = {source: item for source, item in outcome.working_copies.items() if item not in taken}
        return outcome._replace(printed=printed, working_copies=copies), own


def _difference(first: Sent, cluster: str, source: str) -> str:
    if first.source != source:
        return defined_twice(first.source)
    problem = f"{first.cluster} and {cluster} share this object on the management cluster, but need it to differ"
    return f"{problem}; give each its own, or deliver it in an addon"


def _patches(items: list[KubeObject]) -> dict[tuple[str, ...], list[object]]:
    """Return the kustomizations' patches by folder and target. Each target field is one escaped name."""
    found: dict[tuple[str, ...], list[object]] = {}
    for index in filter(_is_index, items):
        for patch in index.each("patches"):
            target = (patch.get_str("target", field, default="").replace("\\", "") for field in _TARGET)
            found.setdefault((_folder(index), *target), []).append(patch.get())
    return found


def _target_of(item: KubeObject) -> tuple[str, ...]:
    return _folder(item), item.kind, item.namespace, item.name


def _folder(item: KubeObject | Sent) -> str:
    return posixpath.dirname(item.path or "")


def _is_index(item: KubeObject) -> bool:
    return posixpath.basename(item.path or "") in KUSTOMIZATIONS


def _is_support(item: KubeObject) -> bool:
    return _is_index(item) or is_step(item)

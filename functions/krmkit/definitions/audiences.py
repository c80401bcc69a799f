"""Works out which clusters an object or a step is for: by its labels and selector, or else by references to it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from heapq import merge
from typing import Generic, TypeVar

from krm_sdk import KrmError, KubeObject, Location, Results, View
from krmkit.files import read_bytes
from krmkit.kube.cluster_labels import CLUSTER_SELECTOR, check_cluster_keys, labelled_clusters
from krmkit.kube.labels import parse_selector
from krmkit.sops import is_ciphertext

from .cluster_api import is_cluster_api
from .definitions import Definition
from .label_index import LabelIndex
from .namespaces import cluster_namespaces
from .ownership import Link, Ownership, is_beside, link_to, named_cluster

T = TypeVar("T")
# The names of some clusters. None is every cluster, those to come too.
Audience = frozenset[str] | None


class Divided(Generic[T]):
    """Objects indexed by cluster, so that listing one cluster's does not walk the whole fleet's."""

    def __init__(self, members: Iterable[tuple[T, Audience]]) -> None:
        groups: dict[Audience, list[tuple[int, T]]] = {None: []}
        for position, (member, audience) in enumerate(members):
            groups.setdefault(audience, []).append((position, member))
        self._everyones = groups[None]
        self._groups: dict[str, list[list[tuple[int, T]]]] = {}
        for audience, group in groups.items():
            for name in audience or ():
                self._groups.setdefault(name, []).append(group)

    def share(self, cluster: str) -> list[T]:
        return [member for _, member in merge(self._everyones, *self._groups.get(cluster, ()))]


class Audiences:
    def __init__(self, definitions: Sequence[Definition], items: Sequence[KubeObject]) -> None:
        self._definitions = {definition.name: definition for definition in definitions}
        self._defined = {definition.item: definition.name for definition in definitions}
        self.namespaces = cluster_namespaces(definitions)
        # Reads what the last render wrote for the cluster of that name.
        self.previous_output: Callable[[str], Sequence[KubeObject]] = lambda _: ()
        self._labels = LabelIndex(definitions)
        self._selected: dict[str, frozenset[str]] = {}
        self._divided: dict[int, tuple[Collection[KubeObject], Divided[KubeObject], Results]] = {}
        # The parts that are only deployed to a cluster, or read for that.
        self.releases: set[KubeObject] = set()
        # What one cluster refers to, and is kept with what several do, with that cluster's name.
        self.shareable: dict[Link, str] = {}
        self.ownership = ownership = Ownership(items)
        owners: dict[KubeObject, set[str]] = {}
        links: dict[Link, set[str]] = {}
        for definition in definitions:
            parts = ownership.parts_of(definition)
            self.releases |= ownership.releases_among(parts, definition)
            for part in parts:
                owners.setdefault(part, set()).add(definition.name)
                for link in (*ownership.links_from(part), Link(part.kind, part.name, part.namespace)):
                    links.setdefault(link._replace(namespace=link.namespace or "default"), set()).add(definition.name)
        # The inputs that are part of a cluster, and every reference, for the objects that steps add.
        self.owners = {item: frozenset(names) for item, names in owners.items()}
        self.links = {link: frozenset(names) for link, names in links.items()}

    def referring_to(self, item: KubeObject) -> frozenset[str]:
        return self.owners.get(item) or self.links.get(link_to(item), frozenset())

    def is_shared(self, item: KubeObject) -> bool:
        return len(self.referring_to(item)) > 1 or link_to(item) in self.shareable

    def of_item(self, item: KubeObject, results: Results, *, by_reference: bool = True) -> Audience:
        """Return the clusters that an object is for. A label or selector that is still encrypted is ignored."""
        with results.collecting():
            check_cluster_keys(item, results)
            claims = {name for name in labelled_clusters(item) if not is_ciphertext(name)}
            if item in self._defined:
                if item.annotation(CLUSTER_SELECTOR) is not None:
                    results.error(f"a definition belongs to its own cluster; remove {CLUSTER_SELECTOR}", item)
                return self._narrowed({*claims, self._defined[item]}, [], item, results)
            if (name := named_cluster(item)) is not None and self._is_member(item, name):
                claims |= self.owners.get(item) or {name}
            selector = item.at("metadata", "annotations", CLUSTER_SELECTOR)
            is_readable = selector.has() and not is_ciphertext(selector.get_str(default=""))
            stated = self._narrowed(claims, [selector] if is_readable else [], item, results)
            return (self.referring_to(item) or None) if stated is None and by_reference else stated
        return frozenset()

    def of_step(self, claims: Iterable[str], selectors: Sequence[View], at: Location, results: Results) -> Audience:
        with results.collecting():
            return self._narrowed(set(claims), selectors, at, results)
        return frozenset()

    def share(self, objects: Collection[KubeObject], cluster: str, results: Results) -> list[KubeObject]:
        if id(objects) not in self._divided:
            problems = Results()
            divided = Divided((item, self.of_item(item, problems)) for item in objects)
            self._divided[id(objects)] = objects, divided, problems
        _, divided, problems = self._divided[id(objects)]
        results += problems
        return divided.share(cluster)

    def _is_member(self, item: KubeObject, name: str) -> bool:
        if is_ciphertext(name):
            return False
        definition = self._definitions.get(name)
        return is_cluster_api(item) or (definition is not None and is_beside(item, definition.item))

    def _narrowed(
        self, claims: set[str], selectors: Sequence[View], at: KubeObject | Location, results: Results
    ) -> Audience:
        if len(claims) > 1:
            names = " and ".join(_shown(name, at) for name in sorted(claims))
            raise KrmError(f"it belongs to both {names}", at, advice="correct its cluster labels")
        for name in claims - self._definitions.keys():
            # Dropping it quietly would turn a typing error into a missing object.
            field = "spec" if isinstance(at, KubeObject) and name not in labelled_clusters(at) else "label"
            problem = f"its {field} names the cluster '{_shown(name, at)}', which is not defined"
            raise KrmError(problem, at, advice=f"correct the {field}, or add the definition")
        audience = frozenset(claims) if claims else None
        for selector in selectors:
            selected = self._select(selector, at)
            if not (narrower := selected if audience is None else audience & selected):
                others = "no cluster" if not selected else "none of the clusters that it is otherwise tied to"
                results.warning(f"this matches {others}, so it goes nowhere; correct it, or label a cluster", selector)
                return narrower
            audience = narrower
        return audience

    def _select(self, selector: View, at: KubeObject | Location) -> frozenset[str]:
        text = selector.get_str(default="")
        if text not in self._selected:
            try:
                self._selected[text] = frozenset(self._labels.matching(parse_selector(text, selector)))
            except KrmError:
                if _shown(text, at) == text:
                    raise
                raise KrmError("this is not a label selector", selector, advice="write one such as env=prod") from None
        return self._selected[text]


def _shown(text: str, at: KubeObject | Location) -> str:
    """Return the text to quote in a message: a decrypted value is hidden unless its file has it in the clear."""
    if not isinstance(at, KubeObject) or not at.sensitive:
        return text
    with suppress(KrmError):
        if text.encode() in (line.partition(b": ")[2].strip(b"\"' ") for line in read_bytes(at.source).splitlines()):
            return text
    return "(hidden)"

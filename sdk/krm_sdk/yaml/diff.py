"""The fewest changes that turn a node into a value."""

from functools import cached_property
from typing import Any

import msgspec

from . import block
from .emit import Written, bare, has_comments, is_filled
from .errors import Path
from .lines import line_end
from .parser import Parsed
from .scalars import Verbatim, resolve
from .tree import Mapping, Node, Sequence, copy_key, copy_of, find, follow, value_of, walk


class Insertion(msgspec.Struct, frozen=True):
    path: Path
    position: int | None
    entries: dict[str, Any] | list[Any]

    @property
    def collection(self) -> Path:
        return self.path


class Removal(msgspec.Struct, frozen=True):
    path: Path
    length: int

    @property
    def collection(self) -> Path:
        return self.path[:-1]


class Pruning(msgspec.Struct, frozen=True):
    """Removes keys of a map, which are not all of them."""

    collection: Path
    keys: list[str]


class Rearrangement(msgspec.Struct, frozen=True):
    collection: Path
    items: list[Any]


Reshaping = Insertion | Removal | Pruning | Rearrangement


class Changes:
    """Replacements move nothing, so they go first and together; then the others, in order."""

    def __init__(self, piece: Parsed) -> None:
        self._piece = piece
        self.replacements: dict[Path, Any] = {}
        self.reshapings: list[Reshaping] = []

    def compare_target(self, node: Node, value: Any, path: Path) -> None:
        """Do as `compare`, but a list item that gives way to one of another name takes its comments along."""
        if isinstance(value, dict) and isinstance(node, Mapping) and path and isinstance(path[-1], int):
            from .pairing import is_another_item
            from .rearrange import Kept

            parent = find(self._piece.tree.root, path[:-1])
            assert isinstance(parent, Sequence)
            index = path[-1] % len(parent)
            if self._has_comment(parent, index) and is_another_item(value_of(node), _meaning(value)):
                items = [value if other == index else Kept(other) for other in range(len(parent))]
                self.reshapings.append(Rearrangement(path[:-1], items))
                return
        self.compare(node, value, path)

    def compare(self, node: Node, value: Any, path: Path) -> None:
        node = follow(node)
        if isinstance(value, Written):
            if has_comments(value) or not is_filled(value.value) or not same(copy_of(node), bare(value)):
                self.replacements[path] = value
        elif isinstance(node, Mapping) and isinstance(value, dict) and node.entries and value:
            self._compare_maps(node.entries, value, path)
        elif isinstance(node, Sequence) and isinstance(value, list) and node.children and value:
            self._compare_lists(node, value, path)
        elif not same(value_of(node), value):
            self.replacements[path] = value

    def _compare_maps(self, old: dict[str, Node], new: dict[str, Any], path: Path) -> None:
        for key, value in new.items():
            if key in old:
                self.compare(old[key], value, (*path, key))
        if added := {key: value for key, value in new.items() if key not in old}:
            self.reshapings.append(Insertion(path, None, added))
        if removed := [key for key in old if key not in new]:
            self.reshapings.append(Pruning(path, removed))

    def _compare_lists(self, old: Sequence, new: list[Any], path: Path) -> None:
        from .pairing import pair_items
        from .rearrange import Kept

        values = value_of(old), list(map(_meaning, new))
        pairs = pair_items(*values, lambda index: self._has_comment(old, index))
        if len(pairs) < min(len(old), len(new)):
            # An item that is written anew, to lose its comments, still keeps the spelling of its values.
            loose = {now: was for now, was in pair_items(*values, lambda _: False).items() if now not in pairs}
            new = [_spelt_as(old.children[loose[now]], item) if now in loose else item for now, item in enumerate(new)]
        for now, was in pairs.items():
            self.compare(old.children[was], new[now], (*path, was))
        start, old_stop, new_stop = 0, len(old), len(new)
        while pairs.get(start) == start:
            start += 1
        while start < min(old_stop, new_stop) and pairs.get(new_stop - 1) == old_stop - 1:
            old_stop, new_stop = old_stop - 1, new_stop - 1
        if start < old_stop and start < new_stop:
            items = [Kept(pairs[now]) if now in pairs else value for now, value in enumerate(new)]
            self.reshapings.append(Rearrangement(path, items))
        elif start < old_stop:
            self.reshapings.append(Removal((*path, start), old_stop - start))
        elif start < new_stop:
            self.reshapings.append(Insertion(path, start, new[start:new_stop]))

    @cached_property
    def _own_nodes(self) -> set[int]:
        root = self._piece.tree.root
        return {id(root), *(id(node) for _, _, node in walk(root))} if root else set()

    def _has_comment(self, node: Sequence, index: int) -> bool:
        # What an alias stands for may lie in another text, and is written out without comments.
        if self._piece.anchors and id(node) not in self._own_nodes:
            return False
        text = self._piece.text
        if node.flow:
            start = node.children[index - 1].end if index else node.open
            return "#" in text[start : node.children[index + 1].start if index + 1 < len(node) else node.end]
        head = block.head_span(text, node, index)
        return "#" in text[head[0] if head else node.open : line_end(text, node.children[index].end)]


def _spelt_as(node: Node, value: Any) -> Any:
    """Return the value, with each part that the node has too as it is written there."""
    node = follow(node)
    if isinstance(node, Mapping) and isinstance(value, dict):
        old = node.entries
        return dict(
            (copy_key(node, key), _spelt_as(old[key], new)) if key in old else (key, new) for key, new in value.items()
        )
    if isinstance(node, Sequence) and isinstance(value, list):
        return [*map(_spelt_as, node.children, value), *value[len(node) :]]
    return copy_of(node) if same(value_of(node), value) else value


def _meaning(value: Any) -> Any:
    """Return a new value as reading it back would give it."""
    value = value.value if isinstance(value, Written) else value
    if isinstance(value, dict):
        return {key: _meaning(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_meaning, value))
    return resolve(value[:]) if isinstance(value, Verbatim) else value


def in_rounds(changes: list[Reshaping]) -> list[list[Reshaping]]:
    """Group changes into rounds that touch separate collections. Those that share or nest keep their order."""
    if len(changes) < 2:
        return [changes]
    rounds: list[list[Reshaping]] = []
    at: dict[Path, int] = {}
    within: dict[Path, int] = {}
    for change in changes:
        path = change.collection
        above = [path[:length] for length in range(len(path) + 1)]
        number = 1 + max(within.get(path, -1), *(at.get(outer, -1) for outer in above))
        at[path] = number
        within.update({outer: max(number, within.get(outer, -1)) for outer in above})
        if number == len(rounds):
            rounds.append([])
        rounds[number].append(change)
    return rounds


def same(one: Any, other: Any) -> bool:
    """Return whether two values are equal. True is not 1."""
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(value, other[key]) for key, value in one.items())
    if isinstance(one, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other or (one != one and other != other))

"""The fewest changes that turn a node into a value."""

from typing import Any, NamedTuple

from .emit import Written, bare, has_comments, is_filled
from .errors import Path
from .tree import Mapping, Node, Sequence, copy_of, follow, value_of

# Lining up takes quadratic time, and so does making the scattered changes that it finds.
_MOST_TO_LINE_UP = 200


class Insertion(NamedTuple):
    path: Path
    position: int | None
    entries: dict[str, Any] | list[Any]

    @property
    def collection(self) -> Path:
        return self.path


class Removal(NamedTuple):
    path: Path
    length: int

    @property
    def collection(self) -> Path:
        return self.path[:-1]


class Changes:
    """Replacements move nothing, so they go first and together; then the others, in order."""

    def __init__(self) -> None:
        self.replacements: dict[Path, Any] = {}
        self.reshapings: list[Insertion | Removal] = []

    def compare(self, node: Node, value: Any, path: Path) -> None:
        node = follow(node)
        if isinstance(value, Written):
            if has_comments(value) or not is_filled(value.value) or not same(copy_of(node), bare(value)):
                self.replacements[path] = value
        elif isinstance(node, Mapping) and isinstance(value, dict) and node.entries and value:
            self._compare_maps(node.entries, value, path)
        elif isinstance(node, Sequence) and isinstance(value, list) and node.children and value:
            self._compare_lists(node.children, value, path)
        elif not same(value_of(node), value):
            self.replacements[path] = value

    def _compare_maps(self, old: dict[str, Node], new: dict[str, Any], path: Path) -> None:
        for key, value in new.items():
            if key in old:
                self.compare(old[key], value, (*path, key))
        if added := {key: value for key, value in new.items() if key not in old}:
            self.reshapings.append(Insertion(path, None, added))
        self.reshapings += [Removal((*path, key), 1) for key in old if key not in new]

    def _compare_lists(self, old: list[Node], new: list[Any], path: Path) -> None:
        moves: list[Insertion | Removal] = []
        for old_start, old_stop, new_start, new_stop in _differing_runs([value_of(node) for node in old], new):
            paired = min(old_stop - old_start, new_stop - new_start)
            for offset in range(paired):
                self.compare(old[old_start + offset], new[new_start + offset], (*path, old_start + offset))
            if new_stop - new_start > paired:
                moves.append(Insertion(path, old_start + paired, new[new_start + paired : new_stop]))
            elif old_stop - old_start > paired:
                moves.append(Removal((*path, old_start + paired), old_stop - old_start - paired))
        # From the end, so that each index still holds when its turn comes.
        self.reshapings += reversed(moves)


def _differing_runs(old: list[Any], new: list[Any]) -> list[tuple[int, int, int, int]]:
    """Lining up equal items keeps each comment with its own."""
    start, old_stop, new_stop = 0, len(old), len(new)
    while start < min(old_stop, new_stop) and same(old[start], new[start]):
        start += 1
    while start < min(old_stop, new_stop) and same(old[old_stop - 1], new[new_stop - 1]):
        old_stop, new_stop = old_stop - 1, new_stop - 1
    lengths = old_stop - start, new_stop - start
    if not min(lengths) or not 1 < max(lengths) <= _MOST_TO_LINE_UP:
        return [(start, old_stop, start, new_stop)]
    from difflib import SequenceMatcher

    matcher = SequenceMatcher(None, [*map(repr, old[start:old_stop])], [*map(repr, new[start:new_stop])], False)
    return [(start + a, start + b, start + c, start + d) for tag, a, b, c, d in matcher.get_opcodes() if tag != "equal"]


def in_rounds(changes: list[Insertion | Removal]) -> list[list[Insertion | Removal]]:
    """The changes of one round touch separate collections. Those that share or nest keep their order."""
    rounds: list[list[Insertion | Removal]] = []
    at: dict[Path, int] = {}
    within: dict[Path, int] = {}
    for change in changes:
        path = change.collection
        above = [path[:length] for length in range(len(path) + 1)]
        number = 1 + max(within.get(path, -1), *(at.get(each, -1) for each in above))
        at[path] = number
        within.update({each: max(number, within.get(each, -1)) for each in above})
        if number == len(rounds):
            rounds.append([])
        rounds[number].append(change)
    return rounds


def same(one: Any, other: Any) -> bool:
    """Equality in which true is not 1."""
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(value, other[key]) for key, value in one.items())
    if isinstance(one, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other or (one != one and other != other))

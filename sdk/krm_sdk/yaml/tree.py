"""Nodes that know their span of the text. A tree is never changed: an edit makes new text."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from .errors import Key, Path, YamlError
from .scalars import Verbatim, can_be_plain, resolve, resolve_tagged, write_scalar

MERGE = "<<"


class Node(msgspec.Struct, eq=False):
    """`start` includes any anchor and tag. `end` lies on the node's last line."""

    start: int
    end: int
    anchor: str | None


class Scalar(Node):
    text: str
    style: str
    tag: str | None

    @property
    def value(self) -> Any:
        if self.tag is not None:
            return resolve_tagged(self.text, self.tag, self.start)
        return self.text if self.style else resolve(self.text)

    @property
    def is_block(self) -> bool:
        return self.style in ("|", ">")


class Alias(Node):
    target: Node


class Collection(Node):
    """`open` is the position of the bracket, or of the first key or dash."""

    open: int
    flow: bool
    children: list[Node] = []

    def __len__(self) -> int:
        return len(self.children)

    def value_at(self, index: int) -> Node:
        return self.children[index]


class Sequence(Collection):
    pass


class Mapping(Collection):
    """`children` alternates keys and values."""

    _entries: dict[str, Node] | None = None
    _positions: dict[str, int] | None = None

    def __len__(self) -> int:
        return len(self.children) // 2

    def key_at(self, index: int) -> Node:
        return self.children[2 * index]

    def value_at(self, index: int) -> Node:
        return self.children[2 * index + 1]

    @property
    def positions(self) -> dict[str, int]:
        """The keys as written, a merge key included, each with its index."""
        if self._positions is not None:
            return self._positions
        positions: dict[str, int] = {}
        for index, written in enumerate(self.children[::2]):
            key = follow(written)
            if not isinstance(key, Scalar):
                raise YamlError("a key is a list or a map; Kubernetes takes only strings", written.start)
            if positions.setdefault(key.text, index) != index:
                raise YamlError(f"the key {key.text!r} appears twice; remove one", written.start)
        self._positions = positions
        return positions

    @property
    def merges(self) -> bool:
        if MERGE not in self.positions:
            return False
        key = self.key_at(self.positions[MERGE])
        return isinstance(key, Scalar) and not key.style

    def merged(self) -> Iterator["Mapping"]:
        """Yield the maps that the merge key names."""
        if self.merges:
            merged = follow(self.value_at(self.positions[MERGE]))
            for written in merged.children if isinstance(merged, Sequence) else [merged]:
                source = follow(written)
                if not isinstance(source, Mapping):
                    raise YamlError("a merge key (<<) takes a map or a list of maps", written.start)
                yield source

    def inherited(self) -> dict[str, Node]:
        """Return what the merge key brings in."""
        entries: dict[str, Node] = {}
        for source in self.merged():
            for key, value in source.entries.items():
                entries.setdefault(key, value)
        return entries

    @property
    def entries(self) -> dict[str, Node]:
        """The keys as a reader sees them, with merges applied."""
        if self._entries is not None:
            return self._entries
        entries = dict(zip(self.positions, self.children[1::2], strict=True))
        if MERGE in entries and self.merges:
            del entries[MERGE]
            entries = self.inherited() | entries
        self._entries = entries
        return entries


def follow(node: Node) -> Node:
    return node.target if isinstance(node, Alias) else node


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.value is None


def describe(value: Any) -> str:
    """Return a type's name for a message. Takes a node or a value."""
    if isinstance(value, Scalar):
        value = value.value
    names: dict[type, str] = {Mapping: "a map", dict: "a map", Sequence: "a list", list: "a list"}
    names |= {str: "a string", bool: "a boolean", int: "an integer", float: "a number"}
    return names.get(type(value), "null")


def child(node: Node, key: Key, path: Path) -> Node | None:
    """Return the child of `node`, which stands at `path`. Null counts as an empty collection."""
    if isinstance(key, str):
        if isinstance(node, Mapping):
            if key == MERGE and key in node.positions:
                return node.value_at(node.positions[key])
            return node.entries.get(key)
    elif isinstance(node, Sequence):
        return node.children[key] if -len(node) <= key < len(node) else None
    if is_null(node):
        return None
    wanted = "a map" if isinstance(key, str) else "a list"
    raise YamlError(f"expected {wanted}, found {describe(node)}", node.start, path=path)


def descend(root: Node | None, path: Path) -> tuple[Node | None, int]:
    """Return the deepest node that exists along `path`, and the number of keys that lead to it."""
    if root is None:
        return None, 0
    node = root
    for depth, key in enumerate(path):
        # Every read comes through here, so the common case makes no call.
        if type(node) is Mapping and type(key) is str and key != MERGE:
            below = node.entries.get(key)
        else:
            below = child(node, key, path[:depth])
        if below is None:
            return node, depth
        node = below.target if type(below) is Alias else below
    return node, len(path)


def find(root: Node | None, path: Path) -> Node | None:
    node, depth = descend(root, path)
    return node if depth == len(path) else None


def value_of(node: Node) -> Any:
    if isinstance(node, Scalar):
        return node.value
    if isinstance(node, Mapping):
        return {key: value_of(value) for key, value in node.entries.items()}
    if isinstance(node, Sequence):
        return [value_of(item) for item in node.children]
    return value_of(follow(node))


def copy_of(node: Node) -> Any:
    """Return a value for writing elsewhere. A scalar that a dialect may read otherwise stays as written."""
    node = follow(node)
    if isinstance(node, Mapping):
        return {copy_key(node, key): copy_of(value) for key, value in node.entries.items()}
    if isinstance(node, Sequence):
        return [copy_of(item) for item in node.children]
    assert isinstance(node, Scalar)
    text = node.text
    if node.tag not in (None, "!"):
        return Verbatim(f"!<{node.tag}> " + write_scalar(text, flow=True, quote='"'))
    if node.style or node.tag or not text or can_be_plain(text, flow=True):
        return node.value
    is_word = text == "~" or (text.isascii() and text.translate(dict.fromkeys(b"+-._:")).isalnum())
    return Verbatim(text) if is_word and text[0] != ":" and text[-1] != ":" else node.value


def copy_key(node: Mapping, key: str) -> str:
    """Return a key for writing elsewhere. One such as `on` or `0755` stays as written."""
    if key not in node.positions:
        return next(copy_key(source, key) for source in node.merged() if key in source.entries)
    copy = copy_of(written := node.key_at(node.positions[key]))
    return copy if isinstance(copy, Verbatim) and isinstance(written, Scalar) and not written.tag else key


def walk(node: Node) -> Iterator[tuple[Collection, int, Node]]:
    """Yield every node below `node` as written, with its parent and its place among the children."""
    if isinstance(node, Collection):
        for place, below in enumerate(node.children):
            yield node, place, below
            yield from walk(below)


def leaves_of(node: Node, path: Path) -> Iterator[tuple[Path, Node]]:
    """Yield every scalar and empty collection in written order, through aliases, with `<<` as an ordinary key."""
    node = follow(node)
    if not (isinstance(node, Collection) and node.children):
        yield path, node
    else:
        keys: Iterable[Key] = node.positions if isinstance(node, Mapping) else range(len(node))
        for index, key in enumerate(keys):
            yield from leaves_of(node.value_at(index), (*path, key))


def last_leaf(node: Node) -> Node:
    while isinstance(node, Collection) and not node.flow:
        node = node.children[-1]
    return node


def paths_below(node: Node | None, path: Path) -> Iterator[Path]:
    """Yield the path of every node below, as a reader sees them."""
    node = None if node is None else follow(node)
    if isinstance(node, Collection):
        entries: Iterable[tuple[Key, Node]] = (
            node.entries.items() if isinstance(node, Mapping) else enumerate(node.children)
        )
        for key, below in entries:
            yield (*path, key)
            yield from paths_below(below, (*path, key))

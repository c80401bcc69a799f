"""Prepares YAML for another program's parser: writes a tree anew, and measures what its aliases add."""

from .errors import LimitError, YamlError
from .parser import parse
from .scalars import write_scalar
from .stream import split_stream
from .tree import MERGE, Alias, Collection, Mapping, Node, Scalar, Sequence, copy_of, follow, walk

_KNOWN_TAGS = {None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null"))}
_UNBOUNDED = 2**62


def portable(node: Node | None) -> str:
    """Return the node on one line, with strings quoted and aliases and merge keys resolved."""
    if node is None:
        return "{}"
    node = follow(node)
    if isinstance(node, Mapping):
        return "{" + ", ".join(f"{key}: {portable(value)}" for key, value in _entries(node).values()) + "}"
    if isinstance(node, Sequence):
        return "[" + ", ".join(map(portable, node.children)) + "]"
    assert isinstance(node, Scalar)
    if node.tag not in _KNOWN_TAGS:
        raise YamlError("this value has a YAML tag that is not supported; write it as plain text", node.start)
    value = node.value if node.tag else copy_of(node)
    return write_scalar(value, flow=True, quote='"')


def _entries(node: Mapping) -> dict[str, tuple[str, Node]]:
    """Return each key's new spelling and its value. As in kustomize, the last of two equal keys wins."""
    entries: dict[str, tuple[str, Node]] = {}
    for written, value in zip(node.children[::2], node.children[1::2], strict=True):
        key = follow(written)
        if not isinstance(key, Scalar):
            raise YamlError("a key is a list or a map; Kubernetes takes only strings", written.start)
        if key.text != MERGE:
            entries[key.text] = portable(key), value
            continue
        if not node.merges:
            raise YamlError("YAML parsers disagree on a quoted <<; remove the quotes, or rename it", written.start)
        merged = {name: entry for source in [*node.merged()][::-1] for name, entry in _entries(source).items()}
        if any(portable(merged[name][1]) != portable(entries[name][1]) for name in merged.keys() & entries.keys()):
            raise YamlError("YAML parsers disagree on whether << overrides a key above it; put << first", written.start)
        entries |= merged
    return entries


def alias_growth(text: str) -> tuple[int, int]:
    """Return how many nodes and characters the aliases of a stream stand for."""
    nodes = characters = 0
    for body, line, _ in split_stream(text):
        try:
            root = parse(body).root if "*" in body else None
        except LimitError:
            return _UNBOUNDED, _UNBOUNDED
        except YamlError as error:
            raise error.locate(body, line) from None
        sizes: dict[int, tuple[int, int]] = {}
        for _, _, node in () if root is None else walk(root):
            if isinstance(node, Alias):
                size = _size(node, sizes)
                nodes, characters = nodes + size[0], characters + size[1]
    return nodes, characters


def _size(node: Node, known: dict[int, tuple[int, int]]) -> tuple[int, int]:
    node = follow(node)
    if not isinstance(node, Collection):
        return 1, node.end - node.start
    if id(node) not in known:
        below = [_size(child, known) for child in node.children]
        known[id(node)] = 1 + sum(nodes for nodes, _ in below), sum(characters for _, characters in below)
    return known[id(node)]

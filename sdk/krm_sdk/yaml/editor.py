"""Turns an edit by path into splices, first parting whatever the edit would reach through an alias."""

import re
from typing import Any

from . import block, flow
from .diff import Changes, Insertion, Removal, in_rounds
from .emit import Style, Written, block_lines, has_comments, head_lines, indents_lists, inline, is_filled
from .errors import Key, Path, YamlError
from .lines import Splice, apply_splices, column, line_end, newline_of
from .parser import Parsed, is_well_formed, parse
from .scalars import write_scalar
from .strings import patch_string
from .tree import (
    MERGE,
    Alias,
    Collection,
    Mapping,
    Node,
    Scalar,
    Sequence,
    child,
    copy_of,
    descend,
    find,
    walk,
)

_JSON_START = re.compile(r'[\[\s]*(?:\{\s*)?["\]}]|\[\s*[-0-9tfn]')


class Editor(Parsed):
    """One document's text, which ends with a line break, and its tree."""

    def assign(self, values: dict[Path, Any]) -> None:
        """Set each path, none of which lies inside another, creating the maps that lead to it."""
        changes = Changes()
        missing: dict[Path, dict[str, Any]] = {}
        for path, value in values.items():
            node, depth = descend(self.tree.root, path)
            if node is not None and depth == len(path):
                changes.compare(node, value, path)
                continue
            if not path:
                changes.replacements[path] = value
                continue
            if path[:depth] not in missing:
                added = missing[path[:depth]] = {}
                if isinstance(node, Mapping):
                    changes.reshapings.append(Insertion(path[:depth], None, added))
                else:
                    changes.replacements[path[:depth]] = added
            _nest(missing[path[:depth]], path, depth, value)
        self._replace(changes.replacements)
        for together in in_rounds(changes.reshapings):
            for change in self._reshape_at_once(together) if len(together) > 1 else together:
                if isinstance(change, Insertion):
                    self.insert(*change)
                else:
                    self.remove(*change)

    def _reshape_at_once(self, changes: list[Insertion | Removal]) -> list[Insertion | Removal]:
        """Make the ordinary changes with one parse for them all, and return the others."""
        if self.tree.has_aliases or MERGE in self.text:
            return changes
        style = self._style([])
        splices: list[Splice] = []
        emptied_or_filled: dict[Path, Any] = {}
        others = []
        for change in changes:
            parent = self._collection(change.collection)
            syntax = flow if parent.flow else block
            if parent.flow and not flow.has_brackets(self.text, parent):
                others.append(change)
            elif isinstance(change, Removal) and change.length == len(parent):
                emptied_or_filled[change.collection] = {} if isinstance(parent, Mapping) else []
            elif isinstance(change, Removal):
                first = _index(parent, change.path[-1])
                splices += syntax.delete(self.text, parent, first, first + change.length)
            elif not len(parent) and "#" not in self.text[parent.open : parent.end]:
                emptied_or_filled[change.path] = change.entries
            else:
                index = len(parent) if change.position is None else change.position
                splices += syntax.insert(self.text, parent, index, change.entries, style)
        self.splice(splices)
        self._replace(emptied_or_filled)
        return others

    def insert(self, path: Path, position: int | None, entries: dict[str, Any] | list[Any]) -> None:
        """Add entries to the collection at `path`; with no position, at its end."""
        self._own(path, into=True)
        self._add(path, position, entries)

    def remove(self, path: Path, length: int = 1) -> None:
        """Remove the key, or `length` list items, at `path`."""
        above, key = path[:-1], path[-1]
        self._own(above, into=True)
        parent = self._collection(above)
        if isinstance(parent, Mapping) and key in parent.inherited():
            self._flatten_merge(above, parent)
        parent = self._bracketed(above)
        first = _index(parent, key)
        if self.tree.has_aliases:
            width = 2 if isinstance(parent, Mapping) else 1
            self._expand_aliases_of(parent.children[first * width : (first + length) * width], below=True)
            parent = self._collection(above)
        if length == len(parent):
            self._replace({above: {} if isinstance(parent, Mapping) else []})
        else:
            self.splice((flow if parent.flow else block).delete(self.text, parent, first, first + length))

    def splice(self, splices: list[Splice]) -> None:
        text = apply_splices(self.text, splices)
        # A splice that broke the syntax must fail here, not in someone's cluster.
        self._tree = None if is_well_formed(text) else parse(text)
        self.text = text

    def _style(self, value: Any) -> Style:
        root = self.tree.root
        json = isinstance(root, Collection) and root.flow and bool(_JSON_START.match(self.text, root.open))
        return Style(newline_of(self.text), json, _holds_list(value) and indents_lists(self.text))

    def _collection(self, path: Path) -> Collection:
        node = find(self.tree.root, path)
        assert isinstance(node, Collection)
        return node

    def _bracketed(self, path: Path) -> Collection:
        node = self._collection(path)
        if node.flow and not flow.has_brackets(self.text, node):
            self.splice([(node.start, node.start, "{"), (node.end, node.end, " }")])
            return self._collection(path)
        return node

    def _add(self, path: Path, position: int | None, entries: dict[str, Any] | list[Any]) -> None:
        parent = self._bracketed(path)
        if not len(parent) and "#" not in self.text[parent.open : parent.end]:
            # `{}` is how block style spells empty, so it does not call for flow style.
            self._replace({path: entries})
            return
        index = len(parent) if position is None else position
        self.splice((flow if parent.flow else block).insert(self.text, parent, index, entries, self._style(entries)))

    def _replace(self, values: dict[Path, Any]) -> None:
        if not values:
            return
        if self.tree.has_aliases or MERGE in self.text:
            for path in values:
                self._own(path, into=False)
        style = self._style(values)
        if () in values:
            self.splice([self._root_splice(values[()], style)])
            return
        splices = []
        for path, value in values.items():
            parent = self._collection(path[:-1])
            splices += self._value_splices(parent, _index(parent, path[-1]), value, style)
        self.splice(splices)

    def _value_splices(self, parent: Collection, index: int, value: Any, style: Style) -> list[Splice]:
        old = parent.value_at(index)
        quote = ""
        if isinstance(old, Scalar) and type(value) is str:
            at = 0 if parent.flow else column(self.text, parent.open)
            if patch := patch_string(self.text, old, value, at, style.newline):
                return [patch]
            if old.style in ("'", '"'):
                quote = old.style
                style = style._replace(literals=False)
        replace = flow.replace if parent.flow else block.replace
        return replace(self.text, parent, index, value, style, quote)

    def _root_splice(self, value: Any, style: Style) -> Splice:
        root = self.tree.root
        start, end = (len(self.text),) * 2 if root is None else (root.start, root.end)
        at = column(self.text, start)
        filled = is_filled(value.value if isinstance(value, Written) else value)
        if filled and not style.json and not self.text[start - at : start].strip():
            if isinstance(value, Written) and has_comments(value):
                lines = [*head_lines(value, at), *block_lines(value, at, style), ""]
                return 0, len(self.text), style.newline.join(lines)
            new = style.newline.join(block_lines(value, at, style._replace(literals=root is None)))[at:]
            if self.text[end : line_end(self.text, end)].startswith("#"):
                new += " "
        else:
            new = inline(value, style, flow=False)
        return start, end, new + (style.newline if root is None else "")

    def _own(self, path: Path, *, into: bool) -> None:
        """Make `path` lead to text that nothing else refers to, to edit `into` or to replace."""
        if self.tree.has_aliases or MERGE in self.text:
            while self._part_once(path, into=into):
                pass

    def _part_once(self, path: Path, *, into: bool) -> bool:
        node = self.tree.root
        if node is None:
            return False
        passed = [node]
        for depth, key in enumerate(path):
            assert isinstance(node, Collection)
            below = child(node, key, path[:depth])
            assert below is not None
            if isinstance(node, Mapping) and key not in node.positions:
                if not self._expand_aliases_of(passed, below=False):
                    self._add(path[:depth], None, {str(key): copy_of(below)})
                return True
            if isinstance(below, Alias) and (into or depth + 1 < len(path)):
                self.splice(self._value_splices(node, _index(node, key), copy_of(below), self._style([])))
                return True
            node = below
            passed.append(node)
        return self._expand_aliases_of(passed, below=False) or (
            not into and self._expand_aliases_of([node], below=True)
        )

    def _expand_aliases_of(self, nodes: list[Node], *, below: bool) -> bool:
        """Write out every alias of these nodes, and with `below`, of the nodes inside them."""
        if below:
            nodes = nodes + [inner for node in nodes for _, _, inner in walk(node)]
        anchored = {id(node) for node in nodes if node.anchor}
        if not anchored or self.tree.root is None:
            return False
        splices = []
        style = self._style([])
        for parent, place, node in walk(self.tree.root):
            if not isinstance(node, Alias) or id(node.target) not in anchored:
                continue
            if isinstance(parent, Sequence):
                splices += self._value_splices(parent, place, copy_of(node), style)
            elif place % 2:
                splices += self._value_splices(parent, place // 2, copy_of(node), style)
            else:
                key = node.target.text if isinstance(node.target, Scalar) else None
                new = inline(copy_of(node), style, flow=True) if key is None else write_scalar(key, flow=True)
                splices.append((node.start, node.end, new))
        if splices:
            self.splice(splices)
        return bool(splices)

    def _flatten_merge(self, path: Path, parent: Mapping) -> None:
        inherited = {key: copy_of(node) for key, node in parent.inherited().items() if key not in parent.positions}
        if inherited:
            self._add(path, None, inherited)
        self.remove((*path, MERGE))


def _index(parent: Collection, key: Key) -> int:
    return parent.positions[str(key)] if isinstance(parent, Mapping) else int(key) % len(parent)


def _holds_list(value: Any) -> bool:
    if isinstance(value, Written):
        value = value.value
    return isinstance(value, list) or (isinstance(value, dict) and any(map(_holds_list, value.values())))


def _nest(into: dict[str, Any], path: Path, depth: int, value: Any) -> None:
    for position in range(depth, len(path)):
        key = path[position]
        if not isinstance(key, str):
            raise YamlError(f"there is no item {key}; append or insert one", path=path[:position])
        into = into.setdefault(key, value if position == len(path) - 1 else {})

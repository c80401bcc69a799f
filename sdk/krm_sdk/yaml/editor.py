"""Turns an edit by path into splices, first parting whatever the edit would reach through an alias."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from . import block, flow
from .diff import Changes, Insertion, Pruning, Rearrangement, Removal, Reshaping, in_rounds
from .emit import Style, Written, block_lines, has_comments, head_lines, inline, is_filled, style_of
from .errors import Key, Path, YamlError
from .lines import Splice, apply_splices, column, line_end, newline_of, skip_gap
from .parser import Anchors, Parsed, Tree, block_header, is_well_formed, parse
from .scalars import escape, write_scalar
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
    follow,
    last_leaf,
    walk,
)


class Editor(Parsed):
    """A text that ends with a line break, and its tree.

    For a piece of a document, `style` is the document's, and `is_top` tells whether the document starts with it.
    A piece leaves the aliases that an edit would reach to its document, and adds their names to `outdated`.
    """

    def __init__(
        self, text: str, tree: Tree | None, anchors: Anchors, style: Style | None, is_top: bool, outdated: set[str]
    ) -> None:
        super().__init__(text, tree, anchors)
        self._outdated = outdated
        self._given_style = style
        self._is_top = is_top

    def assign(self, values: dict[Path, Any]) -> None:
        """Set each path, none of which lies inside another, creating the maps that lead to it."""
        changes = Changes(self)
        missing: dict[Path, dict[str, Any]] = {}
        for path, value in values.items():
            node, depth = descend(self.tree.root, path)
            if node is not None and depth == len(path):
                changes.compare_target(node, value, path)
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
                    self.insert(change.path, change.position, change.entries)
                elif isinstance(change, Rearrangement):
                    self._rearrange(change.collection, change.items)
                elif isinstance(change, Pruning):
                    self._prune(change.collection, change.keys)
                else:
                    self.remove(change.path, change.length)

    def _reshape_at_once(self, changes: list[Reshaping]) -> list[Reshaping]:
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
            if self._is_awkward(parent):
                others.append(change)
            elif isinstance(change, Pruning):
                splices += self._pruned(change.collection, parent, change.keys)
            elif isinstance(change, Rearrangement):
                splices.append(self._rearranged(parent, change.items))
            elif isinstance(change, Removal) and change.length == len(parent):
                emptied_or_filled[change.collection] = {} if isinstance(parent, Mapping) else []
            elif isinstance(change, Removal):
                first = _index(parent, change.path[-1])
                splices += self._delete(change.collection, parent, first, first + change.length)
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
            self.splice(self._delete(above, parent, first, first + length))

    def splice(self, splices: list[Splice]) -> None:
        text = apply_splices(self.text, splices)
        # A splice that broke the syntax must fail here, not in someone's cluster.
        if is_well_formed(text):
            self._tree = None
        else:
            text = apply_splices(self.text, [_without_tabs(self.text, splice) for splice in splices])
            self._tree = parse(text, self.anchors)
        self.text = text

    def _style(self, value: Any) -> Style:
        return self._given_style or style_of(self.text, self.tree.root, lists=_holds_list(value))

    def _collection(self, path: Path) -> Collection:
        node = find(self.tree.root, path)
        assert isinstance(node, Collection)
        return node

    def _is_awkward(self, node: Collection) -> bool:
        return node.flow and (not flow.has_brackets(self.text, node) or bool(flow.ending_in_colon(node)))

    def _bracketed(self, path: Path) -> Collection:
        """Return the collection at `path`, made safe to add to and remove from."""
        node = self._collection(path)
        if not self._is_awkward(node):
            return node
        splices = [
            (inner.end - len(inner.text), inner.end, f'"{escape(inner.text)}"') for inner in flow.ending_in_colon(node)
        ]
        if not flow.has_brackets(self.text, node):
            splices += [(node.start, node.start, "{"), (node.end, node.end, " }")]
        self.splice(splices)
        return self._collection(path)

    def _delete(self, path: Path, parent: Collection, first: int, stop: int) -> list[Splice]:
        if parent.flow:
            return flow.delete(self.text, parent, first, stop)
        # The comments above a document's first key are about the document.
        is_header = self._is_top and not path and not first and isinstance(parent, Mapping)
        return block.delete(self.text, parent, first, stop, keep_head=is_header)

    def _prune(self, path: Path, keys: list[str]) -> None:
        self._own(path, into=True)
        node = self._bracketed(path)
        if isinstance(node, Mapping) and not node.merges and not any(inner.anchor for _, _, inner in walk(node)):
            self.splice(self._pruned(path, node, keys))
            return
        for key in keys:
            self.remove((*path, key))

    def _pruned(self, path: Path, node: Collection, keys: list[str]) -> list[Splice]:
        indexes = {_index(node, key) for key in keys}
        firsts = sorted(index for index in indexes if index - 1 not in indexes)
        stops = sorted(index + 1 for index in indexes if index + 1 not in indexes)
        return [splice for run in zip(firsts, stops, strict=True) for splice in self._delete(path, node, *run)]

    def _rearrange(self, path: Path, items: list[Any]) -> None:
        self._own(path, into=True)
        node = self._bracketed(path)
        inside = [inner for _, _, inner in walk(node)] if self.tree.has_aliases else []
        if any(inner.anchor for inner in inside):
            # An alias could come to stand before its anchor, or after another of the same name.
            while self._expand_aliases_of([follow(inner) for _, _, inner in walk(node)], below=False):
                node = self._collection(path)
        self.splice([self._rearranged(node, items)])

    def _rearranged(self, node: Collection, items: list[Any]) -> Splice:
        from .rearrange import rearrange

        return rearrange(self.text, node, items, self._style(items))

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
                style = msgspec.structs.replace(style, literals=False)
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
            new = style.newline.join(block_lines(value, at, msgspec.structs.replace(style, literals=root is None)))[at:]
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
        if self.anchors:
            self._outdated.update(node.anchor for node in nodes if node.anchor and node.anchor in self.anchors)
            return False
        return self.write_out_aliases(nodes)

    def write_out_aliases(self, targets: list[Node]) -> bool:
        anchored = {id(node) for node in targets if node.anchor}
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


def edited(
    piece: Parsed, change: Callable[[Editor], object], style: Style | None, outdated: set[str], *, is_top: bool
) -> str:
    text = piece.text
    if not text or text.endswith("\n"):
        editor = Editor(text, piece.tree, piece.anchors, style, is_top, outdated)
        change(editor)
        return editor.text
    # Splices expect a final line break. Lend one, without letting a block scalar take it.
    newline = style.newline if style else newline_of(text)
    text = without_final_break(piece, len(text))[0] + newline
    editor = Editor(text, None, piece.anchors, style, is_top, outdated)
    change(editor)
    if editor.text == text:
        return piece.text
    return editor.text if _final_block_scalar(editor.tree) else editor.text.removesuffix(newline)


def with_aliases_written_out(whole: Parsed, names: Iterable[str]) -> str:
    """Return the text of a document that was in pieces, with its old value for each alias of these anchors."""
    targets = [whole.anchors[name] for name in names] if whole.anchors else []
    if not targets:
        return whole.text
    return edited(whole, lambda editor: editor.write_out_aliases(targets), None, set(), is_top=True)


def without_final_break(piece: Parsed, end: int) -> tuple[str, int | None]:
    """Return the text with `-` on the header of a block scalar that runs up to `end`, and where that header is."""
    text, last = piece.text, _final_block_scalar(piece.tree)
    if last is None or last.end != end or last.text.endswith("\n" if end == len(text) else "\n\n"):
        return text, None
    start, stop = block_header(last, text)
    header = text[start:stop]
    return text if "-" in header else text[:start] + header.replace("+", "") + "-" + text[stop:], start


def _final_block_scalar(tree: Tree) -> Scalar | None:
    last = None if tree.root is None else last_leaf(tree.root)
    return last if isinstance(last, Scalar) and last.is_block else None


def _without_tabs(text: str, splice: Splice) -> Splice:
    """Remove tabs that start a blank or comment line. They are valid only after a plain scalar, which may be gone."""
    start, end, new = splice
    gap = text[end : skip_gap(text, end)]
    if "\t" not in gap:
        return splice
    return (
        start,
        end + len(gap),
        new
        + re.sub(
            r"(?m)^[ \t]*\t[ \t]*(?=[#\r\n])", lambda tabs: " " * (tabs.start() == 0 and gap[tabs.end()] == "#"), gap
        ),
    )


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

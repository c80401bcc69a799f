"""Holds a large map or list as one piece of text for each entry, so that an edit parses only its own entry.

A piece parses alone, as a collection of one entry. In block style that takes at most spaces in place of the dash before
it, and in flow style a pair of brackets around it. Its aliases are looked up in the `anchors` that all pieces share.
"""

import re
from bisect import bisect_left, insort
from collections.abc import Container
from itertools import accumulate, pairwise

from . import block, flow
from .emit import Style, style_of
from .errors import Key, YamlError
from .lines import column, indentation, line_start
from .parser import Anchors, Parsed
from .tree import MERGE, Alias, Collection, Mapping, Node, walk

# Below this many characters, parsing a collection again costs less than keeping it in pieces.
LARGE = 600
_BRACKET = 2


class Piece(Parsed):
    """A whole document, or one entry of a `Split`."""

    __slots__ = ("_divided",)
    _divided: "Split | None"

    @property
    def whole(self) -> "Piece":
        return self

    def divided(self, *, is_entry: bool, style: Style | None) -> "Split | None":
        """Return the document, or the entry's value, in pieces, if it is a large collection."""
        if len(self.text) < LARGE:
            return None
        if not hasattr(self, "_divided"):
            text, root, anchors = self.text, self.tree.root, self.anchors
            node = root.value_at(0) if is_entry and isinstance(root, Collection) else root
            if root and self.tree.has_aliases and not anchors:
                anchors = _aliased_nodes(root)
            if node is None or "%TAG" in text or (self.tree.has_aliases and not anchors):
                self._divided = None
            else:
                self._divided = _Cutter(text, style or style_of(text, root), anchors).split(node, 0, len(text), "", "")
        return self._divided


def _aliased_nodes(root: Node) -> Anchors:
    """Return the nodes that aliases name, or None if one name is given twice."""
    nodes = [root, *(node for _, _, node in walk(root))]
    aliased = {str(node.target.anchor): node.target for node in nodes if isinstance(node, Alias)}
    return aliased if all(aliased.get(node.anchor, node) is node for node in nodes if node.anchor) else None


class Split:
    """A collection: the text before its entries, a part for each, and the text after them.

    A part is a string until it is first used. Documents share a split until one of them changes it, and only its
    `owner` may do that.
    """

    __slots__ = (
        "_lines",
        "_own_style",
        "_removed",
        "_whole",
        "anchor",
        "anchors",
        "brackets",
        "head",
        "inherited",
        "joined",
        "keys",
        "mentioned",
        "owner",
        "parts",
        "style",
        "tail",
    )

    def __init__(
        self,
        keys: dict[str, int] | None,
        parts: "list[str | Piece | Split]",
        text: str | None = None,
        head: str = "",
        tail: str = "",
        brackets: str = "",
        style: Style | None = None,
    ) -> None:
        # None for a list. A key's number counts the keys since removed, so that a removal renumbers nothing.
        self.keys = keys
        self._removed: list[int] = []
        self.parts = parts
        self.head, self.tail, self.brackets = head, tail, brackets
        # The style for edits inside its parts. With none, each part follows its own.
        self.style = self._own_style = style
        # The collection's own anchor, and those of its document.
        self.anchor: str | None = None
        self.anchors: Anchors = None
        # The merge key, if there is one, and the keys that it brings in.
        self.inherited: Container[Key] = ()
        self.owner: object = None
        # Its text, unless it has changed since that was last needed.
        self.joined = text
        # What searches of that text have found, for the copies that share it.
        self.mentioned: dict[tuple[str, ...], bool] | None = None
        self._whole: Piece | None = None
        self._lines: list[int] | None = None

    def index(self, key: Key) -> int | None:
        if self.keys is None:
            return key % len(self.parts) if isinstance(key, int) and -len(self.parts) <= key < len(self.parts) else None
        number = None if key == MERGE else self.keys.get(key)  # type: ignore[arg-type]
        return number - bisect_left(self._removed, number) if number and self._removed else number

    def knows(self, key: Key) -> bool:
        """Return whether `index` can answer for this key: it is of the right type, and no merge brings it in."""
        return isinstance(key, int) == (self.keys is None) and key not in self.inherited

    def part(self, index: int) -> "Piece | Split":
        part = self.parts[index]
        if isinstance(part, str):
            part = self.parts[index] = Piece(self._opening(index) + part + self._closing, None, self.anchors)
        return part

    def window(self, start: int, stop: int) -> Piece:
        """Return several neighbouring entries as one piece."""
        if stop - start == 1:
            return self.part(start).whole
        body = "".join(map(self._body, self.parts[start:stop]))
        return Piece(self._opening(start) + body + self._closing, None, self.anchors)

    def lines_before(self, index: int) -> int:
        """Return how far the lines of a part's own text are from those of the split's."""
        if self._lines is None:
            counts = (self._body(part).count("\n") for part in self.parts)
            self._lines = list(accumulate(counts, initial=self.head.count("\n")))
        return self._lines[index] - self._opening(index).count("\n")

    @property
    def shares_first_line(self) -> bool:
        """Whether the first entry follows a dash, as in `- name: a`."""
        return not self.brackets and column(self.head, len(self.head)) > 0

    @property
    def text(self) -> str:
        if self.joined is None:
            first, *rest = map(self._body, self.parts)
            if self.head and not self.brackets:
                first = first[min(indentation(first), column(self.head, len(self.head))) :]
            self.joined = "".join([self.head, first, *rest, self.tail])
        return self.joined

    @property
    def whole(self) -> Piece:
        if self._whole is None:
            self._whole = Piece(self.text, None, self.anchors)
        return self._whole

    @property
    def has_whole(self) -> bool:
        return self._whole is not None

    @property
    def own_style(self) -> Style:
        """The style for new entries."""
        self._own_style = self._own_style or style_of(self.text, None)
        return self._own_style

    def is_plain(self, index: int) -> bool:
        """Return whether an entry can go unparsed: it has no comment or blank line to keep, no anchor and no comma."""
        if self.brackets:
            return False
        text = self._body(self.parts[index])
        return text.endswith("\n") and not re.search(r"[#&]|\n[ \t\r]*\n|\n\.\.\.", text)

    def without(self, index: int, key: Key) -> "Split":
        del self.parts[index]
        if self.keys is not None:
            insort(self._removed, self.keys.pop(str(key)))
        return self

    def writable(self, owner: object) -> "Split":
        if self.owner is owner:
            self.joined = self.mentioned = self._whole = self._lines = None
            return self
        keys = None if self.keys is None else dict(self.keys)
        twin = Split(keys, list(self.parts), None, self.head, self.tail, self.brackets, self.style)
        twin._removed, twin._own_style, twin.owner = list(self._removed), self._own_style, owner
        twin.anchor, twin.anchors, twin.inherited = self.anchor, self.anchors, self.inherited
        return twin

    def replace_window(self, start: int, stop: int, new: Piece, removed: Key | None) -> None:
        """Take the edited text of a window, which has lost the entry `removed` or has gained some at its end."""
        root = new.tree.root
        assert isinstance(root, Collection)
        cuts = _cuts(new.text, root)
        cuts[0] = _BRACKET if self.brackets else 0
        self.parts[start:stop] = [new.text[first:last] for first, last in pairwise(cuts)]
        if self.keys is None or not isinstance(root, Mapping):
            return
        if removed is not None:
            insort(self._removed, self.keys.pop(str(removed)))
        for key in root.positions:
            self.keys.setdefault(key, len(self.keys) + len(self._removed))

    def _opening(self, index: int) -> str:
        if not self.brackets:
            return ""
        before = self.parts[index - 1] if index else self.head
        ending = before if isinstance(before, str) else _ending(before)[:-_BRACKET]
        return self.brackets[0] + ("\n" if ending.endswith("\n") else " ")

    @property
    def _closing(self) -> str:
        return self.brackets and self.brackets[1] + "\n"

    def _body(self, part: "str | Piece | Split") -> str:
        if isinstance(part, str):
            return part
        return part.text[_BRACKET:-_BRACKET] if self.brackets else part.text


def _ending(part: Piece | Split) -> str:
    return (part.tail if isinstance(part, Split) else part.text)[-_BRACKET - 1 :]


def _cuts(text: str, node: Collection) -> list[int]:
    """Return where each entry starts, with its margin and the comments above it, and where the last one ends."""
    cuts = []
    for index in range(len(node)):
        span = block.head_span(text, node, index)
        cuts.append(span[0] if span else block.entry_start(text, node, index))
    return [*cuts, node.end - 1 if node.flow else len(text)]


class _Cutter:
    """Splits every large collection of one tree."""

    def __init__(self, text: str, style: Style, anchors: Anchors) -> None:
        self._text = text
        self._style = style
        self._anchors = anchors

    def split(self, node: Node, start: int, end: int, opening: str, closing: str) -> Split | None:
        """`node` lies in the text from `start` to `end`, which parses alone between `opening` and `closing`."""
        text = self._text
        if not isinstance(node, Collection) or node.end - node.start < LARGE or not len(node):
            return None
        if node.flow and not flow.has_brackets(text, node):
            return None
        try:
            inherited = {MERGE, *node.inherited()} if isinstance(node, Mapping) and MERGE in node.positions else ()
        except YamlError:
            return None
        cuts = _cuts(text, node)
        cuts[-1] = min(cuts[-1], end)
        brackets = text[node.open] + text[node.end - 1] if node.flow else ""
        parts = [self._part(node, index, *span, brackets) for index, span in enumerate(pairwise(cuts))]
        keys = dict(node.positions) if isinstance(node, Mapping) else None
        head, tail = opening + text[start : cuts[0]], text[cuts[-1] : end] + closing
        split = Split(keys, parts, None, head, tail, brackets, self._style)
        split.anchor, split.anchors, split.inherited = node.anchor, self._anchors, inherited
        return split

    def _part(self, parent: Collection, index: int, start: int, end: int, brackets: str) -> str | Piece | Split:
        text, node = self._text, parent.value_at(index)
        if brackets:
            opening, closing = brackets[0] + ("\n" if text[start - 1] == "\n" else " "), brackets[1] + "\n"
        else:
            opening, closing = " " * (start - line_start(text, start)), ""
        if split := self.split(node, start, end, opening, closing):
            return split
        return text[start:end] if brackets else opening + text[start:end]

"""Builds trees from parser events. The only module that imports a YAML library.

Events, not the composer: that one refuses repeated anchors, hides aliases and crashes on deep nesting.
"""

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import msgspec
from _ruamel_yaml import CParser
from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from .errors import MAX_ALIAS_CHARACTERS, MAX_ALIAS_FACTOR, MAX_DEPTH, LimitError, YamlError, too_deep
from .lines import line_end, line_start, skip_gap
from .tree import Alias, Collection, Mapping, Node, Scalar, Sequence

_COLON_IN_FLOW = "found unexpected ':'"
# The pure parser needs over ten seconds for a megabyte, which broken input must not cost.
_PURE_PARSER_LIMIT = 256 * 1024

# For a piece of a document: the node that each alias stood for when the document was cut. It lies in another text.
Anchors = dict[str, Node] | None


class Tree(msgspec.Struct, frozen=True):
    root: Node | None
    # In a piece, also true if it has an anchor that an alias elsewhere names.
    has_aliases: bool


class Parsed:
    """A text, and its tree once that is needed."""

    __slots__ = ("_breaks", "_tree", "anchors", "text")
    _breaks: list[int]

    def __init__(self, text: str, tree: Tree | None = None, anchors: Anchors = None) -> None:
        self.text = text
        self.anchors = anchors
        self._tree = tree

    @property
    def tree(self) -> Tree:
        if self._tree is None:
            self._tree = parse(self.text, self.anchors)
        return self._tree

    def lines_before(self, offset: int) -> int:
        if not hasattr(self, "_breaks"):
            self._breaks = [found.start() for found in re.finditer("\n", self.text)]
        return bisect_left(self._breaks, min(offset, len(self.text) - 1))


def parse(text: str, anchors: Anchors = None) -> Tree:
    """Parse one document, which has no byte-order mark."""
    try:
        return _build(CParser(text).get_event, text, anchors)
    except UnicodeError:
        raise YamlError("the text is not valid Unicode") from None
    except YAMLError as error:
        refusal = error
    if getattr(refusal, "problem", None) == _COLON_IN_FLOW:
        masked, mask = _mask_colons(text)
        try:
            return _build(_mending(CParser(masked).get_event, lambda value: value.replace(mask, ":")), text, anchors)
        except YAMLError as error:
            refusal = error
    if len(text) <= _PURE_PARSER_LIMIT:
        try:
            stream = YAML(typ="safe", pure=True).parse(text)
            return _build(_mending(stream.__next__, _join_surrogates), text, anchors)
        except (YAMLError, ValueError, OverflowError, AssertionError):
            pass
    raise _explain(refusal, text)


def is_well_formed(text: str) -> bool:
    """Return whether the syntax is sound, at C speed. False means that `parse` must decide."""
    try:
        CParser(text).raw_parse()
    except YAMLError as error:
        if getattr(error, "problem", None) != _COLON_IN_FLOW:
            return False
        masked = _mask_colons(text)[0]
        return masked != text and is_well_formed(masked)
    except UnicodeError:
        return False
    return True


def _mask_colons(text: str) -> tuple[str, str]:
    """Hide the colons in the likes of `[system:masters]`, which kyaml reads and libyaml 0.1.7 refuses."""
    used = set(text)
    mask = next(char for char in map(chr, range(0xF0000, 0x110000)) if char not in used)
    inner = r"""!<[^>\s]*>|(?<=[^\s"'\[\]{},]):+(?=[^\s:])|(?<=[^\s"'\[\]{},]):+(?=:)"""
    return re.sub(inner, lambda found: found[0] if found[0][0] == "!" else mask * len(found[0]), text), mask


def _join_surrogates(value: str) -> str:
    """Join the two escapes in which JSON writes a character beyond the basic plane."""
    return value.encode("utf-16", "surrogatepass").decode("utf-16")


def _mending(next_event: Callable[[], Any], mend: Callable[[str], str]) -> Callable[[], Any]:
    def mended() -> Any:
        event = next_event()
        if type(event) is events.ScalarEvent:
            event.value = mend(event.value)
        return event

    return mended


def _explain(error: Any, text: str) -> YamlError:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        offset = len(text.encode()[: error.position].decode(errors="ignore"))
        return YamlError(f"not valid YAML: {error.reason}", offset, path=())
    context = error.context_mark or mark
    # These are noticed far below the line that causes them.
    late = "could not find expected ':'" in error.problem or "unexpected end of stream" in error.problem
    offset = context.index if late else mark.index
    line = text[line_start(text, offset) : line_end(text, offset)]
    if "{{" in line or text.startswith("{{", context.index):
        return _template(offset)
    hint = "; indent with spaces, not tabs" if line.lstrip(" ").startswith("\t") else ""
    if "\xa0" in text[line_start(text, max(line_start(text, offset) - 1, 0)) : line_end(text, offset)]:
        hint = "; this line or the one above has a no-break space"
    return YamlError(f"not valid YAML: {error.problem} {error.context or ''}".rstrip() + hint, offset, path=())


def _template(offset: int) -> YamlError:
    return YamlError("an unrendered template ({{ ... }}); render it first, as with `helm template`", offset)


def _build(next_event: Callable[[], Any], text: str, given: Anchors) -> Tree:
    top = parent = Collection(0, 0, None, 0, flow=False)
    stack: list[Collection] = []
    anchors = _Resolver(text, given)
    while True:
        event = next_event()
        kind = type(event)
        if kind is events.ScalarEvent:
            start, end = event.start_mark.index, event.end_mark.index
            scalar = Scalar(start, end, event.anchor, event.value, event.style or "", event.ctag and event.tag)
            if start == end:
                _place_empty(scalar, parent, text)
            elif event.style and scalar.is_block:
                _trim_block(scalar, text)
            if scalar.anchor:
                anchors.named[scalar.anchor] = scalar
            parent.children.append(scalar)
        elif kind is events.MappingStartEvent or kind is events.SequenceStartEvent:
            opened = _open(event, text)
            if len(stack) == MAX_DEPTH:
                raise too_deep(opened.start)
            if opened.flow and parent.flow and text.startswith("{{", parent.open) and not parent.children:
                raise _template(opened.start)
            if opened.anchor:
                anchors.named[opened.anchor] = opened
            parent.children.append(opened)
            stack.append(parent)
            parent = opened
        elif kind is events.MappingEndEvent or kind is events.SequenceEndEvent:
            bracketed = parent.flow and text[parent.open] in "[{"
            parent.end = event.end_mark.index if bracketed else parent.children[-1].end
            parent = stack.pop()
        elif kind is events.AliasEvent:
            parent.children.append(anchors.alias(event, [*stack, parent]))
        elif kind is events.DocumentStartEvent and top.children:
            raise YamlError("expected one YAML document, found several", event.start_mark.index)
        elif kind is events.StreamEndEvent:
            root = top.children[0] if top.children else None
            return Tree(None if root is None or root.start == root.end else root, anchors.has_aliases)


def _open(event: Any, text: str) -> Collection:
    start, opening = event.start_mark.index, event.end_mark.index
    flow = bool(event.flow_style)
    if type(event) is events.MappingStartEvent:
        # The pair in `[a: b]` has no brace.
        opening -= flow and opening > start
        return Mapping(start, opening, event.anchor, opening, flow)
    # The mark of a list that is not indented lies after its dash.
    opening -= flow or not text.startswith("-", opening)
    return Sequence(start, opening, event.anchor, opening, flow)


def _place_empty(scalar: Scalar, parent: Collection, text: str) -> None:
    """Put a missing value right after its colon, or its key; parsers put it at the next token."""
    if isinstance(parent, Mapping) and len(parent.children) % 2:
        key_end = parent.children[-1].end
        colon = skip_gap(text, key_end)
        has_colon = text.startswith(":", colon) and colon <= scalar.start
        scalar.start = scalar.end = colon + 1 if has_colon else key_end


def block_header(scalar: Scalar, text: str) -> tuple[int, int]:
    """Return the span of a block scalar's indicators, such as `|-`."""
    start = scalar.start
    while text[start] in "&!":
        while not text[start].isspace():
            start += 1
        start = skip_gap(text, start)
    end = start + 1
    while end < len(text) and text[end] in "+-0123456789":
        end += 1
    return start, end


def keeps_blank_lines(scalar: Scalar, text: str) -> bool:
    return "+" in text[slice(*block_header(scalar, text))]


def _trim_block(scalar: Scalar, text: str) -> None:
    """Leave out the blank lines after a block scalar, unless they are part of its value."""
    last_line = scalar.text.rstrip("\n").rpartition("\n")[2]
    raw = text[scalar.start : scalar.end]
    if keeps_blank_lines(scalar, text) or (last_line and not last_line.strip(" ")):
        scalar.end = line_end(text, scalar.start + len(raw.removesuffix("\n").removesuffix("\r")))
    else:
        scalar.end = line_end(text, scalar.start + len(raw.rstrip(" \r\n\x85\u2028\u2029")))


class _Resolver:
    """Resolves aliases, and holds what they expand to within the limits."""

    def __init__(self, text: str, given: Anchors) -> None:
        self.named: dict[str, Node] = {}
        self._given = given
        self._found_alias = False
        self._expansion = 0
        self._allowed = min(MAX_ALIAS_FACTOR * len(text), MAX_ALIAS_CHARACTERS)
        self._measured: dict[int, tuple[int, int]] = {}

    @property
    def has_aliases(self) -> bool:
        return self._found_alias or bool(self._given and any(name in self._given for name in self.named))

    def alias(self, event: Any, parents: list[Collection]) -> Alias:
        start = event.start_mark.index
        self._found_alias = True
        if self._given:
            return Alias(start, event.end_mark.index, None, self._given[event.anchor])
        target = self.named.get(event.anchor)
        if target is None:
            raise YamlError("an alias has no anchor before it; quote a value that starts with *", start)
        if any(target is parent for parent in parents):
            raise YamlError("an alias stands inside its own anchor", start)
        size, height = self._measure(target)
        self._expansion += size
        if self._expansion > self._allowed:
            limit = f"{MAX_ALIAS_FACTOR} times the document's size, or {MAX_ALIAS_CHARACTERS >> 20} MiB"
            raise LimitError(f"aliases expand past the limit of {limit}", start)
        if len(parents) - 1 + height > MAX_DEPTH:
            raise too_deep(start)
        return Alias(start, event.end_mark.index, None, target)

    def _measure(self, node: Node) -> tuple[int, int]:
        if isinstance(node, Alias):
            node = node.target
        if not isinstance(node, Collection):
            return node.end - node.start + 1, 0
        if id(node) not in self._measured:
            below = [self._measure(child) for child in node.children]
            height = 1 + max((height for _, height in below), default=0)
            self._measured[id(node)] = 2 + sum(size for size, _ in below), height
        return self._measured[id(node)]

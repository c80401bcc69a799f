"""Rewrites a list from its own items, in any order, and new ones. Each item takes its text and comments along."""

from typing import Any, NamedTuple

from . import block, flow
from .emit import Style, block_lines, inline
from .lines import Splice, column, indentation, line_start, next_line, starts_line
from .parser import keeps_blank_lines
from .tree import Collection, Scalar, last_leaf


class Kept(NamedTuple):
    """The item that the list has at `position`."""

    position: int


def rearrange(text: str, node: Collection, items: list[Any], style: Style) -> Splice:
    return (_in_flow if node.flow else _in_block)(text, node, items, style)


def _in_block(text: str, node: Collection, items: list[Any], style: Style) -> Splice:
    at = column(text, node.open)
    margin = " " * at
    heads = [block.head_span(text, node, index) for index in range(len(node))]
    starts = [span[0] if span else node.open for span in heads]
    ends = [next_line(text, block.end_of_comments(text, item.end, at)) for item in node.children]
    # The blank lines and loose comments before an item. Those before a removed one go to the next that stays.
    kept = {item.position for item in items if isinstance(item, Kept)}
    gaps, loose = {}, ""
    for index, start in enumerate(starts):
        gap = text[ends[index - 1] : start] if index else ""
        if index in kept:
            gaps[index], loose = loose + gap, ""
        elif "#" in gap:
            loose += gap

    def after(previous: int | None, gap: str) -> str:
        """Return a gap for a new place.

        A block scalar before it would swallow a deeper line, and with `+` a blank one.
        """
        leaf = None if previous is None else last_leaf(node.children[previous])
        keeps = isinstance(leaf, Scalar) and leaf.is_block and keeps_blank_lines(leaf, text)
        lines = [line.strip() for line in gap.splitlines() if line.strip() or not keeps]
        return "".join((line and margin + line) + style.newline for line in lines)

    pieces = []
    previous = None
    for item in items:
        if not isinstance(item, Kept):
            pieces += [line + style.newline for line in block_lines([item], at, style)]
            previous = None
            continue
        index = item.position
        body = margin * (heads[index] is None) + text[starts[index] : ends[index]]
        if index == 0 and pieces:
            # The comments above the first item may have any indentation.
            above = text[slice(*heads[0])] if heads[0] else ""
            body = _level(above, margin) + body[len(above) :]
        pieces += [gaps[index] if index - 1 == previous else after(previous, gaps[index]), body]
        previous = index
    end = ends[-1] if previous == len(node) - 1 else block.end_of_gap(text, ends[-1], at)
    new = "".join([*pieces, after(previous, loose + text[ends[-1] : end])])
    return starts[0], end, new if heads[0] else new[min(at, indentation(new)) :]


def _level(comments: str, margin: str) -> str:
    return "".join(margin + line.lstrip(" \t") for line in comments.splitlines(keepends=True))


def _in_flow(text: str, node: Collection, items: list[Any], style: Style) -> Splice:
    starts = [flow.entry_start(text, node, index) for index in range(len(node))]
    gaps = [text[item.end : start] for item, start in zip(node.children, [*starts[1:], node.end - 1], strict=True)]
    opening = text[node.open + 1 : starts[0]]
    own_line = starts_line(text, starts[-1])
    margin = text[line_start(text, starts[-1]) : starts[-1]] if own_line else None

    def written(item: Any) -> str:
        if not isinstance(item, Kept):
            return inline(item, style, flow=True, margin=margin)
        old = node.children[item.position]
        return text[starts[item.position] : old.end] + " " * text.endswith(":", 0, old.end)

    if not any("#" in gap for gap in [opening, *gaps]):
        separator = gaps[0] if len(node) > 1 else ", " if margin is None else f",{style.newline}{margin}"
        return starts[0], node.children[-1].end, separator.join(map(written, items))
    # A gap's first line has the comment of the item before it; the other lines stand above the next item.
    comments = [
        [line[line.find("#") :] if "#" in line else "" for line in gap.splitlines()] or [""] for gap in [opening, *gaps]
    ]
    margin = " " * column(text, starts[-1]) if margin is None else margin
    lines = [comments[0][0] and " " + comments[0][0]]
    for number, item in enumerate(items, 1):
        above, beside = (
            (comments[item.position][1:], comments[item.position + 1][0]) if isinstance(item, Kept) else ([], "")
        )
        lines += [margin + comment for comment in above if comment]
        lines.append(
            margin
            + written(item)
            + "," * (number < len(items) or "," in gaps[-1].split("#")[0])
            + (beside and " " + beside)
        )
    lines += [margin + comment for comment in comments[-1][1:] if comment]
    closing = text[line_start(text, node.end - 1) : node.end - 1]
    return node.open + 1, node.end - 1, style.newline.join([*lines, margin if closing.strip() else closing])

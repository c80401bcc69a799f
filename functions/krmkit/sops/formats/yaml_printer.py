"""Prints a decrypted YAML document as `sops decrypt` does, whatever the layout of the encrypted file.

A Secret holds these bytes and is named after their hash, so they must not depend on who decrypts.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from krm_sdk import Document
from krmkit.kube.key_path import KeyPath

from ..values import Comment, Value
from .yaml_scalars import write_scalar

_INDENT = 4
_LONGEST_SIMPLE_KEY = 128
_TRAILING_COMMENT = re.compile(r"""(?:"(?:\\.|[^"\\])*+"|'[^']*+'|[^#]|(?<=\S)#)*+#(.*)""")
_COMMENT_OR_EMPTY = re.compile(r"#|[\[{]\s*[\]}]")
_BLOCK_SCALAR = re.compile(r"(?:!\S+ +)?[|>]")
_UNPRINTABLE = re.compile("[\0-\x08\n-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")

# Takes a comment's text and the map or list that holds it, and gives what to print, if anything.
ReadComment = Callable[[str, KeyPath], str | None]
# A map or a list, by key or by index. One that is empty is a tuple of its text.
_Node = dict[str | int, Any]


def print_document(document: Document, values: dict[KeyPath, Value], read_comment: ReadComment) -> str:
    """`values` has every scalar outside the `sops` block."""
    text = document.to_yaml()
    # Most documents have only scalars, and then `values` tells their whole shape.
    spans = document.spans() if _COMMENT_OR_EMPTY.search(text) else {}
    root: _Node = {}
    for path in spans or values:
        if path and path[0] != "sops":
            node = root
            for key in path[:-1]:
                node = node.setdefault(key, {})
            node[path[-1]] = values[path] if path in values else ("{}" if text[spans[path][1] - 1] == "}" else "[]",)
    comments = _Comments(read_comment)
    if "#" in text:
        comments.collect(text, spans)
    heading, lines = _block(root, (), 0, comments)
    return "\n".join([*heading, *(lines or ["{}"]), *comments.above.get(("sops",), ())]) + "\n"


class _Comments:
    """A document's comments, each with its `#`, by the entry that it belongs to."""

    def __init__(self, read: ReadComment) -> None:
        self.above: dict[KeyPath, list[str]] = defaultdict(list)
        self.beside: dict[KeyPath, str] = {}
        self.below: dict[KeyPath, list[str]] = defaultdict(list)
        self._read = read
        # The entries that lead to the last leaf, each with its column in the encrypted file.
        self._open: list[tuple[KeyPath, int]] = []

    def collect(self, text: str, spans: dict[KeyPath, tuple[int, int]]) -> None:
        """Read the text between the leaves, which holds only keys, dashes and comments."""
        position = 0
        last: KeyPath = ()
        for path, (start, end) in [*spans.items(), (("sops",), (len(text), len(text)))]:
            lines = text[position:start].split("\n")
            if last and text[position - 1] != "\n":
                self._add_beside(last, lines[0] if lines[1:] else "")
                lines = lines[1:]
            self._add_lines(lines, last, path)
            if _BLOCK_SCALAR.match(text, start):
                self._add_beside(path, text[start:end].partition("\n")[0])
            position, last = max(position, end), path

    def _add_beside(self, path: KeyPath, line: str) -> None:
        if found := _TRAILING_COMMENT.match(line):
            # sops forgets that an encrypted comment stood beside its value.
            if self._read(found[1], path[:-1]) == found[1]:
                self.beside[path] = f" #{found[1]}"
            else:
                self.above[path] += self._printed(found[1], path)

    def _add_lines(self, lines: list[str], last: KeyPath, path: KeyPath) -> None:
        """`lines` lead from the leaf at `last` to the one at `path`. Those that are no comment open its entries."""
        shared = _shared_depth(last, path)
        # Each line's first entry. After a dash the line goes on.
        firsts = [path[: n + 1] for n in range(shared, len(path)) if n == shared or isinstance(path[n - 1], str)]
        openers = [line for line in lines if line.strip()[:1] not in ("", "#")][-len(firsts) :] if firsts else []
        columns = [_column(line) for line in openers] or [0]
        number = 0
        for line in filter(str.strip, lines):
            entry = firsts[min(number, len(firsts) - 1)] if firsts else path
            if not line.lstrip().startswith("#"):
                found = _TRAILING_COMMENT.match(line)
                self.above[entry] += self._printed(found[1], entry) if found else []
                number += 1
            elif number == 0 and (owner := self._owner(_column(line), shared, columns[0])):
                self.below[owner] += self._printed(line.lstrip()[1:], owner)
            else:
                self.above[entry] += self._printed(line.lstrip()[1:], entry)
        starts = dict(zip(map(len, firsts), columns, strict=False))
        del self._open[shared:]
        for depth in range(shared + 1, len(path) + 1):
            self._open.append((path[:depth], starts[depth] if depth in starts else self._open[-1][1] + 2))

    def _owner(self, column: int, shared: int, next_column: int) -> KeyPath | None:
        """Return the entry that a comment closes, if it is indented further than what follows it."""
        closing = [entry for entry, start in self._open[shared:] if next_column < start <= column]
        return closing[-1] if closing else None

    def _printed(self, text: str, entry: KeyPath) -> list[str]:
        plain = self._read(text, entry[:-1])
        return [] if plain is None else [_comment_line(plain)]


def _block(node: _Node, path: KeyPath, column: int, comments: _Comments) -> tuple[list[str], list[str]]:
    """Return the comments that come before a map's or a list's first entry, and then its lines."""
    margin = " " * column
    heading: list[str] = []
    lines: list[str] = []
    for key, child in node.items():
        entry = (*path, key)
        above, below = list(comments.above.get(entry, ())), comments.below.get(entry, [])
        own: list[str] = []
        if isinstance(child, Comment):
            above += [_comment_line(child)] if child else []
        else:
            *own, lead = _key_lines(key, column)
            is_compact = lead in (f"{margin}-", f"{margin}:")
            inner = column + 2 if is_compact else (column // _INDENT + 1) * _INDENT
            first, body = _block(child, entry, inner, comments) if isinstance(child, dict) else ([], [])
            if not body:
                empty = "[]" if isinstance(child, dict) else child[0] if isinstance(child, tuple) else ""
                start, newline, rest = (empty or write_scalar(child, inner, inner - column)).partition("\n")
                own.append(f"{lead} {start}{comments.beside.get(entry, '')}{newline}{rest}")
                below = first + below
            elif is_compact:
                own += [*(margin + comment for comment in first), f"{lead} {body[0][inner:]}", *body[1:]]
                # Under a key, sops loses a list's opening comments if its first item has some too.
                if first and not lines and path and isinstance(path[-1], str):
                    heading, above = [], []
            else:
                own += [lead, *(" " * inner + comment for comment in first), *body]
        if lines:
            lines += [margin + comment for comment in above]
        else:
            heading += above
        lines += own + [margin + comment for comment in below] if own or lines else []
    return heading, lines


@lru_cache(maxsize=1024)
def _key_lines(key: str | int, column: int) -> tuple[str, ...]:
    margin = " " * column
    if isinstance(key, int):
        return (f"{margin}-",)
    inner = (column // _INDENT + 1) * _INDENT
    written = "!!merge <<" if key == "<<" else write_scalar(key, inner, inner - column)
    if "\n" in key or len(key) > _LONGEST_SIMPLE_KEY:
        return f"{margin}? {written}", f"{margin}:"
    return (f"{margin}{written}:",)


def _comment_line(text: str) -> str:
    return "#" + _UNPRINTABLE.sub(" ", text)


def _column(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _shared_depth(one: KeyPath, other: KeyPath) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((depth for depth, (left, right) in pairs if left != right), min(len(one), len(other)))

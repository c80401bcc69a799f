"""Limits what YAML aliases add to one build. kustomize and Helm expand them, at about 2 KiB for each node."""

import re

from krm_sdk import KrmError, Location, alias_growth, decode_text

_MOST_NODES = 50_000
_MOST_CHARACTERS = 4 * 2**20
# The start of a name, up to where the strictest parser ends it.
_ANCHOR, _ALIAS = (re.compile(rf"{mark}(?=([A-Za-z0-9_-]+|\S))") for mark in ("&", r"\*"))
_ACTION_LINE = re.compile(r"(?m)^[ \t]*(\{\{[^{}]*\}\}[ \t]*)+$")
_ACTION = re.compile(r"\{\{[^{}]*\}\}")


class AliasBudget:
    def __init__(self) -> None:
        self.nodes = self.characters = 0

    def count(self, content: bytes | str, at: Location) -> None:
        """Count a text's aliases. It is parsed only if it has an anchor and an alias of the same name."""
        if text := _with_aliases(content):
            try:
                growth = alias_growth(text, source=at.file)
            except KrmError as error:
                if at.line is None:
                    raise
                # The text is a value in that file, so its own line numbers would mislead.
                raise KrmError(error.results[0].message, at) from None
            first = next(match for match in _ALIAS.finditer(text) if f"&{match[1]}" in text)
            self.add(*growth, at if at.line else Location(file=at.file, line=text.count("\n", 0, first.start()) + 1))

    def count_template(self, content: bytes, at: Location) -> None:
        """Count the aliases that a chart's template spells out, if it is YAML without its actions."""
        try:
            growth = alias_growth(_ACTION.sub("x", _ACTION_LINE.sub("", _with_aliases(content))))
        except KrmError:
            return
        self.add(*growth, at)

    def add(self, nodes: int, characters: int, at: Location) -> None:
        self.nodes += nodes
        self.characters += characters
        if self.nodes > _MOST_NODES or self.characters > _MOST_CHARACTERS:
            limit = f"{_MOST_NODES:,} values or {_MOST_CHARACTERS >> 20} MiB in a build, or 100 times a document's size"
            raise KrmError(f"aliases expand past the limit of {limit}", at, advice="use fewer of them")


def _with_aliases(content: bytes | str) -> str:
    """Return the text if it may use an alias, and else nothing."""
    text = content if isinstance(content, str) else decode_text(content, errors="replace")
    anchors = set(_ANCHOR.findall(text))
    return text if anchors and not anchors.isdisjoint(_ALIAS.findall(text)) else ""

"""Traces a field of a rendered object to the values that give it its text, or to its line in the template."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, takewhile

from krm_sdk import KrmError, KubeObject, View
from krmkit.encoded import from_base64, to_text
from krmkit.kube.key_path import KeyPath
from krmkit.model.resource import Resource

from ..source_fields import TEXT, ParsedFiles

# A shorter text, such as `true` or `80`, is too common to be known without its key.
_TELLING = 6


def kind_pattern(item: KubeObject) -> re.Pattern[str]:
    return re.compile(rf"""(?m)(?:^|[{{,] *)["']?kind["']?: *["']?{re.escape(item.kind)}\b""")


def values_behind(resource: Resource, path: KeyPath, files: ParsedFiles) -> Iterator[tuple[Resource, View]]:
    """Yield the values that may give a field its text, the likeliest first, each with the object that holds it."""
    leaves = resource.item.leaves(*path) if path else []
    if not leaves or not resource.unit or leaves[0].path in resource.made_up:
        return
    first, line = leaves[0], _line(resource, leaves[0].path, files)[1]
    if first.text in line and "{{" not in line.partition(first.text)[0] and first.text:
        return
    texts, below = {first.text}, len(first.path) - len(path)
    with suppress(ValueError):
        texts.add(to_text(from_base64(first.text)) if path[0] == "data" else first.text)
    found = []
    for given in reversed(resource.unit.all_values):
        with suppress(KrmError):
            for leaf in given.view.leaves():
                keys = (*given.path, *leaf.path)
                is_whole = leaf.text in texts
                if not is_whole and (below or len(leaf.text) < _TELLING or all(leaf.text not in t for t in texts)):
                    continue
                pairs = zip(reversed(keys), reversed(first.path), strict=False)
                shared = len(list(takewhile(lambda pair: pair[0] == pair[1] or type(pair[0]) is int, pairs)))
                is_named = bool(keys) and re.search(rf"\.{re.escape(str(keys[-1]))}\b", line) is not None
                if shared > below or (not below and (is_named or len(leaf.text) >= _TELLING)):
                    field = given.view.at(*leaf.path[: max(len(leaf.path) - below, 0)])
                    found.append(((is_whole, is_named, shared, len(leaf.text)), given.holder, field))
    found.sort(key=lambda entry: entry[0], reverse=True)
    yield from ((holder, field) for _, holder, field in found)


def line_in_template(resource: Resource, path: KeyPath, files: ParsedFiles) -> int:
    """Return the line of the field's key in the object's template, or of the nearest key above it."""
    return _line(resource, path, files)[0]


def is_made_in_a_loop(resource: Resource, files: ParsedFiles) -> bool:
    above = kind_pattern(resource.item).split(_template_of(resource, files))[0]
    return re.search(r"\{\{-?\s*range\b", above) is not None


def _template_of(resource: Resource, files: ParsedFiles) -> str:
    return "".join(document.get_str("file", default="") for document in files.documents(resource.file, TEXT))


def _line(resource: Resource, path: KeyPath, files: ParsedFiles) -> tuple[int, str]:
    """Return the number and the text of that line. The text is empty if the field's own key is not there."""
    item = resource.item
    text = _template_of(resource, files)
    kind = kind_pattern(item)
    starts = [0, *(found.end() + 1 for found in re.finditer(r"(?m)^---.*", text)), len(text) + 1]
    documents = [(start, end) for start, end in pairwise(starts) if kind.search(text, start, end)]
    value = "" if item.is_map(*path) or item.is_list(*path) else item.get_text(*path) or ""
    keys, best = [key for key in path if isinstance(key, str)], (-1, False, False, 0)
    for start, end in documents or [(0, len(text))]:
        position, depth = start, 0
        for number, key in enumerate(keys, 1):
            pattern = re.compile(rf"""(?m)(?:^{"[ -]*" * (number > 1)}|[{{,] *)["']?{re.escape(key)}["']?:.*""")
            matches = list(pattern.finditer(text, position, end))
            spelt = [one for one in matches if number == len(keys) and value and value in one[0]]
            if matches:
                position, depth = (spelt or matches)[0].start(), number
        is_spelt = bool(value) and value in text[position:end].partition("\n")[0]
        best = max(best, (depth, is_spelt, item.name.rpartition("-")[2] in text[start:end], -position))
    number = text.count("\n", 0, -best[3])
    return number + 1, text.split("\n")[number] if best[0] == len(keys) else ""

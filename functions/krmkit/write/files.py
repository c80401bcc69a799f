"""Assigns objects to output files, and makes each file's bytes."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from krm_sdk import Document, KrmError, KubeObject, Results, dump_objects
from krmkit.record import is_safe

_CHUNK = 8192


def by_file(items: Iterable[KubeObject], results: Results) -> dict[str, list[KubeObject]]:
    files: dict[str, list[KubeObject]] = {}
    for item in items:
        try:
            files.setdefault(_relative_path(item), []).append(item)
        except KrmError as error:
            results += error.results
    return files


def _relative_path(item: KubeObject) -> str:
    if (given := item.path) is None:
        # kpt's rule for a new object.
        parts = [item.namespace, f"{item.kind.lower()}_{item.name}"]
        return "/".join(re.sub(r"^\.|[^\w.@+=-]", "_", part)[:240] for part in parts if part) + ".yaml"
    name = os.path.normpath(given)
    if not is_safe(name):
        raise KrmError(f"its path {given!r} is hidden or outside the output folder; use a plain relative path", item)
    return name


def as_stream(items: list[KubeObject]) -> str:
    """Return the objects as a YAML stream that does not start with a brace, which kubectl would take for JSON."""
    text = dump_objects(items)
    return "---\n" + text if len(items) > 1 and re.match(r"\s*\{", text) else text


def content_of(name: str, items: list[KubeObject]) -> bytes:
    text = as_stream(items)
    # One character beyond ASCII would put the whole text on the slow path.
    data = b"".join([text[start : start + _CHUNK].encode() for start in range(0, len(text), _CHUNK)])
    if not name.lower().endswith(".json"):
        return data
    with suppress(msgspec.DecodeError):
        msgspec.json.decode(data, type=msgspec.Raw)
        return data
    # Copied as views, `no` and `0755` become what kubectl takes them for.
    holder = Document.parse('{"value": null}')
    holder.set("value", value=items[0] if len(items) == 1 else {"apiVersion": "v1", "kind": "List", "items": items})
    value = msgspec.json.decode(holder.to_yaml(), type=dict[str, msgspec.Raw])["value"]
    return msgspec.json.format(bytes(value), indent=2) + b"\n"

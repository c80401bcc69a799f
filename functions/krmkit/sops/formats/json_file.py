"""SOPS files in JSON, and binary files, which sops wraps in JSON."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NoReturn

import msgspec

from krm_sdk import KrmError, Location
from krmkit.encoded import to_bytes, to_text
from krmkit.kube.key_path import KeyPath

from ..metadata import Metadata, damaged, read_metadata
from ..values import Comment, Value, positional, scientific
from .file import Entry, Opened, SopsFile, not_encrypted

_MAX_DEPTH = 200
# Go escapes these for HTML's sake.
_ESCAPES = {ord(char): f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"}
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse_json(text: str, at: Location) -> dict[str, Any]:
    def refuse(problem: str, line: int | None = None) -> NoReturn:
        raise KrmError(f"not valid JSON: {problem}", msgspec.structs.replace(at, line=line)) from None

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        made = dict(pairs)
        return made if len(made) == len(pairs) else refuse("a key appears twice")

    def number(digits: str) -> float:
        return value if math.isfinite(value := float(digits)) else refuse("a number is out of range")

    try:
        root = json.loads(text, object_pairs_hook=mapping, parse_int=number, parse_float=number, parse_constant=number)
    except json.JSONDecodeError as error:
        refuse(error.msg.removesuffix(" at"), error.lineno)
    except RecursionError:
        refuse(f"nested deeper than the limit of {_MAX_DEPTH} levels")
    if not isinstance(root, dict):
        refuse("expected an object at the top")
    for path, value in _scalars(root, (), at):
        if any(isinstance(part, str) and _SURROGATE.search(part) for part in (*path, value)):
            refuse("a string is not valid Unicode")
    return root


def _scalars(node: Any, path: KeyPath, at: Location) -> Iterator[tuple[KeyPath, Value]]:
    if len(path) > _MAX_DEPTH:
        raise KrmError(f"nested deeper than the limit of {_MAX_DEPTH} levels", at)
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _scalars(child, (*path, key), at)
    else:
        yield path, node


class JsonFile(SopsFile):
    format = "json"

    def __init__(self, root: dict[str, Any], at: Location) -> None:
        if root.get("sops") is None:
            raise not_encrypted(at)
        self.root = {key: value for key, value in root.items() if key != "sops"}
        # Go matches JSON keys in any case, so the binary could take this one for more metadata.
        if any(key.casefold() == "sops" for key in self.root):
            raise damaged("a second key spells sops", at)
        block = root["sops"]
        if isinstance(block, dict) and isinstance(block.get("shamir_threshold"), float):
            block = block | {"shamir_threshold": positional(block["shamir_threshold"])}
        super().__init__(at, read_metadata(block, at), [Entry(0, *scalar) for scalar in _scalars(self.root, (), at)])

    def with_metadata(self, metadata: Metadata) -> bytes:
        return json.dumps(self.root | {"sops": metadata.to_block()}).encode()

    def read_printed(self, printed: bytes) -> dict[int, Value]:
        return self.paired([value for _, value in _scalars(parse_json(to_text(printed), self.at), (), self.at)])

    def write(self, opened: Opened) -> bytes:
        values = {self.entries[number].path: value for number, value in opened.values.items()}
        return (self._written(self.root, (), values) + "\n").encode()

    def _written(self, node: Any, path: KeyPath, values: dict[KeyPath, Value]) -> str:
        if isinstance(node, dict):
            lines = [f"{go_string(key)}: {self._written(child, (*path, key), values)}" for key, child in node.items()]
        elif isinstance(node, list):
            kept = (n for n in range(len(node)) if not isinstance(values.get((*path, n)), Comment))
            lines = [self._written(node[n], (*path, n), values) for n in kept]
        else:
            return self._scalar(values.get(path, node))
        opening, closing = "{}" if isinstance(node, dict) else "[]"
        margin = "\n" + "\t" * len(path)
        return opening + (f"{margin}\t" + f",{margin}\t".join(lines) + margin if lines else "") + closing

    def _scalar(self, value: Value) -> str:
        if isinstance(value, str):
            return go_string(value)
        if not isinstance(value, float):
            return json.dumps(value)
        if not math.isfinite(value):
            raise KrmError("JSON cannot hold one of this file's numbers", self.at, advice="encrypt it as YAML")
        return positional(value) if value == 0 or 1e-6 <= abs(value) < 1e21 else scientific(value).replace("e-0", "e-")


def go_string(text: str) -> str:
    return _SURROGATE.sub(r"\\ufffd", json.dumps(text, ensure_ascii=False).translate(_ESCAPES))


class BinaryFile(JsonFile):
    format = "binary"

    def __init__(self, root: dict[str, Any], at: Location, *, named_json: bool) -> None:
        super().__init__(root, at)
        self._named_json = named_json

    def read_printed(self, printed: bytes) -> dict[int, Value]:
        return self.paired([to_text(printed)])

    def plaintext(self, opened: Opened) -> bytes:
        """A JSON file whose only key is `data` looks the same as a binary one. Under a JSON name, JSON comes out."""
        content = opened.values.get(0, self.entries[0].value)
        if not isinstance(content, str) or (self._named_json and not _is_json(content)):
            return self.write(opened)
        return to_bytes(content)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False

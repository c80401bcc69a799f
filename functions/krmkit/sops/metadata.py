"""The `sops` block: who can open a file, which of its values are encrypted, and its MAC."""

import re
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from krm_sdk import KrmError, Location, View

from .selector import Selector, selectors_in
from .values import rfc3339

# Each type of key: how one is named, and its fields. No other field ever reaches the sops binary.
_KEY_TYPES = {
    "age": ("{recipient}", ("recipient", "enc")),
    "pgp": ("{fp}", ("fp", "enc", "created_at")),
    "hc_vault": (
        "{vault_address}/v1/{engine_path}/keys/{key_name}",
        ("vault_address", "engine_path", "key_name", "enc", "created_at"),
    ),
    "kms": ("{arn}", ("arn", "role", "aws_profile", "enc", "created_at")),
    "gcp_kms": ("{resource_id}", ("resource_id", "enc", "created_at")),
    "azure_kv": ("{vault_url}/keys/{name}/{version}", ("vault_url", "name", "version", "enc", "created_at")),
    "hckms": ("{key_id}", ("key_id", "enc", "created_at")),
}
_STEP = re.compile(r"__(map|list)_")
_VERSION = re.compile(r"(?:(?:0|[1-9]\d*)\.){2}(?:0|[1-9]\d*)(?:[-+][A-Za-z0-9][A-Za-z0-9.+-]*)?", re.ASCII)
_DEEPEST = 8


class MasterKey(NamedTuple):
    """One recipient, with the data key as encrypted for it."""

    type: str
    fields: dict[str, str]
    # AWS's encryption context.
    context: dict[str, str]

    @property
    def name(self) -> str:
        """The key's name, as sops takes it on the command line."""
        role = self.fields.get("role")
        return _KEY_TYPES[self.type][0].format_map(self.fields) + (f"+{role}" if role else "")


class Metadata(NamedTuple):
    groups: list[list[MasterKey]]
    threshold: int
    last_modified: str
    mac: str
    mac_only_encrypted: bool
    selector: Selector
    version: str

    def to_block(self) -> dict[str, Any]:
        groups = [_group_block(group) for group in self.groups]
        block = groups[0] if len(groups) == 1 else {"key_groups": groups, "shamir_threshold": self.threshold}
        block |= {"lastmodified": self.last_modified, "mac": self.mac, self.selector.name: self.selector.pattern}
        return block | ({"mac_only_encrypted": True} if self.mac_only_encrypted else {}) | {"version": self.version}


def _group_block(group: list[MasterKey]) -> dict[str, Any]:
    block: dict[str, Any] = {}
    for key in group:
        fields = {name: text for name, text in key.fields.items() if text}
        block.setdefault(key.type, []).append(fields | ({"context": key.context} if key.context else {}))
    return block


class DamagedMetadata(KrmError):
    """The `sops` block cannot be read."""

    # The name of the field at fault, if it is one field.
    field_name = ""


class _Damaged(Exception):
    """Takes the cause, and then the name of the field if one field is at fault."""


def block_of(document: View) -> Any:
    """Return a document's `sops` block, with each PGP fingerprint as it is written, and not as a number."""
    block = document.get("sops")
    for leaf in document.leaves("sops") if "fp" in document.to_yaml() else ():
        if leaf.path[-1] == "fp" and isinstance(leaf.value, int | float) and "<<" not in leaf.path:
            reduce(getitem, leaf.path[1:-1], block)["fp"] = leaf.text
    return block


def read_metadata(block: object, at: Location | View) -> Metadata:
    try:
        return _metadata(_as(dict, block, "sops"))
    except _Damaged as error:
        raise damaged(error.args[0], at, *error.args[1:]) from None


def damaged(cause: str, at: Location | View, field_name: str = "") -> DamagedMetadata:
    error = DamagedMetadata(
        f"the sops metadata is damaged: {cause}", at, advice="restore the file, or encrypt it again"
    )
    error.field_name = field_name
    return error


def _metadata(block: dict[str, Any]) -> Metadata:
    groups = [_group(block)]
    if not groups[0]:
        groups = [_group(_as(dict, one, "key_groups")) for one in _as(list, block.get("key_groups"), "key_groups")]
    if not any(groups):
        raise _Damaged("it lists no key")
    selectors = selectors_in(block)
    if len(selectors) > 1:
        raise _Damaged(f"it has both {selectors[0].name} and {selectors[1].name}")
    selector = Selector(selectors[0].name, _text(block, selectors[0].name)) if selectors else Selector()
    # dotenv and INI hold these two as strings.
    threshold, only = str(block.get("shamir_threshold") or 0), block.get("mac_only_encrypted") or False
    if not re.fullmatch("[0-9]{1,3}", threshold):
        raise _Damaged("shamir_threshold is not a number of groups", "shamir_threshold")
    if only not in (True, False, "true", "false"):
        raise _Damaged("mac_only_encrypted is neither true nor false", "mac_only_encrypted")
    modified = re.sub(r"\.\d+", "", _time(block, "lastmodified"))
    mac, version = _text(block, "mac"), _text(block, "version")
    if not _VERSION.fullmatch(version):
        raise _Damaged("version is not a version of sops", "version")
    return Metadata(groups, int(threshold), modified, mac, only in (True, "true"), selector, version)


def _group(block: dict[str, Any]) -> list[MasterKey]:
    keys = []
    for kind, (_, names) in _KEY_TYPES.items():
        for listed in _as(list, block[kind], kind) if kind in block else ():
            entry = _as(dict, listed, kind)
            if "created_at" in names:
                _time(entry, "created_at")
            context = _as(dict, entry.get("context"), "context") if kind == "kms" else {}
            fields = {name: _text(entry, name) for name in names}
            keys.append(MasterKey(kind, fields, {name: _text(context, name) for name in context}))
    return keys


def _as(kind: type, value: object, name: str) -> Any:
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise _Damaged(f"{name} has the wrong type", name)
    return value


def _text(block: dict[str, Any], name: str) -> str:
    value = block.get(name)
    return str(value if type(value) in (int, float) else _as(str, value, name))


def _time(block: dict[str, Any], name: str) -> str:
    if time := rfc3339(_text(block, name)):
        return time
    raise _Damaged(f"{name} is not a time", name)


def flatten(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield the block's fields as dotenv and INI hold them, with names such as `age__list_0__map_enc`."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from flatten(child, f"{name}__map_{key}" if name else key)
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from flatten(child, f"{name}__list_{index}")
    else:
        yield name, "true" if value is True else str(value)


def read_flat_metadata(pairs: Iterable[tuple[str, str]], at: Location) -> Metadata:
    root: dict[Any, Any] = {}
    for name, text in pairs:
        first, *rest = _STEP.split(name)
        path: list[str | int] = [first]
        for step, key in zip(rest[::2], rest[1::2], strict=True):
            if step == "list" and not re.fullmatch("[0-9]{1,6}", key):
                raise damaged("a list's index is not a number", at)
            path.append(int(key) if step == "list" else key)
        if len(path) > _DEEPEST:
            raise damaged("it is nested too deeply", at)
        node = root
        for part in path[:-1]:
            node = node.setdefault(part, {})
            if not isinstance(node, dict):
                break
        if not isinstance(node, dict) or path[-1] in node:
            raise damaged("a field appears twice", at)
        node[path[-1]] = text
    return read_metadata(_with_lists(root, at), at)


def _with_lists(node: Any, at: Location) -> Any:
    if not isinstance(node, dict):
        return node
    if all(isinstance(key, str) for key in node):
        return {key: _with_lists(child, at) for key, child in node.items()}
    if node.keys() != set(range(len(node))):
        raise damaged("a list has a gap", at)
    return [_with_lists(node[index], at) for index in range(len(node))]

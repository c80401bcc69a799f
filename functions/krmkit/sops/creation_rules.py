"""The keys that `.sops.yaml` gives a path, by the rules of sops's `config/config.go`."""

import os
import re
from typing import NamedTuple

from krm_sdk import Document, KrmError, View
from krmkit.files import read_bytes
from krmkit.quoting import HIDDEN, PUBLIC_KEY
from krmkit.root import Root

from .metadata import MasterKey
from .selector import compile_expression, matches, selectors_in

CONFIG_NAME = ".sops.yaml"
# Each type of key, with its field in a rule and in one of the rule's `key_groups`.
_FIELDS = {kind: (kind, kind) for kind in ("age", "pgp", "kms", "gcp_kms", "hckms")} | {
    "azure_kv": ("azure_keyvault", "azure_keyvault"),
    "hc_vault": ("hc_vault_transit_uri", "hc_vault"),
}
_PUBLIC_FORMS = {
    "age": PUBLIC_KEY,
    "pgp": r"(0x)?[0-9A-Fa-f]{8,64}!?",
    "kms": r"arn:aws[\w-]*:kms:.*",
    "gcp_kms": r"projects/\S+",
    "hckms": r"[a-z0-9-]+:[0-9a-f-]{36}",
    "azure_kv": r"https://\S+",
    "hc_vault": r"https?://\S+",
}


class Recipient(NamedTuple):
    type: str
    # As sops compares keys. An Azure key that a rule gives with no version ends in a slash.
    name: str

    def __str__(self) -> str:
        """Name the key only if it has its type's public form: a private key may have been pasted in its place."""
        name = " ".join(self.name.split(" ")[:2]) if self.name.startswith("ssh-") else self.name
        is_public = re.fullmatch(_PUBLIC_FORMS[self.type], name, re.ASCII)
        return f"{self.type} {name[:200] if is_public else HIDDEN}"


class Rule(NamedTuple):
    at: View
    groups: list[set[Recipient]]


def recipient_of(key: MasterKey) -> Recipient:
    name = _kms(key.name, key.context, key.fields["aws_profile"]) if key.type == "kms" else key.name
    return Recipient(key.type, name)


def differences(keys: list[MasterKey], wanted: set[Recipient]) -> tuple[list[Recipient], list[Recipient]]:
    """Return the recipients that a group lacks, and those that it has beyond the wanted ones."""
    present = set()
    for recipient in map(recipient_of, keys):
        unversioned = recipient._replace(name=recipient.name.rpartition("/")[0] + "/")
        present.add(unversioned if recipient.type == "azure_kv" and unversioned in wanted else recipient)
    return sorted(wanted - present), sorted(present - wanted)


class SopsConfig:
    """One `.sops.yaml`."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self._document = Document.parse(content, source=path)
        self._rules = [(rule, rule.get_text("path_regex") or "") for rule in self._document.each("creation_rules")]
        self._groups: dict[int, list[set[Recipient]]] = {}

    @property
    def has_rules(self) -> bool:
        return bool(self._rules)

    def rule_for(self, file: str) -> Rule | None:
        """Return the first creation rule whose `path_regex` is in the file's path from the config's folder."""
        path = os.path.relpath(file, os.path.dirname(self.path) or os.curdir)
        for number, (rule, pattern) in enumerate(self._rules):
            if compile_expression(pattern) is None:
                raise KrmError(
                    "sops cannot compile this expression", rule.at("path_regex"), advice="write it in Go's syntax"
                )
            if matches(pattern, path):
                if number not in self._groups:
                    self._groups[number] = _groups(rule)
                return Rule(rule, self._groups[number])
        return None


class SopsConfigs:
    """Finds the config that sops would use in a file's folder: the nearest above it, within any root or work tree."""

    def __init__(self, root: Root | None) -> None:
        self._root = root
        self._by_folder: dict[str, SopsConfig | None] = {}

    def nearest(self, folder: str) -> SopsConfig | None:
        """Return a folder's config. One that cannot be read raises once, and then counts as none."""
        if folder not in self._by_folder:
            self._by_folder[folder] = None
            self._by_folder[folder] = self._find(folder)
        return self._by_folder[folder]

    @staticmethod
    def is_above(folder: str) -> bool:
        """Return whether a folder above this one, in the same work tree, has a config. It is not read."""
        above = os.path.dirname(folder)
        if above == folder or os.path.lexists(os.path.join(folder, ".git")):
            return False
        return os.path.exists(os.path.join(above, CONFIG_NAME)) or SopsConfigs.is_above(above)

    def _find(self, folder: str) -> SopsConfig | None:
        path = os.path.normpath(os.path.join(folder, CONFIG_NAME))
        absolute = self._root.absolute(folder) if self._root else os.path.abspath(folder)
        if self._root and not self._root.contains(folder):
            return None
        if os.path.exists(os.path.join(absolute, CONFIG_NAME)):
            return SopsConfig(path, self._root.read(path) if self._root else read_bytes(path))
        if absolute == os.path.dirname(absolute) or os.path.lexists(os.path.join(absolute, ".git")):
            return None
        return self.nearest(os.path.normpath(os.path.join(folder, os.pardir)))


def _groups(rule: View) -> list[set[Recipient]]:
    if len(selectors := selectors_in(rule.get_map())) > 1:
        raise KrmError(
            f"sops refuses a rule with both {selectors[0].name} and {selectors[1].name}", rule, advice="keep one"
        )
    if groups := rule.each("key_groups"):
        return list(map(_key_group, groups))
    profile = rule.get_text("aws_profile") or ""
    group = set()
    for kind, (field, _) in _FIELDS.items():
        entries = rule.each(field) if rule.is_list(field) else [rule.at(field)]
        for name in (name for entry in entries for name in _split(entry)):
            group.add(_recipient(kind, _kms(name.replace(" ", ""), {}, profile) if kind == "kms" else name))
    return [group]


def _key_group(group: View) -> set[Recipient]:
    recipients = {recipient for merged in group.each("merge") for recipient in _key_group(merged)}
    for kind, (_, field) in _FIELDS.items():
        recipients |= {_recipient(kind, name) for entry in group.each(field) for name in _names(kind, entry)}
    return recipients


def _names(kind: str, entry: View) -> list[str]:
    def text(field: str) -> str:
        return entry.get_text(field) or ""

    if kind == "kms":
        context = {key: entry.get_text("context", key) or "" for key in entry.keys("context")}
        return [_kms("+".join(filter(None, [text("arn"), text("role")])), context, text("aws_profile"))]
    if kind == "azure_kv":
        return [f"{text('vaultUrl')}/keys/{text('key')}/{text('version')}"]
    if kind in ("gcp_kms", "hckms"):
        return [text("resource_id" if kind == "gcp_kms" else "key_id")]
    return _split(entry)


def _split(entry: View) -> list[str]:
    return [name for part in (entry.get_text() or "").split(",") if (name := part.strip())]


def _recipient(kind: str, name: str) -> Recipient:
    if kind == "azure_kv" and re.search(r"/keys/[^/]+\Z", name):
        name += "/"
    if kind == "hc_vault":
        name = re.sub(r"/v\d+/(.*)/[^/]+/([^/]+)/?\Z", r"/v1/\1/keys/\2", name)
    return Recipient(kind, name.replace(" ", "") if kind in ("pgp", "gcp_kms") else name)


def _kms(name: str, context: dict[str, str], profile: str) -> str:
    pairs = ",".join(f"{key}:{value}" for key, value in sorted(context.items()))
    return f"{name}|{pairs}|{profile}".rstrip("|")

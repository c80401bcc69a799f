"""Reads a cluster's files and objects for the `secrets` rules, with no key."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import dropwhile, takewhile
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, Result, parse_objects
from krmkit.files import read_bytes
from krmkit.kube import ARGO
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource
from krmkit.root import Root

from . import CIPHERTEXT, has_sops_block
from .creation_rules import CONFIG_NAME
from .formats import decode, detect, read_file, read_parts
from .formats.file import MAX_FILE_BYTES, NotEncrypted, SopsFile
from .metadata import DamagedMetadata
from .objects import Encrypted, find_encrypted, is_left_encrypted
from .source_files import SourceFiles
from .values import PARTS

# An operator in the cluster decrypts these.
OPERATORS_KINDS = ("SopsSecret", "GlobalSopsSecret")
_NAMED_AS_ENCRYPTED = re.compile(r"\.(?:sops|enc|encrypted)(?:\.[A-Za-z0-9]+)?\Z")
_METADATA_START = re.compile(r"""sops_\w+=|\[sops\]|'?sops'? *:|\s*"sops"\s*:""")
_SECRET_KIND = re.compile(r"""kind["']?\s*:\s*["']?Secret\b""")


def is_named_as_encrypted(path: str) -> bool:
    name = os.path.basename(path)
    return name not in (CONFIG_NAME, ".sops.yml") and _NAMED_AS_ENCRYPTED.search(name) is not None


def has_no_values(text: str) -> bool:
    """Return whether a values file holds only comments, or an empty map."""
    return re.sub(r"(?m)#.*|^---", "", text).strip() in ("", "{}")


class ScannedFile:
    """A file as it lies on disk, in any format. Its text is kept only if it may have to do with secrets."""

    def __init__(self, path: str, root: Root | None) -> None:
        self.path, self.at = path, Location(file=path, line=1)
        self.is_named = is_named_as_encrypted(path)
        self.is_data = path.endswith((".yaml", ".yml", ".json", ".env", ".ini"))
        # Why it could not be read, and why its sops data could not be parsed.
        self.unread = self.text = ""
        self.damage: list[Result] = []
        try:
            text = decode(root.read(path, limit=MAX_FILE_BYTES) if root else read_bytes(path, limit=MAX_FILE_BYTES))
        except KrmError as error:
            self.unread, text = error.results[0].message, ""
        self.has_secret = self.is_data and _SECRET_KIND.search(text) is not None
        if self.is_named or self.has_secret or any(word in text for word in (CIPHERTEXT, "AGE-SECRET", "PRIVATE")):
            self.text = text
        # The encrypted files that the text holds: one, unless it joins several.
        self.parts: Sequence[SopsFile] = []
        try:
            self.parts = self._read_parts()
        except NotEncrypted:
            pass
        except DamagedMetadata as error:
            result = error.results[0]
            line = self._line_in_metadata(error.field_name, result.location.line or 1)
            self.damage = KrmError(result.problem, Location(file=path, line=line), advice=result.advice).results
        except KrmError as error:
            self.damage = error.results

    @cached_property
    def objects(self) -> list[KubeObject]:
        """The file's objects, or none if it cannot be read as manifests."""
        with suppress(KrmError):
            return parse_objects(self.text, source=self.path)
        return []

    def line_of(self, pattern: str) -> int:
        """Return the first line that starts with this pattern, or else 1."""
        found = re.search(rf"(?m)^[ \t]*(?:{pattern})", self.text)
        return self.text.count("\n", 0, found.start()) + 1 if found else 1

    def _line_in_metadata(self, name: str, first: int) -> int:
        """Return the line of a field in the sops block at or after line `first`, or else the block's own line."""
        lines = list(enumerate(self.text.split("\n"), 1))[first - 1 :]
        block = list(dropwhile(lambda line: not _METADATA_START.match(line[1]), lines))
        block = list(takewhile(lambda line: line[1].split()[:1] != ["---"], block))
        field = re.compile(rf"""[\s"'-]*(?:sops_|\w+__map_)?{re.escape(name)}["']?\s*[:=]""")
        named = [number for number, text in block if name and field.match(text)]
        return named[0] if len(named) == 1 else block[0][0] if block else first

    def _read_parts(self) -> Sequence[SopsFile]:
        kind = detect(self.text, self.path) if CIPHERTEXT in self.text else None
        # Prose may show what an encrypted file looks like.
        if not self.is_named and not (kind and PARTS.search(self.text)):
            return []
        if kind == "yaml" or (kind is None and CIPHERTEXT in self.text and self.path.endswith((".yaml", ".yml"))):
            return read_parts(self.text, self.at)
        return [read_file(self.text, self.at, self.path)] if kind else []


def scanned_files(cluster: Cluster) -> list[ScannedFile]:
    """Return those of the cluster's files that have to do with secrets, or could not be read."""
    known: dict[str, ScannedFile] = cluster.settings.cache.setdefault(ScannedFile, {})
    known |= {path: ScannedFile(path, cluster.root) for path in cluster.files if path not in known}
    return [file for path in cluster.files if (file := known[path]).text or file.unread or file.is_named]


def written_resources(cluster: Cluster) -> list[Resource]:
    """Return the resources that no step has decrypted, so that their values are as they are written."""
    return [resource for resource in cluster.seen if not resource.item.sensitive]


def resources_without_files(cluster: Cluster) -> list[Resource]:
    """Return the resources whose files are out of reach, as in a container."""
    resources = [] if cluster.repository else written_resources(cluster)
    return [resource for resource in resources if not cluster.source_files(resource).names]


class ToDecrypt(NamedTuple):
    """An encrypted object that its manager has to decrypt."""

    resource: Resource
    found: Encrypted
    # The files of its build. Empty if it was read as it stands.
    sources: SourceFiles
    # Whether Flux builds it, and so decrypts its patch files and a secretGenerator's files first.
    is_built_by_flux: bool

    @property
    def is_only_from_patches(self) -> bool:
        """Whether all its ciphertext is in patch files that Flux decrypts, so that its built sops block is void."""
        holders = (self.sources.holders(text) for text in self.found.all_ciphertexts)
        return self.is_built_by_flux and all({file.field for file in files} == {"patches.path"} for files in holders)

    def advice(self, text: str) -> str:
        """Return the advice, with the other way out where Flux is not known to be what decrypts."""
        is_flux = self.resource.unit and self.resource.unit.is_decrypted
        return text if is_flux else f"{text}, or decrypt it first, with a DecryptSops step"

    def files_of(self, *ciphertexts: str) -> str:
        return ", ".join(sorted({file.name for text in ciphertexts for file in self.sources.holders(text)}))


def encrypted_resources(cluster: Cluster) -> list[tuple[Resource, Encrypted]]:
    """Return the encrypted objects that are applied, but for those that are meant to arrive encrypted."""
    found = ((resource, find_encrypted(resource.item)) for resource in written_resources(cluster))
    return [
        (resource, encrypted)
        for resource, encrypted in found
        if encrypted and not ((item := resource.item).kind in OPERATORS_KINDS or item.is_local_config)
        if not is_left_encrypted(item)
        # A chart got its encrypted values as they are, and its manager gets them decrypted.
        if has_sops_block(item) or not resource.lacks_values
    ]


def to_decrypt(cluster: Cluster) -> list[ToDecrypt]:
    """Return the encrypted objects whose manager will or may decrypt them."""
    return [
        ToDecrypt(
            resource,
            encrypted,
            cluster.source_files(resource) if resource.build else SourceFiles(whole=False),
            bool(resource.build) and not cluster.is_prebuilt,
        )
        for resource, encrypted in cluster.once(encrypted_resources)
        if not (resource.unit and resource.unit.is_decrypted is False)
        # An Argo CD plugin that builds nothing decrypts each file whole, as sops does.
        if resource.build
        or not (resource.unit and resource.unit.declared_by and resource.unit.declared_by.item.group == ARGO)
    ]

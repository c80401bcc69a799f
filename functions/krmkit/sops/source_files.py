"""A build's source files, indexed by the ciphertexts in them."""

import os
import re
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, parse_objects
from krmkit.files import read_bytes
from krmkit.root import Root

from . import has_sops_block, is_ciphertext, may_hide_ciphertext
from .formats import decode, read_manifests, read_parts
from .formats.file import NotEncrypted, SopsFile
from .objects import LEAVE_ENCRYPTED, find_encrypted
from .values import TOKEN

_TOKEN = re.compile(TOKEN, re.ASCII)


class Occurrence(NamedTuple):
    file: SopsFile
    # The entry's number, or None for the file's MAC.
    entry: int | None


class SourceFile:
    """A text with ciphertext in it, parsed only if an item needs it."""

    def __init__(self, name: str, text: str, *, whole: bool, field: str = "", item: KubeObject | None = None) -> None:
        self.name = name
        self.text = text
        # The kustomization's field that lists it, such as `patches.path`.
        self.field = field
        self._whole = whole
        self._item = item

    @cached_property
    def _parts(self) -> list[SopsFile] | KrmError:
        at = Location(file=self.name)
        try:
            return [read_manifests(self.text, at, self._item)] if self._whole else read_parts(self.text, at)
        except KrmError as error:
            return error

    @cached_property
    def _occurrences(self) -> dict[str, list[Occurrence]]:
        found: dict[str, list[Occurrence]] = {}
        for file in [] if isinstance(self._parts, KrmError) else self._parts:
            found.setdefault(file.metadata.mac, []).append(Occurrence(file, None))
            for number, entry in enumerate(file.entries):
                if is_ciphertext(entry.value):
                    found.setdefault(str(entry.value), []).append(Occurrence(file, number))
        return found

    def occurrences(self, ciphertext: str) -> list[Occurrence]:
        """Return where the file has this ciphertext. Raises if it is a value of a file that sops could not decrypt."""
        if isinstance(self._parts, NotEncrypted):
            if self._whole and ciphertext in self._values:
                problem = "this file has encrypted values, but no sops metadata, so nothing vouches for them"
                raise KrmError(problem, Location(file=self.name), advice="write them anew, and encrypt it with sops")
        elif isinstance(self._parts, KrmError):
            raise self._parts
        return self._occurrences.get(ciphertext, [])

    def files(self) -> list[SopsFile]:
        """Return the encrypted files in this text, unless it asks to be left encrypted."""
        return [] if isinstance(self._parts, KrmError) or LEAVE_ENCRYPTED in self.text else self._parts

    def ciphertexts(self) -> set[str]:
        return set(_TOKEN.findall(self.text)) | (self._values if may_hide_ciphertext(self.text) else set())

    @cached_property
    def _values(self) -> set[str]:
        """The ciphertexts that its objects have as whole values, however they are spelt."""
        with suppress(KrmError):
            found = filter(None, map(find_encrypted, parse_objects(self.text)))
            return {ciphertext for encrypted in found for ciphertext in encrypted.all_ciphertexts}
        return set()


class SourceFiles:
    """Files by the ciphertexts in them. Unless `whole`, a file may join several that were encrypted apart."""

    def __init__(self, *, whole: bool) -> None:
        self.all: list[SourceFile] = []
        # The paths of all its files, with ciphertext or without.
        self.names: dict[str, None] = {}
        # The kustomizations that list them, the outermost first.
        self.kustomizations: list[str] = []
        # Why an entry could not be followed.
        self.obstacles: list[str] = []
        # Whether it has files of other builds too.
        self.is_superset = False
        self._whole = whole
        self._holders: dict[str, list[SourceFile]] = {}
        self._seen: set[str] = set()

    def holders(self, ciphertext: str) -> list[SourceFile]:
        return self._holders.get(ciphertext, [])

    def find(self, ciphertext: str) -> list[Occurrence]:
        return [occurrence for source in self.holders(ciphertext) for occurrence in source.occurrences(ciphertext)]

    def data_keys(self, ciphertext: str) -> set[str]:
        """Return the data key of each file that has this ciphertext, as it is encrypted for each recipient."""
        files = (occurrence.file for occurrence in self.find(ciphertext))
        return {key.fields["enc"] for file in files for group in file.metadata.groups for key in group}

    def has_encrypted_manifest(self, item: KubeObject) -> bool:
        """Return whether a file that is no patch holds this object encrypted, under a part of its built name."""
        texts = (source.text for source in self.all if source.field != "patches.path" and item.kind in source.text)
        with suppress(KrmError):
            documents = (document for text in texts for document in parse_objects(text))
            return any(one.kind == item.kind and one.name in item.name and has_sops_block(one) for one in documents)
        return False

    def add_file(self, path: str, root: Root | None, field: str = "", item: KubeObject | None = None) -> None:
        """Add a file, from which `item` may have been read. Give no root only for a file that the user has named."""
        try:
            if (root.is_file(path) if root else os.path.isfile(path)) and self.is_new(path, root):
                text = decode(root.read(path) if root else read_bytes(path))
                self.names[os.path.normpath(path)] = None
                self.add(SourceFile(os.path.normpath(path), text, whole=self._whole, field=field, item=item))
        except KrmError as error:
            self.obstacles.append(error.results[0].message)

    def is_new(self, path: str, root: Root | None) -> bool:
        real = root.resolve(path) if root else path
        is_new = real not in self._seen
        self._seen.add(real)
        return is_new

    def add(self, source: SourceFile) -> None:
        ciphertexts = source.ciphertexts()
        self.all += [source] if ciphertexts else []
        for ciphertext in ciphertexts:
            self._holders.setdefault(ciphertext, []).append(source)

"""Finds the files that a ciphertext came from: an item's own file, or the local entries of a kustomization."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, View, parse_objects
from krmkit.files import kustomization_in, read_bytes
from krmkit.kube.kustomization import PathReference, entries_of, references
from krmkit.root import Root

from . import CIPHERTEXT, has_sops_block, is_ciphertext, may_hide_ciphertext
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
        """Raises if the file has it as a value, but is not one that sops could decrypt."""
        if isinstance(self._parts, NotEncrypted):
            if self._whole and ciphertext in self._values:
                problem = "this file has encrypted values, but no sops metadata, so nothing vouches for them"
                raise KrmError(f"{problem}; write them anew, and encrypt it with sops", Location(file=self.name))
        elif isinstance(self._parts, KrmError):
            raise self._parts
        return self._occurrences.get(ciphertext, [])

    def files(self) -> list[SopsFile]:
        """Those that it asks to have decrypted."""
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
        """Give no root only for a file that the user has named. `item` is an object that was read from it."""
        try:
            if os.path.isfile(path) and self._is_new(path, root):
                text = decode(root.read(path) if root else read_bytes(path))
                self.names[os.path.normpath(path)] = None
                self._add(SourceFile(os.path.normpath(path), text, whole=self._whole, field=field, item=item))
        except KrmError as error:
            self.obstacles.append(error.results[0].message)

    def add_kustomization(self, top: str, root: Root) -> None:
        folders = [top]
        while folders:
            name = kustomization_in(folders.pop())
            try:
                if name and self._is_new(name, root):
                    folders += self._follow(name, root)
            except KrmError as error:
                self.obstacles.append(error.results[0].message)

    def add_users_of_component(self, folder: str, root: Root) -> None:
        """Add each kustomization that lists this Component: its transformer is not told whose items it gets."""
        if "Component" not in _component_field(folder, root, "kind"):
            return
        self.is_superset = True
        users: dict[str, list[str]] = {}
        for above, below, _ in os.walk(root.path):
            below[:] = sorted(name for name in below if name[0] != ".")
            for entry in _component_field(above, root, "components"):
                with suppress(ValueError):
                    users.setdefault(os.path.realpath(os.path.join(above, entry)), []).append(above)
        components = [os.path.realpath(folder)]
        while components:
            for user in users.pop(components.pop(), ()):
                self.add_kustomization(os.path.relpath(user), root)
                components.append(user)

    def _follow(self, name: str, root: Root) -> list[str]:
        """Add a kustomization's files, and return its folders. Remote entries are neither."""
        folders = []
        for kustomization in parse_objects(root.read(name), source=name):
            for field, entry in _entries(kustomization, os.path.dirname(name), root):
                path = os.path.join(os.path.dirname(name), entry)
                if CIPHERTEXT in entry:
                    # An inline patch is the kustomization's own doing, so it need not be a whole encrypted file.
                    self._add(SourceFile(os.path.normpath(name), entry, whole=False))
                elif os.path.isdir(path):
                    folders.append(path)
                else:
                    self.add_file(path, root, field)
        return folders

    def _is_new(self, path: str, root: Root | None) -> bool:
        real = root.resolve(path) if root else path
        is_new = real not in self._seen
        self._seen.add(real)
        return is_new

    def _add(self, source: SourceFile) -> None:
        ciphertexts = source.ciphertexts()
        self.all += [source] if ciphertexts else []
        for ciphertext in ciphertexts:
            self._holders.setdefault(ciphertext, []).append(source)


def _component_field(folder: str, root: Root, field: str) -> list[str]:
    with suppress(KrmError):
        if (name := kustomization_in(folder)) and "omponent" in (text := decode(root.read(name))):
            return [str(entry.get()) for document in parse_objects(text) for entry in entries_of(document, field)]
    return []


def _entries(kustomization: View, folder: str, root: Root) -> Iterator[tuple[str, str]]:
    """Each path, or inline patch, through which ciphertext can enter a build, after the field that gives it."""
    for reference in references(kustomization):
        if reference.role != "plugin":
            yield from [(reference.field, reference.entry)] if _gives_values(reference) else ()
            continue
        with suppress(KrmError):
            text = reference.entry if reference.is_inline else root.read(os.path.join(folder, reference.entry))
            for config in parse_objects(text):
                inner = references(config, is_builtin=True) if config.api_version == "builtin" else ()
                yield from ((f"builtin.{found.field}", found.entry) for found in inner if _gives_values(found))


def _gives_values(reference: PathReference) -> bool:
    """False for a file that a generator takes whole: that one brings its own sops metadata."""
    return reference.role not in ("values", "setting") and not reference.key

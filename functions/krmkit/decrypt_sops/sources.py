"""Finds the file that a ciphertext came from, among the local entries of a kustomization."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, View, parse_objects
from krmkit.files import MAX_INPUT_BYTES, kustomization_in
from krmkit.sops import CIPHERTEXT, is_ciphertext
from krmkit.sops.formats import check_size, detect, read_file
from krmkit.sops.formats.file import Altered, SopsFile
from krmkit.sops.formats.yaml_file import YamlFile, parse_documents
from krmkit.sops.objects import LEAVE_ENCRYPTED
from krmkit.sops.values import TOKEN

from .root import Root

_CIPHERTEXT = re.compile(TOKEN, re.ASCII)


class Occurrence(NamedTuple):
    file: SopsFile
    # The entry's number, or None for the file's MAC.
    entry: int | None


class Source:
    """A text with ciphertext in it, parsed only if an item needs it."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self._text = text

    @cached_property
    def _occurrences(self) -> dict[str, list[Occurrence]] | KrmError:
        found: dict[str, list[Occurrence]] = {}
        try:
            for file in self._files():
                found.setdefault(file.metadata.mac, []).append(Occurrence(file, None))
                for number, entry in enumerate(file.entries):
                    if is_ciphertext(entry.value):
                        found.setdefault(str(entry.value), []).append(Occurrence(file, number))
        except KrmError as error:
            return error
        return found

    def occurrences(self, ciphertext: str) -> list[Occurrence]:
        if isinstance(self._occurrences, KrmError):
            raise self._occurrences
        return self._occurrences.get(ciphertext, [])

    def files(self) -> list[SopsFile]:
        """Those that it asks to have decrypted."""
        if isinstance(self._occurrences, KrmError) or LEAVE_ENCRYPTED in self._text:
            return []
        return list(dict.fromkeys(each.file for found in self._occurrences.values() for each in found))

    def _files(self) -> list[SopsFile]:
        at = Location(file=self.name)
        if detect(self._text, self.name) == "dotenv":
            return [read_file(self._text, at, self.name)]
        # To kustomize a file is a stream, which may join several encrypted files and plain documents.
        groups: dict[str, list[View]] = {}
        documents = parse_documents(self._text, at)
        for document in documents:
            if document.has("sops"):
                groups.setdefault(str(document.get("sops", "mac")) if len(documents) > 1 else "", []).append(document)
        for group in groups.values():
            check_size(sum(len(document.to_yaml()) for document in group), at)
        return [
            YamlFile(each, each[0] if len(each) == 1 and isinstance(each[0], KubeObject) else at)
            for each in groups.values()
        ]


class Sources:
    """Holds only ciphertext, so the clusters of a fleet can share one."""

    def __init__(self) -> None:
        # Why an entry could not be followed.
        self.obstacles: list[str] = []
        # Whether it has files of other builds too.
        self.is_superset = False
        self._all: list[Source] = []
        self._holders: dict[str, list[Source]] = {}
        self._seen: set[str] = set()

    def find(self, ciphertext: str) -> list[Occurrence]:
        return [each for source in self._holders.get(ciphertext, ()) for each in source.occurrences(ciphertext)]

    @cached_property
    def files(self) -> list[SopsFile]:
        return [file for source in self._all for file in source.files()]

    @cached_property
    def selector_faults(self) -> list[Altered]:
        return [file.left_clear(entry) for file in self.files for entry in file.clear_entries()[:1]]

    def add_file(self, path: str, root: Root) -> None:
        try:
            if os.path.isfile(path) and self._is_new(path, root):
                self._add_text(os.path.normpath(path), root.read(path, limit=MAX_INPUT_BYTES))
        except KrmError as error:
            self.obstacles.append(error.results[0].message)

    def add_kustomization(self, top: str, root: Root) -> None:
        folders = [top]
        while folders:
            folder = folders.pop()
            name = kustomization_in(folder)
            try:
                if name and self._is_new(name, root):
                    folders += self._follow(name, root)
            except KrmError as error:
                self.obstacles.append(error.results[0].message)

    def add_users_of_component(self, folder: str, root: Root) -> None:
        """A Component's transformer gets the items of whichever kustomization lists it, and is not told which."""
        if "Component" not in _read_kustomization(folder, root, "kind"):
            return
        self.is_superset = True
        users: dict[str, list[str]] = {}
        for above, below, _ in os.walk(root.path):
            below[:] = sorted(name for name in below if name[0] != ".")
            for entry in _read_kustomization(above, root, "components"):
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
        for kustomization in parse_objects(root.read(name, limit=MAX_INPUT_BYTES), source=name):
            for entry in _entries(kustomization, os.path.dirname(name), root):
                path = os.path.join(os.path.dirname(name), entry)
                if CIPHERTEXT in entry:
                    self._add_text(os.path.normpath(name), entry)
                elif os.path.isdir(path):
                    folders.append(path)
                else:
                    self.add_file(path, root)
        return folders

    def _is_new(self, path: str, root: Root) -> bool:
        real = root.resolve(path)
        is_new = real not in self._seen
        self._seen.add(real)
        return is_new

    def _add_text(self, name: str, text: str) -> None:
        source = Source(name, text)
        self._all += [source] if CIPHERTEXT in text else []
        for ciphertext in set(_CIPHERTEXT.findall(text)):
            self._holders.setdefault(ciphertext, []).append(source)


def _read_kustomization(folder: str, root: Root, field: str) -> list[str]:
    with suppress(KrmError):
        if (name := kustomization_in(folder)) and "omponent" in (text := root.read(name)):
            return [entry for each in parse_objects(text) for entry in _strings(each.get(field))]
    return []


def _entries(kustomization: View, folder: str, root: Root) -> Iterator[str]:
    """Each path, or inline patch, through which ciphertext can enter a build."""
    for field in ("resources", "bases", "components", "patchesStrategicMerge"):
        yield from _strings(kustomization.get(field))
    configs = [
        each for field in ("patches", "secretGenerator", "configMapGenerator") for each in kustomization.each(field)
    ]
    for entry in _strings([*kustomization.get_list("transformers"), *kustomization.get_list("generators")]):
        with suppress(KrmError):
            text = entry if "\n" in entry else root.read(os.path.join(folder, entry))
            configs += [each for each in parse_objects(text) if each.api_version == "builtin"]
    for config in configs:
        for field in ("path", "paths", "patch", "patches", "env", "envs"):
            yield from _strings(config.get(field))


def _strings(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]

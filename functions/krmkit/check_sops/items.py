"""Checks the objects of a list: their clear values, and whether their manager can decrypt the rest."""

import os

from krm_sdk import KrmError, KubeObject, Location, Results
from krmkit.engine.item_sources import ItemSources
from krmkit.engine.step import Step
from krmkit.kube.key_path import KeyPath
from krmkit.sops import has_sops_block, is_ciphertext
from krmkit.sops.flux import require_flux_can_decrypt
from krmkit.sops.formats.file import keys_of, location_of
from krmkit.sops.metadata import Metadata, read_metadata
from krmkit.sops.objects import (
    LEAVE_ENCRYPTED,
    NOT_A_STRING,
    Encrypted,
    find_encrypted,
    is_left_encrypted,
    takes_only_strings,
)
from krmkit.sops.source_files import SourceFiles

from .clear_values import IN_THE_CLEAR, PRIVATE_KEY, clear_values, clear_values_in_release, private_keys
from .documents import Documents
from .files import NOT_ENCRYPTED, FileChecker, is_named_as_encrypted
from .opt_out import is_opted_out

# An operator in the cluster decrypts these.
_OPERATORS_KINDS = ("SopsSecret", "GlobalSopsSecret")
_ONE_FILE = "keep all its encrypted values in one file"


class ItemChecker:
    def __init__(self, step: Step, files: FileChecker) -> None:
        self._step = step
        self._files = files
        self._sources = ItemSources(step, whole=False)
        self._documents: dict[object, Documents] = step.cache.setdefault(Documents, {})
        self._met: dict[SourceFiles, None] = {}
        self._has_told_of_missing_files = False

    def source_files(self) -> list[str]:
        """The files that the checked items are written in, or were built from."""
        return list(dict.fromkeys(name for sources in self._met for name in sources.names))

    def check(self, item: KubeObject, results: Results) -> None:
        file = self._sources.file_of(item)
        if self._files.is_ignored(file):
            return
        is_on_disk = True
        if self._step.run.repository is None:
            sources = self._sources.of(item)
            self._met[sources], is_on_disk = None, bool(sources.names)
        # An earlier step has decrypted a sensitive item, so it is not in the clear where it is written.
        if item.sensitive or is_opted_out(item):
            return
        for path, text in clear_values(item) if item.is_kind("Secret", group="") else clear_values_in_release(item):
            kinds = [kind for kind, _ in private_keys(text)]
            results.error(PRIVATE_KEY.format(kinds[0]) if kinds else IN_THE_CLEAR, self._at(item, path))
        encrypted = find_encrypted(item)
        if not is_on_disk:
            self._check_without_file(item, file, encrypted, results)
        if encrypted is None and item.kind in _OPERATORS_KINDS and not is_named_as_encrypted(file):
            results.error(f"a {item.kind} must be encrypted; run `sops encrypt -i` on its file", self._at(item))
        if encrypted and not (item.kind in _OPERATORS_KINDS or item.is_local_config or is_left_encrypted(item)):
            self._check_manager_can_decrypt(encrypted, results)

    def _check_without_file(self, item: KubeObject, file: str, encrypted: Encrypted | None, results: Results) -> None:
        """Judge by the item alone what its file would have shown."""
        if is_named_as_encrypted(file) and encrypted is None:
            results.error(NOT_ENCRYPTED, item)
        if item.kind != "Secret" and item.may_contain("AGE-SECRET-KEY-", "PRIVATE"):
            for leaf in item.leaves():
                for kind, _ in private_keys(leaf.text):
                    results.error(PRIVATE_KEY.format(kind), item.at(*leaf.path))
        if encrypted and not self._has_told_of_missing_files:
            self._has_told_of_missing_files = True
            results.info("recipients were not checked, since the files are out of reach; run this in their folder")

    def _check_manager_can_decrypt(self, encrypted: Encrypted, results: Results) -> None:
        item = encrypted.item
        will_decrypt = self._step.run.origin_of(item).is_decrypted_later
        if will_decrypt is False:
            problem = "this is encrypted, but what applies it has no `decryption`"
            advice = "give its Flux Kustomization `decryption: {provider: sops}`, with a secretRef to the key"
            advice += ", or under Argo CD load its file with a generator such as ksops"
            hint = f"; if it is to stay encrypted, annotate it with `{LEAVE_ENCRYPTED}: disabled`"
            results.error(f"{problem}; {advice}{hint}", self._at(item))
            return
        if self._is_built_by_flux(item) and encrypted.env and not encrypted.has_block and not encrypted.ciphertexts:
            return
        otherwise = "" if will_decrypt else ". If decrypt-sops opens it, put this step after that one"
        for path in encrypted.files if will_decrypt and not encrypted.has_block else ():
            if path[0] == "stringData":
                results.error("Flux decrypts a file only under data; move it there, as base64", self._at(item, path))
        try:
            require_flux_can_decrypt(item)
        except KrmError as error:
            first = next((path for path in encrypted.ciphertexts if path[0] in ("kind", "metadata")), ())
            results.error(error.results[0].message + otherwise, self._at(item, first))
            return
        for path, text in encrypted.ciphertexts.items():
            if not text.endswith(",type:str]") and takes_only_strings(item, path):
                results.error(NOT_A_STRING, self._at(item, path))
        if encrypted.has_block and self._has_one_data_key(encrypted, otherwise, results):
            self._check_selector(item, read_metadata(item.get("sops"), self._at(item)), results)

    def _has_one_data_key(self, encrypted: Encrypted, otherwise: str, results: Results) -> bool:
        """False too where the built `sops` block does not count, as Flux decrypts patch files before it builds."""
        item = encrypted.item
        if not self._sources.build_of(item):
            return True
        sources = self._sources.of(item)
        fields = {text: {file.field for file in sources.holders(text)} for text in encrypted.all_ciphertexts}
        if fields[encrypted.mac] == {"patches.path"} and self._is_built_by_flux(item):
            base = self._as_written(item, ())
            if all(found == {"patches.path"} for found in fields.values()) and not (base and has_sops_block(base)):
                return False
            problem = "an encrypted patch changes this encrypted object, which puts its values under two data keys"
            results.error(f"{problem}; {_ONE_FILE}{otherwise}", self._at(item))
            return False
        own = _wrapped_keys(read_metadata(item.get("sops"), self._at(item)))
        for path, text in encrypted.ciphertexts.items():
            files = [occurrence.file for occurrence in sources.find(text)]
            if files and all(own.isdisjoint(_wrapped_keys(file.metadata)) for file in files):
                problem = f"this value is from {files[0].at.file}, so the object has values under two data keys"
                results.error(f"{problem}; {_ONE_FILE}{otherwise}", self._at(item, path))
                return False
        return True

    def _check_selector(self, item: KubeObject, metadata: Metadata, results: Results) -> None:
        for leaf in item.leaves():
            is_clear = leaf.path[0] != "sops" and leaf.value not in (None, "") and not is_ciphertext(leaf.value)
            if is_clear and metadata.selector.encrypts(keys_of(leaf.path)):
                problem = f"this value is clear, though {metadata.selector.name} has it encrypted, so decrypting fails"
                results.error(f"{problem}; set it with `sops edit`, and by no patch", self._at(item, leaf.path))

    def _is_built_by_flux(self, item: KubeObject) -> bool:
        """Flux decrypts patch files and a secretGenerator's files first, but not if a build's output is stored."""
        return bool(self._sources.build_of(item)) and not self._step.caller.honours_paths

    def _as_written(self, item: KubeObject, path: KeyPath) -> KubeObject | None:
        """The document of its source files that has this field."""
        sources, file = self._sources.of(item), os.path.normpath(self._sources.file_of(item))
        key = file if file in sources.names else sources
        if key not in self._documents:
            names = [file] if key is file else list(sources.names)
            found = (document for name in names for document in self._files.objects_in(name))
            self._documents[key] = Documents(found)
        return self._documents[key].source_of(item, path)

    def _at(self, item: KubeObject, path: KeyPath = ()) -> Location:
        """The field's place in its source file. `krmkit check` finds that by itself, if it can name the item."""
        is_placed = self._step.run.repository or (item.source and not self._sources.build_of(item))
        written = None if is_placed and not is_ciphertext(item.kind) else self._as_written(item, path)
        return location_of((item if written is None else written).at(*path))


def _wrapped_keys(metadata: Metadata) -> set[str]:
    """The data key as it is encrypted for each recipient. A copy of a file keeps these."""
    return {key.fields["enc"] for group in metadata.groups for key in group}

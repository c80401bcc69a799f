"""Refuses an object that a build has left encrypted in a way that nothing can open.

Flux decrypts patches and generators' files before it builds. A build without a key cannot.
"""

from krm_sdk import KrmError, KubeObject
from krmkit.sops import is_ciphertext
from krmkit.sops.formats.file import keys_of
from krmkit.sops.objects import Encrypted, find_encrypted, is_left_encrypted
from krmkit.sops.selector import Selector, selectors_in
from krmkit.sops.source_files import SourceFiles

from .builds import Build

_WAYS_OUT = "or decrypt it here, with a DecryptSops step"


class EncryptedSources:
    def __init__(self, build: Build) -> None:
        self._files = SourceFiles(whole=False)
        for file in build.files:
            self._files.add_file(file, None)

    def require_it_opens(self, item: KubeObject) -> None:
        if is_left_encrypted(item) or (found := find_encrypted(item)) is None:
            return
        if found.has_block:
            self._require_one_key(found)
            self._require_selector_fits(found)
        elif names := self._names([*found.ciphertexts.values(), *found.env_ciphertexts.values()]):
            problem = f"it has encrypted values from {names}, but no sops block to open them with"
            # A step would refuse values that have left their Secret.
            other = _WAYS_OUT if item.kind == "Secret" else "or keep those values in a Secret"
            raise KrmError(f"{problem}; write it as an encrypted manifest, {other}", item)

    def _require_one_key(self, found: Encrypted) -> None:
        own = self._data_keys(found.mac)
        for path, ciphertext in found.ciphertexts.items():
            if own and (keys := self._data_keys(ciphertext)) and keys.isdisjoint(own):
                files = f"{self._names([ciphertext])} and {self._names([found.mac])}"
                problem = f"it joins values from {files}, which have different data keys, so nothing can decrypt it"
                raise KrmError(
                    f"{problem}; put all its values in one encrypted file, {_WAYS_OUT}", found.item.at(*path)
                )

    def _require_selector_fits(self, found: Encrypted) -> None:
        """sops decrypts just the values that the block's selector covers, and fails on a clear one among them."""
        item, origin = found.item, self._names([found.mac])
        advice = f"put all its values in one encrypted file, {_WAYS_OUT}"
        selector, *others = selectors_in(item.get_map("sops")) or [Selector()]
        if others:
            problem = f"its sops block joins {others[0].name} and {selector.name}, from {origin} and another file"
            raise KrmError(f"{problem}, so nothing can decrypt it; {advice}", item.at("sops"))
        # Helm keeps comments, and kustomize drops them.
        if selector.reads_comments and any(view.line_comment() or view.head_comment() for view in item.walk()):
            return
        for leaf in item.leaves():
            if leaf.path[0] == "sops" or leaf.value in ("", None):
                continue
            is_covered = selector.encrypts(() if selector.reads_comments else keys_of(leaf.path))
            if is_covered and leaf.path not in found.ciphertexts:
                problem = f"this value is in the clear, but the sops block from {origin} covers it"
                raise KrmError(f"{problem}, so nothing can decrypt the object; {advice}", item.at(*leaf.path))
            if not is_covered and is_ciphertext(leaf.text):
                problem = f"after the build, the {selector.name} from {origin} no longer covers this value"
                fix = f"select by key, as with encrypted_regex, {_WAYS_OUT}"
                raise KrmError(f"{problem}, so it would stay encrypted; {fix}", item.at(*leaf.path))

    def _data_keys(self, ciphertext: str) -> set[str]:
        """The data key of each file that has it, as encrypted for each recipient."""
        files = (occurrence.file for occurrence in self._files.find(ciphertext))
        return {key.fields["enc"] for file in files for group in file.metadata.groups for key in group}

    def _names(self, ciphertexts: list[str]) -> str:
        return ", ".join(sorted({file.name for text in ciphertexts for file in self._files.holders(text)}))

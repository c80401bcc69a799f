"""Makes the Secrets of `spec.secrets` from encrypted files of any format."""

import os
import re
from typing import Any, NamedTuple

from krm_sdk import KrmError, KubeObject, Results
from krmkit.encoded import is_utf8, to_base64, to_text
from krmkit.kube.cluster_labels import CLUSTER_LABELS
from krmkit.kube.key_path import KeyPath
from krmkit.kube.kustomization import BEHAVIOR, NEEDS_HASH
from krmkit.sops.formats.file import SopsFile
from krmkit.steps.engine.step import Step

from .keys.opener import Opener
from .named_files import NamedFiles
from .spec import KsopsSecret, Secret

_KEY = re.compile(r"(?!\.\.?\Z|\.\.)[\w.-]{1,253}", re.ASCII)


class _Part(NamedTuple):
    """One file of a Secret, and the setting that lists it."""

    setting: str
    key: str
    file: SopsFile
    place: KeyPath


class SecretGenerator:
    def __init__(self, step: Step, files: NamedFiles, opener: Opener, results: Results) -> None:
        self._step = step
        self._files = files
        self._opener = opener
        self._results = results

    def for_this_cluster(self, secrets: list[Secret]) -> list[KubeObject]:
        with_parts = [(secrets[number], self._parts(secrets[number], number)) for number in self._numbers(secrets)]
        self._opener.prepare(part.file for _, parts in with_parts for part in parts)
        made = []
        for secret, parts in with_parts:
            with self._results.collecting():
                made.append(self._secret(secret, parts))
                made[-1].sensitive = True
        return self._step.share(made)

    def _numbers(self, secrets: list[Secret]) -> list[int]:
        """Return the numbers of the Secrets that no label gives to another cluster of the fleet."""
        cache, run = self._step.cache, self._step.run
        if SecretGenerator not in cache:
            clusters = {definition.name for definition in run.fleet}
            cache[SecretGenerator] = {}
            for number, secret in enumerate(secrets):
                owner = secret.labels.get(CLUSTER_LABELS[0])
                cache[SecretGenerator].setdefault(owner if owner in clusters else None, []).append(number)
        return sorted(number for owner in {None, run.cluster} for number in cache[SecretGenerator].get(owner, ()))

    def _parts(self, secret: Secret, number: int) -> list[_Part]:
        binary_files = secret.binary_files if isinstance(secret, KsopsSecret) else []
        parts = []
        # In rising precedence: ksops puts binary files in `data`, which `stringData` overrides.
        for setting, entries in (("binaryFiles", binary_files), ("files", secret.files), ("envs", secret.envs)):
            for index, entry in enumerate(entries):
                place = (*secret.place(number), setting, index)
                key, equals, path = ("", "", "") if setting == "envs" else entry.partition("=")
                for named in self._files.find(path if equals else entry, place, self._results):
                    if file := self._files.read(named, self._results):
                        parts.append(_Part(setting, key if equals else os.path.basename(named.path), file, place))
        return parts

    def _secret(self, secret: Secret, parts: list[_Part]) -> KubeObject:
        is_ksops = isinstance(secret, KsopsSecret)
        contents: dict[str, bytes] = {}
        encoded = set()
        for part in parts:
            with self._results.collecting():
                for key, content in self._entries(part, shell_quotes=is_ksops).items():
                    # The two other tools let a later file win.
                    if key in contents and type(secret) is Secret:
                        at = self._step.at(*part.place)
                        raise KrmError(f"the key {key} is given twice", at, advice="remove or rename one")
                    contents[key] = content
                    if not is_ksops or part.setting == "binaryFiles" or not is_utf8(to_text(content)):
                        encoded.add(key)
        annotations = dict(secret.annotations)
        annotations |= {} if secret.disable_name_suffix_hash else {NEEDS_HASH: "true"}
        annotations |= {} if secret.behavior == "create" else {BEHAVIOR: secret.behavior}
        metadata = {"name": secret.name, "namespace": secret.namespace, "labels": secret.labels}
        fields = {
            "metadata": _filled(metadata | {"annotations": annotations}),
            "type": secret.type,
            "data": {key: to_base64(contents[key]) for key in sorted(encoded)},
            "stringData": {key: contents[key].decode() for key in sorted(contents.keys() - encoded)},
        }
        return KubeObject({"apiVersion": "v1", "kind": "Secret"} | _filled(fields))

    def _entries(self, part: _Part, *, shell_quotes: bool) -> dict[str, bytes]:
        content = self._opener.plaintext(part.file)
        rule = "a Secret's key has only letters, digits, '-', '_' and '.'"
        if part.setting != "envs":
            if not _KEY.fullmatch(part.key):
                at = self._step.at(*part.place)
                raise KrmError(f"{part.key!r} cannot be a key: {rule}", at, advice="give one, as KEY=PATH")
            return {part.key: content}
        from .env_files import read_env

        entries = read_env(content, part.file, shell_quotes=shell_quotes)
        for number, key in enumerate(entries, 1):
            if not _KEY.fullmatch(key):
                raise KrmError(f"entry {number} cannot be a key: {rule}", part.file.at, advice="rename it")
        return entries


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}

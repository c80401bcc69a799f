"""Makes objects from the files that a step names."""

import os
import re
from itertools import chain
from typing import Any, NamedTuple

from krm_sdk import KrmError, KubeObject, Location, Results, parse_objects
from krmkit.encoded import is_utf8, to_base64, to_text
from krmkit.engine.step import Step
from krmkit.root import Root
from krmkit.sops.formats import decode, read_file
from krmkit.sops.formats.file import MAX_FILE_BYTES, SopsFile
from krmkit.sops.formats.yaml_file import YamlFile

from .keys.opener import Opener
from .placing import BEHAVIOR, NEEDS_HASH
from .plaintext import require_strings
from .spec import KsopsSecret, Secret, Spec

_KEY = re.compile(r"(?!\.\.?\Z|\.\.)[\w.-]{1,253}", re.ASCII)
# Each object with its file, and its number there.
_Manifests = dict[KubeObject, tuple[SopsFile, int]]


class _Part(NamedTuple):
    """One file of a Secret, and the setting that lists it."""

    setting: str
    key: str
    file: SopsFile
    at: Location


class Generator:
    """Reads each file, and makes each pattern's objects, once for all the clusters of a fleet."""

    def __init__(self, step: Step, opener: Opener, results: Results) -> None:
        self._step = step
        self._opener = opener
        self._results = results
        self._root = Root(step.directory)
        self._files: dict[str, SopsFile] = step.cache.setdefault(SopsFile, {})
        self._manifests: dict[str, _Manifests] = step.cache.setdefault(_Manifests, {})

    def generate(self, spec: Spec) -> list[KubeObject]:
        patterns: dict[str, list[SopsFile]] = {}
        for number, written in enumerate(spec.files):
            with self._results.collecting():
                pattern = self._expand(written, "files", number)
                patterns[pattern] = [] if pattern in self._manifests else self._read(pattern, "files", number)
        secrets = [(secret, self._parts(secret, number)) for number, secret in enumerate(spec.secrets)]
        self._opener.prepare(chain(*patterns.values(), (part.file for _, parts in secrets for part in parts)))
        is_whole = not self._results.failed
        chosen: dict[tuple[SopsFile, int], KubeObject] = {}
        for pattern, files in patterns.items():
            manifests = self._objects_of(pattern, files, is_whole)
            chosen |= {manifests[item]: item for item in self._step.share(manifests)}
        made = [item.copy() for item in chosen.values()]
        for secret, parts in secrets:
            with self._results.collecting():
                made += self._step.share([self._secret(secret, parts)])
        for item in made:
            item.sensitive = True
        return made

    def _expand(self, text: str, *setting: str | int) -> str:
        return self._step.expand(text, self._step.at(*setting)) if "{" in text else text

    def _read(self, pattern: str, *setting: str | int) -> list[SopsFile]:
        at = self._step.at(*setting)
        files = []
        for path in self._root.glob(self._step.directory, pattern, at):
            with self._results.collecting():
                real = self._root.resolve(path, at)
                if real not in self._files:
                    text = decode(self._root.read(path, at, limit=MAX_FILE_BYTES))
                    self._files[real] = read_file(text, Location(file=path), path)
                files.append(self._files[real])
        return files

    def _objects_of(self, pattern: str, files: list[SopsFile], is_whole: bool) -> _Manifests:
        """Unless all were read, the next cluster meets the errors again."""
        manifests = self._manifests.get(pattern)
        if manifests is None:
            manifests, problems = {}, Results()
            for file in files:
                with problems.collecting():
                    for number, item in enumerate(self._objects(file)):
                        item.sensitive = True
                        manifests[item] = file, number
            self._results += problems
            if is_whole and not problems.failed:
                self._manifests[pattern] = manifests
        return manifests

    def _objects(self, file: SopsFile) -> list[KubeObject]:
        opened = self._opener.open(file)
        advice = "to put the file in a Secret, list it under spec.secrets"
        try:
            if isinstance(file, YamlFile):
                objects = [item for item in file.objects(opened) if item.has("kind") or item.keys()]
            else:
                objects = [_in_block_style(item) for item in parse_objects(file.plaintext(opened))]
        except KrmError:
            # The parser's message could quote the plaintext.
            raise KrmError(f"its content is not a manifest; {advice}", file.at) from None
        if not all(item.kind and item.api_version for item in objects):
            raise KrmError(f"a document has no apiVersion or no kind; {advice}", file.at)
        has_other_types = not isinstance(file, YamlFile) or not all(isinstance(v, str) for v in opened.values.values())
        for item in objects:
            item.source = file.at.file
            leaves = item.leaves() if has_other_types else []
            require_strings(item, [leaf.path for leaf in leaves if isinstance(leaf.value, int | float)])
        return objects

    def _parts(self, secret: Secret, number: int) -> list[_Part]:
        binary_files = secret.binary_files if isinstance(secret, KsopsSecret) else []
        parts = []
        for setting, entries in (("files", secret.files), ("binaryFiles", binary_files), ("envs", secret.envs)):
            for index, entry in enumerate(entries):
                place = (*secret.place(number), setting, index)
                key, equals, path = ("", "", "") if setting == "envs" else entry.partition("=")
                with self._results.collecting():
                    for file in self._read(self._expand(path if equals else entry, *place), *place):
                        name = key if equals else os.path.basename(file.at.file)
                        parts.append(_Part(setting, name, file, self._step.at(*place)))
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
                        raise KrmError(f"the key {key} is given twice; remove or rename one", part.at)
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
                raise KrmError(f"{part.key!r} cannot be a key: {rule}; give one, as KEY=PATH", part.at)
            return {part.key: content}
        from .env_files import read_env

        entries = read_env(content, part.file, shell_quotes=shell_quotes)
        for number, key in enumerate(entries, 1):
            if not _KEY.fullmatch(key):
                raise KrmError(f"entry {number} cannot be a key: {rule}; rename it", part.file.at)
        return entries


def _in_block_style(item: KubeObject) -> KubeObject:
    """JSON is written anew. YAML that was encrypted as a binary file stays as it is written."""
    return KubeObject(item.get()) if item.to_yaml().lstrip().startswith("{") else item


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}

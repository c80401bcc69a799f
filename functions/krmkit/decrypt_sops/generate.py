"""Makes objects from the files that a step names."""

import os
import re
from typing import Any, NamedTuple

from krm_sdk import KrmError, KubeObject, Location, ResourceList, parse_objects
from krmkit.encoded import is_utf8, to_base64, to_text
from krmkit.engine.step import Step
from krmkit.kube.cluster_labels import CLUSTER_LABELS
from krmkit.sops.formats import read_file
from krmkit.sops.formats.file import SopsFile
from krmkit.sops.formats.yaml_file import YamlFile

from .keys.opener import Opener
from .placing import BEHAVIOR, NEEDS_HASH
from .root import Root
from .spec import KsopsSecret, Secret, Spec

_KEY = re.compile(r"(?!\.\.?\Z|\.\.)[\w.-]{1,253}", re.ASCII)


class _Part(NamedTuple):
    """One file of a Secret, and the setting that lists it."""

    setting: str
    key: str
    file: SopsFile
    at: Location


class Generator:
    def __init__(self, report: ResourceList, step: Step, opener: Opener) -> None:
        self._report = report
        self._step = step
        self._opener = opener
        self._root = Root(step.directory)
        self._files: dict[str, SopsFile] = {}

    def generate(self, spec: Spec) -> list[KubeObject]:
        manifests = []
        for number, pattern in enumerate(spec.files):
            manifests += self._read(pattern, self._step.at("files", number))
        secrets = [(secret, self._parts(secret, number)) for number, secret in enumerate(spec.secrets)]
        self._opener.prepare(self._files.values())
        made: list[KubeObject] = []
        for file in dict.fromkeys(manifests):
            with self._report.collecting():
                made += self._manifests(file)
        for secret, parts in secrets:
            with self._report.collecting():
                made.append(self._secret(secret, parts))
        for each in made:
            each.sensitive = True
        return [each for each in made if self._is_for_this_cluster(each)]

    def _read(self, pattern: str, at: Location) -> list[SopsFile]:
        files = []
        with self._report.collecting():
            for path in self._root.glob(self._step.directory, self._step.expand(pattern, at), at):
                with self._report.collecting():
                    real = self._root.resolve(path, at)
                    if real not in self._files:
                        self._files[real] = read_file(self._root.read(path, at), Location(file=path), path)
                    files.append(self._files[real])
        return files

    def _manifests(self, file: SopsFile) -> list[KubeObject]:
        opened = self._opener.open(file)
        advice = "to put the file in a Secret, list it under spec.secrets"
        if isinstance(file, YamlFile):
            objects = [each for each in file.objects(opened) if each.has("kind") or each.keys()]
        else:
            try:
                objects = [KubeObject(each.get()) for each in parse_objects(file.plaintext(opened))]
            except KrmError:
                # The parser's message could quote the plaintext.
                raise KrmError(f"its content is not a manifest; {advice}", file.at) from None
        if not all(each.kind and each.api_version for each in objects):
            raise KrmError(f"a document has no apiVersion or no kind; {advice}", file.at)
        for each in objects:
            each.source = file.at.file
        return objects

    def _is_for_this_cluster(self, made: KubeObject) -> bool:
        cluster = self._step.run.cluster
        return cluster is None or all(made.label(label) in (None, cluster) for label in CLUSTER_LABELS)

    def _parts(self, secret: Secret, number: int) -> list[_Part]:
        binary_files = secret.binary_files if isinstance(secret, KsopsSecret) else []
        parts = []
        for setting, entries in (("files", secret.files), ("binaryFiles", binary_files), ("envs", secret.envs)):
            for index, entry in enumerate(entries):
                at = self._step.at(*secret.place(number), setting, index)
                key, equals, path = ("", "", "") if setting == "envs" else entry.partition("=")
                for file in self._read(path if equals else entry, at):
                    parts.append(_Part(setting, key if equals else os.path.basename(file.at.file), file, at))
        return parts

    def _secret(self, secret: Secret, parts: list[_Part]) -> KubeObject:
        is_ksops = isinstance(secret, KsopsSecret)
        contents: dict[str, bytes] = {}
        encoded = set()
        for part in parts:
            with self._report.collecting():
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
        content = part.file.plaintext(self._opener.open(part.file))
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


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}

"""The ways of verifying that need no source file."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from krm_sdk import KrmError, KubeObject, Results
from krmkit.kube.key_path import KeyPath
from krmkit.sops.formats import check_size, read_file
from krmkit.sops.formats.file import Altered, SopsFile, keys_of
from krmkit.sops.formats.yaml_file import YamlFile
from krmkit.sops.metadata import read_metadata
from krmkit.sops.objects import ENV_METADATA, Encrypted
from krmkit.sops.selector import Selector
from krmkit.sops.values import Comment, Value, is_comment

from .keys.opener import Opener
from .plaintext import Plaintext

# What kpt and kustomize add to the items that they hand over. Any other annotation is the file's, and is in its MAC.
_ADDED_ANNOTATIONS = {
    *(f"internal.config.kubernetes.io/{name}" for name in ("path", "index", "id", "seqindent", "package-path")),
    *("config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id", "kustomize.config.k8s.io/id"),
    *("internal.config.kubernetes.io/annotations-migration-resource-id", "internal.config.k8s.io/kpt-resource-id"),
}
FROM_HELM = "if Helm put it there, use `krmkit render CHART --enable-helm --helm-values FILE`"
_ALTERED_OR_REWRITTEN = (
    "the MAC does not match, and its source file was not found. "
    "Either it was altered, or a tool such as kustomize has rewritten it"
)


class _Group(NamedTuple):
    """Items that stand for one file."""

    file: SopsFile
    # For each of the file's entries, the item and the path that get its plaintext.
    places: list[tuple[KubeObject, KeyPath]]
    members: list[Encrypted]

    def plaintexts(self, opener: Opener) -> Iterator[tuple[Encrypted, Plaintext]]:
        values: dict[KubeObject, dict[KeyPath, Value]] = {item: {} for item, _ in self.places}
        for number, value in opener.open(self.file).values.items():
            item, path = self.places[number]
            values[item][path] = value
        for encrypted in self.members:
            own = values.get(encrypted.item, {})
            if encrypted.env and not encrypted.has_block and not encrypted.ciphertexts:
                yield encrypted, Plaintext(env={str(path[0]): value for path, value in own.items()})
            else:
                listed = (path for path, text in encrypted.ciphertexts.items() if _is_listed_comment(path, text))
                yield encrypted, Plaintext(dict.fromkeys(listed, Comment()) | own)


class AsWritten:
    """Verifies items as they stand: those of one path as a whole file, and in a stream those of one `sops` block."""

    def __init__(self, opener: Opener, items: list[KubeObject], unreachable: Callable[[str, KubeObject], KrmError]):
        self._opener = opener
        self._items = items
        self._unreachable = unreachable

    def decrypt(self, found: list[Encrypted], results: Results) -> Iterator[tuple[Encrypted, Plaintext]]:
        by_item = {encrypted.item: encrypted for encrypted in found}
        groups = []
        for items in self._files(by_item):
            with results.collecting():
                groups.append(self._group(items, [by_item[item] for item in items if item in by_item]))
        self._opener.prepare(group.file for group in groups)
        for group in groups:
            with results.collecting():
                try:
                    yield from group.plaintexts(self._opener)
                except Altered:
                    raise self._unreachable(_ALTERED_OR_REWRITTEN, group.members[0].item) from None

    def _files(self, by_item: dict[KubeObject, Encrypted]) -> list[list[KubeObject]]:
        """The items of each file, in the order that they had there."""
        paths = {item.path for item, encrypted in by_item.items() if encrypted.has_block and not item.source}
        files: dict[object, list[KubeObject]] = {}
        for item in self._items:
            if not item.source and item.path and item.path in paths:
                files.setdefault(item.path, []).append(item)
            elif item in by_item:
                files.setdefault((item.source, by_item[item].mac) if by_item[item].has_block else item, []).append(item)
        return [sorted(items, key=lambda item: item.index or 0) for items in files.values()]

    def _group(self, items: list[KubeObject], members: list[Encrypted]) -> _Group:
        if any(encrypted.has_block for encrypted in members):
            check_size(sum(len(item.to_yaml()) for item in items), items[0])
            file: SopsFile = YamlFile([_as_in_its_file(item) for item in items], items[0])
            return _Group(file, [(items[entry.document], entry.path) for entry in file.entries], members)
        if not members[0].macs or members[0].ciphertexts:
            raise _without_metadata(members[0])
        file = _env_file(members[0])
        return _Group(file, [(items[0], entry.path) for entry in file.entries], members)


class WithoutMac:
    """For `mac: skip`: decrypts each ciphertext by the item's own metadata.

    The selector says nothing by now, since kustomize may have added clear fields and dropped comments.
    """

    def __init__(self, opener: Opener) -> None:
        self._opener = opener

    def decrypt(self, found: list[Encrypted], results: Results) -> Iterator[tuple[Encrypted, Plaintext]]:
        groups = []
        for encrypted in found:
            with results.collecting():
                groups.append(self._group(encrypted))
        self._opener.prepare(group.file for group in groups)
        for group in groups:
            with results.collecting():
                yield from group.plaintexts(self._opener)

    def _group(self, encrypted: Encrypted) -> _Group:
        item = encrypted.item
        if encrypted.has_block:
            metadata = read_metadata(item.get("sops"), item)
            found = {path: text for path, text in encrypted.ciphertexts.items() if not _is_listed_comment(path, text)}
        elif ENV_METADATA + "mac" in encrypted.env and not encrypted.ciphertexts:
            metadata = _env_file(encrypted).metadata
            found = {(key,): text for key, text in encrypted.env_ciphertexts.items()}
        else:
            raise _without_metadata(encrypted)
        block = metadata._replace(selector=Selector("encrypted_regex", "^")).to_block()
        first, *others = [_nested(keys_of(path), text) for path, text in found.items()] or [{}]
        file = YamlFile([KubeObject(first | {"sops": block}), *map(KubeObject, others)], item.location)
        return _Group(file, [(item, path) for path in found], [encrypted])


class FilesInside:
    """Verifies each encrypted file in a Secret's data whole."""

    def __init__(self, opener: Opener) -> None:
        self._opener = opener

    def decrypt(self, found: list[Encrypted], results: Results) -> Iterator[tuple[Encrypted, Plaintext]]:
        holders = []
        for encrypted in found:
            with results.collecting():
                at = encrypted.item.at
                files = {path: read_file(text, at(*path).location) for path, text in encrypted.files.items()}
                holders.append((encrypted, files))
        self._opener.prepare(file for _, files in holders for file in files.values())
        for encrypted, files in holders:
            with results.collecting():
                yield encrypted, Plaintext(files={path: self._opener.plaintext(file) for path, file in files.items()})


def _without_metadata(encrypted: Encrypted) -> KrmError:
    path = next(iter([*encrypted.ciphertexts, *(("data", key) for key in encrypted.env_ciphertexts)]), ())
    problem = "this value is encrypted, but has no sops metadata and no source file"
    advice = "otherwise restore its sops block, or keep its encrypted file in the kustomization, under KRMKIT_ROOT"
    return KrmError(problem, encrypted.item.at(*path), advice=f"{FROM_HELM}; {advice}")


def _as_in_its_file(item: KubeObject) -> KubeObject:
    added = _ADDED_ANNOTATIONS.intersection(item.annotations) if item.may_contain("config.k") else ()
    twin = item.copy() if added else item
    for name in added:
        twin.remove_annotation(name)
    return twin


def _is_listed_comment(path: KeyPath, text: str) -> bool:
    return is_comment(text) and isinstance(path[-1], int)


def _env_file(secret: Encrypted) -> SopsFile:
    from krmkit.sops.formats.dotenv_file import DotenvFile, unescape

    return DotenvFile([(key, unescape(text)) for key, text in secret.env.items()], secret.item.location)


def _nested(keys: tuple[str, ...], value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value

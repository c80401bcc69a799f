"""Decrypts and verifies items whose source files are not at hand."""

from collections.abc import Iterator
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

from .by_source_files import BySourceFiles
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
    """Items that together stand for one encrypted file."""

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


def decrypt_as_written(
    found: list[Encrypted], items: list[KubeObject], opener: Opener, sources: BySourceFiles, results: Results
) -> Iterator[tuple[Encrypted, Plaintext]]:
    """Yield each item's plaintext, verified by the `sops` block that it carries."""
    by_item = {encrypted.item: encrypted for encrypted in found}
    groups = []
    for members in _by_file(items, by_item) if opener.verify else ([item] for item in by_item):
        with results.collecting():
            encrypted = [by_item[item] for item in members if item in by_item]
            groups.append(_whole_file(members, encrypted) if opener.verify else _without_mac(encrypted[0]))
    opener.prepare(group.file for group in groups)
    for group in groups:
        with results.collecting():
            try:
                yield from group.plaintexts(opener)
            except Altered:
                if not opener.verify:
                    raise
                raise sources.unreachable(_ALTERED_OR_REWRITTEN, group.members[0].item) from None


def decrypt_files_inside(
    found: list[Encrypted], opener: Opener, results: Results
) -> Iterator[tuple[Encrypted, Plaintext]]:
    """Yield the plaintext of the encrypted files in each Secret's data, each verified whole."""
    holders = []
    for encrypted in found:
        with results.collecting():
            at = encrypted.item.at
            files = {path: read_file(text, at(*path).location) for path, text in encrypted.files.items()}
            holders.append((encrypted, files))
    opener.prepare(file for _, files in holders for file in files.values())
    for encrypted, files in holders:
        with results.collecting():
            yield encrypted, Plaintext(files={path: opener.plaintext(file) for path, file in files.items()})


def _by_file(items: list[KubeObject], by_item: dict[KubeObject, Encrypted]) -> list[list[KubeObject]]:
    """Return the items of each file in their order: those of one path, or in a stream those of one `sops` block."""
    paths = {item.path for item, encrypted in by_item.items() if encrypted.has_block and not item.source}
    files: dict[object, list[KubeObject]] = {}
    for item in items:
        if not item.source and item.path and item.path in paths:
            files.setdefault(item.path, []).append(item)
        elif item in by_item:
            files.setdefault((item.source, by_item[item].mac) if by_item[item].has_block else item, []).append(item)
    return [sorted(members, key=lambda item: item.index or 0) for members in files.values()]


def _whole_file(items: list[KubeObject], members: list[Encrypted]) -> _Group:
    if any(encrypted.has_block for encrypted in members):
        check_size(sum(len(item.to_yaml()) for item in items), items[0])
        file: SopsFile = YamlFile([_as_in_its_file(item) for item in items], items[0])
        return _Group(file, [(items[entry.document], entry.path) for entry in file.entries], members)
    if not members[0].macs or members[0].ciphertexts:
        raise _without_metadata(members[0])
    file = _env_file(members[0])
    return _Group(file, [(items[0], entry.path) for entry in file.entries], members)


def _without_mac(encrypted: Encrypted) -> _Group:
    """Return a file of only the item's ciphertexts, for `mac: skip`.

    The selector says nothing by now, since kustomize may have added clear fields and dropped comments.
    """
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

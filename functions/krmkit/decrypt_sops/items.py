"""Decrypts the items of the list: as they stand if their MAC allows, and else by their source files."""

from typing import Any, NamedTuple

from krm_sdk import KrmError, KubeObject, ResourceList
from krmkit.encoded import is_utf8, to_base64, to_text
from krmkit.sops.formats import check_size, read_file
from krmkit.sops.formats.file import Altered, Entry, Opened, Path, SopsFile, keys_of
from krmkit.sops.formats.yaml_file import YamlFile
from krmkit.sops.metadata import read_metadata
from krmkit.sops.objects import ENV_METADATA, LEAVE_ENCRYPTED, Encrypted, find_ciphertext, is_left_encrypted
from krmkit.sops.selector import Selector
from krmkit.sops.values import Comment, Value, is_comment

from .encrypted import put_plaintext
from .keys.opener import Opener
from .tracing import Tracer

# An encrypted Secret may hold an encrypted file, which may hold another.
_MOST_LAYERS = 5
_STRAY = (
    "this text has ciphertext inside it but no sops metadata, so it cannot be decrypted; restore the file, "
    f"remove what splices the value in, or annotate the object with `{LEAVE_ENCRYPTED}: disabled`"
)


class _Group(NamedTuple):
    """Items that stand for one file. `paths` leads from its entries to theirs."""

    file: SopsFile
    members: list[Encrypted]
    paths: list[tuple[int, Path]]
    is_env: bool = False


def find_all(items: list[KubeObject], report: ResourceList) -> list[Encrypted]:
    found: list[Encrypted] = []
    for item in items:
        with report.collecting():
            found += filter(None, [None if is_left_encrypted(item) else find_ciphertext(item)])
    return found


class Decryption:
    def __init__(self, report: ResourceList, opener: Opener, tracer: Tracer) -> None:
        self._report = report
        self._opener = opener
        self._tracer = tracer
        self._done: dict[KubeObject, KubeObject] = {}

    def decrypt(self, items: list[KubeObject], *, verified: bool = False) -> dict[KubeObject, KubeObject]:
        """Each item that was encrypted, with what takes its place: nearly always itself.

        What has come out of a file is `verified`, and may quote ciphertext as it likes.
        """
        originals: dict[KubeObject, KubeObject] = {}
        outcome: dict[KubeObject, KubeObject] = {}
        for layer in range(_MOST_LAYERS):
            self._done = {}
            found = find_all(items, self._report)
            if layer == 0 and not verified:
                self._refuse_strays(found)
            self._peel([each for each in found if each.is_encrypted])
            for old, new in self._done.items():
                originals[new] = originals.get(old, old)
                outcome[originals[new]] = new
            items = list(self._done.values())
        for encrypted in find_all(items, self._report):
            if encrypted.is_encrypted:
                self._report.error(f"encrypted more than {_MOST_LAYERS} times over, which is the limit", encrypted.item)
        return outcome

    def _refuse_strays(self, found: list[Encrypted]) -> None:
        """Outside a Secret's data, ciphertext that no source file has may be only a quotation."""
        for each in found:
            item = each.item
            for path, ciphertexts in each.spliced.items():
                with self._report.collecting():
                    is_data = item.is_kind("Secret", group="") and path[0] in ("data", "stringData")
                    if is_data or any(map(self._tracer.is_known, ciphertexts)):
                        raise KrmError(_STRAY, item.at(*path))

    def _peel(self, found: list[Encrypted]) -> None:
        traced, as_written, holders = [], [], []
        for each in found:
            with self._report.collecting():
                if not (each.has_block or each.env or each.ciphertexts):
                    holders.append(each)
                elif self._tracer.is_rewritten(each.item) and self._tracer.has_sources(each):
                    traced.append(each)
                else:
                    as_written.append(each)
        self._by_sources(traced + self._as_written(as_written))
        self._files_inside(holders)

    def _by_sources(self, found: list[Encrypted]) -> None:
        self._opener.prepare(file for each in found for file in self._tracer.new_files(each))
        for each in found:
            with self._report.collecting():
                self._done[each.item] = put_plaintext(each, *self._tracer.plaintext(each))

    def _as_written(self, found: list[Encrypted]) -> list[Encrypted]:
        """Returns those that fail as they stand, but have a source file to go by."""
        groups, doubtful = [], []
        for members in _by_block(found) if self._opener.verify else ([each] for each in found):
            with self._report.collecting():
                if members[0].has_block or ENV_METADATA + "mac" in members[0].env:
                    groups.append(_whole(members) if self._opener.verify else _ciphertext_only(members[0]))
                else:
                    doubtful.append((members, "it has encrypted values, but no sops metadata and no source file"))
        self._opener.prepare(group.file for group in groups)
        for group in groups:
            with self._report.collecting():
                try:
                    self._fill(group, self._opener.open(group.file))
                except Altered:
                    if not self._opener.verify and not self._tracer.has_sources(group.members[0]):
                        raise
                    problem = "the MAC does not match, and its source file was not found. Either it was altered"
                    doubtful.append((group.members, f"{problem}, or a tool such as kustomize has rewritten it"))
        traced = []
        for members, problem in doubtful:
            for each in members:
                with self._report.collecting():
                    if not self._tracer.has_sources(each):
                        raise self._tracer.unreachable(problem, each.item)
                    traced.append(each)
        return traced

    def _fill(self, group: _Group, opened: Opened) -> None:
        values: list[dict[Path, Value]] = [{} for _ in group.members]
        for number, value in opened.values.items():
            member, path = group.paths[number]
            values[member][path] = value
        for each, own in zip(group.members, values, strict=True):
            if group.is_env:
                env = {str(path[0]): value for path, value in own.items()}
                self._done[each.item] = put_plaintext(each, {}, env)
                continue
            comments = {path: Comment() for path, text in each.ciphertexts.items() if _is_listed_comment(path, text)}
            self._done[each.item] = put_plaintext(each._replace(env={}), comments | own, {})

    def _files_inside(self, holders: list[Encrypted]) -> None:
        files: dict[KubeObject, dict[Path, SopsFile]] = {}
        for each in holders:
            with self._report.collecting():
                item = each.item
                files[item] = {path: read_file(text, item.at(*path).location) for path, text in each.files.items()}
        self._opener.prepare(file for inside in files.values() for file in inside.values())
        for item, inside in files.items():
            with self._report.collecting():
                contents = {path: file.plaintext(self._opener.open(file)) for path, file in inside.items()}
                item.sensitive = True
                for path, content in contents.items():
                    _store(item, path, content)
                self._done[item] = item


def _store(secret: KubeObject, path: Path, content: bytes) -> None:
    if path[0] == "stringData" and is_utf8(text := to_text(content)):
        secret.set(*path, value=text)
        return
    if path[0] == "stringData":
        secret.remove(*path)
    secret.set("data", path[1], value=to_base64(content))


def _is_listed_comment(path: Path, text: str) -> bool:
    return is_comment(text) and isinstance(path[-1], int)


def _by_block(found: list[Encrypted]) -> list[list[Encrypted]]:
    """The documents of one file share a `sops` block, and go in the order that they had there."""
    groups: dict[object, list[Encrypted]] = {}
    for each in found:
        item = each.item
        groups.setdefault((item.source, item.path, each.mac) if each.has_block else item, []).append(each)
    return [sorted(group, key=lambda each: each.item.index or 0) if group[1:] else group for group in groups.values()]


def _whole(members: list[Encrypted]) -> _Group:
    first = members[0]
    if not first.has_block:
        file = _env_file(first)
        return _Group(file, members, [(0, entry.path) for entry in file.entries], is_env=True)
    check_size(sum(len(each.item.to_yaml()) for each in members), first.item)
    entries = [
        Entry(number, *scalar)
        for number, each in enumerate(members)
        for scalar in each.scalars
        if not _is_bookkeeping(scalar[0])
    ]
    file = YamlFile([each.item for each in members], first.item, entries)
    return _Group(file, members, [entry[:2] for entry in entries])


def _is_bookkeeping(path: Path) -> bool:
    if len(path) != 3 or path[:2] != ("metadata", "annotations"):
        return False
    return not KubeObject({"metadata": {"annotations": {str(path[2]): ""}}}).copy(as_new=True).annotations


def _env_file(secret: Encrypted) -> SopsFile:
    from krmkit.sops.formats.dotenv_file import DotenvFile, unescape

    return DotenvFile([(key, unescape(text)) for key, text in secret.env.items()], secret.item.location)


def _ciphertext_only(each: Encrypted) -> _Group:
    """For `mac: skip`. By now the selector says nothing: kustomize has added clear fields and dropped comments."""
    at = each.item.location
    if each.has_block:
        metadata = read_metadata(each.item.get("sops"), at)
        ciphertexts = {path: text for path, text in each.ciphertexts.items() if not _is_listed_comment(path, text)}
    else:
        metadata = _env_file(each).metadata
        ciphertexts = {(key,): text for key, text in each.env_ciphertexts.items()}
    block = metadata._replace(selector=Selector("encrypted_regex", "^")).to_block()
    documents = [_nested(keys_of(path), text) for path, text in ciphertexts.items()] or [{}]
    file = YamlFile([KubeObject(documents[0] | {"sops": block}), *map(KubeObject, documents[1:])], at)
    return _Group(file, [each], [(0, path) for path in ciphertexts], is_env=not each.has_block)


def _nested(keys: tuple[str, ...], value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value

"""SOPS files in YAML: one key and one MAC over all the documents."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import msgspec

from krm_sdk import KrmError, KubeObject, Leaf, Location, View, parse_objects
from krmkit.encoded import from_base64, to_text

from .. import is_ciphertext
from ..metadata import Metadata, read_metadata
from ..values import TOKEN, Comment, Value, is_comment, mac_bytes, timestamp
from .file import Entry, Opened, Path, SopsFile, keys_of, location_of, not_encrypted
from .yaml_edit import reveal, rewrite_comments, substitute, whole_document

_LIST = re.compile(r"""kind["']?\s*:\s*["']?List\b""")
_BINARY = re.compile(r"!!binary(?: +\|[-+0-9]*)?")
_PROBE = "tagged"
# A comment's container is nearly always one of its neighbours'; this bounds the search for the rest.
_MOST_CONTAINERS = 200


def parse_documents(text: str, at: Location) -> Sequence[View]:
    try:
        if "items" not in text or not _LIST.search(text):
            return parse_objects(text, source=at.file)
        pieces = re.split(r"(?m)^(?:---|\.\.\.)(?=\s|\Z)", text if text.endswith("\n") else text + "\n")
        return [document for document in map(whole_document, pieces) if document.keys()]
    except KrmError as error:
        raise _placed(error, at) from None


def _placed(error: KrmError, at: Location) -> KrmError:
    first = error.results[0]
    return KrmError(first.message, at if at.kind else msgspec.structs.replace(at, line=first.location.line))


def scalars(document: View, leaves: list[Leaf] | None = None) -> list[tuple[Path, Value]]:
    """The document's values outside its `sops` block, as Go reads them. Give its `leaves` if they are at hand."""
    leaves = [leaf for leaf in leaves or document.leaves() if leaf.path[0] != "sops"]
    text = document.to_yaml()
    if "!!binary" not in text:
        return [(leaf.path, _value(leaf)) for leaf in leaves]
    # A leaf does not tell its tag, and the word may stand in a comment or a string. Only a real tag prefixes a value.
    probed = {leaf.path: leaf.text for leaf in whole_document(_BINARY.sub(_PROBE, text)).leaves()}

    def is_tagged(leaf: Leaf) -> bool:
        after = probed.get(leaf.path, "")
        return after.startswith(_PROBE) and after != leaf.text and "!!binary" not in leaf.text

    return [(leaf.path, _binary(leaf) if is_tagged(leaf) else _value(leaf)) for leaf in leaves]


def _value(leaf: Leaf) -> Value:
    value: Value = leaf.value
    if leaf.plain and leaf.text[4:5] == "-" and isinstance(value, str):
        return timestamp(value) or value
    return value


def _binary(leaf: Leaf) -> Value:
    try:
        return _value(leaf) if leaf.plain else to_text(from_base64(leaf.text))
    except ValueError:
        return leaf.text


class YamlFile(SopsFile):
    format = "yaml"

    def __init__(self, documents: Sequence[View], at: Location | View, entries: list[Entry] | None = None) -> None:
        """As for sops, the first document's metadata counts. Give `entries` for items, without bookkeeping."""
        self._is_items = entries is not None
        try:
            if entries is None:
                entries = [Entry(n, *each) for n, document in enumerate(documents) for each in scalars(document)]
            block = documents[0].get("sops") if documents else None
        except KrmError as error:
            raise _placed(error, location_of(at)) from None
        if block is None:
            raise not_encrypted(at)
        super().__init__(at, read_metadata(block, at), entries)
        self.documents = documents

    @cached_property
    def kinds(self) -> dict[tuple[int, Path], str]:
        """The `apiVersion` and `kind` fields, by document and path."""
        return {entry[:2]: str(entry.value) for entry in self.entries if entry.path[-1] in ("apiVersion", "kind")}

    def comments_over(self, entry: Entry) -> list[str]:
        document = self.documents[entry.document]
        paths = [entry.path[:depth] for depth in range(1, len(entry.path) + 1)]
        texts = [document.head_comment(*path) for path in paths]
        # In `- a: 1 # note` the comment is a's, not the whole item's.
        texts += [document.line_comment(*path) for path in paths if path == entry.path or isinstance(path[-1], str)]
        lines = [line for text in texts for line in text.splitlines()]
        return [line if line in self._tight_comments else f" {line}" for line in lines]

    @cached_property
    def _tight_comments(self) -> set[str]:
        """The SDK drops the space after `#`, which sops keeps and an anchored expression may name."""
        return {text.rstrip() for each in self.documents for text in re.findall(r"#(\S.*)", each.to_yaml())}

    def with_metadata(self, metadata: Metadata) -> bytes:
        texts = []
        for document in self.documents:
            twin = _copy(document, as_new=self._is_items)
            twin.set("sops", value=metadata.to_block())
            texts.append(twin.to_yaml())
        return "---\n".join(texts).encode()

    def read_printed(self, printed: bytes) -> dict[int, Value]:
        try:
            documents = parse_documents(to_text(printed), self.at)
            return self.paired([value for document in documents for _, value in scalars(document)])
        except KrmError:
            raise self._misprinted() from None

    def write(self, opened: Opened) -> bytes:
        return "---\n".join(each.to_yaml() for each in self._decrypted(opened, comments=True)).encode()

    def objects(self, opened: Opened) -> list[KubeObject]:
        """The decrypted documents, without the comments that were encrypted."""
        objects: list[KubeObject] = []
        for each in self._decrypted(opened, comments=False):
            objects += [each] if isinstance(each, KubeObject) else parse_objects(each.to_yaml(), source=self.at.file)
        return objects

    def _decrypted(self, opened: Opened, *, comments: bool) -> Iterator[View]:
        parts: list[list[tuple[Entry, Value]]] = [[] for _ in self.documents]
        for number, entry in enumerate(self.entries):
            parts[entry.document].append((entry, opened.values.get(number, entry.value)))
        for document, pairs in zip(self.documents, parts, strict=True):
            yield self._substituted(document, pairs, opened, comments) or self._edited(document, pairs)

    def _substituted(
        self, document: View, pairs: list[tuple[Entry, Value]], opened: Opened, comments: bool
    ) -> View | None:
        """The quick way, which keeps sops's layout. None unless the parser finds just the right values in it."""
        plaintexts = {str(entry.value): value for entry, value in pairs if value is not entry.value}
        text = document.to_yaml()
        containers = _containers(document, pairs) if comments and "#ENC[" in text else {}
        text = rewrite_comments(text, lambda each: opened.comment(each, containers.get(each, ())) if comments else None)
        wanted = [(keys_of(entry.path), value) for entry, value in pairs if not isinstance(value, Comment)]
        lists = {entry.path[:-1] for entry, value in pairs if isinstance(value, Comment)}
        empty = {items[-1] for path in lists if all(map(is_comment, items := document.get_list(*path)))}
        try:
            (new,) = parse_documents(substitute(text, plaintexts, empty, comments=comments), self.at)
            found = [(keys_of(path), value) for path, value in scalars(new)]
            return new if not new.has("sops") and _same(found, wanted) else None
        except (KrmError, ValueError):
            return None

    def _edited(self, document: View, pairs: list[tuple[Entry, Value]]) -> View:
        twin = _copy(document)
        reveal(twin, {entry.path: value for entry, value in pairs if value is not entry.value})
        text = without_encrypted_comments(twin.to_yaml(), twin)
        return next(iter(parse_documents(text, self.at)), twin)


def without_encrypted_comments(text: str, document: View) -> str:
    """`text` is the document's. What only looks like a comment, inside one of its strings, stays."""
    inside = "\n".join(leaf.text for leaf in document.leaves() if "#ENC[" in leaf.text)
    return rewrite_comments(text, lambda each: each if each in inside else None)


def _copy(document: View, *, as_new: bool = False) -> View:
    return document.copy(as_new=as_new) if isinstance(document, KubeObject) else whole_document(document.to_yaml())


def _same(found: list[tuple[tuple[str, ...], Value]], wanted: list[tuple[tuple[str, ...], Value]]) -> bool:
    def same(one: Value, other: Value) -> bool:
        if isinstance(other, float) and type(one) in (int, float):
            return one == other or mac_bytes(one) == mac_bytes(other)
        return type(one) is type(other) and one == other

    return len(found) == len(wanted) and all(
        place == other_place and same(one, other)
        for (place, one), (other_place, other) in zip(found, wanted, strict=True)
    )


def _containers(document: View, pairs: list[tuple[Entry, Value]]) -> dict[str, Iterator[Path]]:
    """For each encrypted comment, the paths to try as its additional data, the likeliest first."""
    paths = {str(entry.value): entry.path for entry, _ in pairs if is_ciphertext(entry.value)}
    everywhere = list(dict.fromkeys(_maps(document.get(), ())))[:_MOST_CONTAINERS]
    containers: dict[str, Iterator[Path]] = {}
    before: Path = ()
    waiting: list[str] = []
    for token in [*re.findall(TOKEN, document.to_yaml()), ""]:
        if token and token not in paths:
            waiting.append(token)
            continue
        after = paths.get(token, ())
        containers |= {each: chain(_upwards(after), _upwards(before), everywhere) for each in waiting}
        before, waiting = after, []
    return containers


def _upwards(path: Path) -> list[Path]:
    keys = keys_of(path)
    return [keys[:depth] for depth in range(len(keys), -1, -1)]


def _maps(value: object, path: Path) -> Iterator[Path]:
    if isinstance(value, dict):
        yield path
        for key, each in value.items():
            yield from _maps(each, (*path, key))
    elif isinstance(value, list):
        for each in value:
            yield from _maps(each, path)

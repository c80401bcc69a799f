"""SOPS files in YAML: one key and one MAC over all the documents."""

import re
from collections.abc import Sequence
from functools import cached_property

import msgspec

from krm_sdk import KrmError, KubeObject, Leaf, Location, View, parse_objects
from krmkit.encoded import from_base64, to_text
from krmkit.kube.key_path import KeyPath

from ..metadata import Metadata, block_of, read_metadata
from ..values import Comment, Value, is_comment, timestamp
from .file import Altered, Entry, Opened, SopsFile, location_of, not_encrypted
from .yaml_printer import ReadComment, print_document

JOINED = "if you joined it with other documents, move those to files of their own"


def parse_yaml(text: str, at: Location) -> list[KubeObject]:
    """Return the documents, with a `kind: List` left whole, since the `sops` block is the list's."""
    try:
        return parse_objects(text, source=at.file, unwrap=False)
    except KrmError as error:
        raise _placed(error, at) from None


def _placed(error: KrmError, at: Location) -> KrmError:
    first = error.results[0]
    return KrmError(first.message, at if at.kind else msgspec.structs.replace(at, line=first.location.line))


def scalars(document: View, leaves: list[Leaf] | None = None) -> list[tuple[KeyPath, Value]]:
    """Return the document's values outside its `sops` block, as Go reads them.

    Give its `leaves` if they are at hand.
    """
    has_tags = "!" in document.to_yaml()
    return [
        (leaf.path, _value(leaf, has_tags and not leaf.plain and _is_binary(document, leaf.path)))
        for leaf in leaves or document.leaves()
        if leaf.path[0] != "sops"
    ]


def _is_binary(document: View, path: KeyPath) -> bool:
    # A view finds a merged value without its merge key.
    return document.tag(*(key for key in path if key != "<<")) == "!!binary"


def _value(leaf: Leaf, is_binary: bool) -> Value:
    value: Value = leaf.value
    if is_binary:
        try:
            return to_text(from_base64(leaf.text))
        except ValueError:
            return leaf.text
    if leaf.plain and leaf.text[4:5] == "-" and isinstance(value, str):
        return timestamp(value) or value
    return value


class YamlFile(SopsFile):
    format = "yaml"

    def __init__(self, documents: Sequence[KubeObject], at: Location | View) -> None:
        """As for sops, the first document's metadata counts."""
        try:
            entries = [Entry(n, *scalar) for n, document in enumerate(documents) for scalar in scalars(document)]
            block = block_of(documents[0]) if documents else None
        except KrmError as error:
            raise _placed(error, location_of(at)) from None
        if block is None and any(document.has("sops") for document in documents):
            raise Altered("its first document has no sops metadata, so sops refuses the file", at, advice=JOINED)
        if block is None:
            raise not_encrypted(at)
        block_at = at
        if isinstance(at, Location) and at.line and not at.kind:
            block_at = msgspec.structs.replace(at, line=documents[0].location.line)
        super().__init__(at, read_metadata(block, block_at), entries)
        self.documents = documents

    @cached_property
    def kinds(self) -> dict[tuple[int, KeyPath], str]:
        """The `apiVersion` and `kind` fields, by document and path."""
        return {entry[:2]: str(entry.value) for entry in self.entries if entry.path[-1] in ("apiVersion", "kind")}

    def location(self, entry: Entry | None) -> Location:
        if self.at.kind and not isinstance(self._at, View):
            # It is a value of a Secret, so its lines are not the file's.
            return super().location(entry)
        return location_of(self.documents[entry.document].at(*entry.path) if entry else self.documents[0])

    def more_advice(self) -> str:
        return f"; {JOINED}" if len({str(document.get("sops")) for document in self.documents}) > 1 else ""

    def comments_over(self, entry: Entry) -> list[str]:
        document = self.documents[entry.document]
        paths = [entry.path[:depth] for depth in range(1, len(entry.path) + 1)]
        texts = [document.head_comment(*path) for path in paths]
        texts += [self._before_comment_items.get((entry.document, path), "") for path in paths]
        # In `- a: 1 # note` the comment is a's, not the whole item's.
        texts += [document.line_comment(*path) for path in paths if path == entry.path or isinstance(path[-1], str)]
        lines = [line for text in texts for line in text.splitlines()]
        return [line if line in self._tight_comments else f" {line}" for line in lines]

    @cached_property
    def _before_comment_items(self) -> dict[tuple[int, KeyPath], str]:
        """For a list's item that follows encrypted comments, the clear comments above those: they select it too."""
        found: dict[tuple[int, KeyPath], str] = {}
        for number, path, value in self.entries:
            if is_comment(value) and isinstance(path[-1], int):
                comments = [found.get((number, path)), self.documents[number].head_comment(*path)]
                found[number, (*path[:-1], path[-1] + 1)] = "\n".join(filter(None, comments))
        return found

    @property
    def misleads_sops(self) -> bool:
        selector = self.metadata.selector
        return selector.name == "encrypted_comment_regex" and any(
            selector.encrypts([line, f" {line}"])
            for text in self._before_comment_items.values()
            for line in text.splitlines()
        )

    @cached_property
    def _tight_comments(self) -> set[str]:
        """The SDK drops the space after `#`, which sops keeps and an anchored expression may name."""
        return {text.rstrip() for document in self.documents for text in re.findall(r"#(\S.*)", document.to_yaml())}

    def with_metadata(self, metadata: Metadata) -> bytes:
        twins = [document.copy() for document in self.documents]
        for twin in twins:
            twin.set("sops", value=metadata.to_block())
        return "---\n".join(twin.to_yaml() for twin in twins).encode()

    def read_printed(self, printed: bytes) -> dict[int, Value]:
        try:
            documents = parse_yaml(to_text(printed), self.at)
            return self.paired([value for document in documents for _, value in scalars(document)])
        except KrmError:
            raise self._misprinted() from None

    def write(self, opened: Opened) -> bytes:
        return self._printed(opened.values, opened.comment).encode()

    def manifests(self, opened: Opened) -> str:
        """Return the decrypted documents, without the comments that were encrypted."""
        values = {number: Comment() if isinstance(value, Comment) else value for number, value in opened.values.items()}
        return self._printed(values, lambda text, _: clear_comment(text))

    def _printed(self, plaintexts: dict[int, Value], read_comment: ReadComment) -> str:
        values: list[dict[KeyPath, Value]] = [{} for _ in self.documents]
        for number, entry in enumerate(self.entries):
            values[entry.document][entry.path] = plaintexts.get(number, entry.value)
        pairs = zip(self.documents, values, strict=True)
        return "---\n".join(print_document(document, own, read_comment) for document, own in pairs)


def clear_comment(text: str) -> str | None:
    """Return the comment, unless it is encrypted."""
    return None if is_comment(text.rstrip()) else text

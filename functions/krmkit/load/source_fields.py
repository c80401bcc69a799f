"""A field in one of the user's files, which can be read, edited and given a line."""

from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple, TypeVar, cast

from krm_sdk import Document, KrmError, KubeObject, View, decode_text, dump_objects, parse_documents
from krmkit.files import read_bytes
from krmkit.kube.key_path import KeyPath
from krmkit.root import Root

T = TypeVar("T")

# In place of a document's number: the file as one string, or as a list of lines.
TEXT, LINES = -1, -2
_CODECS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


class ParsedFiles:
    """The files that a build read, as documents, each parsed once."""

    def __init__(self, root: Root | None = None) -> None:
        self.root = root
        self._opened: dict[tuple[str, int], list[Document]] = {}
        self._facts: dict[tuple[object, str], Any] = {}

    def once(self, work_out: Callable[[str, "ParsedFiles"], T], file: str) -> T:
        """Return what a function makes of a file, which is worked out at the first call."""
        if (work_out, file) not in self._facts:
            self._facts[work_out, file] = work_out(file, self)
        return cast(T, self._facts[work_out, file])

    def documents(self, file: str, form: int = 0) -> list[Document]:
        """Return the file's documents, or nothing if it cannot be read in that form."""
        if (file, form) not in self._opened:
            self._opened[file, form] = []
            with suppress(KrmError):
                self._opened[file, form] = _parse(self.once(_content, file), file, form)
        return self._opened[file, form]

    def before_and_after(self, file: str, document: int) -> tuple[bytes, bytes]:
        """Return the bytes that were read, and those with the edits made here, in the file's own encoding."""
        data, form = self.once(_content, file), min(document, 0)
        unedited, edited = _text(_parse(data, file, form), form), _text(self.documents(file, form), form)
        edited = edited if unedited.endswith("\n") else edited.removesuffix("\n").removesuffix("\r")
        for codec, mark in product(_CODECS, ("", "\ufeff")):
            if (mark + unedited).encode(codec) == data:
                return data, (mark + edited).encode(codec)
        raise KrmError(f"writing {file} would change more than the value")


def _content(file: str, files: ParsedFiles) -> bytes:
    return files.root.read(file) if files.root else read_bytes(file)


def _parse(data: bytes, file: str, form: int) -> list[Document]:
    if form == 0:
        return parse_documents(data, source=file)
    text = decode_text(data)
    return [KubeObject({"file": text if form == TEXT else text.split("\n")})]


def _text(documents: list[Document], form: int) -> str:
    if form == 0:
        return dump_objects(documents)
    return documents[0].get_str("file", default="") if form == TEXT else "\n".join(documents[0].get_list("file"))


class SourceField(NamedTuple):
    """A field in a file. It need not exist."""

    file: str
    document: int
    # Each path after the first lies in the document that the string before it holds.
    paths: tuple[KeyPath, ...]
    # What stands before the value in its string, as in a generator's `KEY=value`.
    prefix: str = ""
    # The built objects that carry this text to the one in question, each with the field.
    carriers: tuple[tuple[KubeObject, KeyPath], ...] = ()

    def at(self, *path: str | int) -> "SourceField":
        return self._replace(paths=(*self.paths[:-1], self.paths[-1] + path))

    def carried_by(self, carrier: KubeObject, path: KeyPath) -> "SourceField":
        return self._replace(carriers=(*self.carriers, (carrier, path)))

    def inside(self) -> "SourceField":
        return self._replace(paths=(*self.paths, ()))

    def view(self, files: ParsedFiles) -> View:
        view = files.documents(self.file, min(self.document, 0))[max(self.document, 0)].at(*self.paths[0])
        for path in self.paths[1:]:
            view = view.embedded().at(*path)
        return view

    def is_anchor(self, files: ParsedFiles) -> bool:
        """Return whether other fields take their values from this one, through aliases."""
        document, path = files.documents(self.file, min(self.document, 0))[max(self.document, 0)], self.paths[0]
        spans = document.spans() if "*" in document.to_yaml() else {}
        first = {span: at for at, span in reversed(spans.items())}
        return any(first[span] != at and first[span][: len(path)] == path for at, span in spans.items())

    def line(self, files: ParsedFiles) -> int:
        view = self._replace(paths=self.paths[:1]).view(files)
        line = {TEXT: 0, LINES: int(self.paths[0][-1]) + 1 if self.document == LINES else 0}.get(self.document)
        line = (view.location.line or 1) if line is None else line
        for depth, path in enumerate(self.paths[1:]):
            if view.style() != "literal" and (depth or self.document != TEXT):
                break
            view = Document.parse(view.get_str(default=""), source=self.file).at(*path)
            line += view.location.line or 1
        return max(line, 1)

    def line_within(self, number: int, files: ParsedFiles) -> int:
        """Return the file's line for a line of this string, or the string's own where they do not correspond."""
        if self.document == TEXT:
            return number
        return self.line(files) + (number if self.view(files).style() == "literal" else 0)

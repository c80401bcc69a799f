"""Any YAML or JSON document, such as a values file, and the bytes that it is read from."""

from collections.abc import Callable, Iterable
from typing import Self

from ._results import KrmError, Location, field_path, unreadable
from ._view import View
from .yaml.document import YamlDocument
from .yaml.errors import Path, YamlError
from .yaml.stream import decode, decode_bytes, dump_stream, read_stream


class Document(View):
    """A view of a whole document. `source` is the file that it was read from, if any.

    Set `sensitive` on one that holds secrets in the clear, so that whatever writes it can take care; copies inherit it.
    """

    __slots__ = ("_document", "_listener", "sensitive", "source")
    _listener: Callable[[Path], object] | None

    def __init__(self) -> None:
        """Make an empty document."""
        self._start(YamlDocument(""), "")

    def _start(self, document: YamlDocument, source: str) -> None:
        self._path = ()
        self._document = document
        self._listener = None
        self.source = source
        self.sensitive = False

    @classmethod
    def _wrap(cls, document: YamlDocument, source: str = "") -> Self:
        made = object.__new__(cls)
        made._start(document, source)
        return made

    @staticmethod
    def parse(text: str | bytes, *, source: str = "") -> "Document":
        """Return the only document of a text. A text of comments alone, or of nothing, gives an empty one."""
        documents = parse_documents(text, source=source)
        if len(documents) > 1:
            at = Location(file=source, line=documents[1]._document.line)
            raise KrmError(f"expected one document, found {len(documents)}", at)
        if documents:
            return documents[0]
        lead = decode(text)
        return Document._wrap(YamlDocument("", lead=lead + "\n" * (lead[-1:] not in ("", "\n"))), source)

    # A property, since a stored reference to itself would leave freeing it to the cycle collector.
    @property
    def _source(self) -> Self:  # type: ignore[override]
        return self

    def _load(self) -> YamlDocument:
        return self._document

    def _save(self) -> None:
        pass

    def _absolute(self, path: Path) -> Path:
        return path

    def _locate(self, path: Path, line: int | None = None) -> Location:
        line = line or self._document.line_of(path)
        return Location(field=field_path(path), file=self.source, line=line, paths=(path,))

    def _holder_kind(self) -> str:
        """Return `ConfigMap` or `Secret` if the document is one."""
        return ""

    def _is_secret(self) -> bool:
        return self.sensitive or self._holder_kind() == "Secret"

    def copy(self) -> Self:
        """Return an independent copy. It shares the text, so it costs little."""
        twin = self._wrap(self._document.copy(), self.source)
        twin.sensitive, twin._listener = self.sensitive, self._listener
        return twin

    def watch(self, listener: Callable[[Path], object] | None) -> None:
        """Call `listener(path)` whenever the value at or below a path is handed out, here or by a later copy.

        Structure alone (`has`, `keys`, `each`), locations and edits do not count. None stops it.
        """
        self._listener = listener

    def spans(self) -> dict[Path, tuple[int, int]]:
        """Return where each scalar and each empty map or list starts and ends in `to_yaml()`, in written order.

        An alias has the span of what it names.
        """
        try:
            return self._document.spans()
        except YamlError as error:
            raise self._failure(error, ()) from None

    def to_yaml(self) -> str:
        self._tell(())
        return self._document.text_at(0)

    def to_portable_yaml(self) -> str:
        """Return the values written anew, so that another YAML parser finds the same keys and strings.

        It has no alias, merge key, tag or comment. Numbers and words such as `yes` keep their spelling.
        A tag beyond JSON's types, such as `!!binary`, is an error.
        """
        from .yaml.portable import portable

        return self._read((), portable) + "\n"


def alias_growth(text: str, *, source: str = "") -> tuple[int, int]:
    """Return how many nodes and characters a stream's aliases stand for. Past the parser's limits, both are huge."""
    from .yaml import portable

    try:
        return portable.alias_growth(decode(text))
    except YamlError as error:
        raise unreadable(error, source or "<text>") from None


def decode_text(data: bytes, *, source: str = "", errors: str = "strict") -> str:
    """Return UTF-8, UTF-16 or UTF-32 as text, without a byte-order mark. `errors` is as for `bytes.decode`."""
    try:
        return decode_bytes(data, errors)
    except YamlError as error:
        raise unreadable(error, source or "<text>") from None


def parse_documents(text: str | bytes, *, source: str = "") -> list[Document]:
    """Return each document of a YAML or JSON stream that has content, whatever it holds.

    `source` names it in errors.
    """
    try:
        documents = read_stream(decode(text), lambda *piece: [YamlDocument(*piece)])
    except YamlError as error:
        raise unreadable(error, source or "<text>") from None
    return [Document._wrap(document, source) for document in documents]


def dump_objects(objects: Iterable[Document]) -> str:
    """Return a YAML stream. Objects or documents that were read together come out with the separators that they had."""
    documents = []
    for item in objects:
        item._tell(())
        documents.append(item._document)
    return dump_stream(documents)

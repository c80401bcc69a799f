"""A JSON or YAML document inside a string field."""

import binascii
from typing import TYPE_CHECKING

import msgspec

from ._results import KrmError, Location, field_path
from .yaml.document import YamlDocument
from .yaml.errors import Path
from .yaml.open_strings import OpenString

if TYPE_CHECKING:
    from ._document import Document
    from ._view import View


class Embedded:
    """Follows its string: an edit through another view of the same field is seen here."""

    # The field tells the object's listener instead.
    _listener = None

    def __init__(self, field: "View", base64: bool) -> None:
        self._field = field
        self._encode = _to_base64 if base64 else str
        self._string: OpenString | None = None

    @property
    def _root(self) -> "Document":
        return self._field._source._root

    def _absolute(self, path: Path) -> Path:
        return self._field.field_path + path

    def _load(self) -> YamlDocument:
        field = self._field
        field._tell(())
        outer = field._source._load()
        string = outer.open_string(field._path)
        if string is None or string.encode is not self._encode:
            value = field.get_str(default="")
            string = self._string if self._string and self._string.saved == value else self._open(value)
            outer.keep_open(field._path, string)
        self._string = string
        return string.document

    def _open(self, value: str) -> OpenString:
        text = value
        if self._encode is _to_base64:
            try:
                text = binascii.a2b_base64("".join(value.split()), strict_mode=True).decode()
            except ValueError:
                raise KrmError("expected base64 of UTF-8 text", self._field) from None
        body = text.removeprefix("\ufeff")
        return OpenString(YamlDocument(body, lead=text[: len(text) - len(body)]), value, self._encode)

    def _save(self) -> None:
        string = self._string
        assert string is not None
        self._field._write((), lambda outer: outer.mark_edited(self._field._path, string))

    def _locate(self, path: Path, line: int | None = None) -> Location:
        outer = self._field.location
        inner = field_path(path)
        field = outer.field + ("." if inner[:1] not in ("", "[") else "") + inner
        field += f" (its line {line})" if line else ""
        return msgspec.structs.replace(outer, field=field, paths=(*outer.paths, path), inner_line=line)


def _to_base64(text: str) -> str:
    return binascii.b2a_base64(text.encode(), newline=False).decode()

"""SOPS files in INI form, in the dialect of Go's ini package."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from krm_sdk import KrmError, Location
from krmkit.encoded import to_bytes

from ..metadata import Metadata, damaged, flatten, read_flat_metadata
from ..values import Value
from .dotenv_file import escape, unescape
from .file import Entry, Opened, SopsFile, not_encrypted

_DEFAULT = "DEFAULT"
_KEY = re.compile(r'(?:"""(.+?)"""|"([^"]+)"|`([^`]+)`)[^=:]*[=:]|(?!["`])([^=:]+)[=:]')


class Field(NamedTuple):
    value: str
    comment: str = ""


class Section(NamedTuple):
    name: str
    comment: str
    fields: dict[str, Field]


def _parse(text: str, at: Location) -> list[Section]:
    sections = [Section(_DEFAULT, "", {})]
    comments: list[str] = []
    lines = enumerate(text.split("\n"), 1)
    for number, written in lines:
        line = written.lstrip()
        if line.startswith(("#", ";")):
            comments.append(line)
        elif line:
            try:
                _add(line, sections, comments, (more for _, more in lines))
            except ValueError as error:
                raise KrmError(f"not valid INI: {error}", msgspec.structs.replace(at, line=number)) from None
            comments = []
    return sections


def _add(line: str, sections: list[Section], comments: list[str], more: Iterator[str]) -> None:
    if line.startswith("["):
        name, bracket, rest = line[1:].rpartition("]")
        if not bracket or not name:
            raise ValueError("a section's name is empty or has no closing bracket")
        sections.append(Section(name, _comment([*comments, _split_comment(rest)[1]]), {}))
        return
    found = _KEY.match(line)
    if found is None:
        raise ValueError("expected key = value")
    key = next(filter(None, found.groups())).strip()
    if key in sections[-1].fields or key in ("", "-"):
        raise ValueError("a key is repeated or has no name")
    value, comment = _value(line[found.end() :].lstrip(), more)
    sections[-1].fields[key] = Field(value, _comment([*comments, comment]))


def _value(text: str, more: Iterator[str]) -> tuple[str, str]:
    if quote := next((mark for mark in ('"""', "`") if text.startswith(mark)), None):
        lines = [text.removeprefix(quote)]
        while quote not in lines[-1]:
            if (line := next(more, None)) is None:
                raise ValueError("a quote is never closed")
            lines.append(line)
        return "\n".join(lines).rpartition(quote)[0], ""
    text = text.strip()
    if text.endswith("\\"):
        pieces = [text]
        while pieces[-1].endswith("\\"):
            pieces[-1:] = [pieces[-1][:-1], next(more, "").strip()]
        return "".join(pieces), ""
    text, comment = _split_comment(text)
    is_quoted = len(text) > 1 and text[0] in "'\"" and text.find(text[0], 1) == len(text) - 1
    return text[1:-1] if is_quoted else text, comment


def _split_comment(text: str) -> tuple[str, str]:
    found = re.search("[#;]", text)
    return (text[: found.start()].strip(), text[found.start() :]) if found else (text, "")


def _comment(lines: list[str]) -> str:
    text = "\n".join(lines).strip()
    return text.lstrip(text[:1] + " ")


def _written(sections: list[Section]) -> str:
    blocks = []
    for number, (name, comment, fields) in enumerate(sections):
        if number == 0 and not fields:
            continue
        lines = [*_comment_lines(comment), f"[{name}]"] if number else []
        width = max((len(to_bytes(_quoted_key(key))) for key in fields), default=0)
        for key, field in fields.items():
            padding = " " * (width - len(to_bytes(_quoted_key(key))))
            lines += [*_comment_lines(field.comment), f"{_quoted_key(key)}{padding} = {_quoted(field.value)}"]
        blocks.append("".join(f"{line}\n" for line in lines))
    return "\n".join(blocks)


def _comment_lines(comment: str) -> list[str]:
    lines = filter(None, comment.split("\n"))
    return [f"{line[0]} {line[1:].strip()}" if line[0] in "#;" else f"; {line.strip()}" for line in lines]


def _quoted_key(key: str) -> str:
    return f"`{key}`" if re.search('["=:]', key) else f'"""{key}"""' if "`" in key else key


def _quoted(value: str) -> str:
    if "\n" in value or "`" in value:
        return f'"""{value}"""'
    if "#" in value or ";" in value:
        return f"`{value}`"
    return value if value == value.strip() else f'"{value}"'


class IniFile(SopsFile):
    format = "ini"

    def __init__(self, text: str, at: Location) -> None:
        sections = _parse(text, at)
        blocks = [section for section in sections if section.name == "sops"]
        if not blocks:
            raise not_encrypted(at)
        if len(blocks) > 1:
            raise damaged("the section [sops] appears twice", at)
        self._sections = [section for section in sections if section.name != "sops"]
        flat = [(key, unescape(field.value)) for key, field in blocks[0].fields.items()]
        entries = [
            Entry(number, (section.name, key), field.value)
            for number, section in enumerate(self._sections)
            for key, field in section.fields.items()
        ]
        super().__init__(at, read_flat_metadata(flat, at), entries)
        # sops files a key's comment after the key, so it selects the next one.
        self._comments = {
            (number, key): comment
            for number, section in enumerate(self._sections)
            for key, comment in zip(
                section.fields, [section.comment, *(field.comment for field in section.fields.values())], strict=False
            )
        }

    def comments_over(self, entry: Entry) -> list[str]:
        return list(filter(None, [self._comments[entry.document, str(entry.path[1])]]))

    def with_metadata(self, metadata: Metadata) -> bytes:
        fields = {name: Field(text) for name, text in flatten(metadata.to_block())}
        text = _written([*self._sections, Section("sops", "", fields)])
        # INI's quoting has no escapes, so a value could smuggle in keys that were not allowed.
        if text.count("[sops]") > 1 or _parse(text, self.at)[-1].fields != fields:
            raise damaged("INI cannot hold one of its values unchanged", self.at)
        return to_bytes(text)

    def read_printed(self, printed: bytes) -> dict[int, Value]:
        # An INI file is only ever used whole.
        return {}

    def write(self, opened: Opened) -> bytes:
        values = (opened.values.get(number, entry.value) for number, entry in enumerate(self.entries))
        sections = []
        for name, comment, fields in self._sections:
            plain = {
                key: Field(_text(next(values)), opened.comment(old.comment, (name,))) for key, old in fields.items()
            }
            sections.append(Section(name, opened.comment(comment, (name,)), plain))
        return to_bytes(_written(sections))


def _text(value: Value) -> str:
    return value if isinstance(value, str) else escape(value)

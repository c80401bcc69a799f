"""SOPS files in dotenv form: a line splits at its first `=`, and quotes are part of the value."""

import msgspec

from krm_sdk import KrmError, Location
from krmkit.encoded import to_bytes, to_text

from ..metadata import Metadata, flatten, read_flat_metadata
from ..values import Value, mac_bytes
from .file import Entry, Opened, SopsFile, not_encrypted

METADATA_PREFIX = "sops_"

# A key and its value; or None and a comment.
Line = tuple[str | None, str]


def parse_lines(text: str, at: Location) -> list[Line]:
    lines: list[Line] = []
    for number, line in enumerate(text.split("\n"), 1):
        key, equals, value = line.partition("=")
        if line.startswith("#"):
            lines.append((None, line[1:]))
        elif equals:
            lines.append((key, unescape(value)))
        elif line:
            raise KrmError("expected KEY=value or a comment", msgspec.structs.replace(at, line=number))
    return lines


def unescape(text: str) -> str:
    return text.replace("\\n", "\n")


def escape(value: Value) -> str:
    text = str(value).lower() if isinstance(value, bool) else to_text(mac_bytes(value))
    return text.replace("\n", "\\n")


def _written(lines: list[Line]) -> bytes:
    return to_bytes("".join(f"#{text}\n" if key is None else f"{key}={escape(text)}\n" for key, text in lines))


class DotenvFile(SopsFile):
    format = "dotenv"

    def __init__(self, lines: list[Line], at: Location) -> None:
        flat = [(key.removeprefix(METADATA_PREFIX), text) for key, text in lines if key and _is_metadata(key)]
        if not flat:
            raise not_encrypted(at)
        self._lines = [(key, text) for key, text in lines if not (key and _is_metadata(key))]
        self._comments: dict[str, list[str]] = {}
        entries, above = [], []
        for key, text in self._lines:
            if key is None:
                above.append(text)
            else:
                entries.append(Entry(0, (key,), text))
                self._comments[key], above = above, []
        super().__init__(at, read_flat_metadata(flat, at), entries)

    def comments_over(self, entry: Entry) -> list[str]:
        return self._comments[str(entry.path[0])]

    def with_metadata(self, metadata: Metadata) -> bytes:
        return _written(self._lines + [(METADATA_PREFIX + name, text) for name, text in flatten(metadata.to_block())])

    def read_printed(self, printed: bytes) -> dict[int, Value]:
        return self.paired([text for key, text in parse_lines(to_text(printed), self.at) if key is not None])

    def write(self, opened: Opened) -> bytes:
        values = (escape(opened.values.get(number, entry.value)) for number, entry in enumerate(self.entries))
        return _written([(key, opened.comment(text, ()) if key is None else next(values)) for key, text in self._lines])


def _is_metadata(key: str) -> bool:
    return key.startswith(METADATA_PREFIX)

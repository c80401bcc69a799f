"""Bytes to text, and a text to its documents and back."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable

from .document import YamlDocument
from .errors import MAX_INPUT_BYTES, LimitError, YamlError
from .lines import newline_of, reindent, skip_gap

# YAML forbids a marker at the start of a line inside any scalar, so these cuts need no confirming.
_MARKER = re.compile(r"\n\ufeff?((?:---|\.\.\.)(?=[ \t\r\n])(?:[ \t]*(?:#[^\n]*)?\r?\n)?)")
# As YAML specifies it, the zero bytes of the first character give the encoding. A byte-order mark counts as ASCII.
_ENCODINGS = {(0, 0, 0, 1): "utf-32-be", (1, 0, 0, 0): "utf-32-le", (0, 1): "utf-16-be", (1, 0): "utf-16-le"}


def decode(data: bytes | str) -> str:
    """Return the text without a byte-order mark."""
    if len(data) > MAX_INPUT_BYTES:
        raise LimitError(f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB")
    text = data.lstrip("\ufeff") if isinstance(data, str) else decode_bytes(data)
    return text if "\n" in text else text.replace("\r", "\n")


def decode_bytes(data: bytes, errors: str = "strict") -> str:
    start = data[:4].replace(BOM_UTF16_LE, b"#\0").replace(BOM_UTF16_BE, b"\0#")
    shape = tuple(min(byte, 1) for byte in start)
    try:
        return data.decode(_ENCODINGS.get(shape) or _ENCODINGS.get(shape[:2], "utf-8"), errors).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        problem = YamlError(f"the text is not valid {error.encoding.upper()}; save it as UTF-8")
        problem.line = error.object.count(b"\n", 0, error.start) + 1
        raise problem from None


def read_stream(text: str, read: Callable[[str, int, str], list[YamlDocument]]) -> list[YamlDocument]:
    """Return the documents that `read` makes of each piece of a stream."""
    *pieces, (_, _, trail) = split_stream(text)
    documents = [document for piece in pieces for document in read(*piece)]
    if documents:
        documents[-1].trail = trail
        if last_line := text[text.rfind("\n") + 1 :]:
            documents[-1].ending = _ending(documents[-1], last_line, newline_of(text))
    return documents


def _ending(document: YamlDocument, last_line: str, newline: str) -> tuple[str, str]:
    """Return how a file with no final line break ends. As for kustomize, a block scalar there gains no break."""
    is_last = not document.trail and document.text.endswith(last_line + newline)
    return (is_last and document.drop_final_break()) or ("", last_line)


def split_stream(text: str) -> list[tuple[str, int, str]]:
    """Return each document's unparsed text, first line and lead. The last lead has no document."""
    if not text.endswith("\n"):
        text += newline_of(text)
    pieces = []
    lead = ""
    line = 1
    start = 0
    # Only a text with a marker is copied, since one document can be very large.
    padded = "\n" + text if text.startswith(("---", "...", "\ufeff")) or _MARKER.search(text) else ""
    while start < len(text):
        marker = _MARKER.search(padded, start)
        body = text[start : marker.start() if marker else len(text)].removeprefix("\ufeff")
        if _has_content(body):
            pieces.append((body, line, lead))
            lead = ""
        else:
            lead += body
        if marker is None:
            break
        lead += marker[1]
        line += body.count("\n") + marker[1].count("\n")
        start = marker.end() - 1
    return [*pieces, ("", line, lead)]


def _has_content(body: str) -> bool:
    position = skip_gap(body, 0)
    while body.startswith("%YAML", position):
        position = skip_gap(body, body.index("\n", position))
    return position < len(body)


def dump_stream(documents: Iterable[YamlDocument]) -> str:
    pieces: list[str] = []
    ending = None
    for document in documents:
        ending = document.ending
        lead = document.lead
        text = document.text_at(0) if document.listed else document.text
        if document.listed:
            lead = reindent(lead, -document.indent)
        if not pieces:
            lead = re.sub(r"\A\.\.\..*\n", "", lead) if lead.startswith("...") else lead
        elif not lead.startswith("---") and not (lead.startswith("...") and "\n---" in lead):
            pieces.append("---" + newline_of(text))
            lead = re.sub(r"(?m)^\.\.\..*\n", "", lead)
        pieces += [lead, text, document.trail]
    stream = "".join(pieces)
    if ending is None:
        return stream
    here, in_file = ending
    if here:
        return stream[: -len(here)] + in_file if stream.endswith(here) else stream
    cut = stream.removesuffix("\n").removesuffix("\r")
    return cut if cut[cut.rfind("\n") + 1 :] == in_file else stream

"""Reads SOPS files in each of their formats. Nothing here finds a key or touches the disk."""

import re

from krm_sdk import KrmError, Location, View
from krmkit.encoded import to_text

from .. import CIPHERTEXT
from .file import MAX_FILE_BYTES, Altered, SopsFile
from .yaml_file import YamlFile, parse_documents

_MARKERS = {
    "dotenv": re.compile(r"(?m)^sops_(?:mac|lastmodified)="),
    "ini": re.compile(r"(?m)^\[sops\]"),
    "json": re.compile(r'\A\s*\{(?=[\s\S]*"sops"\s*:)'),
    "yaml": re.compile(r"""(?m)^["']?sops["']? *:"""),
}
_RETYPED_COMMENT = re.compile(r"(?:#|; )ENC\[AES256_GCM,[\w+/=,:]+,type:(?!comment\])")
_SUFFIXES = {"env": "dotenv", "ini": "ini", "json": "json", "yaml": "yaml", "yml": "yaml"}


def decode(data: bytes) -> str:
    """The text, whatever an editor or git has done to its encoding and line ends: sops writes neither BOM nor CRLF."""
    text = data.decode("utf-16", errors="replace") if data[:2] in (b"\xff\xfe", b"\xfe\xff") else to_text(data)
    text = text.removeprefix("\ufeff")
    if "\r" not in text:
        return text
    if "\n" not in text:
        return text.replace("\r", "\n")
    if text.count("\r\n") >= text.count("\n") - 1:
        return text.replace("\r\n", "\n")
    # Where line ends are mixed, a clear dotenv value may end in a carriage return of its own.
    return re.sub(r"(?m)(,type:\w+\]|^sops_.*|^)\r$", r"\1", text)


def detect(text: str, name: str = "") -> str | None:
    """The format whose metadata the text has. The name only breaks ties."""
    named = _SUFFIXES.get(name.rpartition(".")[2], "")
    return next((each for each in (named, *_MARKERS) if each and _MARKERS[each].search(text)), None)


def is_encrypted_file(text: str) -> bool:
    return CIPHERTEXT in text and detect(text) is not None


def check_size(size: int, at: Location | View) -> None:
    if size > MAX_FILE_BYTES:
        raise KrmError(f"larger than the limit of {MAX_FILE_BYTES >> 20} MiB for one encrypted file; split it", at)


def read_file(text: str, at: Location, name: str = "") -> SopsFile:
    """A whole file, as sops would judge it."""
    check_size(len(text), at)
    if any(mark in text for mark in ("#ENC[", "; ENC[")) and _RETYPED_COMMENT.search(text):
        raise Altered("an encrypted comment has another type, so the file was changed without sops; restore it", at)
    found = detect(text, name)
    if found == "dotenv":
        from .dotenv_file import DotenvFile, parse_lines

        return DotenvFile(parse_lines(text, at), at)
    if found == "ini":
        from .ini_file import IniFile

        return IniFile(text, at)
    if found == "json":
        from .json_file import BinaryFile, JsonFile, parse_json

        root = parse_json(text, at)
        if root.keys() == {"data", "sops"} and isinstance(root["data"], str):
            return BinaryFile(root, at, named_json=name.endswith(".json"))
        return JsonFile(root, at)
    # Without a marker it may still be YAML in an unusual layout; if not, it is simply not encrypted.
    return YamlFile(parse_documents(text, at) if found or CIPHERTEXT in text else [], at)

"""Reads SOPS files in each of their formats. Nothing here finds a key or touches the disk."""

import re

from krm_sdk import KrmError, KubeObject, Location, View, decode_text
from krmkit.encoded import to_text
from krmkit.sops import CIPHERTEXT, has_sops_block

from .file import MAX_FILE_BYTES, Altered, SopsFile
from .yaml_file import YamlFile, parse_yaml

_MARKERS = {
    "dotenv": re.compile(r"(?m)^sops_(?:mac|lastmodified)="),
    "ini": re.compile(r"(?m)^\[sops\]"),
    "json": re.compile(r'\A\s*\{(?=[\s\S]*"sops"\s*:)'),
    "yaml": re.compile(r"""(?m)^["']?sops["']? *:"""),
}
_RETYPED_COMMENT = re.compile(r"(?:#|; )ENC\[AES256_GCM,[\w+/=,:]+,type:(?!comment\])")
_SUFFIXES = {"env": "dotenv", "ini": "ini", "json": "json", "yaml": "yaml", "yml": "yaml"}


def decode(data: bytes) -> str:
    """Return the text as sops wrote it, whatever an editor or git has done to its encoding and line ends."""
    try:
        text = decode_text(data, errors="surrogateescape")
    except KrmError:
        # Binary data that only starts like UTF-16.
        return to_text(data)
    if "\r" not in text:
        return text
    if "\n" not in text:
        return text.replace("\r", "\n")
    if text.count("\r\n") >= text.count("\n") - 1:
        return text.replace("\r\n", "\n")
    # Where line ends are mixed, a clear dotenv value may end in a carriage return of its own.
    return re.sub(r"(?m)(,type:\w+\]|^sops_.*|^)\r$", r"\1", text)


def detect(text: str, name: str = "") -> str | None:
    """Return the format whose metadata the text has. The name only breaks ties."""
    named = _SUFFIXES.get(name.rpartition(".")[2], "")
    return next((kind for kind in (named, *_MARKERS) if kind and _MARKERS[kind].search(text)), None)


def is_encrypted_file(text: str) -> bool:
    return CIPHERTEXT in text and detect(text) is not None


def check_size(size: int, at: Location | View) -> None:
    if size > MAX_FILE_BYTES:
        raise KrmError(
            f"larger than the limit of {MAX_FILE_BYTES >> 20} MiB for one encrypted file", at, advice="split it"
        )


def read_file(text: str, at: Location, name: str = "") -> SopsFile:
    """A whole file, as sops would judge it."""
    found = detect(text, name)
    if found != "json":
        return _read(text, at, found)
    from .json_file import BinaryFile, JsonFile, parse_json

    check_size(len(text), at)
    root = parse_json(text, at)
    if root.keys() == {"data", "sops"} and isinstance(root["data"], str):
        return BinaryFile(root, at, named_json=name.endswith(".json"))
    return JsonFile(root, at)


def read_manifests(text: str, at: Location, item: KubeObject | None = None) -> SopsFile:
    """A whole file whose values become objects' fields. An `item` that is all of its text saves parsing that again."""
    if item is not None and item.to_yaml() == text and "#" not in text:
        check_size(len(text), at)
        return YamlFile([item], at)
    # kustomize reads JSON as YAML.
    return _read(text, at, "dotenv" if detect(text, at.file) == "dotenv" else None)


def read_parts(text: str, at: Location) -> list[SopsFile]:
    """Each of the encrypted files that a stream of manifests joins, for whoever checks no MAC."""
    if detect(text, at.file) == "dotenv":
        return [read_manifests(text, at)]
    parts: dict[str, list[KubeObject]] = {}
    for document in filter(has_sops_block, parse_yaml(text, at)):
        parts.setdefault(str(document.get("sops", "mac")), []).append(document)
    return [YamlFile(documents, at) for documents in parts.values()]


def _read(text: str, at: Location, kind: str | None) -> SopsFile:
    check_size(len(text), at)
    if any(mark in text for mark in ("#ENC[", "; ENC[")) and _RETYPED_COMMENT.search(text):
        raise Altered(
            "an encrypted comment has another type, so the file was changed without sops", at, advice="restore it"
        )
    if kind == "dotenv":
        from .dotenv_file import DotenvFile, parse_lines

        return DotenvFile(parse_lines(text, at), at)
    if kind == "ini":
        from .ini_file import IniFile

        return IniFile(text, at)
    # Without a marker it may still be YAML in an unusual layout; if not, it is simply not encrypted.
    return YamlFile(parse_yaml(text, at) if kind or CIPHERTEXT in text else [], at)

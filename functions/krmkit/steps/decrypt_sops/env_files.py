"""Reads a decrypted file as a Secret's keys and values. No message here may quote it."""

import re

from krm_sdk import Document, KrmError
from krmkit.encoded import to_bytes, to_text
from krmkit.sops.formats.file import SopsFile

_ASSIGNMENT = re.compile(
    r"""(?:export[ \t]+)?(?P<key>[^\s=:]+)[ \t]*[=:][ \t]*"""
    r"""(?:'(?P<single>(?:\\'|[^'])*+)'|"(?P<double>(?:\\"|[^"])*+)"|(?!['"])(?P<bare>.*))"""
)
_NEXT_ENTRY = re.compile(r"(?:\s+|#.*)*+(?=\S)")
_VARIABLE = re.compile(r"(\\)?\$(?:\(?\{?([A-Z0-9_]+)\}?)?")


def read_env(content: bytes, file: SopsFile, *, shell_quotes: bool) -> dict[str, bytes]:
    text = to_text(content).removeprefix("\ufeff")
    if file.format == "ini":
        raise KrmError("an INI file has sections, so it cannot be one of envs", file.at, advice="list it under files")
    if file.format in ("yaml", "json") or text.lstrip().startswith("{"):
        entries = _flat_map(text, file)
    else:
        entries = _shell_quoted(text.replace("\r\n", "\n"), file) if shell_quotes else _literal(text, file)
    return {key: to_bytes(value) for key, value in entries.items()}


def _flat_map(text: str, file: SopsFile) -> dict[str, str]:
    try:
        document = Document.parse(text)
        leaves = document.leaves()
        if [leaf.path for leaf in leaves] == [(key,) for key in document.keys()]:
            return {str(leaf.path[0]): "" if leaf.value is None else leaf.text for leaf in leaves}
    except KrmError:
        pass
    raise KrmError(
        "one of envs must be a single map of plain values", file.at, advice="flatten it, or list it under files"
    )


def _literal(text: str, file: SopsFile) -> dict[str, str]:
    """Read a dotenv file as kustomize does: quotes and `#` are part of a value."""
    entries = {}
    for number, written in enumerate(text.split("\n"), 1):
        line = written.lstrip().removesuffix("\r")
        if line and not line.startswith("#"):
            key, equals, value = line.partition("=")
            if not equals or key in entries:
                raise KrmError(
                    f"its decrypted line {number} is not KEY=value with a new key", file.at, advice="correct it"
                )
            entries[key] = value
    return entries


def _shell_quoted(text: str, file: SopsFile) -> dict[str, str]:
    """Read a dotenv file as ksops does: without quotes and comments, and with `$NAME` as an earlier entry."""
    entries: dict[str, str] = {}

    def expand(value: str) -> str:
        return _VARIABLE.sub(lambda at: at[0][1:] if at[1] else entries.get(at[2], "") if at[2] else at[0], value)

    position = 0
    while gap := _NEXT_ENTRY.match(text, position):
        found = _ASSIGNMENT.match(text, gap.end())
        if found is None:
            line = text.count("\n", 0, gap.end()) + 1
            raise KrmError(
                f"its decrypted line {line} is not KEY=value, or leaves a quote open", file.at, advice="correct it"
            )
        if found["single"] is not None:
            value = found["single"]
        elif found["double"] is not None:
            value = expand(re.sub(r"\\([^$])", lambda at: {"n": "\n", "r": "\r"}.get(at[1], at[1]), found["double"]))
        else:
            value = expand(re.sub(r"\A(.*)[ \t]#.*", r"\1", found["bare"]).strip())
        entries[found["key"]], position = value, found.end()
    return entries

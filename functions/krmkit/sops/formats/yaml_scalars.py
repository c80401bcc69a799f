"""Writes a scalar as sops does, so that a decrypted file, and a name hashed from it, match other tools'."""

import math
import re

from krmkit.encoded import is_utf8, to_base64, to_bytes

from ..values import Timestamp, Value, positional, scientific, timestamp

# The words and numbers of YAML 1.1 and 1.2.
_NOT_A_STRING = re.compile(
    r"[~=yYnN]?|<<|null|Null|NULL|true|True|TRUE|false|False|FALSE|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)|[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+(?:\.[0-9_]*)?"
)
_NUMBER = re.compile(
    r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?)", re.A
)
_NEEDS_QUOTES = re.compile(r"""\A(?:[ #,\[\]{}&*!|>'"%@`]|[-?](?: |\Z)|---|\.\.\.)|:(?: |\Z)| #| \Z""")
_ESCAPES = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\u2028\u2029', '0abtnvfre"\\NLP', strict=True))
_BASE64_WIDTH = 70


def write_scalar(value: Value, margin: int, step: int) -> str:
    """`margin` is the column for a block scalar's lines, which is `step` right of its parent."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return _float(value)
    if type(value) is Timestamp or not isinstance(value, str):
        return str(value)
    if not is_utf8(value):
        return "!!binary " + _binary(to_base64(to_bytes(value)), margin, step)
    if not (value.isascii() and value.isprintable()) and any(map(_is_special, set(value))):
        return _with_special_characters(value, margin)
    if "\n" in value:
        awkward = " \n" in value or value.endswith(" ") or value.lstrip("\n")[:1] in ("", "\t")
        return _double_quoted(value) if awkward else _literal(value, margin, step)
    if "\t" in value or _reads_as_another_type(value):
        return _double_quoted(value)
    return "'" + value.replace("'", "''") + "'" if _NEEDS_QUOTES.search(value) else value


def _with_special_characters(text: str, margin: int) -> str:
    """Go takes U+2028 and U+2029 for line breaks, which single quotes can hold."""
    others = set(text) - set("\u2028\u2029")
    if any(map(_is_special, others)) or re.search("[\n\t]| [\u2028\u2029]|[\u2028\u2029] ", text):
        return _double_quoted(text)
    return "'" + re.sub("(?<=[\u2028\u2029])(?=[^\u2028\u2029])", " " * margin, text.replace("'", "''")) + "'"


def _is_special(char: str) -> bool:
    if char < "\xa0":
        return not (" " <= char <= "~" or char in "\t\n")
    return char > "\ufffd" or char in "\u2028\u2029\ufeff"


def _reads_as_another_type(text: str) -> bool:
    if _NOT_A_STRING.fullmatch(text):
        return True
    return text[0] in "+-.0123456789" and bool(_NUMBER.fullmatch(text.replace("_", "")) or timestamp(text))


def _float(number: float) -> str:
    if not math.isfinite(number):
        return str(number).replace("inf", ".inf").replace("nan", ".nan")
    return positional(number) if number == 0 or 1e-4 <= abs(number) < 1e6 else scientific(number)


def _binary(text: str, margin: int, step: int) -> str:
    if len(text) < _BASE64_WIDTH:
        return text
    lines = (text[start : start + _BASE64_WIDTH] + "\n" for start in range(0, len(text), _BASE64_WIDTH))
    return _literal("".join(lines), margin, step)


def _literal(text: str, margin: int, step: int) -> str:
    chomping = "+" if text.endswith("\n\n") else "" if text.endswith("\n") else "-"
    lines = [line and " " * margin + line for line in text.removesuffix("\n").split("\n")]
    hint = step if text[0] in " \n" else ""
    return "\n".join([f"|{hint}{chomping}", *lines])


def _double_quoted(text: str) -> str:
    escapes = {ord(char): _escape(char) for char in set(text) if char in _ESCAPES or _is_special(char)}
    return f'"{text.translate(escapes)}"'


def _escape(char: str) -> str:
    if char in _ESCAPES:
        return "\\" + _ESCAPES[char]
    code = ord(char)
    return f"\\x{code:02X}" if code < 0x100 else f"\\u{code:04X}" if code < 0x10000 else f"\\U{code:08X}"

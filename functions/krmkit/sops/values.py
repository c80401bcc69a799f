"""One SOPS value: its ciphertext, its type, and the bytes that it adds to the MAC."""

import math
import re

from krmkit.encoded import to_bytes

from . import CIPHERTEXT

# A ciphertext's extent in a text, whether or not its parts are in order.
TOKEN = r"ENC\[AES256_GCM,[\w+/=,:]+\]"
PARTS = re.compile(r"ENC\[AES256_GCM,data:([\w+/=]+),iv:([\w+/=]+),tag:([\w+/=]+),type:(\w+)\]", re.ASCII)

_TIME = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,](\d+))?(Z|[-+]\d\d:\d\d)?)?", re.ASCII
)
_BOOLEANS = dict.fromkeys(["1", "t", "T", "true", "True", "TRUE"], True) | dict.fromkeys(
    ["0", "f", "F", "false", "False", "FALSE"], False
)


class Timestamp(str):
    """A time, in RFC 3339."""


class Comment(str):
    """A comment's text. sops stores one that stands in a list as an item of that list."""


# Bytes that are not UTF-8 are held as surrogate escapes.
Value = str | int | float | bool | None


def is_comment(value: object) -> bool:
    return isinstance(value, str) and value.startswith(CIPHERTEXT) and value.endswith(",type:comment]")


def typed(text: str, kind: str) -> Value:
    """Return a plaintext as its SOPS type. The message of a ValueError may quote it, and must not be shown."""
    if kind == "str":
        return text
    if kind == "comment":
        return Comment(text)
    if kind == "int" and re.fullmatch(r"[-+]?[0-9]+", text) and -(2**63) <= int(text) < 2**63:
        return int(text)
    if kind == "float" and text.isascii() and text == text.strip() and "_" not in text:
        return float(text)
    if kind == "bool" and text in _BOOLEANS:
        return _BOOLEANS[text]
    if kind == "time" and (time := rfc3339(text)):
        return time
    raise ValueError


def mac_bytes(value: Value) -> bytes:
    if isinstance(value, str):
        return to_bytes(value)
    return (positional(value) if isinstance(value, float) else str(value)).encode()


def positional(number: float) -> str:
    """Return the shortest digits that give the number back, with no exponent."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else f"{number:+}".replace("inf", "Inf")
    from decimal import Decimal

    return f"{Decimal(repr(number)):f}".removesuffix(".0")


def scientific(number: float) -> str:
    from decimal import Decimal

    digits, _, exponent = f"{Decimal(repr(number)).normalize():e}".partition("e")
    return f"{digits}e{int(exponent):+03d}"


def timestamp(text: str) -> Timestamp | None:
    """Return the time that Go's YAML library reads in a plain scalar, as sops writes it."""
    parts = _TIME.fullmatch(text)
    # A time has a zone after T, and none after a space.
    if parts is None or (parts[4] and bool(parts[9]) != (parts[4] in "Tt")):
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in parts.group(1, 2, 3, 5, 6, 7))
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    days = (31, 28 + leap, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
    if not (1 <= month <= 12 and 1 <= day <= days[month - 1] and hour < 24 and minute < 60 and second < 60):
        return None
    fraction = f".{(parts[8] or '')[:9]}".rstrip("0").rstrip(".")
    zone = "Z" if parts[9] in (None, "+00:00", "-00:00") else parts[9]
    return Timestamp(f"{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{fraction}{zone}")


def rfc3339(text: str) -> Timestamp | None:
    return timestamp(text) if re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", text) else None

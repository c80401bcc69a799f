"""Bytes that travel in text: as base64, or as surrogate escapes where they are not UTF-8."""

import binascii


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def to_text(data: bytes) -> str:
    """Return a value's bytes as text that `to_bytes` gives back exactly. A file's bytes are the SDK's to decode."""
    return data.decode(errors="surrogateescape")


def is_utf8(text: str) -> bool:
    return text.isascii() or not any("\ud800" <= char <= "\udfff" for char in set(text))


def to_base64(content: str | bytes) -> str:
    return binascii.b2a_base64(to_bytes(content) if isinstance(content, str) else content, newline=False).decode()


def from_base64(text: str) -> bytes:
    """Decode base64, skipping whitespace. Any other stray character is a ValueError."""
    return binascii.a2b_base64("".join(text.split()), strict_mode=True)


def searchable(text: str) -> str:
    """Return as much of a base64 value as can be decoded, or else the value itself, for searching only."""
    try:
        return binascii.a2b_base64(text).decode(errors="replace")
    except ValueError:
        return text

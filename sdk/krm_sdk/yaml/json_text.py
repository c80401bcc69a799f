"""What JSON text needs beyond a YAML parser."""

import re

import msgspec

_START = re.compile(r"""\s*[\[{"]""")
# JSON takes these as they are. YAML refuses them, or reads them as line breaks.
_NOT_YAML = "[\x7f-\x9f\u2028\u2029\ufffe\uffff]"


def escape_json(text: str) -> str:
    """If the text is JSON, the same JSON in characters that YAML reads alike."""
    if not _START.match(text) or (text.isascii() and "\x7f" not in text) or not re.search(_NOT_YAML, text):
        return text
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return text
    return re.sub(_NOT_YAML, lambda found: f"\\u{ord(found[0]):04x}", text)

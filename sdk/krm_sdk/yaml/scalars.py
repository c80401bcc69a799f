"""What a scalar means, and how to write one so that every dialect agrees."""

import re
from typing import Any

from .errors import YamlError

_WORDS: dict[str, Any] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
    **{sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
    **dict.fromkeys([".nan", ".NaN", ".NAN"], float("nan")),
}
_NUMBER_START = frozenset("+-.0123456789")
_NUMBER = (
    r"[-+]?(?:(?P<octal>0[0-7]+)|(?P<integer>0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|0|[1-9][0-9]*)"
    r"|(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
)
_LONGEST_NUMBER = 400
_CORE_TAG = "tag:yaml.org,2002:"
_TAG_TYPES: dict[str, type] = {"int": int, "float": float, "bool": bool, "null": type(None)}

# What YAML 1.1, which kubectl speaks, reads as something other than a string.
OLD_BOOLEANS = {
    spelling: word in ("y", "yes", "on")
    for word in ("y", "yes", "on", "n", "no", "off")
    for spelling in (word, word.title(), word.upper())
}
_OLD_WORDS = frozenset(["y", "n", "yes", "no", "on", "off", "true", "false", "null", "=", "<<"])
_OLD_NUMBER = (
    r"[-+]?(?:[0-9]*\.?[0-9]*(?:[eE][-+]?[0-9]+)?|0[xob]|[0-9]+(?::[0-9]+)+(?:\.[0-9]*)?)"
    r"|[0-9]{4}-[0-9][0-9]?-[0-9][0-9]?(?:[Tt ].*)?"
)
_INDICATORS = frozenset("?:,[]{}#&*!|>'\"%@` ")
_FLOW_INDICATORS = frozenset(",[]{}:?")
_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}


class Verbatim(str):
    """A scalar's source text, copied as it was written: `0755` and `yes` differ between dialects."""


def resolve(text: str) -> Any:
    """Return the value of a plain scalar, as kyaml reads it, except that a date stays a string."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_START or len(text) > _LONGEST_NUMBER or text.count(".") > 1:
        return text
    digits = text.replace("_", "")
    number = re.fullmatch(_NUMBER, digits)
    if number is None:
        return text
    if number["octal"]:
        return int(digits, 8)
    return int(digits, 0) if number["integer"] else float(digits)


def resolve_tagged(text: str, tag: str, offset: int) -> Any:
    name = tag.removeprefix(_CORE_TAG)
    wanted = _TAG_TYPES.get(name)
    if wanted is None:
        return text
    value = resolve(text)
    if wanted is float and type(value) is int:
        return float(text) if text.isdigit() else float(value)
    if type(value) is not wanted:
        raise YamlError(f"the value does not fit its tag !!{name}", offset)
    return value


def fits_plain(text: str, *, flow: bool) -> bool:
    """Return whether the syntax allows the text without quotes, whatever it then means."""
    if not text or text[0] in _INDICATORS or text[-1] in ": " or not text.isprintable():
        return False
    if ": " in text or " #" in text or text == "-" or text.startswith(("- ", "---", "...")):
        return False
    return not flow or _FLOW_INDICATORS.isdisjoint(text)


def can_be_plain(text: str, *, flow: bool) -> bool:
    """Return whether every dialect reads the text, without quotes, as that string."""
    if not fits_plain(text, flow=flow) or text.lower() in _OLD_WORDS or resolve(text) is not text:
        return False
    digits = text.replace("_", "")
    # Only a date can have two dots. An address is thus told without the pattern, which is slow to compile.
    is_address = digits.count(".") > 1 and digits[4:5] != "-"
    return text[0] not in _NUMBER_START or is_address or not re.fullmatch(_OLD_NUMBER, digits)


def can_be_literal(text: str) -> bool:
    """Return whether `|` or `|-` holds the text with no indentation indicator and no kept blank lines."""
    if "\n" not in text or text[0] in " \t\n":
        return False
    last_line = text.removesuffix("\n").rpartition("\n")[2]
    return bool(last_line.strip()) and text.replace("\n", "").replace("\t", "").isprintable()


def escape(text: str) -> str:
    """Return the inside of a double-quoted string that is both YAML and JSON."""
    text = text.replace("\\", "\\\\").replace('"', '\\"')
    if text.isprintable():
        return text
    return text.translate({ord(char): _escape_character(char) for char in set(text)})


def _escape_character(char: str) -> str:
    if "\ud800" <= char <= "\udfff":
        raise YamlError("the string is not valid Unicode; base64-encode binary data")
    if char.isprintable() or char > "\uffff":
        return char
    return _ESCAPES.get(char) or f"\\u{ord(char):04x}"


def as_json(text: Verbatim) -> Any:
    """Return what kubectl and Helm take the text for, in a form that JSON has."""
    if text.startswith("!<"):
        tag, _, quoted = text[2:].partition("> ")
        return resolve_tagged(quoted[1:-1], tag, 0) if tag.removeprefix(_CORE_TAG) in _TAG_TYPES else Verbatim(quoted)
    if re.fullmatch(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?", text):
        return text
    return OLD_BOOLEANS.get(text, resolve(text[:]))


def write_scalar(value: Any, *, flow: bool, quote: str = "") -> str:
    """Return one line for a scalar. `quote` is the style to keep, where the value allows it."""
    if isinstance(value, Verbatim):
        return str(value)
    if isinstance(value, str):
        if quote == "'" and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        return value if not quote and can_be_plain(value, flow=flow) else f'"{escape(value)}"'
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    text = repr(value)
    if text[-1] in "fn":
        return text.replace("inf", ".inf").replace("nan", ".nan")
    # YAML 1.1 takes 1e+20 for a string.
    return text if "." in text else text.replace("e", ".0e")

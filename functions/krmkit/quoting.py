"""What a message may quote, and how text is made safe to print.

A message names things freely: objects, fields and paths. It shows a user's value only through `quoted`, since any
value may be a secret in the wrong place. All that is printed as a message, report or diff then passes `escaped`.
"""

import re
from collections.abc import Set

import msgspec

from krm_sdk import Result, one_line

HIDDEN = "(hidden)"
ADDRESS = r"(\d{1,3}(\.\d{1,3}){3}|[0-9a-f:]*::[0-9a-f:]*|([0-9a-f]{1,4}:){7}[0-9a-f]{1,4})(/\d{1,3})?"
SWITCH = r"(?i:true|false|yes|no|on|off|null|none|auto|autodetect|enabled|disabled)"
_HOST = r"localhost|(\*?\.)?([a-z0-9-]{1,63}\.){1,8}[a-z]{2,12}\.?"
_PORT = r"\d{1,5}"
_VERSION = r"v?\d{1,4}(\.\d{1,4}){1,3}(/\d{1,3})?([-+](alpha|beta|rc|k3s|rke2r)[.\d]{0,6})?"
PUBLIC_KEY = r"age1[a-z0-9]{58,}|ssh-(ed25519|rsa) AAAA[\w+/=]+"
_ONE = rf"(https?://)?(\[{ADDRESS}\]|{ADDRESS}|{_HOST})(:{_PORT})?|{_PORT}|{SWITCH}|{_VERSION}|{PUBLIC_KEY}"
_ADDRESS_OR_WORD = rf"{ADDRESS}(?!\w)|(?P<word>\w(?:[\w.-]*\w)?)"

# A PEM block that was cut short is hidden to the end of the text.
_PRIVATE_KEY = r"(?is)AGE-(SECRET-KEY|PLUGIN)-[\w-]{20,}|-----BEGIN [A-Z\d ]*PRIVATE KEY.*?(-----END [A-Z\d ]*-----|\Z)"
# A password may hold a slash. A lone user is a token, except for the one that Git hosts give everyone.
# An OIDC user's name is `https://ISSUER#CLAIM`, which is no login.
_URL_LOGIN = r"(?<=://)(?!git@|[\w-]++\.[\w.-]++(?::\d+)?#)([^\s/:@]*:(?!\d+/)[^\s,]{0,500}|[^\s/]{1,2000})(?=@)"
_URL_QUERY = r"(://[^\s?]{1,2000}\?)([^\s'\"`]*[^\s'\"`.,:;)])"
_PUBLIC_PARAMETERS = ("ref", "version", "timeout", "submodules")


def is_quotable(text: str) -> bool:
    """Return whether the text is an address, range, port, switch, version or public key, or a list of those."""
    # Most values are addresses, whose pattern alone is quicker to compile.
    parts = filter(None, map(str.strip, text.split(",")))
    return all(re.fullmatch(ADDRESS, part, re.ASCII) or re.fullmatch(_ONE, part, re.ASCII) for part in parts)


def quoted(value: object) -> str:
    """Return the value as text if a message may show it, and `(hidden)` if not."""
    return str(value) if is_quotable(str(value)) else HIDDEN


def words_in(text: str) -> frozenset[str]:
    """Return the words and host names of a text, without its addresses and ranges."""
    return frozenset(found["word"] for found in re.finditer(_ADDRESS_OR_WORD, text) if found["word"])


def without_words(text: str, words: Set[str]) -> str:
    """Return the text with each of these `words_in` hidden."""
    return re.sub(_ADDRESS_OR_WORD, lambda found: HIDDEN if found["word"] in words else found[0], text)


def has_private_key(text: str) -> bool:
    return re.search(_PRIVATE_KEY, text) is not None


def escaped(text: str) -> str:
    """Return the text as one printable line, without private keys and without the credentials of URLs."""
    if any(word in text.upper() for word in ("AGE-", "-----BEGIN")):
        text = re.sub(_PRIVATE_KEY, HIDDEN, text)
    if "://" in text:
        text = re.sub(_URL_QUERY, _without_parameters, re.sub(_URL_LOGIN, HIDDEN, text))
    return one_line(text)


def escaped_result(result: Result) -> Result:
    """Return the result with its message and its place escaped."""
    fields = msgspec.structs.asdict(result.location)
    texts = {name: escaped(value) for name, value in fields.items() if isinstance(value, str)}
    location = msgspec.structs.replace(result.location, **texts)
    return msgspec.structs.replace(result, message=escaped(result.message), location=location)


def _without_parameters(url: re.Match[str]) -> str:
    def shown(parameter: str) -> str:
        name, equals, value = parameter.partition("=")
        if name in _PUBLIC_PARAMETERS or HIDDEN.rstrip(")") in (name, value):
            return parameter
        return f"{name}={quoted(value)}" if equals else quoted(name)

    return url[1] + "&".join(map(shown, url[2].split("&")))

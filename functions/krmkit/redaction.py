"""Takes what came from decrypted data out of a message, and leaves the rest readable."""

import re
from collections.abc import Iterable, Set

import msgspec

from krm_sdk import Location, Result

from .encoded import searchable
from .quoting import HIDDEN

_WORD = re.compile(r"""[^\s,;=()\[\]{}"'`]*[^\s,;=()\[\]{}"'`.:]""")
_BASE64 = re.compile(r"[A-Za-z0-9+/][A-Za-z0-9+/\n]{7,}=*")
_FIELD = re.compile(r'\.?[^.\[]+|\["[^"]*"\]|\[[^\]]*\]')


class Redactor:
    """Hides each word that is, whole or in part, in decrypted values and nowhere in the clear."""

    def __init__(self, secrets: Iterable[str], public: Iterable[str]) -> None:
        self._public = _pieces("\n".join(public))
        text = "\n".join(secrets)
        # A Secret's value is base64, and may be a certificate, which is base64 again.
        once = "\n".join(searchable(found) for found in _BASE64.findall(text))
        twice = "\n".join(searchable(found) for found in _BASE64.findall(once))
        self._secret = (_pieces(f"{text}\n{once}") | {word for word in _pieces(twice) if len(word) > 3}) - self._public

    def is_secret(self, text: str) -> bool:
        return not self._secret.isdisjoint(_pieces(text))

    def result(self, result: Result) -> Result:
        return Result(result.severity, self.text(result.message), self.location(result.location))

    def text(self, message: str) -> str:
        return _WORD.sub(self._word, message)

    def _word(self, word: re.Match[str]) -> str:
        if word[0].casefold() in self._public:
            return word[0]
        # An address or a hash may have been worked out from a secret, and share no part with it.
        parts = re.split("[/#]", word[0].casefold())
        return HIDDEN if any(map(self._looks_derived, parts)) or self.is_secret(word[0]) else word[0]

    def _looks_derived(self, part: str) -> bool:
        is_field = all(key[:1].isalpha() and key in self._public for key in part.split("."))
        return len(part) > 6 and re.search(r"\d", part) is not None and part not in self._public and not is_field

    def location(self, at: Location) -> Location:
        """Return the place without secret names, and with its field cut where it enters a decrypted value."""
        field = ""
        for key in _FIELD.findall(at.field):
            if not re.fullmatch(r"\[\d+\]", key) and self.is_secret(key):
                break
            field += key
        name, namespace = (HIDDEN if self.is_secret(text) else text for text in (at.name, at.namespace))
        return msgspec.structs.replace(at, name=name, namespace=namespace, field=field)


def hide_names(text: str, names: Set[str]) -> str:
    """Return the text without these names and keys, in a file's name too."""

    def hidden(found: re.Match[str]) -> str:
        return HIDDEN if found[0] in names or found[0].rpartition(".")[0] in names else found[0]

    if not names:
        return text
    text = re.sub(r"\w(?:[\w.:/@+-]*\w)?", lambda found: HIDDEN if found[0] in names else found[0], text)
    return re.sub(r"[a-z0-9]([a-z0-9.:-]*[a-z0-9])?", hidden, text)


def without_names(results: Iterable[Result], names: Set[str]) -> list[Result]:
    def hidden(result: Result) -> Result:
        at = result.location
        fields = {field: hide_names(getattr(at, field), names) for field in ("name", "namespace", "file")}
        location = msgspec.structs.replace(at, **fields)
        return msgspec.structs.replace(result, message=hide_names(result.message, names), location=location)

    return list(map(hidden, results))


def _pieces(text: str) -> set[str]:
    """Return each word whole, split at colons and slashes, and as runs of letters and digits."""
    words = " ".join(_WORD.findall(text.casefold()))
    return {*words.split(), *re.split(r"[ :/#]+", words), *re.findall(r"[^\W_]{2,}", words)} - {""}

"""The documents embedded in a document's strings, kept parsed between edits."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from .errors import Path

if TYPE_CHECKING:
    from .document import YamlDocument

Write = Callable[[Path, str], object]

_MOST_OPEN = 4
_EDITS_SAVED_AT_ONCE = 10


class OpenString:
    """`saved` is the string that holds the document, or None while it lags behind. `encode` makes it from the text."""

    def __init__(self, document: "YamlDocument", saved: str, encode: Callable[[str], str]) -> None:
        self.document = document
        self.saved: str | None = saved
        self.encode = encode
        self._edits = 0

    def mark_edited(self) -> bool:
        """Whether to save it now. The first few edits go in singly, since that keeps the folds of a string."""
        self.saved = None
        self._edits += 1
        return self._edits <= _EDITS_SAVED_AT_ONCE


class OpenStrings(dict[Path, OpenString]):
    """Save those that a read reaches, and close those that an edit reaches."""

    def keep(self, path: Path, string: OpenString, write: Write) -> None:
        self.close(path, write)
        if len(self) >= _MOST_OPEN:
            self.close(next(iter(self)), write)
        self[path] = string

    def save(self, path: Path, write: Write) -> list[Path]:
        reached = [at for at in self if _may_overlap(at, path)]
        for at in reached:
            if self[at].saved is None:
                # It is closed meanwhile, and stays so if the edit is refused.
                string = self.pop(at)
                value = string.encode(string.document.lead + string.document.text)
                write(at, value)
                string.saved, self[at] = value, string
        return reached

    def close(self, path: Path, write: Write) -> None:
        for at in self.save(path, write):
            del self[at]


def _may_overlap(one: Path, other: Path) -> bool:
    """Different indexes may be one item, or shift each other."""
    return not any(a != b and isinstance(a, str) for a, b in zip(one, other, strict=False))

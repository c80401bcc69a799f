"""What all formats share: a file is its metadata and its values in order."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import msgspec

from krm_sdk import KrmError, Location, View
from krmkit.encoded import to_bytes
from krmkit.kube.key_path import KeyPath
from krmkit.sops import is_ciphertext

from ..metadata import Metadata
from ..values import PARTS, Comment, Value, is_comment

MAX_FILE_BYTES = 16 * 2**20


class Altered(KrmError):
    """The file is not what sops wrote."""


class NotEncrypted(KrmError):
    """The file has no sops metadata."""


class Entry(NamedTuple):
    """A scalar, as sops reads it from the encrypted file."""

    document: int
    path: KeyPath
    value: Value


class Opened(NamedTuple):
    # The plaintext of each encrypted entry, by its number.
    values: dict[int, Value]
    # In process, what decrypts a comment in a container; through the binary, what that printed.
    decrypt_comment: Callable[[str, KeyPath], str | None] | None = None
    printed: bytes | None = None

    def comment(self, text: str, container: KeyPath) -> str:
        """A comment's plaintext. Like sops, it passes on one that does not decrypt."""
        plain = self.decrypt_comment(text, container) if self.decrypt_comment and is_comment(text) else None
        return text if plain is None else plain


def location_of(at: Location | View) -> Location:
    """A wholly encrypted object has no name worth showing."""
    place = at if isinstance(at, Location) else at.location
    return (
        Location(file=place.file, line=place.line, field=place.field)
        if place.file and is_ciphertext(place.kind)
        else place
    )


def keys_of(path: KeyPath) -> tuple[str, ...]:
    return tuple([part for part in path if isinstance(part, str)])


class SopsFile(ABC):
    """An encrypted file, read but not yet opened. It holds no plaintext and no key."""

    # The binary's name for the format.
    format: ClassVar[str]

    def __init__(self, at: Location | View, metadata: Metadata, entries: list[Entry]) -> None:
        self._at = at
        self.metadata = metadata
        self.entries = entries

    @property
    def at(self) -> Location:
        return location_of(self._at)

    @abstractmethod
    def write(self, opened: Opened) -> bytes:
        """Return the decrypted file, laid out as sops prints it."""

    @abstractmethod
    def with_metadata(self, metadata: Metadata) -> bytes:
        """Return the encrypted file with other metadata, and no trace of its own."""

    @abstractmethod
    def read_printed(self, printed: bytes) -> dict[int, Value]:
        """Return the plaintext of the encrypted entries, from what the binary printed."""

    def comments_over(self, entry: Entry) -> list[str]:
        """Return the comments that a comment selector tests for this entry."""
        return []

    def plaintext(self, opened: Opened) -> bytes:
        return self.write(opened) if opened.printed is None else opened.printed

    @property
    def misleads_sops(self) -> bool:
        """Whether a list has an encrypted comment between a selecting comment and its value, which sops misreads."""
        return False

    def location(self, entry: Entry | None) -> Location:
        path = entry.path if entry else ()
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")
        return msgspec.structs.replace(self.at, field=".".join(filter(None, [self.at.field, field])))

    def more_advice(self) -> str:
        """What else may explain a file that does not verify."""
        return ""

    def altered(self, cause: str, entry: Entry | None = None) -> Altered:
        problem = f"{cause}, so the file was changed without sops; restore it, and edit it with `sops edit`"
        return Altered(problem + self.more_advice(), self.location(entry))

    def is_selected(self, entry: Entry) -> bool:
        selector = self.metadata.selector
        return selector.encrypts(self.comments_over(entry) if selector.reads_comments else keys_of(entry.path))

    def clear_entries(self) -> list[Entry]:
        """Return the entries that hold plaintext where the file's own selector encrypts."""
        clear = (entry for entry in self.entries if entry.value not in (None, "") and not is_ciphertext(entry.value))
        return list(filter(self.is_selected, clear))

    def left_clear(self, entry: Entry) -> Altered:
        return self.altered(f"this value is clear, though {self.metadata.selector.name} has it encrypted", entry)

    def check_comment(self, entry: Entry) -> None:
        if is_comment(entry.value) and not isinstance(entry.path[-1], int):
            raise self.altered("a comment stands in place of this value", entry)

    def paired(self, printed: list[Value]) -> dict[int, Value]:
        """Pairs the entries with the scalars that the binary printed, in which comments take no place."""
        values: dict[int, Value] = {}
        remaining = printed[::-1]
        for number, entry in enumerate(self.entries):
            if is_comment(entry.value) and remaining[-1:] != [entry.value]:
                self.check_comment(entry)
                values[number] = Comment()
                continue
            if not remaining:
                raise self._misprinted()
            value = remaining.pop()
            if value != entry.value and (parts := PARTS.fullmatch(str(entry.value))):
                # GCM keeps the length, which shows a string that sops's own printer has mangled.
                if parts[4] == "str" and len(to_bytes(str(value))) != len(parts[1].rstrip("=")) * 3 // 4:
                    raise self._misprinted()
                values[number] = value
        if remaining:
            raise self._misprinted()
        return values

    def _misprinted(self) -> KrmError:
        return KrmError(
            "what the sops binary printed does not fit the file", self.at, advice="check it with `sops decrypt`"
        )


def not_encrypted(at: Location | View) -> KrmError:
    return NotEncrypted("this file has no sops metadata; encrypt it with sops, or list it as an ordinary resource", at)

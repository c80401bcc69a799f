"""Errors in YAML text, and the limits on its size."""

MAX_INPUT_BYTES = 128 * 2**20
MAX_DEPTH = 200
# Aliases may stand for this many times a document's own length, up to the cap.
MAX_ALIAS_FACTOR = 100
MAX_ALIAS_CHARACTERS = 16 * 2**20

Key = str | int
Path = tuple[Key, ...]


class YamlError(Exception):
    """A fault in a text. The message never quotes a value, which may be a secret."""

    def __init__(self, problem: str, offset: int | None = None, *, path: Path | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.offset = offset
        self.path = path
        self.line: int | None = None

    def locate(self, text: str, first_line: int) -> "YamlError":
        """Turn the offset in `text` into a line, unless an inner caller already has."""
        if self.line is None:
            last = max(len(text) - 1, 0)
            self.line = first_line + text.count("\n", 0, min(self.offset or 0, last))
        return self


class LimitError(YamlError):
    """Input past a limit. No second parser gets to try it."""


def too_deep(offset: int | None = None) -> LimitError:
    return LimitError(f"nested deeper than the limit of {MAX_DEPTH} levels", offset)

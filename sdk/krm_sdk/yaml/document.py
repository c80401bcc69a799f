"""One YAML or JSON document: checked at once, parsed a section at a time, edited by splicing."""

import re
from collections.abc import Callable
from functools import lru_cache
from operator import methodcaller
from typing import Any, TypeVar

from .comments import read_comment, replace_comments, write_comment
from .editor import Editor
from .emit import Written
from .errors import Path, YamlError
from .json_text import escape_json
from .lines import column, newline_of, reindent
from .outline import Outline, outline
from .parser import Parsed, Tree, block_header, parse
from .scalars import can_be_plain
from .tree import Collection, Mapping, Node, Scalar, descend, find, last_leaf, leaves_of
from .written import written_at

T = TypeVar("T")

_WORD_ENTRY = re.compile(r" *\w+: ([A-Za-z][\w./-]*)\r?\n")
_SPELLING_ESCAPE = re.compile(r"\\[xuU/\r\n]")
_WINDOW = 256


class YamlDocument:
    """`lead` and `trail` are the separators and comments around it in its stream or list.

    Sections never change, so copies share them and the work of parsing them.
    A `listed` document came out of a list, so its indentation is not its own.
    """

    __slots__ = ("_as_read", "_keys", "_sections", "_text", "indent", "lead", "line", "listed", "open_line", "trail")

    def __init__(
        self, text: str, line: int = 1, lead: str = "", *, listed: bool = False, cut: Outline | None = None
    ) -> None:
        self.listed = listed
        self.line = line
        self.lead = lead
        self.trail = ""
        # The last line of its file, if that has no line break.
        self.open_line = ""
        self._keys: dict[str, int] | None = None
        self._text: str | None = None
        # Once edited: the document as it was, whose lines are the ones in the user's file.
        self._as_read: YamlDocument | None = None
        try:
            self._load(text if cut else escape_json(text), cut)
        except YamlError as error:
            raise error.locate(text, line) from None

    def _load(self, text: str, cut: Outline | None = None) -> None:
        """A text that is refused leaves the document as it was."""
        if cut := cut or outline(text):
            self.indent, self._keys, sections = cut
            self._sections, self._text = list(map(Parsed, sections)), text
            return
        tree = parse(text)
        self._keys = None
        self._sections, self._text = [Parsed(text, tree)], text
        self.indent = column(text, tree.root.open) if isinstance(tree.root, Collection) else 0
        if isinstance(tree.root, Collection):
            # An anchor or tag of the root may stand further left than its keys.
            self.indent = min(self.indent, column(text, tree.root.start))

    def copy(self) -> "YamlDocument":
        twin = object.__new__(YamlDocument)
        twin.line, twin.lead, twin.trail, twin.indent = self.line, self.lead, self.trail, self.indent
        twin.listed, twin._keys, twin._sections = self.listed, self._keys, self._sections
        twin.open_line, twin._as_read, twin._text = self.open_line, self._as_read, self._text
        return twin

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = "".join([section.text for section in self._sections])
        return self._text

    def mentions(self, words: tuple[str, ...]) -> bool:
        """Whether the text holds one of the words, or an escape, which could spell any."""
        text = self.text
        for word in words:
            if word in text:
                return True
        return "\\" in text and _has_spelling_escape(text)

    def text_at(self, indent: int) -> str:
        return reindent(self.text, indent - self.indent)

    @property
    def is_mapping(self) -> bool:
        return self._keys is not None or isinstance(self._sections[0].tree.root, Mapping)

    @property
    def is_empty(self) -> bool:
        return self._keys is None and self._sections[0].tree.root is None

    def word(self, key: str) -> str | None:
        """A top-level value such as the kind, where its line is simple enough to need no parser."""
        if self._keys is None or key not in self._keys:
            return None
        return _word(self._sections[self._keys[key]].text)

    def has(self, path: Path) -> bool:
        if self._keys is not None and len(path) == 1:
            return path[0] in self._keys
        return self.read(path, lambda node: node is not None)

    def read(self, path: Path, convert: Callable[[Node | None], T]) -> T:
        """Convert the node at `path`, which is None if absent."""
        number = self._section_for(path)
        try:
            return convert(find(self._sections[number].tree.root, path))
        except YamlError as error:
            raise self._locate(error, number) from None

    def section_text(self, key: str) -> tuple[str, int]:
        """The text that the offsets of nodes under `key` refer to, and its first line."""
        number = self._section_for((key,))
        return self._sections[number].text, self._first_line(number)

    def line_of(self, path: Path) -> int:
        """The line of `path`, or of the nearest thing above it that exists."""
        if self._as_read is not None:
            return self._as_read.line_of(path)
        if not path or (self._keys is not None and path[0] not in self._keys):
            return self.line
        number = self._section_for(path)
        try:
            node = descend(self._sections[number].tree.root, path)[0]
        except YamlError as error:
            return self._locate(error, number).line or self.line
        return self._locate(YamlError("", 0 if node is None else node.start), number).line or self.line

    def comment(self, path: Path, *, head: bool) -> str:
        number = self._section_for(())
        whole = self._sections[number]
        return read_comment(whole.text, whole.tree.root, path, head=head)

    def written(self, path: Path) -> Written | None:
        number = self._section_for(path if len(path) > 1 else ())
        section = self._sections[number]
        try:
            return written_at(section.text, section.tree.root, path)
        except YamlError as error:
            raise self._locate(error, number) from None

    def spans(self) -> dict[Path, tuple[int, int]]:
        if self.indent:
            return _spans(parse(self.text_at(0)).root)
        return self.read((), _spans)

    def replace_comments(self, replace: Callable[[str], str | None]) -> bool:
        return self._edit((), lambda editor: editor.splice(replace_comments(editor.text, editor.tree.root, replace)))

    def set_comment(self, path: Path, comment: str, *, head: bool) -> bool:
        def write(editor: Editor) -> None:
            editor.splice([write_comment(editor.text, editor.tree.root, path, comment, head=head)])

        return self._edit((), write)

    def assign(self, values: dict[Path, Any]) -> bool:
        groups: dict[Path, dict[Path, Any]] = {}
        for path, value in values.items():
            groups.setdefault(path[:1] if self._keys is not None else (), {})[path] = value
        before = self.copy()
        try:
            changes = [self._edit(top, methodcaller("assign", group)) for top, group in groups.items()]
        except YamlError:
            self._keys, self._sections, self.indent = before._keys, before._sections, before.indent
            self._text = before._text
            raise
        return any(changes)

    def insert(self, path: Path, position: int, items: list[Any]) -> bool:
        return self._edit(path, lambda editor: editor.insert(path, position, items))

    def remove(self, path: Path) -> bool:
        keys = self._keys or {}
        number = keys.get(str(path[0]), 0) if len(path) == 1 else 0
        # With no comment or blank line to keep, a whole section goes unparsed.
        if number and not re.search(r"#|\n[ \t\r]*\n", self._sections[number].text):
            self._as_read = self._as_read or self.copy()
            self._replace_section(number, [])
            self._keys = {key: place - (place > number) for key, place in keys.items() if place != number}
            return True
        return self._edit(path[:-1], lambda editor: editor.remove(path))

    def _section_for(self, path: Path) -> int:
        """The section that holds `path`, or would. For the root, that takes joining them all."""
        if self._keys is None:
            return 0
        if path and isinstance(path[0], str):
            return self._keys.get(path[0], len(self._sections) - 1)
        self._sections, self._keys = [Parsed(self.text)], None
        return 0

    def _first_line(self, number: int) -> int:
        return self.line + sum(section.text.count("\n") for section in self._sections[:number])

    def _locate(self, error: YamlError, number: int) -> YamlError:
        return error.locate(self._sections[number].text, self._first_line(number))

    def _edit(self, path: Path, change: Callable[[Editor], None]) -> bool:
        if self._keys is not None and path and path[0] not in self._keys:
            path = ()
        number = self._section_for(path)
        section = self._sections[number]
        try:
            text = _edited(section, change)
        except YamlError as error:
            raise self._locate(error, number) from None
        if text == section.text:
            return False
        self._as_read = self._as_read or self.copy()
        if self._keys is None:
            self._load(text)
        else:
            self._replace_section(number, [Parsed(text)])
        return True

    def _replace_section(self, number: int, by: list[Parsed]) -> None:
        self._sections, self._text = [*self._sections[:number], *by, *self._sections[number + 1 :]], None


def _spans(root: Node | None) -> dict[Path, tuple[int, int]]:
    return {} if root is None else {path: (node.start, node.end) for path, node in leaves_of(root, ())}


def _has_spelling_escape(text: str) -> bool:
    """Leaps to the next backslash after each window, since `find` is far quicker than a pattern."""
    position = text.find("\\")
    while position >= 0:
        if _SPELLING_ESCAPE.search(text, position, position + _WINDOW + 1):
            return True
        position = text.find("\\", position + _WINDOW)
    return False


@lru_cache
def _word(entry: str) -> str | None:
    found = _WORD_ENTRY.fullmatch(entry)
    return found[1] if found and can_be_plain(found[1], flow=False) else None


def _edited(section: Parsed, change: Callable[[Editor], None]) -> str:
    text = section.text
    if not text or text.endswith("\n"):
        editor = Editor(text, section.tree)
        change(editor)
        return editor.text
    # Splices expect a final line break. Lend one, without letting a block scalar take it.
    newline = newline_of(text)
    if (last := _final_block_scalar(section.tree)) and last.end == len(text) and not last.text.endswith("\n"):
        start, end = block_header(last, text)
        text = text[:start] + text[start:end].replace("+", "").replace("-", "") + "-" + text[end:]
    editor = Editor(text + newline)
    change(editor)
    if editor.text == text + newline:
        return section.text
    return editor.text if _final_block_scalar(editor.tree) else editor.text.removesuffix(newline)


def _final_block_scalar(tree: Tree) -> Scalar | None:
    last = None if tree.root is None else last_leaf(tree.root)
    return last if isinstance(last, Scalar) and last.is_block else None

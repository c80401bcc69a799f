"""One YAML or JSON document: checked at once, parsed a piece at a time, edited by splicing."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from .editor import Editor, edited, with_aliases_written_out, without_final_break
from .emit import Written
from .errors import Key, Path, YamlError
from .glance import has_spelling_escape, word_of
from .json_text import escape_json
from .lines import column, reindent
from .outline import Outline, outline, outline_json
from .parser import parse
from .pieces import LARGE, Piece, Split
from .simple import add_string
from .tree import Collection, Mapping, Node, Sequence, descend, find, leaves_of

T = TypeVar("T")

# An update of more paths than this is quicker in one pass than piece by piece.
_FEW_PATHS = 50

# From this many characters on, a search is remembered: every cluster of a fleet repeats it.
_LONG = 4096
_MOST_OPEN_STRINGS = 4
# The first few edits of an embedded document are saved singly, since that keeps the folds of its string.
_EDITS_SAVED_AT_ONCE = 10
Trail = list[tuple[Split, int]]


class OpenString(msgspec.Struct, eq=False):
    """A document that is embedded in a string, and kept parsed between edits."""

    document: "YamlDocument"
    # The string's value, or None while it lags behind the document. `encode` makes it from the document's text.
    saved: str | None
    encode: Callable[[str], str]
    edits: int = 0


class YamlDocument:
    """`lead` and `trail` are the separators and comments around it in its stream or list.

    Copies share its pieces, and the work of parsing them.
    A `listed` document came out of a list, so its indentation is not its own.
    """

    __slots__ = (
        "_as_read",
        "_outdated",
        "_owner",
        "_strings",
        "_top",
        "ending",
        "indent",
        "lead",
        "line",
        "listed",
        "trail",
    )
    _top: Piece | Split

    def __init__(
        self, text: str, line: int = 1, lead: str = "", *, listed: bool = False, cut: Outline | None = None
    ) -> None:
        self.listed = listed
        self.line = line
        self.lead = lead
        self.trail = ""
        # If its file has no final line break: how the text ends here, and how it ended there.
        self.ending: tuple[str, str] | None = None
        # Once edited: the document as it was, whose lines are the ones in the user's file.
        self._as_read: YamlDocument | None = None
        # The anchors that edits have changed. Their aliases still read as before, and are written out in `text`.
        self._outdated: set[str] | None = None
        self._owner: object = None
        self._strings: dict[Path, OpenString] | None = None
        try:
            self._load(text if cut else escape_json(text), cut)
        except YamlError as error:
            raise error.locate(text, line) from None

    def _load(self, text: str, cut: Outline | None = None) -> None:
        """Take a new text. One that is refused leaves the document as it was."""
        # Cutting JSON imports its scanner, which pays only for a list's items and for large documents.
        if cut := cut or outline(text) or (outline_json(text) if self.listed or len(text) > LARGE else None):
            self.indent, self._top = cut
            return
        tree = parse(text)
        self._top = Piece(text, tree)
        self.indent = column(text, tree.root.open) if isinstance(tree.root, Collection) else 0
        if isinstance(tree.root, Collection):
            # An anchor or tag of the root may stand further left than its keys.
            self.indent = min(self.indent, column(text, tree.root.start))

    def copy(self) -> "YamlDocument":
        self._save_strings(())
        return self._snapshot()

    def _snapshot(self) -> "YamlDocument":
        twin = object.__new__(YamlDocument)
        twin.line, twin.lead, twin.trail, twin.indent = self.line, self.lead, self.trail, self.indent
        twin.listed, twin._top, twin.ending, twin._as_read = self.listed, self._top, self.ending, self._as_read
        twin._outdated = set(self._outdated) if self._outdated else None
        self._owner = twin._owner = twin._strings = None
        return twin

    @property
    def text(self) -> str:
        if self._strings:
            self._save_strings(())
        if self._outdated:
            self._join()
        return self._top.text

    def _join(self) -> None:
        """Make one piece of the document, in which each alias means what YAML says."""
        self._top = Piece(with_aliases_written_out(self._top.whole, self._outdated or ()))
        self._outdated = None

    def _join_for_aliases(self, path: Path) -> None:
        """Join the pieces if the one at `path` may have an alias, for what needs the text that it stands for."""
        if self._top.anchors and "*" in self._descend(path)[0].text:
            self._join()

    def mentions(self, words: tuple[str, ...]) -> bool:
        """Return whether the text holds one of the words, or an escape, which could spell any."""
        # Every function asks this of every object, so the usual case makes no call.
        top = self._top
        text = top.joined if type(top) is Split and not (self._strings or self._outdated) else None
        if text and len(text) > _LONG and type(top) is Split:
            found = top.mentioned = top.mentioned or {}
            if words not in found:
                found[words] = any(word in text for word in words) or ("\\" in text and has_spelling_escape(text))
            return found[words]
        text = text or self.text
        for word in words:
            if word in text:
                return True
        return "\\" in text and has_spelling_escape(text)

    def mentions_under(self, key: str, words: tuple[str, ...]) -> bool:
        """Return `mentions` for one top-level value, without joining an edited text, so a loop of edits may ask."""
        if self._as_read is None and not self._strings:
            return self.mentions(words)
        self._save_strings((key,))
        text = self._descend((key,), reading=True)[0].text
        if self._top.anchors and "*" in text:
            return True
        return any(word in text for word in words) or has_spelling_escape(text)

    def text_at(self, indent: int) -> str:
        return reindent(self.text, indent - self.indent)

    @property
    def is_mapping(self) -> bool:
        top = self._top
        return top.keys is not None if isinstance(top, Split) else isinstance(top.tree.root, Mapping)

    @property
    def is_empty(self) -> bool:
        return not isinstance(self._top, Split) and self._top.tree.root is None

    def word(self, key: str) -> str | None:
        """Return a top-level value such as the kind, where its line is simple enough to need no parser."""
        top = self._top
        if type(top) is not Split or self._strings or (index := top.index(key)) is None:
            return None
        part = top.parts[index]
        return word_of(part if type(part) is str else part.text)  # type: ignore[union-attr]

    def has(self, path: Path) -> bool:
        if not path:
            return not self.is_empty
        piece, depth, _ = self._descend(path[:-1])
        if isinstance(piece, Split) and depth == len(path) - 1 and piece.knows(path[-1]):
            return piece.index(path[-1]) is not None
        return self._read(path, lambda node: node is not None)

    def members(self, path: Path) -> dict[str, Any] | range | None:
        """Return the keys of the map at `path`, or the indexes of the list there. None for anything else."""
        piece, depth, _ = self._descend(path)
        if isinstance(piece, Split) and depth == len(path) and not piece.inherited:
            return range(len(piece.parts)) if piece.keys is None else piece.keys
        return self._read(path, _members)

    def read(self, path: Path, convert: Callable[[Node | None], T]) -> T:
        """Convert the node at `path`, which is None if absent."""
        if self._strings:
            self._save_strings(path)
        return self._read(path, convert)

    def _read(self, path: Path, convert: Callable[[Node | None], T]) -> T:
        piece, depth, trail = self._descend(path, reading=True)
        if type(piece) is Split and _lacks(piece, path, depth):
            return convert(None)
        try:
            return convert(find(piece.whole.tree.root, _relative(path, depth)))
        except YamlError as error:
            raise self._locate(error, piece, trail, path) from None

    def section_text(self, key: str) -> tuple[str, int]:
        """Return the text that the offsets of nodes under `key` refer to, and its first line."""
        self._join_for_aliases((key,))
        piece, _, trail = self._descend((key,), reading=True)
        return piece.text, self._first_line(trail)

    def line_of(self, path: Path) -> int:
        """Return the line of `path`, or of the nearest thing above it that exists."""
        if self._as_read is not None:
            return self._as_read.line_of(path)
        piece, depth, trail = self._descend(path)
        if not path or isinstance(piece, Split):
            return self.line
        try:
            node = descend(piece.tree.root, _relative(path, depth))[0]
            offset = 0 if node is None else node.start
        except YamlError as error:
            offset = error.offset or 0
        return self._first_line(trail) + piece.lines_before(offset)

    def comment(self, path: Path, *, head: bool) -> str:
        from .comments import read_comment

        return self._read_entry(path, lambda text, root, below: read_comment(text, root, below, head=head))

    def written(self, path: Path) -> Written | None:
        from .written import written_at

        self._save_strings(path)
        self._join_for_aliases(path)
        return self._read_entry(path, written_at)

    def _read_entry(self, path: Path, read: Callable[[str, Node | None, Path], T]) -> T:
        """Read from a text that has the comments of the entry at `path`."""
        self._save_strings(path)
        piece, depth, trail = self._descend(path[: self._depth_of_line(path)], reading=True)
        try:
            return read(piece.text, piece.whole.tree.root, _relative(path, depth))
        except YamlError as error:
            raise self._locate(error, piece, trail, path) from None

    def spans(self) -> dict[Path, tuple[int, int]]:
        self._save_strings(())
        self._join_for_aliases(())
        if self.indent:
            return _spans(parse(self.text_at(0)).root)
        return self.read((), _spans)

    def set_comment(self, path: Path, comment: str, *, head: bool) -> bool:
        from .comments import write_comment

        def write(editor: Editor, depth: int) -> None:
            editor.splice([write_comment(editor.text, editor.tree.root, _relative(path, depth), comment, head=head)])

        self._save_strings(path, close=True)
        if self._outdated:
            self._join_for_aliases(path)
        return self._edit(path[: self._depth_of_line(path, divide=True)], write, keeps_values=True)

    def replace_comments(self, replace: Callable[[str], str | None]) -> bool:
        from .comments import replace_comments

        self._save_strings((), close=True)
        return self._edit((), lambda editor, _: editor.splice(replace_comments(editor.text, editor.tree.root, replace)))

    def assign(self, values: dict[Path, Any]) -> bool:
        if self._strings:
            for path in values:
                self._save_strings(path, close=True)
        if len(values) == 1:
            ((path, value),) = values.items()
            return (type(value) is str and self._add_simply(path, value)) or self._assign(path, values)
        groups: dict[tuple[Path, bool], dict[Path, Any]] = {}
        for path, value in values.items():
            piece, depth, _ = self._descend(path, divide=len(values) <= _FEW_PATHS)
            groups.setdefault((path[:depth], isinstance(piece, Split) and depth < len(path)), {})[path] = value
        before = self._snapshot() if len(groups) > 1 else self
        try:
            changes = [self._assign(next(iter(group))[: len(at) + adds], group) for (at, adds), group in groups.items()]
        except YamlError:
            self._top, self.indent, self._outdated = before._top, before.indent, before._outdated
            raise
        return any(changes)

    def _add_simply(self, path: Path, value: str) -> bool:
        top = self._top
        # Only an outline's sections have no style, and they have passed the syntax check.
        if type(top) is not Split or top.style or not path or (index := top.index(path[0])) is None:
            return False
        part = top.parts[index]
        text = part if isinstance(part, str) else "" if isinstance(part, Split) else part.text
        if not 0 < len(text) < 2 * LARGE or (new := add_string(text, path, value)) is None:
            return False
        self._top = top = self._writable(top)
        top.parts[index] = new
        return True

    def _assign(self, shared: Path, values: dict[Path, Any]) -> bool:
        """Set paths that all lie in the piece that `shared` leads to, or that are all new to the same split."""
        piece, depth, trail = found = self._descend(shared, divide=True)
        if type(piece) is Split and depth < len(shared) and piece.keys is not None:
            new = {path[depth:]: value for path, value in values.items()}
            end = len(piece.parts)
            if all(_lacks(piece, path, 0) for path in new):
                return self._edit_window(piece, trail, shared, end - 1, end, lambda editor: editor.assign(new))
        return self._edit(
            shared,
            lambda editor, depth: editor.assign({_relative(path, depth): value for path, value in values.items()}),
            found,
        )

    def insert(self, path: Path, position: int, items: list[Any]) -> bool:
        self._save_strings(path, close=True)
        piece, depth, trail = found = self._descend(path, divide=True)
        if isinstance(piece, Split) and depth == len(path):
            start = max(position - 1, 0)
            stop = min(position + 1, len(piece.parts))
            return self._edit_window(
                piece, trail, path, start, stop, lambda editor: editor.insert((), position - start, items)
            )
        return self._edit(path, lambda editor, depth: editor.insert(_relative(path, depth), position, items), found)

    def remove(self, path: Path) -> bool:
        self._save_strings(path, close=True)
        above, key = path[:-1], path[-1]
        piece, depth, trail = found = self._descend(above, divide=True)
        index = piece.index(key) if isinstance(piece, Split) and depth == len(above) and piece.knows(key) else None
        if isinstance(piece, Split) and index is not None and len(piece.parts) > 1:
            if index and piece.is_plain(index):
                self._store(trail, self._writable(piece).without(index, key))
                self._outdate(_anchors_on(trail, piece))
                return True
            start, stop = max(index - 1, 0), min(index + 2, len(piece.parts))
            inner = (key if isinstance(key, str) else index - start,)
            return self._edit_window(piece, trail, above, start, stop, lambda editor: editor.remove(inner), key)
        return self._edit(above, lambda editor, depth: editor.remove(_relative(path, depth)), found)

    def drop_final_break(self) -> tuple[str, str] | None:
        """If a block scalar ends the text, take the last line break out of its value. Returns the new and old ends."""
        top = self._top
        trail = [(top, len(top.parts) - 1)] if isinstance(top, Split) and not top.brackets else []
        last = trail[0][0].part(trail[0][1]) if trail else top
        if not re.search(r"[|>]\S*[ \t]*(?:#.*)?\r?\n", last.text):
            return None
        text, start = without_final_break(last.whole, len(last.text.removesuffix("\n").removesuffix("\r")))
        if start is None:
            return None
        old = last.text[start:].removesuffix("\n").removesuffix("\r")
        self._store(trail, Piece(text))
        return text[start:], old

    def open_string(self, path: Path) -> OpenString | None:
        return self._strings.get(path) if self._strings else None

    def keep_open(self, path: Path, string: OpenString) -> None:
        """Remember the document embedded at `path` until an edit reaches there, and save it before it is read."""
        self._save_strings(path, close=True)
        strings = self._strings = self._strings or {}
        if len(strings) >= _MOST_OPEN_STRINGS:
            self._save_strings(next(iter(strings)), close=True)
        strings[path] = string

    def mark_edited(self, path: Path, string: OpenString) -> bool:
        string.saved = None
        string.edits += 1
        if string.edits <= _EDITS_SAVED_AT_ONCE:
            self._save_strings(path)
        return True

    def _save_strings(self, path: Path, *, close: bool = False) -> None:
        """Write back the embedded documents that `path` reaches."""
        if not (strings := self._strings):
            return
        for at in [at for at in strings if _may_overlap(at, path)]:
            if strings[at].saved is None:
                # It is closed meanwhile, and stays so if the edit is refused.
                string = strings.pop(at)
                value = string.encode(string.document.lead + string.document.text)
                self._assign(at, {at: value})
                string.saved, strings[at] = value, string
            if close:
                del strings[at]

    def _descend(self, path: Path, *, divide: bool = False, reading: bool = False) -> tuple[Piece | Split, int, Trail]:
        """Return the deepest part along `path`, the number of keys that lead to it, and the splits on the way."""
        piece = self._top
        trail: Trail = []
        while True:
            if type(piece) is not Split:
                style = trail[-1][0].style if divide and trail else None
                if not (divide and (split := piece.divided(is_entry=bool(trail), style=style))):  # type: ignore[union-attr]
                    break
                piece = split
            if len(trail) == len(path) or (reading and piece.has_whole):
                break
            if (index := piece.index(path[len(trail)])) is None:
                break
            trail.append((piece, index))
            piece = piece.part(index)
        return piece, len(trail), trail

    def _depth_of_line(self, path: Path, *, divide: bool = False) -> int:
        """Return how much of `path` leads to a part that starts its line: `a` in `- a: 1` does not."""
        _, depth, trail = self._descend(path, divide=divide)
        while depth and trail[depth - 1][1] == 0 and trail[depth - 1][0].shares_first_line:
            depth -= 1
        return depth

    def _first_line(self, trail: Trail) -> int:
        return self.line + sum(split.lines_before(index) for split, index in trail)

    def _locate(self, error: YamlError, piece: Piece | Split, trail: Trail, path: Path) -> YamlError:
        if error.path and trail:
            error.path = path[: len(trail)] + error.path[1:]
        if piece.anchors:
            # Its offset may lie in the text of an anchor.
            error.line = self.line_of(error.path or path)
            return error
        return error.locate(piece.text, self._first_line(trail))

    def _edit(
        self,
        path: Path,
        change: Callable[[Editor, int], None],
        found: tuple[Piece | Split, int, Trail] | None = None,
        *,
        keeps_values: bool = False,
    ) -> bool:
        """Make a change in the part that `path` leads to. It is told how many keys lead there."""
        piece, depth, trail = found or self._descend(path, divide=True)
        outdated = set() if keeps_values else _anchors_on(trail)
        style = trail[-1][0].style if trail else None
        try:
            text = edited(piece.whole, lambda editor: change(editor, depth), style, outdated, is_top=not trail)
            if text == piece.text:
                return False
            self._as_read = self._as_read or self._snapshot()
            if trail:
                self._store(trail, Piece(text, None, piece.anchors))
                self._outdate(outdated)
            else:
                outdated.update(self._outdated or ())
                self._load(with_aliases_written_out(Piece(text, None, piece.anchors), outdated))
                self._outdated = None
        except YamlError as error:
            raise self._locate(error, piece, trail, path) from None
        return True

    def _edit_window(
        self,
        split: Split,
        trail: Trail,
        path: Path,
        start: int,
        stop: int,
        change: Callable[[Editor], None],
        removed: Key | None = None,
    ) -> bool:
        """Add or remove an entry of a split, with its neighbours from `start` to `stop` in sight."""
        window = split.window(start, stop)
        outdated = _anchors_on(trail, split)
        try:
            text = edited(window, change, split.own_style, outdated, is_top=not trail and not start)
        except YamlError as error:
            error.path = None if error.path is None else path[: len(trail)] + error.path
            raise error.locate(window.text, self._first_line([*trail, (split, start)])) from None
        split = self._writable(split)
        split.replace_window(start, stop, Piece(text, None, split.anchors), removed)
        self._store(trail, split)
        self._outdate(outdated)
        return True

    def _outdate(self, names: set[str]) -> None:
        if self._outdated:
            self._outdated |= names
        else:
            self._outdated = names

    def _writable(self, split: Split) -> Split:
        self._as_read = self._as_read or self._snapshot()
        self._owner = self._owner or object()
        return split.writable(self._owner)

    def _store(self, trail: Trail, part: Piece | Split) -> None:
        for split, index in reversed(trail):
            split = self._writable(split)
            split.parts[index] = part
            part = split
        self._top = part


def _may_overlap(one: Path, other: Path) -> bool:
    """Return whether an edit at one path can reach the other. Two indexes may be one item, or shift each other."""
    return not any(a != b and isinstance(a, str) for a, b in zip(one, other, strict=False))


def _anchors_on(trail: Trail, *more: Split) -> set[str]:
    """Return the anchors of these splits that an alias names."""
    splits = [*(split for split, _ in trail), *more]
    return {split.anchor for split in splits if split.anchor and split.anchor in (split.anchors or ())}


def _relative(path: Path, depth: int) -> Path:
    """Return a path from the top of the part that `depth` of its keys lead to."""
    if not depth:
        return path
    return path[depth - 1 :] if isinstance(path[depth - 1], str) else (0, *path[depth:])


def _lacks(split: Split, path: Path, depth: int) -> bool:
    """Return whether the key of `path` at `depth` is surely not in the split."""
    return depth < len(path) and split.knows(path[depth]) and split.index(path[depth]) is None


def _members(node: Node | None) -> dict[str, Any] | range | None:
    if isinstance(node, Mapping):
        return node.entries
    return range(len(node)) if isinstance(node, Sequence) else None


def _spans(root: Node | None) -> dict[Path, tuple[int, int]]:
    return {} if root is None else {path: (node.start, node.end) for path, node in leaves_of(root, ())}

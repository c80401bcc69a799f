"""Reads and edits fields by path, in an object or in a document embedded in one of its strings."""

import binascii
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, Protocol, TypeVar, overload

import msgspec

from . import _typed
from ._field_path import FieldPath
from ._read_only import read_only
from ._results import KrmError, Location, field_path
from .yaml import tree
from .yaml.document import OpenString, YamlDocument
from .yaml.emit import Copyable, Written, dump, plain_data
from .yaml.errors import Key, Path, YamlError
from .yaml.scalars import OLD_BOOLEANS

T = TypeVar("T")
D = TypeVar("D")

# A key, or several, as `Leaf.path` has them.
Step = Key | Path
Steps = tuple[Step, ...]
S = TypeVar("S", bound=Step)
Style = Literal["plain", "single", "double", "literal", "folded"]
_STYLES: dict[str, Style] = {"": "plain", "'": "single", '"': "double", "|": "literal", ">": "folded"}


class Leaf(NamedTuple):
    """A scalar as it is written. `plain` is false if it has quotes, a block style or a tag."""

    path: tuple[str | int, ...]
    value: Any
    text: str
    plain: bool


class Raw(Copyable):
    """YAML text as a value, such as `Raw("0755")`: what follows `key: `, with later lines indented from the key."""

    __slots__ = ("_value",)

    def __init__(self, text: str) -> None:
        from .yaml.written import from_text

        try:
            self._value = from_text(text)
        except YamlError as error:
            raise KrmError(error.problem) from None

    def _written(self) -> Written:
        return self._value


class Source(Protocol):
    """Where a view's document lives."""

    @property
    def _listener(self) -> Callable[[Path], object] | None: ...
    def _holder_kind(self) -> str: ...
    def _is_secret(self) -> bool: ...
    def _absolute(self, path: Path) -> Path: ...
    def _load(self) -> YamlDocument: ...
    def _save(self) -> None: ...
    def _locate(self, path: Path, line: int | None = None) -> Location: ...


class View(Copyable):
    """A place in a document, which need not exist yet. Paths are keys and list indexes below it.

    Values that come out are plain Python data, and copies: changing them edits nothing.
    Null counts as absent. A value of the wrong type raises `KrmError`, tied to its field.
    Every edit returns whether it changed anything. A view in a new value is copied as written, with its comments.
    """

    __slots__ = ("_path", "_source")
    _source: Source
    _path: Path

    @property
    def location(self) -> Location:
        return self._source._locate(self._path)

    @property
    def field_path(self) -> Path:
        """The keys and indexes that lead here from the top of the object."""
        return self._source._absolute(self._path)

    def at(self, *path: Step) -> "View":
        return _view(self._source, self._below(path))

    def each(self, *path: Step) -> list["View"]:
        """Return a view of each position in a list. To remove items through them, go backwards."""
        return [self.at(*path, index) for index in range(self._length(*path))]

    def find(self, path: str | FieldPath, *, create: bool = False, becomes: str | None = None) -> list["View"]:
        """Return the fields that a path such as `spec.containers.[name=app].env.*.value` leads to.

        One that goes on past a string enters the JSON or YAML in it. With `create`, a missing key is found too, and a
        missing `[name=x]` item is added. `args.[=old]` loses its match once it is set, so it also finds `becomes`.
        """
        from ._find import follow

        segments = (FieldPath(path, self) if isinstance(path, str) else path)._segments
        return list(follow(self.at(), segments, create=create, becomes=becomes))

    def walk(self, *path: Step) -> list["View"]:
        """Return a view of every map, list and scalar below, in written order, each before what it holds."""
        return [self.at(*below) for below in self._look(path, lambda node: list(tree.paths_below(node, _flat(path))))]

    def is_map(self, *path: Step) -> bool:
        return isinstance(self._members(path), dict)

    def is_list(self, *path: Step) -> bool:
        return isinstance(self._members(path), range)

    def keys(self, *path: Step) -> list[str]:
        if isinstance(keys := self._members(path), dict):
            return list(keys)
        self._look(path, lambda node: _checked(node, tree.Mapping, "a map"))
        return []

    def has(self, *path: Step) -> bool:
        """Return whether the field is written, even as null."""
        try:
            return self._source._load().has(self._below(path))
        except YamlError as error:
            raise self._failure(error, path) from None

    def get(self, *path: Step, default: Any = None) -> Any:
        if path and type(path[-1]) is int and default is None:
            self._warn_of_default_as_index(path)
        value = self._read(path, _value)
        return default if value is None else value

    @overload
    def get_str(self, *path: Step) -> str | None: ...
    @overload
    def get_str(self, *path: Step, default: D) -> str | D: ...
    def get_str(self, *path: Step, default: Any = None) -> Any:
        return self._typed(path, (str,), "a string", default)

    @overload
    def get_int(self, *path: Step) -> int | None: ...
    @overload
    def get_int(self, *path: Step, default: D) -> int | D: ...
    def get_int(self, *path: Step, default: Any = None) -> Any:
        if path and type(path[-1]) is int and default is None:
            self._warn_of_default_as_index(path)
        return self._typed(path, (int,), "an integer", default)

    @overload
    def get_float(self, *path: Step) -> float | None: ...
    @overload
    def get_float(self, *path: Step, default: D) -> float | D: ...
    def get_float(self, *path: Step, default: Any = None) -> Any:
        if path and type(path[-1]) is int and default is None:
            self._warn_of_default_as_index(path)
        value = self._typed(path, (float, int), "a number", None)
        return default if value is None else float(value)

    @overload
    def get_bool(self, *path: Step) -> bool | None: ...
    @overload
    def get_bool(self, *path: Step, default: D) -> bool | D: ...
    def get_bool(self, *path: Step, default: Any = None) -> Any:
        """Return a boolean. As for kubectl, a plain `yes`, `on`, `y`, `no`, `off` or `n` is one."""
        value = self._read(path, _old_boolean)
        return self._typed(path, (bool,), "true or false", default) if value is None else value

    def get_text(self, *path: Step) -> str | None:
        """Return a scalar of any type as it is spelt, without its quotes: `1.10`, not 1.1."""
        node = self._read(path, _scalar)
        return None if node is None or node.value is None else node.text

    def style(self, *path: Step) -> Style | None:
        """Return how a scalar is written, or None if it is absent."""
        node = self._look(path, _scalar)
        return None if node is None else _STYLES[node.style]

    def tag(self, *path: Step) -> str | None:
        """Return a scalar's tag, such as `!!binary`, if it has one."""
        node = self._look(path, _scalar)
        return node.tag.replace("tag:yaml.org,2002:", "!!", 1) if node and node.tag else None

    def get_list(self, *path: Step) -> list[Any]:
        return list(self._typed(path, (list,), "a list", []))

    def get_map(self, *path: Step) -> dict[str, Any]:
        return dict(self._typed(path, (dict,), "a map", {}))

    def decode(self, into: type[T], *path: Step) -> T:
        """Return the value as a dataclass, a msgspec Struct, or a type such as `list[str]`."""
        value = self._read(path, _value)
        if value is None:
            origin = getattr(into, "__origin__", into)
            value = [] if origin in (list, tuple, set, frozenset) else {}
        place = self.at(*path)
        return _typed.convert(value, into, lambda below: place.at(*below).location, booleans=place._old_booleans)

    def leaves(self, *path: Step) -> list[Leaf]:
        """Return every scalar below, in written order. Aliases are followed, and `<<` is an ordinary key."""

        def collect(node: tree.Node | None) -> list[Leaf]:
            found = () if node is None else tree.leaves_of(node, _flat(path))
            return [
                Leaf(at, leaf.value, leaf.text, not (leaf.style or leaf.tag))
                for at, leaf in found
                if isinstance(leaf, tree.Scalar)
            ]

        return self._read(path, collect)

    def __getitem__(self, path: Step) -> Any:
        if not self.has(path):
            raise KrmError("this field is required", self.at(path))
        return read_only(self.get(path))

    # Or Python would iterate by calling __getitem__ with 0, 1, 2.
    __iter__ = None

    def __contains__(self, path: Step) -> bool:
        return self.has(path)

    def __setitem__(self, path: Step, value: Any) -> None:
        self.set(path, value=value)

    def __delitem__(self, path: Step) -> None:
        self.remove(path)

    def set(self, *path: Step, value: Any) -> bool:
        """Set a field, creating the maps above it. Of a map or list, only what differs is rewritten."""
        at = self._below(path)
        return self._write(path, lambda document: document.assign({at: plain_data(value, len(at))}))

    def update(self, values: Mapping[S, Any]) -> bool:
        """Set many fields, each named by a key or a path: all of them, or none. None may lie inside another."""
        new = {self._below((path,)): value for path, value in values.items()}
        if len(new) > 1 and any(path[:length] in new for path in new for length in range(len(path))):
            raise ValueError("one path lies inside another")
        return self._write(
            (next(iter(values)),) if len(values) == 1 else (),
            lambda document: document.assign({at: plain_data(value, len(at)) for at, value in new.items()}),
        )

    def set_text(self, *path: Step, text: str, style: Style | None = None) -> bool:
        """Set a scalar by its spelling, in `style` or else the one that it has. A plain `3` is then a number.

        A text that the style cannot hold gets double quotes.
        """
        from .yaml.written import styled

        style = style or self._look(path, lambda node: _STYLES[node.style if isinstance(node, tree.Scalar) else ""])
        mark = next((mark for mark, name in _STYLES.items() if name == style), None)
        if mark is None:
            raise ValueError(f"a style is one of {', '.join(_STYLES.values())}")
        if self._look(path, lambda node: isinstance(node, tree.Scalar) and (node.text, node.style) == (text, mark)):
            return False
        return self._write(path, lambda document: document.assign({self._below(path): styled(text, mark)}))

    def append(self, *path: Step, value: Any) -> bool:
        """Add an item to the end of a list, creating the list."""
        return self.insert(*path, self._length(*path), value=value)

    def insert(self, *path: Step, value: Any) -> bool:
        """Add an item to a list, so that it stands at `path`, whose last part is an index."""
        above, index = (self._below(path))[:-1], (self._below(path))[-1]
        parent = _view(self._source, above)
        length = parent._length()
        if not isinstance(index, int) or not -length <= index <= length:
            raise KrmError(f"cannot insert at {index} in a list of {length}", parent)
        if length == 0 and parent._is_null():
            return parent.set(value=[value])
        position = index if index >= 0 else length + index
        return self._write(path, lambda document: document.insert(above, position, [plain_data(value, len(above) + 1)]))

    def remove(self, *path: Step) -> bool:
        if not self._below(path):
            raise ValueError("remove needs a path")
        return self.has(*path) and self._write(path, lambda document: document.remove(self._below(path)))

    def embedded(self, *path: Step, base64: bool = False) -> "View":
        """Return the JSON or YAML document in a string field. Edits go back into the string, as losslessly."""
        self._tell(path)
        return _view(_Embedded(self.at(*path), base64), ())

    def line_comment(self, *path: Step) -> str:
        return self._comment(path, head=False)

    def head_comment(self, *path: Step) -> str:
        return self._comment(path, head=True)

    def set_line_comment(self, *path: Step, comment: str) -> bool:
        """Set the comment at the end of a field's line; an empty one removes it."""
        return self._write(path, lambda document: document.set_comment(self._below(path), comment, head=False))

    def set_head_comment(self, *path: Step, comment: str) -> bool:
        """Set the comment lines right above a field; an empty one removes them."""
        return self._write(path, lambda document: document.set_comment(self._below(path), comment, head=True))

    def replace_comments(self, replace: Callable[[str], str | None]) -> bool:
        """Give each comment of the whole document the text that `replace` makes of what follows its `#`.

        None removes it.
        """
        return self._write((), lambda document: document.replace_comments(replace))

    def to_yaml(self) -> str:
        """Return a whole document as it is written, or a part of one as a new document."""
        if not self._path:
            self._tell(())
            return self._source._load().text
        return self._read((), lambda node: dump(None if node is None else tree.copy_of(node)))

    def _below(self, path: Steps) -> Path:
        for key in path:
            if type(key) is not str and type(key) is not int:
                return self._path + _flat(path)
        return self._path + path  # type: ignore[operator]

    def _comment(self, path: Steps, *, head: bool) -> str:
        self._tell(path)
        try:
            return self._source._load().comment(self._below(path), head=head)
        except YamlError as error:
            raise self._failure(error, path) from None

    def _typed(self, path: Steps, types: tuple[type, ...], wanted: str, default: Any) -> Any:
        value = self._read(path, _value)
        if value is None:
            return default
        if type(value) not in types:
            raise KrmError(f"expected {wanted}, found {tree.describe(value)}", self.at(*path))
        return value

    def _warn_of_default_as_index(self, path: Steps) -> None:
        """Warn of `get("replicas", 1)`. It is no error, since `get("args", 0)` with no such list looks the same."""
        if len(path) > 1 and not self.is_list(*path[:-1]):
            warnings.warn(
                f"{path[-1]} is taken as an index, but there is no list: write default={path[-1]} for a default, "
                f"or at(..., {path[-1]}).get() for an item of a list that may be absent",
                stacklevel=3,
            )

    def _written(self) -> Written | None:
        self._tell(())
        try:
            return self._source._load().written(self._path)
        except YamlError as error:
            raise self._failure(error, ()) from None

    def _members(self, path: Steps) -> dict[str, Any] | range | None:
        try:
            return self._source._load().members(self._below(path))
        except YamlError as error:
            raise self._failure(error, path) from None

    def _length(self, *path: Step) -> int:
        if isinstance(indexes := self._members(path), range):
            return len(indexes)
        self._look(path, lambda node: _checked(node, tree.Sequence, "a list"))
        return 0

    def _is_null(self) -> bool:
        return self._members(()) is None and self._look((), lambda node: node is None or tree.is_null(node))

    def _old_booleans(self) -> dict[Path, bool]:
        return {
            leaf.path: OLD_BOOLEANS[leaf.text] for leaf in self.leaves() if leaf.plain and leaf.text in OLD_BOOLEANS
        }

    def _tell(self, path: Steps) -> None:
        """Tell the listener, if there is one, that the value at `path` is handed out."""
        if (listener := self._source._listener) is None:
            return
        place = _view(self._source, ())
        for key in self._below(path):
            place = place.at(key + place._length() if isinstance(key, int) and key < 0 else key)
        listener(place._path)

    def _read(self, path: Steps, convert: Callable[[tree.Node | None], T]) -> T:
        """Convert the node at `path`, and tell the listener that its value is handed out."""
        source = self._source
        if source._listener is not None:
            self._tell(path)
        try:
            return source._load().read(self._below(path), convert)
        except YamlError as error:
            raise self._failure(error, path) from None

    def _look(self, path: Steps, convert: Callable[[tree.Node | None], T]) -> T:
        try:
            return self._source._load().read(self._below(path), convert)
        except YamlError as error:
            raise self._failure(error, path) from None

    def _write(self, path: Steps, edit: Callable[[YamlDocument], bool]) -> bool:
        try:
            changed = edit(self._source._load())
        except YamlError as error:
            raise self._failure(error, path) from None
        if changed:
            self._source._save()
        return changed

    def _failure(self, error: YamlError, path: Steps) -> KrmError:
        where = self._below(path) if error.path is None else error.path
        return KrmError(error.problem, self._source._locate(where, error.line))


class _Embedded:
    """The JSON or YAML document in a string field. It sees an edit through another view of the same field."""

    # The field tells the object's listener instead.
    _listener = None

    def __init__(self, field: View, base64: bool) -> None:
        self._field = field
        self._encode = _to_base64 if base64 else str
        self._string: OpenString | None = None

    def _holder_kind(self) -> str:
        return ""

    def _is_secret(self) -> bool:
        return self._field._source._is_secret()

    def _absolute(self, path: Path) -> Path:
        return self._field.field_path + path

    def _load(self) -> YamlDocument:
        field = self._field
        field._tell(())
        outer = field._source._load()
        string = outer.open_string(field._path)
        if string is None or string.encode is not self._encode:
            value = field.get_str(default="")
            string = self._string if self._string and self._string.saved == value else self._open(value)
            outer.keep_open(field._path, string)
        self._string = string
        return string.document

    def _open(self, value: str) -> OpenString:
        text = value
        if self._encode is _to_base64:
            try:
                text = binascii.a2b_base64("".join(value.split()), strict_mode=True).decode()
            except ValueError:
                raise KrmError("expected base64 of UTF-8 text", self._field) from None
        body = text.removeprefix("\ufeff")
        return OpenString(YamlDocument(body, lead=text[: len(text) - len(body)]), value, self._encode)

    def _save(self) -> None:
        string = self._string
        assert string is not None
        self._field._write((), lambda outer: outer.mark_edited(self._field._path, string))

    def _locate(self, path: Path, line: int | None = None) -> Location:
        outer = self._field.location
        inner = field_path(path)
        field = outer.field + ("." if inner[:1] not in ("", "[") else "") + inner
        field += f" (its line {line})" if line else ""
        return msgspec.structs.replace(outer, field=field, paths=(*outer.paths, path), inner_line=line)


def _to_base64(text: str) -> str:
    return binascii.b2a_base64(text.encode(), newline=False).decode()


def _view(source: Source, path: Path) -> View:
    view = object.__new__(View)
    view._source = source
    view._path = path
    return view


def _flat(path: Steps) -> Path:
    keys: list[Key] = []
    for key in path:
        if isinstance(key, tuple):
            keys += _flat(key)
        elif isinstance(key, str | int) and not isinstance(key, bool):
            keys.append(key)
        else:
            raise TypeError(f"a path takes keys and indexes, not {type(key).__name__}; give a default as default=")
    return tuple(keys)


def _value(node: tree.Node | None) -> Any:
    return None if node is None else tree.value_of(node)


def _scalar(node: tree.Node | None) -> tree.Scalar | None:
    return _checked(node, tree.Scalar, "a single value")


def _old_boolean(node: tree.Node | None) -> bool | None:
    return OLD_BOOLEANS.get(node.text) if isinstance(node, tree.Scalar) and not (node.style or node.tag) else None


def _checked(node: tree.Node | None, kind: type[T], wanted: str) -> T | None:
    if isinstance(node, kind):
        return node
    if node is None or tree.is_null(node):
        return None
    raise YamlError(f"expected {wanted}, found {tree.describe(node)}", node.start)

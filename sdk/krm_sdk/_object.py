"""A Kubernetes object, and streams of them."""

from functools import lru_cache
from typing import Any, Self

from . import _kinds
from ._document import Document
from ._read_only import read_only
from ._results import KrmError, Location, field_path, unreadable
from .yaml import tree
from .yaml.document import YamlDocument
from .yaml.emit import dump
from .yaml.errors import Path, YamlError
from .yaml.items import unpack
from .yaml.lines import line_start, skip_gap
from .yaml.stream import decode, read_stream

_LABELS = ("metadata", "labels")
_ANNOTATIONS = ("metadata", "annotations")


class KubeObject(Document):
    """One object. Two objects are equal only if they are the same one; compare `get()` for their values."""

    __slots__ = ("_hidden", "_placed")

    def __init__(self, value: Any) -> None:
        """Make an object from a dict, a dataclass or a msgspec Struct. A view in it is copied as written."""
        try:
            document = YamlDocument(dump(value))
        except YamlError as error:
            raise unreadable(error, "") from None
        if not document.is_mapping:
            raise TypeError("a KubeObject is made from a mapping; use KubeObject.parse for text")
        self._start(document, "")

    def _start(self, document: YamlDocument, source: str) -> None:
        Document._start(self, document, source)
        self._placed: str | None = None
        self._hidden = False

    @staticmethod
    def parse(text: str | bytes, *, source: str = "") -> "KubeObject":
        objects = parse_objects(text, source=source)
        if len(objects) != 1:
            raise KrmError(f"expected one object, found {len(objects)}", Location(file=source))
        return objects[0]

    def _holder_kind(self) -> str:
        kind = self._look(("kind",), _text)
        return kind if kind in ("ConfigMap", "Secret") else ""

    def _locate(self, path: Path, line: int | None = None) -> Location:
        def quietly(*field: str) -> str:
            try:
                return self._document.read(field, _text)
            except YamlError:
                return ""

        def annotation(names: tuple[str, str]) -> str:
            return quietly(*_ANNOTATIONS, names[0]) or quietly(*_ANNOTATIONS, names[1])

        index = "" if self.source else annotation(_kinds.INDEX)
        file = self.source or annotation(_kinds.PATH)
        return Location(
            api_version=quietly("apiVersion"),
            kind=quietly("kind"),
            name=quietly("metadata", "name"),
            namespace=quietly("metadata", "namespace"),
            field=field_path(path),
            file=file,
            index=int(index) if file and index.isdecimal() and len(index) < 10 else None,
            line=(line or self._document.line_of(path)) if self.source else None,
            paths=(path,),
        )

    def __repr__(self) -> str:
        return f"<KubeObject {self.location}>"

    def copy(self, *, as_new: bool = False) -> Self:
        """Return an independent copy. To emit it as a new object or a payload, pass `as_new=True`:
        it then lacks the path, index and ids by which an orchestrator would take it for the original.
        """
        twin = super().copy()
        if not as_new:
            twin._placed, twin._hidden = self._placed, self._hidden
        else:
            twin._document.lead = twin._document.trail = ""
            twin._document.ending = None
            twin.strip_orchestrator_annotations()
        return twin

    def become(self, other: "KubeObject") -> None:
        """Take another object's text. This object keeps its file, its place and the orchestrator's annotations."""
        kept = {key: text for key, text in self._look(_ANNOTATIONS, _texts).items() if _kinds.is_bookkeeping(key)}
        old, self._document = self._document, other._document.copy()
        if not old.listed and not old.lead.endswith("---"):
            self._document.lead, self._document.trail = old.lead, old.trail
        self.update({(*_ANNOTATIONS, key): text for key, text in kept.items()})
        self.sensitive |= other.sensitive
        self._listener = other._listener
        self._placed = other._placed or self._placed

    def strip_orchestrator_annotations(self) -> None:
        """Remove what kustomize and kpt add for their own bookkeeping. `local-config` stays."""
        if not self.may_contain("config.kubernetes.io/", "config.k8s.io/"):
            return
        names = self.keys(*_ANNOTATIONS)
        added = [name for name in names if _kinds.is_bookkeeping(name)]
        if added and added == names:
            self.remove(*_ANNOTATIONS)
            return
        for name in added:
            self.remove(*_ANNOTATIONS, name)

    def may_contain(self, *words: str) -> bool:
        """Return False only if no key or value holds any of the words. It parses nothing: use it to skip objects."""
        return not _are_written_as_is(words) or self._document.mentions(words)

    def _word(self, key: str) -> str:
        return (self._listener is None and self._document.word(key)) or self._read((key,), _text)

    @property
    def api_version(self) -> str:
        return self._word("apiVersion")

    @api_version.setter
    def api_version(self, value: str) -> None:
        self.set("apiVersion", value=value)

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def kind(self) -> str:
        return self._word("kind")

    @kind.setter
    def kind(self, value: str) -> None:
        self.set("kind", value=value)

    @property
    def name(self) -> str:
        return self._read(("metadata", "name"), _text)

    @name.setter
    def name(self, value: str) -> None:
        self.set("metadata", "name", value=value)

    @property
    def namespace(self) -> str:
        return self._read(("metadata", "namespace"), _text)

    @namespace.setter
    def namespace(self, value: str) -> None:
        if value:
            self.set("metadata", "namespace", value=value)
        else:
            self.remove("metadata", "namespace")

    @property
    def names(self) -> list[str]:
        """Its name, then those it had before kustomize added prefixes and suffixes."""
        return [
            self.name,
            *filter(None, (self.annotation(_kinds.INTERNAL + "previousNames") or "").split(",")),
        ]

    @property
    def identity(self) -> tuple[str, str, str, str]:
        """Group, kind, namespace and name: what makes two objects the same one in a cluster."""
        return self.group, self.kind, "" if self.is_cluster_scoped else self.namespace, self.name

    def is_kind(self, kind: str, *, group: str | None = None, version: str | None = None) -> bool:
        """Return whether the object is of this kind. The core group is the empty string."""
        return self.kind == kind and group in (None, self.group) and version in (None, self.version)

    @property
    def is_cluster_scoped(self) -> bool:
        """True for Kubernetes' own cluster-wide kinds. A custom kind's scope is in its CRD."""
        return self.kind in _kinds.CLUSTER_SCOPED.get(self.group, "").split()

    @property
    def is_namespaced(self) -> bool:
        """Go's rule: true for Kubernetes' own namespaced kinds, and for a custom kind if it has a namespace."""
        if self.kind in _kinds.NAMESPACED.get(self.group, "").split():
            return True
        return not self.is_cluster_scoped and self.has("metadata", "namespace")

    @property
    def is_local_config(self) -> bool:
        """Whether it only informs functions, and never reaches a cluster."""
        if self._hidden:
            return True
        may_be = self._document.mentions_under("metadata", ("local-config",))
        return may_be and self.annotation(_kinds.LOCAL_CONFIG) not in (None, "false")

    def as_local_config(self) -> Self:
        """Return a copy that counts as local config in this process, with its text untouched."""
        twin = self.copy()
        twin._hidden = True
        return twin

    @property
    def labels(self) -> dict[str, str]:
        labels: dict[str, str] = read_only(self._read(_LABELS, _texts))
        return labels

    @property
    def annotations(self) -> dict[str, str]:
        annotations: dict[str, str] = read_only(self._read(_ANNOTATIONS, _texts))
        return annotations

    def label(self, key: str) -> str | None:
        return self._read((*_LABELS, key), _text_if_present)

    def annotation(self, key: str) -> str | None:
        return self._read((*_ANNOTATIONS, key), _text_if_present)

    def set_label(self, key: str, value: str) -> bool:
        return self.set(*_LABELS, key, value=_require_text(value))

    def set_annotation(self, key: str, value: str) -> bool:
        return self.set(*_ANNOTATIONS, key, value=_require_text(value))

    def remove_label(self, key: str) -> bool:
        return self._remove_entry(_LABELS, key)

    def remove_annotation(self, key: str) -> bool:
        return self._remove_entry(_ANNOTATIONS, key)

    def _remove_entry(self, field: tuple[str, str], key: str) -> bool:
        return self.remove(*field) if self.keys(*field) == [key] else self.remove(*field, key)

    def _bookkeeping(self, names: tuple[str, str]) -> str | None:
        if not self._document.mentions_under("metadata", names):
            return None
        return self.annotation(names[0]) or self.annotation(names[1])

    @property
    def path(self) -> str | None:
        """The file that it belongs in, relative to the package. Setting it edits no text until output."""
        return self._placed or self._bookkeeping(_kinds.PATH)

    @path.setter
    def path(self, value: str) -> None:
        self._placed = value

    @property
    def index(self) -> int | None:
        """Its place among the documents of its file."""
        text = self._bookkeeping(_kinds.INDEX) or ""
        return int(text) if text.isdecimal() and len(text) < 10 else None

    @property
    def id(self) -> str | None:
        return self._bookkeeping(_kinds.ID)


@lru_cache
def _are_written_as_is(words: tuple[str, ...]) -> bool:
    """Return whether YAML always spells these words alike. Spaces may be folded, and quotes doubled or escaped."""
    return all(word.isprintable() and set(word).isdisjoint(" '\"\\") for word in words)


def _require_text(value: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"labels and annotations are strings, not {type(value).__name__}")
    return value


def _text(node: tree.Node | None) -> str:
    """Return a scalar as it is written, so that the namespace `01234` is not a number."""
    if node is None:
        return ""
    if not isinstance(node, tree.Scalar):
        raise YamlError(f"expected a string, found {tree.describe(node)}", node.start)
    return "" if node.value is None else node.text


def _text_if_present(node: tree.Node | None) -> str | None:
    return None if node is None else _text(node)


def _texts(node: tree.Node | None) -> dict[str, str]:
    if node is None or tree.is_null(node):
        return {}
    if not isinstance(node, tree.Mapping):
        raise YamlError(f"expected a map, found {tree.describe(node)}", node.start)
    return {key: _text(tree.follow(value)) for key, value in node.entries.items()}


def parse_objects(text: str | bytes, *, source: str = "", unwrap: bool = True) -> list[KubeObject]:
    """Return the objects of a YAML or JSON stream.

    `source` names it in errors. With `unwrap`, a List gives its items.
    """
    try:
        documents = read_stream(decode(text), lambda *piece: _objects_in(YamlDocument(*piece), unwrap))
    except YamlError as error:
        raise unreadable(error, source or "<text>") from None
    return [KubeObject._wrap(document, source) for document in documents]


def _objects_in(document: YamlDocument, unwrap: bool) -> list[YamlDocument]:
    if not document.is_mapping:
        if document.is_empty or document.read((), lambda node: node is not None and tree.is_null(node)):
            return []
        found = document.read((), tree.describe)
        raise YamlError(f"expected a Kubernetes object, found {found}").locate("", document.line)
    kind = document.read(("kind",), _text) if unwrap and document.has(("items",)) else ""
    listed = _listed_in(document, kind) if kind.endswith("List") else None
    if listed is None:
        return [document]
    text = document.text
    items = [inner for item in listed for inner in _objects_in(item, unwrap)]
    if items:
        items[0].lead = document.lead.removesuffix("---") + text[: line_start(text, skip_gap(text, 0))] + items[0].lead
    return items


def _listed_in(document: YamlDocument, kind: str) -> list[YamlDocument] | None:
    """Return the items of a List, or of a SecretList of Secrets. An AccessWhiteList of rules gives None."""
    if kind == "List":
        return unpack(document.text, document.line).items
    try:
        items = unpack(document.text, document.line).items
        kinds = {item.word("kind") or item.read(("kind",), _text) for item in items}
    except YamlError:
        return None
    return items if kinds == {kind.removesuffix("List")} else None

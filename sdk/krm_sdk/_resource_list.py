"""What a function receives and returns."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from . import _kinds
from ._object import KubeObject
from ._results import KrmError, Location, Place, Result, Results, Severity, Tags, unreadable
from ._selector import Selector
from .yaml.emit import dump
from .yaml.errors import YamlError
from .yaml.items import extract, pack, unpack
from .yaml.stream import decode, split_stream

Match = Selector | Callable[[KubeObject], bool]

_API_VERSIONS = [f"config.kubernetes.io/{version}" for version in ("v1", "v1beta1", "v1alpha1")]
_SEVERITIES: list[Severity] = ["error", "warning", "info"]


class ResourceList:
    """The objects to work on, the function's config, and its results. `items` is an ordinary list."""

    def __init__(self, items: Iterable[KubeObject] = (), function_config: KubeObject | None = None) -> None:
        self.items = list(items)
        self.function_config = function_config
        self._results = Results()
        self._earlier_results: list[Any] = []
        self._api_version = _API_VERSIONS[0]
        self._dash_column = 0

    @property
    def results(self) -> Results:
        return self._results

    @results.setter
    def results(self, results: Iterable[Result]) -> None:
        self._results = results if isinstance(results, Results) else Results(results)

    @classmethod
    def parse(cls, text: str | bytes, *, source: str = "<stdin>") -> Self:
        """Read a ResourceList in YAML or JSON. `source` names it in errors."""
        try:
            # Rebinding frees the bytes before the work begins.
            text = decode(text)
            return cls._parse(text, source)
        except YamlError as error:
            raise unreadable(error, source) from None

    @classmethod
    def _parse(cls, text: str, source: str) -> Self:
        *documents, _ = split_stream(text)
        if len(documents) != 1:
            found = f"{len(documents)} YAML documents" if documents else "no input"
            raise KrmError(f"expected a ResourceList, found {found}", Location(file=source))
        unpacked = unpack(*documents[0][:2])
        envelope = unpacked.envelope
        header = KubeObject._wrap(envelope, source)
        if not envelope.is_mapping or header.kind != "ResourceList":
            found = f"kind {header.kind}" if envelope.is_mapping and header.kind else "no kind"
            raise KrmError(f"expected a ResourceList, found {found}", Location(file=source))
        if header.api_version not in ("", *_API_VERSIONS):
            raise KrmError(f"expected {_API_VERSIONS[0]}", header.at("apiVersion"))
        for key in header.keys():
            # A misspelt `items` would come out as an empty list, on which kpt deletes every file.
            if key not in ("apiVersion", "kind", "metadata", "items", "functionConfig", "results"):
                raise KrmError("unknown field; objects go under items", header.at(key))
        configs = [KubeObject._wrap(config) for config in extract(envelope, "functionConfig", is_list=False)]
        resources = cls(map(KubeObject._wrap, unpacked.items), configs[0] if configs and configs[0].keys() else None)
        resources._earlier_results = header.get_list("results")
        resources._api_version = header.api_version or _API_VERSIONS[0]
        resources._dash_column = unpacked.dash_column
        return resources

    def to_yaml(self) -> str:
        return "".join(self._pieces())

    def _pieces(self) -> list[str]:
        pieces = [f"apiVersion: {self._api_version}\nkind: ResourceList\nitems:{'' if self.items else ' []'}\n"]
        pieces += pack((self._for_output(item)._document for item in self.items), self._dash_column)
        if self.function_config is not None:
            pieces += ["functionConfig:\n", self.function_config._document.text_at(2)]
        if results := self._earlier_results + [result.to_dict() for result in self.results]:
            pieces.append(dump({"results": results}))
        return pieces

    def _for_output(self, item: KubeObject) -> KubeObject:
        if item is self.function_config:
            # Its path and index would make kpt write it over the config's own file.
            item = item.copy(as_new=True)
        if item._placed and item._placed != item._bookkeeping(_kinds.PATH):
            item = item.copy()
            item.update({("metadata", "annotations", name): item.path for name in _kinds.PATH})
        return item

    def copy(self) -> Self:
        """Return a copy whose items can be edited apart. It shares their text, so it costs little."""
        twin = type(self)([item.copy() for item in self.items], self.function_config and self.function_config.copy())
        twin.results = list(self.results)
        twin._earlier_results = self._earlier_results
        twin._api_version, twin._dash_column = self._api_version, self._dash_column
        return twin

    def select(self, match: Match | None = None, /, *, required: bool = False, **fields: Any) -> list[KubeObject]:
        """Return the items that fit a `Selector`, a predicate, or a selector's fields given as keywords."""
        test = _test(match, fields)
        found = [item for item in self.items if test(item)]
        if required and not found:
            raise KrmError(f"no object matches {_wording(match, fields)}")
        return found

    def split(self, match: Match | None = None, /, **fields: Any) -> tuple[list[KubeObject], list[KubeObject]]:
        """Return the items that match, and the others."""
        found = self.select(match, **fields)
        chosen = set(found)
        return found, [item for item in self.items if item not in chosen]

    def one(self, match: Match | None = None, /, **fields: Any) -> KubeObject:
        """Return the only item that matches; an error if there are none or several."""
        found = self.select(match, required=True, **fields)
        if len(found) > 1:
            names = ", ".join(str(item.location) for item in found)
            raise KrmError(f"expected one object to match {_wording(match, fields)}, found {names}")
        return found[0]

    def root_kptfile(self) -> KubeObject | None:
        kptfiles = self.select(kind="Kptfile", group="kpt.dev")
        return min(kptfiles, key=lambda item: (item.path or "").count("/"), default=None)

    def upsert(self, *objects: KubeObject) -> None:
        """Add each object, or give its content to the item of the same identity.

        That item keeps its place, its file and the orchestrator's annotations.
        """
        kinds = {new.kind for new in objects}
        present: dict[tuple[str, ...], KubeObject] = {}
        for item in self.items:
            # A local-config object never reaches the cluster, so it is not its copy's twin.
            if item.kind in kinds:
                present.setdefault((*item.identity, str(item.is_local_config)), item)
        listed = set(self.items)
        for new in objects:
            old = present.setdefault((*new.identity, str(new.is_local_config)), new)
            if old is new:
                if new not in listed:
                    self.items.append(new)
                    listed.add(new)
                continue
            old.become(new)

    def remove(self, *objects: KubeObject) -> None:
        gone = set(objects)
        self.items[:] = [item for item in self.items if item not in gone]

    def sort(self) -> None:
        """Order the items by apiVersion, kind, namespace and name, and the results by severity and place."""
        self.items.sort(key=lambda item: (item.api_version, item.kind, item.namespace, item.name))
        self.results.sort(key=lambda result: (_SEVERITIES.index(result.severity), result.location.file, str(result)))

    def duplicates(self) -> list[list[KubeObject]]:
        """Return each group of items that would be one object in a cluster."""
        groups: dict[tuple[str, ...], list[KubeObject]] = {}
        for item in self.items:
            if not item.is_local_config:
                groups.setdefault(item.identity, []).append(item)
        return [group for group in groups.values() if len(group) > 1]

    def error(
        self, message: str, at: Place = None, *, current: Any = None, proposed: Any = None, tags: Tags = None
    ) -> None:
        """Fail the run, but carry on, so that one run reports every problem."""
        self.results.error(message, at, current=current, proposed=proposed, tags=tags)

    def warning(
        self, message: str, at: Place = None, *, current: Any = None, proposed: Any = None, tags: Tags = None
    ) -> None:
        self.results.warning(message, at, current=current, proposed=proposed, tags=tags)

    def info(
        self, message: str, at: Place = None, *, current: Any = None, proposed: Any = None, tags: Tags = None
    ) -> None:
        self.results.info(message, at, current=current, proposed=proposed, tags=tags)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Turn a `KrmError` raised in the block into results, and go on after the block."""
        try:
            yield
        except KrmError as error:
            self.results += error.results

    @property
    def failed(self) -> bool:
        return self.results.failed


def _test(match: Match | None, fields: dict[str, Any]) -> Callable[[KubeObject], bool]:
    by_fields = Selector(**fields).matches
    if match is None:
        return by_fields
    by_match = match.matches if isinstance(match, Selector) else match
    return (lambda item: by_fields(item) and by_match(item)) if fields else by_match


def _wording(match: Match | None, fields: dict[str, Any]) -> str:
    if isinstance(match, Selector):
        return str(match)
    return str(Selector(**fields)) if fields or match is None else "the condition"

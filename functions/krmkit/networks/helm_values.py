"""A release's values for an addon's module: each is read as Helm would, and edited where it stands."""

from typing import Any

from krm_sdk import KrmError
from krmkit.helm.releases import Chart
from krmkit.helm.values import Layer, Values
from krmkit.kube.key_path import Key, KeyPath
from krmkit.model.gap import GapError

from .changes import FieldChanges
from .editable import Editable, is_opted_out


class HelmValues(Editable):
    """A field of a release's merged values. With `only_stated`, a value that no layer states is not added."""

    def __init__(
        self, values: Values, chart: Chart, changes: FieldChanges, only_stated: bool, path: KeyPath = ()
    ) -> None:
        document = values.document_of(*path) or values.inline
        exact = [layer for layer in values.parameters_of(*path) if layer.path == values.prefix + path]
        self._in_document = Editable(document.item, document.view.at(*values.prefix, *path), changes)
        place = exact[0] if exact and not values.overrules_parameters(*path) else self._in_document
        super().__init__(place.item, place.view, changes)
        self.chart = chart
        self.only_stated = only_stated
        self._values = values
        self._path = path

    @property
    def is_partial(self) -> bool:
        """Whether the release has further values, which cannot be read."""
        return bool(self._values.unread)

    def at(self, *path: Key) -> "HelmValues":
        return HelmValues(self._values, self.chart, self.changes, self.only_stated, self._path + path)

    def each(self, *path: Key) -> list[Editable]:
        entries = self._read(path)
        if not isinstance(entries, list | None):
            raise KrmError("expected a list", self.at(*path))
        return [self.at(*path, number) for number in range(len(entries or ()))]

    def _read(self, path: KeyPath) -> Any:
        return self._values.get(*self._path, *path)

    def set(self, *path: Key, value: Any, default: Any = None) -> None:
        path, old = self._path + path, self._read(path)
        parameters = self._values.parameters_of(*path)
        if not parameters and old is None and self.only_stated:
            return
        for parameter, part in self._shares(parameters, path, value):
            if parameter.value != part:
                self._set_parameter(parameter, part)
        if (not parameters or self._values.overrules_parameters(*path)) and (place := self._document_at(path)):
            # The values that cannot be read may have replaced the chart's default.
            place.set(value=value, default=None if self.is_partial else default)

    def append(self, *path: Key, value: Any) -> None:
        if not (self.only_stated and self._read(path) is None) and (place := self._whole(self._path + path)):
            place.append(value=value)

    def remove(self, *path: Key) -> None:
        if place := self._whole((self._path + path)[:-1]):
            place.remove((self._path + path)[-1])

    def _document_at(self, path: KeyPath) -> Editable | None:
        place = HelmValues(self._values, self.chart, self.changes, self.only_stated, path)._in_document
        return None if is_opted_out(place.item) else place

    def _whole(self, path: KeyPath) -> Editable | None:
        """Return the list or map at this path, for adding or removing an entry."""
        if parameters := self._values.parameters_of(*path):
            raise _overridden(parameters[0])
        return self._document_at(path)

    def _shares(self, parameters: list[Layer], path: KeyPath, value: Any) -> list[tuple[Layer, Any]]:
        """Pair each parameter with its part of the value: one has all of it, or each has one entry of a list."""
        path, paths = self._values.prefix + path, [parameter.path for parameter in parameters]
        for parameter in parameters:
            if parameter.unread:
                advice = f"{parameter.unread.advice}, or move that setting into the inline values"
                raise GapError(parameter.unread.why, parameter.view, advice=advice)
        if paths in ([], [path]):
            return [(parameter, value) for parameter in parameters]
        if isinstance(value, list) and paths == [(*path, number) for number in range(len(value))]:
            return list(zip(parameters, value, strict=True))
        raise _overridden(parameters[0])

    def _set_parameter(self, parameter: Layer, value: Any) -> None:
        if (text := parameter.spelt(value)) is None:
            raise _overridden(parameter)
        place = Editable(parameter.item, parameter.view, self.changes)
        if not is_opted_out(parameter.item) and not place.is_unknown(parameter.value):
            place.set(value=text)


def _overridden(parameter: Layer) -> KrmError:
    problem = "this parameter or targetPath overrides a value that must change, and cannot hold the new one"
    return KrmError(problem, parameter.view, advice="move that setting into the inline values")

"""A release's inline values, seen through the `--set` parameters that Helm lays over them."""

from typing import Any

from krm_sdk import KrmError

from .editable import Editable, Key
from .network import joined


class HelmValues(Editable):
    """`overrides` maps a path such as `a.b[0]` to its parameter's value, or to None if that is kept elsewhere.

    `is_partial` says that the release has further values, which cannot be read.
    """

    def __init__(
        self, place: Editable, overrides: dict[str, Editable | None], is_partial: bool, name: str = ""
    ) -> None:
        super().__init__(place.item, place.view, place.changes)
        self.is_partial = is_partial
        self._overrides = overrides
        self._name = name

    def at(self, *path: Key) -> "HelmValues":
        return HelmValues(super().at(*path), self._overrides, self.is_partial, self._name_of(path))

    def get(self, *path: Key, default: Any = None) -> Any:
        parameter = self._overrides.get(self._name_of(path))
        return super().get(*path, default=default) if parameter is None else parameter.get(default=default)

    def set(self, *path: Key, value: Any, default: Any = None) -> None:
        name = self._name_of(path)
        below = [entry for entry in self._overrides if entry.startswith((name + ".", name + "["))]
        parameter = self._overrides.get(name)
        is_flat = not (isinstance(value, list) and any(isinstance(entry, dict) for entry in value))
        entries = [self._overrides[entry] for entry in below]
        if parameter is not None and is_flat and not below:
            parameter.set(value=_as_parameter(value))
        elif (
            is_flat
            and isinstance(value, list)
            and below == [f"{name}[{n}]" for n in range(len(value))]
            and all(entries)
        ):
            for entry, part in zip(filter(None, entries), value, strict=True):
                entry.set(value=_as_parameter(part))
        elif below or name in self._overrides:
            problem = f"a parameter or targetPath of this release overrides {name}"
            raise KrmError(f"{problem}; move that setting into the inline values", self.item)
        else:
            # The values that cannot be read may have replaced the chart's default.
            super().set(*path, value=value, default=None if self.is_partial else default)

    def _name_of(self, path: tuple[Key, ...]) -> str:
        return (self._name + joined((f"[{key}]" if isinstance(key, int) else f".{key}" for key in path), "")).lstrip(
            "."
        )


def _as_parameter(value: Any) -> str:
    """Argo CD escapes commas itself, except in braces, which make a list."""
    if isinstance(value, list):
        return "{" + joined(value) + "}"
    return str(value).lower() if isinstance(value, bool) else str(value)

"""A step's config, as the rules of its topic read it."""

from typing import Any, TypeVar

import msgspec

from krm_sdk import Location, View

S = TypeVar("S")


class Settings(msgspec.Struct, frozen=True, eq=False):
    """A step's config. The empty one stands for a topic that has no step."""

    kind: str = ""
    spec: Any = None
    # The spec as it is written.
    view: View | None = None
    # The folder from which its paths start.
    directory: str = ""
    # For what is worked out once, and used for every cluster.
    cache: dict[object, Any] = {}

    def spec_of(self, kind: type[S]) -> S:
        """Return the spec if it is of this type, and else that type's defaults."""
        return self.spec if isinstance(self.spec, kind) else kind()

    def at(self, *path: str | int) -> Location:
        """Return the place of one setting, for a message."""
        if self.view is None:
            return Location(kind=self.kind, field=".".join(map(str, ["spec", *path])))
        return self.view.at(*path).location

"""The fields that a run has changed, and how each is reported."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from krm_sdk import KubeObject, Location
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Edit
from krmkit.model.gap import Gap
from krmkit.quoting import ADDRESS, HIDDEN, SWITCH, quoted

# What a message may show of a secret object: addresses, ranges and switches.
_HARMLESS = rf'(--[a-z0-9-]+=)?({SWITCH}|[\["]*{ADDRESS}([", ]+{ADDRESS})*["\]]*|)'
# A word of a value, unless it names a flag, or a key at the start of a line or in JSON.
_WORD = r"""(?P<name>(?<!\S)--[a-z0-9-]+=|^"?[\w.-]+"?:(?= )|(?<=[{,])"[\w.-]+":)|[^\s,"'\[\]{}]+"""


class FieldChange(msgspec.Struct, frozen=True):
    """A field's old and new value. Either is None if the field is absent."""

    item: KubeObject
    location: Location
    old: Any
    new: Any
    secret: bool

    @property
    def edit(self) -> Edit:
        old, new = shown = self._shown(self.old), self._shown(self.new)
        return Edit(self.item, shown, (None if HIDDEN in old else self.old, None if HIDDEN in new else self.new))

    def _shown(self, value: Any) -> str:
        """Return a value with each word hidden that the field held before, unless a message may quote it."""
        if value is None:
            return "(unset)"
        text = _text(value)
        if self.secret:
            return (text or '""') if re.fullmatch(_HARMLESS, text) else HIDDEN
        held = {word[0] for word in re.finditer(_WORD, _text(self.old)) if not word["name"]}
        return re.sub(_WORD, lambda word: quoted(word[0]) if word[0] in held else word[0], text) or '""'


class FieldChanges:
    """The fields that the addons' modules have changed in their copies, and those that they could not judge."""

    def __init__(self, cluster: Cluster) -> None:
        self.may_hold_variables = cluster.may_hold_variables
        # The fields that were left because their values are not known.
        self.unknown: dict[Location, Gap] = {}
        self._changes: dict[tuple[KubeObject, object], FieldChange] = {}
        self.edited: dict[KubeObject, None] = {}

    def __iter__(self) -> Iterator[FieldChange]:
        return iter(self._changes.values())

    def add(self, item: KubeObject, location: Location, old: Any, new: Any, label: str = "") -> None:
        """Record a field's change. `label` is how messages write the field."""
        self.edited[item] = None
        # A target may overrule an addon's setting: only the net change counts.
        if earlier := self._changes.pop((item, location.field), None):
            old = earlier.old
        if old != new or type(old) is not type(new):
            shown = replace(location, field=label or location.field)
            self._changes[item, location.field] = FieldChange(item, shown, old, new, is_secret(item))

    def adopt(
        self, inner: "FieldChanges", holders: dict[str, KubeObject], place: Callable[[Location], Location]
    ) -> None:
        """Take over the changes to manifests that are embedded in other objects, which `holders` has by source."""
        self.unknown |= {place(at): replace(gap, at=place(at)) for at, gap in inner.unknown.items()}
        for key, change in inner._changes.items():
            self.edited[holder := holders[change.item.source]] = None
            self._changes[key] = replace(change, item=holder, location=place(change.location))


def is_secret(item: KubeObject) -> bool:
    return item.sensitive or item.kind == "Secret"


def _text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()

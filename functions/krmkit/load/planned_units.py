"""A unit, which is one build, and the objects that come of it."""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

import msgspec

from krm_sdk import KrmError, KubeObject
from krmkit.kube.key_path import KeyPath


class NotCovered(Exception):
    """Says why a unit cannot be followed. The repository is not at fault."""


class NotYet(Exception):
    """The unit needs an object that another one may still apply."""


class Budget:
    """Limits the text that variables and ApplicationSets add to a whole repository."""

    LIMIT = 16 * 2**20

    def __init__(self) -> None:
        self._spent = 0

    def spend(self, size: int, at: KubeObject) -> None:
        self._spent += max(size, 0)
        if size > 0 and self._spent > self.LIMIT:
            problem = f"variables and templates add more than the limit of {self.LIMIT >> 20} MiB to this repository"
            raise KrmError(f"{problem}; shorten their values", at)


class Contents(NamedTuple):
    """What a build gives."""

    # Each with the file in which it is written.
    objects: list[tuple[KubeObject, str]]
    # Every file that was read, with the outermost kustomization first.
    files: list[str]
    # What was left out of the build, and why.
    gaps: dict[str, str] = {}
    # Values files and the like, which are not applied.
    companions: list[KubeObject] = []


class Applied(msgspec.Struct, eq=False):
    """An object as its manager applies it."""

    item: KubeObject
    file: str
    # None for one that is taken as it is written, such as an entry point or a cluster definition.
    unit: "Unit | None" = None
    # The object before its variables were filled in, if it has any.
    template: KubeObject | None = None
    # The ApplicationSet that it was made from.
    made_from: "Applied | None" = None
    # The files from which that set's git generators took its parameters.
    parameter_files: tuple[str, ...] = ()


class Variable(NamedTuple):
    # None if it is encrypted.
    value: str | None
    holder: Applied
    path: KeyPath


class Variables(NamedTuple):
    defined: dict[str, Variable]
    # Whether a source that is not in the repository may define more.
    is_open: bool

    def value_of(self, name: str) -> str | None:
        return self.defined[name].value if name in self.defined else None if self.is_open else ""


class Unit(msgspec.Struct, eq=False):
    name: str
    # Empty for the cluster that the entry point belongs to.
    cluster: str
    folder: str
    # Safe to call in a thread. Units with equal recipes share one call.
    build: Callable[[], Contents]
    recipe: Hashable
    declared_by: Applied | None = None
    # Whether its manager decrypts it. None if that is not known.
    is_decrypted: bool | None = None
    is_kustomized: bool = True
    variables: Variables | None = None
    objects: list[Applied] = []
    companions: list[Applied] = []
    files: list[str] = []
    kustomizations: list[str] = []
    is_built: bool = False

    def ancestors(self) -> Iterator["Unit"]:
        """The unit that applies its declaration, and so on up to an entry point."""
        unit = self
        while unit.declared_by and unit.declared_by.unit:
            unit = unit.declared_by.unit
            yield unit

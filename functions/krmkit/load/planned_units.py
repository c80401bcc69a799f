"""A unit that is yet to be built, and what its build gives."""

from collections.abc import Callable
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, Result, View
from krmkit.kube.key_path import KeyPath
from krmkit.model.gap import Gap
from krmkit.model.resource import Unit, UnrenderedChart


class NotYet(Exception):
    """The unit needs an object that another one may still apply."""


class Budget:
    """Limits the text that variables and ApplicationSets add to a whole repository."""

    LIMIT = 16 * 2**20

    def __init__(self) -> None:
        self._spent = 0

    def spend(self, size: int, at: View) -> None:
        self._spent += max(size, 0)
        if size > 0 and self._spent > self.LIMIT:
            problem = f"variables and templates add more than the limit of {self.LIMIT >> 20} MiB to this repository"
            raise KrmError(problem, at, advice="shorten their values")


class Rendered(NamedTuple):
    """The fields of a `Resource` that a chart gave."""

    chart: str = ""
    made_up: frozenset[KeyPath] = frozenset()
    lacks_values: bool = False


class Contents(NamedTuple):
    """What a build gives."""

    # Each with the file in which it is written.
    objects: list[tuple[KubeObject, str]]
    # Every file that was read, with the outermost kustomization first.
    files: list[str]
    # What was left out of the build.
    gaps: list[Gap] = []
    # Values files and the like, which are not applied.
    companions: list[KubeObject] = []
    unrendered_charts: list[UnrenderedChart] = []
    rendered: dict[KubeObject, Rendered] = {}
    # What fails the manager's build. The objects are then those of the rest.
    faults: list[Result] = []
    # As in `Unit`.
    remote_entries: list[Location] = []
    dropped_fields: list[Location] = []
    # Whether a DecryptSops step of the build was passed over.
    leaves_encrypted: bool = False


class PlannedUnit(Unit, eq=False, kw_only=True):
    # Safe to call in a thread. Units with equal recipes share one call.
    build: Callable[[], Contents]
    # The faults and gaps that show without a build, and do not stop it.
    problems: list[KrmError] = []

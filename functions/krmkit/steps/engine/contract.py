"""What a function's package offers, under the name `IMPLEMENTATION`. mypy holds each part to its protocol."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

import msgspec

from krm_sdk import KrmError, KubeObject, ResourceList
from krmkit.kube import API_GROUP

from .caller import NO_INPUT
from .registry import function_for
from .step import Step

if TYPE_CHECKING:
    from krmkit.model.excuse import Excuse
    from krmkit.model.settings import Settings

S = TypeVar("S")
S_contra = TypeVar("S_contra", contravariant=True)


class Runner(Protocol[S_contra]):
    def __call__(self, resources: ResourceList, spec: S_contra, step: Step) -> None:
        """Edit the items, and report through the list or by raising `KrmError`."""


class Drawer(Protocol[S_contra]):
    def __call__(self, resources: ResourceList, spec: S_contra, step: Step) -> str:
        """Return a Mermaid chart of what the step sees."""


class Implementation(msgspec.Struct, Generic[S], frozen=True):
    spec: type[S]
    runner: Runner[S]
    # A config that works, for `--help`.
    example: str
    graph: Drawer[S] | None = None
    # Makes a spec of a config that the registry lists as foreign.
    from_foreign: Callable[[KubeObject], S] | None = None
    # For a function whose config is some rules' settings: the findings that it accepts, and its spec under `check`.
    excuses: "Callable[[S, Settings], list[Excuse]]" = lambda *_: []
    for_check: Callable[[S], S] = lambda spec: spec
    # It changes no item's identity or mark, and itself tells the step's inventory of any other edit that matters.
    keeps_inventory: bool = False
    # It says which items are for the management cluster, with `Step.for_management`.
    addresses_management: bool = False
    # Whether a step runs once more at the end, for what later steps generate. See `Step.later_marks`.
    revisits: bool = False

    def run(self, resources: ResourceList, spec: S, step: Step) -> None:
        """Run one step. A step that needs input and was given none fails, since it would pass in silence."""
        if step.caller.gives_no_input and (row := function_for(API_GROUP, step.kind)) and row.needs_input(spec):
            raise KrmError(f"{step.kind} {NO_INPUT}", step.at())
        self.runner(resources, spec, step)

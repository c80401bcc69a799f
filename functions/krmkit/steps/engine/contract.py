"""What a function's package offers, under the name `IMPLEMENTATION`."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec

from krm_sdk import KrmError, KubeObject, ResourceList

from .caller import NO_INPUT
from .registry import Function
from .step import Step

if TYPE_CHECKING:
    from krmkit.model.excuse import Excuse
    from krmkit.model.settings import Settings

S = TypeVar("S")


class Implementation(msgspec.Struct, Generic[S], frozen=True):
    spec: type[S]
    # Edits the items, and reports through the list or by raising `KrmError`.
    runner: Callable[[ResourceList, S, Step], None]
    # A config that works, for `--help`.
    example: str
    # Returns a Mermaid chart of what the step sees.
    graph: Callable[[ResourceList, S, Step], str] | None = None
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
        if step.caller.gives_no_input and step.function.needs_input(spec):
            raise KrmError(f"{step.kind} {NO_INPUT}", step.at())
        self.runner(resources, spec, step)


def implementation_of(function: Function) -> Implementation[Any]:
    implementation: Implementation[Any] = import_module(function.package).IMPLEMENTATION
    return implementation

"""Finds references to nothing, and objects that the API server would refuse."""

from typing import Annotated

from msgspec import Meta

from krm_sdk import Config, KrmError, ResourceList
from krmkit.model.excuse import Excuse
from krmkit.model.settings import Settings
from krmkit.rules.registry import unknown_rule
from krmkit.rules.runner import run_rules
from krmkit.steps.engine.contract import Implementation
from krmkit.steps.engine.step import Step

__all__ = ["IMPLEMENTATION"]

EXAMPLE = """\
apiVersion: krmkit.dev/v1
kind: CheckWiring
metadata:
  name: wiring
"""


class Spec(Config, frozen=True):
    """Checks the references between the objects of the list, and each object against its schema."""

    ignore: Annotated[list[str], Meta(description="The rules to leave out, each a rule's id or a topic.")] = []


def excuses(spec: Spec, settings: Settings) -> list[Excuse]:
    found = [Excuse(rule=rule, at=settings.at("ignore", number)) for number, rule in enumerate(spec.ignore)]
    for excuse in found:
        if unknown := unknown_rule(excuse.rule):
            raise KrmError(unknown[0], excuse.at, advice=unknown[1])
    return found


def run(resources: ResourceList, spec: Spec, step: Step) -> None:
    outcome = run_rules(step.as_cluster(), step.function.topics, excuses=excuses(spec, step.config))
    resources.results += outcome.to_results()


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE, excuses=excuses)

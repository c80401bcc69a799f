"""Addons follow the cluster's lifecycle, through your addon manager."""

from krm_sdk import ResourceList
from krmkit.engine.contract import Implementation
from krmkit.engine.step import Step

from . import backends
from .drawing import draw
from .inputs import Inputs
from .layout import lay_out
from .order import in_order
from .planning import build_plan
from .spec import Spec

__all__ = ["IMPLEMENTATION"]

EXAMPLE = """\
apiVersion: krmkit.dev/v1
kind: PlanAddons
metadata:
  name: addons
spec:
  backend: flux
  source: {kind: GitRepository, name: fleet, path: rendered/c1}
  addons:
  - name: cni
    select: {labels: {addon: cni}}
  - name: dns
    select: {labels: {addon: dns}}
    dependsOn: [cni]
    upgrade: after
"""


def run(resources: ResourceList, spec: Spec, step: Step) -> None:
    inputs = Inputs(resources, step)
    backends.refuse_unenforceable(spec, step, resources.results)
    plan = build_plan(spec, inputs, step, resources.results)
    if plan is None:
        return
    delivery = backends.load(spec.backend).deliver(plan, spec, step, resources.results)
    if not resources.failed:
        lay_out(delivery, plan, spec, inputs, step, resources)


def graph(resources: ResourceList, spec: Spec, step: Step) -> str:
    """The declared order of creation, upgrade and deletion, as Mermaid."""
    return draw(in_order(spec.addons, step))


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE, graph=graph)

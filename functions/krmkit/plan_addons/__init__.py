"""Addons follow the cluster's lifecycle, through your addon manager."""

from krm_sdk import ResourceList
from krmkit.engine.contract import Implementation
from krmkit.engine.step import Step

from . import backends
from .drawing import draw
from .layout import lay_out
from .order import in_order
from .plan import build_plan
from .sources import Sources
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
    sources = Sources(resources, step)
    backends.refuse_unenforceable(spec, step, resources.results)
    plan = build_plan(spec, sources, step, resources.results)
    if plan is None:
        return
    delivery = backends.load(spec.backend).deliver(plan, spec, step, resources.results)
    if not resources.failed:
        lay_out(delivery, plan, spec, sources, step, resources)


def graph(resources: ResourceList, spec: Spec, step: Step) -> str:
    """The declared order of creation, upgrade and deletion, as Mermaid."""
    return draw(in_order(spec.addons, step))


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE, graph=graph)

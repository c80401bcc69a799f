"""PlanAddons: turns a list of addons into the objects with which Flux, Argo CD or Cluster API delivers them."""

from importlib import import_module

from krm_sdk import KrmError, ResourceList
from krmkit.steps.engine.caller import NO_INPUT
from krmkit.steps.engine.contract import Implementation
from krmkit.steps.engine.step import Step

from . import backends
from .cloud_controller import warn_of_cloud_controllers
from .declarations import check_declarations
from .fleet_plans import check_own_settings
from .inputs import PlanInputs
from .layout import lay_out
from .mermaid_chart import draw
from .order import in_order
from .overrides import addons_of, selectors_of
from .plan import Planned
from .planning import build_plan
from .removal import warn_of_changes
from .revocation import refuse_lasting_bindings
from .spec import Spec
from .target import find_target

__all__ = ["IMPLEMENTATION"]

EXAMPLE = """\
apiVersion: krmkit.dev/v1
kind: PlanAddons
metadata:
  name: addons
spec:
  backend: flux
  source: {kind: GitRepository, name: fleet, namespace: fleet, path: rendered/c1}
  addons:
  - name: cni
    select: {labels: {addon: cni}}
  - name: dns
    select: {labels: {addon: dns}}
    dependsOn: [cni]
    upgrade: after
"""


def run(resources: ResourceList, spec: Spec, step: Step) -> None:
    if step.caller.gives_no_input and any(map(selectors_of, spec.addons)):
        raise KrmError(f"an addon with select {NO_INPUT}", step.at("addons"))
    inputs, results = PlanInputs(resources, step), resources.results
    target = find_target(spec, inputs, step)
    check_own_settings(spec, step)
    addons = addons_of(target, spec, step, results)
    backends.refuse_unenforceable(addons.declared, spec, step, results)
    plan = build_plan(target, addons, spec, inputs, step, results)
    if plan is None:
        return
    warn_of_cloud_controllers(plan, step, results)
    delivery = import_module(f"{backends.__name__}.{spec.backend}").deliver(plan, spec, step, results)
    if not resources.failed:
        refuse_lasting_bindings(plan, delivery, spec, step, results)
    if not resources.failed:
        warn_of_changes(plan, delivery, spec, step, results)
        lay_out(delivery, plan, spec, inputs, step, resources)


def graph(resources: ResourceList, spec: Spec, step: Step) -> str:
    """Draw the order of creation, upgrade and deletion as Mermaid. Only the first addon of each name is drawn."""
    results = check_declarations(spec.addons, step)
    declared: dict[object, Planned] = {}
    for number, addon in enumerate(spec.addons):
        declared.setdefault(number if addon.cluster_selector is None else addon.name, Planned(addon, number))
    ordered = in_order(list(declared.values()), spec.addons, step, results)
    results.raise_if_failed()
    return draw(ordered)


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE, graph=graph, addresses_management=True)

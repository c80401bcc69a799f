"""Divides the items among the addons."""

import os
from collections.abc import Iterator
from contextlib import suppress

from krm_sdk import KrmError, KubeObject, Location, Results
from krmkit.kube import FOR_WORKLOAD_CLUSTER
from krmkit.kube.marks import GENERATED_BY
from krmkit.kube.references import Index
from krmkit.sops import ENCRYPT_DATA_ONLY, is_ciphertext
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from .fleet_plans import filled_for_all, selectors_of_plans
from .inputs import PlanInputs
from .overrides import ClusterAddons
from .plan import Planned
from .select_index import SelectIndex, as_list
from .spec import Select
from .target import Target


def select(
    addons: ClusterAddons, target: Target, inputs: PlanInputs, step: Step, results: Results
) -> tuple[dict[str, list[KubeObject]], dict[KubeObject, str]]:
    """Return each addon's objects by its name, and the withheld objects, as `Plan.withheld` has them."""
    chosen: dict[str, list[KubeObject]] = {}
    holders: dict[tuple[str, ...], tuple[str, KubeObject]] = {}
    for item in inputs.deliverable:
        if is_ciphertext(item.kind):
            at = Location(file=item.location.file)
            results.error(f"an object's kind is encrypted, so no addon can select it; {ENCRYPT_DATA_ONLY}", at)
    deliverable, visible = SelectIndex(inputs.deliverable, inputs, step), SelectIndex(inputs.visible, inputs, step)
    for addon, number, *_ in addons.declared:
        if addon.select is None:
            continue
        at = step.at("addons", number, "select")
        chosen[addon.name] = items = deliverable.matching(addon.select, at)
        if addon.state == "absent":
            continue
        if not items:
            _report_empty(addon.select, visible, step, at, results)
        for item in items:
            holder, first = holders.setdefault(item.identity, (addon.name, item))
            if not item.name:
                results.error(f"an object of the addon {addon.name} needs a metadata.name; give it one", item)
            elif holder != addon.name:
                results.error(f"this object is in two addons, {holder} and {addon.name}; keep it in one", item)
            elif first is not item:
                results.error(f"the addon {holder} has this object twice; remove one", item)
            elif other := inputs.other_plan_of(item):
                results.error(f"{addon.name} selects this object, but {other} has it; narrow one selector", item)

    taken = {*target.own_items, *target.needs, *(item for _, item in holders.values())}
    read = _read_by_charts(addons, step)
    free = (item for item in inputs.deliverable if item not in taken and not step.is_shared(item))
    rest = SelectIndex([item for item in free if not (read and (item.kind, item.name) in read)], inputs, step)
    credentials = rest.claims(addons.credential_selectors, step.at("addons"))
    # A Secret beside the cluster may serve its infrastructure provider too.
    withheld = {item: name for item, name in credentials.items() if item.namespace != target.namespace}
    # A second plan of this cluster has yet to take its own.
    if (audiences := step.run.audiences) and len(step.run.fleet_plans.get(step.run.cluster or "", ())) == 1:
        claimed = rest.claims(step.run.once(selectors_of_plans, lambda: selectors_of_plans(step)), step.at("addons"))
        # Another cluster's plan never sees what is tied to this one.
        withheld |= {item: name for item, name in claimed.items() if audiences.of_item(item, Results()) is None}
    withheld |= rest.claims(addons.varying_selectors, step.at("addons"))
    _warn_of_unclaimed(rest, step)
    return chosen, withheld


def _read_by_charts(addons: ClusterAddons, step: Step) -> set[tuple[str, str]]:
    """Return the kind and name of each object that this cluster's charts need on the management cluster."""
    found: set[tuple[str, str]] = set()
    for addon, number, *_ in addons.declared:
        if addon.chart and addon.state != "absent":
            sources = [(source.kind, source.name) for source in addon.chart.values_from]
            for kind, name in [*sources, ("Secret", addon.chart.secret_ref or "")]:
                with suppress(KrmError):
                    found.add((kind, step.expand(name, step.at("addons", number, "chart"))))
    return found - {("Secret", "")}


def _warn_of_unclaimed(rest: SelectIndex, step: Step) -> None:
    """Warn of a folder that fits an addon's path template but belongs to no cluster, since it is not delivered."""
    if not (step.run.fleet and rest.fitting):
        return
    real = [filled_for_all(template, step) for template in rest.fitting]
    paths = {path for paths in rest.fitting.values() for path in paths if not any(path in one for one in real)}
    if unclaimed := sorted(os.path.relpath(path) for path in paths if not rest.is_claimed_plainly(path)):
        problem = f"{listing(unclaimed)} fits an addon's path but is no cluster's, so it goes nowhere"
        step.run.fleet_results.warning(f"{problem}; select it in another addon, or move it", step.at("addons"))


def _report_empty(selector: Select, visible: SelectIndex, step: Step, at: Location, results: Results) -> None:
    """Report a selector that matches nothing: an error, unless it selects bindings or generated objects."""
    generator = selector.annotations.get(GENERATED_BY)
    only_grants = selector.kind and all(kind.endswith("RoleBinding") for kind in as_list(selector.kind))
    if visible.matching(selector, at):
        problem = f"{selector} matches only local-config objects, which reach no cluster"
        results.error(f"{problem}; correct the selector, or add the addon's manifests", at)
    elif generator in step.run.publishers:
        results.info(f"{generator} made no object, so what this addon held is removed from the cluster", at)
    elif generator or only_grants:
        problem = f"{selector} matches no object, so what this addon held is removed from the cluster"
        results.warning(f"{problem}; correct the selector, or confirm it with state: absent", at)
    elif selector.path is not None and visible.lacks_files:
        problem = f"{selector} matches no object, and some objects do not say which file they come from"
        fix = "add `buildMetadata: [originAnnotations]` to the kustomization, or select them by a label"
        results.error(f"{problem}; {fix}", at)
    else:
        fix = "correct the selector, add the addon's manifests, or uninstall it with state: absent"
        results.error(f"{selector} matches no object; {fix}", at)


def refuse_cluster_objects(chosen: dict[str, list[KubeObject]], target: Target, results: Results) -> None:
    own = target.own_items
    for name, items in chosen.items():
        for item in items:
            if item in own:
                results.error(f"this object defines the cluster, so it cannot be part of {name}; narrow select", item)


def warn_of_needs(planned: Planned, target: Target, results: Results) -> None:
    sent = {item.identity for item in planned.workload}
    for item in planned.originals:
        if item in target.needs and item.kind != "Namespace" and item.identity in sent:
            problem = f"the cluster needs this on the management cluster, but {planned.name} takes it from there"
            results.warning(f"{problem}; narrow select", item)


def remote_releases(items: list[KubeObject]) -> list[KubeObject]:
    """Return the Flux objects that have a kubeConfig, with what they read. These stay on the management cluster."""
    found = [item for item in items if item.group.endswith(".toolkit.fluxcd.io") and item.get("spec", "kubeConfig")]
    if not found:
        return []
    index, seen = Index(items), set(found)
    for item in found:
        for kind, name, namespace in _references(item):
            new = [other for other in index.find(kind, name, namespace or item.namespace) if other not in seen]
            seen.update(new)
            found += new
    return [item for item in items if item in seen]


def _references(item: KubeObject) -> Iterator[tuple[str, str, str | None]]:
    for view in item.walk("spec"):
        if view.field_path[1] not in FOR_WORKLOAD_CLUSTER and view.is_map() and (name := view.get_text("name")):
            field = str(view.field_path[-1]).lower()
            implied = "Secret" if field.endswith("secretref") else "ConfigMap" if field == "configmapref" else ""
            yield view.get_str("kind") or implied, name, view.get_str("namespace")

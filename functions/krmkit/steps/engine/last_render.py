"""Compares a render with the one before it, for changes that would harm a running cluster."""

import re
from collections.abc import Sequence
from contextlib import suppress

from krm_sdk import KrmError, KubeObject, ResourceList
from krmkit.definitions import describe, find_definitions, management_groups
from krmkit.definitions.ranges import CIDR, ranges_in
from krmkit.kube.grants import REVOCABLE, granting_step, is_revocable
from krmkit.kube.marks import GENERATED_BY, generator_of
from krmkit.kube.references import Index
from krmkit.quoting import HIDDEN
from krmkit.wording import listing

from .run import Run


def compare_with_last_render(resources: ResourceList, printed: list[KubeObject], run: Run) -> None:
    earlier = run.previous_output()
    if not run.management:
        _refuse_unmanaged_bindings(earlier, resources)
    _say_who_loses_access(earlier, printed, resources)
    if run.cluster is None:
        _warn_of_lost_clusters(earlier, resources)
    before, now = _stated_ranges(earlier), _stated_ranges(resources.items)
    changed = [key for key, (_, old) in before.items() if key in now and now[key][1][: len(old)] != old]
    for key in changed:
        (_, old), (item, new) = before[key], now[key]
        _warn_of_range(f"{key[-1][:-1]} range", old, new, item, earlier, resources)
    if not changed:
        stated = {text for _, ranges in now.values() for text in ranges}
        written = {text for result in resources.results for text in re.findall(CIDR, str(result.proposed_value))}
        _warn_of_replaced_ranges(stated | written, earlier, printed, resources)


def _refuse_unmanaged_bindings(earlier: Sequence[KubeObject], resources: ResourceList) -> None:
    """Fail a render with no plan if the last one's plan delivered generated bindings."""
    plans = {generator_of(item) or "" for item in earlier if is_revocable(item)}
    if gone := listing(sorted(mark for mark in plans if mark.startswith("PlanAddons/"))):
        resources.error(
            f"{gone} no longer runs for this cluster, so the role bindings that it delivered would go on granting; "
            "keep the step for one more commit and remove its administrators, or delete the bindings on the cluster "
            "and then the cluster's rendered folder"
        )


def _say_who_loses_access(earlier: Sequence[KubeObject], printed: list[KubeObject], resources: ResourceList) -> None:
    def bindings(items: Sequence[KubeObject]) -> list[KubeObject]:
        return [item for item in items if item.may_contain("RoleBinding", REVOCABLE, "ClusterResourceSet")]

    old, new = bindings(earlier), bindings(printed)
    if [item for item in old if item.may_contain(GENERATED_BY)] and _texts(old) != _texts(new):
        from krmkit.access.losses import access_in, lost

        # Under a plan of an older release, only the mark of what is revocable tells that a step made a binding.
        generated = (one for one in access_in(old) if granting_step(one.binding.item) or is_revocable(one.binding.item))
        losses = lost(generated, access_in(new))
        if names := {HIDDEN if one.binding.resource.item.sensitive else one.subject.name for one in losses}:
            resources.info(f"this takes access from {listing(sorted(names), 20)}")


def _texts(items: list[KubeObject]) -> set[str]:
    return {item.to_yaml() for item in items}


def _warn_of_lost_clusters(earlier: Sequence[KubeObject], resources: ResourceList) -> None:
    names = {definition.name for definition in find_definitions(resources.items)}
    for definition in find_definitions(earlier):
        if definition.name not in names and definition.item.group in management_groups():
            problem = f"{definition} is no longer defined, and a manager that prunes it deletes the cluster"
            resources.warning(f"{problem}; unless that is meant, restore its name and apiVersion")


def _stated_ranges(items: Sequence[KubeObject]) -> dict[tuple[str, str, str], tuple[KubeObject, list[str]]]:
    """Return each definition with its ranges, by its kind, its name and the ranges' purpose."""
    index = Index(items)
    found: dict[tuple[str, str, str], tuple[KubeObject, list[str]]] = {}
    for definition in find_definitions(items):
        for purpose in ("pods", "services", "nodes"):
            # The step that needs a range reports one that cannot be read.
            with suppress(KrmError):
                ranges = [str(cidr.network) for cidr in getattr(describe(definition, index), purpose)]
                found.setdefault((definition.kind_name, definition.name, purpose), (definition.item, ranges))
    return found


def _warn_of_replaced_ranges(
    ranges: set[str], earlier: Sequence[KubeObject], printed: list[KubeObject], resources: ResourceList
) -> None:
    """Warn where a range that is new to the output takes another's place. The definition need not be in the output."""
    new = {text for text in ranges if not any(item.may_contain(text) and text in ranges_in(item) for item in earlier)}
    twins = {item.identity: item for item in earlier} if new else {}
    for item in printed:
        if (twin := twins.get(item.identity)) and item.may_contain(*new):
            held = ranges_in(item)
            if (added := sorted(held & new)) and (lost := sorted(ranges_in(twin) - held)):
                _warn_of_range("range", lost, added, item, earlier, resources)


def _warn_of_range(
    what: str, old: list[str], new: list[str], item: KubeObject, earlier: Sequence[KubeObject], resources: ResourceList
) -> None:
    secrets = (one for one in (*earlier, *resources.items) if one.sensitive or one.kind == "Secret")
    is_secret = any(one is item or ranges_in(one) & {*old, *new} for one in secrets)
    values = "" if is_secret else f" from {listing(old)} to {listing(new) or 'none'}"
    fix = "a running cluster keeps its ranges, so undo this unless the cluster is new or is being rebuilt"
    resources.warning(f"the {what} changes{values} since the last render; {fix}", item)

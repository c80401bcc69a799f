"""Checks one cluster's addons against each other, and sorts them."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from krm_sdk import Results
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from .plan import Planned
from .spec import Addon

# An addon may depend only on those that upgrade no later than it does.
_STAGES = {"before": 0, "during": 1, "after": 2}
# The plan's own folders and objects have these names.
_RESERVED = ("management", "cluster", "argocd", "gate-api", "gate-version")


def in_order(declared: list[Planned], everywhere: Sequence[Addon], step: Step, results: Results) -> list[Planned]:
    """Return the cluster's addons, each after its dependencies. `everywhere` has other clusters' addons too."""
    by_name: dict[str, Planned] = {}
    reserved = {*_RESERVED, *(f"{addon.name}-controller" for addon, *_ in declared if addon.placement == "management")}
    for entry in declared:
        name, at = entry.name, step.at("addons", entry.number, "name")
        if name in reserved:
            results.error(f"the plan uses the name {name} for a part of its own; rename the addon", at)
        if by_name.setdefault(name, entry) is not entry:
            results.error(f"two addons are named {name}; rename one, or give them different clusters", at)
        _check_fields(entry, step, results)
    direct = {name: _dependencies(entry, by_name, everywhere, step, results) for name, entry in by_name.items()}

    sorter = TopologicalSorter(direct)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        at = step.at("addons", by_name[cycle[0]].number, "dependsOn")
        results.error(f"these addons wait for each other: {' -> '.join(cycle)}; remove one dependency", at)
    ordered: list[Planned] = []
    while ready := sorter.get_ready():
        depth = ordered[-1].depth + 1 if ordered else 0
        for entry in sorted((by_name[name] for name in ready), key=lambda entry: entry.number):
            ordered.append(entry._replace(addon=replace(entry.addon, depends_on=direct[entry.name]), depth=depth))
        sorter.done(*ready)
    _refuse_later_dependencies(ordered, step, results)
    return ordered


def _check_fields(entry: Planned, step: Step, results: Results) -> None:
    addon, path = entry.addon, ("addons", entry.number)
    if (addon.select and addon.chart) or not (addon.select or addon.chart or addon.state == "absent"):
        results.error("an addon is either a selection or a chart; give exactly one of select and chart", step.at(*path))
    if addon.credentials and addon.placement != "management":
        problem = "credentials stay off the workload cluster only with placement: management"
        results.error(f"{problem}; set it", step.at(*path, "credentials"))
    if addon.chart and addon.placement == "management":
        problem = "a chart's objects are not known until it is installed, so its controllers cannot be moved"
        results.error(f"{problem}; render it with `helm template` and use select", step.at(*path, "placement"))


def _dependencies(
    entry: Planned, by_name: dict[str, Planned], everywhere: Sequence[Addon], step: Step, results: Results
) -> list[str]:
    """Return the addon's dependencies that this cluster installs, and report the others."""
    addon, found = entry.addon, []
    for index, name in enumerate(addon.depends_on):
        at, other = step.at("addons", entry.number, "dependsOn", index), by_name.get(name)
        if other and other.addon.state == "absent" and addon.state == "absent":
            problem = f"{addon.name} and {name} are uninstalled at once, in no order"
            results.warning(f"{problem}; make {name} absent in a later commit, or remove the dependency", at)
        elif addon.state == "absent":
            continue
        elif other and other.addon.state == "absent":
            results.error(f"{name} is absent, so {addon.name} cannot depend on it; remove the dependency", at)
        elif other:
            found.append(name)
        elif name in (names := dict.fromkeys(other.name for other in everywhere)):
            problem = f"this cluster does not get {name}, so {addon.name} does not wait for it"
            results.warning(f"{problem}; override dependsOn here, or give alternative addons the same name", at)
        else:
            results.error(f"no addon is named {name}; the addons are {listing(names)}", at)
    return list(dict.fromkeys(found))


def _refuse_later_dependencies(ordered: list[Planned], step: Step, results: Results) -> None:
    def stage(addon: Addon) -> int:
        return _STAGES.get(addon.upgrade, 0)

    # For each addon, the one that upgrades last among itself and all that it depends on.
    latest: dict[str, Addon] = {}
    for addon, number, *_ in ordered:
        other = latest[addon.name] = max([addon, *(latest[name] for name in addon.depends_on)], key=stage)
        if addon.upgrade in _STAGES and other is not addon:
            how = "depends" if other.name in addon.depends_on else "depends, through other addons,"
            results.error(
                f"{addon.name} has upgrade: {addon.upgrade}, but {how} on {other.name}, which has upgrade: "
                f"{other.upgrade} and so comes later; change one upgrade order, or remove the dependency",
                step.at("addons", number, "dependsOn"),
            )

"""Checks the addons' declarations against each other, and sorts them."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from krm_sdk import Results
from krmkit.engine.step import Step
from krmkit.wording import listing

from .names import dns_label
from .spec import Addon

# An addon may depend only on those that upgrade no later than it does.
_STAGES = {"before": 0, "during": 1, "after": 2}
# The plan's own folders and objects have these names.
_RESERVED = ("management", "cluster", "argocd", "gate-api", "gate-version")
_EXACT_VERSION = r"v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?"
_RELEASE_NAME_LIMIT = 53


class Ordered(NamedTuple):
    addon: Addon
    # Its place in spec.addons, for messages.
    number: int
    # The length of the longest chain of dependencies below it.
    depth: int
    # All that it depends on, directly or not.
    needs: frozenset[str]


def in_order(addons: list[Addon], step: Step) -> list[Ordered]:
    """The addons, each after its dependencies. Raises with every fault of the declarations."""
    problems = Results()
    numbers: dict[str, int] = {}
    reserved = {*_RESERVED, *(f"{addon.name}-controller" for addon in addons if addon.placement == "management")}
    for number, addon in enumerate(addons):
        if addon.name in reserved:
            problem = f"the plan uses the name {addon.name} for a part of its own"
            problems.error(f"{problem}; rename the addon", step.at("addons", number, "name"))
        with problems.collecting():
            _check_addon(addon, number, step, problems)
        if numbers.setdefault(addon.name, number) != number:
            problems.error(f"two addons are named {addon.name}; rename one", step.at("addons", number, "name"))
    for number, addon in enumerate(addons):
        for index, name in enumerate(addon.depends_on):
            if name not in numbers:
                at = step.at("addons", number, "dependsOn", index)
                problems.error(f"no addon is named {name}; the addons are {listing(numbers)}", at)

    direct = {name: [need for need in addons[n].depends_on if need in numbers] for name, n in numbers.items()}
    sorter = TopologicalSorter(direct)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        at = step.at("addons", numbers[cycle[0]], "dependsOn")
        problems.error(f"these addons wait for each other: {' -> '.join(cycle)}; remove one dependency", at)
    done: dict[str, Ordered] = {}
    depth = 0
    while ready := sorter.get_ready():
        for name in sorted(ready, key=numbers.__getitem__):
            needs = frozenset(direct[name]).union(*(done[need].needs for need in direct[name]))
            done[name] = Ordered(addons[numbers[name]], numbers[name], depth, needs)
        sorter.done(*ready)
        depth += 1
    later = {
        stage: {name for name, ordered in done.items() if _STAGES.get(ordered.addon.upgrade, 0) > rank}
        for stage, rank in _STAGES.items()
    }
    for ordered in done.values():
        for name in sorted(ordered.needs.intersection(later.get(ordered.addon.upgrade, ()))):
            _refuse_later_dependency(ordered, done[name].addon, step, problems)
    problems.raise_if_failed()
    return list(done.values())


def _check_addon(addon: Addon, number: int, step: Step, problems: Results) -> None:
    def refuse(message: str, *field: str) -> None:
        problems.error(message, step.at("addons", number, *field))

    if (addon.select is None) == (addon.chart is None):
        refuse("an addon is either a selection or a chart; give exactly one of select and chart")
    if addon.credentials and addon.placement != "management":
        refuse("credentials stay off the workload cluster only with placement: management; set it", "credentials")
    if chart := addon.chart:
        if addon.placement == "management":
            problem = "a chart's objects are not known until it is installed, so its controllers cannot be moved"
            refuse(f"{problem}; render it with `helm template` and use select", "placement")
        if not re.fullmatch(_EXACT_VERSION, chart.version):
            refuse("a chart must be pinned; give one exact version, such as 1.2.3", "chart", "version")
        if not re.fullmatch(r"(https?|oci)://[^\s@/]+(/\S*)?", chart.repository):
            refuse("expected an https://, http:// or oci:// URL with no password in it", "chart", "repository")
        with problems.collecting():
            dns_label(chart.namespace, step.at("addons", number, "chart", "namespace"))
        if chart.release_name is not None:
            dns_label(chart.release_name, step.at("addons", number, "chart", "releaseName"), _RELEASE_NAME_LIMIT)
    dns_label(addon.name, step.at("addons", number, "name"), _RELEASE_NAME_LIMIT)


def _refuse_later_dependency(ordered: Ordered, other: Addon, step: Step, problems: Results) -> None:
    addon = ordered.addon
    how = "depends" if other.name in addon.depends_on else "depends, through other addons,"
    problems.error(
        f"{addon.name} has upgrade: {addon.upgrade}, but {how} on {other.name}, which has upgrade: {other.upgrade} "
        "and so comes later; change one upgrade order, or remove the dependency",
        step.at("addons", ordered.number, "dependsOn"),
    )

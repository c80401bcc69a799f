"""Checks the addons' declarations against each other, and sorts them."""

import re
from typing import NamedTuple

from krm_sdk import KrmError, ResourceList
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
    problems = ResourceList()
    numbers: dict[str, int] = {}
    reserved = {*_RESERVED, *(f"{each.name}-controller" for each in addons if each.placement == "management")}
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

    waiting = {name: [each for each in addons[n].depends_on if each in numbers] for name, n in numbers.items()}
    done: dict[str, Ordered] = {}
    dependents: dict[str, list[str]] = {name: [] for name in waiting}
    unmet = {name: len(direct) for name, direct in waiting.items()}
    for name, direct in waiting.items():
        for other in direct:
            dependents[other].append(name)
    ready, depth = [name for name in waiting if not unmet[name]], 0
    while ready:
        released = []
        for name in sorted(ready, key=numbers.__getitem__):
            direct = waiting.pop(name)
            needs = frozenset(direct).union(*(done[each].needs for each in direct))
            done[name] = Ordered(addons[numbers[name]], numbers[name], depth, needs)
            for other in dependents[name]:
                unmet[other] -= 1
                if not unmet[other]:
                    released.append(other)
        ready, depth = released, depth + 1
    for cycle in _cycles(waiting):
        at = step.at("addons", numbers[cycle[0]], "dependsOn")
        problems.error(f"these addons wait for each other: {' -> '.join(cycle)}; remove one dependency", at)
    later = {
        stage: {name for name, each in done.items() if _STAGES.get(each.addon.upgrade, 0) > rank}
        for stage, rank in _STAGES.items()
    }
    for each in done.values():
        for name in sorted(each.needs.intersection(later.get(each.addon.upgrade, ()))):
            _refuse_later_dependency(each, done[name].addon, step, problems)
    if problems.failed:
        raise KrmError.from_results(problems.results)
    return list(done.values())


def _check_addon(addon: Addon, number: int, step: Step, problems: ResourceList) -> None:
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


def _cycles(stuck: dict[str, list[str]]) -> list[list[str]]:
    """Every stuck addon waits for another stuck one, so following them must come round."""
    cycles = []
    seen: set[str] = set()
    for name in stuck:
        trail = []
        while name not in seen:
            seen.add(name)
            trail.append(name)
            name = next(each for each in stuck[name] if each in stuck)
        if name in trail:
            cycles.append([*trail[trail.index(name) :], name])
    return cycles


def _refuse_later_dependency(each: Ordered, other: Addon, step: Step, problems: ResourceList) -> None:
    addon = each.addon
    how = "depends" if other.name in addon.depends_on else "depends, through other addons,"
    problems.error(
        f"{addon.name} has upgrade: {addon.upgrade}, but {how} on {other.name}, which has upgrade: {other.upgrade} "
        "and so comes later; change one upgrade order, or remove the dependency",
        step.at("addons", each.number, "dependsOn"),
    )

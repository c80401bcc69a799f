"""Reads and compares the plans and definitions of a fleet's other clusters."""

import os
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from krm_sdk import KrmError
from krmkit.definitions import Definition, describe, fact_values, fill_template
from krmkit.kube.references import Index
from krmkit.steps.engine.step import Step

from .overrides import selectors_of
from .select_index import as_list
from .spec import Select, Spec


def filled_for(definition: Definition, template: str, step: Step) -> str | None:
    """Return a template filled in for that cluster, or None if it cannot be, which that cluster's run reports."""
    index = step.run.once(Index, lambda: Index(step.run.fleet_items))
    with suppress(KrmError):
        return fill_template(template, lambda fact: fact_values(describe(definition, index), fact, step.at()))
    return None


def filled_for_all(template: str, step: Step) -> set[str | None]:
    return step.run.once((filled_for, template), lambda: {filled_for(one, template, step) for one in step.run.fleet})


def selectors_of_plans(step: Step) -> list[tuple[str, Select]]:
    """Return each addon's name and selector, with absolute paths, for all the fleet's plans if it has several."""
    plans = dict.fromkeys(plan for plans in step.run.fleet_plans.values() for plan in plans)
    return [
        (addon.name, _from_directory(selector, plan.directory))
        for plan in plans
        if len(plans) > 1 and isinstance(plan.spec, Spec)
        for addon in plan.spec.addons
        for selector in selectors_of(addon)
    ]


def check_own_settings(spec: Spec, step: Step) -> None:
    """Report a setting that names one cluster's folder or API server, and is the same for two."""
    for path, problem in step.run.once(_same_settings, lambda: _same_settings(step)).get(id(spec), {}).items():
        # The default folder is no cluster's, so the manager fails there and delivers nothing wrong.
        is_default = path == ("source", "path") and spec.source and spec.source.path == "."
        report = step.run.fleet_results.warning if is_default else step.run.fleet_results.error
        report(f"{problem}; put {{cluster}} in it", step.at(*path))


def _same_settings(step: Step) -> dict[int, dict[tuple[str, ...], str]]:
    """Return the problem with each setting that an earlier cluster has too, by the id of the plan's spec."""
    found: dict[int, dict[tuple[str, ...], str]] = {}
    firsts: dict[object, str] = {}
    for definition in step.run.fleet:
        for plan in step.run.fleet_plans.get(definition.name, ()):
            for path, what, template, scope in _own_settings(plan.spec, definition.item.namespace):
                value = template and filled_for(definition, template, step)
                if value and (first := firsts.setdefault((path, scope, value), definition.name)) != definition.name:
                    problem = f"this gives {first} and {definition.name} the same {what}"
                    found.setdefault(id(plan.spec), {}).setdefault(path, problem)
    return found


def _own_settings(spec: object, namespace: str) -> Iterator[tuple[tuple[str, ...], str, str | None, object]]:
    """Yield each such setting's path, what it names, its template, and the scope in which it must be unique."""
    assert isinstance(spec, Spec)
    yield ("apiEndpoint",), "API server", spec.api_endpoint, None
    if spec.argo:
        yield ("argo", "destination"), "destination", spec.argo.destination, spec.argo.namespace
    if spec.kubeconfig:
        yield ("kubeconfig", "name"), "kubeconfig", spec.kubeconfig.name, spec.kubeconfig.namespace or namespace
    if (source := spec.source) and spec.backend in ("flux", "argo"):
        flux = source.kind, source.name, source.namespace or namespace
        scope = flux if spec.backend == "flux" else (source.url, source.revision)
        yield ("source", "path"), "folder", source.path, scope


def _from_directory(selector: Select, directory: str) -> Select:
    if selector.path is None:
        return selector
    return replace(selector, path=[os.path.abspath(os.path.join(directory, path)) for path in as_list(selector.path)])

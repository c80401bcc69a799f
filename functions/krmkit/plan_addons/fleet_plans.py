"""What a plan must know of the fleet's other clusters, and of their plans."""

import os
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from krm_sdk import KrmError, Result, Severity
from krmkit.cluster import Definition, describe, fact_values, fill_template
from krmkit.engine.step import Step
from krmkit.kube.references import Index

from .overrides import selectors_of
from .select_index import as_list
from .spec import Select, Spec


def filled_for(definition: Definition, template: str, step: Step) -> str | None:
    """A template as that cluster of the fleet fills it in. None if it cannot, which its own run reports."""
    if Index not in (cache := _fleet_cache(step)):
        cache[Index] = Index(step.run.fleet_items)
    with suppress(KrmError):
        return fill_template(template, lambda fact: fact_values(describe(definition, cache[Index]), fact, step.at()))
    return None


def selectors_of_plans(step: Step) -> list[tuple[str, Select]]:
    """By addon, the selectors of all the fleet's plans, if it has several. Their paths are absolute."""
    if selectors_of_plans not in (cache := _fleet_cache(step)):
        plans = dict.fromkeys(plan for plans in step.run.fleet_plans.values() for plan in plans)
        cache[selectors_of_plans] = [
            (addon.name, _from_directory(selector, plan.directory))
            for plan in plans
            if len(plans) > 1 and isinstance(plan.spec, Spec)
            for addon in plan.spec.addons
            for selector in selectors_of(addon)
        ]
    found: list[tuple[str, Select]] = cache[selectors_of_plans]
    return found


def check_own_settings(spec: Spec, step: Step) -> None:
    """Report a setting that names one cluster's folder or API server, and is the same for two."""
    if check_own_settings not in step.cache:
        step.cache[check_own_settings] = _same_settings(spec, step)
    step.run.fleet_results += step.cache[check_own_settings]


def _same_settings(spec: Spec, step: Step) -> list[Result]:
    # Each setting's template, the namespace that it lies in (None for the cluster's own), and how to report it.
    settings: dict[tuple[str, ...], tuple[str | None, str | None, Severity, str]] = {
        ("apiEndpoint",): (spec.api_endpoint, "-", "error", "API server"),
        ("argo", "destination"): (spec.argo.destination if spec.argo else None, "-", "error", "destination"),
    }
    if spec.kubeconfig:
        settings["kubeconfig", "name"] = spec.kubeconfig.name, spec.kubeconfig.namespace, "error", "kubeconfig"
    if spec.source and spec.backend in ("flux", "argo"):
        space = "-" if spec.backend == "argo" else spec.source.namespace
        settings["source", "path"] = spec.source.path, space, "warning", "folder"
    plans = step.run.fleet_plans
    ours = [one for one in step.run.fleet if any(plan.spec is spec for plan in plans.get(one.name, ()))]
    found = []
    for path, (template, namespace, severity, what) in settings.items():
        firsts: dict[tuple[str, str], str] = {}
        for definition in ours if template else ():
            value = filled_for(definition, template or "", step) or definition.name
            first = firsts.setdefault((namespace or definition.item.namespace, value), definition.name)
            if first != definition.name:
                problem = f"this gives {first} and {definition.name} the same {what}"
                found.append(Result(severity, f"{problem}; put {{cluster}} in it", step.at(*path)))
                break
    return found


def _from_directory(selector: Select, directory: str) -> Select:
    if selector.path is None:
        return selector
    return replace(selector, path=[os.path.abspath(os.path.join(directory, path)) for path in as_list(selector.path)])


def _fleet_cache(step: Step) -> dict[object, Any]:
    """One that all the plans share."""
    return next(iter(step.run.fleet_plans.values()))[0].cache if step.run.fleet_plans else step.cache

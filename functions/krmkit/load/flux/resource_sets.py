"""The objects that the Flux Operator makes of a ResourceSet."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from math import prod
from typing import Any

from krm_sdk import KrmError, KubeObject, View, parse_objects
from krmkit.kube.labels import read_selector
from krmkit.model.gap import GapError
from krmkit.model.resource import Resource
from krmkit.sops import CIPHERTEXT

from ..checkout import FLUX_OPERATOR
from ..planned_units import Budget
from .set_templates import Inputs, render

PROVIDER = "ResourceSetInputProvider"
_MOST_INPUTS = 10_000
# What an object costs of the repository's budget at least, so that sets which make sets come to an end.
_LEAST_SIZE = 1024
# Given a kind, a namespace and a name. With no name, it gives all of that kind in the namespace.
Lookup = Callable[[str, str, str | None], Sequence[Resource]]


def expand_resource_set(
    declaration: Resource, look_up: Lookup, budget: Budget
) -> tuple[list[Resource], list[KrmError]]:
    """Return the set's objects, and why others were not made."""
    item = declaration.item
    inputs, problems = _inputs(item, look_up)
    made: dict[tuple[str, ...], Resource] = {}
    for template in _templates(item.at("spec")):
        text = template.to_yaml() if template.is_map() else template.get_text() or ""
        try:
            objects = [one for result in render(text, inputs, template, budget) for one in _parsed(result, template)]
        except KrmError as error:
            objects, problems = [], [*problems, error]
        for one in objects:
            budget.spend(_LEAST_SIZE, item)
            if one.may_contain(CIPHERTEXT):
                problems.append(GapError("some of its objects hold encrypted values, and were left out"))
            elif one.annotation(f"{FLUX_OPERATOR}/reconcile") != "disabled" and one.identity not in made:
                one.source = f"{declaration.file} in {item.location}"
                made[one.identity] = Resource(
                    one,
                    declaration.file,
                    made_from=declaration,
                    made_at=template.field_path,
                    secret_words=declaration.secret_words,
                )
    for resource in made.values():
        for field in ("labels", "annotations"):
            common = item.at("spec", "commonMetadata", field)
            resource.item.update({("metadata", field, key): common.at(key) for key in common.keys()})
    return list(made.values()), problems


def copy_data(copy: Resource, look_up: Lookup) -> Resource | None:
    """Return the object whose data a ConfigMap or a Secret has: itself, what it copies, or None if that is unknown."""
    if copy.item.annotation(f"{FLUX_OPERATOR}/convertKubeConfigFrom"):
        return None
    if not (original := copy.item.annotation(f"{FLUX_OPERATOR}/copyFrom")):
        return copy
    namespace, _, name = original.partition("/")
    return next(iter(look_up(copy.item.kind, namespace, name)), None)


def _templates(spec: View) -> Iterator[View]:
    for step in spec.each("steps") or [spec]:
        yield from step.each("resources")
        if step.get_text("resourcesTemplate"):
            yield step.at("resourcesTemplate")


def _inputs(item: KubeObject, look_up: Lookup) -> tuple[list[Inputs], list[KrmError]]:
    """Return the sets of inputs that the repository states, and a gap if there may be others."""
    providers, is_whole = {item: item.each("spec", "inputs")}, True
    for reference in item.each("spec", "inputsFrom"):
        name, selector = reference.get_str("name"), read_selector(reference.at("selector"))
        found = [one.item for one in look_up(PROVIDER, item.namespace, name) if selector.matches(one.item.labels)]
        static = [one for one in found if one.get("spec", "type") == "Static"]
        providers |= {one: [one.at("spec", "defaultValues")] for one in static}
        is_whole &= bool(found) and static == found
    lists = {one: [_stated(entry, one) for entry in entries] for one, entries in providers.items() if entries}
    gaps: list[KrmError] = [GapError("some of its inputs come from outside the repository")] * (not is_whole)
    if item.get("spec", "inputStrategy", "name") != "Permute":
        return [one for entries in lists.values() for one in entries] or [{}] * is_whole, gaps
    if prod(map(len, lists.values())) > _MOST_INPUTS:
        raise KrmError(f"its inputs combine in more than the operator's limit of {_MOST_INPUTS:,} ways", item)
    keys = ["_".join(re.findall("[a-z0-9]+", one.name.lower())) for one in lists]
    return [dict(zip(keys, chosen, strict=True)) for chosen in product(*lists.values())] * is_whole, gaps


def _stated(entry: View, provider: KubeObject) -> Inputs:
    values: dict[str, Any] = {key: entry.get(key) for key in entry.keys()}
    # The operator makes a provider's `id` of its UID.
    if provider.kind == PROVIDER:
        values.pop("id", None)
    fields = {"apiVersion": provider.api_version, "kind": provider.kind, "name": provider.name}
    return values | {"provider": fields | {"namespace": provider.namespace}}


def _parsed(text: str, template: View) -> list[KubeObject]:
    with suppress(KrmError):
        objects = [one for one in parse_objects(text) if one.get()]
        if all(one.kind and one.name for one in objects):
            return objects
    raise GapError("a template does not give objects with the inputs that are known here", template)

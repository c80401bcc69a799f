"""The Applications that an ApplicationSet makes with list, git and matrix generators."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

from krm_sdk import KubeObject, View, parse_documents
from krmkit.globs import matches_across_folders, matches_by_segment
from krmkit.model.gap import GapError
from krmkit.model.resource import Resource

from ..checkout import Checkout, normal_url
from ..planned_units import Budget

Parameters = dict[str, str]
_MAX_APPLICATIONS = 10_000
# Ends the name under which a git generator's file is kept. No template can refer to it.
_FILE = "|file"
_FIELD = re.compile(r"\{\{-?\s*(.*?)\s*-?\}\}")


def _normalized(name: str) -> str:
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


_PIPES: dict[str, Callable[[str], str]] = {
    "normalize": _normalized,
    "lower": str.lower,
    "upper": str.upper,
    "quote": lambda text: f'"{text}"',
    "toString": str,
}


def applications_of(
    declaration: Resource, checkout: Checkout, urls: set[str], gaps: list[str], budget: Budget
) -> Iterator[Resource]:
    """Yield the Applications of an ApplicationSet. `gaps` gets the reason for each generator that is not followed."""
    item = declaration.item
    spec = item.at("spec")
    if spec.get("templatePatch"):
        raise GapError("its templatePatch is not evaluated")
    numbers, spend = count(1), partial(budget.spend, at=item)
    for generator in spec.each("generators"):
        try:
            sets = _Generators(checkout, urls, spend).parameters(generator, {})
        except GapError as reason:
            gaps.append(reason.results[0].message)
            continue
        for parameters in sets:
            metadata = {key: spec.at("template", "metadata", key) for key in spec.keys("template", "metadata")}
            metadata |= {"namespace": item.at("metadata", "namespace")} if item.namespace else {}
            made = KubeObject(
                {
                    "apiVersion": item.api_version,
                    "kind": "Application",
                    "metadata": metadata,
                    "spec": spec.at("template", "spec"),
                }
            )
            templated = (leaf for leaf in made.leaves() if "{{" in leaf.text)
            made.update({leaf.path: _rendered(leaf.text, parameters, spend) for leaf in templated})
            if "{{" in made.name:
                # Units are told apart by their names.
                made.name = f"{item.name}-{next(numbers)}"
            made.source = item.source
            files = tuple(parameters[key] for key in parameters if key.endswith(_FILE))
            yield Resource(made, declaration.file, declaration.unit, made_from=declaration, parameter_files=files)


class _Generators:
    def __init__(self, checkout: Checkout, urls: set[str], spend: Callable[[int], None]) -> None:
        self._spend = spend
        self._checkout = checkout
        self._urls = urls

    def parameters(self, generator: View, outer: Parameters) -> list[Parameters]:
        """Return a generator's parameters, flat, with dots in their names. `outer` are a matrix's first generator's."""
        kind = next((key for key in generator.keys() if key != "selector"), "")
        settings = generator.at(kind)
        if kind not in ("list", "git", "matrix"):
            raise GapError(f"its {kind} generator is not followed")
        if generator.has("selector") or settings.get("template", "spec") or settings.has("elementsYaml"):
            raise GapError(f"its {kind} generator has a selector or a template of its own")
        if kind == "list":
            return [_flat(element) for element in settings.each("elements")]
        if kind == "git":
            return [self._with_values(found, settings) for found in self._git(settings, outer)]
        combined = [outer]
        for inner in settings.each("generators"):
            combined = [new | old for old in combined for new in self.parameters(inner, old)]
            if len(combined) > _MAX_APPLICATIONS:
                raise GapError(f"its matrix makes more than {_MAX_APPLICATIONS} Applications")
        return combined

    def _git(self, settings: View, outer: Parameters) -> Iterator[Parameters]:
        if normal_url(_rendered(settings.get_str("repoURL", default=""), outer, self._spend)) not in self._urls:
            raise GapError("its git generator reads another repository")
        name = ".".join(filter(None, [settings.get_str("pathParamPrefix"), "path"]))

        def chosen(field: str, paths: list[str], matches: Callable[[str, str], bool]) -> Iterator[str]:
            rules = [
                (
                    _rendered(rule.get_str("path", default=""), outer, self._spend),
                    rule.get_bool("exclude", default=False),
                )
                for rule in settings.each(field)
            ]
            for path in paths if rules else ():
                excludes = [is_out for pattern, is_out in rules if matches(pattern, path)]
                if excludes and not any(excludes):
                    yield path

        for folder in chosen("directories", self._checkout.visible_folders, matches_by_segment):
            yield _path_parameters(name, folder)
        for file in chosen("files", self._checkout.files, matches_across_folders):
            filename = os.path.basename(file)
            names = {f"{name}.filename": filename, f"{name}.filenameNormalized": _normalized(filename)}
            names[name + _FILE] = file
            for document in parse_documents(self._checkout.read(file), source=file)[:1] or [KubeObject({})]:
                for entry in document.each() if document.is_list() else [document]:
                    yield _flat(entry) | _path_parameters(name, os.path.dirname(file) or ".") | names

    def _with_values(self, parameters: Parameters, settings: View) -> Parameters:
        values = _flat(settings.at("values"))
        return parameters | {f"values.{key}": _rendered(text, parameters, self._spend) for key, text in values.items()}


def _flat(values: View) -> Parameters:
    return {".".join(map(str, leaf.path)): leaf.text for leaf in values.leaves()}


def _path_parameters(name: str, folder: str) -> Parameters:
    base = os.path.basename(folder)
    found = {name: folder, f"{name}.path": folder, f"{name}.basename": base}
    found[f"{name}.basenameNormalized"] = _normalized(base)
    for number, segment in enumerate(folder.split("/")):
        found[f"{name}[{number}]"] = found[f"{name}.segments.{number}"] = segment
    return found


def _rendered(text: str, parameters: Parameters, spend: Callable[[int], None]) -> str:
    """Fill in `{{name}}`, `{{.name}}`, `{{index .name 1}}` and a few pipes. Anything else stays as written."""

    def value(field: re.Match[str]) -> str:
        source, *pipes = (part.strip() for part in field[1].split("|"))
        words = source.split()
        name = ".".join(word.strip('"').removeprefix(".") for word in words[1:]) if words[:1] == ["index"] else source
        found = parameters.get(name.removeprefix("."))
        for pipe in pipes:
            if default := re.fullmatch(r'default\s+"([^"]*)"', pipe):
                found = found or default[1]
            elif found is not None and pipe in _PIPES:
                found = _PIPES[pipe](found)
            else:
                return field[0]
        spend(len(found or ""))
        return field[0] if found is None else found

    return _FIELD.sub(value, text)

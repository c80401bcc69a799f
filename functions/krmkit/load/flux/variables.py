"""The variables of a Flux Kustomization's `postBuild`, and an object with them filled in."""

import re
from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject, Location, View
from krmkit.encoded import from_base64
from krmkit.kube.flux_controller import SUBSTITUTE, is_substituted
from krmkit.model.resource import Resource, Variable, Variables
from krmkit.quoting import words_in
from krmkit.sops import is_ciphertext

from ..planned_units import Budget
from .substitution import MAX_FILLED, BadExpression, required_variables, substitute

_SECRET_FIELDS = ("data", "stringData")


def read_variables(
    kustomization: Resource, find: Callable[[str, str], Resource | None], given: Mapping[str, Variable]
) -> Variables | None:
    """Return a Kustomization's variables, or None if Flux substitutes nothing.

    `find` gives the ConfigMap or Secret of a name, if the repository has it. The variables that are `given` in the
    config stand in for those that it lacks, and for encrypted ones.
    """
    settings = kustomization.item.at("spec", "postBuild")
    defined: dict[str, Variable] = {}
    is_open = False
    for reference in settings.each("substituteFrom"):
        holder = find(reference.get_str("kind", default=""), reference.get_str("name", default=""))
        if holder is None:
            is_open = True
            continue
        for field in _SECRET_FIELDS:
            defined |= {key: _variable(holder, field, key) for key in holder.item.keys(field)}
    defined |= {
        key: _variable(kustomization, *settings.field_path, "substitute", key) for key in settings.keys("substitute")
    }
    defined |= {
        name: one for name, one in given.items() if (defined[name].value is None if name in defined else is_open)
    }
    substitutes = defined or is_open or settings.get("substituteStrategy") == "Always"
    return Variables(defined, is_open) if substitutes else None


def given_variables(config: KubeObject | None) -> dict[str, dict[str, Variable]]:
    """Return the `variables` of each cluster of a Repository config."""
    return (
        {
            place.get_str("name", default=""): {
                key: _variable(Resource(config, config.source), *place.field_path, "variables", key)
                for key in place.keys("variables")
            }
            for place in config.each("spec", "clusters")
        }
        if config
        else {}
    )


def uses_unknown(objects: Iterable[Resource], variables: Variables) -> bool:
    """Return whether any of the objects has a variable whose value is not known."""
    texts = (
        item.to_yaml()
        for one in objects
        if (item := one.template or one.item).may_contain("$") and is_substituted(item)
    )
    return any(
        variables.value_of(name) is None for text in texts for name in re.findall(r"(?<!\$)\$\{[#!]?(\w+)", text)
    )


def _variable(holder: Resource, *path: str | int) -> Variable:
    text = (holder.applied or holder.item).get_text(*path) or ""
    if is_ciphertext(text):
        return Variable(None, holder, path)
    if holder.item.kind == "Secret" and path[0] == "data":
        try:
            text = from_base64(text).decode()
        except ValueError:
            return Variable(None, holder, path)
    return Variable(None if is_ciphertext(text) else text.replace("\n", ""), holder, path)


def fill_in(applied: Resource, variables: Variables, budget: Budget) -> None:
    """Substitute in the object's text, as Flux does. A Secret's values stay, so that a placeholder is seen as one."""
    template = applied.item
    if not template.may_contain("$") or not is_substituted(template):
        return
    text = template.to_yaml()
    try:
        filled = substitute(text, variables.value_of)
    except BadExpression as error:
        field = _field_at(template, error.position)
        fix = f"write $${{ for a literal one, or annotate the object {SUBSTITUTE}: disabled"
        raise KrmError("Flux cannot read a ${ here as a variable", field, advice=fix) from None
    except OverflowError:
        problem = f"its variables come to more than the API server's limit of {MAX_FILLED >> 20} MiB"
        raise KrmError(problem, template, advice="shorten their values") from None
    if filled == text:
        return
    for use in () if variables.is_open else required_variables(text):
        if use.name not in variables.defined and use.name not in applied.unset_variables:
            applied.unset_variables[use.name] = _place_of_use(_field_at(template, use.start), use.name)
    budget.spend(len(filled) - len(text), template)
    try:
        item = KubeObject.parse(filled, source=template.source)
    except KrmError:
        raise KrmError(
            "this is no longer YAML once its variables are filled in", template, advice="quote their values"
        ) from None
    if template.kind == "Secret":
        applied.applied = item.copy()
        item.update({(field,): template.at(field) for field in _SECRET_FIELDS if template.has(field)})
    applied.item, applied.template = item, template
    secrets = {name for name, variable in variables.defined.items() if variable.holder.item.kind == "Secret"}
    if secrets:
        public = substitute(text, lambda name: None if name in secrets else variables.value_of(name))
        applied.secret_words = words_in(filled) - words_in(public)


def set_common_metadata(applied: Resource, kustomization: KubeObject) -> None:
    """Add a Kustomization's `commonMetadata`, which comes after substitution and overrides the object's own."""
    common = kustomization.at("spec", "commonMetadata")
    fields = [(field, key) for field in ("labels", "annotations") for key in common.keys(field)]
    for item in filter(None, [applied.item, applied.applied] if fields else ()):
        item.update({("metadata", *field): common.at(*field) for field in fields})


def _field_at(item: KubeObject, position: int) -> View:
    return item.at(*next((path for path, (start, end) in item.spans().items() if start <= position < end), ()))


def _place_of_use(field: View, name: str) -> Location:
    """Return a field's location, with the line that uses the variable if it holds several."""
    text = "" if field.is_map() or field.is_list() else field.get_text() or ""
    use = re.search(rf"(?<!\$)(\$\$)*\$\{{#?{name}(?!\w|=|:[-=?+])", text) if "\n" in text else None
    return replace(field.location, inner_line=text.count("\n", 0, use.start()) + 1) if use else field.location

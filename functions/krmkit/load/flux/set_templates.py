"""Renders a ResourceSet's templates, which are Go's with `<<` and `>>`. Helm runs those that are more than fields."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from krm_sdk import KrmError, View
from krmkit.model.gap import GapError

from ..argo.go_templates import TemplateError, run_templates
from ..planned_units import Budget

Inputs = dict[str, Any]

_ACTION = re.compile(r"(?s)<<((?:(?!<<|>>).)*)>>")
_FIELD = re.compile(r"\s*inputs((?:\.[^\W\d]\w*)+)\s*(\|\s*quote\s*)?")
_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|`[^`]*`|(?<![\w.$])(inputs|slugify)\b')
# A label's value may be this long, and the operator's `slugify` cuts there.
_FOR_HELM = {"inputs": "$.inputs", "slugify": "slugify 63"}
# Stands for a brace of the text while Helm runs.
_BRACE = "\ue001"


def render(text: str, inputs: Sequence[Inputs], at: View, budget: Budget) -> list[str]:
    """Return the template's text for each set of inputs."""

    def field(action: re.Match[str], given: Inputs) -> str:
        value = _value(action[1], given, at)
        budget.spend(len(value), at)
        return value

    budget.spend(len(text) * len(inputs), at)
    try:
        return [_ACTION.sub(partial(field, given=given), text) for given in inputs]
    except LookupError:
        results = _with_helm(text, inputs, at)
    budget.spend(sum(map(len, results)), at)
    return results


def _value(body: str, inputs: Inputs, at: View) -> str:
    """Return what an action prints. Raise LookupError if that takes a template engine."""
    if not (found := _FIELD.fullmatch(body)):
        raise LookupError
    value: Any = inputs
    for key in found[1].split(".")[1:]:
        if not isinstance(value, dict):
            raise LookupError
        if key not in value and key == "id":
            raise GapError("a template uses an input's `id`, which the cluster may choose", at)
        if key not in value:
            raise KrmError(f"an entry of its inputs has no {key}", at, advice="add it, or use `get inputs`")
        value = value[key]
    # Go prints other numbers, and quotes other characters, in its own way.
    if isinstance(value, bool) or (isinstance(value, int) and abs(value) < 10**6):
        value = str(value).lower()
    if not isinstance(value, str) or (found[2] and not re.fullmatch(r"[ !#-\[\]-~]*", value)):
        raise LookupError
    return f'"{value}"' if found[2] else value


def _with_helm(text: str, inputs: Sequence[Inputs], at: View) -> list[str]:
    def action(body: str) -> str:
        return "{{" + _WORD.sub(lambda word: _FOR_HELM.get(word[1], word[0]), body) + "}}"

    # The split gives texts and actions by turns.
    parts = _ACTION.split(text)
    template = "".join(action(part) if number % 2 else part.replace("{", _BRACE) for number, part in enumerate(parts))
    try:
        results = run_templates([(template, {"inputs": given}) for given in inputs], is_strict=True)
    except TemplateError:
        raise GapError("Helm, which stands in for the operator here, cannot render one of its templates", at) from None
    return [result.replace(_BRACE, "{") for result in results]

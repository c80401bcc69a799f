"""Says why Helm did not render a chart under `check`: the values' fault, a template's, or something that is unknown."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from krm_sdk import KrmError, Location
from krmkit.kube.key_path import KeyPath
from krmkit.model.gap import GapError
from krmkit.model.resource import GivenValues

from ..folders import CHART_FILE
from ..tool_errors import helm_error
from ..workspace import Workspace

_LONGEST = 4000
_TEMPLATE = re.compile(r"[\w.-]+/((?:charts/[\w.-]+/)*templates/[\w./-]*\w)(?::(\d+))?")
_VALUE = re.compile(r"\.Values\.([\w.]*\w)|\b([a-z]\w*(?:\.\w+)+)")
_DEFINE = re.compile(rb'\{\{-?\s*define\s+"([^"]+)"')
_CALL = re.compile(rb'\b(?:include|template)\s+"([^"]+)"')


def refusal(work: Workspace, errors: str, chart: str, values: Sequence[GivenValues]) -> KrmError:
    """Return the error or the gap for a failed `helm template` of the chart that is staged at this path."""
    # A template can fail with a message of any length.
    errors = errors[max(errors.find("Error: "), 0) :][:_LONGEST]
    said, places = helm_error(errors, work), _TEMPLATE.findall(errors)
    is_syntax = errors.partition("Error: ")[2].startswith("parse error") or "validation: chart.metadata" in errors
    if "unknown flag: --skip-schema-validation" in errors:
        return GapError("this Helm is too old to be run safely", advice="install Helm 3.16 or later")
    if not is_syntax and (doubt := _doubt(work, errors, [name for name, _ in places])):
        return GapError(f"its chart does not render {doubt}: {said}")
    files = [(work.build.source_of(os.path.join(chart, name)), line) for name, line in places]
    own = [Location(file=file, line=int(line or 1)) for file, line in files if file in work.build.files]
    # `required` and `fail` are how a chart refuses its values.
    if own and "execution error at" not in errors:
        return KrmError(f"Helm cannot render this template: {said}", own[-1], advice="correct it, or its values")
    if not places and (file := os.path.join(chart, CHART_FILE)) in work.build.files and "values" not in errors:
        return KrmError(f"Helm cannot load this chart: {said}", Location(file=file, line=1), advice="correct it")
    named = [tuple((found[1] or found[2]).split(".")) for found in _VALUE.finditer(_TEMPLATE.sub("", errors))]
    return KrmError(f"the chart refuses its values: {said}", place_among(values, named), advice="correct them")


def place_among(values: Sequence[GivenValues], paths: Sequence[KeyPath]) -> Location:
    """Return the field that states the most of one of these paths. Among equals, the values that win are taken."""
    best, at = -1, Location()
    for given in values:
        for path in paths or [()]:
            with suppress(KrmError):
                if given.path:
                    depth = len(path) if path and given.path[: len(path)] == path else -2
                else:
                    depth = max(depth for depth in range(len(path) + 1) if not depth or given.view.has(*path[:depth]))
                if depth >= best:
                    best, at = depth, given.view.at(*path[: depth * (not given.path)]).location
    return at


def _doubt(work: Workspace, errors: str, templates: list[str]) -> str:
    """Return why the manager may succeed where Helm failed here. Empty if it would fail too."""
    reached = _reached(work, templates)
    # Neither other values nor a dependency can mend a template that uses none.
    may_differ = not reached or re.search(rb"Values|Subcharts|\b(include|template|tpl|toYaml)\b", reached)
    if work.build.lacks_values and may_differ:
        return "without the values that are not known"
    if work.build.unrendered_charts and may_differ:
        return "without its remote dependencies"
    if re.search(r"(?i)kube-?version|(kubernetes|k8s) (version|v?\d|[<>])", errors):
        return "for Helm's own version of Kubernetes"
    if work.options.has_lookup and re.search(rb"[({=|-]\s*lookup\s", reached):
        return "without the cluster's objects, which it looks up"
    return ""


def _reached(work: Workspace, templates: list[str]) -> bytes:
    """Return the text of these templates, and of the named templates that they call."""
    defined: dict[bytes, bytes] = {}
    for text in work.chart_texts:
        parts = _DEFINE.split(text)
        defined |= zip(parts[1::2], parts[2::2], strict=True)
    # Helm names a subchart by its alias, so a template is found by the end of its path.
    ends = tuple(f"templates/{name.partition('templates/')[2]}" for name in templates)
    texts = [text for name, text in work.templates if name.endswith(ends)]
    for text in texts:
        texts += [defined.pop(name) for name in _CALL.findall(text) if name in defined]
    return b"\n".join(texts)

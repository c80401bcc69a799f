"""Checks Helm values that are a Go template, which is never edited."""

import re
from collections.abc import Callable

from krm_sdk import KrmError, KubeObject
from krmkit.helm.releases import Release
from krmkit.helm.values import Layer, Values
from krmkit.model.finding import Finding
from krmkit.quoting import ADDRESS

from .changes import is_secret
from .editable import OPT_OUT_HINT, Editable
from .helm_values import HelmValues
from .injection import Injection

_FILLED = "TEMPLATED"
_ACTION = r"(?s)\{\{(?:(?!\{\{).)*?\}\}"
_SILENT = r"\{\{-?\s*(/\*|(if|else|end|range|with)\b|\$\w+\s*:?=)"


def check_template(
    release: Release, template: Editable, configure: Callable[[HelmValues, Injection], None], injection: Injection
) -> None:
    """Run the addon's module on a copy of the values, with a word in place of each template action."""
    text = template.text()
    scratch = Injection([], injection.network)
    copy = KubeObject({"kind": "Values", "metadata": {"name": "values"}, "spec": _without_actions(text)})
    copy.sensitive = is_secret(template.item)
    try:
        layer = Layer(copy, scratch.edit(copy).embedded("spec").view)
        # Other layers may hold what the template leaves out.
        only_stated = len(release.values().layers) > 1
        configure(HelmValues(Values([layer], layer), release.chart, scratch.changes, only_stated), scratch)
        is_read = not any(isinstance(found, Finding) or found.blocks for found in scratch.conflicts)
    except KrmError:
        is_read = False
    # One that reads the ranges may loop over them, so only an address that it spells out can be shown to be wrong.
    reads_ranges = "clusterNetwork" in text
    wrong = [
        change
        for change in scratch.changes
        if _FILLED not in str(change.old) and (not reads_ranges or re.search(ADDRESS, str(change.old)))
    ]
    source = ".Cluster.spec.clusterNetwork" if release.item.kind == "HelmChartProxy" else "a generator"
    fix = f"correct it, have it read {source}, or {OPT_OUT_HINT}"
    for change in wrong:
        old, new = change.edit.shown
        problem = f"{change.location.field.removeprefix('spec.')} is {old}, but the cluster calls for {new}"
        injection.conflict(f"{problem}, and a Go template is not edited", template.location, advice=fix)
    if not wrong and not is_read and not reads_ranges:
        injection.cannot_tell(
            "cannot show that this Go template fits the cluster", template.location, advice=fix, blocks=True
        )
    elif not wrong:
        unchecked = "what it fills in is" if is_read else "its values are"
        injection.cannot_tell(
            f"this is a Go template, so it is left as it is, and {unchecked} not checked", template.location
        )


def _without_actions(text: str) -> str:
    return re.sub(_ACTION, lambda action: "" if re.match(_SILENT, action[0]) else _FILLED, text)

"""Checks each addon's settings by themselves, whichever clusters they are for."""

import re

from krm_sdk import Results, View
from krmkit.steps.engine.step import Step

from .free_form import check_templates, templates_in
from .names import dns_label
from .spec import Addon, Chart, ChartOverride

_EXACT_VERSION = r"v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?"
_RELEASE_NAME_LIMIT = 53


def check_declarations(addons: list[Addon], step: Step) -> Results:
    assert step.settings
    results = Results()
    for number, addon in enumerate(addons):
        written = step.settings.at("addons", number)
        with results.collecting():
            dns_label(addon.name, written.at("name").location, _RELEASE_NAME_LIMIT)
        if addon.chart:
            _check_chart(addon.chart, written.at("chart"), results)
        for position, override in enumerate(addon.overrides):
            if override.chart:
                _check_chart(override.chart, written.at("overrides", position, "chart"), results)
    return results


def _check_chart(chart: Chart | ChartOverride, written: View, results: Results) -> None:
    if chart.version is not None and not re.fullmatch(_EXACT_VERSION, chart.version):
        results.error("a chart must be pinned; give one exact version, such as 1.2.3", written.at("version"))
    if chart.repository is not None and not re.fullmatch(r"(https?|oci)://[^\s@/]+(/\S*)?", chart.repository):
        results.error("expected an https://, http:// or oci:// URL with no password in it", written.at("repository"))
    for field, name, limit in (
        ("namespace", chart.namespace, 63),
        ("releaseName", chart.release_name, _RELEASE_NAME_LIMIT),
    ):
        if name is not None:
            with results.collecting():
                dns_label(name, written.at(field).location, limit)
    for scalar in templates_in(written.at("values")):
        results.warning("values are literal, so this template is not filled in; move it to clusterValues", scalar)
    for field in ("values", "clusterValues"):
        check_templates(written.at(field), results)

"""Finds the chart and the values in each kind of Helm release."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from krm_sdk import KubeObject
from krmkit.known_addons import ADDONS, Addon, addon_of_chart

from .addons import rules_of
from .cluster_selector import check_sharing, is_for_this_cluster
from .editable import Editable, is_opted_out
from .helm_template import check_template
from .helm_values import HelmValues
from .injection import Injection


class _Chart(NamedTuple):
    """`source` is the part of the release that holds its values. `reference` ends with its name."""

    source: Editable
    reference: str
    repository: str
    is_folder: bool = False


def configure_releases(items: list[KubeObject], injection: Injection) -> None:
    charts = [chart for addon in ADDONS for chart in (*addon.charts, *addon.other_charts)]
    for item in items:
        with injection.results.collecting():
            manager = _MANAGERS.get((item.group, item.kind))
            if manager is None or not item.may_contain(*charts, "chartRef"):
                continue
            if is_opted_out(item):
                injection.found_addon = True
                continue
            find_charts, find_values = manager
            for chart in find_charts(injection.edit(item).at("spec"), injection):
                _configure(chart, find_values, injection)


def _configure(chart: _Chart, find_values: Callable[[Editable], HelmValues], injection: Injection) -> None:
    source, name = chart.source, chart.reference.rstrip("/").rpartition("/")[2]
    item, addon = source.item, addon_of_chart(name)
    if addon is None or not addon.rules:
        return
    injection.found_addon = True
    is_proxy = item.kind == "HelmChartProxy"
    if is_proxy and not is_for_this_cluster(item, injection):
        return
    is_template = is_proxy and "{{" in source.text("valuesTemplate")
    if chart.is_folder:
        injection.cannot_fit(item, "a chart in a folder often wraps the addon's under other keys", source.location)
    elif name in addon.other_charts or not _is_known(addon, chart, None if is_template else find_values(source)):
        hint = f" (if it is {addon.publisher}'s, set {'.'.join(addon.signature)})" if addon.publisher else ""
        injection.cannot_fit(item, f"the values of this {name} chart are not known{hint}", source.location)
    elif is_template:
        check_template(source.at("valuesTemplate"), rules_of(addon).configure_values, injection)
    else:
        values = find_values(source)
        if values.is_partial:
            problem = "the release's other values files are not read"
            fix = "keep settings that bear on networking, such as the IPAM mode, here"
            injection.results.warning(f"{problem}; {fix}", values.location)
        rules_of(addon).configure_values(values, injection)
        if is_proxy and item in injection.changes.edited:
            check_sharing(item, injection)


def _is_known(addon: Addon, chart: _Chart, values: HelmValues | None) -> bool:
    """Helm ignores values that a chart does not have, so writing another chart's would pass for success."""
    origin = f"{chart.repository} {chart.reference}".lower()
    if not addon.publisher:
        # Bitnami's charts have upstream's names and values of their own.
        return "bitnami" not in origin
    return addon.publisher in origin or (values is not None and values.get(*addon.signature) is not None)


def _flux_charts(spec: Editable, injection: Injection) -> Iterator[_Chart]:
    reference = spec.at("chartRef") if spec.get("chartRef") else spec.at("chart", "spec", "sourceRef")
    kind, name, namespace = (reference.text(key) for key in ("kind", "name", "namespace"))
    found = injection.index.referenced_by(spec.item, kind, name, namespace)
    url = found[0].get_str("spec", "url", default="") if found else ""
    if spec.get("chartRef"):
        # The source is often in another folder, and is usually named after its chart.
        yield _Chart(spec, url or (found[0].get_str("spec", "chart", default=name) if found else name), name)
    else:
        yield _Chart(spec, spec.text("chart", "spec", "chart"), url or name, kind in ("GitRepository", "Bucket"))


def _flux_values(spec: Editable) -> HelmValues:
    paths = [entry.get_str("targetPath", default="") for entry in spec.view.each("valuesFrom")]
    is_partial = not all(paths) or bool(spec.get("chart", "spec", "valuesFiles"))
    return HelmValues(spec.at("values"), dict.fromkeys(filter(None, paths)), is_partial)


def _argo_charts(spec: Editable, injection: Injection) -> Iterator[_Chart]:
    sources = [spec.at("sources", number) for number in range(len(spec.view.each("sources")))] or [spec.at("source")]
    for source in sources:
        url = source.text("repoURL")
        if source.text("chart"):
            yield _Chart(source, source.text("chart"), url)
        elif url.startswith("oci://") and source.view.has("helm"):
            yield _Chart(source, url, url)
        elif source.view.has("helm"):
            yield _Chart(source, source.text("path"), url, is_folder=True)


def _argo_values(source: Editable) -> HelmValues:
    helm = source.at("helm")
    overrides: dict[str, Editable | None] = {}
    for number, entry in enumerate(helm.view.each("parameters")):
        overrides[entry.get_str("name", default="")] = helm.at("parameters", number, "value")
    overrides |= dict.fromkeys(entry.get_str("name", default="") for entry in helm.view.each("fileParameters"))
    # Argo CD ignores the string once there is an object.
    is_text = helm.get("valuesObject") is None and helm.text("values").strip()
    place = helm.embedded("values") if is_text else helm.at("valuesObject")
    return HelmValues(place, overrides, bool(helm.get("valueFiles")))


def _proxy_charts(spec: Editable, injection: Injection) -> Iterator[_Chart]:
    yield _Chart(spec, spec.text("chartName"), spec.text("repoURL"))


def _proxy_values(spec: Editable) -> HelmValues:
    return HelmValues(spec.embedded("valuesTemplate"), {}, False)


_MANAGERS = {
    ("helm.toolkit.fluxcd.io", "HelmRelease"): (_flux_charts, _flux_values),
    ("argoproj.io", "Application"): (_argo_charts, _argo_values),
    ("addons.cluster.x-k8s.io", "HelmChartProxy"): (_proxy_charts, _proxy_values),
}

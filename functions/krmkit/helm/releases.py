"""The releases of Flux, Argo CD, Cluster API's addon provider, the Helm controller of k3s and RKE2, and kustomize."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, View
from krmkit.kube import RELEASE_KINDS
from krmkit.kube.references import Index

from .sources import ValueSources
from .values import Layer, Values, parse_set_path, unread_layer


class Chart(NamedTuple):
    # A name, path or URL, which ends with the chart's name.
    reference: str
    repository: str = ""
    version: str = ""
    # It lies in a Git repository or a bucket, where nothing says whose chart it is.
    is_folder: bool = False

    @property
    def name(self) -> str:
        return re.sub(r"-v?[0-9]+\.[0-9]+[^/]*\.tgz$", "", self.reference.rstrip("/").rpartition("/")[2])


class Release(NamedTuple):
    item: KubeObject
    # The part of the item that names the chart.
    source: View
    chart: Chart
    # Reads the values. Most releases are never asked.
    values: Callable[[], Values]
    # If the values are a Go template and not yet YAML, the field that holds it.
    template: View | None = None


class Releases:
    """Finds the releases among the items of one list: those of the named charts, or with None, all."""

    def __init__(
        self, index: Index, charts: Collection[str] | None = None, is_own_url: Callable[[str], bool] | None = None
    ) -> None:
        self._charts = charts
        # A reference, or a folder's Chart.yaml, may lead to a chart that the release does not name.
        folders = ("GitRepository", "Bucket", "path") if index.of_kind("") else ()
        self._words = (*(charts or ["chart", "helm"]), "chartRef", *folders)
        self._sources = ValueSources(index, is_own_url)

    def of(self, item: KubeObject) -> list[Release]:
        """Return a release for each chart that the item installs, an umbrella chart's dependencies included."""
        if item.kind not in RELEASE_KINDS or item.group not in ("", RELEASE_KINDS[item.kind]):
            return []
        if not item.may_contain(*self._words):
            return []
        parts = (part for release in _READERS[item.kind](item, self._sources) for part in self._unwrap(release))
        return [part for part in parts if self._is_wanted(part.chart.name)]

    def _is_wanted(self, chart: str) -> bool:
        return self._charts is None or chart in self._charts

    def _unwrap(self, release: Release) -> list[Release]:
        """Return a folder chart's release and its dependencies.

        Without its Chart.yaml, a folder is taken for an umbrella if its values have a key of its own name.
        """
        if not release.chart.is_folder or release.template:
            return [release]
        if described := self._sources.file(f"{release.chart.reference}/Chart.yaml"):
            parts = [
                (_chart(entry, "name", "repository", "version"), entry.get_str("alias"))
                for entry in described.each("dependencies")
            ]
        else:
            name = release.chart.name
            is_umbrella = self._is_wanted(name) and isinstance(release.values().get(name), dict)
            parts = [(Chart(name), None)] if is_umbrella else []
        found = [_dependency(release, chart, alias or chart.name) for chart, alias in parts]
        return found if any(chart.name == release.chart.name for chart, _ in parts) else [release, *found]


def _dependency(umbrella: Release, chart: Chart, key: str) -> Release:
    return umbrella._replace(chart=chart, values=lambda: umbrella.values()._replace(prefix=(key,)))


def _chart(view: View, *keys: str) -> Chart:
    reference, repository, version = (view.get_text(key) or "" for key in keys)
    return Chart(reference, repository, version)


def _defaults(item: KubeObject, source: View, chart: Chart, sources: ValueSources) -> list[Layer]:
    """Return the layer of a folder chart's own values.yaml."""
    return [sources.from_file(item, source, f"{chart.reference}/values.yaml")] if chart.is_folder else []


def _flux(item: KubeObject, sources: ValueSources) -> Iterator[Release]:
    spec = item.at("spec")
    reference = spec.at("chartRef") if spec.get("chartRef") else spec.at("chart", "spec", "sourceRef")
    kind, name, namespace = (reference.get_str(key, default="") for key in ("kind", "name", "namespace"))
    origin = next(iter(sources.index.referenced_by(item, kind, name, namespace)), None)
    url = origin.get_str("spec", "url", default="") if origin else ""
    if not spec.get("chartRef"):
        chart = _chart(spec.at("chart", "spec"), "chart", "", "version")
        chart = chart._replace(repository=url or name, is_folder=kind in ("GitRepository", "Bucket"))
    elif origin:
        version = origin.get_text("spec", "ref", "tag") or origin.get_text("spec", "version") or ""
        chart = Chart(url or origin.get_str("spec", "chart", default=name), name, version)
    else:
        # The source is often in another folder, and is usually named after its chart.
        chart = Chart(name, name)

    def values() -> Values:
        layers = [
            sources.from_file(item, entry, entry.get_str() if chart.is_folder else None)
            for entry in spec.each("chart", "spec", "valuesFiles")
        ] or _defaults(item, spec, chart, sources)
        for entry in spec.each("valuesFrom"):
            target = entry.get_str("targetPath")
            found = sources.from_key(
                item,
                entry,
                entry.get_str("kind", default=""),
                entry.get_str("valuesKey") or "values.yaml",
                path=parse_set_path(target) if target else (),
                is_optional=entry.get_bool("optional", default=False),
            )
            is_literal = entry.get_bool("literal", default=False)
            layers += [
                layer._replace(takes_commas=is_literal, takes_lists=not is_literal, rivals_later=True)
                for layer in found
            ]
        inline = Layer(item, spec.at("values"))
        return Values([*layers, inline], inline)

    yield Release(item, spec, chart, values)


def _argo(item: KubeObject, sources: ValueSources) -> Iterator[Release]:
    spec = item.at("spec", "template", "spec") if item.kind == "ApplicationSet" else item.at("spec")
    for source in spec.each("sources") or [spec.at("source")]:
        chart, path = _chart(source, "chart", "repoURL", "targetRevision"), source.get_str("path", default="")
        if not chart.reference and chart.repository.startswith("oci://") and source.has("helm"):
            chart = chart._replace(reference=chart.repository)
        elif not chart.reference and (source.has("helm") or (path and sources.file(f"{path}/Chart.yaml"))):
            chart = Chart(path, chart.repository, is_folder=True)
        if chart.reference:
            yield _argo_release(item, spec, source, chart, sources)


def _argo_release(item: KubeObject, spec: View, source: View, chart: Chart, sources: ValueSources) -> Release:
    helm = source.at("helm")
    # Argo CD ignores the string once there is an object.
    is_text = not helm.is_map("valuesObject") and helm.get_str("values", default="").strip()

    def values() -> Values:
        layers = _defaults(item, source, chart, sources)
        for entry in helm.each("valueFiles"):
            path, url = _value_file(entry.get_str(default=""), spec, chart)
            is_here = sources.is_own_url is None or sources.is_own_url(url)
            layers.append(sources.from_file(item, entry, path if is_here else None))
        inline = Layer(item, helm.embedded("values") if is_text else helm.at("valuesObject"))
        layers.append(inline)
        for entry in helm.each("parameters"):
            layers.append(Layer(item, entry.at("value"), parse_set_path(entry.get_str("name", default=""))))
        for entry in helm.each("fileParameters"):
            keys = parse_set_path(entry.get_str("name", default=""))
            layers.append(unread_layer(item, entry.at("value"), "this value comes from a file", "set it inline", keys))
        if "helm" in item.get_str("spec", "templatePatch", default=""):
            why, advice = "this patch may set values, and is not read", "set network values in the template"
            layers.append(unread_layer(item, item.at("spec", "templatePatch"), why, advice))
        return Values(layers, inline)

    is_template = item.kind == "ApplicationSet" and is_text and _has_actions_outside_strings(helm.at("values"))
    return Release(item, source, chart, values, helm.at("values") if is_template else None)


def _value_file(entry: str, spec: View, chart: Chart) -> tuple[str | None, str]:
    """Return a values file's path and its repository's URL. `$NAME/` stands for the root of another source."""
    if found := re.match(r"\$([^/]+)/(.+)", entry):
        urls = (source.get_str("repoURL") for source in spec.each("sources") if source.get("ref") == found[1])
        return found[2], next(urls, None) or ""
    is_in_chart = chart.is_folder and "://" not in entry
    return posixpath.join(chart.reference, entry) if is_in_chart else None, chart.repository


def _has_actions_outside_strings(field: View) -> bool:
    if not (count := field.get_str(default="").count("{{")):
        return False
    try:
        return sum(leaf.text.count("{{") for leaf in field.embedded().leaves()) != count
    except KrmError:
        return True


def _proxy(item: KubeObject, _: ValueSources) -> Iterator[Release]:
    spec = item.at("spec")
    field = spec.at("valuesTemplate")

    def values() -> Values:
        inline = Layer(item, field.embedded())
        return Values([inline], inline)

    template = field if "{{" in field.get_str(default="") else None
    yield Release(item, spec, _chart(spec, "chartName", "repoURL", "version"), values, template)


def _helm_controller(item: KubeObject, sources: ValueSources) -> Iterator[Release]:
    """Yield a HelmChart's release with its HelmChartConfig, or a lone config's, whose chart the distribution has."""
    charts, configs = (
        sources.index.find(kind, item.name, item.namespace, group=item.group)
        for kind in ("HelmChart", "HelmChartConfig")
    )
    if item.kind == "HelmChartConfig" and charts:
        return
    spec = item.at("spec")
    chart = _chart(spec, "chart", "repo", "version")

    def values() -> Values:
        layers: list[Layer] = []
        if not charts:
            layers.append(unread_layer(item, item, "the HelmChart that this configures is not in the list", "list it"))
        for holder in [item, *configs[:1]] if charts else [item]:
            inline = Layer(holder, holder.embedded("spec", "valuesContent"))
            layers.append(inline)
            if holder.is_map("spec", "values"):
                inline = Layer(holder, holder.at("spec", "values"))
                layers.append(inline)
            for secret in holder.each("spec", "valuesSecrets"):
                for key in secret.get_list("keys"):
                    is_optional = secret.get_bool("ignoreUpdates", default=False)
                    layers += sources.from_key(holder, secret, "Secret", str(key), is_optional=is_optional)
        for name in spec.keys("set"):
            layers.append(Layer(item, spec.at("set", name), parse_set_path(name), takes_lists=False))
        return Values(layers, inline)

    yield Release(item, spec, chart._replace(reference=chart.reference or item.name), values)


def _kustomization(item: KubeObject, sources: ValueSources) -> Iterator[Release]:
    for entry in item.each("helmCharts") if item.is_list("helmCharts") else ():
        yield Release(item, entry, _chart(entry, "name", "repo", "version"), partial(_inflated, item, entry, sources))


def _inflated(item: KubeObject, entry: View, sources: ValueSources) -> Values:
    def from_file(field: View) -> Layer:
        folder, name = posixpath.dirname(item.path or item.source), field.get_str(default="")
        return sources.from_file(item, field, None if "://" in name else posixpath.join(folder, name))

    inline = Layer(item, entry.at("valuesInline"))
    files = [from_file(entry.at("valuesFile"))] if entry.get("valuesFile") else []
    if files and not inline.view.keys() and not files[0].unread:
        inline, files = files[0], []
    layers = {"merge": [inline, *files], "replace": [inline]}.get(
        entry.get_str("valuesMerge", default=""), [*files, inline]
    )
    return Values([*layers, *map(from_file, entry.each("additionalValuesFiles"))], inline)


_READERS = {
    "HelmRelease": _flux,
    "Application": _argo,
    "ApplicationSet": _argo,
    "HelmChartProxy": _proxy,
    "HelmChart": _helm_controller,
    "HelmChartConfig": _helm_controller,
    "Kustomization": _kustomization,
    "": _kustomization,
}

"""The unit that renders a HelmRelease's chart, as helm-controller would."""

import hashlib
import os
import re
from collections.abc import Callable

from krm_sdk import KubeObject, View
from krmkit.encoded import from_base64, to_text
from krmkit.helm.values import parse_set_path
from krmkit.kube.data_keys import field_of
from krmkit.model.gap import GIVE_VARIABLES, GapError
from krmkit.model.resource import GivenValues, Resource
from krmkit.sops import CIPHERTEXT

from ..builds import RemoteChart
from ..chart_units import chart_unit
from ..charts.plans import Plan, ValuesFile, is_values, yaml_of
from ..checkout import Checkout, normal_path, normal_url
from ..own_urls import require_this_revision
from ..planned_units import PlannedUnit
from ..source_folders import outside_advice
from ..unfetched import is_unfetched_submodule
from .builds import additions_of
from .units import Finder, packing_for, remote_cluster

_LONGEST_NAME = 53
_UNKNOWN_VARIABLE = "a variable in them is encrypted, or defined outside the repository"


def release_unit(release: Resource, home: str, checkout: Checkout, urls: set[str], find: Finder) -> PlannedUnit | None:
    """Return the unit of a release whose chart is in the repository, or may be fetched. `home` holds the release."""
    item, spec, namespace = release.item, release.item.at("spec"), release.item.namespace

    def follow(reference: View) -> KubeObject:
        kind, name = reference.get_str("kind", default=""), reference.get_str("name", default="")
        found = find(kind, reference.get_str("namespace") or namespace, name)
        if found is None:
            raise GapError(f"its chart's {kind} is not in the repository")
        return found.item

    is_apart = spec.get("chartRef", "kind") == "HelmChart"
    settings = follow(spec.at("chartRef")).at("spec") if is_apart else spec.at("chart", "spec")
    chart: str | RemoteChart
    reference, source = settings.at("sourceRef"), None
    kind, name = (reference.get_str(key, default="") for key in ("kind", "name"))
    if top := _top(reference, release, checkout, urls):
        chart = _below(top, settings.get_str("chart", default=""))
        if checkout.root.is_file(chart) or is_unfetched_submodule(checkout.root.absolute(chart)):
            raise GapError("its chart is an archive, or a submodule that is not checked out")
        held = find(kind, reference.get_str("namespace") or namespace, name)
        written = checkout.flux_sources.get((kind, name), [])
        found = held.item if held else written[0] if len(written) == 1 else None
        if (found and found.get("spec", "include")) or not checkout.root.is_folder(top):
            raise GapError("its chart's source includes other repositories, or is not in this checkout")
        source = top, packing_for(reference, found, checkout.root.of_source(top), checkout)
        for _, revision in sorted(checkout.source_revisions.get((kind, name), ())):
            require_this_revision(revision, chart, checkout)
    elif kind == "GitRepository" and checkout.urls_of(kind, name):
        raise GapError("its source is another repository", advice=outside_advice(name))
    elif checkout.fetch_chart:
        chart = _remote(spec, settings, follow)
    else:
        return None
    is_remote, is_optional = not isinstance(chart, str), settings.get_bool("ignoreMissingValuesFiles", default=False)
    paths = [*filter(None, [settings.get_str("valuesFile")]), *map(str, settings.get_list("valuesFiles"))]
    files = [ValuesFile(_below(top or ".", path), is_remote, is_optional) for path in paths]
    plan = Plan(
        chart,
        _release_name(item),
        spec.get_str("targetNamespace") or namespace or "default",
        tuple(file for file in files if file.is_in_chart or not is_optional or checkout.root.has(file.path)),
        replaces_defaults=True,
        includes_crds=spec.get("install", "crds") != "Skip" and not spec.get("install", "skipCRDs"),
        validates=not any(spec.get(action, "disableSchemaValidation") for action in ("install", "upgrade")),
        has_lookup=True,
        post_renderers=_post_renderers(item),
        source=source,
    )
    plan, values = _with_values(plan, release, lambda kind, name: find(kind, namespace, name))
    if _has_unknown_variable(release, f"{chart} {plan.release} {plan.namespace} {paths}"):
        raise GapError(
            "its chart, name or namespace has a variable whose value is not known here", advice=GIVE_VARIABLES
        )
    unit = chart_unit(str(item.location), plan, values, checkout)
    unit.cluster, unit.declared_by, unit.is_decrypted = remote_cluster(item) or home, release, False
    # A remote chart reads no folder of the repository.
    unit.folder = release.file if is_remote else unit.folder
    return unit


def _below(top: str, path: str) -> str:
    """Return a source's path from the repository's root. Flux stops a `..` at the source's root."""
    return normal_path(top + os.path.normpath("/" + path))


def _top(reference: View, release: Resource, checkout: Checkout, urls: set[str]) -> str | None:
    """Return the folder at which the paths of a chart's source start. None if its files are not here."""
    kind, name = reference.get_str("kind", default=""), reference.get_str("name", default="")
    if kind not in ("GitRepository", "Bucket"):
        return None
    written = checkout.urls_of(kind, name) or {normal_url(sync.get_text("url") or "") for sync in checkout.syncs}
    is_ours = name in checkout.own_source_names or checkout.urls_of(kind, name) & urls
    return checkout.source_folder(kind, name, min(written, default=""), release.file) or ("." if is_ours else None)


def _remote(spec: View, settings: View, follow: Callable[[View], KubeObject]) -> RemoteChart:
    if spec.get("chartRef", "kind") == "OCIRepository":
        source = follow(spec.at("chartRef")).at("spec")
        repository, _, name = source.get_str("url", default="").rstrip("/").rpartition("/")
        versions = (source.get_text("ref", key) for key in ("digest", "semver", "tag"))
        # A tag may be followed by its digest.
        version = next(filter(None, versions), "latest").rpartition("@")[2]
        if source.get("ref", "semverFilter") and not source.get("ref", "digest"):
            raise GapError("its chart's version is chosen by a semverFilter")
    elif settings.get("sourceRef", "kind") == "HelmRepository":
        source = follow(settings.at("sourceRef")).at("spec")
        repository, name = source.get_str("url", default=""), settings.get_str("chart", default="")
        version = settings.get_text("version") or ""
    else:
        raise GapError("its chart is neither in this repository, nor in a chart repository or a registry")
    is_plain = repository.startswith("oci://") and source.get_bool("insecure", default=False)
    return RemoteChart(repository, name, version, ("--plain-http",) * is_plain)


def _release_name(item: KubeObject) -> str:
    spec = item.at("spec")
    name = spec.get_str("releaseName") or "-".join(filter(None, [spec.get_str("targetNamespace"), item.name]))
    return name if len(name) <= _LONGEST_NAME else f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def _post_renderers(release: KubeObject) -> tuple[str, ...]:
    spec, passes = release.at("spec"), list[dict[str, object]]()
    for settings in spec.find("postRenderers.*.kustomize"):
        # Its fields are some of a Kustomization's, and lost the old patches at v2 as those did at v1.
        added = additions_of(settings, "v1" if release.version == "v2" else release.version).fields
        passes.append({key: added[key] for key in added if key.startswith(("patches", "images"))})
    if labels := spec.get("commonMetadata", "labels"):
        passes.append({"labels": [{"pairs": labels}]})
    return tuple(KubeObject(fields).to_yaml() for fields in passes if fields)


def _with_values(
    plan: Plan, release: Resource, find: Callable[[str, str], Resource | None]
) -> tuple[Plan, list[GivenValues]]:
    """Return the plan with the release's `valuesFrom` and `values`, and the fields that hold those."""
    spec, values, texts, flags, unknown = release.item.at("spec"), [], [], [], []
    for entry in spec.each("valuesFrom"):
        kind, target = entry.get_str("kind", default=""), entry.get_str("targetPath")
        holder = find(kind, entry.get_str("name", default="")) if kind in ("ConfigMap", "Secret") else None
        stated = holder and field_of(holder.applied or holder.item, entry.get_str("valuesKey") or "values.yaml")
        if not holder or not stated:
            unknown += [] if holder and entry.get("optional") else ["a valuesFrom is not in the repository"]
            continue
        if (text := _text_of(*stated)) is None:
            unknown.append("some are encrypted")
        elif target:
            values.append(GivenValues(holder, stated[0], parse_set_path(target)))
            flags.append(_set_flag(target, text, is_literal=entry.get_bool("literal", default=False)))
            # Flux lets either win, depending on which maps were there before.
            unknown += ["a targetPath is among the values too"] * spec.has("values", *parse_set_path(target))
        elif is_values(document := stated[0].embedded(base64=stated[1])):
            values.append(GivenValues(holder, document))
            texts.append(text)
        else:
            unknown.append("a valuesFrom is not a YAML map")
        unknown += [_UNKNOWN_VARIABLE] * _has_unknown_variable(holder, text or "")
    inline = spec.at("values")
    values.append(GivenValues(release, inline))
    texts += [text := yaml_of(inline)]
    unknown += [_UNKNOWN_VARIABLE] * _has_unknown_variable(release, text)
    return plan._replace(texts=tuple(texts), flags=tuple(flags), lacks_values=next(iter(unknown), "")), values


def _text_of(field: View, is_base64: bool) -> str | None:
    """Return the text that a ConfigMap or a Secret holds in a field. None if it is encrypted."""
    try:
        text = to_text(from_base64(field.get_text() or "")) if is_base64 else field.get_text() or ""
    except ValueError:
        return None
    return None if text.startswith(CIPHERTEXT) else text


def _set_flag(path: str, text: str, *, is_literal: bool) -> str:
    if is_literal:
        return f"--set-literal={path}={text}"
    if text[:1] in ("'", '"') and text.endswith(text[0]):
        return f"--set-string={path}=" + text.strip("'\"")
    return f"--set={path}={text}"


def _has_unknown_variable(holder: Resource, text: str) -> bool:
    unit = holder.unit
    if unit is None or unit.variables is None:
        return "${" in text and (unit is None or unit.is_decrypted is None)
    return any(unit.variables.value_of(name) is None for name in re.findall(r"\$\{[#!]?(\w+)", text))

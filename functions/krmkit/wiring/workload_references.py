"""The Secrets, ConfigMaps, claims, Services and other objects that pods, routes, chart values and settings name.

A field is recognised by its last keys, since charts and custom resources spell these as pods do.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from krm_sdk import KrmError, KubeObject, View
from krmkit.kube import ARGO, GITOPS_SUFFIXES
from krmkit.kube.data_keys import field_of
from krmkit.kube.key_path import KeyPath
from krmkit.kube.workloads import WORKLOAD_KINDS
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource, target_namespace

from .flux_references import VALUES, flux_references
from .known import Known
from .reference import Reference, release_name, text_at

CLAIM = "PersistentVolumeClaim"
# How a field's path ends, without its list positions, and the kind that it names.
_ENDINGS = {
    "Secret": r"(secretRef|secretKeyRef|imagePullSecrets|secret|(superuser|password|existing)Secret)\.name"
    r"|secret\.secretName|existingSecret(Name)?|envFromSecret|envFrom\.secret|s3Credentials\.\w+\.name",
    "ConfigMap": r"(configMapRef|configMapKeyRef|configMap)\.name|existingConfig[Mm]ap",
    CLAIM: r"persistentVolumeClaim\.claimName|existingClaim",
    "ServiceAccount": r"spec\.serviceAccountName",
    "Service": r"(backend|defaultBackend)\.service\.name|backendRefs\.name"
    r"|^spec\.(to|alternateBackends|routes\.services)\.name",
    "StorageClass": r"storageClass(Name)?",
    "VolumeSnapshotClass": r"volumeSnapshotClassName",
    "Cluster": r"^spec\.cluster\.name",
    # The field `kind` beside the name says what these name.
    "Any": r"(secretStoreRef|issuerRef)\.name",
}
_ENDING = re.compile(r"(?:^|\.)(?:{})$".format("|".join(f"(?P<{kind}>{end})" for kind, end in _ENDINGS.items())))
_LAST_KEYS = re.compile(r"name$|Name$|ecret$|^existing|Class$")
_CLUSTER_WIDE = re.compile("Cluster.|.*Class$")
# A chart's volume may give its kind in `type`.
_VOLUME_TYPES = {"secret": "Secret", "configMap": "ConfigMap"}
_ADDRESS = re.compile(
    r"(?<![\w$})*-])(?P<name>[a-z][a-z0-9-]{0,62})\.(?P<namespace>[a-z0-9][a-z0-9-]{0,62})\.svc"
    r"(?:\.cluster\.local\.?)?(?::(?P<port>\d{1,5}))?(?![\w.-])"
)
_RELEASE_NAME = re.compile(r"\{\{-? *\.Release\.Name *-?\}\}")
# These hold no setting that is in use, or hold text that no message may quote.
_NOT_READ = ("CustomResourceDefinition", "Secret", "SopsSecret", "ApplicationSet", "ResourceSet")


def workload_references(cluster: Cluster) -> list[Reference]:
    found: list[Reference] = []
    for resource in cluster.resources:
        item = resource.item
        if item.kind and item.kind not in _NOT_READ and not (item.is_local_config or resource.lacks_values):
            with suppress(KrmError):
                found += _in_object(resource)
    for values in flux_references(cluster, VALUES):
        with suppress(KrmError):
            found += _in_values_file(cluster, values)
    return [reference for reference in found if reference.is_known]


def is_custom(item: KubeObject) -> bool:
    """Return whether an object is of a kind that neither Kubernetes nor the manager defines."""
    return "." in item.group and not item.group.endswith((".k8s.io", *GITOPS_SUFFIXES))


def _in_object(resource: Resource) -> Iterator[Reference]:
    item = resource.item
    if item.kind == "HelmRelease" or item.is_kind("Application", group=ARGO):
        for values in _inline_values(item):
            yield from _in_part(resource, values, target_namespace(item), release_name(item), reads_names=True)
        return
    # A cluster-wide object finds its Secrets in its controller's namespace, and a policy's fields are patterns.
    is_local = not re.match("Cluster.|.*Policy$", item.kind)
    reads_names = (
        item.kind in WORKLOAD_KINDS or item.kind.endswith(("Ingress", "Route", CLAIM)) or (is_custom(item) and is_local)
    )
    if item.kind == "Certificate":
        # Its other fields name what it makes.
        yield from (
            one for one in _in_part(resource, item, resource.namespace, "", reads_names=True) if "Issuer" in one.kind
        )
    elif reads_names or item.may_contain(".svc"):
        yield from _in_part(resource, item, resource.namespace, "", reads_names=reads_names)


def _in_values_file(cluster: Cluster, values: Reference) -> Iterator[Reference]:
    """Yield the names in the ConfigMap that is a release's only `valuesFrom`, unless inline values overrule them."""
    release, holder = values.holder.item, cluster.once(Known).declared(values)
    entries = release.each("spec", "valuesFrom")
    if not holder or values.kind != "ConfigMap" or len(entries) > 1 or entries[0].has("targetPath"):
        return
    if field := field_of(holder.item, values.part):
        part, inline = field[0].embedded(base64=field[1]), release.keys("spec", "values")
        for one in _in_part(holder, part, target_namespace(release), release_name(release), reads_names=True):
            # Its addresses are read as those of any ConfigMap are.
            if one.kind != "Service" and one.field.field_path[len(field[0].field_path)] not in inline:
                yield one


def _inline_values(app: KubeObject) -> list[View]:
    helm = [*app.find("spec.source.helm"), *app.find("spec.sources.*.helm")]
    places = [one.at("valuesObject") if one.is_map("valuesObject") else one.embedded("values") for one in helm]
    return [place for place in (*places, app.at("spec", "values")) if place.is_map()]


def _in_part(resource: Resource, part: View, namespace: str, release: str, *, reads_names: bool) -> Iterator[Reference]:
    leaves = {tuple(key for key in leaf.path if key != "<<"): leaf.text for leaf in part.leaves()}
    switched_off = {path[:-1] for path, text in leaves.items() if path[-1:] == ("enabled",) and text == "false"}
    for path, text in leaves.items():
        is_name = reads_names and bool(path) and _LAST_KEYS.search(str(path[-1]))
        if not (is_name or ".svc" in text) or any(path[:depth] in switched_off for depth in range(len(path))):
            continue
        for found in _ADDRESS.finditer(text) if ".svc" in text else ():
            line = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
            if not line.lstrip().startswith(("#", "//")):
                yield Reference(
                    "Service", found["namespace"], found["name"], resource, part.at(*path), part=found["port"] or ""
                )
        if is_name and (kind := _kind_named(path, leaves)) and part.get(*path) is not None:
            above = path[:-1]
            keys = [("port",), ("port", "number"), ("port", "name")] if kind == "Service" else [("key",)]
            key = next((above + key for key in keys if above + key in leaves and path[-1] == "name"), None)
            yield Reference(
                kind,
                ""
                if _CLUSTER_WIDE.match(kind)
                else (path[-1] == "name" and leaves.get((*above, "namespace"))) or namespace,
                _RELEASE_NAME.sub(release, text) if release else text,
                resource,
                part.at(*path),
                is_optional=leaves.get((*above, "optional")) == "true",
                part=text_at(part, key) if key else "",
                part_field=part.at(*key) if key else None,
            )


def _kind_named(path: KeyPath, leaves: dict[KeyPath, str]) -> str | None:
    if path[-1] == "name" and path[-3:-2] == ("persistence",):
        return _VOLUME_TYPES.get(leaves.get((*path[:-1], "type"), ""))
    found = _ENDING.search(".".join(key for key in path if isinstance(key, str)))
    kind = found.lastgroup if found else None
    if kind == "Any":
        return leaves.get((*path[:-1], "kind"))
    # A route's backend may be of another kind, and a chart may be told to make what is named.
    is_other = leaves.get((*path[:-1], "kind"), kind) != kind or leaves.get((*path[:-1], "create")) == "true"
    return None if is_other else kind

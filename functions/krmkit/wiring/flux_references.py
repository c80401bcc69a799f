"""The fields in which Flux's objects name each other, and their ConfigMaps and Secrets."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from krm_sdk import KrmError
from krmkit.kube import FLUX_HELM, FLUX_KUSTOMIZE, FLUX_SOURCE_KINDS, FLUX_SOURCES
from krmkit.kube.scalars import value_of
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource

from .known import Known
from .reference import Reference, text_at

DEPENDENCY, SOURCE, VALUES, VARIABLES = "dependency", "source", "values", "variables"


class _Field(NamedTuple):
    role: str
    path: str
    # The kinds that it may name. A lone one need not be written.
    kinds: tuple[str, ...]


_DATA = ("ConfigMap", "Secret")
_SOURCE = _Field(SOURCE, "spec.sourceRef", FLUX_SOURCE_KINDS)
_FIELDS = {
    (FLUX_KUSTOMIZE, "Kustomization"): [
        _Field(DEPENDENCY, "spec.dependsOn.*", ("Kustomization",)),
        _SOURCE,
        _Field(VARIABLES, "spec.postBuild.substituteFrom.*", _DATA),
    ],
    (FLUX_HELM, "HelmRelease"): [
        _Field(DEPENDENCY, "spec.dependsOn.*", ("HelmRelease",)),
        _SOURCE._replace(path="spec.chart.spec.sourceRef"),
        _SOURCE._replace(path="spec.chartRef"),
        _Field(VALUES, "spec.valuesFrom.*", _DATA),
    ],
    (FLUX_SOURCES, "HelmChart"): [_SOURCE],
    ("source.extensions.fluxcd.io", "ArtifactGenerator"): [_SOURCE._replace(path="spec.sources.*")],
    ("image.toolkit.fluxcd.io", "ImageUpdateAutomation"): [_SOURCE],
    ("fluxcd.controlplane.io", "ResourceSet"): [
        _Field(DEPENDENCY, "spec.dependsOn.*", ("Kustomization", "HelmRelease", "ResourceSet", *FLUX_SOURCE_KINDS))
    ],
}


def flux_references(cluster: Cluster, *roles: str) -> list[Reference]:
    """Return the references that have one of these roles, and whose names are known."""
    return [reference for role, reference in cluster.once(_read) if role in roles]


def _read(cluster: Cluster) -> list[tuple[str, Reference]]:
    return [
        (field.role, reference)
        for resource in cluster.once(Known).held
        for field in _FIELDS.get((resource.item.group, resource.item.kind), ())
        for reference in _in_field(resource, field)
        if reference.is_known
    ]


def _in_field(resource: Resource, field: _Field) -> Iterator[Reference]:
    # A field of the wrong shape is the schema rules' to report.
    with suppress(KrmError):
        for entry in resource.item.find(field.path):
            kind = text_at(entry, "kind") or (field.kinds[0] if len(field.kinds) == 1 else "")
            if kind not in field.kinds:
                continue
            namespace = (kind not in _DATA and text_at(entry, "namespace")) or resource.namespace
            key = text_at(entry, "valuesKey")
            yield Reference(
                kind,
                namespace,
                text_at(entry, "name"),
                resource,
                entry.at("name"),
                is_optional=value_of(entry.at("optional")) is True,
                part=key or "values.yaml" if field.role == VALUES else "",
                part_field=entry.at("valuesKey") if key else None,
            )

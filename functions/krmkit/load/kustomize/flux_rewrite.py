"""What becomes of a unit's top kustomization, which Flux reads into kustomize's type and writes anew."""

from collections.abc import Iterator
from typing import Any

from krm_sdk import Document, View
from krmkit.kube import KUSTOMIZE
from krmkit.kube.kustomization import member
from krmkit.kube.scalars import value_of

# A field that takes a number or a switch for text, or a map of such fields.
_TEXT = "text"


def _fields(names: str, **inner: Any) -> dict[str, Any]:
    """Return the shape of a map, or of a list's maps. Go matches a field's name in any case."""
    return {name.casefold(): shape for name, shape in (dict.fromkeys(names.split()) | inner).items()}


_ID = "group version kind isClusterScoped name namespace"
_SELECTOR = _fields(f"{_ID} annotationSelector labelSelector")
_PATCH = _fields("path patch", target=_SELECTOR, options=_fields("allowNameChange allowKindChange"))
_IMAGE = _fields("", **dict.fromkeys(("name", "newName", "tagSuffix", "newTag", "digest"), _TEXT))
_PART = _fields("delimiter index encoding create")
_GENERATOR = "namespace name behavior literals files envs env"
_OPTIONS = "disableNameSuffixHash immutable"
_GENERATED = _fields(f"{_OPTIONS} labels annotations")
_KUSTOMIZATION = _fields(
    "apiVersion kind openapi patchesStrategicMerge resources components crds bases helmGlobals helmCharts "
    "helmChartInflationGenerator configurations generators transformers validators buildMetadata",
    **dict.fromkeys(("namePrefix", "nameSuffix", "namespace", "commonLabels", "commonAnnotations"), _TEXT),
    metadata=_fields("", **dict.fromkeys(("name", "namespace", "labels", "annotations"), _TEXT)),
    labels=_fields("includeSelectors includeTemplates fields", pairs=_TEXT),
    patches=_PATCH,
    patchesJson6902=_PATCH,
    images=_IMAGE,
    imageTags=_IMAGE,
    replacements=_fields(
        "path sourceValue",
        source=_fields(f"{_ID} fieldPath", options=_PART),
        targets=_fields("fieldPaths", select=_SELECTOR, reject=_SELECTOR, options=_PART),
    ),
    replicas=_fields("count", name=_TEXT),
    vars=_fields("name objref fieldref"),
    sortOptions=_fields("order legacySortOptions"),
    configMapGenerator=_fields(_GENERATOR, options=_GENERATED),
    secretGenerator=_fields(f"{_GENERATOR} type", options=_GENERATED),
    generatorOptions=_fields(_OPTIONS, labels=_TEXT, annotations=_TEXT),
)
_UNKNOWN = "unknown"


def unknown_fields(kustomization: View) -> list[View]:
    """Return the fields that Flux drops, and that kustomize alone would refuse."""
    return [field for field, shape in _walk(kustomization, _KUSTOMIZATION) if shape == _UNKNOWN]


def rewritten_by_flux(kustomization: Document, *, has_resources: bool) -> Document:
    rewritten = Document.parse(kustomization.to_portable_yaml()) if kustomization.is_map() else Document()
    for field, shape in list(_walk(rewritten, _KUSTOMIZATION)):
        if shape == _UNKNOWN:
            rewritten.remove(*field.field_path)
        elif isinstance(value := value_of(field), int | float):
            field.set(value=f"{value:.7g}" if isinstance(value, float) else str(value).lower())
    for key, default in (("apiVersion", f"{KUSTOMIZE}/v1beta1"), ("kind", "Kustomization")):
        if member(rewritten, key).get() is None:
            member(rewritten, key).set(value=default)
    if not has_resources:
        # This is how Flux keeps kustomize from refusing an empty one.
        member(rewritten, "buildMetadata").set(value=["originAnnotations"])
    return rewritten


def _walk(field: View, shape: Any) -> Iterator[tuple[View, str]]:
    """Yield the fields that are unknown, and the values that are read as text."""
    if shape == _UNKNOWN or (shape == _TEXT and not field.is_map() and not field.is_list()):
        yield field, shape
    elif shape and field.is_map():
        for key in field.keys():
            yield from _walk(field.at(key), shape if shape == _TEXT else shape.get(key.casefold(), _UNKNOWN))
    elif shape and field.is_list():
        for item in field.each():
            yield from _walk(item, shape)

"""The output of `krmkit build`: a YAML stream for stdout, and what is missing from it for stderr."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from krm_sdk import KubeObject, Location, Result
from krmkit.kube import FLUX_KUSTOMIZE
from krmkit.kube.scalars import value_of
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding
from krmkit.model.resource import Resource
from krmkit.quoting import escaped
from krmkit.rules.runner import Outcome
from krmkit.wiring.reference import UNKNOWN

# An object, after the name of its unit or set, and its file.
Applied = tuple[str, KubeObject]


def applied_objects(cluster: Cluster) -> tuple[list[Applied], list[Finding]]:
    """Return the objects of the units and of the ResourceSets, and a warning for each thing that Flux drops."""
    named = [(unit.name, one) for unit in cluster.units if unit.is_built for one in unit.resources]
    made = ((one.made_from.item, one) for one in cluster.resources if one.made_from)
    named += [(str(maker.location), one) for maker, one in made if maker.kind == "ResourceSet"]
    objects, warnings = [], []
    for name, resource in named:
        item = (resource.applied or resource.item).copy()
        if item.is_namespaced and not item.namespace and (space := resource.namespace):
            item.update({} if UNKNOWN.search(space) else {("metadata", "namespace"): space})
        kept, problem = _under_flux(item, resource)
        objects += [(f"{name}: {resource.file}", kept)] if kept else []
        if problem:
            at = Location(file=resource.file)
            warnings.append(Finding(severity="warning", about=name, problem=problem, advice="make it a text", at=at))
    return objects, warnings


def _under_flux(item: KubeObject, resource: Resource) -> tuple[KubeObject | None, str]:
    """Return what kustomize-controller keeps of an object, and what it drops for not being a text."""
    declaration = resource.unit and (resource.unit.declared_by or resource.unit.synced_by)
    if not declaration or declaration.item.group != FLUX_KUSTOMIZE:
        return item, ""
    if not (isinstance(name := value_of(item.at("metadata", "name")), str) and name):
        return None, f"Flux drops a {item.kind}, since its name is empty, a number or a switch"
    problem = ""
    for field in ("labels", "annotations"):
        common, own = declaration.item.at("spec", "commonMetadata", field), item.at("metadata", field)
        # It rewrites the labels to add its own, and the annotations only to add the common ones.
        is_rewritten = own.is_map() and (field == "labels" or common.keys())
        if is_rewritten and any(isinstance(value_of(own.at(key)), int | float) for key in own.keys()):
            item.remove("metadata", field)
            item.update({("metadata", field, key): common.at(key) for key in common.keys()})
            problem = f"Flux drops the {field} of {item.kind}/{name}, since one is a number or a switch"
    return item, problem


def as_stream(objects: Iterable[Applied]) -> str:
    return "".join(f"---\n# {escaped(origin)}\n{item.to_yaml()}" for origin, item in objects)


def remarks(outcome: Outcome) -> Iterator[Result]:
    for finding in outcome.findings:
        message = ": ".join(filter(None, [finding.about, finding.message]))
        yield Result(finding.severity or "error", message, finding.at)
    for gap in outcome.gaps:
        yield replace(gap, why=": ".join(filter(None, ["not covered", gap.what, gap.why])), blocks=False).to_result()

import re

from krm_sdk import KubeObject
from krmkit.kube.scalars import value_of
from krmkit.kube.string_fields import takes_string
from krmkit.model.resource import Resource
from krmkit.rules import Cluster, Finding, Found, attempt, rule

_TYPES = {bool: "a boolean", int: "a number", float: "a number", list: "a list", dict: "a map"}


@rule("wiring/variable-type", severity="error")
def variable_type(cluster: Cluster) -> Found:
    """A variable turns a field that must be a string into a number, a boolean, a list or a map.

    The build drops the quotes around `"${PORT}"` before Flux fills it in, so the API server gets a number and refuses
    the object. Put the quotes into the variable's value, as in `PORT: '"5432"'`.
    """
    for resource in cluster.resources:
        if resource.template:
            yield from attempt(_judge(resource, resource.template))


def _judge(resource: Resource, template: KubeObject) -> Found:
    item = resource.applied or resource.item
    for leaf in template.leaves():
        if not (name := re.search(r"\$\{(\w+)", leaf.text)) or not takes_string(item.kind, leaf.path):
            continue
        if kind := _TYPES.get(type(value_of(item.at(*leaf.path)))):
            yield Finding(
                problem=f"${{{name[1]}}} makes this {kind}, and it must be a string",
                advice="put quotes inside the variable's value, since the build drops those around the field",
                at=item.at(*leaf.path).location,
                resource=resource,
            )

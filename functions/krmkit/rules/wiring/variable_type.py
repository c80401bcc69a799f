import re

from krm_sdk import KubeObject
from krmkit.kube.key_path import KeyPath
from krmkit.kube.scalars import value_of
from krmkit.kube.workloads import WORKLOAD_KINDS
from krmkit.model.resource import Resource
from krmkit.rules import Cluster, Finding, Found, attempt, rule

_TYPES = {bool: "a boolean", int: "a number", float: "a number", list: "a list", dict: "a map"}
# The paths at which the API server takes only a string, with `*` for the last key and for each list position.
_ANYWHERE = r"metadata\.(labels|annotations)\.\*"
_IN_PODS = r"spec\.(.*\.)?(env\.\*\.value|(args|command|nodeSelector|matchLabels|labels|annotations)\.\*)"
_BY_KIND = {
    "ConfigMap": r"data\.\*",
    "Secret": r"stringData\.\*",
    "Kustomization": r"spec\.postBuild\.substitute\.\*",
    "HelmRelease": r"spec\.chart\.spec\.version",
    **dict.fromkeys(WORKLOAD_KINDS, _IN_PODS),
}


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
        if not (name := re.search(r"\$\{(\w+)", leaf.text)) or not _takes_string(item.kind, leaf.path):
            continue
        if kind := _TYPES.get(type(value_of(item.at(*leaf.path)))):
            yield Finding(
                problem=f"${{{name[1]}}} makes this {kind}, and it must be a string",
                advice="put quotes inside the variable's value, since the build drops those around the field",
                at=item.at(*leaf.path).location,
                resource=resource,
            )


def _takes_string(kind: str, path: KeyPath) -> bool:
    keys = ["*" if isinstance(key, int) else key for key in path]
    pattern = "|".join(filter(None, [_ANYWHERE, _BY_KIND.get(kind)]))
    return any(re.fullmatch(pattern, ".".join(one)) for one in (keys, [*keys[:-1], "*"]))

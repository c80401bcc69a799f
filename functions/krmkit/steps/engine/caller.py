"""What the program that runs the steps does with their input and output."""

import msgspec

from krm_sdk import KubeObject, ResourceList
from krmkit.kube.marks import annotation_of

# `kustomize build` puts this on the items that it sends.
BUILD_ID = "kustomize.config.k8s.io/id"
# kpt puts the first on what it read from a file. The second comes from kustomize, whether it builds or runs in place.
INDENT_STYLE = "internal.config.kubernetes.io/seqindent"
FILE_ID = "internal.config.kubernetes.io/annotations-migration-resource-id"
_COMMON_PART = ".config.k"
NO_INPUT = (
    "works on the objects that it is given, and kustomize gave it none, as it does under `generators:`; "
    "list its config under `transformers:`, in a kustomization that has resources"
)


class Caller(msgspec.Struct, frozen=True):
    # It writes each item to the file that the item's path names.
    honours_paths: bool = False
    # It may write the output over the user's source files.
    writes_in_place: bool = False
    # It may have sorted the items' keys and dropped their comments, from files under the working directory.
    rebuilds_items: bool = False
    # After the steps it adds name hashes, corrects references, and refuses two objects of one name.
    finishes_build: bool = False
    # It sent no objects, as kustomize does to a config under `generators:`.
    gives_no_input: bool = False


def caller_of(resources: ResourceList) -> Caller:
    """Return what the calling program does, as told by the annotations that it has added."""
    marked = [item for item in resources.items if item.may_contain(_COMMON_PART)]
    if _is_in_place(resources, marked):
        return Caller(honours_paths=True, writes_in_place=True)
    finishes_build = any(_has(item, BUILD_ID) for item in marked)
    gives_no_input = not finishes_build and _holds_only_its_config(resources)
    return Caller(rebuilds_items=True, finishes_build=finishes_build, gives_no_input=gives_no_input)


def _holds_only_its_config(resources: ResourceList) -> bool:
    """Return whether the list is what kustomize sends a function for which it has no objects."""
    config, items = resources.function_config, resources.items
    return config is not None and len(items) == 1 and items[0].identity == config.identity and _has(items[0], FILE_ID)


def _is_in_place(resources: ResourceList, marked: list[KubeObject]) -> bool:
    """Return whether the caller is kpt or `kustomize fn run`, which marks items as a build does but for its id."""
    config = resources.function_config
    if config and (_has(config, INDENT_STYLE) or _has(config, FILE_ID)):
        return True
    if config and not resources.items:
        return bool(config.path) or (config.kind, config.name) == ("ConfigMap", "function-input")
    return any(
        _has(item, INDENT_STYLE)
        or (
            _has(item, FILE_ID)
            and not _has(item, BUILD_ID)
            and item.path
            and not (config and item.identity == config.identity)
        )
        for item in marked
    )


def _has(item: KubeObject, annotation: str) -> bool:
    return annotation_of(item, annotation) is not None

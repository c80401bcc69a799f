"""Reads configs into steps, and checks them all before any runs."""

from collections.abc import Iterable
from typing import Any

from krm_sdk import Config, KrmError, KubeObject, Results, View, load_config
from krmkit.kube import API_GROUP
from krmkit.kube.cluster_labels import CLUSTER_SELECTOR, check_cluster_keys, labelled_clusters

from .contract import implementation_of
from .registry import API_VERSION, FUNCTIONS, PIPELINE, function_for
from .run import Declaration


class PipelineSpec(Config, frozen=True):
    """Runs several functions in one process."""

    steps: list[dict[str, Any]]


def is_step(item: KubeObject) -> bool:
    return item.may_contain(API_GROUP) and item.group == API_GROUP


def is_foreign_step(item: KubeObject) -> bool:
    return item.group != API_GROUP and function_for(item.group, item.kind) is not None


def read_steps(configs: Iterable[tuple[KubeObject, str]]) -> list[Declaration]:
    """Return the steps of these configs, each given with its folder. One error reports the faults of them all."""
    results = Results()
    steps: list[Declaration] = []
    for config, directory in configs:
        with results.collecting():
            function = function_for(config.group, config.kind)
            if function and config.group != API_GROUP and (convert := implementation_of(function).from_foreign):
                check_cluster_keys(config, results)
                spec, clusters = convert(config), labelled_clusters(config)
                steps.append(
                    Declaration(function, config.name, spec, config, directory, clusters, selectors_of([config]))
                )
            else:
                steps += _read([config], directory, results)
    results.raise_if_failed()
    return steps


def _read(nesting: list[View], directory: str, results: Results) -> list[Declaration]:
    """Return the steps of the last config in `nesting`, which inherits a name and clusters from those before it."""
    config = nesting[-1]
    kind = config.get_str("kind", default="")
    name = next(filter(None, (outer.get_str("metadata", "name") for outer in reversed(nesting))), "default")
    for key in config.keys("metadata"):
        if key not in ("name", "namespace", "labels", "annotations", "creationTimestamp"):
            results.error("unknown field; a step has a name, labels and annotations", config.at("metadata", key))
    check_cluster_keys(config, results)
    clusters = frozenset[str]().union(*map(labelled_clusters, nesting))
    if config.get_str("apiVersion", default=API_VERSION) != API_VERSION:
        raise KrmError(f"expected {API_VERSION}", config.at("apiVersion"))
    if kind == PIPELINE:
        if not load_config(config, PipelineSpec).steps:
            raise KrmError("a Pipeline needs at least one step", config.at("spec", "steps"))
        steps = []
        for inner in config.each("spec", "steps"):
            with results.collecting():
                steps += _read([*nesting, inner], directory, results)
        return steps
    if (function := function_for(API_GROUP, kind)) is None:
        raise KrmError(f"expected one of {', '.join([*(row.kind for row in FUNCTIONS), PIPELINE])}", config.at("kind"))
    spec = load_config(config, implementation_of(function).spec)
    return [Declaration(function, name, spec, config.at("spec"), directory, clusters, selectors_of(nesting))]


def selectors_of(nesting: list[View]) -> tuple[View, ...]:
    fields = (config.at("metadata", "annotations", CLUSTER_SELECTOR) for config in nesting)
    return tuple(field for field in fields if field.has())

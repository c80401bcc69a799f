"""Runs steps in order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from krm_sdk import KrmError, KubeObject, ResourceList, Results, load_config
from krmkit.failure import internal_error
from krmkit.kube.marks import DECRYPTED_MARK, generator_of, is_copy_of
from krmkit.quoting import escaped_result

from .caller import caller_of
from .cluster_filter import ClusterFilter
from .contract import implementation_of
from .declarations import is_foreign_step, is_step, read_steps, selectors_of
from .inventory import identity_of
from .registry import API_VERSION, Function
from .run import Declaration, Run
from .secrecy import Secrecy
from .step import Step


def run_steps(resources: ResourceList, steps: Sequence[Declaration], run: Run) -> None:
    """Run the steps in order, and stop at the first failure: later errors would only follow from it."""
    if run.cluster is None and any(step.clusters for step in steps):
        _require_one_cluster(resources, steps)
    cluster_filter = ClusterFilter(resources, run)
    steps = cluster_filter.steps(steps)
    run.marks = {step.mark for step in steps}
    run.cluster_file_configs = [step.config for step in steps if getattr(step.spec, "cluster_file", None)]
    secrecy = Secrecy(resources.items if len(steps) > 1 else [], run)
    results = resources.results
    for declaration in _with_revisits(steps):
        resources.results = Results()
        try:
            secrecy.run(_run_step, resources, declaration, run)
            cluster_filter.drop_other_clusters(resources.results)
        finally:
            latest, resources.results = resources.results, results
            results += latest
        if latest.failed:
            break
    else:
        cluster_filter.finish()
    if run.secret_names:
        from krmkit.redaction import without_names

        resources.results = without_names(resources.results, run.secret_names)


def _with_revisits(steps: Sequence[Declaration]) -> list[Declaration]:
    """Add a second visit for each step that asks for one, unless its function is listed again after a generator."""
    visits: list[Declaration] = []
    revisits: list[Declaration] = []
    generators: set[str] = set()
    # The functions that are listed later, and those of them that have a generator between them and this step.
    later: set[Function] = set()
    listed_again: set[Function] = set()
    for step in reversed(steps):
        visit = step
        if generators and step.function not in listed_again and implementation_of(step.function).revisits:
            visit = msgspec.structs.replace(step, later_marks=frozenset(generators))
            revisits.append(msgspec.structs.replace(visit, is_revisit=True))
        visits.append(visit)
        if "generator" in step.function.tags:
            generators.add(step.mark)
            listed_again.update(later)
        later.add(step.function)
    return visits[::-1] + revisits[::-1]


def _run_step(resources: ResourceList, declaration: Declaration, run: Run) -> None:
    step = Step(declaration, resources, run)
    implementation = implementation_of(declaration.function)
    run.inventory = step.inventory if implementation.keeps_inventory else None
    with resources.collecting(), _copies_hidden(resources, step):
        if not implementation.keeps_inventory:
            step.inventory.forget()
        try:
            implementation.run(resources, declaration.spec, step)
        except (KrmError, MemoryError):
            raise
        except Exception as error:
            resources.results.append(internal_error(error))


def _require_one_cluster(resources: ResourceList, steps: Sequence[Declaration]) -> None:
    """Refuse labelled steps beside a second cluster: outside a fleet, it would get the first one's administrators."""
    from krmkit.definitions import find_definitions

    names = {name for step in steps for name in step.clusters}
    definitions = (definition for definition in find_definitions(resources.items) if definition.name)
    if len(names) > 1 or any(names.isdisjoint(definition.item.names) for definition in definitions):
        problem = f"steps are labelled for {', '.join(sorted(names))}, but this run holds more than one cluster"
        raise KrmError(problem, advice="use `krmkit render --each-cluster`, or remove the labels")


@contextmanager
def _copies_hidden(resources: ResourceList, step: Step) -> Iterator[None]:
    """Hide other steps' copies of a cluster definition, and of this step's own output, while it runs.

    The first would count as a second cluster, and the second as a clash.
    """
    by_mark = step.inventory.grouped(generator_of)
    own = by_mark.get(step.mark, ())
    copies: set[KubeObject] = set()
    if len(by_mark) > bool(own):
        by_kind = {kind: step.inventory.grouped(identity_of, kind) for kind in {item.kind for item in own}}
        copies = {twin for item in own for twin in by_kind[item.kind][item.identity] if is_copy_of(twin, item)}
        for twins in step.inventory.grouped(_generated_definition).values():
            if not all(map(generator_of, step.inventory.grouped(identity_of, twins[0].kind)[twins[0].identity])):
                copies.update(twins)
        copies.difference_update(own)
    places = [(place, item) for place, item in enumerate(resources.items) if item in copies] if copies else []
    if copies:
        resources.remove(*copies)
    try:
        yield
    finally:
        for place, item in places:
            resources.items.insert(place, item)


def _generated_definition(item: KubeObject) -> object:
    from krmkit.definitions import is_definition

    return item.identity if generator_of(item) and is_definition(item) else None


def as_function(resources: ResourceList, function: Function | None = None) -> None:
    """Run the steps of the list's functionConfig. `function` is the one that the command line named, if any."""
    with resources.collecting():
        steps, run = _steps_of(resources.function_config, function), Run(caller_of(resources), jobs=None)
        received = list(resources.items)
        if any(item.may_contain(DECRYPTED_MARK) for item in received):
            from .handover import read_marks

            read_marks(received, run)
        run_steps(resources, steps, run)
        if any(item.sensitive for item in resources.items):
            from .handover import mark_for, write_marks

            if mark := mark_for(received, run.caller):
                write_marks(resources.items, run, mark)
    resources.results = Results(map(escaped_result, resources.results))


def _steps_of(config: KubeObject | None, function: Function | None) -> Sequence[Declaration]:
    if function and (config is None or config.is_kind("ConfigMap", group="")):
        spec = load_config(config, implementation_of(function).spec)
        name, selectors = (config and config.name) or "default", selectors_of([config] if config else [])
        steps = [Declaration(function, name, spec, config and config.at("data"), selectors=selectors)]
    elif config is not None and (is_step(config) or is_foreign_step(config)):
        steps = read_steps([(config, "")])
        if function and any(step.function != function for step in steps):
            raise KrmError(f"{function.name} takes the kind {function.kind}; run plain `krmkit` for this one", config)
    else:
        found = "no functionConfig" if config is None else f"a functionConfig of {config.api_version} {config.kind}"
        raise KrmError(
            f"{found} does not say which function to run; give one of {API_VERSION} "
            "(see `krmkit list`), or name the function, as in `krmkit inject-cidrs`"
        )
    return steps

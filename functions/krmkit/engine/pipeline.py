"""Runs steps in order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from krm_sdk import KrmError, KubeObject, ResourceList, Result, load_config

from .caller import caller_of
from .declarations import is_foreign_step, is_step, read_steps
from .marks import generator_of, is_copy_of
from .registry import API_VERSION, Function
from .run import Run
from .secrecy import Secrecy
from .step import Declaration, Step


def run_steps(resources: ResourceList, steps: Sequence[Declaration], run: Run) -> None:
    """Run the steps in order, and stop at the first failure: later errors would only follow from it.

    A check goes on, since its steps do not build on each other.
    """
    if run.cluster is None and any(step.clusters for step in steps):
        _require_one_cluster(resources, steps)
    secrecy = Secrecy(resources.items if len(steps) > 1 else [])
    for declaration in steps:
        secrecy.run(_run_step, resources, declaration, run)
        if resources.failed and not run.caller.only_checks:
            break
    if run.secret_names:
        from .redaction import without_names

        resources.results = without_names(resources.results, run.secret_names)


def _run_step(resources: ResourceList, declaration: Declaration, run: Run) -> None:
    step = Step(declaration, resources, run)
    with resources.collecting(), _copies_hidden(resources, step):
        try:
            declaration.function.load().run(resources, declaration.spec, step)
        except (KrmError, MemoryError):
            raise
        except Exception as error:
            resources.results.append(internal_error(error))


def _require_one_cluster(resources: ResourceList, steps: Sequence[Declaration]) -> None:
    """Refuse labelled steps beside a second cluster: outside a fleet, it would get the first one's administrators."""
    from krmkit.cluster import find_definitions

    names = {name for step in steps for name in step.clusters}
    definitions = (definition for definition in find_definitions(resources.items) if definition.name)
    if len(names) > 1 or any(names.isdisjoint(definition.item.names) for definition in definitions):
        problem = f"steps are labelled for {', '.join(sorted(names))}, but this run holds more than one cluster"
        raise KrmError(f"{problem}; use `krmkit render --each-cluster`, or remove the labels")


@contextmanager
def _copies_hidden(resources: ResourceList, step: Step) -> Iterator[None]:
    """Hide other steps' copies of a cluster definition, and of this step's own output, while it runs.

    The first would count as a second cluster, and the second as a clash.
    """
    marks = {item: mark for item in resources.items if (mark := generator_of(item))}
    others = [item for item, mark in marks.items() if mark != step.mark]
    copies: set[KubeObject] = set()
    if others:
        from krmkit.cluster import is_definition

        own = {item.identity: item for item, mark in marks.items() if mark == step.mark}
        copies = {item for item in others if own and item.identity in own and is_copy_of(item, own[item.identity])}
        if definitions := [item for item in others if is_definition(item)]:
            written = {item.identity for item in resources.items if item not in marks and is_definition(item)}
            copies.update(item for item in definitions if item.identity in written)
    places = [(place, item) for place, item in enumerate(resources.items) if item in copies] if copies else []
    resources.remove(*copies)
    try:
        yield
    finally:
        for place, item in places:
            resources.items.insert(place, item)


def internal_error(error: BaseException) -> Result:
    """Names the place of a fault of ours, but not its message, which may quote a secret."""
    trace = error.__traceback__
    places = []
    while trace:
        places.append(f"{trace.tb_frame.f_globals.get('__name__')}:{trace.tb_lineno}")
        trace = trace.tb_next
    return Result("error", f"internal error: {type(error).__name__} in {' < '.join(places[:-4:-1])}; please report it")


def as_function(resources: ResourceList, function: Function | None = None) -> None:
    """Function mode. `function` is the one that the command line named, if it did."""
    config = resources.function_config
    if function and (config is None or config.is_kind("ConfigMap", group="")):
        spec = load_config(config, function.load().spec)
        steps = [Declaration(function, (config and config.name) or "default", spec, config and config.at("data"))]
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
    run_steps(resources, steps, Run(caller_of(resources)))

"""Runs the steps that a kustomization lists under `transformers:`, `generators:` or `validators:`."""

from collections.abc import Mapping

from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject, ResourceList, Result
from krmkit.load.builds import Build
from krmkit.model.gap import Gap, GapError
from krmkit.model.resource import Origin
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.declarations import read_steps
from krmkit.steps.engine.pipeline import run_steps
from krmkit.steps.engine.run import Run

from .decryption import ONE_AT_A_TIME


def run_listed(
    config: KubeObject,
    folder: str,
    given: list[KubeObject] | None,
    origins: Mapping[str, Origin],
    build: Build,
    *,
    has_keys: bool = True,
) -> list[KubeObject]:
    """Return what a config's steps make of the objects. A generator is given None.

    Without keys, as under `check`, DecryptSops is passed over, and so are the steps that only run rules.
    """

    def placed(result: Result) -> Result:
        origin = origins.get(result.location.file)
        return replace(result, location=replace(result.location, file=origin.file, line=None)) if origin else result

    steps = read_steps([(config, folder)])
    decrypting = [] if has_keys else [step for step in steps if step.function.kind == "DecryptSops"]
    if not has_keys:
        steps = [step for step in steps if step not in decrypting and "validator" not in step.function.tags]
    build.leaves_encrypted |= bool(decrypting)
    if any(not step.function.needs_input(step.spec) for step in decrypting):
        why = "what this step decrypts needs a key, so the unit was built without it"
        build.left_out.append(Gap(why=why, at=config.location))
    resources = ResourceList(given or [])
    run = Run(Caller(finishes_build=given is not None, gives_no_input=given is None), origins=origins)
    with ONE_AT_A_TIME:
        run_steps(resources, steps, run)
    build.secret_names |= run.secret_names
    results = [placed(result) for result in resources.results]
    if resources.failed:
        raise (GapError if build.leaves_encrypted else KrmError).from_results(results)
    build.warnings += results
    return resources.items

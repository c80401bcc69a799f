"""Has encrypted inputs of a build verified and decrypted, by whichever function offers that."""

import threading

from krm_sdk import KubeObject, Location, ResourceList, Results
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.declarations import read_steps
from krmkit.steps.engine.pipeline import run_steps
from krmkit.steps.engine.registry import decrypting_function, function_for
from krmkit.steps.engine.run import Run

# Builds run in threads, and functions are not written for that.
_one_at_a_time = threading.Lock()


def is_decrypting_generator(config: KubeObject) -> bool:
    function = function_for(config.group, config.kind)
    return function is not None and function.decrypts


def run_generator(config: KubeObject, folder: str, warnings: Results) -> list[KubeObject]:
    """What the config generates when kustomize runs it for the kustomization in this folder."""
    resources = ResourceList([], function_config=config)
    with _one_at_a_time:
        run_steps(resources, read_steps([(config, folder)]), Run(Caller(rebuilds_items=True)))
    resources.results.raise_if_failed()
    warnings.extend(resources.results)
    return resources.items


def decrypt_file(content: bytes, at: Location) -> bytes:
    with _one_at_a_time:
        (decrypt,) = filter(None, [decrypting_function().load().decrypt_file])
        return decrypt(content, at)

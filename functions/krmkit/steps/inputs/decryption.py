"""Opens the encrypted inputs of a build with decrypt-sops."""

import threading

from krm_sdk import KubeObject, Location, ResourceList, Results
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.declarations import read_steps
from krmkit.steps.engine.pipeline import run_steps
from krmkit.steps.engine.run import Run

# Builds run in threads, and functions are not written for that.
ONE_AT_A_TIME = threading.Lock()


class StepDecrypter:
    def generate(self, config: KubeObject, folder: str, warnings: Results) -> list[KubeObject]:
        resources = ResourceList([], function_config=config)
        with ONE_AT_A_TIME:
            run_steps(resources, read_steps([(config, folder)]), Run(Caller(rebuilds_items=True)))
        resources.results.raise_if_failed()
        warnings.extend(resources.results)
        return resources.items

    def decrypt_file(self, content: bytes, at: Location) -> bytes:
        with ONE_AT_A_TIME:
            from krmkit.steps.decrypt_sops import decrypt_file

            return decrypt_file(content, at)

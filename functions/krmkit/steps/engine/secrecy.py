"""Marks what a step makes from decrypted data as decrypted data too, so that no function has to.

A step that has read a decrypted value is run once more, with a placeholder for each such value. Functions are
deterministic, so what comes out the same cannot depend on a secret. Every other object is marked `sensitive`, and every
other message is redacted.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec

from krm_sdk import KrmError, KubeObject, Leaf, ResourceList, Results
from krmkit.files import read_objects
from krmkit.kube.key_path import KeyPath
from krmkit.sops import CIPHERTEXT, has_sops_block

from .run import Declaration, Run

StepRunner = Callable[[ResourceList, Declaration, Run], None]

# Text, and the base64 of text, so that it can stand in any string.
_PLACEHOLDER = "aGlkZGVu"
_NAMING = {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}


class Secrecy:
    """Follows decrypted data through the steps of one run."""

    def __init__(self, items: list[KubeObject], run: Run) -> None:
        self._origin_of = run.origin_of
        self._clear_by_file: dict[str, set[tuple[KeyPath, str]]] = {}
        # For each identity, a version with no secret in it. A value that is the same there was never secret.
        self._clear = {item.identity: item.copy() for item in items if item.may_contain(CIPHERTEXT)}

    def run(self, run_step: StepRunner, resources: ResourceList, step: Declaration, run: Run) -> None:
        reads: dict[KubeObject, set[KeyPath]] = {item: set() for item in resources.items if item.sensitive}
        if not reads:
            run_step(resources, step, run)
            return
        before = {item: item.copy() for item in resources.items}
        first_result, publishers = len(resources.results), set(run.publishers)
        for item, paths in reads.items():
            item.watch(paths.add)
        run_step(resources, step, run)
        for item in (*reads, *resources.items):
            item.watch(None)

        secrets = [leaf.text for item, paths in reads.items() for leaf in self._secrets_below(before[item], paths)]
        if not secrets:
            return
        changed = [item for item in resources.items if item not in before or item.to_yaml() != before[item].to_yaml()]
        if len(resources.results) == first_result and all(item.sensitive for item in changed):
            return
        blind = ResourceList(map(self._without_secrets, before.values()), resources.function_config)
        public = [item.to_yaml() for item in blind.items if run.secret_names.isdisjoint((item.name, item.namespace))]
        blind_step = msgspec.structs.replace(step, cache=step.cache.setdefault(Secrecy, {}))
        blind_run = msgspec.structs.replace(run, publishers=publishers, fleet_results=Results())
        run_step(blind, blind_step, blind_run)

        from krmkit.redaction import Redactor

        public += [] if step.settings is None else [step.settings.to_yaml()]
        public += [result.message for result in blind.results]
        redactor = Redactor(secrets, public)
        for item in self._derived(changed, before, blind):
            item.sensitive = True
            run.secret_names.update(filter(redactor.is_secret, (item.name, item.namespace)))
        said_anyway = set(map(str, blind.results))
        resources.results[first_result:] = [
            result if str(result) in said_anyway else redactor.result(result)
            for result in resources.results[first_result:]
        ]

    def _derived(
        self, changed: list[KubeObject], before: dict[KubeObject, KubeObject], blind: ResourceList
    ) -> Iterator[KubeObject]:
        """Yield the changed items that came out differently without the secrets."""
        texts = {item.to_yaml() for item in blind.items}
        twins = {item.identity: item for item in blind.items}
        for item in changed:
            if item.to_yaml() not in texts:
                if not item.sensitive and (twin := twins.get(item.identity) or before.get(item)):
                    self._clear[item.identity] = twin
                yield item

    def _secrets_below(self, item: KubeObject, paths: set[KeyPath]) -> list[Leaf]:
        if paths <= _NAMING:
            return []
        return [leaf for leaf in self._secrets(item) if any(leaf.path[:n] in paths for n in range(len(leaf.path) + 1))]

    def _secrets(self, item: KubeObject) -> list[Leaf]:
        """Return the item's values, except those that are known to be clear and those that name or select it."""
        from krmkit.definitions import is_definition

        leaves = [leaf for leaf in item.leaves() if leaf.path not in _NAMING and leaf.value is not None]
        if twin := self._clear.get(item.identity):
            clear = {(leaf.path, leaf.text) for leaf in twin.leaves()}
            return [leaf for leaf in leaves if (leaf.path, leaf.text) not in clear]
        if item.kind != "Secret":
            clear = self._clear_values(self._origin_of(item).file)
            leaves = [leaf for leaf in leaves if (leaf.path, leaf.text) not in clear]
        # A definition's labels can be copied by a template.
        return leaves if is_definition(item) else [leaf for leaf in leaves if leaf.path[0] != "metadata"]

    def _clear_values(self, file: str) -> set[tuple[KeyPath, str]]:
        """Return the values that an encrypted file holds in the clear."""
        if file not in self._clear_by_file:
            clear = self._clear_by_file[file] = set()
            with suppress(KrmError):
                for item in read_objects(file) if os.path.isfile(file) else ():
                    if has_sops_block(item):
                        clear.update((leaf.path, leaf.text) for leaf in item.leaves())
        return self._clear_by_file[file]

    def _without_secrets(self, item: KubeObject) -> KubeObject:
        twin = item.copy()
        if item.sensitive:
            twin.update({leaf.path: _placeholder(leaf.value) for leaf in self._secrets(item) if "<<" not in leaf.path})
        return twin


def _placeholder(value: object) -> object:
    return type(value)() if isinstance(value, bool | int | float) else _PLACEHOLDER

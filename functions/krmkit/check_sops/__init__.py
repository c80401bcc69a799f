"""Finds secrets in the clear, and encrypted data that is damaged or cannot be opened. It needs no key."""

import os
from typing import Annotated

from msgspec import Meta

from krm_sdk import Config, ResourceList, Result, Results
from krmkit.engine.contract import Implementation
from krmkit.engine.step import Step
from krmkit.root import Root

from .files import FileChecker
from .items import ItemChecker

__all__ = ["IMPLEMENTATION"]

EXAMPLE = """\
apiVersion: krmkit.dev/v1
kind: CheckSops
metadata:
  name: encryption
"""


class Spec(Config, frozen=True):
    """Checks, with no key, that secrets are encrypted, for the right recipients, and in a form that can be opened."""

    ignore: Annotated[
        list[str], Meta(description="Files to leave unchecked, as globs from the step's folder. `*` also matches `/`.")
    ] = []


def run(resources: ResourceList, spec: Spec, step: Step) -> None:
    repository = step.run.repository
    if FileChecker not in step.cache:
        named_root = repository.root if repository else os.environ.get("KRMKIT_ROOT")
        root = Root(named_root, exactly=True) if named_root else None
        step.cache[FileChecker] = FileChecker(root, [os.path.join(step.directory, glob) for glob in spec.ignore])
    files: FileChecker = step.cache[FileChecker]
    items = ItemChecker(step, files)
    in_files, in_items = Results(), Results()
    for item in resources.items:
        with in_items.collecting():
            items.check(item, in_items)
    if repository is None:
        for path in items.source_files():
            in_files += files.check(path)
    else:
        for path in repository.files:
            in_files += files.check(os.path.normpath(os.path.join(repository.root, path)), with_secrets=True)
    step.run.coverage.encrypted_files.update(files.encrypted)
    step.run.coverage.gaps.update(files.gaps)
    resources.results.extend(_one_for_each_value([*in_files, *in_items]))


def _one_for_each_value(results: list[Result]) -> list[Result]:
    """A value can be at fault both in its file and in the object built from it. Keep the first of the gravest."""
    kept: dict[object, Result] = {}
    for result in results:
        at = result.location
        key = (at.file, at.line, at.field) if at.line and at.field else str(result)
        if key not in kept or (result.severity == "error" and kept[key].severity != "error"):
            kept[key] = result
    return list(kept.values())


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE)

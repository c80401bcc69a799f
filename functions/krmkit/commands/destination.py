"""Takes the outcome of the steps to where the flags of `render` send it."""

import os
from argparse import Namespace
from collections.abc import Callable, Set
from typing import TYPE_CHECKING, NamedTuple

from krm_sdk import Results
from krmkit.report.terminal import wants_colour
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.outcome import Outcome
from krmkit.steps.engine.run import Run
from krmkit.steps.inputs import Inputs
from krmkit.write.files import as_stream
from krmkit.write.whole_files import refuse_keyless_items

if TYPE_CHECKING:
    from krmkit.write.changes import FolderChanges
    from krmkit.write.folder import Folder
    from krmkit.write.transaction import Staged


class Rendered(NamedTuple):
    """What is left to do for one folder, or for stdout."""

    results: Results
    text: str = ""
    staged: "Staged | None" = None
    is_changed: bool = False


class Renderer:
    def __init__(self, inputs: Inputs, options: Namespace) -> None:
        self.inputs = inputs
        self.options = options
        self._root: str = options.output and os.path.realpath(options.output)
        self._colour = wants_colour()

    def root_folder(self, subfolders: Set[str] = frozenset()) -> "Folder | None":
        if not self._root:
            return None
        from krmkit.write.folder import Folder

        return Folder(self._root, subfolders=subfolders)

    def new_run(self, folder: "Folder | None") -> Run:
        run = Run(Caller(honours_paths=bool(self._root) or self.options.each_cluster), origins=self.inputs.origins)
        run.jobs = self.options.jobs
        if folder:
            run.previous_output = lambda: folder.objects
        return run

    def finish(
        self,
        outcome: Outcome,
        folder: "Folder | None",
        name: str = "",
        *,
        rendered_apart: Set[str] = frozenset(),
        review: "Callable[[FolderChanges, Results], None] | None" = None,
    ) -> Rendered:
        """`name` is the folder's within a fleet's. `review` may refuse the changes before they are staged."""
        options, results = self.options, outcome.results
        if results.failed:
            return Rendered(results)
        text, staged, is_changed, known = "", None, False, len(results)
        with results.collecting():
            if self.inputs.stepless:
                from krmkit.write.leftovers import refuse_bindings_of_renamed_steps

                refuse_bindings_of_renamed_steps(outcome, self.inputs)
            if options.diff:
                from krmkit.report.diff import describe_changes

                text = describe_changes(outcome, colour=self._colour, prefix=name and f"{name}: ")
            elif folder is None:
                refuse_keyless_items(outcome, self.inputs)
                text = as_stream(outcome.printed)
            if folder:
                changes = self._compare(outcome, folder, rendered_apart)
                if review:
                    review(changes, results)
                if options.check:
                    from krmkit.report.diff import describe_folder

                    shown = os.path.join(options.output, name)
                    text = describe_folder(changes, shown, outcome.secret_names, colour=self._colour)
                    is_changed = changes.is_needed
                elif not results.failed:
                    from krmkit.write.transaction import stage

                    staged = stage(self._root, changes)
        results[known:] = self.inputs.built.place(results[known:])
        if outcome.secret_names:
            from krmkit.redaction import without_names

            results[known:] = without_names(results[known:], outcome.secret_names)
        return Rendered(results, text, staged, is_changed)

    def _compare(self, outcome: Outcome, folder: "Folder", rendered_apart: Set[str]) -> "FolderChanges":
        from krmkit.write.changes import Comparison

        # A check writes nothing, so it needs no leave to write plaintext.
        plaintext = self.options.write_plaintext or self.options.check
        comparison = Comparison(folder, outcome, self.inputs, plaintext=plaintext, allow_empty=self.options.allow_empty)
        return comparison.changes(rendered_apart)

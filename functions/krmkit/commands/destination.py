"""Prepares the steps' outcome for stdout, a diff or the output folder, as the flags of `render` say."""

import os
from argparse import Namespace
from collections.abc import Callable, Set
from typing import NamedTuple

from krm_sdk import Results
from krmkit.report.terminal import wants_colour
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.outcome import Outcome
from krmkit.steps.engine.run import Run
from krmkit.steps.inputs import Inputs
from krmkit.write.changes import Comparison, FolderChanges
from krmkit.write.files import as_stream
from krmkit.write.folder import Folder
from krmkit.write.leftovers import refuse_bindings_of_renamed_steps
from krmkit.write.transaction import Staged, stage
from krmkit.write.whole_files import refuse_keyless_items


class Rendered(NamedTuple):
    """One folder's results, with the text to print and the files to commit."""

    results: Results
    text: str = ""
    staged: Staged | None = None
    is_changed: bool = False


class Renderer:
    def __init__(self, inputs: Inputs, options: Namespace) -> None:
        self.inputs = inputs
        self.options = options
        self._root: str = options.output and os.path.realpath(options.output)
        self._colour = wants_colour()

    def root_folder(self, subfolders: Set[str] = frozenset()) -> Folder | None:
        return Folder(self._root, subfolders=subfolders) if self._root else None

    def new_run(self, folder: Folder | None) -> Run:
        run = Run(Caller(honours_paths=bool(self._root) or self.options.each_cluster), origins=self.inputs.origins)
        run.jobs = self.options.jobs
        if folder:
            run.previous_output = lambda: folder.objects
        return run

    def finish(
        self,
        outcome: Outcome,
        folder: Folder | None,
        name: str = "",
        *,
        rendered_apart: Set[str] = frozenset(),
        review: Callable[[FolderChanges, Results], None] | None = None,
    ) -> Rendered:
        """Return the text and staged files of the subfolder `name`. `review` may refuse the changes first."""
        options, results = self.options, outcome.results
        if results.failed:
            return Rendered(results)
        text, staged, is_changed, known = "", None, False, len(results)
        is_quiet = False
        with results.collecting():
            if self.inputs.stepless:
                refuse_bindings_of_renamed_steps(outcome, self.inputs)
            if options.diff:
                from krmkit.report.diff import describe_changes

                text = describe_changes(outcome, colour=self._colour, prefix=name and f"{name}: ")
            elif folder is None:
                refuse_keyless_items(outcome, self.inputs)
                text = as_stream(outcome.printed)
            if folder:
                # --check writes nothing, so it needs no --write-plaintext.
                plaintext, allow_empty = options.write_plaintext or options.check, options.allow_empty
                comparison = Comparison(folder, outcome, self.inputs, plaintext=plaintext, allow_empty=allow_empty)
                changes = comparison.changes(rendered_apart)
                if review:
                    review(changes, results)
                is_quiet = not (changes.files or options.diff)
                if options.check:
                    from krmkit.report.diff import describe_folder

                    shown = os.path.join(options.output, name)
                    text = describe_folder(changes, shown, outcome.secret_names, colour=self._colour)
                    is_changed = changes.is_needed
                elif not results.failed:
                    staged = stage(self._root, changes)
        results[known:] = self.inputs.built.place(results[known:])
        if outcome.secret_names:
            from krmkit.redaction import without_names

            results[known:] = without_names(results[known:], outcome.secret_names)
        if is_quiet:
            # Information tells of changes, and this folder has none. An exemption is always reported.
            results[:] = [result for result in results if result.severity != "info" or result.tags.get("name")]
        return Rendered(results, text, staged, is_changed)

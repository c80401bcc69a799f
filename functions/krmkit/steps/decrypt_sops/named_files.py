"""Finds and reads the encrypted files that a step's settings name."""

from typing import NamedTuple

from krm_sdk import Location, Results
from krmkit.kube.key_path import KeyPath
from krmkit.root import Root
from krmkit.sops.formats import decode, read_file
from krmkit.sops.formats.file import MAX_FILE_BYTES, SopsFile
from krmkit.steps.engine.step import Step


class NamedFile(NamedTuple):
    path: str
    real_path: str
    # The setting that names it.
    setting: KeyPath


class NamedFiles:
    """Reads each file once for all the clusters of a fleet."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._root = Root(step.directory)
        self._read: dict[str, SopsFile] = step.cache.setdefault(NamedFiles, {})

    def find(self, pattern: str, setting: KeyPath, results: Results) -> list[NamedFile]:
        step, found, problems = self._step, [], Results()
        with problems.collecting():
            pattern = step.expand(pattern, step.at(*setting)) if "{" in pattern else pattern
            for path in self._root.glob(step.directory, pattern, Location()):
                with problems.collecting():
                    found.append(NamedFile(path, self._root.resolve(path), setting))
        self._report(problems, setting, results)
        return found

    def read(self, named: NamedFile, results: Results) -> SopsFile | None:
        if named.real_path not in self._read:
            problems = Results()
            with problems.collecting():
                text = decode(self._root.read(named.path, limit=MAX_FILE_BYTES))
                self._read[named.real_path] = read_file(text, Location(file=named.path), named.path)
            self._report(problems, named.setting, results)
        return self._read.get(named.real_path)

    def _report(self, problems: Results, setting: KeyPath, results: Results) -> None:
        """Add errors to the results.

        One with no place gets the setting's, whose line is slow to find for every file.
        """
        for problem in problems:
            has_place = problem.location != Location()
            results.error(problem.message, problem.location if has_place else self._step.at(*setting))

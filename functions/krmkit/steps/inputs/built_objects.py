"""What only the builds can add to the outcome of the steps."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from krm_sdk import KrmError, KubeObject, Result
from krmkit.steps.engine.outcome import Outcome, run_on_copies
from krmkit.steps.engine.run import Run
from krmkit.steps.engine.step import Declaration
from krmkit.files import read_objects
from krmkit.sops import may_be_encrypted

from krmkit.load.builds import Build
from krmkit.load.kustomize.fields import SourceLines

if TYPE_CHECKING:
    from krmkit.load.still_encrypted import EncryptedSources


class Review:
    def __init__(self, builds: list[Build]) -> None:
        self._builds = {source: build for build in builds for source in build.origins}
        self._resources = [file for build in builds for file, role in build.files.items() if role == "resource"]
        self._secret_names = {name for build in builds for name in build.secret_names}
        self._lines = SourceLines(builds)
        self._encrypted: dict[str, EncryptedSources] = {}

    def place(self, results: Iterable[Result]) -> list[Result]:
        """The results, each at the file and line where its object is written."""
        return [self._lines.place(result) for result in results]

    @contextmanager
    def placing(self) -> Iterator[None]:
        try:
            yield
        except KrmError as error:
            raise KrmError.from_results(self.place(error.results)) from None

    def run(
        self, manifests: list[KubeObject], context: list[KubeObject], steps: Iterable[Declaration], run: Run
    ) -> Outcome:
        """As `run_on_copies`, and then judge the outcome by the builds."""
        steps = list(steps)
        run.secret_names |= self._secret_names
        outcome = run_on_copies(manifests, context, steps, run)
        if outcome.failed and self._dropped:
            again = Run(run.caller, run.cluster, run.fleet, run.fleet_items, run.audiences, origins=run.origins)
            # They are named only if an error goes away once the steps see them.
            if _errors(outcome) - _errors(run_on_copies(manifests, [*context, *self._dropped], steps, again)):
                advice = "kustomize drops local-config objects before krmkit sees them; move this one to krmkit.yaml"
                for item in self._dropped:
                    outcome.results.info(f"{advice} if a step needs it", item)
        for item in outcome.printed if self._builds else ():
            with outcome.results.collecting():
                if item.source in self._builds and may_be_encrypted(item):
                    self._encrypted_sources(self._builds[item.source]).require_it_opens(item)
        if self._builds:
            self._warn_of_lost_namespace(outcome)
        outcome.results[:] = self.place(outcome.results)
        return outcome

    def _warn_of_lost_namespace(self, outcome: Outcome) -> None:
        """A step decrypts its files after the build, so a kustomization's namespace does not reach their objects."""
        spaces = {item.namespace for item in outcome.printed if item.source in self._builds} - {""}
        for item in outcome.printed if spaces else ():
            if item.sensitive and item.kind == "Secret" and not item.namespace and item.source not in self._builds:
                problem = f"this has no namespace, since it joins after the build that gives others {min(spaces)}"
                outcome.results.warning(f"{problem}; list its step under generators, or give it a namespace", item)

    @cached_property
    def _dropped(self) -> list[KubeObject]:
        dropped: list[KubeObject] = []
        for file in dict.fromkeys(self._resources):
            with suppress(KrmError):
                dropped += [item for item in read_objects(file) if item.is_local_config]
        return dropped

    def _encrypted_sources(self, build: Build) -> "EncryptedSources":
        from krmkit.load.still_encrypted import EncryptedSources

        if build.folder not in self._encrypted:
            self._encrypted[build.folder] = EncryptedSources(build)
        return self._encrypted[build.folder]


def _errors(outcome: Outcome) -> set[str]:
    return {result.message for result in outcome.results if result.severity == "error"}

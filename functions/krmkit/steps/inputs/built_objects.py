"""Runs the steps on built objects: judges what the builds left encrypted, and gives results their source lines."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject, Result, parse_documents
from krmkit.files import read_bytes, read_objects
from krmkit.load.builds import Build
from krmkit.load.kustomize.fields import kustomizations_among
from krmkit.load.source_fields import ParsedFiles
from krmkit.load.trace import trace
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource, Unit
from krmkit.rules.runner import run_rules
from krmkit.sops import may_be_encrypted
from krmkit.steps.engine.outcome import Outcome, run_on_copies
from krmkit.steps.engine.run import Declaration, Run

# Flux decrypts patches and generators' files before it builds. A build with no key cannot, and may break them.
_ENCRYPTION_RULES = (
    "secrets/no-sops-block",
    "secrets/mixed-data-keys",
    "secrets/moved-value",
    "secrets/selector-mismatch",
)


class BuiltObjects:
    def __init__(self, builds: list[Build]) -> None:
        self._builds = {source: build for build in builds for source in build.origins}
        self._units = {
            id(build): Unit(
                name=build.folder,
                folder=build.folder,
                files=list(build.files),
                kustomizations=kustomizations_among(build.files),
            )
            for build in builds
        }
        self._built = Cluster(resources=[self._resource(item) for build in builds for item in build.objects])
        self._resources = [file for build in builds for file, role in build.files.items() if role == "resource"]
        self._secret_names = {name for build in builds for name in build.secret_names}
        self._files = ParsedFiles()
        self._source_files: dict[Unit | None, object] = {}

    def place(self, results: Iterable[Result]) -> list[Result]:
        """Return the results, each at the file and line where its object is written."""
        return [self._placed(result) for result in results]

    @contextmanager
    def placing(self) -> Iterator[None]:
        try:
            yield
        except KrmError as error:
            raise KrmError.from_results(self.place(error.results)) from None

    def run(
        self, manifests: list[KubeObject], context: list[KubeObject], steps: Iterable[Declaration], run: Run
    ) -> Outcome:
        """Run the steps on copies, and report the built objects that could not be decrypted."""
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
        encrypted = [item for item in outcome.printed if item.source in self._builds and may_be_encrypted(item)]
        if encrypted:
            cluster = Cluster(
                resources=list(map(self._resource, encrypted)), source_files=self._files_of, is_prebuilt=True
            )
            said = set(map(str, outcome.results))
            outcome.results.extend(
                one for one in run_rules(cluster, _ENCRYPTION_RULES).to_results() if str(one) not in said
            )
        if self._builds:
            self._warn_of_lost_namespace(outcome)
        outcome.results[:] = self.place(outcome.results)
        return outcome

    def _warn_of_lost_namespace(self, outcome: Outcome) -> None:
        """Warn of Secrets that a step decrypted after the build, and so lack the kustomization's namespace."""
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

    def _resource(self, item: KubeObject) -> Resource:
        build = self._builds[item.source]
        return Resource(item, build.origins[item.source].file, self._units[id(build)])

    def _placed(self, result: Result) -> Result:
        at = result.location
        if (build := self._builds.get(at.file)) is None:
            return result
        if (resource := self._built.resource_at(at)) and resource.file:
            return replace(result, location=trace(resource, at, self._files))
        return replace(result, location=replace(at, file=build.origins[at.file].file or build.folder, line=None))

    def _files_of(self, resource: Resource) -> object:
        from krmkit.sops.source_files import SourceFiles

        if resource.unit and resource.unit not in self._source_files:
            files = self._source_files[resource.unit] = SourceFiles(whole=False)
            for file in resource.unit.files:
                files.add_file(file, None)
        return self._source_files[resource.unit]


def empty_files(build: Build) -> Iterator[str]:
    """Yield the resources and values files of a build that hold nothing."""
    filled = {origin.file for origin in build.origins.values()}
    for file, role in build.files.items():
        if role in ("resource", "values") and file not in filled:
            with suppress(KrmError):
                if not any(document.get() for document in parse_documents(read_bytes(file))):
                    yield file


def _errors(outcome: Outcome) -> set[str]:
    return {result.message for result in outcome.results if result.severity == "error"}

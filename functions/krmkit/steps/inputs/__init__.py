"""Reads the manifests, steps and context documents that `render` and `graph` are given."""

import os
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject, Location, Results
from krmkit.files import STEPS_FILE, kustomization_in
from krmkit.kube.marks import generator_of
from krmkit.load.builds import Build, BuildRequest, HelmSettings
from krmkit.load.folders import CHART_FILE
from krmkit.load.ignore_patterns import IGNORE_FILE
from krmkit.load.plain_folder import SUFFIXES, LeftOutFile, Subfolders, list_folder
from krmkit.load.unfetched import left_out_by_sparse_checkout
from krmkit.load.unrendered_paths import warn_of_unrendered_paths
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Origin, Resource
from krmkit.record import read_record
from krmkit.root import is_under, tenant_root
from krmkit.rules.runner import run_rules
from krmkit.steps.engine.contract import implementation_of
from krmkit.steps.engine.declarations import is_foreign_step, is_step, read_steps
from krmkit.steps.engine.registry import API_VERSION, REPOSITORY
from krmkit.steps.engine.run import Declaration

from .built_objects import BuiltObjects, empty_files
from .documents import check_context, check_manifest
from .reader import Reader, is_pipe

# In the key of an empty file, what comes between the build's key and the file's name.
IN_BUILD = ">"


class Inputs:
    """The inputs of one command. Every unreadable file is reported in one KrmError."""

    def __init__(
        self,
        paths: list[str],
        config_files: list[str],
        *,
        skip: str | None = None,
        helm: HelmSettings | None = None,
        jobs: int | None = None,
        allow_empty: bool = False,
        subfolders: Subfolders = "read",
        base: str = "",
    ) -> None:
        """`skip` is the output folder. The names of the config files start at `base`."""
        self._output = skip and os.path.realpath(skip)
        self.warnings = Results()
        folders = list(filter(os.path.isdir, paths))
        self._reader = reader = Reader(base, self._output, self.warnings)
        self.files, self.contents, self.in_encrypted_lists = reader.files, reader.contents, reader.in_encrypted_lists
        self.manifests: list[KubeObject] = []
        # The other documents of the `-c` files, which are never printed.
        self.context: list[KubeObject] = []
        self.steps: list[Declaration] = []
        self.repository: KubeObject | None = None
        # The real paths of the PATHs, or of the config files if there is no PATH. Pipes have none.
        named = [name for name in paths or config_files if name != "-" and not is_pipe(name)]
        self.given = list(map(os.path.realpath, named))
        self.left_out: list[LeftOutFile] = []
        self._plain_folders: list[str] = []
        self._subfolders = subfolders
        # The real paths of the files that an earlier render wrote, and some of whose objects this one makes again.
        # Each has the place of every object in it.
        self.regenerated: dict[str, dict[tuple[str, ...], int]] = {}
        # The inputs that hold no manifest: a key that is the same from any working directory, and the input's name.
        self.empty: dict[str, str] = {}
        self.origins = {"<stdin>": Origin("")}
        in_place = next((path for path in folders if os.path.realpath(path) == self._output), None)
        self.is_in_place = in_place is not None
        self._allow_empty = allow_empty
        # The folders to build, each with the number of manifests that come before its objects.
        self._jobs: list[tuple[int, BuildRequest]] = []
        # The generators in steps files, by the real path of the kustomization beside them.
        self._generators: dict[str, list[KubeObject]] = {
            os.path.realpath(path): [] for path in folders if kustomization_in(path)
        }

        beside = [name for path in folders if os.path.lexists(name := os.path.join(path, STEPS_FILE))]
        self._read_configs(config_files or [_within_root(name, os.path.dirname(name)) for name in beside])
        for name in beside:
            if os.path.realpath(name) not in self.files:
                self.warnings.warning("its steps are not run, since -c was given; add it with -c", Location(file=name))
        self.marks = {step.mark for step in self.steps}
        for number, path in enumerate(paths, 1):
            with self.warnings.collecting():
                self._read_path(path, f"{number}:")
        builds = self._build_all(helm or HelmSettings(), jobs)
        self.built = BuiltObjects(builds)
        # A steps file that a kustomization lists has had its run.
        self.listed_steps = {os.path.realpath(file) for build in builds for file in build.step_files}
        self.steps = [
            step
            for step in self.steps
            if not (step.settings and os.path.realpath(step.settings.location.file) in self.listed_steps)
        ]
        filled = {build.folder for build in builds if build.objects}
        if in_place and self._read_earlier_output(in_place):
            filled.add(in_place)
        keys = {name: key for key, name in self.empty.items()}
        self.empty = {key: name for key, name in self.empty.items() if name not in filled}
        for build in builds:
            for file in empty_files(build):
                self.empty[f"{keys[build.folder]}{IN_BUILD}{os.path.relpath(file, build.folder)}"] = file
        self._mark_decrypted(folders)
        if builds:
            cluster = Cluster(resources=[Resource(item, "") for item in self.manifests])
            self.warnings += run_rules(cluster, ["wiring/hashed-name"]).to_results()
        self.files_in_output = [path for path in self.files if self._output and is_under(path, self._output)]
        # The real paths of what builds read, and of the files that steps name.
        self.read_by_others = set(map(os.path.realpath, _paths_read_by(builds, self.steps))) if skip else set()
        self.stepless = self._objects_of_missing_steps()
        for item in self.manifests:
            with self.warnings.collecting():
                check_manifest(item)
                if not item.is_local_config and (origin := self.origins.get(item.source, Origin(item.source))).file:
                    warn_of_unrendered_paths(item, origin.file, self._output, self.warnings)
        self.warnings[:] = self.built.place(self.warnings)
        self.warnings.raise_if_failed()

    @cached_property
    def not_checked_out(self) -> list[str]:
        """The manifest files of the plain folders that a sparse checkout leaves out."""
        files = (file for folder in self._plain_folders for file in left_out_by_sparse_checkout(folder))
        return [file for file in files if file.lower().endswith(SUFFIXES)]

    def _objects_of_missing_steps(self) -> dict[KubeObject, str]:
        """Return each stored object, with its file, whose step is not here although another of its kind is."""
        kinds = {step.function.kind for step in self.steps}
        return {
            item: path
            for path, items in self.files.items()
            for item in items
            if (mark := generator_of(item)) and mark not in self.marks and mark.partition("/")[0] in kinds
            if os.path.isfile(path)
        }

    def _read_configs(self, names: list[str]) -> None:
        steps = []
        for name in names:
            with self.warnings.collecting():
                documents = self._reader.read(name)
                if self._reader.is_empty(name):
                    # What a failed export leaves. Going on would print the manifests unrendered.
                    raise KrmError("this config file is empty; put steps in it, or remove it", Location(file=name))
                for document in documents:
                    if is_step(document) and document.kind == REPOSITORY:
                        if self.repository or document.api_version != API_VERSION:
                            raise KrmError(f"expected one {REPOSITORY}, of {API_VERSION}", document)
                        self.repository = document
                    elif is_step(document) or is_foreign_step(document):
                        steps.append((document, os.path.dirname(name)))
                    else:
                        check_context(document)
                        self.context.append(document.as_local_config())
        with self.warnings.collecting():
            self.steps = [self._place_step(step) for step in read_steps(steps)]

    def _place_step(self, step: Declaration) -> Declaration:
        """Add another tool's generator to the kustomization beside it, so that its namespace and patches apply."""
        config = step.settings
        if not (self._generators and isinstance(config, KubeObject) and is_foreign_step(config)):
            return step
        generators = self._generators.get(os.path.realpath(step.directory))
        if generators is None or step.clusters or step.selectors:
            problem = "this runs after the build, so no kustomization's namespace, prefix or patch reaches its objects"
            self.warnings.warning(f"{problem}; list it under generators, or write it as {step.function.kind}", config)
            return step
        generators.append(config)
        # It still decrypts the items of the list.
        return replace(step, spec=implementation_of(step.function).spec())

    def _read_path(self, path: str, key: str) -> None:
        """Read one PATH. A folder to build is listed as empty until its build is done."""
        if path == "-":
            piped = self._reader.read_stdin()
            if not piped and not self._allow_empty:
                # Going on would have the cluster, or the output folder, pruned.
                raise KrmError("stdin holds no object; check the command that feeds it, or leave out -")
            self.manifests += piped
            self.empty |= {} if piped else {key: "<stdin>"}
        elif not os.path.isdir(path):
            self._add_file(path, None if is_pipe(path) else os.path.basename(path), key)
        elif kustomization_in(path) or os.path.isfile(os.path.join(path, CHART_FILE)):
            self._plan_build(BuildRequest(path, False, self._generators.pop(os.path.realpath(path), ())), path)
            self.empty[key] = path
        else:
            steps = os.path.join(path, STEPS_FILE)
            listing = list_folder(path, self._output, self.warnings, self._subfolders)
            names = [name for name in listing.entries if name != steps]
            self._plain_folders.append(path)
            self.left_out += [file for file in listing.left_out if file.path != steps]
            for name in () if self._allow_empty else listing.unfetched:
                problem = "this submodule is not fetched, so its manifests would be left out"
                self.warnings.error(f"{problem}; fetch it, or list it in {IGNORE_FILE}", Location(file=name))
            for name in names:
                relative = os.path.relpath(name, path)
                with self.warnings.collecting():
                    if os.path.isdir(name):
                        self._plan_build(BuildRequest(name, True, ()), path)
                        self.empty[key + relative] = name
                    else:
                        self._add_file(_within_root(name, path), relative, key + relative)
            if not names:
                self.empty[key + STEPS_FILE * os.path.exists(steps)] = path

    def _read_earlier_output(self, folder: str) -> bool:
        """Read an earlier render's files in place, and return whether any of their objects is an input."""
        from .earlier_output import earlier_files

        before = len(self.manifests)
        for name, objects, inputs in earlier_files(
            folder, self._reader.read, self.manifests, self.marks, self.warnings
        ):
            if inputs != objects:
                real = os.path.realpath(os.path.join(folder, name))
                self.regenerated[real] = {item.identity: place for place, item in enumerate(objects)}
                self.files[real] = inputs
                if not inputs:
                    del self.files[real]
            for item in inputs:
                item.path = name
            self.manifests += inputs
        return len(self.manifests) > before

    def _mark_decrypted(self, folders: list[str]) -> None:
        """Mark as sensitive the manifests that an earlier render wrote in plaintext."""
        decrypted = {
            os.path.realpath(os.path.join(path, name))
            for path in folders
            for name, versions in read_record(path).files.items()
            if any(version.is_decrypted for version in versions)
        }
        for item in self.manifests if decrypted else ():
            item.sensitive |= os.path.realpath(self.origins.get(item.source, Origin(item.source)).file) in decrypted

    def _plan_build(self, job: BuildRequest, path: str) -> None:
        """`path` is the PATH in which the folder was found."""
        if os.path.realpath(path) == self._output:
            what = "a kustomization" if kustomization_in(job.folder) else "a chart"
            raise KrmError(f"{what} cannot be rendered in place; write to another folder", Location(file=job.folder))
        steps = os.path.join(job.folder, STEPS_FILE)
        if job.is_subfolder and os.path.exists(steps) and os.path.realpath(steps) not in self.files:
            self.warnings.warning("its steps are not run from a subfolder; add it with -c", Location(file=steps))
        self._jobs.append((len(self.manifests), job))

    def _build_all(self, helm: HelmSettings, at_once: int | None) -> list[Build]:
        """Run the builds side by side, and put each one's objects where its folder was met."""
        if helm.values and all(kustomization_in(job.folder) for _, job in self._jobs):
            self.warnings.error("--helm-values is for a PATH that is a chart; give one, or leave it out")
        if not self._jobs:
            return []
        from krmkit.load.built_paths import build_all

        from .decryption import StepDecrypter
        from .listed_steps import run_listed

        builds, manifests, start = [], [], 0
        outcomes = build_all([job for _, job in self._jobs], helm, StepDecrypter(), run_listed, at_once)
        for (end, _), build in zip(self._jobs, outcomes, strict=True):
            with self.warnings.collecting():
                if isinstance(build, KrmError):
                    raise build
                self._reader.count(build.size, build.folder)
                builds.append(build)
                manifests += [*self.manifests[start:end], *build.objects]
                start = end
                self.origins |= build.origins
                self.warnings += build.warnings
        self.manifests[:start] = manifests
        return builds

    def _add_file(self, name: str, relative: str | None, key: str) -> None:
        for item in self._reader.read(name):
            if relative:
                item.path = relative
            self.manifests.append(item)
        if self._reader.is_empty(name):
            self.empty[key] = name


def _paths_read_by(builds: list[Build], steps: list[Declaration]) -> Iterator[str]:
    """Yield the folders and files of the builds, and the files that the steps' settings name."""
    for build in builds:
        yield from (build.folder, *build.files, *map(os.path.dirname, build.files))
    for step in steps:
        for leaf in step.settings.leaves() if step.settings and step.settings.has() else ():
            # A generator's entry may be KEY=FILE.
            if os.path.isfile(path := os.path.join(step.directory, leaf.text.rpartition("=")[2])):
                yield path


def _within_root(name: str, folder: str) -> str:
    """Return the name, unless it links out of the operator's root, as to a kubeconfig or another tenant's file."""
    if os.path.islink(name) and (root := tenant_root(folder)):
        root.resolve(name)
    return name

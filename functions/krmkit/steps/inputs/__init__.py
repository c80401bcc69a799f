"""Gathers what `render` and `graph` work on: manifests, steps, and what only the steps see."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject, Location, Results, parse_documents, parse_objects
from krmkit.files import MAX_INPUT_BYTES, STEPS_FILE, kustomization_in, read_bytes
from krmkit.kube.marks import generator_of
from krmkit.load.builds import Build, BuildRequest, HelmSettings
from krmkit.load.folders import CHART_FILE, IGNORE_FILE
from krmkit.load.lists import items_of_encrypted_lists
from krmkit.load.plain_folder import SUFFIXES, LeftOutFile, Subfolders, list_folder
from krmkit.load.unfetched import left_out_by_sparse_checkout
from krmkit.load.unrendered_paths import warn_of_pointers
from krmkit.model.resource import Origin
from krmkit.record import read_record
from krmkit.root import is_under, tenant_root
from krmkit.steps.engine.contract import implementation_of
from krmkit.steps.engine.declarations import is_foreign_step, is_step, read_steps
from krmkit.steps.engine.registry import API_VERSION, FUNCTIONS, PIPELINE, REPOSITORY
from krmkit.steps.engine.run import Declaration

from .built_objects import BuiltObjects

# In the key of an empty file, what comes between the build's key and the file's name.
IN_BUILD = ">"
_FUNCTION_ANNOTATIONS = ("config.kubernetes.io/function", "config.k8s.io/function")


class Inputs:
    """Reads everything, and reports every unreadable file before giving up."""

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
        """The names of the config files start at `base`."""
        self._base = base
        self.manifests: list[KubeObject] = []
        # The other documents of the `-c` files, which are never printed.
        self.context: list[KubeObject] = []
        self.steps: list[Declaration] = []
        self.repository: KubeObject | None = None
        # Each file that was read, by its real path, with the objects that it holds.
        self.files: dict[str, list[KubeObject]] = {}
        # The bytes that were read of each of those files that lies in the output folder.
        self.contents: dict[str, bytes] = {}
        # The real paths of the PATHs, or of the config files if there is no PATH. Pipes have none.
        named = [name for name in paths or config_files if name != "-" and not _is_pipe(name)]
        self.given = list(map(os.path.realpath, named))
        self.left_out: list[LeftOutFile] = []
        self.in_encrypted_lists: list[KubeObject] = []
        self._plain_folders: list[str] = []
        self._subfolders = subfolders
        # The real paths of the files that an earlier render wrote, and some of whose objects this one makes again.
        # Each has the place of every object in it.
        self.regenerated: dict[str, dict[tuple[str, ...], int]] = {}
        # The inputs that hold no manifest: a key that is the same from any working directory, and the input's name.
        self.empty: dict[str, str] = {}
        self.origins = {"<stdin>": Origin("")}
        self._skip = skip and os.path.realpath(skip)
        in_place = next((path for path in paths if os.path.isdir(path) and os.path.realpath(path) == self._skip), None)
        self.is_in_place = in_place is not None
        self._allow_empty = allow_empty
        self._budget = MAX_INPUT_BYTES
        self._problems = Results()
        # The folders to build, each with the number of manifests that come before its objects.
        self._jobs: list[tuple[int, BuildRequest]] = []
        # The generators in steps files, by the real path of the kustomization beside them.
        self._generators: dict[str, list[KubeObject]] = {
            os.path.realpath(path): [] for path in paths if os.path.isdir(path) and kustomization_in(path)
        }

        beside = [os.path.join(path, STEPS_FILE) for path in paths if os.path.isdir(path)]
        beside = [name for name in beside if os.path.lexists(name)]
        self._read_configs(config_files or [_within_root(name, os.path.dirname(name)) for name in beside])
        for name in beside:
            if os.path.realpath(name) not in self.files:
                self._problems.warning("its steps are not run, since -c was given; add it with -c", Location(file=name))
        self.marks = {step.mark for step in self.steps}
        for number, path in enumerate(paths, 1):
            with self._problems.collecting():
                self._read_path(path, f"{number}:")
        builds = self._build_all(helm or HelmSettings(), jobs)
        self.built = BuiltObjects(builds)
        filled = {build.folder for build in builds if build.objects}
        if in_place and self._read_earlier_output(in_place):
            filled.add(in_place)
        keys = {name: key for key, name in self.empty.items()}
        self.empty = {key: name for key, name in self.empty.items() if name not in filled}
        for build in builds:
            for file in _empty_files(build):
                self.empty[f"{keys[build.folder]}{IN_BUILD}{os.path.relpath(file, build.folder)}"] = file
        self._mark_decrypted(paths)
        if builds:
            self._problems += self.built.check_inputs(self.manifests)
        self.files_in_output = [path for path in self.files if self._skip and is_under(path, self._skip)]
        # The real paths of what builds read, and of the files that steps name.
        self.read_by_others = set(map(os.path.realpath, _read_by(builds, self.steps))) if skip else set()
        self.stepless = self._of_missing_steps()
        for item in self.manifests:
            with self._problems.collecting():
                _check_manifest(item)
                if not item.is_local_config and (origin := self.origins.get(item.source, Origin(item.source))).file:
                    warn_of_pointers(item, origin.file, self._skip, self._problems)
        self._problems[:] = self.built.place(self._problems)
        self._problems.raise_if_failed()
        self.warnings = self._problems

    @cached_property
    def not_checked_out(self) -> list[str]:
        """The manifest files of the plain folders that a sparse checkout leaves out."""
        files = (file for folder in self._plain_folders for file in left_out_by_sparse_checkout(folder))
        return [file for file in files if file.lower().endswith(SUFFIXES)]

    def _of_missing_steps(self) -> dict[KubeObject, str]:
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
            with self._problems.collecting():
                documents = self._read_file(name)
                if not self.files[os.path.realpath(os.path.join(self._base, name))]:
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
                        _check_context(document)
                        self.context.append(document.as_local_config())
        with self._problems.collecting():
            self.steps = [self._place_step(step) for step in read_steps(steps)]

    def _place_step(self, step: Declaration) -> Declaration:
        """Another tool's generator joins the kustomization beside it, whose namespace and patches then apply."""
        config = step.settings
        if not (self._generators and isinstance(config, KubeObject) and is_foreign_step(config)):
            return step
        generators = self._generators.get(os.path.realpath(step.directory))
        if generators is None or step.clusters or step.selectors:
            problem = "this runs after the build, so no kustomization's namespace, prefix or patch reaches its objects"
            self._problems.warning(f"{problem}; list it under generators, or write it as {step.function.kind}", config)
            return step
        generators.append(config)
        # It still decrypts the items of the list.
        return replace(step, spec=implementation_of(step.function).spec())

    def _read_path(self, path: str, key: str) -> None:
        """What is built counts as empty until its build is done."""
        if path == "-":
            piped = self._parse(sys.stdin.buffer.read(self._budget + 1) if sys.stdin else b"", "<stdin>")
            if not piped and not self._allow_empty:
                # Going on would have the cluster, or the output folder, pruned.
                raise KrmError("stdin holds no object; check the command that feeds it, or leave out -")
            self.manifests += piped
            self.empty |= {} if piped else {key: "<stdin>"}
        elif not os.path.isdir(path):
            self._add_file(path, None if _is_pipe(path) else os.path.basename(path), key)
        elif kustomization_in(path) or os.path.isfile(os.path.join(path, CHART_FILE)):
            self._plan_build(BuildRequest(path, False, self._generators.pop(os.path.realpath(path), ())), path)
            self.empty[key] = path
        else:
            steps = os.path.join(path, STEPS_FILE)
            listing = list_folder(path, self._skip, self._problems, self._subfolders)
            names = [name for name in listing.entries if name != steps]
            self._plain_folders.append(path)
            self.left_out += [file for file in listing.left_out if file.path != steps]
            for name in () if self._allow_empty else listing.unfetched:
                problem = "this submodule is not fetched, so its manifests would be left out"
                self._problems.error(f"{problem}; fetch it, or list it in {IGNORE_FILE}", Location(file=name))
            for name in names:
                relative = os.path.relpath(name, path)
                with self._problems.collecting():
                    if os.path.isdir(name):
                        self._plan_build(BuildRequest(name, True, ()), path)
                        self.empty[key + relative] = name
                    else:
                        self._add_file(_within_root(name, path), relative, key + relative)
            if not names:
                self.empty[key + STEPS_FILE * os.path.exists(steps)] = path

    def _read_earlier_output(self, folder: str) -> bool:
        """Whether any of it is input."""
        from .earlier_output import earlier_files

        before = len(self.manifests)
        for name, objects, inputs in earlier_files(folder, self._read_file, self.manifests, self.marks, self._problems):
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

    def _mark_decrypted(self, paths: list[str]) -> None:
        """What an earlier render wrote in plaintext is still decrypted data."""
        decrypted = {
            os.path.realpath(os.path.join(path, name))
            for path in filter(os.path.isdir, paths)
            for name, versions in read_record(path).files.items()
            if any(version.is_decrypted for version in versions)
        }
        for item in self.manifests if decrypted else ():
            item.sensitive |= os.path.realpath(self.origins.get(item.source, Origin(item.source)).file) in decrypted

    def _plan_build(self, job: BuildRequest, path: str) -> None:
        """`path` is the PATH in which the folder was found."""
        if os.path.realpath(path) == self._skip:
            what = "a kustomization" if kustomization_in(job.folder) else "a chart"
            raise KrmError(f"{what} cannot be rendered in place; write to another folder", Location(file=job.folder))
        steps = os.path.join(job.folder, STEPS_FILE)
        if job.is_subfolder and os.path.exists(steps) and os.path.realpath(steps) not in self.files:
            self._problems.warning("its steps are not run from a subfolder; add it with -c", Location(file=steps))
        self._jobs.append((len(self.manifests), job))

    def _build_all(self, helm: HelmSettings, at_once: int | None) -> list[Build]:
        """Run the builds side by side, and put each one's objects where its folder was met."""
        if helm.values and all(kustomization_in(job.folder) for _, job in self._jobs):
            self._problems.error("--helm-values is for a PATH that is a chart; give one, or leave it out")
        if not self._jobs:
            return []
        from krmkit.load.built_paths import build_all

        from .decryption import StepDecrypter

        builds, manifests, start = [], [], 0
        outcomes = build_all([job for _, job in self._jobs], helm, StepDecrypter(), at_once)
        for (end, _), build in zip(self._jobs, outcomes, strict=True):
            with self._problems.collecting():
                if isinstance(build, KrmError):
                    raise build
                self._spend(build.size, build.folder)
                builds.append(build)
                manifests += [*self.manifests[start:end], *build.objects]
                start = end
                self.origins |= build.origins
                self._problems += build.warnings
        self.manifests[:start] = manifests
        return builds

    def _add_file(self, name: str, relative: str | None, key: str) -> None:
        for item in self._read_file(name):
            if relative:
                item.path = relative
            self.manifests.append(item)
        if not self.files[os.path.realpath(name)]:
            self.empty[key] = name

    def _read_file(self, name: str) -> list[KubeObject]:
        """Nothing, if the file has been read already, as a config or through another PATH."""
        real = os.path.realpath(path := os.path.normpath(os.path.join(self._base, name)) if self._base else name)
        if real in self.files:
            return []
        if _is_pipe(path):
            with open(path, "rb") as pipe:
                data = pipe.read(self._budget + 1)
        else:
            data = read_bytes(path)
        self.files[real] = self._parse(data, name)
        if self._skip and is_under(real, self._skip):
            self.contents[real] = data
        return self.files[real]

    def _parse(self, data: bytes, source: str) -> list[KubeObject]:
        self._spend(len(data), source)
        objects = parse_objects(data, source=source)
        self.in_encrypted_lists += items_of_encrypted_lists(objects, data, source)
        return objects

    def _spend(self, size: int, source: str) -> None:
        self._budget -= size
        if self._budget < 0:
            self._budget = 0
            raise KrmError(f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB", Location(file=source))


def _empty_files(build: Build) -> Iterator[str]:
    """The resources and values files of a build that hold nothing."""
    filled = {origin.file for origin in build.origins.values()}
    for file, role in build.files.items():
        if role in ("resource", "values") and file not in filled:
            with suppress(KrmError):
                if not any(document.get() for document in parse_documents(read_bytes(file))):
                    yield file


def _read_by(builds: list[Build], steps: list[Declaration]) -> Iterator[str]:
    """Yield the folders and files of the builds, and the files that the steps' settings name."""
    for build in builds:
        yield from (build.folder, *build.files, *map(os.path.dirname, build.files))
    for step in steps:
        for leaf in step.settings.leaves() if step.settings and step.settings.has() else ():
            # A generator's entry may be KEY=FILE.
            if os.path.isfile(path := os.path.join(step.directory, leaf.text.rpartition("=")[2])):
                yield path


def _is_pipe(name: str) -> bool:
    """The shell's `<(command)`, whose name is no name for a file."""
    return name.startswith(("/dev/fd/", "/proc/self/fd/")) or name == "/dev/stdin"


def _within_root(name: str, folder: str) -> str:
    """Where the operator bounds a repository, a link in it must not print a kubeconfig or another tenant's file."""
    if os.path.islink(name) and (root := tenant_root(folder)):
        root.resolve(name)
    return name


def _check_manifest(item: KubeObject) -> None:
    if not item.kind or not item.api_version:
        missing = "apiVersion" if item.kind else "kind"
        raise KrmError(f"not a Kubernetes object: it has no {missing}; move it out, or pass it with -c", item)
    if item.kind == "ResourceList" and item.group == "config.kubernetes.io":
        raise KrmError("render takes plain manifests; send a ResourceList to plain `krmkit`", item)
    if item.kind.endswith("List") and item.has("items") and not item.name:
        raise KrmError("the steps cannot see into this list; give each item its kind, or a document of its own", item)
    if is_step(item) and not item.is_local_config:
        raise KrmError(f"a step among the manifests is never run; move it to {STEPS_FILE} or a -c file", item)


def _check_context(document: KubeObject) -> None:
    """A step with a mistyped apiVersion would be taken for context, and silently not run."""
    if not document.kind and any(key.lower() in ("kind", "apiversion") for key in document.keys()):
        raise KrmError("this document has no kind; check the spelling of apiVersion and kind", document)
    if document.api_version == "builtin" or any(map(document.annotation, _FUNCTION_ANNOTATIONS)):
        problem = "this is the config of another function, which krmkit does not run"
        raise KrmError(f"{problem}; run that with kustomize or kpt, and remove it here", document)
    ours = document.kind.lower() in (row.kind.lower() for row in FUNCTIONS) or (
        document.kind == PIPELINE and not document.group
    )
    if ours or "krmkit" in document.api_version.lower():
        raise KrmError(f"expected {API_VERSION}", document.at("apiVersion"))

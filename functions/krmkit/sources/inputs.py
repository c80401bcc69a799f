"""Gathers what `render` and `graph` work on: manifests, steps, and what only the steps see."""

import os
import sys
from collections.abc import Iterator

from krm_sdk import KrmError, KubeObject, Location, Results, parse_objects
from krmkit.engine.declarations import is_foreign_step, is_step, read_steps
from krmkit.engine.registry import API_VERSION, FUNCTIONS, PIPELINE
from krmkit.engine.run import Origin
from krmkit.engine.step import Declaration
from krmkit.files import KUSTOMIZATIONS, MAX_INPUT_BYTES, kustomization_in, read_bytes
from krmkit.record import recorded_files

STEPS_FILE = "krmkit.yaml"
_SUFFIXES = (".yaml", ".yml", ".json")


class Inputs:
    """Reads everything, and reports every unreadable file before giving up."""

    def __init__(self, paths: list[str], config_files: list[str], *, skip: str | None = None) -> None:
        self.manifests: list[KubeObject] = []
        # The other documents of the `-c` files, which are never printed.
        self.context: list[KubeObject] = []
        self.steps: list[Declaration] = []
        self.kustomizations: list[str] = []
        # Each file that was read, by its real path, with the objects that it holds.
        self.files: dict[str, list[KubeObject]] = {}
        self.origins = {"<stdin>": Origin("")}
        self._skip = skip and os.path.realpath(skip)
        self._budget = MAX_INPUT_BYTES
        self._problems = Results()

        beside = [os.path.join(path, STEPS_FILE) for path in paths if os.path.isdir(path)]
        beside = [name for name in beside if os.path.lexists(name)]
        self._read_configs(config_files or [_within_root(name, os.path.dirname(name)) for name in beside])
        for name in beside:
            if os.path.realpath(name) not in self.files:
                self._problems.warning("its steps are not run, since -c was given; add it with -c", Location(file=name))
        for path in paths:
            with self._problems.collecting():
                self._read_path(path)
        for item in self.manifests:
            with self._problems.collecting():
                _check_manifest(item)
        self._problems.raise_if_failed()
        self.warnings = self._problems

    def _read_configs(self, names: list[str]) -> None:
        steps = []
        for name in names:
            with self._problems.collecting():
                documents = self._read_file(name)
                if not self.files[os.path.realpath(name)]:
                    # What a failed export leaves. Going on would print the manifests unrendered.
                    raise KrmError("this config file is empty; put steps in it, or remove it", Location(file=name))
                for document in documents:
                    if is_step(document) or is_foreign_step(document):
                        steps.append((document, os.path.dirname(name)))
                    else:
                        _check_context(document)
                        self.context.append(document.as_local_config())
        with self._problems.collecting():
            self.steps = read_steps(steps)

    def _read_path(self, path: str) -> None:
        if path == "-":
            piped = self._parse(sys.stdin.buffer.read(self._budget + 1) if sys.stdin else b"", "<stdin>")
            if not piped:
                # Going on would have the cluster, or the output folder, pruned.
                raise KrmError("stdin holds no object; check the command that feeds it, or leave out -")
            self.manifests += piped
        elif not os.path.isdir(path):
            self._add_file(path, os.path.basename(path))
        elif kustomization_in(path):
            self._build(path)
        else:
            for name in list(self._walk(path, path)):
                with self._problems.collecting():
                    self._add_file(_within_root(name, path), os.path.relpath(name, path))

    def _walk(self, folder: str, root: str, rendered: frozenset[str] = frozenset()) -> Iterator[str]:
        """Leaves out what an earlier render wrote further down or in place, which may be one cluster's secrets."""
        if folder != root or os.path.realpath(root) == self._skip:
            rendered |= {os.path.join(folder, name) for name in recorded_files(folder)}
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.path in rendered or os.path.realpath(entry.path) == self._skip:
                continue
            if entry.is_dir() and entry.is_symlink():
                self._problems.error("a link to a folder is not followed; give it as a PATH", Location(file=entry.path))
            elif entry.is_dir():
                yield from self._walk(entry.path, root, rendered)
            elif entry.name in KUSTOMIZATIONS:
                # Its patches are no manifests, and a base beside its overlay would come out twice.
                problem = "this folder has a kustomization; give it as a PATH, or list it in one further up"
                raise KrmError(problem, Location(file=folder))
            elif entry.name.lower().endswith(_SUFFIXES) and (entry.name, folder) != (STEPS_FILE, root):
                yield entry.path

    def _build(self, folder: str) -> None:
        if os.path.realpath(folder) == self._skip:
            raise KrmError(
                "a kustomization cannot be rendered in place; write to another folder", Location(file=folder)
            )
        self.kustomizations.append(folder)
        from .builds import Options
        from .kustomize import build_kustomization

        build = build_kustomization([folder], Options(fetches=True, decrypts=True))
        self.origins |= build.origins
        self.manifests += build.objects
        self._problems += build.warnings

    def _add_file(self, name: str, relative: str) -> None:
        for item in self._read_file(name):
            item.path = relative
            self.manifests.append(item)

    def _read_file(self, name: str) -> list[KubeObject]:
        """Nothing, if the file has been read already, as a config or through another PATH."""
        real = os.path.realpath(name)
        if real in self.files:
            return []
        if name.startswith("/dev/fd/") or name == "/dev/stdin":
            # The shell's `<(command)`.
            with open(name, "rb") as pipe:
                data = pipe.read(self._budget + 1)
        else:
            data = read_bytes(name)
        self.files[real] = self._parse(data, name)
        return self.files[real]

    def _parse(self, data: bytes, source: str) -> list[KubeObject]:
        self._budget -= len(data)
        if self._budget < 0:
            self._budget = 0
            raise KrmError(f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB", Location(file=source))
        return parse_objects(data, source=source)


def _within_root(name: str, folder: str) -> str:
    """Where the operator bounds a repository, a link in it must not print a kubeconfig or another tenant's file."""
    if (os.environ.get("KRMKIT_ROOT") or os.environ.get("KRMKIT_SOPS_POLICY")) and os.path.islink(name):
        from krmkit.root import Root

        Root(folder).resolve(name)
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
    ours = document.kind.lower() in (row.kind.lower() for row in FUNCTIONS) or (
        document.kind == PIPELINE and not document.group
    )
    if ours or "krmkit" in document.api_version.lower():
        raise KrmError(f"expected {API_VERSION}", document.at("apiVersion"))

"""Lists a repository's files, and scans them for what no build would lead to."""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from shutil import which

from krm_sdk import KrmError, KubeObject, Location, Result, View, parse_documents, parse_objects
from krmkit.definitions import is_definition, looks_like_definition
from krmkit.definitions.files import is_talos_config, template_definitions
from krmkit.definitions.parts import is_template_file
from krmkit.files import KUSTOMIZATIONS, read_bytes
from krmkit.globs import is_selected
from krmkit.kube import ARGO, FLUX_BOOTSTRAP, FLUX_KUSTOMIZE, FLUX_SOURCES
from krmkit.model.gap import Gap
from krmkit.root import Root, is_under

from .builds import FetchChart, RunSteps
from .ignore_patterns import IGNORE_FILE
from .kustomize.graph import KustomizationGraph
from .programs import run_git

FLUX_OPERATOR = "fluxcd.controlplane.io"
SYNC_FILE = "gotk-sync.yaml"
# In `Checkout.source_folders`, what comes before the name of an OCI artifact.
PUSHED = "pushed as "
# Nothing that declares a unit or a cluster is larger.
_MAX_BYTES = 4 * 2**20
_EXAMPLE = re.compile(
    r"(?i)(?<![a-z])(?:examples?|samples?|templates?|skeleton|archived?|backup|old|deprecated|retired)(?![a-z])"
    r"|(?<![^/])(?:docs?|documentation|tests?|testdata|fixtures|e2e|demos?|tutorials?)(?=/|$)"
)
_SHELVED = re.compile(
    r"(?i)(?:^|/)[._]*(?:archives?|archived|attic|deprecated|retired|(?:[^/]*[-_])?(?:skeleton|template|tmpl)s?)/"
    r"|^[._]*(?:examples?|samples?|docs?|testdata|fixtures|old|backups?)/"
)


def declares_unit(item: KubeObject) -> bool:
    return item.is_kind("Kustomization", group=FLUX_KUSTOMIZE) or (
        item.kind in ("Application", "ApplicationSet") and item.group == ARGO
    )


def is_within(path: str, folder: str) -> bool:
    return folder == os.curdir or is_under(path, folder)


def normal_path(path: str | None) -> str:
    """Return a path from the root, whether it is written `./a`, `/a` or `a/`."""
    return os.path.normpath((path or ".").lstrip("/") or ".")


def normal_url(url: str) -> str:
    """Return a URL's host and path, which are the same over HTTPS and SSH."""
    bare = re.sub(r"^(\w+://)?([^@/]+@)?", "", url.strip().lower())
    return re.sub(r":(\d+/|/)?", "/", bare, count=1).rstrip("/").removesuffix(".git") or url.strip()


def url_of(source: KubeObject) -> str:
    return normal_url(str(source.get("spec", "url", default="")))


def revision_of(source: View) -> str:
    """Return the revision that a Flux source, or an Application's source, asks for."""
    return source.get_text("targetRevision") or "".join(leaf.text for leaf in source.leaves("spec", "ref"))


def is_example(path: str, entries: Iterable[str] = ()) -> bool:
    """Return whether a path marks a file as an example, a fixture or an archive, by a word that no entry has."""
    used = {word for entry in entries for word in _EXAMPLE.findall(entry)}
    return not used.issuperset(_EXAMPLE.findall(path))


def is_shelved(path: str) -> bool:
    """Return whether a file lies in an archive, a skeleton, a template or the examples, where no cluster starts."""
    return bool(_SHELVED.search(path))


def committed_root(folder: str) -> Root:
    """Return the root of a work tree, without what git ignores."""
    root = Root.of_repository(folder)
    root.ignored = _ignored_in(root, "")
    return root


class Checkout:
    def __init__(self, folder: str, remotes: set[str] | None = None, exclude: Sequence[str] = ()) -> None:
        """Scan a folder. `remotes` are for a copy, which has none of its own and holds nothing that git ignores."""
        self.root = root = committed_root(folder) if remotes is None else Root.of_repository(folder)
        self.exclude = exclude
        # Fetches remote charts, if the user has allowed that.
        self.fetch_chart: FetchChart | None = None
        # How much text its charts have rendered so far.
        self.rendered_bytes = 0
        self.run_steps: RunSteps | None = None
        # What could not be read, by its path or name.
        self.gaps: dict[str, Gap] = {}
        self.remotes = set(map(normal_url, _remotes(root))) if remotes is None else remotes
        self._ignored = root.ignored = root.ignored or set()
        self.lacks_git = root.has(".git") and not which("git")
        if self.lacks_git:
            self.note_gap(".gitignore", "git is not on PATH, so the files that it ignores were not passed over")
        # Each link to a folder of the repository, with that folder.
        self.folder_links: dict[str, str] = {}
        self.files = list(self._walk(""))
        # The files that the config does not exclude, and those among them that hold a Kubernetes object.
        self.searched = [path for path in self.files if not is_selected(path, exclude)]
        self.manifests: set[str] = set()
        # The folders at which a source's paths start, by its name or URL, where that is more than a git remote says.
        self.source_folders: dict[str, list[str]] = {}
        # The names and URLs whose folders were asked for.
        self.asked_sources: set[str] = set()
        # The files of each of `root.sources`.
        self.other_files: dict[str, list[str]] = {}
        # As they are written, before any build.
        self.declarations: list[KubeObject] = []
        # By kind and name.
        self.flux_sources: dict[tuple[str, str], list[KubeObject]] = {}
        # For each of those, the URL of the first one in each file and below each folder.
        self._urls_below: dict[tuple[str, str], dict[str, str]] = {}
        # The settings of each FluxInstance that has a `sync`.
        self.instances: list[View] = []
        # Every document of each file that holds a cluster definition.
        self.definition_files: dict[str, list[KubeObject]] = {}
        self.unreadable: dict[str, Result] = {}
        # The syntax error of each file that looks like a cluster definition.
        self.broken_definitions: list[Result] = []
        # The text of each template, or file that does not parse, which may declare units.
        self.unparsed: dict[str, str] = {}
        # The templates of Talos configs whose literal parts make no definition.
        self.unread_definitions: list[str] = []
        self.patches_decryption = False
        charts = tuple(path.removesuffix("Chart.yaml") + "templates/" for path in self.files if _is_chart(path))
        for path in self.searched:
            is_yaml = path.lower().endswith((".yaml", ".yml", ".json"))
            if not (is_yaml or is_template_file(path)) or "/." in "/" + path:
                continue
            if os.path.getsize(root.absolute(path)) > _MAX_BYTES:
                continue
            if is_yaml:
                self._scan(path, is_template=path.startswith(charts))
            elif not path.startswith(charts):
                self._scan_template(path, self.read(path))
        self.syncs = [instance.at("sync") for instance in self.instances]
        # The sources that stand for this repository, whether or not it holds them.
        self.own_source_names = {FLUX_BOOTSTRAP, *(sync.get_text("name") or FLUX_BOOTSTRAP for sync in self.syncs)}

    @cached_property
    def visible_folders(self) -> list[str]:
        """The folders that hold a file at any depth, without hidden ones, in order."""
        folders = {file.rsplit("/", up)[0] for file in self.files for up in range(1, file.count("/") + 1)}
        return sorted(path for path in folders if "/." not in "/" + path)

    @cached_property
    def ignore_files(self) -> list[str]:
        """The `.sourceignore` files of the repository, and of the checkouts that the user has named."""
        files = [path for path in self.files if os.path.basename(path) == IGNORE_FILE]
        for root in self.root.sources.values():
            found = (f"{folder}/{IGNORE_FILE}" for folder, _, names in os.walk(root.path) if IGNORE_FILE in names)
            files += [os.path.relpath(path, root.base) for path in found if not root.hides(path)]
        return list(dict.fromkeys(files))

    @cached_property
    def source_revisions(self) -> dict[tuple[str, str], set[tuple[str, str]]]:
        """The distinct URLs and revisions of the Flux sources of each kind and name."""
        return {key: {(url_of(one), revision_of(one)) for one in same} for key, same in self.flux_sources.items()}

    @cached_property
    def graph(self) -> KustomizationGraph:
        return KustomizationGraph(self.root, self.searched)

    def note_gap(self, path: str, why: str) -> None:
        self.gaps[path] = Gap(what=path, why=why, at=Location(file=path))

    def read(self, path: str) -> bytes:
        return self.root.read(path, Location(file=path))

    def urls_of(self, kind: str, name: str) -> set[str]:
        return {url for url, _ in self.source_revisions.get((kind, name), ())}

    def source_of(self, kustomization: KubeObject) -> tuple[str, str, str]:
        """Return the kind, name and URL of a Kustomization's source as it is written. The URL may be empty."""
        kind, name = (kustomization.get_text("spec", "sourceRef", key) or "" for key in ("kind", "name"))
        return kind, name, self.source_url(kind, name, kustomization.source)

    def source_url(self, kind: str, name: str, user: str) -> str:
        """Return the URL of the source, or of the FluxInstance's `sync`, that is written nearest to the file `user`."""
        if (kind, name) not in self._urls_below:
            written: list[View] = [source.at("spec") for source in self.flux_sources.get((kind, name), ())]
            written = written or [sync for sync in self.syncs if (sync.get_text("name") or FLUX_BOOTSTRAP) == name]
            urls = [(source.location.file, normal_url(source.get_text("url") or "")) for source in reversed(written)]
            self._urls_below[kind, name] = {path: url for file, url in urls for path in _paths_up_from(file)}
        below = self._urls_below[kind, name]
        return next((below[path] for path in _paths_up_from(user) if path in below), "")

    def source_folder(self, kind: str, name: str, url: str, user: str = "") -> str | None:
        """Return the folder at which a source's paths start, if that was stated or found.

        Of several, it is the nearest around `user`, the file that refers to the source.
        """
        keys = [name, url, PUSHED + url.rpartition("/")[2] if kind == "OCIRepository" else ""]
        self.asked_sources.update(keys)
        folders = next((self.source_folders[key] for key in keys if key in self.source_folders), [])
        return max(folders, key=lambda folder: (is_within(user, folder), len(folder)), default=None)

    def has_file(self, path: str) -> bool:
        return self.below(path) == [path]

    def below(self, folder: str) -> list[str]:
        """Return the files in a folder, at any depth."""
        parts = [] if folder == os.curdir else folder.split("/")

        def lead(path: str) -> list[str]:
            return path.split("/")[: len(parts)]

        files = next((files for top, files in self.other_files.items() if is_under(folder, top)), self.files)
        return files[bisect_left(files, parts, key=lead) : bisect_right(files, parts, key=lead)]

    def _walk(self, folder: str) -> Iterator[str]:
        """Yield the files that git would commit, sorted by the parts of their paths."""
        for entry in sorted(os.scandir(self.root.absolute(folder)), key=lambda entry: entry.name):
            path = os.path.join(folder, entry.name)
            if entry.name == ".git" or path in self._ignored:
                continue
            if entry.is_symlink() and not self.root.contains(path):
                self.note_gap(path, "it is a link out of the repository")
            elif os.path.exists(entry.path) and not os.access(entry.path, os.R_OK):
                self.note_gap(path, "it may not be read")
            elif entry.is_dir(follow_symlinks=False):
                # A submodule has ignore rules of its own.
                self._ignored |= _ignored_in(self.root, path) if self.root.has(f"{path}/.git") else set()
                yield from self._walk(path)
            elif os.path.isdir(entry.path):
                self.folder_links[path] = self.root.real_name(path)
            elif os.path.isfile(entry.path):
                yield path

    def _scan_template(self, path: str, data: bytes) -> None:
        if items := template_definitions(data, path):
            self.definition_files[path] = items
        elif is_talos_config(data):
            self.unread_definitions.append(path)

    def _scan(self, path: str, *, is_template: bool) -> None:
        data = read_bytes(self.root.absolute(path))
        if b"kustomize.toolkit.fluxcd.io/" in data or b"argoproj.io/" in data:
            self.unparsed[path] = data.decode(errors="replace")
        if is_template:
            return
        self.patches_decryption |= b"/spec/decryption" in data
        try:
            items = parse_objects(data, source=path)
        except KrmError:
            # Ansible's lists and other tools' templates lie beside the manifests.
            try:
                parse_documents(data, source=path)
            except KrmError as error:
                if looks_like_definition(path, data):
                    self.broken_definitions.append(error.results[0])
                else:
                    self._scan_template(path, data)
                if not re.search(rb"\{[{%]", data) and not path.endswith(".json"):
                    self.unreadable[path] = error.results[0]
            return
        self.unparsed.pop(path, None)
        for item in items:
            with suppress(KrmError):
                if item.api_version and item.kind and item.name and os.path.basename(path) not in KUSTOMIZATIONS:
                    self.manifests.add(path)
                if declares_unit(item):
                    self.declarations.append(item)
                elif item.kind.endswith("Repository") and item.group == FLUX_SOURCES:
                    self.flux_sources.setdefault((item.kind, item.name), []).append(item)
                elif is_definition(item):
                    self.definition_files[path] = items
                elif item.may_contain("sync"):
                    self.instances += _flux_instances(item)


def _paths_up_from(path: str) -> list[str]:
    """Return the path and each folder above it, the nearest first. The root is empty."""
    return [*(path.rsplit("/", up)[0] for up in range(path.count("/") + 1)), ""]


def _is_chart(path: str) -> bool:
    return os.path.basename(path) == "Chart.yaml"


def _flux_instances(item: KubeObject) -> list[View]:
    """Return the spec of each FluxInstance with a `sync`, in an object or in its chart's values."""
    if item.is_kind("FluxInstance", group=FLUX_OPERATOR):
        places = [item.at("spec")]
    elif item.may_contain("instance"):
        places = [item.at("spec", "values", "instance"), item.at("instance")]
    else:
        return []
    with_path = (place for place in places if place.is_map("sync") and place.has("sync", "path"))
    return [place for place in with_path if place.get_str("sync", "url") or place.has("sync", "kind")]


def _ignored_in(root: Root, folder: str) -> set[str]:
    """Return the files and folders of one work tree that git ignores."""
    listed = _git(root.absolute(folder), "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return {os.path.join(folder, path.rstrip("/")) for path in listed}


def _remotes(root: Root) -> list[str]:
    """Return the URLs of git's remotes. A subfolder of a work tree has none, as its paths are not the remote's."""
    return _git(root.path, "config", "-z", "--get-regexp", r"^remote\..*\.url$", part=1) if root.has(".git") else []


def _git(folder: str, *arguments: str, part: int = 0) -> list[str]:
    """Return the records that git prints, or one line of each. Return none without a work tree, or without git."""
    try:
        output = run_git(folder, *arguments).output
    except KrmError:
        return []
    return [record.split("\n", part)[-1] for record in os.fsdecode(output).split("\0") if record]

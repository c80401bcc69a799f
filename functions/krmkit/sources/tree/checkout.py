"""One pass over the repository, which is the working directory, for what no build would lead to."""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from krm_sdk import KrmError, KubeObject, View, parse_documents, parse_objects
from krmkit.cluster import is_definition
from krmkit.files import read_bytes
from krmkit.kube import ARGO, FLUX_BOOTSTRAP, FLUX_KUSTOMIZE, FLUX_SOURCES
from krmkit.root import is_under

from ..programs import run_program

FLUX_OPERATOR = "fluxcd.controlplane.io"
# Nothing that declares a unit or a cluster is larger.
_MAX_BYTES = 4 * 2**20


def declares_unit(item: KubeObject) -> bool:
    return item.is_kind("Kustomization", group=FLUX_KUSTOMIZE) or (
        item.kind in ("Application", "ApplicationSet") and item.group == ARGO
    )


def is_within(path: str, folder: str) -> bool:
    return folder == os.curdir or is_under(path, folder)


def normal_path(path: str | None) -> str:
    """From the root, whether it is written `./a`, `/a` or `a/`."""
    return os.path.normpath((path or ".").lstrip("/") or ".")


def normal_url(url: str) -> str:
    """Host and path, which are the same over HTTPS and SSH."""
    bare = re.sub(r"^(\w+://)?([^@/]+@)?", "", url.strip().lower())
    return re.sub(r":(\d+/|/)?", "/", bare, count=1).rstrip("/").removesuffix(".git")


class Checkout:
    def __init__(self, remotes: set[str] | None = None) -> None:
        """`remotes` are for a copy, which has none of its own."""
        # What could not be read, and why.
        self.gaps: dict[str, str] = {}
        self.remotes = remotes or set(map(normal_url, _remotes()))
        ignored = _git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        self._ignored = {path.rstrip("/") for path in ignored}
        # Each link to a folder of the repository, with that folder.
        self.folder_links: dict[str, str] = {}
        self.files = list(self._walk(""))
        # As they are written, before any build.
        self.declarations: list[KubeObject] = []
        self.flux_sources: list[KubeObject] = []
        # The settings of each FluxInstance that has a `sync`.
        self.instances: list[View] = []
        # Every document of each file that holds a cluster definition.
        self.definition_files: dict[str, list[KubeObject]] = {}
        self.unreadable: dict[str, str] = {}
        self.has_argo_plugin = self.patches_decryption = False
        charts = tuple(path.removesuffix("Chart.yaml") + "templates/" for path in self.files if _is_chart(path))
        for path in self.files:
            is_yaml = path.lower().endswith((".yaml", ".yml", ".json"))
            if is_yaml and "/." not in "/" + path and not path.startswith(charts):
                self._scan(path)
        self.syncs = [instance.at("sync") for instance in self.instances]
        # The sources that stand for this repository, whether or not it holds them.
        self.own_source_names = {FLUX_BOOTSTRAP, *(sync.get_text("name") or FLUX_BOOTSTRAP for sync in self.syncs)}

    @cached_property
    def visible_folders(self) -> list[str]:
        """Those that hold a file at any depth, in order."""
        folders = {file.rsplit("/", up)[0] for file in self.files for up in range(1, file.count("/") + 1)}
        return sorted(path for path in folders if "/." not in "/" + path)

    def has_file(self, path: str) -> bool:
        return self.below(path) == [path]

    def below(self, folder: str) -> list[str]:
        """The files in a folder, at any depth. The walk leaves them sorted by the parts of their paths."""
        parts = [] if folder == os.curdir else folder.split("/")

        def lead(path: str) -> list[str]:
            return path.split("/")[: len(parts)]

        return self.files[bisect_left(self.files, parts, key=lead) : bisect_right(self.files, parts, key=lead)]

    def _walk(self, folder: str) -> Iterator[str]:
        """Leaves out what git ignores, such as a developer's own key."""
        for entry in sorted(os.scandir(folder or "."), key=lambda entry: entry.name):
            path = os.path.join(folder, entry.name)
            if entry.name == ".git" or path in self._ignored:
                continue
            if entry.is_symlink() and not is_within(os.path.realpath(path), os.getcwd()):
                self.gaps[path] = "it is a link out of the repository"
            elif os.path.exists(path) and not os.access(path, os.R_OK):
                self.gaps[path] = "it may not be read"
            elif entry.is_dir(follow_symlinks=False):
                yield from self._walk(path)
            elif os.path.isdir(path):
                self.folder_links[path] = os.path.relpath(os.path.realpath(path))
            elif os.path.isfile(path):
                yield path

    def _scan(self, path: str) -> None:
        if os.path.getsize(path) > _MAX_BYTES:
            return
        data = read_bytes(path)
        self.has_argo_plugin |= b"ConfigManagementPlugin" in data
        self.patches_decryption |= b"/spec/decryption" in data
        try:
            items = parse_objects(data, source=path)
        except KrmError:
            # Ansible's lists and other tools' templates lie beside the manifests.
            try:
                parse_documents(data)
            except KrmError as error:
                if not re.search(rb"\{[{%]", data) and not path.endswith(".json"):
                    self.unreadable[path] = f"line {error.results[0].location.line}: {error.results[0].message}"
            return
        for item in items:
            with suppress(KrmError):
                if declares_unit(item):
                    self.declarations.append(item)
                elif item.kind.endswith("Repository") and item.group == FLUX_SOURCES:
                    self.flux_sources.append(item)
                elif is_definition(item):
                    self.definition_files[path] = items
                elif item.may_contain("sync"):
                    self.instances += _flux_instances(item)


def _is_chart(path: str) -> bool:
    return os.path.basename(path) == "Chart.yaml"


def _flux_instances(item: KubeObject) -> list[View]:
    """The spec of a FluxInstance, which is often in the values of its chart."""
    if item.is_kind("FluxInstance", group=FLUX_OPERATOR):
        places = [item.at("spec")]
    elif item.may_contain("instance"):
        places = [item.at("spec", "values", "instance"), item.at("instance")]
    else:
        return []
    return [
        place for place in places if place.is_map("sync") and place.get_str("sync", "url") and place.has("sync", "path")
    ]


def _remotes() -> list[str]:
    """A folder inside a work tree has none: its paths are not those that the remote has."""
    return _git("config", "-z", "--get-regexp", r"^remote\..*\.url$", part=1) if os.path.lexists(".git") else []


def _git(*arguments: str, part: int = 0) -> list[str]:
    """The records that git prints, or one line of each. Nothing where this is no work tree, or there is no git."""
    try:
        done = run_program(["git", "-c", "core.fsmonitor=false", "-c", "safe.directory=*", *arguments])
    except KrmError:
        return []
    return [record.split("\n", part)[-1] for record in os.fsdecode(done.output).split("\0") if record]

"""An earlier revision, in a temporary folder. The work tree, the index and the hooks are left alone."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from filecmp import cmp
from functools import cached_property

from krm_sdk import KrmError, Location
from krmkit.files import KUSTOMIZATIONS

from .checkout import Checkout, is_within
from .planned_units import Contents
from .programs import find_program, run_git

_LINK, _SUBMODULE = "120000", "160000"
# No manager reads a larger file, which is left empty.
_LARGEST = 32 * 2**20
_FILES_PER_CALL = 2000


def resolve_revision(folder: str, revision: str) -> str:
    """Return the commit that a revision names."""
    find_program("git")
    shallow = run_git(folder, "rev-parse", "--is-shallow-repository")
    if shallow.status:
        raise KrmError(f"this is no git work tree, so it has no revision {revision}", Location(file=folder))
    found = run_git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if found.status == 0 and not found.output.startswith(b"^"):
        return found.output.decode().strip()
    if shallow.output.strip() == b"true":
        advice = "run `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`"
        raise KrmError(
            f"this shallow clone lacks {revision}", advice=f"{advice}, or give actions/checkout `fetch-depth: 0`"
        )
    raise KrmError(f"git knows no commit {revision}", advice="correct the name, or run `git fetch`")


def path_in_work_tree(folder: str) -> str:
    """Return the folder's path from the root of its git work tree, with a final slash. Empty if there is none."""
    try:
        return os.fsdecode(run_git(folder, "rev-parse", "--show-prefix").output).removesuffix("\n")
    except KrmError:
        return ""


@contextmanager
def checked_out(folder: str, commit: str) -> Iterator[str]:
    """Yield a temporary folder that holds what this folder held at the commit, as git stores it."""
    with tempfile.TemporaryDirectory(prefix="krmkit-") as scratch:
        _write_tree(folder, commit, top := os.path.realpath(scratch))
        yield top


def _write_tree(folder: str, commit: str, target: str) -> None:
    # `git archive` would leave out and rewrite what .gitattributes says, and a checkout would run filters.
    records = os.fsdecode(_git(folder, "ls-tree", "-r", "-z", "--long", commit)).split("\0")[:-1]
    entries = [(*record.partition("\t")[0].split(), record.partition("\t")[2]) for record in records]
    # Links come last, so that nothing is written through one.
    entries = sorted(
        (one for one in entries if not {"..", ".git", ""} & set(one[4].split("/"))), key=lambda one: one[0]
    )
    blobs = _read_blobs(
        folder, [(id, int(size)) for _, kind, id, size, _ in entries if kind == "blob" and size.isdigit()]
    )
    for mode, _, id, size, path in entries:
        place = os.path.join(target, path)
        if os.path.realpath(parent := os.path.dirname(place)) != parent:
            raise KrmError(f"{commit} has a link and a folder of one name, above {path}")
        os.makedirs(place if mode == _SUBMODULE else parent, exist_ok=True)
        if mode == _SUBMODULE:
            if os.path.lexists(os.path.join(inner := os.path.join(folder, path), ".git")):
                _write_tree(inner, resolve_revision(inner, id), place)
        elif not size.isdigit():
            raise KrmError(f"this clone lacks {path} at {commit}", advice="clone it without --filter")
        elif mode == _LINK:
            os.symlink(os.fsdecode(next(blobs)), place)
        else:
            with open(place, "xb") as file:
                file.write(next(blobs))


def _read_blobs(folder: str, blobs: Sequence[tuple[str, int]]) -> Iterator[bytes]:
    """Yield the content of each blob, given its id and size."""
    start = 0
    while start < len(blobs):
        end, total = start, 0
        while end < len(blobs) and end - start < _FILES_PER_CALL and total < _LARGEST:
            total, end = total + blobs[end][1], end + 1
        # It prints them one after another, but each id only once.
        sizes = {id: size for id, size in blobs[start:end] if size <= _LARGEST}
        output, contents, offset = _git(folder, "show", "--no-textconv", *sizes) if sizes else b"", {}, 0
        for id, size in sizes.items():
            contents[id], offset = output[offset : offset + size], offset + size
        if offset != len(output):
            raise KrmError("git printed other files than it listed")
        yield from (contents.get(id, b"") for id, _ in blobs[start:end])
        start = end


def _git(folder: str, *arguments: str) -> bytes:
    if (done := run_git(folder, *arguments)).status:
        said = done.errors.strip().rpartition("\n")[2]
        raise KrmError(f"git {arguments[0]} failed: {said}", advice="fetch the revision whole, without --filter")
    return done.output


class FileChanges:
    """How the files of two checkouts differ."""

    def __init__(self, old: Checkout, new: Checkout) -> None:
        self._old, self._new = old, new
        before, after = set(old.files), set(new.files)
        self.removed, self.added = before - after, after - before
        self.changed = {path for path in before & after if not self._is_same(path)}
        links = set(old.folder_links.items()) ^ set(new.folder_links.items())
        # Ignore rules, links and the choice of a kustomization act on builds that do not list them.
        self._reach_all = bool(links) or any(
            os.path.basename(path).startswith(".")
            or any(one.root.real_name(path) != path for one in (old, new))
            or (os.path.basename(path) in KUSTOMIZATIONS and path not in self.changed)
            for path in (*self.added, *self.removed, *self.changed)
        )

    def leave_alone(self, folder: str, built: Contents) -> bool:
        """Return whether a unit's build must give the same in both checkouts."""
        read = {*built.files, *(item.source for item in built.companions)}
        # A chart's dependency, for one, is built from all that lies below its Chart.yaml.
        folders = {folder, *(os.path.dirname(path) or os.curdir for path in read)}
        # Without a kustomization, what a file holds decides whether it is built.
        is_listed = not built.gaps and any(os.path.normpath(f"{folder}/{name}") in read for name in KUSTOMIZATIONS)
        return not (
            self._reach_all
            or any(path in read or (is_within(path, folder) and not is_listed) for path in self.changed)
            or any(is_within(path, one) for path in self.added | self.removed for one in folders)
            # What the build left out may have been there.
            or (self.removed and built.gaps)
        )

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The new path of each removed file that shares half of its lines with an added one."""
        holders: dict[bytes, list[str]] = {}
        added = {path: _lines(self._new, path) for path in sorted(self.added)}
        for path, lines in added.items():
            for line in lines:
                holders.setdefault(line, []).append(path)
        pairs = []
        for path in sorted(self.removed):
            lines = _lines(self._old, path)
            # Its rarest lines lead to the few files that are worth comparing.
            rarest = sorted((holders[line] for line in sorted(lines) if line in holders), key=len)[:3]
            for other in {other for paths in rarest for other in paths}:
                if (share := len(lines & added[other]) / max(len(lines), len(added[other]))) >= 0.5:
                    pairs.append((-share, -len(set(path.split("/")) & set(other.split("/"))), path, other))
        renamed: dict[str, str] = {}
        for _, _, path, other in sorted(pairs):
            if path not in renamed and added.pop(other, None) is not None:
                renamed[path] = other
        return renamed

    def _is_same(self, path: str) -> bool:
        old, new = self._old.root, self._new.root
        return cmp(old.absolute(path), new.absolute(path), shallow=False) and old.real_name(path) == new.real_name(path)


def _lines(checkout: Checkout, path: str) -> set[bytes]:
    with open(checkout.root.absolute(path), "rb") as file:
        return {line.strip() for line in file.read(2**20).splitlines()} - {b""}

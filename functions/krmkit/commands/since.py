"""Compares the work tree with an earlier revision, for `check --since` and `diff`."""

import os
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from krm_sdk import KrmError
from krmkit.kube.kustomization import NAME_HASH
from krmkit.load.checkout import Checkout
from krmkit.load.excuses import excuses_in_files
from krmkit.load.repository import Followed
from krmkit.load.revision import FileChanges
from krmkit.model.excuse import EXCLUDE, Excuse
from krmkit.model.finding import Finding
from krmkit.wording import listing

from .repository import Earlier, OpenRepository

T = TypeVar("T")

# A line, a place in a list, or the hash in a generated name. An edit nearby changes each.
_INCIDENTAL = re.compile(rf"(?<=\w):\d+\b(?=[),;:]|$)|(?<=\bline )\d+|(?<=\[)\d+(?=\])|{NAME_HASH}\b")
_PATH = re.compile(r"[\w.@+-]+(/[\w.@+-]+)*")


class EarlierRevision:
    """The revision that lies in `folder`, beside today's work tree."""

    def __init__(self, options: Namespace, folder: str, today: OpenRepository) -> None:
        self._today = today
        self._opened: OpenRepository | KrmError
        try:
            self._opened = OpenRepository(options, keeps_all=True, earlier=Earlier(folder, today))
            self._checkout = self._opened.checkout
        except KrmError as error:
            self._opened, self._checkout = error, Checkout(folder, today.checkout.remotes)
        self.files = FileChanges(self._checkout, today.checkout)

    @property
    def opened(self) -> OpenRepository:
        """The revision with its config. Raises KrmError if that config is faulty."""
        if isinstance(self._opened, KrmError):
            raise self._opened
        return self._opened

    def follow(self, today: Followed) -> Followed:
        """Build the revision, with each of today's builds that the changed files leave alone."""
        builds = {
            unit.recipe: today.builds[unit.recipe]
            for unit in today.repository.units
            if unit.is_built
            and unit.recipe in today.builds
            and self.files.leave_alone(unit.folder, today.builds[unit.recipe].result())
        }
        shape = self.opened.shape
        # An entry that the user names may be new.
        entries = list(filter(self._checkout.root.has, shape.entries))
        self.opened.shape = shape._replace(builds=builds, entries=entries)
        followed = self.opened.follow()
        kept = [one for one in followed.clusters if entries or not shape.entries]
        return followed._replace(clusters=kept)

    def new_excuses(self) -> list[Excuse]:
        """Return today's excuses and exclusions that the revision did not have."""
        old = list(excuses_in_files(self._checkout)) if isinstance(self._opened, KrmError) else []
        with suppress(KrmError):
            old = [*self.opened.excuses, *self.opened.step_excuses]

        def key(excuse: Excuse, file: str) -> Hashable:
            return excuse.rule, excuse.paths, excuse.name, excuse.line is not None and (file, excuse.line_text)

        had = (key(one, self.files.renamed.get(one.at.file, one.at.file)) for one in old)
        new = _beyond([*self._today.excuses, *self._today.step_excuses], had, lambda one: key(one, one.at.file))
        return new + list(self._unlisted_clusters())

    def _unlisted_clusters(self) -> Iterator[Excuse]:
        """Yield an exclusion if the config's list of entries is new, or has lost one that still exists."""
        listed = self._today.listed_entries
        before = [] if isinstance(self._opened, KrmError) else self._opened.listed_entries
        paths, had = ([os.path.normpath(str(one.get())) for one in side] for side in (listed, before))
        if listed and (not had or any(self._today.checkout.root.has(path) for path in had if path not in paths)):
            yield Excuse(rule=EXCLUDE, paths=(f"every entry but {listing(paths)}",), at=listed[0].location)

    def new_findings(self, today: Sequence[Finding], old: Sequence[Finding], clusters: dict[str, str]) -> list[Finding]:
        """Return today's findings that are not among the revision's. `clusters` has the new name of a renamed one."""
        renamed = dict(self.files.renamed)
        for before, after in self.files.renamed.items():
            while before.rpartition("/")[2] == after.rpartition("/")[2] and "/" in before and "/" in after:
                before, after = before.rpartition("/")[0], after.rpartition("/")[0]
                renamed.setdefault(before, after)

        def key(found: Finding, paths: dict[str, str], names: dict[str, str]) -> Hashable:
            def current(path: re.Match[str]) -> str:
                folder, _, name = path[0].rpartition("/")
                in_folder = f"{paths[folder]}/{name}" if folder in paths else names.get(path[0], path[0])
                return paths.get(path[0], in_folder)

            # An object is the same in whichever file it is written.
            file = "" if found.at.kind else paths.get(found.at.file, found.at.file)
            text = _PATH.sub(current, _INCIDENTAL.sub("", f"{found.subject}: {found.problem}"))
            # Its counts change with every manifest.
            fault = () if found.rule == "coverage/mostly-unreached" else (file, text, _entry_name(found))
            return found.rule, names.get(found.cluster, found.cluster), fault

        # A warning that has become an error is new, and an error that has become a warning is not.
        earlier, later = ([one for found in side for one in (found, *found.also)] for side in (old, today))
        new: set[int] = set()
        for is_error in (True, False):
            had = (key(one, renamed, clusters) for one in earlier if one.severity == "error" or not is_error)
            has = (one for one in later if (one.severity == "error") == is_error)
            new |= set(map(id, _beyond(has, had, lambda one: key(one, {}, {}))))
        firsts = (next((one for one in (found, *found.also) if id(one) in new), None) for found in today)
        return list(filter(None, firsts))


def renamed_clusters(old: Followed, today: Followed, files: FileChanges) -> dict[str, str]:
    """Return the new name of each cluster that is gone by name, but whose first unit's files are a new cluster's."""
    before, after = ({one.name: one for one in side.clusters} for side in (old, today))
    starts = {
        name: {file for unit in cluster.units[:1] for file in unit.files}
        for name, cluster in after.items()
        if name not in before
    }
    return {
        name: other
        for name, cluster in before.items()
        for other, read in starts.items()
        if name not in after
        and read & {files.renamed.get(file, file) for unit in cluster.units[:1] for file in unit.files}
    }


def _entry_name(found: Finding) -> str:
    """Return the name of the innermost list entry around a finding's field, such as a variable of a container."""
    path = found.at.paths[0] if found.at.paths else ()
    entries = [path[: depth + 1] for depth, key in enumerate(path) if isinstance(key, int)]
    with suppress(KrmError):
        if found.resource and entries:
            return _INCIDENTAL.sub("", found.resource.item.get_text(*entries[-1], "name") or "")
    return ""


def _beyond(things: Iterable[T], had: Iterable[Hashable], key: Callable[[T], Hashable]) -> list[T]:
    """Return the things that are left once each key in `had` has taken one."""
    left, beyond = Counter(had), []
    for thing in things:
        left[key(thing)] -= 1
        beyond += [thing] * (left[key(thing)] < 0)
    return beyond

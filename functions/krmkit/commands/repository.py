"""Opens a repository with its config, as the arguments of `check` and its sibling commands describe it."""

import os
from argparse import Namespace
from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

from krm_sdk import KrmError, Location, View
from krmkit.files import STEPS_FILE
from krmkit.load.builds import FetchChart
from krmkit.load.charts.remote import ChartStore
from krmkit.load.checkout import Checkout, committed_root
from krmkit.load.excuses import excuses_in_config, excuses_in_files
from krmkit.load.programs import find_program
from krmkit.load.repository import Followed, Shape, follow
from krmkit.load.source_folders import is_other_checkout
from krmkit.model.excuse import EXCLUDE, Excuse
from krmkit.report.terminal import progress
from krmkit.root import Root
from krmkit.steps.engine.contract import implementation_of
from krmkit.steps.inputs import Inputs
from krmkit.steps.inputs.listed_steps import run_listed
from krmkit.wording import listing


class OpenRepository:
    """A checkout, its steps, and what the user says of its shape."""

    def __init__(
        self,
        options: Namespace,
        *,
        wants_others: bool = False,
        keeps_all: bool = False,
        earlier: "Earlier | None" = None,
    ) -> None:
        """With `wants_others`, the clusters that are left out are built too. `earlier` is another revision of REPO.

        With `keeps_all`, --cluster leaves no cluster out, and the caller chooses among them.
        """
        if not os.path.isdir(options.repo):
            raise KrmError("this is not a folder", Location(file=options.repo), advice="give the repository's root")
        find_program("kustomize")
        top, self._jobs = os.path.realpath(options.repo), options.jobs
        root = Root.of_repository(earlier.folder) if earlier else committed_root(top)
        configs = [os.path.relpath(os.path.abspath(name), top) for name in options.config]
        if not configs and root.has(STEPS_FILE):
            root.resolve(STEPS_FILE)
            configs = [STEPS_FILE]
        # A revision from before the config was written is read with today's.
        has_config = bool(configs) and all(root.has(name) and root.contains(name) for name in configs)
        self._inputs: Inputs = (
            earlier.today._inputs if earlier and not has_config else Inputs([], configs, base=root.path)
        )
        self._has_config = has_config or not earlier or bool(options.config and not all(map(root.contains, configs)))
        fetch = earlier.today._fetch_chart if earlier else ChartStore().archive_of if options.enable_helm else None
        self._fetch_chart: FetchChart | None = fetch
        self.steps, config = self._inputs.steps, self._inputs.repository
        self._in_config = list(excuses_in_config(config))
        exclude = [excuse.paths[0] for excuse in self._in_config if excuse.rule == EXCLUDE]
        sources = {name: os.path.relpath(os.path.realpath(folder), top) for name, folder in options.source}
        # A checkout of another repository may lie within this one.
        exclude += [folder for folder in sources.values() if is_other_checkout(folder, top)]
        self.checkout: Checkout = Checkout(root.path, earlier.today.checkout.remotes if earlier else None, exclude)
        entries = [_from_root(entry, top) for entry in options.entry]
        only = () if keeps_all else options.cluster
        self.shape = Shape(entries, config, self._inputs.context, wants_others, top, only, sources=sources)

    @cached_property
    def excuses(self) -> list[Excuse]:
        """The excuses and exclusions of the Repository config, and of the files."""
        return self._in_config * self._has_config + list(excuses_in_files(self.checkout))

    @cached_property
    def step_excuses(self) -> list[Excuse]:
        steps = (step for step in self.steps if step.function.topics and self._has_config)
        return [one for step in steps for one in implementation_of(step.function).excuses(step.spec, step.config)]

    @property
    def listed_entries(self) -> list[View]:
        """The entries that the config lists. If there are any, no other cluster is followed."""
        config = self.shape.config if self._has_config else None
        entries = config.find("spec.clusters.*.entry") if config else []
        return [one for entry in entries for one in (entry.each() if entry.is_list() else [entry])]

    def follow(self, checkout: Checkout | None = None) -> Followed:
        """Build the repository, or a copy of it. Call it under `unwinding_on_signals`."""
        checkout = checkout or self.checkout
        checkout.fetch_chart, checkout.run_steps = self._fetch_chart, partial(run_listed, has_keys=False)
        return follow(checkout, self.shape, self._jobs, progress)


class Earlier(NamedTuple):
    """A folder that holds an earlier revision, and the work tree that it is compared with."""

    folder: str
    today: OpenRepository


def require_known(asked: Sequence[str], names: Sequence[str]) -> None:
    """Refuse a --cluster that is none of these names."""
    if unknown := [name for name in asked if name not in names]:
        raise KrmError(f"there is no cluster {unknown[0]}", advice=f"give one of {listing(names, 20)}")


def _from_root(entry: str, root: str) -> str:
    """Return an entry's path from the root. One that the shell completed from the working directory works too."""
    if os.path.isabs(entry) or (not os.path.exists(os.path.join(root, entry)) and os.path.exists(entry)):
        return os.path.relpath(os.path.realpath(entry), root)
    return entry

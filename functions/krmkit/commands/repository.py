"""Opens a repository with its config, as the arguments of `check` and its sibling commands describe it."""

import os
from argparse import Namespace

from krm_sdk import KrmError, Location
from krmkit.files import STEPS_FILE
from krmkit.load.checkout import Checkout
from krmkit.load.programs import find_program
from krmkit.load.repository import Followed, Shape, follow
from krmkit.report.terminal import progress
from krmkit.steps.inputs import Inputs


class OpenRepository:
    """A checkout, its steps, and what the user says of its shape."""

    def __init__(self, options: Namespace, checkout: Checkout | None = None, *, wants_others: bool = False) -> None:
        """`checkout` is another revision of REPO. With `wants_others`, the clusters that are left out are built too."""
        if not os.path.isdir(options.repo):
            raise KrmError("this is not a folder", Location(file=options.repo), advice="give the repository's root")
        find_program("kustomize")
        top = os.path.realpath(options.repo)
        self.checkout = checkout or Checkout(top)
        root, self._jobs = self.checkout.root, options.jobs
        configs = [os.path.relpath(os.path.abspath(name), top) for name in options.config]
        if not configs and root.has(STEPS_FILE):
            root.resolve(STEPS_FILE)
            configs = [STEPS_FILE]
        inputs = Inputs([], configs, base=root.path)
        self.steps = inputs.steps
        entries = [_from_root(entry, top) for entry in options.entry]
        self.shape = Shape(entries, inputs.repository, inputs.context, wants_others, top, options.cluster)

    def follow(self, checkout: Checkout | None = None) -> Followed:
        """Build the repository, or a copy of it. Call it under `unwinding_on_signals`."""
        return follow(checkout or self.checkout, self.shape, self._jobs, progress)


def _from_root(entry: str, root: str) -> str:
    """Return an entry's path from the root. One that the shell completed from the working directory works too."""
    if os.path.isabs(entry) or (not os.path.exists(os.path.join(root, entry)) and os.path.exists(entry)):
        return os.path.relpath(os.path.realpath(entry), root)
    return entry

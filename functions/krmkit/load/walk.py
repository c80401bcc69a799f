"""Builds the units below each entry point, in parallel, and takes them up in a fixed order."""

import os
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from functools import partial

import msgspec

from krm_sdk import KrmError, KubeObject, Location, Results
from krmkit.kube import FLUX_KUSTOMIZE

from .kustomize.fields import kustomizations_among
from .argo.application_sets import applications_of
from .argo.units import argo_units
from .unit_builds import chart_contents
from .checkout import FLUX_OPERATOR, Checkout, declares_unit, normal_path, url_of
from .flux.units import chart_folder, flux_unit, remote_cluster
from .own_urls import own_urls
from .trace import relocate
from .planned_units import Applied, Budget, Contents, NotCovered, NotYet, Unit
from .flux.variables import fill_in, read_variables

_LOOKED_UP = ("ConfigMap", "Secret", "GitRepository", "OCIRepository", "Bucket")


class Tree(msgspec.Struct, eq=False):
    """An entry point, and all that follows from it."""

    # A folder or a file.
    entry: str
    # What it starts with: folders, and Kustomizations or Applications as they are written.
    start: list[Unit | Applied]
    units: list[Unit] = []
    # The Applications that ApplicationSets make, and the declarations that no unit applies.
    loose: list[tuple[str, Applied]] = []
    results: Results = msgspec.field(default_factory=Results)
    gaps: dict[str, str] = {}
    # The declarations that were reached, and not followed to the end.
    unfollowed: list[Applied] = []
    # By cluster, kind, namespace and name.
    known: dict[tuple[str, str, str, str], Applied] = {}
    absent: set[tuple[str, str, str, str]] = set()
    is_endless: bool = False
    by_name: dict[tuple[str, str], Unit] = {}

    @property
    def files(self) -> set[str]:
        return {file for unit in self.units for file in unit.files}


class Walk:
    def __init__(self, checkout: Checkout, pool: Executor, progress: Callable[[str], None]) -> None:
        self._checkout = checkout
        self._urls = own_urls(checkout)
        self._pool = pool
        self._progress = progress
        self._builds: dict[Hashable, Future[Contents]] = {}
        self._queue: deque[Callable[[], None]] = deque()
        self._is_patient = True
        self._done = 0
        self._budget = Budget()
        self._written = len(checkout.files) + len(checkout.declarations)

    def follow(self, trees: list[Tree]) -> None:
        for tree in trees:
            for start in tree.start:
                if isinstance(start, Unit):
                    self._add(tree, start)
                else:
                    tree.loose.append(("", start))
                    self._queue.append(partial(self._declare, tree, start, ""))
        waiting: list[Callable[[], None]] = []
        while self._queue:
            has_moved = False
            while self._queue:
                task = self._queue.popleft()
                try:
                    task()
                    has_moved, self._is_patient = True, True
                except NotYet:
                    waiting.append(task)
            # When nothing more can arrive, the first that waits goes on without it.
            self._is_patient = has_moved
            self._queue.extend(waiting)
            waiting.clear()
        self._is_patient = True

    def _find(self, tree: Tree, cluster: str, kind: str, namespace: str, name: str) -> Applied | None:
        keys = [(cluster, kind, space, name) for space in (namespace, "")]
        found = next((tree.known[key] for key in keys if key in tree.known), None)
        if found is None and self._is_patient and keys[0] not in tree.absent:
            raise NotYet
        if found is None:
            tree.absent.add(keys[0])
        return found

    @contextmanager
    def _reporting(self, tree: Tree, name: str, declaration: Applied | None) -> Iterator[None]:
        try:
            yield
        except NotCovered as reason:
            tree.gaps[name] = str(reason)
            tree.unfollowed += filter(None, [declaration])
        except KrmError as error:
            tree.unfollowed += filter(None, [declaration])
            for result in error.results:
                at = result.location
                if declaration and at.file == declaration.item.source:
                    at = relocate(declaration, at)
                elif declaration and not at.line:
                    (path, *_) = [*declaration.item.find("spec.path"), *declaration.item.find("spec.source.path"), None]
                    found = relocate(declaration, (path or declaration.item).location)
                    at = Location(file=found.file, line=found.line)
                tree.results.error(f"{name} does not build: {result.message}", at if at.file else Location(file=name))

    def _declare(self, tree: Tree, declaration: Applied, home: str) -> None:
        item = declaration.item
        name = str(item.location)
        with self._reporting(tree, name, declaration):
            if item.group == FLUX_KUSTOMIZE:
                find = partial(self._find, tree, home)
                self._add(tree, flux_unit(declaration, home, self._checkout, self._urls, find))
            elif item.kind == "ApplicationSet":
                gaps: list[str] = []
                for application in applications_of(declaration, self._checkout, self._urls, gaps, self._budget):
                    tree.loose.append((home, application))
                    self._declare(tree, application, home)
                if gaps:
                    raise NotCovered("; ".join(dict.fromkeys(gaps)))
            else:
                for unit_name, make in argo_units(declaration, home, self._checkout, self._urls):
                    with self._reporting(tree, unit_name, declaration):
                        self._add(tree, make())

    def _add(self, tree: Tree, unit: Unit) -> None:
        if self._is_repeat(tree, unit):
            return
        tree.by_name[unit.cluster, unit.name] = unit
        tree.units.append(unit)
        if unit.recipe not in self._builds:
            self._builds[unit.recipe] = self._pool.submit(unit.build)
        self._queue.append(partial(self._finish, tree, unit))

    def _is_repeat(self, tree: Tree, unit: Unit) -> bool:
        """Whether the unit has been followed already, or following it would never end."""
        declaration, ancestors = unit.declared_by, list(unit.ancestors())
        if declaration is None:
            return False
        same = [above for above in ancestors if above.folder == unit.folder and _site(above) == _site(unit)]
        earlier = tree.by_name.get((unit.cluster, unit.name)) or next(
            (above for above in same if above.declared_by and above.declared_by.item.name == declaration.item.name),
            None,
        )
        chain = " -> ".join(member.name for member in (*reversed(ancestors), unit))
        if earlier is not None:
            # It is usual for an entry point, or any unit, to apply its own declaration.
            if earlier in ancestors[1:] and any(above.declared_by for above in earlier.ancestors()):
                tree.results.warning(
                    f"these apply each other: {chain}; declare each in one place",
                    relocate(declaration, declaration.item.location),
                )
            elif earlier not in ancestors and earlier.recipe != unit.recipe:
                problem = f"{unit.name} is declared twice, with different settings, and only the first was followed"
                tree.results.warning(
                    f"{problem}; keep one, or rename it", relocate(declaration, declaration.item.location)
                )
            return True
        if len(same) > 1:
            problem = f"this applies itself again under a new name, without end: {chain}"
            fix = "move it out of the folder that it applies"
        elif declaration.made_from is None and len(tree.units) > 200 + 2 * self._written:
            problem = f"the tree multiplies: {len(self._checkout.files)} files have made {len(tree.units)} units"
            fix = "let fewer units apply the same Kustomizations"
        else:
            return False
        if not tree.is_endless:
            tree.results.error(f"{problem}; {fix}", relocate(declaration, declaration.item.location))
        tree.is_endless = True
        return True

    def _finish(self, tree: Tree, unit: Unit) -> None:
        """Take up a build: fill in its variables, and go on to the units that it declares."""
        if tree.is_endless:
            return
        self._progress(f"{self._done + 1}/{self._done + len(self._queue) + 1} {unit.name}")
        with self._reporting(tree, unit.name, unit.declared_by):
            built = self._builds[unit.recipe].result()
            unit.files, unit.kustomizations = built.files, kustomizations_among(built.files)
            objects = [Applied(item.copy(), file, unit) for item, file in built.objects]
            for applied in objects:
                applied.item.source = f"{applied.file} in {unit.name}"
            if unit.declared_by is None and (own := _own_declaration(unit, objects)):
                self._replace_entry(tree, unit, own, objects)
                return
            # They are noted first, since what this unit waits for may be waiting for one of them.
            for applied in objects:
                self._note(tree, unit.cluster, applied)
            self._fill_in(tree, unit, objects)
            unit.objects, unit.is_built = objects, True
            unit.companions = [Applied(item.copy(), item.source) for item in built.companions]
            tree.gaps |= built.gaps
            for applied in objects:
                if applied.template:
                    self._note(tree, unit.cluster, applied)
                if declares_unit(applied.item):
                    self._queue.append(partial(self._declare, tree, applied, unit.cluster))
                elif applied.item.kind == "HelmRelease":
                    self._add_chart(tree, unit, applied.item)
                elif applied.item.is_kind("ResourceSet", group=FLUX_OPERATOR):
                    tree.gaps[str(applied.item.location)] = "what its templates make is not followed"
                    tree.unfollowed.append(applied)
        self._done += 1

    def _add_chart(self, tree: Tree, unit: Unit, release: KubeObject) -> None:
        """The steps get the values of a chart that lies in the repository."""
        # They also report a release that cannot be read.
        with suppress(KrmError):
            if folder := chart_folder(release, self._checkout, self._urls):
                values = [normal_path(str(path)) for path in release.get_list("spec", "chart", "spec", "valuesFiles")]
                chart = chart_contents(str(release.location), folder, list(filter(os.path.isfile, values)))
                unit.companions += [Applied(item, item.source) for item in chart.companions]
                tree.gaps |= chart.gaps

    def _replace_entry(self, tree: Tree, entry: Unit, own: Applied, objects: list[Applied]) -> None:
        """Flux applies an entry folder with the settings of the Kustomization in it, such as its `decryption`."""
        tree.units.remove(entry)
        # It is this repository's, whatever its URL.
        self._urls |= {url_of(applied.item) for applied in objects if _is_source_of(applied, own)}
        for applied in objects:
            self._note(tree, "", applied)
        self._queue.append(partial(self._declare, tree, own, ""))

    def _fill_in(self, tree: Tree, unit: Unit, objects: list[Applied]) -> None:
        declaration = unit.declared_by
        if declaration is None or declaration.item.group != FLUX_KUSTOMIZE:
            return
        home, namespace = declaration.unit.cluster if declaration.unit else "", declaration.item.namespace

        def find(kind: str, name: str) -> Applied | None:
            # A unit may apply the ConfigMap that it takes its own variables from.
            own = (applied for applied in objects if applied.item.kind == kind and applied.item.name == name)
            found = next((applied for applied in own if applied.item.namespace in ("", namespace)), None)
            found = found or self._find(tree, home, kind, namespace, name)
            if found is None:
                tree.gaps[f"{kind}/{namespace}/{name}"] = (
                    "the repository does not hold it, so its variables are not known"
                )
            return found

        unit.variables = read_variables(declaration, find)
        if unit.variables:
            for applied in objects:
                with self._reporting(tree, unit.name, applied):
                    fill_in(applied, unit.variables, self._budget)

    def _note(self, tree: Tree, cluster: str, applied: Applied) -> None:
        item = applied.item
        if item.kind in _LOOKED_UP:
            tree.known[cluster, item.kind, item.namespace, item.name] = applied
        elif item.kind == "ArtifactGenerator":
            for artifact in item.each("spec", "artifacts"):
                tree.known[cluster, "ExternalArtifact", item.namespace, artifact.get_str("name", default="")] = applied


def _site(unit: Unit) -> str | None:
    return unit.declared_by.file if unit.declared_by else None


def _own_declaration(entry: Unit, objects: list[Applied]) -> Applied | None:
    local = (
        one
        for one in objects
        if one.item.is_kind("Kustomization", group=FLUX_KUSTOMIZE) and not remote_cluster(one.item)
    )
    return next((one for one in local if normal_path(one.item.get_str("spec", "path")) == entry.folder), None)


def _is_source_of(applied: Applied, kustomization: Applied) -> bool:
    reference = kustomization.item.at("spec", "sourceRef")
    return applied.item.kind == reference.get_str("kind") and applied.item.name == reference.get_str("name")

"""Builds the units below each entry point, in parallel, and takes them up in a fixed order."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from functools import partial

import msgspec

from krm_sdk import KrmError, KubeObject, Location, View
from krmkit.kube import ARGO, FLUX_HELM, FLUX_KUSTOMIZE
from krmkit.model.finding import Finding
from krmkit.model.gap import GIVE_VARIABLES, Gap, GapError
from krmkit.model.resource import Resource, Unit, Variable, Variables

from .argo.application_sets import expand_set
from .argo.apps_chart import declared_in_values
from .argo.cluster_secrets import is_cluster_secret
from .argo.units import argo_units, drop_overridden
from .checkout import FLUX_OPERATOR, Checkout, declares_unit, normal_path, normal_url, url_of
from .cluster_names import names_of
from .flux.artifacts import artifacts_of
from .flux.bootstraps import applied_folder
from .flux.releases import release_unit
from .flux.resource_sets import PROVIDER, copy_data, expand_resource_set
from .flux.units import flux_unit, remote_cluster
from .flux.variables import fill_in, read_variables, set_common_metadata, uses_unknown
from .kustomize.fields import kustomizations_among
from .own_urls import argo_sources, own_urls
from .planned_units import Budget, Contents, NotYet, PlannedUnit, Rendered
from .source_fields import ParsedFiles
from .trace import trace

# By recipe.
Builds = Mapping[Hashable, Future[Contents]]

_WITH_PATCHES = (("spec",), ("spec", "source", "kustomize"))
_LOOKED_UP = (
    "ConfigMap",
    "Secret",
    "GitRepository",
    "OCIRepository",
    "Bucket",
    "HelmRepository",
    "HelmChart",
    PROVIDER,
)


class Tree(msgspec.Struct, eq=False):
    """An entry point, and all that follows from it."""

    # A folder or a file.
    entry: str
    # What it starts with: folders, and Kustomizations or Applications as they are written.
    start: list[PlannedUnit | Resource]
    # The line that names its entry, if one does.
    at: Location = Location()
    units: list[Unit] = []
    # The objects that ApplicationSets and ResourceSets make, and the declarations that no unit applies.
    loose: list[tuple[str, Resource]] = []
    failures: list[Finding] = []
    # By what was not followed.
    gaps: dict[str, Gap] = {}
    repeats: list[tuple[Unit, Unit]] = []
    # The declarations that were reached, and not followed to the end.
    unfollowed: list[Resource] = []
    # By cluster, kind, namespace and name.
    known: dict[tuple[str, str, str, str], Resource] = {}
    absent: set[tuple[str, str, str, str]] = set()
    is_endless: bool = False
    by_name: dict[tuple[str, str], Unit] = {}

    @property
    def entries(self) -> list[str]:
        """What the config's `entry` would be."""
        folders = [start.folder for start in self.start if isinstance(start, PlannedUnit)]
        return folders if len(folders) > 1 else [self.entry]

    @property
    def files(self) -> set[str]:
        return {file for unit in self.units for file in unit.files}


class Walk:
    def __init__(self, checkout: Checkout, pool: Executor, progress: Callable[[str], None], earlier: Builds) -> None:
        self._checkout = checkout
        # The URLs that stand for this repository. An entry's own source joins them.
        self.urls = own_urls(checkout)
        self._files = ParsedFiles(checkout.root)
        self._pool = pool
        self._progress = progress
        self.builds = dict(earlier)
        self._queue: deque[Callable[[], None]] = deque()
        self._is_patient = True
        self._done = 0
        self._budget = Budget()
        # The config's variables by cluster, and the name of each entry's own cluster.
        self.variables: Mapping[str, Mapping[str, Variable]] = {}
        self.names: Mapping[str, str] = {}
        self._written = len(checkout.files) + len(checkout.declarations)

    def follow(self, trees: list[Tree]) -> None:
        for tree in trees:
            for start in tree.start:
                if isinstance(start, PlannedUnit):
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

    def given(self, tree: Tree, cluster: str = "") -> Mapping[str, Variable]:
        """Return the config's variables for a remote cluster, or else for the tree's own."""
        return self.variables.get(cluster or self.names.get(tree.entry) or names_of([tree.entry])[tree.entry], {})

    def _find(self, tree: Tree, cluster: str, kind: str, namespace: str, name: str) -> Resource | None:
        keys = [(cluster, kind, space, name) for space in (namespace, "")]
        found = next((tree.known[key] for key in keys if key in tree.known), None)
        if found is None and self._is_patient and keys[0] not in tree.absent:
            raise NotYet
        if found is None:
            tree.absent.add(keys[0])
        return found

    @contextmanager
    def _reporting(self, tree: Tree, name: str, declaration: Resource | None) -> Iterator[None]:
        try:
            yield
        except KrmError as error:
            tree.unfollowed += filter(None, [declaration])
            for result in error.results:
                holder = _holder_of(result.location, tree, declaration)
                at = (
                    trace(holder, result.location, self._files) if holder else self._place(result.location, declaration)
                )
                # The unit's name says whose field it is.
                at = Location(file=at.file, line=at.line, field=at.field) if holder and holder is declaration else at
                if tree.at.line and not (at.line or self._checkout.has_file(at.file)):
                    at = tree.at
                is_in_doubt = declaration is not None and declaration.lacks_values and not result.location.line
                if isinstance(error, GapError) or is_in_doubt:
                    where = f" ({at.file}:{at.line})" if result.location.line else ""
                    tree.gaps[name] = Gap(what=name, why=result.problem + where, advice=result.advice, at=at)
                else:
                    about, at = f"{name} does not build", at if at.file else Location(file=name)
                    tree.failures.append(Finding(about=about, problem=result.problem, advice=result.advice, at=at))

    def _place(self, at: Location, declaration: Resource | None) -> Location:
        """Return the line of a unit's error: its own, or else that of the declaration's path."""
        if declaration and at.file == declaration.item.source:
            return trace(declaration, at, self._files)
        if declaration and not at.line:
            added = [declaration.item.at(*start, *inner) for inner in at.paths[:1] for start in _WITH_PATCHES]
            paths = [
                *filter(View.has, added),
                *declaration.item.find("spec.path"),
                *declaration.item.find("spec.source.path"),
                *declaration.item.find("spec.sourceHydrator.drySource.path"),
                *declaration.item.find("spec.chart.spec.chart"),
            ]
            path = next(iter(paths), None)
            found = trace(declaration, (path or declaration.item).location, self._files)
            return Location(file=found.file, line=found.line)
        return at

    def _note_gap(self, tree: Tree, what: str, why: str, resource: Resource, advice: str = "") -> None:
        tree.gaps[what] = Gap(
            what=what, why=why, advice=advice, at=trace(resource, resource.item.location, self._files)
        )

    def _declare(self, tree: Tree, declaration: Resource, home: str) -> None:
        item = declaration.item
        name = str(item.location)
        with self._reporting(tree, name, declaration):
            if item.group == FLUX_KUSTOMIZE:
                find = partial(self._find, tree, home)
                self._add(tree, flux_unit(declaration, home, self._checkout, self.urls, find))
            elif item.kind == "ApplicationSet" and _made_its_own_unit(declaration):
                return
            elif item.kind == "ApplicationSet":
                secrets = partial(self._cluster_secrets, tree, home)
                applications, problems = expand_set(declaration, self._checkout, self.urls, secrets, self._budget)
                for application in applications:
                    tree.loose.append((home, application))
                    self._declare(tree, application, home)
                self._report(tree, name, declaration, problems)
            else:
                for unit_name, make in argo_units(declaration, home, self._checkout, self.urls):
                    with self._reporting(tree, unit_name, declaration):
                        self._add(tree, unit := make())
                        self._report(tree, unit_name, declaration, unit.problems)

    def _report(self, tree: Tree, name: str, declaration: Resource | None, problems: list[KrmError]) -> None:
        for problem in problems:
            with self._reporting(tree, name, declaration):
                raise problem

    def _cluster_secrets(self, tree: Tree, cluster: str) -> list[KubeObject]:
        """Return the Secrets that register clusters with a cluster's Argo CD, once no other unit can apply one."""
        if self._is_patient:
            raise NotYet
        return [one.item for key, one in tree.known.items() if key[0] == cluster and is_cluster_secret(one.item)]

    def _add(self, tree: Tree, unit: PlannedUnit) -> None:
        if self._is_repeat(tree, unit):
            return
        tree.by_name[unit.cluster, unit.name] = unit
        tree.units.append(unit)
        if unit.recipe not in self.builds:
            self.builds[unit.recipe] = self._pool.submit(unit.build)
        self._queue.append(partial(self._finish, tree, unit))

    def _is_repeat(self, tree: Tree, unit: Unit) -> bool:
        """Return whether the unit has been followed already, or following it would never end."""
        declaration, ancestors = unit.declared_by, list(unit.ancestors())
        if declaration is None:
            return False
        same = [above for above in ancestors if above.folder == unit.folder and _site(above) == _site(unit)]
        earlier = tree.by_name.get((unit.cluster, unit.name)) or next(
            (above for above in same if above.declared_by and above.declared_by.item.name == declaration.item.name),
            None,
        )
        if earlier is not None:
            tree.repeats.append((earlier, unit))
            return True
        if len(same) > 1:
            problem = f"this applies itself again under a new name, without end: {unit.lineage}"
            fix = "move it out of the folder that it applies"
        elif not _is_application_of_set(declaration) and len(tree.units) > 200 + 2 * self._written:
            problem = f"the tree multiplies: {len(self._checkout.files)} files have made {len(tree.units)} units"
            fix = "let fewer units apply the same Kustomizations"
        else:
            return False
        if not tree.is_endless:
            at = trace(declaration, declaration.item.location, self._files)
            tree.failures.append(Finding(problem=problem, advice=fix, at=at))
        tree.is_endless = True
        return True

    def _finish(self, tree: Tree, unit: Unit) -> None:
        """Wait for a unit's build, fill in its variables, and queue the units that it declares."""
        if tree.is_endless:
            return
        self._progress(f"{self._done + 1}/{self._done + len(self._queue) + 1} {unit.name}")
        with self._reporting(tree, unit.name, unit.declared_by):
            built = self.builds[unit.recipe].result()
            unit.files, unit.kustomizations = built.files, kustomizations_among(built.files)
            named = unit.declared_by.file if unit.declared_by else ""
            objects = [
                Resource(item.copy(), file or named, unit, **(built.rendered.get(item) or Rendered())._asdict())
                for item, file in built.objects
            ]
            for applied in objects:
                applied.item.source = f"{applied.file} in {unit.name}"
            if unit.declared_by is None and (own := _own_declaration(unit, objects, self._checkout)):
                self._replace_entry(tree, unit, own, objects)
                return
            # They are noted first, since what this unit waits for may be waiting for one of them.
            for applied in objects:
                self._note(tree, unit.cluster, applied)
            failures = len(tree.failures)
            self._fill_in(tree, unit, objects)
            # Despite these, what the rest of it declares is still followed.
            self._report(tree, unit.name, unit.declared_by, [KrmError.from_results([one]) for one in built.faults])
            unit.resources, unit.is_built = objects, len(tree.failures) == failures
            drop_overridden(tree.units, unit)
            unit.remote_entries, unit.dropped_fields = built.remote_entries, built.dropped_fields
            unit.companions = [Resource(item.copy(), item.source) for item in built.companions]
            unit.unrendered_charts = built.unrendered_charts
            unit.is_partial = len(built.gaps) > len(built.unrendered_charts)
            unit.is_decrypted = None if built.leaves_encrypted else unit.is_decrypted
            objects += declared_in_values(unit)
            if unit.declared_by is None and any(one.chart for one in objects):
                self.urls |= own_urls(self._checkout, [one.item for one in objects if declares_unit(one.item)])
            tree.gaps |= {gap.subject: self._placed(gap, unit) for gap in built.gaps}
            for applied in objects:
                if applied.template:
                    self._note(tree, unit.cluster, applied)
                self._queue_what_follows(tree, applied, unit.cluster)
        self._done += 1

    def _queue_what_follows(self, tree: Tree, applied: Resource, home: str) -> None:
        if declares_unit(applied.item):
            self._queue.append(partial(self._declare, tree, applied, home))
        elif applied.item.is_kind("HelmRelease", group=FLUX_HELM):
            self._queue.append(partial(self._release, tree, applied, home))
        elif applied.item.is_kind("ResourceSet", group=FLUX_OPERATOR):
            self._queue.append(partial(self._expand, tree, applied, home))

    def _expand(self, tree: Tree, resource_set: Resource, home: str) -> None:
        name, look_up = str(resource_set.item.location), partial(self._look_up, tree, home)
        with self._reporting(tree, name, resource_set):
            made, problems = expand_resource_set(resource_set, look_up, self._budget)
            holders = {one: copy_data(one, look_up) for one in made}
            for one, holder in holders.items():
                tree.loose.append((home, one))
                if holder is one:
                    self._note(tree, home, one)
                elif holder:
                    tree.known[home, one.item.kind, one.item.namespace, one.item.name] = holder
                self._queue_what_follows(tree, one, home)
            self._written += len(made)
            self._report(tree, name, resource_set, problems)

    def _look_up(self, tree: Tree, cluster: str, kind: str, namespace: str, name: str | None) -> list[Resource]:
        """Return the object of this name, or all of the kind once no other unit can apply one."""
        if name:
            return list(filter(None, [self._find(tree, cluster, kind, namespace, name)]))
        if self._is_patient:
            raise NotYet
        return [one for key, one in tree.known.items() if key[:3] == (cluster, kind, namespace)]

    def _placed(self, gap: Gap, unit: Unit) -> Gap:
        """Return a build's gap, at the unit's declaration if it has no place of its own."""
        return gap if gap.at.file else msgspec.structs.replace(gap, at=self._place(gap.at, unit.declared_by))

    def _release(self, tree: Tree, release: Resource, home: str) -> None:
        # The rules report a release that cannot be read.
        with suppress(KrmError):
            try:
                if unit := release_unit(release, home, self._checkout, self.urls, partial(self._find, tree, home)):
                    self._add(tree, unit)
            except GapError as error:
                cause = error.results[0]
                self._note_gap(tree, f"the chart of {release.item.location}", cause.problem, release, cause.advice)

    def _replace_entry(self, tree: Tree, entry: Unit, own: Resource, objects: list[Resource]) -> None:
        """Replace an entry folder's unit with that of the Kustomization in it, whose settings Flux applies it with."""
        tree.units.remove(entry)
        # It is this repository's, whatever its URL.
        self.urls |= {url_of(resource.item) for resource in objects if _is_source_of(resource, own)}
        self.urls |= own_urls(self._checkout, [own.item]) if own.chart else set()
        for resource in objects:
            self._note(tree, "", resource)
        self._queue.append(partial(self._declare, tree, own, ""))

    def _fill_in(self, tree: Tree, unit: Unit, objects: list[Resource]) -> None:
        declaration = unit.declared_by or unit.synced_by
        given = self.given(tree, unit.cluster)
        if declaration is None and given and unit.is_decrypted is None:
            # The Kustomization that applies this entry is not in the repository, and neither is its `postBuild`.
            unit.variables = Variables(dict(given), is_open=True)
        absent: list[str] = []
        if declaration and declaration.item.group == FLUX_KUSTOMIZE:
            find = partial(self._holder_of_variables, tree, declaration, objects, absent)
            unit.variables = read_variables(declaration, find, given)
        for resource in objects:
            with self._reporting(tree, unit.name, resource):
                if unit.variables:
                    fill_in(resource, unit.variables, self._budget)
                if declaration and declaration.item.group == FLUX_KUSTOMIZE:
                    set_common_metadata(resource, declaration.item)
        if declaration and unit.variables and absent and (not given or uses_unknown(objects, unit.variables)):
            for what in absent:
                why = "the repository does not hold it, so its variables are not known"
                self._note_gap(tree, what, why, declaration, GIVE_VARIABLES)

    def _holder_of_variables(
        self, tree: Tree, declaration: Resource, objects: list[Resource], absent: list[str], kind: str, name: str
    ) -> Resource | None:
        """Return the ConfigMap or Secret that a `substituteFrom` names, or add it to `absent`."""
        namespace = declaration.item.namespace
        home = (
            declaration.unit.cluster if declaration.unit else next(at for at, one in tree.loose if one is declaration)
        )
        # A unit may apply the ConfigMap that it takes its own variables from.
        own = (resource for resource in objects if resource.item.kind == kind and resource.item.name == name)
        found = next((resource for resource in own if resource.item.namespace in ("", namespace)), None)
        found = found or self._find(tree, home, kind, namespace, name)
        absent += [f"{kind}/{namespace}/{name}"] * (found is None)
        return found

    def _note(self, tree: Tree, cluster: str, resource: Resource) -> None:
        item = resource.item
        if item.kind in _LOOKED_UP:
            tree.known[cluster, item.kind, item.namespace, item.name] = resource
        elif item.kind == "ArtifactGenerator":
            for artifact in artifacts_of(item, self._checkout):
                tree.known[cluster, "ExternalArtifact", item.namespace, artifact.name] = resource


def _holder_of(at: Location, tree: Tree, declaration: Resource | None) -> Resource | None:
    """Return the object with the values that a chart refuses. The render may be that of an equal one elsewhere."""
    if declaration is None or not at.paths or declaration.item.group == FLUX_KUSTOMIZE:
        return None
    holders = [declaration, *(tree.known.values() if declaration.item.kind == "HelmRelease" else ())]
    wanted = at.kind, at.namespace, at.name
    return next((one for one in holders if (one.item.kind, one.item.namespace, one.item.name) == wanted), None)


def _is_application_of_set(declaration: Resource) -> bool:
    return declaration.made_from is not None and declaration.made_from.item.kind == "ApplicationSet"


def _made_its_own_unit(declaration: Resource) -> bool:
    """Return whether an ApplicationSet comes from an Application that the same set, in the same file, has made."""
    application = declaration.unit.declared_by if declaration.unit else None
    maker = application.made_from if application else None
    return maker is not None and (maker.file, maker.item.name) == (declaration.file, declaration.item.name)


def _site(unit: Unit) -> str | None:
    return unit.declared_by.file if unit.declared_by else None


def _own_declaration(entry: Unit, objects: list[Resource], checkout: Checkout) -> Resource | None:
    rendered = [one for one in objects if one.chart and one.item.is_kind("Application", group=ARGO)]
    urls = own_urls(checkout, [one.item for one in rendered]) if rendered else set()
    for one in rendered:
        ours = (source for source in argo_sources(one.item) if normal_url(source.get_text("repoURL") or "") in urls)
        if any(source.has("path") and normal_path(source.get_text("path")) == entry.folder for source in ours):
            return one
    local = (
        one
        for one in objects
        if one.item.is_kind("Kustomization", group=FLUX_KUSTOMIZE) and not remote_cluster(one.item)
    )
    return next((one for one in local if applied_folder(one.item, checkout) == entry.folder), None)


def _is_source_of(resource: Resource, kustomization: Resource) -> bool:
    reference = kustomization.item.at("spec", "sourceRef")
    return resource.item.kind == reference.get_str("kind") and resource.item.name == reference.get_str("name")

"""`krmkit render --each-cluster`."""

import os
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from krm_sdk import KrmError, KubeObject, Location, Result, Results
from krmkit.kube.grants import is_binding, is_revocable
from krmkit.kube.marks import generator_of
from krmkit.report.terminal import progress, report
from krmkit.steps.engine.outcome import Outcome, defined_twice
from krmkit.steps.engine.run import SHARED, Run
from krmkit.steps.engine.workers import map_in_order, usable_cpus
from krmkit.steps.fleet.division import Fleet, ObjectKey, key_of
from krmkit.steps.fleet.moves import Moves
from krmkit.steps.fleet.shareable import find_shareable
from krmkit.steps.fleet.shared import Sample, Shared, is_private, sample, sample_of
from krmkit.wording import listing

from .destination import Rendered, Renderer

if TYPE_CHECKING:
    from krmkit.write.changes import FolderChanges
    from krmkit.write.folder import Folder


class _Cluster(NamedTuple):
    rendered: Rendered
    fleet_results: Results
    # The objects that it alone sends to the management cluster, with their files.
    management: dict[ObjectKey, str]


class FleetRender:
    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self._options = options = renderer.options
        self._jobs: int = options.jobs or usable_cpus()
        self._process = os.getpid()
        self._cache: dict[object, object] = {}
        self._fleet = fleet = Fleet(renderer.inputs)
        part, parts = options.shard or (1, 1)
        self._names = fleet.clusters[part - 1 :: parts]

        self._root = renderer.root_folder({*fleet.clusters, SHARED})
        fleet.audiences.previous_output = self._previous_output
        # Nothing may be applying a shared folder beside clusters that were rendered without one.
        if not (self._root and self._root.record.folders) or SHARED in self._root.record.folders:
            fleet.audiences.shareable = find_shareable(fleet, self._previous_output)
        found = self._samples(sample_of(fleet))
        failed = {name for name, sent in found.items() if sent is None}
        if failed and failed.isdisjoint(self._names) and self._shares_nothing():
            found, failed = {}, set()
        only = self._folder(*fleet.plans) if len(fleet.plans) == 1 else None
        self._shared = Shared(fleet, filter(None, found.values()), only.objects if only else ())
        # Rendered in every shard, so that it is told why nothing can be written.
        self._borrowed = sorted(failed.difference(self._names))
        self._names = sorted({*self._names, *failed})
        self._is_sample_whole = not failed
        self._moves = Moves(fleet, self._shared.objects.keys())
        if not self._shared.objects:
            self._root = renderer.root_folder(set(fleet.clusters))

    def render(self) -> list[Rendered]:
        """Render the output folder's own files, the shared folder, and each cluster's folder."""
        shared = [SHARED] if self._shared.objects else []
        sync = self._sync_objects()
        own = Outcome(sync, Results(self._renderer.inputs.built.place(self._fleet.results)), {})
        self._report_lost_clusters(own.results)
        whole = self._finish(own, self._root, "", rendered_apart=[*shared, *self._names])
        whole.results.raise_if_failed()
        report(whole.results)
        done = {name: self._finish(self._shared.outcome(), self._folder(name), name) for name in shared}
        for name, rendered in done.items():
            report(rendered.results, f"{name}: ")

        of_fleet: dict[str, Result] = {}
        senders: dict[ObjectKey, tuple[str, str]] = {}
        with map_in_order(self._cluster, self._names, self._jobs) as clusters:
            for number, (name, cluster) in enumerate(zip(self._names, clusters, strict=True), 1):
                done[name] = cluster.rendered
                if self._is_sample_whole:
                    cluster.rendered.results.extend(_sent_twice(name, cluster.management, senders))
                report(cluster.rendered.results, f"{name}: ")
                progress(f"{number}/{len(self._names)} {name}")
                of_fleet |= {str(result): result for result in cluster.fleet_results}
        progress("")
        for item in sync:
            if key_of(item) in senders or self._replaces_shared(item):
                holder = senders[key_of(item)][0] if key_of(item) in senders else SHARED
                problem = f"{holder} has a {item.kind} of this name too, so {item.path} would replace it"
                advice = f"rename the cluster or that {item.kind}"
                of_fleet[item.name] = Result("warning", f"{problem}; {advice}", item.location)
        report(placed := self._renderer.inputs.built.place(of_fleet.values()))
        whole.results.extend(placed)
        if failed := [name for name in self._names if done[name].results.failed]:
            count = f"{len(failed)} of {len(self._names)}"
            problem = f"{count} clusters failed, so no file was written: {', '.join(failed)}"
            if self._borrowed:
                problem += f"; every shard runs the steps for {listing(self._borrowed)}, to learn what goes in {SHARED}"
                problem += ", and needs the keys for that"
            raise KrmError(problem)
        if any(part.results.failed for part in (whole, *done.values())):
            raise KrmError("the fleet failed, so no file was written")
        return [whole, *done.values()]

    def _sync_objects(self) -> list[KubeObject]:
        """Return what applies each cluster's folder. Only an output folder has a place for that."""
        if not self._fleet.plans:
            return []
        from krmkit.steps.fleet.sync import Sync

        sync = Sync(self._fleet)
        sync.warn_of_unapplied(self._options.output, self._fleet.results)
        return sync.objects() if self._root else []

    def _replaces_shared(self, applier: KubeObject) -> bool:
        """Return whether the shared folder has an object of this kind and name that applies something else."""
        from krmkit.steps.fleet.sync import paths_applied_by

        sent = self._shared.objects.get(key_of(applier))
        return sent is not None and set(paths_applied_by(sent.item())) != set(paths_applied_by(applier))

    def _report_lost_clusters(self, results: Results) -> None:
        """Warn of each folder whose cluster is no longer defined. Fail if it leaves a grant, or Flux would prune."""
        if not self._root or self._options.allow_moves:
            return
        for name in sorted(self._root.record.folders - {*self._fleet.clusters, SHARED}):
            # Imported only when needed, as it loads the plan's modules.
            from krmkit.steps.fleet.sync import pruned_with

            problem, add = f"the cluster {name} is no longer defined, so its folder is removed", results.warning
            last_output = self._previous_output(name)
            if any(map(_is_generated_grant, last_output)):
                problem, add = f"{problem}, and its role bindings would go on granting", results.error
            elif pruned := pruned_with(name, self._root.objects, last_output):
                shown = listing(f"{item.kind}/{item.name}" for item in pruned)
                problem, add = f"{problem}, and Flux would delete {shown}", results.error
            fix = "restore its name and apiVersion, or once the cluster is deleted render with --allow-moves"
            add(f"{problem}; {fix}", Location(file=os.path.join(self._options.output, name)))

    def _previous_output(self, name: str) -> list[KubeObject]:
        folder = self._folder(name)
        return folder.objects if folder else []

    def _folder(self, name: str) -> "Folder | None":
        return self._root and self._root.subfolder(name)

    def _run(self, name: str, folder: "Folder | None") -> tuple[Outcome, Run]:
        fleet, run = self._fleet, self._renderer.new_run(folder)
        run.cluster, run.fleet, run.fleet_items, run.audiences = name, fleet.definitions, fleet.items, fleet.audiences
        run.fleet_plans, run.fleet_cache = fleet.plans, self._cache
        if os.getpid() != self._process:
            # The other CPUs are busy with other clusters.
            run.jobs = 1
        shares = fleet.manifests.share(name), fleet.context.share(name), fleet.steps.share(name)
        return self._renderer.inputs.built.run(*shares, run), run

    def _samples(self, names: list[str]) -> dict[str, Sample | None]:
        """Return what each of these clusters sends to the management cluster, or None if its steps fail."""
        with map_in_order(self._sample, names, self._jobs) as samples:
            return dict(zip(names, samples, strict=True))

    def _shares_nothing(self) -> bool:
        """Return whether this shard's clusters share no object, so that it needs no other shard's keys."""
        if self._root and SHARED in self._root.record.folders:
            return False
        samples = self._samples(self._names).values()
        return all(found and all(is_private(sent, self._fleet) for sent in found.management) for found in samples)

    def _sample(self, name: str) -> Sample | None:
        outcome, run = self._run(name, self._folder(name))
        return None if outcome.failed else sample(name, outcome, run.management, self._fleet)

    def _cluster(self, name: str) -> _Cluster:
        folder = self._folder(name)
        outcome, run = self._run(name, folder)
        outcome, management = self._shared.take_out(name, outcome, run.management)
        return _Cluster(self._finish(outcome, folder, name), run.fleet_results, management)

    def _finish(
        self, outcome: Outcome, folder: "Folder | None", name: str, rendered_apart: Iterable[str] = ()
    ) -> Rendered:
        if not self._is_sample_whole:
            # What is shared is not known, so nothing can be said of the folders.
            return Rendered(outcome.results)
        review = None if self._options.allow_moves else partial(self._refuse_moves, name, outcome.printed)
        return self._renderer.finish(outcome, folder, name, rendered_apart=set(rendered_apart), review=review)

    def _refuse_moves(self, name: str, printed: list[KubeObject], changes: "FolderChanges", results: Results) -> None:
        """Refuse to move a needed object out of a folder. With no `name`, out of the folders that are removed."""
        before: dict[str, list[bytes]] = {}
        for change in changes.files:
            if change.before:
                before.setdefault(name or change.name.partition("/")[0], []).append(change.before.content)
        for folder, contents in before.items():
            if name or folder == SHARED or (folder in changes.folder.record.folders and self._fleet.plans):
                at = Location(file=os.path.join(self._options.output, folder))
                self._moves.refuse(folder, contents, printed, at, results)


def _sent_twice(cluster: str, management: dict[ObjectKey, str], senders: dict[ObjectKey, tuple[str, str]]) -> Results:
    """Report each object that two clusters send to the management cluster, but the sample did not show as shared."""
    results = Results()
    for key, file in management.items():
        first, first_file = senders.setdefault(key, (cluster, file))
        if first != cluster:
            problem = f"{first} sends this to the management cluster too, but not all the clusters that see it do"
            fix = "put it among the manifests, with a cluster selector for those that send it"
            at = Location(kind=key[1], namespace=key[2], name=key[3], file=file)
            results.error(defined_twice(first_file) if first_file != file else f"{problem}; {fix}", at)
    return results


def _is_generated_grant(item: KubeObject) -> bool:
    return is_revocable(item) or bool(is_binding(item) and generator_of(item) and item.get("subjects"))

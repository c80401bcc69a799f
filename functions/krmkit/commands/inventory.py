"""`krmkit inventory`: prints each cluster's networks, administrators and key holders."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from krm_sdk import KrmError, Location
from krmkit.access.bindings import Access, granted
from krmkit.kube.grants import granting_step
from krmkit.load.signals import unwinding_on_signals
from krmkit.load.source_fields import ParsedFiles
from krmkit.load.trace import trace
from krmkit.model.cluster import Cluster, Repository
from krmkit.model.gap import Gap
from krmkit.model.settings import Settings
from krmkit.report.inventory.administrators import administrators_of, unseen_access
from krmkit.report.inventory.formats import FORMATS, ClusterInventory, Inventory
from krmkit.report.inventory.keys import encrypted_files, files_of
from krmkit.report.inventory.networks import networks_of, overlaps_among
from krmkit.report.terminal import progress, show
from krmkit.root import confined_to
from krmkit.rules.masking import without_secret_variables
from krmkit.rules.runner import Outcome
from krmkit.steps.engine.run import Declaration
from krmkit.steps.expand_admins.declared_providers import stated_providers

from .repository import OpenRepository, require_known
from .run_checks import is_for
from .unrendered import unrendered_clusters


def inventory_command(options: Namespace) -> int:
    with unwinding_on_signals():
        # The clusters that --cluster leaves out may overlap those that it names.
        opened = OpenRepository(options, keeps_all=True)
        followed = opened.follow()
        repository = followed.repository
        clusters: Sequence[tuple[Cluster, list[Declaration]]] = [
            (cluster, [step for step in opened.steps if is_for(step, cluster)]) for cluster in followed.clusters
        ]
        with confined_to(repository.root):
            if not clusters and opened.steps:
                clusters, repository = unrendered_clusters(options, repository.root), replace(repository, gaps=[])
            names = [cluster.name for cluster, _ in clusters]
            if not names:
                raise KrmError("found no cluster", advice="run it at the repository's root, or give --entry")
            require_known(options.cluster, names)
            inventory = _inventory(clusters, set(options.cluster or names), repository)
    progress("")
    show(FORMATS[options.format](inventory))
    return int(any(cluster.failures for cluster, _ in clusters if cluster.name in (options.cluster or names)))


def _inventory(
    clusters: Sequence[tuple[Cluster, list[Declaration]]], wanted: set[str], repository: Repository
) -> Inventory:
    files = ParsedFiles(repository.root)
    encrypted, gaps = encrypted_files(repository.root, repository.files)
    gaps += [*repository.gaps, *_unrendered_steps(clusters)]
    networks, listed = {}, []
    for cluster, steps in clusters:
        settings = next((step.config for step in steps if "networks" in step.function.topics), Settings("InjectCIDRs"))
        ranges, unknown = networks[cluster.name] = networks_of(replace(cluster, settings=settings))
        if cluster.name not in wanted:
            continue
        traced = partial(_traced, cluster, files)
        for stated in ranges.values():
            stated[:] = [replace(cidr, location=traced(cidr.location)) for cidr in stated]
        granting = {step.mark: step for step in steps if step.function.kind == "ExpandAdmins"}
        declared = {mark: stated_providers(step.spec) for mark, step in granting.items()}
        administrators = administrators_of(cluster, declared, partial(_place, files=files, steps=granting))
        read = files_of(cluster)
        secrets = [file for file in encrypted if file.path in read]
        listed.append(ClusterInventory(cluster.name, networks[cluster.name], administrators, secrets))
        failures = [Gap(what=one.about, why=one.problem, at=one.at) for one in cluster.failures]
        found = (*failures, *cluster.gaps, *unknown, *unseen_access(cluster))
        gaps += [replace(gap, at=traced(gap.at), cluster=cluster.name) for gap in found]
    used = {file.path for cluster in listed for file in cluster.secrets}
    return Inventory(
        listed,
        [group for group in overlaps_among(networks) if any(use.cluster in wanted for use in group)],
        [file for file in encrypted if file.path not in used and len(listed) == len(clusters)],
        without_secret_variables(Outcome(gaps=list({gap.key: gap for gap in gaps}.values())), repository.units).gaps,
    )


def _traced(cluster: Cluster, files: ParsedFiles, at: Location) -> Location:
    return trace(resource, at, files) if (resource := cluster.resource_at(at)) and resource.file else at


def _place(access: Access, files: ParsedFiles, steps: dict[str, Declaration]) -> Location:
    """Return the line that names a subject. For a binding that is in no file yet, that is in its step."""
    resource = access.binding.resource
    if resource.file:
        return trace(resource, access.at.at("name").location, files)
    step = steps.get(granting_step(access.binding.item))
    if not (step and step.settings):
        return Location()
    named = [leaf for leaf in step.settings.leaves() if leaf.text and access.subject.name.endswith(leaf.text)]
    return step.settings.at(*max(named, key=lambda leaf: len(leaf.text)).path).location if named else step.config.at()


def _unrendered_steps(clusters: Sequence[tuple[Cluster, list[Declaration]]]) -> list[Gap]:
    """Return a gap for each ExpandAdmins step of which no cluster has a binding."""
    seen = {granting_step(one.binding.item) for cluster, _ in clusters for one in cluster.once(granted).access}
    marks = (step.mark for _, steps in clusters for step in steps if step.function.kind == "ExpandAdmins")
    why = "no cluster has a binding of this step, so any that it grants are rendered elsewhere"
    return [Gap(what=mark, why=why) for mark in dict.fromkeys(marks) if mark not in seen]

"""`krmkit build`: prints one cluster's objects, as its manager would apply them."""

from argparse import Namespace
from functools import partial

from krm_sdk import KrmError
from krmkit.load.repository import Followed
from krmkit.load.signals import unwinding_on_signals
from krmkit.load.source_fields import ParsedFiles
from krmkit.load.trace import trace
from krmkit.model.cluster import Cluster
from krmkit.report.build_output import applied_objects, as_stream, remarks
from krmkit.report.terminal import progress, report, show
from krmkit.root import confined_to
from krmkit.rules.masking import without_secret_variables
from krmkit.rules.runner import run_rules
from krmkit.wording import listing

from .repository import OpenRepository


def build_command(options: Namespace) -> int:
    with unwinding_on_signals():
        followed = OpenRepository(options).follow()
    cluster, root = _only_cluster(followed), followed.repository.root
    with confined_to(root):
        outcome = run_rules(cluster, ["build", "coverage/not-followed"], trace=partial(trace, files=ParsedFiles(root)))
        outcome.extend(run_rules(Cluster(repository=followed.repository), ["coverage/nothing-found"]))
    objects, dropped = applied_objects(cluster)
    outcome.findings += dropped
    outcome = without_secret_variables(outcome, cluster.units)
    progress("")
    show(as_stream(objects))
    report(remarks(outcome))
    return int(any(finding.severity == "error" for finding in outcome.findings))


def _only_cluster(followed: Followed) -> Cluster:
    """Return the cluster to print. One that has no unit gets only what another cluster holds for it."""
    clusters = [cluster for cluster in followed.clusters if cluster.units] or followed.clusters
    if len(clusters) > 1:
        names = listing([cluster.name for cluster in clusters], 20)
        raise KrmError("build prints one cluster, and there are several", advice=f"give --cluster one of {names}")
    return clusters[0] if clusters else Cluster()

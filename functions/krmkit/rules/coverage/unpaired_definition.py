from krm_sdk import Location
from krmkit.files import STEPS_FILE
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.wording import listing


@rule("coverage/unpaired-definition", severity="warning")
def unpaired_definition(cluster: Cluster) -> Found:
    """A cluster has no definition, while the repository has one that belongs to no cluster.

    krmkit does not guess which belongs to which, so that cluster's networks are not checked. All else is. The finding
    gives the `Repository` config to write into `krmkit.yaml`.
    """
    if not (cluster.is_whole_repository and (repository := cluster.repository) and repository.spare_definitions):
        return
    unsettled = (one for one in repository.clusters if not (one.needs_no_definition or one.definition_file))
    if lacking := [one.name for one in unsettled if "networks" not in one.checked]:
        entries = ", ".join(_entry(one) for one in repository.clusters if not one.is_unknown)
        files = listing(repository.spare_definitions, 20)
        head = "apiVersion: krmkit.dev/v1, kind: Repository, metadata: {name: repository}"
        yield Finding(
            problem=f"cannot tell which definition is that of {listing(lacking, 20)}",
            advice=f"write this into {STEPS_FILE}, with one of {files} for each FILE, "
            f"or no definition where there is none: {{{head}, spec: {{clusters: [{entries}]}}}}",
            at=Location(file=repository.spare_definitions[0], line=1),
        )


def _entry(cluster: Cluster) -> str:
    entries = cluster.entries[0] if len(cluster.entries) == 1 else f"[{', '.join(cluster.entries)}]"
    entry = f", entry: {entries}" if cluster.entries else ""
    return f"{{name: {cluster.name}{entry}, definition: {cluster.definition_file or 'FILE'}}}"

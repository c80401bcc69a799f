from collections import Counter

from krm_sdk import Location
from krmkit.files import STEPS_FILE
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.wording import listing


@rule("coverage/mostly-unreached", severity="warning")
def mostly_unreached(cluster: Cluster) -> Found:
    """Most of the repository's manifests are reached by no unit.

    They were searched for secrets, and nothing more, so a pass says little. If a manager applies them, name their
    cluster's `entry` in `krmkit.yaml`. If none does, list them under `exclude`.
    """
    manifests = cluster.repository.manifests if cluster.repository and cluster.is_whole_repository else {}
    unreached = [path for path, is_reached in manifests.items() if not is_reached]
    # With none reached, coverage/nothing-found says more.
    if len(manifests) > len(unreached) > len(manifests) / 2:
        folders = Counter("/".join(path.split("/")[:-1][:2]) or "." for path in unreached).most_common()
        yield Finding(
            problem=f"no unit reaches {len(unreached)} of the {len(manifests)} files of manifests: "
            + listing(f"{count} in {folder}" for folder, count in folders),
            advice=f"in {STEPS_FILE}, give their cluster's `entry`, or `exclude` them if nothing applies them",
            at=Location(file=next(path for path in unreached if path.startswith(folders[0][0].strip("."))), line=1),
        )

import os
import re

from krm_sdk import Location
from krmkit.files import KUSTOMIZATIONS
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.wiring.unapplied import Unapplied

# A file to copy from, or a part of another project's manifests.
_NOT_MEANT = re.compile(r"(example|sample|template|tmpl)[^/]*$|(^|/)(upstream|vendor)/")


@rule("wiring/unlisted-file", severity="warning")
def unlisted_file(cluster: Cluster) -> Found:
    """A manifest lies beside a kustomization that does not list it.

    Nothing applies it. List it, or delete it. To keep it switched off, name it in a comment in the kustomization.
    """
    if not (repository := cluster.repository):
        return
    unapplied = cluster.once(Unapplied)
    for file, is_reached in repository.manifests.items():
        folder, name = os.path.split(file)
        if is_reached or folder not in unapplied.kustomizations or _NOT_MEANT.search(file):
            continue
        kustomization = unapplied.kustomizations[folder]
        beside = (one for one in repository.files if os.path.dirname(one) == folder and one != file)
        # A generator's config beside it may name it, and so may a kustomization that no cluster builds.
        is_named = any(name.encode() in repository.root.read(one, Location(file=one)) for one in beside)
        ending = os.path.join(os.path.basename(folder), name).encode()
        unbuilt = (text for other, text in unapplied.texts.items() if os.path.basename(other) in KUSTOMIZATIONS)
        if not is_named and not any(ending in text for text in unbuilt):
            problem = "nothing applies this manifest, since the kustomization beside it does not list it"
            advice = f"add it to {os.path.basename(kustomization)}, or delete it"
            yield Finding(problem=problem, advice=advice, at=Location(file=file, line=1))

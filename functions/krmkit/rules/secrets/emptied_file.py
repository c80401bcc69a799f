from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.sops.inputs import decrypted_inputs
from krmkit.sops.scan import scanned_files


@rule("secrets/emptied-file", severity="error")
def emptied_file(cluster: Cluster) -> Found:
    """A file that a unit builds is named as encrypted, and is empty.

    `sops encrypt FILE > FILE` and a failed rotation leave it so. The build goes on without its objects, and the manager
    then prunes them from the cluster. Restore the file from git. An empty values file of a chart is no finding.
    """
    empty = [file for file in cluster.once(scanned_files) if file.is_named and not (file.unread or file.text.strip())]
    units = cluster.repository.units if cluster.repository and empty else ()
    values = {one.file for unit in units for one in unit.companions} | cluster.once(decrypted_inputs).keys()
    built = {file for unit in units if not any(one.chart for one in unit.resources) for file in unit.files}
    built |= {file for unit in units if unit.kustomizations for file in unit.files}
    for file in empty:
        if not cluster.repository or (file.path in built and file.path not in values):
            problem = "this file is named as encrypted, but is empty"
            yield Finding(problem=problem, advice="restore it from git, or remove it from the build", at=file.at)

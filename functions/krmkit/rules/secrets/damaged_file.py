from krm_sdk import KrmError
from krmkit.model.finding import findings_of
from krmkit.rules import Cluster, Finding, Found, Gap, rule
from krmkit.sops.formats.yaml_file import JOINED
from krmkit.sops.metadata import read_metadata
from krmkit.sops.scan import encrypted_resources, resources_without_files, scanned_files, to_decrypt


@rule("secrets/damaged-file", severity="error")
def damaged_file(cluster: Cluster) -> Found:
    """sops cannot read an encrypted file.

    Its metadata is damaged, often by a merge, or the file does not parse. Restore it from git, or encrypt it again.
    A file that joins documents which were encrypted apart gets a warning: Flux opens it, and sops does not.
    So does a manifest that is too large to check.
    """
    for file in cluster.once(scanned_files):
        cluster.note_checked("secrets", *([file.path] if file.parts else []))
        if file.unread and cluster.repository:
            yield Gap(why=file.unread, at=file.at)
        if file.unread and (file.is_named or file.is_data):
            yield Finding(problem=f"not checked: {file.unread}", at=file.at, severity="warning")
        yield from map(Finding.of, file.damage if file.is_named or file.is_data else ())
        if len(file.parts) > 1:
            problem = "sops refuses this file, since its documents were encrypted apart"
            yield Finding(problem=problem, advice=JOINED, at=file.at, severity="warning")
    for one in cluster.once(to_decrypt):
        try:
            one.sources.find(one.found.mac)
        except KrmError as error:
            yield from findings_of(error)
    fileless = set(cluster.once(resources_without_files))
    for resource, encrypted in cluster.once(encrypted_resources):
        if resource in fileless and encrypted.has_block:
            read_metadata(resource.item.get("sops"), resource.item)

"""The recipients of a repository's encrypted files, as their sops metadata lists them."""

from collections.abc import Iterable
from typing import NamedTuple

from krmkit.model.cluster import Cluster
from krmkit.model.gap import Gap
from krmkit.root import Root
from krmkit.sops.creation_rules import recipient_of
from krmkit.sops.scan import scanned_files


class EncryptedFile(NamedTuple):
    path: str
    recipients: list[str]
    # How many of its key groups it takes to open it. With one, each recipient opens it alone.
    groups_needed: int


def encrypted_files(root: Root, files: Iterable[str]) -> tuple[list[EncryptedFile], list[Gap]]:
    found, gaps = [], []
    for file in scanned_files(Cluster(root=root, files=sorted(files))):
        if file.damage or (file.unread and (file.is_named or file.is_data)):
            gaps.append(Gap(why="its recipients cannot be read", at=file.at))
        elif parts := [part.metadata for part in file.parts]:
            keys = (key for part in parts for group in part.groups for key in group)
            # A recipient is shown as its type and its name.
            names = sorted({str(recipient_of(key)).partition(" ")[2] for key in keys})
            needed = min(part.threshold or len(part.groups) if len(part.groups) > 1 else 1 for part in parts)
            found.append(EncryptedFile(file.path, names, needed))
    return found, gaps


def files_of(cluster: Cluster) -> set[str]:
    """Return the files that the cluster's objects are built from."""
    held = {resource.file for resource in (*cluster.resources, *cluster.companions)}
    return held | {file for unit in cluster.units for file in unit.files}

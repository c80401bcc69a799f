import os

from krm_sdk import Location
from krmkit.record import RECORD, read_record
from krmkit.root import Root
from krmkit.rules import Cluster, Finding, Found, rule

_ADVICE = "make the change in the folder's sources, and run `krmkit render` again"


@rule("build/edited-output", severity="warning")
def edited_output(cluster: Cluster) -> Found:
    """A folder that `krmkit render` wrote has been changed by hand.

    The folder's `.krmkit-files` has a checksum of each file. A file that was edited or removed no longer follows from
    the sources, and the next render undoes the change. A folder that is rendered in place is its own source, and is
    not judged.
    """
    if not (cluster.is_whole_repository and (root := cluster.root)):
        return
    for record in (path for path in cluster.files if os.path.basename(path) == RECORD):
        yield from _edits(record, root)


def _edits(record: str, root: Root) -> Found:
    folder = os.path.dirname(record)
    for name, versions in read_record(root.absolute(folder)).files.items():
        path = os.path.join(folder, name)
        # A decrypted file is seldom committed.
        if any(one.is_in_place or one.is_decrypted for one in versions):
            continue
        if root.hides(root.absolute(path)) or not root.contains(path):
            continue
        if not root.is_file(path):
            line = root.read(record).replace(b"\r", b"").split(b"\n").index(name.encode()) + 1
            at = Location(file=record, line=line)
            yield Finding(problem="this rendered file has been removed", about=path, advice=_ADVICE, at=at)
        elif not any(one.matches(root.read(path)) for one in versions):
            at = Location(file=path, line=1)
            yield Finding(problem="this rendered file has been edited by hand", advice=_ADVICE, at=at)

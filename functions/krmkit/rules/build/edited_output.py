import os

from krm_sdk import Location
from krmkit.kube import FLUX_BOOTSTRAP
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

    A manifest that was added by hand, and that a unit applies, has been through none of the render's steps. The
    `flux-system` folder that `flux bootstrap` writes may be there.
    """
    if not (cluster.is_whole_repository and (root := cluster.root)):
        return
    records = [path for path in cluster.files if os.path.basename(path) == RECORD]
    for record in records:
        yield from _edits(record, root)
    reached = (
        [path for path, is_reached in cluster.repository.manifests.items() if is_reached] if cluster.repository else []
    )
    for path in _added(records, reached, root):
        advice = "move it to the folder's sources, and run `krmkit render` again"
        at = Location(file=path, line=1)
        yield Finding(problem="this file has been added to a rendered folder by hand", advice=advice, at=at)


def _added(records: list[str], manifests: list[str], root: Root) -> list[str]:
    """Return the manifests that lie in a rendered folder, and that no render wrote."""
    folders, written = [], set[str]()
    for folder in (path.removesuffix(RECORD) for path in records):
        record = read_record(root.absolute(folder))
        written.update(folder + name for name in record.files)
        # A folder that holds its own sources, or only other rendered folders, may hold anything.
        is_apart = all(name.startswith("..") for name in record.inputs)
        if record.files and is_apart and not any(one.is_in_place for some in record.files.values() for one in some):
            folders.append(folder)
    inside = (path for path in manifests if path.startswith(tuple(folders)) and path not in written)
    return [path for path in inside if FLUX_BOOTSTRAP not in path.split("/")]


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

from contextlib import suppress
from os.path import normpath

from msgspec.structs import replace

from krm_sdk import KrmError, Location
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.sops.clear_values import clear_values
from krmkit.sops.credentials import Grade, decoded, private_keys
from krmkit.sops.exposures import exposures
from krmkit.sops.scan import resources_without_files, scanned_files


@rule("secrets/private-key", severity="error")
def private_key(cluster: Cluster) -> Found:
    """A private age or PGP key is in the repository in the clear.

    It opens every file that is encrypted for it. Replace the key, rotate those files, and change their secrets.
    The key is found in any file, and in a Secret's base64.
    """
    items = [resource.item for resource in cluster.once(exposures)]
    files = cluster.once(scanned_files)
    for file in files if cluster.repository else ():
        items += [item for item in file.objects if item.has("data")] if file.has_secret else []
    # The keys that were reported at a Secret's field, and that the search of its file's text would find again.
    in_fields, reported = [], set()
    for item in items:
        # secrets/clear-value reports an object that cannot be read.
        with suppress(KrmError):
            for path in (value.path for value in clear_values(item) if value.grade == Grade.SOPS_KEY):
                written = item.get_text(*path) or ""
                for kind, _, key in private_keys(decoded(written)):
                    in_fields.append(_finding(kind, item.at(*path).location))
                    if key in written:
                        reported.add((normpath(item.location.file), key))
    for file in files:
        for kind, line, key in private_keys(file.text):
            if (normpath(file.path), key) not in reported:
                above = [item.location for item in file.objects if item.kind and (item.location.line or 1) <= line]
                yield _finding(kind, replace(above[-1] if above else file.at, line=line))
    yield from in_fields
    for item in (resource.item for resource in cluster.once(resources_without_files)):
        for leaf in item.leaves() if item.may_contain("AGE-SECRET-KEY-", "PRIVATE") else ():
            yield from (_finding(kind, item.at(*leaf.path).location) for kind, *_ in private_keys(leaf.text))


def _finding(kind: str, at: Location) -> Finding:
    advice = "replace the key, and remove it from the repository"
    return Finding(problem=f"a private {kind} key is committed in the clear", advice=advice, at=at)

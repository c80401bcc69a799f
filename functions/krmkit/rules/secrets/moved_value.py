from krmkit.rules import Cluster, Finding, Found, attempt, rule
from krmkit.sops.formats.file import keys_of
from krmkit.sops.scan import ToDecrypt, to_decrypt


@rule("secrets/moved-value", severity="error")
def moved_value(cluster: Cluster) -> Found:
    """A build moves or copies an encrypted value to another key.

    sops binds each value to the keys that lead to it, and Flux decrypts after the build. So a value that a patch or a
    replacement has put elsewhere cannot be decrypted. Give it that key in its own file, with `sops edit`.
    """
    for one in cluster.once(to_decrypt):
        yield from attempt(_judge(one)) if one.found.has_block else ()


def _judge(one: ToDecrypt) -> Found:
    for path, text in one.found.ciphertexts.items():
        # Flux decrypts a patch's file before it builds.
        if one.is_built_by_flux and any(file.field == "patches.path" for file in one.sources.holders(text)):
            continue
        entries = (found.file.entries[found.entry] for found in one.sources.find(text) if found.entry is not None)
        if (written := {keys_of(entry.path) for entry in entries}) and keys_of(path) not in written:
            problem = f"this value was encrypted as {'.'.join(min(written))} in {one.files_of(text)}"
            advice = one.advice("give it this key in that file, with `sops edit`")
            at = one.found.item.at(*path).location
            yield Finding(problem=f"{problem}, so nothing can decrypt it here", advice=advice, at=at)

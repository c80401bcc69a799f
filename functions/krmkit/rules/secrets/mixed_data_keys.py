from krmkit.rules import Cluster, Finding, Found, attempt, rule
from krmkit.sops.scan import ToDecrypt, to_decrypt


@rule("secrets/mixed-data-keys", severity="error")
def mixed_data_keys(cluster: Cluster) -> Found:
    """A build joins values from two encrypted files in one object.

    Each file has its own data key, and the object keeps only one, so nothing can decrypt it. This happens when an
    encrypted patch changes an encrypted Secret. Keep all of an object's encrypted values in one file.
    """
    for one in cluster.once(to_decrypt):
        yield from attempt(_judge(one)) if one.found.has_block else ()


def _judge(one: ToDecrypt) -> Found:
    found, advice = one.found, one.advice("keep all its encrypted values in one file")
    if one.is_built_by_flux and {file.field for file in one.sources.holders(found.mac)} == {"patches.path"}:
        if not one.is_only_from_patches or one.sources.has_encrypted_manifest(found.item):
            problem = "an encrypted patch changes this encrypted object, which puts its values under two data keys"
            yield Finding(problem=problem, advice=advice, at=found.item.location)
        return
    own = one.sources.data_keys(found.mac)
    for path, text in found.ciphertexts.items():
        if own and (keys := one.sources.data_keys(text)) and keys.isdisjoint(own):
            files = f"{one.files_of(text)} and {one.files_of(found.mac)}"
            problem = f"it joins values from {files}, which puts them under two data keys, so nothing can decrypt it"
            yield Finding(problem=problem, advice=advice, at=found.item.at(*path).location)
            return

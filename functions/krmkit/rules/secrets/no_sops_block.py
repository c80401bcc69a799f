from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.sops import ENCRYPT_DATA_ONLY
from krmkit.sops.scan import to_decrypt


@rule("secrets/no-sops-block", severity="error")
def no_sops_block(cluster: Cluster) -> Found:
    """An object has encrypted values, but no `sops` block to open them with.

    The block holds the data key. It is lost when ciphertext is pasted into another file, or when a build copies it out
    of an encrypted dotenv or values file. Write the object as a manifest, and encrypt that.
    """
    for one in cluster.once(to_decrypt):
        found = one.found
        if not found.has_block and (found.ciphertexts or (found.env and not one.is_built_by_flux)):
            files = one.files_of(*found.ciphertexts.values(), *found.env_ciphertexts.values())
            problem = f"it has encrypted values{files and f' from {files}'}, but no sops block to open them with"
            advice = f"write it as a manifest, and {ENCRYPT_DATA_ONLY}"
            # A step would refuse values that have left their Secret.
            advice = (
                one.advice(advice) if found.item.kind == "Secret" else f"{advice}, or keep those values in a Secret"
            )
            yield Finding(problem=problem, advice=advice, at=found.item.location)

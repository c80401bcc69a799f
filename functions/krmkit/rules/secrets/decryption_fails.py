from krmkit.rules import Cluster, Found, rule


@rule("secrets/decryption-fails", severity="error")
def decryption_fails(cluster: Cluster) -> Found:
    """A `DecryptSops` step could not decrypt or verify something.

    This is the only rule that needs a key, and it runs only where the config has such a step. It verifies the MAC of
    every encrypted file, which Flux never does. A wrong MAC means that the file was changed without sops:
    restore it from git. A file for which there is no key at hand is listed as not covered.
    """
    return cluster.decryption

import re

from krm_sdk import KubeObject
from krmkit.kube import FLUX_KUSTOMIZE
from krmkit.rules import Cluster, Finding, Found, attempt, rule
from krmkit.sops.objects import ENV_METADATA, SECRET_FIELDS

# As in kustomize-controller's ImportKeys.
_IMPORTED = re.compile(r".*\.(agekey|asc)|sops\.(vault-token|aws-kms|azure-kv|gcp-kms)")


@rule("secrets/unimported-key", severity="error")
def unimported_key(cluster: Cluster) -> Found:
    """Flux's decryption Secret has a key under a name that Flux does not import.

    Flux takes only entries that end in `.agekey` or `.asc`, and `sops.vault-token`, `sops.aws-kms`, `sops.azure-kv` and
    `sops.gcp-kms`. It passes over any other without a word, and then cannot decrypt. Rename the entry with `sops edit`.
    Beside an entry that Flux imports, one that is named like a private key gets a warning.
    """
    wanted = {
        (item.namespace, name.get())
        for item in cluster.items
        if item.may_contain("decryption") and item.is_kind("Kustomization", group=FLUX_KUSTOMIZE)
        for name in item.find("spec.decryption.secretRef.name")
        if isinstance(name.get(), str)
    }
    for item in cluster.items if wanted else ():
        if item.is_kind("Secret", group="") and (item.namespace, item.name) in wanted:
            yield from attempt(_judge(item))


def _judge(secret: KubeObject) -> Found:
    entries = [(field, key) for field in filter(secret.is_map, SECRET_FIELDS) for key in secret.keys(field)]
    others = [(field, key) for field, key in entries if not _IMPORTED.fullmatch(key)]
    has_key = len(others) < len(entries)
    for field, key in others:
        is_other_data = key.startswith(ENV_METADATA) or re.search(r"(?i)pub|recipient|\$\{", key)
        if not is_other_data and (not has_key or re.search("(?i)age|key|identity|gpg|pgp", key)):
            yield Finding(
                problem="Flux does not import this entry of its decryption Secret",
                advice="give an age key a name that ends in .agekey, and a PGP key one that ends in .asc",
                at=secret.at(field, key).location,
                severity="warning" if has_key else "error",
            )

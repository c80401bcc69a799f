from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.sops.objects import LEAVE_ENCRYPTED
from krmkit.sops.scan import encrypted_resources

_ADVICE = (
    "give its Flux Kustomization `decryption: {provider: sops}`, with a secretRef to the key, "
    "or under Argo CD load its file with a generator such as ksops; "
    f"if it is to stay encrypted, annotate it with `{LEAVE_ENCRYPTED}: disabled`"
)


@rule("secrets/no-decryption", severity="error")
def no_decryption(cluster: Cluster) -> Found:
    """An object is encrypted, but the unit that applies it does not decrypt.

    The manager then fails on the object, or applies its ciphertext and reports success. Give the Flux Kustomization
    `decryption: {provider: sops}`, or under Argo CD load the file with a generator such as ksops.
    """
    for resource, _ in cluster.once(encrypted_resources):
        if resource.unit and resource.unit.is_decrypted is False:
            problem = "this object is encrypted, but the unit that applies it has no `decryption`"
            yield Finding(problem=problem, advice=_ADVICE, at=resource.item.location)

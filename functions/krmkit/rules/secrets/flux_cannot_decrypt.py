from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.sops import ENCRYPT_DATA_ONLY
from krmkit.sops.flux import why_flux_cannot_decrypt
from krmkit.sops.scan import to_decrypt


@rule("secrets/flux-cannot-decrypt", severity="error")
def flux_cannot_decrypt(cluster: Cluster) -> Found:
    """An object is encrypted in a way that sops can open and Flux cannot.

    Flux decrypts each built object. It needs `kind` and `metadata` in the clear, and it has dropped the comments that a
    comment selector reads. It opens a whole encrypted file only under a Secret's `data`.
    Encrypt manifests with `--encrypted-regex '^(data|stringData)$'`.
    """
    for one in cluster.once(to_decrypt):
        item, found = one.resource.item, one.found
        if problem := why_flux_cannot_decrypt(found):
            path = next((path for path in found.ciphertexts if path[0] in ("kind", "metadata")), ())
            yield Finding(problem=problem, advice=one.advice(ENCRYPT_DATA_ONLY), at=item.at(*path).location)
        for path in found.files if one.resource.unit and one.resource.unit.is_decrypted and not found.has_block else ():
            if path[0] == "stringData":
                problem = "Flux decrypts a file only under data"
                yield Finding(problem=problem, advice="move it there, as base64", at=item.at(*path).location)

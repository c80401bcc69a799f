from typing import Literal

from krmkit.kube import FLUX_KUSTOMIZE
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.rules.flux_controllers import controllers_of
from krmkit.sops import ENCRYPT_DATA_ONLY
from krmkit.sops.flux import has_encrypted_name, selector_of, why_flux_cannot_decrypt
from krmkit.sops.scan import ToDecrypt, to_decrypt


@rule("secrets/flux-cannot-decrypt", severity="error")
def flux_cannot_decrypt(cluster: Cluster) -> Found:
    """An object is encrypted in a way that sops can open and Flux cannot.

    Flux decrypts each built object, and opens a whole encrypted file only under a Secret's `data`.
    Encrypt manifests with `--encrypted-regex '^(data|stringData)$'`.

    In a Flux Kustomization, an encrypted `kind` or name is a warning: it works until a build sets a namespace, a prefix
    or a label. A comment selector works from Flux 2.10, and is a warning unless the repository shows Flux's version.
    """
    for one in cluster.once(to_decrypt):
        item, found = one.resource.item, one.found
        if (problem := why_flux_cannot_decrypt(found)) and (severity := _severity(one, cluster)):
            path = next((path for path in found.ciphertexts if path[0] in ("kind", "metadata")), ())
            advice = one.advice(ENCRYPT_DATA_ONLY)
            yield Finding(problem=problem, advice=advice, at=item.at(*path).location, severity=severity)
        for path in found.files if one.resource.unit and one.resource.unit.is_decrypted and not found.has_block else ():
            if path[0] == "stringData":
                problem = "Flux decrypts a file only under data"
                yield Finding(problem=problem, advice="move it there, as base64", at=item.at(*path).location)


def _severity(one: ToDecrypt, cluster: Cluster) -> Literal["error", "warning"] | None:
    """Return how grave an encrypted name or a comment selector is, or None if the cluster's Flux supports it."""
    unit = one.resource.unit
    if not (unit and unit.declared_by and unit.declared_by.item.group == FLUX_KUSTOMIZE):
        return "error"
    if selector_of(one.found).reads_comments:
        opens = {controller.opens_comment_selectors for controller in controllers_of(unit, cluster)}
        if opens == {False}:
            return "error"
        if opens == {True} and not has_encrypted_name(one.found):
            return None
    return "warning"

"""What Flux's kustomize-controller can decrypt. It works on each built object, as JSON, and checks no MAC."""

from collections.abc import Iterable

from krm_sdk import KrmError, KubeObject
from krmkit.kube.key_path import KeyPath

from . import ENCRYPT_DATA_ONLY
from .formats.file import keys_of
from .objects import Encrypted, find_encrypted
from .selector import Selector, selectors_in


def selector_of(found: Encrypted) -> Selector:
    return next(iter(selectors_in(found.item.get_map("sops"))), Selector())


def has_encrypted_name(found: Encrypted) -> bool:
    return any(path[0] in ("apiVersion", "kind", "metadata") for path in found.ciphertexts)


def why_flux_cannot_decrypt(found: Encrypted, added: Iterable[KeyPath] = ()) -> str:
    """Return why Flux cannot use an object's sops block once the object has clear values at `added`, if it cannot."""
    if not found.has_block:
        return ""
    selector = selector_of(found)
    if selector.reads_comments:
        return f"Flux before 2.10 drops comments before it decrypts, so {selector.name} selects other values"
    if has_encrypted_name(found) or any(selector.encrypts(keys_of(path)) for path in added):
        return "Flux supports only objects whose kind and metadata are left in the clear"
    return ""


def require_flux_can_decrypt(item: KubeObject, added: Iterable[KeyPath]) -> None:
    if (found := find_encrypted(item)) is None:
        return
    # A whole file in a value brings its own key. A bare value does not.
    if not found.has_block and (found.ciphertexts or found.env):
        advice = f"write it as a manifest, and {ENCRYPT_DATA_ONLY}"
        raise KrmError("its values are encrypted, but it has no sops block", item, advice=advice)
    if problem := why_flux_cannot_decrypt(found, added):
        raise KrmError(problem, item.at("sops"), advice=ENCRYPT_DATA_ONLY)

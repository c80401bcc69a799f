"""What Flux's kustomize-controller can decrypt. It works on each built object, as JSON, and checks no MAC."""

from collections.abc import Iterable

from krm_sdk import KrmError, KubeObject
from krmkit.kube.key_path import KeyPath

from . import ENCRYPT_DATA_ONLY
from .formats.file import keys_of
from .objects import find_encrypted
from .selector import Selector, selectors_in


def require_flux_can_decrypt(item: KubeObject, added: Iterable[KeyPath] = ()) -> None:
    """Raise unless Flux can decrypt the object once it has clear values at `added`."""
    if (found := find_encrypted(item)) is None:
        return
    if not found.has_block:
        # A whole file in a value brings its own key. A bare value does not.
        if found.ciphertexts or found.env:
            problem = "its values are encrypted, but it has no sops block"
            raise KrmError(f"{problem}; write it as a manifest, and {ENCRYPT_DATA_ONLY}", item)
        return
    selector = next(iter(selectors_in(item.get_map("sops"))), Selector())
    if selector.reads_comments:
        problem = f"Flux drops comments before it decrypts, so {selector.name} selects other values"
    elif any(path[0] in ("apiVersion", "kind", "metadata") for path in found.ciphertexts) or any(
        selector.encrypts(keys_of(path)) for path in added
    ):
        problem = "Flux decrypts only objects whose kind and metadata are left in the clear"
    else:
        return
    raise KrmError(f"{problem}; {ENCRYPT_DATA_ONLY}", item.at("sops"))

"""Decrypts the items of a list. Where an item comes from decides its one way of being verified."""

from krm_sdk import KrmError, KubeObject, Results
from krmkit.sops.objects import LEAVE_ENCRYPTED, SECRET_FIELDS, Encrypted, find_ciphertext, is_left_encrypted

from .as_written import FROM_HELM, decrypt_as_written, decrypt_files_inside
from .by_source_files import BySourceFiles
from .keys.opener import Opener
from .plaintext import put_plaintext

# An encrypted Secret may hold an encrypted file, which may hold another.
_MOST_LAYERS = 5
_SPLICED = (
    "this text has ciphertext inside it but no sops metadata, so it cannot be decrypted; "
    f"{FROM_HELM}; otherwise restore the file, "
    f"remove what splices the value in, or annotate the object with `{LEAVE_ENCRYPTED}: disabled`"
)


def find_all(items: list[KubeObject], results: Results) -> list[Encrypted]:
    found: list[Encrypted] = []
    for item in items:
        with results.collecting():
            if not is_left_encrypted(item) and (encrypted := find_ciphertext(item)):
                found.append(encrypted)
    return found


def decrypt_items(
    items: list[KubeObject], opener: Opener, by_source_files: BySourceFiles, results: Results, *, verified: bool = False
) -> list[KubeObject]:
    """Decrypt items in place, and return those that changed. `verified` items came out of an encrypted file."""
    changed: dict[KubeObject, None] = {}
    for layer in range(_MOST_LAYERS + 1):
        found = find_all(items, results)
        if layer == 0 and not verified:
            _refuse_spliced(found, by_source_files, results)
        found = [encrypted for encrypted in found if encrypted.is_encrypted]
        if layer == _MOST_LAYERS or not found:
            break
        built, standalone = list[Encrypted](), list[Encrypted]()
        for encrypted in (one for one in found if one.all_ciphertexts):
            with results.collecting():
                (built if by_source_files.takes(encrypted) else standalone).append(encrypted)
        plaintexts = [
            *by_source_files.decrypt(built, results),
            *decrypt_as_written(standalone, items, opener, by_source_files, results),
            *decrypt_files_inside([one for one in found if not one.all_ciphertexts], opener, results),
        ]
        items = []
        for encrypted, plaintext in plaintexts:
            with results.collecting():
                put_plaintext(encrypted, plaintext)
                items.append(encrypted.item)
        changed |= dict.fromkeys(items)
    for encrypted in found:
        results.error(f"encrypted more than {_MOST_LAYERS} times over, which is the limit", encrypted.item)
    return list(changed)


def _refuse_spliced(found: list[Encrypted], by_source_files: BySourceFiles, results: Results) -> None:
    """Refuse ciphertext inside a longer text, if it is in a Secret's data or is a value of a source file."""
    for encrypted in found:
        item = encrypted.item
        for path, ciphertexts in encrypted.spliced.items():
            with results.collecting():
                is_data = item.is_kind("Secret", group="") and path[0] in SECRET_FIELDS
                if is_data or by_source_files.has_any(item, ciphertexts):
                    raise KrmError(_SPLICED, item.at(*path))

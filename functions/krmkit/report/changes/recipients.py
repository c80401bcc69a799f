"""Who can open an encrypted file before and after, and whether its data key was renewed. It needs no key."""

from collections.abc import Iterator
from contextlib import suppress

from krm_sdk import KrmError, Location
from krmkit.root import Root
from krmkit.sops import is_ciphertext
from krmkit.sops.creation_rules import recipient_of
from krmkit.sops.formats import decode, detect, is_encrypted_file, read_file, read_parts
from krmkit.sops.formats.file import SopsFile
from krmkit.wording import listing

from .notable import Notable


def changed_recipients(old: Root, old_path: str, new: Root, path: str) -> Iterator[Notable]:
    before, after = _parts(old, old_path), _parts(new, path)
    if not (before and after):
        return
    had, has = (
        {str(recipient_of(key)) for one in side for keys in one.metadata.groups for key in keys}
        for side in (before, after)
    )
    changes = [
        f"recipient {verb}: {listing(sorted(names), 20)}"
        for verb, names in (("added", has - had), ("removed", had - has))
        if names
    ]
    if not changes:
        return
    if _ciphertexts(before) & _ciphertexts(after):
        key = "the data key was not renewed"
        key += ", so a removed recipient can still open it; run `sops rotate`" if had - has else ""
    else:
        # Without a key, editing every value looks the same.
        key = "the data key was renewed, or else every value was edited"
    yield Notable("secrets", f"{path}: {'; '.join(changes)}; {key}")


def _parts(root: Root, path: str) -> list[SopsFile]:
    with suppress(KrmError):
        if is_encrypted_file(text := decode(root.read(path))):
            at = Location(file=path)
            return read_parts(text, at) if detect(text, path) == "yaml" else [read_file(text, at, path)]
    return []


def _ciphertexts(parts: list[SopsFile]) -> set[object]:
    """Return the encrypted values and wrapped keys, all of which a new data key changes."""
    values = {entry.value for one in parts for entry in one.entries if is_ciphertext(entry.value)}
    return values | {key.fields.get("enc") for one in parts for keys in one.metadata.groups for key in keys}

"""Puts the plaintext into an item."""

from krm_sdk import KubeObject, dump_objects
from krmkit.encoded import to_base64, to_bytes
from krmkit.sops.formats.file import Path
from krmkit.sops.formats.yaml_edit import reveal
from krmkit.sops.formats.yaml_file import without_encrypted_comments
from krmkit.sops.objects import ENV_METADATA, Encrypted
from krmkit.sops.values import Value

# kpt copies the comments back onto an object that still has these.
_IDS = ("internal.config.kubernetes.io/id", "config.k8s.io/id")


def put_plaintext(encrypted: Encrypted, values: dict[Path, Value], env: dict[str, Value]) -> KubeObject:
    """The item, decrypted: itself, or a replacement if it had encrypted comments, which no edit reaches."""
    item = encrypted.item
    item.sensitive = True
    if encrypted.has_block or values:
        reveal(item, values)
    if encrypted.env:
        from krmkit.sops.formats.dotenv_file import escape

        # As kustomize would have read the plain file.
        plain = {key: to_base64(to_bytes(escape(value).removesuffix("\r"))) for key, value in env.items()}
        data = item.get_map("data") | plain
        item.set("data", value={key: text for key, text in data.items() if not key.startswith(ENV_METADATA)})
    text = dump_objects([item])
    if "#ENC[" not in text:
        return item
    twin = KubeObject.parse(without_encrypted_comments(text, item), source=item.source)
    twin.sensitive = True
    for name in _IDS:
        twin.remove_annotation(name)
    if item.path:
        twin.path = item.path
    return twin.as_local_config() if item.is_local_config and not twin.is_local_config else twin

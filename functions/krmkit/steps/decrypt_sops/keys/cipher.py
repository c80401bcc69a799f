"""Decrypts a file's values with its data key, and checks its MAC."""

from krmkit.encoded import from_base64, to_bytes, to_text
from krmkit.kube.key_path import KeyPath
from krmkit.sops import is_ciphertext
from krmkit.sops.formats.file import Entry, Opened, SopsFile, keys_of
from krmkit.sops.values import PARTS, Comment, Value, mac_bytes, typed

# The SHA-256 of "sops", with which the hash starts under mac_only_encrypted.
_ONLY_ENCRYPTED = bytes.fromhex("8a3fd2ad54ce66527b1034f3d147be0b0b975b3bf44f72c6fdadec8176f27d69")


class Cipher:
    """Decrypts one file with its data key."""

    def __init__(self, file: SopsFile, data_key: bytes) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        self._file = file
        self._aes = AESGCM(data_key)

    def open(self, *, verify: bool) -> Opened:
        # hashlib would load a second OpenSSL.
        from cryptography.hazmat.primitives.hashes import SHA512, Hash

        file = self._file
        only_encrypted = file.metadata.mac_only_encrypted
        digest = Hash(SHA512())
        digest.update(_ONLY_ENCRYPTED if only_encrypted else b"")
        values: dict[int, Value] = {}
        for number, entry in enumerate(file.entries):
            value = entry.value
            if value is None:
                continue
            if not file.is_selected(entry):
                if only_encrypted:
                    continue
            elif value != "":
                value = values[number] = self._value(entry)
            if not isinstance(value, Comment):
                digest.update(mac_bytes(value))
        if verify and self._stored_mac() != digest.finalize().hex().upper():
            raise file.altered("the MAC does not match")
        return Opened(values, self._comment)

    def _value(self, entry: Entry) -> Value:
        if not is_ciphertext(entry.value):
            raise self._file.left_clear(entry)
        value = self._decrypt(str(entry.value), _additional_data(entry.path))
        if value is None:
            raise self._file.altered("this value is damaged, or was encrypted for another place", entry)
        self._file.check_comment(entry)
        return value

    def _comment(self, ciphertext: str, container: KeyPath) -> str | None:
        value = self._decrypt(ciphertext, _additional_data(container))
        return None if value is None else str(value)

    def _stored_mac(self) -> Value:
        mac = self._decrypt(self._file.metadata.mac, self._file.metadata.last_modified)
        if mac is None:
            raise self._file.altered("the MAC is missing, or does not fit lastmodified")
        return None if isinstance(mac, Comment) else mac

    def _decrypt(self, ciphertext: str, additional: str) -> Value:
        """Return a ciphertext's value, or None if it does not decrypt."""
        from cryptography.exceptions import InvalidTag

        parts = PARTS.fullmatch(ciphertext)
        if parts is None:
            return None
        try:
            data, nonce, tag = map(from_base64, parts.group(1, 2, 3))
            return typed(to_text(self._aes.decrypt(nonce, data + tag, to_bytes(additional))), parts[4])
        except (InvalidTag, ValueError):
            return None


def _additional_data(path: KeyPath) -> str:
    return ":".join(keys_of(path)) + ":"

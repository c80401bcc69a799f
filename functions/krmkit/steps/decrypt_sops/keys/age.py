"""Opens age's X25519 and SSH keys in process."""

import re
from typing import Any

from krm_sdk import KrmError
from krmkit.encoded import from_base64
from krmkit.files import read_bytes
from krmkit.sops.formats import decode
from krmkit.sops.metadata import MasterKey

_ARMOR = re.compile(
    r"\s*-----BEGIN AGE ENCRYPTED FILE-----\r?\n((?:[\w+/]{64}\r?\n)*(?:[\w+/=]{1,64}\r?\n)?)"
    r"-----END AGE ENCRYPTED FILE-----\s*"
)
_KEY_FILE_LIMIT = 2**20
_DATA_KEY_BYTES = 32


class AgeKeys:
    """The age and SSH identities that this run may use."""

    def __init__(self) -> None:
        # Every identity as written, for the binary.
        self.lines: list[str] = []
        self.ssh_files: dict[str, Any] = {}
        # Whether there is one that only the binary reads: post-quantum, a plugin's, or behind a passphrase.
        self.needs_binary = False
        # What could not be read. It matters only if no other key fits.
        self.problems: list[str] = []
        self._by_recipient: dict[str, Any] = {}

    def add_file(self, path: str) -> None:
        try:
            text = decode(read_bytes(path, limit=_KEY_FILE_LIMIT))
        except KrmError as error:
            # A key that was put in place of its file's name must not be echoed.
            is_key = "AGE-SECRET-KEY-" in path.upper() or "PRIVATE KEY" in path
            self.problems.append("a key stands where a file's name belongs" if is_key else error.results[0].message)
            return
        if "PRIVATE KEY-----" in text:
            self._add_ssh(path, text)
        elif text.lstrip().startswith(("age-encryption.org/", "-----BEGIN AGE")):
            self.needs_binary = True
        else:
            self.add_text(text, path)

    def add_text(self, text: str, origin: str) -> None:
        import pyrage

        for number, line in enumerate(text.splitlines(), 1):
            for word in line.partition("#")[0].split():
                if word.startswith(("AGE-SECRET-KEY-PQ-", "AGE-PLUGIN-")):
                    self.needs_binary = True
                else:
                    try:
                        identity = pyrage.x25519.Identity.from_str(word)
                    except (pyrage.IdentityError, ValueError):
                        self.problems.append(f"line {number} of {origin} is not an age identity")
                        break
                    self._by_recipient[str(identity.to_public())] = identity
                self.lines.append(word)

    def _add_ssh(self, path: str, text: str) -> None:
        import pyrage

        try:
            self.ssh_files[path] = pyrage.ssh.Identity.from_buffer(text.encode(errors="replace"))
        except pyrage.IdentityError:
            self.needs_binary = True
            self.problems.append(f"{path} has a passphrase, or is not an Ed25519 or RSA key")

    def data_key(self, keys: list[MasterKey]) -> bytes | None:
        keys = [key for key in keys if key.type == "age"]
        attempts = [(key, [self._by_recipient[key.name]]) for key in keys if key.name in self._by_recipient]
        # The recipient is only a label, which sops ignores.
        if everyone := [*self._by_recipient.values(), *self.ssh_files.values()]:
            attempts += [(key, everyone) for key in keys]
        opened = (_unwrap(key, identities) for key, identities in attempts)
        return next((data for data in opened if data and len(data) == _DATA_KEY_BYTES), None)

    def ssh_file_for(self, keys: list[MasterKey]) -> str | None:
        """Return the SSH key file that opens one of these keys. The sops binary takes only one."""
        keys = [key for key in keys if key.type == "age"]
        fitting = (path for path, identity in self.ssh_files.items() for key in keys if _unwrap(key, [identity]))
        return next(fitting, None)


def _unwrap(key: MasterKey, identities: list[Any]) -> bytes | None:
    import pyrage

    armor = _ARMOR.fullmatch(key.fields["enc"])
    try:
        return bytes(pyrage.decrypt(from_base64(armor[1]), identities)) if armor else None
    except (pyrage.DecryptError, ValueError, OSError):
        return None

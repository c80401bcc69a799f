"""Opens encrypted files, each once: age in process, and the rest through the binary, in parallel."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from krm_sdk import KrmError, Location
from krmkit.sops.formats.file import Opened, SopsFile
from krmkit.sops.metadata import Metadata
from krmkit.wording import listing

from .access import current_access
from .cipher import Cipher

if TYPE_CHECKING:
    from .binary import Binary

# The binary mostly waits for a server.
_PARALLEL = 8
_MOST_NAMED = 10


class NoKeyError(KrmError):
    """None of the file's keys can be used here."""


class Opener:
    """Decrypts files, each once. It lives for one step of one command, and so do its plaintexts and keys."""

    def __init__(self, *, verify: bool, at: Location) -> None:
        """Find this run's keys. `at` is the setting that asks to skip the MAC."""
        self.verify = verify
        self.access = current_access()
        self._binary: Binary | None = None
        if (engine := os.environ.get("KRMKIT_SOPS_ENGINE") or "auto") not in ("auto", "binary"):
            raise KrmError("KRMKIT_SOPS_ENGINE must be auto or binary")
        self._forced = engine == "binary"
        self._outcomes: dict[SopsFile, Opened | KrmError] = {}
        if (tenant := self.access.tenant) and not verify and not tenant.allow_mac_skip:
            problem = f"the policy does not let the tenant {tenant.name!r} skip the MAC"
            raise KrmError(problem, at, advice="remove `mac: skip`, or ask the operator for allowMacSkip")

    def open(self, file: SopsFile) -> Opened:
        if file not in self._outcomes:
            self.prepare([file])
        outcome = self._outcomes[file]
        if isinstance(outcome, KrmError):
            raise outcome
        return outcome

    def plaintext(self, file: SopsFile) -> bytes:
        """Return what `sops decrypt` prints for the file."""
        return file.plaintext(self.open(file))

    def prepare(self, files: Iterable[SopsFile]) -> None:
        """Open many at once. `open` then gives each one's plaintext, or raises its error."""
        for_binary = []
        for file in dict.fromkeys(file for file in files if file not in self._outcomes):
            groups = file.metadata.groups
            try:
                if not self._forced and len(groups) == 1 and (data_key := self.access.age.data_key(groups[0])):
                    self._outcomes[file] = Cipher(file, data_key).open(verify=self.verify)
                else:
                    for_binary.append((file, self._narrowed(file)))
            except KrmError as error:
                self._outcomes[file] = error
        if for_binary:
            self._call_binary(for_binary)

    def _narrowed(self, file: SopsFile) -> Metadata:
        """Return the file's metadata with only the keys that are allowed, if the binary has a chance with those."""
        metadata = file.metadata
        groups = [list(filter(None, map(self.access.permitted, group))) for group in metadata.groups]
        usable = [group for group in groups if group]
        if len(groups) > 1:
            has_chance = len(usable) >= max(metadata.threshold, 2)
        else:
            tries_age = self._forced or self.access.binary_has_more_age_keys
            has_chance = any(tries_age or key.type != "age" for key in groups[0])
        if not has_chance:
            raise self._no_key(file)
        return metadata._replace(groups=usable)

    def _call_binary(self, jobs: list[tuple[SopsFile, Metadata]]) -> None:
        from concurrent.futures import ThreadPoolExecutor

        from .binary import Binary

        binary = self._binary = self._binary or Binary(self.access, verify=self.verify)

        def outcome(job: tuple[SopsFile, Metadata]) -> Opened | KrmError:
            file = job[0]
            if binary.program is None:
                problem = f"opening this file takes the sops binary, which is not on PATH; install it. {_listing(file)}"
                return NoKeyError(problem, file.at)
            try:
                return binary.open(*job) or self._no_key(file)
            except KrmError as error:
                return error

        pool = ThreadPoolExecutor(_PARALLEL)
        try:
            self._outcomes.update(zip([file for file, _ in jobs], pool.map(outcome, jobs), strict=True))
        finally:
            pool.shutdown(cancel_futures=True)

    def _no_key(self, file: SopsFile) -> KrmError:
        access = self.access
        refused = {key.type for group in file.metadata.groups for key in group if not access.permitted(key)}
        notes = list(access.age.problems[:_MOST_NAMED])
        if access.key_service:
            notes.append(f"the key service is {access.key_service}")
        if access.tenant:
            problem = f"no key of the tenant {access.tenant.name!r} opens this file; encrypt it for one of them"
            notes += [f"the policy does not allow its {kind} key" for kind in sorted(refused)]
        else:
            problem = "no key at hand opens this file; set SOPS_AGE_KEY_FILE, or the credentials for one of its keys"
            notes += ["Vault is called only at VAULT_ADDR"] * ("hc_vault" in refused)
            notes += ["its Azure key is not in one of Azure's own vaults"] * ("azure_kv" in refused)
        return NoKeyError(f"{problem}{''.join(f' ({note})' for note in notes)}. {_listing(file)}", file.at)


def _listing(file: SopsFile) -> str:
    from krmkit.sops.creation_rules import Recipient

    groups = file.metadata.groups
    names = [str(Recipient(key.type, key.name)) for group in groups for key in group]
    quorum = f", in {len(groups)} groups of which {file.metadata.threshold} must open" if len(groups) > 1 else ""
    return f"It is encrypted for {listing(names, _MOST_NAMED)}{quorum}"

"""Brings the files of one build onto its stage, within the bounds that the options set."""

import os

import msgspec

from krm_sdk import Location
from krmkit.files import read_bytes
from krmkit.kube.kustomization import PathRole
from krmkit.root import AbsentError

from .aliases import AliasBudget
from .builds import Build, Options
from .stage import Stage


class Workspace(msgspec.Struct, frozen=True):
    options: Options
    stage: Stage
    build: Build
    # Texts that no message may quote.
    secrets: list[str] = []
    # Each values file's plaintext and ciphertext, and the other files of the charts.
    decrypted_values: list[tuple[bytes, bytes]] = []
    chart_texts: list[bytes] = []
    # The path and the text of each template.
    templates: list[tuple[str, bytes]] = []
    aliases: AliasBudget = msgspec.field(default_factory=AliasBudget)

    def resolve(self, path: str, at: Location | None = None) -> str:
        root = self.options.root
        return root.resolve(path, at) if root and path not in self.options.named_files else os.path.realpath(path)

    def admit(self, path: str, role: PathRole, at: Location | None = None) -> str:
        """Record a file that the build reads, and return its real path."""
        if role == "generator input" and not os.path.lexists(path):
            # It may be a password that was meant for `literals`, so no message may quote it.
            raise AbsentError(
                "this entry names a file that does not exist", at, advice="correct it, or move it to literals"
            )
        real = self.resolve(path, at)
        if not os.path.isfile(real):
            # What was meant as an inline patch, or as a generator's literal, may hold a secret.
            may_be_value = role == "generator input" or any(mark in path for mark in "\n{")
            name = "this entry" if may_be_value else self.build.name_of(path)
            problem = "is not a regular file" if os.path.exists(real) else "does not exist"
            raise AbsentError(f"{name} {problem}", at, advice="correct the entry, or remove it")
        self.build.files.setdefault(self.build.name_of(real), role)
        return real

    def read(self, path: str, role: PathRole, at: Location | None = None) -> bytes:
        """Return a YAML file that kustomize or Helm will parse, once its aliases have been counted."""
        content = read_bytes(real := self.admit(path, role, at), at=at)
        self.aliases.count(content, Location(file=self.build.name_of(real)))
        return content

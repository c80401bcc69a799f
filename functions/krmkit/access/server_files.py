"""The login settings of tools' files and of control planes that are not kubeadm's. They are never written."""

import re
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, View
from krmkit.definitions.parts import UnreadPartError
from krmkit.sops import CIPHERTEXT

from .api_servers import CONFIG_FLAG

# A value that envsubst, a template engine, the kubelet or sops has yet to fill in.
UNFILLED = re.compile(r"\$[({\w]|\{[{%]|" + re.escape(CIPHERTEXT))


class Unread(NamedTuple):
    """Settings that may decide users' names, and could not be read."""

    at: Location
    why: str

    @classmethod
    def of(cls, error: KrmError) -> "Unread":
        why = error.why if isinstance(error, UnreadPartError) else error.results[0].problem
        return cls(error.results[0].location, f"was not read: {why}")

    def __str__(self) -> str:
        return " ".join(filter(None, [self.at.file, str(self.at), self.why]))


class ServerFile(NamedTuple):
    """The settings of one API server, with all patches and drop-ins merged."""

    item: KubeObject
    # The last value of each flag.
    flags: dict[str, str]
    # Its AuthenticationConfiguration, if the file holds that.
    authentication: View | None
    # Parts that may override all the above.
    unread: list[Unread]

    @property
    def has_unseen_config(self) -> bool:
        return bool(self.flags.get(CONFIG_FLAG)) and self.authentication is None

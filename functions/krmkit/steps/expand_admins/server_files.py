"""What the config files of k3s, RKE2 and Talos tell the API server about logins. They are read, and never written."""

import os
import re
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, View, decode_text
from krmkit.root import Root
from krmkit.sops import CIPHERTEXT

# A value that envsubst, a template engine, the kubelet or sops has yet to fill in.
UNFILLED = re.compile(r"\$[({\w]|\{[{%]|" + re.escape(CIPHERTEXT))


class Unread(NamedTuple):
    """Settings that may decide users' names, and could not be read."""

    at: Location
    why: str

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


def read_beside(config: KubeObject, name: str, at: Location) -> tuple[str, str]:
    """Return the path and text of a file that a config names."""
    if not config.source:
        raise KrmError("its config came from no file", at)
    folder = os.path.dirname(config.source)
    path = os.path.normpath(os.path.join(folder, name))
    return path, decode_text(Root(folder or os.curdir).read(path, at), source=path)

"""The API servers and controller managers of a cluster, with the files that their flags name."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from krm_sdk import KrmError, Location, View
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding
from krmkit.sops.data_keys import Unreadable

from .certificates import File
from .control_planes import ControlPlanes, control_planes
from .mounts import locate
from .roles import API_SERVER, CLIENT_SIGNERS, CONTROLLER_MANAGER, Plane, Process

SIGNING = "cluster-signing-"
SIGNER_FLAGS = [f"{SIGNING}{name}-" for name in (*CLIENT_SIGNERS, "kubelet-serving")]
# Each certificate's flag, with its key's.
KEY_FLAGS = {
    "tls-cert-file": "tls-private-key-file",
    "kubelet-client-certificate": "kubelet-client-key",
    "proxy-client-cert-file": "proxy-client-key-file",
    "etcd-certfile": "etcd-keyfile",
    **{f"{start}cert-file": f"{start}key-file" for start in (SIGNING, *SIGNER_FLAGS)},
}
ACCOUNT_KEY_FLAGS = {
    API_SERVER: "service-account-signing-key-file",
    CONTROLLER_MANAGER: "service-account-private-key-file",
}
ALLOWED_NAMES = "requestheader-allowed-names"
SNI = "tls-sni-cert-key"
# A whole value that a later tool fills in, such as ${KEY}, {{ key }} or <path:secrets#key>.
_PLACEHOLDER = re.compile(r"\s*(\$[{(]|\{\{|<).*[})>]\s*")


class Program:
    """One kube-apiserver or kube-controller-manager."""

    def __init__(self, process: Process, plane: Plane, found: ControlPlanes) -> None:
        self.process, self.plane, self.found = process, plane, found
        self.is_api_server = process.program == API_SERVER
        signs = process.runs_controller("csrsigning", "certificatesigningrequest-signing-controller")
        self.uses = [
            use for use in plane.uses if use.process is process and (signs or not use.flag.startswith(SIGNING))
        ]

    @property
    def allowed_names(self) -> list[str]:
        """The names that the front proxy's client may have. Empty if a variable gives any."""
        names = self.process.entries(ALLOWED_NAMES)
        return [] if any("$" in name for name in names) else names

    @property
    def has_key_flags(self) -> bool:
        """Whether any flag names a private key. If none does, the list is likely to show only some of the flags."""
        return any(map(self.process.values, (*KEY_FLAGS.values(), *ACCOUNT_KEY_FLAGS.values())))

    def lone_flags(self) -> Iterator[Finding]:
        """Yield a finding for each certificate's flag without its key's, and the reverse. kubeadm adds its own."""
        for pair in KEY_FLAGS.items() if self.process.container else ():
            for flag, other in (pair, pair[::-1]):
                if self.process.values(flag) and not self.process.values(other):
                    yield self.about_flag(flag, f"this is of no use without --{other}", "add that")

    def kubeconfigs(self) -> Iterator[tuple[str, File, View, str]]:
        """Yield each kubeconfig that can be read: its flag, its file, its content and its folder."""
        for setting in self.process.settings:
            if setting.name.endswith("kubeconfig") and setting.value:
                file, folder = self.file(setting.value), posixpath.dirname(setting.value)
                with suppress(Unreadable, KrmError):
                    yield from ((setting.name, file, one, folder) for one in self.found.store.documents(file))

    def file(self, path: str) -> File:
        return locate(path, self.process, self.plane.name, self.found.store)

    def texts(self, file: File) -> list[str]:
        return [text for text in self.found.store.texts(file) if not _PLACEHOLDER.fullmatch(text)]

    def place_of(self, flag: str) -> Location:
        return next(setting.field for setting in self.process.settings if setting.name == flag).location

    def about_flag(self, flag: str, problem: str, advice: str) -> Finding:
        return self.found.about_file(self.process.owner, problem, advice, self.place_of(flag), flag)


def programs(cluster: Cluster) -> list[Program]:
    found = cluster.once(control_planes)
    return [
        Program(process, plane, found)
        for plane in found.planes
        for process in plane.processes
        if process.program in (API_SERVER, CONTROLLER_MANAGER)
    ]

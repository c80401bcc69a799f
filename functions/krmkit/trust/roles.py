"""What a control plane does with a file, and the flags that say so."""

from enum import Enum
from typing import NamedTuple

from krm_sdk import KubeObject, Location, View

from .certificates import Content, File


class Role(Enum):
    PODS = "the pods' bundle"
    CLIENT_TRUST = "the client bundle"
    FRONT_PROXY_TRUST = "the front proxy's bundle"
    ETCD_TRUST = "etcd's client bundle"
    ETCD_PEER_TRUST = "etcd's peer bundle"
    SERVER_TRUST = "a bundle that verifies a server"
    CSR_SIGNER = "the CSR signer"
    CLIENT = "the client certificate"
    API_SERVING = "the API server's serving certificate"
    SERVING = "the serving certificate"


CLIENT_BUNDLES = (Role.CLIENT_TRUST, Role.FRONT_PROXY_TRUST, Role.ETCD_TRUST, Role.ETCD_PEER_TRUST)
# Bundles that must have no signer in common: whoever the first trusts has powers that the others' clients lack.
KEPT_APART = {
    Role.FRONT_PROXY_TRUST: (Role.CLIENT_TRUST,),
    Role.ETCD_TRUST: (Role.CLIENT_TRUST, Role.FRONT_PROXY_TRUST),
    Role.ETCD_PEER_TRUST: (Role.CLIENT_TRUST, Role.FRONT_PROXY_TRUST),
}


class Meaning(NamedTuple):
    role: Role
    # For a client, the bundle that must accept it, if that is one of the control plane's.
    logs_in_to: Role | None = None
    is_kubeconfig: bool = False
    # Whether a file that cannot be read leaves the verdict open.
    required: bool = True


API_SERVER, CONTROLLER_MANAGER, SCHEDULER, ETCD = "kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"
# It reads kube-system/extension-apiserver-authentication, where the API server publishes its client bundle.
READER_ROLE = "extension-apiserver-authentication-reader"
CLIENT_SIGNERS = ("kube-apiserver-client", "kubelet-client", "legacy-unknown")
OTHER_KUBECONFIG = Meaning(Role.CLIENT, is_kubeconfig=True)
SERVER_TRUST = Meaning(Role.SERVER_TRUST, required=False)
_SERVING = Meaning(Role.SERVING, required=False)
_KUBECONFIG = Meaning(Role.CLIENT, Role.CLIENT_TRUST, is_kubeconfig=True)
_COMPONENT = {
    "client-ca-file": Meaning(Role.CLIENT_TRUST),
    "requestheader-client-ca-file": Meaning(Role.FRONT_PROXY_TRUST),
    "tls-cert-file": _SERVING,
    "kubeconfig": _KUBECONFIG,
    "authentication-kubeconfig": _KUBECONFIG,
    "authorization-kubeconfig": _KUBECONFIG,
}
FLAGS: dict[str, dict[str, Meaning]] = {
    API_SERVER: {
        **_COMPONENT,
        "tls-cert-file": Meaning(Role.API_SERVING),
        "kubelet-client-certificate": Meaning(Role.CLIENT),
        "kubelet-certificate-authority": SERVER_TRUST,
        "proxy-client-cert-file": Meaning(Role.CLIENT, Role.FRONT_PROXY_TRUST),
        "etcd-certfile": Meaning(Role.CLIENT, Role.ETCD_TRUST),
        "etcd-cafile": SERVER_TRUST,
        "egress-selector-client-cert": Meaning(Role.CLIENT),
        "egress-selector-ca-bundle": SERVER_TRUST,
        "authentication-token-webhook-config-file": OTHER_KUBECONFIG,
        "authorization-webhook-config-file": OTHER_KUBECONFIG,
        "audit-webhook-config-file": OTHER_KUBECONFIG,
    },
    CONTROLLER_MANAGER: {
        **_COMPONENT,
        "root-ca-file": Meaning(Role.PODS),
        "cluster-signing-cert-file": Meaning(Role.CSR_SIGNER),
        **{f"cluster-signing-{signer}-cert-file": Meaning(Role.CSR_SIGNER) for signer in CLIENT_SIGNERS},
        # This signer refuses every request for client use, so it belongs with the root.
        "cluster-signing-kubelet-serving-cert-file": _SERVING,
    },
    SCHEDULER: _COMPONENT,
    "openshift-apiserver": _COMPONENT,
    ETCD: {
        "trusted-ca-file": Meaning(Role.ETCD_TRUST),
        "peer-trusted-ca-file": Meaning(Role.ETCD_PEER_TRUST),
        "peer-cert-file": Meaning(Role.CLIENT, Role.ETCD_PEER_TRUST),
        "peer-client-cert-file": Meaning(Role.CLIENT, Role.ETCD_PEER_TRUST),
        "cert-file": _SERVING,
    },
}

# Each use of these adds to a list.
LIST_FLAGS = (
    "controllers",
    "etcd-servers",
    "etcd-servers-overrides",
    "requestheader-allowed-names",
    "service-account-key-file",
    "tls-sni-cert-key",
)


class Setting(NamedTuple):
    """A flag's value, wherever it is given. `field` holds it after `prefix`; in a script there is no prefix."""

    name: str
    value: str
    field: View
    prefix: str | None = ""


class Process(NamedTuple):
    """A container, or a component that kubeadm will start, which has no `container`."""

    program: str
    item: KubeObject
    container: View | None
    settings: list[Setting]

    @property
    def owner(self) -> File:
        """The process's workload, as findings and exemptions name it."""
        return File(self.item.kind, self.item.namespace, self.item.name)

    def values(self, flag: str) -> list[str]:
        return [setting.value for setting in self.settings if setting.name == flag and setting.value]

    def entries(self, flag: str) -> list[str]:
        """Return the comma-separated values of a flag."""
        return [entry for value in self.values(flag) for entry in value.split(",")]

    def runs_controller(self, *names: str) -> bool:
        """Whether --controllers may leave on the controller that has these names. Its first mention decides."""
        listed = self.entries("controllers") or ["*"]
        mentions = [entry in names for entry in listed if entry.removeprefix("-") in names]
        return mentions[0] if mentions else any(entry == "*" or "$" in entry for entry in listed)


class Use(NamedTuple):
    meaning: Meaning
    file: File
    content: Content
    at: Location
    process: Process | None = None
    setting: Setting | None = None
    # The flag that leads to the file, if only through a kubeconfig.
    flag: str = ""

    @property
    def role(self) -> Role:
        return self.meaning.role


class Plane(NamedTuple):
    """One control plane. Paths on its machines are in the scope `name`."""

    name: str
    namespace: str
    processes: list[Process]
    uses: list[Use]

    def runs(self, program: str) -> bool:
        return any(process.program == program for process in self.processes)

    def used_as(self, *roles: Role) -> list[Use]:
        """Return one use for each file in each of these roles."""
        first: dict[object, Use] = {}
        for use in self.uses:
            if use.role in roles:
                # Two objects of one name give one file two contents.
                first.setdefault((use.meaning, use.file, tuple(use.content.heads)), use)
        return list(first.values())

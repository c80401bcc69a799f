"""One model for a certificate, whether it is PEM, planned by cert-manager, or unreadable."""

from collections.abc import Sequence
from ipaddress import ip_address
from typing import TYPE_CHECKING, Literal, NamedTuple

from krm_sdk import Location

if TYPE_CHECKING:
    from cryptography import x509

Usage = Literal["client auth", "server auth"]


class File(NamedTuple):
    """A key of a Secret or ConfigMap. With no kind, `name` is a path that no object backs."""

    kind: str
    namespace: str
    name: str
    key: str = ""

    @classmethod
    def on_host(cls, path: str, scope: str) -> "File":
        """Return a file on a node. `scope` tells the machines of one control plane from another's."""
        return cls("", scope, path)

    @property
    def owner(self) -> str:
        return "/".join(filter(None, self[:3])) if self.kind else self.name

    def __str__(self) -> str:
        return f"{self.owner} {self.key}".rstrip()


class Cert:
    """A certificate, equal only to itself. `file` is where it was first seen, or where cert-manager will put it."""

    def __init__(self, name: str, file: File, at: Location | None = None, problem: str = "", advice: str = "") -> None:
        self.name = name
        self.file = file
        self.at = at
        # Why nothing is known of it, and the fix. Such a certificate can still be the same as another.
        self.problem, self.advice = problem, advice
        self.subject: object = self
        self.key: object = self
        self.is_ca = self.can_sign = bool(problem)
        self.path_length: int | None = None
        # None if it has no extended key usage, which allows every use.
        self.usages: frozenset[str] | None = None
        # Its names, as DNS:NAME in lower case or IP:ADDRESS. None if they are not known.
        self.hosts: Sequence[str] | None = None
        # A planned certificate's signers; those of PEM are found by signature.
        self.issuers: Sequence[Cert] = ()
        # The same Secret's certificate in its other form: the PEM of a plan, or the plan of some PEM.
        self.twins: list[Cert] = []
        self.x509: x509.Certificate | None = None
        self.issuer = self.key_id = self.issuer_key_id = b""
        self.issuer_name = ""

    @property
    def is_planned(self) -> bool:
        return self.x509 is None and not self.problem

    def allows(self, usage: Usage) -> bool:
        return self.usages is None or usage in self.usages or "any" in self.usages

    def serves(self, host: str) -> bool:
        """Return whether a client accepts the certificate for this host. Go ignores the common name."""
        if self.hosts is None:
            return True
        try:
            return ip_address(host) in [ip_address(name[3:]) for name in self.hosts if name.startswith("IP:")]
        except ValueError:
            name = host.lower().removesuffix(".")
            return not {f"DNS:{name}", f"DNS:*.{name.partition('.')[2]}"}.isdisjoint(self.hosts)

    def __str__(self) -> str:
        if self.x509 is not None:
            return f"CN={self.name} ({self.file})"
        if self.is_planned and self.at and self.at.kind == "Certificate":
            return f"Certificate/{self.at.name}"
        return str(self.file)


class Content(NamedTuple):
    """A file's certificates. There are several versions if both a Secret and its Certificate are in the list."""

    versions: Sequence[Sequence[Cert]]
    at: Location | None = None
    has_private_key: bool = False

    @property
    def certs(self) -> list[Cert]:
        return list(dict.fromkeys(cert for version in self.versions for cert in version))

    @property
    def heads(self) -> list[Cert]:
        """The certificate that each version presents, without the chain behind it."""
        return list(dict.fromkeys(version[0] for version in self.versions if version))

"""SplitTrust's settings."""

from typing import Annotated, Literal

from msgspec import Meta

from krm_sdk import Config
from krmkit.kube.names import LABEL

BUNDLE_KEY = "ca.crt"
# Short enough to be part of a volume's name and of a common name.
Name = Annotated[str, Meta(pattern=f"^{LABEL}$", max_length=48)]


class RootIssuer(Config, frozen=True):
    """The cert-manager issuer that everything hangs off today."""

    name: Annotated[str, Meta(description="Its name.", min_length=1)]
    kind: Annotated[Literal["Issuer", "ClusterIssuer"], Meta(description="Signers get the same kind.")] = "Issuer"
    namespace: Annotated[str | None, Meta(description="Needed where the name alone is ambiguous.")] = None


class Signer(Config, frozen=True):
    """A new self-signed CA. Its Certificate, Secret and issuer are named NAME-signer."""

    name: Annotated[Name, Meta(description="The start of its objects' names.")]
    bundles: Annotated[list[Name], Meta(description="The bundles that hold it.", min_length=1)]
    certificates: Annotated[
        list[str], Meta(description="The Certificates that move to it, each as NAME or NAMESPACE/NAME.")
    ] = []
    signs_requests: Annotated[bool, Meta(description="Whether the controller manager signs clients' CSRs with it.")] = (
        False
    )
    duration: Annotated[str, Meta(description="Its lifetime, in hours.", pattern=r"^[1-9][0-9]{0,5}h$")] = "87600h"

    @property
    def object_name(self) -> str:
        return f"{self.name}-signer"


class Roles(Config, frozen=True):
    """Which bundle each of the control plane's flags gets. By default, the one that holds its clients' signers."""

    client: Annotated[Name | None, Meta(description="For --client-ca-file.")] = None
    front_proxy: Annotated[Name | None, Meta(description="For --requestheader-client-ca-file.")] = None
    etcd: Annotated[Name | None, Meta(description="For etcd's --trusted-ca-file.")] = None
    etcd_peer: Annotated[Name | None, Meta(description="For etcd's --peer-trusted-ca-file.")] = None


class Spec(Config, frozen=True):
    """Moves a cert-manager PKI's client certificates to self-signed signers of their own."""

    root_issuer: Annotated[RootIssuer, Meta(description="The root, which keeps the serving certificates.")]
    signers: Annotated[list[Signer], Meta(description="The signers to make.", min_length=1)]
    phase: Annotated[
        Literal["trust-both", "reissue", "split"], Meta(description="A live cluster takes these in order.")
    ] = "trust-both"
    roles: Annotated[Roles, Meta(description="Needed only where several bundles could serve a flag.")] = Roles()
    readers: Annotated[
        list[Annotated[str, Meta(min_length=1)]] | None,
        Meta(description="The groups that may read the client bundle. By default system:serviceaccounts."),
    ] = None
    trust_namespace: Annotated[str | None, Meta(description="Where trust-manager reads a Bundle's sources.")] = None
    cluster_resource_namespace: Annotated[
        str | None, Meta(description="Where cert-manager reads a ClusterIssuer's Secret.")
    ] = None

    def __post_init__(self) -> None:
        if len({signer.name for signer in self.signers}) < len(self.signers):
            raise ValueError("two signers have the same name; rename one")
        if sum(signer.signs_requests for signer in self.signers) > 1:
            raise ValueError("only one signer can have signsRequests")

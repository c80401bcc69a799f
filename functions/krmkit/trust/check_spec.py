"""CheckTrust's settings."""

from datetime import date
from typing import Annotated, Literal, get_args

from msgspec import Meta

from krm_sdk import Config

Rule = Literal[
    "shared-ca",
    "client-verifies",
    "signer-chains",
    "signer-untrusted",
    "front-proxy-overlap",
    "etcd-overlap",
    "client-untrusted",
    "serving-untrusted",
    "private-key",
    "signer-file",
    "key-pair",
    "client-name",
    "serving-name",
    "bad-flags",
    "unresolved",
    "allows-client",
    "unknown-issuer",
    "not-judged",
    "no-allowed-names",
    "unpublished",
    "expiry",
    "incomplete",
]
# The rules that read a CheckTrust step. The topic's others judge bindings and projects, and only `check` runs them.
TRUST_RULES = [f"access/{name}" for name in sorted(["no-control-plane", "nothing-to-check", *get_args(Rule)])]
Text = Annotated[str, Meta(pattern=r"\S")]
# kustomize turns an unquoted date into a timestamp.
Day = Annotated[str, Meta(pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(T00:00:00Z)?$")]


class Reference(Config, frozen=True):
    """A key of a Secret or ConfigMap, or of the Secret that a cert-manager Certificate will write."""

    kind: Annotated[Literal["Secret", "ConfigMap", "Certificate"], Meta(description="The object's kind.")]
    name: Annotated[Text, Meta(description="The object's name.")]
    key: Annotated[
        str | None, Meta(description="Its key. By default ca.crt for a bundle, and tls.crt for a certificate.")
    ] = None
    namespace: Annotated[str | None, Meta(description="Needed where the name alone is ambiguous.")] = None


class Exemption(Config, frozen=True):
    """Accepts one rule's findings about named things. They are still reported, as information."""

    rule: Annotated[Rule, Meta(description="The rule, as the finding gives it.")]
    name: Annotated[
        Text | Annotated[list[Text], Meta(min_length=1)],
        Meta(description="The name that the finding gives, or a list of them. There are no wildcards."),
    ]
    reason: Annotated[Text, Meta(description="Why this is acceptable.")]

    @property
    def names(self) -> list[str]:
        return [self.name] if isinstance(self.name, str) else self.name


class Spec(Config, frozen=True):
    """Proves that the CA bundle in every pod authenticates no client of the control plane."""

    discover: Annotated[
        bool, Meta(description="Find the roles from the control plane's flags. If false, only references count.")
    ] = True
    namespace: Annotated[str | None, Meta(description="Check only the control plane of this namespace.")] = None
    service_account_bundle: Annotated[
        Reference | None, Meta(description="The pods' bundle, in place of the one that --root-ca-file names.")
    ] = None
    client_certificates: Annotated[
        list[Reference], Meta(description="More client certificates, as PEM or in kubeconfigs.")
    ] = []
    client_bundles: Annotated[list[Reference], Meta(description="More bundles that authenticate API clients.")] = []
    front_proxy_bundles: Annotated[list[Reference], Meta(description="More bundles for the front proxy.")] = []
    etcd_bundles: Annotated[list[Reference], Meta(description="More bundles that authenticate etcd's clients.")] = []
    csr_signers: Annotated[list[Reference], Meta(description="More CAs that sign clients' requests.")] = []
    serving_certificates: Annotated[
        list[Reference], Meta(description="More certificates that the pods' bundle must verify.")
    ] = []
    host_files: Annotated[
        dict[str, Reference], Meta(description="For a path on the control plane's machines, the key with its content.")
    ] = {}
    trust_namespace: Annotated[str | None, Meta(description="Where trust-manager reads a Bundle's sources.")] = None
    cluster_resource_namespace: Annotated[
        str | None, Meta(description="Where cert-manager reads a ClusterIssuer's Secret.")
    ] = None
    valid_on: Annotated[Day | None, Meta(description="Warn of certificates that are not valid on this day.")] = None
    exemptions: Annotated[list[Exemption], Meta(description="Findings to accept.")] = []

    def __post_init__(self) -> None:
        try:
            self.day()
        except ValueError:
            raise ValueError("validOn is not a day of the calendar; write it as 2030-01-31") from None

    def day(self) -> date | None:
        return date.fromisoformat(self.valid_on[:10]) if self.valid_on else None

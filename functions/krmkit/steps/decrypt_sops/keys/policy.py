"""The operator's SopsPolicy file."""

import os
import re
from typing import Annotated

import msgspec
from msgspec import Meta

from krm_sdk import Config, KrmError, KubeObject, load_config
from krmkit.files import read_bytes
from krmkit.steps.engine.registry import API_VERSION


class Tenant(Config, frozen=True):
    """All that one tenant may use. Relative paths start from the policy file."""

    name: Annotated[str, Meta(min_length=1, description="The value of KRMKIT_TENANT that selects it.")]
    age_key_files: Annotated[list[str], Meta(description="Files of age identities, or SSH private keys.")] = []
    gnupg_home: Annotated[str, Meta(description="A GnuPG home with the tenant's PGP keys.")] = ""
    key_service: Annotated[str, Meta(description="The tenant's `sops keyservice`, as unix:///PATH.")] = ""
    kms_keys: Annotated[list[str], Meta(description="The cloud keys that its files may name.")] = []
    vault_addresses: Annotated[list[str], Meta(description="The Vault servers that its files may name.")] = []
    env: Annotated[dict[str, str], Meta(description="The sops binary's environment, such as VAULT_TOKEN.")] = {}
    allow_mac_skip: Annotated[bool, Meta(description="Whether its steps may set `mac: skip`.")] = False

    def __post_init__(self) -> None:
        if self.key_service and not re.fullmatch(r"unix:///[^,\0]+|tcp://[^,/\0]+:\d+", self.key_service):
            raise ValueError("keyService must be unix:///PATH or tcp://HOST:PORT")
        if not all(re.fullmatch(r"https?://[^\s,]+", address) for address in self.vault_addresses):
            raise ValueError("each of vaultAddresses must be one http:// or https:// address")
        if any(not name or "=" in name or "\0" in name + value for name, value in self.env.items()):
            raise ValueError("env has a name or a value that no variable can have")


class Policy(Config, frozen=True):
    """Gives each tenant its own keys, and no others."""

    tenants: Annotated[list[Tenant], Meta(description="The tenants. Any other is refused.")]


def read_tenant(path: str, name: str | None) -> Tenant:
    if not os.path.isabs(path):
        # kustomize and Argo CD run krmkit inside the repository, which could then supply the policy.
        raise KrmError("KRMKIT_SOPS_POLICY must be an absolute path")
    document = KubeObject.parse(read_bytes(path), source=path)
    if (document.api_version, document.kind) != (API_VERSION, "SopsPolicy"):
        raise KrmError(f"KRMKIT_SOPS_POLICY must name a SopsPolicy of {API_VERSION}", document)
    found = [tenant for tenant in load_config(document, Policy).tenants if tenant.name == name]
    if not name:
        raise KrmError("KRMKIT_SOPS_POLICY is set but KRMKIT_TENANT is not", advice="name the tenant to render for")
    if len(found) != 1:
        problem = "is listed twice; merge its entries" if found else "is not in the policy; ask the operator to add it"
        raise KrmError(f"the tenant {name!r} {problem}", document.at("spec", "tenants"))
    folder = os.path.dirname(path)
    return msgspec.structs.replace(
        found[0],
        age_key_files=[os.path.join(folder, file) for file in found[0].age_key_files],
        gnupg_home=found[0].gnupg_home and os.path.join(folder, found[0].gnupg_home),
    )

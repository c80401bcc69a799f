"""The keys that this run may use: one tenant's in the operator's policy, or else those that sops would find."""

import os
import re
import sys
from typing import NamedTuple

from krm_sdk import KrmError
from krmkit.sops.metadata import MasterKey

from .age import AgeKeys
from .policy import Tenant, read_tenant

_AZURE = re.compile(r"https://[\w-]+\.(?:vault|managedhsm)\.(?:azure\.net|azure\.cn|usgovcloudapi\.net)/?", re.ASCII)
_VAULT_PATH = re.compile(r"[\w@-][\w.@-]*(?:/[\w@-][\w.@-]*)*")
_NOWHERE = "/nonexistent"


class Access(NamedTuple):
    tenant: Tenant | None
    age: AgeKeys
    vault_addresses: list[str]
    key_service: str

    def permitted(self, key: MasterKey) -> MasterKey | None:
        """Return the key as the sops binary may see it, or None if it is not allowed or is of no use."""
        tenant = self.tenant
        if key.type == "hc_vault":
            # The file names the host that gets the token, and the path that it is sent to.
            is_path = _VAULT_PATH.fullmatch(f"{key.fields['engine_path']}/{key.fields['key_name']}")
            return key if is_path and key.fields["vault_address"].rstrip("/") in self.vault_addresses else None
        if key.type == "azure_kv" and not re.fullmatch(r"[\w-]+/\w*", f"{key.fields['name']}/{key.fields['version']}"):
            return None
        if tenant is None:
            return key if key.type != "azure_kv" or _AZURE.fullmatch(key.fields["vault_url"]) else None
        if key.type == "age":
            return key
        if key.type == "pgp":
            return key if tenant.gnupg_home or tenant.key_service else None
        names = {key.name, key.name.rpartition("/")[0]} if key.type == "azure_kv" else {key.name}
        if names.isdisjoint(tenant.kms_keys):
            return None
        # The profile would pick other credentials than the tenant's.
        return key._replace(fields=key.fields | {"aws_profile": ""}) if key.type == "kms" else key

    @property
    def binary_has_more_age_keys(self) -> bool:
        commands = ("SOPS_AGE_KEY_CMD", "SOPS_AGE_SSH_PRIVATE_KEY_CMD")
        has_command = self.tenant is None and any(map(os.environ.get, commands))
        return self.age.needs_binary or bool(self.key_service) or has_command

    def environment(self) -> dict[str, str]:
        """Return the sops binary's environment. Key sources add up in sops, so a tenant's starts from nothing."""
        fixed = {"SOPS_DISABLE_VERSION_CHECK": "1", "SOPS_HC_VAULT_ALLOWLIST": ",".join(self.vault_addresses) or "none"}
        if self.tenant is None:
            return {**fixed, **os.environ}
        start = {"PATH": os.environ.get("PATH", os.defpath), "HOME": _NOWHERE}
        return {**start, **self.tenant.env, "GNUPGHOME": self.tenant.gnupg_home or _NOWHERE, **fixed}


def current_access() -> Access:
    policy, name = os.environ.get("KRMKIT_SOPS_POLICY"), os.environ.get("KRMKIT_TENANT")
    if policy:
        tenant, age = read_tenant(policy, name), AgeKeys()
        for path in tenant.age_key_files:
            age.add_file(path)
        return Access(tenant, age, [address.rstrip("/") for address in tenant.vault_addresses], tenant.key_service)
    if name:
        raise KrmError(
            "KRMKIT_TENANT is set but KRMKIT_SOPS_POLICY is not, so nothing would limit it", advice="set both"
        )
    address = os.environ.get("VAULT_ADDR", "").rstrip("/")
    return Access(None, _ambient_age_keys(), [address] if address else [], os.environ.get("SOPS_KEYSERVICE", ""))


def _ambient_age_keys() -> AgeKeys:
    age = AgeKeys()
    age.add_text(os.environ.get("SOPS_AGE_KEY", ""), "SOPS_AGE_KEY")
    home = os.path.expanduser("~")
    config = "Library/Application Support" if sys.platform == "darwin" else ".config"
    defaults = [
        os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.join(home, config), "sops/age/keys.txt"),
        os.path.join(home, ".ssh/id_ed25519"),
        os.path.join(home, ".ssh/id_rsa"),
    ]
    named = map(os.environ.get, ("SOPS_AGE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_FILE"))
    for path in [*filter(None, named), *filter(os.path.exists, defaults)]:
        age.add_file(path)
    return age

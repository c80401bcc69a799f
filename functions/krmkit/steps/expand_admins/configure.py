"""Keeps the step's authenticators in each API server's configuration, and leaves all others as they are."""

import json
import re
from collections.abc import Mapping

from krm_sdk import KrmError, KubeObject, Location, ResourceList
from krmkit.access.api_servers import CONFIG_FLAG, TEMPLATE, APIServer, ConfigFile, config_files, written_issuers
from krmkit.access.inputs import AccessInputs
from krmkit.definitions import describe, find_definitions
from krmkit.kube.marks import consumer_of, generator_of, template_name
from krmkit.sops import has_sops_block
from krmkit.sops.data_keys import Unreadable
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from .authenticators import Authenticator, record_issuers
from .consequences import LastRender, consequence
from .later_patches import warn_of_patches
from .template_names import rename_templates
from .wiring import PATH, unwire, wire

_MOST_AUTHENTICATORS = 64
_PROVIDER_FIELDS = {
    "oidc-issuer-url": "issuerURL",
    "oidc-username-claim": "usernameClaim",
    "oidc-username-prefix": "usernamePrefix",
    "oidc-groups-claim": "groupsClaim",
    "oidc-groups-prefix": "groupsPrefix",
}
# The minor versions of Kubernetes that first serve each.
_V1BETA1, _V1 = 30, 34


def require_configurable(inputs: AccessInputs, at: Location) -> None:
    servers = inputs.servers
    if not servers:
        problem = "the list has no KubeadmControlPlane, template of one, or kube-apiserver workload to configure"
        raise KrmError(problem, at, advice="add the control plane, or remove this field")
    clusters = find_definitions(inputs.objects.of_kind("Cluster"))
    if len(clusters) > 1 and len({server.item.identity for server in servers}) > 1:
        problem = f"the list has the control planes of several clusters ({listing(clusters)})"
        raise KrmError(problem, at, advice="choose one with spec.cluster, or use `krmkit render --each-cluster`")
    for server in servers:
        if given := list(dict.fromkeys(f"--{name}" for name, _ in server.flags if name.startswith("oidc-"))):
            problem = f"the API server does not start with {', '.join(given)} beside --{CONFIG_FLAG}"
            instead = f", and declare the provider {_provider_of(server)}" if server.flag("oidc-issuer-url") else ""
            raise KrmError(problem, server.settings, advice=f"remove them{instead}")
        gates = ",".join(value for name, value in server.flags if name == "feature-gates")
        if re.search(r"StructuredAuthenticationConfiguration\s*=\s*[fF0]", gates):
            problem = "--feature-gates turns StructuredAuthenticationConfiguration off"
            raise KrmError(problem, server.settings, advice="remove that")


def _provider_of(server: APIServer) -> str:
    """Return a provider's declaration that gives users the same names as the server's --oidc-* flags."""
    provider: dict[str, object] = {
        field: value for flag, field in _PROVIDER_FIELDS.items() if (value := server.flag(flag))
    }
    provider["audiences"] = [server.flag("oidc-client-id") or "kubernetes"]
    pairs = (value.partition("=") for name, value in server.flags if name == "oidc-required-claim")
    if claims := {name.strip(): value.strip() for name, _, value in pairs}:
        provider["requiredClaims"] = claims
    authority = server.flag("oidc-ca-file")
    return json.dumps(provider) + (f", with the PEM of {authority} as its certificateAuthority" if authority else "")


class Configurator:
    """Writes the `wanted` authenticators, given by issuer, and removes the step's earlier ones."""

    def __init__(
        self, wanted: Mapping[str, Authenticator], resources: ResourceList, inputs: AccessInputs, step: Step
    ) -> None:
        self._wanted = wanted
        self._resources = resources
        self._inputs = inputs
        self._step = step

    def configure(self, servers: list[APIServer]) -> None:
        # Files are found before any is edited: servers may share one, as a plan's copy does with its source.
        found = [(server, self._files_of(server)) for server in servers]
        added: dict[object, KubeObject] = {}
        changed: set[KubeObject] = set()
        for server, files in found:
            if files or self._wanted:
                with self._resources.collecting():
                    changed.update(self._configure(server, files, added))
                self._step.inventory.forget()
        if self._resources.failed or not servers:
            return
        items = self._resources.items
        templates = [server.item for server, files in found if server.item.kind == TEMPLATE and (files or self._wanted)]
        templates = [item for item in templates if item in changed or template_name(item) != item.name]
        renamed = rename_templates(templates, items) if templates else set()
        last_render = LastRender(items, self._step)
        for server, files in found:
            differs = last_render.differs(server.item)
            if differs is None:
                differs = not changed.isdisjoint([server.item, *(file.item for file in files)])
            if differs:
                said = consequence(server, self._wanted, self._inputs.objects, is_renamed=server.item in renamed)
                self._resources.info(said, server.item)

    def _files_of(self, server: APIServer) -> list[ConfigFile]:
        """Return the server's authentication files that the step has to edit."""
        try:
            files = config_files(server, self._inputs.objects)
        except Unreadable as problem:
            if self._wanted:
                raise KrmError(f"the authentication configuration {problem}", server.settings) from None
            return []
        return [file for file in files if self._wanted or self._step.name in written_issuers(file.item)]

    def _configure(
        self, server: APIServer, files: list[ConfigFile], added: dict[object, KubeObject]
    ) -> list[KubeObject]:
        """Return the objects that changed."""
        before = {item: item.to_yaml() for item in (server.item, *(file.item for file in files))}
        is_ours = not files or server.flag(CONFIG_FLAG) == PATH
        if not files:
            files = [wire(server, self._step.mark)]
            self._add_holder(files[0].item, server, added)
        version = self._api_version(server) if self._wanted else None
        for item in (server.item, *(file.item for file in files)) if self._wanted else ():
            if item.is_local_config and not consumer_of(item):
                problem = "this must change, but is local config and never applied"
                raise KrmError(problem, item, advice="move it to the manifests")
        for file in files:
            self._write(file, server)
            if version and is_ours:
                file.document.set("apiVersion", value=version)
            elif version and version.endswith("beta1") and str(file.document.get("apiVersion")).endswith("/v1"):
                self._resources.warning(f"only Kubernetes 1.{_V1} and later serve this; write {version}", file.field)
        if is_ours and all(file.document.keys() == ["apiVersion", "kind"] for file in files):
            self._resources.remove(
                *(file.item for file in files if file.item is not server.item and generator_of(file.item))
            )
            unwire(server)
        changed = [item for item, text in before.items() if item.to_yaml() != text]
        for item in filter(has_sops_block, changed):
            problem = "this must change, but is encrypted, and sops refuses a file that was edited"
            advice = "put a DecryptSops step before this one, or keep its secrets elsewhere"
            raise KrmError(problem, item, advice=advice)
        if self._wanted:
            warn_of_patches(server, self._inputs.objects, self._resources.results)
        return changed

    def _add_holder(self, holder: KubeObject, server: APIServer, added: dict[object, KubeObject]) -> None:
        if holder is not server.item and added.setdefault(holder.identity, holder) is holder:
            for taken in self._inputs.objects.find(holder.kind, holder.name, holder.namespace, group=""):
                problem = "configureAPIServer needs this name for the API server's file"
                raise KrmError(problem, taken, advice="rename or remove it")
            self._resources.items.append(holder)

    def _write(self, file: ConfigFile, server: APIServer) -> None:
        config, record = file.document, written_issuers(file.item)
        missing = dict(self._wanted)
        for entry in reversed(config.each("jwt")):
            url = entry.get_str("issuer", "url", default="")
            if url in record.get(self._step.name, ()):
                if url in missing:
                    entry.set(value=missing.pop(url))
                else:
                    entry.remove()
            elif url in self._wanted:
                writer = next((f"the step {name}" for name, urls in record.items() if url in urls), "someone else")
                fix = "remove it here, or leave out the provider's audiences to use it as it is"
                problem = f"{writer} wrote this authenticator for {url}, and an issuer can have only one"
                raise KrmError(problem, entry, advice=fix)
        for authenticator in missing.values():
            config.append("jwt", value=authenticator)
        if not config.get("jwt"):
            config.remove("jwt")
        record_issuers(file.item, self._step.name, list(self._wanted))
        if len(config.each("jwt")) > _MOST_AUTHENTICATORS:
            problem = f"the API server takes at most {_MOST_AUTHENTICATORS} issuers"
            raise KrmError(problem, file.field, advice="remove some")
        for name, value in server.flags:
            if name == "service-account-issuer" and value in self._wanted:
                problem = f"{value} is the API server's --service-account-issuer, so it cannot be a provider too"
                raise KrmError(problem, server.settings, advice="remove the provider")

    def _api_version(self, server: APIServer) -> str:
        """Return the newest apiVersion that the server reads, or for a template, that the whole fleet reads."""
        tag = server.settings.get_str("image", default="").partition("@")[0].rpartition("/")[2].partition(":")[2]
        stated = [server.item.get_str("spec", "version") if server.pod is None else tag]
        clusters = self._inputs.objects.of_kind("Cluster")
        minors = _minors(stated) or _minors([describe(found, clusters).version for found in find_definitions(clusters)])
        if not minors:
            problem = (
                f"the Kubernetes version is not in the list, so this gets v1beta1, which needs 1.{_V1BETA1} or later"
            )
            self._resources.warning(f"{problem}; add the Cluster, or give the image a version's tag", server.item)
        elif min(minors) < _V1BETA1:
            problem = f"Kubernetes 1.{min(minors)} has no structured authentication that is on by default"
            advice = f"upgrade to 1.{_V1BETA1}, or use --oidc-* flags and no configureAPIServer"
            raise KrmError(problem, server.item, advice=advice)
        if minors and server.item.kind == TEMPLATE:
            minors += _minors([cluster.item.get_str("spec", "topology", "version") for cluster in self._step.run.fleet])
        return "apiserver.config.k8s.io/" + ("v1" if min(minors, default=0) >= _V1 else "v1beta1")


def _minors(versions: list[str | None]) -> list[int]:
    return [int(found[1]) for version in versions if (found := re.match(r"v?1\.(\d{1,3})\b", version or ""))]

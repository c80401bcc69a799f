"""Finds the OIDC providers that the input defines."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from krm_sdk import KubeObject, Results, View
from krmkit.kube.names import name_in_cluster
from krmkit.trust.data_keys import Unreadable

from .api_servers import APIServer, config_files
from .authenticators import admitted_owners, written_issuers
from .grants import LazyLocation
from .inputs import AccessInputs
from .kyma import RUNTIME
from .providers import Mapping, Provider, make_provider
from .spec import Rules

_STRUCTURED = "AuthenticationConfiguration"
_STRUCTURED_KIND = rf"""kind["']?\s*:\s*["']?{_STRUCTURED}\b"""
_DOCUMENT_START = r"""(?:\s|#.*\n|---)*+(\{\s*)?["']?(apiVersion|kind|jwt|anonymous)["']?\s*:"""
_RUNTIME_SERVER = ("spec", "shoot", "kubernetes", "kubeAPIServer")
# The kubelet's, or a shell's.
_VARIABLE = re.compile(r"\$[({\w]")


def discover(inputs: AccessInputs, step: str, results: Results) -> list[Provider]:
    """All but those that an earlier run of the step wrote, which its settings replace."""
    found: list[Provider] = []

    def add(item: KubeObject, providers: Iterable[Provider]) -> None:
        own = written_issuers(item).get(step, ())
        found.extend(provider for provider in providers if provider.issuer not in own)

    for (group, kind), reader in _READERS.items():
        for item in inputs.config_maps if kind == "ConfigMap" else inputs.objects.of_kind(kind, group=group):
            with results.collecting():
                add(item, reader(item))
    for item in inputs.objects.of_kind("Runtime", group=RUNTIME[0]):
        _review_runtime(item.at(*_RUNTIME_SERVER, "oidcConfig"), results)
    for server in inputs.servers:
        with results.collecting(), suppress(Unreadable):
            found += flag_providers(server)
            for entry in server.kubeadm.each("files") if server.kubeadm else ():
                add(server.item, _embedded(entry.at("content")))
            for file in config_files(server, inputs.objects):
                if file.is_base64 or file.item.kind == "Secret":
                    add(file.item, structured_providers(file.document))
    return found


def _review_runtime(config: View, results: Results) -> None:
    if config.get_str("issuerURL") and not config.has("clientID"):
        results.warning("Kyma ignores an oidcConfig with no clientID, and trusts its own default; add one", config)


def _runtime(item: KubeObject) -> Iterator[Provider]:
    server = item.at(*_RUNTIME_SERVER)
    # Kyma copies this into an AuthenticationConfiguration as it stands, and defaults only the groups prefix.
    for provider in _oidc_config("structured", server.at("oidcConfig")):
        yield provider._replace(
            group=Mapping(provider.group.claim, provider.group.prefix or "", provider.group.written)
        )
    for index, config in enumerate(server.each("additionalOidcConfig")):
        # Kyma makes an OpenIDConnect of each, under this name.
        yield from _oidc_config("gardener", config, f"kyma-oidc-{index}")


def _shoot(item: KubeObject) -> Iterator[Provider]:
    # Gardener gives the flags' defaults, also where it writes an AuthenticationConfiguration in their place.
    return _oidc_config("flags", item.at("spec", "kubernetes", "kubeAPIServer", "oidcConfig"))


def _open_id_connect(item: KubeObject) -> Iterator[Provider]:
    return _oidc_config("gardener", item.at("spec"), name_in_cluster(item), *item.names)


def _oidc_config(rules: Rules, config: View, *names: str) -> Iterator[Provider]:
    if issuer := config.get_str("issuerURL"):
        yield make_provider(
            rules,
            LazyLocation.of(config),
            names=names,
            issuer=issuer,
            username_claim=config.get_str("usernameClaim"),
            username_prefix=config.get_str("usernamePrefix"),
            groups_claim=config.get_str("groupsClaim", default=""),
            groups_prefix=config.get_str("groupsPrefix"),
        )


def structured_providers(config: View) -> Iterator[Provider]:
    for jwt in config.each("jwt"):
        user, group = jwt.at("claimMappings", "username"), jwt.at("claimMappings", "groups")
        provider = make_provider(
            "structured",
            LazyLocation.of(jwt),
            issuer=jwt.get_str("issuer", "url"),
            username_claim=user.get_str("claim"),
            username_prefix=user.get_str("prefix"),
            groups_claim=group.get_str("claim", default=""),
            groups_prefix=group.get_str("prefix"),
            audiences=[audience.get_text() or "" for audience in jwt.each("issuer", "audiences")],
        )
        computed = Mapping(None, None, doubt="a CEL expression makes the name")
        yield provider._replace(
            owners=admitted_owners(jwt),
            user=computed if user.get_str("expression") else provider.user,
            group=computed if group.get_str("expression") else provider.group,
        )


def _embedded(field: View) -> Iterator[Provider]:
    text = field.get()
    # Only a whole document counts: a script or a manual may quote one.
    if isinstance(text, str) and re.match(_DOCUMENT_START, text) and re.search(_STRUCTURED_KIND, text):
        config = field.embedded()
        if config.get("kind") == _STRUCTURED:
            yield from structured_providers(config)


def _config_map(item: KubeObject) -> Iterator[Provider]:
    for key in item.keys("data"):
        yield from _embedded(item.at("data", key))


def flag_providers(server: APIServer) -> Iterator[Provider]:
    if issuer := server.flag("oidc-issuer-url"):
        values = dict(server.flags)
        provider = make_provider(
            "flags",
            LazyLocation.of(server.settings if server.pod else server.settings.at("extraArgs")),
            issuer=issuer,
            username_claim=values.get("oidc-username-claim"),
            username_prefix=values.get("oidc-username-prefix"),
            groups_claim=server.flag("oidc-groups-claim"),
            groups_prefix=values.get("oidc-groups-prefix"),
            audiences=[client] if (client := server.flag("oidc-client-id")) and not _VARIABLE.search(client) else [],
        )
        yield provider._replace(user=_without_variables(provider.user), group=_without_variables(provider.group))


def _without_variables(mapping: Mapping) -> Mapping:
    # Under the flag rules, the default prefix depends on the claim.
    if _VARIABLE.search(mapping.prefix or "") or (_VARIABLE.search(mapping.claim or "") and not mapping.written):
        return Mapping(None, None, doubt="its flags take values from the pod's environment")
    return mapping


_READERS: dict[tuple[str, str], Callable[[KubeObject], Iterator[Provider]]] = {
    RUNTIME: _runtime,
    ("core.gardener.cloud", "Shoot"): _shoot,
    ("authentication.gardener.cloud", "OpenIDConnect"): _open_id_connect,
    ("apiserver.config.k8s.io", _STRUCTURED): structured_providers,
    ("", "ConfigMap"): _config_map,
}

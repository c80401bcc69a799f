"""Finds the OIDC providers that the input defines."""

import re
from collections.abc import Callable, Iterable, Iterator

from krm_sdk import KubeObject, Results, View
from krmkit.kube.names import name_in_cluster
from krmkit.sops.data_keys import Unreadable

from .api_servers import CONFIG_FLAG, APIServer, config_files, written_issuers
from .ci_jobs import OWNER_CLAIMS, OWNER_WORDS
from .grants import LazyLocation
from .inputs import AccessInputs
from .providers import Found, Mapping, Provider, Rules, make_provider
from .server_files import UNFILLED, ServerFile, Unread

RUNTIME = ("infrastructuremanager.kyma-project.io", "Runtime")
_STRUCTURED = "AuthenticationConfiguration"
_STRUCTURED_KIND = rf"""kind["']?\s*:\s*["']?{_STRUCTURED}\b"""
_DOCUMENT_START = r"""(?:\s|#.*\n|---)*+(\{\s*)?["']?(apiVersion|kind|jwt|anonymous)["']?\s*:"""
_RUNTIME_SERVER = ("spec", "shoot", "kubernetes", "kubeAPIServer")
_ISSUER_FLAG = "oidc-issuer-url"
_UNSEEN_FILE = "names an authentication config that cannot be read from the input"


def discover(inputs: AccessInputs, results: Results, step: str = "") -> Found:
    """Return the input's providers, and what could not be read. Those that the named step wrote are left out."""
    found: list[Provider] = []
    unread: list[Unread] = []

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
        with results.collecting():
            found += flag_providers(server)
            for entry in server.kubeadm.each("files") if server.kubeadm else ():
                add(server.item, _embedded(entry.at("content")))
            try:
                for file in config_files(server, inputs.objects):
                    if file.is_base64 or file.item.kind == "Secret":
                        add(file.item, structured_providers(file.document))
            except Unreadable:
                unread.append(Unread(server.settings.location, _UNSEEN_FILE))
    for proxy in inputs.proxies:
        with results.collecting():
            found += [provider._replace(is_proxied=True) for provider in flag_providers(proxy)]
            if not proxy.flag(_ISSUER_FLAG):
                unread.append(Unread(proxy.settings.location, f"has no --{_ISSUER_FLAG} that can be read"))
    overriding = [part for file in inputs.server_files for part in _overriding_parts(file)]
    unknown = Mapping(None, None, doubt=str(overriding[0])) if overriding else None
    for settings in inputs.server_files:
        with results.collecting():
            found += [one._replace(user=unknown, group=unknown) if unknown else one for one in file_providers(settings)]
        if settings.has_unseen_config:
            unread.append(Unread(settings.item.location, _UNSEEN_FILE))
    for provider in found:
        if UNFILLED.search(provider.issuer):
            unread.append(Unread(provider.at.location, "has an issuer that is encrypted or a variable"))
    for plane in inputs.other_planes:
        if plane.may_contain(_ISSUER_FLAG, "oidc-username-", "oidc-groups-", CONFIG_FLAG):
            unread.append(Unread(plane.location, "has login settings in a form that is not read"))
    silent = [Unread(item.location, "does not name this issuer") for item in inputs.tool_definitions]
    return Found(found, [*overriding, *unread], silent)


def _overriding_parts(file: ServerFile) -> Iterator[Unread]:
    yield from file.unread
    if _ISSUER_FLAG not in file.flags and any(name.startswith(("oidc-user", "oidc-groups")) for name in file.flags):
        yield Unread(file.item.location, f"has OIDC flags but no --{_ISSUER_FLAG}, so it is only a part of the config")


def file_providers(file: ServerFile) -> Iterator[Provider]:
    yield from _flag_providers(file.flags, LazyLocation.of(file.item))
    for provider in structured_providers(file.authentication) if file.authentication is not None else ():
        yield _without_variables(provider)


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
        )._replace(is_limited=bool(config.get("requiredClaims")))


def _eksctl(item: KubeObject) -> Iterator[Provider]:
    for config in item.each("identityProviders"):
        yield from map(_without_variables, _oidc_config("flags", config))


def _hosted_cluster(item: KubeObject) -> Iterator[Provider]:
    for config in item.each("spec", "configuration", "authentication", "oidcProviders"):
        user, group = config.at("claimMappings", "username"), config.at("claimMappings", "groups")
        provider = make_provider(
            "flags",
            LazyLocation.of(config),
            issuer=config.get_str("issuer", "issuerURL"),
            username_claim=user.get_str("claim"),
            username_prefix="-" if user.get("prefixPolicy") == "NoPrefix" else user.get_str("prefix", "prefixString"),
            groups_claim=group.get_str("claim", default=""),
            groups_prefix=group.get_str("prefix"),
        )
        yield _without_variables(_with_rules_of(config, provider))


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
        yield _with_rules_of(jwt, provider)


def _with_rules_of(authenticator: View, provider: Provider) -> Provider:
    """Return the provider with what an authenticator's expressions and validation rules say."""
    computed = Mapping(None, None, doubt="a CEL expression makes the name")
    return provider._replace(
        owners=_admitted_owners(authenticator),
        is_limited=bool(re.search(OWNER_WORDS, str(authenticator.get("claimValidationRules")))),
        user=computed if authenticator.get_str("claimMappings", "username", "expression") else provider.user,
        group=computed if authenticator.get_str("claimMappings", "groups", "expression") else provider.group,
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
    at = LazyLocation.of(server.settings if server.pod else server.settings.at("extraArgs"))
    return _flag_providers(dict(server.flags), at)


def _flag_providers(flags: dict[str, str], at: LazyLocation) -> Iterator[Provider]:
    if issuer := flags.get(_ISSUER_FLAG):
        provider = make_provider(
            "flags",
            at,
            issuer=issuer,
            username_claim=flags.get("oidc-username-claim"),
            username_prefix=flags.get("oidc-username-prefix"),
            groups_claim=flags.get("oidc-groups-claim", ""),
            groups_prefix=flags.get("oidc-groups-prefix"),
            audiences=filter(None, [flags.get("oidc-client-id")]),
        )
        yield _without_variables(provider)._replace(is_limited="oidc-required-claim" in flags)


def _without_variables(provider: Provider) -> Provider:
    """Return the provider with each value that is filled in later marked as unknown."""

    def known(mapping: Mapping) -> Mapping:
        has_claim = not UNFILLED.search(mapping.claim or "")
        # Under the flag rules, the default prefix depends on the claim.
        if UNFILLED.search(mapping.prefix or "") or not (has_claim or mapping.written):
            why = "has settings that are encrypted, or take values from the environment"
            return Mapping(None, None, doubt=str(Unread(provider.at.location, why)))
        return mapping if has_claim else mapping._replace(claim=None)

    audiences = () if any(map(UNFILLED.search, provider.audiences)) else provider.audiences
    return provider._replace(user=known(provider.user), group=known(provider.group), audiences=audiences)


_READERS: dict[tuple[str, str], Callable[[KubeObject], Iterator[Provider]]] = {
    RUNTIME: _runtime,
    ("core.gardener.cloud", "Shoot"): _shoot,
    ("authentication.gardener.cloud", "OpenIDConnect"): _open_id_connect,
    ("eksctl.io", "ClusterConfig"): _eksctl,
    ("hypershift.openshift.io", "HostedCluster"): _hosted_cluster,
    ("apiserver.config.k8s.io", _STRUCTURED): structured_providers,
    ("", "ConfigMap"): _config_map,
}


def _admitted_owners(authenticator: View) -> frozenset[str] | None:
    """Return the owners whose CI jobs it admits, if it has the rule that configureAPIServer writes."""
    for rule in authenticator.each("claimValidationRules"):
        owner, _, listed = rule.get_str("expression", default="").partition(" in ")
        if owner in OWNER_CLAIMS.values() and re.fullmatch(r"""\[[\w", .+-]*\]""", listed):
            return frozenset(re.findall(r"[\w.+-]+", listed))
    return None

"""Matches the providers that the step declares with those that the input defines."""

from krm_sdk import KrmError, Location, Results
from krmkit.access.ci_jobs import system_of
from krmkit.access.grants import LazyLocation
from krmkit.access.providers import Found, Mapping, Provider, Rules, flag_username, make_provider
from krmkit.access.server_files import Unread

from .spec import ProviderSpec, Spec


class Providers:
    """The providers that the step declares, by their index in its list, and those that the input defines."""

    def __init__(self, settings: Spec, discovered: Found, at: LazyLocation, results: Results) -> None:
        found, unread, silent = discovered
        self.at = at
        self.declared: dict[int, Provider] = {}
        taken: set[str | None] = set()
        for index, spec in enumerate(settings.providers):
            with results.collecting():
                if spec.name and spec.name in taken:
                    raise KrmError(f"two providers are named {spec.name}", at.at(index, "name"), advice="rename one")
                taken.add(spec.name)
                if settings.configure_api_server and spec.audiences:
                    self.declared[index] = _to_write(spec, at.at(index))
                    continue
                self.declared[index] = provider = _resolve(spec, found, at.at(index))
                if settings.configure_api_server and provider.at == at.at(index):
                    problem = "configureAPIServer needs the audiences that this provider's tokens must be for"
                    raise KrmError(problem, at.at(index), advice="add them, as in audiences: [kubernetes]")
                if provider.at != at.at(index) or spec.rules:
                    continue
                if doubts := unread or (silent if spec.leaves_names_to_input else []):
                    self.declared[index] = _only_as_stated(provider, spec, doubts[0])
                # Beside providers that are defined, a bare issuer that matches none is most likely mistyped.
                elif found and spec.username_prefix is None:
                    problem = f"the input defines no provider with this issuer{_known(found)}"
                    fix = "correct it, or confirm it with usernamePrefix or `rules: flags`"
                    results.warning(f"{problem}, so the flags' default prefix is used; {fix}", provider.at)
        refined = {provider.at for provider in self.declared.values()}
        self.all = [*self.declared.values(), *(provider for provider in found if provider.at not in refined)]

    def named(self, name: str, at: LazyLocation) -> Provider:
        for candidates in (self.declared.values(), self.all):
            if matches := [provider for provider in candidates if name in (*provider.names, provider.issuer)]:
                return _one(matches, at)
        raise KrmError(f"no provider is called {name!r}", at, advice=f"declare it under providers{_known(self.all)}")

    def of_system(self, system: str, at: LazyLocation) -> Provider:
        if matches := [provider for provider in self.all if system_of(provider.issuer) == system]:
            return _one(matches, at)
        problem = f"no known provider has a {system} issuer, so the prefix of this identity is unknown"
        raise KrmError(problem, at, advice="declare one under providers, or choose one with `provider: NAME`")


def stated_providers(settings: Spec) -> list[Provider]:
    """Return the providers whose issuer and names the step states in full, with no template."""
    specs = (spec for spec in settings.providers if spec.issuer_url and not spec.leaves_names_to_input)
    return [_as_declared(spec, LazyLocation(Location)) for spec in specs if "{cluster" not in repr(spec)]


def _resolve(spec: ProviderSpec, found: list[Provider], at: LazyLocation) -> Provider:
    _check_issuer(spec.issuer_url, at)
    if not spec.name and not spec.issuer_url:
        raise KrmError("a provider needs a name or an issuerURL", at)
    names = (spec.name,) if spec.name else ()
    # An issuer that differs only by a final slash is a slip, which must not pass for another provider.
    by_issuer = [known for known in found if known.issuer.rstrip("/") == (spec.issuer_url or "?").rstrip("/")]
    candidates = [] if spec.rules else [known for known in found if spec.name in known.names] or by_issuer
    if candidates:
        agreeing = [known for known in candidates if not _disagreement(spec, known)]
        if not agreeing:
            field, actual = _disagreement(spec, candidates[0]) or ("", "")
            found_at = candidates[0].at.location
            problem = f"{str(found_at) or found_at.file} has {actual!r} for this provider"
            advice = "leave the field out, or set `rules` to declare another provider"
            raise KrmError(problem, at.at(field), advice=advice)
        chosen = _one(agreeing, at)
        return chosen._replace(
            names=names + chosen.names,
            audiences=tuple(spec.audiences) or chosen.audiences,
            user=_completed(chosen.user, _stated_user_prefix(spec, chosen.rules), spec.username_claim),
            group=_completed(chosen.group, spec.groups_prefix, None),
        )
    if not (spec.issuer_url or spec.username_prefix or spec.rules):
        problem = f"the input defines no provider called {spec.name!r}"
        raise KrmError(problem, at, advice=f"give its issuerURL and usernamePrefix{_known(found)}")
    return _as_declared(spec, at)


def _as_declared(spec: ProviderSpec, at: LazyLocation) -> Provider:
    return make_provider(
        spec.rules or "flags",
        at,
        names=(spec.name,) if spec.name else (),
        audiences=spec.audiences,
        issuer=spec.issuer_url,
        username_claim=spec.username_claim,
        username_prefix=spec.username_prefix,
        groups_claim=spec.groups_claim,
        groups_prefix=spec.groups_prefix,
    )


def _only_as_stated(provider: Provider, spec: ProviderSpec, unread: Unread) -> Provider:
    """Return the provider without the flags' default prefixes, which the unread settings may replace."""
    unknown = Mapping(None, None, doubt=str(unread))
    return provider._replace(
        user=_completed(unknown, _stated_user_prefix(spec, "flags"), spec.username_claim),
        group=_completed(unknown, spec.groups_prefix, spec.groups_claim),
    )


def _stated_user_prefix(spec: ProviderSpec, rules: Rules) -> str | None:
    """Return the prefix that the step's `usernamePrefix` stands for, or None if that depends on other settings."""
    if rules == "structured" or spec.username_prefix is None:
        return spec.username_prefix
    if spec.username_prefix or spec.username_claim:
        return flag_username(spec.username_claim or "sub", spec.username_prefix, spec.issuer_url).prefix
    return None


def _to_write(spec: ProviderSpec, at: LazyLocation) -> Provider:
    _check_issuer(spec.issuer_url or "", at)
    provider = _as_declared(spec, at)
    return provider._replace(group=provider.group._replace(claim=spec.groups_claim or ""), is_written=True)


def _check_issuer(url: str | None, at: LazyLocation) -> None:
    if url is not None and not (url.startswith("https://") and url.isprintable() and " " not in url):
        raise KrmError(f"expected an https:// address, found {url!r}", at.at("issuerURL"))


def _disagreement(spec: ProviderSpec, provider: Provider) -> tuple[str, str] | None:
    """Return the first declared field that the input contradicts, with the input's value."""
    for field, declared, actual, written in (
        ("issuerURL", spec.issuer_url, provider.issuer, None),
        ("usernameClaim", spec.username_claim, provider.user.claim, None),
        ("usernamePrefix", spec.username_prefix, provider.user.prefix, provider.user.written),
        ("groupsClaim", spec.groups_claim, provider.group.claim, None),
        ("groupsPrefix", spec.groups_prefix, provider.group.prefix, provider.group.written),
    ):
        if declared is not None and actual is not None and declared not in (actual, written):
            return field, actual
    return None


def _completed(mapping: Mapping, prefix: str | None, claim: str | None) -> Mapping:
    """Return the mapping with the step's prefix, if the input's is unknown, as with a CEL expression."""
    if mapping.prefix is not None or prefix is None:
        return mapping
    return Mapping(mapping.claim or claim, prefix, prefix)


def _one(matches: list[Provider], at: LazyLocation) -> Provider:
    if len({(known.issuer, known.user[:2], known.group[:2]) for known in matches}) > 1:
        places = " and ".join(str(known.at.location) for known in matches[:3])
        fix = "choose one by its name or usernamePrefix, or set spec.cluster"
        raise KrmError(f"several providers fit, and their names differ: {places}", at, advice=fix)
    return matches[0]


def _known(providers: list[Provider]) -> str:
    return f" (known: {', '.join(list(dict.fromkeys(map(str, providers)))[:10])})" if providers else ""

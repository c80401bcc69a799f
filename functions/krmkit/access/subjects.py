"""Judges a subject's name by the OIDC providers that could produce it. expand-admins and the rules share this."""

import re
from collections.abc import Iterator

from . import ci_jobs
from .grants import Member, Subject
from .providers import Provider

_BUILT_IN_GROUP = r"system:((un)?authenticated|masters|nodes|monitoring|serviceaccounts(:.+)?|bootstrappers(:.+)?)"
_BUILT_IN_USER = r"system:(anonymous|serviceaccount:.+|node:.+)"
# The users, groups and roles of Kubernetes, of its distributions and of Flux, which no provider gives.
_PLATFORM_NAME = (
    r"(system|kubeadm|eks|gce|gke|gardener\.cloud|gotk|os):.*|(k3s|rke2)-.*|kube-apiserver(-kubelet-client)?"
    r"|kubernetes(-admin)?|kubelet|front-proxy-client"
)


def is_built_in(name: str) -> bool:
    return re.fullmatch(_PLATFORM_NAME, name) is not None


def why_open(subject: Subject, providers: list[Provider]) -> tuple[str, str] | None:
    """Return the problem and the advice for a CI identity that a stranger's job can have."""
    if ci_jobs.is_pull_request(subject.name):
        return (
            f"any pull request's workflow can take {subject.name!r}",
            "bind a protected branch or environment instead",
        )
    for provider in providers if subject.kind != "ServiceAccount" and not is_built_in(subject.name) else ():
        mapping = provider.mapping(subject.kind)
        is_open = ci_jobs.is_public(provider.issuer) and not (provider.is_limited or provider.is_written)
        values = claims_of(provider, subject) if is_open and mapping.prefix is not None else ()
        if any(ci_jobs.is_open_to_all(mapping.claim or "", value) for value in values):
            problem = f"a job of any repository can get a token of {provider.issuer} for {subject.name!r}"
            return problem, "bind a name that holds the repository, or have the API server require its owner"
    return None


def issuers_of(subject: Subject, providers: list[Provider]) -> list[str]:
    """Return the issuers that can produce a name. One that adds a prefix rules out those that add a shorter one."""
    if subject.kind == "ServiceAccount" or is_built_in(subject.name):
        return []
    fitting = [
        (one.mapping(subject.kind).prefix or "", one.issuer) for one in providers if any(claims_of(one, subject))
    ]
    longest = max((prefix for prefix, _ in fitting), key=len, default="")
    return list(dict.fromkeys(issuer for prefix, issuer in fitting if prefix == longest))


def why_unreachable(member: Member, providers: list[Provider]) -> tuple[str, str] | None:
    """Return the problem and the advice for a user or group that no login is likely to have."""
    kind, name, _ = member.subject
    if re.fullmatch(_BUILT_IN_GROUP if kind == "User" else _BUILT_IN_USER, name):
        actual = "group" if kind == "User" else "user"
        return f"{name} is a {actual}, and as a {kind} it grants nothing", f"list it as a {actual}"
    if is_built_in(name) or not _can_judge(member, providers):
        return None
    if kind == "Group" and not member.via:
        # A provider that is silent on groups would vouch for any name, a forgotten prefix too.
        providers = [provider for provider in providers if provider.group.in_use] or providers
    claims = [claim for provider in providers for claim in claims_of(provider, member.subject)]
    if not claims:
        prefixes = dict.fromkeys(
            repr(provider.mapping(kind).prefix) for provider in providers if provider.mapping(kind).claim != ""
        )
        known = f"their prefixes: {', '.join(list(prefixes)[:10])}" if prefixes else "none has a groups claim"
        fix = "check it against a token, list it under its provider, or declare the provider that is missing"
        return f"no known provider can produce the {kind.lower()} {name!r} ({known})", fix
    for provider in providers:
        prefix = provider.mapping(kind).prefix
        if prefix and any(claim != name and claim.startswith(prefix) for claim in claims):
            return f"{name!r} has the prefix {prefix!r} after another prefix", "remove one, unless the claim starts so"
    return None


def _can_judge(member: Member, providers: list[Provider]) -> bool:
    """Return whether the known providers cover this name. CI providers say nothing of people's names."""
    if member.via or any(ci_jobs.system_of(provider.issuer) is None for provider in providers):
        return True
    kind, name, _ = member.subject
    prefixes = tuple(filter(None, (provider.mapping(kind).prefix for provider in providers)))
    return bool(providers) and (name.startswith(prefixes) or ci_jobs.is_job(name))


def claims_of(provider: Provider, subject: Subject) -> Iterator[str]:
    """Yield the claim's value from which the provider would make this name, if there is one."""
    claim, prefix, *_ = provider.mapping(subject.kind)
    if claim == "" or not subject.name.startswith(prefix or ""):
        return
    value, shape = subject.name.removeprefix(prefix or ""), ".+"
    if subject.kind == "User" and prefix is not None:
        if claim == "email":
            shape = r"[^@:]+@[^@:/]+"
        elif claim == "sub":
            shape = ci_jobs.CLAIM_SHAPES.get(ci_jobs.system_of(provider.issuer) or "", shape)
    if re.fullmatch(shape, value):
        yield value

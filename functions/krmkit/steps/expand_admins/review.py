"""Reports subjects and prefixes that are well-formed, but likely mistakes."""

import re
from collections.abc import Iterator
from typing import get_args

from krm_sdk import KubeObject, Results
from krmkit.access import ci_jobs
from krmkit.access.grants import Grant, Member, Subject
from krmkit.access.providers import Provider
from krmkit.kube.names import original_name, original_namespace

from .spec import Everyone

_EVERYONE = get_args(Everyone)
_BUILT_IN_GROUP = r"system:((un)?authenticated|masters|nodes|monitoring|serviceaccounts(:.+)?|bootstrappers(:.+)?)"
_BUILT_IN_USER = r"system:(anonymous|serviceaccount:.+|node:.+)"
_ADMIN_ROLES = ("cluster-admin", "admin", "edit")
_PREFIX_FIELDS = {"User": "username prefix", "Group": "groups prefix"}


def review_subjects(grants: list[Grant], providers: list[Provider], allowed: set[str], results: Results) -> None:
    providers = list({(provider.issuer, provider.user, provider.group): provider for provider in providers}.values())
    # An RBACDefinition's subjects are in one grant for each of their roles.
    members = dict.fromkeys(member for grant in grants for member in grant.members)
    spellings: dict[Subject, Member] = {}
    for member in members:
        subject = member.subject
        if subject.kind == "ServiceAccount":
            continue
        if problem := _error(member, providers, allowed):
            results.error(problem, member.at)
        elif problem := _warning(member, providers):
            results.warning(problem, member.at)
        first = spellings.setdefault(subject._replace(name=subject.name.casefold()), member).subject
        if first != subject:
            problem = f"{subject.name!r} and {first.name!r} differ only in case, and RBAC takes them for two names"
            results.warning(f"{problem}; keep the one that the provider sends", member.at)
    for member, role in dict.fromkeys((member, grant.role.name) for grant in grants for member in grant.members):
        if role in _ADMIN_ROLES and ci_jobs.is_pull_request(member.subject.name):
            problem = f"any pull request's workflow can take {member.subject.name!r}, which gets {role}"
            results.warning(f"{problem}; bind a protected branch or environment instead", member.at)


def _error(member: Member, providers: list[Provider], allowed: set[str]) -> str | None:
    kind, name, _ = member.subject
    if name in _EVERYONE and name not in allowed:
        return f"{name} means everybody; if that is meant, list it in the step's allowEveryone"
    if member.via:
        return None
    # A prefix without a separator can begin a name by chance, as `gh` begins `ghost`.
    known = [prefix for provider in providers if (prefix := provider.mapping(kind).prefix) and not prefix[-1].isalnum()]
    if repeated := re.match(r"([^:#]+:|https://[^#]+#)\1", name):
        known.append(repeated[1])
    for prefix in known:
        if name.startswith(prefix * 2):
            return f"the prefix {prefix!r} is doubled; write {name.removeprefix(prefix)!r}"
    return None


def _warning(member: Member, providers: list[Provider]) -> str | None:
    kind, name, _ = member.subject
    if re.fullmatch(_BUILT_IN_GROUP if kind == "User" else _BUILT_IN_USER, name):
        actual = "group" if kind == "User" else "user"
        return f"{name} is a {actual}, and as a {kind} it grants nothing; list it as a {actual}"
    if name.startswith("system:") or not _can_judge(member, providers):
        return None
    if kind == "Group" and not member.via:
        # A provider that is silent on groups would vouch for any name, a forgotten prefix too.
        providers = [provider for provider in providers if provider.group.in_use] or providers
    claims = [claim for provider in providers for claim in _claims(provider, member.subject)]
    if not claims:
        prefixes = dict.fromkeys(
            repr(provider.mapping(kind).prefix) for provider in providers if provider.mapping(kind).claim != ""
        )
        known = f"their prefixes: {', '.join(list(prefixes)[:10])}" if prefixes else "none has a groups claim"
        fix = "check it against a token, list it under its provider, or declare the provider that is missing"
        return f"no known provider can produce the {kind.lower()} {name!r} ({known}); {fix}"
    for provider in providers:
        prefix = provider.mapping(kind).prefix
        if prefix and any(claim != name and claim.startswith(prefix) for claim in claims):
            return f"{name!r} has the prefix {prefix!r} after another prefix; remove one, unless the claim starts so"
    return None


def _can_judge(member: Member, providers: list[Provider]) -> bool:
    """Return whether the known providers cover this name. CI providers say nothing of people's names."""
    if member.via or any(ci_jobs.system_of(provider.issuer) is None for provider in providers):
        return True
    kind, name, _ = member.subject
    prefixes = tuple(filter(None, (provider.mapping(kind).prefix for provider in providers)))
    return bool(providers) and (name.startswith(prefixes) or ci_jobs.is_job(name))


def _claims(provider: Provider, subject: Subject) -> Iterator[str]:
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


def review_stand_ins(stand_ins: list[KubeObject], grants: list[Grant], results: Results) -> None:
    """Refuse a bound local-config object that kustomize renamed: bindings would follow it to a name never applied."""
    accounts = {member.subject for grant in grants for member in grant.members}
    roles = {
        (*grant.role, where if grant.role.kind == "Role" else "") for grant in grants for where in grant.namespaces
    }
    for item in stand_ins:
        was = item.kind, original_name(item), original_namespace(item)
        now = item.kind, item.name, "" if item.is_cluster_scoped else item.namespace or "default"
        if was != now and (was in accounts or was in roles):
            problem = f"this stands for {was[1]}, but kustomize has renamed or moved it, and bindings would follow"
            results.error(f"{problem}; keep it out of kustomizations with a namespace, prefix or suffix", item)


def review_providers(providers: list[Provider], grants: list[Grant], results: Results) -> None:
    with_groups = {member.via for grant in grants for member in grant.members if member.subject.kind == "Group"}
    for kind, field in _PREFIX_FIELDS.items():
        # The same provider may be defined twice, as in a Runtime and in its Shoot.
        distinct: dict[tuple[str, str], Provider] = {}
        for provider in providers:
            mapping = provider.mapping(kind)
            if (prefix := mapping.prefix) is not None and (mapping.in_use or provider.at in with_groups):
                distinct.setdefault((provider.issuer or str(provider), prefix), provider)
        for (_, prefix), provider in distinct.items():
            if problem := _odd_prefix(prefix, provider):
                results.warning(f"the {field} of {provider} {problem}", provider.at)
        # In sorted order, all that start with a prefix follow it.
        shortest: tuple[str, str, Provider] | None = None
        for (issuer, prefix), provider in sorted(distinct.items(), key=lambda entry: entry[0][::-1]):
            if shortest is None or not shortest[0] or not prefix.startswith(shortest[0]):
                shortest = prefix, issuer, provider
            elif issuer != shortest[1]:
                problem = f"the {field}es of {shortest[2]} ({shortest[0]!r}) and {provider} ({prefix!r}) overlap"
                results.warning(f"{problem}, so one can issue the other's names; make them distinct", provider.at)


def _odd_prefix(prefix: str, provider: Provider) -> str | None:
    if not prefix and provider.is_written:
        return "is empty, so its tokens can claim any name outside system:, such as kubeadm:cluster-admins; set one"
    if not prefix:
        return "is empty, so its tokens can claim any name, Kubernetes' own among them; give the API server one"
    if "system:".startswith(prefix) or prefix.startswith("system:"):
        return f"is {prefix!r}, which overlaps Kubernetes' own system: names; give the API server another"
    if prefix[0] in "\"'" or prefix != prefix.strip():
        return f"is {prefix!r}: the quotes or spaces are part of every name; remove them where the server is set up"
    if prefix == "-":
        return "is a literal dash, which here does not mean none; set a real prefix"
    return None

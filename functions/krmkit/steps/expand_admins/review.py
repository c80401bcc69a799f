"""Reports subjects and prefixes that are well-formed, but likely mistakes."""

import re
from typing import get_args

from krm_sdk import KubeObject, Results
from krmkit.access.grants import Everyone, Grant, Member, Subject
from krmkit.access.providers import Provider
from krmkit.access.subjects import why_open, why_unreachable
from krmkit.kube.names import original_name, original_namespace

_EVERYONE = get_args(Everyone)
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
        elif doubt := why_unreachable(member, providers):
            results.warning("; ".join(doubt), member.at)
        first = spellings.setdefault(subject._replace(name=subject.name.casefold()), member).subject
        if first != subject:
            problem = f"{subject.name!r} and {first.name!r} differ only in case, and RBAC takes them for two names"
            results.warning(f"{problem}; keep the one that the provider sends", member.at)
    for member, role in dict.fromkeys((member, grant.role.name) for grant in grants for member in grant.members):
        if role in _ADMIN_ROLES and (taken := why_open(member.subject, providers)):
            results.warning(f"{taken[0]}, which gets {role}; {taken[1]}", member.at)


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

"""Turns the entries of a list into the subjects that the API server will see."""

from collections.abc import Sequence

from krm_sdk import KrmError, Results
from krmkit.access import ci_jobs, name_checks
from krmkit.access.grants import LazyLocation, Member, Subject
from krmkit.access.providers import Provider

from .declared_providers import Providers
from .job_claims import github_claim, gitlab_claim
from .spec import Entry


def read_members(
    entries: Sequence[str | Entry],
    at: LazyLocation,
    providers: Providers,
    results: Results,
    under: Provider | None = None,
) -> list[Member]:
    members = []
    for index, entry in enumerate(entries):
        with results.collecting():
            typed = Entry(user=entry) if isinstance(entry, str) else entry
            members.append(_member(typed, at.at(index), providers, under))
    return members


def _member(entry: Entry, at: LazyLocation, providers: Providers, under: Provider | None) -> Member:
    forms = entry.user, entry.group, entry.service_account, entry.github, entry.gitlab
    if sum(form is not None for form in forms) != 1:
        raise KrmError("give exactly one of user, group, serviceAccount, github and gitlab", at)
    if entry.provider is not None and (under or entry.service_account is not None):
        reason = "this entry is already under a provider" if under else "a ServiceAccount has no provider"
        raise KrmError(reason, at.at("provider"), advice="remove this field")
    provider = under if entry.provider is None else providers.named(entry.provider, at.at("provider"))

    if entry.service_account is not None:
        namespace, slash, name = entry.service_account.partition("/")
        if not slash:
            raise KrmError(f"expected NAMESPACE/NAME, found {entry.service_account!r}", at.at("serviceAccount"))
        return Member(name_checks.service_account(namespace, name, at.at("serviceAccount")), at)
    if entry.github:
        return _job("github", github_claim(entry.github, at.at("github")), provider, providers, at)
    if entry.gitlab:
        return _job("gitlab", gitlab_claim(entry.gitlab, at.at("gitlab")), provider, providers, at)
    if entry.group is not None:
        return _named(Subject("Group", name_checks.exact(entry.group, at)), provider, at)
    return _named(Subject("User", name_checks.username(entry.user or "", at)), provider, at)


def _named(subject: Subject, provider: Provider | None, at: LazyLocation) -> Member:
    if provider is None:
        return Member(subject, at)
    prefix = _prefix(provider, subject.kind, at)
    if prefix and subject.name.startswith(prefix):
        problem = f"{subject.name!r} already starts with {prefix!r}, so the prefix of {provider} would be doubled"
        fix = f"write {subject.name.removeprefix(prefix)!r}"
        if prefix[-1].isalnum():
            # `ghost` under the prefix `gh` need not be a slip, and `ost` is someone else.
            fix += f", or if the claim itself starts so, list {prefix + subject.name!r} outside the provider"
        raise KrmError(problem, at, advice=fix)
    return Member(subject._replace(name=prefix + subject.name), at, via=provider.at)


def _job(system: str, claim: str, provider: Provider | None, providers: Providers, at: LazyLocation) -> Member:
    provider = provider or providers.of_system(system, at)
    if ci_jobs.system_of(provider.issuer) not in (None, system):
        problem = f"{provider.issuer} issues no {system} tokens"
        raise KrmError(problem, at, advice="move this entry to the provider that does")
    if provider.user.claim not in (None, "sub"):
        problem = f"{provider} names users by the claim {provider.user.claim}, and a {system} entry describes sub"
        raise KrmError(problem, at, advice="write that claim's value as a plain string")
    return Member(Subject("User", _prefix(provider, "User", at) + claim), at, via=provider.at)


def _prefix(provider: Provider, kind: str, at: LazyLocation) -> str:
    mapping = provider.mapping(kind)
    if mapping.claim == "":
        where = provider.at.location
        problem = f"{str(where) or where.file} has no groups claim, so no user of {provider} is in any group"
        raise KrmError(problem, at, advice="set one there, or list the users")
    if mapping.prefix is None:
        field = "usernamePrefix" if kind == "User" else "groupsPrefix"
        problem = f"the {field} of {provider} cannot be worked out: {mapping.doubt}"
        raise KrmError(problem, at, advice="state it under providers, or write the full name outside the provider")
    return mapping.prefix

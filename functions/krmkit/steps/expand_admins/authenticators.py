"""Turns a provider into a JWT authenticator of the API server, and records which step wrote which."""

import json
import re

from krm_sdk import KrmError, KubeObject
from krmkit.access import ci_jobs
from krmkit.access.api_servers import WRITTEN_ISSUERS, written_issuers
from krmkit.access.grants import LazyLocation, Member
from krmkit.access.providers import Provider

from .spec import ProviderSpec

# GitLab signs people in too. A job has these only as user_email and user_login.
_OF_PEOPLE = ("email", "preferred_username", "nickname")
_RESERVED = "system:"

Authenticator = dict[str, object]


def make_authenticator(
    spec: ProviderSpec, provider: Provider, members: list[Member], at: LazyLocation
) -> Authenticator:
    """Return the JWT authenticator for a provider and its members, with the prefixes that the bindings use."""
    mappings = {"username": provider.user, **({"groups": provider.group} if provider.group.claim else {})}
    checks = []
    for field, mapping in mappings.items():
        setting = at.at(f"{field}Prefix")
        if mapping.prefix is None:
            raise KrmError(f"this prefix cannot be worked out: {mapping.doubt}", setting, advice="state it")
        if mapping.prefix.startswith(_RESERVED):
            problem = f"names that start with {_RESERVED} are Kubernetes' own"
            raise KrmError(problem, setting, advice="choose another prefix")
        checks.append(_refusal_of_system_names(field, mapping.prefix, members))
    rules: list[dict[str, str]] = [
        {"claim": name, "requiredValue": value} for name, value in spec.required_claims.items()
    ]
    rules += _owner_rules(spec, provider, members, at)
    return {
        "issuer": _issuer(spec, at),
        **({"claimValidationRules": rules} if rules else {}),
        "claimMappings": {
            field: {"claim": mapping.claim, "prefix": mapping.prefix} for field, mapping in mappings.items()
        },
        "userValidationRules": checks,
    }


def _issuer(spec: ProviderSpec, at: LazyLocation) -> dict[str, object]:
    if not re.fullmatch(r"https://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d+)?(/[^?#]*)?", spec.issuer_url or ""):
        raise KrmError("the API server needs the issuer's address, with no user, query or fragment", at.at("issuerURL"))
    if (url := spec.issuer_url) and ci_jobs.is_public(url) and url != (exact := url.rstrip("/").lower()):
        problem = "the API server compares this with each token's issuer exactly"
        raise KrmError(problem, at.at("issuerURL"), advice=f"write {exact}")
    audiences = list(dict.fromkeys(spec.audiences))
    issuer: dict[str, object] = {"url": spec.issuer_url, "audiences": audiences}
    if len(audiences) > 1:
        issuer["audienceMatchPolicy"] = "MatchAny"
    if spec.certificate_authority is not None:
        from krmkit.trust.pem import is_bundle

        if not is_bundle(spec.certificate_authority):
            problem = "expected PEM certificates, with no key"
            raise KrmError(problem, at.at("certificateAuthority"), advice="paste the CA's")
        issuer["certificateAuthority"] = spec.certificate_authority
    return issuer


def _refusal_of_system_names(field: str, prefix: str, members: list[Member]) -> dict[str, str]:
    """Return the rule that refuses `system:` names, also behind the prefix unless the step binds such a name."""
    starts = [_RESERVED]
    if prefix and not any(member.subject.name.startswith(prefix + _RESERVED) for member in members):
        starts.append(prefix + _RESERVED)
    name = "user.username" if field == "username" else "group"
    test = " && ".join(f"!{name}.startsWith({json.dumps(start, ensure_ascii=False)})" for start in starts)
    if field == "username":
        return {"expression": test, "message": f"a token cannot claim a {_RESERVED} name"}
    return {"expression": f"user.groups.all(group, {test})", "message": f"a token cannot claim a {_RESERVED} group"}


def _owner_rules(
    spec: ProviderSpec, provider: Provider, members: list[Member], at: LazyLocation
) -> list[dict[str, str]]:
    """Return the rule that admits only some owners' CI jobs, for a public issuer or one with only jobs bound."""
    if spec.allow_any_owner:
        if spec.owners is not None:
            raise KrmError("give owners or allowAnyOwner, not both", at.at("owners"))
        return []
    jobs = {member: ci_jobs.owner_of(provider.claimed_in(member.subject)) for member in members}
    systems = {job.system for job in jobs.values() if job}
    system = ci_jobs.system_of(provider.issuer) or (systems.pop() if len(systems) == 1 else None)
    if spec.owners is None and not ci_jobs.is_public(provider.issuer) and not (jobs and all(jobs.values()) and system):
        return []
    if system is None:
        problem = "only GitHub's and GitLab's tokens name an owner"
        raise KrmError(problem, at.at("owners"), advice="list a github or gitlab entry, or use requiredClaims")
    if malformed := [owner for owner in spec.owners or () if not re.fullmatch(r"[\w.+-]+", owner, re.ASCII)]:
        problem = f"{malformed[0]!r} is no owner's name"
        raise KrmError(problem, at.at("owners"), advice="give an owner or a top-level group alone")
    if provider.user.claim in _OF_PEOPLE:
        problem = f"{provider.user.claim} is a claim of people, and only a CI job's token names an owner to admit"
        raise KrmError(problem, at.at("usernameClaim"), advice="give the provider allowAnyOwner: true, and no owners")
    for member, job in jobs.items():
        if spec.owners is None and job is None:
            problem = f"{provider.issuer} signs tokens for everyone, and this subject names no owner to admit"
            raise KrmError(problem, member.at, advice="give the provider owners, or allowAnyOwner: true")
        if spec.owners is not None and job and job.owner not in spec.owners:
            problem = "the API server would refuse this job"
            raise KrmError(problem, member.at, advice=f"add {job.owner} to the provider's owners")
    owners = sorted({job.owner for job in jobs.values() if job} if spec.owners is None else set(spec.owners))
    return [
        {
            "expression": f"{ci_jobs.OWNER_CLAIMS[system]} in {json.dumps(owners)}",
            "message": "this owner is not admitted",
        }
    ]


def record_issuers(item: KubeObject, step: str, issuers: list[str]) -> None:
    record = {name: [url for url in urls if url not in issuers] for name, urls in written_issuers(item).items()}
    if record := {name: urls for name, urls in (record | {step: issuers}).items() if urls}:
        item.set_annotation(WRITTEN_ISSUERS, json.dumps(record, sort_keys=True))
    else:
        item.remove_annotation(WRITTEN_ISSUERS)

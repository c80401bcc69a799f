"""Makes sure that whoever is bound can log in: writes the providers into the API server, or checks that it has them."""

from krm_sdk import KrmError, KubeObject, ResourceList, Results
from krmkit.access import ci_jobs
from krmkit.access.api_servers import CONFIG_FLAG, APIServer, config_files
from krmkit.access.discovery import file_providers, flag_providers, structured_providers
from krmkit.access.grants import Grant, LazyLocation, Member
from krmkit.access.providers import Provider
from krmkit.access.server_files import UNFILLED, ServerFile
from krmkit.kube import CLUSTER_API_CONTROL_PLANES
from krmkit.kube.references import Index
from krmkit.sops.data_keys import Unreadable
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from .authenticators import Authenticator, make_authenticator
from .configure import Configurator
from .declared_providers import Providers
from .inputs import Inputs, read_inputs
from .spec import Spec


def configure_or_check_logins(
    resources: ResourceList, spec: Spec, step: Step, inputs: Inputs, providers: Providers, grants: list[Grant]
) -> None:
    results, at = resources.results, providers.at
    members = list(dict.fromkeys(member for grant in grants for member in grant.members))
    wanted: dict[str, Authenticator] = {}
    for index, provider in providers.declared.items():
        if provider.is_written:
            with results.collecting():
                if provider.issuer in wanted:
                    problem = "the API server takes each issuer once"
                    raise KrmError(problem, at.at(index), advice="merge the two providers")
                own = _members_of(provider, members)
                wanted[provider.issuer] = make_authenticator(spec.providers[index], provider, own, at.at(index))
    access = inputs.access
    if not results.failed:
        Configurator(wanted, resources, access, step).configure(access.servers)
        access = read_inputs(step, inputs.cluster).access if access.servers else access
    unwritten = {
        at.at(n): found
        for n, found in providers.declared.items()
        if not (found.is_written or found.is_checked_elsewhere)
    }
    for server in {server.item.identity: server for server in access.servers}.values() if unwritten else ():
        _review_trust(server, unwritten, access.objects, results)
    _review_files(access.server_files, unwritten, results)
    for plane in access.other_planes:
        if plane.kind.endswith("ControlPlane") and plane.group == CLUSTER_API_CONTROL_PLANES:
            _review_by_text(plane, unwritten, results)
    for provider in providers.all:
        if provider.owners is not None or ci_jobs.may_send_ids(provider.issuer):
            _review_jobs(provider, _members_of(provider, members), results)


def _members_of(provider: Provider, members: list[Member]) -> list[Member]:
    """Return the members listed under the provider, and those whose full name only this provider can issue."""

    def has_its_form(member: Member) -> bool:
        kind, name, _ = member.subject
        mapping = provider.mapping(kind)
        if kind == "ServiceAccount" or mapping.claim == "":
            return False
        if mapping.prefix:
            return name.startswith(mapping.prefix)
        job = ci_jobs.owner_of(name)
        return job is not None and job.system == ci_jobs.system_of(provider.issuer)

    return [member for member in members if (member.via == provider.at if member.via else has_its_form(member))]


def _review_trust(server: APIServer, declared: dict[LazyLocation, Provider], index: Index, results: Results) -> None:
    name, doubt = server.item.location, ""
    trusted = list(flag_providers(server))
    try:
        trusted += [found for file in config_files(server, index) for found in structured_providers(file.document)]
    except Unreadable as reason:
        doubt = f"its authentication configuration {reason}"
    for at, provider in declared.items():
        if doubt:
            # A provider that some other object of the input defines may well be in that file.
            if provider.at == at:
                problem = f"cannot tell whether {name} trusts {provider}, nor can configureAPIServer see to it"
                results.warning(f"{problem}: {doubt}", at)
            continue
        if how := _mismatch(provider, trusted):
            fix = (
                "set configureAPIServer: true and give the provider its issuerURL and audiences, or correct the server"
            )
            results.warning(f"{name} {how}, so its users are locked out; {fix}", at)


def _review_files(files: list[ServerFile], declared: dict[LazyLocation, Provider], results: Results) -> None:
    """Warn once for each server config that was read whole and does not trust a provider as declared."""
    warnings = []
    for file in files if declared else ():
        trusted = list(file_providers(file))
        if not (file.unread or file.has_unseen_config or any(UNFILLED.search(found.issuer) for found in trusted)):
            mismatches = ((_mismatch(provider, trusted), at) for at, provider in declared.items())
            warnings += [(f"{file.item.source or 'the server config'} {how}", at) for how, at in mismatches if how]
    for problem, at in dict.fromkeys(warnings):
        results.warning(f"{problem}, so its users may be locked out; correct that file, or the provider", at)


def _mismatch(provider: Provider, trusted: list[Provider]) -> str:
    """Return how the server's trusted providers differ from this one, or "" if one of them matches."""
    differences = [_difference(provider, found) for found in trusted if provider.issuer in ("", found.issuer)]
    if not differences:
        return f"does not trust {provider}"
    return f"trusts {provider} with {differences[0]}" if all(differences) else ""


def _review_by_text(plane: KubeObject, declared: dict[LazyLocation, Provider], results: Results) -> None:
    """Warn if a control plane of an unknown kind names neither the issuer nor an authentication file."""
    for at, provider in declared.items():
        if provider.issuer and not plane.may_contain(provider.issuer, CONFIG_FLAG):
            problem = f"{plane.location} does not name {provider}, so its users may be locked out"
            results.warning(f"{problem}; configureAPIServer cannot write this kind, so add the issuer there", at)


def _difference(declared: Provider, actual: Provider) -> str:
    if declared.audiences and actual.audiences and set(declared.audiences).isdisjoint(actual.audiences):
        return f"the audiences {listing(actual.audiences)}"
    for kind, field in (("User", "username"), ("Group", "groups")):
        ours, theirs = declared.mapping(kind), actual.mapping(kind)
        if ours.in_use and theirs.claim == "":
            return "no groups claim"
        # A declaration that names no claim has `sub` only by default.
        if ours.claim and theirs.claim and ours.claim not in ("sub", theirs.claim):
            return f"the {field} claim {theirs.claim}"
        if ours.in_use and None not in (ours.prefix, theirs.prefix) and ours.prefix != theirs.prefix:
            return f"the {field} prefix {theirs.prefix!r}"
    return ""


def _review_jobs(provider: Provider, members: list[Member], results: Results) -> None:
    without_ids: dict[str, Member] = {}
    for member in members:
        if job := ci_jobs.owner_of(provider.claimed_in(member.subject)):
            if provider.owners is not None and job.owner not in provider.owners:
                problem = f"{provider.at.location} admits no job of {job.owner}, so this one is locked out"
                results.warning(f"{problem}; add it to the owners of the provider that wrote that", member.at)
            if job.system == "github" and "@" not in job.repository and ci_jobs.may_send_ids(provider.issuer):
                without_ids.setdefault(job.repository, member)
    if without_ids:
        results.info(
            "GitHub puts IDs into sub for a repository created, renamed or moved after 2026-07-15, or opted in; "
            f"if yours is one ({listing(without_ids)}), it needs a github entry with ownerID and repositoryID",
            next(iter(without_ids.values())).at,
        )

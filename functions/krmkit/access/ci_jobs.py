"""The `sub` claims of CI systems' tokens."""

import re
from typing import NamedTuple

# Each system's own issuers. A self-hosted GitLab can have any address.
_ISSUERS = {
    "github": r"https://token\.actions\.(githubusercontent\.com|[^/]+\.ghe\.com)(/.*)?|https://[^/]+/_services/token",
    "gitlab": r"https://gitlab\.[^/]+/?",
}
# The CEL for the owner of a job's repository: on GitLab, its top-level group.
OWNER_CLAIMS = {"github": "claims.repository_owner", "gitlab": "claims.project_path.split('/')[0]"}
# The first key of `sub`. GitHub lets a repository choose other keys, but always as KEY:VALUE.
CLAIM_SHAPES = {"github": r"(repo:[^:/]+/[^:/]+|(?!repo:)[a-z_]+):.+", "gitlab": r"project_(path|id):.+"}
# A claim with one of these in its name may tie a job to an owner or a person.
OWNER_WORDS = (
    r"repo|owner|enterprise|project|namespace|actor|user|email|groups|(?<!job_)workflow_ref|config_ref|\bsub\b"
)
# The claims whose value the author of any repository can choose.
_CHOSEN_CLAIMS = (
    "ref", "ref_type", "ref_path", "ref_protected", "base_ref", "head_ref", "environment", "environment_protected",
    "deployment_tier", "event_name", "pipeline_source", "workflow", "runner_environment", "repository_visibility",
    "project_visibility", "aud", "iss",
)  # fmt: skip


class CIJob(NamedTuple):
    system: str
    owner: str
    # As the claim has it, with any IDs.
    repository: str


def owner_of(claim: str) -> CIJob | None:
    """Return the owner and repository in a `sub` claim of the default form."""
    found = re.match(r"(repo|project_path):(([\w.+-]+)(?:@\d+)?/[^:]+):", claim, re.ASCII)
    return found and CIJob("github" if found[1] == "repo" else "gitlab", found[3], found[2])


def is_public(issuer: str) -> bool:
    """Return whether anyone can get a token from this issuer."""
    return issuer.rstrip("/").lower() in ("https://token.actions.githubusercontent.com", "https://gitlab.com")


def may_send_ids(issuer: str) -> bool:
    """Return whether the issuer's `sub` may hold IDs: all of GitHub's do, but Enterprise Server's."""
    return system_of(issuer) == "github" and not issuer.endswith("/_services/token")


def system_of(issuer: str) -> str | None:
    return next((system for system, pattern in _ISSUERS.items() if re.fullmatch(pattern, issuer)), None)


def is_job(username: str) -> bool:
    return re.search(r"repo:|project_(path|id):|:refs/|:environment:|:pull_request", username) is not None


def is_open_to_all(claim: str, value: str) -> bool:
    """Return whether a job of any repository can have this value. GitHub lets each choose the keys of its `sub`."""
    if claim != "sub":
        return claim in _CHOSEN_CLAIMS
    keys = value.split(":")[::2]
    return ":" in value and all(key in _CHOSEN_CLAIMS for key in keys)


def is_pull_request(username: str) -> bool:
    return re.search(r"repo:[^:]+:(pull_request(:|$)|ref:refs/pull/)", username) is not None

"""Makes the `sub` claim that a `github` or `gitlab` entry stands for."""

import re
from collections.abc import Mapping

from krm_sdk import KrmError
from krmkit.access import name_checks
from krmkit.access.grants import LazyLocation

from .spec import GitHub, GitLab


def github_claim(job: GitHub, at: LazyLocation) -> str:
    repository = _github_repository(job, at)
    choices = {"branch": job.branch, "tag": job.tag, "environment": job.environment}
    field, value = _only(choices | {"pullRequest": "yes" if job.pull_request else None}, at)
    if field == "pullRequest":
        return f"repo:{repository}:pull_request"
    context = {"branch": "ref:refs/heads/", "tag": "ref:refs/tags/", "environment": "environment:"}[field]
    return f"repo:{repository}:{context}{value.replace(':', '%3A')}"


def gitlab_claim(job: GitLab, at: LazyLocation) -> str:
    if not re.fullmatch(r"[\w.+-]+(/[\w.+-]+)+", name_checks.exact(job.project, at.at("project"))):
        raise KrmError(f"expected GROUP/PROJECT, found {job.project!r}", at.at("project"))
    field, value = _only({"branch": job.branch, "tag": job.tag}, at)
    return f"project_path:{job.project}:ref_type:{field}:ref:{value}"


def _github_repository(job: GitHub, at: LazyLocation) -> str:
    found = re.fullmatch(r"([\w-]+)/([\w.-]+)", name_checks.exact(job.repository, at.at("repository")), re.ASCII)
    if not found or job.repository.endswith(".git"):
        problem = f"expected OWNER/NAME, found {job.repository!r}"
        raise KrmError(problem, at, advice="leave out the host and .git, and put IDs in ownerID and repositoryID")
    if job.owner_id is None and job.repository_id is None:
        return job.repository
    for field, number in (("ownerID", job.owner_id), ("repositoryID", job.repository_id)):
        if not re.fullmatch(r"[1-9][0-9]*", str(number)):
            raise KrmError("the form with IDs needs both ownerID and repositoryID, as numbers", at.at(field))
    return f"{found[1]}@{job.owner_id}/{found[2]}@{job.repository_id}"


def _only(choices: Mapping[str, str | None], at: LazyLocation) -> tuple[str, str]:
    given = [(field, value) for field, value in choices.items() if value is not None]
    if len(given) != 1:
        raise KrmError(f"give exactly one of {', '.join(choices)}: a token names only one", at)
    field, value = given[0]
    name_checks.exact(value, at.at(field))
    if field in ("branch", "tag"):
        if value.startswith(("refs/heads/", "refs/tags/")):
            raise KrmError(f"give the {field}'s short name, {value.split('/', 2)[2]!r}", at.at(field))
        if re.search(r"[ ~^?\[\\]", value):
            problem = f"git allows no {field} named {value!r}, and patterns match nothing"
            raise KrmError(problem, at.at(field), advice="name one")
    return field, value

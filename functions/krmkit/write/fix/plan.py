"""Plans the edits that would correct each object, and drops those that no build could confirm."""

from typing import NamedTuple

import msgspec

from krmkit.kube import API_GROUP
from krmkit.load.clusters import DeployedCluster
from krmkit.load.repository import Followed
from krmkit.load.source_fields import TEXT, ParsedFiles
from krmkit.model.resource import Resource
from krmkit.rules.runner import Outcome
from krmkit.sops import CIPHERTEXT

from .corrections import Correction, Edit, changes_between, unset_variable, ways_to_write
from .unverified import UnverifiedUsers

BY_HAND = "correct it by hand"


class Obstacle(NamedTuple):
    """Why a fix cannot be made, and what to do."""

    problem: str
    advice: str


class Fix(msgspec.Struct, eq=False):
    """All the corrections of one object, which are made together or not at all."""

    cluster: str
    resource: Resource
    changes: list[Correction]
    # For each text that must change, the edits that may do it. The first of each is tried.
    options: list[list[Edit]]
    obstacle: Obstacle | None = None

    @property
    def edits(self) -> list[Edit]:
        return [edits[0] for edits in self.options]

    def give_up(self, obstacle: Obstacle) -> None:
        """Go on to the next place for each edit, or fail with this obstacle if there is none."""
        if any(len(edits) > 1 for edits in self.options) and all(self.options):
            self.options = [edits[1:] or edits for edits in self.options]
        else:
            self.options = [[]]
        self.obstacle = self.obstacle or obstacle


def plan_fix(cluster: str, resource: Resource, changes: list[Correction], files: ParsedFiles) -> Fix:
    planned = Fix(
        cluster, resource, changes, [edits for one in changes for edits in ways_to_write(resource, one, files)]
    )
    if name := next(filter(None, (unset_variable(resource, change) for change in changes)), None):
        planned.options, planned.obstacle = (
            [[]],
            Obstacle(f"the variable {name} is not set", "set it in the unit's postBuild"),
        )
        return planned
    given = resource.unit.variables.defined.values() if resource.unit and resource.unit.variables else ()
    configs = {one.holder.file for one in given if one.holder.item.group == API_GROUP}
    if file := next(
        (edit.place.file for edits in planned.options for edit in edits if edit.place.file in configs), None
    ):
        planned.options = [[]]
        planned.obstacle = Obstacle(
            "its variable is defined outside the repository", f"correct it there, and in {file}"
        )
        return planned
    for edits in planned.options:
        encrypted = [edit.place.file for edit in edits if files.once(_has_ciphertext, edit.place.file)]
        edits[:] = [edit for edit in edits if edit.place.file not in encrypted]
        if encrypted and not edits:
            planned.obstacle = Obstacle(f"{encrypted[0]} is encrypted", "correct it with `sops edit`")
        elif edits and edits[0].place.is_anchor(files):
            planned.obstacle = Obstacle(f"other fields of {edits[0].place.file} are aliases of this one", BY_HAND)
            edits.clear()
        elif not edits:
            planned.obstacle = Obstacle("the value is not written in any one place", BY_HAND)
    return planned


def _has_ciphertext(file: str, files: ParsedFiles) -> bool:
    return any(CIPHERTEXT in text.to_yaml() for text in files.documents(file, TEXT))


def skip_unverifiable_edits(fixes: list[Fix], followed: Followed) -> None:
    """Drop the edits of each file that something unbuilt may use too, and all edits that rest on a doubt."""
    users, doubts = (
        UnverifiedUsers(followed),
        {cluster.name: _doubt(cluster, followed) for cluster in followed.clusters},
    )
    for one in fixes:
        for file in sorted({edit.place.file for edits in one.options for edit in edits}):
            obstacle = doubts[one.cluster]
            if followed.checkout.root.holder_of(file) is not followed.checkout.root:
                obstacle = Obstacle(f"{file} is in another repository", "correct it there")
            if obstacle is None and (user := users.user_of(file)):
                obstacle = Obstacle(f"{user} may use {file} too, and was not built", f"make it build, or {BY_HAND}")
            if obstacle:
                one.options = [[edit for edit in edits if edit.place.file != file] for edits in one.options]
                one.obstacle = one.obstacle or obstacle


def _doubt(cluster: DeployedCluster, followed: Followed) -> Obstacle | None:
    """Return why this cluster's definition, or the list of files, may be the wrong one."""
    if broken := followed.repository.broken_definitions:
        return Obstacle(f"{broken[0].at.file} cannot be parsed, and may define this cluster", "correct that file first")
    if followed.checkout.lacks_git:
        return Obstacle("git is not on PATH, so the files that it ignores are not known", "install git")
    if cluster.is_paired_by_default:
        problem = (
            f"{cluster.definition_file} is the only definition, but nothing says that it is that of {cluster.name}"
        )
        return Obstacle(problem, "name it as this cluster's definition in krmkit.yaml")
    return None


def corrections_in(outcome: Outcome) -> dict[tuple[str, Resource], list[Correction]]:
    """Return the fields that the findings would change, by cluster and object. Decrypted objects are left out."""
    found: dict[tuple[str, Resource], list[Correction]] = {}
    edits = ((one.cluster, one.resource, one.edit.corrected) for one in outcome.findings if one.edit and one.resource)
    for cluster, resource, corrected in dict.fromkeys(edits):
        if not corrected.sensitive:
            found.setdefault((cluster, resource), []).extend(changes_between(resource.item.get(), corrected.get()))
    return found

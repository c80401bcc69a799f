from krmkit.access.applied import applied_objects
from krmkit.access.bindings import granted
from krmkit.access.grants import RoleRef
from krmkit.access.roles import Roles
from krmkit.access.server_files import UNFILLED
from krmkit.access.subjects import is_built_in
from krmkit.rules import Cluster, Finding, Found, Gap, rule


@rule("access/missing-role", severity="warning")
def missing_role(cluster: Cluster) -> Found:
    """A binding names a role that does not exist and is not built in.

    The binding grants nothing, and whoever later makes a role of that name decides what it grants. A Role counts only
    in the binding's own namespace. Correct the name or the kind, or add the role. If an operator or the distribution
    makes it, excuse the finding.
    """
    found = cluster.once(granted)
    yield from found.gaps
    if found.access:
        cluster.note_checked("access")
    roles, applied = cluster.once(Roles), cluster.once(applied_objects)
    made = {(one.resource.unit, one.item.name): one.namespace for one in applied.of_kind("Role")}
    for access in {access.binding.item: access for access in found.access if access.rules is None}.values():
        role, binding = access.role, access.binding
        if binding.resource.lacks_values or is_built_in(role.name) or UNFILLED.search(role.name + binding.namespace):
            continue
        at = binding.at.at("roleRef", "name").location
        other = RoleRef("Role" if role.kind == "ClusterRole" else "ClusterRole", role.name)
        problem = f"there is no {role.kind} {role.name}" + (f" in {binding.namespace}" if role.kind == "Role" else "")
        if roles.has(other, binding.namespace):
            advice = "correct the kind, and give the binding a new name, since its role cannot be changed"
            yield Finding(problem=f"{problem}, but there is a {other.kind} of that name", advice=advice, at=at)
        elif role.kind == "Role" and (namespace := made.get((binding.resource.unit, role.name))):
            advice = "put the role and the binding in one namespace"
            yield Finding(problem=f"{problem}, but there is one in {namespace}", advice=advice, at=at)
        elif applied.gaps or not cluster.is_complete(role.kind) or cluster.once(_has_roles_of_its_own):
            yield Gap(why="its role is not in the repository, and may come from what was not built", at=at)
        else:
            yield Finding(problem=problem, advice="correct the name, or add the role", at=at)


def _has_roles_of_its_own(cluster: Cluster) -> bool:
    """Return whether it is OpenShift, or has operators installed for it, which bring many roles."""
    return any(item.group.endswith(("openshift.io", "operators.coreos.com")) for item in cluster.items)

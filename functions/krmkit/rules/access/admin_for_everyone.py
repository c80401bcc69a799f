from typing import get_args

from krmkit.access import ci_jobs
from krmkit.access.bindings import administrators
from krmkit.access.grants import Everyone
from krmkit.access.logins import logins
from krmkit.access.subjects import why_open
from krmkit.kube.grants import granting_step
from krmkit.rules import Cluster, Finding, Found, rule


@rule("access/admin-for-everyone", severity="error")
def admin_for_everyone(cluster: Cluster) -> Found:
    """A binding gives an administrator's rights to everyone.

    `system:serviceaccounts` is every pod, and `system:authenticated` every pod and every login.
    `system:unauthenticated` and `system:anonymous` need no login at all. On GitHub and gitlab.com, anyone's repository
    can get a token with a name such as `environment:prod`, unless the API server requires its owner.
    Bind named users, groups or ServiceAccounts instead.

    It is a warning where it may be meant: for a pull request's identity, for what `allowEveryone` generated, and for
    one namespace that is open to those who have logged in.
    """
    for access in administrators(cluster):
        kind, name, _ = access.subject
        gets = f"gets {access.role.name} in {access.namespace or 'the whole cluster'}"
        if name in get_args(Everyone) and kind == ("User" if name == "system:anonymous" else "Group"):
            needs_login = name in ("system:authenticated", "system:serviceaccounts")
            is_meant = bool(granting_step(access.binding.item) or (access.namespace and needs_login))
            problem, advice = f"{name} means everybody, and {gets}", "bind only those who need it"
        elif kind != "ServiceAccount" and (taken := why_open(access.subject, cluster.once(logins).providers)):
            is_meant = ci_jobs.is_pull_request(name)
            problem, advice = f"{taken[0]}, which {gets}", taken[1]
        else:
            continue
        is_meant |= access.binding.resource.lacks_values
        at = access.at.at("name").location
        yield Finding(problem=problem, advice=advice, at=at, severity="warning" if is_meant else None)

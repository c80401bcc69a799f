from krmkit.access.bindings import granted
from krmkit.access.grants import Member
from krmkit.access.logins import logins
from krmkit.access.server_files import UNFILLED
from krmkit.access.subjects import is_built_in, why_unreachable
from krmkit.kube.grants import granting_step
from krmkit.rules import Cluster, Finding, Found, rule


@rule("access/unreachable-subject", severity="warning")
def unreachable_subject(cluster: Cluster) -> Found:
    """A binding names a user or a group that the cluster's OIDC settings never produce.

    The API server puts a prefix before the names in a token, and reads groups only if it has a groups claim. It stores
    any other name without a word, and that name grants nothing. Write the name as `kubectl auth whoami` shows it.
    If the subject logs in some other way, as with a client certificate, excuse the finding.

    The settings come from the cluster's definition or control plane, and from kube-oidc-proxy.
    A cluster that has none is not judged.
    """
    everything = cluster.once(granted).access
    named = [
        access
        for access in everything
        if access.subject.kind in ("User", "Group") and not UNFILLED.search(access.subject.name)
        if not (access.binding.resource.chart or granting_step(access.binding.item))
    ]
    if not named:
        return
    providers, gaps = cluster.once(logins)
    if not all(is_built_in(access.subject.name) for access in named):
        yield from gaps
    # EKS gives IAM roles any name, and a proxy or a controller may impersonate one.
    of_iam = [item for item in cluster.items if item.kind in ("ClusterConfig", "ConfigMap")]
    of_iam = [item for item in of_iam if item.group == "eksctl.io" or item.name == "aws-auth"]
    rules = {one for access in everything for one in access.rules or () if "impersonate" in one.verbs}
    impersonated = {name for one in rules for name in one.names}
    for access in named:
        name = access.subject.name
        if name in impersonated or any(item.may_contain(name) for item in of_iam):
            continue
        if doubt := why_unreachable(Member(access.subject, access.at), [] if gaps else providers):
            advice = doubt[1] if is_built_in(name) else "write the name that `kubectl auth whoami` shows after a login"
            yield Finding(problem=doubt[0], advice=advice, at=access.at.at("name").location)

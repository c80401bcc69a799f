"""The inventory's administrators are those whom a real API server allows to act as one."""

import json
import random

from tests.access.harness import GROUP, allow, binding, dump, role
from tests.check.harness import bootstrap
from tests.cli.samples import write
from tests.rigs.apiserver import ApiServer
from tests.rigs.processes import wait_until

SPACES = ("a", "b")
VERBS = ["*", "get", "create", "patch", "bind", "escalate", "impersonate"]
GROUPS = ["*", "", "apps", GROUP]
RESOURCES = ["*", "pods", "roles", "clusterroles", "rolebindings", "users", "groups", "serviceaccounts"]
NAMES = ["", "", "", "cluster-admin", "view", "system:masters"]


def is_administrator(server, user, groups, namespace):
    def can(verb, resource, name=None):
        return server.can(user, groups, verb, resource, namespace, name=name)

    kinds = ["roles"] if namespace else ["roles", "clusterroles"]
    return (
        any(can(verb, "anything.example.com") for verb in ("create", "update", "patch"))
        or can("bind", f"roles.{GROUP}")
        or any(can("bind", f"clusterroles.{GROUP}", name) for name in ("cluster-admin", "admin"))
        or any(can("escalate", f"{kind}.{GROUP}") for kind in kinds)
        or (can("impersonate", "serviceaccounts") and (not namespace or can("create", f"rolebindings.{GROUP}")))
        or (not namespace and (can("impersonate", "users") or can("impersonate", "groups", "system:masters")))
    )


def generated(built_in):
    """Return roles and bindings, and who each binding is for, with its namespace."""
    chance = random.Random(7)

    def rule():
        return allow(*(" ".join(chance.sample(words, 2)) for words in (VERBS, GROUPS, RESOURCES)), chance.choice(NAMES))

    objects = [role(f"r{n}", rule(), labels={"part": f"p{n % 12}"}) for n in range(24)]
    objects += [role(f"r{n}", rule(), namespace=space) for n in range(6) for space in SPACES]
    for n in range(6):
        gathers = {"clusterRoleSelectors": [{"matchLabels": {"part": f"p{n}"}}]}
        objects.append(role(f"r{24 + n}", aggregationRule=gathers))
    wanted = [("ClusterRole", name, "") for name in built_in]
    wanted += [("ClusterRole", name, "a") for name in ("cluster-admin", "admin", "edit", "view")]
    wanted += [("ClusterRole", f"r{n}", space) for n in range(31) for space in ("", "a")]
    wanted += [("Role", f"r{n}", space) for n in range(7) for space in SPACES]
    logins = {}
    for number, (kind, to, space) in enumerate(wanted):
        name = f"s{number}"
        choices = {
            name: (name, []),
            f"Group {name}": ("member", [name]),
            f"ServiceAccount b/{name}": (f"system:serviceaccount:b:{name}", []),
        }
        subject = chance.choice(list(choices))
        objects.append(binding(name, to, subject, namespace=space, kind=kind))
        logins[name, space or None] = choices[subject]
    return objects, logins


def test_the_administrators_are_those_whom_a_subject_access_review_allows(krmkit):
    # A server of its own, since aggregation changes what the built-in roles allow.
    with ApiServer() as server:
        built_in = server.request("GET", f"/apis/{GROUP}/v1/clusterroles").body["items"]
        objects, logins = generated(sorted(one["metadata"]["name"] for one in built_in))
        for space in SPACES:
            server.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": space}})
        for one in objects:
            server.apply(one)
        server.start_controllers()
        wait_until(lambda: all(server.get(one)["rules"] for one in objects if "aggregationRule" in one), "aggregation")
        server.sync_rbac()
        allowed = {key for key, login in logins.items() if is_administrator(server, *login, key[1])}
    write(bootstrap() | {"clusters/prod/rbac.yaml": dump(*objects)}, "repo")
    (cluster,) = json.loads(krmkit("inventory", "repo", "--format", "json").out)["clusters"]
    assert {(one["name"], one["namespace"]) for one in cluster["administrators"]} == allowed
    powers = {power for one in cluster["administrators"] for power in one["powers"]}
    assert powers == {"wildcard", "admin", "bind", "escalate", "impersonate"}
    assert 20 < len(allowed) < len(logins) - 20

"""Which subjects count as administrators."""

import pytest

from krm_sdk import parse_objects
from krmkit.access.bindings import administrators, granted
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource
from tests.access.harness import GROUP, allow, binding, dump, role


def cluster_of(*objects):
    return Cluster("c", [Resource(item, "a.yaml") for item in parse_objects(dump(*objects), source="a.yaml")])


@pytest.mark.parametrize(
    ("rule", "in_cluster", "in_namespace"),
    [
        (allow("*", "*", "*"), ("wildcard",), ("wildcard",)),
        (allow("get list", "*", "*"), (), ()),
        (allow("*", "apps", "*"), (), ()),
        (allow("*", GROUP, "*"), ("bind", "escalate"), ("bind", "escalate")),
        (allow("bind", GROUP, "clusterroles", "view"), (), ()),
        (allow("bind", GROUP, "clusterroles", "cluster-admin"), ("bind",), ("bind",)),
        (allow("escalate", GROUP, "clusterroles"), ("escalate",), ()),
        (allow("impersonate", "", "users"), ("impersonate",), ()),
        (allow("impersonate", "", "groups", "devs"), (), ()),
    ],
)
def test_a_roles_powers_depend_on_where_it_is_bound(rule, in_cluster, in_namespace):
    cluster = cluster_of(role("r", rule), binding("a", "r", "ana"), binding("b", "r", "bo", namespace="web"))
    assert [access.powers for access in granted(cluster).access] == [in_cluster, in_namespace]


def test_aggregation_reaches_the_built_in_roles_and_ends_in_a_circle():
    gathers = {"clusterRoleSelectors": [{"matchLabels": {"ring": "x"}}]}
    cluster = cluster_of(
        role("more", allow("escalate", GROUP, "roles"), labels={f"{GROUP}/aggregate-to-view": "true"}),
        role("ring", allow("*", "*", "*"), labels={"ring": "x"}, aggregationRule=gathers),
        *(binding(name, name, name, namespace="web") for name in ("view", "admin", "ring", "absent")),
    )
    found = {access.subject.name: access.powers for access in administrators(cluster)}
    assert found == {"view": ("escalate",), "admin": ("admin", "escalate")}
    assert [access.subject.name for access in granted(cluster).access if access.rules is None] == ["absent"]


def test_a_malformed_binding_is_a_gap_and_hides_no_other():
    broken = binding("a", "cluster-admin") | {"subjects": "ana"}
    found = granted(cluster_of(broken, binding("b", "admin", "ServiceAccount ci", namespace="web")))
    assert [gap.at.name for gap in found.gaps] == ["a"]
    assert [access.subject for access in found.access] == [("ServiceAccount", "ci", "web")]


@pytest.mark.parametrize(("verbs", "powers"), [("*", ("bind",)), ("get", ())])
def test_leave_to_bind_one_role_counts_if_that_role_has_a_power(verbs, powers):
    granter = role("granter", allow("bind", GROUP, "clusterroles", "ops"))
    cluster = cluster_of(role("ops", allow(verbs, "*", "*")), granter, binding("a", "granter", "ana"))
    assert [access.powers for access in granted(cluster).access] == [powers]

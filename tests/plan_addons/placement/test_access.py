"""The rights that a moved controller gets, and what becomes of its old ones."""

import copy

import pytest

from tests.plan_addons.placement.harness import Driver, of_kind

NODES = {"apiGroups": [""], "resources": ["nodes"], "verbs": ["get", "patch"]}


@pytest.fixture
def driver():
    return Driver()


def rule(group, resources, verbs, **more):
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split(), **more}


def granted(placed, kind="ClusterRole"):
    (role,) = [obj for obj in of_kind(placed.workload, kind) if obj["metadata"]["name"] == placed.user]
    return role["rules"]


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (rule("", "secrets events", "get"), [rule("", "events", "get")]),
        (rule("", "serviceaccounts/token pods/exec nodes/proxy", "create"), []),
        (rule("", "serviceaccounts", "*"), [rule("", "serviceaccounts", "get list watch")]),
        (rule("", "users groups", "impersonate"), []),
        (rule("", "pods", "list create patch"), [rule("", "pods", "list")]),
        (rule("apps", "daemonsets", "get update"), [rule("apps", "daemonsets", "get")]),
        (rule("rbac.authorization.k8s.io", "clusterroles", "bind escalate create"), []),
        (rule("", "secrets", "get", resourceNames=["cloud"]), []),
        (
            rule("", "secrets", "get update", resourceNames=["cloud", "own"]),
            [rule("", "secrets", "get", resourceNames=["own"])],
        ),
        (rule("acme.example", "*", "*"), [rule("acme.example", "*", "*")]),
        ({"nonResourceURLs": ["/metrics"], "verbs": ["get"]}, [{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}]),
    ],
)
def test_rules_that_lead_to_secrets_are_dropped(driver, given, kept):
    driver.rules.append(given)
    placed = driver.place()
    assert not placed.errors
    assert granted(placed) == [NODES, *kept]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.rules.append(rule("", "*", "get")), "rules[1]: a wildcard cannot be narrowed"),
        (lambda d: d.rules.append(rule("*", "secrets", "get")), "rules[1]: a wildcard cannot be narrowed"),
        (lambda d: d.binding["roleRef"].update(name="cluster-admin"), "ClusterRole cluster-admin are not in the list"),
        (lambda d: d.role.update(aggregationRule={}), "ClusterRole acme are not in the list"),
        (lambda d: d.binding["subjects"][0].update(namespace="other"), "no binding gives its ServiceAccount acme"),
    ],
)
def test_rights_that_cannot_be_known_or_narrowed_are_refused(driver, change, message):
    change(driver)
    (error,) = driver.place().errors
    assert message in error


def test_the_old_account_and_its_rights_are_retired(driver):
    placed = driver.place()
    assert {obj["metadata"]["name"] for obj in placed.workload} == {placed.user}


def test_an_account_that_the_node_side_shares_keeps_its_rights(driver):
    driver.rules.append(rule("", "secrets", "get"))
    driver.add_node_side()["serviceAccountName"] = "acme"
    placed = driver.place()
    assert all(obj in placed.workload for obj in (driver.account, driver.role, driver.binding))
    assert granted(placed) == [NODES]


def test_a_role_stays_while_anyone_else_is_bound_to_it(driver):
    other = copy.deepcopy(driver.binding) | {"subjects": [{"kind": "User", "name": "alice"}]}
    other["metadata"]["name"] = "alice"
    assert driver.role in driver.place(others=[other]).workload
    driver.binding["subjects"] += other["subjects"]
    staying = driver.place().workload
    assert driver.role in staying
    assert driver.binding | {"subjects": other["subjects"]} in staying


def test_a_namespaced_grant_stays_in_its_namespace(driver):
    driver.as_csi()
    driver.binding["kind"], driver.binding["metadata"]["namespace"] = "RoleBinding", "storage"
    placed = driver.place()
    assert [(obj["kind"], obj["metadata"]["namespace"]) for obj in placed.workload] == [
        ("Role", "storage"),
        ("RoleBinding", "storage"),
    ]


def test_loops_that_had_accounts_of_their_own_keep_working(driver):
    driver.container["args"].append("--use-service-account-credentials")
    assert rule("", "nodes/status services/status", "update patch") in granted(driver.place())


def test_references_that_kustomize_has_yet_to_fix_are_followed(driver):
    del driver.binding["subjects"][0]["namespace"]
    for obj in (driver.account, driver.role, driver.secret):
        name = obj["metadata"]["name"]
        obj["metadata"] |= {"name": f"p-{name}", "annotations": {"internal.config.kubernetes.io/previousNames": name}}
    placed = driver.place()
    assert not placed.errors + placed.messages("warning")
    assert granted(placed) == [NODES]
    assert {obj["metadata"]["name"] for obj in placed.workload} == {placed.user}


def test_a_lost_cloud_identity_is_reported(driver):
    driver.account["metadata"]["annotations"] = {"eks.amazonaws.com/role-arn": "arn:aws:iam::0:role/x"}
    (warning,) = driver.place().messages("warning")
    assert "loses this cloud identity" in warning

"""Scopes, the names of bindings, and what a re-render replaces."""

import random

import pytest
import yaml

from tests.expand_admins.harness import ISSUER, expand, namespace, only, resource, step
from tests.rigs.tools import run

NAMESPACES = [namespace("a", team="web", tier="prod"), namespace("b", team="web"), namespace("c")]


def grant(subjects=("al",), **fields):
    return {"clusterRole": "edit", "subjects": list(subjects), **fields}


def names(outcome):
    assert not outcome.errors
    return [binding["metadata"]["name"] for binding in outcome.bindings]


def expression(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("scope", "reached"),
    [
        ({"clusterWide": True}, "*"),
        ({"namespaces": ["z", "a", "z"], "clusterWide": False}, "az"),
        ({"namespaceSelector": {"matchLabels": {"team": "web"}}}, "ab"),
        ({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "c"}}}, "c"),
        ({"namespaceSelector": expression("tier", "In", "prod", "test")}, "a"),
        ({"namespaceSelector": expression("tier", "NotIn", "prod")}, "bc"),
        ({"namespaceSelector": expression("team", "Exists")}, "ab"),
        ({"namespaceSelector": expression("tier", "DoesNotExist") | {"matchLabels": {"team": "web"}}}, "b"),
    ],
)
def test_a_grant_reaches_its_scope_and_no_further(scope, reached):
    assert expand({"grants": [grant(**scope)]}, *NAMESPACES).access == [
        (each, "edit", "User", "al") for each in reached
    ]


def test_a_selector_that_matches_nothing_grants_nothing():
    outcome = expand({"grants": [grant(namespaceSelector={"matchLabels": {"team": "db"}})]}, *NAMESPACES)
    assert (outcome.bindings, outcome.errors) == ([], [])
    assert "grants nothing" in only(outcome.warnings)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({}, "no scope"),
        ({"namespaces": []}, "no scope"),
        ({"clusterWide": False}, "no scope"),
        ({"clusterWide": True, "namespaces": []}, "several scopes"),
        ({"clusterWide": True, "namespaces": ["a"]}, "several scopes"),
        ({"namespaceSelector": {}}, "empty selector"),
        ({"namespaceSelector": {"matchLabels": {}}}, "empty selector"),
        ({"namespaceSelector": expression("team", "NotIn")}, "needs at least one value"),
        ({"namespaceSelector": expression("team", "Exists", "web")}, "takes no values"),
        ({"namespaceSelector": expression("team", "NotIn", "web-*")}, "cannot be a label's value"),
        ({"namespaceSelector": expression("team", "NotIn", "web, db")}, "cannot be a label's value"),
        ({"namespaceSelector": expression("team ", "DoesNotExist")}, "cannot be a label's key"),
        ({"namespaceSelector": {"matchLabels": {"team": "*"}}}, "cannot be a label's value"),
        ({"namespaces": [""]}, "empty"),
        ({"namespaces": ["team-*"]}, "wildcard"),
        ({"namespaces": ["Team"]}, "not a namespace's name"),
        ({"namespaces": ["a"], "role": "r"}, "exactly one of clusterRole and role"),
        ({"namespaces": ["a"], "clusterRole": None}, "exactly one of clusterRole and role"),
        ({"namespaces": ["a"], "clusterRole": "a/b"}, "cannot name a role"),
        ({"clusterWide": True, "clusterRole": None, "role": "r"}, "only in a namespace"),
    ],
)
def test_an_unclear_grant_is_an_error(fields, complaint):
    assert complaint in only(expand({"grants": [grant(**fields)]}, *NAMESPACES).errors)


def test_a_step_with_nothing_to_expand_is_an_error():
    assert "no list to expand" in only(expand(None, *NAMESPACES).errors)


def test_binding_names_never_change():
    # printf 'step\0admins\0ClusterRole\0cluster-admin' | sha256sum
    assert names(expand({"administrators": ["al"]})) == ["admins-cluster-admin-3b2a092e8d"]


@pytest.mark.parametrize(
    "emptied",
    [{"administrators": []}, {"administrators": None}, {"providers": [{"issuerURL": ISSUER, "administrators": None}]}],
)
def test_an_emptied_list_keeps_its_binding(emptied):
    before = expand({"administrators": ["al"], "providers": [{"issuerURL": ISSUER, "administrators": ["bo"]}]})
    after = expand(emptied)
    assert names(after) == names(before)
    assert only(after.bindings)["subjects"] == []


def test_a_step_of_grants_alone_needs_no_cluster_wide_binding():
    assert only(expand({"grants": [grant([], namespaces=["a"])]}).bindings)["kind"] == "RoleBinding"


def test_the_order_of_grants_and_subjects_changes_nothing():
    grants = [
        grant(["al", "bo", {"group": "al"}], namespaces=["a", "b"]),
        grant(["cy", "al"], namespaces=["b"]),
        grant(clusterWide=True),
        {"role": "edit", "namespaces": ["a"], "subjects": ["di"]},
    ]
    first = expand({"grants": grants})
    assert len(first.bindings) == 4
    assert [name for where, _, _, name in first.access if where == "b"] == ["al", "al", "bo", "cy"]
    shuffle = random.Random(4).sample
    for _ in range(10):
        mixed = [each | {"subjects": shuffle(each["subjects"], len(each["subjects"]))} for each in shuffle(grants, 4)]
        assert expand({"grants": mixed}).text == first.text


def test_steps_and_roles_that_read_alike_get_different_names():
    pairs = [("a", "b-c"), ("a-b", "c"), ("A", "b-c"), ("a", "x" * 250 + "1"), ("a", "x" * 250 + "2")]
    made = [only(names(expand({"grants": [grant(clusterWide=True, clusterRole=r)]}, name=n))) for n, r in pairs]
    assert len(set(made)) == len(pairs)
    assert max(map(len, made)) < 200


def test_each_subject_can_have_a_binding_of_its_own():
    entries = [
        "al@x.io",
        "Al@x.io",
        "al-x.io",
        {"group": "al@x.io"},
        {"serviceAccount": "a/x"},
        {"serviceAccount": "b/x"},
    ]
    everyone = expand({"administrators": entries, "bindingPerSubject": True})
    assert [len(binding["subjects"]) for binding in everyone.bindings] == [1] * 6
    fewer = expand({"administrators": entries[1:], "bindingPerSubject": True}, everyone)
    assert len(set(names(everyone))) == 6
    assert len(set(names(everyone)) & set(names(fewer))) == len(fewer.bindings) == 5


def test_a_re_render_removes_its_own_stale_bindings_and_no_others():
    theirs = expand({"grants": [grant(["bo"], namespaces=["a"])]}, name="other")
    before = expand({"administrators": ["root"], "grants": [grant(namespaces=["a", "b"])]}, theirs)
    after = expand({"grants": [grant(namespaces=["b"])]}, before)
    assert after.access == [("a", "edit", "User", "bo"), ("b", "edit", "User", "al")]
    assert "takes access from al, root" in str(after.results[0])
    assert "no longer rendered, like 1 more" in only(after.warnings)
    assert expand({"grants": []}, after).access == theirs.access


def test_someone_elses_binding_of_the_same_name_is_an_error():
    theirs = resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "admins-cluster-admin-3b2a092e8d")
    outcome = expand({"administrators": ["al"]}, theirs)
    assert "krmkit did not generate it" in only(outcome.errors)
    assert outcome.objects == [theirs]


@pytest.mark.parametrize("separate", [True, False])
def test_switching_modes_warns_that_the_old_binding_still_grants(separate):
    before = expand({"administrators": ["al"], "bindingPerSubject": separate})
    after = expand({"administrators": ["al"], "bindingPerSubject": not separate}, before)
    assert after.access == before.access
    assert f"{only(names(before))}: this binding is no longer rendered" in only(after.warnings)


@pytest.mark.parametrize("left", [{"grants": []}, {"grants": None}])
def test_removing_the_last_grant_removes_its_binding(left):
    before = expand({"grants": [grant(clusterWide=True)]})
    after = expand(left, before)
    assert (after.errors, after.bindings) == ([], [])
    assert "prune it, or delete it there" in only(after.warnings)


def test_a_step_that_has_lost_its_last_list_empties_the_output_folder(tmp_path):
    (tmp_path / "in.yaml").write_text(yaml.safe_dump(namespace("a")))
    for spec, bindings in (({"grants": [grant(clusterWide=True)]}, 1), ({"grants": None}, 0)):
        (tmp_path / "step.yaml").write_text(yaml.safe_dump(step(spec)))
        run("krmkit", "render", "in.yaml", "-c", "step.yaml", "-o", "out", cwd=tmp_path)
        assert len(list((tmp_path / "out").glob("clusterrolebinding*"))) == bindings

"""Runtimes and RBACDefinitions reach the output exactly once, however many steps see them."""

import pytest

from tests.expand_admins.harness import (
    LOCAL,
    definition,
    expand,
    namespace,
    only,
    resource,
    run_config,
    runtime,
    step,
    viewers,
)
from tests.rigs.apiserver import load_objects
from tests.rigs.upstream import upstream, upstream_names

SOURCES = [runtime("r", ["kyma"]), definition("d", viewers("viewer"))]
FIRST, SECOND = {"administrators": ["one"]}, {"administrators": ["two"]}


def robot(name="robots", **settings):
    subject = {"kind": "ServiceAccount", "name": "robot", "namespace": "ci", **settings}
    return {"name": name, "subjects": [subject], "roleBindings": [{"role": "deploy", "namespace": "app"}]}


def accounts(outcome):
    assert not outcome.errors
    return [obj for obj in outcome.objects if obj["kind"] == "ServiceAccount"]


def test_a_runtimes_strings_are_users_verbatim_and_it_is_not_changed():
    source = runtime("r", ["B@x.io", "ci:repo:o/r:ref:refs/heads/main", "B@x.io"])
    outcome = expand(None, source)
    assert outcome.subjects == ["B@x.io", "ci:repo:o/r:ref:refs/heads/main"]
    assert (outcome.objects[0], outcome.warnings) == (source, [])
    assert only(outcome.bindings)["metadata"]["labels"] == {"app.kubernetes.io/managed-by": "krmkit"}


def test_a_runtime_that_would_be_applied_with_its_bindings_gets_a_warning():
    source = runtime("r", ["al"])
    del source["metadata"]["annotations"]
    assert "mark it local-config" in only(expand(None, source).warnings)


def test_several_runtimes_need_a_choice():
    runtimes = [runtime("a", ["al"]), runtime("b", ["bo"]), runtime("b", ["cy"], "other")]
    for spec in (None, FIRST, {"cluster": "b"}):
        assert "must not mix" in only(expand(spec, *runtimes).errors)
    for choice, chosen in {"a": "al", "shoot-a": "al", "Runtime/a": "al", "other/b": "cy"}.items():
        assert expand({"cluster": choice}, *runtimes).subjects == [chosen]
    assert "choose one of Runtime/kcp-system/a" in only(expand({"cluster": "z"}, *runtimes).errors)
    assert expand(FIRST | {"sources": []}, *runtimes).subjects == ["one"]


def test_two_steps_may_not_merge_two_runtimes():
    first = expand({"cluster": "a"}, runtime("a", ["al"]), runtime("b", ["al"]))
    assert "two Runtimes must not mix" in only(expand({"cluster": "b"}, first, name="second").errors)
    assert len(expand({"cluster": "b"}, first).bindings) == 1


def test_two_steps_in_one_process_bind_each_list_once():
    steps = [step(FIRST, "first"), step(SECOND, "second")]
    pipeline = resource("krmkit.dev/v1", "Pipeline", "p", spec={"steps": steps})
    outcome = run_config(pipeline, *SOURCES)
    assert outcome.subjects == ["kyma", "one", "two", "viewer"]
    assert run_config(pipeline, outcome).text == outcome.text


def test_two_steps_in_separate_runs_bind_each_list_once_and_follow_its_edits():
    both = expand(SECOND, expand(FIRST, *SOURCES, name="first"), name="second")
    assert both.subjects == ["kyma", "one", "two", "viewer"]
    edited = both.text.replace("name: viewer\n", "name: auditor\n", 1)
    again = expand(SECOND, expand(FIRST, edited, name="first"), name="second")
    assert again.subjects == ["kyma", "one", "two", "auditor"]


def test_a_later_step_needs_no_allowance_for_a_source_that_is_taken():
    source = definition("d", viewers() | {"subjects": [{"kind": "Group", "name": "system:authenticated"}]})
    first = expand({"allowEveryone": ["system:authenticated"]}, source)
    assert expand(SECOND, first, name="second").subjects == ["two", "system:authenticated"]


@pytest.mark.parametrize("line", ["- kyma\n", "name: viewer\n"])
def test_bindings_of_a_renamed_step_may_not_hide_an_edit_to_their_source(line):
    edited = expand(None, *SOURCES, name="old").text.replace(line, line.replace("\n", "-2\n"), 1)
    assert "ExpandAdmins/old has made bindings of this" in only(expand(None, edited, name="new").errors)


def test_a_step_that_gives_up_a_source_says_so():
    outcome = expand({"sources": ["Runtime"]}, expand(None, *SOURCES))
    assert outcome.subjects == ["kyma"]
    assert "no longer takes RBACDefinition/d" in outcome.warnings[0]


def test_a_source_that_is_asked_for_and_missing_gets_a_warning():
    assert "the input has no Runtime" in only(expand(FIRST | {"sources": ["Runtime"]}).warnings)
    assert expand(FIRST | {"sources": ["Runtime"]}, *SOURCES).warnings == []


def test_two_steps_of_one_name_in_one_process_are_an_error():
    pipeline = resource("krmkit.dev/v1", "Pipeline", "p", spec={"steps": [step(FIRST), step(SECOND)]})
    assert "give each its own metadata.name" in only(run_config(pipeline).errors)


def test_a_definition_becomes_local_config_and_is_still_read():
    first = expand(None, definition("d", viewers("al", "bo")))
    assert first.objects[0]["metadata"]["annotations"] == LOCAL
    assert expand(None, first).text == first.text
    assert expand(None, first.text.replace("name: bo", "name: cy", 1)).subjects == ["al", "cy"]


def test_a_definitions_bindings_have_the_controllers_names():
    by_label = {"role": "deploy", "namespaceSelector": {"matchLabels": {"team": "web"}}}
    twice = [{"clusterRole": "edit", "namespace": "a"}, {"clusterRole": "edit", "namespace": "a"}]
    source = definition("d", robot(), viewers("al") | {"roleBindings": [by_label, *twice]})
    outcome = expand(None, source, namespace("a", team="web"))
    assert [(each["metadata"].get("namespace"), each["metadata"]["name"]) for each in outcome.bindings] == [
        (None, "d-viewers-view"),
        ("a", "d-viewers-deploy-"),
        ("a", "d-viewers-edit"),
        ("app", "d-robots-deploy-app"),
    ]


@pytest.mark.parametrize(
    "sources",
    [
        [definition("a", viewers("al", name="b-c")), definition("a-b", viewers("bo", name="c"))],
        [
            definition(
                "a",
                viewers("al", name="b-c"),
                viewers("bo", name="b") | {"clusterRoleBindings": [{"clusterRole": "c-view"}]},
            )
        ],
    ],
)
def test_lists_whose_names_collide_are_never_merged(sources):
    assert "would both make the binding a-b-c-view" in only(expand(None, *sources).errors)


def test_a_service_account_named_twice_is_made_once():
    source = definition(
        "d", robot(imagePullSecrets=["a"]), robot("more", imagePullSecrets=["b"], automountServiceAccountToken=False)
    )
    account = only(accounts(expand(None, source)))
    assert account["imagePullSecrets"] == [{"name": "a"}, {"name": "b"}]
    assert account["automountServiceAccountToken"] is False


def test_a_service_account_of_the_input_is_left_alone():
    theirs = resource("v1", "ServiceAccount", "robot", {"namespace": "ci"})
    assert accounts(expand(None, theirs, definition("d", robot()))) == [theirs]
    assert "set them on that object" in only(
        expand(None, theirs, definition("d", robot(imagePullSecrets=["a"]))).errors
    )


def test_a_local_config_service_account_stands_for_one_that_exists():
    theirs = resource("v1", "ServiceAccount", "robot", {"namespace": "ci", "annotations": LOCAL})
    assert accounts(expand(None, theirs, definition("d", robot()))) == [theirs]


@pytest.mark.parametrize(
    ("bindings", "complaint"),
    [
        ([robot(namespace="")], "needs a namespace"),
        ([robot(kind="Robot")], "expected one of"),
        ([robot("a/b")], "cannot name"),
        ([robot() | {"roleBindings": [{"clusterRole": "edit"}]}], "no scope"),
        ([robot() | {"roleBindings": [{"clusterRole": "edit", "namespaceSelector": {}}]}], "no scope"),
        ([robot() | {"roleBindings": [{"namespace": "a"}]}], "exactly one of clusterRole and role"),
        ([robot() | {"roleBinding": []}], "did you mean roleBindings"),
        ([robot(automountServiceAccountToken=True), robot("b", automountServiceAccountToken=False)], "make them agree"),
        ([viewers("system:anonymous")], "everybody"),
    ],
)
def test_a_faulty_definition_is_an_error_and_stays_as_it_was(bindings, complaint):
    source = definition("d", *bindings)
    outcome = expand(None, source)
    assert complaint in only(outcome.errors)
    assert "RBACDefinition/d rbacBindings[" in outcome.errors[0]
    assert outcome.objects == [source]


def test_two_definitions_of_one_name_are_an_error():
    assert "a second RBACDefinition" in only(expand(None, definition("d", viewers("a")), definition("d")).errors)


@pytest.mark.parametrize(
    "name", upstream_names("corpus/kyma/a*.yaml", "corpus/kyma/sap*.yaml", "corpus/clusters/kyma-*")
)
def test_every_upstream_runtime_renders(name):
    text = upstream(name).read_text()
    outcome = expand(None, text)
    assert outcome.subjects == only(load_objects(text))["spec"]["security"]["administrators"] == ["admin@myorg.com"]
    assert outcome.text.startswith(text)
    assert expand(None, outcome).text == outcome.text


@pytest.mark.parametrize(("name", "rows"), [("everything", 8), ("sa-imagepull", 1), ("users", 16)])
def test_every_upstream_definition_renders(name, rows):
    text = upstream(f"corpus/rbac-manager/rbacdefinition-{name}.yaml").read_text()
    outcome = expand(None, text, namespace("dev", team="dev"), namespace("web", app="web"))
    assert len(outcome.access) == rows
    assert outcome.warnings == []
    assert expand(None, outcome).text == outcome.text


@pytest.mark.parametrize("name", upstream_names("corpus/control-plane/*/*.yaml", "corpus/clusters/gardener-*.yaml"))
def test_upstream_control_planes_pass_through(name):
    text = upstream(name).read_text()
    outcome = expand({"grants": []}, text)
    assert (outcome.text, outcome.results) == (text, [])

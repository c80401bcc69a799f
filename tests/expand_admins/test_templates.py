"""Templates, and values that YAML could take for something else."""

import pytest
import yaml

from tests.expand_admins.harness import GITHUB, definition, expand, only, resource, runtime, step, viewers
from tests.rigs.tools import run


def cluster(name, **labels):
    return resource("cluster.x-k8s.io/v1beta2", "Cluster", name, {"namespace": "fleet", "labels": labels}, spec={})


PROVIDERS = [
    {"name": "github", "issuerURL": GITHUB, "usernamePrefix": "gh:"},
    {"name": "gitlab", "issuerURL": "https://gitlab.com", "usernamePrefix": "gl:"},
]


@pytest.mark.parametrize(
    ("entry", "name"),
    [
        ("{cluster}@example.com", "c1@example.com"),
        ({"user": "ops-{cluster.labels.env}"}, "ops-prod"),
        ({"group": "{cluster.name}-admins"}, "c1-admins"),
        ({"serviceAccount": "{cluster}/deploy-{cluster}"}, "c1/deploy-c1"),
        ({"github": {"repository": "o/{cluster}", "environment": "{cluster}"}}, "gh:repo:o/c1:environment:c1"),
        ({"gitlab": {"project": "g/{cluster}", "tag": "{cluster}"}}, "gl:project_path:g/c1:ref_type:tag:ref:c1"),
        ({"user": "repo:o/r:pull_request", "provider": "{cluster.labels.ci}"}, "gh:repo:o/r:pull_request"),
        ("${cluster}-{{cluster}}", "${cluster}-{{cluster}}"),
    ],
)
def test_every_string_of_a_subject_is_a_template(entry, name):
    grant = {"clusterRole": "view", "namespaces": ["team-{cluster}"], "subjects": [entry]}
    spec = {"providers": PROVIDERS, "administrators": [entry], "grants": [grant]}
    access = expand(spec, cluster("c1", env="prod", ci="github")).access
    assert [(row[0], row[3]) for row in access] == [("*", name), ("team-c1", name)]


@pytest.mark.parametrize("near", ["{clustr}", "{Cluster}", "{ cluster }", "{clusterName}", "{clutser.labels.env}"])
def test_a_misspelt_placeholder_gets_a_warning(near):
    warning = only(expand({"administrators": [{"group": f"{{cluster}}-{near}"}]}, cluster("c1")).warnings)
    assert f"administrators[0].group: {near} stays as written; write {{cluster}}" in warning


@pytest.mark.parametrize("name", ["{0b1c5e52-9f1e-4c0e}", "{custom}", "${clusterName}", "{{ clustr }}", "{cluster}"])
def test_other_braces_get_none(name):
    assert expand({"administrators": [{"group": name}]}, cluster("c1")).warnings == []


def test_the_lists_of_the_input_take_templates_too():
    inputs = runtime("shop", ["{cluster}@example.com"]), definition("d", viewers("view-{cluster}"))
    assert expand(None, *inputs).subjects == ["shop@example.com", "view-shop"]


def test_a_template_that_has_no_value_is_an_error_whose_advice_works():
    spec, two = {"administrators": ["a", "{cluster}"]}, [cluster("c1"), cluster("c2")]
    assert "administrators[1]: this template needs a cluster definition" in only(expand(spec).errors)
    assert "set spec.cluster" in only(expand(spec, *two).errors)
    assert expand(spec | {"cluster": "c2"}, *two).subjects == ["a", "c2"]
    assert "no fact 'nmae'" in only(expand({"administrators": ["{cluster.nmae}"]}, two[0]).errors)


def test_each_cluster_of_a_fleet_gets_its_own_subject(tmp_path):
    (tmp_path / "clusters.yaml").write_text(yaml.safe_dump_all([cluster("c1"), cluster("c2")]))
    (tmp_path / "step.yaml").write_text(yaml.safe_dump(step({"administrators": ["{cluster}@example.com"]})))
    run("krmkit", "render", "clusters.yaml", "-c", "step.yaml", "--each-cluster", "-o", "out", cwd=tmp_path)
    for name in ("c1", "c2"):
        binding = yaml.safe_load(only(list((tmp_path / "out" / name).glob("clusterrolebinding*"))).read_text())
        assert [subject["name"] for subject in binding["subjects"]] == [f"{name}@example.com"]


def test_names_stay_names_and_yes_is_read_as_kubectl_reads_it():
    text = """
apiVersion: rbacmanager.reactiveops.io/v1beta1
kind: RBACDefinition
metadata: {name: d}
rbacBindings:
- name: b
  subjects:
  - {kind: ServiceAccount, name: "0755", namespace: "1e3", automountServiceAccountToken: no}
  - {kind: User, name: "no"}
  - {kind: Group, name: "1.10"}
  clusterRoleBindings: [{clusterRole: "on"}]
"""
    outcome = expand(None, text)
    assert [row[1:] for row in outcome.access] == [
        ("on", "Group", "1.10"),
        ("on", "ServiceAccount", "1e3/0755"),
        ("on", "User", "no"),
    ]
    assert outcome.objects[1]["automountServiceAccountToken"] is False

"""`krmkit inventory`."""

import json
import shutil
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

from tests.access.harness import allow, binding, dump, role
from tests.check.harness import bootstrap, definition, line_of, manifest, unit
from tests.cli.samples import write
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt
from tests.rigs.tools import REPOSITORY

ISSUER = "https://id.example.com"
LOGINS = f"apiServer:\n  extraArgs:\n  - {{name: oidc-issuer-url, value: '{ISSUER}'}}\n"


def inventory(krmkit, files, *arguments, folder="repo"):
    write(files, folder)
    done = krmkit("inventory", folder, "--format", "json", *arguments)
    assert (done.status, done.err) == (0, "")
    report = json.loads(done.out)
    return {cluster["name"]: cluster for cluster in report["clusters"]}, report


def test_people_come_first_each_with_issuer_role_and_line(krmkit):
    objects = dump(
        binding("robots", "cluster-admin", "ServiceAccount ci/deployer"),
        binding("team", "admin", "Group shop", namespace="shop"),
        binding("viewers", "view", "Group all"),
        role("granter", allow("bind", "*", "clusterroles")),
        binding("people", "granter", f"{ISSUER}#ana@example.com"),
    )
    files = bootstrap() | {"clusters/prod/rbac.yaml": objects, "kubeadm.yaml": definition() + LOGINS}
    clusters, report = inventory(krmkit, files)
    fields = ("name", "accountNamespace", "issuer", "role", "namespace", "powers", "binding")
    assert [[one[field] for field in fields] for one in clusters["prod"]["administrators"]] == [
        [f"{ISSUER}#ana@example.com", None, ISSUER, "granter", None, ["bind"], "ClusterRoleBinding/people"],
        ["shop", None, None, "admin", "shop", ["admin"], "RoleBinding/team"],
        ["deployer", "ci", None, "cluster-admin", None, ["wildcard"], "ClusterRoleBinding/robots"],
    ]
    assert all(line_of(one) == f"name: {one['name']}" for one in clusters["prod"]["administrators"])
    assert not report["notCovered"]


def test_overlaps_reach_the_clusters_that_are_left_out(krmkit):
    files = {}
    for name, pods in {"a": "10.0.0.0/16", "b": "10.0.8.0/24", "c": "10.1.0.0/16"}.items():
        text = definition(name, pods).replace("10.43.", f"10.{ord(name)}.")
        files |= bootstrap(name) | {f"nodes/{name}.yaml": text}
    clusters, report = inventory(krmkit, files, "--cluster", "b")
    assert list(clusters) == ["b"]
    assert clusters["b"]["networks"] == {"pods": ["10.0.8.0/24"], "services": ["10.98.0.0/16"]}
    assert line_of(clusters["b"]["ranges"][0]) == "podSubnet: 10.0.8.0/24"
    assert [[use["cluster"] for use in group] for group in report["overlaps"]] == [["a", "b"]]


def test_key_holders_need_no_key_and_no_secret_is_printed(krmkit, age_key):
    sealed = encrypt(manifest("v1", "Secret", "db", stringData={"a": "b"}), age_key, flags=SECRET_DATA_ONLY)
    variables = {"substituteFrom": [{"kind": "Secret", "name": "names"}]}
    files = bootstrap() | {
        "clusters/prod/apps.yaml": unit("apps", "./apps", postBuild=variables)
        + manifest("v1", "Secret", "names", stringData={"WHO": "throwaway-name"}),
        "apps/db.sops.yaml": sealed,
        "apps/rbac.yaml": dump(binding("a", "cluster-admin", "${WHO}")),
        "spare/db.sops.yaml": sealed,
    }
    clusters, report = inventory(krmkit, files)
    assert clusters["prod"]["secrets"] == [{"file": "apps/db.sops.yaml", "recipients": [age_key.recipient]}]
    assert [one["file"] for one in report["otherSecrets"]] == ["spare/db.sops.yaml"]
    assert len(clusters["prod"]["administrators"]) == 1
    assert "throwaway-name" not in str(report)


def test_it_says_what_it_could_not_see(krmkit):
    release = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "a", spec={"chart": {"spec": {"chart": "agent"}}})
    _, report = inventory(krmkit, bootstrap() | {"clusters/prod/a.yaml": dump(binding("a", "absent", "bo")) + release})
    assert {gap["what"] for gap in report["notCovered"]} >= {"the networks", "ClusterRoleBinding/a", "the chart agent"}


def test_a_unit_that_does_not_build_fails_it(krmkit):
    files = {"clusters/prod/a.yaml": unit("apps", "./apps"), "apps/kustomization.yaml": "resources: [absent.yaml]"}
    write(bootstrap() | files, "repo")
    done = krmkit("inventory", "repo")
    assert done.status == 1
    assert "Kustomization/flux-system/apps" in done.out


def test_a_name_stays_text_in_markdown(krmkit):
    name = "<img src=x> | [a](b) @team `x`"
    write(bootstrap() | {"clusters/prod/a.yaml": dump(binding("a", "cluster-admin", name))}, "repo")
    tokens = MarkdownIt("commonmark").enable("table").parse(krmkit("inventory", "repo", "--format", "markdown").out)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "code_inline"}
    assert name in [child.content for child in inline]


def test_the_input_of_a_render_is_read_with_no_key(krmkit):
    shutil.copytree(REPOSITORY / "examples/platform", "repo")
    (cluster,) = inventory(krmkit, {})[0].values()
    assert cluster["networks"]["pods"] == ["10.32.0.0/14"]
    assert [one["file"] for one in cluster["secrets"]] == ["addons/backup.enc.yaml"]
    assert [(one["step"], one["file"], line_of(one)) for one in cluster["administrators"]] == [
        ("ExpandAdmins/c1", "krmkit.yaml", "- actions-oidc:repo:example/infra:ref:refs/heads/main"),
        ("ExpandAdmins/c1", "krmkit.yaml", "- admin@example.com"),
    ]


def test_a_rendered_plan_of_resource_sets_is_followed_and_passes_check(krmkit, monkeypatch):
    shutil.copytree(REPOSITORY / "examples/platform", "repo")
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", "repo/throwaway-age-key.txt")
    assert krmkit("render", "repo", "-o", "repo/rendered", "--write-plaintext").status == 0
    monkeypatch.delenv("SOPS_AGE_KEY_FILE")
    clusters, _ = inventory(krmkit, {})
    assert [one["step"] for one in clusters["c1"]["administrators"]] == ["ExpandAdmins/c1"] * 2
    assert clusters["c1"]["networks"]["pods"] == ["10.32.0.0/14"]
    assert "[access/" not in krmkit("check", "repo").out


def test_a_rendered_fleets_bindings_name_their_step(krmkit):
    shutil.copytree(REPOSITORY / "examples/fleet", "fleet")
    assert krmkit("render", "fleet", "--each-cluster", "-o", "repo/rendered").status == 0
    found = inventory(krmkit, {})[0]["staging"]["administrators"]
    assert [(one["name"], one["step"]) for one in found] == [
        (f"{name}@example.com", "ExpandAdmins/fleet") for name in ("alice", "bob", "oncall-staging")
    ]


def test_a_binding_in_a_cluster_resource_set_is_traced_to_its_line(krmkit):
    owner = {"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Cluster"}
    owner["metadata"] = {"name": "edge", "namespace": "flux-system", "labels": {"site": "edge"}}
    spec = {"clusterSelector": {"matchLabels": {"site": "edge"}}, "resources": [{"kind": "ConfigMap", "name": "rbac"}]}
    payload = "".join(f"    {line}\n" for line in dump(binding("a", "cluster-admin", "ana", "bo")).splitlines())
    objects = yaml.safe_dump(owner) + manifest("addons.cluster.x-k8s.io/v1beta1", "ClusterResourceSet", "a", spec=spec)
    objects += manifest("v1", "ConfigMap", "rbac") + f"data:\n  rbac.yaml: |\n{payload}"
    clusters, _ = inventory(krmkit, bootstrap() | {"clusters/prod/edge.yaml": objects})
    assert [line_of(one) for one in clusters["edge"]["administrators"]] == ["name: ana", "name: bo"]
    assert not clusters["prod"]["administrators"]


def test_the_pages_example_is_what_it_prints(krmkit):
    shutil.copytree(REPOSITORY / "examples/platform", "examples/platform")
    printed = krmkit("inventory", "examples/platform").out
    assert printed.partition("not covered")[0].strip() in Path(REPOSITORY, "docs/inventory.md").read_text()


def test_iam_identities_in_system_masters_are_named_as_not_covered(krmkit):
    mapping = manifest("v1", "ConfigMap", "aws-auth", data={"mapRoles": "- {username: ops, groups: [system:masters]}"})
    _, report = inventory(krmkit, bootstrap() | {"clusters/prod/auth.yaml": mapping})
    assert [gap["file"] for gap in report["notCovered"] if "IAM" in gap["why"]] == ["clusters/prod/auth.yaml"]

"""kustomize gives a generator none of the resources, so a step that works on them fails there."""

import json

import pytest

from tests.rigs.apiserver import load_objects
from tests.rigs.sops import encrypt
from tests.rigs.tools import kustomize_build

ADMINS = {"administrators": ["ana@example.com"]}
SIGNER = {"name": "clients", "certificates": ["scheduler"], "bundles": ["client-ca"]}
SELECTOR = {"clusterRole": "edit", "namespaceSelector": {"matchLabels": {"a": "b"}}, "subjects": ["ana@example.com"]}
PLAN = {"backend": "flux", "cluster": "c1", "kubeconfig": {"name": "c1"}, "source": {"name": "fleet"}}


def build(folder, config, *, under="generators", args=(), env=None):
    function = json.dumps({"exec": {"path": "krmkit", "args": list(args)}})
    metadata = {"name": "step", "annotations": {"config.kubernetes.io/function": function}}
    (folder / "step.yaml").write_text(json.dumps({"apiVersion": "krmkit.dev/v1", "metadata": metadata, **config}))
    (folder / "app.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}")
    (folder / "kustomization.yaml").write_text(f"{{resources: [app.yaml], {under}: [step.yaml]}}")
    return kustomize_build(folder, check=False, env=env)


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("CheckSops", {}),
        ("CheckTrust", {}),
        ("SplitTrust", {"rootIssuer": {"kind": "Issuer", "name": "ca"}, "signers": [SIGNER], "phase": "split"}),
        ("DecryptSops", {}),
        ("InjectCIDRs", {"pods": ["10.32.0.0/14"], "services": ["10.128.0.0/16"]}),
        ("InjectCIDRs", {"mode": "check", "pods": ["10.32.0.0/14"], "services": ["10.128.0.0/16"]}),
        ("ExpandAdmins", {"grants": [SELECTOR]}),
        ("ExpandAdmins", {"providers": [{"issuerURL": "https://login.example.com", **ADMINS}]}),
        ("Pipeline", {"steps": [{"kind": "ExpandAdmins", "spec": ADMINS}, {"kind": "CheckSops"}]}),
        ("PlanAddons", PLAN | {"addons": [{"name": "access", "select": {"kind": "RoleBinding"}}]}),
    ],
)
def test_a_step_that_works_on_its_input_fails_as_a_generator(tmp_path, kind, spec):
    done = build(tmp_path, {"kind": kind, "spec": spec})
    assert (done.returncode, done.stdout) == (1, "")
    assert "under `transformers:`" in done.stderr


@pytest.mark.parametrize(("under", "status"), [("generators", 1), ("transformers", 0)])
def test_a_function_named_on_the_command_line_fails_only_as_a_generator(tmp_path, under, status):
    config = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"pods": "10.32.0.0/14", "services": "10.128.0.0/16"}}
    assert build(tmp_path, config, under=under, args=["inject-cidrs"]).returncode == status


def test_real_generators_work(tmp_path, age_key):
    (tmp_path / "db.yaml").write_text(encrypt("{apiVersion: v1, kind: Secret, metadata: {name: db}}", age_key))
    steps = [{"kind": "ExpandAdmins", "spec": ADMINS}, {"kind": "DecryptSops", "spec": {"files": ["db.yaml"]}}]
    done = build(tmp_path, {"kind": "Pipeline", "spec": {"steps": steps}}, env=age_key.env)
    assert {item["kind"] for item in load_objects(done.stdout)} == {"ConfigMap", "ClusterRoleBinding", "Secret"}


def test_a_plan_of_charts_works_as_a_generator(tmp_path):
    chart = {"repository": "https://charts.example.com", "name": "dns", "version": "1.0.0", "namespace": "dns"}
    done = build(tmp_path, {"kind": "PlanAddons", "spec": PLAN | {"addons": [{"name": "dns", "chart": chart}]}})
    assert {item["kind"] for item in load_objects(done.stdout)} == {"ConfigMap", "Kustomization"}

"""What the `access` rules pass, and what they cannot tell. Each rule's example shows what it reports."""

import pytest

from krm_sdk import KubeObject
from krmkit.access.projects import permits_destination, permits_kind, permits_source
from tests.access.harness import account, binding, dump
from tests.check.harness import URL, bootstrap, check, definition, manifest
from tests.rigs.pki import make_ca

HERE = "https://kubernetes.default.svc"
KUBELET = "---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"


def found(report):
    return [(one["severity"], one["rule"]) for one in report.results if one["rule"].startswith("access/")]


def release(chart, **spec):
    spec = {"chart": {"spec": {"chart": chart}}} | spec
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", chart, "tools", spec=spec)


def project(**spec):
    return manifest("argoproj.io/v1alpha1", "AppProject", "retail", "argocd", spec=spec)


def argo_repository(objects, *beside, **permitted):
    def application(name, project, path):
        place = {"destination": {"server": HERE, "namespace": "shop"}, "source": {"repoURL": URL, "path": path}}
        return manifest("argoproj.io/v1alpha1", "Application", name, "argocd", spec={"project": project} | place)

    spec = {"sourceRepos": ["*"], "destinations": [{"server": HERE, "namespace": "shop"}]} | permitted
    return {
        "bootstrap/root.yaml": application("root", "default", "platform"),
        "platform/shop.yaml": project(**spec) + application("shop", "retail", "shop") + "".join(beside),
        "shop/objects.yaml": objects,
    }


def test_a_chart_that_was_not_rendered_may_bring_a_role_or_an_account(krmkit):
    objects = dump(binding("a", "of-chart", "ServiceAccount tools/agent"), account("agent", "web"))
    report = check(krmkit, bootstrap() | {"clusters/prod/all.yaml": objects + release("agent")})
    assert not found(report)
    assert "may come from" in report.gaps["ClusterRoleBinding/a roleRef.name"]


def test_an_applications_destination_is_the_namespace_of_its_accounts(krmkit):
    objects = dump(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "agent"}},
        binding("right", "view", "ServiceAccount shop/agent"),
        binding("wrong", "view", "ServiceAccount default/agent"),
    )
    report = check(krmkit, argo_repository(objects, clusterResourceWhitelist=[{"group": "*", "kind": "*"}]))
    assert found(report) == [("warning", "access/misplaced-account")]
    assert "ClusterRoleBinding/wrong" in report.said


def test_everyone_may_view_and_an_open_namespace_is_a_warning(krmkit):
    everyone = "Group system:authenticated"
    objects = dump(binding("a", "view", everyone), binding("b", "admin", everyone, namespace="sandbox"))
    report = check(krmkit, bootstrap() | {"clusters/prod/rbac.yaml": objects})
    assert found(report) == [("warning", "access/admin-for-everyone")]


@pytest.mark.parametrize(
    ("patterns", "url", "is_permitted"),
    [
        (["*"], "https://git.example.com/org/a", True),
        (["https://git.example.com/*"], "https://git.example.com/org/a", False),
        (["https://git.example.com/**"], "https://git.example.com/org/a", True),
        (["https://git.example.com/Org/{a,b}.git"], "https://git.example.com/org/b", True),
        (["git@git.example.com:org/*"], "ssh://git@git.example.com/org/a.git", True),
        (["git@git.example.com:org/*"], "https://git.example.com/org/a", False),
        (["*", "!https://git.example.com/org/a"], "https://git.example.com/org/a.git", False),
        (["!https://git.example.com/org/a"], "https://git.example.com/org/b", True),
        ([], "https://git.example.com/org/a", False),
    ],
)
def test_sources_match_as_in_argo_cd(patterns, url, is_permitted):
    assert permits_source(KubeObject.parse(project(sourceRepos=patterns)), url) == is_permitted


@pytest.mark.parametrize(
    ("entries", "destination", "namespace", "is_permitted"),
    [
        ([{"server": "https://*", "namespace": "*"}], {"server": "https://a.example.com/k8s"}, "", True),
        ([{"server": "*", "namespace": "shop"}], {"server": HERE}, "", False),
        ([{"server": HERE, "namespace": "*"}], {"name": "in-cluster"}, "shop", True),
        ([{"server": "https://a.example.com", "namespace": "*"}], {"name": "in-cluster"}, "shop", False),
        ([{"server": "https://a.example.com", "namespace": "*"}], {"name": "unknown"}, "shop", True),
        ([{"name": "prod", "namespace": "*"}], {"name": "staging"}, "shop", False),
        ([{"server": "*", "namespace": "*"}, {"server": "*", "namespace": "!kube-*"}], {"name": "a"}, "kube-x", False),
        ([{"server": "*", "namespace": "!kube-*"}], {"server": HERE}, "shop", True),
    ],
)
def test_destinations_match_as_in_argo_cd(entries, destination, namespace, is_permitted):
    permitted = permits_destination(KubeObject.parse(project(destinations=entries)), KubeObject(destination), namespace)
    assert permitted == is_permitted


def test_kinds_match_by_group_and_by_name():
    whitelist = [{"group": "", "kind": "Namespace", "name": "shop*"}]
    item = KubeObject.parse(project(clusterResourceWhitelist=whitelist, namespaceResourceBlacklist=[{"kind": "Sec*"}]))
    asked = [("v1", "Namespace", "shop"), ("v1", "Namespace", "web"), ("v1", "Secret", "a"), ("x.io/v1", "Secret", "a")]
    permitted = [
        permits_kind(item, KubeObject.parse(manifest(*one)), is_namespaced=one[1] == "Secret") for one in asked
    ]
    assert permitted == [True, False, False, True]


def test_a_kind_of_unknown_scope_is_not_refused(krmkit):
    assert not found(check(krmkit, argo_repository(manifest("example.com/v1", "Widget", "a", "elsewhere"))))


def test_a_project_beside_the_root_application_counts(krmkit):
    files = argo_repository(manifest("v1", "ConfigMap", "a", "web"))
    _, files["bootstrap/project.yaml"], files["platform/shop.yaml"] = files["platform/shop.yaml"].split("---\n")
    assert found(check(krmkit, files)) == [("error", "access/project-forbids")]


def test_a_global_project_makes_a_refusal_a_gap(krmkit):
    settings = manifest("v1", "ConfigMap", "argocd-cm", "argocd", data={"globalProjects": "- projectName: all"})
    report = check(krmkit, argo_repository(manifest("v1", "ConfigMap", "a", "web"), settings))
    assert not found(report)
    assert "a global project" in report.gaps["Application/argocd/shop spec.project"]


@pytest.mark.parametrize(
    ("kubelet", "spec", "is_reported"),
    [
        ("", {}, True),
        ("serverTLSBootstrap: false\n", {}, True),
        ("# serverTLSBootstrap: true\n", {}, True),
        ("serverTLSBootstrap: true\n", {}, False),
        ("", {"values": {"args": ["--kubelet-insecure-tls"]}}, False),
        ("", {"valuesFrom": [{"kind": "Secret", "name": "elsewhere"}]}, False),
    ],
)
def test_metrics_servers_chart_is_judged_by_its_values(krmkit, kubelet, spec, is_reported):
    files = {
        "kubeadm.yaml": definition() + KUBELET + kubelet,
        "clusters/prod/m.yaml": release("metrics-server", **spec),
    }
    assert found(check(krmkit, bootstrap() | files)) == [("warning", "access/metrics-server")] * is_reported


@pytest.mark.parametrize(
    ("certificate", "step", "expected"),
    [
        (False, "", []),
        (True, "", [("warning", "access/shared-ca")]),
        (True, manifest("krmkit.dev/v1", "CheckTrust", "trust", ""), [("error", "access/shared-ca")]),
    ],
)
def test_shared_trust_fails_only_where_a_step_asks(krmkit, certificate, step, expected):
    mounts = {"volumeMounts": [{"name": "pki", "mountPath": "/pki"}]}
    containers = [
        {"name": "kube-apiserver", "args": ["--client-ca-file=/pki/ca.crt"]} | mounts,
        {"name": "kube-controller-manager", "args": ["--root-ca-file=/pki/ca.crt"]} | mounts,
    ]
    pod = {"containers": containers, "volumes": [{"name": "pki", "configMap": {"name": "pki"}}]}
    objects = manifest("v1", "Pod", "plane", spec=pod)
    objects += manifest("v1", "ConfigMap", "pki", data={"ca.crt": make_ca("throw-away").cert_pem}) * certificate
    report = check(
        krmkit, bootstrap() | {"clusters/prod/plane.yaml": objects} | ({"krmkit.yaml": step} if step else {})
    )
    assert [one for one in found(report) if one[1] != "access/unpublished"] == expected

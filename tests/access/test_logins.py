"""The OIDC settings of each kind of definition, and the names that are judged by them."""

import pytest
import yaml

from krm_sdk import parse_objects
from krmkit.access.logins import logins
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource
from tests.access.harness import allow, binding, dump, role
from tests.check.harness import bootstrap, check, manifest

ISSUER, GITHUB = "https://id.example.com", "https://token.actions.githubusercontent.com"
FLAGS = {
    "oidc-issuer-url": ISSUER,
    "oidc-username-prefix": "u:",
    "oidc-groups-claim": "groups",
    "oidc-groups-prefix": "g:",
}
WORDS = [f"{name}={value}" for name, value in FLAGS.items()]
DASHED = [f"--{word}" for word in WORDS]
CONFIG = {"issuerURL": ISSUER, "usernamePrefix": "u:", "groupsClaim": "groups", "groupsPrefix": "g:"}
PATCH = yaml.safe_dump({"cluster": {"apiServer": {"extraArgs": FLAGS}}})
MAPPINGS = {
    "username": {"claim": "sub", "prefixPolicy": "Prefix", "prefix": {"prefixString": "u:"}},
    "groups": {"claim": "groups", "prefix": "g:"},
}
PLANES = "controlplane.cluster.x-k8s.io"


def nested(path, value):
    for key in reversed(path.split(".")):
        value = {key: value}
    return value


def kubeadm(**flags):
    return manifest("kubeadm.k8s.io/v1beta3", "ClusterConfiguration", "prod", "", apiServer={"extraArgs": flags})


def proxy(*arguments):
    container = {"name": "main", "image": "example.com/kube-oidc-proxy:v1", "args": list(arguments)}
    return manifest("apps/v1", "Deployment", "door", **nested("spec.template.spec.containers", [container]))


def judged(krmkit, files, *objects):
    report = check(krmkit, bootstrap() | files | {"clusters/prod/rbac.yaml": dump(*objects)})
    return [one["message"] for one in report.results if one["rule"].startswith("access/")], report


@pytest.mark.parametrize(
    ("group", "kind", "path", "value"),
    [
        (PLANES, "KThreesControlPlane", "spec.kthreesConfigSpec.serverConfig.kubeAPIServerArg", WORDS),
        (PLANES, "RKE2ControlPlane", "spec.serverConfig.kubeAPIServer.extraArgs", DASHED),
        (PLANES, "KamajiControlPlane", "spec.apiServer.extraArgs", DASHED),
        (PLANES, "K0sControlPlane", "spec.k0sConfigSpec.k0s.spec.api.extraArgs", FLAGS),
        (PLANES, "TalosControlPlane", "spec.controlPlaneConfig.controlplane.strategicPatches", [PATCH]),
        (
            PLANES,
            "TalosControlPlane",
            "spec.controlPlaneConfig.controlplane.configPatches",
            [{"op": "add", "path": "/cluster/apiServer/extraArgs", "value": FLAGS}],
        ),
        ("kamaji.clastix.io", "TenantControlPlane", "spec.controlPlane.deployment.extraArgs.apiServer", DASHED),
        ("k0s.k0sproject.io", "ClusterConfig", "spec.api.extraArgs", FLAGS),
        ("eksctl.io", "ClusterConfig", "identityProviders", [CONFIG | {"type": "oidc"}]),
        (
            "hypershift.openshift.io",
            "HostedCluster",
            "spec.configuration.authentication.oidcProviders",
            [{"issuer": {"issuerURL": ISSUER}, "claimMappings": MAPPINGS}],
        ),
        (
            "kind.x-k8s.io",
            "Cluster",
            "kubeadmConfigPatches",
            [yaml.safe_dump({"kind": "ClusterConfiguration", "apiServer": {"extraArgs": FLAGS}})],
        ),
    ],
)
def test_each_kind_of_definition_gives_its_prefixes(group, kind, path, value):
    (item,) = parse_objects(manifest(f"{group}/v1", kind, "c", **nested(path, value)), source="c.yaml")
    providers, gaps = logins(Cluster("c", [Resource(item, "c.yaml")]))
    assert [(one.issuer, one.user.prefix, one.group.prefix) for one in providers] == [(ISSUER, "u:", "g:")]
    assert not gaps


def test_a_proxy_gives_the_names_and_an_impersonated_one_needs_no_provider(krmkit):
    said, _ = judged(
        krmkit,
        {"clusters/prod/door.yaml": proxy(*DASHED)},
        binding("a", "view", "u:ana", "bo", "Group g:ops", "Group tunnel"),
        role("tunnel", allow("impersonate", "", "groups", "tunnel")),
        binding("b", "tunnel", "ServiceAccount net/tunnel"),
    )
    assert len(said) == 1
    assert "the user 'bo'" in said[0]


def test_settings_that_cannot_be_read_are_a_gap(krmkit):
    files = {"kubeadm.yaml": kubeadm(**FLAGS), "clusters/prod/door.yaml": proxy("--oidc-issuer-url=$(ISSUER)")}
    said, report = judged(krmkit, files, binding("a", "view", "bo"))
    assert not said
    assert any("users' names are not known" in why for why in report.gaps.values())


def test_a_hosted_api_server_says_nothing_of_its_hosts_users(krmkit):
    guest = proxy(*DASHED).replace("kube-oidc-proxy", "kube-apiserver")
    said, report = judged(krmkit, {"clusters/prod/guest.yaml": guest}, binding("a", "view", "bo"))
    assert not said
    assert "access" in report.covered["clusters"][0]["checked"]


@pytest.mark.parametrize(
    ("flags", "name", "is_open"),
    [
        ({"oidc-username-claim": "ref"}, "refs/heads/main", True),
        ({"oidc-username-claim": "ref", "oidc-required-claim": "repository_owner=example"}, "refs/heads/main", False),
        ({"oidc-username-claim": "repository"}, "example/infra", False),
        ({}, "environment:prod:ref:refs/heads/main", True),
        ({}, "repository_owner:example:environment:prod", False),
    ],
)
def test_a_ci_identity_is_open_unless_it_or_the_server_names_an_owner(krmkit, flags, name, is_open):
    definition = kubeadm(**{"oidc-issuer-url": GITHUB, "oidc-username-prefix": "ci:"}, **flags)
    said, report = judged(krmkit, {"kubeadm.yaml": definition}, binding("a", "cluster-admin", f"ci:{name}"))
    assert (len(said), report.status) == (is_open, is_open)


TALOS = "machine:\n  type: {{ role }}\ncluster:\n  clusterName: prod\n  network: {podSubnets: [10.42.0.0/16]}\n"
SERVER = (
    f"  apiServer:\n    extraArgs:\n{''.join(f'      {name}: {value!r}{chr(10)}' for name, value in FLAGS.items())}"
)
TOPF = "clusterName: prod\nclusterEndpoint: https://a.example.com\nnodes: [{host: a, role: control-plane}]\n"
OMNI = "kind: Cluster\nname: prod\ntalos: {version: v1.11.0}\n---\nkind: ControlPlane\npatches: [{file: oidc.yaml}]\n"


@pytest.mark.parametrize(
    "files",
    [
        {"talos/topf.yaml": TOPF, "talos/control-plane/oidc.yaml": PATCH},
        {"omni/template.yaml": OMNI, "omni/oidc.yaml": PATCH},
        {"talos/machine.yaml.j2": TALOS + SERVER},
        {"ansible/group_vars/all.yaml": yaml.safe_dump({"k3s_server": {"kube-apiserver-arg": WORDS}})},
    ],
    ids=["topf", "omni", "template", "ansible"],
)
def test_each_tool_s_files_give_their_prefixes(krmkit, files):
    said, _ = judged(krmkit, files, binding("a", "view", "u:ana", "bo", "Group g:ops"))
    assert len(said) == 1
    assert "the user 'bo'" in said[0]


def test_settings_under_a_template_s_condition_are_a_gap(krmkit):
    files = {"talos/machine.yaml.j2": f"{TALOS}  {{% if is_first %}}\n{SERVER}  {{% endif %}}\n"}
    said, report = judged(krmkit, files, binding("a", "view", "bo"))
    assert not said
    assert any("under a template's condition" in why for why in report.gaps.values())


SIGNED = "  kubelet: {extraConfig: {serverTLSBootstrap: true}}\n"


@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({"talos/topf.yaml": TOPF}, 1),
        ({"talos/topf.yaml": TOPF, "talos/all/kubelet.yaml": f"machine:\n{SIGNED}"}, 0),
        ({"talos/a.yaml.j2": TALOS}, 1),
        ({"talos/a.yaml.j2": TALOS.replace("cluster:", f"  {{% if a %}}\n{SIGNED}  {{% endif %}}\ncluster:")}, 0),
    ],
)
def test_kubelets_are_judged_only_where_patches_and_templates_leave_no_doubt(krmkit, files, count):
    container = {"name": "main", "image": "registry.k8s.io/metrics-server/metrics-server:v0.8.0"}
    metrics = manifest("apps/v1", "Deployment", "metrics", **nested("spec.template.spec.containers", [container]))
    said, _ = judged(krmkit, files | {"clusters/prod/metrics.yaml": metrics}, binding("a", "view", "bo"))
    assert ["metrics-server cannot verify" in one for one in said] == [True] * count

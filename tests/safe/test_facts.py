"""A fact of a cluster definition is stated, defaulted or unknown, and only a stated one is written by --fix."""

import pytest

from tests.check.harness import PODS, bootstrap, check, flannel, manifest, unit
from tests.cli.conftest import krmkit  # noqa: F401
from tests.cli.samples import step, write

# ruff: noqa: F811

TALCONFIG = "clusterName: home\nendpoint: https://192.0.2.5:6443\ntalosVersion: v1.11.0\n"
PATCHED = {"talos/talconfig.yaml": TALCONFIG + "patches: ['@./net.yaml']\n"}
SERVICES = TALCONFIG + "clusterSvcNets: [10.43.0.0/16]\n"
NETWORK = f"apiVersion: v1alpha1\nkind: KubeNetworkConfig\npodSubnets: [{PODS}]\nserviceSubnets: [10.43.0.0/16]\n"
KUBELET = "---\napiVersion: v1alpha1\nkind: KubeletConfig\n"
K3S = {"k3s/config.yaml": "cluster-cidr: 10.42.0.0/16\n"}
COREDNS = manifest(
    "helm.toolkit.fluxcd.io/v2",
    "HelmRelease",
    "coredns",
    spec={"chart": {"spec": {"chart": "coredns"}}, "values": {"service": {"clusterIP": "10.43.0.99"}}},
)
UNKNOWN_PODS = {
    "missing patch": PATCHED,
    "templated patch": PATCHED | {"talos/net.yaml": "cluster:\n  network:\n    podSubnets: {{ .pods }}\n{{ end }}\n"},
    "variable": PATCHED | {"talos/net.yaml": "cluster:\n  network:\n    podSubnets: ['${PODS}']\n"},
    "encrypted drop-in": K3S | {"k3s/config.yaml.d/50.yaml": "cluster-cidr: ENC[AES256_GCM,data:AAAA,type:str]\n"},
    "templated drop-in": K3S | {"k3s/config.yaml.d/50.yaml.j2": "cluster-cidr: {{ pods }}\n{% endif %}\n"},
}


def home(addon):
    return bootstrap("home") | {"clusters/home/cni.yaml": unit("cni", "./cni"), "cni/a.yaml": addon}


@pytest.mark.parametrize("case", UNKNOWN_PODS)
def test_an_unknown_range_is_a_gap(krmkit, case):
    done = check(krmkit, home(flannel("10.9.0.0/16")) | UNKNOWN_PODS[case], "--fix")
    assert (done.status, done.changed, bool(done.gaps)) == (0, {}, True)


@pytest.mark.parametrize("case", UNKNOWN_PODS)
def test_a_render_that_needs_an_unknown_range_fails_until_the_step_gives_it(krmkit, case):
    definition = next(iter(UNKNOWN_PODS[case]))
    write(UNKNOWN_PODS[case] | {"m.yaml": flannel(), "s.yaml": step("InjectCIDRs", f"{{clusterFile: {definition}}}")})
    done = krmkit("render", "m.yaml", "-c", "s.yaml")
    assert (done.status, done.out, "set spec.pods" in done.err) == (1, "", True)
    write({"s.yaml": step("InjectCIDRs", f"{{clusterFile: {definition}, pods: [{PODS}], services: [10.43.0.0/16]}}")})
    assert f"podCidr: {PODS}" in krmkit("render", "m.yaml", "-c", "s.yaml").out


@pytest.mark.parametrize(
    "files",
    [
        PATCHED | {"talos/net.yaml": f"cluster: {{network: {{podSubnets: [{PODS}]}}}}\n"},
        {"talos/talconfig.yaml": TALCONFIG + "patches: ['@../net.yaml']\n"}
        | {"net.yaml": f"- {{op: add, path: /cluster/network/podSubnets, value: [{PODS}]}}\n"},
        K3S | {"k3s/config.yaml.d/50.yaml": f"cluster-cidr: {PODS}\n"},
    ],
)
def test_a_patch_or_drop_in_states_the_range(krmkit, files):
    assert check(krmkit, home(flannel("10.9.0.0/16")) | files, "--fix").changed == {"cni/a.yaml": [f"podCidr: {PODS}"]}


@pytest.mark.parametrize(
    ("files", "address"),
    [
        ({"talos/talconfig.yaml": SERVICES}, "10.43.0.10"),
        ({"talos/a.yaml": NETWORK + KUBELET + "clusterDNS: [10.43.0.53]\n"}, "10.43.0.53"),
        ({"talos/a.yaml": NETWORK + KUBELET + "extraArgs: {cluster-dns: 10.43.0.53}\n"}, "10.43.0.53"),
    ],
)
def test_the_dns_address_follows_from_what_is_stated(krmkit, files, address):
    assert check(krmkit, home(COREDNS) | files, "--fix").changed == {"cni/a.yaml": [f"clusterIP: {address}"]}


def test_the_dns_address_of_a_default_range_is_not_written(krmkit):
    done = check(krmkit, home(COREDNS) | {"talos/talconfig.yaml": TALCONFIG}, "--fix")
    assert (done.status, done.changed) == (1, {})


def test_kubelets_that_disagree_are_a_gap(krmkit):
    workers = "worker: {patches: ['machine: {kubelet: {clusterDNS: [10.43.0.11]}}']}\n"
    done = check(krmkit, home(COREDNS) | {"talos/talconfig.yaml": SERVICES + workers}, "--fix")
    assert (done.status, done.changed, "kubelets disagree" in str(done.gaps)) == (0, {}, True)

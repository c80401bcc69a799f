"""Finding the roles: flags, mounts, and real projects' control planes."""

import re

import pytest
import yaml

from tests.rigs import pki
from tests.rigs.apiserver import load_objects
from tests.rigs.pki import CLIENT, SERVER, make_ca, make_leaf
from tests.rigs.tools import REPOSITORY
from tests.rigs.upstream import upstream, upstream_names
from tests.trust.harness import bundle, check, config_map, deployment, kubeconfig, one, secret, small_plane, tls

ROOT, SIGNER = make_ca("root"), make_ca("signer")
PKI = "/etc/kubernetes/pki"
GOOD, BAD = {"configMap": {"name": "client-ca"}}, {"configMap": {"name": "root-ca"}}
AT_PKI = [{"name": "v", "mountPath": "/pki"}]


def with_api_server(container, volumes, *others):
    api_server, manager = small_plane()
    container = {
        "name": "main",
        "image": "r.example/kube-apiserver:v1",
        "args": ["--client-ca-file=/pki/ca.crt"],
        "volumeMounts": AT_PKI,
    } | container
    api_server["spec"]["template"]["spec"] = {
        "containers": [container],
        "volumes": [{"name": name} | each for name, each in volumes.items()],
    }
    return [api_server, manager, bundle("root-ca", ROOT), bundle("client-ca", SIGNER), *others]


def items(source, path):
    return {"configMap": source["configMap"] | {"items": [{"key": "ca.crt", "path": path}]}}


LAYOUTS = {
    "a separate value": lambda it, other: ({"args": ["--client-ca-file", "/pki/ca.crt"]}, {"v": it}),
    "underscores": lambda it, other: ({"args": ["--client_ca_file=/pki/ca.crt"]}, {"v": it}),
    "the last flag": lambda it, other: ({"command": ["x", "--client-ca-file=/nowhere"]}, {"v": it}),
    "a variable": lambda it, other: (
        {"args": ["--client-ca-file=$(D)/ca.crt"], "env": [{"name": "D", "value": "/pki"}]},
        {"v": it},
    ),
    "a relative path": lambda it, other: ({"args": ["--client-ca-file=../pki//ca.crt"], "workingDir": "/w"}, {"v": it}),
    "a script": lambda it, other: (
        {
            "image": "x",
            "args": ["sh", "-c", 'set -e\nexec /bin/kube-apiserver \\\n --v=2 --client-ca-file="/pki/ca.crt"'],
        },
        {"v": it},
    ),
    "the longest mount": lambda it, other: (
        {
            "volumeMounts": [
                {"name": "w", "mountPath": "/"},
                {"name": "v", "mountPath": "/pki/"},
                {"name": "w", "mountPath": "/pki/ca"},
            ]
        },
        {"v": it, "w": other},
    ),
    "a subPath": lambda it, other: (
        {
            "volumeMounts": [
                {"name": "w", "mountPath": "/pki"},
                {"name": "v", "mountPath": "/pki/ca.crt", "subPath": "a/b"},
            ]
        },
        {"v": items(it, "a/b"), "w": other},
    ),
    "projected items": lambda it, other: (
        {},
        {"v": {"projected": {"sources": [items(it, "ca.crt"), items(other, "x")]}}},
    ),
    "the last projected source": lambda it, other: (
        {},
        {"v": {"projected": {"sources": [other, it, {"secret": {"name": "s"}}]}}},
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_flag_is_followed_to_its_object(name):
    unrelated = secret("s", {"other": "x"})
    assert check(with_api_server(*LAYOUTS[name](GOOD, BAD), unrelated)).errors == []
    assert check(with_api_server(*LAYOUTS[name](BAD, GOOD), unrelated)).found() == {("shared-ca", "root-ca")}


@pytest.mark.parametrize(
    ("container", "volume"),
    [
        ({}, {"emptyDir": {}}),
        ({}, {"csi": {"driver": "csi.cert-manager.io"}}),
        ({}, items(GOOD, "elsewhere.crt")),
        ({}, {"projected": {"sources": [GOOD, {"secret": {"name": "absent"}}]}}),
        ({"volumeMounts": [AT_PKI[0] | {"subPathExpr": "$(POD)"}]}, GOOD),
        ({"args": ["--client-ca-file=$(UNSET)/ca.crt"]}, GOOD),
        ({"args": ["--client-ca-file=/pki/ca.crt", "$(MORE)"]}, GOOD),
        ({"args": ["sh", "-c", 'exec kube-apiserver --client-ca-file=/pki/ca.crt \\\n "${MORE}"']}, GOOD),
        ({"args": ["sh", "-c", "kube-apiserver $FLAGS --kubelet-client-certificate=/pki/ca.crt"]}, GOOD),
    ],
)
def test_a_path_that_cannot_be_followed_is_unresolved(container, volume):
    assert {rule for rule, _ in check(with_api_server(container, {"v": volume})).found()} == {"unresolved"}


def test_another_components_client_bundle_does_not_stand_in_for_the_api_servers():
    objects = small_plane({"client-ca-file": ""}, {"client-ca-file": "configMap/client-ca/ca.crt"})
    objects += [bundle("root-ca", ROOT), bundle("client-ca", SIGNER)]
    assert check(objects).found() == {("unresolved", "kube-apiserver")}
    assert check(objects, clientBundles=[{"kind": "ConfigMap", "name": "client-ca"}]).errors == []


def test_a_variable_as_another_flags_value_hides_nothing():
    arguments = ["--client-ca-file=/pki/ca.crt", "--advertise-address", "$(IP)", "--bind-address=$(IP)"]
    assert check(with_api_server({"args": arguments}, {"v": GOOD})).errors == []


def test_config_files_of_etcd_and_the_scheduler_are_read():
    files = {
        "etcd": "client-transport-security: {trusted-ca-file: /configMap/root-ca/ca.crt}",
        "scheduler": "clientConnection: {kubeconfig: /configMap/files/kubeconfig}",
        "kubeconfig": kubeconfig(client="../../secret/client/tls.crt"),
    }
    others = [
        config_map("files", files),
        tls("client", make_leaf("c", issuer=ROOT)),
        deployment("etcd", {"config-file": "configMap/files/etcd"}, extra_mounts=["configMap/root-ca"]),
        deployment("kube-scheduler", {"config": "configMap/files/scheduler"}, extra_mounts=["secret/client"]),
    ]
    found = check(with_api_server({}, {"v": GOOD}, *others)).found()
    assert found == {("shared-ca", "root-ca"), ("client-verifies", "client"), ("client-untrusted", "client")}


def test_another_workloads_kubeconfig_counts_if_it_can_be_read():
    cloud = deployment("cloud", {"kubeconfig": "configMap/k/k"}, extra_mounts=["secret/client"])
    unread = check(with_api_server({}, {"v": GOOD}, cloud))
    assert unread.errors == []
    assert ("not-judged", "k") in unread.found("warning")
    files = [
        config_map("k", {"k": kubeconfig(client="/secret/client/tls.crt")}),
        tls("client", make_leaf("c", issuer=ROOT)),
    ]
    assert check(with_api_server({}, {"v": GOOD}, cloud, *files)).found() == {("client-verifies", "client")}
    assert ("not-judged", "client") in check(with_api_server({}, {"v": GOOD}, cloud, files[0])).found("warning")


@pytest.mark.parametrize("flag", ["-trusted-ca-file=", "--trusted-ca-file \\\n  "])
def test_a_scripts_flag_is_read_with_one_dash_or_across_lines(flag):
    etcd = deployment("etcd", {}, extra_mounts=["configMap/root-ca"])
    etcd["spec"]["template"]["spec"]["containers"][0]["command"] = ["sh", "-c", f"etcd {flag}/configMap/root-ca/ca.crt"]
    assert check(with_api_server({}, {"v": GOOD}, etcd)).found() == {("shared-ca", "root-ca")}


def corpus(pattern):
    return [each for name in upstream_names(f"corpus/{pattern}") for each in load_objects(upstream(name).read_text())]


def stored_exemptions():
    return [step["spec"] for step in yaml.safe_load_all((REPOSITORY / "testdata/kubeadm-exemptions.yaml").read_text())]


WORSE = [
    ("apiServer", "requestheader-client-ca-file", f"{PKI}/ca.crt", ("front-proxy-overlap", "ca.crt")),
    ("apiServer", "client-ca-file", f"{PKI}/etcd/ca.crt", ("etcd-overlap", "ca.crt")),
    ("apiServer", "client-ca-file", f"{PKI}/new.crt", ("unresolved", "new.crt")),
    ("controllerManager", "root-ca-file", f"{PKI}/front-proxy-ca.crt", ("shared-ca", "front-proxy-ca.crt")),
]


def test_kubeadm_fails_on_equal_paths_and_passes_with_the_stored_exemptions():
    objects = corpus("control-plane/kubeadm/*.yaml")
    assert {found for found in check(objects).found() if found[0] != "unresolved"} == {
        ("shared-ca", "ca.crt"),
        ("signer-chains", "ca.crt"),
    }
    outcome = check(objects, **stored_exemptions()[0])
    assert (outcome.errors, outcome.found("warning")) == ([], {("unpublished", "ca.crt")})


def test_kubeadm_gets_one_error_for_its_nodes_files_and_the_documented_way_out_works():
    objects = corpus("control-plane/kubeadm/*.yaml")
    *findings, on_node = check(objects).errors
    assert (len(findings), "10 files" in on_node) == (2, True)
    reference = (REPOSITORY / "catalog/check-trust/README.md").read_text()
    documented = yaml.safe_load(re.findall(r"```yaml\n(spec:\n  exemptions:.*?)```", reference, re.S)[0])
    given = yaml.safe_load(on_node[on_node.index("{") : on_node.rindex("}") + 1])
    assert check(objects, exemptions=[*documented["spec"]["exemptions"], given]).errors == []


@pytest.mark.parametrize(("component", "flag", "path", "finding"), WORSE)
def test_kubeadms_exemptions_catch_anything_worse(component, flag, path, finding):
    objects = corpus("control-plane/kubeadm/*.yaml")
    pod = one(objects, "Pod", "kube-apiserver" if component == "apiServer" else "kube-controller-manager")
    pod["spec"]["containers"][0]["command"].append(f"--{flag}={path}")
    assert finding in check(objects, **stored_exemptions()[0]).found()


def test_host_files_show_what_different_paths_hide():
    files = {
        f"{PKI}/{name}.crt": {"kind": "ConfigMap", "name": "x", "key": "ca.crt"} for name in ("ca", "front-proxy-ca")
    }
    objects = [*corpus("control-plane/kubeadm/*.yaml"), bundle("x", ROOT)]
    outcome = check(objects, hostFiles=files, **stored_exemptions()[0])
    assert outcome.found() == {("front-proxy-overlap", "front-proxy-ca.crt"), ("shared-ca", "front-proxy-ca.crt")}


def cluster_api(version):
    objects = corpus(f"clusters/capi-{version}.yaml")
    config = one(objects, "KubeadmControlPlane", "controlplane")["spec"]["kubeadmConfigSpec"]

    def set_flags(component, flags):
        given = flags if version == "v1beta1" else [{"name": name, "value": value} for name, value in flags.items()]
        config["clusterConfiguration"].setdefault(component, {})["extraArgs"] = given

    return objects, config, set_flags


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
def test_cluster_api_fails_and_its_exemptions_catch_anything_worse(version):
    objects, config, _ = cluster_api(version)
    assert {("shared-ca", "ca.crt"), ("client-verifies", "scheduler.conf")} <= check(objects).found()
    outcome = check(objects, **stored_exemptions()[1])
    assert (outcome.errors, outcome.found("warning")) == ([], {("unpublished", "ca.crt")})
    config["initConfiguration"]["patches"] = {"directory": "/patches"}
    assert check(objects, **stored_exemptions()[1]).found() == {("unresolved", "patches")}
    for component, flag, path, finding in WORSE:
        objects, _, set_flags = cluster_api(version)
        set_flags(component, {flag: path})
        assert finding in check(objects, **stored_exemptions()[1]).found()


def test_cluster_api_passes_with_a_serving_ca_of_its_own():
    objects, config, set_flags = cluster_api("v1beta2")
    authorities = {suffix: make_ca("kubernetes") for suffix in ("ca", "proxy", "etcd")}
    objects += [tls(f"my-cluster-{suffix}", each, "default") for suffix, each in authorities.items()]
    serving_ca = make_ca("serving", issuer=authorities["ca"], usages=[SERVER])
    objects.append(
        tls("serving", make_leaf("api", issuer=serving_ca, usages=[SERVER]).with_chain(serving_ca), "default")
    )
    config["files"] = [
        {"path": "/etc/serving/ca.crt", "content": serving_ca.cert_pem},
        {"path": f"{PKI}/serving.crt", "contentFrom": {"secret": {"name": "serving", "key": "tls.crt"}}},
    ]
    set_flags("apiServer", {"tls-cert-file": f"{PKI}/serving.crt"})
    set_flags("controllerManager", {"root-ca-file": "/in/ca.crt"})
    config["clusterConfiguration"]["controllerManager"]["extraVolumes"] = [
        {"hostPath": "/etc/serving", "mountPath": "/in"}
    ]
    assert check(objects).errors == []
    config["files"][0]["content"] += authorities["ca"].cert_pem
    assert ("client-verifies", "apiserver-kubelet-client.crt") in check(objects).found()
    config["files"][0] |= {"content": ROOT.cert_pem, "append": True}
    assert check(objects).found() == {("unresolved", "ca.crt")}


def hypershift(**replaced):
    """The real workloads, with certificates as HyperShift arranges them. `replaced` gives clients another signer."""
    signers = {
        name: make_ca(name)
        for name in ("plane", "kubelet", "admin", "csr", "aggregator", "etcd", "metrics", "konnectivity")
    }
    home = "hcp-namespace"

    def leaf(name, signer):
        return make_leaf(
            "kube-apiserver-proxy" if signer == "aggregator" else name,
            issuer=replaced.get(name, signers[signer]),
            usages=[CLIENT, SERVER],
        )

    bundles = {
        "client-ca": ["plane", "kubelet", "admin", "csr"],
        "aggregator-client-ca": ["aggregator"],
        "etcd-ca": ["etcd"],
        "etcd-metrics-ca": ["metrics"],
    }
    return [
        *corpus("control-plane/hypershift/*.yaml"),
        bundle("root-ca", ROOT, namespace=home),
        *(bundle(name, *(signers[each] for each in held), namespace=home) for name, held in bundles.items()),
        config_map("kube-scheduler", {"config.json": "{}"}, home),
        secret("cluster-signer-ca", {"ca.crt": pki.bundle(signers["csr"])}, home),
        tls("kas-server-crt", make_leaf("api", issuer=ROOT, usages=[CLIENT, SERVER]), home),
        *(
            secret(name, {key: leaf(name, signer).cert_pem}, home)
            for name, (key, signer) in HYPERSHIFT_CERTIFICATES.items()
        ),
        *(
            secret(name, {"kubeconfig": kubeconfig(leaf(name, signer))}, home)
            for name, signer in HYPERSHIFT_KUBECONFIGS.items()
        ),
    ]


HYPERSHIFT_CERTIFICATES = {
    "etcd-peer-tls": ("peer.crt", "etcd"),
    "etcd-client-tls": ("etcd-client.crt", "etcd"),
    "kas-kubelet-client-crt": ("tls.crt", "kubelet"),
    "kas-aggregator-crt": ("tls.crt", "aggregator"),
    "konnectivity-client": ("tls.crt", "konnectivity"),
}
HYPERSHIFT_KUBECONFIGS = {
    "kube-controller-manager-kubeconfig": "plane",
    "kube-scheduler-kubeconfig": "plane",
    "service-network-admin-kubeconfig": "admin",
    "localhost-kubeconfig": "admin",
    "kas-bootstrap-container-kubeconfig": "csr",
    "kas-authentication-token-webhook-config": "csr",
    "aws-pod-identity-webhook-kubeconfig": "csr",
}


def test_hypershift_passes_with_a_warning_about_its_serving_certificate():
    outcome = check(hypershift())
    assert outcome.errors == []
    assert ("allows-client", "kas-server-crt") in outcome.found("warning")


def test_every_one_of_hypershifts_clients_is_judged():
    names = [*HYPERSHIFT_CERTIFICATES, *HYPERSHIFT_KUBECONFIGS]
    found = check(hypershift(**dict.fromkeys(names, ROOT))).found()
    assert {name for rule, name in found if rule == "client-verifies"} == set(names)

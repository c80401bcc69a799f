import pytest

from tests.rigs.apiserver import load_objects
from tests.rigs.pki import make_ca, make_leaf
from tests.rigs.upstream import upstream, upstream_names
from tests.trust.harness import (
    SERVER,
    SIGNERS,
    authority,
    bundle,
    certificate,
    config_map,
    container_of,
    deployment,
    dump,
    issuer,
    kubeconfig,
    made,
    one,
    one_root_plane,
    secret,
    small_plane,
    split,
    tls,
    trust_bundle,
    without,
)


def refusal(objects, **spec):
    outcome = split(objects, **{"signers": SIGNERS, "phase": "split"} | spec)
    assert outcome.text == dump(objects)
    assert outcome.errors
    return "\n".join(outcome.errors)


def first_with(**fields):
    return [SIGNERS[0] | fields, *SIGNERS[1:]]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("typo", "is not among the Certificates of namespace cp"),
        ("root", "is a CA"),
        ("apiserver", "does not allow client auth"),
        ("stranger", "does not come from Issuer/root"),
        ("kcm", "is already listed under control-plane"),
    ],
)
def test_only_the_roots_clients_can_move(name, cause):
    objects = [*one_root_plane(), *authority("other"), certificate("stranger", "other")]
    signers = first_with(certificates=[*SIGNERS[0]["certificates"], name])
    assert f"spec.signers[0].certificates[3]: {name} {cause}" in refusal(objects, signers=signers)


def test_a_serving_certificate_stays_though_it_allows_client_use():
    objects = one_root_plane()
    del one(objects, "Certificate", "apiserver")["spec"]["usages"]
    assert "is also a serving certificate" in refusal(objects, signers=first_with(certificates=["apiserver"]))


def test_a_client_left_with_the_root_is_a_warning_until_the_split():
    signers = first_with(certificates=["kcm"])
    warnings = "\n".join(split(one_root_plane(), signers=signers, phase="reissue").warnings)
    assert "the client Certificate/scheduler stays with the root" in warnings
    assert "Certificate/admin allows client use" in warnings
    assert "Certificate/kubelet-client logs in to a server that is not in the list" in warnings
    assert "the client Certificate/scheduler stays with the root" in refusal(one_root_plane(), signers=signers)


def test_a_kubeconfig_with_a_root_signed_certificate_blocks_the_split():
    root = make_ca("root")
    admin = secret("admin-conf", {"value": kubeconfig(make_leaf("boss", issuer=root))})
    assert "replace it with a Certificate" in refusal([*one_root_plane(), tls("root", root), admin])
    assert "cannot tell whether CN=boss" in refusal([*one_root_plane(), admin])


def test_a_bundle_left_with_the_root_blocks_the_split():
    objects = one_root_plane()
    api_server = container_of(objects, "kube-apiserver")
    api_server["args"] = [word for word in api_server["args"] if "proxy-client" not in word]
    assert "spec.roles.frontProxy" in refusal(objects)
    assert split(objects, signers=SIGNERS, phase="split", roles={"frontProxy": "front-proxy-ca"}).errors == []


def test_the_front_proxy_cannot_share_a_signer_with_other_clients():
    signers = [*SIGNERS[:2], SIGNERS[2] | {"bundles": ["client-ca"]}, SIGNERS[3]]
    assert "would both hold" in refusal(one_root_plane(), signers=signers)


def test_a_flags_bundle_is_never_guessed():
    signers = first_with(bundles=["a", "b"])
    assert "could be any of a, b" in refusal(one_root_plane(), signers=signers)
    assert "must hold control-plane, and client-ca does not" in refusal(
        one_root_plane(), signers=signers, roles={"client": "client-ca"}
    )
    chosen = split(one_root_plane(), signers=signers, roles={"client": "b"}).objects
    assert "--client-ca-file=/etc/krmkit/bundles/b/ca.crt" in container_of(chosen, "kube-apiserver")["args"]


def test_a_client_that_verifies_its_server_by_its_own_ca_crt_would_be_cut_off():
    objects = one_root_plane()
    one(objects, "ConfigMap", "kubeconfigs")["data"]["kcm"] = kubeconfig(
        client="/secret/kcm/tls.crt", authority="/secret/kcm/ca.crt"
    )
    assert "Secret/cp/kcm ca.crt, which will hold the new signer" in refusal(objects, phase="trust-both")
    users = trust_bundle("roots", {"secret": {"name": "kcm", "key": "ca.crt"}})
    assert "Bundle/roots spec.sources[0]: this will hold the new signer" in refusal([*one_root_plane(), users])


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (config_map("client-ca", {}), "trust-manager would overwrite this"),
        (trust_bundle("client-ca"), "krmkit did not generate it"),
        (secret("etcd-signer", {}), "needs Secret/cp/etcd-signer for its key"),
        (certificate("x", "self", secretName="etcd-signer"), "needs Secret/cp/etcd-signer for its key"),
        (made("v1", "Secret", "root", data={"tls.crt": "ENC[AES256_GCM,data:x]"}), "decrypt it first"),
        (made("v1", "Secret", "kcm", data={"tls.crt": "ENC[AES256_GCM,data:x]"}), "decrypt it first"),
    ],
)
def test_objects_in_the_way_are_named(other, cause):
    assert cause in refusal([*one_root_plane(), other])


def test_a_volume_name_in_use_is_not_taken_over():
    objects = one_root_plane()
    one(objects, "Deployment", "etcd")["spec"]["template"]["spec"]["volumes"].append(
        {"name": "krmkit-etcd-ca", "emptyDir": {}}
    )
    assert "rename this one" in refusal(objects)


def test_a_flag_in_a_script_is_not_edited():
    objects = one_root_plane()
    container = container_of(objects, "etcd")
    container["command"] = ["sh", "-c", " ".join(["etcd", *container.pop("args")])]
    assert "--trusted-ca-file is inside a script" in refusal(objects)


def test_local_config_is_not_edited_in_vain():
    objects = one_root_plane()
    one(objects, "Certificate", "kcm")["metadata"]["annotations"] = {"config.kubernetes.io/local-config": "true"}
    assert "is local config and never applied" in refusal(objects)


def test_pem_that_may_be_the_root_is_not_kept_as_unrelated():
    objects = [*without(one_root_plane(), "Deployment", "etcd"), bundle("old", make_ca("root"))]
    objects.append(deployment("etcd", {"trusted-ca-file": "configMap/old/ca.crt"}))
    assert "cannot tell whether CN=root" in refusal(objects)


def test_trust_manager_must_read_the_signers_namespace():
    assert "--trust-namespace=cp" in refusal(one_root_plane(), trustNamespace="cert-manager")
    assert "--trust-namespace=cp" in split(one_root_plane(), signers=SIGNERS, trustNamespace=None).warnings[0]
    controller = deployment("trust-manager", {"trust-namespace": "elsewhere"}, namespace="cert-manager")
    assert "not elsewhere" in refusal([*one_root_plane(), controller], trustNamespace=None)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"rootIssuer": {"name": "typo"}}, "none is in the list"),
        ({"rootIssuer": {"name": "self"}}, "must be a CA issuer"),
        ({"signers": []}, "spec.signers"),
        ({"signers": SIGNERS[:1] * 2}, "two signers have the same name"),
        ({"signers": first_with(name="Not_DNS")}, "spec.signers[0].name"),
        ({"signers": first_with(duration="10y")}, "spec.signers[0].duration"),
        ({"signers": first_with(name="csr")}, "set signsRequests on one signer"),
        ({"phase": "done"}, "spec.phase"),
    ],
)
def test_a_wrong_setting_is_named(spec, cause):
    assert cause in refusal(one_root_plane(), **spec)


def test_two_control_planes_on_one_root_are_not_merged():
    other = [
        *small_plane({"client-ca-file": "configMap/all/ca.crt"}, namespace="other"),
        trust_bundle("all", {"secret": {"name": "root", "key": "tls.crt"}}),
    ]
    assert "share this root" in refusal([*one_root_plane(), *other])


@pytest.mark.parametrize("pattern", ["control-plane/kubeadm/*.yaml", "clusters/capi-v1beta2.yaml"])
def test_kubeadm_cannot_be_mended(pattern):
    objects = [
        each for name in upstream_names(f"corpus/{pattern}") for each in load_objects(upstream(name).read_text())
    ]
    assert "can mend only a control plane that mounts" in refusal([*objects, issuer("root")])


def warnings_of(objects, **spec):
    outcome = split(objects, **{"signers": SIGNERS, "phase": "reissue"} | spec)
    assert outcome.errors == []
    return "\n".join(outcome.warnings)


def test_an_etcd_peer_that_only_serves_is_not_left_with_the_root():
    objects = [*one_root_plane(), certificate("peer-server", "root", SERVER)]
    etcd = {
        "trusted-ca-file": "secret/root/tls.crt",
        "peer-trusted-ca-file": "secret/root/tls.crt",
        "peer-cert-file": "secret/peer-server/tls.crt",
        "peer-client-cert-file": "secret/etcd-peer/tls.crt",
    }
    objects = [*without(objects, "Deployment", "etcd"), deployment("etcd", etcd)]
    assert "etcd's peers verify Certificate/peer-server" in refusal(objects)


def test_a_copy_of_a_moving_certificate_blocks_the_split():
    root = make_ca("root")
    admin = make_leaf("admin", issuer=root)
    objects = [*one_root_plane(), tls("root", root), tls("admin", admin)]
    objects[-1]["metadata"]["annotations"] = {"config.kubernetes.io/local-config": "true"}
    assert split(objects, signers=SIGNERS, phase="split").errors == []
    assert "Secret/cp/conf value holds a copy" in refusal([*objects, secret("conf", {"value": kubeconfig(admin)})])


def test_a_certificate_that_logs_in_to_etcd_and_to_kubelets_is_warned_of():
    objects = one_root_plane()
    arguments = container_of(objects, "kube-apiserver")["args"]
    arguments[:] = [word.replace("/kubelet-client/", "/etcd-client/") for word in arguments]
    assert "Certificate/etcd-client logs in to a server that is not in the list" in warnings_of(objects)


def test_a_signer_that_no_server_trusts_is_warned_of():
    admins = {"name": "admins", "certificates": ["admin"], "bundles": ["clients-ca"]}
    signers = [*first_with(certificates=["kcm", "scheduler"]), admins]
    assert "Certificate/cp/admin: this moves to the signer admins" in warnings_of(one_root_plane(), signers=signers)


def test_a_missing_component_is_warned_of():
    objects = without(one_root_plane(), "Deployment", "kube-controller-manager")
    assert "locks out every kubelet" in warnings_of(objects, phase="split")
    assert "no kube-apiserver is in the list" in warnings_of(without(one_root_plane(), "Deployment", "kube-apiserver"))


def test_other_readers_of_a_moving_ca_crt_are_warned_of():
    objects = one_root_plane()
    api_server = container_of(objects, "kube-apiserver")
    api_server["args"][0] = "--client-ca-file=/secret/kubelet-client/ca.crt"
    assert "will hold the new signer" not in warnings_of(objects)

    api_server["readinessProbe"] = {"exec": {"command": ["sh", "-c", "curl --cacert /secret/etcd-client/ca.crt x"]}}
    endpoint = {"tlsConfig": {"ca": {"secret": {"name": "admin", "key": "ca.crt"}}}}
    monitor = made("monitoring.coreos.com/v1", "ServiceMonitor", "api", spec={"endpoints": [endpoint]})
    backup, careful = (deployment("tool", {}, name=name, extra_mounts=["secret/etcd-client"]) for name in "ab")
    careful["spec"]["template"]["spec"]["volumes"][0]["secret"]["items"] = [{"key": "tls.crt", "path": "tls.crt"}]
    lines = warnings_of([*objects, monitor, backup, careful]).splitlines()
    assert [line.split(": ")[0].split()[1:] for line in lines if "will hold the new signer" in line] == [
        ["Deployment/cp/kube-apiserver", "spec.template.spec.containers[0].readinessProbe.exec.command[2]"],
        ["ServiceMonitor/cp/api", "spec.endpoints[0].tlsConfig.ca.secret"],
        ["Deployment/cp/a", "spec.template.spec.containers[0].volumeMounts[0]"],
    ]

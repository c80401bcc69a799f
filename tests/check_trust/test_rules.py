import json

import pytest
import yaml

from krmkit.steps import check_trust
from krmkit.trust import pem
from tests.rigs.pki import CLIENT, SERVER, make_ca, make_leaf
from tests.trust.harness import (
    bundle,
    check,
    config_map,
    deployment,
    encoded,
    kubeconfig,
    made,
    one,
    secret,
    small_plane,
    tls,
    without,
)

ROOT, SIGNER, PROXY = make_ca("root"), make_ca("signer"), make_ca("proxy")
KUBELET = {"kubelet-client-certificate": "secret/client/tls.crt"}
FRONT_PROXY = {"requestheader-client-ca-file": "configMap/proxy-ca/ca.crt"}
PODS = {"kind": "ConfigMap", "name": "root-ca"}


def plane(*others, api_server=None, manager=None, pods=(ROOT,), clients=(SIGNER,)):
    return [*small_plane(api_server, manager), bundle("root-ca", *pods), bundle("client-ca", *clients), *others]


def test_separate_signers_pass_and_say_what_was_checked():
    outcome = check(plane(tls("client", make_leaf("c", issuer=SIGNER)), api_server=KUBELET))
    assert outcome.errors == []
    assert outcome.results[-1].message.endswith("(client certificates: 1, client bundles: 1)")


def test_a_finding_names_the_certificate_and_the_chain():
    middle = make_ca("middle", issuer=ROOT)
    objects = plane(tls("client", make_leaf("alice", issuer=middle)), bundle("elsewhere", middle), api_server=KUBELET)
    outcome = check(objects)
    (error,) = outcome.errors
    assert outcome.found() == {("client-verifies", "client")}
    assert error.startswith('[error] Secret/cp/client data["tls.crt"]: --kubelet-client-certificate: ')
    chain = "CN=alice (Secret/cp/client tls.crt) <- CN=middle (ConfigMap/cp/elsewhere ca.crt) <- CN=root"
    assert chain in error


def joined_bundles():
    middle = make_ca("middle", issuer=ROOT)
    third = make_ca("third", issuer=SIGNER)
    cross = encoded(make_ca("signer", key=SIGNER.key, issuer=ROOT).cert_pem)
    return {
        "the same CA among others": plane(clients=[SIGNER, ROOT]),
        "the same key under another name": plane(clients=[make_ca("other", key=ROOT.key)]),
        "an intermediate of the root": plane(clients=[middle]),
        "two below the root": plane(bundle("x", middle), clients=[make_ca("low", issuer=middle)]),
        "the root is below the client CA": plane(pods=[make_ca("root", issuer=SIGNER)]),
        "cross-signed": plane(tls("x", make_ca("signer", key=SIGNER.key, issuer=ROOT), "far-away")),
        "cross-signed in a kubeconfig": plane(
            config_map("x", {"k": f"clusters: [cluster: {{certificate-authority-data: {cross}}}]"})
        ),
        "both sign a third": plane(bundle("x", third, make_ca("third", key=third.key, issuer=ROOT))),
        "a pinned leaf of the root": plane(clients=[make_leaf("pinned", issuer=ROOT)]),
    }


@pytest.mark.parametrize("name", joined_bundles())
def test_bundles_that_are_joined_in_any_way_are_shared(name):
    assert check(joined_bundles()[name]).found() == {("shared-ca", "client-ca")}


def test_cas_of_one_name_are_told_apart_by_key():
    root, signer = make_ca("kubernetes"), make_ca("kubernetes")
    objects = plane(tls("client", make_leaf("c", issuer=signer)), api_server=KUBELET, pods=[root], clients=[signer])
    assert check(objects).errors == []


def test_a_leaf_issued_again_with_its_key_does_not_join_its_signers():
    old = make_leaf("c", issuer=ROOT)
    outcome = check(
        plane(tls("old", old), tls("client", make_leaf("c", issuer=SIGNER, key=old.key)), api_server=KUBELET)
    )
    assert outcome.errors == []
    assert ("allows-client", "old") in outcome.found("warning")


def test_a_client_ca_whose_issuer_is_out_of_sight_is_not_called_separate():
    low = make_ca("low", issuer=make_ca("middle", issuer=ROOT))
    assert check(plane(clients=[low])).found() == {("unresolved", "client-ca")}
    cross = make_ca("signer", key=SIGNER.key, issuer=low)
    assert check(plane(bundle("x", cross))).found() == {("unresolved", "client-ca")}
    assert check(plane(bundle("x", PROXY), clients=[make_ca("low", issuer=PROXY)])).errors == []


def test_a_client_with_no_known_issuer_is_a_warning():
    client = tls("client", make_leaf("c", issuer=make_ca("middle", issuer=ROOT)))
    assert ("unknown-issuer", "client") in check(plane(client, api_server=KUBELET)).found("warning")


@pytest.mark.parametrize("flag", ["cluster-signing-cert-file", "cluster-signing-kubelet-client-cert-file"])
def test_the_csr_signer_must_be_a_client_ca_and_not_the_roots(flag):
    def found(signer):
        return {rule for rule, _ in check(plane(tls("csr", signer), manager={flag: "secret/csr/tls.crt"})).found()}

    assert found(SIGNER) == set()
    assert found(PROXY) == {"signer-untrusted"}
    assert found(make_ca("csr", issuer=SIGNER)) == {"signer-untrusted"}
    assert found(make_ca("csr", issuer=ROOT)) == {"signer-chains", "signer-untrusted"}


def test_the_root_may_sign_kubelets_serving_requests():
    flags = {"cluster-signing-kubelet-serving-cert-file": "secret/csr/tls.crt"}
    assert check(plane(tls("csr", ROOT), manager=flags)).errors == []


def test_the_front_proxy_and_etcd_need_signers_of_their_own():
    etcd = deployment("etcd", {"trusted-ca-file": "configMap/etcd-ca/ca.crt"})

    def found(proxy, store):
        return check(plane(etcd, bundle("proxy-ca", proxy), bundle("etcd-ca", store), api_server=FRONT_PROXY)).found()

    assert found(PROXY, make_ca("etcd")) == set()
    assert found(make_ca("p", issuer=SIGNER), make_ca("etcd")) == {("front-proxy-overlap", "proxy-ca")}
    assert found(PROXY, SIGNER) == found(PROXY, PROXY) == {("etcd-overlap", "etcd-ca")}
    assert found(ROOT, make_ca("etcd")) == {("shared-ca", "proxy-ca")}


def test_a_client_must_present_the_chain_to_its_own_bundle():
    middle = make_ca("middle", issuer=PROXY)

    def found(client):
        flags = FRONT_PROXY | {"proxy-client-cert-file": "secret/client/tls.crt"}
        return check(
            plane(bundle("proxy-ca", PROXY), bundle("x", middle), tls("client", client), api_server=flags)
        ).found()

    assert found(make_leaf("c", issuer=middle).with_chain(middle)) == set()
    for client in (
        make_leaf("c", issuer=middle),
        make_leaf("c", issuer=SIGNER),
        make_leaf("c", issuer=PROXY, usages=[SERVER]),
    ):
        assert found(client) == {("client-untrusted", "client")}


def test_the_serving_certificate_must_verify_and_should_not_allow_client_use():
    def outcome(**options):
        flags = {"tls-cert-file": "secret/api/tls.crt", "tls-private-key-file": "secret/api/tls.key"}
        return check(plane(tls("api", make_leaf("api", **options)), api_server=flags))

    assert outcome(issuer=SIGNER, usages=[SERVER]).found() == {("serving-untrusted", "api")}
    assert outcome(issuer=ROOT, usages=[SERVER]).found("warning") == {("unpublished", "client-ca")}
    both = outcome(issuer=ROOT, usages=[SERVER, CLIENT])
    assert (both.errors, both.found("warning")) == ([], {("allows-client", "api"), ("unpublished", "client-ca")})


def test_a_kubeconfig_that_nothing_mounts_is_a_client():
    admin = secret("admin", {"value": kubeconfig(make_leaf("admin", issuer=ROOT))}, "other")
    assert check(plane(admin)).found() == {("client-verifies", "admin")}
    assert check(plane(secret("admin", {"value": kubeconfig(make_leaf("admin", issuer=PROXY))}))).errors == []


def test_a_private_key_in_a_bundle_is_named_and_not_shown():
    objects = plane()
    one(objects, "ConfigMap", "root-ca")["data"]["ca.crt"] += ROOT.key_pem
    outcome = check(objects)
    assert outcome.found() == {("private-key", "root-ca")}
    assert ROOT.key_pem.splitlines()[1] not in repr(outcome.results)


def test_warnings_about_the_front_proxy_and_publishing_go_when_mended():
    objects = plane(bundle("proxy-ca", PROXY), api_server=FRONT_PROXY)
    assert check(objects).found("warning") == {("no-allowed-names", "kube-apiserver"), ("unpublished", "client-ca")}
    role = {"kind": "Role", "name": "extension-apiserver-authentication-reader"}
    binding = made("rbac.authorization.k8s.io/v1", "RoleBinding", "b", "kube-system", roleRef=role, subjects=[{}])
    flags = FRONT_PROXY | {"requestheader-allowed-names": "proxy"}
    assert check(plane(bundle("proxy-ca", PROXY), binding, api_server=flags)).warnings == []


def test_expiry_is_judged_only_against_the_given_day():
    old = make_ca("old", expired=True)
    objects, today = plane(clients=[old]), ROOT.cert.not_valid_after_utc.date()

    def expired(**spec):
        return {name for rule, name in check(objects, **spec).found("warning") if rule == "expiry"}

    assert expired() == set()
    assert expired(validOn=str(old.cert.not_valid_after_utc.date())) == {"client-ca"}
    assert expired(validOn=f"{today}T00:00:00Z") == expired(validOn="1999-01-01") == {"client-ca", "root-ca"}
    assert "not a day of the calendar" in check(objects, validOn="2030-02-31").errors[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"tls.crt": "ENC[AES256_GCM,data:hunter2,type:str]"}, "is still encrypted; decrypt it first"),
        ({"tls.crt": "hunter2!"}, "is not valid base64"),
        ({"tls.crt": encoded("hunter2")}, "holds no PEM certificate"),
        ({"tls.crt": encoded("-----BEGIN CERTIFICATE-----\nhunter22\n-----END CERTIFICATE-----")}, "damaged"),
        ({"tls.crt": encoded(SIGNER.cert_pem + ROOT.cert_pem[:200])}, "damaged"),
        ({"tls.crt": ["hunter2"]}, "is not a string"),
        ({"tls.crt": ""}, "is missing or empty"),
        ({"other": encoded("hunter2")}, "is missing or empty"),
    ],
)
def test_what_cannot_be_read_is_an_error_that_quotes_nothing(data, cause):
    outcome = check(plane(made("v1", "Secret", "client", data=data), api_server=KUBELET))
    assert outcome.found() == {("unresolved", "client")}
    assert cause in outcome.errors[0]
    assert "hunter2" not in repr(outcome.results)


@pytest.mark.parametrize(
    "text",
    [
        "users: [hunter2",
        "users: hunter2",
        "hunter2",
        "users: [{user: *hunter2}]",
        "hunter2: 1\nhunter2: 2",
        "users: [{user: {client-certificate-data: hunter2!}}]",
        "users: [{user: {client-certificate-data: 'ENC[AES256_GCM,data:hunter2]'}}]",
    ],
)
def test_a_broken_kubeconfig_is_an_error_that_quotes_nothing(text):
    outcome = check(plane(secret("k", {"k": text}), manager={"kubeconfig": "secret/k/k"}))
    assert outcome.found() == {("unresolved", "k")}
    assert "hunter2" not in repr(outcome.results)


def test_an_encrypted_secret_that_nothing_mounts_is_a_warning_if_it_may_hold_certificates():
    sealed = made("v1", "Secret", "s", data=dict.fromkeys(["tls.crt", "password"], "ENC[AES256_GCM,data:x]"))
    outcome = check(plane(sealed))
    assert outcome.errors == []
    assert [warning for warning in outcome.warnings if "decrypt" in warning and "tls.crt" not in warning] == []
    assert any("decrypt" in warning for warning in outcome.warnings)


def test_string_data_overrides_data_and_every_object_of_a_name_counts():
    good, bad = (tls("client", make_leaf("c", issuer=issuer)) for issuer in (SIGNER, ROOT))
    overridden = good | {"stringData": {"tls.crt": make_leaf("c", issuer=ROOT).cert_pem}}
    for secrets in ([overridden], [good, bad], [bad, good]):
        assert check(plane(*secrets, api_server=KUBELET)).found() == {("client-verifies", "client")}


@pytest.mark.parametrize(
    ("objects", "spec", "cause"),
    [
        ([bundle("root-ca", ROOT)], {}, "nothing to check"),
        (plane(), {"namespace": "typo"}, "in namespace typo"),
        (plane(), {"discover": False}, "nothing to check"),
        ([bundle("root-ca", ROOT)], {"serviceAccountBundle": PODS}, "nothing to check"),
        (without(plane(), "Deployment", "kube-controller-manager"), {}, "the pods' bundle of namespace cp is unknown"),
        (without(plane(), "ConfigMap", "root-ca"), {}, "ConfigMap/cp/root-ca ca.crt is not in the list"),
        (plane(api_server={"client-ca-file": ""}), {}, "nothing to check"),
    ],
)
def test_a_check_of_nothing_fails(objects, spec, cause):
    assert cause in check(objects, **spec).errors[0]


def test_references_add_to_what_is_found_or_replace_it():
    objects = plane(secret("k", {"k": kubeconfig(make_leaf("c", issuer=PROXY))}), bundle("other", PROXY))
    clients = [{"kind": "Secret", "name": "k", "key": "k"}]
    other = {"kind": "ConfigMap", "name": "other"}
    assert check(objects, clientCertificates=clients).errors == []
    assert check(objects, clientCertificates=clients, serviceAccountBundle=other).found() == {("client-verifies", "k")}
    for field in ("clientBundles", "frontProxyBundles", "etcdBundles"):
        assert check(objects, **{field: [PODS]}).found() == {("shared-ca", "root-ca")}
    assert check(objects, csrSigners=[other | {"key": "ca.crt"}]).found() == {("signer-untrusted", "other")}
    assert check(objects, servingCertificates=[other | {"key": "ca.crt"}]).found() == {("serving-untrusted", "other")}
    shared = plane(bundle("other", PROXY), clients=[ROOT])
    assert check(shared, discover=False, serviceAccountBundle=PODS, clientBundles=[other]).errors == []


def test_an_ambiguous_reference_is_refused():
    objects = [bundle("root-ca", ROOT, namespace=name) for name in "ab"]
    assert "give the namespace" in check(objects, serviceAccountBundle=PODS, clientBundles=[PODS]).errors[0]


def test_an_exemption_covers_one_rule_and_name_and_is_reported():
    objects = plane(tls("client", make_leaf("c", issuer=ROOT)), api_server=KUBELET, clients=[ROOT])
    shared = {"rule": "shared-ca", "name": ["ConfigMap/client-ca", "client"], "reason": "until June"}
    outcome = check(objects, exemptions=[shared])
    assert outcome.found() == {("client-verifies", "client")}
    assert "no shared-ca finding is about client;" in outcome.warnings[-1]
    outcome = check(
        objects, exemptions=[shared, {"rule": "client-verifies", "name": "Secret/cp/client", "reason": "r"}]
    )
    assert outcome.errors == []
    assert "until June" in outcome.results[-3].message + outcome.results[-2].message
    assert outcome.results[-1].message.startswith("separation is not proved: 2 ")


@pytest.mark.parametrize("flaw", [{"reason": " "}, {"name": ""}, {"name": []}, {"rule": "all"}])
def test_an_exemption_needs_a_rule_a_name_and_a_reason(flaw):
    (error,) = check(plane(), exemptions=[{"rule": "shared-ca", "name": "x", "reason": "y"} | flaw]).errors
    assert f"spec.exemptions[0].{next(iter(flaw))}" in error


def fleet(size, shared_root=None):
    objects = []
    for number in range(size):
        name, root, signer = f"c{number}", shared_root or make_ca("kubernetes"), make_ca("kubernetes")
        objects += small_plane(KUBELET, namespace=name)
        objects += [bundle("root-ca", root, namespace=name), bundle("client-ca", signer, namespace=name)]
        objects += [tls("client", make_leaf("c", issuer=signer), name), tls("api", make_leaf("a", issuer=root), name)]
    return objects


def test_each_control_plane_of_a_list_is_judged_on_its_own():
    objects = fleet(3)
    objects[-3] = objects[-4] | {"metadata": objects[-3]["metadata"]}
    assert [result.tags["name"] for result in check(objects).results if result.severity == "error"] == [
        "ConfigMap/c2/client-ca"
    ]
    assert check(objects, namespace="c1").errors == []
    assert "choose one with spec.namespace" in check(objects, clientBundles=[PODS]).errors[0]


@pytest.mark.parametrize("shared_root", [None, ROOT], ids=["own roots", "one root"])
def test_each_signature_is_checked_once_though_every_ca_has_one_name(monkeypatch, shared_root):
    calls, real = [], pem.is_signed_by
    monkeypatch.setattr(pem, "is_signed_by", lambda *pair: calls.append(pair) or real(*pair))
    assert check(fleet(40, shared_root)).errors == []
    assert len(calls) == 40 * 3 + (1 if shared_root else 40)


def test_unrelated_objects_are_no_obstacle():
    others = [config_map("notes", {"a": "-----BEGIN CERTIFICATE-----"}), made("v1", "Secret", "db", data={"p": "!"})]
    assert check(plane(*others, deployment("etcd", {"trusted-ca-file": "/x"}, namespace="cilium"))).errors == []


def test_a_pods_ca_whose_issuer_is_out_of_sight_is_not_called_separate():
    middle = make_ca("middle", issuer=SIGNER)
    pods = [make_ca("serving", issuer=middle)]
    assert check(plane(pods=pods)).found() == {("unresolved", "root-ca")}
    assert check(plane(bundle("x", middle), pods=pods)).found() == {("shared-ca", "client-ca")}
    assert check(plane(bundle("x", ROOT), pods=[make_ca("serving", issuer=ROOT)])).errors == []


def with_a_placeholder_user(text):
    config = yaml.safe_load(text)
    config["users"].insert(0, {"name": "x", "user": {"client-certificate-data": "${CERT}"}})
    return yaml.safe_dump(config)


@pytest.mark.parametrize(
    "wrap",
    [
        with_a_placeholder_user,
        lambda text: f"a: b\n---\n{text}",
        lambda text: f"cat > config <<EOF\n{text}EOF\n",
        lambda text: json.dumps({"kubeconfig": json.dumps(yaml.safe_load(text))}),
    ],
)
def test_what_surrounds_a_kubeconfigs_client_does_not_hide_it(wrap):
    for signer, found in ((ROOT, {("client-verifies", "admin")}), (SIGNER, set())):
        admin = secret("admin", {"value": wrap(kubeconfig(make_leaf("boss", issuer=signer)))})
        assert check(plane(admin)).found() == found


def test_a_control_plane_without_its_api_server_has_no_known_client_bundle():
    manager = {"client-ca-file": "configMap/client-ca/ca.crt"}
    objects = without(plane(manager=manager), "Deployment", "kube-apiserver")
    assert check(objects).found() == {("unresolved", "kube-controller-manager")}
    assert check(objects, clientBundles=[{"kind": "ConfigMap", "name": "client-ca"}]).errors == []


@pytest.mark.parametrize("workloads", [[], small_plane()[1:], [*small_plane(), bundle("client-ca", SIGNER)]])
def test_the_example_in_the_help_works_as_written(workloads):
    spec = yaml.safe_load(check_trust.EXAMPLE)["spec"]
    for signer, found in ((ROOT, {("client-verifies", "scheduler")}), (SIGNER, set())):
        objects = [*workloads, bundle("root-ca", ROOT), tls("scheduler", make_leaf("s", issuer=signer))]
        assert check(objects, **spec).found() == found

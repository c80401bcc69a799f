"""The rules where no PEM exists yet, or only some."""

import pytest

from tests.rigs.pki import make_ca, make_leaf
from tests.trust.harness import (
    SERVER,
    authority,
    bundle,
    certificate,
    check,
    deployment,
    issuer,
    kubeconfig,
    made,
    one,
    secret,
    small_plane,
    tls,
    trust_bundle,
    without,
)

FLAGS = {"client-ca-file": "secret/signer/tls.crt", "kubelet-client-certificate": "secret/client/tls.crt"}


def plane(*others, client=None, signed_by="self", api_server=None):
    return [
        *small_plane(FLAGS | (api_server or {}), {"root-ca-file": "secret/root/ca.crt"}),
        issuer("self", {"selfSigned": {}}),
        *authority("root"),
        *authority("signer", signed_by),
        client or certificate("client", "signer"),
        *others,
    ]


def test_two_cas_of_one_self_signed_issuer_are_independent():
    assert check(plane()).errors == []


def test_an_intermediate_of_the_root_is_no_separation():
    outcome = check(plane(signed_by="root"))
    assert outcome.found() == {("shared-ca", "signer"), ("client-verifies", "client")}
    assert "Certificate/client <- Certificate/signer <- Certificate/root" in outcome.errors[1]


@pytest.mark.parametrize(
    ("usages", "verifies"), [(None, True), (["key encipherment"], True), (["any"], True), (SERVER, False)]
)
def test_default_usages_make_a_valid_client(usages, verifies):
    assert check(plane(client=certificate("client", "root", usages))).found() == {
        ("client-verifies" if verifies else "client-untrusted", "client")
    }


def test_ca_crt_of_a_leafs_secret_is_the_top_of_its_chain():
    objects = plane(
        *authority("middle", "root"),
        certificate("api", "middle", SERVER),
        api_server={"client-ca-file": "secret/api/ca.crt"},
    )
    assert "both hold Certificate/root" in check(objects).errors[0]
    assert check(plane(api_server={"client-ca-file": "secret/client/ca.crt"})).errors == []


def test_a_second_issuer_on_the_roots_secret_is_the_root():
    alias = issuer("alias", {"ca": {"secretName": "root"}}, "ClusterIssuer")
    objects = plane(alias, client=certificate("client", "alias", kind="ClusterIssuer"))
    assert check(objects, clusterResourceNamespace="cp").found() == {("client-verifies", "client")}
    assert "Secret/cert-manager/root tls.crt is not in the list" in check(objects).errors[0]
    controller = deployment("cert-manager-controller", {"cluster-resource-namespace": "$(POD_NAMESPACE)"})
    assert check([*objects, controller]).found() == {("client-verifies", "client")}


@pytest.mark.parametrize(
    ("objects", "name"),
    [
        (without(plane(), "Issuer", "signer"), "signer"),
        (without(plane(), "Certificate", "root"), "root"),
        (plane(issuer("vault", {"vault": {}}), signed_by="vault"), "vault"),
        (plane(client=certificate("client", "signer", kind="AWSPCAIssuer")), "signer"),
        (plane(*authority("loop", "signer"), signed_by="loop"), "signer"),
    ],
    ids=["no issuer", "no root", "vault", "another project's issuer", "a loop"],
)
def test_a_graph_with_a_gap_is_unresolved(objects, name):
    assert check(objects).found() == {("unresolved", name)}


def test_both_a_secret_and_its_certificate_must_pass():
    root, signer = make_ca("root"), make_ca("signer")
    issued = [tls("signer", signer), secret("root", {"tls.crt": root.cert_pem, "ca.crt": root.cert_pem})]
    good, stale = (tls("client", make_leaf("client", issuer=each)) for each in (signer, root))
    assert check(plane(*issued, good)).errors == []
    assert check(plane(*issued, stale)).found() == {("client-verifies", "client")}
    assert check(plane(*issued, good, client=certificate("client", "root"))).found() == {("client-verifies", "client")}


def test_an_issuer_on_a_plain_secret_joins_the_graph_to_pem():
    root = make_ca("root")
    objects = [*small_plane(FLAGS), bundle("root-ca", root), issuer("signer"), certificate("client", "signer")]
    assert check([*objects, tls("signer", make_ca("signer"))]).errors == []
    found = check([*objects, tls("signer", make_ca("signer", issuer=root))]).found()
    assert found == {("shared-ca", "signer"), ("client-verifies", "client")}


def test_pem_that_may_be_a_planned_ca_is_not_called_separate():
    live_root = make_ca("root")
    flags = {"client-ca-file": "configMap/client-ca/ca.crt"}
    assert check(plane(bundle("client-ca", live_root), api_server=flags)).found() == {("unresolved", "client-ca")}
    assert check(plane(bundle("client-ca", make_ca("other")), api_server=flags)).errors == []
    admin = secret("admin", {"value": kubeconfig(make_leaf("admin", issuer=live_root))})
    assert check(plane(admin)).found() == {("unresolved", "admin")}
    pods = {"kind": "ConfigMap", "name": "pods"}
    objects = plane(bundle("pods", live_root), client=certificate("client", "root"))
    assert check(objects, serviceAccountBundle=pods).found() == {("unresolved", "client")}


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ({"inLine": make_ca("other").cert_pem}, set()),
        ({"secret": {"name": "root", "key": "tls.crt"}}, {("shared-ca", "client-ca")}),
        ({"secret": {"name": "root", "includeAllKeys": True}}, {("shared-ca", "client-ca")}),
        ({"secret": {"name": "signer", "key": "tls-combined.pem"}}, {("private-key", "client-ca")}),
        ({"secret": {"selector": {}, "key": "tls.crt"}}, {("unresolved", "client-ca")}),
        ({"configMap": {"name": "client-ca", "key": "ca.crt"}}, {("unresolved", "client-ca")}),
        ({"useDefaultCAs": True}, {("unresolved", "client-ca")}),
    ],
)
def test_a_bundle_holds_all_its_sources(source, found):
    made_bundle = trust_bundle("client-ca", {"secret": {"name": "signer", "key": "tls.crt"}}, source)
    objects = plane(made_bundle, api_server={"client-ca-file": "configMap/client-ca/ca.crt"})
    assert check(objects, trustNamespace="cp").found() == found
    assert ("unresolved", "signer") in check(objects).found()


def test_a_reference_can_name_a_certificate_or_the_secret_that_it_will_write():
    objects = [
        each for each in plane(certificate("admin", "root", secretName="admin-tls")) if each["kind"] != "Deployment"
    ]
    for reference in ({"kind": "Certificate", "name": "admin"}, {"kind": "Secret", "name": "admin-tls"}):
        outcome = check(
            objects, serviceAccountBundle={"kind": "Secret", "name": "root"}, clientCertificates=[reference]
        )
        assert outcome.found() == {("client-verifies", "admin-tls")}


def test_an_empty_placeholder_secret_leaves_the_verdict_to_its_certificate():
    objects = plane(made("v1", "Secret", "client", data={"tls.crt": ""}))
    assert check(objects).errors == []
    one(objects, "Certificate", "client")["spec"]["issuerRef"]["name"] = "root"
    assert check(objects).found() == {("client-verifies", "client")}

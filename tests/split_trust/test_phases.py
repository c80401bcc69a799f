import json

import pytest

from tests.rigs.apiserver import load_objects
from tests.rigs.pki import make_ca
from tests.rigs.upstream import upstream, upstream_names
from tests.trust.harness import (
    PHASES,
    SERVER,
    SIGNERS,
    authority,
    bundle,
    certificate,
    check,
    config_map,
    container_of,
    deployment,
    dump,
    issuer,
    one,
    one_root_plane,
    small_plane,
    split,
    tls,
    without,
)

ONE = [{"name": "plane", "certificates": ["kcm"], "bundles": ["client-ca"]}]


def sources(objects, name):
    return [
        source.get("inLine") or source["secret"]["name"] for source in one(objects, "Bundle", name)["spec"]["sources"]
    ]


def issuers(objects):
    return {
        each["metadata"]["name"]: each["spec"]["issuerRef"]["name"] for each in objects if each["kind"] == "Certificate"
    }


def through_phases(objects, **spec):
    """Each phase's objects, having shown that it is the same from the original, the phase before and itself."""
    previous, rendered = dump(objects), []
    for phase in PHASES:
        direct, stepwise = (split(source, phase=phase, **spec) for source in (objects, previous))
        assert direct.errors == stepwise.errors == []
        assert direct.objects == stepwise.objects
        assert split(stepwise.text, phase=phase, **spec).text == stepwise.text
        previous = stepwise.text
        rendered.append(direct.objects)
    return rendered


def test_each_phase_does_its_part_and_only_the_last_passes_the_check():
    original = one_root_plane()
    both, reissued, done = through_phases(original, signers=SIGNERS)
    signers = ["control-plane-signer", "to-kubelet-signer", "csr-signer"]
    assert [sources(each, "client-ca") for each in (both, reissued, done)] == [[*signers, "root"]] * 2 + [signers]
    assert sources(done, "kubelet-client-ca") == ["to-kubelet-signer"]
    assert issuers(original).items() <= issuers(both).items()
    assert issuers(reissued) == issuers(done)
    assert {name for name, signer in issuers(done).items() if signer == "root"} == {"apiserver", "etcd"}
    assert [bool(check(each).errors) for each in (original, both, reissued, done)] == [True, True, True, False]
    assert check(done).warnings == []
    assert "Secret" not in {each["kind"] for each in done}


def test_client_requests_move_and_kubelets_serving_requests_stay():
    both, reissued, _ = through_phases(one_root_plane(), signers=SIGNERS)
    assert one(both, "Deployment", "kube-controller-manager") == one(
        one_root_plane(), "Deployment", "kube-controller-manager"
    )
    arguments = container_of(reissued, "kube-controller-manager")["args"]
    assert [word for word in arguments if "cert-file" in word] == [
        "--cluster-signing-kubelet-serving-cert-file=/secret/root/tls.crt",
        "--cluster-signing-kube-apiserver-client-cert-file=/etc/krmkit/signers/csr-signer/tls.crt",
        "--cluster-signing-kubelet-client-cert-file=/etc/krmkit/signers/csr-signer/tls.crt",
        "--cluster-signing-legacy-unknown-cert-file=/etc/krmkit/signers/csr-signer/tls.crt",
    ]
    assert "--root-ca-file=/secret/root/tls.crt" in arguments


def test_a_chosen_signer_signs_requests_given_as_separate_words():
    objects = one_root_plane()
    manager = container_of(objects, "kube-controller-manager")
    manager["command"] += [part for word in manager.pop("args") for part in word.split("=")]
    signers = [SIGNERS[0] | {"signsRequests": True, "duration": "100h"}, *SIGNERS[1:]]
    done = through_phases(objects, signers=signers)[-1]
    assert "csr-signer" not in issuers(done)
    command = container_of(done, "kube-controller-manager")["command"]
    assert command[command.index("--cluster-signing-kubelet-serving-key-file") + 1] == "/secret/root/tls.key"
    assert command[-1].endswith("=/etc/krmkit/signers/control-plane-signer/tls.key")
    spec = one(done, "Certificate", "control-plane-signer")["spec"]
    assert (spec["duration"], spec["privateKey"]["rotationPolicy"]) == ("100h", "Never")
    assert check(done).errors == []


def test_trusting_both_never_widens_a_bundle_from_an_intermediate_to_the_root():
    objects = [*one_root_plane(), *authority("proxy-ca", "root")]
    one(objects, "Certificate", "front-proxy")["spec"]["issuerRef"]["name"] = "proxy-ca"
    flags = {
        "client-ca-file": "secret/root/tls.crt",
        "requestheader-client-ca-file": "secret/proxy-ca/tls.crt",
        "proxy-client-cert-file": "secret/front-proxy/tls.crt",
    }
    objects = [*without(objects, "Deployment", "kube-apiserver"), deployment("kube-apiserver", flags)]
    both, _, done = through_phases(objects, signers=SIGNERS, roles={"etcd": "etcd-ca"})
    assert sources(both, "front-proxy-ca") == ["front-proxy-signer", "proxy-ca"]
    assert sources(done, "front-proxy-ca") == ["front-proxy-signer"]


def small(*others, client_ca="secret/root/tls.crt"):
    flags = {"client-ca-file": client_ca}
    return [
        *small_plane(flags, {"root-ca-file": "secret/root/tls.crt"}),
        issuer("root"),
        certificate("kcm", "root"),
        *others,
    ]


def test_an_unrelated_ca_stays_trusted():
    root, staff = make_ca("root"), make_ca("staff")
    objects = small(tls("root", root), bundle("old", root, staff), client_ca="configMap/old/ca.crt")
    both, _, done = through_phases(objects, signers=ONE)
    assert sources(both, "client-ca") == ["plane-signer", "root", staff.cert_pem]
    assert sources(done, "client-ca") == ["plane-signer", staff.cert_pem]
    assert check(done).errors == []


@pytest.mark.parametrize("client_ca", ["secret/root/tls.crt", "secret/root/ca.crt", "secret/kcm/ca.crt"])
def test_a_root_that_is_made_elsewhere_is_known_by_its_secret(client_ca):
    both, _, done = through_phases(small(client_ca=client_ca), signers=ONE)
    assert (sources(both, "client-ca"), sources(done, "client-ca")) == (["plane-signer", "root"], ["plane-signer"])
    assert check([*done, tls("root", make_ca("root"))]).errors == []


def test_a_new_cluster_may_already_mount_the_bundle_to_be_built():
    objects = small(tls("root", make_ca("root")), client_ca="configMap/client-ca/ca.crt")
    done = split(objects, signers=ONE, phase="split")
    assert one(done.objects, "Deployment", "kube-apiserver") == objects[0]
    assert (done.errors, check(done.text).errors) == ([], [])
    assert split(done.text, signers=ONE, phase="split").text == done.text
    # A live one's bundle may hold CAs that must be kept.
    assert split(objects, signers=ONE, phase="trust-both").errors
    objects[1] = deployment("kube-controller-manager", {"root-ca-file": "configMap/client-ca/ca.crt"})
    assert "which is to be a client bundle" in split(objects, signers=ONE, phase="split").errors[0]


def test_without_a_control_plane_it_builds_the_bundles_and_says_what_is_left():
    objects = [issuer("root"), certificate("kcm", "root")]
    both, _, done = through_phases(objects, signers=ONE)
    assert (sources(both, "client-ca"), sources(done, "client-ca")) == (["plane-signer", "root"], ["plane-signer"])
    assert "point its flags at the ConfigMaps client-ca" in split(objects, signers=ONE).warnings[0]


def test_a_cluster_issuer_gets_cluster_issuers_and_bundles_beside_the_control_plane():
    flags = {"client-ca-file": "secret/api/ca.crt"}
    objects = [
        *small_plane(flags, {"root-ca-file": "secret/api/ca.crt"}),
        issuer("self", {"selfSigned": {}}, "ClusterIssuer"),
        certificate("root", "self", None, kind="ClusterIssuer", namespace="cert-manager", isCA=True),
        issuer("root", kind="ClusterIssuer"),
        certificate("api", "root", SERVER, kind="ClusterIssuer"),
        certificate("kcm", "root", kind="ClusterIssuer"),
    ]
    done = through_phases(
        objects, signers=ONE, rootIssuer={"kind": "ClusterIssuer", "name": "root"}, trustNamespace=None
    )[-1]
    assert one(done, "Certificate", "kcm")["spec"]["issuerRef"] == {"kind": "ClusterIssuer", "name": "plane-signer"}
    assert "namespace" not in one(done, "ClusterIssuer", "plane-signer")["metadata"]
    assert one(done, "Certificate", "plane-signer")["metadata"]["namespace"] == "cert-manager"
    assert one(done, "Bundle", "client-ca")["spec"]["target"]["namespaceSelector"]["matchExpressions"][0]["values"] == [
        "cp"
    ]
    assert check(done).errors == []


def test_flags_in_hypershifts_config_file_and_etcds_variables_are_repointed():
    names = upstream_names(
        "corpus/control-plane/hypershift/etcd_*.yaml", "corpus/control-plane/hypershift/kas_config_*.yaml"
    )
    store, config = (load_objects(upstream(name).read_text())[0] for name in names)
    pod = store["spec"]["template"]["spec"]
    pod["containers"] = pod["containers"][:1]
    for volume in pod["volumes"]:
        if volume["name"] in ("etcd-ca", "peer-tls"):
            name, path = ("root", "ca.crt") if volume["name"] == "etcd-ca" else ("etcd-peer", "peer.crt")
            volume.pop("configMap", None)
            volume["secret"] = {"secretName": name, "items": [{"key": "tls.crt", "path": path}]}
    arguments = {"client-ca-file": ["/secret/root/tls.crt"], "etcd-certfile": ["/secret/etcd-client/tls.crt"]}
    config["data"]["config.json"] = json.dumps(
        json.loads(config["data"]["config.json"]) | {"apiServerArguments": arguments}
    )
    store["metadata"]["namespace"] = config["metadata"]["namespace"] = "cp"
    mounts = ["secret/root", "secret/etcd-client"]
    api_server = deployment(
        "kube-apiserver", {"openshift-config": "configMap/kas-config/config.json"}, extra_mounts=mounts
    )
    objects = without(without(one_root_plane(), "Deployment", "etcd"), "Deployment", "kube-apiserver")
    done = through_phases([*objects, store, config, api_server], signers=SIGNERS)[-1]
    expected = config["data"]["config.json"].replace("/secret/root/tls.crt", "/etc/krmkit/bundles/client-ca/ca.crt")
    assert one(done, "ConfigMap", "kas-config")["data"]["config.json"] == expected
    variables = one(done, "StatefulSet", "etcd")["spec"]["template"]["spec"]["containers"][0]["env"]
    assert {each["value"] for each in variables if "TRUSTED_CA" in each["name"]} == {
        "/etc/krmkit/bundles/etcd-ca/ca.crt"
    }
    assert check(done).errors == []


def test_readers_choose_the_groups_and_none_prunes_the_binding():
    def bound(outcome):
        return [
            [each["name"] for each in item["subjects"]] for item in outcome.objects if item["kind"] == "RoleBinding"
        ]

    first = split(small(), signers=ONE)
    assert bound(first) == [["system:serviceaccounts"]]
    assert bound(split(first.text, signers=ONE, readers=["a", "b"])) == [["a", "b"]]
    assert bound(split(first.text, signers=ONE, readers=[])) == []


def test_a_certificate_can_move_on_to_a_later_signer():
    done = split(small(), signers=ONE, phase="split").text
    later = [ONE[0] | {"name": "later"}]
    assert "keep that signer until this has moved" in split(done, signers=later, phase="split").errors[0]
    moved = split(done, signers=[ONE[0] | {"certificates": []}, *later], phase="split")
    final = split(moved.text, signers=later, phase="split").objects
    assert issuers(final) == {"kcm": "later-signer", "later-signer": "later-signer-self"}


def test_lowering_the_phase_in_place_says_that_it_undoes_nothing():
    done = split(small(), signers=ONE, phase="split").text
    for phase in PHASES[:2]:
        lowered = split(done, signers=ONE, phase=phase)
        assert lowered.text == done
        assert "restore the earlier files" in lowered.warnings[0]


def test_other_text_stays_byte_for_byte():
    notes = dump([config_map("notes", {})]) + "# a comment\n"
    text = (
        dump(small()).replace("    name: root\n  secretName", '    name: "root"  # moves\n  secretName')
        + "---\n"
        + notes
    )
    output = split(text, signers=ONE, phase="split").text
    assert '    name: "plane-signer"  # moves\n' in output
    assert notes in output


def test_a_mount_of_an_earlier_run_is_known_however_its_boolean_is_spelt():
    respelt = split(one_root_plane(), signers=SIGNERS).text.replace("readOnly: true", "readOnly: yes")
    assert "readOnly: yes" in respelt
    again = split(respelt, signers=SIGNERS)
    assert (again.errors, again.text) == ([], respelt)

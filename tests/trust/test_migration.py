"""The three phases on a real API server, with certificates issued as the rendered objects describe."""

import base64

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

from tests.rigs import pki
from tests.rigs.apiserver import ApiServer
from tests.rigs.processes import Daemon, wait_until
from tests.trust.cluster import Cluster
from tests.trust.harness import PHASES, SIGNERS, check, made, one, one_root_plane, secret, split

API_CLIENTS = ["kcm", "scheduler", "admin", "kubelet-client"]
PUBLISHED = made("v1", "ConfigMap", "extension-apiserver-authentication", "kube-system")
MANAGER = "kube-controller-manager"


def who(server, clients):
    return [(server.whoami(client_cert=client) or {}).get("username") for client in clients]


def test_clients_log_in_throughout_and_the_root_is_shut_out(tmp_path):
    migrate(Cluster(), tmp_path)


def migrate(cluster, tmp_path):
    """Go through the phases, and assert who can log in. tests/live does the same with cert-manager."""
    objects = one_root_plane()
    cluster.apply(objects)
    root = cluster.identities["root"]
    forged = pki.make_leaf("forged", issuer=root, groups=["system:masters"])
    original = [cluster.identities[name] for name in API_CLIENTS]
    assert ("client-verifies", "kcm") in check(objects).found()

    with ApiServer(client_ca=cluster.read("kube-apiserver", "client-ca-file")) as server:

        def published():
            return (server.get(PUBLISHED) or {}).get("data", {}).get("client-ca-file", "")

        assert who(server, [*original, forged]) == [*API_CLIENTS, "forged"]
        wait_until(lambda: root.cert_pem in published(), "the root to be published")
        for phase in PHASES:
            before = [cluster.identities[name] for name in API_CLIENTS]
            outcome = split(objects, signers=SIGNERS, phase=phase)
            assert outcome.errors == []
            objects = outcome.objects
            cluster.apply(objects)
            after = [cluster.identities[name] for name in API_CLIENTS]
            # Clients and servers pick up a change in either order.
            assert who(server, after) == API_CLIENTS
            server.set_client_ca(cluster.read("kube-apiserver", "client-ca-file"))
            assert who(server, [*before, *after]) == API_CLIENTS * 2
            assert who(server, [forged]) == [None if phase == "split" else "forged"]
            assert cluster.identities["root"] is root

        assert who(server, original) == [None] * 4
        assert server.request("GET", "/api", client_cert=forged).status == 401
        others = [cluster.identities[name] for name in ("front-proxy", "etcd-client", "etcd-peer")]
        assert who(server, others) == [None] * 3

        # A workload can fetch the client bundle, which keeps the old root until it is deleted.
        account = ["system:serviceaccount:web:app", ["system:serviceaccounts"], "get", "configmaps", "kube-system"]
        assert not server.can(*account, name=PUBLISHED["metadata"]["name"])
        server.apply(one(objects, "RoleBinding", "trust-client-bundle-readers"))
        server.sync_rbac()
        assert server.can(*account, name=PUBLISHED["metadata"]["name"])
        assert not server.can(*account, name="another")
        signer = cluster.identities["control-plane-signer"].cert_pem
        wait_until(lambda: signer in published(), "the signer to be published")
        assert root.cert_pem in published()
        server.delete(PUBLISHED)
        wait_until(lambda: signer in published(), "the bundle to be published again")
        assert root.cert_pem not in published()

        node, kubelet_serving = sign_requests(server, cluster, tmp_path)
        assert who(server, [node]) == ["system:node:n1"]
        kubelet_serving.cert.verify_directly_issued_by(root.cert)

        for workload, flag, client in [
            ("kube-apiserver", "requestheader-client-ca-file", "front-proxy"),
            ("etcd", "trusted-ca-file", "etcd-client"),
            ("etcd", "peer-trusted-ca-file", "etcd-peer"),
        ]:
            server.set_client_ca(cluster.read(workload, flag))
            assert who(server, [cluster.identities[client], after[0], forged]) == [client, None, None]

        server.set_client_ca(cluster.read(MANAGER, "root-ca-file"))
        assert who(server, [forged, node, *after, *others]) == ["forged"] + [None] * 8

    issued = [secret(name, files) for (kind, name), files in cluster.files.items() if kind == "secret"]
    assert check(objects).errors == []
    assert check([*objects, *issued]).errors == []


def sign_requests(server, cluster, folder):
    """Has a real controller manager, with the rendered signing flags, sign a node's two requests."""
    argv = [MANAGER, f"--kubeconfig={server.kubeconfig}", "--secure-port=0", "--leader-elect=false"]
    argv.append("--controllers=certificatesigningrequest-signing-controller")
    for flag in cluster.flags(MANAGER):
        if flag.startswith("cluster-signing-"):
            (folder / flag).write_text(cluster.read(MANAGER, flag))
            argv.append(f"--{flag}={folder / flag}")
    with Daemon(argv, log=folder / "manager.log") as manager:
        return [
            signed(server, manager, "kube-apiserver-client-kubelet", "client auth"),
            signed(server, manager, "kubelet-serving", "server auth"),
        ]


def signed(server, manager, signer, usage):
    key = ec.generate_private_key(ec.SECP256R1())
    names = [(NameOID.ORGANIZATION_NAME, "system:nodes"), (NameOID.COMMON_NAME, "system:node:n1")]
    builder = x509.CertificateSigningRequestBuilder(x509.Name([x509.NameAttribute(*name) for name in names]))
    if usage == "server auth":
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("n1")]), critical=False)
    request = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    spec = {
        "request": base64.b64encode(request).decode(),
        "signerName": f"kubernetes.io/{signer}",
        "usages": ["digital signature", usage],
    }
    stored = server.apply(made("certificates.k8s.io/v1", "CertificateSigningRequest", signer, None, spec=spec))
    stored["status"] = {"conditions": [{"type": "Approved", "status": "True"}]}
    server.request("PUT", f"{server.path(stored)}/approval", stored).expect_success("approval")
    manager.wait_until(lambda: "certificate" in server.get(stored)["status"])
    return pki.Identity(
        x509.load_pem_x509_certificate(base64.b64decode(server.get(stored)["status"]["certificate"])), key
    )


def test_every_phase_passes_strict_validation(crd_apiserver):
    for phase in PHASES:
        outcome = split(one_root_plane(), signers=SIGNERS, phase=phase)
        assert {"Bundle", "RoleBinding"} <= {each["kind"] for each in outcome.objects}
        crd_apiserver.validate(outcome.objects)

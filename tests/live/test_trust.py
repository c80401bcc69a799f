"""split-trust's phases, with the Certificates issued by cert-manager."""

import base64

from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from tests.live.flux import condition
from tests.rigs import controllers, pki
from tests.rigs.apiserver import ApiServer
from tests.rigs.processes import wait_until
from tests.trust.cluster import Cluster
from tests.trust.harness import NAMESPACE, made
from tests.trust.test_migration import migrate


class WithCertManager(Cluster):
    def __init__(self, server):
        super().__init__()
        self._server = server

    def issue_all(self):
        ours = [self._server.apply(one) for one in self.objects if one["apiVersion"] == "cert-manager.io/v1"]
        for certificate in (one for one in ours if one["kind"] == "Certificate"):
            wait_until(lambda one=certificate: self._is_issued(one), f"{certificate['metadata']['name']} to be issued")
            name = certificate["spec"]["secretName"]
            data = self._server.get(made("v1", "Secret", name))["data"]
            files = {key: base64.b64decode(value).decode() for key, value in data.items()}
            if self.files.get(("secret", name)) != files:
                leaf, *chain = x509.load_pem_x509_certificates(files["tls.crt"].encode())
                key = load_pem_private_key(files["tls.key"].encode(), None)
                self.identities[name] = pki.Identity(leaf, key, tuple(pki.Identity(one, None) for one in chain))
                self.files["secret", name] = files

    def _is_issued(self, certificate):
        now = self._server.get(certificate)
        ready = condition(now)
        is_current = ready.get("observedGeneration") == now["metadata"]["generation"]
        return is_current and ready["status"] == "True" and not condition(now, "Issuing")


def test_clients_log_in_throughout_and_the_root_is_shut_out(tmp_path):
    with ApiServer() as server:
        controllers.install_crds(server, "cert-manager")
        server.apply(made("v1", "Namespace", NAMESPACE, None))
        with controllers.start(server, "cert-manager"):
            migrate(WithCertManager(server), tmp_path)

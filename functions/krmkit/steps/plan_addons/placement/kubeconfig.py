"""Makes a moved controller's kubeconfig, with a client certificate that cert-manager signs with the cluster's CA."""

import re

from krm_sdk import KubeObject, Location, Results
from krmkit.definitions import Description, Endpoint
from krmkit.kube import CLUSTER_API

from .controllers import Controller
from .management_names import ManagementNames

VOLUME = "krmkit-workload"
FOLDER = "/var/run/secrets/krmkit.dev/workload"
KUBECONFIG = f"{FOLDER}/kubeconfig"
# Where Kubernetes' client libraries learn their pod's namespace, as for a lease.
NAMESPACE_FILE = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
# A managed control plane keeps its CA's key to itself; k3s and RKE2 sign clients with a second CA.
_NO_CLIENT_CA = re.compile("Managed|^ROSA|^KThrees|^RKE2")


def reachable_endpoint(
    cluster: Description, endpoint: Endpoint | None, at: Location, results: Results
) -> Endpoint | None:
    """Return the API server's endpoint if a client certificate can be made for it, or else report why not."""
    needs = f"placement: management signs a client certificate with Cluster API's Secret {cluster.name}-ca"
    if not cluster.item.is_kind("Cluster", group=CLUSTER_API):
        results.error(
            f"{needs}, which a {cluster.item.kind} does not have; leave the addon on the workload cluster", at
        )
    elif _NO_CLIENT_CA.search(kind := cluster.item.get_str("spec", "controlPlaneRef", "kind", default="")):
        results.error(f"{needs}, which cannot sign clients under {kind}; leave the addon on the workload cluster", at)
    elif endpoint is None:
        problem = f"the controller's kubeconfig needs the address of {cluster.name}'s API server"
        results.error(f"{problem}; set apiEndpoint in this step, or spec.controlPlaneEndpoint on the Cluster", at)
    else:
        return endpoint
    return None


def issuer(naming: ManagementNames) -> KubeObject:
    """Make an Issuer for this addon alone, so that removing an addon takes nothing from another."""
    return _cert_manager("Issuer", naming.name(naming.addon), naming, {"ca": {"secretName": f"{naming.cluster}-ca"}})


def client_objects(controller: Controller, naming: ManagementNames, endpoint: Endpoint) -> list[KubeObject]:
    name, user = controller.name(naming), controller.user(naming)
    # No organization: the API server would read it as a group.
    certificate: dict[str, object] = {
        "commonName": user,
        "secretName": name,
        "duration": "720h",
        "usages": ["digital signature", "client auth"],
        "privateKey": {"algorithm": "ECDSA", "size": 256, "rotationPolicy": "Always"},
        "issuerRef": {"group": "cert-manager.io", "kind": "Issuer", "name": naming.name(naming.addon)},
    }
    # Paths rather than data, so that client-go picks up each renewal.
    server = {"server": endpoint.url, "certificate-authority": f"{FOLDER}/ca.crt"}
    files = {"client-certificate": f"{FOLDER}/tls.crt", "client-key": f"{FOLDER}/tls.key"}
    context = {"cluster": "workload", "user": "controller", "namespace": controller.item.namespace}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "workload", "cluster": server}],
        "users": [{"name": "controller", "user": files}],
        "contexts": [{"name": "workload", "context": context}],
        "current-context": "workload",
    }
    data = {"kubeconfig": KubeObject(config).to_yaml(), "namespace": controller.item.namespace}
    return [
        _cert_manager("Certificate", name, naming, certificate),
        KubeObject({"apiVersion": "v1", "kind": "ConfigMap", "metadata": naming.metadata(name), "data": data}),
    ]


def volume(name: str) -> dict[str, object]:
    return {"name": VOLUME, "projected": {"sources": [{"configMap": {"name": name}}, {"secret": {"name": name}}]}}


def _cert_manager(kind: str, name: str, naming: ManagementNames, spec: dict[str, object]) -> KubeObject:
    return KubeObject(
        {"apiVersion": "cert-manager.io/v1", "kind": kind, "metadata": naming.metadata(name), "spec": spec}
    )

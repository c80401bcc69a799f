"""The objects that the step makes. None holds a key: cert-manager makes those in the cluster."""

from collections.abc import Iterator

from krm_sdk import KubeObject
from krmkit.steps.engine.step import Step
from krmkit.trust.roles import READER_ROLE
from krmkit.trust.store import CERT_MANAGER, TRUST_MANAGER, TRUST_NAMESPACE

from .pki import Pki
from .plan import Plan, Source
from .spec import BUNDLE_KEY, Signer, Spec

_RBAC = "rbac.authorization.k8s.io"


def generate(pki: Pki, plan: Plan, spec: Spec, step: Step) -> list[KubeObject]:
    values = [value for signer in plan.signers for value in _signer(signer, pki)]
    values += [_bundle(name, pki, plan) for name in plan.kept]
    if readers := ["system:serviceaccounts"] if spec.readers is None else spec.readers:
        values.append(_binding(readers, step))
    return [step.marked(value) for value in values]


def _signer(signer: Signer, pki: Pki) -> Iterator[dict[str, object]]:
    name, namespace = signer.object_name, pki.root.namespace

    def made(kind: str, called: str, spec: dict[str, object]) -> dict[str, object]:
        metadata = {"name": called} | ({} if kind == "ClusterIssuer" else {"namespace": namespace})
        return {"apiVersion": f"{CERT_MANAGER}/v1", "kind": kind, "metadata": metadata, "spec": spec}

    yield made("Issuer", f"{name}-self", {"selfSigned": {}})
    yield made(
        "Certificate",
        name,
        {
            "isCA": True,
            "commonName": name,
            "secretName": name,
            "duration": signer.duration,
            # By default a renewal makes a new key, which would orphan every client.
            "privateKey": {"algorithm": "ECDSA", "size": 256, "rotationPolicy": "Never"},
            "usages": ["cert sign", "crl sign", "digital signature"],
            "issuerRef": {"group": CERT_MANAGER, "kind": "Issuer", "name": f"{name}-self"},
        },
    )
    yield made(pki.issuer.kind, name, {"ca": {"secretName": name}})


def _bundle(name: str, pki: Pki, plan: Plan) -> dict[str, object]:
    signers = [pki.root._replace(name=signer.object_name) for signer in plan.signers if name in signer.bundles]
    homes = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": plan.namespaces(pki)}
    return {
        "apiVersion": f"{TRUST_MANAGER}/v1alpha1",
        "kind": "Bundle",
        "metadata": {"name": name, "annotations": {TRUST_NAMESPACE: pki.root.namespace}},
        "spec": {
            "sources": [_source(source) for source in (*signers, *plan.kept[name])],
            "target": {"configMap": {"key": BUNDLE_KEY}, "namespaceSelector": {"matchExpressions": [homes]}},
        },
    }


def _source(source: Source) -> dict[str, object]:
    return {"inLine": source} if isinstance(source, str) else {"secret": {"name": source.name, "key": source.key}}


def _binding(groups: list[str], step: Step) -> dict[str, object]:
    return {
        "apiVersion": f"{_RBAC}/v1",
        "kind": "RoleBinding",
        "metadata": {"name": f"{step.name}-client-bundle-readers", "namespace": "kube-system"},
        "roleRef": {"apiGroup": _RBAC, "kind": "Role", "name": READER_ROLE},
        "subjects": [{"apiGroup": _RBAC, "kind": "Group", "name": group} for group in dict.fromkeys(groups)],
    }

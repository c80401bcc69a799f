"""Reads the PKI before the split: the root, the certificates below it, and the control plane that uses them."""

from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, ResourceList, Results
from krmkit.steps.engine.step import Step
from krmkit.trust.all_certificates import read_all_certificates
from krmkit.trust.certificates import Cert, File
from krmkit.trust.chains import Pool
from krmkit.trust.discovery import find_planes, open_store
from krmkit.trust.roles import Plane, Role, Use
from krmkit.trust.store import DEFAULT_NAMESPACE, Store

from .spec import BUNDLE_KEY, Signer, Spec


class Pki(NamedTuple):
    store: Store
    pool: Pool
    issuer: KubeObject
    # The root's Secret. The signers' go in its namespace.
    root: File
    under_root: dict[Cert, None]
    # The signers that an earlier run of the step made, and what they sign.
    own_signers: set[Cert]
    under_own: set[Cert]
    plane: Plane
    kubeconfigs: dict[Cert, Use]

    def is_rooted(self, use: Use) -> bool:
        return any(cert in self.under_root for cert in use.content.certs)

    def is_moved(self, use: Use) -> bool:
        return any(cert in self.under_own for cert in use.content.certs)


def read_pki(resources: ResourceList, spec: Spec, step: Step) -> Pki:
    store = open_store(resources.items, spec.trust_namespace, spec.cluster_resource_namespace)
    issuer, root = _root(store, spec, step)
    _check_trust_namespace(resources.results, store, root, step)
    # Bundles made earlier read from here too, whatever was assumed then.
    store.trust_namespace = root.namespace
    if spec.phase == "split":
        _expect_bundles(store, root, spec)
    planes = find_planes(resources.items, store)
    kubeconfigs = read_all_certificates(store)
    # The root may be an intermediate, with `ca.crt` above it. Unseen, that key is all that is known of it.
    tops = [*store.read(root).certs, *store.read(root._replace(key="ca.crt")).certs]
    pool = Pool(store.certs)
    own = [cert for item, cert in store.plans.items() if step.owns(item)]
    own_signers = {form for cert in own for form in pool.forms(cert)}
    under_root = dict.fromkeys(pool.descendants(tops))
    concerned = [plane for plane in planes if any(c in under_root for use in plane.uses for c in use.content.certs)]
    if planes and not concerned:
        problem = f"no certificate of the control plane of {planes[0].name} is known to come from this issuer"
        advice = "split-trust can mend only a control plane that mounts cert-manager's Secrets"
        raise KrmError(problem, step.at("rootIssuer"), advice=advice)
    if len(concerned) > 1:
        raise KrmError(
            f"the control planes of {concerned[0].name} and {concerned[1].name} share this root, and would share "
            "the signers too; render them apart, each with signers and bundles of its own",
            step.at("rootIssuer"),
        )
    plane = concerned[0] if concerned else Plane("", root.namespace, [], [])
    return Pki(store, pool, issuer, root, under_root, own_signers, set(pool.descendants(own)), plane, kubeconfigs)


def _root(store: Store, spec: Spec, step: Step) -> tuple[KubeObject, File]:
    wanted = spec.root_issuer
    found = store.named(wanted.kind, wanted.namespace, wanted.name)
    if len(found) != 1:
        problem = "several match; give the namespace" if found else "none is in the list; add it"
        raise KrmError(f"expected one {wanted.kind} named {wanted.name}, but {problem}", step.at("rootIssuer"))
    secret = store.signing_secret(found[0])
    if secret is None:
        problem = "the root must be a CA issuer"
        raise KrmError(problem, found[0].at("spec"), advice="name the one that signs the certificates")
    if not secret.namespace:
        problem = "a Bundle must name the namespace that it writes to"
        raise KrmError(problem, found[0].at("metadata", "namespace"), advice="set one")
    return found[0], secret


def _expect_bundles(store: Store, root: File, spec: Spec) -> None:
    """Read a mounted bundle that is yet to be built as the root alone: a new cluster has nothing else to keep."""
    namespaces = {root.namespace, *(item.namespace for item in store.plans)}
    for name in {name for signer in spec.signers for name in signer.bundles}:
        for file in (File("ConfigMap", namespace, name, BUNDLE_KEY) for namespace in namespaces):
            if store.provides(file) is None:
                store.links[file] = root


def _check_trust_namespace(results: Results, store: Store, root: File, step: Step) -> None:
    need = f"trust-manager must run with --trust-namespace={root.namespace}, where the signers' Secrets will be"
    if store.trust_namespace not in (None, root.namespace):
        problem = f"{need}, not {store.trust_namespace}"
        raise KrmError(problem, step.at("trustNamespace"), advice="change it, or move the PKI")
    if store.trust_namespace is None and root.namespace != DEFAULT_NAMESPACE:
        results.warning(f"{need}; set this field once it does", step.at("trustNamespace"))


def find_moves(results: Results, pki: Pki, spec: Spec, step: Step) -> dict[KubeObject, Signer]:
    """Return each listed Certificate, with its new signer."""
    serving = {cert for use in pki.plane.used_as(Role.API_SERVING, Role.SERVING) for cert in use.content.heads}
    moves: dict[KubeObject, Signer] = {}
    for number, signer in enumerate(spec.signers):
        for position, written in enumerate(signer.certificates):
            namespace, _, name = written.rpartition("/")
            home = pki.root.namespace if pki.issuer.kind == "Issuer" else None
            found = pki.store.named("Certificate", namespace or home, name)
            if len(found) != 1:
                where = f" of namespace {namespace or home}" if namespace or home else ""
                problem = (
                    "is ambiguous; write NAMESPACE/NAME" if found else f"is not among the Certificates{where}; add it"
                )
            elif found[0] in moves:
                problem = f"is already listed under {moves[found[0]].name}; list it once"
            elif home and found[0].namespace != home:
                problem = f"is outside {home}, where the signers' Issuers will be; use a ClusterIssuer as the root"
            elif not (problem := _obstacle(found[0], pki, serving)):
                moves[found[0]] = signer
                continue
            results.error(f"{written} {problem}", step.at("signers", number, "certificates", position))
    return moves


def _obstacle(item: KubeObject, pki: Pki, serving: set[Cert]) -> str:
    cert = pki.store.plans[item]
    if cert not in pki.under_root and cert not in pki.under_own:
        return f"does not come from {pki.issuer.kind}/{pki.issuer.name}; remove it, or add the issuers between them"
    if cert.is_ca:
        return "is a CA; list the client certificates that it signs"
    if not cert.allows("client auth"):
        return "does not allow client auth; serving certificates stay with the root, so remove it"
    if cert in serving:
        return "is also a serving certificate, which must stay with the root; give the client a Certificate of its own"
    return ""

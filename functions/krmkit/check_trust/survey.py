"""Gathers what is to be judged: the discovered roles, and those that the spec names."""

from collections.abc import Iterator
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location
from krmkit.engine.step import Step
from krmkit.kube.mounts import clean_path
from krmkit.trust.all_certificates import read_all_certificates
from krmkit.trust.certificates import Cert, Content, File
from krmkit.trust.chains import Pool
from krmkit.trust.data_keys import Unreadable
from krmkit.trust.discovery import find_planes, open_store
from krmkit.trust.kubeconfigs import kubeconfig_clients
from krmkit.trust.roles import CLIENT_BUNDLES, Meaning, Plane, Role, Use
from krmkit.trust.store import Store

from .spec import Reference, Spec


class Survey(NamedTuple):
    items: list[KubeObject]
    planes: list[Plane]
    store: Store
    pool: Pool
    # The clients of every kubeconfig in the list, mounted or not.
    kubeconfigs: dict[Cert, Use]


def survey(items: list[KubeObject], spec: Spec, step: Step) -> Survey:
    store = open_store(items, spec.trust_namespace, spec.cluster_resource_namespace)
    host_files = {
        clean_path(path): _file(reference, "tls.crt", spec.namespace, store, step.at("hostFiles", path))
        for path, reference in spec.host_files.items()
    }
    planes = find_planes(items, store, host_files) if spec.discover else []
    planes = [plane for plane in planes if spec.namespace in (None, plane.namespace)]
    references = list(_references(spec, step))
    if len(planes) > 1 and (references or host_files):
        raise KrmError(
            f"references describe one control plane, but the list has {len(planes)}, such as those of "
            f"{planes[0].name} and {planes[1].name}; choose one with spec.namespace, or set spec.discover to false",
            step.at(),
        )
    if not planes and not references:
        raise KrmError(
            "nothing to check: found no kube-apiserver, kube-controller-manager or KubeadmControlPlane"
            + (f" in namespace {spec.namespace}" if spec.namespace else "")
            + "; add the control plane to the list, or give spec.serviceAccountBundle and spec.clientCertificates",
            step.at(),
        )
    planes = planes or [Plane("the spec", spec.namespace or "", [], [])]
    if spec.service_account_bundle:
        planes[0].uses[:] = [use for use in planes[0].uses if use.role is not Role.PODS]
    for meaning, reference, at in references:
        is_bundle = meaning.role in (Role.PODS, *CLIENT_BUNDLES)
        home = spec.namespace or planes[0].namespace or None
        file = _file(reference, "ca.crt" if is_bundle else "tls.crt", home, store, at)
        planes[0].uses.append(Use(meaning, file, _content(meaning, file, at, store), at))
    kubeconfigs = read_all_certificates(store)
    return Survey(items, planes, store, Pool(store.certs), kubeconfigs if spec.discover else {})


def _references(spec: Spec, step: Step) -> Iterator[tuple[Meaning, Reference, Location]]:
    if spec.service_account_bundle:
        yield Meaning(Role.PODS), spec.service_account_bundle, step.at("serviceAccountBundle")
    for field, role, references in (
        ("clientCertificates", Role.CLIENT, spec.client_certificates),
        ("clientBundles", Role.CLIENT_TRUST, spec.client_bundles),
        ("frontProxyBundles", Role.FRONT_PROXY_TRUST, spec.front_proxy_bundles),
        ("etcdBundles", Role.ETCD_TRUST, spec.etcd_bundles),
        ("csrSigners", Role.CSR_SIGNER, spec.csr_signers),
        ("servingCertificates", Role.API_SERVING, spec.serving_certificates),
    ):
        for number, reference in enumerate(references):
            yield Meaning(role), reference, step.at(field, number)


def _file(reference: Reference, key: str, home: str | None, store: Store, at: Location) -> File:
    """With no namespace, a name means the object in the control plane's, or else the only one."""
    kind, name, key = reference.kind, reference.name, reference.key or key
    if kind == "Certificate":
        files = [store.plans[item].file._replace(key=key) for item in store.named(kind, None, name)]
    else:
        namespaces = [item.namespace for item in store.named(kind, None, name)]
        namespaces += store.issued_in(name) if kind == "Secret" else []
        files = [File(kind, namespace, name, key) for namespace in namespaces]
    wanted = home if reference.namespace is None else reference.namespace
    near = [file for file in files if file.namespace == wanted]
    candidates = list(dict.fromkeys(near or (files if reference.namespace is None else [])))
    if len(candidates) > 1:
        raise KrmError(f"both {candidates[0].owner} and {candidates[1].owner} match; give the namespace", at)
    return candidates[0] if candidates else File(kind, wanted or "", name, key)


def _content(meaning: Meaning, file: File, at: Location, store: Store) -> Content:
    content = store.read(file)
    if meaning.role is Role.CLIENT and all(cert.problem for cert in content.certs):
        try:
            clients = [
                kubeconfig_clients(document, file, content.at or at, store) for document in store.documents(file)
            ]
        except Unreadable:
            return content
        if versions := [version for client in clients for version in client.versions]:
            return Content(versions, content.at)
    return content

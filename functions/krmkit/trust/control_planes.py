"""Reads a cluster's control planes for the `access` rules: the roles that flags show, and those that a spec names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from krm_sdk import KrmError, Location
from krmkit.kube.mounts import clean_path
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding
from krmkit.model.settings import Settings
from krmkit.sops.data_keys import Unreadable

from .all_certificates import read_all_certificates
from .certificates import Cert, Content, File
from .chains import Pool
from .check_spec import Reference, Spec
from .discovery import find_planes, open_store
from .kubeconfigs import kubeconfig_clients
from .roles import CLIENT_BUNDLES, Meaning, Plane, Role, Use
from .store import Store

# From a certificate to its signer, or to a bundle.
Edge = tuple[Cert, Cert | File]


class ControlPlanes(NamedTuple):
    planes: list[Plane]
    store: Store
    pool: Pool
    # The clients of every kubeconfig in the list, mounted or not.
    kubeconfigs: dict[Cert, Use]
    # The same, by their namespace.
    nearby: dict[str, list[tuple[Cert, Use]]]

    def about_file(
        self, file: File, problem: str, advice: str, at: Location | None, flag: str = "", edges: Sequence[Edge] = ()
    ) -> Finding:
        """Return a finding that an exemption accepts by naming this file."""
        at = at or Location()
        if at.paths and at.paths[-1][-2:-1] in (("command",), ("args",)):
            # The flag says which argument is meant, and the line where it is.
            at = replace(at, field=at.field.rpartition("[")[0])
        # With and without the kind and namespace, and as it was before kustomize renamed it.
        names = [file.name, *(name for item in self.store.holders(file) for name in item.names)] if file.kind else []
        forms = (form for name in names for form in (name, f"{file.kind}/{name}", file._replace(name=name).owner))
        return Finding(
            problem=problem,
            advice=advice,
            at=at,
            names=tuple(dict.fromkeys([file.owner, *forms])),
            flags=(flag,) if flag else (),
            related=tuple(edges),
        )

    def about(self, use: Use, problem: str, advice: str, edges: Sequence[Edge] = ()) -> Finding:
        """Return a finding at where a file's certificates come from, or else at the flag that asks for them."""
        return self.about_file(use.file, problem, advice, use.content.at or use.at, use.flag, edges)


def control_planes(cluster: Cluster) -> ControlPlanes:
    items, settings = cluster.items, cluster.settings
    spec = settings.spec_of(Spec)
    store = open_store(items, spec.trust_namespace, spec.cluster_resource_namespace)
    host_files = {
        clean_path(path): _file(reference, "tls.crt", spec.namespace, store, settings.at("hostFiles", path))
        for path, reference in spec.host_files.items()
    }
    planes = find_planes(items, store, host_files) if spec.discover else []
    planes = [plane for plane in planes if spec.namespace in (None, plane.namespace)]
    references = list(_references(spec, settings))
    if len(planes) > 1 and (references or host_files):
        raise KrmError(
            f"references describe one control plane, but the list has {len(planes)}, such as those of "
            f"{planes[0].name} and {planes[1].name}",
            settings.at(),
            advice="choose one with spec.namespace, or set spec.discover to false",
        )
    if not planes and not references:
        raise KrmError(
            "nothing to check: found no kube-apiserver, kube-controller-manager or KubeadmControlPlane"
            + (f" in namespace {spec.namespace}" if spec.namespace else ""),
            settings.at(),
            advice="add the control plane to the list, or give spec.serviceAccountBundle and spec.clientCertificates",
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
    found = ControlPlanes(planes, store, Pool(store.certs), kubeconfigs if spec.discover else {}, {})
    for cert, use in found.kubeconfigs.items():
        found.nearby.setdefault(use.file.namespace, []).append((cert, use))
    return found


def _references(spec: Spec, settings: Settings) -> Iterator[tuple[Meaning, Reference, Location]]:
    if spec.service_account_bundle:
        yield Meaning(Role.PODS), spec.service_account_bundle, settings.at("serviceAccountBundle")
    for field, role, references in (
        ("clientCertificates", Role.CLIENT, spec.client_certificates),
        ("clientBundles", Role.CLIENT_TRUST, spec.client_bundles),
        ("frontProxyBundles", Role.FRONT_PROXY_TRUST, spec.front_proxy_bundles),
        ("etcdBundles", Role.ETCD_TRUST, spec.etcd_bundles),
        ("csrSigners", Role.CSR_SIGNER, spec.csr_signers),
        ("servingCertificates", Role.API_SERVING, spec.serving_certificates),
    ):
        for number, reference in enumerate(references):
            yield Meaning(role), reference, settings.at(field, number)


def _file(reference: Reference, key: str, home: str | None, store: Store, at: Location) -> File:
    """Return the file that a reference names. With no namespace, it is in the control plane's, or else the only one."""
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
        raise KrmError(f"both {candidates[0].owner} and {candidates[1].owner} match", at, advice="give the namespace")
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

"""Finds the kubelets that sign their own serving certificates, as those of kubeadm, kind and Talos do by default."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, View
from krmkit.definitions import is_cluster_api
from krmkit.definitions.addresses import TEMPLATED
from krmkit.definitions.kinds import kind_of
from krmkit.definitions.parts import read_part, unread
from krmkit.definitions.talos import MACHINE, related_files
from krmkit.definitions.talos_patches import Setting, edits_in
from krmkit.kube.flags import kubeadm_flags
from krmkit.kube.references import Index
from krmkit.model.cluster import Cluster
from krmkit.model.gap import Gap

from .api_servers import api_servers_in
from .logins import control_plane_items
from .server_files import Unread

CA_FLAG = "kubelet-certificate-authority"
ADVICE = "set serverTLSBootstrap: true for every kubelet and approve their requests"
# The settings by which a kubelet asks the cluster for its certificate, or is given one.
_SIGNED = "serverTLSBootstrap|rotate-server-certificates|tlsCertFile|kubelet\\W[^\n]*tls-cert-file"
_IN_TALOS = Setting("machine.kubelet", "KubeletConfig", pattern=_SIGNED)
_CA_IN_TALOS = Setting(f"cluster.apiServer.extraArgs.{CA_FLAG}")


class Kubelets(NamedTuple):
    """The kubelets that one definition or control plane sets up."""

    item: KubeObject
    # Whether some sign their own certificates. A gap if that is not known.
    self_signed: bool | Gap
    # Where its API server is told to verify them.
    ca_flags: list[View]


def kubelets(cluster: Cluster) -> list[Kubelets]:
    items = cluster.once(control_plane_items)
    found: list[Kubelets] = []
    for item in items:
        try:
            found += _kubelets_of(item, items)
        except KrmError as error:
            at, why = Unread.of(error)
            found.append(Kubelets(item, Gap(why=f"the kubelets' certificates are not known, as this {why}", at=at), []))
    return found


def _kubelets_of(item: KubeObject, items: list[KubeObject]) -> Iterator[Kubelets]:
    if item.kind == "KubeadmControlPlane" or item.is_kind("ClusterConfiguration", group="kubeadm.k8s.io"):
        arguments = [server.settings.at("extraArgs") for server in api_servers_in(item)]
        flags = [flag.word for one in arguments for flag in kubeadm_flags(one) if flag.name == CA_FLAG and flag.value]
        yield Kubelets(item, _under_kubeadm(item, items), flags)
    elif item.group == "kind.x-k8s.io" or (item.kind == "TalosControlPlane" and is_cluster_api(item)):
        yield Kubelets(item, _signs_its_own([item]), [])
    elif (kind := kind_of(item)) and kind.patches:
        index = Index(items)
        is_self_signed = any(_signs_its_own(nodes.documents) for nodes in kind.patches(item, index, _IN_TALOS))
        planes = [nodes.documents for nodes in kind.patches(item, index, _CA_IN_TALOS) if nodes.is_control_plane]
        yield Kubelets(item, is_self_signed, _talos_flags(planes[0]) if planes else [])
    # A file that gives its machine no type is only a patch.
    elif not item.kind and kind_of(item) is MACHINE and item.is_map("machine") and item.get("machine", "type"):
        own: list[View] = [other for other in items if other.source == item.source]
        nearby = [document for file in related_files(own, item, _IN_TALOS) for document in file]
        is_self_signed = _signs_its_own(own + nearby)
        if is_self_signed and any(TEMPLATED in str(one.get()) for one in own) and _names_signing(item):
            raise unread(item, "a template's condition decides it")
        yield Kubelets(item, is_self_signed, _talos_flags(own))


def _names_signing(template: KubeObject) -> bool:
    return re.search(_SIGNED, read_part(template.source, template, template.location)) is not None


def _under_kubeadm(item: KubeObject, items: list[KubeObject]) -> bool | Gap:
    groups = [[other for other in items if other.source == item.source]]
    if item.kind == "KubeadmControlPlane":
        is_alone = sum(other.kind == item.kind for other in items) == 1
        groups = [[item], *([other] for other in items if is_alone and other.kind == "KubeadmConfigTemplate")]
    unsigned = [documents for documents in groups if _signs_its_own(documents)]
    for view in (view for documents in unsigned for document in documents for view in document.walk()):
        if view.field_path[-2:] == ("patches", "directory") and not _has_readable_patches(item, view):
            return Gap(why="the kubelets' certificates are not known, as these patches were not read", at=view.location)
    return bool(unsigned)


def _has_readable_patches(item: KubeObject, folder: View) -> bool:
    files = [file for file in item.find("spec.kubeadmConfigSpec.files.*") if str(folder.get()) in str(file.get("path"))]
    return bool(files) and all(file.get("content") and not file.get("encoding") for file in files)


def _talos_flags(documents: list[View]) -> list[View]:
    return [edit.value for edit in list(edits_in(documents, _CA_IN_TALOS))[-1:] if edit.value.get()]


def _signs_its_own(documents: Iterable[View]) -> bool:
    """Return whether these configs, with the patches and scripts in them, leave a kubelet to sign its certificate."""
    leaves = (leaf for document in documents for leaf in document.leaves())
    text = "\n".join(".".join(map(str, leaf.path)) + ": " + re.sub(r"(?m)^\s*#.*", "", leaf.text) for leaf in leaves)
    return not re.search(rf"(?i)({_SIGNED})(?!\W*(\S*value\W+)?false)", text)

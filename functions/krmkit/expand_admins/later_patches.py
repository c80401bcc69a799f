"""Warns of patches that are applied after the render, and would undo what configureAPIServer wrote."""

import posixpath
import re

from krm_sdk import Results, View
from krmkit.kube.mounts import clean_path
from krmkit.kube.references import Index

from .api_servers import CONFIG_FLAG, PROGRAM, TEMPLATE, APIServer

_TEMPLATE_FIELDS = [
    f"/spec/template/spec/kubeadmConfigSpec/{field}/"
    for field in ("files", "clusterConfiguration/apiServer/extraArgs", "clusterConfiguration/apiServer/extraVolumes")
]
# In a patch of the static pod: a flag that conflicts, or a list that is replaced whole.
_UNDOES = rf"oidc-|{CONFIG_FLAG}|\bcommand\b(?!/)|/(volumes|volumeMounts|containers(/[0-9]+)?)(?![\w/])"
# A JSON merge patch replaces every list that it names.
_MERGE_UNDOES = r"\b(containers|volumes)\b"


def warn_of_patches(server: APIServer, index: Index, results: Results) -> None:
    if server.item.kind == TEMPLATE:
        _warn_of_class_patches(index, results)
    if server.kubeadm is not None:
        _warn_of_pod_patches(server.kubeadm, results)


def _warn_of_class_patches(index: Index, results: Results) -> None:
    for patch in (patch for item in index.of_kind("ClusterClass") for patch in item.each("spec", "patches")):
        for definition in patch.each("definitions"):
            for edit in definition.each("jsonPatches") if definition.get("selector", "kind") == TEMPLATE else ():
                path = edit.get_str("path", default="").rstrip("/") + "/"
                if any(field.startswith(path) for field in _TEMPLATE_FIELDS):
                    problem = "this patch replaces the authentication file, flag or mount of the template"
                    results.warning(f"{problem}; add single entries, as with a path that ends in /-", edit)
                elif re.search(r"\boidc-(issuer-url|client-id)", edit.to_yaml()):
                    problem = f"the API server does not start with --oidc-* flags beside --{CONFIG_FLAG}"
                    results.warning(f"{problem}; replace this patch with a provider", edit)


def _warn_of_pod_patches(kubeadm: View, results: Results) -> None:
    """kubeadm applies each file of its patches' folder whose name starts with the program's."""
    stated = (kubeadm.get_str(phase, "patches", "directory") for phase in ("initConfiguration", "joinConfiguration"))
    folders = {clean_path(folder) for folder in stated if folder}
    for file in kubeadm.each("files") if folders else ():
        folder, name = posixpath.split(clean_path(file.get_str("path", default="")))
        if folder not in folders or not name.startswith(PROGRAM):
            continue
        if file.get("encoding") or (text := file.get_str("content")) is None:
            results.warning("this patch of the API server's pod was not read; give it as plain content", file)
        elif re.search(_UNDOES, text) or ("+merge." in name and re.search(_MERGE_UNDOES, text)):
            problem = "this patch may take the authentication flag or mount from the API server, or conflict with it"
            results.warning(f"{problem}; use a provider, or apiServer's extraArgs and extraVolumes", file)

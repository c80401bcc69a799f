"""Warns of patches that are applied after the render, and would undo what configureAPIServer wrote."""

import posixpath
import re
from contextlib import suppress

from krm_sdk import Document, KrmError, Results, View, parse_documents
from krmkit.access.api_servers import CONFIG_FLAG, PROGRAM, TEMPLATE, APIServer
from krmkit.kube.mounts import clean_path
from krmkit.kube.references import Index

_TEMPLATE_FIELDS = [
    f"/spec/template/spec/kubeadmConfigSpec/{field}/"
    for field in ("files", "clusterConfiguration/apiServer/extraArgs", "clusterConfiguration/apiServer/extraVolumes")
]
# The lists of the static pod that hold the flag and the mount, as a JSON patch names them.
_POD_LISTS = r"/spec(/volumes|/containers(/0(/command|/volumeMounts)?)?)?"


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
                elif re.search(rf"(?<![\w-]){CONFIG_FLAG}\b", edit.to_yaml()) and "extraArgs" in path:
                    problem = f"this patch gives the API server another --{CONFIG_FLAG}, which overrules the step's"
                    results.warning(f"{problem}; move that file, flag and mount into the template", edit)


def _warn_of_pod_patches(kubeadm: View, results: Results) -> None:
    """Warn of files in kubeadm's patches folder that may undo the API server's flag or mount."""
    stated = (kubeadm.get_str(phase, "patches", "directory") for phase in ("initConfiguration", "joinConfiguration"))
    folders = {clean_path(folder) for folder in stated if folder}
    for file in kubeadm.each("files") if folders else ():
        folder, name = posixpath.split(clean_path(file.get_str("path", default="")))
        if folder not in folders or not name.startswith(PROGRAM):
            continue
        if (patches := _documents(file)) is None:
            problem = "this patch of the API server's pod was not read"
            results.warning(f"{problem}; give it as plain content, with any template in quotes", file)
        elif any(_undoes(patch, is_json_merge="+merge." in name) for patch in patches):
            problem = "this patch may take the authentication flag or mount from the API server, or conflict with it"
            results.warning(f"{problem}; use a provider, or apiServer's extraArgs and extraVolumes", file)


def _documents(file: View) -> list[Document] | None:
    with suppress(KrmError):
        if not file.get("encoding") and (text := file.get_str("content")) is not None:
            return parse_documents(text)
    return None


def _undoes(patch: View, *, is_json_merge: bool) -> bool:
    """Return whether the patch adds a conflicting flag, or replaces a whole list."""
    leaves = patch.leaves()
    if any(leaf.text.startswith(("--oidc-", f"--{CONFIG_FLAG}")) for leaf in leaves):
        return True
    if not patch.is_map():
        return any(leaf.path[1:] == ("path",) and re.fullmatch(_POD_LISTS, leaf.text) for leaf in leaves)
    if is_json_merge:
        return patch.has("spec", "containers") or patch.has("spec", "volumes")
    replaces = any(leaf.path[-1] == "$patch" and leaf.text == "replace" for leaf in leaves)
    return replaces or bool(patch.find(f"spec.containers.[name={PROGRAM}].command"))

"""Reads the API server's login flags from the control planes and definitions that are not kubeadm's."""

from krm_sdk import KrmError, KubeObject
from krmkit.definitions.kinds import kind_patches
from krmkit.definitions.readers import field
from krmkit.kube.flags import kubeadm_flags

from .api_servers import CONFIG_FLAG
from .k3s import server_with
from .server_files import ServerFile, Unread
from .talos import talos_control_plane

# Where each kind has the flags: in a map, or in a list of `NAME=VALUE`.
_FLAGS = {
    "KThreesControlPlane": "spec.kthreesConfigSpec.serverConfig.kubeAPIServerArg",
    "RKE2ControlPlane": "spec.serverConfig.kubeAPIServer.extraArgs",
    "KamajiControlPlane": "spec.apiServer.extraArgs",
    "TenantControlPlane": "spec.controlPlane.deployment.extraArgs.apiServer",
    "K0sControlPlane": "spec.k0sConfigSpec.k0s.spec.api.extraArgs",
    "ClusterConfig": "spec.api.extraArgs",
}


def plane_server(item: KubeObject) -> ServerFile | None:
    """Return the API server that the object sets up, if it gives that server login flags in a form that is known."""
    if not item.may_contain("oidc-", CONFIG_FLAG):
        return None
    try:
        server = _server(item)
    except KrmError as error:
        return ServerFile(item, {}, None, [Unread.of(error)])
    return server if server and any(name.startswith(("oidc-", CONFIG_FLAG)) for name in server.flags) else None


def _server(item: KubeObject) -> ServerFile | None:
    if item.kind == "TalosControlPlane":
        return talos_control_plane(item)
    if item.group == "kind.x-k8s.io":
        patches = kind_patches([item, *item.each("nodes")[:1]], f"oidc-|{CONFIG_FLAG}")
        places = [field(patch, "apiServer.extraArgs") for patch in patches]
    elif item.kind in _FLAGS:
        places = [field(item, _FLAGS[item.kind])]
        if places[0].is_list():
            return server_with(item, places[0].each())
    else:
        return None
    return ServerFile(item, {flag.name: flag.value or "" for one in places for flag in kubeadm_flags(one)}, None, [])

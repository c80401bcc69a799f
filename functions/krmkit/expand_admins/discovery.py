"""Finds the OIDC providers that the input defines."""

import re
from collections.abc import Callable, Iterator

from krm_sdk import KubeObject, Results, View
from krmkit.kube.flags import expand_variables, flags, kubeadm_flags, program_of
from krmkit.kube.names import name_in_cluster
from krmkit.kube.workloads import WORKLOAD_KINDS, containers, pod_spec

from .grants import LazyLocation
from .kyma import RUNTIME
from .providers import Mapping, Provider, make_provider
from .spec import Rules

_STRUCTURED = "AuthenticationConfiguration"
_STRUCTURED_KIND = rf"""kind["']?\s*:\s*["']?{_STRUCTURED}\b"""
_DOCUMENT_START = r"""(?:\s|#.*\n|---)*+(\{\s*)?["']?(apiVersion|kind|jwt|anonymous)["']?\s*:"""
_ISSUER_FLAG = "oidc-issuer-url"


def may_define_providers(item: KubeObject) -> bool:
    if item.kind in WORKLOAD_KINDS:
        return item.may_contain("kube-apiserver")
    return item.may_contain(_STRUCTURED) if item.kind == "ConfigMap" else item.kind in _KINDS


def discover(items: list[KubeObject], results: Results) -> list[Provider]:
    found: list[Provider] = []
    for item in items:
        with results.collecting():
            if item.kind in WORKLOAD_KINDS:
                found += _workload(item)
            elif item.kind in _KINDS and (reader := _READERS.get((item.group, item.kind))):
                found += reader(item)
    return found


def _runtime(item: KubeObject) -> Iterator[Provider]:
    server = item.at("spec", "shoot", "kubernetes", "kubeAPIServer")
    yield from _oidc_config("flags", server.at("oidcConfig"))
    for index, config in enumerate(server.each("additionalOidcConfig")):
        # Kyma makes an OpenIDConnect of each, under this name.
        yield from _oidc_config("gardener", config, f"kyma-oidc-{index}")


def _shoot(item: KubeObject) -> Iterator[Provider]:
    return _oidc_config("flags", item.at("spec", "kubernetes", "kubeAPIServer", "oidcConfig"))


def _open_id_connect(item: KubeObject) -> Iterator[Provider]:
    return _oidc_config("gardener", item.at("spec"), name_in_cluster(item), *item.names)


def _oidc_config(rules: Rules, config: View, *names: str) -> Iterator[Provider]:
    if issuer := config.get_str("issuerURL"):
        yield make_provider(
            rules,
            LazyLocation.of(config),
            names=names,
            issuer=issuer,
            username_claim=config.get_str("usernameClaim"),
            username_prefix=config.get_str("usernamePrefix"),
            groups_claim=config.get_str("groupsClaim", default=""),
            groups_prefix=config.get_str("groupsPrefix"),
        )


def _structured(config: View) -> Iterator[Provider]:
    for jwt in config.each("jwt"):
        user, group = jwt.at("claimMappings", "username"), jwt.at("claimMappings", "groups")
        provider = make_provider(
            "structured",
            LazyLocation.of(jwt),
            issuer=jwt.get_str("issuer", "url"),
            username_claim=user.get_str("claim"),
            username_prefix=user.get_str("prefix"),
            groups_claim=group.get_str("claim", default=""),
            groups_prefix=group.get_str("prefix"),
        )
        computed = Mapping(None, None, doubt="a CEL expression makes the name")
        yield provider._replace(
            user=computed if user.get_str("expression") else provider.user,
            group=computed if group.get_str("expression") else provider.group,
        )


def _embedded(field: View) -> Iterator[Provider]:
    text = field.get()
    # Only a whole document counts: a script or a manual may quote one.
    if isinstance(text, str) and re.match(_DOCUMENT_START, text) and re.search(_STRUCTURED_KIND, text):
        config = field.embedded()
        if config.get("kind") == _STRUCTURED:
            yield from _structured(config)


def _config_map(item: KubeObject) -> Iterator[Provider]:
    if item.may_contain(_STRUCTURED):
        for key in item.keys("data"):
            yield from _embedded(item.at("data", key))


def _workload(item: KubeObject) -> Iterator[Provider]:
    if item.may_contain("oidc") and (pod := pod_spec(item)):
        for container in containers(pod, init=False):
            # Proxies such as oauth2-proxy have flags of the same names.
            if program_of(container, ["kube-apiserver"]):
                given = {flag.name: expand_variables(flag.value or "", container) for flag in flags(container)}
                yield from _flags(given, container)


def _kubeadm(config: View) -> Iterator[Provider]:
    args = config.at("apiServer", "extraArgs")
    return _flags({flag.name: flag.value or "" for flag in kubeadm_flags(args)}, args)


def _kubeadm_control_plane(item: KubeObject) -> Iterator[Provider]:
    config = item.at("spec", "kubeadmConfigSpec")
    if item.may_contain("oidc"):
        yield from _kubeadm(config.at("clusterConfiguration"))
    if item.may_contain(_STRUCTURED):
        for file in config.each("files"):
            yield from _embedded(file.at("content"))


def _flags(values: dict[str, str], at: View) -> Iterator[Provider]:
    if issuer := values.get(_ISSUER_FLAG):
        provider = make_provider(
            "flags",
            LazyLocation.of(at),
            issuer=issuer,
            username_claim=values.get("oidc-username-claim"),
            username_prefix=values.get("oidc-username-prefix"),
            groups_claim=values.get("oidc-groups-claim") or "",
            groups_prefix=values.get("oidc-groups-prefix"),
        )
        yield provider._replace(user=_without_variables(provider.user), group=_without_variables(provider.group))


def _without_variables(mapping: Mapping) -> Mapping:
    # Under the flag rules, the default prefix depends on the claim.
    if "$(" in (mapping.prefix or "") or ("$(" in (mapping.claim or "") and not mapping.written):
        return Mapping(None, None, doubt="its flags take values from the pod's environment")
    return mapping


_READERS: dict[tuple[str, str], Callable[[KubeObject], Iterator[Provider]]] = {
    RUNTIME: _runtime,
    ("core.gardener.cloud", "Shoot"): _shoot,
    ("authentication.gardener.cloud", "OpenIDConnect"): _open_id_connect,
    ("apiserver.config.k8s.io", _STRUCTURED): _structured,
    ("", "ConfigMap"): _config_map,
    ("kubeadm.k8s.io", "ClusterConfiguration"): _kubeadm,
    ("controlplane.cluster.x-k8s.io", "KubeadmControlPlane"): _kubeadm_control_plane,
}
_KINDS = frozenset(kind for _, kind in _READERS)

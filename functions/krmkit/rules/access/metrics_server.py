from collections.abc import Iterator

from krm_sdk import Location
from krmkit.access.kubelets import ADVICE, CA_FLAG, kubelets
from krmkit.access.server_files import UNFILLED
from krmkit.helm.releases import Releases
from krmkit.kube.flags import command_line, flags, switch
from krmkit.kube.references import Index
from krmkit.kube.workloads import containers, image_is, image_name, pod_spec
from krmkit.model.finding import unless_malformed
from krmkit.rules import Cluster, Finding, Found, Gap, rule

_NAME = "metrics-server"
_INSECURE = ("kubelet-insecure-tls", "deprecated-kubelet-completely-insecure")


@rule("access/metrics-server", severity="warning")
def metrics_server(cluster: Cluster) -> Found:
    """metrics-server must verify kubelets that sign their own certificates.

    Under kubeadm, kind and Talos, a kubelet signs its own serving certificate unless it is told to ask the cluster for
    one. metrics-server then scrapes no node, so `kubectl top` and autoscalers fail. Set `serverTLSBootstrap: true` for
    every kubelet and approve their requests, or give metrics-server `--kubelet-insecure-tls`.
    """
    states = [found.self_signed for found in cluster.once(kubelets)]
    return unless_malformed(_judge(cluster, states)) if any(states) else ()


def _judge(cluster: Cluster, states: list[bool | Gap]) -> Found:
    for found in list(_containers(cluster)) or _releases(cluster):
        if isinstance(found, Gap):
            yield found
        elif True not in states:
            yield from (state for state in states if isinstance(state, Gap))
        elif found:
            problem = "metrics-server cannot verify this cluster's kubelets, which sign their own certificates"
            yield Finding(problem=problem, advice=f"{ADVICE}, or give it --{_INSECURE[0]}", at=found)


def _containers(cluster: Cluster) -> Iterator[Location | Gap | None]:
    """Yield the place of each metrics-server that verifies kubelets against the cluster's CA, and None for another."""
    for item in (resource.item for resource in cluster.resources if not resource.lacks_values):
        pod = pod_spec(item) if item.may_contain(_NAME) else None
        for container in containers(pod, init=False) if pod else ():
            if image_is(image_name(container.get_str("image", default="")), _NAME):
                if any(switch(container, name) for name in _INSECURE) or CA_FLAG in (f.name for f in flags(container)):
                    yield None
                elif any(map(UNFILLED.match, command_line(container))):
                    yield Gap(why="one of metrics-server's flags is a variable", at=container.location)
                else:
                    yield container.location


def _releases(cluster: Cluster) -> Iterator[Location | Gap]:
    releases = Releases(Index(cluster.items), [_NAME], cluster.repository.is_own_url if cluster.repository else None)
    for release in (release for item in cluster.items for release in releases.of(item)):
        if release.item.may_contain(*_INSECURE, CA_FLAG):
            continue
        values = None if release.template or release.chart.is_folder else release.values()
        text = str(values and [values.get(key) for key in ("args", "defaultArgs", "extraArgs")])
        if not any(name in text for name in (*_INSECURE, CA_FLAG)):
            if values is None or values.unread or UNFILLED.search(text):
                yield Gap(why="some of metrics-server's values were not read", at=release.source.location)
            else:
                yield release.source.location

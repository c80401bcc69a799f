import re
from collections.abc import Iterator
from contextlib import suppress

from krm_sdk import KrmError, KubeObject, View
from krmkit.definitions import DEFAULT_DOMAIN
from krmkit.kube import RELEASE_KINDS
from krmkit.kube.workloads import WORKLOAD_KINDS
from krmkit.networks.discovery import injection_of
from krmkit.networks.editable import is_opted_out
from krmkit.networks.injection import Injection
from krmkit.quoting import quoted
from krmkit.rules import Cluster, Finding, Found, rule

# The flags of Flux's controllers that name a Service.
_FLUX_FLAG = re.compile(r"--(?:storage-adv-addr|events-addr)=\S+?\.svc\.([a-z0-9.-]*[a-z0-9])\.?(?::\d+)?/?")
_DEFAULT_NAME = re.compile(rf"[\w)}}]\.svc\.{re.escape(DEFAULT_DOMAIN)}\b")
_FLUX_CHART = "flux-instance"


@rule("networks/cluster-domain", severity="warning")
def cluster_domain(cluster: Cluster) -> Found:
    """Flux or an addon uses another DNS domain than its cluster.

    The names that it builds do not resolve. For Flux, no source can then be fetched: bootstrap it with
    `--cluster-domain`, or set `cluster.domain` in its FluxInstance.

    If the cluster's domain is not `cluster.local`, the rule also finds that domain in a release's `clusterDomain`, and
    in the Service names of workloads and releases. It is silent if a CoreDNS in the repository answers for both.
    """
    injection = cluster.once(injection_of)
    network = injection.network
    try:
        domain = network.domain or (DEFAULT_DOMAIN if network.cluster else None)
    except KrmError:
        return
    served = _served(injection)
    for item in injection.items if domain else ():
        with suppress(KrmError):
            wrong = (pair for pair in _domains_in(item, str(domain), injection) if pair[1] != domain)
            for place, used in [pair for pair in wrong if pair[1] not in served or domain not in served][:1]:
                problem = f"this uses the DNS domain {quoted(used)}, but the cluster's is {domain}"
                yield Finding(problem=problem, advice="give it the cluster's domain", at=place.location)


def _served(injection: Injection) -> set[str]:
    """Return the words of the repository's CoreDNS configs, among which are the domains that it answers for."""
    holders = [
        item for item, claims in injection.claimed_values.items() if any(name == "CoreDNS" for name, _ in claims)
    ]
    holders += [item for item in injection.index.of_kind("ConfigMap") if item.may_contain("Corefile")]
    written = (injection.network.originals[item].item for item in holders if item in injection.network.originals)
    return {word.rstrip(".") for item in written for word in re.findall(r"[a-z0-9.-]+", item.to_yaml())}


def _domains_in(item: KubeObject, domain: str, injection: Injection) -> Iterator[tuple[View, str]]:
    """Yield each place that gives the object a cluster domain, with that domain."""
    is_special = domain != DEFAULT_DOMAIN
    words = ("FluxInstance", "-addr=", _FLUX_CHART, *([DEFAULT_DOMAIN] if is_special else []))
    if not item.may_contain(*words) or is_opted_out(item):
        return
    places = [item.at("spec", "cluster", "domain")] if item.kind == "FluxInstance" else []
    if item.kind == "HelmRelease" and not item.get("spec", "valuesFrom"):
        chart = item.get_text("spec", "chart", "spec", "chart") or item.get_text("spec", "chartRef", "name")
        places += [item.at("spec", "values", "instance", "cluster", "domain")] if chart == _FLUX_CHART else []
    for place in places:
        if re.fullmatch(r"[a-z0-9.-]+", text := place.get_text() or DEFAULT_DOMAIN):
            yield place, text.rstrip(".")
    if item.kind in WORKLOAD_KINDS or (item.kind in RELEASE_KINDS and item.kind != "Kustomization"):
        for leaf in item.leaves():
            if flag := _FLUX_FLAG.fullmatch(leaf.text):
                yield item.at(*leaf.path), flag[1]
            elif is_special and not {"annotations", "dnsNames", "destination"} & {*leaf.path}:
                is_setting = leaf.path[-1] == "clusterDomain" and leaf.text.rstrip(".") == DEFAULT_DOMAIN
                if is_setting or _DEFAULT_NAME.search(leaf.text):
                    yield item.at(*leaf.path), DEFAULT_DOMAIN

"""Whether the control plane's clients accept the servers that they call, by their signers and their names."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from ipaddress import ip_network

from krmkit.trust import kubeadm
from krmkit.trust.certificates import Cert
from krmkit.trust.chains import Pool
from krmkit.trust.roles import API_SERVER, CONTROLLER_MANAGER, ETCD, Plane, Process, Role, Use
from krmkit.trust.store import Store

from .findings import Finding, about_use

_NAMES_AN_ADDRESS = re.compile(r"(^|,)\s*[\d.]+\s*(,|$)|[:$]")


def check_api_server(
    client: str, url: str, server_name: str | None, authorities: Sequence[Cert], plane: Plane, pool: Pool
) -> Iterator[Finding]:
    servers = [use for use in plane.used_as(Role.API_SERVING) if use.process]
    # By name, a client may be given another certificate.
    has_others = any(process.values("tls-sni-cert-key") for process in plane.processes if process.program == API_SERVER)
    if (host := _host(url)) and not has_others:
        yield from _check_signer(client, authorities, servers, pool)
        yield from _check_name(f"{client} calls", server_name or host, servers)


def check_kubeadm_clients(api_server: Process, plane: Plane, store: Store, pool: Pool) -> Iterator[Finding]:
    """Check that the kubeconfigs of a KubeadmControlPlane verify a serving certificate that kubeadm did not issue."""
    file = kubeadm.kubeconfig_authority(api_server.item)
    authorities = store.read(file).heads
    clients = f"the kubeconfigs of kubeadm and Cluster API trust only the first certificate of {file}"
    fix = "have that CA sign the serving CA for server auth alone, and append the result to the server's file"
    for use in plane.used_as(Role.API_SERVING):
        if use.process is not api_server or (store.planned(use.file) and use.file not in store.links):
            continue
        certs = [*authorities, *use.content.heads]
        if api_server.values("tls-sni-cert-key") or any(cert.x509 is None for cert in certs):
            yield about_use("not-judged", use, f"{clients}, and whether they accept {use.file} is not known; {fix}")
        elif not all(_is_verified(version, authorities, pool) for version in use.content.versions):
            message = f"{clients}, so kubelets, the scheduler and the controller manager refuse {use.file}; {fix}"
            yield about_use("serving-untrusted", use, message)


def check_etcd(api_server: Process, plane: Plane, pool: Pool) -> Iterator[Finding]:
    """The list may have only some of the members that are called, and an etcd that serves something else."""
    servers = [use for use in plane.used_as(Role.SERVING) if use.process and use.process.program == ETCD]
    urls = [("etcd-servers", url) for url in api_server.entries("etcd-servers")]
    for override in api_server.entries("etcd-servers-overrides"):
        urls += [("etcd-servers-overrides", url) for url in override.partition("#")[2].split(";")]
    # Given a CA, etcd's client takes an address with no scheme for a TLS one.
    scheme = "https://" if api_server.values("etcd-cafile") else ""
    flags = {host: flag for flag, url in urls if (host := _host(url if "://" in url else scheme + url))}
    called = [use for use in servers if any(cert.serves(host) for cert in use.content.heads for host in flags)]
    for use in plane.uses if flags else ():
        if use.process is api_server and use.flag == "etcd-cafile":
            yield from _check_signer(f"--etcd-cafile, {use.file},", use.content.certs, called or servers, pool)
    doubt = "unless that is a member which the list does not have" if called else ""
    for host, flag in flags.items():
        yield from _check_name(f"--{flag} calls", host, called or servers, doubt)


def check_pods(api_server: Process, plane: Plane) -> Iterator[Finding]:
    """Pods call the first address of the first service range."""
    servers = [use for use in plane.uses if use.process is api_server and use.role is Role.API_SERVING]
    managers = [process for process in plane.processes if process.program == CONTROLLER_MANAGER]
    doubt = ""
    if managers and not any(
        manager.runs_controller("nodelifecycle", "node-lifecycle-controller") for manager in managers
    ):
        doubt = "unless this control plane has no nodes"
    # A client that calls an address sends no name, and gets the certificate listed for the server's own address.
    elif any(_NAMES_AN_ADDRESS.search(value.partition(":")[2]) for value in api_server.values("tls-sni-cert-key")):
        doubt = "unless --tls-sni-cert-key gives them another"
    for ranges in api_server.values("service-cluster-ip-range")[-1:]:
        with suppress(ValueError, IndexError):
            address = ip_network(ranges.partition(",")[0].strip(), strict=False)[1]
            yield from _check_name("by --service-cluster-ip-range, pods call", str(address), servers, doubt)


def _check_signer(client: str, authorities: Sequence[Cert], servers: list[Use], pool: Pool) -> Iterator[Finding]:
    for use in servers if authorities else ():
        for version in use.content.versions:
            line = pool.ancestors([version[0], *authorities])
            # PEM on one side and only a plan on the other may yet be the same CA.
            is_known = (
                not any(cert.problem for cert in line) and len({cert.is_planned for cert in line if not cert.twins}) < 2
            )
            if is_known and not _is_verified(version, authorities, pool):
                message = f"{client} does not verify {version[0]} as a server; give it the CA that signed that"
                yield about_use("serving-untrusted", use, message)


def _is_verified(chain: Sequence[Cert], authorities: Sequence[Cert], pool: Pool) -> bool:
    """Return whether a client that trusts these CAs accepts a server that presents this chain."""
    anchors = {form for cert in authorities for form in pool.forms(cert)}
    presented = {form for cert in chain for form in (cert, *cert.twins)}
    return bool(pool.chain(chain[0], anchors, "server auth", presented))


def _check_name(caller: str, host: str, servers: list[Use], doubt: str = "") -> Iterator[Finding]:
    """Of several servers, any may be the one at this host. With a `doubt`, the finding is a warning."""
    certs = [cert for use in servers for cert in use.content.heads]
    if certs and "$" not in host and not any(cert.serves(host) for cert in certs):
        message = f"{caller} {host}, which is not among the names and addresses of {certs[0]}; add it to them"
        # One with no name at all is likely to be a stand-in, which shows only who signed it.
        is_sure = certs[0].hosts and not doubt
        yield about_use("serving-name" if is_sure else "incomplete", servers[0], message + (doubt and f", {doubt}"))


def _host(url: str) -> str | None:
    found = re.match(r"https://(?:\[([^\]]+)\]|([^/:]+))", url.strip())
    return found and (found[1] or found[2])

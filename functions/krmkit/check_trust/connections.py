"""Whether the control plane's clients accept the servers that they call, by their signers and their names."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from ipaddress import ip_network

from krmkit.trust.certificates import Cert
from krmkit.trust.chains import Pool
from krmkit.trust.roles import API_SERVER, ETCD, Plane, Process, Role, Use

from .findings import Finding, about_use


def check_api_server(
    client: str, url: str, server_name: str | None, authorities: Sequence[Cert], plane: Plane, pool: Pool
) -> Iterator[Finding]:
    servers = [use for use in plane.used_as(Role.API_SERVING) if use.process]
    # By name, a client may be given another certificate.
    has_others = any(process.values("tls-sni-cert-key") for process in plane.processes if process.program == API_SERVER)
    if (host := _host(url)) and not has_others:
        yield from _check_signer(client, authorities, servers, pool)
        yield from _check_name(f"{client} calls", server_name or host, servers)


def check_etcd(api_server: Process, plane: Plane, pool: Pool) -> Iterator[Finding]:
    servers = [use for use in plane.used_as(Role.SERVING) if use.process and use.process.program == ETCD]
    hosts = [host for value in api_server.values("etcd-servers") for url in value.split(",") if (host := _host(url))]
    for use in plane.uses if hosts else ():
        if use.process is api_server and use.flag == "etcd-cafile":
            yield from _check_signer(f"--etcd-cafile, {use.file},", use.content.certs, servers, pool)
    for host in hosts:
        yield from _check_name("--etcd-servers calls", host, servers)


def check_pods(api_server: Process, plane: Plane) -> Iterator[Finding]:
    """Pods call the first address of the first service range."""
    servers = [use for use in plane.uses if use.process is api_server and use.role is Role.API_SERVING]
    for ranges in api_server.values("service-cluster-ip-range")[-1:]:
        with suppress(ValueError, IndexError):
            address = ip_network(ranges.partition(",")[0].strip(), strict=False)[1]
            yield from _check_name("by --service-cluster-ip-range, pods call", str(address), servers)


def _check_signer(client: str, authorities: Sequence[Cert], servers: list[Use], pool: Pool) -> Iterator[Finding]:
    anchors = {form for cert in authorities for form in pool.forms(cert)}
    for use in servers if anchors else ():
        for version in use.content.versions:
            line = pool.ancestors([version[0], *authorities])
            # PEM on one side and only a plan on the other may yet be the same CA.
            is_known = (
                not any(cert.problem for cert in line) and len({cert.is_planned for cert in line if not cert.twins}) < 2
            )
            presented = {form for cert in version for form in (cert, *cert.twins)}
            if is_known and not pool.chain(version[0], anchors, "server auth", presented):
                message = f"{client} does not verify {version[0]} as a server; give it the CA that signed that"
                yield about_use("serving-untrusted", use, message)


def _check_name(caller: str, host: str, servers: list[Use]) -> Iterator[Finding]:
    """Of several servers, any may be the one at this host."""
    certs = [cert for use in servers for cert in use.content.heads]
    if certs and "$" not in host and not any(cert.serves(host) for cert in certs):
        message = f"{caller} {host}, which is not among the names and addresses of {certs[0]}; add it to them"
        # One with no name at all is likely to be a stand-in, which shows only who signed it.
        yield about_use("serving-name" if certs[0].hosts else "incomplete", servers[0], message)


def _host(url: str) -> str | None:
    found = re.match(r"https://(?:\[([^\]]+)\]|([^/:]+))", url.strip())
    return found and (found[1] or found[2])

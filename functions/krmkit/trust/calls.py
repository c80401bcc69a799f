"""The TLS connections that a control plane's programs and pods make, as far as the list shows both ends."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from ipaddress import ip_network
from typing import NamedTuple

from krm_sdk import KrmError, View
from krmkit.model.cluster import Cluster
from krmkit.sops.data_keys import Unreadable

from .certificates import Cert, File
from .kubeconfigs import certificates_in, current_entry
from .programs import SNI, Program, programs
from .roles import API_SERVER, CONTROLLER_MANAGER, ETCD, Role, Use

_NAMES_AN_ADDRESS = re.compile(r"(^|,)\s*[\d.]+\s*(,|$)|[:$]")


class Call(NamedTuple):
    """A client, and the servers that it may reach."""

    client: str
    servers: list[Use]
    # The name that it expects, and the CAs that it trusts. Either is empty if it is not known.
    host: str = ""
    authorities: Sequence[Cert] = ()
    # Why the call may never be made.
    doubt: str = ""


def calls(cluster: Cluster) -> list[Call]:
    found: list[Call] = []
    for program in cluster.once(programs):
        for flag, file, document, folder in program.kubeconfigs():
            with suppress(Unreadable, KrmError):
                found += _to_api_server(program, flag, file, document, folder)
        found += [*_to_etcd(program), *_from_pods(program)] if program.is_api_server else []
    return found


def _to_api_server(program: Program, flag: str, file: File, kubeconfig: View, folder: str) -> Iterator[Call]:
    plane, store = program.plane, program.found.store
    entry = current_entry(kubeconfig, "clusters", "cluster")
    if not entry or entry.get_bool("insecure-skip-tls-verify"):
        return
    authorities: Sequence[Cert] = ()
    if data := entry.get_str("certificate-authority-data"):
        authorities = certificates_in(data, file, program.place_of(flag), store)
    elif path := entry.get_str("certificate-authority"):
        authorities = store.read(program.file(posixpath.join(folder, path))).certs
    master = program.process.values("master")[-1:] if flag == "kubeconfig" else []
    host = _host(master[0] if master else entry.get_str("server", default=""))
    # By name, a client may be given another certificate.
    if host and not any(process.values(SNI) for process in plane.processes if process.program == API_SERVER):
        servers = [use for use in plane.used_as(Role.API_SERVING) if use.process]
        client = f"{program.process.program}'s kubeconfig, {file},"
        yield Call(client, servers, entry.get_str("tls-server-name") or host, authorities)


def _to_etcd(program: Program) -> Iterator[Call]:
    """Yield the API server's calls to etcd. The list may lack some members, or hold an unrelated etcd."""
    process = program.process
    servers = [use for use in program.plane.used_as(Role.SERVING) if use.process and use.process.program == ETCD]
    urls = [("etcd-servers", url) for url in process.entries("etcd-servers")]
    for override in process.entries("etcd-servers-overrides"):
        urls += [("etcd-servers-overrides", url) for url in override.partition("#")[2].split(";")]
    # Given a CA, etcd's client takes an address with no scheme for a TLS one.
    scheme = "https://" if process.values("etcd-cafile") else ""
    flags = {host: flag for flag, url in urls if (host := _host(url if "://" in url else scheme + url))}
    called = [use for use in servers if any(cert.serves(host) for cert in use.content.heads for host in flags)]
    for use in program.uses if flags else ():
        if use.flag == "etcd-cafile":
            yield Call(f"--etcd-cafile, {use.file},", called or servers, authorities=use.content.certs)
    doubt = "unless that is a member which the list does not have" if called else ""
    yield from (Call(f"--{flag}", called or servers, host, doubt=doubt) for host, flag in flags.items())


def _from_pods(program: Program) -> Iterator[Call]:
    """Yield the pods' call to the API server, at the first address of the first service range."""
    managers = [process for process in program.plane.processes if process.program == CONTROLLER_MANAGER]
    doubt = ""
    if managers and not any(one.runs_controller("nodelifecycle", "node-lifecycle-controller") for one in managers):
        doubt = "unless this control plane has no nodes"
    # A client that calls an address sends no name, and gets the certificate listed for the server's own address.
    elif any(_NAMES_AN_ADDRESS.search(value.partition(":")[2]) for value in program.process.values(SNI)):
        doubt = f"unless --{SNI} gives it another"
    servers = [use for use in program.uses if use.role is Role.API_SERVING]
    for ranges in program.process.values("service-cluster-ip-range")[-1:]:
        with suppress(ValueError, IndexError):
            address = ip_network(ranges.partition(",")[0].strip(), strict=False)[1]
            yield Call("by --service-cluster-ip-range, a pod", servers, str(address), doubt=doubt)


def _host(url: str) -> str | None:
    found = re.match(r"https://(?:\[([^\]]+)\]|([^/:]+))", url.strip())
    return found and (found[1] or found[2])

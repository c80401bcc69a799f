"""The rules that keep the pods' bundle apart from every client."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date

from krmkit.trust.certificates import Cert, Usage
from krmkit.trust.roles import API_SERVER, CLIENT_BUNDLES, KEPT_APART, Plane, Role, Use

from .findings import Finding, about_use, chain_text, edges_of
from .requirements import check_requirements
from .shared_signers import Family, Forest, Tree
from .spec import Rule
from .survey import Survey

_OWN_SIGNER = "a separate self-signed signer"


def apply_rules(survey: Survey, valid_on: date | None) -> Iterator[Finding]:
    forest = Forest(survey.pool)
    nearby: dict[str, list[tuple[Cert, Use]]] = defaultdict(list)
    for cert, use in survey.kubeconfigs.items():
        nearby[use.file.namespace].append((cert, use))
    by_root: dict[Tree, list[_Rules]] = defaultdict(list)
    for plane in survey.planes:
        rules = _Rules(plane, forest)
        by_root[rules.pods.tree].append(rules)
        yield from rules.shared_authorities()
        yield from rules.clients()
        yield from rules.csr_signers()
        yield from rules.locked_out()
        yield from rules.private_keys()
        yield from rules.unresolved()
        yield from rules.not_judged(use for _, use in nearby[plane.namespace])
        yield from rules.api_server_settings()
        yield from check_requirements(plane, survey)
        if any(is_planned for _, is_planned in rules.pods.tree.by_name):
            for cert, use in nearby[plane.namespace]:
                yield from rules.pods.lookalikes(use, [cert])
        if valid_on:
            yield from rules.expiry(valid_on)
    for group in by_root.values():
        mounted = {cert for rules in group for use in rules.plane.used_as(Role.CLIENT) for cert in use.content.heads}
        yield from group[0].unmounted(mounted, survey.kubeconfigs)


class _Rules:
    """Each method yields one kind of finding about one control plane."""

    def __init__(self, plane: Plane, forest: Forest) -> None:
        self.plane = plane
        self.forest = forest
        self.pool = forest.pool
        self.pods = self.family(Role.PODS)

    def family(self, *roles: Role) -> Family:
        return Family(self.forest, self.plane.used_as(*roles))

    def shared_authorities(self) -> Iterator[Finding]:
        for use in self.plane.used_as(*CLIENT_BUNDLES):
            yield from self.pods.overlap("shared-ca", use, f"give its clients {_OWN_SIGNER}")
        for role, others in KEPT_APART.items():
            family = self.family(*others)
            rule: Rule = "front-proxy-overlap" if role is Role.FRONT_PROXY_TRUST else "etcd-overlap"
            harm = "act as any user" if role is Role.FRONT_PROXY_TRUST else "read and write all of etcd"
            for use in self.plane.used_as(role):
                yield from family.overlap(rule, use, f"a client of the latter may {harm}, so use separate signers")

    def clients(self) -> Iterator[Finding]:
        for use in self.plane.used_as(Role.CLIENT):
            for cert in use.content.heads:
                yield from list(self._verifies(cert, use)) or self.pods.lookalikes(use, [cert])

    def unmounted(self, mounted: set[Cert], kubeconfigs: dict[Cert, Use]) -> Iterator[Finding]:
        """Judge what no flag names: a kubeconfig's certificate is a client, and any other is only able to be one."""
        for cert in self.pods.tree.members:
            if cert in mounted:
                continue
            if cert in kubeconfigs:
                yield from self._verifies(cert, kubeconfigs[cert])
            elif not cert.can_sign and (chain := self.pool.chain(cert, self.pods.anchors, "client auth")):
                message = (
                    f"{cert} is not known to be used as a client, but allows it, and the pods' bundle verifies it; "
                    "limit its usages to server auth, or list it in spec.clientCertificates"
                )
                edges = edges_of(chain, self.pods.anchors[chain[-1]])
                yield Finding("allows-client", cert.file, message, cert.at, edges[:1])

    def _verifies(self, cert: Cert, use: Use) -> Iterator[Finding]:
        if chain := self.pool.chain(cert, self.pods.anchors, "client auth"):
            bundle = self.pods.anchors[chain[-1]]
            message = (
                f"the client certificate in {use.file} verifies against the pods' bundle, {bundle.file}, "
                f"by the chain {chain_text(chain)}; issue it from {_OWN_SIGNER}"
            )
            yield about_use("client-verifies", use, message, edges_of(chain, bundle))

    def csr_signers(self) -> Iterator[Finding]:
        trusted = self.family(Role.CLIENT_TRUST)
        for use in self.plane.used_as(Role.CSR_SIGNER):
            yield from self.pods.overlap("signer-chains", use, f"sign requests with {_OWN_SIGNER}")
            # What it signs is presented without a chain, so its own certificate must be an anchor.
            for cert in use.content.heads if trusted.is_known else ():
                if not cert.problem and not any(form in trusted.anchors for form in self.pool.forms(cert)):
                    message = f"the CSR signer {cert} is not in the client bundle, so nodes cannot log in; add it"
                    finding = about_use("signer-untrusted", use, message, [(cert, trusted.first.file)])
                    yield from list(trusted.lookalikes(use)) or [finding]

    def locked_out(self) -> Iterator[Finding]:
        families = {role: self.family(role) for role in (Role.PODS, *CLIENT_BUNDLES)}
        for use in self.plane.used_as(Role.CLIENT, Role.API_SERVING):
            is_client = use.role is Role.CLIENT
            role = use.meaning.logs_in_to if is_client else Role.PODS
            if role is None or not families[role].is_known:
                continue
            trusted = families[role]
            rule: Rule = "client-untrusted" if is_client else "serving-untrusted"
            usage: Usage = "client auth" if is_client else "server auth"
            for version in use.content.versions:
                cert, presented = version[0], {form for link in version for form in (link, *link.twins)}
                if self._has_unknown_ancestor(cert) or self.pool.chain(cert, trusted.anchors, usage, presented):
                    continue
                fix = "add its signer to the bundle, and any intermediate to its file"
                message = (
                    f"{use.role.value} {cert} does not verify against {role.value}, {trusted.first.file}; "
                    f"{fix if cert.allows(usage) else f'add {usage} to its usages'}"
                )
                finding = about_use(rule, use, message, [(cert, trusted.first.file)])
                yield from list(trusted.lookalikes(use, [cert])) or [finding]

    def private_keys(self) -> Iterator[Finding]:
        for use in self.plane.used_as(Role.PODS, *CLIENT_BUNDLES):
            if use.content.has_private_key:
                message = f"{use.file} is a published bundle, and holds a private key; remove the key and replace it"
                yield about_use("private-key", use, message)

    def unresolved(self) -> Iterator[Finding]:
        client_anchors = self.family(*CLIENT_BUNDLES).anchors
        trusted = {*self.pods.anchors, *client_anchors}
        for use in self.plane.uses:
            if not use.meaning.required:
                continue
            line = self.pool.ancestors(use.content.certs)
            for cert in line:
                if cert.problem:
                    yield Finding(
                        "unresolved", cert.file, f"{cert.file} {cert.problem}", cert.at or use.at, flags=(use.flag,)
                    )
            top = self.pool.loose_end(line)
            # An issuer that is out of sight may be an intermediate that joins the two sides.
            is_pods = use.role is Role.PODS
            if top and (use.role in (*CLIENT_BUNDLES, Role.CSR_SIGNER) or (is_pods and client_anchors)):
                other = "a client bundle" if is_pods else Role.PODS.value
                message = (
                    f"a chain of {use.role.value}, {use.file}, ends at {top}, whose issuer is not in the "
                    f"list and may descend from {other}; add the issuer's certificate to the list"
                )
                yield about_use("unresolved", use, message)
            elif top and use.role is Role.CLIENT and trusted.isdisjoint(line):
                message = (
                    f"the issuer of {top} is not in the list, so it was judged without a chain; add its certificate"
                )
                yield about_use("unknown-issuer", use, message)

    def not_judged(self, kubeconfigs: Iterable[Use]) -> Iterator[Finding]:
        """Clients beside the control plane. With separate bundles, one that the root signed cannot log in."""
        uses = [*self.plane.used_as(Role.CLIENT), *kubeconfigs]
        required = {use.file for use in uses if use.meaning.required}
        for use in uses:
            for cert in self.pool.ancestors(use.content.certs) if use.file not in required else ():
                if cert.problem:
                    message = f"a client beside the control plane was not judged: {cert.file} {cert.problem}"
                    yield Finding("not-judged", cert.file, message, cert.at or use.at, flags=(use.flag,))

    def api_server_settings(self) -> Iterator[Finding]:
        # Only the spec's references have content and no process.
        named = {use.role for use in self.plane.uses if use.process is None and use.content.at}
        is_named = any(use.role is Role.CLIENT_TRUST and use.process is None for use in self.plane.uses)
        if not self.plane.runs(API_SERVER) and named.isdisjoint((Role.CLIENT, Role.CLIENT_TRUST)):
            for process in [process for process in self.plane.processes if process.program][:1]:
                message = "found no kube-apiserver, so the client bundle is unknown; add it, or give spec.clientBundles"
                yield Finding("unresolved", process.owner, message, process.item.location)
        for process in self.plane.processes:
            if process.program != API_SERVER:
                continue
            given = {setting.name for setting in process.settings if setting.value}
            at = (process.container or process.item).location
            if "client-ca-file" not in given and not is_named:
                message = "found no --client-ca-file, so its clients are unknown; give spec.clientBundles"
                yield Finding("unresolved", process.owner, message, at)
            if "requestheader-client-ca-file" in given and "requestheader-allowed-names" not in given:
                message = (
                    "any client of the front proxy's bundle can act as any user; set --requestheader-allowed-names"
                )
                yield Finding("no-allowed-names", process.owner, message, at)

    def expiry(self, day: date) -> Iterator[Finding]:
        for use in self.plane.used_as(*Role):
            for cert in use.content.certs:
                if cert.x509 is not None:
                    first, last = cert.x509.not_valid_before_utc.date(), cert.x509.not_valid_after_utc.date()
                    if not first <= day < last:
                        message = f"{cert} is valid from {first} until {last}, so not throughout {day}; renew it"
                        yield about_use("expiry", use, message)

    def _has_unknown_ancestor(self, cert: Cert) -> bool:
        return any(ancestor.problem for ancestor in self.pool.ancestors([cert]))

"""Decides which bundle serves which flag, and what each bundle holds."""

from collections import defaultdict
from typing import NamedTuple

from krm_sdk import KubeObject, Results
from krmkit.steps.engine.step import Step
from krmkit.trust.certificates import Cert, File
from krmkit.trust.roles import CLIENT_BUNDLES, KEPT_APART, Role, Use

from .pki import Pki
from .spec import Signer, Spec

FIELDS = {
    Role.CLIENT_TRUST: "client",
    Role.FRONT_PROXY_TRUST: "frontProxy",
    Role.ETCD_TRUST: "etcd",
    Role.ETCD_PEER_TRUST: "etcdPeer",
}
_USUAL_CLIENT_BUNDLE = "client-ca"
_IMPLIED_SIGNER = "csr"

# A Secret's key, or PEM.
Source = File | str


class Plan(NamedTuple):
    signers: list[Signer]
    moves: dict[KubeObject, Signer]
    roles: dict[Role, str]
    # The flags to point at a bundle, and those to point at the signer of requests.
    bundle_uses: list[Use]
    signer_uses: list[Use]
    # What each bundle holds besides its signers.
    kept: dict[str, list[Source]]

    @property
    def request_signer(self) -> Signer | None:
        return next((signer for signer in self.signers if signer.signs_requests), None)

    def changing(self, pki: Pki) -> set[File]:
        """Return the `ca.crt` of each moving Secret, which cert-manager rewrites with the certificate."""
        return {pki.store.plans[item].file._replace(key="ca.crt") for item in self.moves}

    def namespaces(self, pki: Pki) -> list[str]:
        """Return the namespaces that get the bundles: the control plane's, or else the clients'."""
        items = [use.process.item for use in self.bundle_uses if use.process] or list(self.moves)
        return sorted({item.namespace for item in items} - {""}) or [pki.root.namespace]


def make_plan(results: Results, pki: Pki, moves: dict[KubeObject, Signer], spec: Spec, step: Step) -> Plan:
    roles = _assign_roles(results, pki, moves, spec, step)
    affected = [use for use in pki.plane.uses if pki.is_rooted(use) or pki.is_moved(use)]
    bundle_uses = [use for use in affected if use.role in roles]
    signer_uses = [use for use in affected if use.role is Role.CSR_SIGNER]
    signers = list(spec.signers)
    if signer_uses and Role.CLIENT_TRUST in roles and not any(signer.signs_requests for signer in signers):
        if any(signer.name == _IMPLIED_SIGNER for signer in signers):
            results.error("the root signs clients' CSRs; set signsRequests on one signer", step.at("signers"))
        # A signer of its own, since the controller manager gets its key.
        signers.append(Signer(_IMPLIED_SIGNER, [roles[Role.CLIENT_TRUST]], signs_requests=True))
    names = dict.fromkeys(name for signer in signers for name in signer.bundles)
    kept = {
        name: _kept(results, pki, name, [use for use in bundle_uses if roles[use.role] == name], spec, step)
        for name in names
    }
    return Plan(signers, moves, roles, bundle_uses, signer_uses, kept)


def _assign_roles(
    results: Results, pki: Pki, moves: dict[KubeObject, Signer], spec: Spec, step: Step
) -> dict[Role, str]:
    members: dict[str, set[str]] = defaultdict(set)
    for signer in spec.signers:
        for bundle in signer.bundles:
            members[bundle].add(signer.name)
    signer_of = {pki.store.plans[item]: signer.name for item, signer in moves.items()}
    needed: dict[Role | None, set[str]] = defaultdict(set)
    for use in pki.plane.used_as(Role.CLIENT):
        needed[use.meaning.logs_in_to] |= {signer_of[cert] for cert in use.content.heads if cert in signer_of}
    needed[Role.CLIENT_TRUST] |= {signer.name for signer in spec.signers if signer.signs_requests}
    special = {name for role in KEPT_APART for name in needed[role]}
    given = (spec.roles.client, spec.roles.front_proxy, spec.roles.etcd, spec.roles.etcd_peer)

    roles = {}
    for role, chosen in zip(CLIENT_BUNDLES, given, strict=True):
        fitting = [name for name, signers in members.items() if needed[role] <= signers]
        if role is Role.CLIENT_TRUST and not needed[role]:
            # Clients outside the list, such as administrators, are the API server's.
            fitting = [name for name in fitting if special.isdisjoint(members[name]) and name not in given[1:]]
        is_wanted = bool(pki.plane.used_as(role)) and bool(needed[role] or (role is Role.CLIENT_TRUST and fitting))
        if chosen is None and not is_wanted:
            continue
        if chosen is None and role is Role.CLIENT_TRUST and _USUAL_CLIENT_BUNDLE in fitting:
            chosen = _USUAL_CLIENT_BUNDLE
        candidates = fitting if chosen is None else [name for name in fitting if name == chosen]
        if len(candidates) == 1:
            roles[role] = candidates[0]
            continue
        signers = ", ".join(sorted(needed[role])) or "a signer"
        problem = (
            f"{role.value} could be any of {', '.join(candidates)}; name one here"
            if candidates
            else f"{role.value} must hold {signers}, and {f'{chosen} does not' if chosen else 'no bundle does'}; "
            "correct the signers' bundles"
        )
        results.error(problem, step.at("roles", FIELDS[role]))
    for role, others in KEPT_APART.items():
        for other in others:
            if role in roles and other in roles and (both := members[roles[role]] & members[roles[other]]):
                results.error(
                    f"{role.value} and {other.value} would both hold {', '.join(sorted(both))}, so a client of one "
                    "would have the powers of the other; give each a signer and a bundle of its own",
                    step.at("signers"),
                )
    return roles


def _kept(results: Results, pki: Pki, name: str, uses: list[Use], spec: Spec, step: Step) -> list[Source]:
    """Return exactly the CAs that a bundle trusted before: the root for an intermediate would let more clients in."""
    earlier = [item for item in pki.store.named("Bundle", None, name) if step.owns(item)]
    contents = [use.content for use in uses] or [pki.store.bundle_content(item) for item in earlier]
    choices = []
    for number, content in enumerate(contents):
        certs = [cert for cert in content.certs if cert not in pki.own_signers]
        certs = [cert for cert in certs if spec.phase != "split" or cert not in pki.under_root]
        at = uses[number].at if uses else content.at
        sources = set()
        for cert in certs:
            source = _source(cert, pki)
            if isinstance(source, File) and (source.kind, source.namespace) != ("Secret", pki.root.namespace):
                problem = cert.problem or f"is outside {pki.root.namespace}, where trust-manager reads"
                advice = cert.advice or "move it there"
                results.error(f"the new bundle must keep trusting {cert.file}, which {problem}; {advice}", at)
            sources.add(source)
        choices.append(sorted(sources, key=lambda source: (isinstance(source, str), str(source))))
        if choices[-1] != choices[0]:
            results.error(
                f"this flag and {uses[0].at} trust different CAs, so {name} cannot replace both; make them agree", at
            )
    return choices[0] if choices else [] if spec.phase == "split" else [pki.root]


def _source(cert: Cert, pki: Pki) -> Source:
    """Name the certificate by its Secret where it has one, so that the bundle follows a renewal."""
    if cert.x509 is None:
        return cert.file
    if cert.twins:
        return cert.twins[0].file
    if cert in pki.store.read(pki.root).heads:
        return pki.root
    from krmkit.trust.pem import write

    return write(cert)

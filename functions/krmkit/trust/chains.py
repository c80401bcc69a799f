"""Who signed whom, and whether Go's verifier, and so an API server, would build a chain."""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cached_property
from itertools import chain as joined

from .certificates import Cert, Usage


class Pool:
    """Every known certificate. Each signature is checked once, and expiry is ignored."""

    def __init__(self, certs: Iterable[Cert]) -> None:
        self.certs = list(certs)
        # Re-issued and cross-signed certificates are one authority: the same subject and key.
        self._authorities: dict[tuple[object, object], list[Cert]] = defaultdict(list)
        # One certificate for each key under a subject, and under a subject with a hint.
        self._candidates: dict[tuple[object, ...], dict[object, Cert]] = defaultdict(dict)
        self._signers: dict[Cert, Sequence[Cert]] = {}
        for cert in self.certs:
            self._authorities[cert.subject, cert.key].append(cert)
            if cert.x509 is not None:
                for hint in (cert.key_id or None, cert.file.namespace, None):
                    self._candidates[cert.subject, hint].setdefault(cert.key, cert)

    def forms(self, cert: Cert) -> list[Cert]:
        """Return the certificates that can stand for this one as a signer, itself included."""
        alike = (self._authorities.get((version.subject, version.key), [version]) for version in (cert, *cert.twins))
        same = list(joined.from_iterable(alike))
        return list(dict.fromkeys([cert, *same, *(twin for version in same for twin in version.twins)]))

    def signers(self, cert: Cert) -> Sequence[Cert]:
        if cert not in self._signers:
            direct = cert.issuers if cert.x509 is None else self._by_signature(cert)
            self._signers[cert] = list(dict.fromkeys(form for signer in direct for form in self.forms(signer)))
        return self._signers[cert]

    def _by_signature(self, cert: Cert) -> list[Cert]:
        from .pem import is_signed_by

        # Key IDs only order the search, as in Go; a fleet's CAs can all have one name.
        hints = (cert.issuer_key_id, cert.file.namespace, None)
        groups = (self._candidates.get((cert.issuer, hint), {}).values() for hint in hints)
        tried, possible = set(), []
        for candidate in joined([cert] if cert.issuer == cert.subject else [], joined.from_iterable(groups)):
            if candidate.key not in tried:
                tried.add(candidate.key)
                verdict = is_signed_by(cert, candidate)
                if verdict:
                    return [candidate]
                if verdict is None:
                    possible.append(candidate)
        return possible

    def first_without_issuer(self, line: Sequence[Cert]) -> Cert | None:
        """Return a certificate whose issuer is not known, or else one in a loop that reaches no root."""
        orphans = (cert for cert in line if not cert.problem and not self.signers(cert))
        return next(joined(orphans, (cert for cert in line if cert not in self._grounded)), None)

    def chain(
        self, cert: Cert, anchors: Container[Cert], usage: Usage, through: Container[Cert] | None = None
    ) -> list[Cert] | None:
        """Return the shortest valid chain up to an anchor. `through` limits the intermediates."""

        def may_follow(signer: Cert, intermediates: int) -> bool:
            return (
                signer.can_sign
                and signer.allows(usage)
                and (signer.path_length is None or intermediates <= signer.path_length)
                and (signer in anchors or (signer.is_ca and (through is None or signer in through)))
            )

        return self._search([cert], anchors, may_follow) if cert.allows(usage) else None

    def lineage(self, cert: Cert, anchors: Container[Cert]) -> list[Cert] | None:
        """Return a chain of signatures from any form of the certificate to an anchor, ignoring constraints."""
        return self._search(self.forms(cert), anchors, lambda *_: True)

    def _search(
        self, starts: list[Cert], anchors: Container[Cert], may_follow: Callable[[Cert, int], bool]
    ) -> list[Cert] | None:
        below: dict[Cert, Cert | None] = dict.fromkeys(starts)
        queue = deque((start, 0) for start in starts)
        while queue:
            cert, depth = queue.popleft()
            if cert in anchors:
                path = [cert]
                while (lower := below[path[-1]]) is not None:
                    path.append(lower)
                return path[::-1]
            for signer in self.signers(cert):
                if signer not in below and may_follow(signer, depth):
                    below[signer] = cert
                    queue.append((signer, depth + 1))
        return None

    def ancestors(self, certs: Iterable[Cert]) -> list[Cert]:
        """Return these certificates and all their signers, up to the roots."""
        return _closure(certs, self.signers)

    def descendants(self, certs: Iterable[Cert], *, for_clients: bool = False) -> list[Cert]:
        """Return these certificates and all below them, with each CA's other forms. A re-issued leaf joins nothing.

        `for_clients` stops at a CA whose PEM forbids client auth, since no client can log in through that CA.
        """

        def below(signer: Cert) -> Iterable[Cert]:
            yield from self.forms(signer) if signer.can_sign else ()
            yield from (cert for cert in self._signed.get(signer, ()) if not (for_clients and _is_for_servers(cert)))

        return _closure(certs, below)

    @cached_property
    def _grounded(self) -> set[Cert]:
        return set(self.descendants(cert for cert in self.certs if cert.problem or cert in self.signers(cert)))

    @cached_property
    def _signed(self) -> dict[Cert, list[Cert]]:
        signed = defaultdict(list)
        for cert in self.certs:
            for signer in self.signers(cert):
                signed[signer].append(cert)
        return signed


def _is_for_servers(cert: Cert) -> bool:
    return cert.is_ca and cert.x509 is not None and not cert.allows("client auth")


def _closure(certs: Iterable[Cert], neighbours: Callable[[Cert], Iterable[Cert]]) -> list[Cert]:
    found = list(dict.fromkeys(certs))
    seen = set(found)
    for cert in found:
        for other in neighbours(cert):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found

"""Whether two bundles have a signer in common."""

from collections.abc import Iterable, Iterator

from krmkit.trust.certificates import Cert
from krmkit.trust.chains import Pool
from krmkit.trust.roles import Use

from .findings import Edge, Finding, about_use, chain_text, edges_of
from .spec import Rule


class Tree:
    """Some anchors, and all that descends from them."""

    def __init__(self, pool: Pool, anchors: Iterable[Cert], *, for_clients: bool) -> None:
        self.members = dict.fromkeys(pool.descendants(anchors, for_clients=for_clients))
        self.by_name = {(cert.name, cert.is_planned): cert for cert in self.members if _has_one_form(cert)}
        self._meetings: dict[Tree, Cert | None] = {}

    def meeting(self, other: "Tree") -> Cert | None:
        """The highest certificate that both have."""
        if other not in self._meetings:
            small, large = sorted((other.members, self.members), key=len)
            self._meetings[other] = next((cert for cert in small if cert in large), None)
        return self._meetings[other]


class Forest:
    """Builds each tree once, since a fleet's control planes can share a root."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._trees: dict[tuple[tuple[Cert, ...], bool], Tree] = {}

    def tree(self, anchors: Iterable[Cert], *, for_clients: bool = False) -> Tree:
        key = tuple(anchors), for_clients
        if key not in self._trees:
            self._trees[key] = Tree(self.pool, key[0], for_clients=for_clients)
        return self._trees[key]


class Family:
    """The bundles of one role, taken together."""

    def __init__(self, forest: Forest, bundles: list[Use]) -> None:
        self._forest = forest
        self.anchors = {cert: use for use in reversed(bundles) for cert in use.content.certs}
        self.tree = forest.tree(self.anchors)
        self._keys = {cert.key: cert for cert in self.anchors}
        # A bundle that is not known in full may accept anyone.
        self.is_known = bool(self.anchors) and not any(cert.problem for cert in self.anchors)

    @property
    def first(self) -> Use:
        return next(iter(self.anchors.values()))

    def overlap(self, rule: Rule, use: Use, fix: str) -> Iterator[Finding]:
        certs = use.content.certs
        if same := next((cert for cert in certs if cert.key in self._keys), None):
            anchor = self._keys[same.key]
            other = self.anchors[anchor]
            how = f"both hold {same}" if same is anchor else f"{same} has the key of {anchor}"
            how = "they are the same file" if other.file == use.file else how
            edges: list[Edge] = [(same, use.file), (anchor, other.file)]
        elif shared := self.tree.meeting(self._forest.tree(certs, for_clients=True)):
            # One descends from the other, or a third CA is cross-signed by both.
            ours = self._forest.pool.lineage(shared, set(certs)) or [shared]
            theirs = self._forest.pool.lineage(shared, self.anchors) or [shared]
            other = self.anchors.get(theirs[-1]) or self.first
            chains = [chain_text(chain) for chain in (theirs, ours) if len(chain) > 1] or [str(shared)]
            how = f"they are joined by the chain {' and by '.join(chains)}"
            edges = [*edges_of(ours, use), *edges_of(theirs, other)]
        else:
            yield from self.lookalikes(use)
            return
        theirs_named = f"{other.file} (--{other.flag})" if other.flag else other.file
        message = f"{use.role.value}, {use.file}, is not separate from {other.role.value}, {theirs_named}: {how}; {fix}"
        yield Finding(rule, use.file, message, use.at, edges, (use.flag,))

    def lookalikes(self, use: Use, certs: Iterable[Cert] | None = None) -> Iterator[Finding]:
        """PEM may be what a Certificate was issued as. Only different names prove that it is not."""
        pool = self._forest.pool
        for cert in pool.ancestors(use.content.certs if certs is None else certs):
            names = [cert.name] if _has_one_form(cert) and cert not in self.tree.members else []
            names += [cert.issuer_name] if cert.x509 is not None and not pool.signers(cert) else []
            for name in names:
                if other := self.tree.by_name.get((name, not cert.is_planned)):
                    message = (
                        f"cannot tell whether {cert} is, or comes from, {other}: the CA's name is the same, and only "
                        f"one is PEM; add {(cert if cert.is_planned else other).file} to the list, as local config"
                    )
                    yield about_use("unresolved", use, message)


def _has_one_form(cert: Cert) -> bool:
    """A CA that is only PEM or only planned. With both, signatures decide."""
    return cert.can_sign and not cert.problem and not cert.twins

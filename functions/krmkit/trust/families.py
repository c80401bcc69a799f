"""Groups a control plane's bundles with all that they sign, and finds where two such families meet."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding

from .certificates import Cert, Usage
from .chains import Pool
from .control_planes import ControlPlanes, Edge, control_planes
from .roles import Plane, Role, Use

OWN_SIGNER = "a separate self-signed signer"


class Tree:
    """Some anchors, and all that descends from them."""

    def __init__(self, pool: Pool, anchors: Iterable[Cert], *, for_clients: bool) -> None:
        self.members = dict.fromkeys(pool.descendants(anchors, for_clients=for_clients))
        self.by_name = {(cert.name, cert.is_planned): cert for cert in self.members if _has_one_form(cert)}
        self._meetings: dict[Tree, Cert | None] = {}

    def meeting(self, other: "Tree") -> Cert | None:
        """Return the highest certificate that both trees have."""
        if other not in self._meetings:
            small, large = sorted((other.members, self.members), key=len)
            self._meetings[other] = next((cert for cert in small if cert in large), None)
        return self._meetings[other]


class Forest:
    """Builds each tree once, since a fleet's control planes can share a root."""

    def __init__(self, cluster: Cluster) -> None:
        self.found: ControlPlanes = cluster.once(control_planes)
        self.pool = self.found.pool
        self._trees: dict[tuple[tuple[Cert, ...], bool], Tree] = {}

    def family(self, plane: Plane, *roles: Role) -> "Family":
        return Family(self, plane.used_as(*roles))

    def unmounted(self) -> Iterator[tuple["Family", Cert]]:
        """Yield each certificate that descends from a pods' bundle and that no flag names as a client."""
        by_root: dict[Tree, list[Plane]] = {}
        for plane in self.found.planes:
            by_root.setdefault(self.family(plane, Role.PODS).tree, []).append(plane)
        for tree, planes in by_root.items():
            mounted = {cert for plane in planes for use in plane.used_as(Role.CLIENT) for cert in use.content.heads}
            pods = self.family(planes[0], Role.PODS)
            yield from ((pods, cert) for cert in tree.members if cert not in mounted)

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

    def overlap(self, use: Use, advice: str) -> Iterator[Finding]:
        """Yield a finding if this file shares a key or a chain with the family."""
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
        problem = f"{use.role.value}, {use.file}, is not separate from {other.role.value}, {theirs_named}: {how}"
        yield self._forest.found.about_file(use.file, problem, advice, use.at, use.flag, edges)

    def refusals(self, use: Use, usage: Usage) -> Iterator[Finding]:
        """Yield a finding for each certificate of this file that the family, known in full, does not accept."""
        pool = self._forest.pool
        for version in use.content.versions if self.is_known else ():
            cert, presented = version[0], {form for link in version for form in (link, *link.twins)}
            if any(link.problem for link in pool.ancestors([cert])) or pool.chain(cert, self.anchors, usage, presented):
                continue
            bundle = self.first
            problem = f"{use.role.value} {cert} does not verify against {bundle.role.value}, {bundle.file}"
            advice = "add its signer to the bundle, and any intermediate to its file"
            advice = advice if cert.allows(usage) else f"add {usage} to its usages"
            finding = self._forest.found.about(use, problem, advice, [(cert, bundle.file)])
            yield from list(self.lookalikes(use, [cert])) or [finding]

    def lookalikes(self, use: Use, certs: Iterable[Cert] | None = None) -> Iterator[Finding]:
        """Yield `access/unresolved` where PEM may be what one of the family's Certificates was issued as."""
        pool = self._forest.pool
        for cert in pool.ancestors(use.content.certs if certs is None else certs):
            names = [cert.name] if _has_one_form(cert) and cert not in self.tree.members else []
            names += [cert.issuer_name] if cert.x509 is not None and not pool.signers(cert) else []
            for name in names:
                if other := self.tree.by_name.get((name, not cert.is_planned)):
                    problem = f"cannot tell whether {cert} is, or comes from, {other}"
                    problem += ": the CA's name is the same, and only one is PEM"
                    advice = f"add {(cert if cert.is_planned else other).file} to the list, as local config"
                    yield replace(self._forest.found.about(use, problem, advice), rule="access/unresolved")


def chain_text(chain: Iterable[Cert]) -> str:
    return " <- ".join(map(str, chain))


def edges_of(chain: Sequence[Cert], bundle: Use) -> list[Edge]:
    return [*pairwise(chain), (chain[-1], bundle.file)]


def _has_one_form(cert: Cert) -> bool:
    """Return whether a CA is only PEM or only planned. With both forms, signatures decide."""
    return cert.can_sign and not cert.problem and not cert.twins

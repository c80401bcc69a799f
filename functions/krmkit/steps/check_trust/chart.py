"""Draws signers, certificates and bundles as Mermaid."""

from collections import defaultdict

from krmkit.mermaid import label
from krmkit.rules.runner import Outcome
from krmkit.trust.certificates import Cert, File
from krmkit.trust.control_planes import ControlPlanes, Edge
from krmkit.trust.roles import CLIENT_BUNDLES, Role

_ERROR, _TOLERATED = "stroke:#d1242f,stroke-width:3px", "stroke:#bf8700,stroke-width:2px"


def draw(found: ControlPlanes, outcome: Outcome) -> str:
    roles: dict[Cert | File, dict[str, None]] = defaultdict(dict)
    edges: dict[Edge, str] = {}
    certs: list[Cert] = []
    for use in (use for plane in found.planes for use in plane.uses if use.meaning.required):
        if use.role in (Role.PODS, *CLIENT_BUNDLES):
            roles[use.file][use.role.value] = None
            edges |= {(cert, use.file): "is in" for cert in use.content.certs}
            certs += use.content.certs
        else:
            for cert in use.content.heads:
                roles[cert][use.role.value.removeprefix("the ")] = None
                certs.append(cert)
    marks: dict[Edge, dict[str, bool]] = defaultdict(dict)
    for finding, excuse in (*((finding, None) for finding in outcome.findings), *outcome.excused):
        name = finding.rule.partition("/")[2] + (" (exempt)" if excuse else "")
        for edge in finding.related:
            marks[edge][name] = not excuse and finding.severity == "error"
            certs.append(edge[0])
    for cert in found.pool.ancestors(certs):
        roles.setdefault(cert, {})
        edges |= {(cert, signer): "signed by" for signer in found.pool.signers(cert) if signer is not cert}
    for edge, rules in marks.items():
        is_absence = any("untrusted" in rule for rule in rules)
        edges.setdefault(edge, "is not trusted by" if is_absence else "is in")

    ids = {node: f"n{number}" for number, node in enumerate(dict.fromkeys([*roles, *(end for _, end in edges)]))}
    lines = ["flowchart LR", *(f"  {name}{_shape(node, list(roles[node]))}" for node, name in ids.items())]
    styles = []
    for number, (edge, verb) in enumerate(edges.items()):
        rules = marks.get(edge, {})
        text = label("\n".join([verb, *rules]))
        lines.append(f"  {ids[edge[0]]} {'==>' if rules else '-->'}|{text}| {ids[edge[1]]}")
        if rules:
            styles.append(f"  linkStyle {number} {_ERROR if any(rules.values()) else _TOLERATED}")
    return "\n".join([*lines, *styles, ""])


def _shape(node: Cert | File, roles: list[str]) -> str:
    """A bundle is a cylinder, a signer a hexagon, and any other certificate a box."""
    is_unknown = isinstance(node, Cert) and node.problem
    text = label("\n".join(filter(None, [str(node), *roles, "unresolved" if is_unknown else ""])))
    if isinstance(node, File):
        return f"[({text})]"
    return "{{" + text + "}}" if node.can_sign and not is_unknown else f"[{text}]"

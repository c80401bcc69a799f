"""The inventory as aligned tables, as Markdown and as JSON."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from krm_sdk import Location
from krmkit.model.gap import Gap
from krmkit.networks.distinct import Use
from krmkit.quoting import escaped

from .. import markdown
from ..check_text import gap_lines
from ..json_output import as_json_text, not_covered
from .administrators import Administrator
from .keys import EncryptedFile
from .networks import Networks

_CAVEAT = (
    "Client certificates, a cloud's IAM and bindings that were made by hand are in no repository, and are not listed."
)


class ClusterInventory(NamedTuple):
    name: str
    networks: Networks
    administrators: list[Administrator]
    secrets: list[EncryptedFile]


class Inventory(NamedTuple):
    clusters: list[ClusterInventory]
    overlaps: list[list[Use]]
    # The encrypted files that no cluster's build reads.
    other_secrets: list[EncryptedFile]
    gaps: list[Gap]


class _Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def as_text(inventory: Inventory) -> str:
    lines = []
    for heading, tables in _sections(inventory):
        lines += [" ".join(filter(None, heading)), ""]
        for title, header, rows in tables:
            lines += [f"  {title}", *(f"    {line}" for line in _aligned(header, rows)), ""]
    lines += [*gap_lines(inventory.gaps, names_clusters=len(inventory.clusters) > 1), _CAVEAT]
    return "".join(f"{escaped(line)}\n" for line in lines)


def as_markdown(inventory: Inventory) -> str:
    lines = []
    for (heading, name), tables in _sections(inventory):
        lines += [f"## {heading} {markdown.code(name)}".rstrip(), ""]
        for title, header, rows in tables:
            cells = [list(map(markdown.code, row)) for row in rows]
            lines += [f"### {title}", "", *(markdown.table(header, cells) if rows else ["None found."]), ""]
    if inventory.gaps:
        whys = ("; ".join(filter(None, [gap.why, gap.advice])) for gap in inventory.gaps)
        places = (map(markdown.code, (gap.cluster, gap.subject)) for gap in inventory.gaps)
        gaps = [[*place, markdown.text(why)] for place, why in zip(places, whys, strict=True)]
        lines += ["## Not covered", "", *markdown.table(["Cluster", "What", "Why"], gaps), ""]
    return "".join(f"{line}\n" for line in [*lines, _CAVEAT])


def as_json(inventory: Inventory) -> str:
    overlaps = [
        [{"cluster": use.cluster, "purpose": use.purpose, "range": str(use.network)} for use in group]
        for group in inventory.overlaps
    ]
    return as_json_text(
        {
            "clusters": list(map(_cluster_json, inventory.clusters)),
            "overlaps": overlaps,
            "otherSecrets": list(map(_file_json, inventory.other_secrets)),
            "notCovered": not_covered(inventory.gaps),
        }
    )


def _cluster_json(cluster: ClusterInventory) -> dict[str, object]:
    ranges = cluster.networks.ranges
    return {
        "name": cluster.name,
        "networks": {key: list(map(str, found)) for key, found in ranges.items() if found or key != "nodes"},
        "ranges": [
            {"purpose": purpose, "range": str(cidr), "isDefault": cidr.is_default, **_place_json(cidr.location)}
            for purpose, found in ranges.items()
            for cidr in found
        ],
        "administrators": [
            {"kind": one.kind, "name": one.name, "accountNamespace": one.account_namespace or None}
            | {"issuer": one.issuers[0] if len(one.issuers) == 1 else None, "role": one.role}
            | {"namespace": one.namespace or None, "powers": one.powers, "binding": one.binding}
            | {"step": one.step or None, **_place_json(one.at)}
            for one in cluster.administrators
        ],
        "secrets": list(map(_file_json, cluster.secrets)),
    }


def _place_json(at: Location) -> dict[str, object]:
    return {"file": at.file or None, "line": at.line}


def _file_json(file: EncryptedFile) -> dict[str, object]:
    needed = {"groupsNeeded": file.groups_needed} if file.groups_needed > 1 else {}
    return {"file": file.path, "recipients": file.recipients, **needed}


def _sections(inventory: Inventory) -> Iterator[tuple[tuple[str, str], list[_Table]]]:
    """Yield each heading, as our words and a cluster's name, with its tables."""
    for cluster in inventory.clusters:
        tables = [_networks(cluster.networks), _administrators(cluster.administrators), _keys(cluster.secrets)]
        yield ("Cluster", cluster.name), tables
    if inventory.overlaps:
        rows = [
            (str(group[0].network), use.cluster, use.purpose, str(use.network))
            for group in inventory.overlaps
            for use in group
        ]
        yield ("Between clusters", ""), [_Table("Overlaps", ("Within", "Cluster", "For", "Range"), rows)]
    if inventory.other_secrets:
        yield ("Files that no cluster's build reads", ""), [_keys(inventory.other_secrets)]


def _networks(networks: Networks) -> _Table:
    rows = [
        (
            purpose,
            str(cidr),
            f"the tool's default, for {cidr.location.file}" if cidr.is_default else _place(cidr.location),
        )
        for purpose, ranges in networks.ranges.items()
        for cidr in ranges
    ]
    return _Table("Networks", ("For", "Range", "Stated in"), rows)


def _administrators(administrators: list[Administrator]) -> _Table:
    rows = [
        (
            one.kind,
            "/".join(filter(None, [one.account_namespace, one.name])),
            " or ".join(one.issuers),
            one.role if one.role in ("cluster-admin", "admin") else f"{one.role} ({', '.join(one.powers)})",
            one.namespace or "(all)",
            one.binding + (f" by {one.step}" if one.step else ""),
            _place(one.at),
        )
        for one in administrators
    ]
    return _Table("Administrators", ("Kind", "Subject", "Issuer", "Role", "Namespace", "Binding", "Stated in"), rows)


def _keys(files: list[EncryptedFile]) -> _Table:
    rows = sorted(
        (recipient, file.path + f" (takes {file.groups_needed} key groups)" * (file.groups_needed > 1))
        for file in files
        for recipient in file.recipients
    )
    return _Table("Key holders", ("Recipient", "Opens"), rows)


def _place(at: Location) -> str:
    return at.file + (f":{at.line}" if at.line else "")


def _aligned(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    if not rows:
        return ["none found"]
    cells = [[escaped(cell) or "-" for cell in row] for row in (list(map(str.upper, header)), *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


FORMATS: dict[str, Callable[[Inventory], str]] = {"text": as_text, "markdown": as_markdown, "json": as_json}

"""Corrects the advice for a wrong value that other clusters take from the same line."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from krmkit.load.source_fields import ParsedFiles
from krmkit.load.trace import trace
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding
from krmkit.wording import listing


def with_shared_advice(findings: list[Finding], clusters: Sequence[Cluster], files: ParsedFiles) -> list[Finding]:
    """Return the findings, with other advice where an edit would not suit every cluster that shares the line."""
    wanted = {(one.cluster, one.at.file, one.at.line, one.at.field): one.edit.shown for one in findings if one.edit}

    def advised(found: Finding) -> Finding:
        if found.edit is None:
            return found
        place = found.at.file, found.at.line, found.at.field
        others = [one for one in _sharing(found, clusters, files) if wanted.get((one.name, *place)) != found.edit.shown]
        if not others:
            return found
        names = listing(sorted({found.cluster, *(one.name for one in others)}), 10)
        need = "need" if any("networks" in one.checked for one in others) else "may need"
        why = f"the clusters {names} share {found.at.file} but {need} different values"
        return replace(found, advice=f"use a patch or a variable for each cluster, since {why}")

    return list(map(advised, findings))


def _sharing(found: Finding, clusters: Sequence[Cluster], files: ParsedFiles) -> Iterator[Cluster]:
    """Yield the other clusters whose copy of the finding's object has that field from the same line."""
    own, at = found.resource, found.at
    for cluster in clusters:
        twins = (one for one in cluster.seen if own and cluster.name != found.cluster and one.file == own.file)
        places = (trace(one, at, files) for one in twins if own and one.item.kind == own.item.kind)
        if any((place.file, place.line) == (at.file, at.line) for place in places):
            yield cluster

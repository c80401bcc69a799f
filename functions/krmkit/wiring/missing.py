"""Decides whether a reference leads nowhere, and finds what was probably meant."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from krm_sdk import Severity
from krmkit.kube import FLUX_SOURCE_KINDS
from krmkit.kube.kustomization import NAME_HASH
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding
from krmkit.model.gap import Gap

from .known import Entry, Known
from .reference import Reference
from .unapplied import Unapplied
from .unseen import Unseen

# The kinds that are mistaken for each other.
_ALIKE = (("ConfigMap", "Secret"), FLUX_SOURCE_KINDS)


class Missing(NamedTuple):
    """A reference to nothing, with the signs that this is a mistake and not an object made outside the repository."""

    reference: Reference
    # A file that holds the object and that nothing lists, below a kustomization of the cluster or anywhere else.
    unlisted: str
    elsewhere: str
    # An object of this name in another namespace or of a like kind, and one whose name differs by a slip.
    misplaced: Entry | None
    misspelt: Entry | None
    # The names of that kind in that namespace.
    neighbours: list[Entry]

    @property
    def has_evidence(self) -> bool:
        return bool(self.unlisted or self.misplaced or self.misspelt)

    def finding(self, *, is_certain: bool, meant: Entry | None = None) -> Finding:
        reference = self.reference
        meant = meant or self.misspelt or _nearest(reference.name, self.neighbours, 0.6)
        if file := self.unlisted or (not self.has_evidence and self.elsewhere):
            advice = f"{file} holds it, but nothing applies that file; list it in a kustomization"
        elif self.misplaced:
            advice = f"there is {self.misplaced}; name that one, or add this one"
        else:
            advice = f"did you mean {meant.name}?" if meant else "correct the name, or add it"
        problem = f"{reference} does not exist" if is_certain else f"nothing that was read makes {reference}"
        severity: Severity = "error" if is_certain else "warning"
        return Finding(problem=problem, advice=advice, at=reference.at, resource=reference.holder, severity=severity)


def missing_among(cluster: Cluster, references: Sequence[Reference]) -> Iterator[Missing]:
    """Yield the references that lead to nothing which is applied, made by a controller, or bootstrapped."""
    known = cluster.once(Known)
    for reference in references:
        cluster.note_checked("wiring")
        if reference.is_optional or known.find(reference) or cluster.once(Unseen).is_named(reference):
            continue
        written = {one.place: one.file for one in reversed(cluster.once(Unapplied).find(reference))}
        if written.keys() & {"bootstrap", "unread"}:
            continue
        # What the same object also names is not what this field meant.
        taken = {(one.kind, one.name, one.namespace) for one in references if one.holder is reference.holder}

        def free(entries: Iterable[Entry], taken: set[tuple[str, str, str]] = taken) -> list[Entry]:
            return [one for one in entries if (one.kind, one.name, one.namespace) not in taken]

        own = (reference.holder, reference.holder.item.kind)
        of_kind = (one for one in known.of_kind(reference.kind) if (one.origin, one.kind) != own)
        neighbours = free(one for one in of_kind if one.is_in(reference.namespace))
        kinds = next((kinds for kinds in _ALIKE if reference.kind in kinds), ())
        alike = (one for kind in kinds for one in known.named(kind, reference.name) if one.is_in(reference.namespace))
        misplaced = next(iter(free([*alike, *known.named(reference.kind, reference.name)])), None)
        misspelt = next(
            (one for one in neighbours if _is_slip(reference.name, re.sub(f"{NAME_HASH}$", "", one.name))), None
        )
        unlisted, elsewhere = written.get("unlisted", ""), written.get("elsewhere", "")
        yield Missing(reference, unlisted, elsewhere, misplaced, misspelt, neighbours)


def missing_flux_objects(cluster: Cluster, references: Sequence[Reference]) -> Iterator[Finding | Gap]:
    """Judge references to Flux's own kinds, which are seldom made outside the repository."""
    known, unseen = cluster.once(Known), cluster.once(Unseen)
    for missing in missing_among(cluster, references):
        reference = missing.reference
        is_complete = cluster.is_complete(reference.kind, besides=reference.holder)
        is_likely = unseen.is_nearly_complete(reference.kind, besides=reference.holder)
        # A repository that has no object of a kind keeps those somewhere else.
        has_kind = any(entry.is_declared for entry in known.of_kind(reference.kind))
        if is_complete and (missing.has_evidence or has_kind) and (missing.unlisted or not missing.elsewhere):
            yield missing.finding(is_certain=True)
        elif missing.has_evidence or (is_likely and (has_kind or missing.elsewhere)):
            yield missing.finding(is_certain=False)
        elif cluster.repository and has_kind:
            why = "nothing that was read makes it; it may come from a source that was not built"
            yield Gap(what=str(reference), why=why, at=reference.at)


def missing_data(cluster: Cluster, references: Sequence[Reference]) -> Iterator[Finding | Missing]:
    """Judge references to values and variables. Those that may well be made outside the repository stay `Missing`."""
    for missing in missing_among(cluster, references):
        if hashed_name_of(cluster, missing.reference):
            continue
        if not missing.has_evidence or (missing.elsewhere and not missing.unlisted):
            yield missing
        else:
            is_whole = cluster.is_complete("Kustomization", besides=missing.reference.holder)
            is_doubtful = not (missing.unlisted or missing.misplaced) or _may_come_from_a_chart(cluster, missing)
            yield missing.finding(is_certain=is_whole and not is_doubtful)


def knows_its_namespaces(cluster: Cluster) -> bool:
    """Return whether the cluster declares Namespaces, and is unlikely to get more from what was not read."""
    declares_some = any(entry.is_declared for entry in cluster.once(Known).of_kind("Namespace"))
    return declares_some and cluster.once(Unseen).is_nearly_complete("Namespace")


def hashed_name_of(cluster: Cluster, reference: Reference) -> str | None:
    """Return the name that kustomize has given to the object which a reference names without its hash."""
    entries = (one for one in cluster.once(Known).of_kind(reference.kind) if one.is_in(reference.namespace))
    pattern = re.escape(reference.name) + NAME_HASH
    return next(
        (one.name for one in entries if one.name.startswith(reference.name) and re.fullmatch(pattern, one.name)), None
    )


def name_advice(name: str, names: Iterable[str], otherwise: str) -> str:
    close = get_close_matches(name, list(names), 1)
    return f"did you mean {close[0]}?" if close else otherwise


def _may_come_from_a_chart(cluster: Cluster, missing: Missing) -> bool:
    reference = missing.reference
    others = (app for app in cluster.once(Unseen).apps_in(reference.namespace) if app is not reference.holder)
    return any(reference.name.startswith(app.item.name) for app in others)


def _nearest(name: str, entries: Sequence[Entry], cutoff: float) -> Entry | None:
    close = get_close_matches(name, [entry.name for entry in entries], 1, cutoff)
    return next((entry for entry in entries if entry.name in close), None)


def _is_slip(written: str, name: str) -> bool:
    """Return whether two names differ by one letter or one swap. A digit or a last lone letter is no slip."""
    if min(len(written), len(name)) < 5 or abs(len(written) - len(name)) > 1:
        return False
    start = next(
        (i for i, pair in enumerate(zip(written, name, strict=False)) if pair[0] != pair[1]),
        min(len(written), len(name)),
    )
    one, other = written[start:], name[start:]
    if (
        re.match(r"\d", one)
        or re.match(r"\d", other)
        or (written[start - 1 : start] == "-" and len(one) == len(other) == 1)
    ):
        return False
    is_swap = one[:2] == other[1::-1] and one[2:] == other[2:]
    return is_swap or one[1:] in (other, other[1:]) or one == other[1:]

"""The output of `krmkit diff`, in each of its formats."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from krmkit.model.gap import Gap
from krmkit.quoting import escaped
from krmkit.wording import counted, listing

from .. import markdown
from ..check_text import gap_lines
from ..diff import coloured_line
from ..json_output import as_json_text, not_covered
from ..terminal import coloured, wants_colour
from .clusters import ClusterDiff
from .notable import TOPICS
from .objects import Change

# GitHub takes 65,536 characters in a comment. This counts bytes, and leaves room for a line of the user's own.
_LONGEST_COMMENT = 64_000


class Diff(NamedTuple):
    revision: str
    clusters: Sequence[ClusterDiff]
    gaps: Sequence[Gap]


class _Shared(NamedTuple):
    """One change, with the clusters that have it."""

    change: Change
    is_unpruned: bool
    clusters: list[str]

    def title(self, diff: Diff) -> str:
        left = ", but left on the cluster, since nothing prunes it" if self.is_unpruned else ""
        return f"{self.change.verb} {self.change}{_where(self.clusters, diff)}{left}"


def as_text(diff: Diff) -> str:
    has_colour = wants_colour()
    lines = [escaped(line) for line in _notable(diff)]
    for one in _shared(diff):
        lines += ["", coloured(escaped(f"{one.title(diff)} ({one.change.resource.file})"), "1" * has_colour)]
        lines += [coloured_line(escaped(line)) if has_colour else escaped(line) for line in one.change.lines]
    lines += ["", *map(escaped, gap_lines(diff.gaps, names_clusters=len(diff.clusters) > 1)), escaped(_summary(diff))]
    return "\n".join(lines).lstrip("\n") + "\n"


def as_json(diff: Diff) -> str:
    def described(change: Change) -> dict[str, object]:
        namespace, name = change.names
        return {
            "change": change.verb,
            "kind": change.kind,
            "namespace": namespace or None,
            "name": name,
            "file": change.resource.file,
        }

    clusters = [
        {
            "name": one.name,
            "objects": list(map(described, one.changes)),
            "notable": [each._asdict() for each in one.notable],
        }
        for one in diff.clusters
    ]
    return as_json_text({"clusters": clusters, "notCovered": not_covered(diff.gaps)})


def as_markdown(diff: Diff) -> str:
    """Return a pull request's comment. Where it is too long, bodies go first, and what is notable goes last."""
    shared, cut = _shared(diff), Counter[str]()
    head = f"### Changes since {markdown.text(diff.revision)}\n\n{markdown.text(_summary(diff))}\n"
    room = _LONGEST_COMMENT - len(head.encode()) - 400

    def fitted(text: str, what: str) -> str:
        nonlocal room
        fits = len(text.encode()) <= room
        room -= len(text.encode()) * fits
        cut[what] += not fits
        return text * fits

    notable = "".join(fitted(f"- {markdown.text(line)}\n", "notable change") for line in _notable(diff))
    reasons = list(gap_lines(diff.gaps, names_clusters=len(diff.clusters) > 1))[1:-1]
    gaps = "".join(fitted(f"- {markdown.text(line.strip())}\n", "gap") for line in reasons)
    titles = [fitted(f"\n{markdown.text(one.title(diff))}\n", "object") for one in shared]
    # The shortest bodies first, so that one large CRD does not displace many small changes.
    bodies = [_body(one.change) if title else "" for one, title in zip(shared, titles, strict=True)]
    for number in sorted((number for number, body in enumerate(bodies) if body), key=lambda n: len(bodies[n])):
        bodies[number] = fitted(bodies[number], "object's diff")
    objects = "".join(title + body for title, body in zip(titles, bodies, strict=True))
    sections = {"Notable": notable, "Not covered": gaps, "Objects": objects.lstrip("\n")}
    left_out = ", ".join(counted(count, what) for what, count in cut.items() if count)
    tail = f"\n**Cut to fit a comment:** {left_out}. `krmkit diff` prints all as text.\n" if left_out else ""
    return head + "".join(f"\n#### {title}\n\n{text}" for title, text in sections.items() if text) + tail


FORMATS: dict[str, Callable[[Diff], str]] = {"text": as_text, "markdown": as_markdown, "json": as_json}


def _body(change: Change) -> str:
    return "\n".join(["", *markdown.block(change.lines, "diff"), ""])


def _shared(diff: Diff) -> list[_Shared]:
    """Return each change once, however many clusters have the same lines added and removed."""
    shared: dict[object, _Shared] = {}
    for cluster in diff.clusters:
        for change in cluster.changes:
            is_unpruned = change in cluster.unpruned
            key = str(change), is_unpruned, *(line for line in change.lines if line[:1] in "+-")
            shared.setdefault(key, _Shared(change, is_unpruned, [])).clusters.append(cluster.name)
    return list(shared.values())


def _notable(diff: Diff) -> Iterator[str]:
    clusters: dict[tuple[str, str], list[str]] = {}
    for cluster in diff.clusters:
        for one in cluster.notable:
            clusters.setdefault(one, []).append(cluster.name)
    for (topic, message), names in sorted(clusters.items(), key=lambda one: TOPICS.index(one[0][0])):
        yield f"{topic}: {message}{_where(names, diff)}"


def _where(names: Sequence[str], diff: Diff) -> str:
    return f" in {listing(dict.fromkeys(names), 20)}" if len(diff.clusters) > 1 else ""


def _summary(diff: Diff) -> str:
    counts: dict[str, list[str]] = {}
    for cluster in diff.clusters:
        verbs = Counter(change.verb for change in cluster.changes)
        said = ", ".join(f"{verbs[verb]} {verb}" for verb in ("added", "changed", "removed") if verbs[verb])
        is_partial = any(gap.cluster in ("", cluster.name) for gap in diff.gaps)
        counts.setdefault(said or ("no change in what is covered" if is_partial else "no change"), []).append(
            cluster.name
        )
    return (
        "; ".join(f"{listing(names, 10)}: {said}" for said, names in list(counts.items())[:50])
        or "no cluster was compared"
    )

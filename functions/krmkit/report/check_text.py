"""The report of `krmkit check` for people: grouped by rule and cause, with advice given once."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from krm_sdk import KrmError, decode_text
from krmkit.model.gap import Gap
from krmkit.quoting import escaped
from krmkit.wording import counted, listing

from .entries import Entry, Report
from .terminal import coloured, wants_colour

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_COLOURS = {"error": "1;31", "warning": "1;33", "info": "1;36"}
_BOLD, _DIM = "1", "2"
_MOST_PLACES = 20
_KEY = re.compile(r"""\s*(- )*(["']?[\w./-]+["']?:(?= |$))?""")


def as_text(report: Report) -> str:
    lines = [*_findings(report), *((line, "") for line in coverage_lines(report)), (report.summary, _BOLD)]
    has_colour = wants_colour()
    return "".join(coloured(escaped(line), colour * has_colour) + "\n" for line, colour in lines)


def coverage_lines(report: Report) -> Iterator[str]:
    """Yield the gaps, grouped by their reason, and then the topics that were checked in each cluster."""
    clusters = report.covered["clusters"]
    yield from gap_lines(report.outcome.gaps, names_clusters=len(clusters) > 1)
    for checked, same in _grouped(clusters, lambda cluster: ", ".join(cluster["checked"])).items():
        names = [f"{one['name']} ({counted(one['units'], 'unit')})" for one in same]
        yield f"checked in {listing(names, 10)}: {checked or 'nothing'}"


def gap_lines(gaps: Sequence[Gap], *, names_clusters: bool) -> Iterator[str]:
    """Yield a heading, a line for each reason, and a blank line. Yield nothing if there is no gap."""
    yield from ["not covered:"] * bool(gaps)
    for why, same in _grouped(gaps, lambda gap: "; ".join(filter(None, [gap.why, gap.advice]))).items():
        names = list(dict.fromkeys(gap.cluster for gap in same if gap.cluster and names_clusters))
        where = f" (in {listing(names)})" if names else ""
        yield f"  {listing(dict.fromkeys(gap.subject for gap in same), 3)}{where}: {why}"
    yield from [""] * bool(gaps)


def _findings(report: Report) -> Iterator[tuple[str, str]]:
    """Yield each line with its colour."""
    is_fleet = len(report.covered["clusters"]) > 1
    for (severity, rule), entries in _grouped(report.entries, lambda one: (one.first.severity, one.first.rule)).items():
        yield f"{severity}[{rule}]", _COLOURS[severity or "error"]
        for advice, advised in _grouped(entries, lambda one: one.first.advice).items():
            for problem, same in _grouped(advised, lambda one: one.first.statement).items():
                yield f"  {problem}", _BOLD
                for entry in same[:_MOST_PLACES]:
                    yield from _place(entry, report, names_clusters=is_fleet, shows_source=len(same) <= 3)
                if len(same) > _MOST_PLACES:
                    yield f"    and {len(same) - _MOST_PLACES} more, which --format json lists", ""
            if advice:
                yield f"  advice: {advice}", "36"
        yield "", ""


def _place(entry: Entry, report: Report, *, names_clusters: bool, shows_source: bool) -> Iterator[tuple[str, str]]:
    at = entry.at
    clusters = f" (in {listing(entry.clusters, 10)})" if names_clusters and entry.clusters else ""
    if place := ": ".join(filter(None, [at.file + (f":{at.line}" if at.line else ""), entry.subjects])) + clusters:
        yield f"    {place}", ""
    if shows_source and (source := _source_line(entry, report)):
        yield f"      {at.line} | {source}", _DIM


def _source_line(entry: Entry, report: Report) -> str:
    """Return a finding's line, as far as it holds only its key and the words that the message shows anyway."""
    at, found = entry.at, entry.first
    if not (report.repository and at.line) or found.topic in ("secrets", "coverage"):
        return ""
    with suppress(KrmError, UnicodeError, IndexError):
        line = re.split(r"\r\n?|\n", decode_text(report.repository.root.read(at.file)))[at.line - 1].strip()
        line = re.sub(r"(^|\s+)#.*", "", line)
        said = set(re.findall(r"\w+", f"{found.subject} {found.problem}"))
        key = _KEY.match(line)
        for word in re.compile(r"\w+").finditer(line, key.end() if key else 0):
            if word[0] not in said:
                line = line[: word.start()] + "…"
                break
        return line[:160] if set(re.findall(r"\w+", line)) & said else ""
    return ""


def _grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for thing in things:
        groups.setdefault(key(thing), []).append(thing)
    return groups

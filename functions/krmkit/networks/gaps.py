"""What could not be checked: a finding in a render, and a line of the summary for a caller that only checks."""

from collections.abc import Iterable

from krm_sdk import Location, Result
from krmkit.steps.engine.step import Step


def report_gaps(gaps: Iterable[Result], step: Step) -> list[Result]:
    """The gaps that are still to be reported as results."""
    if not step.caller.only_checks:
        return list(gaps)
    for gap in gaps:
        # The advice after the semicolon is for a render.
        step.run.coverage.gaps.setdefault(_subject(gap.location, step), gap.message.partition("; ")[0])
    return []


def _subject(at: Location, step: Step) -> str:
    if at.kind == step.kind or not (str(at) or at.file):
        return "the cluster's networks" + (f" ({at.field})" if "." in at.field else "")
    return f"{at} ({at.file})" if at.file and str(at) else str(at) or at.file

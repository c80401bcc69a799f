"""The output of `krmkit build`: a YAML stream for stdout, and what is missing from it for stderr."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from krm_sdk import Result
from krmkit.model.resource import Unit
from krmkit.quoting import escaped
from krmkit.rules.runner import Outcome


def as_stream(units: Iterable[Unit]) -> str:
    """Return the units' objects, each after a comment that names its unit and its file."""
    return "".join(
        f"---\n# {escaped(f'{unit.name}: {resource.file}')}\n{(resource.applied or resource.item).to_yaml()}"
        for unit in units
        if unit.is_built
        for resource in unit.resources
    )


def remarks(outcome: Outcome) -> Iterator[Result]:
    for finding in outcome.findings:
        message = ": ".join(filter(None, [finding.about, finding.message]))
        yield Result(finding.severity or "error", message, finding.at)
    for gap in outcome.gaps:
        yield replace(gap, why=": ".join(filter(None, ["not covered", gap.what, gap.why])), blocks=False).to_result()

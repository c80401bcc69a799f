"""Prints JSON whose every text has passed the one escaper."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from krmkit.model.gap import Gap
from krmkit.quoting import escaped


def as_json_text(value: Any) -> str:
    return json.dumps(escaped_values(value), indent=2) + "\n"


def present(fields: Mapping[str, object]) -> dict[str, object]:
    """Return the fields that are not empty."""
    return {key: value for key, value in fields.items() if value}


def not_covered(gaps: Iterable[Gap]) -> list[dict[str, object]]:
    return [
        present({"what": gap.subject, "why": gap.why, "advice": gap.advice, "cluster": gap.cluster})
        | present({"file": gap.at.file, "line": gap.at.line})
        for gap in gaps
    ]


def escaped_values(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: escaped_values(below) for key, below in value.items()}
    if isinstance(value, list | tuple):
        return list(map(escaped_values, value))
    return escaped(value) if isinstance(value, str) else value

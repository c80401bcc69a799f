"""Validates a chart's values against a values.schema.json. Helm would load any URL or file that the schema names."""

import json
from itertools import islice
from typing import Any

from krm_sdk import KrmError, Location, Results, decode_text

_MOST_ERRORS = 20


def validate_values(values: Any, content: bytes, at: Location, warnings: Results) -> None:
    """Raise an error for each value that breaks the schema. No error quotes a value."""
    import jsonschema_rs

    try:
        schema = json.loads(decode_text(content))
        # Helm takes this for the latest draft.
        if isinstance(schema, dict) and str(schema.get("$schema")).rstrip("#").endswith("//json-schema.org/schema"):
            del schema["$schema"]
        # As in Go, patterns run in linear time.
        patterns = jsonschema_rs.RegexOptions()
        validator = jsonschema_rs.validator_for(schema, offline=True, mask="it", pattern_options=patterns)
    except (json.JSONDecodeError, RecursionError):
        raise KrmError("this schema is not valid JSON", at, advice="correct it, or remove it") from None
    except (ValueError, jsonschema_rs.ReferencingError):
        problem = "the values were not checked: this schema is invalid, or refers to a URL or another file"
        warnings.warning(f"{problem}; make it valid and self-contained", at)
        return
    problems = Results()
    for error in islice(validator.iter_errors(values), _MOST_ERRORS):
        field = "/".join(map(str, error.instance_path))
        problems.error(f"the chart's values break this schema at '/{field}': {error.message}; correct them", at)
    problems.raise_if_failed()

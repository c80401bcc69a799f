"""Validates a chart's values against a values.schema.json. Helm would load any URL or file that the schema names.

A small schema can take any amount of time and memory, so this module runs as a program, under a build's limits.
Its arguments are the files of the schema and of the values. It prints each fault, as JSON.
"""

import json
import sys
from itertools import islice
from pathlib import Path

_MOST_ERRORS = 20


def _faults(schema_file: Path, values_file: Path) -> list[tuple[str, str, list[str | int]]]:
    """Return a severity, a message and the path of each value that breaks the schema. No message quotes a value."""
    import jsonschema_rs

    try:
        schema = json.loads(schema_file.read_bytes())
        # Helm takes this for the latest draft.
        if isinstance(schema, dict) and str(schema.get("$schema")).rstrip("#").endswith("//json-schema.org/schema"):
            del schema["$schema"]
        # As in Go, patterns run in linear time.
        patterns = jsonschema_rs.RegexOptions()
        validator = jsonschema_rs.validator_for(schema, offline=True, mask="it", pattern_options=patterns)
    except (json.JSONDecodeError, UnicodeError, RecursionError):
        return [("error", "this schema is not valid JSON", [])]
    except (ValueError, jsonschema_rs.ReferencingError):
        problem = "the values were not checked: this schema is invalid, or refers to a URL or another file"
        return [("warning", problem, [])]
    errors = islice(validator.iter_errors(json.loads(values_file.read_bytes())), _MOST_ERRORS)
    return [
        (
            "error",
            f"the chart's values break its schema at '/{'/'.join(map(str, one.instance_path))}': {one.message}",
            [*one.instance_path, *getattr(one.kind, "unexpected", [])[:1]],
        )
        for one in errors
    ]


if __name__ == "__main__":
    json.dump(_faults(*map(Path, sys.argv[1:])), sys.stdout)

"""Compares what `krmkit build` prints with what Flux's libraries build."""

import json
import os
import re

from tests.rigs.go import Refused

# Multiplies the number of seeded rounds, for a longer hunt.
SCALE = int(os.environ.get("ORACLE_SCALE", "1"))
REFUSED = "refused"


def answer(oracle, **request):
    try:
        return oracle.ask(**request)
    except Refused:
        return REFUSED


def printed_by_unit(stream):
    """Return the documents of `krmkit build`, joined by the name of their unit."""
    units = {}
    for name, text in re.findall(r"(?ms)^---\n# (\S+): [^\n]*\n(.*?)(?=^---$|\Z)", stream):
        units[name] = units.get(name, "") + f"---\n{text}"
    return units


def in_order(objects):
    return sorted(objects, key=lambda one: json.dumps(one, sort_keys=True))

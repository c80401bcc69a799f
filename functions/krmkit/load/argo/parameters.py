"""The parameters that a generator gives to one Application, some of which may not be known."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from enum import Enum
from typing import Any

from krm_sdk import View
from krmkit.kube.scalars import as_text, value_of

# Nested for Go templates, and otherwise flat, with dots in the names.
Parameters = dict[str, Any]


class _Unknown(Enum):
    UNKNOWN = "unknown"


UNKNOWN = _Unknown.UNKNOWN
# A map with this key, set to UNKNOWN, may have more keys than are known.
OTHERS = "\0others"


def data_of(view: View) -> Any:
    """Return a value as Argo CD gets it, where a plain `yes` is true."""
    if view.is_map():
        return {key: data_of(view.at(key)) for key in view.keys()}
    return [data_of(item) for item in view.each()] if view.is_list() else value_of(view)


def normalized(name: str) -> str:
    """Return what Argo CD's `normalize` makes of a name."""
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def flattened(parameters: Mapping[str, Any]) -> Parameters:
    """Return each scalar as Go prints it, under its dotted path."""
    return {".".join(path): value if value is UNKNOWN else _go_text(value) for path, value in _leaves(parameters, ())}


def is_unknown(parameters: Any, path: Sequence[str] = ()) -> bool:
    """Return whether the value at a path of nested parameters, or any part of it, is not known."""
    for key in path:
        if not isinstance(parameters, dict):
            break
        parameters = parameters.get(key, parameters.get(OTHERS))
    return any(value is UNKNOWN for _, value in _leaves(parameters, ()))


def flat_value(parameters: Parameters, name: str) -> Any:
    """Return a flat parameter's value, UNKNOWN if it may be one that is not known, and else None."""
    if name in parameters:
        return parameters[name]
    is_open = any(key.endswith(OTHERS) and name.startswith(key.removesuffix(OTHERS)) for key in parameters)
    return UNKNOWN if is_open else None


def overridden(base: Any, winner: Any) -> Any:
    """Merge two values: maps key by key, and otherwise the second wins."""
    if not (isinstance(base, dict) and isinstance(winner, dict)):
        return winner
    return base | {key: overridden(base.get(key), value) for key, value in winner.items()}


def maybe_overridden(base: Any, winner: Any) -> Any:
    """Return what is known of a value that may or may not have been overridden."""
    if not isinstance(winner, dict) or not isinstance(base or {}, dict):
        return base if base == winner else UNKNOWN
    base = base or {}
    return base | {key: maybe_overridden(base.get(key), value) for key, value in winner.items()}


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, (*path, str(key)))
    else:
        yield path, value


def _go_text(value: object) -> str:
    if value is None:
        return "<nil>"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return as_text(value)
    # Every number has become a float on its way through JSON.
    number = Decimal(str(value)).normalize()
    return f"{number:f}" if -5 < number.adjusted() < 6 else re.sub(r"(e[+-])(\d)$", r"\g<1>0\2", f"{number:e}")

"""Scalars as kubectl and Helm read them."""

from contextlib import suppress
from typing import Any

from krm_sdk import KrmError, View


def value_of(view: View) -> Any:
    """Return a field's value, with a plain `yes` or `off` as a boolean."""
    value = view.get()
    if isinstance(value, str) and len(value) <= 3:
        with suppress(KrmError):
            return view.get_bool()
    return value


def as_text(value: object) -> str:
    """Return a value as a flag, a variable or `--set` takes it."""
    return str(value).lower() if isinstance(value, bool) else str(value)

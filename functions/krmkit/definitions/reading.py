"""A fact of a cluster definition, and how it is known: stated, defaulted or unknown."""

from collections.abc import Callable
from typing import Generic, Literal, TypeVar

import msgspec

from krm_sdk import KrmError, Result
from krmkit.model.gap import GapError

T = TypeVar("T")


class Reading(msgspec.Struct, Generic[T], frozen=True):
    """A fact with its basis. An unknown one has an empty value, and the reasons."""

    value: T
    basis: Literal["stated", "defaulted", "unknown"]
    reasons: tuple[Result, ...] = ()

    @classmethod
    def of(cls, read: Callable[[], T], *, empty: T, is_default: Callable[[T], bool], advice: str) -> "Reading[T]":
        """Run a reader, which raises GapError for an unknown fact. `advice` is another way to state it."""
        try:
            value = read()
        except GapError as error:
            reasons = (
                KrmError(one.problem, one.location, advice=f"{one.advice}, or {advice}") for one in error.results
            )
            return cls(empty, "unknown", tuple(reason.results[0] for reason in reasons))
        return cls(value, "defaulted" if is_default(value) else "stated")

    def require(self) -> T:
        """Return the value, or raise GapError with the reasons."""
        if self.basis == "unknown":
            raise GapError.from_results(self.reasons)
        return self.value

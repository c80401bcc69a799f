"""Something that was not checked, and why."""

from typing import Self

import msgspec

from krm_sdk import KrmError, Location, Result

# What closes a gap that is due to a Flux variable.
GIVE_VARIABLES = "give the values under the cluster's `variables` in krmkit.yaml"


class Gap(msgspec.Struct, frozen=True, kw_only=True):
    """Something that could not be checked. `krmkit check` lists it as not covered, and a function warns of it."""

    why: str
    advice: str = ""
    at: Location = Location()
    # What was not checked, where `at` does not name it well.
    what: str = ""
    # Whether a function that edits must fail, since its output could be wrong.
    blocks: bool = False
    # The runner fills these in.
    rule: str = ""
    cluster: str = ""

    @classmethod
    def of(cls, result: Result, what: str = "") -> Self:
        return cls(why=result.problem, advice=result.advice, at=result.location, what=what, blocks=True)

    @property
    def subject(self) -> str:
        """What was not checked: an object or its field, a file, or a topic."""
        return self.what or str(self.at) or self.at.file

    @property
    def key(self) -> tuple[str, str, str, str]:
        """What two gaps share if one repeats the other."""
        return self.cluster, self.subject, self.at.file, self.why

    def to_result(self) -> Result:
        message = "; ".join(filter(None, [self.why, self.advice]))
        return Result("error" if self.blocks else "warning", message, self.at, advice=self.advice)


class GapError(KrmError):
    """Raised by a reader or a loader for what cannot be known, though the input may well be sound."""

    def gaps(self, what: str = "") -> list[Gap]:
        return [Gap.of(result, what) for result in self.results]

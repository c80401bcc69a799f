"""What a rule has to say."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, get_args

from krm_sdk import Location
from krmkit.trust.certificates import Cert, File
from krmkit.trust.roles import Use

from .spec import Rule, WarningRule

WARNINGS: tuple[Rule, ...] = get_args(WarningRule)

# From a certificate to its signer, or to a bundle.
Edge = tuple[Cert, Cert | File]


class Finding(NamedTuple):
    rule: Rule
    # What an exemption must name.
    about: File
    message: str
    at: Location | None
    edges: Sequence[Edge] = ()
    # The flags that lead to what is wrong.
    flags: tuple[str, ...] = ()


def about_use(rule: Rule, use: Use, message: str, edges: Sequence[Edge] = ()) -> Finding:
    return Finding(rule, use.file, message, location_of(use), edges, (use.flag,))


def location_of(use: Use) -> Location:
    """Where the certificates come from, or else the flag that asks for them."""
    return use.content.at or use.at


def chain_text(chain: Iterable[Cert]) -> str:
    return " <- ".join(map(str, chain))


def edges_of(chain: Sequence[Cert], bundle: Use) -> list[Edge]:
    return [*pairwise(chain), (chain[-1], bundle.file)]

"""OIDC providers, and the three sets of rules by which an API server turns a claim into a name."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from .grants import LazyLocation, Subject
from .server_files import Unread

Rules = Literal["flags", "structured", "gardener"]


class Mapping(NamedTuple):
    """How one claim becomes a name. `prefix` is None where that cannot be told, and `doubt` then says why."""

    claim: str | None
    prefix: str | None
    written: str | None = None
    doubt: str = ""

    @property
    def in_use(self) -> bool:
        """Whether the provider is known to read this claim. A declaration that omits groups may have none."""
        return bool(self.claim or (self.claim is None and (self.written is not None or self.prefix is None)))


class Provider(NamedTuple):
    names: tuple[str, ...]
    issuer: str
    user: Mapping
    # Its claim is empty where the server reads no groups, and None where that is not known.
    group: Mapping
    at: LazyLocation
    audiences: tuple[str, ...] = ()
    # The only owners whose CI jobs the server admits, where it is known to limit them.
    owners: frozenset[str] | None = None
    rules: Rules = "flags"
    # Whether this step writes it into the API server's configuration.
    is_written: bool = False
    # Whether kube-oidc-proxy checks its tokens.
    is_proxied: bool = False
    # Whether a token must meet a condition that may keep other owners' CI jobs out.
    is_limited: bool = False

    @property
    def is_checked_elsewhere(self) -> bool:
        """Whether Gardener's webhook or a proxy checks its tokens, and not the API server."""
        return self.rules == "gardener" or self.is_proxied

    def __str__(self) -> str:
        return self.names[0] if self.names else self.issuer

    def mapping(self, kind: str) -> Mapping:
        return self.user if kind == "User" else self.group

    def claimed_in(self, subject: Subject) -> str:
        """Return the subject's name without the provider's prefix."""
        return subject.name.removeprefix(self.mapping(subject.kind).prefix or "")


class Found(NamedTuple):
    """The providers that the input defines, and the parts of it that may define more."""

    providers: list[Provider]
    unread: list[Unread]
    # Server configs that were read, for a provider that is in none of them.
    silent: list[Unread]


def make_provider(
    rules: Rules,
    at: LazyLocation,
    *,
    names: Iterable[str] = (),
    issuer: str | None,
    username_claim: str | None,
    username_prefix: str | None,
    groups_claim: str | None,
    groups_prefix: str | None,
    audiences: Iterable[str] = (),
) -> Provider:
    names = tuple(names)
    claim = username_claim or "sub"
    if rules == "structured":
        user, group = _structured(claim, username_prefix), _structured(groups_claim, groups_prefix)
    elif rules == "gardener":
        user, group = _gardener(claim, username_prefix, names), _gardener(groups_claim, groups_prefix, names)
    else:
        user, group = (
            flag_username(claim, username_prefix, issuer),
            Mapping(groups_claim, groups_prefix or "", groups_prefix),
        )
    return Provider(names, issuer or "", user, group, at, tuple(audiences), rules=rules)


def flag_username(claim: str, prefix: str | None, issuer: str | None) -> Mapping:
    if prefix:
        return Mapping(claim, "" if prefix == "-" else prefix, prefix)
    if claim == "email":
        return Mapping(claim, "", prefix)
    return Mapping(claim, f"{issuer}#", prefix) if issuer else Mapping(claim, None, doubt="it has no issuerURL")


def _structured(claim: str | None, prefix: str | None) -> Mapping:
    return Mapping(claim, prefix, prefix, "structured configuration has no default for it" if prefix is None else "")


def _gardener(claim: str | None, prefix: str | None, names: tuple[str, ...]) -> Mapping:
    if prefix:
        return Mapping(claim, "" if prefix == "-" else prefix, prefix)
    return Mapping(claim, f"{names[0]}/", prefix) if names else Mapping(claim, None, doubt="it has no name")

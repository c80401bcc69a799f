"""Who gains or loses access to a cluster between two revisions."""

from collections.abc import Callable, Iterator

from krmkit.access.bindings import Access, granted
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource
from krmkit.quoting import without_words
from krmkit.sops import CIPHERTEXT
from krmkit.wording import listing

from .notable import Notable


def changed_access(
    old: Cluster | None, new: Cluster | None, is_unknown: Callable[[Resource, bool], bool]
) -> Iterator[Notable]:
    """Yield the changes, administrators first. `is_unknown` takes a binding, and whether only today's has it."""
    before, after = ({one[:3]: one for one in side.once(granted).access} if side else {} for side in (old, new))
    said: list[tuple[Access, str]] = []
    for key, access in (before | after).items():
        if key not in before or key not in after:
            if not is_unknown(access.binding.resource, key in after):
                said.append((access, "gains" if key in after else "loses"))
        elif (had := before[key].rules) is not None and access.rules is not None and had != access.rules:
            verbs = ["gains"] * bool(access.rules - had) + ["loses"] * bool(had - access.rules)
            said.append((access, f"{' and '.join(verbs)} rules through"))
    for access, verb in sorted(said, key=lambda one: not one[0].powers):
        subject = "/".join(filter(None, [access.subject.namespace, access.subject.name]))
        subject = "(encrypted)" if CIPHERTEXT in subject else subject
        where = f"in the namespace {access.namespace}" if access.namespace else "in the whole cluster"
        powers = f", as an administrator ({listing(access.powers)})" if access.powers else ""
        message = f"{access.subject.kind} {subject} {verb} {access.role.kind} {access.role.name} {where}{powers}"
        yield Notable("access", without_words(message, access.binding.resource.secret_words))

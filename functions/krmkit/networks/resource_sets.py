"""Manifests that Cluster API's ClusterResourceSets keep as text in ConfigMaps and Secrets."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from krm_sdk import KrmError, KubeObject, Location, dump_objects, parse_objects
from krmkit.definitions import require_final
from krmkit.encoded import from_base64, to_base64
from krmkit.known_addons import ADDONS
from krmkit.kube import CLUSTER_API_ADDONS
from krmkit.kube.data_keys import field_of, keys_of
from krmkit.sops import CIPHERTEXT, is_encrypted

from .addons import image_words
from .changes import is_secret
from .cluster_selector import check_sharing, is_for_this_cluster
from .collisions import check_pools
from .editable import OPT_OUT_HINT, Editable, is_opted_out
from .injection import Injection
from .other_ranges import check_other_ranges

_SECRET_TYPE = "addons.cluster.x-k8s.io/resource-set"
_WORDS = (
    *image_words(),
    "kube-dns",
    "tigera",
    *(word for addon in ADDONS for word in (*addon.config_maps, *addon.charts)),
)


class _Payload(NamedTuple):
    """The text under one key."""

    place: Editable
    is_base64: bool
    objects: list[KubeObject]


def configure_resource_sets(injection: Injection, configure: Callable[[Injection], None]) -> None:
    claimed: set[KubeObject] = set()
    for resource_set in injection.index.of_kind("ClusterResourceSet"):
        with injection.collecting():
            if resource_set.group == CLUSTER_API_ADDONS:
                holders = _holders(resource_set, injection)
                claimed.update(holders)
                if not is_opted_out(resource_set) and is_for_this_cluster(resource_set, injection):
                    _configure_together(holders, injection, configure)
                    if any(holder in injection.changes.edited for holder in holders):
                        check_sharing(resource_set, injection)
                else:
                    injection.exempt.update(holders)
    for secret in injection.index.of_kind("Secret"):
        with injection.collecting():
            if secret not in claimed and secret.may_contain(_SECRET_TYPE) and secret.get("type") == _SECRET_TYPE:
                _configure_together([secret], injection, configure)


def _holders(resource_set: KubeObject, injection: Injection) -> list[KubeObject]:
    listed = injection.index.listed_by(resource_set)
    return list(dict.fromkeys(item for item in listed if item.kind in ("ConfigMap", "Secret")))


def _configure_together(
    holders: list[KubeObject], injection: Injection, configure: Callable[[Injection], None]
) -> None:
    """A workload and its ConfigMap may be in different payloads of one set."""
    payloads = [
        payload
        for holder in holders
        if not is_opted_out(holder)
        for payload in _payloads(injection.edit(holder), injection)
    ]
    # Targets do not reach in here, so none may vouch for an object.
    spec = msgspec.structs.replace(injection.spec, targets=[])
    inner = Injection([item for payload in payloads for item in payload.objects], injection.network, spec)
    check_pools(inner)
    configure(inner)
    check_other_ranges(inner, injection.changes)
    injection.exempt.update(place.item for place, *_ in payloads)
    for name in inner.addons:
        injection.addons.setdefault(name, []).extend(holders)
    places = {payload.objects[0].source: payload.place for payload in payloads}

    def relocate(at: Location) -> Location:
        return _inside(places[at.file], at) if at.file in places else at

    injection.changes.adopt(inner.changes, relocate)
    for ours, theirs in ((injection.results, inner.results), (injection.gaps, inner.gaps)):
        ours.extend(msgspec.structs.replace(result, location=relocate(result.location)) for result in theirs)
    for place, is_base64, objects in payloads:
        if any(item in inner.changes.edited for item in objects):
            place.claim(place.location)
            text = dump_objects(objects)
            place.view.set(value=to_base64(text) if is_base64 else text)


def _payloads(holder: Editable, injection: Injection) -> list[_Payload]:
    if is_encrypted(holder.item) or CIPHERTEXT in holder.item.to_yaml():
        problem = "still encrypted, so any addon in it would keep its own ranges"
        injection.cannot_tell(f"{problem}; run decrypt-sops first, or {OPT_OUT_HINT}", holder.location, "error")
        return []
    if isinstance(data := holder.get("data"), str):
        require_final(data, holder.at("data").location)
    found = []
    for field, is_base64 in filter(None, (field_of(holder.item, key) for key in keys_of(holder.item))):
        place = injection.edit(holder.item, field)
        if objects := _parse(place, is_base64):
            found.append(_Payload(place, is_base64, objects))
    return found


def _parse(place: Editable, is_base64: bool) -> list[KubeObject]:
    text = place.text()
    try:
        text = from_base64(text).decode() if is_base64 else text
    except ValueError:
        raise KrmError("expected base64 of UTF-8 text; encode it, or use stringData", place) from None
    try:
        objects = parse_objects(text, source=str(place.location))
    except KrmError as error:
        if not any(word in text for word in _WORDS):
            return []
        # A parser's complaint can quote the text.
        cause = "" if is_secret(place.item) else f" ({error.results[0].message})"
        fix = "write them as YAML documents, separated by ---"
        raise KrmError(
            f"cannot read the manifests at its line {error.results[0].location.line or 1}{cause}; {fix}", place
        ) from None
    for item in objects:
        item.sensitive = is_secret(place.item)
    return objects


def _inside(place: Editable, inner: Location) -> Location:
    if is_secret(place.item):
        inner = Location(kind=inner.kind, field=inner.field)
    return msgspec.structs.replace(place.location, field=f"{place.location.field} > {inner}")

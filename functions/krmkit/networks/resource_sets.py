"""Manifests that Cluster API's ClusterResourceSets keep as text in ConfigMaps and Secrets."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from krm_sdk import Document, KrmError, KubeObject, Location, dump_objects, parse_objects
from krmkit.definitions import require_final
from krmkit.encoded import from_base64, to_base64
from krmkit.known_addons import ADDONS
from krmkit.kube import CLUSTER_API_ADDONS
from krmkit.kube.data_keys import field_of, keys_of
from krmkit.sops import CIPHERTEXT, is_encrypted

from .addons import image_words
from .changes import is_secret
from .cluster_selector import is_for_this_cluster
from .editable import OPT_OUT_HINT, Editable, is_opted_out
from .injection import Injection

_SECRET_TYPE = "addons.cluster.x-k8s.io/resource-set"
_NAMES = [name for addon in ADDONS for name in (*addon.config_maps, *addon.charts)]
_WORDS = (*image_words(), *_NAMES, "kube-dns", "tigera")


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
                listed = dict.fromkeys(injection.index.listed_by(resource_set))
                holders = [item for item in listed if item.kind in ("ConfigMap", "Secret")]
                claimed.update(holders)
                if not is_opted_out(resource_set) and is_for_this_cluster(resource_set, injection):
                    _configure_together(holders, injection, configure)
                    if any(holder in injection.changes.edited for holder in holders):
                        injection.changes.edited[resource_set] = None
                else:
                    injection.exempt.update(holders)
    for secret in injection.index.of_kind("Secret"):
        with injection.collecting():
            if secret not in claimed and secret.may_contain(_SECRET_TYPE) and secret.get("type") == _SECRET_TYPE:
                _configure_together([secret], injection, configure)


def _configure_together(
    holders: list[KubeObject], injection: Injection, configure: Callable[[Injection], None]
) -> None:
    """Configure the manifests of one set together, since a workload and its ConfigMap may be in two payloads."""
    payloads = [
        payload
        for holder in holders
        if not is_opted_out(holder)
        for payload in _payloads(injection.edit(holder), injection)
    ]
    inner = Injection([item for payload in payloads for item in payload.objects], injection.network)
    # Targets do not reach in here, so none may vouch for an object.
    inner.spec = replace(injection.spec, targets=[])
    places = {payload.objects[0].source: payload for payload in payloads}
    inner.place = lambda at: _inside(places[at.file], at) if at.file in places else at
    configure(inner)
    injection.embedded.append(inner)
    injection.exempt.update(payload.place.item for payload in payloads)
    for name in inner.addons:
        injection.addons.setdefault(name, []).extend(holders)
    injection.changes.adopt(inner.changes, {key: payload.place.item for key, payload in places.items()}, inner.place)
    for place, is_base64, objects in payloads:
        if any(item in inner.changes.edited for item in objects):
            text = dump_objects(objects)
            place.view.set(value=to_base64(text) if is_base64 else text)


def _payloads(holder: Editable, injection: Injection) -> list[_Payload]:
    if is_encrypted(holder.item) or CIPHERTEXT in holder.item.to_yaml():
        problem = "still encrypted, so any addon in it would keep its own ranges"
        injection.cannot_tell(
            problem, holder.location, advice=f"run decrypt-sops first, or {OPT_OUT_HINT}", blocks=True
        )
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
        raise KrmError("expected base64 of UTF-8 text", place, advice="encode it, or use stringData") from None
    try:
        objects = parse_objects(text, source=str(place.location))
    except KrmError as error:
        if not any(word in text for word in _WORDS):
            return []
        # A parser's complaint can quote the text.
        cause = "" if is_secret(place.item) else f" ({error.results[0].message})"
        fix = "write them as YAML documents, separated by ---"
        raise KrmError(
            f"cannot read the manifests at its line {error.results[0].location.line or 1}{cause}", place, advice=fix
        ) from None
    for item in objects:
        item.sensitive = is_secret(place.item)
    return objects


def _inside(payload: _Payload, inner: Location) -> Location:
    """Return the place, in a ConfigMap or Secret, of a field of one of the manifests that it holds."""
    line = (inner.line or 1) + (inner.inner_line or 0)
    for item in payload.objects if len(inner.paths) > 1 and not inner.inner_line else ():
        if (item.kind, item.name) == (inner.kind, inner.name) and item.at(*inner.paths[0]).style() == "literal":
            text = item.get_str(*inner.paths[0], default="")
            line += Document.parse(text, source="-").at(*inner.paths[1]).location.line or 1
    shown, at = (
        Location(kind=inner.kind, field=inner.field) if is_secret(payload.place.item) else inner,
        payload.place.location,
    )
    return replace(at, field=f"{at.field} > {shown}", inner_line=line)

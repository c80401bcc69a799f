"""Manifests that Cluster API's ClusterResourceSets keep as text in ConfigMaps and Secrets."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from krm_sdk import KrmError, KubeObject, Location, dump_objects, parse_objects
from krmkit.cluster import require_final
from krmkit.encoded import from_base64, to_base64
from krmkit.sops import CIPHERTEXT, is_encrypted

from .addons import ADDONS, HINTS
from .cluster_selector import check_sharing, is_for_this_cluster
from .editable import OPT_OUT_HINT, Editable, is_opted_out
from .job import Job
from .log import is_secret

_SECRET_TYPE = "addons.cluster.x-k8s.io/resource-set"
_WORDS = (*HINTS, "kube-dns", "tigera", *(word for addon in ADDONS for word in (*addon.config_maps, *addon.charts)))


class _Payload(NamedTuple):
    """The text under one key."""

    place: Editable
    is_base64: bool
    objects: list[KubeObject]


def configure_resource_sets(job: Job, configure: Callable[[Job], None]) -> None:
    claimed: set[KubeObject] = set()
    for resource_set in job.by_kind.get("ClusterResourceSet", ()):
        with job.log.collecting():
            if resource_set.group == "addons.cluster.x-k8s.io":
                holders = _holders(resource_set, job)
                claimed.update(holders)
                if not is_opted_out(resource_set) and is_for_this_cluster(resource_set, job):
                    _configure_together(holders, job, configure)
                    if any(each in job.log.edited for each in holders):
                        check_sharing(resource_set, job)
    for secret in job.by_kind.get("Secret", ()):
        with job.log.collecting():
            if secret not in claimed and secret.may_contain(_SECRET_TYPE) and secret.get("type") == _SECRET_TYPE:
                _configure_together([secret], job, configure)


def _holders(resource_set: KubeObject, job: Job) -> list[KubeObject]:
    references = [(each.get_str("kind"), each.get("name")) for each in resource_set.each("spec", "resources")]
    found = (job.referenced(kind, name, resource_set) for kind, name in references if kind in ("ConfigMap", "Secret"))
    return list(dict.fromkeys(item for items in found for item in items))


def _configure_together(holders: list[KubeObject], job: Job, configure: Callable[[Job], None]) -> None:
    """A workload and its ConfigMap may be in different payloads of one set."""
    payloads = [each for holder in holders if not is_opted_out(holder) for each in _payloads(job.edit(holder))]
    # Targets do not reach in here, so none may vouch for an object.
    spec = msgspec.structs.replace(job.spec, targets=[])
    inner = Job([item for each in payloads for item in each.objects], job.network, spec)
    configure(inner)
    job.found_addon |= inner.found_addon
    places = {each.objects[0].source: each.place for each in payloads}
    job.log.adopt(inner.log, lambda at: _inside(places[at.file], at) if at.file in places else at)
    for place, is_base64, objects in payloads:
        if any(item in inner.log.edited for item in objects):
            place.claim(place.location)
            text = dump_objects(objects)
            place.view.set(value=to_base64(text) if is_base64 else text)


def _payloads(holder: Editable) -> list[_Payload]:
    if is_encrypted(holder.item) or CIPHERTEXT in holder.item.to_yaml():
        problem = "still encrypted, so any addon in it would keep its own ranges"
        holder.log.add("error", f"{problem}; run decrypt-sops first, or {OPT_OUT_HINT}", holder.location)
        return []
    if isinstance(data := holder.get("data"), str):
        require_final(data, holder.at("data").location)
    sections = ("data", "stringData") if holder.item.kind == "Secret" else ("data",)
    # stringData wins over data.
    places = {key: section for section in sections for key in holder.view.keys(section)}
    found = []
    for key, section in places.items():
        place, is_base64 = holder.at(section, key), holder.item.kind == "Secret" and section == "data"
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

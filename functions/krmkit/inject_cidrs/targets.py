"""The user's own addons: fields and flags that the step names."""

from krm_sdk import FieldPath, KrmError, KubeObject, Location
from krmkit.cluster import DEFAULT_DOMAIN, require_final
from krmkit.encoded import to_base64
from krmkit.engine.marks import GENERATED_BY
from krmkit.engine.registry import API_GROUP
from krmkit.engine.step import Step
from krmkit.kube.workloads import containers, pod_spec

from .container import Container
from .editable import Editable, is_opted_out
from .job import Job
from .network import ROLES, ClusterNetwork
from .spec import Target


def apply_targets(job: Job, step: Step) -> None:
    for number, target in enumerate(job.spec.targets):
        with job.log.collecting():
            _apply(target, job, step, number)


def _apply(target: Target, job: Job, step: Step, number: int) -> None:
    who = f"spec.targets[{number}]"
    path = FieldPath(target.field_path, step.at("targets", number, "fieldPath")) if target.field_path else None
    values = _values(target.value, job.network, who, step.at("targets", number, "value"))
    # kpt lists the step itself among the items.
    items = [item for item in job.items if target.select.matches(item) and item.group != API_GROUP]
    if not items:
        raise KrmError(
            f"no object matches {target.select}; correct it, or remove the target", step.at("targets", number, "select")
        )
    # Another step may have given its own objects the name of their source.
    has_source = any(item.annotation(GENERATED_BY) is None for item in items)
    for item in items:
        with job.log.collecting():
            if is_opted_out(item):
                continue
            if path is None:
                found = _set_flag(item, target, target.separator.join(values), job)
            else:
                places = job.edit(item).find(path, create=target.create, becomes=target.separator.join(values))
                found = bool(places)
                for place in places:
                    _set_field(place, target, values)
            if not found and not (has_source and item.annotation(GENERATED_BY)):
                what = f"field {target.field_path}" if path else f"container with --{(target.flag or '').lstrip('-')}"
                fix = "correct the target or narrow its select" + ("" if target.create else ", or set create: true")
                raise KrmError(f"{who} selects this object, but it has no {what}; {fix}", item)


def _set_field(place: Editable, target: Target, values: list[str]) -> None:
    old = place.get()
    if isinstance(old, dict) or (isinstance(old, list) and any(isinstance(each, dict | list) for each in old)):
        raise KrmError(
            "this holds other fields, which the value would wipe out; make the path lead to one of them", place
        )
    text = target.separator.join(values)
    if target.as_list or isinstance(old, list):
        place.set(value=values)
    elif place.item.kind == "Secret" and place.view.field_path[:-1] == ("data",):
        place.set(value=to_base64(text))
    else:
        place.set(value=int(text) if target.value == "endpoint.port" and isinstance(old, int) else text)


def _set_flag(item: KubeObject, target: Target, value: str, job: Job) -> bool:
    name, pod = (target.flag or "").lstrip("-"), pod_spec(item)
    if pod is None:
        return False
    views = [view for view in containers(pod) if target.container in (None, view.get("name"))]
    chosen = [each for view in views if (each := Container(job, item, pod, view)).flag(name) is not None]
    if not chosen and target.create:
        views = views if target.container else pod.each("containers")
        if len(views) > 1:
            raise KrmError(f"several containers could get --{name}; name one in the target's container", pod)
        chosen = [Container(job, item, pod, view) for view in views]
    for container in chosen:
        container.set_flag(name, value)
    return bool(chosen)


def _values(name: str, network: ClusterNetwork, who: str, at: Location) -> list[str]:
    fact, _, part = name.partition(".")
    if role := next((role for role in ROLES if role == fact), None):
        ranges = network.ranges(role, who)
        chosen = ranges[:1] if part == "primary" else [each for each in ranges if part in ("", f"ipv{each.family}")]
        if not chosen:
            raise KrmError(f"the cluster has no IPv{part[-1]} range for {role}; use {role} or {role}.primary", at)
        return [str(each) for each in chosen]
    if fact == "endpoint":
        if network.endpoint is None:
            raise network.unstated("API endpoint", "endpoint", who)
        return [str(getattr(network.endpoint, part or "url"))]
    if fact == "dnsAddress":
        return [str(network.dns_addresses(who)[0])]
    if fact == "apiAddress":
        return [str(network.ranges("services", who)[0].network.network_address + 1)]
    if fact == "serviceDomain":
        return [network.domain or DEFAULT_DOMAIN]
    text = network.cluster and (network.cluster.name if fact == "name" else network.cluster.version)
    if not text:
        raise KrmError(f"no cluster definition states the {fact}; add it to the definition", at)
    require_final(text, at)
    return [text]

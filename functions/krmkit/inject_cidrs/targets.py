"""The user's own addons: fields and flags that the step names."""

from krm_sdk import FieldPath, KrmError, KubeObject
from krmkit.cluster import fact_values
from krmkit.encoded import to_base64
from krmkit.engine.marks import GENERATED_BY
from krmkit.engine.registry import API_GROUP
from krmkit.engine.step import Step
from krmkit.kube.selection import SelectorIndex
from krmkit.kube.workloads import containers, pod_spec

from .container import Container
from .editable import Editable, is_opted_out
from .injection import Injection
from .spec import Target


def apply_targets(injection: Injection, step: Step) -> None:
    index = SelectorIndex(injection.items)
    for number, target in enumerate(injection.spec.targets):
        with injection.collecting():
            _apply(target, index, injection, step, number)


def _apply(target: Target, index: SelectorIndex, injection: Injection, step: Step, number: int) -> None:
    who = f"spec.targets[{number}]"
    path = FieldPath(target.field_path, step.at("targets", number, "fieldPath")) if target.field_path else None
    values = fact_values(injection.network, target.value, step.at("targets", number, "value"))
    # kpt lists the step itself among the items.
    items = [item for item in index.matching(target.select) if item.group != API_GROUP]
    if not items:
        raise KrmError(
            f"no object matches {target.select}; correct it, or remove the target", step.at("targets", number, "select")
        )
    # Another step may have given its own objects the name of their source.
    has_source = any(item.annotation(GENERATED_BY) is None for item in items)
    for item in items:
        with injection.collecting():
            if is_opted_out(item):
                continue
            if path is None:
                found = _set_flag(item, target, target.separator.join(values), injection)
            else:
                places = Editable(item, item, injection.changes).find(
                    path, create=target.create, becomes=target.separator.join(values)
                )
                found = bool(places)
                for place in places:
                    _set_field(place, target, values)
            if not found and not (has_source and item.annotation(GENERATED_BY)):
                what = f"field {target.field_path}" if path else f"container with --{(target.flag or '').lstrip('-')}"
                fix = "correct the target or narrow its select" + ("" if target.create else ", or set create: true")
                raise KrmError(f"{who} selects this object, but it has no {what}; {fix}", item)


def _set_field(place: Editable, target: Target, values: list[str]) -> None:
    old = place.get()
    if isinstance(old, dict) or (isinstance(old, list) and any(isinstance(entry, dict | list) for entry in old)):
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


def _set_flag(item: KubeObject, target: Target, value: str, injection: Injection) -> bool:
    name, pod = (target.flag or "").lstrip("-"), pod_spec(item)
    if pod is None:
        return False
    views = [view for view in containers(pod) if target.container in (None, view.get("name"))]
    chosen = [found for view in views if (found := Container(injection, item, pod, view)).flag(name) is not None]
    if not chosen and target.create:
        views = views if target.container else pod.each("containers")
        if len(views) > 1:
            raise KrmError(f"several containers could get --{name}; name one in the target's container", pod)
        chosen = [Container(injection, item, pod, view) for view in views]
    for container in chosen:
        container.set_flag(name, value)
    return bool(chosen)

"""The user's own addons: fields and flags that the step names."""

from collections.abc import Collection

from krm_sdk import FieldPath, KrmError, KubeObject, View
from krmkit.definitions import fact_values, fill_template
from krmkit.encoded import to_base64
from krmkit.kube import API_GROUP
from krmkit.kube.marks import generator_of
from krmkit.kube.selection import SelectorIndex
from krmkit.kube.workloads import containers, pod_spec

from .container import Container
from .editable import Editable, is_opted_out
from .injection import Injection
from .spec import Target


def apply_targets(injection: Injection, may_miss: Collection[int]) -> None:
    index, step = SelectorIndex(injection.items), injection.network.step
    for number, target in enumerate(injection.spec.targets):
        # kpt lists the step itself among the items.
        items = [item for item in index.matching(target.select) if item.group != API_GROUP]
        if items:
            injection.selecting_targets.add(number)
        with injection.collecting(injection.target_faults):
            if not items and number not in may_miss:
                at = step.at("targets", number, "select")
                raise KrmError(f"no object matches {target.select}", at, advice="correct it, or remove the target")
            is_optional = injection.earlier is not None and number in may_miss
            _Writer(target, number, injection).write(items, is_optional=is_optional)


class _Writer:
    def __init__(self, target: Target, number: int, injection: Injection) -> None:
        step = injection.network.step
        self.target = target
        self.injection = injection
        self.name = f"spec.targets[{number}]"
        self.path = FieldPath(target.field_path, step.at("targets", number, "fieldPath")) if target.field_path else None
        at = step.at("targets", number, "value" if target.value else "template")

        def joined_fact(fact: str) -> list[str]:
            return [target.separator.join(fact_values(injection.network, fact, at))]

        if target.value:
            self.values = fact_values(injection.network, target.value, at)
            self.text = target.separator.join(self.values)
        else:
            step.check_spelling(target.template or "", at)
            self.text = fill_template(target.template or "", joined_fact)
            self.values = self.text.split(target.separator or None)

    def write(self, items: list[KubeObject], *, is_optional: bool) -> None:
        target = self.target
        # Another step may have given its own objects the name of their source.
        is_optional = is_optional or not all(map(generator_of, items))
        for item in items:
            with self.injection.collecting(self.injection.target_faults):
                if is_opted_out(item):
                    continue
                found = self._set_fields(item, self.path) if self.path else self._set_flag(item)
                if not found and not (is_optional and generator_of(item)):
                    flag = (target.flag or "").lstrip("-")
                    what = f"field {target.field_path}" if self.path else f"container with --{flag}"
                    fix = "correct the target or narrow its select" + ("" if target.create else ", or set create: true")
                    raise KrmError(f"{self.name} selects this object, but it has no {what}", item, advice=fix)

    def _set_fields(self, item: KubeObject, path: FieldPath) -> bool:
        places = Editable(item, item, self.injection.changes).find(path, create=self.target.create, becomes=self.text)
        for place in places:
            place.is_targeted = True
            old = place.view.get()
            if isinstance(old, dict) or (
                isinstance(old, list) and any(isinstance(entry, dict | list) for entry in old)
            ):
                problem = "this holds other fields, which the value would wipe out"
                raise KrmError(problem, place, advice="make the path lead to one of them")
            self._claim(item, place.view, self.text)
            if self.target.as_list or isinstance(old, list):
                place.set(value=self.values)
            elif item.kind == "Secret" and place.view.field_path[:-1] == ("data",):
                place.set(value=to_base64(self.text))
            else:
                is_number = self.target.value == "endpoint.port" and isinstance(old, int)
                place.set(value=int(self.text) if is_number else self.text)
        return bool(places)

    def _set_flag(self, item: KubeObject) -> bool:
        name = (self.target.flag or "").lstrip("-")
        chosen = _containers_for(name, item, self.target, self.injection)
        for container in chosen:
            container.set_flag(name, self.text)
            for use in container.uses_of(name):
                # A script is one field with many flags.
                text = self.text if use.in_script else use.word.get_text() or ""
                self._claim(item, use.word, text, (name,) if use.in_script else ())
        return bool(chosen)

    def _claim(self, item: KubeObject, place: View, text: str, part: tuple[str, ...] = ()) -> None:
        path, written, within = place.field_path + part, self.injection.written, self.injection.written_within
        other, its_text = written.setdefault((item, path), (self.name, text))
        # A field and a part of it, such as one value in an embedded file, count as the same.
        above = [(item, path[:depth]) for depth in range(len(path))]
        overlapping = within.get((item, path)) or next((written[key][0] for key in above if key in written), None)
        within.update(dict.fromkeys(above, self.name))
        if its_text != text or overlapping:
            other = overlapping or other
            fix = "keep one of them, with a template if the field takes both"
            raise KrmError(f"{other} and {self.name} write different values here", place, advice=fix)


def _containers_for(flag: str, item: KubeObject, target: Target, injection: Injection) -> list[Container]:
    if (pod := pod_spec(item)) is None:
        return []
    views = [view for view in containers(pod) if target.container in (None, view.get("name"))]
    chosen = [found for view in views if (found := Container(injection, item, pod, view)).uses_of(flag)]
    if chosen or not target.create:
        return chosen
    views = views if target.container else pod.each("containers")
    if len(views) > 1:
        raise KrmError(f"several containers could get --{flag}", pod, advice="name one in the target's container")
    return [Container(injection, item, pod, view) for view in views]

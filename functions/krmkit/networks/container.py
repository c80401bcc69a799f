"""A container's settings, wherever they are kept: its environment, its flags and the ConfigMaps that it mounts."""

from collections.abc import Mapping
from functools import cached_property

from krm_sdk import KrmError, KubeObject, View
from krmkit.kube.flags import Flag, command_line, flags, scripts, switch
from krmkit.kube.references import PodReference, env_from, volume_references
from krmkit.kube.scalars import as_text
from krmkit.kube.workloads import containers
from krmkit.model.gap import GapError

from .editable import OPT_OUT_HINT, Editable, is_opted_out
from .injection import Injection

# Stands for the value of a variable whose source is not in the list, or that is not known for another reason.
UNKNOWN = "$(valueFrom)"


class Container:
    def __init__(self, injection: Injection, item: KubeObject, pod: View, view: View) -> None:
        self.injection = injection
        self.item = item
        self.pod = pod
        self.fields = Editable(item, view, injection.changes)

    def siblings(self) -> list["Container"]:
        """Return all containers of this one's pod, init containers included."""
        own, views = self.fields.view.field_path, containers(self.pod)
        return [self if one.field_path == own else Container(self.injection, self.item, self.pod, one) for one in views]

    def runs(self, program: str) -> bool:
        """Return whether the command line names this program. One image often holds several."""
        words = command_line(self.fields.view)
        return any(part.rpartition("/")[2] == program for word in words for part in word.split())

    def env(self, name: str) -> str | None:
        """Return a variable's value, None if it is not set, or UNKNOWN."""
        entry = self._entry(name)
        if entry and not entry.view.get("valueFrom"):
            place = entry.at("value")
        elif places := self.env_sources(name):
            place = places[0]
        else:
            return UNKNOWN if entry else None
        if (value := place.view.get()) is None:
            return "" if place.item is self.item else None
        return UNKNOWN if place.is_unknown(value, must_change=False) else as_text(value)

    def env_sources(self, name: str) -> list[Editable]:
        """Return the ConfigMap keys that a variable comes from."""
        if entry := self._entry(name):
            reference = entry.view.at("valueFrom", "configMapKeyRef")
            key = reference.get_str("key", default="")
            return [held.at("data", key) for held in self.config_maps_named(reference.get_str("name")) if key]
        for source in reversed(self._env_from):
            if source.kind == "ConfigMap" and name.startswith(source.prefix):
                key, maps = name.removeprefix(source.prefix), self.config_maps_named(source.name)
                if found := [held.at("data", key) for held in maps if held.view.has("data", key)]:
                    return found
        return []

    def set_env(self, values: Mapping[str, str | None]) -> None:
        """Set each variable where it is defined. None removes it."""
        # A removal shifts the later entries, so removals come last, from the end of the list.
        removed = [name for name in reversed(self._indexes) if name in values and values[name] is None]
        for name in [*(name for name in values if name not in removed), *removed]:
            value = values[name]
            if (old := self.env(name)) == value:
                continue
            entry, places = self._entry(name), self.env_sources(name)
            if old != UNKNOWN and not places:
                self._set_entry(name, old, value)
            elif old != UNKNOWN:
                for place in (place for place in places if not is_opted_out(place.item)):
                    place.set(value=value or "")
            elif entry and entry.view.get("valueFrom") and not places:
                problem = f"{name} must be {value or 'unset'}, but comes from something that is not in the list"
                fix = f"list that, give it a plain value, or {OPT_OUT_HINT}"
                self.injection.cannot_tell(problem, entry.location, advice=fix, blocks=True)
            else:
                for place in places or [(entry or self.fields).at("value")]:
                    place.is_unknown(place.view.get_text())

    def _set_entry(self, name: str, old: str | None, value: str | None) -> None:
        env, entry = self.fields.view.at("env"), self._entry(name)
        field = (entry.view if entry else env.at(len(env.each()))).at("value")
        self.injection.changes.add(self.item, field.location, old, value, f"{env.location.field}[name={name}].value")
        if entry is None:
            self._indexes[name] = len(env.each())
            env.append(value={"name": name, "value": value})
        elif value is None:
            entry.view.remove()
            del self._indexes
        else:
            field.set(value=value)

    def _entry(self, name: str) -> Editable | None:
        return self.fields.at("env", self._indexes[name]) if name in self._indexes else None

    @cached_property
    def _env_from(self) -> list[PodReference]:
        return env_from(self.fields.view)

    @cached_property
    def _indexes(self) -> dict[str, int]:
        """The place of each variable in `env`. Of two with one name, the last counts."""
        entries = enumerate(self.fields.view.get_list("env"))
        return {str(entry.get("name")): number for number, entry in entries if isinstance(entry, dict)}

    def flag(self, name: str) -> str | None:
        """Return a flag's value, or the values of all its uses joined with commas."""
        return ",".join(use.value or "" for use in uses) if (uses := self.uses_of(name)) else None

    def uses_of(self, name: str) -> list[Flag]:
        return [flag for flag in flags(self.fields.view) if flag.name == name.replace("_", "-")]

    def set_flag(self, name: str, value: str, default: str | None = None) -> None:
        """Set a flag, unless it is absent and the program's `default` is right."""
        old, uses = self.flag(name), self.uses_of(name)
        if (default if old is None else old) == value:
            return
        if old is None:
            self._add_flag(f"--{name}={value}")
            return
        if Editable(self.item, uses[0].word, self.injection.changes).is_unknown(old):
            return
        # A flag that is repeated, once for each range, stays so.
        parts = value.split(",") if len(uses) > 1 else [value]
        if len(parts) != len(uses):
            raise KrmError(
                f"--{name} is given {len(uses)} times, but must become {value}", uses[1].word, advice="give it once"
            )
        for number, part in enumerate(parts):
            use = self.uses_of(name)[number]
            word = Editable(self.item, use.word, self.injection.changes)
            (word.set_text if use.in_script else word.set)(value=use.text_with(part))

    def set_switch(self, name: str, on: bool, *, default: bool) -> None:
        """Set a boolean flag, unless it is absent and the program's `default` is right."""
        old = switch(self.fields.view, name)
        if (default if old is None else old) != on:
            self.set_flag(name, str(on).lower())

    def config_maps(self, *, required: str = "") -> list[Editable]:
        """Return the mounted ConfigMaps that do not opt out. One of them must hold any `required` file."""
        mounted = {mount.get_str("name") for mount in self.fields.view.each("volumeMounts")}
        found = self.pod_config_maps(mounted)
        if required and not any(held.view.has("data", required) for held in found):
            raise self.missing(required)
        return [held for held in found if not is_opted_out(held.item)]

    def pod_config_maps(self, volume_names: set[str | None] | None = None) -> list[Editable]:
        """Return the ConfigMaps of the pod's volumes, or of the named volumes, even if they opt out."""
        found = []
        for volume in self.pod.each("volumes"):
            if volume_names is None or volume.get_str("name") in volume_names:
                for reference in volume_references(volume):
                    found += self.config_maps_named(reference.name) if reference.kind == "ConfigMap" else []
        return found

    def env_config_maps(self) -> list[Editable]:
        """Return the ConfigMaps that single variables come from."""
        names = (entry.get_str("valueFrom", "configMapKeyRef", "name") for entry in self.fields.view.each("env"))
        return [config_map for name in dict.fromkeys(names) for config_map in self.config_maps_named(name)]

    def missing(self, content: str) -> KrmError:
        problem = f"this container's ConfigMap with {content} is not in the list"
        return GapError(problem, self.fields, advice=f"list it, or for this workload, {OPT_OUT_HINT}")

    def config_maps_named(self, name: str | None) -> list[Editable]:
        found = self.injection.index.referenced_by(self.item, "ConfigMap", name) if name else []
        self.injection.mounts.setdefault(self.item, {}).update(dict.fromkeys(found))
        return [self.injection.edit(item) for item in found]

    def _add_flag(self, word: str) -> None:
        if shell_scripts := scripts(self.fields.view):
            raise KrmError(f"cannot add {word} to a shell script", shell_scripts[0][0], advice="add it yourself")
        self.fields.append(
            "command" if self.fields.get("command") and not self.fields.get("args") else "args", value=word
        )

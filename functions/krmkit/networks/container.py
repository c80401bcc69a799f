"""A container's settings, wherever they are kept: its environment, its flags and the ConfigMaps that it mounts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from krm_sdk import KrmError, KubeObject, View
from krmkit.kube.flags import Flag, command_line, flags, scripts, switch
from krmkit.kube.references import env_from, volume_references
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
        self._env: list[Any] | None = None
        self._indexes: dict[str, int] = {}

    def siblings(self) -> list["Container"]:
        """All the containers of its pod, init containers and itself included."""
        return [Container(self.injection, self.item, self.pod, view) for view in containers(self.pod)]

    def runs(self, program: str) -> bool:
        """One image often holds several programs."""
        words = command_line(self.fields.view)
        return any(part.rpartition("/")[2] == program for word in words for part in word.split())

    def env(self, name: str) -> str | None:
        index = self._env_index(name)
        if index is not None and not self._entries()[index].get("valueFrom"):
            value = self._entries()[index].get("value")
            is_unknown = self.fields.at("env", index, "value").is_unknown(value, must_change=False)
            return UNKNOWN if is_unknown else "" if value is None else as_text(value)
        if places := self.env_sources(name):
            value = places[0].get()
            return (
                None if value is None else UNKNOWN if places[0].is_unknown(value, must_change=False) else as_text(value)
            )
        return None if index is None else UNKNOWN

    def env_sources(self, name: str) -> list[Editable]:
        """The ConfigMap keys that a variable comes from."""
        index = self._env_index(name)
        if index is not None:
            reference = self.fields.view.at("env", index, "valueFrom", "configMapKeyRef")
            key = reference.get_str("key")
            return (
                [config_map.at("data", key) for config_map in self.config_maps_named(reference.get_str("name"))]
                if key
                else []
            )
        for prefix, source in self._env_from:
            key = name.removeprefix(prefix)
            maps = self.config_maps_named(source) if name.startswith(prefix) else []
            if found := [config_map.at("data", key) for config_map in maps if config_map.view.has("data", key)]:
                return found
        return []

    def set_env(self, values: Mapping[str, str | None]) -> None:
        """None removes a variable."""
        entries: list[Any] = list(self._entries())
        at = self.fields.view.at("env")
        for name, value in values.items():
            old, index = self.env(name), self._env_index(name)
            if old == value:
                continue
            if old == UNKNOWN:
                problem = f"{name} must be {value or 'unset'}, but comes from something that is not in the list"
                fix = f"list that, give it a plain value, or {OPT_OUT_HINT}"
                if index is not None and self._entries()[index].get("valueFrom") and not self.env_sources(name):
                    self.injection.cannot_tell(problem, at.at(index).location, advice=fix, blocks=True)
                for place in self.env_sources(name) or [self.fields.at("env", index or 0, "value")]:
                    place.is_unknown(place.view.get_text())
                continue
            if places := self.env_sources(name):
                for place in places:
                    if not is_opted_out(place.item):
                        place.set(value=value or "")
                continue
            location = at.at(len(entries) if index is None else index, "value").location
            self.injection.changes.add(self.item, location, old, value, f"{at.location.field}[name={name}].value")
            if index is None:
                entries.append({"name": name, "value": value})
            else:
                entries[index] = None if value is None else entries[index] | {"value": value}
        if entries != self._entries():
            known = self._entries()
            for index, entry in enumerate(entries):
                if index >= len(known):
                    at.append(value=entry)
                elif entry is not None and entry is not known[index]:
                    at.set(index, "value", value=entry["value"])
            for index in reversed([index for index, entry in enumerate(entries) if entry is None]):
                at.remove(index)
            self._env = None

    def flag(self, name: str) -> str | None:
        """Its value, or the values of all its uses joined with commas."""
        return ",".join(use.value or "" for use in uses) if (uses := self.uses_of(name)) else None

    def uses_of(self, name: str) -> list[Flag]:
        return [flag for flag in flags(self.fields.view) if flag.name == name.replace("_", "-")]

    def set_flag(self, name: str, value: str, default: str | None = None) -> None:
        """`default` is what the program assumes without the flag."""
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
        """A boolean flag, which is true when bare and never takes the next word."""
        old = switch(self.fields.view, name)
        if (default if old is None else old) != on:
            self.set_flag(name, str(on).lower())

    def config_maps(self, *, required: str = "") -> list[Editable]:
        """Those that it mounts, less any that opt out. `required` names the file that one of them must hold."""
        mounted = {mount.get_str("name") for mount in self.fields.view.each("volumeMounts")}
        found = self.pod_config_maps(mounted)
        if required and not any(cidr.view.has("data", required) for cidr in found):
            raise self.missing(required)
        return [cidr for cidr in found if not is_opted_out(cidr.item)]

    def pod_config_maps(self, volume_names: set[str | None] | None = None) -> list[Editable]:
        """Those in the pod's volumes, or in the named ones, even if they opt out."""
        found = []
        for volume in self.pod.each("volumes"):
            if volume_names is None or volume.get_str("name") in volume_names:
                for reference in volume_references(volume):
                    found += self.config_maps_named(reference.name) if reference.kind == "ConfigMap" else []
        return found

    def env_config_maps(self) -> list[Editable]:
        """Those that single variables come from."""
        names = (cidr.get_str("valueFrom", "configMapKeyRef", "name") for cidr in self.fields.view.each("env"))
        return [config_map for name in dict.fromkeys(names) for config_map in self.config_maps_named(name)]

    def missing(self, content: str) -> KrmError:
        problem = f"this container's ConfigMap with {content} is not in the list"
        return GapError(problem, self.fields, advice=f"list it, or for this workload, {OPT_OUT_HINT}")

    def config_maps_named(self, name: str | None) -> list[Editable]:
        found = self.injection.index.referenced_by(self.item, "ConfigMap", name) if name else []
        self.injection.mounts.setdefault(self.item, {}).update(dict.fromkeys(found))
        return [self.injection.edit(item) for item in found]

    @cached_property
    def _env_from(self) -> list[tuple[str, str | None]]:
        """Each prefix with its ConfigMap's name, the one that counts first."""
        return [(one.prefix, one.name) for one in reversed(env_from(self.fields.view)) if one.kind == "ConfigMap"]

    def _entries(self) -> list[Any]:
        if self._env is None:
            self._env = self.fields.view.get_list("env")
            # Of two with one name, the last counts.
            self._indexes = {str(entry.get("name")): n for n, entry in enumerate(self._env) if isinstance(entry, dict)}
        return self._env

    def _env_index(self, name: str) -> int | None:
        return self._indexes.get(name) if self._entries() else None

    def _add_flag(self, word: str) -> None:
        if shell_scripts := scripts(self.fields.view):
            raise KrmError(f"cannot add {word} to a shell script", shell_scripts[0][0], advice="add it yourself")
        self.fields.append(
            "command" if self.fields.get("command") and not self.fields.get("args") else "args", value=word
        )

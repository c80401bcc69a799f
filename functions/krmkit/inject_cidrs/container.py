"""A container's settings, wherever they are kept: its environment, its flags and the ConfigMaps that it mounts."""

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from krm_sdk import KrmError, KubeObject, View
from krmkit.kube.flags import arguments, command_line, flags, introduces_script
from krmkit.kube.workloads import containers

from .editable import OPT_OUT_HINT, Editable, is_opted_out
from .job import Job

# Stands for the value of a variable whose source is not in the list.
UNKNOWN = "$(valueFrom)"


class Container:
    def __init__(self, job: Job, item: KubeObject, pod: View, view: View) -> None:
        self.job = job
        self.item = item
        self.pod = pod
        self.fields = Editable(item, view, job.log)
        self._env: list[Any] | None = None
        self._indexes: dict[str, int] = {}

    def siblings(self) -> list["Container"]:
        """All the containers of its pod, init containers and itself included."""
        return [Container(self.job, self.item, self.pod, view) for view in containers(self.pod)]

    def runs(self, program: str) -> bool:
        """One image often holds several programs."""
        words = command_line(self.fields.view)
        return any(part.rpartition("/")[2] == program for word in words for part in word.split())

    def env(self, name: str) -> str | None:
        index = self._env_index(name)
        if index is not None and not self._entries()[index].get("valueFrom"):
            value = self._entries()[index].get("value")
            return "" if value is None else _text(value)
        if places := self.env_sources(name):
            value = places[0].get()
            return None if value is None else _text(value)
        return None if index is None else UNKNOWN

    def env_sources(self, name: str) -> list[Editable]:
        """The ConfigMap keys that a variable comes from."""
        index = self._env_index(name)
        if index is not None:
            reference = self.fields.view.at("env", index, "valueFrom", "configMapKeyRef")
            key = reference.get_str("key")
            return [each.at("data", key) for each in self.config_maps_named(reference.get_str("name"))] if key else []
        for source in reversed(self.fields.view.each("envFrom")):
            prefix = source.get_str("prefix", default="")
            key = name.removeprefix(prefix)
            maps = self.config_maps_named(source.get_str("configMapRef", "name")) if name.startswith(prefix) else []
            if found := [each.at("data", key) for each in maps if each.view.has("data", key)]:
                return found
        return []

    def set_env(self, values: Mapping[str, str | None]) -> None:
        """None removes a variable. All are written at once, since each edit parses the workload again."""
        entries: list[Any] = list(self._entries())
        at = self.fields.view.at("env")
        for name, value in values.items():
            old, index = self.env(name), self._env_index(name)
            if old == value:
                continue
            if old == UNKNOWN:
                problem = f"{name} must be {value or 'unset'}, but comes from something that is not in the list"
                raise KrmError(f"{problem}; list that, give it a plain value, or {OPT_OUT_HINT}", at.at(index or 0))
            if places := self.env_sources(name):
                for place in places:
                    if not is_opted_out(place.item):
                        place.set(value=value or "")
                continue
            location = at.at(len(entries) if index is None else index, "value").location
            self.fields.claim(location)
            self.job.log.change(self.item, location, old, value, f"{at.location.field}[name={name}].value")
            if index is None:
                entries.append({"name": name, "value": value})
            else:
                entries[index] = None if value is None else entries[index] | {"value": value}
        if entries != self._entries():
            removed = [index for index, entry in enumerate(entries) if entry is None]
            at.set(value=[self._entries()[n] if entry is None else entry for n, entry in enumerate(entries)])
            for index in reversed(removed):
                at.remove(index)
            self._env = None

    def flag(self, name: str) -> str | None:
        """Its value, or the values of all its uses joined with commas."""
        values = [each.value or "" for each in flags(self.fields.view) if each.name == name and not each.in_script]
        values += [found[3] for _, text in self._scripts() for found in re.finditer(_in_script(name), text)]
        return ",".join(values) if values else None

    def set_flag(self, name: str, value: str, default: str | None = None) -> None:
        """`default` is what the program assumes without the flag."""
        old = self.flag(name)
        if (default if old is None else old) == value:
            return
        if old is None:
            self._add_flag(f"--{name}={value}")
            return
        for word, text in self._scripts():
            if re.search(_in_script(name), text):
                if not re.fullmatch(r"[\w.,:/-]+", value):
                    raise KrmError(
                        f"--{name} is in a shell script, which would misread its value; move it to args", word
                    )
                word.set_text(value=re.sub(_in_script(name), rf"\g<1>\g<2>{value}\g<2>", text))
        uses = [each for each in flags(self.fields.view) if each.name == name and not each.in_script]
        parts = value.split(",")
        # A flag that is repeated, once for each range, stays so.
        if len(uses) > 1 and len(parts) != len(uses):
            raise KrmError(f"--{name} is given {len(uses)} times, but must become {value}; give it once", uses[1].word)
        for use, part in zip(uses, parts if len(uses) > 1 else [value], strict=False):
            Editable(self.item, use.word, self.job.log).set(value=use.prefix + part)

    def set_switch(self, name: str, on: bool, *, default: bool) -> None:
        """A boolean flag, which is true when bare and never takes the next word."""
        old = self.flag(name)
        if (default if old is None else old.lower() not in ("false", "f", "0")) != on:
            self.set_flag(name, str(on).lower())

    def config_maps(self, *, required: str = "") -> list[Editable]:
        """Those that it mounts, less any that opt out. `required` names the file that one of them must hold."""
        mounted = {each.get_str("name") for each in self.fields.view.each("volumeMounts")}
        found = self.pod_config_maps(mounted)
        if required and not any(each.view.has("data", required) for each in found):
            raise self.missing(required)
        return [each for each in found if not is_opted_out(each.item)]

    def pod_config_maps(self, volume_names: set[str | None] | None = None) -> list[Editable]:
        """Those in the pod's volumes, or in the named ones, even if they opt out."""
        found = []
        for volume in self.pod.each("volumes"):
            if volume_names is None or volume.get_str("name") in volume_names:
                for source in (volume, *volume.each("projected", "sources")):
                    found += self.config_maps_named(source.get_str("configMap", "name"))
        return found

    def env_config_maps(self) -> list[Editable]:
        """Those that single variables come from."""
        names = (each.get_str("valueFrom", "configMapKeyRef", "name") for each in self.fields.view.each("env"))
        return [each for name in dict.fromkeys(names) for each in self.config_maps_named(name)]

    def missing(self, content: str) -> KrmError:
        problem = f"this container's ConfigMap with {content} is not in the list"
        return KrmError(f"{problem}; list it, or for this workload, {OPT_OUT_HINT}", self.fields)

    def config_maps_named(self, name: str | None) -> list[Editable]:
        found = self.job.referenced("ConfigMap", name, self.item) if name else []
        self.job.mounts.setdefault(self.item, {}).update(dict.fromkeys(found))
        return [self.job.edit(item) for item in found]

    def _entries(self) -> list[Any]:
        if self._env is None:
            self._env = self.fields.view.get_list("env")
            # Of two with one name, the last counts.
            self._indexes = {str(each.get("name")): n for n, each in enumerate(self._env) if isinstance(each, dict)}
        return self._env

    def _env_index(self, name: str) -> int | None:
        return self._indexes.get(name) if self._entries() else None

    def _scripts(self) -> list[tuple[Editable, str]]:
        return [
            (Editable(self.item, word, self.job.log), text)
            for (_, before), (word, text) in pairwise(arguments(self.fields.view))
            if introduces_script(before)
        ]

    def _add_flag(self, word: str) -> None:
        if scripts := self._scripts():
            raise KrmError(f"cannot add {word} to a shell script; add it yourself", scripts[0][0])
        self.fields.append(
            "command" if self.fields.get("command") and not self.fields.get("args") else "args", value=word
        )


def _in_script(name: str) -> str:
    """Its groups are the flag, any quote, and the value, which may hold a `$(VARIABLE)`."""
    return rf"""((?<![\w-])--{re.escape(name)}[= ])(["']?)(?!-)((?:\$\([^()\n]*\)|[^\s"';&|\\])+)\2"""


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)

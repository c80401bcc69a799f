"""Reads a container's flags, its variables and the settings in its mounted files."""

import re

from krm_sdk import View
from krmkit.kube.flags import expand_variables, flags
from krmkit.kube.mounts import mounted_files
from krmkit.kube.references import env_from
from krmkit.kube.workloads import env_entries
from krmkit.sops import is_ciphertext

from .addon_objects import AddonObjects
from .controllers import Controller
from .secret_names import decoded_leaves, without_comments


class UnreadableError(Exception):
    """A setting is in an object that is encrypted, or is not in the list."""


class ContainerSettings:
    def __init__(self, container: View, controller: Controller, objects: AddonObjects) -> None:
        self.container, self._controller, self._objects = container, controller, objects

    def flag(self, name: str) -> str:
        """Return the flag's last value, or an empty string."""
        values = {flag.name: flag.value for flag in flags(self.container)}
        return expand_variables(values.get(name) or "", self.container)

    def has_variable(self, name: str) -> bool:
        if (variable := env_entries(self.container).get(name)) is not None:
            return variable.has("valueFrom") or bool(variable.get_text("value"))
        is_hidden = False
        for source in env_from(self.container):
            holder = self._objects.find_for_pod(source.kind, source.name, self._controller.item.namespace)
            keys = [] if holder is None else [*holder.keys("data"), *holder.keys("stringData")]
            if name in [source.prefix + key for key in keys]:
                return True
            is_hidden |= holder is None
        if is_hidden:
            raise UnreadableError
        return False

    def in_file(self, path: str, key: str) -> str:
        """Return a key's last value in an INI, YAML or JSON file, in any section and case, or an empty string."""
        pattern = rf"""(?i)(?<![\w-]){re.escape(key)}["']?[ \t]*[=:][ \t]*["']?([^\s"',}}]*)"""
        values: list[str] = re.findall(pattern, without_comments(self._file(path))) if path else []
        return values[-1] if values else ""

    def _file(self, path: str) -> str:
        for file in mounted_files(path, self.container, self._controller.pod):
            holder = self._objects.find_for_pod(file.kind, file.name, self._controller.item.namespace)
            if holder is None:
                raise UnreadableError
            for leaf in decoded_leaves(holder):
                if leaf.path[1:] == (file.key,) and leaf.path[0] in ("data", "stringData", "binaryData"):
                    if is_ciphertext(leaf.text):
                        raise UnreadableError
                    return leaf.text
        return ""

"""A field that names another object."""

import re

import msgspec

from krm_sdk import KrmError, KubeObject, Location, View
from krmkit.kube import ARGO
from krmkit.kube.key_path import KeyPath
from krmkit.model.resource import Resource

# A variable, a template, ciphertext or a vault plugin's placeholder.
UNKNOWN = re.compile(r"\$\{[^}]*\}|\$\(\w+\)|\{\{.*?\}\}|ENC\[.*\]|<.*>")


class Reference(msgspec.Struct, frozen=True):
    kind: str
    # Empty if it is not known, and for a kind that has none.
    namespace: str
    name: str
    holder: Resource
    field: View
    is_optional: bool = False
    # The key of a ConfigMap or Secret, or the port of a Service, with the field that gives it.
    part: str = ""
    part_field: View | None = None

    def __str__(self) -> str:
        return describe(self.kind, self.namespace, self.name)

    @property
    def at(self) -> Location:
        return self.field.location

    @property
    def is_known(self) -> bool:
        """Whether the name and the namespace are plain text."""
        return bool(self.name) and re.fullmatch(r"[\w.:-]+", self.name + self.namespace) is not None


def describe(kind: str, namespace: str, name: str) -> str:
    return "/".join(filter(None, [kind, namespace, name]))


def text_at(view: View, *path: str | int | KeyPath) -> str:
    """Return a scalar as text, and nothing for any other shape, which is the schema rules' to report."""
    keys = [key for part in path for key in (part if isinstance(part, tuple) else [part])]
    try:
        return view.get_text(*keys) or ""
    except KrmError:
        return ""


def release_name(app: KubeObject) -> str:
    """Return the name of a HelmRelease's or an Application's release."""
    if app.group == ARGO:
        return text_at(app, "spec", "source", "helm", "releaseName") or app.name
    default = "-".join(filter(None, [text_at(app, "spec", "targetNamespace"), app.name]))
    return text_at(app, "spec", "releaseName") or default

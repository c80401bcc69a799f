"""Selects objects by kind, name, labels and annotations."""

from ._config import Config
from ._object import KubeObject

Choice = str | list[str] | None


class Selector(Config, frozen=True, kw_only=True):
    """Matches objects that fit every field given. A list means any one of its values."""

    api_version: Choice = None
    group: Choice = None
    kind: Choice = None
    name: Choice = None
    namespace: Choice = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    local_config: bool | None = None

    def matches(self, item: KubeObject) -> bool:
        """Return whether the item fits. A name also matches one that kustomize has since given a prefix or suffix."""
        return (
            (self.kind is None or _among(item.kind, self.kind))
            and (self.api_version is None or _among(item.api_version, self.api_version))
            and (self.group is None or _among(item.group, self.group))
            and (self.name is None or any(_among(name, self.name) for name in item.names))
            and (self.namespace is None or _among(item.namespace, self.namespace))
            and all(item.label(key) == value for key, value in self.labels.items())
            and all(item.annotation(key) == value for key, value in self.annotations.items())
            and (self.local_config is None or item.is_local_config == self.local_config)
        )

    def __str__(self) -> str:
        given = zip(self.__struct_encode_fields__, map(self.__getattribute__, self.__struct_fields__), strict=True)
        return ", ".join(f"{key}={value}" for key, value in given if value not in (None, {})) or "any object"


def _among(value: str, choice: str | list[str]) -> bool:
    return value == choice if isinstance(choice, str) else value in choice

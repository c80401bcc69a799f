"""Where a Secret or ConfigMap holds each of its keys."""

from krm_sdk import KubeObject, View

# In the order in which the API server lets one override another, each with whether it is base64.
_SECTIONS = {"Secret": (("stringData", False), ("data", True)), "ConfigMap": (("data", False), ("binaryData", True))}


def keys_of(item: KubeObject) -> list[str]:
    return list(dict.fromkeys(key for section, _ in _SECTIONS[item.kind] for key in item.keys(section)))


def field_of(item: KubeObject, key: str) -> tuple[View, bool] | None:
    """Return the field that holds a key, and whether it is base64."""
    for section, encoded in _SECTIONS[item.kind]:
        if item.has(section, key):
            return item.at(section, key), encoded
    return None

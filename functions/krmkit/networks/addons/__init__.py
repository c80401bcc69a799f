"""One module for each known addon, which sets its networks. It is imported only if the list holds the addon.

A module has a function for each way in which the addon's row in `krmkit.known_addons` recognises it:

    images       configure(container, injection)
    config_maps  configure_config_map(config_map, injection)    where none of its images is in the list
    kind         configure_objects(items, addon, injection)
    charts       configure_values(values, injection)
"""

from importlib import import_module
from types import ModuleType

from krmkit.known_addons import ADDONS, Addon


def module_of(addon: Addon) -> ModuleType:
    return import_module(f"{__name__}.{addon.module}")


def image_words() -> list[str]:
    """Return the words of which a workload holds one if it runs an addon that has a module."""
    words = {word for addon in ADDONS if addon.module for word in addon.image_words}
    return sorted(word for word in words if not any(other in word and other != word for other in words))

"""The names under which known addons take a cluster's ranges."""

from functools import cache, partial
from typing import NamedTuple

from krmkit.known_addons import ADDONS

from .network import Purpose


class Setting(NamedTuple):
    addon: str
    purpose: Purpose
    may_be_wider: bool = False
    # Whether its addon has a module, which sets it in the objects that it recognises.
    has_module: bool = True


@cache
def known_settings() -> dict[str, Setting]:
    settings: dict[str, Setting] = {}
    for addon in ADDONS:
        setting = partial(Setting, addon.name, has_module=bool(addon.module))
        settings |= dict.fromkeys(addon.pod_settings, setting("pods"))
        settings |= dict.fromkeys(addon.routed_settings, setting("pods", may_be_wider=True))
        settings |= dict.fromkeys(addon.service_settings, setting("services"))
    return settings

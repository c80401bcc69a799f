"""Names each tree's cluster from its own path, so that adding a cluster renames no other."""

import os
from collections import Counter
from collections.abc import Iterable

from .checkout import is_example

# Folders that are named for a tool or a layer, and not for a cluster.
_GENERIC = {
    *("flux", "fluxcd", "flux-system", "argo", "argocd", "argo-cd", "kubernetes", "k8s", "gitops", "bootstrap"),
    *("cluster", "clusters", "apps", "infra", "infrastructure", "base", "config", "manifests", "overlays"),
}


def names_of(folders: Iterable[str]) -> dict[str, str]:
    """Return a distinct name for each folder. Those that would share one get the parts that set them apart."""
    parts = {folder: [part for part in folder.split("/") if part not in ("", ".")] for folder in folders}
    sharing: dict[str, list[str]] = {}
    for folder in parts:
        sharing.setdefault(_own_name(parts[folder]), []).append(folder)
    names: dict[str, str] = {}
    for name, group in sharing.items():
        # One in `clusters/` keeps its name, and so does one beside a test's, unless their paths are alike.
        is_alike = len({len(parts[one]) for one in group}) == 1
        real = [one for one in group if not is_example(one, [name])]
        if len(keeper := [one for one in real if "clusters" in parts[one]] or (group if is_alike else real)) == 1:
            names |= {one: name if one in keeper else "-".join(parts[one]) for one in group}
        else:
            names |= dict(zip(group, _differences([list(parts[one]) for one in group]), strict=True))
    taken = Counter(names.values())
    return {one: name if taken[name] == 1 or name == _own_name(parts[one]) else one for one, name in names.items()}


def _own_name(parts: list[str]) -> str:
    """Return what follows `clusters/`, or else the last folder that is not named for a tool or a layer."""
    if "clusters" in parts[:-1]:
        first, *rest = parts[len(parts) - 1 - parts[-2::-1].index("clusters") :]
        return "-".join([first, *(part for part in rest if part not in _GENERIC)])
    return next((part for part in reversed(parts) if part not in _GENERIC), parts[-1] if parts else "default")


def _differences(paths: list[list[str]]) -> list[str]:
    """Return the paths without the beginning and the end that they all share."""
    for end in (0, -1):
        while all(len(parts) > 1 for parts in paths) and len({parts[end] for parts in paths}) == 1:
            for parts in paths:
                parts.pop(end)
    return ["-".join(parts) or os.curdir for parts in paths]

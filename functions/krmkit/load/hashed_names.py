"""Warns of Flux objects that still use the name which a generator's object had before its hash was added."""

import re

from krm_sdk import KubeObject, Results
from krmkit.kube import FLUX_HELM, FLUX_KUSTOMIZE
from krmkit.kube.kustomization import NAME_HASH

_HASHED = f"(.+){NAME_HASH}"
_LISTS = {
    (FLUX_HELM, "HelmRelease"): ("spec", "valuesFrom"),
    (FLUX_KUSTOMIZE, "Kustomization"): ("spec", "postBuild", "substituteFrom"),
}


def warn_of_stale_names(items: list[KubeObject], results: Results) -> None:
    """kustomize follows a name into these only with a `nameReference`, and never into another build."""
    data = {(item.kind, item.namespace, item.name) for item in items if item.kind in ("Secret", "ConfigMap")}
    hashed = {(kind, space, found[1]): name for kind, space, name in data if (found := re.fullmatch(_HASHED, name))}
    for item in items if hashed else ():
        with results.collecting():
            for entry in item.each(*path) if (path := _LISTS.get((item.group, item.kind))) else ():
                key = entry.get_str("kind", default=""), item.namespace, entry.get_str("name", default="")
                if key in hashed and key not in data:
                    problem = f"the build has renamed this {key[0]} to {hashed[key]}"
                    fix = "turn its hash off, or build the two together with a nameReference for this field"
                    results.warning(f"{problem}; {fix}", entry.at("name"))

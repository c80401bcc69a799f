"""Recognises an apiVersion and a kind that no API server has, by their likeness to those of Kubernetes' own."""

from krmkit.model.gap import GapError

from .built_in import derived
from .guesses import nearest
from .schema import Fault


def misnamed_kind(api_version: str, kind: str) -> Fault | None:
    """Return the fault of an apiVersion and a kind for which there is no schema, if they are Kubernetes' own.

    Raise GapError for an alpha or beta version, which an older or a newer cluster may serve.
    """
    group, _, version = api_version.rpartition("/")
    known = [key.rpartition("/")[::2] for key in derived().kinds]
    of_group = [name for home, name in known if home.rpartition("/")[0] == group]
    # A CRD's group has a dot.
    if "." in group and not of_group:
        return None
    if homes := [home for home, name in known if name == kind]:
        home = max(homes, key=lambda home: ("alpha" not in home, "beta" not in home, home))
        is_prerelease = "alpha" in version or "beta" in version
        if kind in of_group and not is_prerelease and ("alpha" in home or "beta" in home):
            return None
        problem = f"Kubernetes {derived().version} has no {kind} in this apiVersion"
        if group == "extensions" or (kind in of_group and is_prerelease):
            raise GapError(problem, advice=f"use {home}, unless the cluster's version has this one")
        return Fault("unknown-kind", ("apiVersion",), api_version, problem, f"use {home}")
    if (guess := nearest(kind, of_group)) and abs(len(guess) - len(kind)) < 3:
        return Fault("unknown-kind", ("kind",), kind, "Kubernetes has no such kind", f"did you mean {guess}?")
    return None

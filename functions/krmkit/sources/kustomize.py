"""Builds a folder with kustomize, plugins off."""

import os
import re

from krm_sdk import KrmError, Location, Results

_PLUGIN_REFUSALS = (
    "external plugins disabled",
    "unable to load",
    "failed to load generator",
    "loading generator plugins",
)


def build(folder: str, results: Results) -> bytes:
    import subprocess

    place = Location(file=folder)
    try:
        # An absolute path can be taken neither for a flag nor for a URL.
        command = ["kustomize", "build", os.path.abspath(folder)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except FileNotFoundError:
        raise KrmError("this folder has a kustomization, but kustomize is not on PATH; install it", place) from None
    said = " ".join(done.stderr.decode(errors="replace").split())
    if done.returncode == 0:
        if said:
            results.warning(f"kustomize: {_without_values(said)}", place)
        return done.stdout
    if any(refusal in said for refusal in _PLUGIN_REFUSALS):
        raise KrmError(
            "render builds with kustomize's plugins off; move the function configs from generators and "
            "transformers to krmkit.yaml, or run `kustomize build --enable-alpha-plugins --enable-exec`",
            place,
        )
    raise KrmError(f"kustomize build failed: {_without_values(said)}", place)


def _without_values(message: str) -> str:
    """kustomize quotes whole literals, patches and objects, which may be secret."""
    start, *rest = re.split(r'[\[{"`]| goroutine ', message, maxsplit=1)
    return start[:2000] + ("... (cut, as it may hold secrets; run kustomize build to see it all)" if rest else "")

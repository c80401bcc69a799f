"""Warns of Flux Kustomizations and Argo CD Applications that would apply the repository's unrendered sources."""

import os
from collections.abc import Iterator
from pathlib import Path

from krm_sdk import KubeObject, Results, View
from krmkit.kube import ARGO, FLUX_BOOTSTRAP, FLUX_KUSTOMIZE
from krmkit.record import RECORD
from krmkit.root import Root, is_under


def warn_of_unrendered_paths(item: KubeObject, file: str, output: str | None, results: Results) -> None:
    """Warn if the item, written in `file`, applies a folder that is no render's output."""
    for path in _paths(item):
        # Flux's default is the root, which any repository has: only the bootstrapped one is surely this.
        is_bootstrapped = item.get("spec", "sourceRef", "name") == FLUX_BOOTSTRAP
        if not (text := path.get_text() or "./" * is_bootstrapped) or "\0" in text:
            continue
        root = Root(os.path.dirname(file)).path
        folder = os.path.realpath(os.path.join(root, text.lstrip("/")))
        if not (os.path.isdir(folder) and is_under(folder, root)) or (output and is_under(folder, output)):
            continue
        if not any((above / RECORD).exists() for above in Path(folder, RECORD).parents if above.is_relative_to(root)):
            problem = f"this applies {text} as it is written, and not as the steps leave it"
            results.warning(f"{problem}; render that folder too and point at its output, or use `krmkit check`", path)


def _paths(item: KubeObject) -> Iterator[View]:
    if item.is_kind("Kustomization", group=FLUX_KUSTOMIZE):
        if item.get("spec", "sourceRef", "kind") == "GitRepository":
            yield item.at("spec", "path")
    elif item.is_kind("Application", group=ARGO):
        for source in (item.at("spec", "source"), *item.each("spec", "sources")):
            # A plugin renders the folder, and may well be krmkit's.
            if source.is_map() and not source.has("plugin"):
                yield source.at("path")

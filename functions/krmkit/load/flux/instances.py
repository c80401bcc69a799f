"""The Kustomization and the source that the Flux Operator makes for a FluxInstance's `sync`."""

from collections.abc import Iterable
from contextlib import suppress

from krm_sdk import Document, KrmError, View
from krmkit.kube import FLUX_BOOTSTRAP
from krmkit.sops.selector import matches


def synced_spec(kind: str, instances: Iterable[View]) -> View:
    """Return the spec of the sync's object of this kind, as far as the instances' own patches add to it."""
    made = Document()
    for instance in instances:
        name = instance.get_text("sync", "name") or FLUX_BOOTSTRAP
        for entry in instance.each("kustomize", "patches"):
            with suppress(KrmError):
                _apply(entry.embedded("patch"), entry.at("target"), kind, name, made)
    return made.at("spec")


def _apply(patch: View, target: View, kind: str, name: str, made: Document) -> None:
    aim = target if target.has() or not patch.is_map() else patch
    kinds, names = aim.get_text("kind") or "", aim.get_text("name") or aim.get_text("metadata", "name") or name
    # kustomize takes both for expressions that must match whole.
    if not (matches(f"^(?:{kinds})$", kind) and matches(f"^(?:{names})$", name)):
        return
    if patch.is_map():
        made.update({("spec", key): patch.at("spec", key) for key in patch.keys("spec")})
    for operation in patch.each() if patch.is_list() else ():
        *path, last = operation.get_str("path", default="/").split("/")[1:]
        if operation.get("op") in ("add", "replace") and last == "-":
            made.append(*path, value=operation.at("value"))
        elif operation.get("op") in ("add", "replace"):
            made.set(*path, last, value=operation.at("value"))

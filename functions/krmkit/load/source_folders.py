"""Finds the folder at which each source's paths start: as the user states it, or as the repository shows it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, View
from krmkit.kube import ARGO, FLUX_BOOTSTRAP, FLUX_KUSTOMIZE
from krmkit.model.gap import Gap

from .checkout import PUSHED, SYNC_FILE, Checkout, committed_root, is_within, normal_path, normal_url
from .own_urls import argo_sources


class _Use(NamedTuple):
    """A path in this repository's own source, and where it is written."""

    path: str
    at: View
    # Whether Flux starts from it.
    is_entry: bool


def state_sources(checkout: Checkout, config: KubeObject | None, given: Mapping[str, str], top: str) -> None:
    """Note the config's `sources`, and those `given` by `--source`, whose folders start at `top`."""
    root = checkout.root
    for place in config.each("spec", "sources") if config else ():
        folder = normal_path(place.get_str("path"))
        if not (root.is_folder(folder) and root.contains(folder)):
            advice = "correct it; for a checkout of another repository, give --source NAME=DIR"
            raise KrmError(f"the repository has no folder {folder}", place.at("path"), advice=advice)
        checkout.source_folders[normal_url(place.get_str("name", default=""))] = [folder]
    for name, folder in given.items():
        checkout.source_folders[normal_url(name)] = [folder]
        if is_other_checkout(folder, top) and folder not in root.sources:
            other = Checkout(os.path.normpath(os.path.join(top, folder)), exclude=[os.curdir])
            other.root.base = top
            root.sources[folder] = other.root
            checkout.other_files[folder] = [f"{folder}/{file}" for file in other.files]


def unused_sources(checkout: Checkout, config: KubeObject | None, given: Iterable[str]) -> Iterator[Gap]:
    """Yield a gap for each source that the user has placed and nothing refers to, as after a slip of the pen."""
    places = {name: Location() for name in given}
    places |= (
        {one.get_str("name", default=""): _line_of(one) for one in config.each("spec", "sources")} if config else {}
    )
    for name, at in places.items():
        if (key := normal_url(name)) not in checkout.asked_sources:
            why = "no unit that was followed has a source of this name or URL"
            yield Gap(what=f"the source {key}", why=why, advice="correct the name", at=at)


def is_other_checkout(folder: str, top: str) -> bool:
    """Return whether a folder of `--source` holds files that are not this repository's."""
    root = committed_root(top)
    return folder != "." and (not root.contains(folder) or root.has(f"{folder}/.git") or root.hides(f"{top}/{folder}"))


def find_sources(checkout: Checkout, pushed: Mapping[str, str]) -> None:
    """Note the folders of the pushed artifacts, and of an own source whose paths start at a subfolder."""
    for name, folder in pushed.items():
        if "*" not in name + folder:
            checkout.source_folders[PUSHED + name] = [folder]
    for (kind, name, url), uses in _own_uses(checkout).items():
        # A git remote's paths start at the root, so one that is not there is a fault.
        known, entries = checkout.source_folder(kind, name, url), [use for use in uses if use.is_entry]
        # What is pushed from a folder that CI fills is mostly a copy, with the same paths.
        is_copy = known and not checkout.root.is_folder(known) and all(use.path != "." for use in entries)
        if url in checkout.remotes or (known and not is_copy):
            continue
        # An artifact whose name is a variable may be this one.
        unnamed = pushed.get("*", "*") if kind == "OCIRepository" else "*"
        tops = {top: use for use in entries if (top := _top_of_entry(use, unnamed, checkout))}
        tops = tops if entries else _top_of_most(uses, checkout)
        if tops.keys() - {"."} or (tops and is_copy):
            checkout.source_folders[url or name] = list(tops)
        for top in sorted(tops.keys() - {".", unnamed}):
            what = f"the root of the source {name}, in {tops[top].at.location.file}"
            why = f"nothing states it; its paths were found in {top}, and are taken to start there"
            advice = "if that is right, say so under `sources` in krmkit.yaml"
            checkout.gaps[what] = Gap(what=what, why=why, advice=advice, at=_line_of(tops[top].at))


def _own_uses(checkout: Checkout) -> dict[tuple[str, str, str], list[_Use]]:
    """Return the paths that are read from the sources that Flux is installed with, by kind, name and URL."""
    uses: dict[tuple[str, str, str], list[_Use]] = {}
    for sync in checkout.syncs:
        use = _Use(normal_path(sync.get_text("path")), sync.at("path"), is_entry=True)
        uses.setdefault(source_of_sync(sync), []).append(use)
    for item in checkout.declarations:
        kind, name, url = checkout.source_of(item)
        if item.group == FLUX_KUSTOMIZE and name in checkout.own_source_names:
            is_entry = item.name == FLUX_BOOTSTRAP and os.path.basename(item.source) == SYNC_FILE
            use = _Use(normal_path(item.get_text("spec", "path")), item.at("spec", "path"), is_entry)
            uses.setdefault((kind, name, url), []).append(use)
    return uses | _argo_uses(checkout)


def _argo_uses(checkout: Checkout) -> dict[tuple[str, str, str], list[_Use]]:
    """Return the paths that Applications read from each URL, unless one of the URLs is seen to be this repository's."""
    uses: dict[tuple[str, str, str], list[_Use]] = {}
    for item in (item for item in checkout.declarations if item.group == ARGO):
        with suppress(KrmError):
            for source in (one for one in argo_sources(item) if one.get_str("path")):
                url, path = normal_url(source.get_str("repoURL", default="")), normal_path(source.get_str("path"))
                if url in checkout.remotes or (path != "." and checkout.below(path)):
                    return {}
                uses.setdefault(("", url, url), []).append(_Use(path, source.at("path"), is_entry=False))
    # Beside Flux or an ApplicationSet, which read this repository in their own ways, these are for others.
    is_alone = all(item.kind == "Application" for item in checkout.declarations)
    return uses if is_alone and len(uses) == 1 else {}


def source_of_sync(sync: View) -> tuple[str, str, str]:
    """Return the kind, name and URL of the source that the Flux Operator makes for a `sync`."""
    kind, name = sync.get_text("kind") or "GitRepository", sync.get_text("name") or FLUX_BOOTSTRAP
    return kind, name, normal_url(sync.get_text("url") or "")


def _top_of_entry(use: _Use, pushed: str, checkout: Checkout) -> str | None:
    """Return the folder from which an entry's path leads to a folder, or None if there is no clear one."""
    file = use.at.location.file
    if os.path.basename(file) == SYNC_FILE:
        # `flux bootstrap` writes it into flux-system/, in the folder that it applies.
        around = os.path.dirname(os.path.dirname(file)) or "."
        return next((top for top in _above(file) if normal_path(f"{top}/{use.path}") == around), None)
    tops = [top for top in (pushed, ".", *_above(file)) if checkout.below(normal_path(f"{top}/{use.path}"))]
    elsewhere = [one.removesuffix(f"/{use.path}") for one in checkout.visible_folders if one.endswith(f"/{use.path}")]
    return tops[0] if tops else elsewhere[0] if len(elsewhere) == 1 else None


def _top_of_most(uses: list[_Use], checkout: Checkout) -> dict[str, _Use]:
    """Return the folder around the Kustomizations that holds most of their paths, if the root holds none."""
    uses = [use for use in uses if use.path != "." and "$" not in use.path]
    if not uses or any(checkout.below(use.path) for use in uses):
        return {}
    for top in _above(uses[0].at.location.file):
        found = [use for use in uses if is_within(use.at.location.file, top) and checkout.below(f"{top}/{use.path}")]
        if 2 * len(found) > len(uses):
            return {top: found[0]}
    return {}


def _above(file: str) -> Iterator[str]:
    """Yield the folders around a file, from the nearest to the root."""
    return (file.rsplit("/", up)[0] if up <= file.count("/") else "." for up in range(1, file.count("/") + 2))


def _line_of(field: View) -> Location:
    return Location(file=field.location.file, line=field.location.line)


def outside_advice(name: str) -> str:
    """Return how to have a source followed whose files were not found."""
    return f"give a checkout of it with --source {name}=DIR, or its folder here under `sources` in krmkit.yaml"

"""Tells the URLs that stand for this repository from those of others."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from krm_sdk import KrmError, KubeObject, View
from krmkit.kube import FLUX_BOOTSTRAP, FLUX_KUSTOMIZE
from krmkit.model.gap import GapError

from .checkout import SYNC_FILE, Checkout, normal_path, normal_url, revision_of


def argo_sources(application: View) -> list[View]:
    """Return what an Application builds. A hydrator builds its dry source, and commits that for the sync."""
    if (dry := application.at("spec", "sourceHydrator", "drySource")).is_map():
        return [dry]
    return application.each("spec", "sources") or [application.at("spec", "source")]


def own_urls(checkout: Checkout, rendered: Sequence[KubeObject] = ()) -> set[str]:
    """Return the URLs that stand for this repository: its git remotes, and what Flux was bootstrapped from.

    The manifests of a fork or a copy use none of those. There it is the URL whose paths are found here most often.
    `rendered` are the declarations that an entry's chart gives.
    """
    known = checkout.remotes | {normal_url(sync.get_str("url", default="")) for sync in checkout.syncs}
    known |= {
        url for kind, name in checkout.flux_sources if name == FLUX_BOOTSTRAP for url in checkout.urls_of(kind, name)
    }
    known |= {key for key, folders in checkout.source_folders.items() if folders == ["."] and "/" in key}
    known -= {""}
    used: set[str] = set()
    found: Counter[str] = Counter()
    for item in (*checkout.declarations, *rendered):
        try:
            uses = _uses(item, checkout)
        except KrmError:
            continue
        used.update(url for url, _ in uses)
        found.update(url for url, path in uses if path != "." and checkout.root.is_folder(path))
    is_bootstrapped = any(os.path.basename(path) == SYNC_FILE for path in checkout.files)
    if known & used or checkout.syncs or is_bootstrapped:
        return known
    # A template may declare the same source again, with a variable for its URL.
    return known | set(sorted(found, key=lambda url: (-found[url], "$" in url))[:1])


def _uses(item: KubeObject, checkout: Checkout) -> list[tuple[str, str]]:
    """Return each URL that a declaration reads, with a path in it."""
    if item.group == FLUX_KUSTOMIZE:
        return [(url, normal_path(item.get_str("spec", "path"))) for url, _ in _flux_sources(item, checkout)]
    uses = []
    for source in argo_sources(item.at("spec", "template") if item.kind == "ApplicationSet" else item):
        paths = [source.get_str("path", default="").partition("{{")[0]]
        paths += [
            os.path.dirname(file.get_str(default="").partition("/")[2]) for file in _referred_values(item, source)
        ]
        uses += [(normal_url(source.get_str("repoURL", default="")), normal_path(path)) for path in paths]
    for git in item.find("spec.generators.*.git") + item.find("spec.generators.*.matrix.generators.*.git"):
        patterns = [entry.get_str("path", default="") for entry in git.each("directories") + git.each("files")]
        url = normal_url(git.get_str("repoURL", default=""))
        uses += [(url, normal_path(os.path.dirname(pattern.partition("*")[0]))) for pattern in patterns]
    return uses


def _referred_values(application: KubeObject, source: View) -> list[View]:
    if not (name := source.get_str("ref")):
        return []
    spec = application.at("spec", "template") if application.kind == "ApplicationSet" else application
    files = spec.find("spec.sources.*.helm.valueFiles.*")
    return [file for file in files if file.get_str(default="").startswith(f"${name}/")]


def require_this_revision(revision: str, folder: str, checkout: Checkout) -> None:
    """Raise a gap for a missing folder whose revision may be another branch than this checkout's."""
    if not checkout.root.is_folder(folder) and revision.removeprefix("refs/heads/") not in _revisions_here(checkout):
        raise GapError(f"its folder is not in this checkout, and its revision is {revision}")


@lru_cache(maxsize=1)
def _revisions_here(checkout: Checkout) -> set[str]:
    found = {"", "HEAD", "main", "master"}
    for item in checkout.declarations:
        with suppress(KrmError):
            if item.group == FLUX_KUSTOMIZE:
                uses = [(revision, item.get_str("spec", "path")) for _, revision in _flux_sources(item, checkout)]
            else:
                uses = [(revision_of(source), source.get_str("path")) for source in argo_sources(item)]
            found.update(revision for revision, path in uses if checkout.root.is_folder(normal_path(path)))
    return {revision.removeprefix("refs/heads/") for revision in found}


def _flux_sources(kustomization: KubeObject, checkout: Checkout) -> set[tuple[str, str]]:
    """Return the URL and revision of each source that the Kustomization may refer to."""
    kind, name = (kustomization.get_str("spec", "sourceRef", key, default="") for key in ("kind", "name"))
    return checkout.source_revisions.get((kind, name), set())


def reads_only_others(item: KubeObject, checkout: Checkout, urls: set[str]) -> bool:
    """Return whether every source of a declaration is known to be another repository."""
    with suppress(KrmError):
        used = {url for url, _ in _uses(item, checkout) if url}
        return bool(used) and used.isdisjoint(urls) and "{" not in "".join(used)
    return False

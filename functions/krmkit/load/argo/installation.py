"""What a repository's files say of how Argo CD is set up, whether or not a unit applies them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from krm_sdk import KrmError, Location, View, decode_text, parse_documents

from ..aliases import AliasBudget
from ..checkout import Checkout

_MAX_BYTES = 4 * 2**20
_SUFFIXES = (".yaml", ".yml", ".json", ".env", ".properties", ".tf", ".tpl", ".tftpl", ".gotmpl", ".j2", ".sh", "")
_SIGNS = re.compile(
    rb"uildOptions|ConfigManagementPlugin|generate\W{0,2}:|lobbing|LOBBING|ymlinks|SYMLINKS|/argocd[:\s]|argoproj/argo-cd/"
)
_MANIFESTS_URL = r"argoproj/argo-cd(?:/+manifests\S{0,99}\?ref=|/(?=v[\d.]+/manifests))"
_VERSION = re.compile(rf"(?:/argocd:|/argocd\s+newTag\W+|{_MANIFESTS_URL})v(\d+)\.(\d+)")
# Argo CD's own manifests, as opposed to a Job that uses its image.
_INSTALLS = re.compile(rf"/argocd:v.{{0,200}}\n(?:.*\n){{0,80}}? +name: argocd-repo-server\n|{_MANIFESTS_URL}")
_GENERATE = re.compile(r"\bgenerate\W{0,2}:")
# The value may lie on the next lines, or under `value` in a JSON patch.
_BUILD_OPTIONS = re.compile(r"(?i)kustomize[\\.]*buildOptions.*(?:\n\s*(?:value\W|\W*--).*)*")
_NEW_GLOBBING = re.compile(
    r"(?im)enable.new.git.file.globbing\W+(?:value\W+)?true|--enable-new-git-file-globbing(?!=f)"
)
_OUTSIDE_LINKS = re.compile(r"(?i)allow.(?:oob|out_of_bounds).symlinks\W+(?:value\W+)?true|--allow-oob-symlinks(?!=f)")


class Plugin(NamedTuple):
    """A config management plugin, as the repository defines it."""

    name: str
    spec: View


class Installation(NamedTuple):
    plugins: list[Plugin]
    # Whether a file defines a plugin that cannot be read, as in a chart's template.
    has_unread_plugin: bool
    # Every `kustomize.buildOptions` that is written, together.
    build_options: str
    # Whether `*` in a git generator's `files` stops at a slash.
    has_new_globbing: bool
    allows_outside_links: bool
    # The newest major and minor version that is written, if Argo CD's own manifests are held or named.
    version: tuple[int, int] | None


@lru_cache(maxsize=2)
def installation_in(checkout: Checkout) -> Installation:
    """Return the settings that any file states, in a manifest, a chart's values, a patch or an installer."""
    plugins: list[Plugin] = []
    texts, has_unread_plugin = [], False
    for path in checkout.searched:
        if os.path.splitext(path)[1] not in _SUFFIXES or os.path.getsize(checkout.root.absolute(path)) > _MAX_BYTES:
            continue
        if not _SIGNS.search(data := checkout.read(path)):
            continue
        text = decode_text(data, errors="replace").replace("\r\n", "\n")
        texts.append(re.sub(r"(?m)(?:^|\s)#.*", "", text))
        found = list(_plugins_in(text, path))
        plugins += found
        has_unread_plugin |= not found and bool(re.search(r"kind\W+ConfigManagementPlugin", text))
    text = "\n".join(texts)
    options = " ".join(_BUILD_OPTIONS.findall(text))
    images = (image for one in texts for image in _VERSION.findall(one)) if any(map(_INSTALLS.search, texts)) else ()
    versions = [(int(major), int(minor)) for major, minor in images]
    has_new_globbing, allows_outside_links = (bool(pattern.search(text)) for pattern in (_NEW_GLOBBING, _OUTSIDE_LINKS))
    return Installation(
        plugins, has_unread_plugin, options, has_new_globbing, allows_outside_links, max(versions, default=None)
    )


def _plugins_in(text: str, path: str) -> Iterator[Plugin]:
    """Yield the plugins of a text: objects, entries of argocd-cm or of the chart's values, and those in strings."""
    with suppress(KrmError):
        if "command" not in text or not _GENERATE.search(text):
            return
        AliasBudget().count(text, Location(file=path))
        for document in parse_documents(text, source=path):
            for field in [document, *document.walk()]:
                if field.is_map() and field.is_map("generate") and field.is_list("generate", "command"):
                    *above, key = field.field_path or [""]
                    name = document.get_text(*above, "metadata", "name") if key == "spec" else field.get_text("name")
                    yield Plugin("-".join(filter(None, [name or str(key), field.get_text("version")])), field)
                elif not (field.is_map() or field.is_list()) and (inner := field.get_text()) and inner != text.strip():
                    yield from _plugins_in(inner, path)

"""Finds what a build needs of Argo CD's settings, and the faults of its ksops generators, without building it."""

import os
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, View, decode_text, parse_documents, parse_objects
from krmkit.kube import FOREIGN_GENERATORS
from krmkit.kube.argo_settings import ALPHA_PLUGINS, ANY_FILE, EXEC, HELM, OUTSIDE_LINKS, WITHOUT, has_option
from krmkit.kube.kustomization import PathReference, entries_of, inline_objects, is_remote, references
from krmkit.model.resource import Need

from ..checkout import Checkout, is_within
from .installation import installation_in
from .plugins import PluginRun
from .sources import Tool

_FUNCTION = "config.kubernetes.io/function"
_ENCRYPTED_INPUTS = ("files", "envs", "secretFrom.files", "secretFrom.binaryFiles", "secretFrom.envs")


class Needs(NamedTuple):
    settings: list[Need]
    # The files that decrypting generators read.
    files: list[str]
    faults: list[KrmError]


class _Asked(NamedTuple):
    """What one kustomization asks for."""

    # Each option of kustomize, with a place that needs it.
    options: list[tuple[str, Location]]
    # The files that decrypting generators read, each with its entry.
    encrypted: list[tuple[str, View]]
    bases: list[str]


def needs_of(top: str, folder: str, source: View, tool: Tool, plugin: PluginRun | None, checkout: Checkout) -> Needs:
    """Return what a source's build needs, and which of that is surely missing. Its repository starts at `top`."""
    needs = Needs(_link_needs(checkout) * (top == os.curdir), [], [])
    components = (os.path.normpath(f"{folder}/{path}") for path in source.get_list("kustomize", "components"))
    waiting = [folder, *components] if tool == "kustomize" else []
    written = installation_in(checkout).build_options
    for one in waiting:
        asked = _asked_by(one, checkout)
        waiting += [base for base in dict.fromkeys(asked.bases) if base not in waiting]
        for option, at in asked.options:
            if plugin is None:
                needs.settings.append(Need(option, at, is_written=has_option(written, option)))
            elif not has_option(plugin.argument, option) and (plugin.program == "kustomize" or option == ANY_FILE):
                needs.faults.append(KrmError(f"its plugin builds it without {option}, so {WITHOUT[option]}", at))
        for path, entry in (one for one in asked.encrypted if checkout.root.contains(one[0])):
            if not checkout.root.is_file(path):
                problem = f"there is no file {path}, so this generator fails"
                needs.faults.append(KrmError(problem, entry, advice="correct the path"))
            elif checkout.has_file(path):
                needs.files.append(path)
                if "sops" not in decode_text(checkout.read(path), errors="replace"):
                    problem = f"{path} is not encrypted, so this generator fails"
                    needs.faults.append(KrmError(problem, entry, advice="encrypt it with sops"))
    return needs


@lru_cache(maxsize=2)
def _link_needs(checkout: Checkout) -> list[Need]:
    """Return a need for each link that is absolute or leads out, for which Argo CD refuses the whole repository."""
    root = checkout.root
    if installation_in(checkout).allows_outside_links:
        return []
    paths = (*checkout.gaps, *checkout.folder_links, *checkout.files)
    targets = {path: os.readlink(root.absolute(path)) for path in paths if os.path.islink(root.absolute(path))}
    return [
        Need(OUTSIDE_LINKS, Location(file=path), is_written=False)
        for path, target in targets.items()
        if os.path.normpath(os.path.join(os.path.dirname(path), target)).split("/")[0] in ("", os.pardir)
    ]


@lru_cache(maxsize=4096)
def _asked_by(folder: str, checkout: Checkout) -> _Asked:
    """Return what one kustomization asks for. Its build reports what is malformed."""
    root, found = checkout.root, _Asked([], [], [])
    with suppress(KrmError, ValueError):
        file = os.path.normpath(root.kustomization_in(folder) or folder)
        for written in parse_documents(checkout.read(file), source=file)[:1]:
            found.options.extend((HELM, _line(chart)) for chart in entries_of(written, "helmCharts")[:1])
            for reference in (one for one in references(written) if one.is_inline or not is_remote(one.entry)):
                path = "" if reference.is_inline else root.real_name(os.path.join(folder, reference.entry))
                if path and root.is_folder(path):
                    found.bases.append(path)
                    continue
                if path and root.is_file(path) and not is_within(path, root.real_name(folder)):
                    found.options.append((ANY_FILE, _line(reference.at)))
                if reference.role == "plugin":
                    for config in (
                        parse_objects(checkout.read(path), source=path) if path else inline_objects(reference.entry)
                    ):
                        _note_plugin(config, reference, folder, found)
    return found


def _note_plugin(config: KubeObject, reference: PathReference, folder: str, found: _Asked) -> None:
    at = _line(reference.at)
    if config.api_version == "builtin":
        found.options.extend([(HELM, at)] * (config.kind == "HelmChartInflationGenerator"))
        return
    found.options.append((ALPHA_PLUGINS, at))
    if "exec" in (config.annotation(_FUNCTION) or "").replace(":", " ").replace("{", " ").split():
        found.options.append((EXEC, at))
    if (config.group, config.kind) in FOREIGN_GENERATORS:
        for entry in (one for field in _ENCRYPTED_INPUTS for one in entries_of(config, *field.split("."))):
            # An entry may start with the key that the file gets in a Secret.
            path = (entry.get_text() or "").split("=", 1)[-1]
            found.encrypted.append(
                (os.path.normpath(os.path.join(folder, path)), entry if config.source else reference.at)
            )


def _line(field: View) -> Location:
    return Location(file=field.location.file, line=field.location.line)

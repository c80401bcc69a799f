"""Prepares one of a kustomization's `helmCharts`, which kustomize then renders with Helm."""

import os
import tempfile
from typing import Any

from krm_sdk import Document, KrmError, KubeObject, View, parse_documents
from krmkit.files import read_bytes
from krmkit.kube.kustomization import entries_of, member
from krmkit.model.gap import GapError

from ..folders import CHART_FILE
from ..workspace import Workspace
from .files import Release, unpack_chart
from .staging import (
    VALUES_FILE,
    copy_chart,
    decrypted_values,
    is_encrypted_values,
    require_helm,
    run_helm,
    stage_values,
)


def stage_chart(work: Workspace, folder: str, chart: View, settings: View, edited: View) -> Release:
    """Stage a chart and its values.

    `chart` and its global `settings` are as written. `edited` is the document that kustomize will read.
    """
    require_helm(work, chart.location)
    name, version, repository, release = (
        member(chart, field).get_text() or "" for field in ("name", "version", "repo", "releaseName")
    )
    for field, text in (("name", name), ("releaseName", release)):
        if text.startswith("-"):
            raise KrmError("Helm would take this for a flag", member(chart, field), advice="remove the leading dash")
    # kustomize makes the path of a temporary file of the name.
    if os.path.normpath(name).startswith("../.."):
        raise KrmError(
            "a chart's name cannot lead this far up", member(chart, "name"), advice="set chartHome to its folder"
        )
    # In a plugin's config, kustomize would make 1.1 of 1.10, and look in another folder.
    for view in (member(chart, field) for field in ("name", "version", "chartHome") if chart is settings):
        if text := view.get_text() or "":
            edited.set_text(*view.field_path, text=text, style="double")
    # Helm would load plugins from it, and write to it.
    if (config_home := member(settings, "configHome")).has():
        edited.set(*config_home.field_path, value="")
    home = work.stage.join(folder, member(settings, "chartHome").get_text() or "charts", chart)
    if os.path.isabs(member(settings, "chartHome").get_text() or ""):
        edited.set(*member(settings, "chartHome").field_path, value=os.path.relpath(home, folder))
    if version and repository:
        home = work.stage.join(home, f"./{name}-{version}", chart)
    path = work.stage.join(home, f"./{name}", chart)
    if is_local := os.path.isdir(path):
        copy_chart(work, path, chart.location)
    elif repository and not work.options.fetches:
        raise GapError("this chart is remote, and is not fetched", chart, advice="copy it into the repository")
    elif not repository:
        raise KrmError(
            f"there is no chart at {work.build.name_of(path)}", chart, advice="correct the name, or give a repo"
        )
    elif not os.path.isdir(work.stage.mirror(path)):
        _pull(work, path, chart, name, version, repository)
    default = os.path.join(path, VALUES_FILE)
    _decrypt_values(work, folder, chart, edited.at(*chart.field_path), default if is_local else "")
    return Release(path, _values_flags(work, folder, edited.at(*chart.field_path), default))


def _values_flags(work: Workspace, folder: str, chart: View, default: str) -> list[str] | None:
    """Return the flags with which kustomize will give Helm the staged values. None if `valuesFile` is a URL."""
    entries = [member(chart, "valuesFile").get_text() or default]
    if entries[0].lower().startswith(("http:", "https:")):
        return None
    entries += [entry.get_text() or "" for entry in entries_of(chart, "additionalValuesFiles")]
    main, *additional = (work.stage.mirror(os.path.normpath(os.path.join(folder, entry))) for entry in entries)
    content = read_bytes(main) if os.path.isfile(main) else b""
    main = work.stage.mirror(stage_values(work, _with_inline(content, chart)))
    version = work.options.kube_version or member(chart, "kubeVersion").get_text()
    return [f"--values={file}" for file in (main, *additional)] + ([f"--kube-version={version}"] if version else [])


def _with_inline(values: bytes, chart: View) -> bytes:
    """Return a values file with the chart's `valuesInline` merged in, as its `valuesMerge` says."""
    inline, mode = member(chart, "valuesInline"), member(chart, "valuesMerge").get_text()
    if not inline.get_map():
        return values
    file = next(iter(parse_documents(values)), Document())
    layers = (inline, file) if mode == "merge" else (file, inline)
    return KubeObject(_entries(inline) if mode == "replace" else _merged(*layers)).to_yaml().encode()


def _pull(work: Workspace, path: str, chart: View, name: str, version: str, repository: str) -> None:
    """Fetch a chart to where kustomize looks for it. If kustomize fetched it, Helm would get it unchecked."""
    download = tempfile.mkdtemp(dir=work.stage.scratch)
    command = ["pull", f"--destination={download}"]
    command += [f"--version={version}"] if version else []
    command += ["--devel"] if member(chart, "devel").get_bool() else []
    is_oci = repository.startswith("oci://")
    command += ["--", f"{repository.removesuffix('/')}/{name}"] if is_oci else [f"--repo={repository}", "--", name]
    run_helm(work, command)
    (archive,) = os.listdir(download)
    files = unpack_chart(work, read_bytes(os.path.join(download, archive)), chart.location)
    if CHART_FILE not in files:
        raise KrmError(f"what was fetched has no {CHART_FILE}", chart, advice="correct the name or the repo")
    try:
        for inner, content in files.items():
            work.stage.copy(os.path.join(path, inner), content)
    except OSError as error:
        raise KrmError(f"cannot unpack this chart: {error.strerror}", chart) from None


def _decrypt_values(work: Workspace, folder: str, chart: View, edited: View, default: str) -> None:
    """Move decrypted values to `additionalValuesFiles`, since kustomize would copy a `valuesFile` to disk."""

    def read(entry: str) -> tuple[str, bytes]:
        path = os.path.normpath(os.path.join(folder, entry))
        return path, work.read(path, "values", chart.location) if os.path.isfile(path) else b""

    def staged(content: bytes, encrypted: bytes | None = None) -> str:
        return os.path.relpath(stage_values(work, content, encrypted), folder)

    written = [entry.get_text() or "" for entry in entries_of(chart, "additionalValuesFiles")]
    additional = []
    for entry in written:
        path, content = read(entry)
        if is_encrypted_values(content):
            additional.append(staged(decrypted_values(work, content, path), content))
        elif entry.lower().startswith(("http:", "https:")):
            raise KrmError(
                "Helm cannot read additionalValuesFiles from a URL", chart, advice="copy it into the repository"
            )
        else:
            additional.append(staged(content))
    main = member(chart, "valuesFile").get_text() or default
    path, content = read(main)
    inline = member(chart, "valuesInline")
    if is_encrypted_values(content):
        plaintext = _with_inline(decrypted_values(work, content, path), chart)
        if inline.get_map():
            member(edited, "valuesInline").remove()
        additional.insert(0, staged(plaintext, content))
        member(edited, "valuesFile").set(value=staged(b"{}\n"))
    # The chart's own values are its defaults, whatever is merged into them or replaces them.
    if default and (main != default or inline.get_map()) and is_encrypted_values((own := read(default))[1]):
        additional.insert(0, staged(decrypted_values(work, own[1], own[0]), own[1]))
        if not is_encrypted_values(content):
            problem = f"the chart's own {VALUES_FILE} is encrypted, and would override this file"
            raise KrmError(problem, member(chart, "valuesFile"), advice="list this one under additionalValuesFiles")
    if additional != written:
        member(edited, "additionalValuesFiles").set(value=additional)


def _merged(below: View, above: View) -> dict[str, Any]:
    """Merge as kustomize merges `valuesInline`: maps by key, and a null above removes its key."""
    merged = _entries(below)
    for key, value in _entries(above).items():
        if value.is_map():
            merged[key] = _merged(merged.get(key, Document()), value)
        elif value.get() is None:
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


def _entries(values: View) -> dict[str, Any]:
    """Return a map's entries as views, so that `no` and `0755` reach Helm as they are written."""
    return {key: values.at(key) for key in values.keys()} if values.is_map() else {}

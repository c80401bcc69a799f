"""Prepares one of a kustomization's `helmCharts`, which kustomize then renders with Helm."""

import os
import tempfile
from collections.abc import Iterator
from typing import Any

from krm_sdk import Document, KrmError, KubeObject, View, parse_documents, parse_objects
from krmkit.files import read_bytes
from krmkit.kube.kustomization import entries_of, member
from krmkit.model.gap import GapError
from krmkit.model.resource import GivenValues, Resource

from ..builds import DEFAULT_RELEASE, RemoteChart
from ..workspace import Workspace
from .dependencies import NOT_FETCHED, add_dependencies, unpack_onto_stage
from .files import Release
from .remote import pull_arguments
from .staging import (
    VALUES_FILE,
    copy_chart,
    decrypted_values,
    needs_decrypting,
    require_helm,
    run_helm,
    stage_values,
)


def stage_chart(work: Workspace, folder: str, chart: View, settings: View, edited: View) -> Release:
    """Stage a chart and its values.

    `chart` and its global `settings` are as written. `edited` is the document that kustomize will read.
    """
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
    # kustomize leaves what it fetches in the chart's home, which git usually ignores.
    is_local = os.path.isdir(path) and not (repository and work.options.root and work.options.root.hides(path))
    if work.options.leaves_out_charts and not work.options.runs_helm:
        raise GapError("the chart is not rendered; its values were checked", chart)
    if repository and not (is_local or work.options.fetches or work.options.fetch_chart):
        raise GapError("the chart is not rendered; its values were checked", chart, advice=NOT_FETCHED)
    # A submodule, or a step before the build, may fill the chart's home.
    if work.options.leaves_out_charts and not (repository or (os.path.isdir(home) and os.listdir(home))):
        raise GapError("the chart has no repo, and is not in this checkout; its values were checked", chart)
    require_helm(work, chart.location)
    if is_local:
        copy_chart(work, path, chart.location)
        if work.options.leaves_out_charts:
            add_dependencies(work, path, path)
    elif not repository:
        raise KrmError(
            f"there is no chart at {work.build.name_of(path)}", chart, advice="correct the name, or give a repo"
        )
    elif not os.path.isdir(work.stage.mirror(path)):
        _pull(work, path, chart, RemoteChart(repository, name, version, ("--devel",) * bool(chart.get("devel"))))
    default = os.path.join(path, VALUES_FILE)
    _decrypt_values(work, folder, chart, edited.at(*chart.field_path), default if is_local else "")
    flags = _values_flags(work, folder, edited.at(*chart.field_path), default)
    values = _given_values(work, folder, chart) if work.options.leaves_out_charts else []
    return Release(path, flags, values, release or DEFAULT_RELEASE)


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


def _pull(work: Workspace, path: str, chart: View, remote: RemoteChart) -> None:
    """Fetch a chart to where kustomize looks for it. If kustomize fetched it, Helm would get it unchecked."""
    if fetch := work.options.fetch_chart:
        try:
            archive = fetch(remote)
        except KrmError as error:
            raise type(error)(error.results[0].problem, chart, advice=error.results[0].advice) from None
    else:
        run_helm(work, pull_arguments(remote, download := tempfile.mkdtemp(dir=work.stage.scratch)))
        archive = read_bytes(os.path.join(download, os.listdir(download)[0]))
    unpack_onto_stage(work, archive, path, chart.location)


def _given_values(work: Workspace, folder: str, chart: View) -> list[GivenValues]:
    """Return a chart's values files and inline values, for the place of an error."""

    def files(field: str) -> Iterator[GivenValues]:
        for entry in entries_of(chart, field):
            if os.path.isfile(path := os.path.normpath(os.path.join(folder, entry.get_text() or ""))):
                yield from map(GivenValues.of_file, parse_objects(work.read(path, "values"), source=path)[:1])

    inline = member(chart, "valuesInline")
    here = [GivenValues(Resource(KubeObject({}), chart.location.file), inline)]
    return [*files("valuesFile"), *here * inline.has(), *files("additionalValuesFiles")] or here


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
        if needs_decrypting(work, content):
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
    if needs_decrypting(work, content):
        plaintext = _with_inline(decrypted_values(work, content, path), chart)
        if inline.get_map():
            member(edited, "valuesInline").remove()
        additional.insert(0, staged(plaintext, content))
        member(edited, "valuesFile").set(value=staged(b"{}\n"))
    # The chart's own values are its defaults, whatever is merged into them or replaces them.
    if default and (main != default or inline.get_map()) and needs_decrypting(work, (own := read(default))[1]):
        additional.insert(0, staged(decrypted_values(work, own[1], own[0]), own[1]))
        if not needs_decrypting(work, content):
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

"""Prepares one of a kustomization's `helmCharts`, which kustomize then renders with Helm."""

import os
from typing import Any

from krm_sdk import Document, KrmError, KubeObject, View
from krmkit.kube.kustomization import entries_of, member

from .builds import NotFollowed
from .charts import VALUES_FILE, copy_chart, decrypted_values, hold_values, is_encrypted_values, require_helm
from .workspace import Workspace


def stage_chart(work: Workspace, folder: str, chart: View, settings: View, edited: View) -> None:
    """`chart` and its global `settings` are as written. `edited` is the document that kustomize will read."""
    require_helm(work, chart.location)
    name, version, repository, release = (
        member(chart, field).get_text() or "" for field in ("name", "version", "repo", "releaseName")
    )
    for field, text in (("name", name), ("releaseName", release)):
        if text.startswith("-"):
            raise KrmError("Helm would take this for a flag; remove the leading dash", member(chart, field))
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
        raise NotFollowed("this chart is remote, and is not fetched; copy it into the repository", chart)
    elif not repository:
        raise KrmError(f"there is no chart at {work.build.name_of(path)}; correct the name, or give a repo", chart)
    default = os.path.join(path, VALUES_FILE)
    _decrypt_values(work, folder, chart, edited.at(*chart.field_path), default if is_local else "")


def _decrypt_values(work: Workspace, folder: str, chart: View, edited: View, default: str) -> None:
    """Pass each encrypted file as an additional one: kustomize would copy its `valuesFile` to disk."""

    def read(entry: str) -> tuple[str, bytes]:
        path = os.path.normpath(os.path.join(folder, entry))
        return path, work.read(path, "values", chart.location) if os.path.isfile(path) else b""

    written = [entry.get_text() or "" for entry in entries_of(chart, "additionalValuesFiles")]
    additional = []
    for entry in written:
        path, content = read(entry)
        if is_encrypted_values(content):
            additional.append(hold_values(work, folder, decrypted_values(work, content, path), content))
        else:
            additional.append(entry)
    main = member(chart, "valuesFile").get_text() or default
    path, content = read(main)
    inline = member(chart, "valuesInline")
    if is_encrypted_values(content):
        plaintext = decrypted_values(work, content, path)
        if inline.get_map():
            file, mode = Document.parse(plaintext), member(chart, "valuesMerge").get_text()
            layers = (inline, file) if mode == "merge" else (file, inline)
            merged = _entries(inline) if mode == "replace" else _merged(*layers)
            plaintext = KubeObject(merged).to_yaml().encode()
            member(edited, "valuesInline").remove()
        additional.insert(0, hold_values(work, folder, plaintext, content))
        empty = work.stage.new_name()
        work.stage.write(os.path.join(folder, empty), b"{}\n")
        member(edited, "valuesFile").set(value=empty)
    # The chart's own values are its defaults, whatever is merged into them or replaces them.
    if default and (main != default or inline.get_map()) and is_encrypted_values((own := read(default))[1]):
        additional.insert(0, hold_values(work, folder, decrypted_values(work, own[1], own[0]), own[1]))
        if not is_encrypted_values(content):
            problem = f"the chart's own {VALUES_FILE} is encrypted, and would override this file"
            raise KrmError(f"{problem}; list this one under additionalValuesFiles", member(chart, "valuesFile"))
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
    """Views, so that `no` and `0755` reach Helm as they are written."""
    return {key: values.at(key) for key in values.keys()} if values.is_map() else {}

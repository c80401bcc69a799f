"""Runs `helm template` on a staged chart, and tells which template gave which object."""

import os
import re
from collections.abc import Iterator, Sequence

from krm_sdk import KubeObject
from krmkit.files import read_bytes
from krmkit.model.gap import GapError

from ..folders import CHART_FILE
from ..tool_errors import run_tool
from ..workspace import Workspace
from .files import Release
from .made_up import may_vary
from .refusals import refusal
from .staging import helm_environment
from .tracing import kind_pattern

_SOURCE_LINE = re.compile(rb"(?m)^---\n# Source: [^/\n]*/(.*)\n")
_API = re.compile(rb'"((?:[a-z0-9-]+\.)+[a-z]+/v\d\w*(?:/\w+)?)"')


def by_template(output: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield each part of Helm's output, after its template's path in the chart."""
    pieces = [b"", *_SOURCE_LINE.split(output)]
    return zip(map(os.fsdecode, pieces[::2]), pieces[1::2], strict=True)


def render(work: Workspace, release: Release, flags: Sequence[str] = ()) -> bytes:
    """Return a release's manifests. A chart that refuses a bare cluster is told that it has the APIs it asks for."""
    start = ["helm", "template", "--skip-schema-validation", *(release.flags or ()), *flags]
    end = ["--", release.name, work.stage.mirror(release.chart)]
    finished = run_tool([*start, *end], helm_environment(work.stage), work)
    if finished.status:
        asking = (text for text in work.chart_texts if b"APIVersions" in text or b"apiVersions.has" in text)
        if apis := sorted({api.decode() for text in asking for api in _API.findall(text)}):
            command = [*start, f"--api-versions={','.join(apis)}", *end]
            finished = run_tool(command, helm_environment(work.stage), work)
    if finished.status:
        raise refusal(work, finished.errors, release.chart, release.values)
    return finished.output


def explain_failure(work: Workspace, releases: Sequence[Release]) -> None:
    """Raise the error or the gap of the chart on which kustomize's call of Helm has failed."""
    for release in releases:
        render(work, release)
    raise GapError("its chart renders by itself, but not through kustomize; it may need the cluster's APIs")


def note_templates(work: Workspace, releases: Sequence[Release]) -> None:
    """Give each object of a kustomization's charts its chart and its template, which kustomize does not tell."""
    build, names = work.build, [os.path.basename(release.chart) for release in releases]
    build.may_vary = may_vary(work.chart_texts)
    files = [file for file in build.files if "/templates/" in file or "/crds/" in file]
    texts = {file: read_bytes(file).decode(errors="replace") for file in files}
    are_local = all(os.path.join(release.chart, CHART_FILE) in build.files for release in releases)
    for item in build.charts:
        file = _likeliest_template(item, texts) if are_local else ""
        hint = file or f"/{item.label('helm.sh/chart') or item.name}"
        build.charts[item] = max(names, key=lambda name: len(name) * (f"/{name}" in hint))
        if file:
            build.set_origin(item, file, "kustomize build")


def _likeliest_template(item: KubeObject, templates: dict[str, str]) -> str:
    """Return the template that spells out most of an object. Empty if none has its kind."""
    fitting = {path: text for path, text in templates.items() if kind_pattern(item).search(text)}
    leaves = item.leaves() if len(fitting) > 1 else []
    words = {word for leaf in leaves for word in (f"{leaf.path[-1]}:", leaf.text, *item.name.split("-"))}
    return max(fitting, key=lambda path: sum(word in fitting[path] for word in words), default="")

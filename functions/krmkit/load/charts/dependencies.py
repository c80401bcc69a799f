"""Puts a chart in place for `check`, with those of its dependencies that can be had."""

import os
import re
import zlib

from krm_sdk import Document, KrmError, Location, View
from krmkit.kube.kustomization import member
from krmkit.model.gap import Gap, GapError
from krmkit.model.resource import UnrenderedChart

from ..builds import RemoteChart
from ..folders import CHART_FILE
from ..workspace import Workspace
from .files import unpack_chart
from .remote import EXACT_VERSION
from .staging import copy_chart

NOT_FETCHED = "give --enable-helm to fetch it"
_MOST_LEVELS = 10
_MOST_CHARTS = 200


def unpack_onto_stage(work: Workspace, archive: bytes, path: str, at: Location) -> dict[str, bytes]:
    """Stage a fetched chart as a folder, and return its files."""
    files = unpack_chart(work, archive, at)
    if CHART_FILE not in files:
        raise KrmError(f"what was fetched has no {CHART_FILE}", at, advice="correct the name or the repo")
    try:
        for inner, content in files.items():
            work.stage.copy(os.path.join(path, inner), content)
    except OSError as error:
        raise KrmError(f"cannot unpack this chart: {error.strerror}", at) from None
    work.chart_texts.extend(files.values())
    return files


def is_vendored(work: Workspace, chart: str, dependency: View) -> bool:
    """Return whether the staged copy of a chart holds this dependency, or must hold it."""
    folder = work.stage.mirror(os.path.join(chart, "charts"))
    name = re.escape(member(dependency, "name").get_text() or "")
    present = os.listdir(folder) if os.path.isdir(folder) else []
    is_listed = any(re.fullmatch(rf"{name}(-v?\d.*\.tgz)?", entry) for entry in present)
    return is_listed or not member(dependency, "repository").get()


def add_dependencies(work: Workspace, chart: str, staged: str, level: int = 0) -> None:
    """Complete the copy of `chart` at `staged`. A dependency that is not fetched is left out, with a gap."""
    locked = [entry for _, lock in _documents(work, chart, "lock") for entry in member(lock, "dependencies").each()]
    for name, document in _documents(work, chart, "yaml"):
        dependencies = member(document, "dependencies").each()
        missing = [one for one in dependencies if not is_vendored(work, staged, one)]
        if left_out := [one for one in missing if not _add(work, chart, staged, one, locked, level)]:
            edited = document.copy()
            for dependency in reversed(left_out):
                edited.remove(*dependency.field_path)
            work.stage.write(os.path.join(staged, name), edited.to_portable_yaml().encode())


def _documents(work: Workspace, chart: str, extension: str) -> list[tuple[str, Document]]:
    names = (f"Chart.{extension}", f"requirements.{extension}")
    files = {name: path for name in names if os.path.isfile(path := os.path.join(chart, name))}
    root = work.options.root
    return [
        (name, Document.parse(work.read(path, "setting"), source=work.build.name_of(path)))
        for name, path in files.items()
        if not root or root.holds(path)
    ]


def _add(work: Workspace, chart: str, staged: str, dependency: View, locked: list[View], level: int) -> bool:
    """Stage one dependency, and return False if it is left out."""
    name, repository, version = (member(dependency, key).get_text() or "" for key in ("name", "repository", "version"))
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise KrmError("this is not the name of a chart", member(dependency, "name"), advice="correct it")
    target = os.path.join(staged, "charts", name)
    if repository.startswith("file://"):
        source = work.stage.join(chart, repository.removeprefix("file://"), dependency)
        if level > _MOST_LEVELS or len(work.build.copied_charts) > _MOST_CHARTS:
            problem = f"dependencies go deeper than the limit of {_MOST_LEVELS}, or past {_MOST_CHARTS} charts"
            raise KrmError(problem, dependency, advice="let no chart depend on itself")
        # It may be listed again, under an alias.
        if target not in work.build.copied_charts:
            work.build.copied_charts[target] = source
            copy_chart(work, source, dependency.location, target)
            add_dependencies(work, source, target, level + 1)
        return True
    pinned = (one for one in locked if (one.get_text("name"), one.get_text("repository")) == (name, repository))
    if not EXACT_VERSION.fullmatch(version):
        version = next((one.get_text("version") or "" for one in pinned), version)
    try:
        if not (fetch := work.options.fetch_chart):
            raise GapError("this dependency is remote, so the chart was rendered without it", advice=NOT_FETCHED)
        archive = fetch(RemoteChart(repository, name, version))
    except GapError as error:
        leave_out(work, name, error, dependency.location)
        return False
    except KrmError as error:
        raise KrmError(error.results[0].problem, dependency, advice=error.results[0].advice) from None
    # One archive serves all the aliases of a version.
    work.stage.write(f"{target}-0.{zlib.crc32(archive)}.tgz", archive)
    return True


def leave_out(work: Workspace, chart: str, why: GapError, at: Location) -> None:
    """Note a chart whose objects the build lacks."""
    work.build.left_out.append(Gap(why=why.results[0].problem, advice=why.results[0].advice, at=at))
    work.build.unrendered_charts.append(UnrenderedChart(chart))

"""Renders a chart folder with `helm template`."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from krm_sdk import Document, KrmError, Location, View, parse_objects

from . import complaints
from .builds import DEFAULT_NAMESPACE, DEFAULT_RELEASE, Build, NotFollowed, Options
from .charts import (
    VALUES_FILE,
    copy_chart,
    decrypted_values,
    helm_environment,
    hold_values,
    is_encrypted_values,
    note_secret_names,
    require_helm,
)
from .folders import CHART_FILE
from .programs import Finished, run_program
from .stage import Stage
from .workspace import Workspace

_SOURCE_LINE = re.compile(rb"(?m)^---\n# Source: [^/\n]*/(.*)\n")


class TemplateOptions(NamedTuple):
    name: str = DEFAULT_RELEASE
    namespace: str = DEFAULT_NAMESPACE
    # In rising precedence: the paths of files, and maps as they are written.
    values: Sequence[str | View] = ()
    includes_crds: bool = True
    # Helm's `--set` and `--set-string` arguments, which win over the values.
    settings: Sequence[str] = ()
    string_settings: Sequence[str] = ()


def build_chart(folder: str, options: Options, release: TemplateOptions) -> Build:
    """Render a chart. It may be called from many threads."""
    build, at = Build(folder), Location(file=folder)
    with Stage() as stage:
        work = Workspace(options, stage, build)
        require_helm(work, at)
        chart = work.resolve(folder)
        copy_chart(work, chart, at)
        _add_dependencies(work, chart, ())
        command = ["template", f"--namespace={release.namespace}"]
        command += [f"--values={stage.mirror(file)}" for file in _stage_values(work, chart, release.values)]
        command += ["--include-crds"] if release.includes_crds else []
        command += [f"--set={setting}" for setting in release.settings]
        command += [f"--set-string={setting}" for setting in release.string_settings]
        command += [f"--kube-version={options.kube_version}"] if options.kube_version else []
        command += [f"--api-versions={version}" for version in options.api_versions]
        # A schema may refer to a URL.
        command += [] if options.fetches else ["--skip-schema-validation"]
        output = _helm(work, [*command, "--", release.name, stage.mirror(chart)])
        is_sensitive = stage.holds_decrypted_values
    build.size = len(output)
    pieces = [b"", *_SOURCE_LINE.split(output)]
    for template, text in zip(pieces[::2], pieces[1::2], strict=True):
        path = os.path.join(chart, os.fsdecode(template))
        # A subchart may be an archive, or have been fetched.
        file = build.name_of(path if os.path.isfile(path) else os.path.join(chart, CHART_FILE))
        try:
            objects = parse_objects(text)
        except KrmError as error:
            problem = "its output is not valid YAML" if is_sensitive else f"in its output, {error.results[0].message}"
            raise KrmError(problem, Location(file=file)) from None
        for item in objects:
            item.sensitive = is_sensitive
            build.add(item, file, "helm template")
    note_secret_names(work, f"{release.name} {release.namespace}")
    return build


def _stage_values(work: Workspace, chart: str, values: Sequence[str | View]) -> list[str]:
    own = os.path.join(chart, VALUES_FILE)
    if os.path.isfile(own) and is_encrypted_values(work.read(own, "values")):
        values = [own, *values]
    names = []
    for entry in values:
        content = work.read(entry, "values") if isinstance(entry, str) else entry.to_yaml().encode()
        if isinstance(entry, str) and is_encrypted_values(content):
            plaintext = decrypted_values(work, content, os.path.abspath(entry))
            names.append(hold_values(work, os.sep, plaintext, content))
        else:
            names.append(work.stage.new_name())
            work.stage.write(os.sep + names[-1], content)
    return [os.sep + name for name in names]


def _add_dependencies(work: Workspace, chart: str, above: tuple[str, ...]) -> None:
    """Have Helm put the dependencies that the chart lacks into its copy on the stage."""
    file = os.path.join(chart, CHART_FILE)
    description = Document.parse(work.read(file, "setting"), source=work.build.name_of(file))
    folder = os.path.join(chart, "charts")
    present = os.listdir(folder) if os.path.isdir(folder) else []

    def is_present(dependency: View) -> bool:
        name = re.escape(dependency.get_text("name") or "")
        return not dependency.get("repository") or any(re.fullmatch(rf"{name}(-v?\d.*\.tgz)?", x) for x in present)

    if all(map(is_present, description.each("dependencies"))):
        return
    for number, dependency in enumerate(description.each("dependencies")):
        repository = dependency.get_text("repository") or ""
        if repository.startswith("file://"):
            entry = repository.removeprefix("file://")
            path = work.stage.join(chart, entry, dependency)
            if os.path.isabs(entry) or path in (*above, chart):
                raise KrmError("expected the relative path of a chart that does not depend on this one", dependency)
            copy_chart(work, path, dependency.location)
            _add_dependencies(work, path, (*above, chart))
        elif repository and not work.options.fetches:
            raise NotFollowed("this chart is remote, and is not fetched; copy it into charts/", dependency)
        elif repository.startswith(("http://", "https://")):
            _helm(work, ["repo", "add", "--force-update", "--", f"dependency-{len(above)}-{number}", repository])
    _helm(work, ["dependency", "build", "--skip-refresh", work.stage.mirror(chart)])


def _helm(work: Workspace, arguments: list[str]) -> bytes:
    stage, at = work.stage, Location(file=work.build.folder)

    def run() -> Finished:
        return run_program(["helm", *arguments], at, environment=helm_environment(stage), descriptors=stage.descriptors)

    finished = run()
    if finished.status == 0:
        return finished.output
    said = complaints.of_helm(complaints.without_plaintext(finished, run, stage), work)
    if work.build.left_out:
        raise NotFollowed(f"it does not render without what is encrypted: {said}", work.build.left_out[0].at)
    raise KrmError(f"helm {arguments[0]} failed: {said}", at)

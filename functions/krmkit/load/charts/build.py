"""Renders a chart folder with `helm template`."""

import os
from collections.abc import Sequence

from krm_sdk import Document, KrmError, Location, View, parse_objects
from krmkit.kube.kustomization import member
from krmkit.model.gap import GapError

from ..builds import Build, HelmSettings, Options
from ..folders import CHART_FILE
from ..stage import Stage
from ..workspace import Workspace
from .dependencies import is_vendored
from .files import Release, check_releases, limit_aliases
from .staging import (
    VALUES_FILE,
    copy_chart,
    decrypted_values,
    is_encrypted_values,
    note_secret_names,
    require_helm,
    run_helm,
    stage_values,
)
from .templates import by_template


def build_chart(folder: str, options: Options, helm: HelmSettings) -> Build:
    """Render a chart. It may be called from many threads."""
    build, at = Build(folder), Location(file=folder)
    with Stage() as stage:
        work = Workspace(options, stage, build)
        require_helm(work, at)
        chart = work.resolve(folder)
        copy_chart(work, chart, at)
        _add_dependencies(work, chart, ())
        flags = [f"--values={stage.mirror(file)}" for file in _stage_values(work, chart, helm.values)]
        flags += [f"--kube-version={options.kube_version}"] if options.kube_version else []
        check_releases(work, [Release(chart, flags)])
        command = ["template", "--include-crds", f"--namespace={helm.namespace}", *flags]
        command += [f"--api-versions={version}" for version in options.api_versions]
        output = run_helm(work, [*command, "--", helm.release, stage.mirror(chart)])
        is_sensitive = stage.holds_decrypted_values
    build.size = len(output)
    for template, text in by_template(output):
        path = os.path.join(chart, template)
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
    note_secret_names(work, f"{helm.release} {helm.namespace}")
    return build


def _stage_values(work: Workspace, chart: str, values: Sequence[str]) -> list[str]:
    own = os.path.join(chart, VALUES_FILE)
    if os.path.isfile(own) and is_encrypted_values(work.read(own, "values")):
        values = [own, *values]
    names = []
    for file in values:
        if is_encrypted_values(content := work.read(file, "values")):
            names.append(stage_values(work, decrypted_values(work, content, os.path.abspath(file)), content))
        else:
            names.append(stage_values(work, content))
    return names


def _add_dependencies(work: Workspace, chart: str, above: tuple[str, ...]) -> None:
    """Have Helm put the dependencies that the chart lacks into its copy on the stage."""
    dependencies = _dependencies(work, chart, (CHART_FILE, "requirements.yaml"))
    if all(is_vendored(work, chart, dependency) for dependency in dependencies):
        return
    # Helm takes the repositories from a lock file, where there is one.
    dependencies += _dependencies(work, chart, ("Chart.lock", "requirements.lock"))
    repositories = {member(dependency, "repository").get_text() or "": dependency for dependency in dependencies[::-1]}
    for number, (repository, dependency) in enumerate(reversed(repositories.items())):
        if repository.startswith("file://"):
            entry = repository.removeprefix("file://")
            path = work.stage.join(chart, entry, dependency)
            if os.path.isabs(entry) or path in (*above, chart):
                raise KrmError("expected the relative path of a chart that does not depend on this one", dependency)
            copy_chart(work, path, dependency.location)
            _add_dependencies(work, path, (*above, chart))
            limit_aliases(work, path)
        elif repository and not work.options.fetches:
            raise GapError("this chart is remote, and is not fetched", dependency, advice="copy it into charts/")
        elif repository.startswith(("http://", "https://")):
            run_helm(work, ["repo", "add", "--force-update", "--", f"dependency-{len(above)}-{number}", repository])
    limit_aliases(work, chart)
    run_helm(work, ["dependency", "build", "--skip-refresh", work.stage.mirror(chart)])


def _dependencies(work: Workspace, chart: str, names: tuple[str, ...]) -> list[View]:
    """Return the dependencies in these files of a chart, and stage each file as it was read here."""
    dependencies = []
    for file in filter(os.path.isfile, (os.path.join(chart, name) for name in names)):
        document = Document.parse(work.read(file, "setting"), source=work.build.name_of(file))
        work.stage.write(file, document.to_portable_yaml().encode())
        dependencies += member(document, "dependencies").each()
    return dependencies

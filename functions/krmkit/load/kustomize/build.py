"""Builds with kustomize, plugins off, on a stage that mirrors the repository."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import Any

from krm_sdk import Document, KrmError, KubeObject, Location, parse_objects
from krmkit.files import kustomization_in
from krmkit.kube.kustomization import ORIGIN, entries_of, member
from krmkit.model.gap import GapError

from ..builds import Build, Options
from ..charts.files import check_releases
from ..charts.staging import helm_environment, note_secret_names
from ..charts.templates import explain_failure, note_templates
from ..programs import find_program
from ..stage import Stage
from ..tool_errors import run_tool, without_values
from ..workspace import Workspace
from .generated import DECRYPTED_FROM, UNHASHED_NAME, follow_hashed_names, remove_marks
from .listed_steps import restore_origin, run_listed_steps
from .merge_schema import EMPTY_SCHEMA
from .merged_secrets import require_merges_kept_keys
from .recovery import KustomizeFailed, despite_faults, raising_faults_too
from .staging import CHART_PLUGIN, Stager

_WITH_ORIGINS = "originAnnotations"
_PLAIN_MAKERS = ("file", "ConfigMapGenerator", "SecretGenerator")
# kustomize drops local-config objects at the end of a build, but not from a folder of plugin configs.
_KEEP_LOCAL = {"commonAnnotations": {"config.kubernetes.io/local-config": "false"}}


def build_kustomization(
    entries: Sequence[str],
    options: Options,
    fields: Mapping[str, Any] | None = None,
    *,
    folder: str | None = None,
    generators: Sequence[KubeObject] = (),
    above: tuple[str, ...] = (),
) -> Build:
    """Build files, and folders that have a kustomization. It may be called from many threads.

    A single folder is built by its own kustomization. The entries of `folder`, or of the folder that holds them all,
    are listed in a generated one. `fields` are added to the one or the other, as Flux adds them, with any path in them
    absolute; so are `generators`.
    """
    is_generated = len(entries) != 1 or folder not in (None, entries[0]) or not kustomization_in(entries[0])
    if folder is None:
        folder = os.path.commonpath([os.path.dirname(entry) for entry in entries]) if is_generated else entries[0]
    build = Build(folder or os.curdir)
    find_program("kustomize", Location(file=build.folder))
    with Stage() as stage, raising_faults_too(build):
        work = Workspace(options, stage, build)
        stager = Stager(work, partial(_build_configs, work), above)
        top = work.resolve(build.folder)
        fields = dict(fields or {})
        if is_generated:
            fields["resources"] = [*map(os.path.abspath, entries), *fields.get("resources", ())]
        kustomization = stager.visit_top(top, fields, list(generators), is_generated=is_generated)
        check_releases(work, stager.charts)
        if stager.steps:
            run_listed_steps(work, stager, top, partial(_objects_so_far, work, stager))
        metadata = [entry.get() for entry in entries_of(kustomization, "buildMetadata")]
        keeps_origins = _WITH_ORIGINS in metadata
        for added in ([] if keeps_origins else [_WITH_ORIGINS], []):
            member(kustomization, "buildMetadata").set(value=metadata + added)
            objects = despite_faults(partial(_objects, work, stager, top, kustomization), work, stager, top)
            unhashed = _take_objects(objects, work, stager, top, keeps_origins)
            # A replacement that copies all annotations has copied the origin too, so the build must do without.
            if not (added and stager.copies_values and any(item.may_contain(ORIGIN) for item in build.objects)):
                break
    note_secret_names(work)
    if build.charts:
        note_templates(work, stager.charts)
    if options.decrypter:
        require_merges_kept_keys(build, stager.secret_generators, stager.generated)
    if unhashed:
        follow_hashed_names(build.objects, unhashed, build.warnings)
    return build


def _objects_so_far(work: Workspace, stager: Stager, folder: str, kustomization: Document) -> list[KubeObject]:
    """Build one staged folder by itself, with this kustomization."""
    staged, stager.staged[folder] = stager.staged[folder], kustomization
    objects = despite_faults(partial(_objects, work, stager, folder, kustomization), work, stager, folder)
    stager.staged[folder] = staged
    return objects


def _objects(work: Workspace, stager: Stager, top: str, kustomization: Document) -> list[KubeObject]:
    """Run kustomize on the staged tree: first with an empty OpenAPI schema, if that may give the same objects."""
    file = kustomization_in(top) or os.path.join(top, "kustomization.yaml")

    def run(written: Document) -> list[KubeObject]:
        work.stage.write(file, written.to_portable_yaml().encode())
        output = _run(work, stager, top)
        work.build.size = len(output)
        return parse_objects(output, source=f"<kustomize build {work.build.folder}>")

    # A remote base and a chart's values have merges that were not seen, and a replacement can carry one elsewhere.
    if stager.merges.can_try_empty_schema and not (work.options.fetches or stager.charts or stager.copies_values):
        quick, said = kustomization.copy(), len(work.build.warnings)
        quick.set("openapi", "path", value=(name := work.stage.new_name()))
        work.stage.write(os.path.join(top, name), EMPTY_SCHEMA)
        with suppress(KrmError, KustomizeFailed):
            if not stager.merges.met_built_in(objects := run(quick)):
                return objects
        del work.build.warnings[said:]
    return run(kustomization)


def _take_objects(
    objects: list[KubeObject], work: Workspace, stager: Stager, top: str, keeps_origins: bool
) -> dict[KubeObject, str]:
    """Give each object its file, mark those with decrypted data, and remove the annotations that told of both.

    Returns the Secrets whose names were hashed, with the names that their generators gave them.
    """
    build, has_secret_values = work.build, work.stage.holds_decrypted_values
    build.objects = []
    spreads_secrets = stager.copies_values and (has_secret_values or bool(stager.decrypted))
    name_of = cache(lambda path: build.name_of(os.path.realpath(os.path.join(top, path))) if path else "")
    unhashed = {}
    for item in objects:
        if stager.steps:
            restore_origin(item)
        path, maker = _parse_origin(item.annotation(ORIGIN) or "")
        file = name_of(path)
        # An object whose origin a patch has erased may have come from a chart.
        item.sensitive = spreads_secrets or (has_secret_values and maker not in _PLAIN_MAKERS)
        if stager.decrypted and (encrypted := item.annotation(DECRYPTED_FROM)):
            if keeps_origins and (config := stager.decrypted.get(os.path.basename(os.path.dirname(path)))):
                item.set_annotation(ORIGIN, _generator_origin(config, top))
            item.sensitive, file = True, encrypted
            if item.is_kind("Secret", group="") and (name := item.annotation(UNHASHED_NAME)):
                unhashed[item] = name
        elif stager.decrypted and maker != "file":
            # A patch that erases the annotations takes the mark and the origin with it.
            item.sensitive |= any((leaf.path, leaf.text) in stager.decrypted_values for leaf in item.leaves())
        if stager.decrypted and item.may_contain(DECRYPTED_FROM):
            remove_marks(item)
        if not keeps_origins:
            item.remove_annotation(ORIGIN)
        build.add(item, file if file in build.files else "", "kustomize build")
        if maker == CHART_PLUGIN and work.options.leaves_out_charts:
            build.charts[item] = ""
    return unhashed


def _generator_origin(config: KubeObject, top: str) -> str:
    """Return the origin annotation that kustomize gives to a plugin's objects."""
    maker = {"apiVersion": config.api_version, "kind": config.kind, "name": config.name, "namespace": config.namespace}
    known = {key: text for key, text in maker.items() if text}
    return KubeObject({"configuredIn": os.path.relpath(config.source, top), "configuredBy": known}).to_yaml()


def _build_configs(work: Workspace, folder: str, above: tuple[str, ...]) -> list[KubeObject]:
    options = work.options._replace(fetches=False, runs_helm=False, leaves_out_charts=False, decrypter=None)
    options = options._replace(goes_on=False, rewrites_as_flux=False, run_steps=None)
    inner = build_kustomization([work.build.name_of(folder)], options, _KEEP_LOCAL, above=above)
    if inner.left_out:
        raise GapError(
            "an encrypted plugin config is not followed", inner.left_out[0].at, advice="list it in the clear"
        )
    work.build.files |= {file: "plugin" for file in inner.files if file not in work.build.files}
    return inner.objects


def _run(work: Workspace, stager: Stager, top: str) -> bytes:
    has_charts = bool(stager.charts)
    options, stage, at = work.options, work.stage, Location(file=work.build.folder)
    # The stager has applied the restriction, which kustomize would hold against every link on the stage.
    command = ["kustomize", "build", "--load-restrictor=LoadRestrictionsNone", stage.mirror(top)]
    environment = {"TMPDIR": stage.scratch, "GIT_TERMINAL_PROMPT": "0"}
    if has_charts:
        command += ["--enable-helm", f"--helm-command={find_program('helm', at)}"]
        command += [f"--helm-kube-version={options.kube_version}"] if options.kube_version else []
        command += [f"--helm-api-versions={version}" for version in options.api_versions]
        environment |= helm_environment(stage)
    # A cloned base has not been staged, and could pass Helm the name of a program.
    if has_charts or not options.fetches:
        environment["GIT_ALLOW_PROTOCOL"] = "none"
    elif options.root:
        environment["GIT_ALLOW_PROTOCOL"] = "https:http:ssh"
    finished = run_tool(command, environment, work)
    if finished.status == 0:
        for line in dict.fromkeys(finished.errors.splitlines() if not stage.holds_decrypted_values else ()):
            work.build.warnings.warning(f"kustomize: {without_values(line.lstrip('# '), work)}", at)
        return finished.output
    if options.leaves_out_charts and "unable to run: '" in finished.errors:
        explain_failure(work, stager.charts)
    raise KustomizeFailed(finished.errors)


@lru_cache(maxsize=256)
def _parse_origin(annotation: str) -> tuple[str, str]:
    """Return an origin's path from the top kustomization, and `file` or its generator's kind. Empty if unknown."""
    try:
        origin = Document.parse(annotation)
        if path := origin.get_text("path"):
            return "" if origin.has("repo") else path, "file"
        path = "" if origin.has("repo") else origin.get_text("configuredIn") or ""
        return path, origin.get_text("configuredBy", "kind") or ""
    except KrmError:
        return "", ""

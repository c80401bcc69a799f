"""Runs the krmkit steps that kustomizations list as plugins, in this process, while kustomize's plugins stay off.

A kustomization is cut at each such step. What comes before is built, the step runs on those objects, and they are
staged as the only resource of what comes after. They keep kustomize's own annotations, so an overlay still finds them
by their earlier names, and a name gets its hash only at the very end.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from krm_sdk import Document, KrmError, KubeObject, View, dump_objects
from krmkit.files import kustomization_in
from krmkit.kube import KUSTOMIZE
from krmkit.kube.kustomization import ORIGIN, entries_of, member
from krmkit.model.gap import GapError
from krmkit.model.resource import Origin

from ..workspace import Workspace
from .generated import DECRYPTED_FROM
from .staging import NO_PATH, Stager

# Takes a staged folder and its kustomization, and returns what kustomize builds of it.
BuildFolder = Callable[[str, Document], list[KubeObject]]

_INTERNAL = "internal.config.kubernetes.io/"
_LOCAL = "config.kubernetes.io/local-config"
# An object's origin from before the cut, which kustomize replaces with the staged file.
_FIRST_ORIGIN = _INTERNAL + "krmkit-origin"
# The field of `metadata` that holds the annotations as they were at the cut.
_SAVED = "krmkitAnnotations"
# Saves them, and then keeps kustomize from dropping local-config objects and from adding hashes.
_AT_THE_CUT = [
    f"""{{apiVersion: builtin, kind: PatchTransformer, metadata: {{name: krmkit}}, target: {{name: '.*'}},
    patch: '- {{op: copy, from: /metadata/annotations, path: /metadata/{_SAVED}}}'}}{NO_PATH}""",
    f"""{{apiVersion: builtin, kind: AnnotationsTransformer, metadata: {{name: krmkit}},
    annotations: {{{_LOCAL}: 'false', {_INTERNAL}needsHashSuffix: later}},
    fieldSpecs: [{{path: metadata/annotations, create: true}}]}}{NO_PATH}""",
]
# What still acts after the cut.
_KEPT = ("buildMetadata", "sortOptions", "openapi")


def run_listed_steps(work: Workspace, stager: Stager, top: str, build: BuildFolder) -> None:
    """Replace each staged kustomization that lists steps with one that has their result, the innermost first."""
    for folder, kustomization in stager.staged.items():
        if markers := [one for one in _texts(kustomization, "generators") if one in stager.steps]:
            added = [
                _as_component(_run(stager.steps[one], None, folder, work, stager, top), folder, work) for one in markers
            ]
            _set(
                kustomization, "generators", [one for one in _texts(kustomization, "generators") if one not in markers]
            )
            _set(kustomization, "components", added + _texts(kustomization, "components"))
        validators = _texts(kustomization, "validators")
        rest = _texts(kustomization, "transformers") + [one for one in validators if one in stager.steps]
        cuts = [one for one in rest if one in stager.steps]
        for marker in cuts:
            _require_whole(stager.steps[marker], folder, top, stager)
            before, (_, *rest) = rest[: rest.index(marker)], rest[rest.index(marker) :]
            first = kustomization.copy()
            _set(first, "transformers", before + _AT_THE_CUT)
            _set(first, "validators", [])
            _set(first, "buildMetadata", ["originAnnotations"])
            member(first, "sortOptions").set(value={"order": "fifo"})
            objects = _run(stager.steps[marker], build(folder, first), folder, work, stager, top)
            carried = {field: list(_paths_below(folder, field, stager)) for field in ("configurations", "crds")}
            for key in (key for key in kustomization.keys() if key not in _KEPT):
                kustomization.remove(key)
            lists = carried | {"resources": [_staged(objects, folder, work)], "transformers": rest}
            for field, entries in (lists | {"validators": [one for one in validators if one not in cuts]}).items():
                _set(kustomization, field, entries)
        if markers or cuts:
            work.stage.write(kustomization_in(folder) or "", kustomization.to_portable_yaml().encode())


def restore_origin(item: KubeObject) -> None:
    """Give a built object the origin that it had before a step ran on it."""
    if (origin := item.annotation(_FIRST_ORIGIN)) is not None:
        item.remove_annotation(_FIRST_ORIGIN)
        if item.annotation(ORIGIN):
            item.set_annotation(ORIGIN, origin)


def _run(
    config: KubeObject, given: list[KubeObject] | None, folder: str, work: Workspace, stager: Stager, top: str
) -> list[KubeObject]:
    """Run a step on built objects, or as a generator on none. Return its output with kustomize's annotations."""
    assert work.options.run_steps
    build, saved, origins = work.build, {}, {}
    for item in given or ():
        saved[item] = annotations = _take_annotations(item, folder, top)
        origin = Document.parse(annotations[_FIRST_ORIGIN])
        written = origin.get_text("path") or origin.get_text("configuredIn") or ""
        file = annotations.get(DECRYPTED_FROM) or build.name_of(os.path.normpath(os.path.join(top, written)))
        item.source = f"<kustomize build {build.name_of(folder)}>{file}"
        origins[item.source] = Origin(file, build.name_of(folder))
        may_be_decrypted = work.stage.holds_decrypted_values or (stager.copies_values and stager.decrypted)
        item.sensitive = DECRYPTED_FROM in annotations or bool(may_be_decrypted)
    by_identity = {item.identity: annotations for item, annotations in saved.items()}
    try:
        objects = work.options.run_steps(config, build.name_of(folder), given, origins, build)
    except KrmError as error:
        # What was left out, or was not decrypted, may be what the step wants.
        raise (GapError.from_results(error.results) if folder in stager.incomplete else error) from None
    maker = {"configuredIn": os.path.relpath(config.source, top), "configuredBy": {"kind": config.kind}}
    for item in objects:
        annotations = saved.get(item) or by_identity.get(item.identity) or {_FIRST_ORIGIN: KubeObject(maker).to_yaml()}
        if item.sensitive:
            file = origins[item.source].file if item.source in origins else item.source or config.source
            annotations = annotations | {DECRYPTED_FROM: build.name_of(os.path.realpath(file))}
            stager.note_decrypted(item, annotations[DECRYPTED_FROM])
            stager.decrypted[config.source] = config
        item.update({("metadata", "annotations", key): text for key, text in annotations.items()})
    for leaf in config.leaves("spec"):
        # Any text may name a file that the step has read, as FILE or KEY=FILE.
        with suppress(KrmError, ValueError):
            work.admit(os.path.join(folder, leaf.text.rpartition("=")[2]), "plugin")
    return objects


def _take_annotations(item: KubeObject, folder: str, top: str) -> dict[str, str]:
    """Give an object the annotations that it had at the cut, and return kustomize's own, which no step should see."""
    at_cut = {key: item.get_text("metadata", _SAVED, key) or "" for key in item.keys("metadata", _SAVED)}
    item.remove("metadata", _SAVED)
    for key in [key for key in item.annotations if key.startswith(_INTERNAL) or key in (ORIGIN, _LOCAL)]:
        item.remove_annotation(key)
    if _LOCAL in at_cut:
        item.set_annotation(_LOCAL, at_cut[_LOCAL])
    origin = Document.parse(at_cut.get(ORIGIN) or "{}")
    for key in (key for key in ("path", "configuredIn") if origin.has(key) and not origin.has("repo")):
        origin.set(key, value=os.path.relpath(os.path.join(folder, origin.get_text(key) or ""), top))
    return {_FIRST_ORIGIN: origin.to_yaml()} | {key: text for key, text in at_cut.items() if key.startswith(_INTERNAL)}


def _require_whole(config: KubeObject, folder: str, top: str, stager: Stager) -> None:
    """Refuse a step whose kustomization cannot be built by itself."""
    advice = "list it in the outermost kustomization"
    if member(stager.staged[folder], "kind").get() == "Component":
        raise GapError("a step in a component is not run", config, advice=advice)
    if folder != top and any(entries_of(stager.staged[one], "vars") for one in _folders_below(folder, stager)):
        raise GapError("a step in a base that has `vars` is not run", config, advice=advice)


def _folders_below(folder: str, stager: Stager) -> list[str]:
    """Return a staged kustomization's folder, and those of its bases and components at any depth."""
    folders = [folder]
    for one in folders:
        entries = (*_texts(stager.staged[one], "resources"), *_texts(stager.staged[one], "components"))
        paths = dict.fromkeys(os.path.normpath(os.path.join(one, entry)) for entry in entries)
        folders += [path for path in paths if path in stager.staged and path not in folders]
    return folders


def _paths_below(folder: str, field: str, stager: Stager) -> Iterator[str]:
    for one in _folders_below(folder, stager):
        yield from (os.path.relpath(os.path.join(one, entry), folder) for entry in _texts(stager.staged[one], field))


def _staged(objects: list[KubeObject], folder: str, work: Workspace) -> str:
    put = work.stage.hold if any(item.sensitive for item in objects) else work.stage.write
    put(os.path.join(folder, name := work.stage.new_name()), dump_objects(objects).encode())
    return name


def _as_component(objects: list[KubeObject], folder: str, work: Workspace) -> str:
    """Stage a generator's objects as a component, which kustomize takes right after the generators."""
    inner = os.path.join(folder, name := work.stage.new_name())
    fields = {"apiVersion": f"{KUSTOMIZE}/v1alpha1", "kind": "Component", "resources": [_staged(objects, inner, work)]}
    work.stage.write(os.path.join(inner, "kustomization.yaml"), KubeObject(fields).to_yaml().encode())
    return name


def _texts(kustomization: View, field: str) -> list[str]:
    return [entry.get_text() or "" for entry in entries_of(kustomization, field)]


def _set(kustomization: View, field: str, entries: list[str]) -> None:
    member(kustomization, field).set(value=entries)

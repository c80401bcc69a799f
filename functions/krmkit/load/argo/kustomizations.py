"""Builds a kustomization with what an Application's `kustomize` block adds to it."""

import os
import re
from collections.abc import Mapping
from typing import Any

from krm_sdk import Document, KrmError, Location, View, parse_documents
from krmkit.kube.kustomization import entries_of, member
from krmkit.model.gap import Gap, GapError

from ..checkout import Checkout, normal_path
from ..planned_units import Contents
from ..unit_builds import Additions, build_folder
from .directories import require_folder
from .installation import installation_in

_WITH_KUSTOMIZE_5 = (2, 7)
_COPIED = ("namespace", "namePrefix", "nameSuffix", "patches")
_VARIABLE = re.compile(r"\$(?:\{([^}]*)\}|(\$|\w+))")
_IMAGE = re.compile(r"(?s)(?:(.*)=)?(.*?)(?::([^:/@]*))?(?:@(.*))?")
# The variables that only a sync has.
_COMMIT = re.compile(r"\$\{?ARGOCD_APP_REVISION")


def build_environment(application: View, source: View) -> dict[str, str]:
    """Return the variables that Argo CD fills into a source's options, but for the commit."""
    fields = {
        "NAME": application.at("metadata", "name"),
        "NAMESPACE": application.at("spec", "destination", "namespace"),
        "PROJECT_NAME": application.at("spec", "project"),
        "SOURCE_REPO_URL": source.at("repoURL"),
        "SOURCE_PATH": source.at("path"),
        "SOURCE_TARGET_REVISION": source.at("targetRevision"),
    }
    return {f"ARGOCD_APP_{name}": field.get_text() or "" for name, field in fields.items()}


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Fill in `$NAME` and `${NAME}`. An unset variable is empty, and `$$` is a dollar sign."""
    return _VARIABLE.sub(lambda found: "$" if found[2] == "$" else variables.get(found[1] or found[2], ""), text)


def build_kustomization(
    folder: str, options: View, variables: Mapping[str, str], checkout: Checkout, top: str = os.curdir
) -> Contents:
    """Build a folder as `kustomize edit` and then `kustomize build` would.

    `options` is the source's `kustomize`, and `top` is where its repository starts.
    """
    require_folder(folder, checkout)
    if not (file := checkout.root.kustomization_in(folder)):
        problem = f"the source is for kustomize, but {folder} has no kustomization"
        raise KrmError(problem, advice="add one, or remove the source's `kustomize`")
    file = normal_path(file)
    if not (other := _other_kustomize(options, checkout)):
        return _build(file, options, variables, checkout, top)
    try:
        return _build(file, options, variables, checkout, top)
    except KrmError as error:
        why = f"kustomize 5 cannot build it, but {other}: {error.results[0].problem}"
        raise GapError(why, error.results[0].location) from None


def _other_kustomize(options: View, checkout: Checkout) -> str:
    """Return why Argo CD may build with a kustomize before version 5, which takes more. Empty if it does not."""
    if (version := installation_in(checkout).version) and version < _WITH_KUSTOMIZE_5:
        return "Argo CD {}.{} has an older one".format(*version)
    return "the source asks for another" if (options.get_text("version") or "5").lstrip("v")[:1] != "5" else ""


def _build(file: str, options: View, variables: Mapping[str, str], checkout: Checkout, top: str) -> Contents:
    folder = os.path.dirname(file) or os.curdir
    written = next(iter(parse_documents(checkout.read(file), source=file)), Document())
    components = [str(path) for path in options.get_list("components")]
    fields = _edits(options, written, variables)
    is_empty = all(key in ("apiVersion", "kind") or written.get(key) is None for key in written.keys())
    if is_empty and not (fields or components):
        at = Location(file=file, line=1)
        raise KrmError("this kustomization is empty", at, advice="give it `resources: []` at least")
    additions = Additions(fields, components, options.get_bool("ignoreMissingComponents", default=False))
    additions = additions._replace(runs_helm=True, fetch_chart=checkout.fetch_chart, run_steps=checkout.run_steps)
    built = build_folder(checkout.root.of_source(top), folder, additions)
    if any(_COMMIT.search(leaf.text) for leaf in options.leaves() if leaf.path[0] != "patches"):
        why = "an image, label or annotation that holds the commit was left out"
        return built._replace(gaps=[*built.gaps, Gap(what=folder, why=why, at=Location(file=file, line=1))])
    return built


def _edits(options: View, written: View, variables: Mapping[str, str]) -> dict[str, Any]:
    """Return the fields that Argo CD's edits add to the kustomization."""

    def pairs(option: str, force: str, present: list[View], *, expands: bool) -> dict[str, str]:
        texts = {key: options.get_text(option, key) or "" for key in options.keys(option)}
        clashes = [held.at(key) for held in present for key in texts if held.has(key)]
        if clashes and not options.get_bool(force):
            problem = f"the Application's {option} sets this key too, and kustomize will not overwrite it"
            raise KrmError(problem, clashes[0], advice=f"remove one of the two, or set {force} in the Application")
        if expands:
            return {key: expand(text, variables) for key, text in texts.items() if not _COMMIT.search(text)}
        return texts

    fields: dict[str, Any] = {key: options.at(key) for key in _COPIED if options.get(key)}
    images = (text for text in map(str, options.get_list("images")) if not _COMMIT.search(text))
    fields["images"] = [_image(expand(text, variables), written) for text in images]
    fields["replicas"] = [_replicas(entry) for entry in options.each("replicas")]
    expands = options.get_bool("commonAnnotationsEnvsubst", default=False)
    annotations = [member(written, "commonAnnotations")]
    fields["commonAnnotations"] = pairs("commonAnnotations", "forceCommonAnnotations", annotations, expands=expands)
    in_templates = options.get_bool("labelIncludeTemplates", default=False)
    if options.get_bool("labelWithoutSelector"):
        alike = [
            entry.at("pairs")
            for entry in entries_of(written, "labels")
            if not entry.get_bool("includeSelectors") and bool(entry.get_bool("includeTemplates")) == in_templates
        ]
        labels = pairs("commonLabels", "forceCommonLabels", alike[:1], expands=True)
        fields["labels"] = [{"pairs": labels, "includeTemplates": in_templates}] if labels else []
    elif in_templates and options.keys("commonLabels"):
        raise KrmError("labelIncludeTemplates needs labelWithoutSelector", advice="set both, or neither")
    else:
        present = [member(written, "commonLabels")]
        fields["commonLabels"] = pairs("commonLabels", "forceCommonLabels", present, expands=True)
    return {key: value for key, value in fields.items() if isinstance(value, View) or value}


def _replicas(entry: View) -> dict[str, Any]:
    if not (count := entry.get_text("count") or "").isdecimal():
        raise KrmError("the count of replicas is not a whole number", entry.at("count"))
    return {"name": entry.get_text("name"), "count": int(count)}


def _image(text: str, written: View) -> dict[str, str]:
    """Return a kustomization's `images` entry for `[OLD=]NEW[:TAG][@DIGEST]`. A `*` keeps what the file has."""
    old, name, tag, digest = _IMAGE.fullmatch(text).groups("")  # type: ignore[union-attr]
    fields = {"name": old or name, "newName": name, "newTag": tag, "digest": digest}
    earlier = next((one for one in entries_of(written, "images") if one.get("name") == fields["name"]), Document())
    return {key: earlier.get_text(key) or "" if value == "*" else value for key, value in fields.items()}

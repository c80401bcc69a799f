"""An Application's source as Argo CD reads it: normalised, with its override files, and with its tool."""

import os
from typing import Literal, NamedTuple

from krm_sdk import KrmError, KubeObject, View
from krmkit.kube.scalars import value_of
from krmkit.model.gap import GapError
from krmkit.model.resource import Resource
from krmkit.root import Root

from ..checkout import Checkout, normal_path, normal_url
from ..source_folders import outside_advice
from .merging import first_document, merge_patch

Tool = Literal["kustomize", "helm", "directory", "plugin"]
_TOOLS: tuple[Tool, ...] = ("kustomize", "helm", "directory", "plugin")
# These only qualify other options, so Argo CD drops a block that has nothing else.
_QUALIFIERS = (
    *("forceCommonLabels", "forceCommonAnnotations", "commonAnnotationsEnvsubst"),
    *("labelWithoutSelector", "labelIncludeTemplates"),
)
_NOT_OVERRIDDEN = ("chart", "path", "repoURL", "targetRevision")


class Source(NamedTuple):
    # The source in its Application, or a merged copy if there are override files.
    fields: View
    override_files: list[str]
    # The tool that it names. None if Argo CD chooses one by the folder's files.
    tool: Tool | None


def top_of(url: str, checkout: Checkout, urls: set[str]) -> str | None:
    """Return the folder at which a repository's paths start, or None if its files are not at hand."""
    url = normal_url(url)
    return checkout.source_folder("", url, url) or (os.curdir if url in urls else None)


def elsewhere() -> GapError:
    return GapError("its source is another repository", advice=outside_advice("URL"))


def read_source(written: View, application: KubeObject, folder: str | None, root: Root) -> Source:
    """Return a source with its override files merged in. `folder` is None if it is not in this repository."""
    # Outside Argo CD's own namespace, an Application is known as NAMESPACE_NAME.
    suffixes = ("", f"-{application.name}", f"-{application.namespace}_{application.name}")
    files = [normal_path(f"{folder}/.argocd-source{suffix}.yaml") for suffix in suffixes if folder]
    files = list(filter(root.is_file, files))
    dropped = [tool for tool in _TOOLS if tool != "plugin" and not _sets_something(written.at(tool))]
    fields, at = written, written
    if files:
        merged = {key: written.at(key) for key in written.keys() if key not in dropped}
        for file in files:
            at = first_document(root.read(file), file)
            merged = merge_patch(merged, at) if at.keys() else merged
        fields, dropped = KubeObject(merged | {key: written.at(key) for key in _NOT_OVERRIDDEN}), []
    tools = [tool for tool in _TOOLS if fields.get(tool) is not None and tool not in dropped]
    if len(tools) > 1:
        at = next(filter(View.has, map(at.at, reversed(tools))), written)
        raise KrmError(f"the source names two tools, {tools[0]} and {tools[1]}", at, advice="keep one")
    return Source(fields, files, tools[0] if tools else None)


def known_part(written: View, declaration: Resource) -> tuple[View, bool]:
    """Return a source without the options that depend on unknown parameters, and whether it has no such option.

    Raises GapError if it is not known what is built.
    """
    start = written.field_path
    unknown = [path[len(start) :] for path in declaration.unknown if path[: len(start)] == start[: len(path)]]
    unknown += [()] * any(("spec", key) in declaration.unknown for key in ("source", "sources", "sourceHydrator"))
    options = [path for path in unknown if path[:1] in (("kustomize",), ("helm",))]
    place = declaration.item.at("spec", "destination")
    is_template = "{{" in str([written.get("path"), written.get("repoURL"), place.get("name"), place.get("server")])
    if is_template or any(path not in options and path[:1] not in (("targetRevision",), ("name",)) for path in unknown):
        raise GapError("its source depends on a template whose value is not known")
    if not options:
        return written, not (written.get("chart") and ("targetRevision",) in unknown)
    known = KubeObject(written)
    # An entry of a list, such as a patch or a parameter, goes whole.
    entries = {path[:3] if len(path) > 2 and isinstance(path[2], int) else path for path in options}
    for field in known.walk()[::-1]:
        if field.field_path in entries:
            field.remove()
    return known, False


def rests_on_a_default_name(source: View, declaration: Resource) -> bool:
    """Return whether a source has the name `in-cluster` from a generator. A Secret elsewhere may give another."""
    maker = declaration.made_from
    return bool(maker and not maker.item.may_contain("in-cluster") and "in-cluster" in str(source.get()))


def discovered_tool(folder: str, root: Root) -> Tool:
    """Return the tool that Argo CD chooses for a folder which no plugin claims."""
    if root.kustomization_in(folder):
        return "kustomize"
    return "helm" if root.is_file(f"{folder}/Chart.yaml") else "directory"


def _sets_something(block: View) -> bool:
    options = [block.at(key) for key in block.keys() if key not in (*_QUALIFIERS, "jsonnet")]
    return any(map(value_of, options)) or any(block.get_map("jsonnet").values())

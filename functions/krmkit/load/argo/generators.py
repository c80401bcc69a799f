"""The parameters that an ApplicationSet's generators give."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from krm_sdk import KrmError, KubeObject, View
from krmkit.globs import matches_across_folders, matches_by_segment
from krmkit.kube.labels import Requirement
from krmkit.model.gap import GapError

from ..checkout import Checkout, normal_path
from ..own_urls import require_this_revision
from .cluster_secrets import IN_CLUSTER, cluster_parameters
from .installation import installation_in
from .merging import first_document
from .parameters import (
    OTHERS,
    UNKNOWN,
    Parameters,
    data_of,
    flat_value,
    flattened,
    maybe_overridden,
    normalized,
    overridden,
)
from .sources import top_of
from .templates import Templates, is_marked

_MOST_APPLICATIONS = 10_000
_MOST_STEPS = 500_000
_INSIDE = ("list", "git", "clusters", "matrix", "merge")
_OUTSIDE = ("scmProvider", "pullRequest", "plugin", "clusterDecisionResource")


class Generated(NamedTuple):
    """The parameters for one Application."""

    parameters: Parameters
    # The files that they were read from.
    files: tuple[str, ...] = ()
    # Whether they stand for any number of sets that the repository does not hold.
    is_stand_in: bool = False


_ANYTHING = Generated({OTHERS: UNKNOWN}, is_stand_in=True)


def kinds_of(generator: View) -> list[str]:
    """Return the generators in one entry of `generators`. There is usually one."""
    known = [key for key in generator.keys() if key in (*_INSIDE, *_OUTSIDE) and generator.get(key) is not None]
    return known or [""]


class Generators:
    """Runs one ApplicationSet's generators. `secrets` returns the Secrets that register clusters with Argo CD."""

    def __init__(
        self, templates: Templates, checkout: Checkout, urls: set[str], secrets: Callable[[], Sequence[KubeObject]]
    ) -> None:
        self._templates = templates
        self._checkout = checkout
        self._urls = urls
        self._secrets = secrets
        self._steps = 0
        # Why some parameters are not known.
        self.gaps: list[str] = []

    def run(self, generator: View, kind: str) -> list[Generated]:
        """Return what a generator gives. Where that is not known, it is one stand-in with unknown parameters."""
        runners = {"list": self._list, "git": self._git, "clusters": self._clusters}
        runners |= {"matrix": self._matrix, "merge": self._merge}
        try:
            if kind not in runners:
                raise GapError(
                    f"what its {kind} generator finds lies outside the repository"
                    if kind in _OUTSIDE
                    else "it has a generator of no known kind"
                )
            self._spend(1)
            found = runners[kind](generator.at(kind))
            self._spend(len(found))
            if len(found) > _MOST_APPLICATIONS:
                raise GapError(f"a generator gives more than {_MOST_APPLICATIONS} Applications")
        except GapError as error:
            self.gaps.append(error.results[0].message)
            return [_ANYTHING]
        terms = _requirements(generator.at("selector"))
        return [one for one in found if not terms or _may_match(terms, flattened(one.parameters))]

    def _child(self, generator: View) -> list[Generated]:
        kind, *more = kinds_of(generator)
        if more:
            raise KrmError(
                "this entry holds more than one generator", generator, advice="give each an entry of its own"
            )
        return self.run(generator, kind)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise GapError(f"its generators combine more than {_MOST_STEPS} sets of parameters")

    def _list(self, settings: View) -> list[Generated]:
        elements = [self._element(element) for element in settings.each("elements")]
        if is_marked(text := settings.get_str("elementsYaml", default="")):
            raise GapError("its elementsYaml depends on parameters that are not known")
        with _errors_at(settings.at("elementsYaml"), "this is not a YAML list of maps"):
            elements += [data_of(_as_map(element)) for element in first_document(text).each()]
        return [Generated(_with_unknowns(element)) for element in elements]

    def _element(self, element: View) -> Any:
        if self._templates.is_go:
            return data_of(_as_map(element))
        fields = {key: element.at(key) for key in element.keys() if key != "values"}
        fields |= {f"values.{key}": element.at("values", key) for key in element.keys("values")}
        for field in fields.values():
            if not isinstance(data_of(field), str):
                problem = "without goTemplate, a list generator takes only strings"
                raise KrmError(problem, field, advice="quote the value, or set `goTemplate: true`")
        return {name: field.get() for name, field in fields.items()}

    def _git(self, settings: View) -> list[Generated]:
        field = "directories" if settings.each("directories") else "files"
        rules = [(rule.get_str("path", default=""), rule.get_bool("exclude")) for rule in settings.each(field)]
        url = settings.get_str("repoURL", default="")
        if not rules:
            raise KrmError("a git generator needs directories or files", settings)
        if is_marked(url + "".join(pattern for pattern, _ in rules)):
            raise GapError("what its git generator reads depends on parameters that are not known")
        if (top := top_of(url, self._checkout, self._urls)) is None:
            raise GapError("its git generator reads another repository")
        start = os.path.dirname(rules[0][0].partition("*")[0])
        require_this_revision(settings.get_text("revision") or "", normal_path(f"{top}/{start}"), self._checkout)
        is_folders = field == "directories"
        matches = matches_by_segment if is_folders else self._matches_file
        found: list[Generated] = []
        for path in _listing(top, self._checkout, of_folders=is_folders):
            excludes = [is_out for pattern, is_out in rules if matches(pattern, path)]
            if not excludes or any(excludes):
                continue
            if is_folders:
                found.append(Generated(self._path(settings, path, "")))
            else:
                file, place = normal_path(f"{top}/{path}"), self._path(settings, *os.path.split(path))
                found += [Generated(content | place, (file,)) for content in self._in_file(file)]
        return self._with_values(found, settings)

    def _matches_file(self, pattern: str, path: str) -> bool:
        if installation_in(self._checkout).has_new_globbing:
            return matches_by_segment(pattern, path, globstar=True)
        pattern = os.path.normpath(pattern)
        return matches_across_folders(pattern, path) or path.startswith(pattern + "/")

    def _in_file(self, file: str) -> list[Parameters]:
        document = first_document(self._checkout.read(file), file)
        entries = [data_of(_as_map(entry)) or {} for entry in (document.each() if document.is_list() else [document])]
        return entries if self._templates.is_go else list(map(flattened, entries))

    def _path(self, settings: View, folder: str, filename: str) -> Parameters:
        folder, prefix = folder or ".", settings.get_str("pathParamPrefix")
        names = {"basename": os.path.basename(folder)} | ({"filename": filename} if filename else {})
        names |= {f"{key}Normalized": normalized(name) for key, name in names.items()}
        if self._templates.is_go:
            path = {"path": {"path": folder, "segments": folder.split("/"), **names}}
            return {prefix: path} if prefix else path
        name = f"{prefix}.path" if prefix else "path"
        segments = {f"{name}[{number}]": segment for number, segment in enumerate(folder.split("/"))}
        return {name: folder, **segments} | {f"{name}.{key}": text for key, text in names.items()}

    def _clusters(self, settings: View) -> list[Generated]:
        terms, secrets = _requirements(settings.at("selector")), self._secrets()
        clusters = [cluster_parameters(secret) for secret in secrets]
        found = [Generated(one) for one in clusters if _may_match(terms, one["metadata"].get("labels", {}))]
        if not terms and all(one["server"] != IN_CLUSTER["server"] for one in clusters):
            # Where no Secret is in the repository, one outside it may give this cluster labels.
            found.append(Generated(IN_CLUSTER | ({} if secrets else {"metadata": {OTHERS: UNKNOWN}})))
        if not (found and secrets):
            self.gaps.append("the clusters that it selects are registered outside the repository")
        if not found:
            labels = {term.key: term.values[0] for term in terms if term.operator == "In" and len(term.values) == 1}
            metadata = {"labels": _with_unknowns(labels) | {OTHERS: UNKNOWN}, OTHERS: UNKNOWN}
            found = [Generated(dict.fromkeys(IN_CLUSTER, UNKNOWN) | {"metadata": metadata}, is_stand_in=True)]
        if not self._templates.is_go:
            found = [one._replace(parameters=flattened(one.parameters)) for one in found]
        found = self._with_values(found, settings)
        if settings.get_bool("flatList"):
            return [Generated({"clusters": [one.parameters for one in found] if secrets else UNKNOWN})]
        return found

    def _with_values(self, found: list[Generated], settings: View) -> list[Generated]:
        texts = {key: settings.get_text("values", key) or "" for key in settings.keys("values")}
        results = iter(self._templates.render([(text, one.parameters) for one in found for text in texts.values()]))
        completed = []
        for one in found:
            values = {"values": _with_unknowns({key: next(results) for key in texts})} if texts else {}
            added = values if self._templates.is_go else flattened(values)
            completed.append(one._replace(parameters=one.parameters | added))
        return completed

    def _matrix(self, settings: View) -> list[Generated]:
        if len(children := settings.each("generators")) != 2:
            raise KrmError("a matrix takes exactly two generators", settings, advice="nest a matrix for a third")
        firsts, found = self._child(children[0]), []
        for first, second in zip(firsts, self._interpolated(children[1], firsts), strict=True):
            with _errors_at(children[1]):
                found += [self._combined(first, one, settings) for one in self._child(second)]
            if len(found) > _MOST_APPLICATIONS:
                break
        return found

    def _interpolated(self, generator: View, firsts: list[Generated]) -> list[View]:
        """Return a matrix's second generator as it is with each set of parameters from the first."""
        if not any("{{" in leaf.text for leaf in generator.leaves()):
            return [generator] * len(firsts)
        # One of `values` may be meant for the generator's own parameters, and is then left for those.
        values = [
            field.at(key) for field in generator.walk() if field.field_path[-1] == "values" for key in _keys(field)
        ]
        paths = {field.field_path[len(generator.field_path) :]: field.get_text() or "" for field in values}
        jobs, kept = [], []
        for first in firsts:
            kept.append(
                {path: text for path, text in paths.items() if not self._templates.can_render(text, first.parameters)}
            )
            copy = KubeObject(generator)
            copy.update(dict.fromkeys(kept[-1], ""))
            jobs.append((copy, first.parameters))
        filled: list[View] = [KubeObject(tree) for tree in self._templates.fill(jobs)]
        for one, texts in zip(filled, kept, strict=True):
            one.update(texts)
        return filled

    def _combined(self, first: Generated, second: Generated, at: View) -> Generated:
        for name in () if self._templates.is_go else sorted(first.parameters.keys() & second.parameters.keys()):
            one, other = first.parameters[name], second.parameters[name]
            if one != other and UNKNOWN not in (one, other):
                problem = f"the matrix's two generators give different values for {name}"
                raise KrmError(problem, at, advice="rename one, or give a git generator a pathParamPrefix")
        parameters = overridden(second.parameters, first.parameters)
        return Generated(parameters, first.files + second.files, first.is_stand_in or second.is_stand_in)

    def _merge(self, settings: View) -> list[Generated]:
        children, keys = settings.each("generators"), list(map(str, settings.get_list("mergeKeys")))
        if len(children) < 2 or not keys:
            raise KrmError("a merge takes mergeKeys, and two generators or more", settings)
        merged = self._unique(children[0], keys)
        for child in children[1:]:
            overrides = self._unique(child, keys)
            if child.has("clusters") and self._secrets():
                # A cluster whose Secret was read is not among those that a stand-in stands for.
                overrides = [one for one in overrides if not one.is_stand_in or any(old.is_stand_in for old in merged)]
            self._spend(len(merged) * len(overrides) // 10)
            for override in overrides:
                merged = [_merged(base, override, keys) for base in merged]
        return merged

    def _unique(self, generator: View, keys: list[str]) -> list[Generated]:
        found = self._child(generator)
        known = [repr(key) for one in found if UNKNOWN not in (key := _merge_key(one, keys))]
        if len(set(known)) < len(known):
            raise KrmError("this generator gives two sets of parameters with the same mergeKeys", generator)
        return found


@lru_cache(maxsize=8)
def _listing(top: str, checkout: Checkout, *, of_folders: bool) -> list[str]:
    """Return the files of the repository that starts at `top`, or its folders that are not hidden, in order."""
    files = [file.removeprefix(f"{top}/") for file in checkout.below(top)]
    if not of_folders:
        return sorted(files)
    folders = {file.rsplit("/", up)[0] for file in files for up in range(1, file.count("/") + 1)}
    return sorted(path for path in folders if "/." not in "/" + path)


def _merge_key(one: Generated, keys: list[str]) -> list[Any]:
    return [flat_value(one.parameters, key) for key in keys]


def _merged(base: Generated, override: Generated, keys: list[str]) -> Generated:
    pairs = list(zip(_merge_key(base, keys), _merge_key(override, keys), strict=True))
    if any(one != other and UNKNOWN not in (one, other) for one, other in pairs):
        return base
    is_sure = not override.is_stand_in and not any(UNKNOWN in pair for pair in pairs)
    others = {name: value for name, value in override.parameters.items() if name not in keys}
    parameters = (overridden if is_sure else maybe_overridden)(base.parameters, others)
    return base._replace(parameters=parameters, files=override.files + base.files)


def _requirements(selector: View) -> list[Requirement]:
    """Return a selector's terms. Argo CD matches parameters with them, so a value need not be a valid label."""
    labels = selector.at("matchLabels")
    return [Requirement(key, "In", (labels.get_text(key) or "",)) for key in labels.keys()] + [
        Requirement(
            term.get_str("key", default=""),
            term.get_str("operator", default=""),
            tuple(leaf.text for leaf in term.leaves("values")),
        )
        for term in selector.each("matchExpressions")
    ]


def _may_match(terms: list[Requirement], labels: Parameters) -> bool:
    return all(
        flat_value(labels, term.key) is UNKNOWN or any(map(is_marked, term.values)) or term.holds(labels)
        for term in terms
    )


def _keys(field: View) -> list[str]:
    return [key for key in field.keys() if not (field.is_map(key) or field.is_list(key))] if field.is_map() else []


def _as_map(view: View) -> View:
    view.keys()
    return view


def _with_unknowns(value: Any) -> Any:
    """Return a rendered value with UNKNOWN for each text that has an unknown part."""
    if isinstance(value, dict):
        return {key: _with_unknowns(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_with_unknowns, value))
    return UNKNOWN if isinstance(value, str) and is_marked(value) else value


@contextmanager
def _errors_at(at: View, problem: str = "") -> Iterator[None]:
    """Give an error in a rendered copy, which has no file, the place of what it was copied from."""
    try:
        yield
    except KrmError as error:
        if (result := error.results[0]).location.file:
            raise
        raise KrmError(problem or result.problem, at, advice=result.advice) from None

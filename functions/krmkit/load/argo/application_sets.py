"""The Applications that an ApplicationSet makes."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from krm_sdk import KrmError, KubeObject, View
from krmkit.kube.key_path import KeyPath
from krmkit.kube.names import is_subdomain
from krmkit.model.gap import GapError
from krmkit.model.resource import Resource

from ..aliases import AliasBudget
from ..checkout import Checkout
from ..planned_units import Budget
from .cluster_secrets import IN_CLUSTER
from .destinations import unknown_destination
from .generators import Generated, Generators, kinds_of
from .go_templates import NO_VALUE
from .merging import first_document, merge_patch
from .templates import Templates, is_marked, is_only_a_mark

# The fields with which no Application works unless their parameters are filled in.
_ESSENTIAL = re.compile(
    r"metadata\.name|spec\.(project|destination\.\w+|(source|sources\.\d+)\.(repoURL|path|chart|targetRevision))"
)
_MOST_BYTES = 32 * 2**20
_DESTINATION = ("spec", "destination")


class Expansion(NamedTuple):
    applications: list[Resource]
    # Why Argo CD would refuse the set or some of its Applications, and a GapError for what is not known.
    problems: list[KrmError]


def expand_set(
    declaration: Resource,
    checkout: Checkout,
    urls: set[str],
    secrets: Callable[[], Sequence[KubeObject]],
    budget: Budget,
) -> Expansion:
    """Return an ApplicationSet's Applications."""
    try:
        applications, problems = _expand(declaration, checkout, urls, secrets, budget)
    except KrmError as error:
        applications, problems = [], [error]
    if declaration.lacks_values:
        problems = [GapError.from_results(problem.results) for problem in problems]
    return Expansion(applications, problems)


def _expand(
    declaration: Resource,
    checkout: Checkout,
    urls: set[str],
    secrets: Callable[[], Sequence[KubeObject]],
    budget: Budget,
) -> Expansion:
    item = declaration.item
    AliasBudget().count(item.to_yaml(), item.location)
    templates = Templates(item, partial(budget.spend, at=item))
    generators = Generators(templates, checkout, urls, secrets)
    jobs: list[tuple[View, Generated]] = []
    for generator, kind in [(one, kind) for one in item.each("spec", "generators") for kind in kinds_of(one)]:
        template = _template(item, generator.at(kind, "template"))
        jobs += [(template, one) for one in generators.run(generator, kind)]
        if len(jobs) * len(template.to_yaml()) > _MOST_BYTES:
            raise GapError(f"its Applications are larger than the limit of {_MOST_BYTES >> 20} MiB")
    trees = templates.fill([(template, one.parameters) for template, one in jobs])
    patch = item.at("spec", "templatePatch")
    patches = templates.render([(patch.get_str(default=""), one.parameters) for _, one in jobs])
    applications, problems, numbers = [], {}, count(1)
    names: set[str] = set()
    for tree, text, (_, generated) in zip(trees, patches, jobs, strict=True):
        made = _application(item, tree, text, patch)
        unknown = _restore_unknown(made, templates)
        if is_only_a_mark(text):
            generators.gaps.append("its templatePatch depends on parameters that are not known")
            unknown |= {("spec", key) for key in _set_by(patch)}
        if ("metadata", "name") in unknown:
            # Units are told apart by their names.
            made.name = f"{item.name}-{next(numbers)}"
        if error := next(_faults(made, unknown, names, item, is_go=templates.is_go), None):
            problems[error.results[0].problem] = error
            continue
        names.add(made.name)
        if unknown & {_DESTINATION, (*_DESTINATION, "name"), (*_DESTINATION, "server")}:
            is_here = generated.parameters.get("server") == IN_CLUSTER["server"]
            made.remove(*_DESTINATION, "server")
            made.set(*_DESTINATION, "name", value=IN_CLUSTER["name"] if is_here else unknown_destination(item))
        made.source = item.source
        applications.append(
            Resource(
                made,
                declaration.file,
                declaration.unit,
                made_from=declaration,
                parameter_files=generated.files,
                unknown=frozenset(unknown),
                lacks_values=declaration.lacks_values,
            )
        )
    gaps = "; ".join(dict.fromkeys(generators.gaps + templates.gaps))
    return Expansion(applications, [*problems.values(), *([GapError(gaps)] if gaps else [])])


def _template(application_set: KubeObject, own: View) -> View:
    """Return the set's template, with what a generator's `own` template sets."""
    template = application_set.at("spec", "template")
    if not own.keys():
        return template
    filled = KubeObject(own)
    for field in filled.walk()[::-1]:
        if field.field_path and isinstance(field.field_path[-1], str) and not field.get():
            field.remove()
    return KubeObject(merge_patch(template, filled))


def _application(application_set: KubeObject, tree: Any, text: str, patch: View) -> KubeObject:
    """Return an Application from its rendered template and its rendered patch, which `patch` has as written."""
    parts = tree if isinstance(tree, dict) else {}
    made = KubeObject({key: parts.get(key, {}) for key in ("metadata", "spec")})
    fields: Any = made
    if text.strip() and not is_only_a_mark(text):
        try:
            keys = (changes := first_document(text)).keys()
        except KrmError:
            raise KrmError("the rendered templatePatch is not a YAML map", patch) from None
        fields = merge_patch(made, changes) if keys else made
    result = KubeObject(
        {"apiVersion": application_set.api_version, "kind": "Application"}
        | {key: fields.at(key) if fields is made else fields.get(key, {}) for key in ("metadata", "spec")}
    )
    if made.has("spec", "project"):
        result.set("spec", "project", value=made.at("spec", "project"))
    if application_set.namespace:
        result.set("metadata", "namespace", value=application_set.at("metadata", "namespace"))
    return result


def _set_by(patch: View) -> list[str]:
    """Return the fields that say what is built and where, and that a patch which was not rendered may set."""
    return re.findall(r"\b(sources?|destination)\W?:", patch.get_str(default=""))


def _restore_unknown(made: KubeObject, templates: Templates) -> set[KeyPath]:
    """Write each unknown part as its template again, and return the fields that have one. Drop unknown keys."""
    if not made.may_contain("krmkit-unknown"):
        return set()
    unknown: set[KeyPath] = set()
    for field in made.walk()[::-1]:
        if field.field_path and is_marked(str(field.field_path[-1])):
            unknown.add(field.field_path[:-1])
            field.remove()
    texts = {leaf.path: templates.as_written(leaf.text) for leaf in made.leaves() if is_marked(leaf.text)}
    made.update(texts)
    return unknown | texts.keys()


def _faults(
    made: KubeObject, unknown: set[KeyPath], names: set[str], application_set: KubeObject, *, is_go: bool
) -> Iterator[KrmError]:
    """Yield the reasons for which Argo CD cannot use an Application."""

    def place(*path: str | int) -> View:
        field = application_set.at("spec", "template", *path)
        return field if field.has() else application_set.at("spec", "template")

    for leaf in made.leaves():
        if leaf.path in unknown or not _ESSENTIAL.fullmatch(".".join(map(str, leaf.path))):
            continue
        if NO_VALUE in leaf.text:
            problem = f"no generator gives a parameter of this field, so it becomes {NO_VALUE}"
            yield KrmError(problem, place(*leaf.path), advice="correct its name, or give it a default")
        elif not is_go and re.search(r"\{\{-?\s*\.|\{\{[^}]*\|", leaf.text):
            problem = "this is a Go template, which Argo CD leaves as it is without goTemplate"
            yield KrmError(problem, place(*leaf.path), advice="set `goTemplate: true` in the ApplicationSet")
        elif "{{" in leaf.text:
            problem = "no generator gives a parameter of this field, so its braces stay"
            yield KrmError(problem, place(*leaf.path), advice="correct its name")
    # Flux may yet fill in a variable.
    if not is_subdomain(made.name) and "${" not in made.name:
        problem = f"the name {made.name!r} is not a valid name for an Application"
        advice = "use lower-case letters, digits, '-' and '.', as the Normalized parameters do"
        yield KrmError(problem, place("metadata", "name"), advice=advice)
    if made.name in names:
        problem = f"two Applications get the name {made.name}, and Argo CD refuses both"
        yield KrmError(problem, place("metadata", "name"), advice="add a parameter that tells them apart")

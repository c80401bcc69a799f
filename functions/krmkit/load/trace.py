"""Traces a field of an applied object on through what its manager added: variables, patches and generators."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from krm_sdk import Document, KrmError, Location
from krmkit.kube.key_path import KeyPath

from .kustomize.fields import Built, Mirror, at_first, in_patch, is_for, parse_field, value_of
from .source_fields import ParsedFiles, SourceField
from .flux.substitution import BadExpression, expressions
from .planned_units import Applied

# In a Flux Kustomization, and in an Application.
_PATCHES = ("spec.patches.*", "spec.source.kustomize.patches.*", "spec.sources.*.kustomize.patches.*")


def relocate(applied: Applied, at: Location, files: ParsedFiles | None = None) -> Location:
    """A result's place on an object, with the file and line that the field's value comes from."""
    files = files or ParsedFiles()
    path: KeyPath = ()
    inner: KeyPath = ()
    with suppress(KrmError):
        path, inner = parse_field(applied.item, at.field)
        applied, path, inner = _through_variables(applied, path, inner)
    at = replace(at, file=applied.file, line=1, index=None)
    return at_first(at, source_fields(applied, path, files, loosely=True), inner, files)


def source_fields(
    applied: Applied, path: KeyPath, files: ParsedFiles, *, loosely: bool = False
) -> Iterator[SourceField]:
    """As `Built.fields`, for the object before its variables were filled in."""
    if applied.made_from:
        return _in_application_set(applied, applied.made_from, path, files, loosely)
    built = Built(applied.template or applied.item, applied.file, applied.unit.kustomizations if applied.unit else ())
    return built.fields(path, files, _managers_patches(applied, path, files), loosely=loosely)


def _managers_patches(applied: Applied, path: KeyPath, files: ParsedFiles) -> Iterator[Mirror]:
    built, declaration = applied.template or applied.item, applied.unit.declared_by if applied.unit else None
    if declaration is None or not path:
        return
    for entry in reversed([entry for field in _PATCHES for entry in declaration.item.find(field)]):
        if is_for(entry, built) and entry.has("patch"):
            carried = (*entry.field_path, "patch")
            for field in source_fields(declaration, carried, files):
                yield from in_patch(field.carried_by(declaration.item, carried).inside(), entry, built, path, files)


def _in_application_set(
    applied: Applied, maker: Applied, path: KeyPath, files: ParsedFiles, loosely: bool
) -> Iterator[SourceField]:
    wanted, written = applied.item.at(*path), maker.item.at("spec", "template", *path)
    fields = [written]
    if value_of(written) != value_of(wanted):
        for file in applied.parameter_files:
            leaves = (leaf for document in files.documents(file)[:1] for leaf in document.leaves())
            yield from (SourceField(file, 0, (leaf.path,)) for leaf in leaves if leaf.text == value_of(wanted))
        elements = [leaf for leaf in maker.item.leaves("spec", "generators") if leaf.text == value_of(wanted)]
        fields = [maker.item.at(*leaf.path) for leaf in elements] + fields * loosely
    for field in fields:
        for source in source_fields(maker, field.field_path, files, loosely=loosely):
            yield source.carried_by(maker.item, field.field_path)


def _through_variables(applied: Applied, path: KeyPath, inner: KeyPath) -> tuple[Applied, KeyPath, KeyPath]:
    """The definition of the variable that gives a field its value, or else the field itself."""
    variables = applied.unit.variables if applied.unit else None
    if applied.template is None or variables is None:
        return applied, path, inner
    written = path
    while written and value_of(applied.template.at(*written)) is None:
        written = written[:-1]
    field = applied.template.at(*written)
    if field.is_map() or (written != path and field.is_list()):
        return applied, path, inner
    text = " ".join(leaf.text for leaf in field.leaves() if len(leaf.path) <= 1)
    if inner:
        line = Document.parse(applied.item.get_str(*path, default=""), source="-").at(*inner)
        count = len(line.leaves()) + 1 if line.is_list() else int(line.has() and not line.is_map())
        text = "\n".join(text.split("\n")[(line.location.line or 1) - 1 :][:count])
    with suppress(BadExpression):
        for expression in expressions(text):
            if (variable := variables.defined.get(expression.name)) and variable.value:
                # A variable's own definition cannot lead back to it, unless its unit substitutes in it.
                is_own = variable.holder.unit is applied.unit
                return (
                    (variable.holder, variable.path, ())
                    if is_own
                    else _through_variables(variable.holder, variable.path, ())
                )
    return applied, path, inner

"""Traces a field of a built object to its file and line, through builds, patches, generators and variables."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from msgspec.structs import replace

from krm_sdk import Document, KrmError, Location
from krmkit.kube.key_path import KeyPath
from krmkit.model.resource import Resource, Unit

from .kustomize.fields import Built, Mirror, in_manifest, in_patch, is_for, names_before, value_of
from .source_fields import ParsedFiles, SourceField

# Where a Flux Kustomization, and an Application, add to what kustomize does.
_ADDITIONS = ("spec", "spec.source.kustomize", "spec.sources.*.kustomize")


def trace(resource: Resource, at: Location, files: ParsedFiles) -> Location:
    """Return a place in an object, with the file and line that the field's value comes from."""
    path, inner = (at.paths[depth] if depth < len(at.paths) else () for depth in (0, 1))
    if at.line and at.file == resource.file and not (at.kind or path):
        # A line of a values file, which has been traced already.
        return at
    is_in_place = True
    with suppress(KrmError):
        holder, path, inner = _through_variables(resource, path, inner, at.inner_line)
        resource, is_in_place = holder, holder is resource
    at = replace(at, file=resource.file, line=1, index=None)
    if resource.chart:
        with suppress(KrmError):
            return _in_chart(resource, path, at, files)
    with suppress(KrmError):
        for field in source_fields(resource, path, files, loosely=True):
            at = replace(at, file=field.file, line=field.line(files))
            if at.inner_line and is_in_place:
                return replace(at, line=field.line_within(at.inner_line, files))
            return replace(at, line=field.inside().at(*inner).line(files)) if inner else at
    return at


def _in_chart(resource: Resource, path: KeyPath, at: Location, files: ParsedFiles) -> Location:
    """Return the place of a rendered field: in a patch, in the values, in its template, or where its chart is named."""
    from .charts.tracing import is_made_in_a_loop, line_in_template, values_behind

    built, declaration = _built(resource, files)._replace(file=""), resource.unit and resource.unit.declared_by
    for field in built.fields(path, files, _managers_patches(resource, built, path, files)):
        if resource.item.has(*path):
            return replace(at, file=field.file, line=field.line(files))
    # One of many objects that a template makes in a loop is best known by the value that names it.
    named_by = ("metadata", "name") if not path and is_made_in_a_loop(resource, files) else path
    places = [(holder, view.location) for holder, view in values_behind(resource, named_by, files)]
    if declaration and declaration.file == resource.file:
        places.append((declaration, declaration.item.location))
    for holder, place in places[:1]:
        # A field within a document that a value holds whole.
        is_whole = len(place.paths) == 1 and value_of(holder.item.at(*place.paths[0])) == value_of(
            resource.item.at(*path)
        )
        found = trace(holder, replace(place, paths=place.paths + at.paths[1:]) if is_whole else place, files)
        return replace(at, file=found.file, line=found.line)
    return replace(at, line=line_in_template(resource, path, files))


def trace_among(
    resource: Resource, names: Sequence[str], kustomizations: list[str], at: Location, files: ParsedFiles
) -> Location:
    """Trace a place in an object that comes from one of these files. If none has it, return the place as it is."""
    resource = replace(resource, unit=Unit(name="", folder="", kustomizations=kustomizations))
    built = _built(resource, files)
    for file in [resource.file] if resource.file in names else names:
        if any(in_manifest(built._replace(file=file), files, by_name_only=True)):
            return trace(replace(resource, file=file), at, files)
    return at


def source_fields(
    resource: Resource, path: KeyPath, files: ParsedFiles, *, loosely: bool = False
) -> Iterator[SourceField]:
    """Yield the fields of source files that may give an object's field its text, the likeliest first."""
    if resource.made_from:
        return _in_set(resource, resource.made_from, path, files, loosely)
    built = _built(resource, files)
    fields = built.fields(path, files, _managers_patches(resource, built, path, files), loosely=loosely)
    return chain(fields, _in_values(resource, path, files)) if resource.chart else fields


def _in_values(resource: Resource, path: KeyPath, files: ParsedFiles) -> Iterator[SourceField]:
    """Yield the values that are a rendered field's whole text."""
    from .charts.tracing import values_behind

    for holder, view in values_behind(resource, path, files):
        outer, *inner = view.location.paths or [()]
        for field in source_fields(holder, outer, files) if value_of(view) == value_of(resource.item.at(*path)) else ():
            field = field.carried_by(holder.item, outer)
            yield field.inside().at(*inner[0]) if inner else field


def _built(resource: Resource, files: ParsedFiles) -> Built:
    item, unit = resource.template or resource.item, resource.unit
    kustomizations = unit.kustomizations if unit else []
    renamers = (
        [one for path in _ADDITIONS for one in unit.declared_by.item.find(path)] if unit and unit.declared_by else []
    )
    renamers += [document for file in kustomizations for document in files.documents(file)[:1]]
    return Built(item, resource.file, kustomizations, names_before(item, renamers))


def _managers_patches(resource: Resource, built: Built, path: KeyPath, files: ParsedFiles) -> Iterator[Mirror]:
    declaration = resource.unit.declared_by if resource.unit else None
    if declaration is None or not path:
        return
    for entry in reversed([entry for field in _ADDITIONS for entry in declaration.item.find(f"{field}.patches.*")]):
        if is_for(entry, built) and entry.has("patch"):
            carried = (*entry.field_path, "patch")
            for field in source_fields(declaration, carried, files):
                yield from in_patch(field.carried_by(declaration.item, carried).inside(), entry, built, path, files)


def _in_set(
    resource: Resource, maker: Resource, path: KeyPath, files: ParsedFiles, loosely: bool
) -> Iterator[SourceField]:
    wanted, template = resource.item.at(*path), maker.item.at(*resource.made_at)
    written = template.at(*path) if template.is_map() else template
    fields = [written]
    if value_of(written) != value_of(wanted):
        for file in resource.parameter_files:
            leaves = (leaf for document in files.documents(file)[:1] for leaf in document.leaves())
            yield from (SourceField(file, 0, (leaf.path,)) for leaf in leaves if leaf.text == value_of(wanted))
        leaves = (leaf for field in ("generators", "inputs") for leaf in maker.item.leaves("spec", field))
        elements = [leaf for leaf in leaves if leaf.text == value_of(wanted)]
        fields = [maker.item.at(*leaf.path) for leaf in elements] + fields * loosely
    for field in fields:
        for source in source_fields(maker, field.field_path, files, loosely=loosely):
            yield source.carried_by(maker.item, field.field_path)


def _through_variables(
    resource: Resource, path: KeyPath, inner: KeyPath, inner_line: int | None = None
) -> tuple[Resource, KeyPath, KeyPath]:
    """Return the definition of the variable that gives a field its value, or else the field itself."""
    variables = resource.unit.variables if resource.unit else None
    if resource.template is None or variables is None:
        return resource, path, inner
    written = path
    while written and value_of(resource.template.at(*written)) is None:
        written = written[:-1]
    field = resource.template.at(*written)
    if field.is_map() or (written != path and field.is_list()):
        return resource, path, inner
    text = " ".join(leaf.text for leaf in field.leaves() if len(leaf.path) <= 1)
    if inner_line:
        text = "".join(text.split("\n")[inner_line - 1 : inner_line])
    elif inner:
        line = Document.parse(resource.item.get_str(*path, default=""), source="-").at(*inner)
        count = len(line.leaves()) + 1 if line.is_list() else int(line.has() and not line.is_map())
        text = "\n".join(text.split("\n")[(line.location.line or 1) - 1 :][:count])
    from .flux.substitution import BadExpression, expressions

    with suppress(BadExpression):
        for expression in expressions(text):
            if (variable := variables.defined.get(expression.name)) and variable.value:
                # A variable's own definition cannot lead back to it, unless its unit substitutes in it.
                is_own = variable.holder.unit is resource.unit
                return (
                    (variable.holder, variable.path, ())
                    if is_own
                    else _through_variables(variable.holder, variable.path, ())
                )
    return resource, path, inner

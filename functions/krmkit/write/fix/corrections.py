"""Turns what a step changed in a built object into edits of the files that it comes from."""

import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from krm_sdk import KrmError, View
from krmkit.kube.key_path import KeyPath
from krmkit.kube.scalars import as_text
from krmkit.load.flux.substitution import BadExpression, expressions, substitute
from krmkit.load.source_fields import ParsedFiles, SourceField
from krmkit.load.trace import source_fields
from krmkit.model.resource import Resource, Variables


class Correction(NamedTuple):
    """A field's old and new value. Either is None if the field is absent."""

    path: KeyPath
    old: Any
    new: Any


class Edit(NamedTuple):
    place: SourceField
    # None removes the field.
    value: Any
    # The name of the variable that it redefines, if any.
    variable: str = ""

    def apply(self, files: ParsedFiles) -> None:
        field, (*above, last) = self.place.view(files), self.place.paths[-1]
        if self.value is None:
            field.remove()
        elif isinstance(last, int) and not field.has():
            self.place._replace(paths=(*self.place.paths[:-1], tuple(above))).view(files).append(value=self.value)
        else:
            field.set(value=self.place.prefix + as_text(self.value) if self.place.prefix else self.value)


def changes_between(old: Any, new: Any, path: KeyPath = ()) -> Iterator[Correction]:
    """Yield the smallest fields in which two values differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from changes_between(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) <= len(new):
        for index, entry in enumerate(new):
            yield from changes_between(old[index] if index < len(old) else None, entry, (*path, index))
    elif old != new or type(old) is not type(new):
        yield Correction(path, old, new)


def ways_to_write(resource: Resource, change: Correction, files: ParsedFiles) -> list[list[Edit]]:
    """Return, for each text that must change, the edits that may do it, the likeliest first."""
    variables = resource.unit.variables if resource.unit else None
    literal, assigned = change.new, dict[str, str]()
    if resource.template is not None and variables is not None and change.old is not None:
        try:
            written = resource.template.get(change.path)
            if written != change.old:
                literal = _unfill(written, change, variables, assigned)
        except (KrmError, BadExpression):
            return [[]]
    needs = []
    if literal != _written(resource).get(change.path):
        needs.append([Edit(place, literal) for place in source_fields(resource, change.path, files)])
    for name, value in assigned.items():
        assert variables is not None
        holder, path = variables.defined[name].holder, variables.defined[name].path
        if holder.item.kind == "Secret" and path[0] == "data":
            return [[]]
        for edits in ways_to_write(holder, Correction(path, holder.item.get(path), value), files):
            needs.append([Edit(edit.place.carried_by(holder.item, path), edit.value, name) for edit in edits])
    return needs


def unset_variable(resource: Resource, change: Correction) -> str | None:
    """Return the variable that is the field's whole value, if nothing defines it and it has no default."""
    variables = resource.unit.variables if resource.unit else None
    with suppress(KrmError):
        found = re.fullmatch(r"\$\{(\w+)\}", str(_written(resource).get(change.path)))
        if found and not (variables and found[1] in variables.defined):
            return found[1]
    return None


def _written(resource: Resource) -> View:
    return resource.template or resource.item


def _unfill(written: object, change: Correction, variables: Variables, assigned: dict[str, str]) -> str:
    """Return the text, with its variables, that gives the new value once they have the values in `assigned`."""
    if not isinstance(written, str) or isinstance(change.old, dict | list) or isinstance(change.new, dict | list):
        raise KrmError("a variable gives more than this field")
    # A value holds no line break, so the lines correspond.
    templates, old, new = (text.split("\n") for text in (written, as_text(change.old), as_text(change.new)))
    lines = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        block = templates[start:end] if kind == "equal" else new[new_start:new_end]
        for template, was in zip(templates[start:end], old[start:end], strict=True):
            if kind != "equal" and template != was:
                solved = ((n, _solve(template, line, variables, assigned)) for n, line in enumerate(block))
                number, line = next(((n, line) for n, line in solved if line is not None), (0, None))
                if line is None:
                    raise KrmError("no value of the variable gives this")
                block[number] = line
        lines += block
    return "\n".join(lines)


def _solve(template: str, line: str, variables: Variables, assigned: dict[str, str]) -> str | None:
    """Return one line with its variables, and put their values into `assigned`, so that it comes out as `line`."""
    found = list(expressions(template))
    values = [substitute(template[part.start : part.end], variables.value_of) for part in found]
    ends = [0, *(part.end for part in found)]
    between = [template[start : part.start] for start, part in zip(ends, found, strict=False)] + [template[ends[-1] :]]
    # JSON gains a comma where a key is added below.
    groups = (f"{re.escape(text)}({re.escape(value)}|.*?)" for text, value in zip(between, values, strict=False))
    match = re.fullmatch("".join(groups) + re.escape(between[-1]) + "(,?)", line)
    if match is None:
        # The change is beside the variables.
        for part, value in zip(found, values, strict=True):
            if not value or value not in line:
                return None
            line = line.replace(value, template[part.start : part.end], 1)
        return line
    pieces = []
    for part, value, wanted in zip(found, values, match.groups(), strict=False):
        text, wanted = template[part.start : part.end], wanted if wanted == value else wanted.strip("\"'")
        variable = variables.defined.get(part.name)
        if wanted == value:
            pass
        elif variable and variable.value and (not part.operator or part.has_default):
            assigned[part.name] = wanted
        elif part.has_default and variables.value_of(part.name) == "":
            text = f"${{{part.name}{part.operator}{wanted}}}"
        else:
            return None
        pieces.append(text)
    return "".join(text + piece for text, piece in zip(between, [*pieces, match.groups()[-1]], strict=True))

"""Describes the public surface as plain data, and finds what a later surface has lost."""

import functools
import importlib
import inspect
import json

SDK_MODULES = ("krm_sdk", "krm_sdk.testing")
OPERATORS = {"__getitem__", "__setitem__", "__delitem__", "__contains__"}


def arguments(function):
    """The arguments as a signature spells them, with `=` after an optional one: `self, *path, default=`."""
    bare = [
        given.replace(annotation=given.empty, default=given.empty if given.default is given.empty else ...)
        for given in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(bare)).replace("=Ellipsis", "=")


def sdk_surface():
    """Each exported name and public member, with its arguments or with what it is."""
    surface = {}
    for module in map(importlib.import_module, SDK_MODULES):
        for name in module.__all__:
            exported = getattr(module, name)
            path = f"{module.__name__}.{name}"
            if inspect.isclass(exported):
                surface[path] = arguments(exported)
                surface |= {f"{path}.{member}": shape for member, shape in _members(exported)}
            else:
                surface[path] = arguments(exported) if inspect.isfunction(exported) else "attribute"
    return surface


def _members(cls):
    ours = {name for base in cls.__mro__ if base.__module__.startswith("krm_sdk") for name in vars(base)}
    for name in sorted(name for name in ours if not name.startswith("_") or name in OPERATORS):
        member = inspect.getattr_static(cls, name)
        if isinstance(member, classmethod | staticmethod):
            yield name, "static " + arguments(getattr(cls, name))
        elif inspect.isfunction(member):
            yield name, arguments(member)
        elif isinstance(member, functools.cached_property) or getattr(member, "fset", None):
            yield name, "settable attribute"
        else:
            # Of the other descriptors, only a plain slot can be set.
            is_slot = inspect.ismemberdescriptor(member) and not hasattr(cls, "__struct_fields__")
            yield name, "settable attribute" if is_slot else "attribute"


def accepts_the_same_calls(old, new):
    """Whether all that worked with the shape `old`, as `sdk_surface` gives it, works with `new`."""
    if "(" not in old or "(" not in new:
        return new in (old, f"settable {old}")
    if old.startswith("static") != new.startswith("static"):
        return False
    (old_places, old_names, old_required), (new_places, new_names, new_required) = _parse(old), _parse(new)
    # A new place before `*rest` would take one of its values.
    places = new_places if "*" in old_places else new_places[: len(old_places)]
    return places == old_places and old_names <= new_names and new_required <= old_required


def _parse(shape):
    """What can be given by position, in order; what can be given by name; and what must be given."""
    words = [word for word in shape[shape.index("(") + 1 : -1].split(", ") if word]
    places, names, required = [], set(), set()
    by_name, by_place = "/" not in words, True
    for word in words:
        name = word.rstrip("=")
        if word == "/":
            by_name = True
        elif word.startswith("**"):
            names.add("**")
        elif word.startswith("*"):
            places += ["*"] if word != "*" else []
            by_place = False
        else:
            places += [name] if by_place else []
            names |= {name} if by_name else set()
            required |= {name} if name == word else set()
    return places, names, required


def config_surface(catalog):
    """Each config field of the published schemas, with the types and values that it takes."""
    steps = json.loads((catalog / "schema.json").read_text())
    policy = json.loads((catalog / "decrypt-sops/policy.schema.json").read_text())
    kinds = {name: schema for name, schema in steps["definitions"].items() if "spec" in schema.get("properties", {})}
    surface = {}
    for kind, schema in {**kinds, "SopsPolicy": policy}.items():
        for path, fact in _facts(kind, schema):
            surface.setdefault(path, set()).add(fact)
    return {path: sorted(facts) for path, facts in surface.items()}


def _facts(path, schema):
    for choice in schema.get("anyOf", ()):
        yield from _facts(path, choice)
    if "enum" in schema:
        yield from ((path, f"={value}") for value in schema["enum"])
    elif "anyOf" not in schema:
        yield path, schema.get("type", "any")
    for name, field in schema.get("properties", {}).items():
        yield from _facts(f"{path}.{name}", field)
    yield from ((f"{path}.{name}", "required") for name in schema.get("required", ()))
    for key, suffix in (("items", "[]"), ("additionalProperties", "{}")):
        if isinstance(schema.get(key), dict):
            yield from _facts(path + suffix, schema[key])


def config_breaks(old, new):
    """The fields that are gone, take less than they did, or must now be given."""
    for path, facts in old.items():
        takes = new.get(path, [])
        for fact in set(facts) - {"required", *takes}:
            if "any" not in takes and not (fact.startswith("=") and "string" in takes):
                yield f"{path} does not take {fact}"
    for path, facts in new.items():
        parent = path.rpartition(".")[0]
        was_a_map = bool({"object", "any"} & set(old.get(parent, ())))
        if "required" in facts and was_a_map and "required" not in old.get(path, ()):
            yield f"{path} is required"

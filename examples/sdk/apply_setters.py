#!/usr/bin/env python
import re

from krm_sdk import Config, Document, KrmError, ResourceList, View, config_kind, main

MARK = "kpt-set:"
SETTER = re.compile(r"\$\{([^}]*)\}")


@config_kind("ApplySetters", group="fn.kpt.dev", top_level=True, data_field="setters")
class ApplySetters(Config, frozen=True):
    setters: dict[str, str] = {}


def apply_setters(resources: ResourceList, config: ApplySetters) -> None:
    """Fill each field that has a comment such as `# kpt-set: ${image}:${tag}` with the setters' values."""
    for item in resources.items:
        # Backwards, since setting a list replaces the fields in it.
        for field in reversed(item.walk()) if item.may_contain(MARK) else ():
            comment = field.line_comment()
            pattern = comment.removeprefix(MARK).strip()
            # A map in a list shares its first line, and so its comment, with its first field.
            if comment.startswith(MARK) and not field.is_map() and config.setters.keys() & SETTER.findall(pattern):
                with resources.collecting():
                    (set_list if field.is_list() else set_scalar)(field, pattern, config.setters)


def set_scalar(field: View, pattern: str, setters: dict[str, str]) -> None:
    values = current_values(pattern, field.get_text() or "") | setters
    if missing := [name for name in SETTER.findall(pattern) if name not in values]:
        raise KrmError(f"cannot tell {', '.join(missing)} from the current value; give it as a setter", field)
    field.set_text(text=SETTER.sub(lambda found: values[found[1]], pattern))


def set_list(field: View, pattern: str, setters: dict[str, str]) -> None:
    setter = SETTER.fullmatch(pattern)
    if setter is None:
        raise KrmError("a list takes one setter and nothing else, as in ${name}", field)
    items = Document.parse(setters[setter[1]].strip() or "[]")
    if not items.is_list():
        raise KrmError(f"the setter {setter[1]} must be a list, such as [a, b]", field)
    field.set(value=items.each())


def current_values(pattern: str, text: str) -> dict[str, str]:
    """What each setter stands for in the field's text, if the pattern tells them apart."""
    parts = SETTER.split(pattern)
    found = re.fullmatch("(.*)".join(map(re.escape, parts[::2])), text)
    return dict(zip(parts[1::2], found.groups(), strict=True)) if found and all(parts[2:-1:2]) else {}


if __name__ == "__main__":
    main(apply_setters, config=ApplySetters)

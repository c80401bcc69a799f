"""Finds wrong ranges in one object, down to the line of an embedded file, and words the target that would fix each."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from krm_sdk import KrmError, KubeObject, Location, View
from krmkit.definitions import is_definition
from krmkit.definitions.ranges import CIDR
from krmkit.encoded import searchable
from krmkit.kube.key_path import KeyPath
from krmkit.model.finding import Finding

from .changes import is_secret
from .editable import OPT_OUT_HINT
from .injection import Injection
from .known_settings import Setting
from .network import Purpose, covers, joined, network_in, usual_spelling

# What may stand between a setting's name and a range: in YAML, JSON, a flag, a variable or a JSON patch.
_BETWEEN = r"""(?:[\s"'\\:=,\[\]{}-]|value\b){1,400}?"""


class _Field(NamedTuple):
    """A string of the object, decoded and with its comments blanked, or a key that holds a range."""

    path: KeyPath
    text: str
    is_key: bool = False


class _Wrong(NamedTuple):
    purpose: Purpose
    # The setting that holds it. Empty for a range that was replaced elsewhere.
    setting: str = ""


def wrong_ranges(
    item: KubeObject,
    settings: dict[str, Setting],
    replaced: dict[str, Purpose],
    injection: Injection,
    *,
    offers_target: bool,
) -> Iterator[Finding]:
    fields = list(_fields(item))
    in_settings = _wrong_settings(item, fields, settings, injection)
    for number, field in enumerate(fields):
        held = re.findall(CIDR, field.text) if replaced else []
        wrong = {text: _Wrong(purpose) for text in held if (purpose := replaced.get(usual_spelling(text)))}
        wrong |= in_settings.get(number, {})
        for place, text, at in _places(item, field, wrong) if wrong else ():
            # What a target writes is deliberate.
            path = field.path if place is None else place.field_path
            if not any((item, path[:depth]) in injection.written for depth in range(len(path) + 1)):
                yield _finding(item, place if offers_target else None, text, at, wrong, injection)


def _fields(item: KubeObject) -> Iterator[_Field]:
    texts = {leaf.path: leaf.text for leaf in item.leaves()}
    has_merges = any("<<" in path for path in texts)
    for view in item.walk():
        path = view.field_path
        if path[0] in ("status", "sops") or (key := str(path[-1])).endswith("last-applied-configuration"):
            continue
        if "/" in key and re.search(CIDR, key):
            yield _Field(path, key, is_key=True)
        if text := (view.get_text() if has_merges and not (view.is_map() or view.is_list()) else texts.get(path)):
            text = searchable(text) if item.kind == "Secret" and path[0] == "data" else text
            # Some JSON writers escape every slash.
            text = re.sub(r"\\/(?=[0-9])", "/", text)
            yield _Field(path, re.sub(r'("(?:[^"\\\n]|\\.)*+")|(?<!\S)#.*', r"\1", text) if "\n" in text else text)


def _wrong_settings(
    item: KubeObject, fields: list[_Field], settings: dict[str, Setting], injection: Injection
) -> dict[int, dict[str, _Wrong]]:
    """Return the known settings that hold a wrong range, by the number of their field.

    The object is read as one text of keys and values, so that every syntax looks alike.
    """
    whole, starts = _as_one_text(fields) if settings else ("", [])
    stated = []
    for name in settings:
        pattern = r"\b[^/]{0,300}?\b".join(map(re.escape, name.split()))
        for found in re.finditer(rf"(?:(?<![\w-])|(?<=--)){pattern}(?![\w-])((?:{_BETWEEN}{CIDR})+)", whole):
            for cidr in re.compile(CIDR).finditer(whole, *found.span(1)):
                number, is_flag = bisect_right(starts, cidr.start()) - 1, whole.endswith("--", 0, found.start())
                is_seen_to = _is_read(item, fields[number].path, name, settings[name], injection) and not is_flag
                if not is_seen_to and (network := network_in(cidr[0])):
                    stated.append((number, name, cidr[0], network))
    families = {cidr.family for ranges in injection.network.stated.values() for cidr in ranges}
    # Charts have a default for the family that is switched off.
    if any(network.version in families for *_, network in stated):
        stated = [entry for entry in stated if entry[-1].version in families]
    wrong: dict[int, dict[str, _Wrong]] = {}
    for number, name, text, network in stated:
        setting = settings[name]
        ours = [cidr.network for cidr in injection.network.stated[setting.purpose]]
        if ours and not any(covers(own, network) or (setting.may_be_wider and covers(network, own)) for own in ours):
            wrong.setdefault(number, {})[text] = _Wrong(setting.purpose, f"{setting.addon}'s {name.split()[-1]}")
    return wrong


def _is_read(item: KubeObject, path: KeyPath, name: str, setting: Setting, injection: Injection) -> bool:
    """Return whether an addon's module has read this setting. In Helm values, a name with dashes is a flag's."""
    if path[0] == name and not item.kind and is_definition(item):
        # A k3s or RKE2 server's own setting was read with its drop-ins, which may overrule it.
        return True
    holders = injection.claimed_values.get(item, ())
    is_in_values = any(held[: len(path)] == path[: len(held)] for _, held in holders)
    # Beside an addon's values, another key with its settings is for another cluster's release.
    is_in_values |= item.kind in ("ConfigMap", "Secret") and any(addon == setting.addon for addon, _ in holders)
    return setting.has_module and (item in injection.claimed or (is_in_values and "-" not in name))


def _as_one_text(fields: list[_Field]) -> tuple[str, list[int]]:
    parts, starts, length = [], [], 0
    above: KeyPath = ()
    for path, text, is_key in fields:
        shared = next((depth for depth, key in enumerate(path) if above[depth : depth + 1] != (key,)), len(path))
        keys = path[shared : len(path) - is_key]
        parts.append("".join(f"{key} " for key in keys if isinstance(key, str)) + text + "\n")
        starts.append(length)
        above, length = path, length + len(parts[-1])
    return "".join(parts), starts


def _places(item: KubeObject, field: _Field, wrong: dict[str, _Wrong]) -> Iterator[tuple[View | None, str, Location]]:
    """Yield each line with a wrong range: the field that a target could set, if any, the text, and its place."""

    def is_wrong(text: str) -> bool:
        return not wrong.keys().isdisjoint(re.findall(CIDR, text))

    outer = item.at(*field.path)
    if field.is_key:
        yield None, field.text, outer.location
        return
    lines = [(number, line) for number, line in enumerate(field.text.split("\n"), 1) if is_wrong(line)]
    inner = [] if is_secret(item) else [view for view in _embedded_scalars(outer) if is_wrong(view.get_text() or "")]
    if not inner and "\n" not in field.text:
        yield outer, field.text, outer.location
    elif inner and len(lines) in (1, len(inner)) and not any("\n" in (view.get_text() or "") for view in inner):
        for number, view in enumerate(inner):
            yield view, view.get_text() or "", _at_line(outer, view.location, lines[number % len(lines)][0])
    else:
        for number, line in lines:
            at = msgspec.structs.replace(outer.location, field=f"{outer.location.field} (its line {number})")
            yield None, line, _at_line(outer, at, number)


def _embedded_scalars(field: View) -> list[View]:
    """Return the scalars of the JSON or YAML document that a field holds, if it holds one."""
    if "\n" not in (text := field.get_text() or "") and not text.startswith(("{", "[")):
        return []
    try:
        document = field.embedded()
        return [document.at(*leaf.path) for leaf in document.leaves() if leaf.path]
    except KrmError:
        return []


def _at_line(outer: View, at: Location, number: int) -> Location:
    """Return the place of an embedded line, which has its own line in the file only in a literal block."""
    line = at.line + number if at.line and outer.style() == "literal" else at.line
    return msgspec.structs.replace(at, line=line, inner_line=number)


def _finding(
    item: KubeObject, place: View | None, text: str, at: Location, wrong: dict[str, _Wrong], injection: Injection
) -> Finding:
    found = {cidr: wrong[cidr] for cidr in re.findall(CIDR, text) if cidr in wrong}
    old, (purpose, setting) = max(found.items(), key=lambda entry: bool(entry[1].setting))
    ours = joined(injection.network.stated[purpose])
    if setting:
        holds = "another range" if is_secret(item) else old
        problem = f"this looks like {setting}, and holds {holds}, but the cluster's {purpose[:-1]} range is {ours}"
    else:
        holds = f"the old {purpose[:-1]} range" + ("" if is_secret(item) else f" {old}")
        problem = f"this still holds {holds}, which was replaced by {ours}"
    facts = {cidr: _fact(cidr, entry.purpose, injection) for cidr, entry in found.items()}
    target = _target(item, place, text, facts) if place else None
    fix = f"add the target {target}" if target else "correct it"
    advice = f"{fix}, or if it is meant, {OPT_OUT_HINT}" if item.kind else fix
    return Finding(problem=problem, advice=advice, at=at, rule=f"networks/{'stray' if setting else 'replaced'}-range")


def _fact(old: str, purpose: Purpose, injection: Injection) -> str:
    family = 6 if ":" in old else 4
    has_one = [cidr.family for cidr in injection.network.stated[purpose]].count(family) == 1
    return f"{purpose}.ipv{family}" if has_one else f"{purpose}.primary"


def _target(item: KubeObject, place: View, text: str, facts: dict[str, str]) -> str | None:
    """Return the target that would fix a field, as flow YAML. None if it would quote a secret, or select nothing."""
    if not (item.kind and item.name) or (is_secret(item) and text not in facts):
        return None
    select = {"kind": item.kind, "name": item.name} | ({"namespace": item.namespace} if item.namespace else {})
    template = re.sub(CIDR, lambda cidr: f"{{cluster.{facts[cidr[0]]}}}" if cidr[0] in facts else cidr[0], text)
    what = f"value: {facts[text]}" if text in facts else f"template: {_quoted(template)}"
    selector = ", ".join(f"{key}: {_quoted(value)}" for key, value in select.items())
    return f"{{select: {{{selector}}}, fieldPath: {_quoted(_field_path(item, place.field_path))}, {what}}}"


def _field_path(item: KubeObject, path: KeyPath) -> str:
    """Return a target's fieldPath. A list's entry goes by its name, if it has one and is not inside a string."""
    segments = []
    place: View | None = item
    for key in path:
        place = place.at(key) if place and (place.is_map() or place.is_list()) else None
        name = place.get("name") if place and isinstance(key, int) and place.is_map() else None
        if isinstance(name, str) and re.fullmatch(r"[\w-]+", name):
            segments.append(f"[name={name}]")
        else:
            segments.append(f"[{key}]" if "." in str(key) else str(key))
    return ".".join(segments)


def _quoted(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z][\w.-]*", text) and text.lower() not in ("true", "false", "null")
    return text if is_plain else json.dumps(text)

"""Finds the values that a chart makes up anew on each render, by rendering it twice."""

import re
from collections.abc import Callable, Iterable

from krm_sdk import KubeObject
from krmkit.kube.key_path import KeyPath

from ..builds import Build, Options

_ACTION = re.compile(rb"\{\{[^{}]*+\}\}")
_VARYING = re.compile(rb"(?<![\w.$])(?:rand[A-Z]\w*|gen[A-Z]\w*|uuidv4|htpasswd|bcrypt|shuffle|encryptAES|now)\b")
_STRING_OR_NOW = re.compile(rb'"(?:[^"\\]|\\.)*+"?|(?<![\w.$])(now)\b')
# Every part of the date and of the time changes.
_LATER = b'(dateModify "9625h1m1s" now)'


def may_vary(texts: Iterable[bytes]) -> bool:
    """Return whether a template among these texts calls a function that gives another value each time."""
    return any(_VARYING.search(b" ".join(_ACTION.findall(text))) for text in texts)


def with_later_clock(template: bytes) -> bytes:
    def later(action: re.Match[bytes]) -> bytes:
        return _STRING_OR_NOW.sub(lambda found: _LATER if found[1] else found[0], action[0])

    return _ACTION.sub(later, template) if b"now" in template else template


def built_with_made_up(build: Callable[[Options], Build], options: Options) -> Build:
    """Return a build with `made_up` filled in."""
    first = build(options)
    if first.may_vary:
        others = build(options._replace(has_later_clock=True)).objects
        # An object whose name is made up is paired with the next such one of its kind and template.
        known = {item.identity for item in first.objects}
        same = {other.identity: other for other in others}
        renamed = [other for other in others if other.identity not in known]
        for item in (item for item in first.objects if item in first.charts):
            alike = (one for one in renamed if (one.kind, one.source) == (item.kind, item.source))
            other = same.get(item.identity) or next(alike, None)
            renamed = [one for one in renamed if one is not other]
            first.made_up[item] = _differences(item, other or KubeObject({}))
    return first


def _differences(item: KubeObject, other: KubeObject) -> frozenset[KeyPath]:
    if item.to_yaml() == other.to_yaml():
        return frozenset()
    again = {(leaf.path, leaf.text) for leaf in other.leaves()}
    return frozenset(leaf.path for leaf in item.leaves() if (leaf.path, leaf.text) not in again)

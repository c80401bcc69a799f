"""Label selectors, as objects write them and as `kubectl -l` takes them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from krm_sdk import KrmError, Location, View

from .names import is_subdomain

_NAME = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_TERM = r"""(?xs)
    \s*+(?:!\s*+(?P<absent>[^\s,=!()<>]++)
    |(?P<key>[^\s,=!()<>]++)(?:\s*+(?P<sign>==|!=|=|<|>)\s*+(?P<value>[^\s,=!()<>]*+)
                              |\s++(?P<word>in|notin)\s*+\((?P<values>[^()]*+)\))?
    )\s*+(?:,(?=.)|\Z)"""
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", "<": "Lt", ">": "Gt"}


class Requirement(NamedTuple):
    key: str
    # In, NotIn, Exists, DoesNotExist, or for a number, Gt or Lt.
    operator: str
    values: tuple[str, ...] = ()

    def holds(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        if self.operator in ("Gt", "Lt"):
            if value is None or not _is_number(value):
                return False
            return int(value) > int(self.values[0]) if self.operator == "Gt" else int(value) < int(self.values[0])
        found = value in self.values if self.operator.endswith("In") else value is not None
        return found == (self.operator in ("In", "Exists"))


class LabelMatcher(NamedTuple):
    """A label selector. With no requirement, it matches everything."""

    requirements: tuple[Requirement, ...]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(term.holds(labels) for term in self.requirements)


def read_selector(selector: View) -> LabelMatcher:
    """Read a selector with `matchLabels` and `matchExpressions`."""
    found = list(read_label_map(selector.at("matchLabels")).requirements)
    for term in selector.each("matchExpressions"):
        operator = term.get_str("operator", default="")
        if operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
            raise KrmError("expected In, NotIn, Exists or DoesNotExist", term.at("operator"))
        values = [value.text for value in term.leaves("values")] if term.get_list("values") else []
        found.append(requirement(term.get_str("key", default=""), operator, values, term))
    return LabelMatcher(tuple(found))


def read_label_map(labels: View) -> LabelMatcher:
    """Read a selector that is a plain map of labels, as a Service's is."""
    values = {key: labels.get_text(key) or "" for key in labels.keys()}
    return LabelMatcher(tuple(requirement(key, "In", [value], labels.at(key)) for key, value in values.items()))


def parse_selector(text: str, at: View | Location) -> LabelMatcher:
    """Parse a selector in the syntax of `kubectl -l`, such as `env=prod,provider in (aws, gcp),!canary`."""
    found, position = [], 0
    while text.strip() and position < len(text):
        if (term := re.compile(_TERM).match(text, position)) is None:
            raise KrmError(
                f"{text!r} is not a label selector", at, advice="write one such as env=prod,zone in (a, b),!canary"
            )
        if operator := term["sign"] or term["word"]:
            values = (term["value"],) if term["sign"] else tuple(map(str.strip, term["values"].split(",")))
            if operator in ("<", ">") and not _is_number(values[0]):
                raise KrmError(f"{term['key']}{operator} needs a whole number after it", at)
            found.append(requirement(term["key"], _OPERATORS[operator], values, at))
        else:
            found.append(
                requirement(term["key"] or term["absent"], "Exists" if term["key"] else "DoesNotExist", (), at)
            )
        position = term.end()
    return LabelMatcher(tuple(found))


def is_label_key(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    return bool(name) and is_label_value(name) and (not slash or is_subdomain(prefix))


def is_label_value(value: str) -> bool:
    return re.fullmatch(f"({_NAME})?", value, re.ASCII) is not None


def requirement(key: str, operator: str, values: Sequence[str], at: View | Location) -> Requirement:
    """Return one term of a selector. A malformed one is an error: under NotIn it would match everything."""
    if bool(values) == operator.endswith(("Exists", "Exist")):
        raise KrmError(f"{operator} {'takes no values' if values else 'needs at least one value'}", at)
    fix = "use up to 63 letters, digits, '-', '_' and '.'"
    if not is_label_key(key):
        raise KrmError(f"{key!a} cannot be a label's key", at, advice=f"{fix}, after any DNS prefix")
    for value in values:
        if not is_label_value(value):
            raise KrmError(f"{value!a} cannot be a label's value, so no object has it", at, advice=fix)
    return Requirement(key, operator, tuple(values))


def _is_number(text: str) -> bool:
    return re.fullmatch("[0-9]{1,18}", text) is not None

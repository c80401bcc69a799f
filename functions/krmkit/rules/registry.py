"""Finds the rules by their files. A topic is imported when it is first asked for."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module

import msgspec

from krm_sdk import Severity
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding
from krmkit.model.gap import Gap

TOPICS = ("build", "wiring", "schema", "networks", "secrets", "access", "coverage")

Found = Iterable[Finding | Gap]


class Rule(msgspec.Struct, frozen=True):
    """One check. Its function's docstring is its manual page."""

    id: str
    severity: Severity
    check: Callable[[Cluster], Found]
    # Whether the other rules of its topic rest on it. It runs first, and its error stops them.
    is_premise: bool
    # Whether it also judges an object that has the topic's `skip` annotation.
    overrides_skip: bool

    @property
    def page(self) -> str:
        from inspect import getdoc

        return getdoc(self.check) or ""

    @property
    def summary(self) -> str:
        return self.page.partition("\n")[0]


def rule(
    id: str, *, severity: Severity, is_premise: bool = False, overrides_skip: bool = False
) -> Callable[[Callable[[Cluster], Found]], Rule]:
    """Make a function the rule `TOPIC/some-name`. It must be named `some_name`, in `rules/TOPIC/some_name.py`."""
    return lambda check: Rule(id, severity, check, is_premise, overrides_skip or is_premise)


@cache
def rule_ids(topic: str) -> list[str]:
    """Return the ids of a topic's rules, without importing them."""
    folder = os.path.join(os.path.dirname(__file__), topic)
    files = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [f"{topic}/{file[:-3].replace('_', '-')}" for file in files if file.endswith(".py") and file[0] != "_"]


@cache
def rule_named(id: str) -> Rule:
    topic, _, name = id.replace("-", "_").partition("/")
    found: Rule = getattr(import_module(f"{__package__}.{topic}.{name}"), name)
    return found


def select_rules(selectors: Iterable[str]) -> list[Rule]:
    """Return the rules of these ids and topics, with the premises first."""
    ids = (id for selector in selectors for id in ([selector] if "/" in selector else rule_ids(selector)))
    return sorted(map(rule_named, ids), key=lambda rule: not rule.is_premise)


def unknown_rule(id: str) -> tuple[str, str] | None:
    """Return the problem and the advice for a text that is neither a rule's id nor a topic."""
    from difflib import get_close_matches

    known = [*TOPICS, *(one for topic in TOPICS for one in rule_ids(topic))]
    if id in known:
        return None
    same_name = [one for one in known if one.partition("/")[2] == id.rpartition("/")[2] != ""]
    nearest = same_name or get_close_matches(id.lower(), known, 1, 0)
    if not id:
        return "this names no rule", "add a rule's id or a topic; `krmkit explain` lists them"
    return f"there is no rule {id}", f"did you mean {nearest[0]}? `krmkit explain` lists them all"

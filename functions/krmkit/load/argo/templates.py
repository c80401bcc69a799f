"""Fills an ApplicationSet's parameters into texts, in either dialect, and marks what depends on unknown ones."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from krm_sdk import KrmError, KubeObject, View
from krmkit.model.gap import GapError

from .go_templates import ACTION, INVALID, TemplateError, is_closed, prints, run_templates, without_strings
from .parameters import OTHERS, UNKNOWN, Parameters, flat_value, is_unknown, normalized

_MOST_RUNS = 50
_TAG = re.compile(r"(?s)\{\{(.*?)(\}\}|\Z)")
# Stands for an action whose value is not known. It is a plain word, so that a patch with it is still YAML.
_MARK = re.compile(r"krmkit-unknown-(\d+)-")
_CHAIN = re.compile(r"(?<![\w)$.])(\$?(?:\.[^\W\d]\w*)+|\$(?!\w)|\.(?!\w))")
_INDEX = re.compile(r'\bindex\s+(\$?[.\w]*)((?:\s+"[^"\\]*")+)')
_CHANCE = re.compile(r"(?<![\w.$])(?:now|ago|uuidv4|shuffle|bcrypt|htpasswd|encryptAES|(?:rand|gen)[A-Z]\w*)\b")
# What needs no Helm: a field or its index, through a few pipes.
_SIMPLE = re.compile(r'\s*(?:((?:\.[^\W\d]\w*)+)|index\s+((?:\.[^\W\d]\w*)+)\s+(\d+|"[^"\\|]*"))\s*((?:\|[^|]+)*)')
_PIPES: dict[str, Callable[[str], str]] = {
    "normalize": normalized,
    "lower": str.lower,
    "upper": str.upper,
    "quote": '"{}"'.format,
    "toString": str,
}


class Templates:
    """The template engine of one ApplicationSet. `spend` is told the size of each result."""

    def __init__(self, application_set: KubeObject, spend: Callable[[int], None]) -> None:
        self._spec = spec = application_set.at("spec")
        self.is_go = spec.get_bool("goTemplate", default=False)
        self._is_strict = spec.get_list("goTemplateOptions")[-1:] == ["missingkey=error"]
        self._spend = spend
        self._runs = 0
        self._marked: dict[str, int] = {}
        # Why Helm did not render some texts.
        self.gaps: list[str] = []

    def render(self, jobs: Sequence[tuple[str, Parameters]]) -> list[str]:
        """Return each text with its parameters filled in, and a mark for each part that is not known."""
        results = [self._without_helm(text, given) if given and "{{" in text else text for text, given in jobs]
        waiting = {number: jobs[number] for number, result in enumerate(results) if result is None}
        rendered = dict(zip(waiting, self._with_helm(list(waiting.values())), strict=True))
        texts = [rendered[number] if result is None else result for number, result in enumerate(results)]
        self._spend(sum(map(len, rendered.values())))
        return texts

    def fill(self, jobs: Sequence[tuple[View, Parameters]]) -> list[Any]:
        """Return each tree with every string and key rendered by itself. What has no template stays a view."""
        opened = {id(tree): _opened(tree) for tree, _ in jobs}
        texts = {key: list(_templates_in(tree)) for key, tree in opened.items()}
        results = iter(self.render([(text, given) for tree, given in jobs for text in texts[id(tree)]]))
        return [_replaced(opened[id(tree)], {text: next(results) for text in texts[id(tree)]}) for tree, _ in jobs]

    def can_render(self, text: str, parameters: Parameters) -> bool:
        """Return whether a text needs no parameters but these."""
        if not (self.is_go and is_closed(text)):
            return True
        paths = (path for action in ACTION.finditer(text) for path in _paths(action[2]))
        return all(_lookup(parameters, path) is not None or is_unknown(parameters, path) for path in paths)

    def as_written(self, text: str) -> str:
        """Return a result with each mark replaced by the action that it stands for."""
        actions = list(self._marked)
        return _MARK.sub(lambda mark: actions[int(mark[1])] if int(mark[1]) < len(actions) else mark[0], text)

    def _mark(self, action: str) -> str:
        return f"krmkit-unknown-{self._marked.setdefault(action, len(self._marked))}-"

    def _without_helm(self, text: str, parameters: Parameters) -> str | None:
        """Return a text's result, or None if it takes a Go template engine."""

        def value(action: re.Match[str]) -> str:
            if not self.is_go:
                found = flat_value(parameters, action[1].strip()) if action[1].strip() and action[2] else None
            elif not (action[1] == "{{" and action[3] == "}}" and prints(action[2])):
                raise LookupError
            elif _is_unknown(action[2], parameters):
                found = UNKNOWN
            elif (found := _simple_value(action[2], parameters)) is None:
                raise LookupError
            result = self._mark(action[0]) if found is UNKNOWN else found if isinstance(found, str) else action[0]
            self._spend(len(result))
            return result

        if not self.is_go:
            return _TAG.sub(value, text)
        if not is_closed(text):
            raise KrmError(INVALID, self._place_of(text))
        if any(not prints(one[2]) and _is_unknown(one[2], parameters) for one in ACTION.finditer(text)):
            return self._mark(text)
        try:
            return ACTION.sub(value, text)
        except LookupError:
            return None

    def _with_helm(self, jobs: list[tuple[str, Parameters]]) -> list[str]:
        def marked(text: str, given: Parameters) -> str:
            def action(one: re.Match[str]) -> str:
                return f'{one[1]}"{self._mark(one[0])}"{one[3]}' if _is_unknown(one[2], given) else one[0]

            return ACTION.sub(action, text)

        if not jobs:
            return []
        data = {id(given): _known(given) for _, given in jobs}
        prepared = [(marked(text, given), data[id(given)]) for text, given in jobs]
        try:
            self._runs += 1
            if self._runs > _MOST_RUNS:
                raise GapError(f"its Go templates take more than {_MOST_RUNS} runs of Helm")
            return run_templates(prepared, is_strict=self._is_strict)
        except GapError as error:
            self.gaps.append(error.results[0].message)
            return [self._mark(text) for text, _ in jobs]
        except TemplateError as error:
            written = next(text for (text, _), (sent, _) in zip(jobs, prepared, strict=True) if sent == error.text)
            raise KrmError(error.results[0].problem, self._place_of(written)) from None

    def _place_of(self, text: str) -> View:
        leaves = (leaf for leaf in self._spec.leaves() if text in (leaf.text, *leaf.path))
        return next((self._spec.at(*leaf.path) for leaf in leaves), self._spec)


def is_marked(text: str) -> bool:
    """Return whether a result has a part that is not known."""
    return _MARK.search(text) is not None


def is_only_a_mark(text: str) -> bool:
    return _MARK.fullmatch(text) is not None


def _paths(body: str) -> Iterator[list[str]]:
    """Yield the path of each parameter that an action reads. An empty one stands for all of them."""
    for index in _INDEX.finditer(body):
        if _CHAIN.fullmatch(index[1]):
            yield re.findall(r"\w+", index[1]) + re.findall(r'"([^"]*)"', index[2])
    for chain in _CHAIN.findall(without_strings(_INDEX.sub("", body))):
        yield re.findall(r"\w+", chain)


def _is_unknown(body: str, parameters: Parameters) -> bool:
    return bool(_CHANCE.search(without_strings(body))) or any(is_unknown(parameters, path) for path in _paths(body))


def _lookup(value: Any, path: Sequence[str]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _simple_value(body: str, parameters: Parameters) -> str | None:
    if not (parts := _SIMPLE.fullmatch(body)):
        return None
    value = _lookup(parameters, (parts[1] or parts[2]).split(".")[1:])
    if (index := parts[3] or "").isdecimal():
        value = value[int(index)] if isinstance(value, list) and int(index) < len(value) else None
    elif index:
        value = _lookup(value, [index[1:-1]])
    for pipe in map(str.strip, parts[4].split("|")[1:]):
        # Go would quote or change the case of other characters in its own way.
        if not (isinstance(value, str) and re.fullmatch(r"[ !#-\[\]-~]*", value)):
            return None
        default = re.fullmatch(r'default\s+"([^"\\]*)"', pipe)
        value = (value or default[1]) if default else _PIPES[pipe](value) if pipe in _PIPES else None
    return value if isinstance(value, str) else None


def _known(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _known(inner) for key, inner in value.items() if key != OTHERS}
    return list(map(_known, value)) if isinstance(value, list) else None if value is UNKNOWN else value


def _opened(view: View) -> Any:
    """Return a tree as maps and lists down to each string that has a template, and as views elsewhere."""
    if view.is_map():
        return {key: _opened(view.at(key)) for key in view.keys()}
    if view.is_list():
        return list(map(_opened, view.each()))
    return text if "{{" in (text := view.get_text() or "") else view


def _templates_in(tree: Any) -> Iterator[str]:
    if isinstance(tree, dict | list):
        for part in (*tree, *tree.values()) if isinstance(tree, dict) else tree:
            yield from _templates_in(part)
    elif isinstance(tree, str) and "{{" in tree:
        yield tree


def _replaced(tree: Any, results: dict[str, str]) -> Any:
    if isinstance(tree, dict):
        return {results.get(key, key): _replaced(value, results) for key, value in tree.items()}
    if isinstance(tree, list):
        return [_replaced(item, results) for item in tree]
    return results[tree] if isinstance(tree, str) else tree

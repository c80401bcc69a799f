"""Runs Argo CD's Go templates through Helm's `tpl`, rewritten where the two programs differ."""

import base64
import os
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from krm_sdk import KrmError
from krmkit.model.gap import GapError

from ..charts.staging import helm_environment
from ..programs import run_program
from ..stage import Stage

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|`[^`]*+`|'(?:[^'\\\n]|\\.)*+')"""
# An action's opening, its body and its end. Neither a string nor a comment ends it.
_ACTION = rf"(\{{\{{(?:-\s)?)(/\*.*?\*/|(?!/\*)(?:{_STRING}|[^\"`'{{])*?)((?:\s-)?\}}\}})"
ACTION = re.compile(_ACTION, re.DOTALL)
_CLOSED = re.compile(rf"(?:[^{{]|\{{(?!\{{)|(?>{_ACTION}))*+", re.DOTALL)
INVALID = "this is not a valid Go template"
_WORD = re.compile(
    rf"{_STRING}|(?P<labels>\bindex(?=\s+\$?\.(?:metadata\.\w+|values)\s))|(?P<slug>\bslugify\b(?:\s+(?:\d+|true|false)\b)*)"
    r"|(?<![\w)$.])(?:(?P<start>\$\w*|(?=\.))(?P<fields>(?:\.[^\W\d]\w*)+)|(?P<function>[^\W\d]\w*))"
)
_NO_OUTPUT = re.compile(
    r"\s*(?:/\*|(?:if|else|end|range|with|define|template|block|break|continue)\b|\$\w*\s*(?:,|:?=))"
)
# The functions that Helm has and Argo CD has not.
_HELMS_OWN = re.compile(r"include|tpl|required|lookup|getHostByName|(?:to|from|mustTo)Toml|fromJsonArray|toYamlPretty")
NO_VALUE = "<no value>"
# Helm removes NO_VALUE from what it renders.
_NIL = "\ue000"
_NORMALIZED = 'regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-."'
_HELPERS = (
    f'{{{{ define "normalize" }}}}{{{{ {_NORMALIZED} }}}}{{{{ end }}}}'
    '{{ define "dashes" }}{{ regexReplaceAll "[-.]+" . "-" | trimAll "-" }}{{ end }}'
)


class TemplateError(KrmError):
    """A template that Argo CD cannot render. `text` is the template."""

    text = ""


def is_closed(text: str) -> bool:
    """Return whether every action of a text ends. ACTION takes linear time only on such a text."""
    return _CLOSED.fullmatch(text) is not None


def prints(body: str) -> bool:
    """Return whether an action prints its value, as opposed to steering the template or setting a variable."""
    return not _NO_OUTPUT.match(body)


def without_strings(body: str) -> str:
    return re.sub(rf"(?s)^/\*.*|{_STRING}", '""', body)


def run_templates(jobs: Sequence[tuple[str, Any]], *, is_strict: bool) -> list[str]:
    """Render each text with its data, in one run of Helm. `is_strict` stands for `missingkey=error`.

    Raises TemplateError where Argo CD would fail, and GapError where Helm is missing or cannot tell.
    """
    texts = list(dict.fromkeys(text for text, _ in jobs))
    data = {id(value): value for _, value in jobs}
    numbers = {key: number for number, key in enumerate(data)}
    uses: dict[str, list[int]] = {text: [] for text in texts}
    for text, value in jobs:
        uses[text].append(numbers[id(value)])
    helpers = {"": _HELPERS}
    values = {"data": list(data.values()), "uses": list(uses.values())}
    values["texts"] = [_for_helm(text, helpers, is_strict=is_strict) for text in texts]
    files = {"Chart.yaml": "{apiVersion: v2, name: set, version: 1.0.0}", "templates/_all": "".join(helpers.values())}
    files["jobs.json"] = msgspec.json.encode(values).decode()
    # Each text has a line of its own, by which an error names it.
    files["templates/run.yaml"] = '{{ $jobs := .Files.Get "jobs.json" | fromJson }}results:' + "".join(
        f"\n{{{{ range index $jobs.uses {number} }}}} "
        f"={{{{ tpl (index $jobs.texts {number}) (index $jobs.data (int .)) | b64enc }}}}{{{{ end }}}}"
        for number in range(len(texts))
    )
    printed = iter(re.findall(rb" =(\S*)", _run_helm(files, texts)))
    results = {text: iter([base64.b64decode(next(printed)) for _ in uses[text]]) for text in texts}
    return [next(results[text]).decode(errors="replace").replace(_NIL, NO_VALUE) for text, _ in jobs]


def _run_helm(files: dict[str, str], texts: Sequence[str]) -> bytes:
    try:
        with Stage() as stage:
            for name, content in files.items():
                stage.write(os.path.join("/set", name), content.encode())
            finished = run_program(["helm", "template", stage.mirror("/set")], environment=helm_environment(stage))
    except KrmError as error:
        raise GapError(f"its Go templates were not evaluated: {error.results[0].message}") from None
    if finished.status == 0:
        return finished.output
    line = re.search(r"templates/run\.yaml:(\d+)", finished.errors)
    if line and (problem := _problem(finished.errors)):
        raise _failure(problem, texts[int(line[1]) - 2])
    raise GapError("Helm, which evaluates its Go templates, failed; it must be 3.14 or later")


def _problem(errors: str) -> str | None:
    """Return why Argo CD would fail, from Helm's error, which may quote values. None if only Helm would."""
    if missing := re.search(r"(?m)\): no parameter (\w+)$", errors):
        return f"no generator gives the parameter {missing[1]}, and goTemplateOptions has missingkey=error"
    if function := re.search(r'function "(\w+)" not defined', errors):
        return _no_function(function[1])
    if "cannot parse template" in errors:
        return INVALID
    if "error during tpl function execution" in errors or "execution error at" in errors:
        return "this Go template fails with the parameters that a generator gives it"
    return None


def _no_function(name: str) -> str:
    return f"Argo CD's Go templates have no function {name}, and a parameter's name starts with a dot"


def _failure(problem: str, text: str) -> TemplateError:
    error = TemplateError(problem)
    error.text = text
    return error


def _for_helm(text: str, helpers: dict[str, str], *, is_strict: bool) -> str:
    """Return a template with which Helm gives what Argo CD gives with this one. Add what it calls to `helpers`."""

    def word(found: re.Match[str]) -> str:
        if found["labels"]:
            # These are maps of strings in Argo CD, where a missing key gives an empty one.
            return "get"
        if name := found["slug"]:
            helpers[name := " ".join(name.split())] = _slugify(name)
            return f'include "{name}"'
        if found["function"] and _HELMS_OWN.fullmatch(found[0]):
            raise _failure(_no_function(found[0]), text)
        if not found["fields"]:
            return 'include "normalize"' if found[0] == "normalize" else found[0]
        # A variable may hold a version or a time, whose methods start with a capital.
        if found["start"][1:] and re.search(r"\.[A-Z]", found["fields"]):
            return found[0]
        value: str = found["start"] or "."
        for key in found["fields"].split(".")[1:]:
            if is_strict and not found["start"][1:]:
                value = f'(first (required "no parameter {key}" (or (values (pick {value} "{key}")) "")))'
            else:
                # Helm takes a field of a missing value only through brackets.
                value = f"({value}).{key}"
        return value

    def action(found: re.Match[str]) -> str:
        opening, body, end = found.groups()
        if body.lstrip().startswith("/*"):
            return found[0]
        if not prints(body):
            return opening + _WORD.sub(word, body) + end
        shown = f'{{{{ if kindIs "invalid" $_v }}}}{_NIL}{{{{ else }}}}{{{{ $_v }}}}{{{{ end {end}'
        return f"{opening} $_v := {_WORD.sub(word, body)} }}}}{shown}"

    return ACTION.sub(action, text)


def _slugify(call: str) -> str:
    """Return the helper for `slugify`, with its optional length and its switch for cutting between words."""
    length, is_smart = int(next(iter(re.findall(r"\d+", call)), 50)), "false" not in call
    cut = f'regexReplaceAll "^(.{{0,{length}}})(-.*)?$" . "${{1}}" | trunc {length}'
    steps = f'include "normalize" . | trunc {253 if is_smart else length} | include "dashes"'
    return f'{{{{ define "{call}" }}}}{{{{ with {steps} }}}}{{{{ {cut} }}}}{{{{ end }}}}{{{{ end }}}}'

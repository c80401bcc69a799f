"""Reads the patches and drop-ins of a cluster definition. One that cannot be read makes a fact unknown."""

import os
import re
from collections.abc import Mapping
from typing import Any

from krm_sdk import KrmError, KubeObject, Location, View, decode_text, parse_documents
from krmkit.model.gap import GapError
from krmkit.root import Root
from krmkit.sops import is_ciphertext

from .addresses import is_unrendered

# A line that a template or a variable fills with keys of its own, and not one that only steers the template.
_ANY_KEYS = r"(?m)^[ \t]*(\$\{|\{%-?\s*include|\{\{(?!-?\s*(if|else|end|range|with|/\*|\$\w+\s*:?=)))"


class UnreadPartError(GapError):
    """A patch or drop-in was not read. `why` is the cause alone."""

    why = ""


def unread(at: Location | View, why: str, fix: str = "write the setting in plain YAML") -> GapError:
    """Return the error for a part of a definition that could set the fact that is asked for."""
    error = UnreadPartError(f"this may change the cluster's networks, and was not read: {why}", at, advice=fix)
    error.why = why
    return error


def is_yaml_or_template(name: str) -> bool:
    return re.search(r"(?i)\.(ya?ml|json|patch)(\.(j2|jinja2?|tpl|tmpl|gotmpl|tftpl))?$", name) is not None


def is_template_file(path: str) -> bool:
    return re.search(r"(?i)\.ya?ml\.(j2|jinja2?|tpl|tmpl|gotmpl)$", path) is not None


def read_part(path: str, definition: KubeObject, at: Location) -> str:
    """Return the text of a file that belongs to the definition."""
    try:
        return decode_text(Root(os.path.dirname(definition.source) or os.curdir).read(path, at), source=path)
    except KrmError as error:
        raise unread(at, error.results[0].problem, error.results[0].advice or "make it readable") from None


def documents_in(text: str, source: str, word: str, at: Location, data: Mapping[str, Any] = {}) -> list[View]:
    """Return a part's documents. A text that cannot be parsed has none, unless it could set what `word` matches.

    Of a template, the literal parts are read, and the values that it takes from `data`.
    """
    literal = text
    if is_template_file(source):
        from .templates import literal_yaml

        literal = literal_yaml(text, data)
    try:
        documents: list[View] | None = list(parse_documents(literal, source=source))
    except KrmError:
        documents = None
    for document in documents or ():
        # sops puts a file that it does not parse under `data`.
        if is_ciphertext(document.get("data") if document.is_map() else document.get()):
            raise unread(at, "it is encrypted")
    if documents is not None and all(one.is_map() or one.is_list() or one.get() is None for one in documents):
        return documents
    code = re.sub(r"(?m)^[ \t]*#.*", "", text)
    if re.search(word, code) or re.search(_ANY_KEYS, code):
        raise unread(at, "it is a template" if is_unrendered(code) else "it is not valid YAML")
    return []

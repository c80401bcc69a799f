"""Edits to a Corefile, which is neither YAML nor JSON. Comments stay as they are."""

import re
from collections.abc import Callable


def edit_lines(text: str, edit: Callable[[str], str]) -> str:
    parts = (line.partition("#") for line in text.split("\n"))
    return "\n".join(edit(code) + mark + comment for code, mark, comment in parts)


def without_comments(text: str) -> str:
    return re.sub("#.*", "", text)


def is_reverse(zone: str) -> bool:
    return zone.removesuffix(".").endswith(("in-addr.arpa", "ip6.arpa")) or "/" in zone


def rename_domain(text: str, old: str, new: str) -> str:
    """Replace a domain wherever it is a name or ends one, as in `rewrite` rules and zones."""
    pattern = re.compile(rf"(?<![\w-]){re.escape(old)}(?=\.?(?![\w.-]))")
    return edit_lines(text, lambda code: pattern.sub(new, code))

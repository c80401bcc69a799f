"""Which values of a file sops encrypts, and the regular expressions that say so."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from krmkit.encoded import to_bytes

SELECTORS = (
    "unencrypted_suffix",
    "encrypted_suffix",
    "unencrypted_regex",
    "encrypted_regex",
    "unencrypted_comment_regex",
    "encrypted_comment_regex",
)


class Selector(NamedTuple):
    """One of SELECTORS, with its suffix or expression. The defaults are sops's."""

    name: str = "unencrypted_suffix"
    pattern: str = "_unencrypted"

    @property
    def reads_comments(self) -> bool:
        return "comment" in self.name

    def encrypts(self, texts: Iterable[str]) -> bool:
        """Return whether sops encrypts a value under these keys, or for a comment selector under these comments."""
        if self.name.endswith("suffix"):
            found = any(text.endswith(self.pattern) for text in texts)
        else:
            found = any(matches(self.pattern, text) for text in texts)
        return found != self.name.startswith("un")


def selectors_in(block: dict[str, Any]) -> list[Selector]:
    """Return the selectors that a `sops` block or a creation rule sets. sops allows one at most."""
    return [Selector(name, str(block[name])) for name in SELECTORS if block.get(name) not in (None, "")]


@lru_cache(maxsize=4096)
def matches(pattern: str, text: str) -> bool:
    """Search as Go does, in linear time. As in sops, an expression that does not compile matches nothing."""
    expression = compile_expression(pattern)
    return expression is not None and expression.search(to_bytes(text)) is not None


@lru_cache(maxsize=256)
def compile_expression(pattern: str) -> Any:
    """Return the compiled expression, or None if it is not valid RE2."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(to_bytes(pattern), options)
    except re2.error:
        return None

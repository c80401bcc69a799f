"""Reads the excuses and exclusions that a repository holds: in its config, and in comments."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from krm_sdk import KrmError, KubeObject, Location, decode_text, load_config
from krmkit.model.excuse import EXCLUDE, SKIP_ANNOTATIONS, SKIP_REASON, Excuse

from .checkout import Checkout
from .config import RepositorySpec

# Manifests, their templates, and the inputs of generators.
_HAS_COMMENTS = re.compile(r"\.(ya?ml|env|ini|tpl|tf|toml|properties|conf)(\.\w+)?$", re.IGNORECASE)
_COMMENT = re.compile(r"(?<!\S)#\s*krmkit:\s*ignore\b:?\s*([\w/-]*(?:\s*,\s*[\w/-]+)*)")
_SKIP = {
    topic: re.compile(rf"""^[^#]*{re.escape(key)}["']?\s*:\s*["']?(skip|ENC\[)""")
    for topic, key in SKIP_ANNOTATIONS.items()
}


def excuses_in_config(config: KubeObject | None) -> Iterator[Excuse]:
    if config is None:
        return
    spec = load_config(config, RepositorySpec)
    for glob, place in zip(spec.exclude, config.each("spec", "exclude"), strict=True):
        yield Excuse(rule=EXCLUDE, paths=(glob.lstrip("/"),), at=place.location)
    for one, place in zip(spec.ignore, config.each("spec", "ignore"), strict=True):
        paths = tuple(glob.lstrip("/") for glob in one.paths)
        yield Excuse(rule=one.rule, paths=paths, reason=one.reason, at=place.at("rule").location)


def excuses_in_files(checkout: Checkout) -> Iterator[Excuse]:
    """Yield each `# krmkit: ignore RULE`, and each `skip` annotation, which has SKIP_REASON and excuses no line."""
    # A file that is excluded may still be built.
    for path in checkout.files:
        with suppress(KrmError, UnicodeError):
            if _HAS_COMMENTS.search(path) and "krmkit" in (text := decode_text(checkout.read(path))):
                yield from _excuses_in(re.split(r"\r\n?|\n", text), os.path.normpath(path))


def _excuses_in(lines: list[str], path: str) -> Iterator[Excuse]:
    for number, line in enumerate(lines, 1):
        at = Location(file=path, line=number)
        if comment := _COMMENT.search(line):
            # Alone, it is for the next line that is no such comment.
            texts = ((other, _COMMENT.split(lines[other - 1])[0].strip()) for other in range(number, len(lines) + 1))
            target, text = next((one for one in texts if one[1] or not _COMMENT.search(lines[one[0] - 1])), (0, ""))
            for rule in comment[1].split(","):
                yield Excuse(rule=rule.strip(), line=target, line_text=text, at=at)
        for topic, pattern in _SKIP.items():
            if pattern.search(line):
                yield Excuse(rule=topic, reason=SKIP_REASON, line=0, at=at)

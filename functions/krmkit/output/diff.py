"""`render --diff`: what the steps changed, with no secret value."""

from difflib import unified_diff
from typing import Any

from krm_sdk import KubeObject
from krmkit.engine.outcome import Outcome
from krmkit.engine.redaction import hide_names
from krmkit.sops import CIPHERTEXT

_COLOURS = {"---": "1", "+++": "1", "@@": "36", "-": "31", "+": "32"}
_NAMING = {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}
_LAST_APPLIED = ("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
_ABSENT = object()

Pair = tuple[KubeObject | None, KubeObject | None]


def describe_changes(outcome: Outcome, *, colour: bool, prefix: str = "") -> str:
    lines = [line for before, after in _pairs(outcome) for line in _lines(before, after, prefix)]
    lines = [hide_names(line, outcome.secret_names) for line in lines]
    return "".join((_coloured(line) if colour else line) + "\n" for line in lines)


def _pairs(outcome: Outcome) -> list[Pair]:
    """Each printed object with the input that it was, then the inputs that are no longer printed."""
    sources = {item: source for source, item in outcome.working_copies.items() if not source.is_local_config}
    printed = set(outcome.printed)
    gone = [source for item, source in sources.items() if item not in printed]
    replaced = {source.identity: source for source in gone}
    pairs: list[Pair] = [(sources.get(item) or replaced.pop(item.identity, None), item) for item in outcome.printed]
    paired = {before for before, _ in pairs}
    return pairs + [(source, None) for source in gone if source not in paired]


def _lines(before: KubeObject | None, after: KubeObject | None, prefix: str) -> list[str]:
    old, new = ("" if item is None else item.to_yaml() for item in (before, after))
    if old == new:
        return []
    present = [item for item in (before, after) if item is not None]
    if any(item.sensitive or item.kind == "Secret" or item.may_contain(CIPHERTEXT) for item in present):
        old, new = _masked(before, after, "hidden"), _masked(after, before, "hidden, new")
    first, second = ("/dev/null" if item is None else f"{prefix}{item.location}" for item in (before, after))
    return [_printable(line) for line in unified_diff(_split(old), _split(new), first, second, lineterm="")]


def _split(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.split("\n")[:-1]]


def _masked(item: KubeObject | None, other: KubeObject | None, changed: str) -> str:
    """Rebuilt from values, since comments may be secret too. No hash or length: both help guessing."""
    if item is None:
        return ""

    def mask(value: Any, twin: Any, path: tuple[str | int, ...]) -> Any:
        if isinstance(value, dict):
            twins = twin if isinstance(twin, dict) else {}
            return {key: mask(each, twins.get(key, _ABSENT), (*path, key)) for key, each in value.items()}
        if isinstance(value, list):
            others = dict(enumerate(twin)) if isinstance(twin, list) else {}
            return [mask(each, others.get(index, _ABSENT), (*path, index)) for index, each in enumerate(value)]
        if isinstance(value, str) and CIPHERTEXT in value:
            return "(encrypted)"
        in_secret = item.kind == "Secret" and (path[0] in ("data", "stringData") or path == _LAST_APPLIED)
        # What a decrypted object shares with its encrypted source was never secret.
        if in_secret or (item.sensitive and value != twin and path not in _NAMING):
            return "(hidden)" if value == twin else f"({changed})"
        return value

    value = mask(item.get(), _ABSENT if other is None else other.get(), ())
    if "sops" in value:
        value["sops"] = "(encryption metadata)"
    return KubeObject(value).to_yaml()


def _printable(line: str) -> str:
    return line if line.isprintable() else "".join(c if c.isprintable() or c == "\t" else repr(c)[1:-1] for c in line)


def _coloured(line: str) -> str:
    code = next((code for start, code in _COLOURS.items() if line.startswith(start)), None)
    return line if code is None else f"\x1b[{code}m{line}\x1b[0m"

"""Shows what the steps changed, or what a render would change in its folder, with secrets masked."""

import os
from collections.abc import Iterable, Set

from krm_sdk import KrmError, KubeObject
from krmkit.kube.marks import generator_of
from krmkit.quoting import escaped, has_private_key
from krmkit.record import RECORD
from krmkit.redaction import hide_names
from krmkit.sops import CIPHERTEXT
from krmkit.steps.engine.outcome import Outcome
from krmkit.write.changes import FolderChanges
from krmkit.write.folder import FileChange

from .line_diff import hunks
from .masking import holds_secrets, masked
from .terminal import coloured

_COLOURS = {"---": "1", "+++": "1", "@@": "36", "-": "31", "+": "32"}

Pair = tuple[KubeObject | None, KubeObject | None]


def describe_changes(outcome: Outcome, *, colour: bool, prefix: str = "") -> str:
    """Return the diff of each object against its source, for `--diff`."""
    lines = []
    for pair in _pairs(outcome):
        if body := _object_hunks(*pair):
            first, second = ("/dev/null" if item is None else f"{prefix}{item.location}" for item in pair)
            lines += [f"--- {first}", f"+++ {second}", *body]
    return _shown(lines, outcome.secret_names, colour)


def describe_folder(changes: FolderChanges, folder: str, secret_names: Set[str], *, colour: bool) -> str:
    """Return the diff of each file against the output folder, for `--check`."""
    lines, hidden = [], set(secret_names)
    for change in sorted(changes.files, key=lambda change: change.name):
        if change.before or change.content is not None:
            path = os.path.join(folder, change.name)
            lines += [f"--- {path if change.before else '/dev/null'}", f"+++ {path if change.items else '/dev/null'}"]
            lines += _file_hunks(change, hidden) or ["@@ no value changes: only layout, comments, mode or record @@"]
    if not lines and changes.is_needed:
        path = os.path.join(folder, RECORD)
        lines = [f"--- {path}", f"+++ {path}", "@@ the record of the files is out of date @@"]
    return _shown(lines, hidden, colour)


def _file_hunks(change: FileChange, hidden: set[str]) -> list[str]:
    """Return a file's hunks. A file with a secret is compared object by object, without its comments."""
    try:
        old = change.before.objects(change.name) if change.before else []
        contents = (change.before.content if change.before else b"", change.content or b"")
        texts = [content.decode(errors="replace") for content in contents]
        if not any(map(holds_secrets, (*old, *change.items))) and not any(map(has_private_key, texts)):
            return list(hunks(*map(_split, texts)))
        twins = {item.identity: item for item in reversed(old)}
        pairs: list[Pair] = [(twins.pop(item.identity, None), item) for item in change.items]
        paired = {before for before, _ in pairs}
        for item in old:
            # A copy of the folder may have lost the mode that marks a file as decrypted.
            item.sensitive |= change.is_decrypted and not item.may_contain(CIPHERTEXT)
            if item not in paired:
                pairs.append((item, None))
                if item.sensitive and generator_of(item):
                    hidden.update(filter(None, (item.name, item.namespace)))
        return [line for pair in pairs for line in _object_hunks(*pair)]
    except KrmError:
        return ["@@ not shown: the file cannot be parsed, so secrets in it cannot be masked @@"]


def _shown(lines: Iterable[str], secret_names: Set[str], colour: bool) -> str:
    lines = ("\t".join(map(escaped, hide_names(line, secret_names).split("\t"))) for line in lines)
    return "".join((coloured_line(line) if colour else line) + "\n" for line in lines)


def _pairs(outcome: Outcome) -> list[Pair]:
    """Pair each printed object with its input, and then add the inputs that are no longer printed."""
    sources = {item: source for source, item in outcome.working_copies.items() if not source.is_local_config}
    printed = set(outcome.printed)
    gone = [source for item, source in sources.items() if item not in printed]
    replaced = {source.identity: source for source in gone}
    pairs: list[Pair] = [(sources.get(item) or replaced.pop(item.identity, None), item) for item in outcome.printed]
    paired = {before for before, _ in pairs}
    return pairs + [(source, None) for source in gone if source not in paired]


def _object_hunks(before: KubeObject | None, after: KubeObject | None) -> list[str]:
    old, new = ("" if item is None else item.to_yaml() for item in (before, after))
    if old == new:
        return []
    if any(item is not None and holds_secrets(item) for item in (before, after)):
        old, new = masked(before, after, is_new=False), masked(after, before, is_new=True)
    return list(hunks(_split(old), _split(new)))


def _split(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def coloured_line(line: str) -> str:
    return coloured(line, next((code for start, code in _COLOURS.items() if line.startswith(start)), ""))

"""Writes `render -o`: all of it or none, and never outside the folder."""

import contextlib
import os
import re
import signal
import stat
import sys
from types import TracebackType
from typing import Self

import msgspec

from krm_sdk import KrmError, KubeObject, Location, Results, dump_objects
from krmkit.engine.outcome import Outcome
from krmkit.record import RECORD, is_safe, record_of, recorded_clusters, recorded_files
from krmkit.sops import CIPHERTEXT

_STAGED = ".krmkit-staged-"


class Output:
    """Stages each file beside its target, and moves them all into place when the block ends well."""

    def __init__(self, inputs: dict[str, list[KubeObject]], *, plaintext: bool) -> None:
        self._inputs = inputs
        self._plaintext = plaintext
        self._moves: list[tuple[str, str]] = []
        self._stale: list[tuple[str, str]] = []
        self._made: list[str] = []
        self._folders: set[str] = set()

    def __enter__(self) -> Self:
        # A cancelled CI job gets SIGTERM, and should tidy up as Ctrl-C does.
        self._on_terminate = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        try:
            if error is None:
                self._commit()
        finally:
            for staged, _ in self._moves:
                with contextlib.suppress(OSError):
                    os.unlink(staged)
            for folder in reversed(self._made):
                with contextlib.suppress(OSError):
                    os.rmdir(folder)
            signal.signal(signal.SIGTERM, self._on_terminate)

    def stage(self, folder: str, outcome: Outcome, *, inside: str | None = None) -> None:
        """With `inside`, the folder is one cluster's in a fleet's."""
        root = os.path.realpath(folder)
        if inside and root != os.path.join(os.path.realpath(inside), os.path.basename(folder)):
            raise KrmError("this is a link in the output folder; remove it", Location(file=folder))
        problems = Results()
        files: dict[str, list[KubeObject]] = {}
        for item in outcome.printed:
            with problems.collecting():
                files.setdefault(_relative_path(item), []).append(item)
        earlier = recorded_files(root)
        contents = {name: _content(name, items) for name, items in files.items()}
        for name, items in files.items():
            with problems.collecting():
                self._check(root, name, items, outcome)
                target = os.path.join(root, name)
                if (
                    name not in earlier
                    and target not in self._inputs
                    and _existing(target) not in (None, contents[name])
                ):
                    raise KrmError(f"{target} exists, and krmkit did not write it; move it away", items[0])
                if clash := next((above for above in _folders_above(name) if above in files), None):
                    raise KrmError(f"{clash} would be both a file and the folder of {name}; rename one", items[0])
        problems.raise_if_failed()

        # An input that was rewritten in place is still the user's, so it is never recorded or removed.
        ours = [name for name in files if name in earlier or os.path.join(root, name) not in self._inputs]
        self._stale += [(root, name) for name in earlier if name not in files]
        for name, items in files.items():
            self._write(os.path.join(root, name), contents[name], secret=any(item.sensitive for item in items))
        self._write(os.path.join(root, RECORD), record_of(ours), secret=False)

    def stage_fleet(self, folder: str, clusters: list[str]) -> None:
        """Record the clusters' folders, and give up the files of those that are no longer defined."""
        root = os.path.realpath(folder)
        for gone in sorted(recorded_clusters(root).difference(clusters)):
            names = [*recorded_files(os.path.join(root, gone)), RECORD]
            self._stale += [(root, f"{gone}/{name}") for name in names]
        self._write(os.path.join(root, RECORD), record_of([f"{name}/" for name in clusters]), secret=False)

    def _check(self, root: str, name: str, items: list[KubeObject], outcome: Outcome) -> None:
        target = os.path.join(root, name)
        if os.path.realpath(target) != target:
            raise KrmError(f"{name} leads through a link in the output folder; remove the link", items[0])
        if os.path.lexists(target) and not os.path.isfile(target):
            raise KrmError(f"{target} is not a regular file; move it away", items[0])
        if secret := next((item for item in items if item.sensitive), None):
            if not self._plaintext:
                raise KrmError("-o would write decrypted data; pass --write-plaintext, or leave it encrypted", secret)
            if CIPHERTEXT.encode() in (_existing(target) or b""):
                raise KrmError(f"plaintext would replace the encrypted file {target}; write to another folder", secret)
        written = set(items)
        for original in self._inputs.get(target, ()):
            if outcome.working_copies.get(original) not in written:
                problem = f"writing {name} in place would lose this object, which is not printed"
                raise KrmError(f"{problem}; write to another folder, or give it a file of its own", original)

    def _write(self, target: str, data: bytes, *, secret: bool) -> None:
        before = _existing(target)
        mode = None if before is None else stat.S_IMODE(os.stat(target).st_mode)
        self._folders.add(folder := os.path.dirname(target))
        if before == data and (not secret or mode == 0o600):
            return
        try:
            self._make(folder)
            staged = os.path.join(folder, f"{_STAGED}{os.getpid()}-{os.urandom(4).hex()}")
            self._moves.append((staged, target))
            descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if secret else 0o666)
            with open(descriptor, "wb") as file:
                file.write(data)
                if mode is not None and not secret:
                    os.fchmod(descriptor, mode)
        except OSError as error:
            raise KrmError(f"cannot write: {error.strerror}; no file was changed", Location(file=target)) from None

    def _make(self, folder: str) -> None:
        if not os.path.isdir(folder):
            self._make(os.path.dirname(folder))
            os.makedirs(folder, exist_ok=True)
            self._made.append(folder)

    def _commit(self) -> None:
        # Stale files go before the record that names them, so that a kill in between forgets none.
        for root, name in self._stale:
            target = os.path.join(root, name)
            if os.path.realpath(target) == target and os.path.isfile(target) and target not in self._inputs:
                os.unlink(target)
                with contextlib.suppress(OSError):
                    for above in _folders_above(name):
                        if os.path.join(root, above) not in self._folders:
                            os.rmdir(os.path.join(root, above))
        folders = self._folders - set(self._made)
        for staged, target in self._moves:
            os.replace(staged, target)
        self._moves.clear()
        self._made.clear()
        for folder in folders:
            _sweep(folder)


def _sweep(folder: str) -> None:
    """Remove what a killed run had staged, but not what another shard is staging now."""
    for name in os.listdir(folder):
        if (staged := re.fullmatch(re.escape(_STAGED) + "([0-9]{1,9})-.*", name)) and not _is_running(int(staged[1])):
            with contextlib.suppress(OSError):
                os.unlink(os.path.join(folder, name))


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return process != os.getpid()


def _existing(target: str) -> bytes | None:
    try:
        with open(target, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _folders_above(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts) - 1, 0, -1)]


def _relative_path(item: KubeObject) -> str:
    if (given := item.path) is None:
        # kpt's rule for a new object.
        parts = [item.namespace, f"{item.kind.lower()}_{item.name}"]
        return "/".join(re.sub(r"^\.|[^\w.@+=-]", "_", part)[:240] for part in parts if part) + ".yaml"
    name = os.path.normpath(given)
    if not is_safe(name):
        raise KrmError(f"its path {given!r} is hidden or outside the output folder; use a plain relative path", item)
    return name


def as_stream(items: list[KubeObject]) -> str:
    """kubectl takes a stream that starts with a brace for JSON, in which `---` is an error."""
    text = dump_objects(items)
    return "---\n" + text if len(items) > 1 and re.match(r"\s*\{", text) else text


def _content(name: str, items: list[KubeObject]) -> bytes:
    text = as_stream(items)
    if name.lower().endswith(".json") and not re.match(r"\s*\{", text):
        values = [item.get() for item in items]
        whole = values[0] if len(values) == 1 else {"apiVersion": "v1", "kind": "List", "items": values}
        return msgspec.json.format(msgspec.json.encode(whole), indent=2) + b"\n"
    return text.encode()

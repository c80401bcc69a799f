"""Finds the parts of a folder that git knows of, but has not put on disk."""

import os
import re
from contextlib import suppress

from krm_sdk import KrmError
from krmkit.files import read_bytes
from krmkit.root import is_under


def unfetched_submodules(folder: str) -> list[str]:
    """Return the empty or missing submodules below the folder, relative to it."""
    real, found = os.path.realpath(folder), []
    # A submodule that is there may have submodules of its own.
    owners = [real]
    while not os.path.lexists(os.path.join(owners[-1], ".git")) and owners[-1] != os.path.dirname(owners[-1]):
        owners.append(os.path.dirname(owners[-1]))
    for owner in owners:
        for path in _submodules_of(owner):
            if is_under(path, real) and path not in owners:
                if os.path.isdir(path) and set(os.listdir(path)) - {".git"}:
                    owners.append(path)
                else:
                    found.append(os.path.relpath(path, real))
    return found


def _submodules_of(folder: str) -> list[str]:
    with suppress(KrmError):
        text = os.fsdecode(read_bytes(os.path.join(folder, ".gitmodules")))
        paths = re.findall(r'(?m)^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n\0]*[^"\s\0])', text)
        return [os.path.normpath(os.path.join(folder, path)) for path in paths]
    return []


def left_out_by_sparse_checkout(folder: str) -> list[str]:
    """Return the files below the folder that a sparse checkout leaves out. Without git, there are none."""
    import subprocess

    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-t", "-z"]
    try:
        listed = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
    except OSError:
        return []
    skipped = (os.path.join(folder, os.fsdecode(line[2:])) for line in listed.split(b"\0") if line.startswith(b"S "))
    return [path for path in skipped if not os.path.lexists(path)]

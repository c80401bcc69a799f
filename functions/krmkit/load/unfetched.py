"""Finds the parts of a folder that git knows of, but has not put on disk."""

import os
import re
from contextlib import suppress

from krm_sdk import KrmError
from krmkit.files import read_bytes


def is_unfetched_submodule(folder: str) -> bool:
    """Return whether the folder is empty, and the repository around it lists it as a submodule."""
    real = owner = os.path.realpath(folder)
    with suppress(OSError):
        if set(os.listdir(real)) <= {".git"}:
            while owner != (owner := os.path.dirname(owner)):
                if real in _submodules_of(owner):
                    return True
    return False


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

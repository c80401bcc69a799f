"""Writes corrections into the user's own files."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from itertools import product

from krm_sdk import KrmError
from krmkit.files import read_bytes

_CODECS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


def edited_bytes(file: str, unedited: str, edited: str) -> bytes:
    """The edited text in the file's own encoding. `unedited` is what writing it with no edit would give."""
    data = read_bytes(file)
    edited = edited if unedited.endswith("\n") else edited.removesuffix("\n").removesuffix("\r")
    for codec, mark in product(_CODECS, ("", "\ufeff")):
        if (mark + unedited).encode(codec) == data:
            return (mark + edited).encode(codec)
    raise KrmError(f"writing {file} would change more than the value")


def replace_files(contents: Mapping[str, bytes]) -> None:
    """All are staged before any is replaced, so that a full disk changes none."""
    staged: dict[str, str] = {}
    try:
        for file, data in contents.items():
            target = os.path.realpath(file)
            descriptor, name = tempfile.mkstemp(dir=os.path.dirname(target), prefix=".krmkit-staged-")
            staged[name] = target
            with open(descriptor, "wb") as copy:
                copy.write(data)
            shutil.copymode(target, name)
        for name in list(staged):
            os.replace(name, staged[name])
            del staged[name]
    finally:
        for name in staged:
            os.unlink(name)

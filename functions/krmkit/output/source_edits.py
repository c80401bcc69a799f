"""Writes corrections into the user's own files."""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping

from krm_sdk import KrmError, decode_text
from krmkit.files import read_bytes


def edited_bytes(file: str, unedited: str, edited: str) -> bytes:
    """The edited text in the file's own encoding. `unedited` is what writing it with no edit would give."""
    data = read_bytes(file)
    text = decode_text(data, source=file)
    if unedited != text:
        raise KrmError(f"writing {file} would change more than the value")
    edited = edited if text.endswith("\n") else edited.removesuffix("\n").removesuffix("\r")
    encoding = json.detect_encoding(data)
    # Python's codecs would write a byte-order mark in this machine's order.
    for codec in (encoding, f"{encoding}-le", f"{encoding}-be") if encoding in ("utf-16", "utf-32") else ():
        if ("\ufeff" + text).encode(codec) == data:
            return ("\ufeff" + edited).encode(codec)
    return edited.encode(encoding)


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

"""Reads users' files, within the limit on input."""

import os
import stat

from krm_sdk import KrmError, KubeObject, Location, parse_objects

MAX_INPUT_BYTES = 128 * 2**20
KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
STEPS_FILE = "krmkit.yaml"


def read_bytes(path: str, *, limit: int = MAX_INPUT_BYTES, at: Location | None = None) -> bytes:
    """Return a regular file's content. `at` is the setting that named the file."""
    try:
        # Opening a named pipe would wait for ever.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise KrmError(f"cannot read {path}: not a regular file", at)
            data = file.read(min(limit, os.fstat(file.fileno()).st_size) + 1)
    except (OSError, ValueError) as error:
        raise KrmError(f"cannot read {path}: {getattr(error, 'strerror', 'not a file name')}", at) from None
    if len(data) > limit:
        raise KrmError(f"{path} is larger than the limit of {limit >> 20} MiB", at)
    return data


def read_objects(path: str, at: Location | None = None) -> list[KubeObject]:
    return parse_objects(read_bytes(path, at=at), source=path)


def kustomization_in(folder: str) -> str | None:
    return next(filter(os.path.isfile, (os.path.join(folder, name) for name in KUSTOMIZATIONS)), None)

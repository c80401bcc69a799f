"""The list of files that a render wrote, which are the only ones that the next may replace or remove."""

import os

RECORD = ".krmkit-files"
_HEADER = "# Files that `krmkit render` wrote here, and removes once it no longer renders them. Format 1.\n"


def is_safe(name: str) -> bool:
    """Inside the folder, and no hidden file such as git's own."""
    return name.isprintable() and all(part and part[0] != "." for part in name.split("/"))


def _entries(folder: str) -> list[str]:
    path = os.path.join(folder, RECORD)
    if not os.path.isfile(path):
        return []
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read().splitlines()[1:]


def recorded_files(folder: str) -> set[str]:
    return set(filter(is_safe, _entries(folder)))


def recorded_clusters(folder: str) -> set[str]:
    """A fleet's record lists folders, each of which has a record of its own."""
    return {entry[:-1] for entry in _entries(folder) if entry.endswith("/") and is_safe(entry[:-1])}


def record_of(entries: list[str]) -> bytes:
    return (_HEADER + "".join(f"{entry}\n" for entry in sorted(entries))).encode()

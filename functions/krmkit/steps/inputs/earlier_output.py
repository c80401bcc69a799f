"""Reads the files that an earlier render wrote into a folder which is now rendered in place."""

import os
from collections.abc import Callable, Iterator, Set

from krm_sdk import KubeObject, Location, Results
from krmkit.files import read_bytes
from krmkit.kube.marks import generator_of
from krmkit.record import UNKNOWN, read_record


def earlier_files(
    folder: str,
    read: Callable[[str], list[KubeObject]],
    manifests: list[KubeObject],
    marks: Set[str],
    results: Results,
) -> Iterator[tuple[str, list[KubeObject], list[KubeObject]]]:
    """Yield recorded files: the name, the objects, and those that this render does not make again and takes as input.

    `manifests` are all the other inputs, and `marks` are the steps' marks.
    """
    record = read_record(folder)
    found = {}
    for name, versions in sorted(record.files.items()):
        path = os.path.join(folder, name)
        if not os.path.isfile(path) or os.path.realpath(path) != os.path.join(os.path.realpath(folder), name):
            continue
        with results.collecting():
            data = read_bytes(path)
            if not any(version.is_in_place and version.matches(data) for version in versions):
                found[name] = read(path)
    given = {item.identity for item in manifests} if found else set()
    # With no notes, only a file that nothing here could have made tells that the folder was rendered from elsewhere.
    is_from_elsewhere = any(
        objects and not any(generator_of(item) or item.identity in given or item.kind == "Secret" for item in objects)
        for objects in found.values()
    )
    for name, objects in found.items():
        versions = record.files[name]
        is_known = all(version.checksum != UNKNOWN for version in versions)
        was_in_place = any(version.is_in_place for version in versions) if is_known else not is_from_elsewhere
        inputs = [
            item
            for item in objects
            if item.identity not in given and not ((mark := generator_of(item)) and (was_in_place or mark in marks))
        ]
        for item in inputs:
            item.sensitive = any(version.is_decrypted for version in versions)
        if inputs and not is_known:
            problem = "an earlier render wrote this file, which is input from now on"
            results.warning(f"{problem}; delete it if its source is gone", Location(file=os.path.join(folder, name)))
        yield name, objects, inputs

"""Reads a file that may hold a cluster definition, and tells a definition's patches from definitions."""

import os
import re
from collections.abc import Sequence

from krm_sdk import KrmError, KubeObject, decode_text, parse_objects

from .kinds import kind_of
from .parts import is_template_file
from .readers import found_at
from .talos import MACHINE, NETWORK_CONFIG, TALHELPER
from .talos_tools import OMNI, TOPF, topf_folder
from .templates import literal_yaml


def parse_definition_file(data: bytes, path: str) -> list[KubeObject]:
    """Return a file's documents. A Talos config may be a template, of which the literal parts are read."""
    try:
        if not is_template_file(path):
            return parse_objects(data, source=path)
    except KrmError:
        if not is_talos_template(data):
            raise
    return parse_objects(literal_yaml(decode_text(data, source=path)), source=path)


def is_talos_template(data: bytes) -> bool:
    text = data.replace(b"\0", b"")
    return re.search(rb"(pod|service)Subnets:", text) is not None and re.search(rb"\{[{%]", text) is not None


def template_definitions(data: bytes, path: str) -> list[KubeObject]:
    """Return the documents of a template that is a Talos config with ranges, and none of any other."""
    if not re.search(rb"(pod|service)Subnets:", data.replace(b"\0", b"")):
        return []
    try:
        items = parse_definition_file(data, path)
        return items if any(kind_of(item) in (MACHINE, NETWORK_CONFIG) for item in items) else []
    except KrmError:
        return []


def is_talos_config(data: bytes) -> bool:
    """Return whether a text is worded like a Talos config with ranges."""
    text = data.replace(b"\0", b"")
    return all(re.search(words, text) for words in (rb"(pod|service)Subnets:", rb"(?m)^cluster:|KubeNetworkConfig"))


def patches_among(items: Sequence[KubeObject]) -> set[KubeObject]:
    """Return the Talos documents that lie among the patches of a tool which makes whole configs of them."""
    folders, files = set(), set()
    for config in (item for item in items if kind_of(item) in (TALHELPER, TOPF, OMNI)):
        folder = os.path.dirname(config.source)
        folders.add(os.path.normpath(topf_folder(config) if kind_of(config) is TOPF else folder))
        files |= {os.path.normpath(os.path.join(folder, str(one.get()))) for one in found_at(config, "patches.*.file")}
    starts = tuple("" if folder == os.curdir else f"{folder}/" for folder in folders)
    near = (item for item in items if item.source in files or item.source.startswith(starts))
    return {
        item for item in near if kind_of(item) in (MACHINE, NETWORK_CONFIG) and not item.get("cluster", "clusterName")
    }

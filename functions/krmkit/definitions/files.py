"""Reads a file that may hold a cluster definition, and tells a definition's patches from definitions."""

import os
import re

from krm_sdk import KrmError, KubeObject, decode_text, parse_objects

from .kinds import kind_of
from .talos import MACHINE, NETWORK_CONFIG, TALHELPER
from .talos_tools import OMNI, TOPF, topf_folder
from .templates import is_template_file, literal_yaml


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


def is_patch_of(item: KubeObject, config: KubeObject) -> bool:
    """Return whether a Talos document lies among the patches of a tool that makes whole configs of them."""
    kind = kind_of(config)
    if kind not in (TALHELPER, TOPF, OMNI) or kind_of(item) not in (MACHINE, NETWORK_CONFIG):
        return False
    if item.get("cluster", "clusterName"):
        return False
    folder = os.path.dirname(config.source)
    listed = (os.path.join(folder, str(name.get())) for name in config.find("patches.*.file"))
    top = os.path.normpath(topf_folder(config) if kind is TOPF else folder)
    return top == os.curdir or item.source.startswith(f"{top}/") or item.source in map(os.path.normpath, listed)

"""Runs as one of kustomize's legacy plugins, as ksops mostly does: the config is a file, and objects are streams."""

import sys

import krm_sdk
from krm_sdk import KubeObject, ResourceList, dump_objects, parse_objects
from krmkit.files import MAX_INPUT_BYTES, read_bytes
from krmkit.steps.engine.pipeline import as_function


def run_legacy_plugin(config_file: str) -> int:
    """Run the config's steps on stdin: nothing for a generator, and the build's objects for a transformer."""
    config = KubeObject.parse(read_bytes(config_file))
    output = krm_sdk.run(as_function, ResourceList(parse_objects(sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)), config))
    sys.stderr.write("".join(f"{result}\n" for result in output.results))
    if not output.failed:
        sys.stdout.buffer.write(dump_objects(output.items).encode())
    return int(output.failed)

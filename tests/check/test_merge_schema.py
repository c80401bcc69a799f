"""A build without kustomize's OpenAPI schema gives what kustomize itself gives."""

import os
import subprocess

import pytest
import yaml

from krmkit.load.builds import Options
from krmkit.load.kustomize import build
from tests.cli.samples import write

POD = "spec: {template: {spec: {containers: [{name: a, image: a}, {name: b, image: b}]}}}"
NEW = "spec: {template: {spec: {containers: [{name: b, image: new}]}}}"
OBJECTS = f"""\
{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, {POD}}}
---
{{apiVersion: example.com/v1, kind: Widget, metadata: {{name: web}}, {POD}}}
---
{{apiVersion: example.com/v1, kind: Wrapper, metadata: {{name: web}},
 inner: {{apiVersion: apps/v1, kind: Deployment, {POD}}}}}
"""


def patch(kind, body=NEW, api_version="example.com/v1"):
    return f"{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: web}}, {body}}}"


RETYPE = "- {op: replace, path: /apiVersion, value: example.com/v1}"
# The patches, and whether each run of kustomize has the empty schema.
CASES = {
    "a custom kind": ([{"patch": patch("Widget")}], [True]),
    "a custom kind, by target": ([{"patch": patch("Any"), "target": {"kind": "Widget"}}], [True]),
    "a built-in kind": ([{"patch": patch("Deployment", api_version="apps/v1")}], [False]),
    "a built-in kind, by pattern": ([{"patch": patch("Any"), "target": {"kind": "Widget|Deploy.*"}}], [True, False]),
    "every kind": ([{"patch": patch("Any"), "target": {"name": "web"}}], [True, False]),
    "a built-in kind in a map": ([{"patch": patch("Wrapper", f"inner: {{{NEW}}}")}], [True, False]),
    "a kind that changes later": (
        [{"patch": text, "target": {"kind": "Deployment"}} for text in (patch("Any"), RETYPE)],
        [False],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_patches_merge_as_under_kustomize(name, tmp_path, monkeypatch):
    patches, expected_runs = CASES[name]
    kustomization = yaml.safe_dump({"resources": ["objects.yaml"], "patches": patches})
    write({"objects.yaml": OBJECTS, "kustomization.yaml": kustomization}, tmp_path)
    runs, run = [], build.run_tool

    def recording(command, *rest):
        with open(os.path.join(command[3], "kustomization.yaml")) as file:
            runs.append("openapi" in file.read())
        return run(command, *rest)

    monkeypatch.setattr(build, "run_tool", recording)
    ours = build.build_kustomization([str(tmp_path)], Options())
    theirs = subprocess.run(["kustomize", "build", tmp_path], capture_output=True, check=True).stdout
    assert [item.get() for item in ours.objects] == list(yaml.safe_load_all(theirs))
    assert runs == expected_runs

"""`render` drops no input in silence, prints no patched secret, and builds within limits."""

import json
import os
from pathlib import Path

import pytest

from tests.cli.conftest import krmkit  # noqa: F401
from tests.cli.samples import config_map, step, write
from tests.sources.samples import chart

# ruff: noqa: F811

STEP = step("ExpandAdmins", "{grants: []}")
DOUBLE = (
    "- {source: {kind: ConfigMap, fieldPath: data.a},"
    " targets: [{select: {kind: ConfigMap}, fieldPaths: [data.a], options: {delimiter: ',', index: -1}}]}\n"
)


def test_a_dangling_link_is_refused_until_it_is_ignored(krmkit):
    write({"src/a.yaml": config_map("a")})
    os.symlink("../vendor/db", "src/db")
    done = krmkit("render", "src")
    assert (done.status, "src/db: this link's target is missing" in done.err) == (1, True)
    write({"src/.sourceignore": "db\n"})
    assert krmkit("render", "src").status == 0


@pytest.mark.parametrize(
    ("target", "is_shown"),
    [("kind: Secret", False), ("name: db", False), ("kind: 'Sec.*'", False), ("kind: ConfigMap", True)],
)
@pytest.mark.parametrize("patch", ["'- {op: add, path: /data/p, value: madeup}'", "'data: {p: madeup}'"])
def test_a_diff_masks_a_patch_that_may_reach_a_secret(krmkit, target, is_shown, patch):
    head = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: a}\n"
    write({"src/a.yaml": f"{head}spec: {{patches: [{{target: {{{target}}}, patch: {patch}}}]}}\n"})
    shown = krmkit("render", "src", "-o", "out", "--check").out
    assert ("patches" in shown, "madeup" in shown) == (True, is_shown)


def test_a_kpt_functions_config_among_the_steps_is_refused(krmkit):
    config = "---\n{apiVersion: fn.kpt.dev/v1alpha1, kind: SetNamespace, metadata: {name: n}, namespace: shop}\n"
    write({"src/a.yaml": config_map("a"), "src/krmkit.yaml": STEP + config})
    done = krmkit("render", "src")
    assert (done.status, "config of another function" in done.err) == (1, True)


def test_a_second_pipe_does_not_remove_the_only_manifest_of_the_first(krmkit):
    krmkit("render", "-", "-o", "out", stdin=config_map("a"))
    assert krmkit("render", "-", "-o", "out", stdin=config_map("b")).status == 1
    assert Path("out/configmap_a.yaml").exists()


def test_a_lists_metadata_is_not_dropped_in_silence(krmkit):
    items = "items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]\n"
    write({"src/a.yaml": "apiVersion: v1\nkind: List\nmetadata: {labels: {a: b}}\n" + items, "src/krmkit.yaml": STEP})
    done = krmkit("render", "src", "-o", "out", "--strict")
    assert (done.status, "its metadata is left out" in done.err) == (1, True)


def test_folders_are_flushed_after_their_files_are_renamed(krmkit, monkeypatch):
    write({"src/db/a.yaml": config_map("a")})
    flushed, replace = set(), os.replace
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(os, "replace", lambda old, new: (replace(old, new), flushed.clear()))
    krmkit("render", "src", "-o", "out")
    assert flushed == {os.stat(folder).st_ino for folder in (".", "out", "out/db")}


def test_kustomize_stops_at_the_memory_limit(krmkit, monkeypatch):
    monkeypatch.setenv("KRMKIT_BUILD_MEMORY", "200")
    write({"src/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: 'xxxxxxxx,'}}"})
    write({"src/kustomization.yaml": "resources: [a.yaml]\nreplacements:\n" + DOUBLE * 25})
    assert "kustomize needs more memory than the limit of 200 MiB" in krmkit("render", "src").err


def test_a_schema_that_multiplies_its_work_stops_at_a_limit(krmkit, monkeypatch):
    monkeypatch.setenv("KRMKIT_BUILD_MEMORY", "200")
    monkeypatch.setenv("KRMKIT_BUILD_TIMEOUT", "15")
    levels = {f"l{n}": {"anyOf": [{"$ref": f"#/$defs/l{n + 1}"}] * 2} for n in range(24)} | {"l24": False}
    chart("shop")
    write({"shop/values.schema.json": json.dumps({"$defs": levels, "$ref": "#/$defs/l0"})})
    done = krmkit("render", "shop", "--enable-helm")
    assert (done.status, "the schema's validation" in done.err) == (1, True), done.err

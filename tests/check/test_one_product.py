"""A repository that uses krmkit under kustomize, or renders ahead of its manager, works with `render` and `check`."""

import shutil
from pathlib import Path

import pytest
import yaml

from tests.check.harness import WRONG, application, bootstrap, check, commit, definition, flannel, unit
from tests.cli.samples import ENCRYPTED, FLANNEL, KEY_FILE, PASSWORD, QUICKSTART, cluster, step, write
from tests.rigs.tools import kustomize_build

PLUGINS = ("--enable-alpha-plugins", "--enable-exec")
ADMINS = "{administrators: [admin@example.com]}"


def function(kind, spec="{}"):
    return step(kind, spec).replace(
        "labels: {}", "annotations: {config.kubernetes.io/function: 'exec: {path: krmkit}'}"
    )


def objects(text):
    return sorted(yaml.safe_load_all(text), key=lambda one: (one["kind"], one["metadata"]["name"]))


POD = """\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec: {containers: [{name: web, image: web, envFrom: [{configMapRef: {name: settings}}]}]}
"""
LOCAL = cluster().replace("name: c1", "name: c1\n  annotations: {config.kubernetes.io/local-config: 'true'}")
LABEL = "---\n{apiVersion: builtin, kind: LabelTransformer, metadata: {name: NAME}, labels: {NAME: x}, fieldSpecs: [{path: metadata/labels, create: true}]}\n"  # noqa: E501
LAYOUTS = {
    "in a base": {
        "base/kustomization.yaml": "namePrefix: b-\nresources: [cluster.yaml, cni.yaml, pod.yaml]\n"
        "configMapGenerator: [{name: settings, literals: [A=1]}]\ntransformers: [steps.yaml]\n",
        "base/steps.yaml": LABEL.replace("NAME", "before")
        + function("InjectCIDRs")
        + function("ExpandAdmins", ADMINS)
        + LABEL.replace("NAME", "after"),
        "base/cluster.yaml": LOCAL,
        "base/cni.yaml": FLANNEL,
        "base/pod.yaml": POD,
        "app/kustomization.yaml": "nameSuffix: -o\nresources: [../base]\n"
        "configMapGenerator: [{name: settings, behavior: merge, literals: [B=2]}]\n"
        "patches: [{target: {name: web}, patch: '- {op: add, path: /spec/hostname, value: patched}'}]\n",
    },
    "generators": {
        "app/kustomization.yaml": "namePrefix: p-\nresources: [pod.yaml]\ngenerators: [admins.yaml]\n",
        "app/admins.yaml": function("ExpandAdmins", ADMINS),
        "app/pod.yaml": POD,
    },
    "decrypted in a base": {
        "base/kustomization.yaml": "resources: [db.yaml]\ntransformers: [open.yaml]\n",
        "base/open.yaml": function("DecryptSops", "{mac: skip}"),
        "base/db.yaml": ENCRYPTED,
        "app/kustomization.yaml": "namespace: shop\nresources: [../base]\n",
    },
    "krmkit.yaml": {
        "app/kustomization.yaml": "resources: [pod.yaml]\ntransformers: [krmkit.yaml]\n",
        "app/krmkit.yaml": function("DecryptSops", "{files: [db.yaml]}"),
        "app/db.yaml": ENCRYPTED,
        "app/pod.yaml": POD,
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_render_gives_what_kustomize_gives_with_plugins_on(krmkit, monkeypatch, layout):
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", KEY_FILE)
    write(LAYOUTS[layout])
    done = krmkit("render", "app")
    assert (done.status, "no steps" in done.err) == (0, False), done.err
    expected = kustomize_build("app", *PLUGINS, env={"SOPS_AGE_KEY_FILE": KEY_FILE}).stdout
    assert objects(done.out) == objects(expected)


def test_what_a_listed_step_decrypts_is_kept_private(krmkit, monkeypatch):
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", KEY_FILE)
    done = krmkit("render", str(QUICKSTART), "-o", "out")
    assert (done.status, done.err.count("would write decrypted data"), PASSWORD in done.err) == (1, 1, False)


def test_check_runs_listed_steps_for_argo_cd_with_no_key_and_not_for_flux(krmkit):
    shutil.copytree(QUICKSTART, "repo/app", ignore=shutil.ignore_patterns("*.txt"))
    done = check(krmkit, {"root.yaml": application("app", path="app")})
    assert (done.errors, "app/steps.yaml:1" in done.gaps) == ([], True)
    built = krmkit("build", "repo").out
    assert ("10.32.0.0/14" in built, "admin@example.com" in built) == (True, True)
    Path("repo/root.yaml").unlink()
    done = check(krmkit, bootstrap() | {"clusters/prod/app.yaml": unit("app", "./app")})
    assert ("build/failed", "app/steps.yaml", 1) in done.found


def test_check_takes_a_rendered_folder_and_not_its_sources(krmkit):
    steps = step("InjectCIDRs") + step("ExpandAdmins", ADMINS) + step("DecryptSops") + "---\n" + definition("c1")
    commit({"clusters/c1/cni.yaml": flannel(WRONG), "clusters/c1/ks.yaml": unit("x", "./x"), "krmkit.yaml": steps})
    write({"repo/x/a.yaml": POD})
    assert krmkit("render", "repo/clusters/c1", "-c", "repo/krmkit.yaml", "-o", "repo/rendered/c1").status == 0
    done = check(krmkit, {})
    assert [(one["name"], one["units"]) for one in done.covered["clusters"]] == [("c1", 2)]
    assert not [rule for rule, _, _ in done.found if rule.startswith(("networks/", "build/", "coverage/"))]
    rendered = Path("repo/rendered/c1/cni.yaml")
    rendered.write_bytes(rendered.read_bytes().replace(b"\n", b"\r\n"))
    assert "build/edited-output" not in str(check(krmkit, {}).found)
    rendered.write_text(flannel(WRONG))
    assert ("build/edited-output", "rendered/c1/cni.yaml", 1) in check(krmkit, {}).found
    done = check(krmkit, {"rendered/c1/extra.yaml": POD, "rendered/c1/notes.txt": "mine"})
    edited = [file for rule, file, _ in done.found if rule == "build/edited-output"]
    assert edited == ["rendered/c1/cni.yaml", "rendered/c1/extra.yaml"]


def test_a_listed_step_reads_nothing_outside_the_repository(krmkit):
    write({"private.yaml": definition(pods="10.77.0.0/16")})
    files = {
        "root.yaml": application("app", path="app"),
        "app/kustomization.yaml": "resources: [cni.yaml]\ntransformers: [steps.yaml]\n",
        "app/steps.yaml": function("InjectCIDRs", "{clusterFile: ../../private.yaml}"),
        "app/cni.yaml": flannel(),
    }
    done = check(krmkit, files)
    assert ("lies outside" in done.said, "10.77" in done.said + krmkit("build", "repo").out) == (True, False)

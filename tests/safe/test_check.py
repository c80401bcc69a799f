"""`check` reads only what git would commit, pairs no definition on a guess, and keeps within its limits."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.check.harness import (
    PODS,
    WRONG,
    application,
    bootstrap,
    check,
    config_map,
    definition,
    flannel,
    manifest,
    unit,
)
from tests.cli.conftest import krmkit  # noqa: F401
from tests.cli.samples import step, write
from tests.rigs.tools import environment, require, run

# ruff: noqa: F811

FIXED = {"cni/a.yaml": [f"podCidr: {PODS}"]}
K3S = f"cluster-cidr: {PODS}\nservice-cidr: 10.43.0.0/16\n"


def home(**more):
    return bootstrap("home") | {"clusters/home/cni.yaml": unit("cni", "./cni"), "cni/a.yaml": flannel()} | more


def in_git(files):
    write(files, "repo")
    run("git", "init", "-q", "--template=", "repo")
    return {}


def test_an_ignored_manifest_is_neither_built_nor_fixed(krmkit):
    files = home() | {"kubeadm.yaml": definition("home"), ".gitignore": "*.local.yaml\nscratch/\n"}
    files |= {"cni/b.local.yaml": flannel("10.9.0.0/16"), "cni/scratch/kustomization.yaml": "resources: [gone]\n"}
    done = check(krmkit, in_git(files), "--fix")
    assert (done.status, done.changed) == (0, FIXED)


@pytest.mark.parametrize("private", [".env", ".git/config", "link", "module/.env"])
def test_a_build_cannot_read_a_private_file(krmkit, private):
    generator = f"resources: [a.yaml]\nconfigMapGenerator: [{{name: x, files: [text=../{private}]}}]\n"
    in_git(home() | {".gitignore": "/.env\n", ".env": "A=1\n", "cni/kustomization.yaml": generator})
    write({"module/.gitignore": ".env\n", "module/.env": "A=1\n"}, "repo")
    run("git", "init", "-q", "--template=", "repo/module")
    os.symlink(".env", "repo/link")
    done = check(krmkit, {})
    assert done.found == [("build/failed", "cni/kustomization.yaml", 2)]
    assert "git would not commit" in done.said


@pytest.mark.parametrize("command", [["check", "repo"], ["render", "repo/cni", "-c", "repo/krmkit.yaml"]])
def test_a_cluster_file_lies_inside_the_root(krmkit, command):
    write({"theirs.yaml": definition(pods="10.123.0.0/16")})
    in_git(home() | {"krmkit.yaml": step("InjectCIDRs", "{clusterFile: ../theirs.yaml}")})
    done = krmkit(*command)
    assert (done.status, "lies outside" in done.out + done.err, "10.123" in done.out + done.err) == (1, True, False)


def test_a_definition_given_by_an_absolute_path_is_kept(krmkit, tmp_path):
    path = tmp_path.resolve() / "repo/kubeadm.yaml"
    config = step("Repository", f"{{clusters: [{{name: home, entry: clusters/home, definition: '{path}'}}]}}")
    assert check(krmkit, home() | {"kubeadm.yaml": definition(), "krmkit.yaml": config}, "--fix").changed == FIXED


def test_a_file_that_is_saved_during_a_fix_is_not_replaced(krmkit, tmp_path, monkeypatch):
    write(home() | {"kubeadm.yaml": definition("home")}, "repo")
    script = f'#!/bin/sh\necho "# saved" >> {tmp_path}/repo/cni/a.yaml\necho >> {tmp_path}/count\n'
    write({"bin/kustomize": f'{script}exec {require("kustomize")} "$@"\n'})
    os.chmod("bin/kustomize", 0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    assert krmkit("check", "repo", "--fix", "--jobs", "1").status == 1
    assert Path("repo/cni/a.yaml").read_text() == flannel() + "# saved\n" * len(Path("count").read_text())


SECOND_CLUSTERS = {
    "a folder beside the entry": {"clusters/lab/all.yaml": unit("tools", "./tools"), "k3s/config.yaml": K3S},
    "a folder at the top": {"lab/all.yaml": application("tools", path="x", repoURL="y"), "k3s/config.yaml": K3S},
    "an overlay of the definition's name": {"apps/home/x.txt": "", "apps/lab/x.txt": "", "c.yaml": definition("lab")},
    "a folder beside the definition": {"k3s/home/README.md": "", "k3s/lab/config.yaml": K3S},
    "an example": {"docs/k3s/config.yaml": K3S},
    "an example of the cluster's name": {"kubeadm.example.yaml": definition("home")},
}


@pytest.mark.parametrize("files", SECOND_CLUSTERS.values(), ids=SECOND_CLUSTERS)
def test_a_sole_definition_that_may_be_anothers_is_a_gap(krmkit, files):
    done = check(krmkit, home() | files, "--fix")
    assert (done.status, done.changed) == (0, {})
    assert any("name it in a Repository config" in why for why in done.gaps.values())


@pytest.mark.parametrize(
    "files",
    [{}, {"docs/kubeadm.yaml": definition("other", WRONG)}, {"cni/off/ks.txt": "", "archive/a.yaml": unit("a", "b")}],
    ids=["alone", "beside an example", "beside an archive"],
)
def test_a_sole_definition_is_the_sole_clusters(krmkit, files):
    assert check(krmkit, home() | {"k3s/config.yaml": K3S} | files, "--fix").changed == FIXED


def test_a_definition_that_does_not_parse_is_an_error_and_stops_every_fix(krmkit):
    files = {"talos/talconfig.yaml": "clusterName: home\nclusterPodNets: [10.1.0.0/16\n", "k.yaml": definition("home")}
    done = check(krmkit, home() | files, "--fix")
    assert (done.status, done.changed) == (1, {})
    assert ("coverage/broken-definition", "talos/talconfig.yaml", 2) in done.found


UNBUILT_USERS = {
    "a Kustomization": {"clusters/edge/cni.yaml": unit("cni", "./cni")},
    "an overlay": {"edge/kustomization.yaml": "resources: [../cni/a.yaml]\n"},
    "a chain": {"clusters/edge/all.yaml": unit("all", "./clusters/home")},
    "a path with a variable": {"clusters/home/b.yaml": unit("b", "./${X}")},
    "a chart's template": {
        "apps/Chart.yaml": "name: apps\n",
        "apps/templates/a.yaml": "apiVersion: argoproj.io/v1alpha1\nspec:\n  source:\n    path: {{ .Values.path }}\n",
    },
    "a ResourceSet": {
        "clusters/home/b.yaml": manifest(
            "fluxcd.controlplane.io/v1", "ResourceSet", "b", spec={"resources": [{"spec": {"path": "./cni"}}]}
        )
    },
}


@pytest.mark.parametrize("files", UNBUILT_USERS.values(), ids=UNBUILT_USERS)
def test_a_file_that_something_unbuilt_may_use_is_not_fixed(krmkit, files):
    done = check(krmkit, home() | {"kubeadm.yaml": definition("home")} | files, "--fix")
    assert (done.status, done.changed, "may use cni/a.yaml too" in done.said) == (1, {}, True)


@pytest.mark.parametrize(
    ("name", "is_fixed"),
    [("POD_CIDR", True), ("podCidr", True), ("OFFICE", False), ("CAPITAL", False), ("SERVICE_SOURCE_RANGE", False)],
)
def test_other_uses_follow_only_a_clusters_variable_and_are_named(krmkit, name, is_fixed):
    files = home() | {"kubeadm.yaml": definition("home")}
    files["clusters/home/cni.yaml"] = unit("cni", "./cni", postBuild={"substitute": {name: WRONG}})
    files["cni/a.yaml"] = flannel(f"${{{name}}}") + config_map("console", allowed=f"${{{name}}}")
    done = check(krmkit, files, "--fix")
    assert (bool(done.changed), done.status) == (is_fixed, int(not is_fixed))
    assert "ConfigMap/flux-system/console" in done.said


def test_a_default_range_is_reported_and_never_written(krmkit):
    done = check(krmkit, home() | {"k3s/config.yaml": "service-cidr: 10.43.0.0/16\n"}, "--fix")
    assert (done.status, done.changed, {error["file"] for error in done.errors}) == (1, {}, {"cni/a.yaml"})


@pytest.mark.parametrize(
    "text", ["${V}" * 400, "${V//x/${V}}", "${U:=" + "${V}" * 400 + "}"], ids=["repeated", "replaced", "default"]
)
def test_variables_are_refused_before_they_grow(krmkit, text):
    files = home() | {"cni/a.yaml": config_map("big", text=text)}
    files["clusters/home/cni.yaml"] = unit("cni", "./cni", postBuild={"substitute": {"V": "x" * 10_000}})
    done = check(krmkit, files)
    assert [(error["rule"], error["file"]) for error in done.errors] == [("build/failed", "cni/a.yaml")]
    assert "3 MiB" in done.said


def test_many_objects_share_one_limit_on_variables(krmkit):
    files = home() | {"cni/a.yaml": "".join(config_map(f"c{n}", text="${V}" * 100) for n in range(20))}
    files["clusters/home/cni.yaml"] = unit("cni", "./cni", postBuild={"substitute": {"V": "x" * 10_000}})
    assert "16 MiB" in check(krmkit, files).said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_temporary_folder(tmp_path, number):
    write(home(), tmp_path / "repo")
    write({"bin/kustomize": f"#!/bin/sh\ntouch {tmp_path}/started\nexec sleep 60\n", "tmp/.keep": ""}, tmp_path)
    (tmp_path / "bin/kustomize").chmod(0o755)
    env = environment({"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "TMPDIR": tmp_path / "tmp"})
    reset = lambda: signal.signal(number, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(["krmkit", "check", tmp_path / "repo"], env=env, preexec_fn=reset) as process:
        while not (tmp_path / "started").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(number)
        assert process.wait(30) == 128 + number
    assert os.listdir(tmp_path / "tmp") == [".keep"]


@pytest.mark.parametrize(
    ("file", "text", "is_fixed"),
    [
        ("talos/lab/talconfig.yaml", "clusterName: lab\nclusterPodNets: [10.42.0.0/16]\n", False),
        ("hack/vagrant/config.yaml", "cluster-cidr: 10.42.0.0/16\n", False),
        ("k3s/config.yaml", "cluster-cidr: 10.42.0.0/16\n", True),
    ],
)
def test_fix_needs_more_than_a_definition_being_the_only_one(krmkit, file, text, is_fixed):
    done = check(krmkit, home() | {file: text}, "--fix")
    assert (bool(done.changed), done.status) == (is_fixed, int(not is_fixed))

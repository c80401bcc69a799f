"""The distribution, installed outside the checkout, runs the main job."""

import os
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from krmkit.steps.engine.registry import FUNCTIONS
from tests.rigs.tools import REPOSITORY, kustomize_build, require, run

pytestmark = pytest.mark.xdist_group("install")

QUICKSTART = REPOSITORY / "examples/quickstart"
KEY = {"SOPS_AGE_KEY_FILE": QUICKSTART / "throwaway-age-key.txt"}


@pytest.fixture(scope="module")
def sources(tmp_path_factory, checkout):
    dist = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--sdist", "--wheel", "--outdir", dist, REPOSITORY)
    # A repository of its own, so that what is tested is the work tree and not its last commit.
    repository = shutil.copytree(checkout, dist / "repository", symlinks=True)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "--message=test"]):
        run(*git, *arguments)
    (wheel,), (sdist,) = dist.glob("*.whl"), dist.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{repository.as_uri()}"}


@pytest.mark.parametrize(
    ("source", "version"), [("wheel", "3.11"), ("wheel", "3.13"), ("git", "3.11"), ("git", "3.13"), ("sdist", "3.13")]
)
def test_an_installed_copy_runs_the_main_job_and_prints_its_references(sources, source, version, tmp_path):
    venv = tmp_path / "venv"
    run(require(f"python{version}"), "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    run(*pip, "install", "--no-compile", sources[source], cwd=tmp_path, timeout=600)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/kustomize").symlink_to(require("kustomize"))
    alone = {"PATH": f"{venv / 'bin'}:{tmp_path / 'bin'}", "PYTHONPATH": None}

    output = kustomize_build(shutil.copytree(QUICKSTART, tmp_path / "job"), env=alone | KEY, cwd=tmp_path).stdout

    assert output == kustomize_build(QUICKSTART, env=KEY).stdout
    assert "ClusterRoleBinding" in output
    assert "ENC[" not in output
    assert (venv / f"lib/python{version}/site-packages/krm_sdk/py.typed").exists()
    for function in FUNCTIONS:
        reference = (REPOSITORY / "catalog" / function.name / "README.md").read_text()
        assert run("krmkit", function.name, "--doc", env=alone, cwd=tmp_path).stdout == reference
    assert run("krmkit", "path", env=alone).stdout == run("krmkit", "path").stdout
    for name in ("examples/fleet/.sops.yaml", "integrations/helm/post-render", "catalog/schema.json"):
        installed = Path(run("krmkit", "path", name, env=alone).stdout.strip())
        assert installed.is_relative_to(venv) and installed.read_bytes() == (REPOSITORY / name).read_bytes()
        assert os.access(installed, os.X_OK) == name.endswith("post-render")


def test_the_wheel_holds_only_the_two_packages(sources):
    with zipfile.ZipFile(sources["wheel"]) as wheel:
        tops = {name.partition("/")[0] for name in wheel.namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"krm_sdk", "krmkit"}


def test_the_sdist_holds_no_installed_tool(sources):
    with tarfile.open(sources["sdist"]) as sdist:
        tops = {name.split("/")[1] for name in sdist.getnames()}
    assert {"sdk", "functions", "catalog", "examples", "integrations"} <= tops
    assert not tops & {".venv", ".tools", ".git"}

"""The fleet guide, followed from its first command to its last."""

import os
import re

import pytest

from tests.rigs.apiserver import load_objects
from tests.rigs.tools import REPOSITORY, run
from tests.ship.pages import follow

GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull} | {
    f"GIT_{role}_{field}": "test@example.invalid" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")
}


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    return folder, follow("docs/fleet.md", folder, GIT)


def changed_lines(folder, subject):
    shown = run(
        "git", "log", "-1", "-pU0", "--format=", f"--grep={subject}", "--", "rendered/*.yaml", cwd=folder, env=GIT
    )
    return {" ".join(line.split()) for line in shown.stdout.splitlines() if re.match(r"[-+](?![-+]{2})", line)}


def test_each_step_changes_the_files_that_the_page_shows(followed):
    page = (REPOSITORY / "docs/fleet.md").read_text()
    assert followed[1] == re.findall(r"(?s)```\n\n```text\n(.*?)```", page)
    assert len((REPOSITORY / "examples/fleet/krmkit.yaml").read_text().splitlines()) < 60


def test_each_step_changes_only_its_own_lines(followed):
    image = "image: docker.io/hetznercloud/hcloud-cloud-controller-manager"
    for subject, lines in {
        "Try Cilium": {"- version: 1.19.4", "+ version: 1.19.5"},
        "Roll out": {"- version: 1.19.4", "+ version: 1.19.5"},
        "Patch": {f"- {image}:v1.28.0", f"+ {image}:v1.28.1"},
        "Remove Bob": {"-- apiGroup: rbac.authorization.k8s.io", "- kind: User", "- name: bob@example.com"},
    }.items():
        assert changed_lines(followed[0], subject) == lines


def test_every_folder_builds_and_an_api_server_accepts_it(followed, crd_apiserver, tmp_path):
    """As it was before the last addon went. The providers' own CRDs are not at hand."""
    run("git", "worktree", "add", tmp_path / "earlier", "HEAD~3", cwd=followed[0], env=GIT)
    objects = load_objects((REPOSITORY / "integrations/flux/fleet-sync.yaml").read_text())
    for applier in objects:
        if applier["apiVersion"].startswith("kustomize.toolkit"):
            folder = tmp_path / "earlier" / applier["spec"]["path"]
            if folder.name == "_sync":
                objects += [obj for file in folder.iterdir() for obj in load_objects(file.read_text())]
            else:
                objects += load_objects(run("kustomize", "build", folder).stdout)
    assert sum(obj["kind"] == "Cluster" for obj in objects) == 4
    assert {"Namespace", "Secret", "Cluster", "HelmRelease", "ClusterRoleBinding"} <= {obj["kind"] for obj in objects}
    known = [obj for obj in objects if not obj["apiVersion"].startswith(("infrastructure.", "source.toolkit"))]
    crd_apiserver.validate([{key: obj[key] for key in obj if key != "sops"} for obj in known])

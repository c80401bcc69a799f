"""The page on kustomize and kpt: its commands work, and its traps are real."""

import pytest

from tests.rigs.tools import REPOSITORY, kustomize_build, run
from tests.ship import samples
from tests.ship.harness import CATALOG, copy_of
from tests.ship.pages import follow
from tests.ship.samples import FLANNEL, PODS, write

QUICKSTART = REPOSITORY / "examples/quickstart"


def test_the_pages_commands_work(tmp_path):
    write(tmp_path, {"app/flannel.yaml": FLANNEL, "package/flannel.yaml": FLANNEL, "plain/flannel.yaml": FLANNEL})
    write(tmp_path, {"plain/kustomization.yaml": "resources: [flannel.yaml]\n"})
    by_kustomize, by_render, by_kpt, by_eval = follow("docs/kustomize-and-kpt.md", tmp_path)
    for output in (by_kustomize, by_render, by_kpt, (tmp_path / "package/flannel.yaml").read_text()):
        assert samples.flannel_network(output) == PODS
    assert samples.bound_users(by_eval) == ["admin@example.com"]


@pytest.mark.parametrize(
    "command", [("kustomize", "build", "--enable-alpha-plugins"), ("kubectl", "kustomize", "--enable-alpha-plugins")]
)
def test_without_enable_exec_the_steps_are_skipped_in_silence(command):
    done = run(*command, QUICKSTART)
    assert "10.244.0.0/16" in done.stdout
    assert done.stderr == ""


def test_a_checker_that_passes_fails_under_validators(tmp_path):
    folder = copy_of(CATALOG / "check-trust/examples/kustomize", tmp_path)
    kustomize_build(folder)
    kustomization = folder / "kustomization.yaml"
    kustomization.write_text(kustomization.read_text().replace("\ntransformers:", "\nvalidators:"))
    assert "validator shouldn't modify the resource map" in kustomize_build(folder, check=False).stderr

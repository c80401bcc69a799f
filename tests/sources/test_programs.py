"""A program that is missing, hung, killed or endless, and the command being ended while it runs."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from krm_sdk import KrmError
from krmkit.load.programs import run_program
from tests.cli.samples import config_map, write
from tests.sources.samples import objects, stand_in

HANG = "sleep 60 & echo $! > pid.new; mv pid.new pid; wait"


@pytest.fixture(autouse=True)
def _kustomization(_in_a_scratch_folder):
    write({"src/kustomization.yaml": "resources: []\n"})


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended():
    state = subprocess.run(["ps", "-o", "stat=", "-p", Path("pid").read_text().strip()], capture_output=True).stdout
    return state.strip()[:1] in (b"", b"Z")


def test_a_missing_program_says_how_to_get_it(krmkit, monkeypatch):
    monkeypatch.setenv("PATH", "nowhere")
    assert "src: this needs kustomize, which is not on PATH; install version 5" in krmkit("render", "src").err


def test_a_hung_program_is_ended_with_its_children(krmkit, monkeypatch):
    stand_in(monkeypatch, "kustomize", HANG)
    monkeypatch.setenv("KRMKIT_BUILD_TIMEOUT", "1")
    assert "kustomize did not finish within 1 s" in krmkit("render", "src").err
    eventually(has_ended)


def test_with_no_temporary_folder_the_repository_is_not_used_as_one(krmkit, monkeypatch):
    monkeypatch.setenv("TMPDIR", "missing")
    assert "cannot make one in missing: No such file or directory; set TMPDIR" in krmkit("render", "src").err


def test_a_signal_is_named(krmkit, monkeypatch):
    stand_in(monkeypatch, "kustomize", "kill -9 $$")
    assert "kustomize was ended by the signal SIGKILL" in krmkit("render", "src").err


def test_endless_output_is_cut_off():
    with pytest.raises(KrmError, match="yes printed more than the limit of 128 MiB"):
        run_program(["yes"])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_the_command(monkeypatch, tmp_path, number):
    stand_in(monkeypatch, "kustomize", HANG)
    (scratch := tmp_path / "scratch").mkdir()
    with subprocess.Popen(["krmkit", "render", "src"], env=os.environ | {"TMPDIR": str(scratch)}) as command:
        eventually(Path("pid").exists)
        command.send_signal(number)
    eventually(has_ended)
    assert number == signal.SIGKILL or not list(scratch.iterdir())


def test_builds_run_side_by_side_and_keep_their_order(krmkit, monkeypatch):
    # Each waits for the other, and the first then ends last.
    script = 'name=${3##*/}; touch "$name.on"; until [ -e a.on ] && [ -e c.on ]; do sleep 0.02; done; cat "$name.out"'
    stand_in(monkeypatch, "kustomize", script + '; [ "$name" = c ] || sleep 0.1')
    monkeypatch.setenv("KRMKIT_BUILD_TIMEOUT", "10")
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    write({f"all/{name}/kustomization.yaml": "resources: []\n" for name in "ac"} | {"all/b.yaml": config_map("b")})
    write({f"{name}.out": config_map(name) for name in "ac"})
    done = krmkit("render", "all")
    assert [item["metadata"]["name"] for item in objects(done.out)] == ["a", "b", "c"], done.err

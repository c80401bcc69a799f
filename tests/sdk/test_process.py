"""A function's standard streams."""

import pytest

from tests.rigs.tools import run

FUNCTION = """\
import subprocess
from krm_sdk import main

def noisy(resources):
    subprocess.run(["echo", "checked"])
    resources.info("done")

main(noisy)
"""
LIST = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n" + "- kind: A\n" * 500


def shell(script, folder, **env):
    (folder / "fn.py").write_text(FUNCTION)
    return run("bash", "-c", script, stdin=LIST, cwd=folder, env=env, check=False)


@pytest.mark.parametrize(("redirection", "stderr"), [("", "checked\n[info] done\n"), ("2>&-", "")])
def test_only_the_list_reaches_stdout(redirection, stderr, tmp_path):
    done = shell(f"python fn.py {redirection}", tmp_path)
    assert (done.returncode, done.stderr) == (0, stderr)
    assert done.stdout == LIST + "results:\n- message: done\n  severity: info\n"


@pytest.mark.parametrize("unbuffered", ["1", None])
def test_a_short_write_fails(unbuffered, tmp_path):
    done = shell("ulimit -f 1; python -B fn.py > out", tmp_path, PYTHONUNBUFFERED=unbuffered)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "[error] <stdout>: File too large")


def test_a_closed_stdout_is_a_plain_error(tmp_path):
    done = shell("python fn.py >&-", tmp_path)
    assert (done.returncode, done.stderr) == (1, "[error] stdout is closed, and a function's output goes there\n")

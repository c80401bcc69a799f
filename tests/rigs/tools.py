"""Run real programs.

    require("sops")                          # its path; skips where it is absent, but fails in CI, kpt apart
    run("krmkit", "render", path).stdout     # text in and out; fails the test unless it exits 0
    run("krmkit", stdin=text, check=False)   # to look at .returncode and .stderr
    kustomize_build(folder, env={"SOPS_AGE_KEY_FILE": key})
    kpt_render(folder)                       # in place; add "-o", "unwrap" to get stdout

`env` is laid over the test run's environment, and a value of None removes a variable. Line endings
are never translated. PATH starts with the interpreter's folder and .tools/bin, which holds kustomize,
sops, age, age-keygen, helm (4), helm3, kubectl, kube-apiserver, kube-controller-manager, kubeadm, etcd,
vault, podman, runc, go and python3.13. Each one's conda prefix is a folder in `TOOLS`, such as `TOOLS / "podman"`.
"""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
TOOLS = REPOSITORY / ".tools"


def unavailable(reason):
    """Skip the test, except in CI, where a skip would hide that nothing was checked."""
    __tracebackhide__ = True
    if os.environ.get("CI"):
        pytest.fail(f"{reason} (CI may not skip this)", pytrace=False)
    pytest.skip(reason)


def require(name):
    __tracebackhide__ = True
    path = shutil.which(name)
    if path is None and name == "kpt":
        pytest.skip("kpt is not on PATH, and no package registry has it; install it from https://kpt.dev")
    if path is None:
        unavailable(f"{name} is not on PATH; `make setup` installs the tools that conda-forge has")
    return Path(path)


def environment(overrides=None):
    merged = {**os.environ, **(overrides or {})}
    return {name: str(value) for name, value in merged.items() if value is not None}


def run(*argv, stdin="", env=None, cwd=None, check=True, timeout=120):
    """Run a program to its end, within `timeout` seconds. `stdin` is text or bytes."""
    __tracebackhide__ = True
    command = [str(word) for word in argv]
    if os.sep not in command[0] and "PATH" not in (env or {}):
        require(command[0])
    # Bytes, because text mode would turn CRLF into LF and hide a change to a user's file.
    done = subprocess.run(
        command,
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        env=environment(env),
        cwd=cwd,
        capture_output=True,
        timeout=timeout,
    )
    stdout, stderr = (stream.decode(errors="surrogateescape") for stream in (done.stdout, done.stderr))
    if check and done.returncode:
        pytest.fail(f"{shlex.join(command)} exited with {done.returncode}:\n{stderr or stdout}")
    return subprocess.CompletedProcess(command, done.returncode, stdout, stderr)


def kustomize_build(folder, *args, **options):
    """`kustomize build` with exec functions on. Takes the options of `run`."""
    return run("kustomize", "build", "--enable-alpha-plugins", "--enable-exec", *args, folder, **options)


def kpt_render(folder, *args, **options):
    """`kpt fn render` with exec functions on. They run in `cwd`, which defaults to the package."""
    folder = Path(folder).absolute()
    return run("kpt", "fn", "render", folder, "--allow-exec", *args, **{"cwd": folder, **options})

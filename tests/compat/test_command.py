"""The released commands, flags and environment variables keep working."""

import contextlib
import os
import pty
import subprocess
from pathlib import Path

import pytest

from krm_sdk import KubeObject, ResourceList, parse_objects
from tests.compat.stored import KEY, RELEASED, manifests
from tests.rigs.tools import environment, kpt_render, run

FUNCTIONS = {
    "inject-cidrs": "InjectCIDRs",
    "expand-admins": "ExpandAdmins",
    "decrypt-sops": "DecryptSops",
    "check-sops": "CheckSops",
    "plan-addons": "PlanAddons",
    "check-trust": "CheckTrust",
    "split-trust": "SplitTrust",
}
PASSWORD = "example-password"


@pytest.fixture
def release():
    return RELEASED


def call(*argv, config, items="", **options):
    resources = ResourceList(parse_objects(items), KubeObject.parse(config))
    return run("krmkit", *argv, stdin=resources.to_yaml(), **options).stdout


def test_version_help_and_list():
    assert run("krmkit", "--version").stdout.startswith("krmkit ")
    for word in ("--help", "-h", "help"):
        assert "render" in run("krmkit", word).stdout
    listed = run("krmkit", "list").stdout.split()
    assert {*FUNCTIONS, *FUNCTIONS.values(), "Pipeline"} <= set(listed)
    assert run("krmkit", "render", "--no-such-flag", check=False).returncode == 2


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_is_a_command(name):
    assert FUNCTIONS[name] in run("krmkit", name, "--help").stdout
    assert FUNCTIONS[name] in run("krmkit", name, "--doc").stdout


def test_a_function_takes_a_config_map():
    config = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: admins}\n"
    output = call("expand-admins", config=config + "data: {administrators: 'a@example.com,b@example.com'}")
    (binding,) = ResourceList.parse(output).select(kind="ClusterRoleBinding")
    assert [subject["name"] for subject in binding["subjects"]] == ["a@example.com", "b@example.com"]


@pytest.mark.parametrize("name", ["ksops.yaml", "secret-generator.yaml"])
def test_other_tools_configs_are_taken(enter, name):
    enter("secrets")
    output = call(config=Path(name).read_text(), env={"SOPS_AGE_KEY_FILE": KEY})
    assert "API_TOKEN" in ResourceList.parse(output).one(kind="Secret", name="api").to_yaml()


def test_render_takes_files_stdin_and_several_configs(enter):
    enter("plain")
    flags = ["--config", "in/c1.yaml", "-c", "in/krmkit.yaml"]
    assert "10.132.0.10" in run("krmkit", "render", "-", *flags, stdin=Path("in/dns.yaml").read_text()).stdout
    assert (
        "+  clusterIP: 10.132.0.10"
        in run("krmkit", "render", "in/dns.yaml", *flags, "--diff", "--output", "new").stdout
    )
    assert "10.132.0.10" in manifests("new")["dns.yaml"]


def test_graph(enter):
    enter("flux")
    assert "metrics" in run("krmkit", "graph", "in/c1.yaml", "in/dns.yaml", "-c", "in/krmkit.yaml").stdout


@pytest.mark.parametrize("no_color", [None, "1"])
def test_no_color(enter, no_color):
    enter("plain")
    reader, terminal = pty.openpty()
    env = environment({"NO_COLOR": no_color, "TERM": "xterm"})
    shown = b""
    with subprocess.Popen(["krmkit", "render", "in", "--diff"], stdout=terminal, env=env):
        os.close(terminal)
        # Linux ends a terminal's output with an error.
        with contextlib.suppress(OSError):
            while piece := os.read(reader, 4096):
                shown += piece
    os.close(reader)
    assert b"10.132.0.10" in shown
    assert (b"\x1b[" in shown) is (no_color is None)


@pytest.fixture
def decrypts(enter):
    """Whether the stored secrets open with these variables, and no key in the home folder."""
    folder = enter("secrets")

    def attempt(**variables):
        env = {"HOME": folder, "XDG_CONFIG_HOME": None, **variables}
        done = run("krmkit", "render", "in", env=env, check=False)
        assert (done.returncode, PASSWORD in done.stdout) in [(0, True), (1, False)], done.stderr
        return done.returncode == 0

    return attempt


def test_where_age_keys_are_found(decrypts, tmp_path):
    (tmp_path / "sops/age").mkdir(parents=True)
    (tmp_path / "sops/age/keys.txt").write_text(KEY.read_text())
    assert not decrypts()
    assert decrypts(SOPS_AGE_KEY=KEY.read_text())
    assert decrypts(SOPS_AGE_KEY_CMD=f"cat {KEY}")
    assert decrypts(XDG_CONFIG_HOME=tmp_path)


def test_a_policy_gives_each_tenant_its_own_keys(decrypts):
    policy = Path("policy.yaml").absolute()
    assert decrypts(KRMKIT_SOPS_POLICY=policy, KRMKIT_TENANT="team-a")
    assert not decrypts(KRMKIT_SOPS_POLICY=policy, KRMKIT_TENANT="team-b", SOPS_AGE_KEY_FILE=KEY)


def test_the_root_confines_files(decrypts):
    assert decrypts(KRMKIT_ROOT=Path.cwd(), SOPS_AGE_KEY_FILE=KEY)
    assert not decrypts(KRMKIT_ROOT=Path("out").absolute(), SOPS_AGE_KEY_FILE=KEY)


def test_the_binary_engine_gets_the_environment_and_a_time_limit(decrypts, tmp_path):
    seen = tmp_path / "seen"
    (tmp_path / "sops").write_text(f"#!/bin/sh\nenv > {seen}\nexec sleep 10\n")
    (tmp_path / "sops").chmod(0o755)
    passed_on = {
        "SOPS_AGE_KEY_FILE": KEY,
        "VAULT_ADDR": "http://vault.invalid",
        "SOPS_KEYSERVICE": f"unix://{tmp_path}/s",
    }
    env = {"KRMKIT_SOPS_ENGINE": "binary", "KRMKIT_SOPS_TIMEOUT": "2", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = run("krmkit", "render", "in", env=env | passed_on, check=False, timeout=9)
    assert done.returncode == 1
    assert {f"{name}={value}" for name, value in passed_on.items()} <= set(seen.read_text().splitlines())


def test_kpt_gets_plaintext_only_when_asked(enter):
    package = enter("secrets") / "in"
    (package / "krmkit.yaml").unlink()
    kptfile = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {name: p}\n"
    (package / "Kptfile").write_text(kptfile + "pipeline:\n  mutators: [{exec: krmkit decrypt-sops}]\n")
    for asked in (None, "1"):
        env = {"SOPS_AGE_KEY_FILE": KEY, "KRMKIT_KPT_PLAINTEXT": asked}
        assert (PASSWORD in kpt_render(package, "-o", "unwrap", env=env).stdout) is bool(asked)

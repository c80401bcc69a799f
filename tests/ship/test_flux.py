"""The workflow's own steps, run in a repository with a remote. Neither GitHub Actions nor Flux runs."""

import os
import shutil

import pytest
import yaml

from tests.rigs import sops
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import REPOSITORY, run
from tests.ship import samples
from tests.ship.pages import follow
from tests.ship.samples import FLANNEL, INJECT, PASSWORD, PODS, read, step, write

FLUX = REPOSITORY / "integrations/flux"
WORKFLOW = yaml.safe_load((FLUX / "render.yaml").read_text())
SCRIPTS = {each["name"]: each["run"] for each in WORKFLOW["jobs"]["render"]["steps"] if "run" in each}
INSTALL = "Install krmkit"
GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}


class Fleet:
    """A user's clone, and the remote that Flux would read."""

    def __init__(self, folder):
        self.remote, self.clone = folder / "remote.git", folder / "clone"
        self.source = self.clone / WORKFLOW["env"]["SOURCE"]
        run("git", "init", "--bare", "--initial-branch=main", self.remote, env=GIT)
        run("git", "clone", self.remote, self.clone, env=GIT)
        self.git("symbolic-ref", "HEAD", "refs/heads/main")

    def git(self, *args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return run("git", *identity, *args, cwd=self.clone, env=GIT).stdout

    def push(self, env=None):
        """Push the clone's changes, and run the workflow up to its first failure."""
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=change")
        self.git("push", "origin", "main")
        env = GIT | WORKFLOW["env"] | (env or {})
        for script in (script for name, script in SCRIPTS.items() if name != INSTALL):
            done = run("bash", "-e", "-c", script, cwd=self.clone, env=env, check=False)
            if done.returncode:
                break
        return done

    def published(self):
        """The folder that the Kustomization names, as the remote has it."""
        fetched = self.clone.with_name("fetched")
        shutil.rmtree(fetched, ignore_errors=True)
        run("git", "clone", self.remote, fetched, env=GIT)
        return fetched / samples.only((FLUX / "sync.yaml").read_text(), "Kustomization")["spec"]["path"]


@pytest.fixture
def fleet(tmp_path, age_key):
    fleet = Fleet(tmp_path)
    steps = INJECT + step("ExpandAdmins", administrators=["admin@example.com"])
    write(
        fleet.source, {"krmkit.yaml": steps, "cni/flannel.yaml": FLANNEL, "db.yaml": samples.encrypted_secret(age_key)}
    )
    return fleet


def build_as_flux(folder):
    run("kustomize", "create", "--autodetect", "--recursive", cwd=folder)
    return run("kustomize", "build", folder).stdout


def test_the_published_folder_builds_with_plugins_off(fleet):
    assert fleet.push().returncode == 0
    output = build_as_flux(fleet.published())
    assert samples.flannel_network(output) == PODS
    assert samples.bound_users(output) == ["admin@example.com"]
    assert samples.password(output).startswith("ENC[")


def test_an_encrypted_file_is_published_byte_for_byte(fleet):
    fleet.push()
    assert (fleet.published() / "db.yaml").read_bytes() == (fleet.source / "db.yaml").read_bytes()


def test_a_secret_from_a_kustomization_still_decrypts_without_its_mac(fleet, age_key):
    write(fleet.source, {"kustomization.yaml": "resources: [cni/flannel.yaml, db.yaml]\n"})
    assert fleet.push().returncode == 0
    secret = (fleet.published() / "default/secret_db.yaml").read_text()
    assert PASSWORD not in secret
    assert samples.password(sops.decrypt(secret, age_key, flags=["--ignore-mac"]).stdout) == PASSWORD


def test_each_folder_that_plan_addons_names_is_published_and_builds(fleet):
    cluster = (REPOSITORY / "examples/platform/cluster.yaml").read_text()
    addons = [{"name": "cni", "select": {"namespace": "kube-flannel"}}, {"name": "db", "select": {"kind": "Secret"}}]
    source = {"name": "fleet", "path": WORKFLOW["env"]["RENDERED"]}
    plan = step("PlanAddons", backend="flux", source=source, addons=addons)
    write(fleet.source, {"cluster.yaml": cluster, "krmkit.yaml": step("InjectCIDRs") + plan})
    done = fleet.push()
    assert done.returncode == 0, done.stderr

    rendered = fleet.published()
    management = load_objects(run("kustomize", "build", rendered / "management").stdout)
    paths = [obj["spec"]["path"] for obj in management if obj["kind"] == "Kustomization"]
    output = "---\n".join(run("kustomize", "build", rendered.parents[1] / path).stdout for path in paths)
    assert samples.flannel_network(output) == PODS
    assert samples.password(output).startswith("ENC[")


def test_a_second_render_removes_its_own_stale_files_and_no_others(fleet):
    fleet.push()
    before = read(fleet.published())
    write(fleet.clone / WORKFLOW["env"]["RENDERED"], {"by-hand.yaml": "# mine\n", "cni/NOTES.yaml": "# mine\n"})
    write(fleet.source, {"krmkit.yaml": step("ExpandAdmins", administrators=["admin@example.com"])})
    shutil.rmtree(fleet.source / "cni")

    assert fleet.push().returncode == 0

    after = read(fleet.published())
    assert before.keys() - after.keys() == {"cni/flannel.yaml"}
    assert after.keys() - before.keys() == {"by-hand.yaml", "cni/NOTES.yaml"}


def test_a_removed_administrator_loses_the_binding(fleet):
    fleet.push()
    write(fleet.source, {"krmkit.yaml": INJECT + step("ExpandAdmins", administrators=["next@example.com"])})
    fleet.push()
    assert samples.bound_users(build_as_flux(fleet.published())) == ["next@example.com"]


def test_an_unchanged_source_makes_no_commit(fleet):
    fleet.push()
    assert fleet.git("log", "-1", "--format=%s").startswith("Render ")
    assert fleet.push().returncode == 0
    assert fleet.git("log", "-1", "--format=%s") == "change\n"


def test_a_gitignore_keeps_no_rendered_file_from_the_cluster(fleet):
    write(fleet.clone, {".gitignore": "clusterrolebinding*\n"})
    fleet.push()
    assert samples.bound_users(build_as_flux(fleet.published())) == ["admin@example.com"]


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"krmkit.yaml": step("InjectCIDRs", pods=["192.168.5.0/16"])}, "192.168.0.0/16"),
        ({"ns.json": '{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}'}, "Flux reads only"),
    ],
    ids=["a failed step", "a file that Flux would skip"],
)
def test_a_failed_workflow_publishes_nothing(fleet, files, complaint):
    fleet.push()
    before = read(fleet.published())
    write(fleet.source, files)
    done = fleet.push()
    assert done.returncode == 1
    assert complaint in done.stderr
    assert read(fleet.published()) == before


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"krmkit.yaml": step("DecryptSops")}, "would write decrypted data"),
        ({"db.yaml": samples.SECRET}, "stringData.password: this value is not encrypted"),
        (
            {"kustomization.yaml": f"secretGenerator: [{{name: a, literals: [password={PASSWORD}]}}]"},
            "data.password: this value",
        ),
    ],
    ids=["a step that decrypts", "a Secret that was never encrypted", "a secretGenerator"],
)
def test_plaintext_is_not_published_even_by_a_runner_with_the_key(fleet, age_key, files, complaint):
    write(fleet.source, files)
    done = fleet.push(age_key.env)
    assert done.returncode == 1
    assert complaint in done.stderr
    assert PASSWORD not in done.stdout + done.stderr
    assert not fleet.published().exists()


def test_plaintext_is_not_published_even_if_the_render_may_write_it(fleet, age_key):
    write(fleet.source, {"krmkit.yaml": step("DecryptSops")})
    done = fleet.push(age_key.env | {"FLAGS": "--write-plaintext"})
    assert (done.returncode, "must not be published" in done.stderr) == (1, True)
    assert not fleet.published().exists()


def test_the_install_step_puts_krmkit_on_the_path(tmp_path, checkout):
    env = {"RUNNER_TEMP": tmp_path, "GITHUB_PATH": tmp_path / "path", "KRMKIT_URL": checkout}
    run("bash", "-e", "-c", SCRIPTS[INSTALL], cwd=tmp_path, env=env, timeout=600)
    installed = {"PATH": (tmp_path / "path").read_text().strip()}
    assert "inject-cidrs" in run("krmkit", "list", env=installed).stdout
    run("python3", "-c", "import krm_sdk", env=installed)


def test_an_api_server_accepts_the_kustomization(crd_apiserver):
    objects = load_objects((FLUX / "sync.yaml").read_text())
    (kustomization,) = (obj for obj in objects if obj["kind"] == "Kustomization")
    crd_apiserver.validate([kustomization])
    source = kustomization["spec"]["sourceRef"]
    assert (source["kind"], source["name"]) in [(obj["kind"], obj["metadata"]["name"]) for obj in objects]


@pytest.mark.parametrize("flags", ["", "--each-cluster"])
def test_a_pull_request_passes_only_with_its_rendered_files_and_no_warning(fleet, flags):
    def gate():
        scripts = [job_step["run"] for job_step in WORKFLOW["jobs"]["check"]["steps"][2:]]
        env = WORKFLOW["env"] | {"FLAGS": flags}
        return run("bash", "-e", "-c", "\n".join(scripts), cwd=fleet.clone, env=env, check=False)

    write(fleet.source, {"c1.yaml": "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: c1}\n"})
    assert fleet.push({"FLAGS": flags}).returncode == 0
    assert gate().returncode == 0
    write(fleet.source, {"krmkit.yaml": INJECT + step("ExpandAdmins", administrators=["next@example.com"])})
    done = gate()
    assert (done.returncode, "+  name: next@example.com" in done.stdout) == (1, True)
    write(fleet.source, {"again.yaml": FLANNEL})
    assert fleet.push({"FLAGS": flags}).returncode == 0
    assert "--strict fails on the warnings above" in gate().stderr
    assert WORKFLOW["jobs"]["check"]["steps"][1]["run"] == SCRIPTS[INSTALL]


def test_the_pages_commands_work(tmp_path):
    write(tmp_path, {"clusters/c1/flannel.yaml": FLANNEL})
    follow("docs/flux.md", tmp_path)
    assert (tmp_path / ".github/workflows/render.yaml").exists()
    assert samples.flannel_network((tmp_path / "rendered/c1/flannel.yaml").read_text()) == PODS


def test_a_placeholder_is_published_but_not_what_flux_could_not_decrypt(fleet, age_key):
    later = "apiVersion: v1\nkind: Secret\nmetadata: {name: later}\nstringData:\n  password: ${PASSWORD}\n"
    write(fleet.source, {"later.yaml": later})
    assert fleet.push().returncode == 0
    generator = "secretGenerator: [{name: a, envs: [a.env]}]"
    write(fleet.source, {"kustomization.yaml": generator, "a.env": sops.encrypt("A=1\n", age_key, input_type="dotenv")})
    assert "no sops block" in fleet.push().stderr

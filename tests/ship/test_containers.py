"""The images, built by `make image` and run by podman, kustomize and kpt."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
import yaml

from krmkit.steps.engine.registry import FUNCTIONS
from tests.rigs.apiserver import load_objects
from tests.rigs.processes import Daemon
from tests.rigs.tools import REPOSITORY, kpt_render, kustomize_build, run
from tests.ship import samples
from tests.ship.harness import KEY_FILE, copy_of, each_example, key_of
from tests.ship.pages import follow
from tests.ship.podman import containers
from tests.ship.samples import PASSWORD, read, step, write

pytestmark = containers

FUNCTION_ANNOTATION = "config.kubernetes.io/function"
SOURCE_MOUNT = {"type": "bind", "src": ".", "dst": "/source"}


def shell(podman, function, script):
    return podman.run(podman.image(function), "-ec", script, flags=["--entrypoint=sh"]).stdout


def in_container(config, image, **settings):
    annotations = config["metadata"].setdefault("annotations", {})
    annotations[FUNCTION_ANNOTATION] = json.dumps({"container": {"image": image, **settings}})
    return config


def build(podman, folder, env=None, **options):
    """With exec functions off, so that only a container can have done the work."""
    return run("kustomize", "build", "--enable-alpha-plugins", folder, env=podman.env | (env or {}), **options)


# First, so that the other tests find the images that the page builds.
def test_the_pages_commands_work(podman, tmp_path):
    *_, by_kustomize, by_kpt, by_render = follow("docs/containers.md", tmp_path, podman.env | {"CHECKOUT": REPOSITORY})
    assert samples.bound_users(by_kustomize) == samples.bound_users(by_render) == ["admin@example.com"]
    assert samples.bound_users(by_kpt) == ["alice@example.com", "bob@example.com"]


@pytest.mark.parametrize(
    ("function", "programs"),
    [("all", ["sops"]), ("pipeline", ["helm", "kustomize", "sops"]), ("decrypt-sops", ["sops"]), ("expand-admins", [])],
)
def test_an_image_runs_as_nobody_and_holds_only_the_programs_it_needs(podman, function, programs):
    names = ["sops", "kustomize", "helm", "pip", "pip3*", "pip-*.whl", "ensurepip"]
    names += ["gpg*", "cc", "gcc*", "*-gcc*", "clang*"]
    tests = " -o ".join(f"-name '{name}'" for name in names)
    places = "/usr/bin /usr/sbin /usr/local /usr/lib/python3* /opt /usr/share"
    skipped = " ".join(
        f"-path '{path}' -prune -o" for path in ("/usr/share/doc", "/usr/share/gcc", "*-packages/krmkit")
    )
    search = f"find {places} {skipped} \\( {tests} \\) -print"
    user, *found = shell(podman, function, f"id -un; {search}").split()
    assert (user, sorted(found)) == ("nobody", [f"/usr/local/bin/{name}" for name in programs])


def test_the_pipeline_image_runs_every_command_on_a_git_repository(podman, tmp_path):
    repo = shutil.copytree(REPOSITORY / "examples/check", tmp_path / "repo")
    run(
        "sh", "-c", "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm x", cwd=repo
    )
    (repo / "apps/network/cilium.yaml").write_text((repo / "apps/network/cilium.yaml").read_text().replace("244", "42"))

    def krmkit(*arguments):
        return podman.run(
            podman.image("pipeline"), *arguments, flags=[f"--volume={repo}:/source:ro", "--tmpfs=/tmp"]
        ).stdout

    assert "0 errors, 0 warnings, 2 already in HEAD" in krmkit("check", "--since", "HEAD")
    assert "10.244.0.0/16" in krmkit("diff", "HEAD")
    assert "kind: HelmRelease" in krmkit("build")
    assert "10.42.0.0/16" in krmkit("inventory")
    assert "build/failed" in krmkit("explain")


def test_no_module_is_compiled_at_start(podman):
    done = podman.run(podman.image("all"), "decrypt-sops", "--help", flags=["--env=PYTHONVERBOSE=1"])
    loaded = [line.strip("'") for line in done.stderr.splitlines() if line.startswith("# code object from ")]
    assert any("krm_sdk" in line for line in loaded)
    assert [line for line in loaded if not line.endswith(".pyc")] == []


def test_the_image_prints_each_reference(podman):
    printed = shell(podman, "all", "\n".join(f"krmkit {function.name} --doc" for function in FUNCTIONS))
    assert printed == "".join((REPOSITORY / "catalog" / each.name / "README.md").read_text() for each in FUNCTIONS)


def test_a_mistyped_function_builds_no_image(podman):
    done = podman.make_image("FUNCTION=inject-cidr", check=False)
    assert done.returncode != 0
    assert "did you mean `krmkit inject-cidrs`" in done.stderr


@each_example("kustomization.yaml")
def test_kustomize_gets_the_same_from_the_image_as_from_the_executable(podman, example, tmp_path):
    folder = copy_of(example, tmp_path)
    settings = {"mounts": [SOURCE_MOUNT], "envs": [f"{name}=/source/{KEY_FILE}" for name in key_of(example)]}
    configs = [path for path in folder.rglob("*.yaml") if FUNCTION_ANNOTATION in path.read_text()]
    assert configs
    for path in configs:
        documents = load_objects(path.read_text())
        path.write_text(yaml.dump_all(in_container(each, podman.image("all"), **settings) for each in documents))
    assert build(podman, folder).stdout == kustomize_build(example, env=key_of(example)).stdout


@each_example("Kptfile")
def test_kpt_gets_the_same_from_the_image_as_from_the_executable(podman, example, tmp_path):
    by_image, by_executable = copy_of(example, tmp_path / "image"), copy_of(example, tmp_path / "executable")
    kptfile = yaml.safe_load((example / "Kptfile").read_text())
    for entry in (entry for entries in kptfile["pipeline"].values() for entry in entries):
        _, *function = entry.pop("exec").split()
        entry["image"] = podman.image(*function or ["all"])
    (by_image / "Kptfile").write_text(yaml.dump(kptfile))

    run("kpt", "fn", "render", by_image, "--image-pull-policy=never", env=podman.env)
    kpt_render(by_executable, env=key_of(example))

    assert read(by_image) | {"Kptfile": ""} == read(by_executable) | {"Kptfile": ""}


class TestDecryption:
    @pytest.fixture
    def source(self, tmp_path, age_key):
        return write(tmp_path / "app", {"db.yaml": samples.encrypted_secret(age_key)})

    def decrypt(self, podman, source, *flags, **options):
        config = yaml.safe_load(step("DecryptSops", files=["db.yaml"]))
        request = {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": []}
        stdin = yaml.dump(request | {"functionConfig": config})
        flags = [f"--volume={source}:/source:ro", *flags]
        return podman.run(podman.image("decrypt-sops"), flags=flags, stdin=stdin, **options)

    def password(self, done):
        return samples.password(yaml.dump_all(yaml.safe_load(done.stdout)["items"]))

    def test_a_mounted_key_works_on_a_read_only_file_system(self, podman, source, age_key):
        age_key.path.chmod(0o644)
        done = self.decrypt(podman, source, f"--volume={age_key.path}:/key:ro", "--env=SOPS_AGE_KEY_FILE=/key")
        assert self.password(done) == PASSWORD

    def test_a_key_that_nobody_cannot_read_is_named(self, podman, source, age_key):
        flags = [f"--volume={age_key.path}:/keys/age.txt:ro", "--env=SOPS_AGE_KEY_FILE=/keys/age.txt"]
        done = self.decrypt(podman, source, *flags, check=False)
        assert done.returncode == 1
        assert "/keys/age.txt" in done.stderr

    def test_a_key_service_works_with_no_key_in_the_container(self, podman, source, age_key, tmp_path):
        tenants = [{"name": "team-a", "keyService": "unix:///run/sops/a.sock"}]
        policy = write(tmp_path / "policy", {"policy.yaml": step("SopsPolicy", tenants=tenants)})
        # A socket's path must be short.
        with tempfile.TemporaryDirectory() as sockets:
            socket = Path(sockets, "a.sock")
            argv = ["sops", "keyservice", "--network=unix", f"--address={socket}"]
            with Daemon(argv, log=tmp_path / "log", env=age_key.env) as service:
                service.wait_until(socket.exists)
                socket.chmod(0o666)
                flags = [f"--volume={socket}:/run/sops/a.sock", f"--volume={policy}:/policy:ro"]
                env = ["--env=KRMKIT_SOPS_POLICY=/policy/policy.yaml", "--env=KRMKIT_TENANT=team-a"]
                assert self.password(self.decrypt(podman, source, *flags, *env)) == PASSWORD

    def build(self, podman, source, age_key, kustomization, *, mounted=True, spec=None, **options):
        settings = {"envs": ["SOPS_AGE_KEY"], "mounts": [SOURCE_MOUNT] if mounted else []}
        config = in_container(
            yaml.safe_load(step("DecryptSops", **spec or {})), podman.image("decrypt-sops"), **settings
        )
        secret = samples.encrypted_secret(age_key)
        for base in (source / "base", source.parent / "base"):
            write(base, {"kustomization.yaml": "resources: [db.yaml]\n", "db.yaml": secret})
        write(source, {"kustomization.yaml": kustomization, "step.yaml": yaml.dump(config)})
        return build(podman, source, {"SOPS_AGE_KEY": age_key.identity}, **options)

    @pytest.mark.parametrize(
        ("kustomization", "spec"),
        [
            ("generators: [step.yaml]", {"files": ["db.yaml"]}),
            ("namePrefix: a-\nresources: [db.yaml]\ntransformers: [step.yaml]", {}),
            ("resources: [base]\ntransformers: [step.yaml]", {}),
        ],
        ids=["generator", "resource", "base below"],
    )
    def test_files_under_the_mount_are_verified(self, podman, source, age_key, kustomization, spec):
        done = self.build(podman, source, age_key, kustomization, spec=spec)
        assert samples.password(done.stdout) == PASSWORD

    @pytest.mark.parametrize(("resource", "mounted"), [("../base", True), ("db.yaml", False)])
    def test_a_source_out_of_reach_fails_with_the_ways_out(self, podman, source, age_key, resource, mounted):
        kustomization = f"resources: [{resource}]\ntransformers: [step.yaml]"
        done = self.build(podman, source, age_key, kustomization, mounted=mounted, check=False)
        assert (done.returncode, done.stdout) == (1, "")
        assert "mounted" in done.stderr
        assert "spec.mac" in done.stderr

    def test_skipping_the_mac_needs_no_mount_and_warns(self, podman, source, age_key):
        kustomization = "resources: [../base]\ntransformers: [step.yaml]"
        done = self.build(podman, source, age_key, kustomization, mounted=False, spec={"mac": "skip"})
        assert samples.password(done.stdout) == PASSWORD
        assert "[warning]" in done.stderr

    def test_kpt_eval_verifies_with_no_mount(self, podman, source, age_key):
        flags = [f"--image={podman.image('decrypt-sops')}", "--image-pull-policy=never", "--output=unwrap"]
        passed = ["--env=SOPS_AGE_KEY", "--env=KRMKIT_KPT_PLAINTEXT=1"]
        done = run("kpt", "fn", "eval", source, *flags, *passed, env=podman.env | {"SOPS_AGE_KEY": age_key.identity})
        assert samples.password(done.stdout) == PASSWORD

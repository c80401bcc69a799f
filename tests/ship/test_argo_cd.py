"""The plugin file's own command, in the image, as the patched sidecar would run it. Argo CD does not run."""

import base64
import shutil
from pathlib import PurePosixPath

import pytest
import yaml

from tests.rigs.sops import encrypt, make_age_key
from tests.rigs.tools import REPOSITORY, run
from tests.ship import samples
from tests.ship.pages import follow
from tests.ship.podman import containers
from tests.ship.samples import FLANNEL, INJECT, PASSWORD, PODS, step, write
from tests.sources.samples import chart

ARGO = REPOSITORY / "integrations/argo-cd"
PLUGIN = yaml.safe_load((ARGO / "plugin.yaml").read_text())["spec"]
(SIDECAR,) = yaml.safe_load((ARGO / "repo-server-patch.yaml").read_text())["spec"]["template"]["spec"]["containers"]
MOUNTS = {mount["name"]: mount["mountPath"] for mount in SIDECAR["volumeMounts"]}
MODES = {mount["name"]: "ro" if mount.get("readOnly") else "rw" for mount in SIDECAR["volumeMounts"]}
REQUEST = "_cmp_server/request-1"
APP = "clusters/c1"

# The parts of Argo CD's own Deployment that the patch relies on.
REPO_SERVER = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  selector:
    matchLabels: {app: repo-server}
  template:
    metadata:
      labels: {app: repo-server}
    spec:
      containers:
      - {name: argocd-repo-server, image: registry.example.com/argocd}
      volumes:
      - {name: var-files, emptyDir: {}}
      - {name: plugins, emptyDir: {}}
"""


class Sidecar:
    def __init__(self, podman, folder):
        self._podman = podman
        self.volumes = {name: folder / name for name in ("krmkit-tmp", "krmkit-policy", "krmkit-keys")}
        for volume in self.volumes.values():
            volume.mkdir()
        # As an emptyDir is.
        self.volumes["krmkit-tmp"].chmod(0o777)
        shutil.copy(ARGO / "sops-policy.yaml", self.volumes["krmkit-policy"])
        self.keys = {name: make_age_key(self.volumes["krmkit-keys"], f"{name}.txt") for name in ("team-a", "team-b")}
        for key in self.keys.values():
            # As in a Secret's volume.
            key.path.chmod(0o644)
        self.repository = self.volumes["krmkit-tmp"] / REQUEST
        self.app = self.repository / APP

    def generate(self, project, **env):
        assert (self.app / PLUGIN["discover"]["fileName"]).exists()
        assert SIDECAR["image"] == self._podman.image("pipeline")
        env = {entry["name"]: entry["value"] for entry in SIDECAR["env"]} | {"ARGOCD_APP_PROJECT_NAME": project} | env
        program, *args = PLUGIN["generate"]["command"] + PLUGIN["generate"]["args"]
        flags = [
            f"--user={SIDECAR['securityContext']['runAsUser']}",
            # Kubernetes makes up no passwd entry.
            "--passwd=false",
            f"--entrypoint={program}",
            f"--workdir={PurePosixPath(MOUNTS['krmkit-tmp'], REQUEST, APP)}",
            *(f"--volume={folder}:{MOUNTS[name]}:{MODES[name]}" for name, folder in self.volumes.items()),
            *(f"--env={name}={value}" for name, value in env.items()),
        ]
        return self._podman.run(SIDECAR["image"], *args, flags=flags, check=False)


@pytest.fixture
def sidecar(podman, tmp_path):
    """Team A's overlay, on a base outside the Application's folder."""
    sidecar = Sidecar(podman, tmp_path)
    files = {
        "base/kustomization.yaml": "resources: [flannel.yaml, db.yaml]\n",
        "base/flannel.yaml": FLANNEL,
        "base/db.yaml": samples.encrypted_secret(sidecar.keys["team-a"]),
        f"{APP}/kustomization.yaml": "resources: [../../base]\n",
        f"{APP}/krmkit.yaml": INJECT + step("DecryptSops"),
    }
    write(sidecar.repository, files)
    return sidecar


def assert_refused(done, reason):
    __tracebackhide__ = True
    assert done.returncode != 0
    assert done.stdout == ""
    assert reason in done.stderr
    assert PASSWORD not in done.stderr


@containers
def test_a_project_renders_its_overlay_with_its_own_key(sidecar):
    done = sidecar.generate("team-a")
    assert done.returncode == 0, done.stderr
    assert (samples.flannel_network(done.stdout), samples.password(done.stdout)) == (PODS, PASSWORD)


@containers
def test_another_project_is_refused_whatever_the_repository_sets(sidecar):
    settable = {f"{prefix}KRMKIT_TENANT": "team-a" for prefix in ("ARGOCD_ENV_", "PARAM_")}
    assert_refused(sidecar.generate("team-b", **settable), sidecar.keys["team-a"].recipient)


@containers
@pytest.mark.parametrize(("project", "reason"), [("default", "default"), ("", "ARGOCD_APP_PROJECT_NAME")])
def test_an_unknown_project_decrypts_nothing(sidecar, project, reason):
    assert_refused(sidecar.generate(project), reason)


@containers
def test_only_decryption_needs_the_policy(sidecar):
    (sidecar.volumes["krmkit-policy"] / "sops-policy.yaml").unlink()
    assert_refused(sidecar.generate("team-a"), "sops-policy.yaml")
    write(sidecar.app, {"krmkit.yaml": INJECT})
    assert samples.flannel_network(sidecar.generate("team-a").stdout) == PODS


@containers
def test_a_step_cannot_read_another_requests_files(sidecar):
    write(sidecar.repository.parent, {"request-2/db.yaml": samples.encrypted_secret(sidecar.keys["team-a"])})
    steps = step("DecryptSops", files=["../../../request-2/db.yaml"])
    write(sidecar.app, {"krmkit.yaml": steps, "kustomization.yaml": "resources: []\n"})
    assert_refused(sidecar.generate("team-a"), "KRMKIT_ROOT")


@containers
def test_a_repositorys_exec_function_is_refused(sidecar):
    annotations = {"config.kubernetes.io/function": "exec: {path: cat}"}
    function = {"apiVersion": "example.com/v1", "kind": "Cat", "metadata": {"name": "cat", "annotations": annotations}}
    kustomization = "resources: [../../base]\ntransformers: [cat.yaml]\n"
    write(sidecar.app, {"cat.yaml": yaml.dump(function), "kustomization.yaml": kustomization})
    assert_refused(sidecar.generate("team-a"), "runs no program that a repository chooses")


@containers
def test_the_image_renders_a_chart_once_the_operator_allows_it(sidecar):
    chart(sidecar.app / "charts/shop", **{"values.yaml": encrypt(f"password: {PASSWORD}\n", sidecar.keys["team-a"])})
    write(sidecar.app, {"kustomization.yaml": "helmCharts: [{name: shop}]\n", "krmkit.yaml": step("DecryptSops")})
    assert_refused(sidecar.generate("team-a"), "--enable-helm")
    done = sidecar.generate("team-a", KRMKIT_ENABLE_HELM="true", ARGOCD_APP_NAME="shop", KUBE_VERSION="1.34")
    assert base64.b64encode(PASSWORD.encode()).decode() in done.stdout, done.stderr


@pytest.mark.parametrize(("linked", "reason"), [(False, "no krmkit.yaml"), (True, "KRMKIT_ROOT")])
def test_the_steps_must_be_a_file_of_the_repository(tmp_path, linked, reason):
    app = write(tmp_path / REQUEST / APP, {"flannel.yaml": FLANNEL})
    if linked:
        (app / "krmkit.yaml").symlink_to(write(tmp_path, {"outside.yaml": INJECT}) / "outside.yaml")
    command = PLUGIN["generate"]["command"] + PLUGIN["generate"]["args"]
    assert_refused(run(*command, cwd=app, env={"ARGOCD_APP_PROJECT_NAME": "team-a"}, check=False), reason)


def test_the_pages_kustomization_gives_a_valid_repo_server(tmp_path, apiserver):
    write(tmp_path, {"install.yaml": REPO_SERVER})
    *_, output = follow("docs/argo-cd.md", tmp_path)

    deployment = samples.only(output, "Deployment")
    pod = deployment["spec"]["template"]["spec"]
    images = {container["name"]: container["image"] for container in pod["containers"]}
    assert images["krmkit"] == "registry.example.com/platform/krmkit/pipeline:1"
    assert "argocd-repo-server" in images
    names = {volume["name"]: volume["configMap"]["name"] for volume in pod["volumes"] if "configMap" in volume}
    for volume, file in (("krmkit-plugin", "plugin.yaml"), ("krmkit-policy", "sops-policy.yaml")):
        assert samples.only(output, "ConfigMap", names[volume])["data"] == {file: (ARGO / file).read_text()}
    apiserver.validate([deployment])


def test_an_api_server_accepts_the_application(crd_apiserver):
    application = yaml.safe_load((ARGO / "application.yaml").read_text())
    crd_apiserver.validate([application])
    assert (
        application["spec"]["source"]["plugin"]["name"]
        == yaml.safe_load((ARGO / "plugin.yaml").read_text())["metadata"]["name"]
    )


def test_the_plugin_that_is_chosen_by_name_only_lacks_the_demand_for_steps():
    by_name = yaml.safe_load((ARGO / "plugin-by-name.yaml").read_text())["spec"]
    (script,), (own,) = PLUGIN["generate"]["args"], by_name["generate"]["args"]
    assert by_name == {"generate": {"command": PLUGIN["generate"]["command"], "args": [own]}}
    assert own.split("\n\n") == [part for part in script.split("\n\n") if "krmkit.yaml" not in part]

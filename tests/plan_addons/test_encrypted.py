"""Encrypted objects reach Argo CD through the plugin, whose own command is run on the rendered folders."""

import pytest
import yaml

from tests.plan_addons.harness import addon, cluster, config, make, payload, read_folders, render, stream, write
from tests.plan_addons.placement.harness import TOKEN
from tests.plan_addons.test_orchestrators import kpt_package, read
from tests.plan_addons.test_plans import cloud
from tests.rigs import sops
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import REPOSITORY, kpt_render, run

PLUGIN = yaml.safe_load((REPOSITORY / "integrations/argo-cd/plugin.yaml").read_text())


def secret(name, namespace, **metadata):
    return make("v1", "Secret", name, namespace, stringData={"k": f"{name}-hunter2"}, **metadata)


def encrypted(key, *objects):
    return sops.encrypt(stream(objects), key, flags=sops.SECRET_DATA_ONLY)


def generate(folder, key, check=True):
    tenants = [{"name": "default", "ageKeyFiles": [str(key.path)]}]
    policy = key.path.with_name("policy.yaml")
    policy.write_text(stream([make("krmkit.dev/v1", "SopsPolicy", "p", spec={"tenants": tenants})]))
    env = {"KRMKIT_SOPS_POLICY": str(policy), "ARGOCD_APP_PROJECT_NAME": "default"}
    command = PLUGIN["spec"]["generate"]
    return run(*command["command"], *command["args"], cwd=folder, env=env, check=check)


def delivered(root, key):
    """Each Secret that an Application's plugin gives, by the Application's name."""
    assert not [name for name, text in read(root).items() if "hunter2" in text or TOKEN in text]
    found = {}
    for obj in read_folders(root)["management"]:
        assert "sops" not in obj
        if obj["kind"] == "Application" and "plugin" in (source := obj["spec"]["source"]):
            assert source["plugin"] == {"name": PLUGIN["metadata"]["name"]}
            made = load_objects(generate(root / source["path"].removeprefix("rendered/c1/"), key).stdout)
            place = "workload" if "name" in obj["spec"]["destination"] else "management"
            found[obj["metadata"]["name"]] = [
                (place, item["metadata"]["namespace"], item["metadata"]["name"], *item["stringData"].values())
                for item in made
            ]
    return found


@pytest.mark.parametrize("prefix", [None, "p-"])
def test_each_secret_of_a_file_reaches_its_own_cluster_with_the_mac_verified(tmp_path, age_key, prefix):
    text = encrypted(age_key, secret("identity", "fleet"), secret("token", "kube-system", labels={"addon": "a"}))
    files = {"krmkit.yaml": [config("argo", [addon("a")])], "all.yaml": [cluster(), payload("a")], "s/s.yaml": text}
    if prefix:
        files["kustomization.yaml"] = [{"resources": ["all.yaml", "s"]}]
        files["s/kustomization.yaml"] = [{"resources": ["s.yaml"], "namePrefix": prefix}]
    write(tmp_path / "in", files)
    render(tmp_path)
    assert delivered(tmp_path / "out", age_key) == {
        "c1-management.secrets": [("management", "fleet", f"{prefix or ''}identity", "identity-hunter2")],
        "c1-a.secrets": [("workload", "kube-system", f"{prefix or ''}token", "token-hunter2")],
    }
    copy = tmp_path / "out/secrets/a/secret_fleet_identity.yaml"
    assert copy.read_text() == text
    copy.write_text(text.replace("addon: a", "addon: b"))
    tampered = generate(copy.parent, age_key, check=False)
    assert (tampered.returncode, tampered.stdout, "MAC" in tampered.stderr) == (1, "", True)


def test_a_moved_credential_gets_its_new_name_after_its_file_is_verified(tmp_path, age_key):
    addons, objects, spec = cloud()
    (credential,) = [obj for obj in objects if obj["kind"] == "Secret"]
    objects.remove(credential)
    files = {"krmkit.yaml": [config("argo", addons, **spec)], "all.yaml": objects}
    write(tmp_path / "in", files | {"s.yaml": encrypted(age_key, credential)})
    render(tmp_path)
    ((name, [(place, namespace, secret_name, *values)]),) = delivered(tmp_path / "out", age_key).items()
    assert (name, place, namespace, TOKEN in values) == ("c1-cloud-controller.secrets", "management", "fleet", True)
    (deployment,) = [obj for obj in read_folders(tmp_path / "out")["controllers/cloud"] if obj["kind"] == "Deployment"]
    assert f"'{secret_name}'" in str(deployment["spec"])


@pytest.mark.parametrize("backend", ["argo", "flux"])
def test_under_kpt_an_unmarked_copy_is_not_taken_for_a_source(tmp_path, age_key, backend):
    step = config(backend, [{"name": "a", "select": {"path": "a"}}])
    kpt_package(tmp_path, [step], {"all.yaml": [cluster()], "a/s.yaml": encrypted(age_key, secret("token", "x"))})
    kpt_render(tmp_path)
    first = read(tmp_path)
    copy = f"{'secrets' if backend == 'argo' else 'addons'}/a/secret_x_token.yaml"
    assert "token-hunter2" in sops.decrypt(first[copy], age_key).stdout
    kpt_render(tmp_path)
    assert read(tmp_path) == first
    if backend == "argo":
        assert "token-hunter2" in generate(tmp_path / "secrets/a", age_key).stdout


@pytest.mark.parametrize("backend", ["flux", "argo"])
def test_under_kpt_an_encrypted_source_that_loses_its_addon_is_refused(tmp_path, age_key, backend):
    addons = [addon("b"), {"name": "a", "select": {"path": "a"}}]
    files = {"all.yaml": [cluster(), payload("b")], "a/s.yaml": encrypted(age_key, secret("token", "x"))}
    kpt_package(tmp_path, [config(backend, addons)], files)
    kpt_render(tmp_path)
    kpt_package(tmp_path, [config(backend, addons[:1])], {})
    refused = kpt_render(tmp_path, check=False)
    assert refused.returncode == 1 and "which was part of a" in refused.stderr


def test_what_the_plugin_could_not_verify_is_refused(tmp_path, age_key):
    patch = {"patch": stream([make("v1", "Secret", "s", "fleet", type="example.com/other")])}
    files = {"krmkit.yaml": [config("argo", [addon("a")])], "all.yaml": [cluster(), payload("a")]}
    index = {"resources": ["all.yaml", "s.yaml"], "patches": [patch]}
    write(tmp_path / "in", files | {"s.yaml": encrypted(age_key, secret("s", "fleet")), "kustomization.yaml": [index]})
    assert "change only its metadata" in render(tmp_path, check=False).stderr
    assert (
        "write the folders with `krmkit render -o`" in run("krmkit", "render", "in", cwd=tmp_path, check=False).stderr
    )


@pytest.mark.parametrize("count", [1, 2])
def test_what_a_fleet_shares_has_one_application(tmp_path, age_key, count):
    source = {"url": "https://git.example.com/fleet.git", "path": "out/{cluster}"}
    files = {
        "krmkit.yaml": [config("argo", [addon("a")], source=source, argo={"application": {"project": "{cluster}"}})],
        "all.yaml": [*(cluster(name=f"c{number}") for number in range(count)), payload("a")],
        "shared.yaml": encrypted(age_key, secret("identity", "fleet")),
        "own.yaml": encrypted(age_key, secret("own", "fleet", labels={"krmkit.dev/cluster": "c0"})),
    }
    write(tmp_path / "in", files)
    render(tmp_path, "--each-cluster")
    objects = [obj for folder in read_folders(tmp_path / "out").values() for obj in folder]
    projects = {
        obj["metadata"]["name"].partition("-")[0]: obj["spec"]["project"]
        for obj in objects
        if obj["kind"] == "Application"
    }
    assert (projects["c0"], projects["shared"]) == ("c0", "default")
    sources = [obj["spec"]["source"] for obj in objects if obj["kind"] == "Application"]
    streams = [generate(tmp_path / source["path"], age_key).stdout for source in sources if "plugin" in source]
    assert sorted(obj["stringData"]["k"] for text in streams for obj in load_objects(text)) == [
        "identity-hunter2",
        "own-hunter2",
    ]

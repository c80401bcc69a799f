"""Placement through plan-addons itself, under render, kpt and kustomize."""

import re
from pathlib import Path

import yaml

from tests.plan_addons.harness import chart, run_steps
from tests.plan_addons.placement.harness import (
    TOKEN,
    Driver,
    capi_cluster,
    make,
    of_kind,
    one,
    secret,
    upstream_text,
    workload,
)
from tests.rigs import sops
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import kpt_render, kustomize_build, run

CLUSTER = capi_cluster(controlPlaneEndpoint={"host": "api.example.com", "port": 6443})


def labelled(objects, addon):
    for obj in objects:
        obj["metadata"].setdefault("labels", {})["addon"] = addon
    return objects


def plan(credential, *others, **settings):
    moved = {"name": "cloud", "placement": "management", "credentials": [credential]}
    addons = [entry | {"select": {"labels": {"addon": entry["name"]}}} for entry in (moved, *others)]
    spec = {"backend": "flux", "source": {"name": "fleet"}, "addons": addons, **settings}
    return make("krmkit.dev/v1", "PlanAddons", "addons", None, spec=spec)


def write(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, objects in files.items():
        (folder / (name if name == "Kptfile" else f"{name}.yaml")).write_text(yaml.safe_dump_all(objects))
    return folder


def texts(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.yaml")}


def test_the_ebs_driver_is_split_with_its_credential_still_encrypted(tmp_path, age_key, crd_apiserver):
    manifests = labelled(load_objects(upstream_text("ebs")), "cloud")
    source, out = write(tmp_path / "in", krmkit=[plan("aws-secret")], all=[CLUSTER, *manifests]), tmp_path / "out"
    clear = yaml.safe_dump(secret("aws-secret", keys=["key_id", "access_key"]))
    (source / "secret.yaml").write_text(sops.encrypt(clear, age_key, flags=sops.SECRET_DATA_ONLY))
    run("krmkit", "render", source, "-o", out)

    (holder,) = [name for name, text in texts(out).items() if "ENC[" in text]
    assert holder.startswith("controllers/cloud/secret_fleet_c1-aws-secret-")
    decrypted = yaml.safe_load(sops.decrypt(texts(out)[holder], age_key, flags=["--ignore-mac"]).stdout)
    assert decrypted["stringData"]["access_key"] == TOKEN

    folders = ("controllers/cloud", "addons/cloud", "management")
    controller, node_side, entry = (load_objects(run("kustomize", "build", out / name).stdout) for name in folders)
    assert of_kind(controller, "Deployment") and of_kind(node_side, "DaemonSet")
    assert "aws-secret" not in yaml.safe_dump(node_side)
    specs = {obj["spec"]["path"]: obj["spec"] for obj in of_kind(entry, "Kustomization")}
    assert "kubeConfig" in specs["./addons/cloud"]
    assert "kubeConfig" not in specs["./controllers/cloud"]
    assert specs["./controllers/cloud"]["decryption"] == {"provider": "sops"}
    crd_apiserver.validate([decrypted, *(obj for obj in controller if obj["kind"] != "Secret"), *node_side, *entry])


def test_the_manuals_example_is_what_happens():
    page = (Path(__file__).parents[3] / "docs/management-placement.md").read_text()
    step, before, after = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)[:3])
    driver = Driver()
    binding = driver.binding | {"kind": "RoleBinding", "metadata": before["metadata"]}
    binding["subjects"][0]["name"] = "ccm"
    role = make("rbac.authorization.k8s.io/v1", "Role", "acme", rules=driver.rules)
    binding["roleRef"]["kind"] = "Role"
    output = run_steps([step], [CLUSTER, before, role, binding, secret("hcloud")])
    assert output.messages("warning") == ""
    moved = one(output.folders["controllers/ccm"], "Deployment")
    pod = moved["spec"]["template"]["spec"]
    del pod["volumes"], pod["containers"][0]["volumeMounts"]
    assert pod == after["spec"]["template"]["spec"]
    assert after["metadata"].items() <= moved["metadata"].items()


def test_another_addon_may_not_refer_to_the_credential(tmp_path):
    agent = workload("DaemonSet", "agent", {"containers": [{"envFrom": [{"secretRef": {"name": "cloud"}}]}]})
    objects = [CLUSTER, *labelled(Driver().objects, "cloud"), *labelled([agent], "agent")]
    done = run("krmkit", "render", write(tmp_path, krmkit=[plan("cloud", {"name": "agent"})], all=objects), check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "DaemonSet/kube-system/agent spec.template.spec.containers[0].envFrom[0].secretRef.name" in done.stderr


def test_another_clusters_credential_is_never_taken():
    driver = Driver()
    driver.objects.remove(driver.secret)
    theirs, ours = secret("cloud", keys=["theirs"]), secret("cloud", "vault", keys=["ours"])
    theirs["metadata"]["labels"] = {"krmkit.dev/cluster": "c2"}
    output = run_steps([plan("cloud")], [CLUSTER, theirs, ours, *labelled(driver.objects, "cloud")])
    assert list(one(output.folders["controllers/cloud"], "Secret")["stringData"]) == ["ours"]


def test_a_leak_in_the_moved_addon_is_reported_once():
    driver = Driver()
    driver.add_node_side(envFrom=[{"secretRef": {"name": "cloud"}}])
    output = run_steps([plan("cloud")], [CLUSTER, *labelled(driver.objects, "cloud")])
    assert output.errors.count("refers to credential cloud") == 1


def test_a_credential_that_chart_values_repeat_as_a_number_is_refused():
    driver, step = Driver(), plan("cloud")
    driver.secret["stringData"]["password"] = "12345678"
    step["spec"]["addons"].append(chart("app", values={"pin": 12345678}))
    assert (
        "repeat key password of credential cloud"
        in run_steps([step], [CLUSTER, *labelled(driver.objects, "cloud")]).errors
    )


def test_an_unknown_container_that_the_earlier_output_already_holds_is_a_warning():
    driver, step = Driver(), plan("cloud")
    driver.as_csi()
    objects = [CLUSTER, *labelled(driver.objects, "cloud")]
    step["spec"]["addons"][0]["containers"] = [{"name": "manager", "kubeconfig": "none"}]
    rendered = run_steps([step], objects)
    assert "loses its API access" in run_steps([plan("cloud")], objects).errors
    again = run_steps([plan("cloud")], objects, previous=rendered)
    assert again.errors == ""
    assert "loses its API access" in again.messages("warning")


def test_answers_for_an_addon_that_does_not_move_are_refused():
    step = plan("cloud", {"name": "agent", "workloadSecrets": ["x"]})
    objects = [CLUSTER, *labelled(Driver().objects, "cloud"), *labelled([secret("x", keys=[])], "agent")]
    assert "addons[1]: containers and workloadSecrets describe moved controllers" in run_steps([step], objects).errors


def test_a_second_kpt_render_changes_no_file(tmp_path):
    driver = Driver()
    driver.objects.remove(driver.secret)
    local = {"annotations": {"config.kubernetes.io/local-config": "true"}}
    step = plan("cloud")
    kptfile = make(
        "kpt.dev/v1", "Kptfile", "p", None, pipeline={"mutators": [{"exec": "krmkit", "configPath": "s.yaml"}]}
    )
    for obj in (step, kptfile):
        obj["metadata"] |= local
    write(tmp_path, Kptfile=[kptfile], s=[step], all=[CLUSTER, driver.secret, *labelled(driver.objects, "cloud")])
    kpt_render(tmp_path)
    first = texts(tmp_path)
    assert sorted(name.split("/")[0] for name, text in first.items() if TOKEN in text) == ["all.yaml", "controllers"]
    kpt_render(tmp_path)
    assert texts(tmp_path) == first


def test_kustomize_emits_the_controller_with_references_that_resolve(tmp_path):
    step = plan("cloud", emit="controllers/cloud")
    step["metadata"]["annotations"] = {"config.kubernetes.io/function": "exec: {path: krmkit}"}
    driver = Driver()
    driver.objects.remove(driver.secret)
    generator = {"name": "cloud", "namespace": "kube-system", "literals": [f"token={TOKEN}"]}
    index = {"resources": ["all.yaml"], "secretGenerator": [generator], "transformers": ["s.yaml"]}
    write(tmp_path, kustomization=[index], s=[step], all=[CLUSTER, *labelled(driver.objects, "cloud")])
    objects = load_objects(kustomize_build(tmp_path).stdout)
    assert sorted(obj["kind"] for obj in objects) == ["Certificate", "ConfigMap", "Deployment", "Issuer", "Secret"]
    (container,) = one(objects, "Deployment")["spec"]["template"]["spec"]["containers"]
    assert container["env"][0]["valueFrom"]["secretKeyRef"]["name"] == one(objects, "Secret")["metadata"]["name"]

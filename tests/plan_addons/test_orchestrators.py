"""Under real kustomize and kpt, and through the command."""

import re
import shutil

import pytest
import yaml

from tests.plan_addons.harness import (
    OLD,
    addon,
    chart,
    cluster,
    config,
    make,
    payload,
    planned,
    read_folders,
    render,
    write,
)
from tests.plan_addons.test_plans import cloud, names, secret_text
from tests.rigs import sops
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import REPOSITORY, kpt_render, kustomize_build, run
from tests.ship.pages import follow

ORDERED = [addon("cni", upgrade="before"), addon("dns", "cni", upgrade="after")]


def read(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def kpt_package(folder, steps, files):
    shutil.copy(REPOSITORY / "catalog/plan-addons/examples/kpt/Kptfile", folder)
    local = {"config.kubernetes.io/local-config": "true"}
    write(folder, {"plan.yaml": [make("krmkit.dev/v1", "Pipeline", "all", annotations=local, spec={"steps": steps})]})
    write(folder, files)


def kustomized(folder, step, objects, check=True, **kustomization):
    step["metadata"]["annotations"] = {"config.kubernetes.io/function": "exec: {path: krmkit}"}
    index = {"resources": ["all.yaml"], "transformers": ["plan.yaml"], **kustomization}
    write(folder, {"all.yaml": objects, "plan.yaml": [step], "kustomization.yaml": [index]})
    return kustomize_build(folder, check=check)


def test_in_place_kpt_loses_no_source_and_a_second_render_changes_nothing(tmp_path, age_key):
    moved, objects, spec = cloud(payload("dns"), make("v1", "Namespace", "fleet"))
    objects[0]["spec"]["clusterNetwork"] = {"pods": {"cidrBlocks": ["10.32.0.0/14"]}}
    network = '{"Network": "10.244.0.0/16", "Backend": {"Type": "vxlan"}}'
    flannel = payload("cni", name="kube-flannel-cfg", **{"net-conf.json": network})
    admins = {"name": "admins", "select": {"annotations": {"krmkit.dev/generated-by": "ExpandAdmins/admins"}}}
    steps = [
        make("krmkit.dev/v1", "InjectCIDRs", "cidrs"),
        make("krmkit.dev/v1", "ExpandAdmins", "admins", spec={"administrators": ["a@example.com"]}),
        config("flux", [*ORDERED, *moved, addon("a"), admins], upgradingFrom=OLD, **spec),
    ]
    encrypted = sops.encrypt(secret_text(), age_key, flags=sops.SECRET_DATA_ONLY)
    kpt_package(tmp_path, steps, {"all.yaml": [*objects, flannel], "secret.yaml": encrypted})
    kpt_render(tmp_path)
    first = read(tmp_path)
    assert names(load_objects(first["all.yaml"])) == names([*objects, flannel])
    assert "hunter2" in sops.decrypt(first["secret.yaml"], age_key).stdout
    assert "10.32.0.0/14" in first["addons/cni/configmap_kube-system_kube-flannel-cfg.yaml"]
    assert "Namespace/fleet" in names(load_objects(kustomize_build(tmp_path / "management").stdout))
    assert "a@example.com" in kustomize_build(tmp_path / "addons/admins").stdout
    kpt_render(tmp_path)
    assert read(tmp_path) == first


def test_under_kpt_an_addon_that_is_dropped_does_not_go_to_the_management_cluster(tmp_path):
    kpt_package(tmp_path, [config("argo", ORDERED)], {"all.yaml": [cluster(), payload("cni"), payload("dns")]})
    kpt_render(tmp_path)
    kpt_package(tmp_path, [config("argo", ORDERED[:1])], {})
    assert "no addon selects ConfigMap/kube-system/dns any more" in kpt_render(tmp_path).stderr
    files = read(tmp_path)
    assert [name for name, text in files.items() if "dns" in name + text] == ["all.yaml"]


def test_render_writes_folders_that_kustomize_builds_and_none_is_inside_another(tmp_path):
    step = config("flux", ORDERED, source={"name": "fleet", "path": "out/{cluster}"})
    upgrading = cluster(name="c2", annotations={"krmkit.dev/upgrading-from": OLD})
    write(tmp_path, {"in/krmkit.yaml": [step], "in/all.yaml": [cluster(), upgrading, payload("cni"), payload("dns")]})
    run("krmkit", "render", "in", "--each-cluster", "-o", "out", cwd=tmp_path)
    folders = [path.parent for path in (tmp_path / "out").rglob("kustomization.yaml")]
    assert not [folder for folder in folders if set(folder.parents) & set(folders)]
    assert {path.parent for path in (tmp_path / "out").rglob("*.yaml")} == {*folders, tmp_path / "out/_sync"}
    for name, first in (("c1", None), ("c2", [{"name": "c2-cni"}])):
        applied = load_objects(kustomize_build(tmp_path / "out" / name / "management").stdout)
        specs = {obj["metadata"]["name"]: obj["spec"] for obj in applied}
        assert specs[f"{name}-cluster"].get("dependsOn") == first
        assert all(tmp_path / spec["path"] in folders for spec in specs.values())
    assert names(load_objects(kustomize_build(tmp_path / "out/c2/cluster").stdout)) == ["Cluster/c2"]


def test_a_folder_builds_with_its_own_lock_and_not_with_a_stale_one(tmp_path):
    stale, current = planned("flux", ORDERED), planned("flux", ORDERED, upgradingFrom=OLD)
    write(tmp_path, current.files)
    index = yaml.safe_load(current.files["cluster/kustomization.yaml"])
    outcomes = []
    for output in (current, stale):
        # Flux and Argo CD both add their patches to the folder's kustomization.
        patches = output.one("Kustomization", "c1-cluster")["spec"]["patches"]
        write(tmp_path, {"cluster/kustomization.yaml": [index | {"patches": patches}]})
        outcomes.append(kustomize_build(tmp_path / "cluster", check=False))
    assert names(load_objects(outcomes[0].stdout)) == ["Cluster/c1"]
    assert outcomes[1].returncode == 1
    assert "test failed" in outcomes[1].stderr


def reader():
    pod = {"containers": [{"name": "c", "image": "i", "envFrom": [{"configMapRef": {"name": "settings"}}]}]}
    return make("v1", "Pod", "reader", "kube-system", labels={"addon": "a"}, spec=pod)


GENERATOR = {"name": "settings", "namespace": "kube-system", "literals": ["k=v"], "options": {"labels": {"addon": "a"}}}


def test_an_emitted_payload_keeps_kustomizes_hashes_and_matches_the_lock_of_the_other_build(tmp_path):
    def build(emit):
        step = config("argo", [addon("a", upgrade="after")], emit=emit)
        done = kustomized(tmp_path, step, [cluster(), reader()], configMapGenerator=[GENERATOR], namePrefix="p-")
        return {
            obj["kind"]: obj for obj in load_objects(done.stdout) if not obj["metadata"]["name"].endswith("cluster")
        }

    emitted = build("a")
    assert set(emitted) == {"ConfigMap", "Pod"}
    name = emitted["Pod"]["spec"]["containers"][0]["envFrom"][0]["configMapRef"]["name"]
    assert name == emitted["ConfigMap"]["metadata"]["name"]
    assert name.startswith("p-settings-")
    (application,) = build("management").values()
    (patch,) = application["spec"]["source"]["kustomize"]["patches"]
    assert emitted["Pod"]["metadata"]["annotations"]["krmkit.dev/lock"] in patch["patch"]


@pytest.mark.parametrize("prefix", ["", "p-"])
def test_a_reference_that_kustomize_has_yet_to_correct_is_not_embedded(tmp_path, prefix):
    step = config("crs", [addon("a")])
    done = kustomized(tmp_path, step, [cluster(), reader()], False, configMapGenerator=[GENERATOR], namePrefix=prefix)
    if prefix:
        assert (done.returncode, "corrects this reference only after" in done.stderr) == (1, True)
    else:
        assert done.stdout.count("name: settings\n") == 2
        assert "config.kubernetes.io" not in done.stdout


def test_graph_draws_creation_upgrade_and_deletion(tmp_path):
    addons = [*ORDERED, addon("lb", "dns", onDelete="before")]
    write(tmp_path, {"krmkit.yaml": [config("argo", addons)], "all.yaml": [cluster()]})
    lines = [line.strip() for line in run("krmkit", "graph", tmp_path).stdout.splitlines()]
    assert lines[0] == "flowchart LR"
    assert 'create_a0["cni"]' in lines
    assert [line for line in lines if "->" in line] == [
        "create_cluster --> create_api",
        "create_api --> create_a0",
        "create_a0 --> create_a1",
        "create_a1 --> create_a2",
        "upgrade_start --> upgrade_end",
        "upgrade_a0 --> upgrade_a1",
        "upgrade_a1 --> upgrade_a2",
        "upgrade_a0 --> upgrade_start",
        "upgrade_end --> upgrade_a1",
        "delete_a2 --> delete_cluster",
        "delete_cluster -. with it .-> delete_a0",
        "delete_cluster -. with it .-> delete_a1",
    ]


def test_a_chain_draws_one_edge_for_each_dependency(tmp_path):
    addons = [chart(f"a{n}", *[f"a{n - 1}"][:n], onDelete="orphan" if n == 2 else "before") for n in range(5)]
    write(tmp_path, {"krmkit.yaml": [config("argo", addons)], "all.yaml": [cluster()]})
    edges = re.findall(r"delete_(\w+) --> delete_(\w+)", run("krmkit", "graph", tmp_path).stdout)
    assert edges == [("a1", "a0"), ("a3", "a1"), ("a4", "a3"), ("a0", "cluster")]


def test_the_reference_opens_with_an_input_and_its_output(tmp_path):
    page = "catalog/plan-addons/README.md"
    (printed,) = follow(page, tmp_path)
    assert f"```text\n{printed}```" in (REPOSITORY / page).read_text()


def test_render_learns_from_its_last_output_what_an_addon_was(tmp_path):
    def rendered(addons, *flags, version="v1.34.1"):
        step = config("flux", addons, flux={"version": "2.7"})
        write(tmp_path / "in", {"krmkit.yaml": [step], "all.yaml": [cluster(version)]})
        return render(tmp_path, *flags, check=False)

    rendered([chart("a"), chart("old")])
    assert "this render drops the addon old" in rendered([chart("a")], "--check").stderr
    assert "would go down from v1.34.1 to v1.33.4" in rendered([chart("a"), chart("old")], version=OLD).stderr
    absent = [chart("a"), {"name": "old", "state": "absent"}]
    assert [rendered(absent, "--strict", *flags).returncode for flags in ([], ["--check"])] == [0, 0]
    folders = read_folders(tmp_path / "out")
    (unit,) = [obj for obj in folders["management"] if obj["metadata"]["name"] == "c1-old"]
    assert (folders["addons/old"], "kubeConfig" in unit["spec"], unit["spec"]["prune"]) == ([], False, True)
    assert kustomize_build(tmp_path / "out/addons/old").stdout == ""
    assert rendered([chart("a")], "--strict").returncode == 0


def test_only_the_plans_own_sync_file_builds_its_output(tmp_path):
    def build(sync_file, path=None):
        """As Flux does: a folder with no kustomization gets one that lists the kustomizations below it."""
        source, unit = load_objects((REPOSITORY / "integrations/flux" / sync_file).read_text())
        folder = tmp_path / (path or unit["spec"]["path"])
        resources = [str(index.parent.relative_to(tmp_path)) for index in folder.rglob("kustomization.yaml")]
        write(tmp_path, {"kustomization.yaml": [{"resources": resources, "patches": unit["spec"].get("patches", [])}]})
        return source["metadata"], run("kustomize", "build", tmp_path, check=False)

    write(tmp_path / "rendered/c1", planned("flux", ORDERED).files)
    _, refused = build("sync.yaml")
    assert refused.returncode and "use-plan-sync.yaml" in refused.stderr
    source, built = build("plan-sync.yaml")
    units = load_objects(built.stdout)
    assert {unit["kind"] for unit in units} == {"Kustomization"}
    for unit in units:
        assert {"namespace": unit["metadata"]["namespace"]} | unit["spec"]["sourceRef"] == source | {
            "kind": "GitRepository"
        }
        assert (tmp_path / unit["spec"]["path"]).is_dir()
    assert build("sync.yaml", "rendered/c1/management")[1].stdout == built.stdout

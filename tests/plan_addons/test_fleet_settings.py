"""One plan for clusters that differ: selectors, overrides, paths, templates and versions."""

import pytest
import yaml

from krm_sdk import KubeObject, ResourceList
from krmkit.definitions import find_definitions
from krmkit.kube.labels import LabelMatcher
from krmkit.steps.engine import pipeline
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.declarations import read_steps
from krmkit.steps.engine.run import Run
from tests.plan_addons.harness import (
    NEW,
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
    stream,
    write,
)
from tests.plan_addons.test_plans import names, waits
from tests.rigs import sops
from tests.rigs.tools import kustomize_build

STAGING = cluster(labels={"env": "staging", "provider": "hetzner"})


def release(output, name="c1-a"):
    return output.one("HelmRelease", name)["spec"]


def unlabelled(name):
    return make("v1", "ConfigMap", name, "kube-system")


def test_what_only_another_clusters_addon_would_take_goes_nowhere():
    theirs = addon("aws", clusterSelector="provider=aws", placement="management", credentials=["key"])
    ours = {"name": "hcloud", "clusterSelector": "provider in (hetzner)", "select": {"name": ["hcloud", "both"]}}
    objects = [
        STAGING,
        payload("aws"),
        payload("aws", name="both"),
        payload("hcloud"),
        make("v1", "Secret", "key", "x"),
    ]
    output = planned("flux", [theirs, ours], objects)
    assert names(output.folders["addons/hcloud"]) == ["ConfigMap/both", "ConfigMap/hcloud"]
    assert {obj["kind"] for obj in output.folders["management"]} == {"Kustomization"}
    assert not {"ConfigMap/aws", "Secret/key"} & set(names(output.objects))
    assert not output.messages("warning")


def test_alternatives_share_a_name_so_that_others_can_depend_on_either():
    alternatives = [addon("ccm", clusterSelector=f"provider={name}") for name in ("aws", "hetzner")]
    objects = [STAGING, payload("ccm"), payload("csi")]
    assert waits(planned("flux", [*alternatives, addon("csi", "ccm")], objects), "c1-csi") == ["c1-gate-api", "c1-ccm"]
    output = planned("flux", [alternatives[0], addon("csi", "ccm")], objects)
    assert waits(output, "c1-csi") == ["c1-gate-api"]
    assert "this cluster does not get ccm" in output.messages("warning")
    overridden = addon("csi", "ccm", overrides=[{"clusterSelector": "provider!=aws", "dependsOn": []}])
    assert not planned("flux", [alternatives[0], overridden], objects).messages("warning")


def test_overrides_apply_in_order_and_maps_merge():
    overrides = [
        {"clusterSelector": "env=staging", "chart": {"version": "1.1.0", "values": {"a": {"y": 2}, "list": [3]}}},
        {"clusterSelector": "env=prod", "chart": {"version": "9.0.0", "values": {"never": 1}}},
        {"clusterSelector": "krmkit.dev/cluster=c1", "upgrade": "after", "chart": {"values": {"a": {"y": None}}}},
    ]
    output = planned(
        "flux", [chart("a", values={"a": {"x": 1, "y": 1}, "list": [1, 2]}, overrides=overrides)], [STAGING]
    )
    assert release(output)["chart"]["spec"]["version"] == "1.1.0"
    assert release(output)["values"] == {"a": {"x": 1, "y": None}, "list": [3]}
    assert "c1-gate-version" in waits(output, "c1-a")


def test_an_override_can_choose_other_manifests_or_make_an_addon_absent():
    def delivered(definition, **override):
        declared = {
            "name": "a",
            "select": {"name": "v1"},
            "overrides": [{"clusterSelector": "env=staging", **override}],
        }
        objects = [definition, unlabelled("v1"), *([unlabelled("v2")] if "select" in override else [])]
        return [name for name in names(planned("flux", [declared], objects).objects) if "/v" in name]

    assert delivered(STAGING, select={"name": "v2"}) == ["ConfigMap/v2"]
    assert delivered(cluster(), select={"name": "v2"}) == ["ConfigMap/v1"]
    assert delivered(STAGING, state="absent") == []


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (chart("a", clusterSelector="env==="), "addons[0].clusterSelector: 'env===' is not a label selector"),
        (
            chart("a", overrides=[{"clusterSelector": "x", "chart": {"version": "1.x"}}]),
            "[0].chart.version: a chart must",
        ),
        (addon("a", overrides=[{"clusterSelector": "env", "chart": {"version": "1.0.0"}}]), "no chart to override"),
        (chart("a", values={"name": {"cluster.name": None}}), "without quotes this template is a map"),
    ],
)
def test_a_faulty_setting_is_refused_whichever_cluster_it_is_for(declared, message):
    assert message in planned("flux", [declared], [STAGING, payload("a")]).errors


def with_cluster_values(cluster_values, **fields):
    declared = chart("a", **fields)
    declared["chart"]["clusterValues"] = cluster_values
    return declared


def test_cluster_values_are_templates_and_values_are_not():
    templates = {
        "id": {"name": "{cluster}-{cluster.labels.env}"},
        "args": ["{cluster.version}", "${cluster} {{cluster}}"],
    }
    output = planned("flux", [with_cluster_values(templates, values={"id": {"n": 1}, "old": "{cluster}"})], [STAGING])
    assert release(output)["values"] == {
        "id": {"n": 1, "name": "c1-staging"},
        "old": "{cluster}",
        "args": [NEW, "${cluster} {{cluster}}"],
    }
    assert "chart.values.old: values are literal, so this template is not filled in" in output.messages("warning")
    errors = planned("flux", [with_cluster_values({"x": "{cluster.nope}"})]).errors
    assert "addons[0].chart.clusterValues.x: a cluster has no fact 'nope'" in errors
    warnings = planned("flux", [with_cluster_values({"x": "{clusterName}", "y": '{cluster="a"}'})]).messages("warning")
    assert "clusterValues.x: {clusterName} stays as written" in warnings and "clusterValues.y" not in warnings


@pytest.mark.parametrize(
    ("old", "new", "severity", "message"),
    [
        ("v1.34.1", "v1.33.9", "error", "would go down from v1.34.1 to v1.33.9"),
        ("v1.34.10", "v1.34.9", "error", "would go down"),
        ("v1.32.4", "v1.34.1", "warning", "skips a minor version; go to v1.33 first"),
        ("v1.9.4", "v1.10.0", None, ""),
        ("v1.34.1+rke2r1", "v1.34.1+rke2r2", None, ""),
        ("v1.34.1", "v1.34", None, ""),
        ("v1.34.0", "v1.34.0-rc.1", "error", "would go down"),
        ("v1.34.0-rc.1", "v1.34.0-beta.2", "error", "would go down"),
        ("v1.34.0-rc.9", "v1.34.0-rc.10", None, ""),
        ("v1.34.0-rc.1", "v1.34.0", None, ""),
        ("v1.34.0", "v1.34.0-eks-1", None, ""),
    ],
)
def test_an_upgrade_goes_up_one_minor_version_at_most(old, new, severity, message):
    objects = [cluster(new), payload("a")]
    earlier = planned("flux", [addon("a")], [cluster(old), payload("a")])
    for told in ({"upgradingFrom": old}, {"previous": earlier}):
        output = planned("flux", [addon("a")], objects, **told)
        assert message in output.messages(severity) if severity else not output.errors + output.messages("warning")


def test_a_render_that_never_reached_the_cluster_can_be_taken_back():
    earlier = planned("flux", [addon("a")])
    assert not planned("flux", [addon("a")], [cluster(OLD), payload("a")], previous=earlier, upgradingFrom=OLD).errors


def test_a_fleet_selects_by_path_and_an_encrypted_file_keeps_its_mac(tmp_path, age_key):
    secrets = [make("v1", "Secret", name, "kube-system", stringData={"k": "hunter2"}) for name in ("one", "two")]
    secrets[0]["metadata"]["annotations"] = {}
    encrypted = sops.encrypt("# A comment.\n" + stream(secrets), age_key, flags=sops.SECRET_DATA_ONLY)
    addons = [
        {"name": "ccm", "clusterSelector": "provider=hetzner", "select": {"path": "addons/hcloud/"}},
        {"name": "keys", "select": {"path": "./addons/keys.yaml"}, "upgrade": "after"},
        {"name": "own", "select": {"path": "own/{cluster}"}},
        chart("typo", clusterSelector="provider=hetzer"),
    ]
    files = {
        "krmkit.yaml": [
            config("flux", addons, flux={"decryptionSecret": "keys"}, source={"name": "fleet", "path": "out/{cluster}"})
        ],
        "clusters.yaml": [STAGING, cluster(name="c2")],
        "addons/hcloud/deep/all.yaml": [unlabelled("ccm")],
        "addons/hcloud-2/all.yaml": [make("v1", "ConfigMap", "other", "fleet", labels={"krmkit.dev/cluster": "c2"})],
        "addons/keys.yaml": encrypted,
        **{f"own/{name}/all.yaml": [unlabelled(f"of-{name}")] for name in ("c1", "c2")},
    }
    write(tmp_path / "in", files)
    assert render(tmp_path, "--each-cluster").stderr.count("provider=hetzer matches no cluster") == 1
    for name, wanted in ("c1", {"ccm", "of-c1"}), ("c2", {"other", "of-c2"}):
        objects = [obj for folder in read_folders(tmp_path / "out" / name).values() for obj in folder]
        assert {obj["metadata"]["name"] for obj in objects if obj["kind"] == "ConfigMap"} - {
            f"{name}-gate-api",
            f"{name}-gate-version",
        } == wanted
    folder = tmp_path / "out/c1/addons/keys"
    assert (folder / "secret_kube-system_one.yaml").read_text() == encrypted
    assert sops.decrypt(encrypted, age_key).stdout.count("hunter2") == 2

    # No object here can bear the lock, so the folder's kustomization adds it.
    index = yaml.safe_load((folder / "kustomization.yaml").read_text())
    (unit,) = [obj for obj in read_folders(tmp_path / "out/c1")["management"] if obj["metadata"]["name"] == "c1-keys"]
    (test,) = unit["spec"]["patches"]
    for patch, code in (test, 0), (test | {"patch": test["patch"].replace("sha256-", "stale-")}, 1):
        write(folder, {"kustomization.yaml": [index | {"patches": [*index["patches"], patch]}]})
        assert kustomize_build(folder, check=False).returncode == code


def test_a_kustomization_must_say_where_its_objects_come_from(tmp_path):
    index = {"resources": ["cluster.yaml", "cni/all.yaml"]}
    files = {"krmkit.yaml": [config("flux", [{"name": "cni", "select": {"path": "cni"}}])], "cluster.yaml": [cluster()]}
    write(tmp_path / "in", files | {"cni/all.yaml": [unlabelled("cni")], "kustomization.yaml": [index]})
    done = render(tmp_path, check=False)
    if done.returncode:
        assert "add `buildMetadata: [originAnnotations]`" in done.stderr
        write(tmp_path / "in", {"kustomization.yaml": [index | {"buildMetadata": ["originAnnotations"]}]})
        render(tmp_path)
    assert names(read_folders(tmp_path / "out")["addons/cni"]) == ["ConfigMap/cni"]


def test_a_selector_for_each_cluster_is_matched_against_that_cluster_alone(monkeypatch):
    tried, matches = [], LabelMatcher.matches
    monkeypatch.setattr(LabelMatcher, "matches", lambda self, labels: tried.append(labels) or matches(self, labels))
    clusters = [cluster(name=f"c{number}") for number in range(20)]
    overrides = [{"clusterSelector": f"krmkit.dev/cluster=c{n}", "chart": {"version": f"1.0.{n}"}} for n in range(20)]
    (step,) = read_steps([(KubeObject(config("caaph", [chart("a", overrides=overrides)])), "")])
    fleet = find_definitions([KubeObject(obj) for obj in clusters])
    for number, definition in enumerate(fleet):
        resources = ResourceList([definition.item.copy()])
        pipeline.run_steps(resources, [step], Run(Caller(), definition.name, fleet))
        assert resources.items[-1].get("spec", "version") == f"1.0.{number}"
    assert len(tried) == 20

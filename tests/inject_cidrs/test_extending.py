"""A new CNI, or a new kind of cluster definition, is one row."""

import sys

from krmkit import known_addons
from krmkit.definitions.kinds import KINDS
from krmkit.definitions.readers import Kind, fields, ranges_in
from tests.harness import files
from tests.inject_cidrs.harness import POD4, dump, flannel, obj
from tests.plan_addons.harness import addon, chart, cluster, planned
from tests.plan_addons.test_first_creation import ANYWHERE, CNI_FOLDER, workload
from tests.rigs.tools import kpt_render

LOCAL = {"annotations": {"config.kubernetes.io/local-config": "true"}}


def test_a_new_cni_cannot_skip_the_deadlock_check():
    agent = workload("cni", "DaemonSet", "example.com/meshnet-agent:v1", hostNetwork=True, **ANYWHERE, **CNI_FOLDER)

    def errors():
        return [
            planned("flux", [cni, addon("app")], [cluster(), workload("app"), *objects]).errors
            for cni, objects in ((addon("cni", "app"), [agent]), (chart("meshnet", "app"), []))
        ]

    assert not any(errors())
    row = known_addons.Addon("Meshnet", is_cni=True, images=("meshnet-agent",), charts=("meshnet",))
    known_addons.ADDONS.append(row)
    try:
        assert ["would wait for ever" in text for text in errors()] == [True, True]
    finally:
        known_addons.ADDONS.remove(row)


def test_a_new_kind_of_cluster_says_in_its_row_that_a_plan_applies_it(monkeypatch):
    island = obj("example.com/v1", "Island", "c1", meta={"namespace": "fleet"}, spec={"version": "v1.34.1"})
    pool = obj("example.com/v1", "IslandPool", "c1", meta={"namespace": "fleet"})

    def plan(is_on_management):
        row = Kind(ranges_in(), ranges_in(), version=fields("spec.version"), is_on_management=is_on_management)
        monkeypatch.setitem(KINDS, ("Island", "example.com"), row)
        addons = [addon("app", upgrade="before")]
        return planned("flux", addons, [island, pool, workload("app")], kubeconfig={"name": "c1-kubeconfig"})

    assert "upgrade" in plan(False).errors
    applied = plan(True)
    assert not applied.errors
    assert "no addon selects" not in applied.messages("warning")
    assert "Island" in [item.kind for item in applied.items if (item.path or "").startswith("cluster/")]


WITH_A_NEW_KIND = """\
from krmkit.cli import main
from krmkit.definitions.kinds import KINDS
from krmkit.definitions.readers import Kind, ranges_in

KINDS["Island", "example.com"] = Kind(ranges_in("spec.pods"), ranges_in("spec.services"))
main()
"""


def test_a_new_kind_of_cluster_renders_twice_under_kpt_with_a_plan(tmp_path):
    function, package = tmp_path / "function", tmp_path / "package"
    function.write_text(f"#!{sys.executable}\n{WITH_A_NEW_KIND}")
    function.chmod(0o755)
    package.mkdir()
    plan = {
        "backend": "flux",
        "source": {"name": "fleet"},
        "kubeconfig": {"name": "c1-kubeconfig"},
        "addons": [{"name": "cni", "select": {"labels": {"addon": "cni"}}}],
    }
    steps = [{"kind": "InjectCIDRs"}, {"kind": "PlanAddons", "spec": plan}]
    pipeline = {"mutators": [{"exec": str(function), "configPath": "steps.yaml"}]}
    documents = {
        "Kptfile": [obj("kpt.dev/v1", "Kptfile", "p", meta=LOCAL, pipeline=pipeline)],
        "steps.yaml": [obj("krmkit.dev/v1", "Pipeline", "p", meta=LOCAL, spec={"steps": steps})],
        "cluster.yaml": [obj("example.com/v1", "Island", "c1", meta={"namespace": "fleet"}, spec={"pods": [POD4]})],
        "cni.yaml": flannel(meta={"namespace": "kube-system", "labels": {"addon": "cni"}}),
    }
    for name, objects in documents.items():
        (package / name).write_text(dump(*objects))

    kpt_render(package)
    first = files(package)
    assert sum(f'"Network": "{POD4}"'.encode() in data for data in first.values()) == 2
    kpt_render(package)
    assert files(package) == first

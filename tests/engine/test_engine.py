"""The registry, the caller, templates, and the choice of a cluster."""

import sys
from types import SimpleNamespace

import pytest

from krm_sdk import Config
from krmkit.steps.engine import registry
from krmkit.steps.engine.contract import Implementation
from tests.cli.samples import FLANNEL, cluster, config_map, step, tree, write
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import run


class Stamp(Config, frozen=True):
    text: str


def stamp(resources, spec, step):
    for item in resources.select(kind="ConfigMap"):
        item.set_annotation("stamp", step.expand(spec.text, step.at("text")))


@pytest.fixture
def stamping(monkeypatch):
    """A new function: its package, and one row."""
    package = SimpleNamespace(IMPLEMENTATION=Implementation(Stamp, stamp, step("Stamp", "{text: hello}")))
    monkeypatch.setitem(sys.modules, "krmkit.steps.stamp", package)
    registry.FUNCTIONS.append(registry.Function("stamp", "Stamp", "Stamps ConfigMaps."))
    yield
    registry.FUNCTIONS.pop()


def test_a_new_function_takes_one_row(krmkit, stamping):
    write({"m.yaml": config_map("a"), "s.yaml": step("Pipeline", "{steps: [{kind: Stamp, spec: {text: hello}}]}")})
    assert "stamp: hello" in krmkit("render", "m.yaml", "-c", "s.yaml").out
    assert "Stamps ConfigMaps." in krmkit("list").out
    assert "text: hello" in krmkit("stamp", "--help").out
    listed = "kind: ResourceList\nitems: [{apiVersion: v1, kind: ConfigMap}]\nfunctionConfig:\n"
    assert "stamp: hi" in krmkit("stamp", stdin=listed + "  {apiVersion: v1, kind: ConfigMap, data: {text: hi}}").out


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("{cluster}/{cluster.name}", "c1/c1"),
        ("a,{cluster.pods},{cluster.dnsAddress}", "a,10.32.0.0/14,10.128.0.10"),
        ("{cluster.labels.example.com/env}-{cluster.serviceDomain}", "prod-cluster.local"),
        ("${cluster} {{cluster}} {{ f {cluster} }} {clusters}", "${cluster} {{cluster}} {{ f {cluster} }} {clusters}"),
        ('{"a":{"b":"{cluster}"}}', '{"a":{"b":"c1"}}'),
    ],
)
def test_a_template_works_for_a_single_cluster(krmkit, stamping, template, filled):
    labelled = cluster().replace("name: c1", "name: c1\n  labels: {example.com/env: prod}")
    write({"m.yaml": config_map("a"), "s.yaml": labelled + step("Stamp", f"{{text: '{template}'}}")})
    (stamped,) = load_objects(krmkit("render", "m.yaml", "-c", "s.yaml").out)
    assert stamped["metadata"]["annotations"]["stamp"] == filled


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{cluster.pod}", "has no fact 'pod'"),
        ("{cluster.}", "has no fact ''"),
        ("{cluster.labels.env}", "no definition states the labels.env"),
        ("{cluster.pods.ipv6}", "no IPv6 range for pods"),
        ("{cluster.endpoint}", "no definition states the endpoint"),
    ],
)
def test_a_fact_that_is_not_known_is_an_error(krmkit, stamping, template, message):
    write({"m.yaml": config_map("a"), "s.yaml": cluster() + step("Stamp", f"{{text: '{template}'}}")})
    done = krmkit("render", "m.yaml", "-c", "s.yaml")
    assert (done.status, done.out) == (1, "")
    assert message in done.err


@pytest.mark.parametrize("name", ["c1", "Cluster/c1", "fleet/c1", "Cluster/fleet/c1", "c9", "other/c1"])
def test_every_function_chooses_a_cluster_alike(krmkit, name):
    clusters = (cluster() + cluster("c2", "10.40.0.0/14")).replace("metadata:\n", "metadata:\n  namespace: fleet\n")
    settings = {
        "InjectCIDRs": "",
        "ExpandAdmins": "administrators: [a@example.com]",
        "PlanAddons": "backend: crs, addons: [{name: cni, select: {kind: DaemonSet}}]",
    }
    for kind, rest in settings.items():
        write({"m.yaml": FLANNEL + clusters, "s.yaml": step(kind, f"{{cluster: {name}, {rest}}}")})
        done = krmkit("render", "m.yaml", "-c", "s.yaml")
        unknown = f"no cluster definition is named {name}; choose one of Cluster/fleet/c1, Cluster/fleet/c2"
        assert (done.status, unknown in done.err) == ((1, True) if name in ("c9", "other/c1") else (0, False)), done.err


def test_kustomize_fn_run_gets_the_folders_that_a_plan_points_at(tmp_path):
    plan = step("PlanAddons", "{backend: flux, source: {name: x}, addons: [{name: cni, select: {kind: DaemonSet}}]}")
    seat = 'annotations: {config.kubernetes.io/function: "exec: {path: krmkit}"}'
    write({"m.yaml": FLANNEL + cluster(), "plan.yaml": plan.replace("labels: {}", seat)}, tmp_path)
    run("kustomize", "fn", "run", "--enable-exec", ".", cwd=tmp_path)
    first = tree(tmp_path)
    assert "path: ./addons/cni" in "".join(text for name, text in first.items() if name.startswith("management/"))
    assert any("kind: DaemonSet" in text for name, text in first.items() if name.startswith("addons/cni/"))
    run("kustomize", "fn", "run", "--enable-exec", ".", cwd=tmp_path)
    assert tree(tmp_path) == first

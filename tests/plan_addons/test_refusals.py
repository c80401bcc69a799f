"""What cannot be enforced, or makes no sense, is an error that names the field and the way out."""

import pytest

from tests.plan_addons.harness import (
    NEW,
    OLD,
    addon,
    chart,
    cluster,
    config,
    kubeadm_cluster,
    kyma,
    make,
    payload,
    planned,
    run_steps,
)

LOCAL = {"config.kubernetes.io/local-config": "true"}


@pytest.mark.parametrize(
    ("backend", "addons", "field", "able"),
    [
        ("flux", [addon("a", onDelete="before")], "[0].onDelete", "argo,"),
        ("crs", [addon("a", onDelete="before")], "[0].onDelete", "argo,"),
        ("crs", [addon("a", upgrade="before")], "[0].upgrade", "flux or argo,"),
        ("crs", [addon("a", upgrade="after")], "[0].upgrade", "flux or argo,"),
        ("crs", [addon("a"), addon("b", "a")], "[1].dependsOn", "flux or argo,"),
        ("crs", [chart("a")], "[0].chart", "flux or argo or caaph,"),
        ("caaph", [addon("a")], "[0].select", "flux or argo or crs,"),
        ("caaph", [chart("a"), chart("b", "a")], "[1].dependsOn", "flux or argo,"),
        ("caaph", [chart("a", upgrade="after")], "[0].upgrade", "flux or argo,"),
        ("argo", [addon("a", upgrade="during"), addon("b", "a", upgrade="during")], "[1].dependsOn", "flux,"),
    ],
)
def test_a_backend_refuses_what_it_cannot_enforce_and_names_those_that_can(backend, addons, field, able):
    (error,) = planned(backend, addons).errors.splitlines()
    assert f"spec.addons{field}: " in error
    assert f"use the backend {able}" in error


@pytest.mark.parametrize(
    ("addons", "message"),
    [
        ([addon("a", "b"), addon("b", "c"), addon("c", "b")], "wait for each other: b -> c -> b"),
        ([addon("a", "a")], "wait for each other: a -> a"),
        ([addon("a", "nope")], "dependsOn[0]: no addon is named nope"),
        ([chart("a"), chart("a")], "two addons are named a"),
        ([addon("a", "b", upgrade="before"), addon("b", upgrade="after")], "but depends on b"),
        ([addon("a", "b", upgrade="before"), addon("b", "c"), addon("c", upgrade="after")], "other addons, on c"),
        ([addon("a", "b", upgrade="during"), addon("b", upgrade="after")], "but depends on b"),
        ([{"name": "a"}], "exactly one of select and chart"),
        ([addon("a") | chart("a")], "exactly one of select and chart"),
        ([addon("../a")], "not a valid name"),
        ([addon("a\n")], "not a valid name"),
        ([addon("cluster")], "for a part of its own"),
        ([addon("a", placement="management"), addon("a-controller")], "for a part of its own"),
        ([addon("a", credentials=["cloud"])], "only with placement: management"),
        ([chart("a", placement="management")], "helm template"),
        ([chart("a", version="1.x")], "must be pinned"),
        ([chart("a", version=">=1.2.3")], "must be pinned"),
        ([chart("a", version="1.2")], "must be pinned"),
        ([chart("a", repository="charts.example.com")], "expected an https://"),
        ([], "spec.addons"),
    ],
)
def test_faulty_declarations_are_refused(addons, message):
    assert message in planned("flux", addons).errors


@pytest.mark.parametrize(
    "addons",
    [
        [addon("a", upgrade="before", onDelete="before")],
        [addon("a", upgrade="during", onDelete="before")],
        [addon("a", onDelete="before"), addon("b", "a", upgrade="before")],
    ],
)
def test_argo_refuses_a_deletion_order_that_an_upgrade_would_undo(addons):
    (error,) = planned("argo", addons, upgradingFrom=OLD).errors.splitlines()
    assert "spec.addons[0].onDelete: this upgrade puts a in the cluster's wave or an earlier one" in error
    assert not planned("argo", addons).errors


def test_a_password_in_a_repository_is_refused_and_not_repeated():
    errors = planned("flux", [chart("a", repository="https://me:hunter2@charts.example.com")]).errors
    assert "no password" in errors
    assert "hunter2" not in errors


def test_one_run_reports_every_problem():
    addons = [addon("a", "nope", onDelete="before"), addon("empty"), addon("b") | {"select": {"name": "a"}}]
    errors = planned("flux", addons, [cluster(), payload("a")], upgradingFrom="soon").errors
    for part in ["cannot delete", "no addon is named", "matches no object", "in two addons, a and b", "upgradingFrom"]:
        assert part in errors


def test_two_copies_of_one_object_in_two_addons_are_refused():
    objects = [cluster(), payload("a", name="same"), payload("b", name="same")]
    assert "in two addons" in planned("crs", [addon("a"), addon("b")], objects).errors


def test_the_users_local_config_is_never_delivered():
    hidden = make("v1", "ConfigMap", "notes", "kube-system", labels={"addon": "a"}, annotations=LOCAL)
    assert "only local-config objects" in planned("flux", [addon("a")], [cluster(), hidden]).errors
    output = planned("flux", [addon("a")], [cluster(), hidden, payload("a")])
    assert [obj["metadata"]["name"] for obj in output.folders["addons/a"]] == ["a"]


def test_the_cluster_is_no_addon():
    assert "defines the cluster" in planned("flux", [{"name": "all", "select": {}}], [cluster(), payload("a")]).errors


def test_an_object_for_both_clusters_is_refused():
    twin = make("v1", "ConfigMap", "a", "kube-system")
    assert "would replace this object" in planned("flux", [addon("a")], [cluster(), payload("a"), twin]).errors


@pytest.mark.parametrize(
    ("backend", "fields"),
    [("flux", {"upgrade": "before"}), ("argo", {"upgrade": "after"}), ("argo", {"onDelete": "before"})],
)
def test_an_order_that_involves_the_cluster_needs_the_cluster_in_the_output(backend, fields):
    errors = planned(backend, [addon("a", **fields)], [cluster(annotations=LOCAL), payload("a")]).errors
    assert "only if the plan applies the cluster too" in errors


def test_before_needs_the_control_plane_in_the_output_too():
    definition, control_plane = kubeadm_cluster()
    control_plane["metadata"]["annotations"] = LOCAL
    errors = planned("flux", [addon("a", upgrade="before")], [definition, control_plane, payload("a")]).errors
    assert "only if the plan applies the cluster too" in errors


@pytest.mark.parametrize(
    ("backend", "objects", "fields", "spec", "message"),
    [
        ("flux", [], {}, {}, "no named cluster definition"),
        ("flux", [], {}, {"cluster": "c1"}, "needs the workload cluster's kubeconfig"),
        ("flux", [cluster(), cluster(name="c2")], {}, {}, "set spec.cluster"),
        ("flux", kubeadm_cluster()[:1], {"upgrade": "after"}, {}, "needs the cluster's Kubernetes version"),
        ("flux", kyma(), {"upgrade": "after"}, {}, "from a Cluster API Cluster"),
        ("flux", [cluster("v1' || true || '")], {"upgrade": "after"}, {}, "not a Kubernetes version"),
        ("flux", [cluster(name="c" * 60)], {}, {}, "longer than 63"),
        ("flux", [cluster()], {}, {"source": None}, "set source.name"),
        ("flux", [cluster()], {}, {"source": {"name": "x", "path": "a/../.."}}, "inside the repository"),
        ("flux", [cluster()], {}, {"source": {"name": "x", "path": "{cluster.zone}"}}, "has no fact"),
        ("argo", [cluster()], {}, {"source": {"name": "x"}}, "set source.url"),
        ("crs", kyma(), {}, {}, "only Cluster API clusters"),
        ("crs", [cluster(labels={"cluster.x-k8s.io/cluster-name": "c2"})], {}, {}, "set it to c1"),
        (
            "flux",
            [cluster(annotations={"krmkit.dev/upgrading-from": NEW})],
            {},
            {"upgradingFrom": OLD},
            "remove one",
        ),
    ],
)
def test_what_the_plan_cannot_know_is_an_error(backend, objects, fields, spec, message):
    assert message in planned(backend, [addon("a", **fields)], [*objects, payload("a")], **spec).errors


def test_a_selector_label_is_not_set_on_a_cluster_that_is_not_printed():
    definition = kubeadm_cluster()[0]
    definition["metadata"]["annotations"] = LOCAL
    assert "on the live Cluster" in planned("caaph", [chart("a")], [definition]).errors


def test_two_steps_cannot_share_the_folders_or_an_object():
    objects = [cluster(), payload("a"), payload("b")]
    first = config("flux", [addon("a"), addon("b")], name="one")
    assert (
        "has written the same folders" in run_steps([first, config("flux", [chart("c")], name="two")], objects).errors
    )
    steps = [config("crs", [addon("a")], name="one"), config("crs", [addon("a") | {"name": "c"}], name="two")]
    assert "PlanAddons/one/a has it" in run_steps(steps, objects).errors

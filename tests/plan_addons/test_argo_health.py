"""The health checks for Argo CD, run by a Lua interpreter. Argo CD embeds Lua 5.1."""

import pytest

from tests.plan_addons.harness import NEW, OLD, addon, chart, cluster, kubeadm_cluster, make, payload, planned
from tests.plan_addons.model.argo import scripted_health
from tests.plan_addons.test_real_server import STATES, VERSIONS, running, stored

APPLICATION = "resource.customizations.health.argoproj.io_Application"
CLUSTER = "resource.customizations.health.cluster.x-k8s.io_Cluster"


def health(output, key, obj):
    return scripted_health(output.one("ConfigMap", "argocd-cm")["data"][key], obj)


@pytest.mark.parametrize("upgrade", ["independent", "after"])
def test_a_cluster_is_healthy_when_flux_would_open_its_gates(upgrade):
    output = planned("argo", [addon("dns", upgrade=upgrade)])
    obj = output.one("Cluster", "c1")
    assert health(output, CLUSTER, obj) == "Progressing"
    for name, (status, api, version) in STATES.items():
        is_open = version if upgrade == "after" else api
        assert health(output, CLUSTER, stored(status, obj)) == ("Healthy" if is_open else "Progressing"), name


@pytest.mark.parametrize(("wanted", "reported", "matches"), VERSIONS)
def test_a_vendors_suffix_does_not_hold_up_the_waves(wanted, reported, matches):
    output = planned("argo", [addon("a", upgrade="after")], [*kubeadm_cluster(wanted), payload("a")])
    key = "resource.customizations.health.controlplane.cluster.x-k8s.io_KubeadmControlPlane"
    control_plane = output.one("KubeadmControlPlane", "cp") | {"status": {"version": reported}}
    assert (health(output, key, control_plane) == "Healthy") is matches
    assert (health(output, CLUSTER, stored(running(reported), output.one("Cluster", "c1"))) == "Healthy") is matches


def test_objects_of_no_plan_are_not_held_up():
    output = planned("argo", [addon("dns")])
    assert health(output, CLUSTER, cluster() | {"status": {"phase": "Provisioned"}}) == "Healthy"
    assert health(output, CLUSTER, cluster() | {"status": {"phase": "Provisioning"}}) == "Progressing"
    assert health(output, APPLICATION, make("argoproj.io/v1alpha1", "Application", "theirs", spec={})) == "Healthy"


@pytest.mark.parametrize("kind", ["select", "chart"])
def test_an_application_is_healthy_only_once_synced_with_its_current_source(kind):
    def render(release):
        cni = addon("cni") if kind == "select" else chart("cni", values={"image": {"tag": release}})
        objects = [cluster(NEW), payload("dns"), *([payload("cni", release)] if kind == "select" else [])]
        return planned("argo", [cni, addon("dns", "cni")], objects, upgradingFrom=OLD)

    output = render("2")
    old, new = render("1").one("Application", "c1-cni"), output.one("Application", "c1-cni")

    def state(compared, sync, condition):
        sync = {"status": sync, "comparedTo": {"source": compared["spec"]["source"]}}
        return health(output, APPLICATION, new | {"status": {"sync": sync, "health": {"status": condition}}})

    assert health(output, APPLICATION, new) == "Progressing"
    assert state(old, "Synced", "Healthy") == "Progressing"
    assert state(new, "OutOfSync", "Healthy") == "Progressing"
    assert state(new, "Synced", "Degraded") == "Progressing"
    assert state(new, "Synced", "Healthy") == "Healthy"


def test_the_checks_are_kept_out_of_the_parent_application():
    output = planned("argo", [addon("dns")])
    assert [set(obj["data"]) for obj in output.folders["argocd"]] == [{APPLICATION, CLUSTER}]
    assert "merge their keys into argocd-cm" in output.messages("warning")


def test_an_argocd_cm_in_the_list_gains_the_checks_and_keeps_its_settings():
    theirs = make("v1", "ConfigMap", "argocd-cm", "argocd", data={"url": "https://argo.example.com"})
    output = planned("argo", [addon("dns")], [cluster(), payload("dns"), theirs])
    assert set(output.one("ConfigMap", "argocd-cm")["data"]) == {"url", APPLICATION, CLUSTER}
    assert "argocd" not in output.folders
    assert not output.messages("warning")


def test_someone_elses_check_is_not_overwritten():
    theirs = make("v1", "ConfigMap", "argocd-cm", "argocd", data={APPLICATION: "return {}"})
    assert "need their own health check" in planned("argo", [addon("dns")], [cluster(), payload("dns"), theirs]).errors


def test_the_warning_ends_once_the_checks_are_written_and_returns_when_they_change():
    first = planned("argo", [addon("dns")])
    assert not planned("argo", [addon("dns")], previous=first).messages("warning")
    (settings,) = [item for item in first.items if item.name == "argocd-cm"]
    settings.set("data", CLUSTER, value="return {}")
    assert "merge their keys" in planned("argo", [addon("dns")], previous=first).messages("warning")

"""Orders under which a new cluster would wait for ever."""

from functools import cache

import pytest

from tests.plan_addons.harness import OLD, addon, chart, cluster, labelled, make, payload, planned
from tests.rigs.upstream import upstream

ANYWHERE = {"tolerations": [{"operator": "Exists"}]}
NOT_READY = {"tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]}
CNI_FOLDER = {"volumes": [{"name": "cni", "hostPath": {"path": "/etc/cni/net.d"}}]}


@cache
def upstream_workloads(path, name):
    items = labelled(upstream(f"corpus/{path}.yaml").read_text(), name)
    return [item for item in items if item.kind in ("Deployment", "DaemonSet", "Installation")]


def workload(name, kind="Deployment", image="app", **pod):
    template = {"spec": {"containers": [{"name": "c", "image": image}], **pod}}
    return make("apps/v1", kind, name, "kube-system", labels={"addon": name}, spec={"template": template})


CNI = workload("cni", "DaemonSet", "flannel/flannel:v1", hostNetwork=True, **ANYWHERE, **CNI_FOLDER)
CLOUD = workload("cloud", image="acme-cloud-controller-manager", hostNetwork=True, **ANYWHERE)


@pytest.mark.parametrize("backend", ["flux", "argo"])
@pytest.mark.parametrize(
    ("waiting", "awaited", "error"),
    [
        ("ccm/hcloud", "cni/calico", "calico-kube-controllers cannot start without a cloud controller manager"),
        ("cni/calico", "net/coredns-helm", "a is its CNI, and waits for b, whose Deployment/"),
        ("cni/cilium", "ccm/hcloud", "hcloud-cloud-controller-manager cannot start without a CNI"),
        ("cni/tigera-custom-resources", "net/coredns-helm", "a is its CNI"),
        ("cni/tigera-custom-resources", "cni/tigera-operator", None),
        ("ccm/hcloud", "cni/flannel", None),
        ("net/coredns-helm", "cni/calico", None),
    ],
)
def test_a_dependency_that_new_nodes_cannot_meet_is_refused(backend, waiting, awaited, error):
    objects = [cluster(), *upstream_workloads(waiting, "a"), *upstream_workloads(awaited, "b")]
    errors = planned(backend, [addon("a", "b"), addon("b")], objects).errors
    assert error in errors if error else not errors


@pytest.mark.parametrize(
    ("awaited", "is_refused"),
    [
        (workload("b", hostNetwork=True), True),
        (workload("b", **ANYWHERE), True),
        (workload("b", hostNetwork=True, **NOT_READY), False),
        (workload("b", "DaemonSet", **ANYWHERE), True),
        (workload("b", "DaemonSet"), False),
    ],
)
def test_what_a_cni_may_wait_for_through_another_addon(awaited, is_refused):
    addons = [addon("cni", "a"), addon("a", "b"), addon("b")]
    errors = planned("flux", addons, [cluster(), CNI, payload("a"), awaited]).errors
    assert "spec.addons[0].dependsOn: a new cluster would wait for ever" in errors if is_refused else not errors


def test_a_plugin_that_runs_on_top_of_the_cni_may_wait_for_ordinary_pods():
    mesh = workload("mesh", "DaemonSet", "istio/install-cni", **CNI_FOLDER)
    assert not planned("flux", [addon("mesh", "b"), addon("b")], [cluster(), mesh, workload("b")]).errors


def test_the_cni_and_the_cloud_controller_may_not_hold_each_other_up():
    objects = [cluster(), CNI, CLOUD, workload("a", hostNetwork=True, **NOT_READY), workload("b", **ANYWHERE)]
    addons = [addon("cni", "a"), addon("a"), addon("b")]
    assert planned("flux", [*addons, addon("cloud", "b")], objects).errors.count("would wait for ever") == 2
    assert not planned("flux", [*addons, addon("cloud")], objects).errors


def test_a_wave_may_not_hold_the_cni_behind_an_addon_that_needs_it():
    objects = [cluster(), CNI, payload("crds"), workload("certs"), payload("issuers")]
    addons = [addon("crds"), addon("cni", "crds"), addon("issuers", "certs")]
    assert "add cni to the dependsOn of certs" in planned("argo", [*addons, addon("certs")], objects).errors
    assert not planned("argo", [*addons, addon("certs", "cni")], objects).errors
    assert not planned("flux", [*addons, addon("certs")], objects).errors


def test_a_chart_is_known_by_its_name_but_its_pods_are_not_known():
    assert "cilium is its CNI" in planned("flux", [chart("cilium", "b"), addon("b")], [cluster(), workload("b")]).errors
    output = planned("flux", [addon("cni", "b"), chart("b")], [cluster(), CNI])
    assert not output.errors
    assert "waits for the chart of b" in output.messages("warning")


@pytest.mark.parametrize(
    ("backend", "addons"),
    [
        ("flux", [addon("a", upgrade="before")]),
        ("argo", [addon("a", upgrade="before")]),
        ("argo", [addon("a"), addon("b", "a", upgrade="during")]),
    ],
)
def test_an_upgrade_is_refused_for_a_cluster_that_is_known_to_be_new(backend, addons):
    def run(initialized, **spec):
        status = {"conditions": [{"type": "ControlPlaneInitialized", "status": initialized}]}
        return planned(backend, addons, [cluster() | {"status": status}, *(payload(a["name"]) for a in addons)], **spec)

    assert "spec.upgradingFrom: the cluster is not applied until a can" in run("False", upgradingFrom=OLD).errors
    assert not run("False").errors
    assert not run("True", upgradingFrom=OLD).errors
    assert "a new one would wait for ever" in planned(backend, addons, upgradingFrom=OLD).messages("warning")


@pytest.mark.parametrize("backend", ["flux", "argo"])
def test_a_cni_and_a_cloud_controller_may_not_wait_for_each_other_without_saying_so(backend):
    def errors(operator, controller):
        agent = workload("cni", "DaemonSet", "quay.io/cilium/cilium:v1", hostNetwork=True, **ANYWHERE)
        helper = workload("cni", hostNetwork=True, **operator)
        cloud = workload("cloud", image="acme-cloud-controller-manager", **ANYWHERE, **controller)
        return planned(backend, [addon("cni"), addon("cloud")], [cluster(), agent, helper, cloud]).errors

    advice = "tolerate node.cloudprovider.kubernetes.io/uninitialized, or give Deployment/kube-system/cloud hostNetwork"
    assert advice in errors(NOT_READY, {})
    assert not errors(NOT_READY, {"hostNetwork": True})
    assert not errors(ANYWHERE, {})

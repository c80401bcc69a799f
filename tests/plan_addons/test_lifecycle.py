"""What the controllers' source says of the output, from a cluster's creation to its deletion, in the model."""

import pytest

from krmkit.steps.plan_addons import EXAMPLE
from tests.plan_addons.harness import (
    NEW,
    OLD,
    addon,
    chart,
    cluster,
    config,
    kubeadm_cluster,
    make,
    payload,
    planned,
    read_folders,
    render,
    run_steps,
    stream,
    write,
)
from tests.plan_addons.model import MANAGERS, Flux
from tests.plan_addons.model.site import CLUSTER, HOUR, MINUTE, Site, pods
from tests.rigs import sops
from tests.rigs.apiserver import load_objects

FLUX_2_7 = {"version": "2.7"}
IDENTITY = make("v1", "Secret", "cloud-identity", "fleet", stringData={"token": "t"})


class Team:
    """Renders and commits, and waits for the manager."""

    def __init__(self, backend, manager=None, **site):
        self.backend, self.site, self.output = backend, Site(**site), None
        self.manager = MANAGERS[backend](self.site, **manager or {})

    def commit(self, addons, *more, version=NEW, definition=None, release="1.0.0", **spec):
        present = [addon for addon in addons if addon.get("state") != "absent"]
        objects = [*(definition or [cluster(version)]), *more]
        objects += [payload(addon["name"], release) for addon in present if "select" in addon]
        self.output = planned(self.backend, addons, objects, previous=self.output, **spec)
        releases = {a["name"]: a["chart"]["version"] if "chart" in a else release for a in present}
        self.site.declare(addons, releases, version)
        self.manager.commit(self.output.folders)

    def deliver(self, *arguments, **options):
        self.commit(*arguments, **options)
        assert self.site.run(2 * HOUR, lambda: self.site.has_arrived() and self.manager.is_idle()), "it never arrives"
        self.site.run(2 * MINUTE)
        assert self.site.harm == []

    def runs(self, name):
        return ("ConfigMap", name) in self.site.workload


def test_argo_leaves_the_order_of_deletion_to_cluster_api():
    team = Team("argo")
    team.deliver([addon("lb", onDelete="before")], IDENTITY)
    team.site.delete(team.site.management, ("Application", "c1"))
    assert team.site.run(HOUR, lambda: not team.site.management)
    assert (team.site.harm, team.site.clusters_created) == ([], 1)
    assert team.site.deleted == ["lb", "the cluster", "cloud-identity"]


def test_argo_prunes_a_cluster_in_the_background_too():
    team = Team("argo")
    team.deliver([addon("a")])
    team.manager.commit(team.output.folders | {"cluster": [make("v1", "ConfigMap", "other")]})
    assert team.site.run(HOUR, lambda: CLUSTER not in team.site.management)
    assert team.site.harm == []


@pytest.mark.parametrize(
    "obj",
    [
        make("addons.cluster.x-k8s.io/v1beta2", "ClusterResourceSet", "theirs", "fleet", spec={}),
        make("external-secrets.io/v1", "ExternalSecret", "c1", "argocd", spec={"data": [{"key": "c1-kubeconfig"}]}),
    ],
)
def test_argo_does_not_wait_before_the_cluster_for_what_needs_the_cluster(obj):
    Team("argo").deliver([addon("a")], obj)


def test_argo_is_not_given_ciphertext_to_apply(tmp_path, age_key):
    secret = sops.encrypt(stream([IDENTITY]), age_key, flags=sops.SECRET_DATA_ONLY)
    files = {"krmkit.yaml": [config("argo", [addon("a")])], "all.yaml": [cluster(), payload("a")], "s.yaml": secret}
    write(tmp_path / "in", files)
    render(tmp_path)
    site = Site()
    site.declare([], {"a": "1.0.0"}, NEW)
    MANAGERS["argo"](site).commit(read_folders(tmp_path / "out"))
    assert site.run(HOUR, site.has_arrived)
    assert ("Secret", "cloud-identity") in site.management


@pytest.mark.parametrize("flux", [{}, {"flux": FLUX_2_7}])
def test_a_slow_install_does_not_delete_the_cni_that_it_adopted(flux):
    team = Team("flux", {"minor": 7 if flux else 5}, slow={"cilium": 40 * MINUTE})
    team.deliver([addon("a")])
    team.site.apply(team.site.workload, pods("cilium", "0.9.0"), "kubeadm")
    team.commit([addon("a"), chart("cilium")], **flux)
    assert team.site.run(HOUR, team.site.has_arrived)
    assert team.site.harm == []


@pytest.mark.parametrize(("flux", "rollout"), [({}, 10 * MINUTE), ({"flux": FLUX_2_7}, 40 * MINUTE)])
def test_a_slow_upgrade_does_not_stall_the_clusters(flux, rollout):
    team = Team("flux", {"minor": 7 if flux else 5})
    team.deliver([chart("cni", upgrade="before")], version=OLD, **flux)
    team.site.slow["cni"] = rollout
    team.deliver([chart("cni", version="2.0.0", upgrade="before")], upgradingFrom=OLD, **flux)


def test_the_closed_gates_of_a_fleet_leave_workers_for_a_fix():
    team = Team("flux", upgrade_time=10 * HOUR)
    addons = [addon("cni"), addon("dns", upgrade="after")]
    team.deliver(addons, version=OLD)
    team.commit(addons)
    gate = team.output.one("Kustomization", "c1-gate-version")
    for number in range(20):
        twin = gate | {"metadata": gate["metadata"] | {"name": f"gate-{number}"}}
        team.site.apply(team.site.management, twin, "another plan")
    team.site.run(20 * MINUTE)
    team.commit(addons, release="1.0.1")
    assert team.site.run(4 * MINUTE, lambda: team.site.is_done("cni"))


def test_the_documented_source_is_the_one_that_sync_yaml_makes():
    source = load_objects(EXAMPLE)[0]["spec"]["source"]
    Team("flux").deliver([addon("a")], source=source)
    Team("flux").deliver([addon("a")], source=source, definition=[cluster() | {"metadata": {"name": "c1"}}])


def test_under_lockdown_each_kustomization_can_name_an_account():
    team = Team("flux", {"lockdown": True})
    team.deliver([addon("a", upgrade="after")], flux={"kustomization": {"serviceAccountName": "addons"}})


@pytest.mark.parametrize("backend", ["flux", "argo"])
@pytest.mark.parametrize("definition", [lambda version: [cluster(version)], kubeadm_cluster], ids=["class", "kubeadm"])
@pytest.mark.parametrize(("capi", "suffix"), [(11, ""), (13, ""), (14, ""), (14, "+vmware.1"), (14, "-eks-4f2a")])
def test_the_version_gate_opens_when_the_control_plane_is_upgraded(backend, definition, capi, suffix):
    team, addons = Team(backend, capi=capi, kubelet_suffix=suffix), [addon("dns", upgrade="after")]
    team.deliver(addons, definition=definition(OLD), version=OLD)
    team.deliver(addons, definition=definition(NEW), release="2.0.0")


def test_a_change_to_a_resource_set_patches_no_job_and_erases_no_ca_bundle():
    job = make("batch/v1", "Job", "setup", "default", labels={"addon": "a"}, spec={})
    hooks = [{"name": "a.example.com", "clientConfig": {"service": {"name": "a", "namespace": "default"}}}]
    group = "admissionregistration.k8s.io/v1"
    webhook = make(group, "ValidatingWebhookConfiguration", "hook", labels={"addon": "a"}, webhooks=hooks)
    team = Team("crs")
    team.deliver([addon("a")], job, webhook)
    second_job = job | {"metadata": job["metadata"] | {"name": "a-second"}}
    team.deliver([addon("a")], second_job, job, webhook, release="2.0.0")
    assert {("Job", "setup"), ("Job", "a-second"), ("ValidatingWebhookConfiguration", "hook")} <= set(
        team.site.workload
    )


def test_the_helm_provider_gets_no_url_that_its_webhook_refuses():
    assert "use an https:// or oci:// URL" in planned("caaph", [chart("a", repository="http://a.example.com")]).errors
    Team("caaph").deliver([chart("a", repository="https://a.example.com")])


KINDS = [("flux", addon), ("flux", chart), ("argo", addon), ("argo", chart), ("caaph", chart)]


@pytest.mark.parametrize(("backend", "declare"), [*KINDS, ("crs", addon)])
def test_an_addon_that_is_dropped_stays_and_the_render_says_so(backend, declare):
    team = Team(backend)
    team.deliver([declare("a"), declare("old")])
    team.deliver([declare("a")])
    assert team.runs("old")
    assert "this render drops the addon old" in team.output.messages("warning")


@pytest.mark.parametrize(("backend", "declare"), KINDS)
@pytest.mark.parametrize("is_bare", [True, False])
def test_an_absent_addon_is_uninstalled_and_can_then_be_dropped(backend, declare, is_bare):
    team = Team(backend)
    team.deliver([declare("a"), declare("old")])
    absent = ({"name": "old"} if is_bare else declare("old")) | {"state": "absent"}
    # The manager may miss the first of two commits.
    team.commit([declare("a"), absent])
    team.deliver([declare("a"), absent])
    assert not team.runs("old")
    team.deliver([declare("a")])
    assert "drops" not in team.output.messages("warning")
    assert not [key for key in team.site.management if "old" in key[1]]


@pytest.mark.parametrize("backend", ["flux", "argo"])
def test_deleting_the_cluster_alone_makes_a_new_one(backend):
    team = Team(backend)
    team.deliver([addon("a")])
    team.site.delete(team.site.management, CLUSTER)
    assert team.site.run(HOUR, lambda: team.site.clusters_created == 2)


def test_the_guides_way_to_delete_a_cluster_under_flux():
    team = Team("flux")
    site, flux = team.site, team.manager
    assert isinstance(flux, Flux)
    team.deliver([chart("cni"), addon("lb")], IDENTITY)
    team.deliver([chart("cni"), addon("lb", state="absent")], IDENTITY)
    flux.suspended.add("c1-cluster")
    site.delete(site.management, CLUSTER)
    site.run(HOUR)
    site.delete(site.management, ("Kustomization", "c1"))
    site.run(5 * MINUTE)
    for kind in ("HelmRelease", "HelmRepository"):
        site.delete(site.management, (kind, "c1-cni"))
    site.run(5 * MINUTE)
    assert (site.harm, site.clusters_created) == ([], 1)
    assert site.deleted[:3] == ["lb", "the cluster", "cloud-identity"]
    assert {kind for kind, _ in site.management} == {"GitRepository"}


def test_flux_2_7_holds_the_cluster_only_for_a_change_of_version():
    team, addons = Team("flux"), [addon("cni", upgrade="before")]
    team.deliver(addons, version=OLD, flux=FLUX_2_7)
    team.site.slow["cni"] = HOUR
    more_workers = cluster(OLD)
    more_workers["spec"]["topology"]["workers"]["machineDeployments"][0]["replicas"] = 5
    team.commit(addons, definition=[more_workers], version=OLD, release="1.0.1", flux=FLUX_2_7)
    assert team.site.run(5 * MINUTE, lambda: team.site.management[CLUSTER].spec == more_workers["spec"])


def test_flux_2_7_holds_the_cluster_for_an_addon_that_comes_with_the_upgrade():
    team = Team("flux", slow={"new": 20 * MINUTE})
    team.deliver([addon("cni", upgrade="before")], version=OLD, flux=FLUX_2_7)
    team.deliver([addon("cni", upgrade="before"), addon("new", upgrade="before")], flux=FLUX_2_7)


@pytest.mark.parametrize("backend", ["flux", "argo"])
def test_removing_the_last_grant_revokes_it(backend):
    grants = make("krmkit.dev/v1", "ExpandAdmins", "vendor", spec={"administrators": ["vendor@example.com"]})
    vendor = {"name": "vendor", "select": {"annotations": {"krmkit.dev/generated-by": "ExpandAdmins/vendor"}}}
    site = Site()
    manager = MANAGERS[backend](site)
    before = run_steps([grants, config(backend, [chart("a"), vendor])], [cluster()])
    for output, count in (before, 1), (planned(backend, [chart("a"), vendor], [cluster()], previous=before), 0):
        manager.commit(output.folders)
        site.run(15 * MINUTE)
        assert [kind for kind, _ in site.workload].count("ClusterRoleBinding") == count
    dropped = planned(backend, [chart("a")], previous=before).errors
    assert "drops the addon vendor, and its bindings vendor-cluster-admin-" in dropped

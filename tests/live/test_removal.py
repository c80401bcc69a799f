"""What removing an addon, a grant, the plan or the cluster does, under Flux and Cluster API."""

import json
import re
import shlex

import pytest

from tests.live.provider import CAPI, with_class, without_class
from tests.plan_addons.harness import addon, make, stream
from tests.rigs import sops
from tests.rigs.tools import REPOSITORY

GRANTS = {"name": "grants", "select": {"annotations": {"krmkit.dev/generated-by": "ExpandAdmins/staff"}}}


def test_an_absent_addon_is_uninstalled_and_a_dropped_one_stays(team):
    gone, dropped = [addon("a"), team.chart("b")], [addon("c"), team.chart("d")]
    team.create([addon("kept"), *gone, *dropped])
    assert set(team.running()) == {"kept", "a", "b", "c", "d"}

    team.deliver([addon("kept"), *({"name": one["name"], "state": "absent"} for one in gone)])
    team.tenant.wait(lambda: not {"a", "b"} & set(team.running()), "the absent addons to go")
    team.deliver([addon("kept")])
    assert set(team.tenant.units()) == {"c1", "c1-cluster", "c1-gate-api", "c1-kept"}
    assert set(team.running()) == {"kept", "c", "d"}


def staff(team, *names):
    users = [f"{name}@{team.namespace}.example.com" for name in names]
    return [make("krmkit.dev/v1", "ExpandAdmins", "staff", spec={"administrators": users})]


def wait_for_admins(team, *wanted):
    def admins():
        users = {name: f"{name}@{team.namespace}.example.com" for name in ("ana", "bo")}
        return tuple(name for name, user in users.items() if team.workload.can(user, [], "delete", "secrets"))

    team.tenant.wait(lambda: admins() == wanted, f"the administrators to be {wanted}")


@pytest.mark.parametrize("backend", ["flux", "crs"])
def test_removing_an_administrator_revokes_the_access(team, backend):
    team.backend = backend
    team.create([addon("a"), GRANTS], steps=staff(team, "ana", "bo"))
    wait_for_admins(team, "ana", "bo")
    team.deliver([addon("a"), GRANTS], steps=staff(team, "ana"))
    wait_for_admins(team, "ana")
    team.deliver([addon("a"), GRANTS])
    wait_for_admins(team)


@pytest.mark.parametrize("backend", ["flux", "crs"])
@pytest.mark.parametrize("removed", ["addon", "label"])
def test_removing_an_addon_or_a_label_revokes_the_access(team, backend, removed):
    team.backend = backend
    addons, steps = [addon("a"), GRANTS | {"clusterSelector": "support=vendor"}], staff(team, "ana")
    team.create(addons, steps=steps, labels={"support": "vendor"})
    wait_for_admins(team, "ana")

    addons, options = (addons, {"steps": steps}) if removed == "label" else (addons[:1], {})
    if backend == "flux":
        refusal = team.render(addons, check=False, **options).stderr
        assert "{name: grants, state: absent, clusterSelector: krmkit.dev/cluster=c1}" in refusal
        addons = [*addons, {"name": "grants", "state": "absent", "clusterSelector": "krmkit.dev/cluster=c1"}]
    team.deliver(addons, **options)
    wait_for_admins(team)


def test_dropping_the_plan_deletes_no_cluster_and_no_addon(team):
    team.define = without_class
    team.create([team.chart("cni", upgrade="before"), addon("dns")])
    team.tenant.server.delete(team.tenant.units()["c1"])
    team.tenant.wait(lambda: not team.tenant.units(), "the Kustomizations to go")
    assert {"Cluster/c1", "RigCluster/c1", "RigControlPlane/c1", "HelmRelease/c1-cni"} <= left_in(team)
    assert set(team.running()) == {"cni", "dns"}


def test_deleting_the_cluster_alone_makes_a_new_one(team):
    team.create([addon("a")])
    delete_cluster(team)
    team.tenant.attempt("c1-cluster")
    assert team.tenant.get("Cluster", "c1", CAPI)


@pytest.mark.parametrize("define", [with_class, without_class], ids=["class", "plain"])
def test_the_guides_way_to_delete_a_cluster_leaves_nothing_behind(team, define):
    team.define, tenant = define, team.tenant
    identity = make("v1", "Secret", "cloud-identity", team.namespace, stringData={"token": "t"})
    identity = sops.encrypt(stream([identity]), tenant.key, flags=sops.SECRET_DATA_ONLY)
    addons = [team.chart("cni", upgrade="before"), addon("dns", upgrade="after")]
    team.create([*addons, addon("lb")], identity)
    team.deliver([*addons, addon("lb", state="absent")], identity)
    assert set(team.running()) == {"cni", "dns"}

    tenant.suspend("c1-cluster")
    delete_cluster(team)
    assert "Secret/cloud-identity" in left_in(team)
    tenant.server.delete(tenant.units()["c1"])
    tenant.wait(lambda: not tenant.units(), "the Kustomizations to go")
    assert {"ConfigMap/c1-version-v1-34-1", "HelmRelease/c1-cni"} <= left_in(team)
    guide = (REPOSITORY / "docs/addon-lifecycle.md").read_text().replace("\\\n", "")
    (sweep,) = re.findall(r"kubectl (delete helmreleases.*)", guide)
    tenant.server.kubectl(*shlex.split(sweep.replace("fleet", team.namespace)))
    tenant.wait(lambda: left_in(team, or_going=True) == {"GitRepository/fleet", "Secret/sops-age"}, "the rest to go")


def delete_cluster(team):
    team.tenant.server.kubectl("delete", "cluster", "c1", "--namespace", team.namespace, "--wait")


def left_in(team, *, or_going=False):
    """Return every object in the management cluster's namespace, but for events and those that are being deleted."""
    kubectl = team.tenant.server.kubectl
    kinds = kubectl("api-resources", "--namespaced", "--verbs=list", "--output=name").stdout.split()
    kinds = ",".join(kind for kind in kinds if not kind.startswith("events"))
    items = json.loads(kubectl("get", kinds, "--namespace", team.namespace, "--output=json").stdout)["items"]
    kept = [one for one in items if or_going or "deletionTimestamp" not in one["metadata"]]
    return {f"{one['kind']}/{one['metadata']['name']}" for one in kept}

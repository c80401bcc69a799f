"""An object that changes folders as the guides say is not pruned on the way."""

import re
import shlex

from tests.live.flux import patch
from tests.live.provider import CAPI, without_class
from tests.plan_addons.harness import NEW, addon, cluster, config, make, payload, write
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import REPOSITORY, run


def test_a_cluster_outlives_its_move_into_a_plan(team):
    team.define, tenant = without_class, team.tenant
    definition = without_class(team.namespace, NEW, None)
    write(tenant.folder, {"old/all.yaml": definition})
    tenant.push()
    tenant.server.apply(tenant.unit("old", "./old"))
    assert tenant.attempt("old")["status"] == "True"
    before = [tenant.server.get(one)["metadata"]["uid"] for one in definition]

    guide = (REPOSITORY / "docs/addon-lifecycle.md").read_text().replace("\\\n", "")
    (command,) = re.findall(r"kubectl (annotate .*)", guide)
    for kind in ("cluster", "rigcluster", "rigcontrolplane"):
        tenant.server.kubectl(*shlex.split(command.replace("cluster c1 -n fleet", f"{kind} c1 -n {team.namespace}")))
    # This would undo a plain `kubectl annotate`.
    assert tenant.attempt("old")["status"] == "True"

    # The old Kustomization may prune before the plan's has applied anything.
    write(tenant.folder, {"old/all.yaml": [make("v1", "ConfigMap", "other", team.namespace)]})
    tenant.push()
    tenant.wait(lambda: tenant.is_applied("old"), "the old Kustomization to prune")
    assert "deletionTimestamp" not in tenant.get("Cluster", "c1", CAPI)["metadata"]
    team.create([addon("a")])
    assert [tenant.server.get(one)["metadata"]["uid"] for one in definition] == before


def test_a_credential_outlives_its_move_to_the_shared_folder(tenant):
    def publish(labels, *flags):
        clusters = [cluster() | {"metadata": {"name": name, "namespace": tenant.namespace}} for name in ("c1", "c2")]
        token = make("v1", "Secret", "token", tenant.namespace, labels=labels, stringData={"token": "t"})
        plan = config("flux", [addon("a")], source={"name": "fleet", "path": "rendered/{cluster}"})
        objects = [*clusters, token, payload("a"), make("v1", "ConfigMap", "common", tenant.namespace)]
        write(tenant.folder / "fleet", {"krmkit.yaml": [plan], "all.yaml": objects})
        run("krmkit", "render", "fleet", "--each-cluster", "-o", "rendered", *flags, cwd=tenant.folder)
        tenant.push()

    publish({"krmkit.dev/cluster": "c1"})
    for unit in load_objects((REPOSITORY / "integrations/flux/fleet-sync.yaml").read_text())[1:]:
        tenant.server.apply(unit | {"metadata": unit["metadata"] | {"namespace": tenant.namespace}})
    tenant.wait(lambda: tenant.is_applied("c1", "c2"), "the fleet")
    before = tenant.get("Secret", "token")["metadata"]["uid"]

    # Turning pruning off does not last, since Flux applies this Kustomization too.
    patch(tenant.server, tenant.units()["c1"], {"spec": {"prune": False}})
    tenant.attempt("fleet.clusters")
    assert tenant.units()["c1"]["spec"]["prune"] is True

    tenant.suspend("c1")
    publish({}, "--allow-moves")
    tenant.wait(lambda: tenant.is_applied("fleet.shared", "fleet.clusters"), "the shared folder")
    assert tenant.units()["c1"]["spec"]["suspend"] is True
    patch(tenant.server, tenant.units()["c1"], {"spec": {"suspend": False}})
    tenant.wait(lambda: tenant.is_applied("c1"), "the folder that the Secret left")
    after = tenant.get("Secret", "token")["metadata"]
    assert (after["uid"], after["labels"]["kustomize.toolkit.fluxcd.io/name"]) == (before, "fleet.shared")

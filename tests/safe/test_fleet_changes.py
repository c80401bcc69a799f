"""A change to a fleet leaves no access behind, misplaces no object, and harms no running cluster unannounced."""

import json
from pathlib import Path

import pytest
import yaml

from tests.cli.conftest import krmkit  # noqa: F401
from tests.cli.samples import FLANNEL, cluster, step, tree, write

SOURCES = {
    "flux": {"source": {"name": "fleet", "namespace": "fleet", "path": "out/{cluster}"}},
    "argo": {"source": {"url": "https://git.example.com/fleet.git", "path": "out/{cluster}"}},
    "crs": {},
    "caaph": {},
}
DNS = {"name": "dns", "select": {"name": "zones"}}
ACCESS = {"name": "access", "select": {"annotations": {"krmkit.dev/generated-by": "ExpandAdmins/devs"}}}
CHART = {"repository": "https://charts.example.com", "name": "cni", "version": "1.0.0", "namespace": "kube-system"}
ZONES = "{apiVersion: v1, kind: ConfigMap, metadata: {name: zones, namespace: kube-system}}\n"
NAMESPACE = "{apiVersion: v1, kind: Namespace, metadata: {name: fleet}}\n"
ROLE = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"}
DEV = "dev@example.com"


def labelled_cluster(name, env="staging"):
    return (
        "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\n"
        f"metadata: {{name: {name}, namespace: fleet, labels: {{env: {env}}}}}\n"
        "spec: {topology: {classRef: {name: standard}, version: v1.34.1}}\n"
    )


def for_staging(text):
    return text.replace("labels: {}", "annotations: {krmkit.dev/cluster-selector: env=staging}")


def admins(names=DEV):
    return step("ExpandAdmins", f"{{administrators: [{names}], bindingPerSubject: true}}", "devs")


def plan(backend, *addons, name="addons", **spec):
    return step("PlanAddons", json.dumps({"backend": backend, **SOURCES[backend], "addons": addons, **spec}), name)


def binding(**metadata):
    header = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "roleRef": ROLE}
    subjects = [{"kind": "User", "name": "carol@example.com"}]
    return json.dumps({**header, "metadata": {"name": "contractor", **metadata}, "subjects": subjects})


def objects(folder, kind):
    """Returns the objects of a kind in a rendered folder, those in a ClusterResourceSet's ConfigMaps too."""
    found = [item for path in sorted(Path(folder).rglob("*.yaml")) for item in yaml.safe_load_all(path.read_text())]
    held = [text for item in found if (text := item.get("data", {}).get("resources.yaml"))]
    return [item for item in (*found, *yaml.safe_load_all("".join(held))) if item["kind"] == kind]


def granted(folder):
    return [subject["name"] for item in objects(folder, "ClusterRoleBinding") for subject in item["subjects"]]


@pytest.fixture
def render(krmkit):  # noqa: F811
    """Writes files to `in`, renders, and returns the messages. A render that fails must change no file."""

    def call(files, *flags, status=0, fleet=True):
        write(files, "in")
        before = tree("out")
        done = krmkit("render", "in", "-o", "out", "--jobs", "1", *["--each-cluster"] * fleet, *flags)
        assert done.status == status and "internal error" not in done.err, done.err
        assert status == 0 or tree("out") == before
        return done.err

    return call


@pytest.fixture
def two_clusters(render):
    write({"a.yaml": labelled_cluster("a"), "b.yaml": labelled_cluster("b"), "zones.yaml": ZONES}, "in")


@pytest.mark.usefixtures("two_clusters")
class TestRevocation:
    @pytest.mark.parametrize("backend", ["flux", "argo"])
    def test_a_relabelled_cluster_fails_until_the_advice_is_followed(self, render, backend):
        access = ACCESS | {"clusterSelector": "env=staging"}
        render({"krmkit.yaml": for_staging(admins()) + plan(backend, DNS, access)})
        for _ in range(2):
            said = render({"b.yaml": labelled_cluster("b", "prod")}, status=1)
            assert "would go on granting" in said
        entry = yaml.safe_load(said.partition("with the entry ")[2].partition(", or keep")[0])
        render({"krmkit.yaml": for_staging(admins()) + plan(backend, DNS, access, entry)})
        assert (granted("out/a"), granted("out/b")) == ([DEV], [])
        assert any("out/b/addons/access" in text for text in tree("out/b/management").values())
        assert "drops" not in render({"krmkit.yaml": for_staging(admins()) + plan(backend, DNS, access)})

    @pytest.mark.parametrize("backend", ["flux", "argo"])
    def test_the_last_grant_cannot_go_with_its_addon(self, render, backend):
        render({"krmkit.yaml": admins() + plan(backend, DNS, ACCESS)})
        assert "drops the addon access" in render({"krmkit.yaml": plan(backend, DNS)}, status=1)
        render({"krmkit.yaml": plan(backend, DNS, ACCESS | {"state": "absent"})})
        assert "drops" not in render({"krmkit.yaml": plan(backend, DNS)})
        assert granted("out") == []

    @pytest.mark.parametrize("steps", ["", *(plan(backend, DNS, ACCESS) for backend in ("flux", "argo", "crs"))])
    def test_a_cluster_with_bindings_cannot_go_until_that_is_allowed(self, render, steps):
        render({"krmkit.yaml": admins() + steps})
        Path("in/b.yaml").unlink()
        for _ in range(2):
            assert "would go on granting" in render({}, status=1)
        render({}, "--allow-moves")
        assert not Path("out/b").exists()

    def test_a_binding_may_move_to_another_addon(self, render):
        render({"krmkit.yaml": admins() + plan("flux", DNS, ACCESS)})
        render({"krmkit.yaml": admins() + plan("flux", DNS, ACCESS | {"name": "people"})})
        assert granted("out/a/addons/people") == [DEV]

    @pytest.mark.parametrize(
        "after",
        [*(admins(names) + plan("crs", DNS, ACCESS) for names in ("new@example.com", "")), plan("crs", DNS)],
        ids=["replaced", "last", "dropped"],
    )
    def test_a_cluster_resource_set_empties_a_binding_and_keeps_it_empty(self, render, after):
        render({"krmkit.yaml": admins() + plan("crs", DNS, ACCESS)})
        (old,) = objects("out/a", "ClusterRoleBinding")
        render({"krmkit.yaml": after})
        (new,) = [one for one in objects("out/a", old["kind"]) if one["metadata"]["name"] == old["metadata"]["name"]]
        assert (new["subjects"], new["roleRef"]) == ([], ROLE)
        sets = {one["metadata"]["name"]: one["spec"]["strategy"] for one in objects("out/a", "ClusterResourceSet")}
        assert sets["a-krmkit-revoked"] == "Reconcile"
        render({}, "--check")
        render({"krmkit.yaml": admins() + plan("crs", DNS, ACCESS)})
        bindings = [one for one in objects("out/a", old["kind"]) if one["metadata"]["name"] == old["metadata"]["name"]]
        assert bindings == [old]

    @pytest.mark.parametrize("backend", ["flux", "argo", "crs"])
    def test_a_cluster_cannot_leave_its_plan_with_bindings(self, render, backend):
        render({"krmkit.yaml": for_staging(admins() + plan(backend, DNS, ACCESS))})
        render({"b.yaml": labelled_cluster("b", "prod")}, status=1)
        assert "would go on granting" in render({"b.yaml": labelled_cluster("b"), "krmkit.yaml": admins()}, status=1)

    def test_helm_chart_proxies_alone_cannot_revoke(self, render):
        charts = plan("caaph", {"name": "cni", "chart": CHART}, name="charts")
        render({"krmkit.yaml": admins() + charts + plan("crs", DNS, ACCESS)})
        render({"krmkit.yaml": admins() + charts + plan("crs", DNS, ACCESS, name="renamed")})
        assert granted("out/a") == [DEV]
        Path("in/zones.yaml").unlink()
        assert "would go on granting" in render({"krmkit.yaml": charts}, status=1)


@pytest.mark.usefixtures("two_clusters")
class TestManagementCluster:
    @pytest.mark.parametrize("backend", ["flux", "argo", "crs"])
    @pytest.mark.parametrize(
        "files",
        [
            {"x.yaml": binding(labels={"krmkit.dev/cluster": "a"})},
            {"x.yaml": binding(annotations={"krmkit.dev/cluster-selector": "env=staging"})},
            {"a/x.yaml": binding()},
            {"rbac/x.yaml": binding()},
            {"x.yaml": binding(namespace="fleet").replace("ClusterRoleBinding", "RoleBinding")},
            {"cni/x.yaml": "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: cni, namespace: kube-system}}"},
        ],
    )
    def test_gets_no_object_of_a_workload_cluster(self, render, backend, files):
        assert "would go to the management cluster" in render({"krmkit.yaml": plan(backend, DNS), **files}, status=1)

    @pytest.mark.parametrize("backend", ["flux", "argo", "crs"])
    def test_gets_no_generated_binding(self, render, backend):
        assert "an earlier step made" in render({"krmkit.yaml": admins() + plan(backend, DNS)}, status=1)

    def test_gets_nothing_that_an_addon_had(self, render):
        render({"krmkit.yaml": plan("flux", DNS, {"name": "x", "select": {"name": "contractor"}}), "x.yaml": binding()})
        assert "was part of x" in render({"krmkit.yaml": plan("flux", DNS)}, status=1)

    def test_gets_what_is_annotated_for_it(self, render):
        stated = binding(labels={"krmkit.dev/cluster": "a"}, annotations={"krmkit.dev/placement": "management"})
        render({"krmkit.yaml": plan("flux", DNS), "x.yaml": stated}, "--strict")
        assert granted("out/a/management") == ["carol@example.com"]

    @pytest.mark.parametrize("steps", [plan("flux", DNS), plan("argo", DNS), plan("crs", DNS), admins()])
    @pytest.mark.parametrize("fleet", [True, False])
    def test_never_prunes_the_namespace_of_clusters(self, render, steps, fleet):
        if not fleet:
            Path("in/b.yaml").unlink()
        render({"krmkit.yaml": steps, "namespace.yaml": NAMESPACE}, fleet=fleet)
        found = [item["metadata"]["annotations"] for item in objects("out", "Namespace")]
        assert {one["kustomize.toolkit.fluxcd.io/prune"] for one in found} == {"disabled"}
        assert {one["argocd.argoproj.io/sync-options"] for one in found} == {"Prune=false,Delete=false"}


@pytest.mark.usefixtures("two_clusters")
class TestClusters:
    def test_a_renamed_cluster_fails_under_strict(self, render):
        render({"krmkit.yaml": plan("flux", DNS)}, "--strict")
        assert "the cluster b is no longer defined" in render({"b.yaml": labelled_cluster("c")}, "--strict", status=1)
        render({}, "--strict", "--allow-moves")
        assert not Path("out/b").exists()

    @pytest.mark.parametrize("group", ["cluster.x-k8s.com", "clusters.x-k8s.io", "cluster.k8s.io"])
    def test_a_mistyped_group_is_an_error(self, render, group):
        mistyped = labelled_cluster("b").replace("cluster.x-k8s.io", group)
        assert "did you mean" in render({"krmkit.yaml": admins(), "b.yaml": mistyped}, status=1)

    @pytest.mark.parametrize("backend", ["flux", "argo"])
    def test_one_cluster_may_not_get_the_folder_of_another(self, render, backend):
        assert "the same folder" in render({"krmkit.yaml": plan(backend, DNS).replace("{cluster}", "a")}, status=1)

    def test_two_plans_may_not_share_a_kubeconfig(self, render):
        steps = [plan("flux", DNS, name=name, kubeconfig={"name": "one"}) for name in "ab"]
        steps = [
            text.replace("labels: {}", f"labels: {{krmkit.dev/cluster: {name}}}")
            for name, text in zip("ab", steps, strict=True)
        ]
        assert "gives a and b the same kubeconfig" in render({"krmkit.yaml": "".join(steps)}, status=1)


@pytest.mark.parametrize("fleet", [True, False])
def test_a_changed_range_fails_under_strict(render, fleet):
    render({"krmkit.yaml": step("InjectCIDRs"), "cni.yaml": FLANNEL, "c1.yaml": cluster()}, "--strict", fleet=fleet)
    said = render({"c1.yaml": cluster(pods="10.48.0.0/14")}, "--strict", status=1, fleet=fleet)
    assert "the pod range changes from 10.32.0.0/14 to 10.48.0.0/14" in said
    render({}, fleet=fleet)
    render({}, "--strict", fleet=fleet)


def test_a_changed_range_warns_where_the_definition_is_not_printed(render):
    write({"c1.yaml": step("InjectCIDRs") + cluster()})
    render({"cni.yaml": FLANNEL}, "-c", "c1.yaml", "--strict")
    write({"c1.yaml": step("InjectCIDRs") + cluster(pods="10.48.0.0/14")})
    assert "from 10.32.0.0/14 to 10.48.0.0/14" in render({}, "-c", "c1.yaml", "--strict", status=1)


@pytest.mark.parametrize(("old", "new"), [("zulu", "alpha"), ("alpha", "zulu")])
@pytest.mark.parametrize("pods", ["10.32.0.0/14", "10.32.0.0/13", "10.33.0.0/16"])
def test_an_overlap_moves_the_new_cluster(render, old, new, pods):
    render({"krmkit.yaml": step("InjectCIDRs", "{distinct: [pods]}"), "cni.yaml": FLANNEL, "old.yaml": cluster(old)})
    said = render({"new.yaml": cluster(new, pods)}, status=1)
    assert f"give {new} 10." in said and f"give {old}" not in said

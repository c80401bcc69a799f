"""What may change a cluster's networks and is not read gets a message."""

from tests.cli.conftest import krmkit  # noqa: F401
from tests.cli.samples import FLANNEL, cluster, config_map, step, write

CLASS = """\
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: small}
spec:
  patches:
  - definitions:
    - jsonPatches:
      - {op: add, path: /spec/template/spec/kthreesConfigSpec/serverConfig/PATH, value: x}
"""


def test_k3s_drop_ins_are_read(krmkit):  # noqa: F811
    write({"m.yaml": FLANNEL, "config.yaml": "cluster-cidr: 10.42.0.0/16\n"})
    write({"s.yaml": step("InjectCIDRs", "{clusterFile: config.yaml}")})
    assert krmkit("render", "m.yaml", "-c", "s.yaml", "--strict").status == 0
    write({"config.yaml.d/50.yaml": "cluster-cidr: 10.77.0.0/16\n"})
    done = krmkit("render", "m.yaml", "-c", "s.yaml", "--strict")
    assert (done.status, "10.77.0.0/16" in done.out) == (0, True), done.err


def test_a_cluster_class_that_patches_the_networks_is_named(krmkit):  # noqa: F811
    steps = step("InjectCIDRs") + cluster() + "  topology: {classRef: {name: small}}\n"
    for field, status in (("tlsSan", 0), ("clusterCidr", 1)):
        write({"m.yaml": FLANNEL, "s.yaml": steps + CLASS.replace("PATH", field)})
        done = krmkit("render", "m.yaml", "-c", "s.yaml", "--strict")
        assert (done.status, "a ClusterClass is not applied here" in done.err) == (status, bool(status))


def test_a_pool_in_metallbs_config_map_is_checked(krmkit):  # noqa: F811
    pools = config_map("config", "data:\n  config: |\n    address-pools:\n    - addresses: [10.128.5.0/24]\n")
    write({"m.yaml": FLANNEL + pools, "s.yaml": step("InjectCIDRs") + cluster()})
    assert "pool 10.128.5.0/24 lies inside the service range" in krmkit("render", "m.yaml", "-c", "s.yaml").err

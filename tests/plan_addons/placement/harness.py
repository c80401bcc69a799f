"""Runs `place` as plan-addons does, on the upstream drivers or on a small made-up one."""

from dataclasses import dataclass
from functools import cache

import msgspec
import yaml

from krm_sdk import KubeObject, Location, Results, dump_objects, parse_objects
from krmkit.definitions import Endpoint, describe, find_definitions
from krmkit.steps.plan_addons.placement import check_no_copy, check_no_leak, place
from krmkit.steps.plan_addons.spec import Addon
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import run
from tests.rigs.upstream import upstream

ENDPOINT = Endpoint("api.example.com", 6443)
KUBECONFIG = "/var/run/secrets/krmkit.dev/workload/kubeconfig"
TOKEN = "throwaway-token-0123456789"
# The files, the credential, and the keys of the Secret that a user would add.
DRIVERS = {
    "aws": (["ccm/aws"], "aws-secret", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]),
    "azure": (["ccm/azure.yaml", "ccm/azure-node-manager.yaml"], "azure-cloud-config", []),
    "hcloud": (["ccm/hcloud.yaml"], "hcloud", ["token"]),
    "hcloud-networks": (["ccm/hcloud-networks.yaml"], "hcloud", ["token", "network"]),
    "openstack": (
        ["ccm/openstack-ds.yaml", "ccm/openstack-roles.yaml", "ccm/openstack-role-bindings.yaml"],
        "cloud-config",
        ["cloud.conf"],
    ),
    "ebs": (["csi/aws-ebs"], "aws-secret", ["key_id", "access_key"]),
}


@dataclass
class Placed:
    management: list[dict]
    workload: list[dict]
    consumed: list[KubeObject]
    report: Results
    objects: list[KubeObject]

    def messages(self, severity):
        return [str(result) for result in self.report if result.severity == severity]

    @property
    def errors(self):
        return self.messages("error")

    @property
    def pod(self):
        return one(self.management, "Deployment")["spec"]["template"]["spec"]

    def container(self, name):
        (found,) = [entry for entry in self.pod["containers"] if entry["name"] == name]
        return found

    @property
    def user(self):
        return one(self.management, "Certificate")["spec"]["commonName"]


def of_kind(objects, kind):
    return [obj for obj in objects if obj["kind"] == kind]


def one(objects, kind):
    (found,) = of_kind(objects, kind)
    return found


def make(api_version, kind, name, namespace="kube-system", **fields):
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def secret(name, namespace="kube-system", keys=("token",)):
    return make("v1", "Secret", name, namespace, stringData=dict.fromkeys(keys, TOKEN))


def capi_cluster(name="c1", **spec):
    return make("cluster.x-k8s.io/v1beta2", "Cluster", name, "fleet", spec=spec)


def as_items(objects):
    if isinstance(objects, str):
        return parse_objects(objects)
    return [entry if isinstance(entry, KubeObject) else KubeObject.parse(yaml.safe_dump(entry)) for entry in objects]


def placed(
    payload,
    *,
    others=(),
    credentials=("cloud",),
    cluster=None,
    addon="cloud",
    endpoint=ENDPOINT,
    earlier=(),
    **settings,
):
    """`settings` are the addon's other fields."""
    selected = as_items(payload)
    available = [*as_items([cluster or capi_cluster()]), *selected, *as_items(others)]
    before, report = dump_objects(available), Results()
    result = place(
        [item.copy(as_new=True) for item in selected],
        addon=msgspec.convert({"name": addon, "credentials": credentials, **settings}, Addon),
        earlier=earlier,
        available=available,
        cluster=describe(find_definitions(available)[0], available),
        endpoint=endpoint,
        at=Location(kind="PlanAddons", field="spec.addons[0]"),
        results=report,
    )
    check_no_leak(result.workload, sorted({*credentials, *result.credential_names}), report)
    check_no_copy(result.workload, list(result.credentials), report)
    assert dump_objects(available) == before
    assert not any(TOKEN in str(entry) for entry in report)
    management, workload = (load_objects(dump_objects(side)) for side in (result.management, result.workload))
    return Placed(management, workload, result.consumed, report, result.management)


def upstream_text(driver):
    return manifests(*(f"corpus/{name}" for name in DRIVERS[driver][0]))


@cache
def manifests(*names):
    paths = [upstream(name) for name in names]
    return "\n---\n".join(
        run("kustomize", "build", path).stdout if path.is_dir() else path.read_text() for path in paths
    )


def place_upstream(driver, **options):
    _, credential, keys = DRIVERS[driver]
    others = [secret(credential, keys=keys)] if keys else []
    return placed(upstream_text(driver), others=others, credentials=[credential], **{"addon": driver, **options})


class Driver:
    """A made-up cloud's controller, for tests to alter. It reads the Secret `cloud`."""

    def __init__(self):
        token = {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "cloud", "key": "token"}}}
        self.container = {
            "name": "manager",
            "image": "example.com/acme-cloud-controller-manager:v1",
            "args": ["--cloud-provider=acme"],
            "env": [token],
        }
        self.pod = {"serviceAccountName": "acme", "containers": [self.container]}
        self.controller = workload("Deployment", "acme", self.pod)
        self.account = make("v1", "ServiceAccount", "acme")
        self.rules = [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get", "patch"]}]
        self.role = make("rbac.authorization.k8s.io/v1", "ClusterRole", "acme", None, rules=self.rules)
        self.binding = make(
            "rbac.authorization.k8s.io/v1",
            "ClusterRoleBinding",
            "acme",
            None,
            roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "acme"},
            subjects=[{"kind": "ServiceAccount", "name": "acme", "namespace": "kube-system"}],
        )
        self.secret = secret("cloud")
        self.objects = [self.account, self.role, self.binding, self.controller, self.secret]

    def as_csi(self):
        self.container |= {"image": "example.com/acme-csi:v1", "args": ["controller"]}
        sidecar = {"name": "provisioner", "image": "example.com/csi-provisioner:v5", "args": ["--csi-address=/csi/s"]}
        self.pod["containers"].append(sidecar)
        return sidecar

    def add_node_side(self, **container):
        pod = {"serviceAccountName": "node", "containers": [{"name": "node", "image": "example.com/node", **container}]}
        self.objects.append(workload("DaemonSet", "acme-node", pod))
        return pod

    def place(self, **options):
        """By default the user has answered for the made-up program."""
        answer = {"name": "manager", "nodeMetadata": "unused"}
        if self.container["image"] == "example.com/acme-csi:v1":
            answer["kubeconfig"] = "none"
        return placed(self.objects, **{"containers": [answer]} | options)


def workload(kind, name, pod):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    return make("apps/v1", kind, name, spec={"selector": {"matchLabels": {"app": name}}, "template": template})

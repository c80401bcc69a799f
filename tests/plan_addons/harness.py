"""Runs plan-addons in process, on small made-up clusters and addons."""

from dataclasses import dataclass

import yaml

from krm_sdk import KubeObject, ResourceList, dump_objects, parse_objects
from krmkit.steps.engine import pipeline
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.declarations import read_steps
from krmkit.steps.engine.run import Run
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import run

OLD, NEW = "v1.33.4", "v1.34.1"
SOURCES = {
    "flux": {"source": {"name": "fleet", "path": "rendered/c1"}},
    "argo": {"source": {"url": "https://git.example.com/fleet.git", "path": "rendered/c1"}},
    "crs": {},
    "caaph": {},
}


def make(api_version, kind, name, namespace=None, *, labels=None, annotations=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {"apiVersion": api_version, "kind": kind, "metadata": {k: v for k, v in metadata.items() if v}, **fields}


def cluster(version=NEW, name="c1", **metadata):
    workers = {"machineDeployments": [{"class": "worker", "name": "md"}]}
    spec = {"topology": {"classRef": {"name": "standard"}, "version": version, "workers": workers}}
    return make("cluster.x-k8s.io/v1beta2", "Cluster", name, "fleet", spec=spec, **metadata)


def kubeadm_cluster(version=NEW):
    """A Cluster without a topology, and its control plane."""
    reference = {"apiGroup": "controlplane.cluster.x-k8s.io", "kind": "KubeadmControlPlane", "name": "cp"}
    return [
        make("cluster.x-k8s.io/v1beta2", "Cluster", "c1", "fleet", spec={"controlPlaneRef": reference}),
        make("controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane", "cp", "fleet", spec={"version": version}),
    ]


def kyma():
    group = "infrastructuremanager.kyma-project.io/v1"
    shoot = {"name": "shoot-1", "kubernetes": {"version": "1.34.1"}}
    secret = {"name": "kubeconfig-r1", "namespace": "kcp-system", "key": "config"}
    gardener = {"shoot": {"name": "shoot-1"}, "kubeconfig": {"secret": secret}}
    return [
        make(group, "Runtime", "r1", "kcp-system", spec={"shoot": shoot}),
        make(group, "GardenerCluster", "r1", "kcp-system", spec=gardener),
    ]


def payload(addon, release="1.0.0", name=None, **data):
    data = {"release": release, **data}
    return make("v1", "ConfigMap", name or addon, "kube-system", labels={"addon": addon}, data=data)


def addon(name, *needs, **fields):
    return {"name": name, "select": {"labels": {"addon": name}}, "dependsOn": list(needs), **fields}


def chart(name, *needs, version="1.0.0", values=None, repository="https://charts.example.com", **fields):
    settings = {"repository": repository, "name": name, "version": version, "namespace": "kube-system"}
    return {"name": name, "chart": settings | {"values": values or {}}, "dependsOn": list(needs), **fields}


def labelled(text, name):
    items = parse_objects(text)
    for item in items:
        item.set_label("addon", name)
    return items


def config(backend, addons, name="addons", **spec):
    spec = {"backend": backend, **SOURCES[backend], "addons": addons, **spec}
    return make("krmkit.dev/v1", "PlanAddons", name, spec=spec)


def stream(objects):
    return yaml.dump_all(objects, sort_keys=False, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper))


@dataclass
class Output:
    resources: ResourceList

    def messages(self, severity):
        return "\n".join(str(each) for each in self.resources.results if each.severity == severity)

    @property
    def errors(self):
        return self.messages("error")

    @property
    def items(self):
        assert not self.errors
        return [item for item in self.resources.items if not item.is_local_config]

    @property
    def objects(self):
        return load_objects(dump_objects(self.items))

    @property
    def files(self):
        return {item.path: item.to_yaml() for item in self.items}

    @property
    def folders(self):
        found = {}
        for item, obj in zip(self.items, self.objects, strict=True):
            folder, _, name = (item.path or "").rpartition("/")
            found.setdefault(folder, []).extend([obj] if name != "kustomization.yaml" else [])
        return found

    def one(self, kind, name):
        (found,) = [obj for obj in self.objects if (obj["kind"], obj["metadata"]["name"]) == (kind, name)]
        return found


def _as_item(obj):
    return obj.copy() if isinstance(obj, KubeObject) else KubeObject.parse(stream([obj]))


def run_steps(steps, objects, *, to_folder=True, previous=None):
    resources = ResourceList(map(_as_item, objects))
    with resources.collecting():
        tasks = read_steps((_as_item(step), "") for step in steps)
        earlier = previous.items if previous else ()
        pipeline.run_steps(resources, tasks, Run(Caller(honours_paths=to_folder), previous_output=lambda: earlier))
    assert "internal error" not in str(resources.results)
    return Output(resources)


def planned(backend, addons, objects=None, *, to_folder=True, previous=None, **spec):
    """By default on a cluster with a topology, and with one ConfigMap for each addon that selects."""
    if objects is None:
        objects = [cluster(), *(payload(each["name"]) for each in addons if "select" in each)]
    return run_steps([config(backend, addons, **spec)], objects, to_folder=to_folder, previous=previous)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else stream(content))


def render(folder, *flags, check=True):
    """The command, from `in` to `out`."""
    return run("krmkit", "render", "in", "-o", "out", *flags, cwd=folder, check=check)


def read_folders(root):
    found = {}
    for path in sorted(root.rglob("*.yaml")):
        objects = found.setdefault(str(path.parent.relative_to(root)), [])
        objects += load_objects(path.read_text()) if path.name != "kustomization.yaml" else []
    return found

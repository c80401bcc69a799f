"""Runs expand-admins in this process, and reads its output with an independent parser."""

import json
import re

import yaml

import krm_sdk
from krmkit.steps.engine.pipeline import as_function
from krmkit.steps.engine.registry import function_named
from tests.harness import Printed

GITHUB = "https://token.actions.githubusercontent.com"
ISSUER = "https://login.example.com"
LOCAL = {"config.kubernetes.io/local-config": "true"}


class Outcome(Printed):
    @property
    def bindings(self):
        return bindings_in(self.objects)

    @property
    def access(self):
        assert not self.errors
        return access_in(self.objects)

    @property
    def subjects(self):
        return [name for *_, name in self.access]


def bindings_in(objects):
    return [obj for obj in objects if obj["kind"].endswith("RoleBinding")]


def access_in(objects):
    """Sorted rows of namespace (`*` for all), role, subject kind and name. A repeat stays a repeat."""
    return sorted(
        (
            binding["metadata"].get("namespace", "*"),
            binding["roleRef"]["name"],
            subject["kind"],
            "/".join(filter(None, [subject.get("namespace"), subject["name"]])),
        )
        for binding in bindings_in(objects)
        for subject in binding["subjects"]
    )


def step(spec=None, name="admins"):
    config = {"apiVersion": "krmkit.dev/v1", "kind": "ExpandAdmins", "metadata": {"name": name}}
    return config if spec is None else config | {"spec": spec}


def run_config(config, *inputs):
    """Each input is an object, YAML text, or the Outcome of an earlier run."""
    texts = [each.text if isinstance(each, Outcome) else each for each in inputs]
    texts = [each if isinstance(each, str) else yaml.safe_dump(each) for each in texts]
    items = [item for text in texts for item in krm_sdk.parse_objects(text, source="input.yaml")]
    resources = krm_sdk.ResourceList(items, krm_sdk.KubeObject.parse(json.dumps(config), source="config.yaml"))
    output = krm_sdk.run(lambda listed: as_function(listed, function_named("expand-admins")), resources)
    assert not any("internal error" in result.message for result in output.results), output.results
    return Outcome(krm_sdk.dump_objects(output.items), output.results)


def expand(spec=None, *inputs, name="admins"):
    return run_config(step(spec, name), *inputs)


def only(messages):
    assert len(messages) == 1, messages
    return messages[0]


def resource(api_version, kind, name, metadata=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def namespace(name, **labels):
    return resource("v1", "Namespace", name, {"labels": labels})


def runtime(name, administrators, in_namespace="kcp-system", **server):
    spec = {
        "shoot": {"name": f"shoot-{name}", "kubernetes": {"kubeAPIServer": server}},
        "security": {"administrators": administrators},
    }
    metadata = {"namespace": in_namespace, "annotations": dict(LOCAL)}
    return resource("infrastructuremanager.kyma-project.io/v1", "Runtime", name, metadata, spec=spec)


def definition(name, *bindings):
    return resource("rbacmanager.reactiveops.io/v1beta1", "RBACDefinition", name, rbacBindings=list(bindings))


def viewers(*users, name="viewers"):
    subjects = [{"kind": "User", "name": user} for user in users]
    return {"name": name, "subjects": subjects, "clusterRoleBindings": [{"clusterRole": "view"}]}


def api_server_pod(*flags, program="kube-apiserver"):
    container = {"name": program, "image": f"example.com/{program}:v1", "command": [program, *flags]}
    return resource("v1", "Pod", program, spec={"containers": [container]})


def authentication(*mappings_by_issuer):
    jwt = [{"issuer": {"url": url, "audiences": ["k8s"]}, "claimMappings": each} for url, each in mappings_by_issuer]
    return {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AuthenticationConfiguration", "jwt": jwt}


def kubeadm_control_plane(api="v1beta2", version="v1.34.3", kind="KubeadmControlPlane", name="cp", **kubeadm):
    machine = {"kind": "DockerMachineTemplate", "name": name}
    group = "infrastructure.cluster.x-k8s.io"
    if api == "v1beta1":
        template = {"infrastructureRef": machine | {"apiVersion": f"{group}/{api}"}}
    else:
        template = {"spec": {"infrastructureRef": machine | {"apiGroup": group}}}
    spec = {"kubeadmConfigSpec": kubeadm or {"format": "cloud-config"}}
    spec = (
        {"template": {"spec": spec}} if "Template" in kind else spec | {"version": version, "machineTemplate": template}
    )
    return resource(f"controlplane.cluster.x-k8s.io/{api}", kind, name, {"namespace": "default"}, spec=spec)


def api_server_deployment(*flags, version="v1.34.3", volumes=(), **container):
    main = {
        "name": "main",
        "image": f"example.com:5000/kube-apiserver:{version}",
        "args": ["--v=2", *flags],
    } | container
    pod = {"containers": [main]} | ({"volumes": list(volumes)} if volumes else {})
    labels = {"app": "api"}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return resource("apps/v1", "Deployment", "api", {"namespace": "default"}, spec=spec)


def authentication_file(objects):
    """The text that the control plane's flag leads to, through its mount, as kubeadm or a kubelet would find it."""
    spec = next(item for item in objects if item["kind"].startswith(("KubeadmControlPlane", "Deployment")))["spec"]
    spec = spec.get("template", {}).get("spec", spec)
    if kubeadm := spec.get("kubeadmConfigSpec"):
        server = kubeadm["clusterConfiguration"]["apiServer"]
        flags = server["extraArgs"]
        flags = flags if isinstance(flags, dict) else {flag["name"]: flag["value"] for flag in flags}
        folder, _, name = flags["authentication-config"].rpartition("/")
        volume = only([volume for volume in server["extraVolumes"] if volume["mountPath"] == folder])
        return only([file["content"] for file in kubeadm["files"] if file["path"] == f"{volume['hostPath']}/{name}"])
    container = spec["containers"][0]
    words = " ".join([*container.get("command", ()), *container.get("args", ())])
    folder, _, key = only(re.findall(r"--authentication-config=(\S+)", words)).rpartition("/")
    mount = only([mount for mount in container["volumeMounts"] if mount["mountPath"] == folder])
    name = only([volume["configMap"]["name"] for volume in spec["volumes"] if volume["name"] == mount["name"]])
    return only(
        [item["data"][key] for item in objects if (item["kind"], item["metadata"]["name"]) == ("ConfigMap", name)]
    )

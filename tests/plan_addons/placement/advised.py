"""Upstream drivers that cannot move as they are, and the edits that the messages ask for."""

from collections.abc import Callable
from typing import NamedTuple

from tests.plan_addons.placement.harness import TOKEN, make, manifests, of_kind, one, placed, secret
from tests.rigs.apiserver import load_objects


def pod_of(objects, kind):
    return one(objects, kind)["spec"]["template"]["spec"]


def container_of(pod, name):
    (found,) = [entry for entry in pod["containers"] if entry["name"] == name]
    return found


def mount(pod, container, path, **volume):
    pod.setdefault("volumes", []).append({"name": "added", **volume})
    container.setdefault("volumeMounts", []).append({"name": "added", "mountPath": path})


def digitalocean_region(objects):
    pod_of(objects, "Deployment")["containers"][0]["env"].append({"name": "REGION", "value": "fra1"})


def digitalocean_droplet(objects):
    container_of(pod_of(objects, "StatefulSet"), "csi-do-plugin")["args"].append("--region=fra1")
    return {"containers": [{"name": "csi-do-plugin", "nodeMetadata": "management"}]}


def gcp_project_and_zone(objects):
    pod = pod_of(objects, "Deployment")
    driver = container_of(pod, "gce-pd-driver")
    driver["args"].append("--cloud-config=/etc/gce/gce.conf")
    mount(pod, driver, "/etc/gce", configMap={"name": "gce"})
    text = "[global]\nproject-id = example\nzone = europe-west1-b\n"
    objects.append(make("v1", "ConfigMap", "gce", "gce-pd-csi-driver", data={"gce.conf": text}))


def vsphere_secrets_directory(objects):
    data, pod = one(objects, "ConfigMap")["data"], pod_of(objects, "DaemonSet")
    lines = [line for line in data["vsphere.conf"].splitlines() if not line.strip().startswith("secretName")]
    data["vsphere.conf"] = "\n".join(lines).replace("global:", "global:\n  secretsDirectory: /etc/logins")
    mount(pod, pod["containers"][0], "/etc/logins", secret={"secretName": "vsphere-cloud-secret"})


def vsphere_distribution(objects):
    one(objects, "Secret")["stringData"]["csi-vsphere.conf"] = f'[Global]\ncluster-distribution = "CAPV"\n{TOKEN}'


class Upstream(NamedTuple):
    file: str
    # The Secret that a user would add.
    secret: dict | None
    # A part of each error that the unchanged manifest gets.
    errors: tuple[str, ...]
    follow_advice: Callable


UPSTREAM = {
    "digitalocean-ccm": Upstream(
        "digitalocean-ccm.yaml", secret("digitalocean", keys=["access-token"]), ("set REGION",), digitalocean_region
    ),
    "digitalocean-csi": Upstream(
        "digitalocean-csi.yaml",
        secret("digitalocean", keys=["access-token"]),
        ("give it --region", "add {name: csi-do-plugin, nodeMetadata: management}"),
        digitalocean_droplet,
    ),
    "gcp-pd": Upstream(
        "gcp-pd",
        secret("cloud-sa", "gce-pd-csi-driver", ["cloud-sa.json"]),
        ("a --cloud-config file that states project-id and zone",),
        gcp_project_and_zone,
    ),
    "proxmox-csi": Upstream(
        "proxmox-csi.yaml", secret("proxmox-csi-plugin", "csi-proxmox", ["config.yaml"]), (), lambda _: None
    ),
    "vsphere-ccm": Upstream(
        "vsphere-ccm.yaml",
        None,
        ("secretName names Secret kube-system/vsphere-cloud-secret", "secretName names Secret cpi-engineering-secret"),
        vsphere_secrets_directory,
    ),
    "vsphere-csi": Upstream(
        "vsphere-csi.yaml",
        secret("vsphere-config-secret", "vmware-system-csi", ["csi-vsphere.conf"]),
        ("set cluster-distribution",),
        vsphere_distribution,
    ),
}


def place_driver(name, *, advised):
    driver = UPSTREAM[name]
    objects = load_objects(manifests(f"drivers/{driver.file}"))
    if driver.secret:
        objects.append(driver.secret | {"stringData": dict(driver.secret["stringData"])})
    settings = (advised and driver.follow_advice(objects)) or {}
    assert of_kind(objects, "Secret")
    return placed(objects, credentials=[], addon=name, **settings)

"""The benchmarks' inputs: upstream manifests, read in place, and generated bulk."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from krm_sdk import KubeObject, ResourceList, parse_objects

PODS = "10.32.0.0/14"
SERVICES = "172.20.0.0/16"


def upstream(name: str) -> Path:
    if "KRMKIT_UPSTREAM" not in os.environ:
        sys.exit("KRMKIT_UPSTREAM must name the folder of upstream manifests; see docs/development.md")
    return Path(os.environ["KRMKIT_UPSTREAM"], name).resolve()


def load_all(text: str) -> list[Any]:
    """Parse an output with PyYAML, so that krmkit does not check itself."""
    return [document for document in yaml.load_all(text, yaml.CBaseLoader) if document]


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def step(kind: str, spec: object, **metadata: object) -> str:
    value = {"apiVersion": "krmkit.dev/v1", "kind": kind, "metadata": {"name": "bench", **metadata}, "spec": spec}
    return "---\n" + KubeObject(value).to_yaml()


def resource_list(path: Path, manifests: str, config: str | None = None) -> Path:
    return write(path, ResourceList(parse_objects(manifests), KubeObject.parse(config) if config else None).to_yaml())


def as_json(path: Path) -> Path:
    return write(path.with_suffix(".json"), json.dumps(yaml.load(path.read_text(), yaml.CSafeLoader)))


def flannel() -> str:
    return upstream("corpus/cni/flannel.yaml").read_text()


def crds(copies: int = 1) -> str:
    """Return 2.5 MB of real CRDs."""
    names = ["tigera-installation", "argo-application", "capi-kubeadmcontrolplane", "capi-cluster"]
    return "".join("---\n" + upstream(f"crds/{name}.yaml").read_text() for name in names) * copies


def short_deployments(count: int) -> str:
    """Return Deployments of 20 lines, whose number costs more than their bytes."""
    return "".join(
        f"""---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-{n}
  namespace: team-{n % 50}
  labels:
    app: app-{n}
spec:
  replicas: 2
  selector:
    matchLabels:
      app: app-{n}
  template:
    metadata:
      labels:
        app: app-{n}
    spec:
      containers:
      - name: main
        image: registry.example.com/app-{n}:1.4.2
"""
        for n in range(count)
    )


def deployments(count: int) -> str:
    return "".join(
        f"""---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-{n}
  namespace: team-{n % 50}
  labels:
    app: app-{n}
    tier: backend
spec:
  replicas: 2
  selector:
    matchLabels:
      app: app-{n}
  template:
    metadata:
      labels:
        app: app-{n}
    spec:
      containers:
      - name: main
        image: registry.example.com/app-{n}:1.4.2
        args: ["--port=8080", "--verbose"]
        env:
        - name: MODE
          value: production # set by hand
        - name: SHARD
          value: "{n}"
        ports:
        - containerPort: 8080
        resources:
          requests:
            cpu: 100m
            memory: 128Mi
"""
        for n in range(count)
    )


def config_map(name: str, data: str) -> str:
    return f"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: default}}\ndata:{data}\n"


def secret(name: str, password: str, labels: str = "{}") -> str:
    metadata = f"metadata:\n  name: {name}\n  namespace: default\n  labels: {labels}\n"
    return f"---\napiVersion: v1\nkind: Secret\n{metadata}stringData:\n  password: {password}\n"


def pod_range(number: int) -> str:
    return f"10.{number // 64}.{number % 64 * 4}.0/22"


def cluster(name: str, pods: str) -> str:
    return f"""---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: {name}
  namespace: fleet
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [{pods}]
    services:
      cidrBlocks: [{SERVICES}]
"""


class Key:
    """A throw-away age key, and real sops to encrypt with it."""

    def __init__(self, folder: Path) -> None:
        path = folder / "throwaway-age-key.txt"
        write(path, subprocess.run(["age-keygen"], check=True, capture_output=True, text=True).stdout)
        self.recipient = subprocess.check_output(["age-keygen", "-y", path], text=True).strip()
        self.env = {"SOPS_AGE_KEY_FILE": str(path)}
        self._config = folder / "sops-config.yaml"

    def encrypt(self, text: str, fields: str = "^stringData$", config: str | Path = os.devnull) -> str:
        command = ["sops", "--config", str(config), "encrypt", "--age", self.recipient, "--encrypted-regex", fields]
        return subprocess.check_output([*command, "--filename-override", "a.yaml"], input=text, text=True)

    def encrypt_model(self, text: str) -> str:
        """Encrypt with a MAC of only the encrypted values, so that copies can be renamed without running sops."""
        return self.encrypt(text, config=write(self._config, "creation_rules: [{mac_only_encrypted: true}]"))


@cache
def encrypted_secrets(folder: Path, count: int) -> tuple[list[Path], Key]:
    """Return files that each have a data key of their own."""
    key = Key(folder)

    def make(n: int) -> Path:
        return write(folder / f"{n}.yaml", key.encrypt(secret(f"s-{n}", f"password-{n}")))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(make, range(count))), key

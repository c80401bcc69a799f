"""Small kustomizations and charts, and the real tools' answers for them."""

import os
from pathlib import Path

import yaml

from tests.cli.samples import write
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt
from tests.rigs.tools import run

CHART = {
    "Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
    "values.yaml": "password: default\nsize: {cpu: 1, memory: 2}\n",
    "templates/secret.yaml": (
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}\n  namespace: {{ .Release.Namespace }}\n"
        "data:\n  password: {{ .Values.password | b64enc }}\n  all: {{ toJson .Values | b64enc }}\n"
    ),
    "crds/thing.yaml": "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a}\n",
}
# What ksops does with `files`, by the real sops.
_KSOPS = '#!/bin/sh -e\nfor file in $(sed -n \'s/^- //p\' "$1"); do echo ---; sops decrypt "$file"; done\n'


def chart(folder, **files):
    write(CHART | files, folder)


def secret(name="db", annotations=None, **fields):
    metadata = {"name": name} | ({"annotations": annotations} if annotations else {})
    fields = fields or {"stringData": {"password": "hunter2"}}
    return yaml.safe_dump({"apiVersion": "v1", "kind": "Secret", "metadata": metadata} | fields)


def encrypted(text, key):
    return encrypt(text, key, flags=SECRET_DATA_ONLY)


def ksops(*files):
    return yaml.safe_dump({"apiVersion": "viaduct.ai/v1", "kind": "ksops", "metadata": {"name": "g"}, "files": files})


def objects(text):
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def by_kustomize(folder, *flags):
    """`kustomize build` with plugins on."""
    plugin = Path(".plugins/viaduct.ai/v1/ksops/ksops")
    write({plugin: _KSOPS})
    plugin.chmod(0o755)
    env = {"KUSTOMIZE_PLUGIN_HOME": os.path.abspath(".plugins"), "KUBECONFIG": os.devnull}
    env |= {name: value for name, value in os.environ.items() if name == "SOPS_AGE_KEY_FILE"}
    return run("kustomize", "build", "--enable-alpha-plugins", *flags, os.path.abspath(folder), env=env).stdout


def by_helm(*arguments):
    return run("helm", "template", "--include-crds", *arguments, env={"KUBECONFIG": os.devnull}).stdout


def stand_in(monkeypatch, name, script):
    write({f"bin/{name}": f"#!/bin/sh\n{script}\n"})
    Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", os.path.abspath("bin") + os.pathsep + os.environ["PATH"])


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}

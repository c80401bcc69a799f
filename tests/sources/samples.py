"""Small kustomizations and charts, and the real tools' answers for them."""

import os
import sys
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
# What ksops does, by the real sops. Its dotenv files may have neither quotes nor variables.
_KSOPS = f"""#!{sys.executable} -I
import base64, json, os, subprocess, sys, yaml

def decrypt(path):
    return subprocess.run(["sops", "decrypt", path], stdout=subprocess.PIPE, check=True).stdout

def by_key(entries):
    pairs = (entry.split("=") if "=" in entry else (os.path.basename(entry), entry) for entry in entries or ())
    return [(key, decrypt(path)) for key, path in pairs]

config = yaml.safe_load(open(sys.argv[1]))
for path in config.get("files", ()):
    print("---", decrypt(path).decode(), sep="\\n")
for entry in config.get("secretFrom", ()):
    text = dict((key, content.decode()) for key, content in by_key(entry.get("files")))
    for path in entry.get("envs", ()):
        text.update(line.split("=", 1) for line in decrypt(path).decode().splitlines() if line[0] != "#")
    data = dict((key, base64.b64encode(content).decode()) for key, content in by_key(entry.get("binaryFiles")))
    fields = dict(metadata=entry["metadata"], type=entry.get("type"), stringData=text, data=data)
    secret = dict([("apiVersion", "v1"), ("kind", "Secret"), *(field for field in fields.items() if field[1])])
    print("---", json.dumps(secret), sep="\\n")
"""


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

"""Writes encrypted files in the working directory, and runs decrypt-sops on them in process."""

import base64
import json
import os
from pathlib import Path

import yaml

import krm_sdk
from krm_sdk import KubeObject, ResourceList, dump_objects, parse_objects
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.outcome import run_on_copies as render_inputs
from krmkit.steps.engine.pipeline import as_function
from krmkit.steps.engine.run import Run
from krmkit.steps.inputs import Inputs
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt
from tests.rigs.tools import run

PASSWORD = "correct-horse-battery"
FUNCTION = {"config.kubernetes.io/function": "exec:\n  path: krmkit\n"}


def secret(name="db", **values):
    """Its keys are out of order, so that kustomize's sorting breaks the MAC."""
    data = values or {"user": "shop", "password": PASSWORD}
    value = {"kind": "Secret", "apiVersion": "v1", "metadata": {"name": name}, "stringData": data}
    return yaml.safe_dump(value, sort_keys=False)


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else yaml.safe_dump(content, sort_keys=False)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(errors="surrogateescape"))
    return path


def seal(path, text, *keys, flags=SECRET_DATA_ONLY, **options):
    return write(path, encrypt(text, *keys, flags=flags, **options))


def encrypt_by_rule(text, rule, input_type="yaml", env=None, indent=4):
    """Some settings have no flag, and only a creation rule can give them."""
    settings = {"creation_rules": [rule], "stores": {"yaml": {"indent": indent}}}
    config = write(Path(os.environ["HOME"], "rules.yaml"), settings)
    source = write(Path(os.environ["HOME"], "plain"), text)
    types = ["--input-type", input_type, "--output-type", input_type]
    return run("sops", "--config", config, "encrypt", *types, source, env=env, check=False)


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    write(path, text.replace(old, new, 1))


def config(name="secrets", **spec):
    metadata = {"name": name, "annotations": FUNCTION}
    return {"apiVersion": "krmkit.dev/v1", "kind": "DecryptSops", "metadata": metadata, "spec": spec}


class Outcome:
    def __init__(self, items, results):
        self.items = items
        self.text = dump_objects(items)
        self.messages = "\n".join(map(str, results))
        self.errors = [str(each) for each in results if each.severity == "error"]
        self.warnings = [str(each) for each in results if each.severity == "warning"]
        assert "internal error" not in self.messages
        assert PASSWORD not in self.messages
        assert "AGE-SECRET-KEY" not in self.messages

    @property
    def objects(self):
        assert not self.errors
        return list(yaml.safe_load_all(self.text))

    @property
    def only(self):
        (found,) = self.objects
        return found

    @property
    def error(self):
        assert PASSWORD not in self.text
        (found,) = self.errors
        return found


def call(items="", step=None, **spec):
    """Function mode, with the items given as a YAML stream."""
    step = KubeObject(step or config(**spec))
    output = krm_sdk.run(as_function, ResourceList(parse_objects(items), step))
    return Outcome(output.items, output.results)


def render(*paths, step=None, cluster=None, **spec):
    inputs = Inputs(list(map(str, paths)), [str(write("steps.yaml", step or config(**spec)))])
    shared = Run(Caller(), origins=inputs.origins, cluster=cluster)
    rendering = render_inputs(inputs.manifests, inputs.context, inputs.steps, shared)
    return Outcome(rendering.printed, rendering.results)


def content_of(path):
    """A file's plaintext, as it lands in a Secret; or None if it is refused."""
    outcome = call(secrets=[{"name": "s", "files": [f"content={path}"]}])
    return None if outcome.errors else data_of(outcome.only)["content"]


def data_of(secret):
    return {key: base64.b64decode(text) for key, text in secret["data"].items()}


def holding(**files):
    """A plain Secret with these files in its data."""
    data = {key: base64.b64encode(text.encode()).decode() for key, text in files.items()}
    return json.dumps({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "files"}, "data": data})


def use_policy(monkeypatch, tenant, *tenants):
    policy = {"apiVersion": "krmkit.dev/v1", "kind": "SopsPolicy", "spec": {"tenants": list(tenants)}}
    monkeypatch.setenv("KRMKIT_SOPS_POLICY", str(write(Path(os.environ["HOME"], "policy.yaml"), policy)))
    monkeypatch.setenv("KRMKIT_TENANT", tenant)

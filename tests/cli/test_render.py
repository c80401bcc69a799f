"""What `render` reads and prints."""

import json
import os
import pty
import subprocess

import pytest
import yaml

from tests.cli.samples import ENCRYPTED, FLANNEL, KEY_FILE, PASSWORD, cluster, config_map, step, write
from tests.rigs.sops import encrypt
from tests.rigs.tools import require

STEPS = step("InjectCIDRs") + cluster()
RENDERED = FLANNEL.replace("10.244.0.0/16", "10.32.0.0/14")
LOCAL = '  annotations: {config.kubernetes.io/local-config: "true"}\n'


def names(output):
    return [each["metadata"]["name"] for each in yaml.safe_load_all(output) if each]


@pytest.mark.parametrize("argv", [["app"], ["app/f.yaml", "-c", "app/krmkit.yaml"], ["-c", "app/krmkit.yaml", "-"]])
def test_folders_files_and_stdin_give_the_same(krmkit, argv):
    write({"app/f.yaml": FLANNEL, "app/krmkit.yaml": STEPS, "app/README.md": "x", "app/.hidden/a.yaml": "["})
    done = krmkit("render", *argv, stdin=FLANNEL)
    assert (done.status, done.out) == (0, RENDERED)


def test_files_come_in_name_order_once_and_without_local_config(krmkit):
    write({"d/b.yml": config_map("b"), "d/a/z.yaml": config_map("a") + config_map("hidden", LOCAL)})
    assert names(krmkit("render", "d", "d/b.yml").out) == ["a", "b"]


SAVED_AS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "empty documents": lambda text: text.replace("---\n", "---\n---\n# nothing\n---\n") + "---\n",
    "end markers": lambda text: text.replace("\n---\n", "\n...\n---\n") + "...\n",
    "directive": lambda text: "%YAML 1.1\n---\n" + text.removeprefix("---\n"),
    "no final newline": lambda text: text.rstrip("\n"),
    "JSON": lambda text: json.dumps({"kind": "List", "items": list(yaml.safe_load_all(text))}, indent="\t"),
    "List": lambda text: yaml.dump({"apiVersion": "v1", "kind": "List", "items": list(yaml.safe_load_all(text))}),
    "indented": lambda text: "".join(line if line == "---\n" else "  " + line for line in text.splitlines(True)),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them_give_the_same_objects(krmkit, form):
    write({"f.yaml": SAVED_AS[form](FLANNEL), "k.yaml": SAVED_AS[form](STEPS)})
    done = krmkit("render", "f.yaml", "-c", "k.yaml")
    assert [each for each in yaml.load_all(done.out, yaml.CSafeLoader) if each] == list(yaml.safe_load_all(RENDERED))
    assert not done.out.startswith("\ufeff")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"d/s.yaml": step("ExpandAdmins")}, "a step among the manifests is never run; move it to krmkit.yaml"),
        ({"d/values.yaml": "replicas: 1\n"}, "d/values.yaml:1: not a Kubernetes object: it has no kind"),
        ({"d/krmkit.yaml": step("InjectCIDRs").replace("krmkit.dev", "krmkit.io")}, "expected krmkit.dev/v1"),
        ({"d/krmkit.yaml": STEPS + "---\n" + FLANNEL}, "-c"),
        ({"d/sub/Chart.yaml": "name: shop\n"}, "d/sub: this folder is a Helm chart"),
        ({"d/krmkit.yaml": "# nothing\n"}, "this config file is empty"),
        ({"d/krmkit.yaml": "apiVersion: krmkit.io/v1\nkind: InjectCidrs\n"}, "expected krmkit.dev/v1"),
        ({"d/krmkit.yaml": "apiversion: krmkit.dev/v1\nKind: CheckTrust\n"}, "this document has no kind"),
        ({"d/krmkit.yaml": STEPS.replace("labels", "label")}, "metadata.label: unknown field"),
        ({"d/krmkit.yaml": step("InjectCIDRs", labels="{krmkit.io/cluster: a}")}, "did you mean the label"),
        ({"d/krmkit.yaml": step("ExpandAdmins", labels="{krmkit.dev/cluster: c2}") + STEPS}, "--each-cluster"),
        ({"d/l.yaml": "apiVersion: v1\nkind: SecretList\nitems: [{data: {}}]\n"}, "cannot see into this list"),
        ({"e/a.yaml": ""}, "cannot read d: No such file or directory"),
    ],
)
def test_input_that_would_be_misread_is_refused(krmkit, files, message):
    write(files)
    done = krmkit("render", "d")
    assert (done.status, done.out) == (1, "")
    assert message in done.err


def test_every_broken_file_is_reported(krmkit):
    write({"d/a.yaml": "a: [\n", "d/b.yaml": "\n\nb: 'x\n"})
    assert [line.split(": ")[0] for line in krmkit("render", "d").err.splitlines()] == [
        "[error] d/a.yaml:1",
        "[error] d/b.yaml:3",
    ]


def test_a_local_config_step_among_the_manifests_is_not_run(krmkit):
    inert = step("ExpandAdmins", "{administrators: [a@example.com]}").replace(
        "labels: {}", "annotations: {config.kubernetes.io/local-config: 'true'}"
    )
    done = krmkit("render", "-", stdin=config_map("a") + inert)
    assert (done.status, names(done.out)) == (0, ["a"])


def test_a_steps_paths_start_from_its_own_file(krmkit, monkeypatch):
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", KEY_FILE)
    write({"deep/k.yaml": step("DecryptSops", "{files: [db.yaml]}"), "deep/db.yaml": ENCRYPTED})
    assert yaml.safe_load(krmkit("render", "-c", "deep/k.yaml").out)["stringData"] == {"password": PASSWORD}


def test_a_kustomization_is_built_first(krmkit):
    require("kustomize")
    write({"d/f.yaml": FLANNEL, "d/krmkit.yaml": STEPS, "d/kustomization.yaml": "resources: [f.yaml]\nnamePrefix: p-"})
    done = krmkit("render", "d")
    assert names(done.out) == ["p-flannel", "p-flannel"]
    assert '"Network": "10.32.0.0/14"' in done.out


def test_a_definition_that_kustomize_dropped_is_sent_to_krmkit_yaml(krmkit):
    require("kustomize")
    definition = cluster().replace("spec:\n", LOCAL + "spec:\n")
    write({"d/f.yaml": FLANNEL + definition, "d/kustomization.yaml": "resources: [f.yaml]"})
    write({"d/krmkit.yaml": step("InjectCIDRs")})
    done = krmkit("render", "d")
    assert done.status == 1
    assert "kustomize drops local-config objects" in done.err


def test_diff_shows_only_what_changed(krmkit):
    write({"f.yaml": FLANNEL, "k.yaml": STEPS + step("ExpandAdmins", "{administrators: [a@example.com]}")})
    lines = krmkit("render", "f.yaml", "-c", "k.yaml", "--diff").out.splitlines()
    assert [line for line in lines if line.startswith("-")] == [
        "--- ConfigMap/kube-system/flannel",
        '-      "Network": "10.244.0.0/16",',
        "--- /dev/null",
    ]
    assert '+      "Network": "10.32.0.0/14",' in lines
    assert "+  name: a@example.com" in lines


@pytest.mark.parametrize(("spec", "paths"), [("{}", ["db.yaml"]), ("{files: [db.yaml]}", [])])
def test_diff_masks_what_was_decrypted(krmkit, monkeypatch, age_key, spec, paths):
    from tests.rigs.sops import encrypt

    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(age_key.path))
    plain = config_map("a") + "data:\n  # hunter1\n  url: hunter2\n"
    write(
        {"db.yaml": encrypt(plain, age_key, flags=["--encrypted-regex", "^data$"]), "k.yaml": step("DecryptSops", spec)}
    )
    done = krmkit("render", *paths, "-c", "k.yaml", "--diff")
    assert "+  url: (hidden, new)" in done.out
    assert "hunter" not in done.out + done.err


def test_diff_is_coloured_only_on_a_terminal(krmkit):
    write({"f.yaml": FLANNEL, "k.yaml": STEPS})
    argv = ["render", "f.yaml", "-c", "k.yaml", "--diff"]
    assert "\x1b" not in krmkit(*argv).out
    ours, theirs = pty.openpty()
    subprocess.run(["krmkit", *argv], stdout=theirs, stderr=subprocess.DEVNULL, env={**os.environ, "NO_COLOR": ""})
    assert b'\x1b[32m+      "Network": "10.32.0.0/14",\x1b[0m' in os.read(ours, 9999)
    os.close(ours)
    os.close(theirs)


def test_ignored_steps_and_repeated_objects_get_a_warning(krmkit):
    write({"d/a.yaml": config_map("a"), "d/b.yaml": config_map("a"), "d/krmkit.yaml": STEPS, "k.yaml": STEPS})
    warnings = krmkit("render", "d", "-c", "k.yaml").err
    assert "[warning] d/krmkit.yaml: its steps are not run" in warnings
    assert "[warning] ConfigMap/a: it is also in d/a.yaml" in warnings


def test_kustomizes_errors_come_without_the_values_that_they_quote(krmkit):
    require("kustomize")
    write({"d/kustomization.yaml": "secretGenerator: [{name: s, literals: ['password:hunter2']}]"})
    errors = krmkit("render", "d").err
    assert "literal sources" in errors
    assert "hunter2" not in errors


def test_a_secret_that_misses_the_kustomizations_namespace_is_named(krmkit, age_key, monkeypatch):
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(age_key.path))
    secret = encrypt("apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {a: b}\n", age_key)
    decrypt, built = step("DecryptSops", "{files: [db.enc.yaml]}"), "namespace: shop\nresources: [a.yaml]\n"
    write({"a.yaml": config_map("a"), "db.enc.yaml": secret, "kustomization.yaml": built, "krmkit.yaml": decrypt}, "k")
    assert "joins after the build that gives others shop; list its step under generators" in krmkit("render", "k").err
    write({"kustomization.yaml": built + "generators: [s.yaml]\n", "s.yaml": decrypt}, "k")
    write({"krmkit.yaml": step("CheckSops")}, "k")
    done = krmkit("render", "k")
    assert (done.out.count("namespace: shop"), done.err) == (2, "")

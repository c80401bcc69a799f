"""`render` gives what `kustomize build` gives with plugins on, for generated layouts."""

import random
import re
from pathlib import Path

import pytest
import yaml

from tests.cli.samples import config_map, write
from tests.rigs.sops import encrypt
from tests.rigs.tools import require
from tests.sources.samples import by_kustomize, chart, encrypted, ksops, objects, secret, snapshot

BEHAVIOR, NEEDS_HASH = "kustomize.config.k8s.io/behavior", "kustomize.config.k8s.io/needs-hash"
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: app}\nspec: {volumes: [{name: v, secret: {secretName: db}}]}\n"
# The seeds of the layouts in which a merge by kustomize loses a key.
LOSE_STRING_DATA = (1, 4)


def generate_layout(seed, key):
    """A base, a component and two overlays, each of which may have a generator that builds on the last."""
    draw = random.Random(seed)
    below = None
    for level, folder in enumerate(("base", "part", "middle", "top")):
        fields = {"resources": ["own.yaml"]}
        files = {"own.yaml": config_map(folder) + "data: {flag: no, mode: 0755}\n" if level else POD}
        if folder == "part":
            fields |= {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
        else:
            fields["resources"] += [f"../{below}"] if below else []
            below = folder
        options = {
            "namespace": folder,
            "namePrefix": f"{folder}-",
            "labels": [{"pairs": {folder: "yes"}}],
            "commonAnnotations": {"level": folder},
            "configMapGenerator": [{"name": f"made-{folder}", "literals": ["a=1"]}],
            "patches": [{"target": {"kind": "Secret"}, "patch": secret(stringData={"patched": folder})}],
        }
        fields |= {name: value for name, value in options.items() if draw.random() < 0.4}
        if folder == "middle":
            fields["components"] = ["../part"]
        if folder == "top" and draw.random() < 0.5:
            fields["sortOptions"] = {"order": "fifo"}
        if folder == "top" and draw.random() < 0.3:
            fields["buildMetadata"] = ["originAnnotations"]
        annotations = {NEEDS_HASH: draw.choice(["true", "false"]), "by": folder}
        annotations |= {BEHAVIOR: draw.choice(["merge", "replace"])} if level else {}
        content = draw.choice([{"stringData": {folder: "0755"}}, {"data": {folder: "eA=="}}])
        content |= draw.choice([{}, {"type": "example.com/token"}])
        if not level or draw.random() < 0.6:
            documents = [secret("db", annotations, **content), secret(f"only-{folder}")]
            files["db.enc.yaml"] = encrypted("---\n".join(draw.sample(documents, 2)), key)
            files["ksops.yaml"] = ksops("db.enc.yaml")
            fields["generators"] = [draw.choice(["ksops.yaml", files["ksops.yaml"]])]
        elif draw.random() < 0.5:
            fields["secretGenerator"] = [{"name": "db", "behavior": "merge", "literals": [f"{folder}=plain"]}]
        write(files | {"kustomization.yaml": yaml.safe_dump(fields)}, f"src/{folder}")


@pytest.mark.parametrize("seed", range(8))
def test_ksops_in_generated_layouts(krmkit, key, seed):
    generate_layout(seed, key)
    before = snapshot("src")
    done = krmkit("render", "src/top")
    expected = by_kustomize("src/top")
    if seed in LOSE_STRING_DATA:
        assert (done.status, "drops all of its stringData" in done.err) == (1, True)
        written = Path(re.search(r"src/\w+/db.enc.yaml", done.err)[0])
        (merged,) = (item for item in objects(expected) if item["metadata"].get("annotations", {}).get("by"))
        assert written.parent.name not in merged.get("stringData", {}) | merged.get("data", {})
    else:
        assert (done.status, done.out) == (0, expected), done.err
        assert "password: hunter2" in done.out
    assert snapshot("src") == before


@pytest.mark.parametrize("behavior", ["create", "merge", "replace"])
def test_ksops_makes_secrets_from_files(krmkit, key, behavior):
    annotations = {NEEDS_HASH: "true", BEHAVIOR: behavior}
    made = {
        "metadata": {"name": "db", "labels": {"team": "no"}, "annotations": annotations},
        "files": ["conf/app.yaml", "renamed=conf/app.json"],
        "binaryFiles": ["blob=conf/key.bin"],
        "envs": ["db.env"],
    }
    other = {"metadata": {"name": "login", "namespace": "own"}, "type": "example.com/login", "envs": ["db.env"]}
    config = {"apiVersion": "viaduct.ai/v1", "kind": "ksops", "metadata": {"name": "g"}, "secretFrom": [made, other]}
    old = "" if behavior == "create" else "secretGenerator: [{name: db, literals: [old=1]}]\n"
    write({"kustomization.yaml": f"resources: [pod.yaml]\n{old}", "pod.yaml": POD}, "base")
    files = {
        "kustomization.yaml": "namePrefix: p-\nresources: [../base]\ngenerators: [g.yaml]\n",
        "g.yaml": yaml.safe_dump(config),
        "conf/app.yaml": encrypt("# note\ndb: {port: 5432, hosts: [a]}\n", key),
        "conf/app.json": encrypt('{"a": {"b": 1.5}}', key, input_type="json"),
        "conf/key.bin": encrypt("one\ntwo", key, input_type="binary"),
        "db.env": encrypt("# note\nMODE=0755\nFLAG=no\nURL=a=b\nEMPTY=\n", key, input_type="dotenv"),
    }
    write(files, "src")
    done = krmkit("render", "src")
    assert objects(done.out) == objects(by_kustomize("src")), done.err
    assert "blob: b25lCnR3bw==" in done.out
    assert "secretName: p-db-" in done.out


@pytest.mark.parametrize("behavior", ["merge", "replace"])
def test_ksops_replaces_an_object_of_any_kind(krmkit, key, behavior):
    kind = "apiVersion: example.com/v1\nkind: Source\n"
    old = kind + "metadata: {name: s, labels: {old: a}}\nspec: {old: 1, list: [1]}\n"
    new = (
        kind
        + f"metadata: {{name: s, annotations: {{{BEHAVIOR}: {behavior}}}}}\nspec: {{a: null, b: 'no', list: [2]}}\n"
    )
    write({"kustomization.yaml": "namePrefix: p-\nresources: [old.yaml]\n", "old.yaml": old}, "base")
    write({"kustomization.yaml": "resources: [../base]\ngenerators: [g.yaml]\n", "g.yaml": ksops("new.yaml")}, "src")
    write({"src/new.yaml": encrypt(new, key, flags=["--encrypted-regex", "^spec$"])})
    done = krmkit("render", "src")
    assert done.out == by_kustomize("src"), done.err
    assert objects(done.out)[0]["spec"] == {"a": None, "b": "no", "list": [2]}
    write({"base/old.yaml": old + "extra: {a: 1}\n"})
    assert "src/new.yaml: it replaces an object that has extra" in krmkit("render", "src").err


@pytest.mark.parametrize(
    "fields",
    [
        "Resources: [a.yaml]\nbuildMetadata: [originAnnotations, managedByLabel]\n",
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]\n",
        "bases: [link]\ntransformers: [configs]\n",
        "resources: [a.yaml]\npatches: [{target: {name: a}, patch: '- {op: remove, path: /metadata/annotations}'}]",
        "resources: [a.yaml]\nreplacements:\n- source: {name: a, fieldPath: metadata.annotations}\n"
        "  targets: [{select: {name: a}, fieldPaths: [data], options: {create: true}}]\n",
    ],
)
def test_unusual_kustomizations(krmkit, tmp_path, fields):
    patcher = "apiVersion: builtin\nkind: PatchTransformer\npath: patch.yaml\n"
    write(
        {
            "src/kustomization.yml": fields,
            "src/a.yaml": config_map("a", "  annotations: {team: shop}\n"),
            "src/patch.yaml": config_map("b") + "data: {patched: 'yes'}\n",
            "src/configs/kustomization.yaml": "resources: [p.yaml]",
            "src/configs/p.yaml": patcher + "metadata: {name: p, annotations: {config.kubernetes.io/local-config: x}}",
            "deep/base/kustomization.yaml": "resources: [../other]",
            "deep/other/Kustomization": "resources: [b.yaml]",
            "deep/other/b.yaml": config_map("b"),
        }
    )
    (tmp_path / "src/link").symlink_to("../deep/base")
    done = krmkit("render", "src")
    assert done.out == by_kustomize("src") != "", done.err


@pytest.mark.parametrize(
    "settings",
    [
        {"additionalValuesFiles": ["secret.yaml", "plain.yaml"], "namespace": "own"},
        {"valuesFile": "secret.yaml", "additionalValuesFiles": ["plain.yaml"], "includeCRDs": True},
        *(
            {"valuesFile": "secret.yaml", "valuesInline": {"size": {"cpu": 7, "disk": None}, "a": [1]}} | merge
            for merge in ({}, {"valuesMerge": "merge"}, {"valuesMerge": "replace"})
        ),
    ],
)
def test_charts_with_encrypted_values(krmkit, key, settings):
    require("helm")
    if "valuesInline" in settings:
        settings = settings | {"valuesInline": settings["valuesInline"] | {"spelt": "SPELT"}}
    spelt = "{a: no, b: 'no', c: 0755, d: [on, 1e3]}"
    values = "password: hunter2\nsize: {cpu: 4, disk: 9}\na: [2, 3]\n"
    fields = {"namespace": "shop", "helmCharts": [{"name": "shop", "releaseName": "web"} | settings]}
    for folder, text in (("clear", values), ("src", encrypt(values, key))):
        chart(f"{folder}/charts/shop")
        kustomization = yaml.safe_dump(fields).replace("SPELT", spelt)
        write({"kustomization.yaml": kustomization, "secret.yaml": text, "plain.yaml": "a: [5]\n"}, folder)
    done = krmkit("render", "src", "--enable-helm")
    assert done.out == by_kustomize("clear", "--enable-helm"), done.err
    assert objects(done.out)[-1]["metadata"] == {"name": "web", "namespace": settings.get("namespace", "shop")}

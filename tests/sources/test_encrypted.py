"""Generators that decrypt, and what a build leaves encrypted."""

import os
from pathlib import Path

import pytest

from tests.cli.samples import PASSWORD, config_map, step, write
from tests.rigs.sops import decrypt, encrypt
from tests.rigs.tools import run
from tests.ship.pages import follow
from tests.sources.samples import encrypted, ksops, objects, secret

SHOP = "namespace: shop\nresources: [a.yaml]\n"
EXEC = "{name: g, annotations: {config.kubernetes.io/function: 'exec: {path: ./never-run}'}}"
GENERATORS = [
    f"apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {EXEC}\nfiles: [db.yaml]\n",
    f"apiVersion: krmkit.dev/v1\nkind: DecryptSops\nmetadata: {EXEC}\nspec: {{files: [db.yaml]}}\n",
    "apiVersion: goabout.com/v1beta1\nkind: SopsSecretGenerator\nmetadata: {name: db}\nenvs: [db.env]\n",
]


@pytest.fixture
def shop(key):
    files = {"a.yaml": config_map("a") + "data: {url: x}\n", "db.yaml": encrypted(secret(), key)}
    write(files | {"g.yaml": ksops("db.yaml"), "kustomization.yaml": SHOP + "generators: [g.yaml]\n"}, "src")


@pytest.mark.parametrize("config", GENERATORS)
def test_each_kind_of_generator_runs_inside_the_build(krmkit, key, shop, config):
    write({"src/g.yaml": config, "src/db.env": encrypt("password=hunter2\n", key, input_type="dotenv")})
    made = objects(krmkit("render", "src").out)[1]
    assert made["metadata"]["namespace"] == "shop"
    assert (made.get("stringData") or made["data"]) in ({"password": "hunter2"}, {"password": "aHVudGVyMg=="})
    assert made["metadata"]["name"].startswith("db-") == ("goabout" in config)
    assert "--write-plaintext" in krmkit("render", "src", "-o", "out").err


@pytest.mark.parametrize("annotations", ["null", "{$patch: replace, a: b}"])
def test_an_object_stays_decrypted_when_a_patch_erases_its_annotations(krmkit, shop, annotations):
    patch = f"{{apiVersion: v1, kind: Secret, metadata: {{name: db, annotations: {annotations}}}}}"
    write({"src/kustomization.yaml": f"{SHOP}generators: [g.yaml]\npatches: [{{patch: '{patch}'}}]\n"})
    done = krmkit("render", "src", "-o", "out")
    assert "Secret/shop/db: -o would write decrypted data" in done.err
    assert "ConfigMap" not in done.err


def test_references_follow_a_generators_hashed_name_into_custom_kinds(krmkit, key, shop):
    release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: r}\n"
    users = release + "spec: {valuesFrom: [{kind: Secret, name: db}, {kind: ConfigMap, name: db}]}\n"
    users += "---\napiVersion: example.com/v1\nkind: Thing\nmetadata: {name: t}\nspec: {login: db}\n"
    write({"g.yaml": GENERATORS[2], "db.env": encrypt("a=b\n", key, input_type="dotenv"), "a.yaml": users}, "src")
    done = krmkit("render", "src")
    made = {item["kind"]: item for item in objects(done.out)}
    hashed = made["Secret"]["metadata"]
    assert hashed == {"name": hashed["name"], "namespace": "shop"}
    assert [entry["name"] for entry in made["HelmRelease"]["spec"]["valuesFrom"]] == [hashed["name"], "db"]
    assert hashed["name"].startswith("db-")
    assert "Thing/shop/t spec.login: this may name a Secret" in done.err

    write({f"{name}/kustomization.yaml": f"namePrefix: {name}-\nresources: [../src]\n" for name in "ab"})
    write({"both/kustomization.yaml": "resources: [../a, ../b]\n"})
    done = krmkit("render", "both")
    assert "HelmRelease/shop/a-r spec.valuesFrom[0].name: several Secrets had this name" in done.err


def test_the_pages_example(tmp_path):
    (output,) = follow("docs/sources.md", tmp_path)
    (made,) = objects(output)
    assert (made["metadata"]["namespace"], made["stringData"]) == ("prod", {"password": PASSWORD})


def test_a_ksops_config_in_the_steps_file_joins_the_kustomization(krmkit, shop):
    write({"src/kustomization.yaml": SHOP, "src/krmkit.yaml": ksops("db.yaml"), "far.yaml": ksops("src/db.yaml")})
    assert objects(krmkit("render", "src").out)[1]["metadata"] == {"name": "db", "namespace": "shop"}
    assert "this runs after the build" in krmkit("render", "src", "-c", "far.yaml").err


def test_a_generators_file_is_verified_under_the_tenants_policy(krmkit, key, shop, monkeypatch):
    write({"src/db.yaml": encrypted(secret(), key).replace("name: db", "name: other")})
    assert "MAC" in krmkit("render", "src").err
    write({"src/db.yaml": encrypted(secret(), key), "policy.yaml": step("SopsPolicy", "{tenants: [{name: other}]}")})
    monkeypatch.setenv("KRMKIT_SOPS_POLICY", os.path.abspath("policy.yaml"))
    monkeypatch.setenv("KRMKIT_TENANT", "other")
    done = krmkit("render", "src")
    assert (done.status, done.out) == (1, "")
    assert key.recipient in done.err


def test_a_value_that_a_replacement_copies_counts_as_decrypted(krmkit, shop):
    from krmkit.steps.inputs import Inputs

    assert [item.sensitive for item in Inputs(["src"], []).manifests] == [False, True]
    copy = (
        "{source: {name: db, fieldPath: stringData.password}, targets: [{select: {name: a}, fieldPaths: [data.url]}]}"
    )
    write({"top/kustomization.yaml": f"resources: [../src]\nreplacements: [{copy}]\n"})
    config = Inputs(["top"], []).manifests[0]
    assert (config.get("data", "url"), config.sensitive) == ("hunter2", True)


@pytest.mark.parametrize(
    ("base_is_encrypted", "message"),
    [(True, "values from src/base.yaml and src/patch.yaml"), (False, "from src/patch.yaml covers it")],
)
def test_an_encrypted_patch_that_nothing_could_decrypt_is_refused(krmkit, key, base_is_encrypted, message):
    base = secret(stringData={"user": "shop", "password": "old"})
    files = {"base.yaml": encrypted(base, key) if base_is_encrypted else base, "patch.yaml": encrypted(secret(), key)}
    write(files | {"kustomization.yaml": "resources: [base.yaml]\npatches: [{path: patch.yaml}]\n"}, "src")
    done = krmkit("render", "src")
    assert (done.status, done.out, message in done.err) == (1, "", True)

    write({"decrypt.yaml": step("DecryptSops")})
    assert "password: hunter2" in krmkit("render", "src", "-c", "decrypt.yaml").out
    write({"src/patch.yaml": encrypted(secret(stringData={"user": "shop", "password": "hunter2"}), key)})
    assert "password: hunter2" in decrypt(krmkit("render", "src").out, key, flags=["--ignore-mac"]).stdout


def test_a_secret_from_an_encrypted_dotenv_file_is_not_left_encrypted(krmkit, key):
    write({"src/kustomization.yaml": "secretGenerator: [{name: db, envs: [db.env]}]\n"})
    write({"src/db.env": encrypt("password=hunter2\n", key, input_type="dotenv"), "d.yaml": step("DecryptSops")})
    assert "encrypted values from src/db.env, but no sops block" in krmkit("render", "src").err
    assert "password: aHVudGVyMg==" in krmkit("render", "src", "-c", "d.yaml").out
    write({"src/kustomization.yaml": "configMapGenerator: [{name: db, envs: [db.env]}]\n"})
    assert "or keep those values in a Secret" in krmkit("render", "src").err


@pytest.mark.parametrize(
    ("base", "selector", "message"),
    [
        ("plain", "unencrypted_regex: ^(apiVersion|kind|metadata)$", "type: this value is clear"),
        ("encrypted", "unencrypted_regex: ^(apiVersion|kind|metadata)$", "its sops block joins"),
        ("plain", "encrypted_comment_regex: sops", "stringData.password: the encrypted_comment_regex"),
    ],
)
def test_a_patch_whose_selector_no_longer_fits_the_built_object_is_refused(krmkit, key, base, selector, message):
    write({"rules.yaml": f"creation_rules:\n- age: {key.recipient}\n  {selector}\n"})
    write({"k/patch.yaml": secret().replace("  password", "  # sops\n  password")})
    run("sops", "--config", Path("rules.yaml").resolve(), "encrypt", "-i", Path("k/patch.yaml").resolve())
    write({"k/base.yaml": secret(type="Opaque") if base == "plain" else encrypted(secret(), key)})
    write({"k/kustomization.yaml": "resources: [base.yaml]\npatches: [{path: patch.yaml}]\n"})
    done = krmkit("render", "k")
    assert done.status == 1 and message in done.err and "k/patch.yaml" in done.err


def test_what_an_earlier_render_decrypted_is_still_decrypted_data(krmkit, key):
    config_map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {password: hunter2}\n"
    write({"src/c.yaml": encrypted(config_map, key), "src/krmkit.yaml": step("DecryptSops")})
    assert krmkit("render", "src", "-o", "first", "--write-plaintext").status == 0
    assert "password: (hidden, new)" in krmkit("render", "first", "-o", "second", "--check").out
    assert "--write-plaintext" in krmkit("render", "first", "-o", "second").err

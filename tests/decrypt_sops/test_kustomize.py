"""Under real kustomize: as its transformer and generator, and on the output of `krmkit render`'s own build."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.decrypt_sops.harness import FUNCTION, PASSWORD, call, config, data_of, edit, render, seal, secret, write
from tests.decrypt_sops.harness import encrypt_by_rule as by_rule
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt, make_age_key
from tests.rigs.tools import kustomize_build, run

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  template:
    spec:
      containers:
      - name: shop
        env:
        # why
        - {name: PORT, value: "80"}
        - {name: TOKEN, value: first-token}
        envFrom:
        - secretRef: {name: app}
"""
PATCH = DEPLOYMENT.partition("        # why")[0] + "        - {name: EXTRA, value: patched}\n"
ENV = 'Z=last\n# note\nA="quoted" # kept\nEMPTY=\nLINES=a\\nb\n'
VALUES_ONLY = ("--encrypted-regex", "^value$")
FILES = {
    "base/db.yaml": (secret(), "yaml", SECRET_DATA_ONLY),
    "base/two.yaml": (f"{secret('one')}---\n{secret('two')}", "yaml", SECRET_DATA_ONLY),
    "base/shop.yaml": (DEPLOYMENT, "yaml", VALUES_ONLY),
    "base/as.json": (json.dumps(yaml.safe_load(secret("json"))), "json", SECRET_DATA_ONLY),
    "base/app.env": (ENV, "dotenv", ()),
    "base/app.ini": ("[s]\nkey = value\n", "ini", ()),
    "base/blob": (b'\xff\x00{"a": 1}', "binary", ()),
    "component/more.env": ("MORE=1\n", "dotenv", ()),
    "component/db.yaml": (secret(extra="from-component"), "yaml", SECRET_DATA_ONLY),
    "overlay/db.yaml": (secret(user="from-overlay"), "yaml", SECRET_DATA_ONLY),
    "overlay/shop.yaml": (PATCH, "yaml", VALUES_ONLY),
}
KUSTOMIZATIONS = {
    "base": {
        "resources": ["db.yaml", "two.yaml", "shop.yaml", "as.json"],
        "secretGenerator": [{"name": "app", "envs": ["app.env"], "files": ["app.ini", "x.json=blob"]}],
        "generatorOptions": {"disableNameSuffixHash": True},
    },
    "component": {
        "apiVersion": "kustomize.config.k8s.io/v1alpha1",
        "kind": "Component",
        "patches": [{"path": "db.yaml"}],
        "secretGenerator": [{"name": "app", "behavior": "merge", "envs": ["more.env"]}],
    },
    "overlay": {
        "resources": ["../base"],
        "components": ["../component"],
        "namespace": "prod",
        "namePrefix": "p-",
        "labels": [{"pairs": {"team": "a"}}],
        "patches": [{"path": "db.yaml"}, {"path": "shop.yaml"}],
    },
}


def build(folder, **options):
    return list(yaml.safe_load_all(kustomize_build(folder, **options).stdout))


def kustomization(folder=".", **fields):
    write(Path(folder, "kustomization.yaml"), fields)


def add_to(folder, **fields):
    kustomization(folder, **yaml.safe_load(Path(folder, "kustomization.yaml").read_text()) | fields)


@pytest.fixture(scope="module")
def trees(shared_key, tmp_path_factory):
    """The same layout twice, plain and encrypted."""
    top = tmp_path_factory.mktemp("trees")
    for name, (text, kind, flags) in FILES.items():
        write(top / "plain" / name, text)
        seal(top / "encrypted" / name, text, shared_key, input_type=kind, flags=flags)
    for tree in ("plain", "encrypted"):
        for folder, fields in KUSTOMIZATIONS.items():
            kustomization(top / tree / folder, **fields)
    return top / "encrypted", build(top / "plain/overlay")


@pytest.fixture
def expected(trees, key):
    """Lays the encrypted tree out here, and gives what kustomize builds from the plain one."""
    shutil.copytree(trees[0], ".", dirs_exist_ok=True)
    Path(".git").mkdir()
    return trees[1]


def test_a_transformer_gives_what_the_plain_files_would(expected):
    write("overlay/decrypt.yaml", config())
    add_to("overlay", transformers=["decrypt.yaml"])
    built = build("overlay")
    assert built == expected
    by_name = {each["metadata"]["name"]: each for each in built}
    assert by_name["p-db"]["stringData"] == {"user": "from-overlay", "password": PASSWORD, "extra": "from-component"}
    assert data_of(by_name["p-app"])["x.json"] == b'\xff\x00{"a": 1}'


def test_a_transformer_in_a_component_finds_the_sources_of_the_overlay_that_lists_it(expected):
    write("decrypt/decrypt.yaml", config())
    component = {field: KUSTOMIZATIONS["component"][field] for field in ("apiVersion", "kind")}
    kustomization("decrypt", **component, transformers=["decrypt.yaml"])
    kustomization("top", resources=["../overlay"], components=["../decrypt"])
    assert build("top") == expected
    edit("base/db.yaml", "name: db", "name: db\n    labels: {a: b}")
    assert "Secret/db: the MAC does not match" in kustomize_build("top", check=False).stderr


def test_render_gives_what_the_plain_files_would(expected, engine):
    outcome = render("overlay")
    assert outcome.objects == expected
    assert all(item.sensitive for item in outcome.items)
    assert call(outcome.text).text == outcome.text


def test_skipping_the_mac_still_finds_each_patch_s_key_and_warns_for_each_resource(expected, engine):
    edit("base/db.yaml", "kind: Secret", "kind: Secret\ntype: Opaque")
    outcome = render("overlay", mac="skip")
    assert [each.get("stringData") for each in outcome.objects] == [each.get("stringData") for each in expected]
    assert len(outcome.warnings) == len(expected)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("base/db.yaml", "kind: Secret", "kind: Secret\ntype: Opaque"),
        ("base/two.yaml", "name: two", "name: three"),
        ("base/shop.yaml", "name: TOKEN", "name: LEAKED"),
        ("base/app.env", "EMPTY=", "x_unencrypted=injected"),
        ("component/db.yaml", "    extra:", "    injected: plain\n    extra:"),
        ("overlay/db.yaml", "encrypted_regex: ^(data|stringData)$", "encrypted_regex: ^data$"),
    ],
)
def test_an_altered_source_is_refused(expected, file, old, new):
    edit(file, old, new)
    error = render("overlay").error
    assert file in error
    assert "changed without sops" in error


def test_an_altered_file_inside_a_secret_is_refused(expected):
    edit("base/app.ini", "[s]", "[s]\nx_unencrypted = injected")
    assert 'Secret/prod/p-app data["app.ini"]: the MAC does not match' in render("overlay").error


def test_sources_outside_the_root_fail_with_the_ways_out(expected):
    write("overlay/decrypt.yaml", config())
    add_to("overlay", transformers=["decrypt.yaml"])
    done = kustomize_build("overlay", env={"KRMKIT_ROOT": Path("overlay").absolute()}, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    for part in ("base/kustomization.yaml lies outside", "spec.files", "KRMKIT_ROOT", "spec.mac to skip"):
        assert part in done.stderr
    assert PASSWORD not in done.stderr


def test_a_patch_cannot_deliver_a_secret_as_another_kind(key):
    seal("db.yaml", secret(), key)
    patch = json.dumps([{"op": "replace", "path": "/kind", "value": "ConfigMap"}])
    target = {"target": {"kind": "Secret"}, "options": {"allowKindChange": True}}
    kustomization(resources=["db.yaml"], patches=[{"patch": patch, **target}])
    assert "db.yaml has this value in a Secret" in render(".").errors[0]


def test_a_replacement_cannot_copy_a_value_to_another_place(key):
    seal("db.yaml", secret(), key)
    source = {"kind": "Secret", "fieldPath": "stringData.password"}
    target = {"select": {"kind": "Secret"}, "fieldPaths": ["metadata.annotations.leak"], "options": {"create": True}}
    kustomization(resources=["db.yaml"], replacements=[{"source": source, "targets": [target]}])
    assert "metadata.annotations.leak: db.yaml does not encrypt this value at this place" in render(".").error


def test_a_value_rolled_back_by_a_patch_is_refused(key):
    seal("db.yaml", secret(), key)
    old = yaml.safe_load(encrypt(secret(), key, flags=SECRET_DATA_ONLY))["stringData"]["password"]
    write("patch.yaml", secret(password=old))
    kustomization(resources=["db.yaml"], patches=[{"path": "patch.yaml"}])
    assert "patch.yaml: this file has encrypted values, but no sops metadata" in render(".").error
    kustomization(resources=["db.yaml"], patches=[{"patch": secret(password=old)}])
    assert "stringData.password: this comes from no file that can be verified" in render(".").error


class TestABaseThatLeavesNoCiphertextInTheBuild:
    @pytest.fixture(autouse=True)
    def files(self, key):
        seal("db.yaml", secret(password="old") + "type: Opaque\n", key)
        seal("patch.yaml", secret(password=PASSWORD), key)
        kustomization(resources=["db.yaml"], patches=[{"path": "patch.yaml"}])

    def test_is_verified(self, engine):
        edit("db.yaml", "type: Opaque", "type: other")
        assert "changed without sops" in render(".").error

    def test_cannot_pass_plaintext_off_even_with_no_key_asked_for(self):
        edit("db.yaml", "password: ENC", "injected: text # ENC")
        assert "stringData.injected: this value is clear" in render(".", cluster="c1").error

    def test_needs_no_key(self, tmp_path_factory):
        seal("db.yaml", secret(password="old"), make_age_key(tmp_path_factory.mktemp("other")))
        assert render(".").only["stringData"] == {"password": PASSWORD}


def test_ciphertext_spliced_into_a_longer_text_is_refused(key):
    seal("db.yaml", secret(), key)
    write("url.yaml", {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "u"}, "data": {"url": "a/b"}})
    source = {"kind": "Secret", "fieldPath": "stringData.password"}
    target = {"select": {"name": "u"}, "fieldPaths": ["data.url"], "options": {"delimiter": "/", "index": 1}}
    kustomization(resources=["db.yaml", "url.yaml"], replacements=[{"source": source, "targets": [target]}])
    assert "data.url: this text has ciphertext inside it" in render(".").error


def test_an_encrypted_env_file_does_not_become_a_config_map(key):
    seal("app.env", f"A={PASSWORD}\n", key, input_type="dotenv", flags=())
    kustomization(configMapGenerator=[{"name": "app", "envs": ["app.env"]}])
    assert "app.env has this value in a Secret" in render(".").errors[0]
    assert "app.env has this value in a Secret" in render(".", mac="skip").errors[0]


def test_less_usual_sources_are_followed(key):
    merged = "apiVersion: v1\nkind: Secret\nmetadata: {name: merged}\nstringData: {<<: {b: x}, a: y}\n"
    commented = secret("commented").replace("  password", "  # sops:enc\n  password")
    listed = {"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(secret("listed"))]}
    write("commented.yaml", by_rule(commented, {"age": key.recipient, "encrypted_comment_regex": "sops:enc"}).stdout)
    seal("list.yaml", yaml.safe_dump(listed), key)
    seal("stream.yaml", f"{merged}---\n{secret('second')}", key)
    write("plain.yaml", secret("plain", a="b"))
    seal("patch.yaml", secret("second", user="builtin"), key)
    write(
        "t.yaml", {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "t"}, "path": "patch.yaml"}
    )
    inline = encrypt(secret("plain", c="inline"), key, flags=SECRET_DATA_ONLY)
    resources = ["commented.yaml", "list.yaml", "stream.yaml", "plain.yaml"]
    kustomization(resources=resources, patches=[{"patch": inline}], transformers=["t.yaml"], namespace="ns")
    outcome = render(".")
    assert {each["metadata"]["name"]: each["stringData"] for each in outcome.objects} == {
        "commented": {"user": "shop", "password": PASSWORD},
        "listed": {"user": "shop", "password": PASSWORD},
        "merged": {"a": "y", "b": "x"},
        "second": {"user": "builtin", "password": PASSWORD},
        "plain": {"a": "b", "c": "inline"},
    }
    assert "sops" not in outcome.text


def test_a_piped_build_is_traced_by_its_origin_annotations_or_else_refused(key, engine):
    seal("db.yaml", secret(), key)
    kustomization(resources=["db.yaml"], namespace="ns", buildMetadata=["originAnnotations"])
    built = run("kustomize", "build").stdout
    Path("kustomization.yaml").unlink()
    assert call(built).only["stringData"]["password"] == PASSWORD
    Path("db.yaml").unlink()
    assert "the MAC does not match, and its source file was not found" in call(built).error
    assert call(built, mac="skip").only["stringData"]["password"] == PASSWORD


def test_without_sources_an_env_file_opens_only_by_skipping(key, engine):
    seal("app/app.env", "Z=1\nA=2\n", key, input_type="dotenv", flags=())
    kustomization("app", secretGenerator=[{"name": "app", "envs": ["app.env"]}])
    built = run("kustomize", "build", "app").stdout
    assert "source file was not found" in call(built).error
    assert data_of(call(built, mac="skip").only) == {"A": b"2", "Z": b"1"}


def test_fn_run_never_writes_plaintext_over_the_source(key):
    # An escape could spell any annotation, so only parsing tells.
    seal("db.yaml", secret() + 'type: "a\\x41\\e"\n', key)
    write("decrypt.yaml", config())
    assert "left encrypted" in run("kustomize", "fn", "run", "--enable-exec", ".").stderr
    assert PASSWORD not in Path("db.yaml").read_text()


def test_fn_run_writes_no_plaintext_where_the_step_is_the_only_item(key):
    seal("db.enc", secret(), key)
    write("decrypt.yaml", config(files=["db.enc"]))
    assert "left encrypted" in run("kustomize", "fn", "run", "--enable-exec", ".").stderr
    assert sorted(map(str, Path().iterdir())) == ["db.enc", "decrypt.yaml"]


class TestGenerator:
    @pytest.fixture(autouse=True)
    def files(self, key):
        for name, text, kind in [("app.env", ENV, "dotenv"), ("app.json", '{\n\t"a": "<b>"\n}\n', "json")]:
            write(f"plain/{name}", text.replace("<b>", "\\u003cb\\u003e"))
            seal(name, text, key, input_type=kind, flags=())
        write("plain/shop.yaml", DEPLOYMENT)
        write("shop.yaml", DEPLOYMENT)

    def test_names_and_references_match_secret_generator_s_under_kustomize_and_render(self):
        app = {"name": "app", "envs": ["app.env"], "files": ["app.json"]}
        kustomization("plain", resources=["shop.yaml"], secretGenerator=[app])
        write("generate.yaml", config(secrets=[app]))
        kustomization(resources=["shop.yaml"], generators=["generate.yaml"])
        expected = build("plain")
        assert expected[0]["metadata"]["name"].startswith("app-")
        assert build(".") == expected
        rendered = render("shop.yaml", secrets=[app])
        assert rendered.objects == expected[::-1]
        assert render(write("again.yaml", rendered.text), secrets=[app]).text == rendered.text

    @pytest.mark.parametrize("behavior", ["merge", "replace"])
    def test_behaviors_match_secret_generator_s_under_kustomize_and_render(self, behavior):
        base = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "app", "labels": {"a": "b"}}}
        for folder in (".", "plain"):
            write(f"{folder}/base.yaml", base | {"type": "Opaque", "data": {"Z": "b2xk", "OLD": "b2xk"}})
        app = {"name": "app", "envs": ["app.env"], "behavior": behavior}
        kustomization("plain", resources=["base.yaml"], secretGenerator=[app])
        write("generate.yaml", config(secrets=[app]))
        kustomization(resources=["base.yaml"], generators=["generate.yaml"])
        expected = build("plain")
        assert ("OLD" in expected[0]["data"]) == (behavior == "merge")
        assert build(".") == expected
        assert render("base.yaml", secrets=[app]).objects == expected

    def test_ksops_and_sops_secret_generator_configs_work_as_they_are(self, key):
        seal("whole.yaml", f"{secret('one')}---\n{secret('two')}", key, flags=())
        seal("blob", b"\xff", key, input_type="binary", flags=())
        hashed = {"name": "from", "annotations": {"kustomize.config.k8s.io/needs-hash": "true"}}
        ksops = {
            "apiVersion": "viaduct.ai/v1",
            "kind": "ksops",
            "metadata": {"name": "k", "annotations": FUNCTION},
            "files": ["./whole.yaml"],
            "secretFrom": [{"metadata": hashed, "envs": ["app.env"], "files": ["c=app.json"], "binaryFiles": ["blob"]}],
        }
        generator = {
            "apiVersion": "goabout.com/v1beta1",
            "kind": "SopsSecretGenerator",
            "metadata": {"name": "app", "labels": {"a": "b"}, "annotations": FUNCTION | {"note": "n"}},
            "envs": ["app.env", "app.json"],
            "type": "example.com/own",
        }
        write("ksops.yaml", ksops)
        write("generator.yaml", generator)
        kustomization(generators=["ksops.yaml", "generator.yaml"], namespace="ns")
        app, made, one, two = build(".")
        assert one["stringData"] == two["stringData"] == {"user": "shop", "password": PASSWORD}
        assert made["data"] == {"blob": "/w=="}
        json_text = Path("plain/app.json").read_text()
        assert made["stringData"] == {"Z": "last", "A": "quoted", "EMPTY": "", "LINES": "a\\nb", "c": json_text}
        assert data_of(app) == {"Z": b"last", "A": b'"quoted" # kept', "EMPTY": b"", "LINES": b"a\\nb", "a": b"<b>"}
        assert (app["metadata"]["labels"], app["metadata"]["annotations"]) == ({"a": "b"}, {"note": "n"})
        assert app["type"] == "example.com/own"
        # Outside kustomize, the hashes are krmkit's own work.
        assert render(step=generator).only["metadata"]["name"] == app["metadata"]["name"] != "app"
        assert render(step=ksops).objects[-1]["metadata"]["name"] == made["metadata"]["name"] != "from"

    def test_a_ksops_config_works_as_a_legacy_plugin(self, key):
        plugin = Path("plugins/viaduct.ai/v1/ksops/ksops")
        plugin.parent.mkdir(parents=True)
        plugin.symlink_to(shutil.which("krmkit"))
        hashed = {"name": "app", "annotations": {"kustomize.config.k8s.io/needs-hash": "true"}}
        ksops = {"apiVersion": "viaduct.ai/v1", "kind": "ksops", "metadata": {"name": "k"}, "files": ["db.yaml"]}
        write("ksops.yaml", ksops | {"secretFrom": [{"metadata": hashed, "envs": ["app.env"]}]})
        seal("db.yaml", secret(), key)
        kustomization(resources=["shop.yaml"], generators=["ksops.yaml"], namespace="ns")
        env = {"KUSTOMIZE_PLUGIN_HOME": Path("plugins").absolute()}
        app, db, shop = build(".", env=env)
        assert (db["metadata"]["namespace"], db["stringData"]["password"]) == ("ns", PASSWORD)
        assert shop["spec"]["template"]["spec"]["containers"][0]["envFrom"][0]["secretRef"]["name"] != "app"
        assert app["metadata"]["name"].startswith("app-")
        edit("db.yaml", "name: db", "name: other")
        refused = kustomize_build(".", env=env, check=False)
        assert (refused.stdout, "the MAC does not match" in refused.stderr) == ("", True)

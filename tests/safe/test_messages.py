"""No message, report or diff shows a secret, and a masked diff still shows what changed."""

import base64
import os
import random
import string

import pytest
import yaml

from tests.check.harness import PODS, application, bootstrap, config_map, definition, flannel, manifest, unit
from tests.cli.conftest import krmkit  # noqa: F401
from tests.cli.samples import step, write
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt, make_age_key
from tests.rigs.tools import kpt_render, kustomize_build, require

# ruff: noqa: F811

FORMATS = ("text", "json", "github", "sarif")
ADMINS = step("ExpandAdmins", "{administrators: [alice]}")
ALPHABETS = (string.ascii_lowercase, string.ascii_letters + string.digits, string.hexdigits[:16])


def b64(text):
    return base64.b64encode(text.encode()).decode()


def secret(name="login", **values):
    return manifest("v1", "Secret", name, stringData=values)


def pem(body):
    return f"-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n"


def kustomization(**fields):
    return {"app/kustomization.yaml": yaml.safe_dump(fields)}


def failing_replacement(holder, kind, field):
    """kustomize prints the whole value if it has no such part."""
    source = {"kind": kind, "name": "login", "fieldPath": field, "options": {"delimiter": ":", "index": 5}}
    replacements = [{"source": source, "targets": [{"select": {"name": "target"}, "fieldPaths": ["data.a"]}]}]
    return {"app/a.yaml": holder + config_map("target", a="b")} | kustomization(
        resources=["a.yaml"], replacements=replacements
    )


def from_variable(value, user):
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "variables"}]}
    return {
        "clusters/home/variables.yaml": manifest("v1", "Secret", "variables", data={"VALUE": b64(value)}),
        "clusters/home/app.yaml": unit("app", "./app", postBuild=post_build),
        "app/a.yaml": user,
    }


def failing_chart(value, template):
    return kustomization(helmCharts=[{"name": "shop", "releaseName": "shop"}]) | {
        "app/charts/shop/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
        "app/charts/shop/values.yaml": f"password: {value}\n",
        "app/charts/shop/templates/a.yaml": template,
    }


def remote_application(server):
    return application("far", path="app").replace("https://kubernetes.default.svc", server)


def places(value, key):
    """Return, by name, the files that put the value in one place that can hold a secret."""
    embedded = secret(password=value)
    sealed = encrypt(secret(user="a"), key, flags=SECRET_DATA_ONLY)
    template = {"secretTemplates": [{"name": "a", "data": {"a": b64(value)}}]}
    objects = {
        "stringData": embedded,
        "data": manifest("v1", "Secret", "login", data={"password": b64(value)}),
        "comment": secret(a="b") + f"# {value}\n",
        "not YAML": secret(a="b") + f"  c: *{value}\n",
        "among values": flannel(None, values={"extraObjects": [yaml.safe_load(embedded)]}),
        "in a string": config_map("addons", manifests=embedded),
        "operator's template": manifest("isindir.github.com/v1alpha3", "SopsSecret", "a", spec=template),
        "private key": config_map("tls", key=pem(value)),
        "private key in a comment": config_map("tls") + "".join(f"# {line}\n" for line in pem(value).splitlines()),
        "URL": config_map("db", url=f"postgres://shop:{value}@db/shop"),
        "added to an encrypted file": sealed.replace("stringData:\n", f"stringData:\n    added: {value}\n"),
    }
    return {name: {"app/a.yaml": text} for name, text in objects.items()} | {
        "named as encrypted": {"app/a.sops.yaml": config_map("db", password=value)},
        "decrypted": {
            "app/a.yaml": encrypt(flannel(value), key, flags=("--encrypted-regex", "^podCidr$")),
            "steps.yaml": step("DecryptSops") + step("InjectCIDRs", f"{{pods: [{PODS}]}}"),
        },
        "recipient": {"app/a.yaml": sealed, ".sops.yaml": f"creation_rules: [{{age: {value}}}]\n"},
        "replaced from a Secret": failing_replacement(embedded, "Secret", "stringData.password"),
        "replaced from a ConfigMap": failing_replacement(config_map("login", a=value), "ConfigMap", "data.a"),
        "literal": kustomization(secretGenerator=[{"name": "a", "literals": [value]}]),
        "literal among files": kustomization(secretGenerator=[{"name": "a", "files": [f"password={value}"]}]),
        "env file": kustomization(secretGenerator=[{"name": "a", "envs": ["a.env"]}]) | {"app/a.env": f"a b={value}\n"},
        "inline patch": kustomization(patches=[{"patch": f"password: {value}"}]),
        "chart's error": failing_chart(value, "{{ fail .Values.password }}"),
        "chart's encoded error": failing_chart(value, "{{ fail (b64enc .Values.password) }}"),
        "variable as a range": from_variable(value, flannel("${VALUE}")),
        "variable in a definition": from_variable(value, definition("home", "${VALUE}") + "---\n" + flannel()[4:]),
        "server's login": {"clusters/home/far.yaml": remote_application(f"https://ci:{value}@far.example.com")}
        | {"app/a.yaml": secret(a="b")},
    }


@pytest.mark.parametrize("seed", range(len(ALPHABETS)))
def test_a_planted_secret_is_in_no_message_report_or_diff(krmkit, age_key, monkeypatch, tmp_path, seed):
    require("helm")
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(age_key.path))
    chance = random.Random(seed)
    canary = "c" + "".join(chance.choices(ALPHABETS[seed], k=chance.randint(8, 20)))
    home = bootstrap("home") | {"clusters/home/app.yaml": unit("app", "./app"), "kubeadm.yaml": definition("home")}
    for number, (name, files) in enumerate(places(canary, age_key).items()):
        write(home | {"steps.yaml": ADMINS, "app/README": ""} | files, str(number))
        with monkeypatch.context() as inside:
            inside.chdir(tmp_path / str(number))
            render = ("render", "app", "-c", "steps.yaml", "--enable-helm")
            runs = [krmkit("check", "--format", chance.choice(FORMATS))]
            runs += [krmkit(*render, "-o", "out", "--check"), krmkit(*render, "--diff")]
        printed = "".join(done.out + done.err for done in runs)
        assert "internal error" not in printed and "usage:" not in printed, name
        assert canary not in printed and b64(canary)[:10] not in printed, name


def test_an_error_of_kustomize_keeps_its_wording_and_names(krmkit):
    write(failing_replacement(config_map("login", a="shop:madeup4password"), "ConfigMap", "data.a"))
    assert "options.index 5 is out of bounds for value (hidden)" in krmkit("render", "app").err


def test_a_cluster_is_named_without_its_servers_login(krmkit):
    far = remote_application("https://ci:made/up@far.example.com:6443/?token=made-up")
    write(bootstrap("home") | {"clusters/home/far.yaml": far, "app/a.yaml": secret(a="b")})
    assert '"cluster": "far.example.com:6443"' in krmkit("check", "--format", "json").out


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_escapes_names(krmkit, form):
    write(bootstrap("home") | {os.fsdecode(b"notes/caf\xe9\x1b[2K.yaml"): secret("a\x1b[1A", password="b")})
    printed = krmkit("check", "--format", form).out
    assert "notes/caf" in printed and "\x1b" not in printed and "\\u001b" not in printed


def changed_lines(krmkit, before, after):
    write({"src/krmkit.yaml": ADMINS, "src/a.yaml": before})
    assert krmkit("render", "src", "-o", "out").status == 0
    write({"src/a.yaml": after})
    lines = krmkit("render", "src", "-o", "out", "--check").out.splitlines()
    return [" ".join(line.split()) for line in lines[2:] if line[0] in "+-"]


def test_a_diff_marks_the_changed_ciphertext_alone(krmkit, age_key):
    before, other = (encrypt(secret(user="a", password=text), age_key, flags=SECRET_DATA_ONLY) for text in "bc")
    old, new = (yaml.safe_load(text)["stringData"]["password"] for text in (before, other))
    lines = changed_lines(krmkit, before, before.replace(old, new))
    assert lines == ["- password: (encrypted)", "+ password: (encrypted, new)"]


def test_a_diff_names_the_recipients_that_came_and_went(krmkit, age_key, tmp_path):
    gone, new = make_age_key(tmp_path, "gone"), make_age_key(tmp_path, "new")
    before, after = (encrypt(secret(a="b"), age_key, key, flags=SECRET_DATA_ONLY) for key in (gone, new))
    recipients = [line for line in changed_lines(krmkit, before, after) if "age1" in line]
    assert recipients == [f"-- age {gone.recipient}", f"+- age {new.recipient}"]


def test_a_diff_masks_the_clear_side_of_a_value_that_gets_encrypted(krmkit, age_key):
    before = config_map("db", password="made-up")
    lines = changed_lines(krmkit, before, encrypt(before, age_key, flags=SECRET_DATA_ONLY))
    assert lines[:2] == ["- password: (hidden)", "+ password: (encrypted, new)"]


def test_a_diff_marks_a_changed_secret_among_values(krmkit):
    before, after = (flannel(None, values={"extra": [yaml.safe_load(secret(a="b", c=text))]}) for text in "de")
    assert changed_lines(krmkit, before, after) == ["- c: (hidden)", "+ c: (hidden, new)"]


@pytest.mark.parametrize("caller", ["kustomize", "kpt"])
def test_a_second_function_hides_what_the_first_decrypted(age_key, tmp_path, caller):
    marks = "{config.kubernetes.io/function: 'exec: {path: krmkit}', config.kubernetes.io/local-config: 'true'}"
    steps = {"decrypt.yaml": step("DecryptSops"), "inject.yaml": step("InjectCIDRs", f"{{pods: [{PODS}]}}")}
    write({name: text.replace("labels: {}", f"annotations: {marks}") for name, text in steps.items()}, tmp_path)
    write({"a.yaml": encrypt(flannel("10.123.0.0/16"), age_key, flags=("--encrypted-regex", "^podCidr$"))}, tmp_path)
    if caller == "kustomize":
        write({"kustomization.yaml": yaml.safe_dump({"resources": ["a.yaml"], "transformers": [*steps]})}, tmp_path)
        done = kustomize_build(tmp_path, env=age_key.env)
    else:
        pipeline = {"mutators": [{"exec": "krmkit", "configPath": name} for name in steps]}
        write({"Kptfile": manifest("kpt.dev/v1", "Kptfile", "p", None, pipeline=pipeline)}, tmp_path)
        done = kpt_render(tmp_path, "-o", "unwrap", env=age_key.env | {"KRMKIT_KPT_PLAINTEXT": "1"})
        assert "a render in place would overwrite the ciphertext" in done.stderr
    assert f"podCidr: {PODS}" in done.stdout and "krmkit-decrypted" not in done.stdout
    assert f"(hidden) -> {PODS}" in done.stderr and "10.123" not in done.stderr


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("value", "used_as", "is_shown"),
    [
        ("correct.horse.battery", "${TOKEN}", False),
        ("correct.horse.battery", "https://${TOKEN:0:13}:443", False),
        ("48213", "${TOKEN}", False),
        ("10.99.0.0/16", "${TOKEN}", True),
    ],
)
def test_a_secrets_variable_is_shown_only_if_it_is_an_address_or_range(krmkit, form, value, used_as, is_shown):
    apps = unit("apps", "./apps", postBuild={"substituteFrom": [{"kind": "Secret", "name": "login"}]})
    files = {"clusters/prod/apps.yaml": apps + secret(TOKEN=value), "apps/flannel.yaml": flannel(used_as)}
    write(bootstrap() | files | {"kubeadm/prod.yaml": definition()}, "repo")
    done = krmkit("check", "repo", "--format", form)
    assert PODS in done.out + done.err
    assert (value[:13] in done.out + done.err) == is_shown

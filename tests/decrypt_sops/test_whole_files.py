"""A change to a file that sops refuses is refused in every layout, and what comes out keeps its meaning."""

import re
from pathlib import Path

import pytest
import yaml

from krm_sdk import KrmError, Location, parse_objects
from krmkit.steps.decrypt_sops import decrypt_file
from tests.decrypt_sops.harness import (
    PASSWORD,
    call,
    config,
    content_of,
    edit,
    encrypt_by_rule,
    holding,
    render,
    seal,
    secret,
    use_policy,
    write,
)
from tests.rigs.sops import SECRET_DATA_ONLY, decrypt, encrypt

pytestmark = pytest.mark.usefixtures("key")
PLAIN = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: added\ndata:\n  a: b\n"


def documents(text):
    return re.split(r"(?m)^---\n", text)


def bare_copy(text):
    return documents(text)[0].partition("sops:")[0].replace("name: one", "name: copy")


def annotated(name):
    return lambda text: text.replace("note: own", f"note: own\n        {name}: added")


ALTERATIONS = {
    "a copy without its block": lambda text: f"{text}---\n{bare_copy(text)}",
    "a copy in front": lambda text: f"{bare_copy(text)}---\n{text}",
    "a copy with its block": lambda text: f"{text}---\n{documents(text)[0].replace('name: one', 'name: copy')}",
    "a plain document behind": lambda text: f"{text}---\n{PLAIN}",
    "a plain document in front": lambda text: f"{PLAIN}---\n{text}",
    "a plain document between": lambda text: f"---\n{PLAIN}---\n".join(documents(text)),
    "a document dropped": lambda text: documents(text)[0],
    "documents swapped": lambda text: "---\n".join(documents(text)[::-1]),
    "every block dropped": lambda text: "---\n".join(part.partition("sops:")[0] for part in documents(text)),
    "an internal annotation": annotated("internal.config.kubernetes.io/other"),
    "local-config": annotated("config.kubernetes.io/local-config"),
    "a namespace": lambda text: text.replace("name: two", "name: two\n    namespace: other"),
}


def as_handed_by_kpt(text):
    items = parse_objects(text)
    for index, item in enumerate(items):
        for name, value in {"path": "db.yaml", "index": str(index), "seqindent": "compact"}.items():
            item.set_annotation(f"internal.config.kubernetes.io/{name}", value)
    return call("---\n".join(item.to_yaml() for item in items))


def in_a_kustomization(text):
    write("k/kustomization.yaml", {"resources": [write("k/db.yaml", text).name], "namespace": "ns"})
    return render("k")


LAYOUTS = {
    "spec.files": lambda text: call(files=[str(write("named.yaml", text))]),
    "a file": lambda text: render(write("in/db.yaml", text)),
    "kpt, with no file in reach": as_handed_by_kpt,
    "kpt, beside the file": lambda text: write("db.yaml", text) and as_handed_by_kpt(text),
    "a kustomization": in_a_kustomization,
    "in a Secret": lambda text: call(holding(file=text)),
}


@pytest.fixture(scope="module")
def pair(shared_key):
    first = secret("one").replace("name: one", "name: one\n  annotations: {note: own}")
    return encrypt(f"{first}---\n{secret('two')}", shared_key, flags=SECRET_DATA_ONLY)


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_sops_refuses_each_alteration(pair, key, alteration):
    assert decrypt(ALTERATIONS[alteration](pair), key, check=False).returncode != 0


@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_sops_refuses_is_refused_in_each_layout(pair, layout, monkeypatch):
    monkeypatch.setenv("KRMKIT_KPT_PLAINTEXT", "1")
    sound = LAYOUTS[layout](pair)
    assert (sound.errors, "ENC[" in sound.text) == ([], False)
    for name, alter in ALTERATIONS.items():
        outcome = LAYOUTS[layout](alter(pair))
        assert outcome.errors, name
        assert PASSWORD not in outcome.text, name


@pytest.mark.parametrize("spell", [str, lambda text: re.sub(r"ENC(\[.*\])", r'"\\x45NC\1"', text)])
def test_a_copy_in_another_file_of_the_build_is_refused(pair, spell):
    write("db.yaml", pair)
    write("copy.yaml", spell(bare_copy(pair)))
    write("kustomization.yaml", {"resources": ["db.yaml", "copy.yaml"]})
    assert "copy.yaml: this file has encrypted values, but no sops metadata" in render(".").error
    assert "copy.yaml" in render("db.yaml", "copy.yaml").error


def test_a_copy_of_an_env_file_s_values_in_a_plain_secret_is_refused(key):
    line = seal("app.env", f"A={PASSWORD}\n", key, input_type="dotenv", flags=()).read_text().splitlines()[0]
    write("copy.yaml", holding(A=line.removeprefix("A=")))
    write("kustomization.yaml", {"resources": ["copy.yaml"], "secretGenerator": [{"name": "a", "envs": ["app.env"]}]})
    assert "copy.yaml: this file has encrypted values" in render(".").error


def test_a_stream_may_join_files_but_not_add_to_one(pair):
    assert len(call(f"{PLAIN}---\n{pair}").objects) == 3
    for name in ("a copy without its block", "a copy with its block", "an internal annotation"):
        assert call(ALTERATIONS[name](pair)).errors, name


def test_skipping_the_mac_opens_a_joined_file(pair):
    text = f"{PLAIN}---\n{pair}"
    write("k/kustomization.yaml", {"resources": [write("k/db.yaml", text).name]})
    for path in ("k", "k/db.yaml"):
        assert render(path, mac="skip").text.count(PASSWORD) == 2


def test_a_number_where_only_strings_go_is_refused_until_it_is_quoted(key, engine):
    plain = secret(port="PORT", tls="TLS")
    seal("db.yaml", plain.replace("PORT", "0755").replace("TLS", "true"), key)
    for outcome in (render("db.yaml"), call(files=["db.yaml"])):
        assert [error.split()[2] for error in outcome.errors] == ["stringData.port:", "stringData.tls:"]
    seal("db.yaml", plain.replace("PORT", '"0755"').replace("TLS", '"true"'), key)
    assert render("db.yaml").only["stringData"] == {"port": "0755", "tls": "true"}


def test_a_file_s_bytes_do_not_depend_on_how_its_ciphertext_is_laid_out(key, engine):
    printed = 'db:\n    "y": 1\n    hosts:\n        - name: a\n          tags: []\n    text: |\n        x\n'
    encrypted = encrypt(printed, key)
    for style in ({"default_flow_style": True}, {"default_style": "'"}, {"indent": 2, "explicit_start": True}):
        restyled = yaml.safe_dump(yaml.safe_load(encrypted), sort_keys=False, **style)
        assert content_of(write("file.yaml", restyled)).decode() == printed


def test_an_encrypted_comment_in_a_list_is_read_or_named_as_a_fault_of_sops(key, monkeypatch):
    text = PLAIN + "to:\n# lock\n# old\n- new\n- clear\n"
    write("m.yaml", encrypt_by_rule(text, {"age": key.recipient, "encrypted_comment_regex": "lock"}).stdout)
    assert render("m.yaml").only["to"] == ["new", "clear"]
    monkeypatch.setenv("KRMKIT_SOPS_ENGINE", "binary")
    assert "a fault of sops; delete the list items that end in `type:comment]`" in render("m.yaml").error
    edit("m.yaml", re.search(r".*type:comment\]\n", Path("m.yaml").read_text())[0], "")
    assert render("m.yaml").only["to"] == ["new", "clear"]


def test_values_beside_the_plaintext_stay_as_they_are_written(key):
    spec = "spec: {enabled: no, mode: 0755, version: 1.10}\n"
    seal("blob", secret() + spec, key, input_type="binary", flags=())
    assert spec in call(files=["blob"]).text
    seal("app.env", "A=1\n", key, input_type="dotenv", flags=())
    base = write("base.yaml", secret("app", A="old", B="kept") + "immutable: no\n")
    merged = render(base, secrets=[{"name": "app", "envs": ["app.env"], "behavior": "merge"}])
    assert "immutable: no\n" in merged.text
    assert (merged.only["stringData"], merged.only["data"]) == ({"B": "kept"}, {"A": "MQ=="})


def test_a_file_s_bytes_are_decrypted_in_memory_under_the_tenant_s_policy(key, monkeypatch):
    content, at = encrypt("a: b\n", key).encode(), Location(file="values.yaml")
    assert decrypt_file(content, at) == b"a: b\n"
    with pytest.raises(KrmError, match="the MAC does not match"):
        decrypt_file(b"x_unencrypted: 1\n" + content, at)
    use_policy(monkeypatch, "b", {"name": "b"})
    with pytest.raises(KrmError, match="no key of the tenant 'b'"):
        decrypt_file(content, at)


class TestHashedNames:
    USERS = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app}
spec:
  releaseName: app
  valuesFrom: [{kind: Secret, name: app}, {kind: ConfigMap, name: app}]
  values: {auth: {existingSecret: app}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: app}
spec:
  postBuild: {substituteFrom: [{kind: Secret, name: app}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: app, annotations: {nginx.ingress.kubernetes.io/auth-secret: app}}
spec: {tls: [{secretName: app}], defaultBackend: {service: {name: app}}}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: app, labels: {app: app}}
spec: {login: app, owner: {kind: Deployment, name: app}}
"""

    @pytest.fixture(autouse=True)
    def files(self, key):
        seal("app.env", "A=1\n", key, input_type="dotenv", flags=())
        write("users.yaml", self.USERS)

    def test_known_references_follow_and_others_get_a_warning(self):
        outcome = render("users.yaml", secrets=[{"name": "app", "envs": ["app.env"]}])
        release, kustomization, ingress, database, made = outcome.objects
        name = made["metadata"]["name"]
        assert name.startswith("app-")
        assert [source["name"] for source in release["spec"]["valuesFrom"]] == [name, "app"]
        assert kustomization["spec"]["postBuild"]["substituteFrom"][0]["name"] == name
        assert [*ingress["metadata"]["annotations"].values(), ingress["spec"]["tls"][0]["secretName"]] == [name] * 2
        assert (outcome.text.count(name), database["spec"]["login"]) == (5, "app")
        assert [line.split()[2] for line in outcome.warnings] == ["spec.values.auth.existingSecret:", "spec.login:"]

    def test_the_warning_s_advice_ends_it(self):
        step = config(secrets=[{"name": "app", "envs": ["app.env"], "disableNameSuffixHash": True}])
        outcome = render("users.yaml", step=step)
        assert (outcome.messages, outcome.text.startswith(self.USERS)) == ("", True)

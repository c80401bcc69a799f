"""Each finding at its line, each thing that is none, and advice that ends the finding."""

import base64
import json
from pathlib import Path

import pytest
import yaml

from tests.check_sops.harness import check, config, places
from tests.decrypt_sops.harness import FUNCTION, PASSWORD, edit, holding, seal, secret, write
from tests.decrypt_sops.harness import config as decrypt_config
from tests.rigs.sops import SECRET_DATA_ONLY, decrypt, encrypt
from tests.rigs.tools import kpt_render, kustomize_build, run

BODY = "MIIBszCCAVmgAwIBAgIUXmadeUpForTheTestsOfKrmkit0123456789abcdEF"
CERTIFICATE = f"-----BEGIN CERTIFICATE-----\n{BODY}\n-----END CERTIFICATE-----\n"
# Made up: it holds no key.
PGP = f"-----BEGIN PGP {'PRIVATE'} KEY BLOCK-----\n\n{BODY}\n=abcd\n-----END PGP PRIVATE KEY BLOCK-----\n"
SKIP = "name: db\n  annotations: {krmkit.dev/check-sops: skip}"


@pytest.fixture(scope="module")
def db(key):
    return encrypt(secret(), key, flags=SECRET_DATA_ONLY)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


class TestClearValues:
    def test_a_secret_has_one_finding_and_encrypting_or_opting_out_ends_it(self, key):
        write("db.yaml", secret() + f"data:\n  pin: {encoded('1234')}\n")
        assert places(check("db.yaml")) == ["error clear-value db.yaml:9 data.pin"]
        assert check(write("db.yaml", secret(flavour="walnut").replace("name: db", SKIP))) == []
        skipped = check(write("db.yaml", secret().replace("name: db", SKIP)))
        assert places(skipped) == ["warning skipped-credential db.yaml:8"]
        assert check(seal("db.yaml", secret(), key)) == []
        assert "the only value is skip" in check(write("db.yaml", secret().replace("name: db", SKIP[:-5] + "x}")))[0]

    def test_one_that_no_unit_builds_is_a_warning(self):
        write("examples/db.yaml", secret(password=PASSWORD))
        write("chart/templates/db.yaml", "kind: Secret\n{{- if .Values.a }}\n")
        assert places(check()) == ["warning clear-value examples/db.yaml:6 stringData.password"]
        assert check(ignore=["examples"]) == check("examples/db.yaml", ignore=["*/db.yaml"]) == []

    @pytest.mark.parametrize(
        "text",
        [
            *["", " \n", "{}", '{"auths": {}}', "${TOKEN}", "${PORT:=5432}", "s3:${BUCKET}/${APP}", "{{ .token }}"],
            *["op://vault/item/field\n", "ref+vault://a/b#c", "<path:kv/data/a#b>", "db://app:${PASSWORD}@db/app"],
            *["password: ${A}\nexistingSecret: other\n", CERTIFICATE, f"# Root\n{CERTIFICATE}\n{CERTIFICATE}"],
            *[CERTIFICATE.replace("CERTIFICATE", label) for label in ("PUBLIC KEY", "PGP PUBLIC KEY BLOCK")],
            *[f"ssh-ed25519 AAAA{BODY} me", f"example.com ecdsa-sha2-nistp256 AAAA{BODY}\n", "age1" + "q2" * 29],
            *["s3:${BUCKET}/x", "Bearer ${TOKEN}", f"https://{'0a1b' * 8}.r2.example.com/${{BUCKET}}"],
            *["password=${A}&database=inventory", "token: ${A}\nexistingSecret: postgres15\nsecretKey: password\n"],
            *["token: ${A}\nclientId: aB3dE5gH7jK9mN1pQ3sT5vW7\nenableIPv4MasqueradeForAll: true\n"],
            f"token: ${{A}}\nca: {encoded(CERTIFICATE)}\n",
        ],
    )
    def test_placeholders_empty_values_and_public_keys_are_none(self, text):
        assert check(write("s.yaml", secret(a=text) + f"data: {{b: '{encoded(text)}', c: null}}\n")) == []

    @pytest.mark.parametrize(
        "text",
        [
            *["k3Jq8vLx2Zr", "db://app:hunter2@${HOST}/app", "${PASSWORD:=hunter2}"],
            *["user: ${USER}\npassword: hunter2\n", f"{CERTIFICATE}k3Jq8vLx2Zr", "${A}" + PGP],
            *["password: hunter2${SUFFIX}", "url: ${URL}\napi_key: k3y4f9a1c\n", "Bearer k3y4f9a1c ${REALM}"],
            *["https://${HOST}/hook/aB3dE5gH7jK9mN1pQ3sT5vW7", '{"${REGISTRY}": {"auth": "c2hvcDpodW50ZXIy"}}'],
            *["https://ghp_abcdefghijklmnopqrstuv@${HOST}/r", "password: ${DB:=hunter2}"],
            CERTIFICATE + CERTIFICATE.replace("CERTIFICATE", "EC PRIVATE KEY"),
        ],
    )
    def test_a_secret_beside_them_is_still_found(self, text):
        rule = "private-key" if PGP in str(text) else "clear-value"
        assert f"error {rule} s.yaml:6 stringData.a" in places(check(write("s.yaml", secret(a=text))))

    @pytest.mark.parametrize("text", ["hunter2-${ENV}", "${DB:=hunter2}"])
    def test_a_key_s_name_makes_text_beside_a_placeholder_a_password(self, text):
        assert "error clear-value s.yaml:6 stringData.password" in places(check(write("s.yaml", secret(password=text))))

    def test_argo_cd_s_repository_settings_are_none_but_its_credentials_are(self):
        text = secret(type="git", url="https://example.com/r", password=PASSWORD)
        write("r.yaml", text.replace("name: db", "name: db\n  labels: {argocd.argoproj.io/secret-type: repository}"))
        assert places(check("r.yaml")) == ["error clear-value r.yaml:9 stringData.password"]

    def test_a_built_object_s_value_is_placed_in_its_source_file(self):
        write("s.yaml", secret("other", user="") + "---\n" + secret(url="s3:${BUCKET}/x", password=PASSWORD))
        write("kustomization.yaml", {"resources": ["s.yaml"], "namePrefix": "prod-"})
        built = run("kustomize", "build").stdout
        assert places(check(built=built, whole_repository=False)) == ["error clear-value s.yaml:14 stringData.password"]

    def test_a_selector_that_misses_a_secret_s_values_does_not_hide_them(self, key):
        seal("db.sops.yaml", secret(password=PASSWORD), key, flags=("--encrypted-regex", "^data$"))
        assert places(check("db.sops.yaml")) == ["error clear-value db.sops.yaml:6 stringData.password"]


class TestFiles:
    @pytest.mark.parametrize("name", ["a.sops.yaml", "a.enc.json", ".sops.env", "a.sops.ini", "tls.key.enc", "a.sops"])
    def test_a_file_of_any_kind_that_is_named_as_encrypted_must_be(self, key, name):
        kind = {"yaml": "yaml", "json": "json", "env": "dotenv", "ini": "ini"}.get(name.split(".")[-1], "binary")
        text = {"yaml": "a: b\n", "json": '{"a": "b"}', "ini": "[s]\na = b\n"}.get(kind, "a=b\n")
        write(name, text)
        assert places(check()) == [f"error not-encrypted {name}:1"]
        seal(name, text, key, input_type=kind, flags=())
        assert check() == []

    def test_other_names_other_tools_and_prose_are_none(self, db):
        write(".sops.yaml", "stores: {yaml: {indent: 2}}\n")
        write("flux-sops.yaml", "a: b\n")
        write("a.sops.yaml.j2", "a: {{ b }}\n")
        write("empty.sops.yaml", "")
        write("vault.enc", "$ANSIBLE_VAULT;1.1;AES256\n6162\n")
        write("README.md", f"Like this:\n```\n{db}```\nAGE-SECRET-KEY-1{'X' * 58}\n{PGP.replace(BODY, '...')}")
        assert check() == []

    def test_a_named_file_may_have_no_plain_document_and_no_idle_selector(self, key, db):
        write("a.sops.yaml", f"{db}---\nkind: ConfigMap\n")
        seal("b.sops.yaml", "token: x\n", key)
        line = db.count("\n") + 2
        assert places(check()) == [f"error not-encrypted a.sops.yaml:{line}", "error not-encrypted b.sops.yaml:1"]

    @pytest.mark.parametrize(
        ("kind", "name", "text", "old", "new", "place"),
        [
            ("yaml", "f.yaml", "a:\n  b: c\n", "a:\n", "a:\n    x: {}\n", "2 a.x"),
            ("json", "f.json", '{"a": "b"}', "{\n", '{{\n\t"x": "{}",\n', "2 x"),
            ("dotenv", "f.env", "a=b\n", "sops_age", "x={}\nsops_age", "2 x"),
            ("ini", "f.ini", "[s]\na = b\n", "[s]\n", "[s]\nx = {}\n", "2 s.x"),
        ],
    )
    def test_plaintext_where_the_file_s_own_selector_encrypts(self, key, kind, name, text, old, new, place):
        edit(seal(name, text, key, input_type=kind, flags=()), old, new.format(PASSWORD))
        assert decrypt(Path(name).read_text(), key, input_type=kind, check=False).returncode != 0
        assert places(check()) == [f"error added-in-clear {name}:{place}"]

    def test_a_value_that_is_at_fault_three_ways_is_reported_once(self, db):
        write("db.yaml", db.replace("stringData:\n", f"stringData:\n    added: {PASSWORD}\n"))
        assert places(check("db.yaml")) == ["error added-in-clear db.yaml:6 stringData.added"]

    def test_damaged_metadata_is_an_error(self, db):
        write("db.yaml", db.replace("lastmodified:", "modified:"))
        assert places(check()) == [f"error damaged-file db.yaml:{db.splitlines().index('sops:') + 1}"]

    @pytest.mark.parametrize(
        ("kind", "name", "text"),
        [
            ("yaml", "a.yaml", "lastmodified: x\n"),
            ("json", "a.json", '{"lastmodified": "x"}'),
            ("dotenv", "a.env", "lastmodified=x\n"),
            ("ini", "a.ini", "[a]\nlastmodified = x\n"),
        ],
    )
    def test_a_damaged_field_of_the_metadata_is_reported_at_its_line(self, key, kind, name, text):
        lines = encrypt(text, key, input_type=kind, flags=()).splitlines()
        last = max(number for number, line in enumerate(lines) if "lastmodified" in line)
        lines[last] = lines[last].replace("Z", "?")
        write(name, "\n".join(lines) + "\n")
        assert places(check()) == [f"error damaged-file {name}:{last + 1}"]

    def test_damage_in_a_later_document_is_reported_there(self, key, db):
        text = db + "---\n" + encrypt(secret(), key, flags=SECRET_DATA_ONLY).replace(" version: ", " version: x")
        write("db.yaml", text)
        assert places(check()) == [f"error damaged-file db.yaml:{len(text.splitlines())}"]

    @pytest.mark.parametrize("value", ["{}", "|\n    # made for this test\n    {}"])
    def test_a_private_key_in_string_data_is_reported_once(self, key, value):
        head = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {}\nstringData:\n  a: "
        write("s.yaml", head + value.format(key.identity) + "\n")
        for findings in check(), check("s.yaml"), check("s.yaml", whole_repository=False):
            assert places(findings) == ["error private-key s.yaml:6 stringData.a"]

    def test_a_private_key_is_found_in_any_file_and_in_base64(self, key):
        write("notes/key.txt", f"# made for this test\n{key.identity}\n")
        write("backup.asc", PGP.replace("\n", "\r\n").encode("utf-16"))
        write("s.yaml", yaml.safe_dump(json.loads(holding(agekey=key.identity)), sort_keys=False))
        findings = check()
        assert places(findings) == [
            "error private-key backup.asc:1",
            "error private-key notes/key.txt:2",
            "error private-key s.yaml:6 data.agekey",
        ]
        assert [" PGP " in findings[0], *(" age " in one for one in findings[1:])] == [True] * 3
        assert check(ignore=["notes/*", "*.asc", "s.yaml"]) == []


class TestManager:
    def test_an_encrypted_object_needs_decryption_unless_something_else_opens_it(self, key, db):
        write("db.yaml", db)
        assert places(check("db.yaml", decryption=False)) == ["error no-decryption db.yaml:1"]
        assert check("db.yaml", decryption=True) == check("db.yaml") == []
        kept = secret().replace("name: db", "name: db\n  annotations: {kustomize.toolkit.fluxcd.io/decrypt: disabled}")
        for text in (kept, secret().replace("Secret", "SopsSecret")):
            assert check(seal("db.yaml", text, key), decryption=False) == []

    def test_encrypted_kind_or_metadata(self, key):
        seal("whole.yaml", secret(), key, flags=())
        seal("name.yaml", secret(), key, flags=("--encrypted-regex", "^(name|stringData)$"))
        findings = check("whole.yaml", "name.yaml", decryption=True)
        assert places(findings) == [
            "error flux-cannot-decrypt whole.yaml:1 kind",
            "error flux-cannot-decrypt name.yaml:4 metadata.name",
        ]
        assert all("--encrypted-regex '^(data|stringData)$'" in finding for finding in findings)

    def test_a_number_that_the_api_server_would_refuse(self, key):
        assert places(check(seal("db.yaml", secret(port=1), key))) == [
            "error encrypted-number db.yaml:6 stringData.port"
        ]

    @pytest.mark.parametrize("field", ["patches", "patchesStrategicMerge"])
    def test_values_under_two_data_keys(self, key, db, field):
        write("db.yaml", db)
        seal("patch.yaml", secret(extra="x"), key)
        patches = [{"path": "patch.yaml"}] if field == "patches" else ["patch.yaml"]
        write("kustomization.yaml", {"resources": ["db.yaml"], field: patches})
        built = run("kustomize", "build").stdout
        assert decrypt(built, key, flags=["--ignore-mac"], check=False).returncode != 0
        (finding,) = check(built=built, origin="db.yaml", decryption=True, whole_repository=False)
        assert finding.startswith("error mixed-data-keys db.yaml:")

    def test_a_clear_patch_on_an_encrypted_object_cannot_be_decrypted(self, key, db):
        write("db.yaml", db)
        built = db.replace("stringData:\n", "stringData:\n    added: ${VAR}\n")
        assert decrypt(built, key, flags=["--ignore-mac"], check=False).returncode != 0
        assert check(built=built, origin="db.yaml", decryption=True)[0].startswith("error selector-mismatch ")

    def test_what_flux_decrypts_before_it_builds_is_none(self, key):
        write("db.yaml", secret(empty=""))
        seal("app.env", "A=1\n", key, input_type="dotenv", flags=())
        seal("app.json", '{"a": 1}', key, input_type="json", flags=())
        patches = [{"path": seal(f"{name}.yaml", secret(**{name: "x"}), key).name} for name in "ab"]
        generator = [{"name": "app", "envs": ["app.env"], "files": ["app.json"]}]
        write("kustomization.yaml", {"resources": ["db.yaml"], "patches": patches, "secretGenerator": generator})
        built = run("kustomize", "build").stdout
        assert check(built=built, origin="db.yaml", decryption=True) == []
        assert len(check(built=built, decryption=False)) == 2
        assert any(finding.startswith("error no-sops-block out.yaml:") for finding in check(write("out.yaml", built)))


class TestCallers:
    @pytest.fixture(autouse=True)
    def files(self, keys):
        write(".sops.yaml", {"creation_rules": [{"age": keys[0].recipient}]})
        seal("app/wrong.yaml", secret("wrong"), keys[1])
        write("app/forgot.sops.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: forgot}\n")
        write("app/plain.yaml", secret("plain", password=PASSWORD))

    def assert_all_found(self, done):
        assert done.returncode == 1
        for part in ("wrong.yaml", "forgot.sops.yaml", "stringData.password"):
            assert part in done.stderr
        assert PASSWORD not in done.stderr

    def test_render(self):
        done = run("krmkit", "render", "app", "-c", write("step.yaml", config()), check=False)
        self.assert_all_found(done)
        assert "(app/plain.yaml:6)" in done.stderr

    def test_kustomize(self):
        write("app/step.yaml", config() | {"metadata": {"name": "check", "annotations": FUNCTION}})
        resources = ["wrong.yaml", "forgot.sops.yaml", "plain.yaml"]
        write("app/kustomization.yaml", {"resources": resources, "namePrefix": "p-", "transformers": ["step.yaml"]})
        done = kustomize_build("app", check=False)
        self.assert_all_found(done)
        assert "(plain.yaml:6)" in done.stderr

    def test_kpt(self):
        write("app/step.yaml", config())
        kptfile = {"apiVersion": "kpt.dev/v1", "kind": "Kptfile", "metadata": {"name": "p"}}
        write("app/Kptfile", kptfile | {"pipeline": {"validators": [{"exec": "krmkit", "configPath": "step.yaml"}]}})
        self.assert_all_found(kpt_render("app", cwd="app", check=False))
        elsewhere = kpt_render(Path("app").absolute(), cwd="/", check=False).stderr
        assert ("recipients were not checked" in elsewhere, "named as encrypted" in elsewhere) == (True, True)

    def test_what_an_earlier_step_decrypted_is_not_in_the_clear(self, key):
        steps = write("steps.yaml", yaml.safe_dump_all([decrypt_config(), config()]))
        done = run("krmkit", "render", seal("db.sops.yaml", secret(), key), "-c", steps, env=key.env)
        assert (done.stderr, PASSWORD in done.stdout) == ("", True)

"""The secrets rules on whole repositories: what is deployed, and where a credential is written."""

from pathlib import Path

import pytest

from tests.check.harness import application, bootstrap, check, config_map, manifest, unit
from tests.cli.samples import write
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt, make_age_key

RANDOM = "k3Jq8vLx2Zr"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return [make_age_key(tmp_path_factory.mktemp("key")) for _ in range(2)]


def secret(name="db", **values):
    return manifest("v1", "Secret", name, stringData=values)


def found(report):
    assert RANDOM not in str(report.results)
    results = (one for one in report.results if one["rule"].startswith("secrets/"))
    return [(one["severity"], one["rule"].removeprefix("secrets/"), one["file"], one["line"]) for one in results]


@pytest.mark.parametrize("name", ["DB_PASSWORD", "WALNUT"])
@pytest.mark.parametrize("user", [secret, lambda **data: config_map("db", **data)])
def test_a_variable_s_credential_is_reported_once_where_it_is_defined(krmkit, name, user):
    files = bootstrap() | {
        "clusters/prod/vars.yaml": config_map("vars", **{name: RANDOM}),
        "clusters/prod/db.yaml": unit(
            "db", "db", postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
        ),
        "db/db.yaml": user(password=f"${{{name}}}"),
    }
    assert [(one[0], *one[2:]) for one in found(check(krmkit, files))] == [("error", "clusters/prod/vars.yaml", 8)]


def test_a_credential_in_a_generator_s_file_is_reported_at_its_line(krmkit):
    files = bootstrap() | {
        "clusters/prod/web.yaml": unit("web", "web"),
        "web/kustomization.yaml": "secretGenerator: [{name: web, files: [values.yaml]}]\n",
        "web/values.yaml": f"replicas: 2\r\nauth:\r\n  password: {RANDOM}\r\n",
    }
    assert found(check(krmkit, files)) == [("error", "clear-value", "web/values.yaml", 3)]


def test_helm_secrets_takes_an_encrypted_file_or_an_empty_one(krmkit, keys):
    names = ["secrets://clear.yaml", "secrets+age-import:///key?sealed.yaml", "secrets://none.enc.yaml"]
    files = {
        "argo/shop.yaml": application("shop", path="shop", helm={"valueFiles": [*names, "secrets://empty.enc.yaml"]}),
        "shop/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}\n",
        "shop/clear.yaml": "flavour: walnut\n",
        "shop/sealed.yaml": encrypt("flavour: walnut\n", keys[0], flags=()),
        "shop/none.enc.yaml": "# Nothing yet.\n",
        "shop/empty.enc.yaml": "",
    }
    assert found(check(krmkit, files)) == [("error", "clear-input", "shop/clear.yaml", 1)]


def test_a_generator_that_nothing_builds_gets_a_warning(krmkit):
    files = bootstrap() | {
        "sample/kustomization.yaml": "generators: [ksops.yaml]\n",
        "sample/ksops.yaml": manifest("viaduct.ai/v1", "ksops", "a", files=["db.yaml", "missing.yaml"]),
        "sample/db.yaml": secret(password=RANDOM),
    }
    assert found(check(krmkit, files)) == [("warning", "clear-input", "sample/db.yaml", 1)]


@pytest.mark.parametrize(("name", "severity"), [("password", "error"), ("flavour", "warning")])
def test_metadata_that_encrypts_nothing(krmkit, keys, name, severity):
    files = bootstrap() | {"values.yaml": encrypt(f"{name}: {RANDOM}\n", keys[0], flags=SECRET_DATA_ONLY)}
    assert found(check(krmkit, files)) == [(severity, "not-encrypted", "values.yaml", 1)]


@pytest.mark.parametrize("fingerprint", ["0x" + "7C1E" * 10, "0123" * 10, "1234" * 9 + "E123"])
def test_a_fingerprint_is_text(krmkit, keys, fingerprint):
    entry = f"sops:\n    pgp:\n        - {{created_at: '2025-01-01T00:00:00Z', enc: unused, fp: {fingerprint}}}\n"
    files = bootstrap() | {"a.yaml": encrypt("a: b\n", keys[0], flags=()).replace("sops:\n", entry)}
    rule = f"creation_rules: [{{age: {keys[0].recipient}, pgp: {fingerprint}}}]\n"
    assert found(check(krmkit, files | {".sops.yaml": rule})) == []
    assert len(found(check(krmkit, {".sops.yaml": rule.replace(fingerprint, "AB" * 20)}))) == 1


def test_a_rendered_copy_is_compared_with_its_source_s_rule(krmkit, keys):
    def rules(key):
        return f"creation_rules: [{{path_regex: ^sources/, age: {key.recipient}}}, {{age: {keys[1].recipient}}}]\n"

    sealed = encrypt(secret(password=RANDOM), keys[0], flags=SECRET_DATA_ONLY)
    step = manifest("krmkit.dev/v1", "CheckSops", "check", None)
    write(bootstrap() | {"sources/db.yaml": sealed, "sources/krmkit.yaml": step}, "repo")
    assert krmkit("render", "repo/sources", "-o", "repo/out").status == 0
    assert found(check(krmkit, {".sops.yaml": rules(keys[0])})) == []
    assert {one[2].partition("/")[0] for one in found(check(krmkit, {".sops.yaml": rules(keys[1])}))} == {
        "out",
        "sources",
    }
    Path("repo/sources/db.yaml").unlink()
    report = check(krmkit, {".sops.yaml": rules(keys[0])})
    assert (found(report), any(what.startswith("the recipients of out/") for what in report.gaps)) == ([], True)


def test_a_credential_in_a_unit_s_patch_is_reported_once(krmkit):
    patches = [{"patch": config_map("db", password=RANDOM)}]
    files = bootstrap() | {"clusters/prod/db.yaml": unit("db", "db", patches=patches), "db/a.yaml": config_map("db")}
    assert [one[:3] for one in found(check(krmkit, files))] == [("error", "clear-credential", "clusters/prod/db.yaml")]


def test_a_chart_s_credentials_are_reported_where_they_are_written(krmkit):
    def template(name, value):
        head = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}"
        return f"{head}-{name}\nstringData:\n  password: {value}\n"

    files = {
        "argo/shop.yaml": application("shop", path="shop"),
        "shop/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}\n",
        "shop/values.yaml": f"password: {RANDOM}1\n",
        "shop/templates/literal.yaml": template("a", RANDOM),
        "shop/templates/passed.yaml": template("b", "{{ .Values.password }}"),
        "shop/templates/made.yaml": template("c", "{{ randAlphaNum 24 | quote }}"),
        "shop/templates/derived.yaml": template("d", "{{ sha256sum .Release.Name | quote }}"),
    }
    assert sorted(one[2] for one in found(check(krmkit, files))) == ["shop/templates/literal.yaml", "shop/values.yaml"]


@pytest.mark.parametrize(("folder", "severity"), [("docs", "warning"), ("clusters/prod", "error")])
def test_a_sample_that_is_named_as_encrypted_is_an_error_only_if_it_is_built(krmkit, folder, severity):
    files = bootstrap() | {f"{folder}/example.enc.yaml": config_map("a")}
    assert found(check(krmkit, files)) == [(severity, "not-encrypted", f"{folder}/example.enc.yaml", 1)]


def test_a_built_file_whose_metadata_lists_no_key_is_damaged(krmkit, keys):
    text = encrypt(secret(password=RANDOM), keys[0], flags=SECRET_DATA_ONLY).replace("    age:", "    was:")
    files = bootstrap(decryption={"provider": "sops"}) | {"clusters/prod/db.yaml": text}
    assert [one[:3] for one in found(check(krmkit, files))] == [("error", "damaged-file", "clusters/prod/db.yaml")]


@pytest.mark.parametrize(("tag", "wanted"), [("v1.9.6", ["error"]), ("v1.10.0", []), ("latest", ["warning"])])
def test_a_comment_selector_works_from_flux_2_10(krmkit, keys, tag, wanted):
    text = encrypt(secret(password=RANDOM), keys[0], flags=SECRET_DATA_ONLY)
    text = text.replace("encrypted_regex: ^(data|stringData)$", "encrypted_comment_regex: sops:enc")
    pod = {"spec": {"containers": [{"name": "manager", "image": f"registry.example.com/kustomize-controller:{tag}"}]}}
    files = bootstrap(decryption={"provider": "sops"}) | {
        "clusters/prod/db.yaml": text.replace("    password:", "    # sops:enc\n    password:"),
        "clusters/prod/flux.yaml": manifest("apps/v1", "Deployment", "controller", spec={"template": pod}),
    }
    assert [one[:2] for one in found(check(krmkit, files))] == [(one, "flux-cannot-decrypt") for one in wanted]

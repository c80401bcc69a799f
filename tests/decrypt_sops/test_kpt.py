"""Under real kpt, which writes its output over the source files."""

from pathlib import Path

import pytest
import yaml

from tests.decrypt_sops.harness import PASSWORD, config, edit, seal, secret, write
from tests.rigs.tools import kpt_render, run

PLAINTEXT = {"KRMKIT_KPT_PLAINTEXT": "1"}


def package(**spec):
    step = config(**spec)
    step["metadata"]["annotations"] = {"config.kubernetes.io/local-config": "true"}
    write("step.yaml", step)
    pipeline = {"mutators": [{"exec": "krmkit", "configPath": "step.yaml"}]}
    write("Kptfile", {"apiVersion": "kpt.dev/v1", "kind": "Kptfile", "metadata": {"name": "p"}, "pipeline": pipeline})


def files():
    return {path: path.read_text() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def sources(key):
    annotated = secret("two").replace("name: two", "name: two\n  annotations: {note: own}")
    seal("db.yaml", f"{secret('one')}  # remark\n  more: x\n---\n{annotated}", key)
    seal("whole.yaml", "# heading\n" + secret("whole"), key, flags=())
    seal("app.env", f"A={PASSWORD}\n", key, input_type="dotenv", flags=())
    package(secrets=[{"name": "app", "envs": ["app.env"]}])


def test_an_in_place_render_leaves_ciphertext_and_it_still_verifies(engine):
    done = kpt_render(".", env={"SOPS_AGE_KEY_FILE": None})
    assert "KRMKIT_KPT_PLAINTEXT=1 kpt fn render" in done.stderr
    first = files()
    assert not any(PASSWORD in text for text in first.values())
    assert len(first) == 5
    if engine == "auto":
        kpt_render(".")
        assert files() == first

    # From elsewhere, no source file can help.
    package()
    printed = kpt_render(".", "-o", "unwrap", env=PLAINTEXT, cwd="/").stdout
    secrets = [each for each in yaml.safe_load_all(printed) if each["kind"] == "Secret"]
    assert {each["metadata"]["name"]: each["stringData"]["password"] for each in secrets} == dict.fromkeys(
        ["one", "two", "whole"], PASSWORD
    )
    assert "ENC[" not in printed
    assert "sops:" not in printed


def test_plaintext_in_place_is_stable_once_it_is_asked_for():
    kpt_render(".", env=PLAINTEXT)
    first = files()
    assert PASSWORD in first[Path("db.yaml")]
    assert PASSWORD in first[Path("whole.yaml")]
    assert sum(path.name.startswith("secret_app-") for path in first) == 1
    kpt_render(".", env=PLAINTEXT)
    assert files() == first


def test_a_json_manifest_whose_keys_kpt_sorts_is_held_to_its_file(key):
    seal("as.json", secret("json"), key, output_type="json")
    printed = kpt_render(".", "-o", "unwrap", env=PLAINTEXT).stdout
    (found,) = [each for each in yaml.safe_load_all(printed) if each["metadata"]["name"] == "json"]
    assert found["stringData"]["password"] == PASSWORD


def test_an_altered_file_fails_and_changes_nothing():
    edit("db.yaml", "note: own", "note: other")
    before = files()
    done = kpt_render(".", env=PLAINTEXT, check=False)
    assert done.returncode == 1
    assert "the MAC does not match" in done.stderr
    assert PASSWORD not in done.stderr + done.stdout
    assert files() == before


@pytest.mark.parametrize(
    "how", [("krmkit", "--fn-config", "../step.yaml"), ("krmkit decrypt-sops", "--", "files=[db]")]
)
def test_no_plaintext_is_written_where_kpt_sends_no_items(how, key):
    package(files=["db"])
    seal("empty/db", secret(), key)
    assert "left encrypted" in run("kpt", "fn", "eval", "--exec", *how, cwd="empty").stderr
    assert list(Path("empty").iterdir()) == [Path("empty/db")]


def test_replacing_an_object_of_the_package_is_not_quiet():
    package(files=["whole.enc"])
    Path("whole.yaml").rename("whole.enc")
    write("own.yaml", secret("whole", mine="x"))
    assert "if it was your own, rename one" in kpt_render(".", "-o", "unwrap", env=PLAINTEXT).stderr


@pytest.mark.parametrize("cwd", [".", "/"])
def test_a_copy_of_a_document_without_its_block_is_refused(cwd):
    package()
    text = Path("db.yaml").read_text()
    write("db.yaml", f"{text}---\n{text.partition('sops:')[0].replace('name: one', 'name: copy')}")
    done = kpt_render(".", "-o", "unwrap", env=PLAINTEXT, cwd=cwd, check=False)
    assert (done.returncode, "the MAC does not match" in done.stderr, PASSWORD in done.stdout) == (1, True, False)

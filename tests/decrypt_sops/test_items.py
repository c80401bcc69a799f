"""Items in a list or a stream, and files that a step names."""

import base64
import os
from pathlib import Path

import pytest
import yaml

from krm_sdk import KubeObject, parse_objects
from krmkit.model.resource import Origin
from krmkit.steps import decrypt_sops
from krmkit.steps.decrypt_sops.keys.cipher import Cipher
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.declarations import read_steps
from krmkit.steps.engine.outcome import run_on_copies as render_objects
from krmkit.steps.engine.run import Run
from tests.decrypt_sops.harness import (
    PASSWORD,
    Outcome,
    call,
    config,
    content_of,
    data_of,
    edit,
    encrypt_by_rule,
    holding,
    render,
    seal,
    secret,
    use_policy,
    write,
)
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt
from tests.rigs.tools import run

PLAIN = "# stays\napiVersion: apps/v1\nkind: Deployment\nmetadata:   {name: 'shop'}\n"
VALUES = {"user": "shop", "password": PASSWORD}


@pytest.fixture(scope="module")
def db(shared_key):
    return encrypt(secret(), shared_key, flags=SECRET_DATA_ONLY)


@pytest.fixture(scope="module")
def pair(shared_key):
    return encrypt(f"{secret('one')}---\n{secret('two')}", shared_key, flags=SECRET_DATA_ONLY)


@pytest.mark.usefixtures("key")
class TestItems:
    def test_a_stream_is_grouped_by_sops_block_and_plain_documents_stay_as_written(self, db, pair, engine):
        one, two = pair.split("---\n" + "kind")
        outcome = call("---\n".join([one, PLAIN, db, "kind" + two]))
        assert [each.get("stringData") for each in outcome.objects] == [VALUES, None, VALUES, VALUES]
        assert [item.sensitive for item in outcome.items] == [True, False, True, True]
        assert PLAIN in outcome.text
        assert "sops" not in outcome.text
        assert call(outcome.text).text == outcome.text

    def test_a_document_dropped_from_its_file_is_noticed(self, pair):
        assert "the MAC does not match" in render(write("one.yaml", pair.partition("\n---\n")[0] + "\n")).error

    def test_every_bad_file_is_reported_in_one_run_and_each_once(self, db, pair):
        write("in/a.yaml", db.replace("name: db", "name: other"))
        write("in/b.yaml", pair.replace("name: two", "name: other"))
        first, second = render("in").errors
        assert ("in/a.yaml" in first, "in/b.yaml" in second) == (True, True)

    def test_an_item_that_an_earlier_step_edited_is_held_to_its_file(self, db):
        (item,) = parse_objects(write("db.yaml", db).read_bytes(), source="db.yaml")
        item.set_label("added", "earlier")
        rendering = render_objects([item], [], read_steps([(KubeObject(config()), "")]), Run(Caller()))
        assert Outcome(rendering.printed, rendering.results).only["stringData"] == VALUES

    def test_ciphertext_without_its_block_is_never_passed_on(self, db):
        assert "no sops metadata" in call(db.partition("sops:")[0]).error

    def test_a_block_without_ciphertext_is_never_passed_on(self, db):
        forged = yaml.safe_load(db) | {"stringData": {"password": "injected"}}
        del forged["sops"]["mac"]
        assert call(yaml.safe_dump(forged)).errors

    def test_ciphertext_copied_to_a_clear_field_is_not_decrypted_there(self, key):
        flags = ["--mac-only-encrypted", *SECRET_DATA_ONLY]
        text = run("sops", "--config", os.devnull, *flags, "--age", key.recipient, "-e", write("p.yaml", secret()))
        ciphertext = yaml.safe_load(text.stdout)["stringData"]["password"]
        write("db.yaml", text.stdout.replace("name: db", f"name: db\n    annotations:\n        leak: {ciphertext}"))
        for outcome in (render("db.yaml"), call(files=["db.yaml"])):
            assert "annotations" in outcome.error or "no sops metadata" in outcome.error
        assert content_of("db.yaml").decode().count(PASSWORD) == 1

    def test_a_comment_beside_an_item_s_first_key_selects_only_that_key(self, key):
        text = PLAIN + "items:\n- a: 1 # sops:enc\n  b: 2\n"
        encrypted = encrypt_by_rule(text, {"age": key.recipient, "encrypted_comment_regex": "sops:enc"}).stdout
        assert call(encrypted).only["items"] == [{"a": 1, "b": 2}]

    @pytest.mark.parametrize("count", [2, 60])
    def test_comments_in_lists_are_dropped_however_many(self, key, count):
        text = PLAIN + "rules:\n" + "".join(f"# c\n- ports:\n  # c\n  - {number}\n" for number in range(count))
        assert call(encrypt(text, key)).only == yaml.safe_load(text)

    def test_flux_s_annotation_leaves_an_item_encrypted(self, db):
        text = db.replace("name: db", "name: db\n    annotations: {kustomize.toolkit.fluxcd.io/decrypt: disabled}")
        outcome = call(text)
        assert (outcome.text, outcome.messages) == (text, "")

    def test_text_that_only_mentions_sops_is_left_alone(self):
        text = PLAIN + "sops: {enabled: true}\nnote: values look like ENC[AES256_GCM,data:...] and lastmodified\n"
        outcome = call(text)
        assert (outcome.text, outcome.messages) == (text, "")

    def test_a_file_in_a_secret_in_an_encrypted_manifest_opens_at_both_layers(self, key, engine):
        inner = encrypt(f"A={PASSWORD}\n", key, input_type="dotenv")
        blob = encrypt(b"\xff", key, input_type="binary")
        outcome = call(encrypt(secret(**{"app.env": inner, "blob": blob}), key, flags=SECRET_DATA_ONLY))
        assert (outcome.only["stringData"], outcome.only["data"]) == ({"app.env": f"A={PASSWORD}\n"}, {"blob": "/w=="})

    @pytest.mark.parametrize("padding", ["", "#\n", "##\n#\n#\n"])
    def test_a_file_in_data_is_found_at_each_base64_alignment(self, key, padding):
        text = padding + encrypt("A=1\n", key, input_type="dotenv")
        outcome = call(holding(env=text, other="plain"))
        assert data_of(outcome.only) == {"env": f"{padding}A=1\n".encode(), "other": b"plain"}
        assert outcome.items[0].sensitive

    def test_skipping_warns_and_still_refuses_a_moved_value(self, db, engine):
        outcome = call(db.replace("name: db", "name: other"), mac="skip")
        assert outcome.only["stringData"] == VALUES
        assert ["Secret/other: decrypted without checking the MAC" in each for each in outcome.warnings] == [True]
        assert call(db.replace("password:", "moved:"), mac="skip").errors

    def test_an_encrypted_document_of_a_config_file_is_decrypted_but_not_printed(self, key):
        context = encrypt("# remark\n" + secret(), key)
        outcome = render(write("plain.yaml", PLAIN), step=yaml.safe_dump(config()) + "---\n" + context)
        assert (outcome.text, outcome.messages) == (PLAIN, "")


@pytest.mark.usefixtures("key")
class TestFiles:
    def test_a_named_file_is_judged_whole(self, db, engine):
        write("mixed.yaml", f"{db}---\n{PLAIN}")
        assert "changed without sops" in call(files=["mixed.yaml"]).error
        assert "move those to files of their own" in render("mixed.yaml").error
        assert len(render(write("db.yaml", db), write("plain.yaml", PLAIN)).objects) == 2

    def test_globs_are_sorted_and_a_file_comes_once(self, db, pair):
        write("s/b/deep/db.yaml", db)
        write("s/a.yaml", pair)
        write("s/.hidden/db.yaml", "not: encrypted\n")
        outcome = call(files=["s/**/*.yaml", "s/a.yaml"])
        assert [each["metadata"]["name"] for each in outcome.objects] == ["one", "two", "db"]
        assert all(item.sensitive for item in outcome.items)

    @pytest.mark.parametrize("kind", ["yaml", "json"])
    @pytest.mark.parametrize("flags", [(), SECRET_DATA_ONLY])
    def test_a_list_is_unwrapped(self, key, kind, flags, engine):
        listed = {"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(secret(name)) for name in "ab"]}
        seal(f"list.{kind}", yaml.safe_dump(listed), key, output_type=kind, flags=flags)
        assert [each["stringData"] for each in call(files=[f"list.{kind}"]).objects] == [VALUES, VALUES]

    @pytest.mark.parametrize(
        "saved",
        [
            lambda text: text.replace("\n", "\r\n").encode(),
            lambda text: text.replace("\n", "\r\n", 3).encode(),
            lambda text: text.replace("\n", "\r").encode(),
            lambda text: text.encode("utf-8-sig"),
            lambda text: text.replace("\n", "\r\n").encode("utf-16"),
            lambda text: text.rstrip("\n").encode(),
        ],
        ids=["crlf", "mixed", "cr", "bom", "utf-16", "no-final-newline"],
    )
    def test_a_file_as_people_save_it_gives_the_same_plaintext(self, key, saved):
        for kind, text in {"yaml": "a: |\n    b\n    c\n", "dotenv": "# c\nA=1\n", "ini": "[s]\na = b\n"}.items():
            assert content_of(write("file", saved(encrypt(text, key, input_type=kind)))) == text.encode()

    def test_a_file_that_a_formatter_has_restyled_still_opens(self, db):
        for style in ({"default_flow_style": True}, {"default_style": '"', "width": 40}, {"indent": 2}):
            write("db.yaml", yaml.safe_dump(yaml.safe_load(db), sort_keys=False, **style))
            assert call(files=["db.yaml"]).only == yaml.safe_load(secret())

    def test_a_json_file_whose_only_key_is_data_is_told_from_a_binary_one(self, key, engine):
        assert content_of(seal("x.json", '{"data": "a"}', key, input_type="json")) == b'{\n\t"data": "a"\n}\n'
        assert content_of(seal("x.json", '{"a":1}', key, input_type="binary")) == b'{"a":1}'

    def test_a_file_that_is_also_an_input_comes_out_once(self, db):
        assert render(write("db.yaml", db), files=["db.yaml"]).only["stringData"] == VALUES

    def test_another_object_of_the_same_name_is_not_overwritten(self, db):
        write("db.yaml", db)
        assert "makes another object of this name" in call(secret(a="b"), files=["db.yaml"]).error

    @pytest.mark.parametrize(
        ("spec", "message"),
        [
            ({"files": ["missing.yaml"]}, "spec.files[0]: cannot read missing.yaml"),
            ({"files": ["*.yml"]}, "no file matches *.yml"),
            ({"files": ["plain.yaml"]}, "plain.yaml: this file has no sops metadata"),
            ({"files": ["a\0b"]}, "not a file name"),
            ({"files": ["."]}, "cannot read ."),
            ({"files": ["values.yaml"]}, "no apiVersion or no kind"),
            ({"files": ["{cluster}.yaml"]}, "needs a cluster definition"),
            ({"file": ["values.yaml"]}, "spec.file"),
            ({"mac": "off"}, "spec.mac"),
            ({"secrets": [{"name": "s", "envs": ["values.yaml"]}]}, "a single map of plain values"),
            ({"secrets": [{"name": "s", "files": ["a/b=values.yaml"]}]}, "'a/b' cannot be a key"),
            ({"secrets": [{"name": "s", "files": ["values.yaml"] * 2}]}, "values.yaml is given twice"),
            ({"secrets": [{"name": "s", "files": ["values.yaml"], "behavior": "merge"}]}, "no such object to merge"),
        ],
    )
    def test_a_mistake_is_named(self, key, spec, message):
        write("plain.yaml", PLAIN)
        seal("values.yaml", f"a: {{b: {PASSWORD}}}\n", key, flags=())
        assert message in call(PLAIN, **spec).error

    def test_a_file_past_the_limit_is_refused(self, db):
        write("big.yaml", db + "#" * 2**24)
        assert "limit of 16 MiB" in call(files=["big.yaml"]).error

    def test_ksops_reads_env_files_as_a_shell_would(self, key):
        text = 'export A=1 # c\nB=\'$A \\n\'\nC="${A}x\\""\nD=$HOME\\$A\nE = a#b \n'
        seal("app.env", text, key, input_type="dotenv", flags=())
        ksops = {"apiVersion": "viaduct.ai/v1", "kind": "ksops", "metadata": {"name": "k"}}
        made = call(step=ksops | {"secretFrom": [{"metadata": {"name": "s"}, "envs": ["app.env"]}]}).only
        assert made["stringData"] == {"A": "1", "B": "$A \\n", "C": '1x"', "D": "$A", "E": "a#b"}
        assert "secretsFrom" in call(step=ksops | {"secretsFrom": []}).error

    def test_a_generator_replaces_a_foreign_config_and_its_output_is_stable(self, db):
        write("db.yaml", db)
        step = {"apiVersion": "goabout.com/v1beta1", "kind": "SopsSecretGenerator", "metadata": {"name": "s"}}
        step["files"] = ["db.yaml"]
        outcome = call(yaml.safe_dump(step), step)
        assert outcome.only["metadata"] == {"name": "s", "annotations": {"kustomize.config.k8s.io/needs-hash": "true"}}
        assert call(outcome.text, step).text == outcome.text

    def test_the_example_in_the_help_works(self, db):
        write("db.enc.yaml", db)
        assert render(step=decrypt_sops.EXAMPLE).only["stringData"] == VALUES


@pytest.mark.usefixtures("key")
class TestRoot:
    @pytest.fixture(autouse=True)
    def layout(self, db, monkeypatch):
        write("outside/db.yaml", db)
        write("repo/shared/db.yaml", db)
        write("repo-other/db.yaml", db)
        Path("repo/app").mkdir()
        Path("repo/app/link.yaml").symlink_to("../../outside/db.yaml")
        Path("repo/app/linked").symlink_to("../../outside")
        monkeypatch.chdir("repo/app")

    def test_it_is_the_git_work_tree_or_else_the_working_directory(self, monkeypatch):
        assert "lies outside" in call(files=["../shared/db.yaml"]).error
        write("../.git", "gitdir: elsewhere\n")
        assert call(files=["../shared/db.yaml"]).only["stringData"] == VALUES
        monkeypatch.setenv("KRMKIT_ROOT", ".")
        assert "lies outside" in call(files=["../shared/db.yaml"]).error

    @pytest.mark.parametrize(
        "path",
        ["link.yaml", "l*.yaml", "linked/db.yaml", "linked/*", "../../outside/db.yaml", "../../repo-other/db.yaml"],
    )
    def test_no_path_link_or_glob_leads_out_of_it(self, monkeypatch, path):
        monkeypatch.setenv("KRMKIT_ROOT", "..")
        assert "lies outside" in call(files=[path]).error
        assert "lies outside" in call(secrets=[{"name": "s", "files": [f"k={os.path.abspath(path)}"]}]).error
        monkeypatch.setenv("KRMKIT_ROOT", "../..")
        assert call(files=[path]).only["stringData"] == VALUES


def test_each_cluster_of_a_fleet_gets_only_its_own_secrets(key):
    def labelled(cluster, name):
        return secret(name, of=f"value-of-{cluster}").replace(
            "metadata:", f"metadata:\n  labels: {{{label}: {cluster}}}"
        )

    label = "krmkit.dev/cluster"
    cluster = "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {{name: {}}}\nspec: {{}}\n"
    step = yaml.safe_dump(config(files=["{cluster}.yaml", "both.yaml"]))
    write("steps.yaml", "---\n".join([step, cluster.format("c1"), cluster.format("c2")]))
    seal("both.yaml", labelled("c1", "named") + "---\n" + labelled("c2", "named"), key, flags=())
    seal("in/both.yaml", labelled("c1", "item") + "---\n" + labelled("c2", "item"), key)
    for name in ("c1", "c2"):
        seal(f"{name}.yaml", secret("own", of=f"value-of-{name}"), key)
    run("krmkit", "render", "in", "-c", "steps.yaml", "--each-cluster", "-o", "out", "--write-plaintext")
    for name in ("c1", "c2"):
        found = [yaml.safe_load(path.read_text())["stringData"] for path in Path("out", name).rglob("*.yaml")]
        assert found == [{"of": f"value-of-{name}"}] * 3


def test_render_writes_no_plaintext_unasked_and_a_diff_shows_none(key):
    seal("in/db.yaml", secret(), key)
    seal("whole.yaml", secret("whole").replace("Secret", "ConfigMap"), key, flags=())
    write("steps.yaml", config(files=["whole.yaml"]))
    refused = run("krmkit", "render", "in", "-c", "steps.yaml", "-o", "out", check=False)
    assert (refused.returncode, refused.stderr.count("--write-plaintext")) == (1, 2)
    diff = run("krmkit", "render", "in", "-c", "steps.yaml", "--diff").stdout
    assert "password" in diff
    assert PASSWORD not in diff


def test_source_files_are_read_once_however_many_items_and_clusters(key, db, monkeypatch):
    names = [write(f"k/{number}.yaml", db).name for number in range(20)]
    write("k/kustomization.yaml", {"resources": names})
    edited = db.replace("name: db", "name: renamed")
    items = parse_objects("---\n".join([edited] * 20), source="<kustomize build k>")
    built = {"origins": {"<kustomize build k>": Origin("", build="k")}}
    opened, real_open = [], os.open
    monkeypatch.setattr(os, "open", lambda path, *rest: opened.append(path) or real_open(path, *rest))
    tasks = read_steps([(KubeObject(config()), "")])
    for cluster in ("c1", "c2"):
        rendering = render_objects(items, [], tasks, Run(Caller(), cluster=cluster, **built))
        assert Outcome(rendering.printed, rendering.results).text.count(PASSWORD) == 20
    assert sorted(name for name in map(os.path.basename, opened) if name in names) == sorted(names)
    # A new run sees a changed file.
    edit("k/7.yaml", "name: db", "name: other")
    rendering = render_objects(items, [], read_steps([(KubeObject(config()), "")]), Run(Caller(), **built))
    error = Outcome(rendering.printed, rendering.results).error
    assert "the MAC does not match" in error
    assert "k/7.yaml" in error


@pytest.mark.parametrize("forged", ['"ZGI=" # !!binary ZGI=', "|- # !!binary |\n      ZGI="])
def test_a_comment_cannot_pass_for_a_binary_tag(key, db, forged):
    assert "the MAC does not match" in call(db.replace("name: db", f"name: {forged}")).error


def test_a_file_in_a_secret_is_not_passed_on_as_ciphertext(key, db):
    assert "data.f: this text has ciphertext inside it" in call(holding(f=db.partition("sops:")[0])).error
    wide = yaml.safe_load(holding()) | {"data": {"f": base64.b64encode(db.encode("utf-16")).decode()}}
    assert PASSWORD.encode() in data_of(call(yaml.safe_dump(wide)).only)["f"]


def test_an_item_with_encrypted_comments_keeps_its_path_and_stays_hidden(key):
    text = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {}\ndata:\n  # remark\n  x: {}\n"
    flags = ("--encrypted-regex", "^data$")
    assert "#ENC[" in seal("in/sub/a.yaml", text.format("shown", PASSWORD), key, flags=flags).read_text()
    seal("context.yaml", text.format("context", "unprinted"), key, flags=flags)
    steps = ["-c", write("step.yaml", config()), "-c", "context.yaml"]
    diff = run("krmkit", "render", "in", *steps, "-o", "out", "--write-plaintext", "--diff").stdout
    assert "+  x: (hidden, new)" in diff
    assert not any(word in diff for word in (PASSWORD, "remark", "context", "unprinted"))
    assert list(Path("out").rglob("*.yaml")) == [Path("out/sub/a.yaml")]
    assert yaml.safe_load(Path("out/sub/a.yaml").read_text())["data"] == {"x": PASSWORD}


@pytest.mark.parametrize("name", ["linked.yaml", "krmkit.yaml"])
def test_render_follows_no_link_out_of_a_tenant_s_repository(monkeypatch, name):
    Path("mine/.git").mkdir(parents=True)
    Path("mine", name).symlink_to(write("theirs/db.yaml", secret()).absolute())
    use_policy(monkeypatch, "b", {"name": "b"})
    done = run("krmkit", "render", "mine", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"mine/{name} lies outside" in done.stderr


@pytest.mark.parametrize("as_items", [False, True])
def test_a_fleet_verifies_a_shared_file_once(key, monkeypatch, as_items):
    clusters = ["c1", "c2", "c3"]
    labelled = (
        secret(name, of=name).replace("metadata:", f"metadata:\n  labels: {{krmkit.dev/cluster: {name}}}")
        for name in clusters
    )
    items = parse_objects(seal("all.yaml", "---\n".join(labelled), key).read_text(), source="all.yaml")
    steps = read_steps([(KubeObject(config() if as_items else config(files=["a*.yaml"])), "")])
    opened, real_open = [], Cipher.open
    monkeypatch.setattr(Cipher, "open", lambda self, **options: opened.append(self) or real_open(self, **options))
    for name, item in zip(clusters, items, strict=True):
        rendering = render_objects([item] * as_items, [], steps, Run(Caller(), cluster=name))
        assert {"of": name} in [made["stringData"] for made in Outcome(rendering.printed, rendering.results).objects]
    assert len(opened) == 1


def test_many_files_give_the_same_objects_and_errors_on_any_number_of_cores(key, monkeypatch):
    monkeypatch.setattr("krmkit.steps.decrypt_sops.manifests._BATCH", 2)
    for number in range(12):
        seal(f"s/{number:02}.yaml", secret(f"s{number}", of=str(number)), key)

    def outcome(jobs):
        steps = read_steps([(KubeObject(config(files=["s/11.yaml", "s/*.yaml"])), "")])
        rendering = render_objects([], [], steps, Run(Caller(), jobs=jobs))
        return Outcome(rendering.printed, rendering.results)

    assert [made["stringData"]["of"] for made in outcome(3).objects] == [str(n) for n in (11, *range(11))]
    edit("s/05.yaml", "name: s5", "name: other")
    write("s/09.yaml", "not: encrypted\n")
    assert outcome(3).messages == outcome(1).messages
    assert ["s/05.yaml" in outcome(3).errors[0], "s/09.yaml" in outcome(3).errors[1]] == [True, True]

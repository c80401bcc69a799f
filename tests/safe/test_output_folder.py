"""`render` loses nothing of the user's, and keeps nothing that was revoked."""

import os
import shutil
from pathlib import Path

import pytest
import yaml

from krmkit.write import transaction
from tests.cli.conftest import krmkit  # noqa: F401
from tests.cli.samples import ENCRYPTED, FLANNEL, KEY_FILE, PASSWORD, cluster, config_map, step, tree, write
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt
from tests.rigs.tools import REPOSITORY, run

RECORD = ".krmkit-files"
CHECK = step("ExpandAdmins", "{grants: []}")
INJECT = step("InjectCIDRs") + cluster()
SECRET = "{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {password: made-up}}\n"


@pytest.fixture
def render(krmkit):  # noqa: F811
    return lambda *argv, **options: krmkit("render", *argv, **options)


@pytest.fixture
def refused(render):
    """Returns the messages of a render that must fail and change no file."""

    def call(*argv, **options):
        before = visible_tree()
        done = render(*argv, **options)
        assert (done.status, done.out, visible_tree()) == (1, "", before), done.err
        return done.err

    return call


def visible_tree():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and ".git" not in path.parts}


def admins(names, name="access"):
    return step("ExpandAdmins", f"{{administrators: [{names}], bindingPerSubject: true}}", name)


def git(*words, cwd="."):
    run(
        "git",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.com",
        "-c",
        "protocol.file.allow=always",
        *words,
        cwd=cwd,
    )


def commit(folder="."):
    git("init", "-q", cwd=folder)
    git("add", "-A", cwd=folder)
    git("commit", "-qm", "change", cwd=folder)


def listed(*items, **fields):
    return yaml.safe_dump({"apiVersion": "v1", "kind": "List", **fields, "items": list(items)})


def test_in_place_a_file_that_no_step_changes_is_not_written(render, age_key):
    item = yaml.safe_load(SECRET % "a")
    files = {
        "d/encrypted.yaml": encrypt(listed(item), age_key, flags=SECRET_DATA_ONLY).encode(),
        "d/wide.yaml": config_map("wide").encode("utf-16"),
        "d/empty-list.yaml": (listed() + config_map("b")).encode(),
    }
    write({**files, "d/krmkit.yaml": admins("alice")})
    inodes = [os.stat(name).st_ino for name in files]
    assert render("d", "-o", "d", "--strict").status == 0
    assert {name: Path(name).read_bytes() for name in files} == files
    assert [os.stat(name).st_ino for name in files] == inodes


@pytest.mark.parametrize(
    "text",
    [
        listed(*yaml.safe_load_all(FLANNEL), metadata={"annotations": {"owner": "network"}}),
        listed(yaml.safe_load(listed(*yaml.safe_load_all(FLANNEL), note="inner"))),
        listed(*yaml.safe_load_all(FLANNEL)).replace("kind: List", "kind: List # by hand"),
        f"{FLANNEL}---\n{listed()}",
    ],
    ids=["metadata", "nested", "comment", "empty"],
)
def test_in_place_a_changed_file_that_would_lose_a_part_is_refused(refused, text):
    write({"d/f.yaml": text, "d/krmkit.yaml": INJECT})
    assert "writing it in place would lose" in refused("d", "-o", "d")


def test_in_place_a_list_as_kubectl_prints_it_is_changed_with_its_mode_and_owner(render):
    text = listed(*yaml.safe_load_all(FLANNEL), metadata={"resourceVersion": ""})
    write({"d/f.yaml": text, "d/krmkit.yaml": INJECT})
    owner = (12, 13) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown("d/f.yaml", *owner)
    os.chmod("d/f.yaml", 0o640)
    assert render("d", "-o", "d").status == 0
    found = os.stat("d/f.yaml")
    assert (found.st_uid, found.st_gid, found.st_mode & 0o777) == (*owner, 0o640)
    assert "10.32.0.0/14" in tree("d")["f.yaml"]


@pytest.mark.parametrize("argv", [["d"], ["d", "-o", "out"], ["-"], ["d", "--each-cluster", "-o", "out"]])
def test_an_encrypted_list_never_comes_out_without_its_key(refused, age_key, argv):
    text = encrypt(listed(yaml.safe_load(SECRET % "a")), age_key, flags=SECRET_DATA_ONLY)
    write({"d/list.yaml": text, "d/krmkit.yaml": CHECK + cluster()})
    assert "item of an encrypted List" in refused(*argv, stdin=text)


@pytest.mark.parametrize(("output", "message"), [("a", "would be appended"), ("out", "which sops then refuses")])
@pytest.mark.parametrize("is_encrypted", [True, False])
def test_an_encrypted_file_is_not_joined_with_another(refused, age_key, output, message, is_encrypted):
    other = encrypt(SECRET % "b", age_key, flags=SECRET_DATA_ONLY) if is_encrypted else config_map("b")
    write({"a/s.yaml": ENCRYPTED, "b/s.yaml": other})
    assert message in refused("a", "b", "-o", output)


@pytest.mark.parametrize(("output", "edited"), [("d", "d/f.yaml"), ("out", "out/f.yaml"), ("out", "out/new.yaml")])
def test_a_file_that_changes_during_the_render_is_kept(render, monkeypatch, output, edited):
    write({"d/f.yaml": FLANNEL})
    render("d", "-o", "out")
    write({"d/krmkit.yaml": INJECT, "d/new.yaml": config_map("new")})
    before = visible_tree()
    monkeypatch.setattr(transaction, "flush", lambda _: write({edited: "meanwhile"}))
    done = render("d", "-o", output)
    assert (done.status, "changed while krmkit was running" in done.err) == (1, True)
    assert visible_tree() == before | {Path(edited): b"meanwhile"}


def test_files_are_flushed_before_they_are_renamed(render, monkeypatch):
    write({"d/a.yaml": config_map("a")})
    flushed, renamed, replace = set(), [], os.replace
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(
        os, "replace", lambda old, new: (renamed.append(os.stat(old).st_ino in flushed), replace(old, new))
    )
    assert (render("d", "-o", "out").status, renamed) == (0, [True, True])


def test_a_file_without_a_checksum_is_copied_before_it_is_replaced_or_removed(render):
    write({"d/a.yaml": config_map("a"), "d/same.yaml": config_map("same")})
    old = {"a.yaml": config_map("a") + "# edit\n", "gone.yaml": config_map("gone"), "same.yaml": config_map("same")}
    write({**old, RECORD: "# Format 1.\n" + "\n".join(old)}, "out")
    assert render("d", "-o", "out").status == 0
    copies = {name: text for name, text in tree("out").items() if name.endswith(".edited")}
    assert copies == {".a.yaml.edited": old["a.yaml"], ".gone.yaml.edited": old["gone.yaml"]}


def test_an_edit_of_a_decrypted_file_is_kept_and_the_record_says_nothing_of_the_secret(render, monkeypatch):
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", KEY_FILE)
    write({"d/db.yaml": ENCRYPTED, "d/krmkit.yaml": step("DecryptSops")})
    render("d", "-o", "out", "--write-plaintext")
    edited = tree("out")["db.yaml"].replace(PASSWORD, PASSWORD.upper())
    write({"out/db.yaml": edited})
    assert "[warning]" in render("d", "-o", "out", "--write-plaintext").err
    assert (tree("out")[".db.yaml.edited"], os.stat("out/.db.yaml.edited").st_mode & 0o777) == (edited, 0o600)


def test_a_rotated_secret_leaves_no_copy_and_the_same_record(render, monkeypatch, age_key):
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(age_key.path))
    records = set()
    for password in ("first", "the-second"):
        text = encrypt((SECRET % "a").replace("made-up", password), age_key, flags=SECRET_DATA_ONLY)
        write({"d/s.yaml": text, "d/krmkit.yaml": step("DecryptSops")})
        assert render("d", "-o", "out", "--write-plaintext", "--strict").status == 0
        records.add(tree("out")[RECORD])
    assert (list(tree("out")), len(records)) == ([RECORD, "s.yaml"], 1)


@pytest.mark.parametrize("flags", [[], ["--each-cluster"]])
def test_a_submodule_that_is_not_fetched_removes_nothing(render, refused, flags):
    write({"platform/claim.yaml": config_map("claim"), "repo/d/a.yaml": config_map("a"), "steps.yaml": cluster()})
    commit("platform")
    commit("repo")
    git("submodule", "add", "../platform", "d/platform", cwd="repo")
    assert render("repo/d", "-c", "steps.yaml", "-o", "repo/out", *flags).status == 0
    commit("repo")
    git("clone", "repo", "clone")
    argv = ["clone/d", "-c", "steps.yaml", "-o", "clone/out", *flags]
    for each in (argv, ["clone/d"], ["clone/d", "-o", "fresh"], ["clone/d/platform"]):
        assert "clone/d/platform: this submodule is not fetched" in refused(*each)
    assert render("clone/d", "--subfolders=skip").status == 0
    assert render(*argv, "--allow-empty").status == 0
    write({"clone/.sourceignore": "platform/"})
    assert render(*argv).status == 0


def test_a_sparse_checkout_removes_nothing(render, refused):
    write({"d/a.yaml": config_map("a"), "d/db/claim.yaml": config_map("claim")})
    render("d", "-o", "out")
    commit()
    git("sparse-checkout", "set", "--no-cone", "/*", "!/d/db/")
    assert "sparse checkout" in refused("d", "-o", "out")


@pytest.mark.parametrize("source", ["db/claim.yaml", "db/kustomization.yaml"])
def test_a_source_that_is_now_ignored_removes_nothing_unasked(render, refused, source):
    write({"a.yaml": config_map("a"), source: "resources: [claim.yaml]", "db/claim.yaml": config_map("claim")}, "d")
    assert render("d", "-o", "out").status == 0
    write({"d/.sourceignore": "db/\n"})
    assert "d/db/claim.yaml: this file is no longer read" in refused("d", "-o", "out")
    assert render("d", "-o", "out", "--allow-empty").status == 0
    assert list(tree("out")) == [RECORD, "a.yaml"]


def test_a_source_that_is_moved_into_an_ignored_folder_is_gone(render):
    write({"a.yaml": config_map("a"), "b.yaml": config_map("b"), ".sourceignore": "old/", "old/x": ""}, "d")
    render("d", "-o", "out")
    os.rename("d/b.yaml", "d/old/b.yaml")
    assert (render("d", "-o", "out").status, list(tree("out"))) == (0, [RECORD, "a.yaml"])


def test_an_emptied_input_that_shares_its_file_removes_nothing_unasked(render, refused):
    write({"a/x.yaml": config_map("a"), "b/x.yaml": config_map("b")})
    render("a", "b", "-o", "out")
    write({"b/x.yaml": ""})
    assert "b/x.yaml: this input holds no manifest" in refused("a", "b", "-o", "out")
    assert render("a", "b", "-o", "out", "--allow-empty").status == 0


@pytest.mark.parametrize("file", ["a.yaml", "b.yaml"])
def test_a_render_of_other_inputs_does_not_take_the_folder_over(render, refused, file):
    write({"first/a.yaml": config_map("a"), f"second/{file}": config_map("b")})
    render("first", "-o", "out")
    assert "rendered from first, which is not among the inputs" in refused("second", "-o", "out")
    assert "rendered from first" in refused("-", "-o", "out", stdin=config_map("b"))
    shutil.rmtree("first")
    assert (render("second", "-o", "out").status, list(tree("out"))) == (0, [RECORD, file])


def test_another_pipe_does_not_take_the_folder_over(render, refused):
    render("-", "-o", "out", stdin=config_map("a") + config_map("b") + config_map("c"))
    assert "may be of other inputs" in refused("-", "-o", "out", stdin=config_map("x"))
    assert render("-", "-o", "out", stdin=config_map("a")).status == 0


def test_a_copy_of_the_inputs_elsewhere_passes_the_check(render):
    write({"d/a.yaml": config_map("a"), "copy/a.yaml": config_map("a")})
    render("d", "-o", "out")
    assert render("copy", "-o", "out", "--check").status == 0


@pytest.mark.parametrize(
    "files",
    [
        {"base/kustomization.yaml": "resources: [db.yaml]", "prod/kustomization.yaml": "resources: [../base]"},
        {"prod/krmkit.yaml": step("DecryptSops", "{files: [../base/db.yaml]}")},
    ],
)
def test_what_a_build_or_a_step_reads_is_not_removed(render, refused, monkeypatch, files):
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", KEY_FILE)
    write({"download/db.yaml": ENCRYPTED})
    render("download", "-o", "base")
    write(files)
    assert "a build or a step reads this file" in refused("prod", "-o", "base", "--allow-empty", "--write-plaintext")


@pytest.mark.parametrize("flags", [[], ["--each-cluster"]])
def test_a_binding_that_no_record_lists_is_an_error(render, refused, flags):
    write({"d/krmkit.yaml": admins("alice, bob") + cluster()})
    render("d", "-o", "out", *flags)
    for record in Path("out").rglob(RECORD):
        record.unlink()
    write({"d/krmkit.yaml": admins("alice") + cluster()})
    assert "does not list its file" in refused("d", "-o", "out", *flags)
    next(Path("out").rglob("*bob*")).unlink()
    assert render("d", "-o", "out", *flags).status == 0


def test_the_bindings_of_a_removed_cluster_are_found_without_the_fleets_record(render, refused):
    write({"d/krmkit.yaml": admins("alice") + cluster() + cluster("c2")})
    render("d", "-o", "out/other")
    assert render("d", "-o", "out", "--each-cluster").status == 0
    Path("out", RECORD).unlink()
    write({"d/krmkit.yaml": admins("alice") + cluster()})
    said = refused("d", "-o", "out", "--each-cluster")
    assert ("out/c2/" in said, "out/other/" in said) == (True, False)


@pytest.mark.parametrize("output", [[], ["-o", "out"], ["-o", "next"]])
def test_the_binding_of_a_renamed_step_does_not_pass_through(render, refused, output):
    write({"old.yaml": admins("alice, bob"), "new.yaml": admins("alice", "renamed")})
    render("-c", "old.yaml", "-o", "out")
    assert "ExpandAdmins/access generated this binding and is not among" in refused("out", "-c", "new.yaml", *output)


def test_a_pipe_may_carry_the_bindings_of_another_render(render):
    write({"first.yaml": admins("alice"), "second.yaml": admins("alice", "second")})
    assert render("-", "-c", "second.yaml", "--strict", stdin=render("-c", "first.yaml").out).status == 0


def test_in_place_an_unlisted_binding_whose_step_is_gone_is_an_error(render, refused):
    write({"d/krmkit.yaml": admins("bob")})
    render("d", "-o", "d")
    Path("d", RECORD).unlink()
    write({"d/krmkit.yaml": step("DecryptSops")})
    assert "nothing would revoke it" in refused("d", "-o", "d")


@pytest.mark.parametrize(
    "config",
    [
        "{apiVersion: example.com/v1, kind: Own, metadata: {name: x, annotations: {config.kubernetes.io/function: a}}}",
        "{apiVersion: example.com/v1, kind: Own, metadata: {name: x, annotations: {config.k8s.io/function: a}}}",
        "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: x}, prefix: a-}",
    ],
)
def test_another_functions_config_among_the_steps_fails(refused, config):
    write({"d/a.yaml": config_map("a"), "d/krmkit.yaml": f"{CHECK}---\n{config}\n"})
    assert "/x: this is the config of another function" in refused("d")


@pytest.mark.parametrize("helm", ["false", "true"])
@pytest.mark.parametrize(("recurse", "names"), [("", None), ("yes", None), ("true", ["a", "b"]), ("false", ["a"])])
def test_the_argo_cd_plugin_reads_subfolders_as_it_is_told(tmp_path, helm, recurse, names):
    write({"a.yaml": config_map("a"), "sub/b.yaml": config_map("b"), "krmkit.yaml": CHECK}, tmp_path)
    generate = yaml.safe_load((REPOSITORY / "integrations/argo-cd/plugin.yaml").read_text())["spec"]["generate"]
    env = {"ARGOCD_APP_PROJECT_NAME": "p", "ARGOCD_ENV_RECURSE": recurse, "KRMKIT_ENABLE_HELM": helm}
    done = run(*generate["command"], *generate["args"], cwd=tmp_path, env=env, check=False)
    assert [item["metadata"]["name"] for item in yaml.safe_load_all(done.stdout)] == (names or [])
    assert (done.returncode, "RECURSE" in done.stderr) == ((0, False) if names else (1, True))

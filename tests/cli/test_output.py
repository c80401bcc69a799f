"""`render -o`."""

import fcntl
import json
import os
import stat
import subprocess
import zlib
from pathlib import Path

import pytest

from tests.cli.samples import ENCRYPTED, FLANNEL, KEY_FILE, PASSWORD, cluster, config_map, step, tree, write
from tests.rigs.tools import run

STEPS = step("InjectCIDRs") + cluster()
RECORD = ".krmkit-files"


def placed(path):
    return config_map("a", f"  annotations: {{config.kubernetes.io/path: '{path}'}}\n")


def test_items_go_to_the_paths_that_they_came_from_or_were_given(krmkit):
    write({"d/net/f.yaml": FLANNEL, "d/krmkit.yaml": STEPS})
    extra = placed("x/y.yaml") + config_map("b:c", "  namespace: ns\n")
    done = krmkit("render", "d", "-", "-o", "out", stdin=extra)
    assert (done.status, done.out) == (0, "")
    files = tree("out")
    assert list(files) == [RECORD, "net/f.yaml", "ns/configmap_b_c.yaml", "x/y.yaml"]
    assert files["net/f.yaml"] == FLANNEL.replace("10.244.0.0/16", "10.32.0.0/14")


@pytest.mark.parametrize("path", ["../escape.yaml", "a/../../escape.yaml", "/escape.yaml", ".git/config", "link/a"])
def test_nothing_is_written_outside_the_folder(krmkit, tmp_path, path):
    Path("out").mkdir()
    Path("out/link").symlink_to(tmp_path)
    done = krmkit(
        "render",
        "-",
        "-o",
        "out",
        stdin=config_map("fine") + placed(path.replace("/e", f"{tmp_path}/e", path[0] == "/")),
    )
    assert done.status == 1
    assert os.listdir() == ["out"]
    assert os.listdir("out") == ["link"]


def test_a_failed_step_writes_nothing(krmkit):
    write({"d/f.yaml": FLANNEL, "d/krmkit.yaml": STEPS + step("ExpandAdmins", "{administrators: ['*']}")})
    assert krmkit("render", "d", "-o", "out").status == 1
    assert not Path("out").exists()


def test_a_re_render_removes_its_own_stale_files_and_no_others(krmkit):
    write({"d/a.yaml": config_map("a"), "d/sub/b.yaml": config_map("b")})
    krmkit("render", "d", "-o", "d/out")
    write({"d/out/mine.yaml": "mine"})
    Path("d/sub/b.yaml").unlink()
    assert krmkit("render", "d", "-o", "d/out").status == 0
    assert sorted(os.listdir("d/out")) == [RECORD, "a.yaml", "mine.yaml"]


def test_a_tampered_record_reaches_nothing_outside(krmkit):
    write({"keep.yaml": "keep", "out/.git/HEAD": "keep", f"out/{RECORD}": "#\n../keep.yaml\n.git/HEAD\nup/keep.yaml\n"})
    Path("out/up").symlink_to("..")
    assert krmkit("render", "-", "-o", "out", stdin=config_map("a")).status == 0
    assert Path("keep.yaml").exists()
    assert Path("out/.git/HEAD").exists()


def test_files_rendered_in_place_stay_the_users(krmkit):
    write({"d/f.yaml": FLANNEL, "d/other.yaml": config_map("a"), "d/krmkit.yaml": STEPS})
    assert krmkit("render", "d", "-o", "d").status == 0
    assert krmkit("render", "d/f.yaml", "-c", "d/krmkit.yaml", "-o", "d").status == 0
    assert list(tree("d")) == [RECORD, "f.yaml", "krmkit.yaml", "other.yaml"]
    assert "10.32.0.0/14" in tree("d")["f.yaml"]


def test_in_place_never_loses_a_local_config_object(krmkit):
    write(
        {"d/a.yaml": config_map("a") + config_map("b", "  annotations: {config.kubernetes.io/local-config: 'true'}\n")}
    )
    before = tree("d")
    done = krmkit("render", "d", "-o", "d")
    assert "ConfigMap/b: writing a.yaml in place would lose this object" in done.err
    assert (done.status, tree("d")) == (1, before)


def test_plaintext_needs_a_flag_gets_mode_600_and_never_replaces_ciphertext(krmkit, monkeypatch):
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", KEY_FILE)
    write({"d/db.yaml": ENCRYPTED, "d/krmkit.yaml": step("DecryptSops")})
    assert "pass --write-plaintext" in krmkit("render", "d", "-o", "out").err
    assert not Path("out").exists()

    krmkit("render", "d/db.yaml", "-o", "out")
    Path("out/db.yaml").write_text("readable by all")
    assert krmkit("render", "d", "-o", "out", "--write-plaintext").status == 0
    assert PASSWORD in Path("out/db.yaml").read_text()
    assert stat.S_IMODE(os.stat("out/db.yaml").st_mode) == 0o600

    done = krmkit("render", "d", "-o", "d", "--write-plaintext")
    assert "plaintext would replace the encrypted file" in done.err
    assert (done.status, tree("d")["db.yaml"]) == (1, ENCRYPTED)


@pytest.fixture
def rendered_once(krmkit):
    """An output folder, and inputs that now differ from it; the last file is the large one."""
    write({"d/a.yaml": config_map("old"), "d/z.yaml": config_map("old-z")})
    krmkit("render", "d", "-o", "out")
    write({"d/a.yaml": config_map("new"), "d/z.yaml": config_map("z") + "# padding\n" * 9000})
    return tree("out")


def test_a_full_disk_changes_no_file(rendered_once):
    done = run("bash", "-c", "ulimit -f 8; exec krmkit render d -o out", check=False)
    assert done.returncode == 1
    assert "cannot write: File too large; no file was changed" in done.stderr
    assert tree("out") == rendered_once


KILLED_WHILE_STAGING = """
import os, sys
from krmkit.cli import main
real = os.open
def open_then_die(path, flags, *rest):
    descriptor = real(path, flags, *rest)
    if flags & os.O_CREAT and any(name.startswith(".krmkit-staged") for name in os.listdir("out") if name not in path):
        os.kill(os.getpid(), int(sys.argv[1]))
    return descriptor
os.open = open_then_die
main(["render", "d", "-o", "out"])
"""


@pytest.mark.parametrize(("signal", "status"), [(2, 130), (15, 143), (9, -9)])
def test_a_signal_while_writing_leaves_every_file_whole(krmkit, rendered_once, signal, status):
    done = run("python", "-c", KILLED_WHILE_STAGING, signal, check=False)
    assert done.returncode == status
    assert "Traceback" not in done.stderr
    # Nothing can tidy up after SIGKILL, so the next run does.
    assert {name: text for name, text in tree("out").items() if signal != 9 or "staged" not in name} == rendered_once
    krmkit("render", "d", "-o", "out")
    assert list(tree("out")) == [RECORD, "a.yaml", "z.yaml"]


@pytest.mark.parametrize("command", ["krmkit render d", "krmkit inject-cidrs --doc"])
def test_a_closed_pipe_ends_quietly(tmp_path, command):
    write({"d/z.yaml": FLANNEL + "# padding\n" * 90000, "d/krmkit.yaml": STEPS}, tmp_path)
    done = run("bash", "-c", f"{command} | true; echo ${{PIPESTATUS[0]}}", cwd=tmp_path)
    assert done.stdout == "141\n"
    assert all(line.startswith("[info]") for line in done.stderr.splitlines())


@pytest.mark.parametrize("given", [config_map("a"), placed("Makefile")])
def test_a_file_that_krmkit_did_not_write_is_never_replaced(krmkit, given):
    write({"out/configmap_a.yaml": ENCRYPTED, "out/Makefile": "all:"})
    before = tree("out")
    done = krmkit("render", "-", "-o", "out", stdin=given)
    assert (done.status, tree("out")) == (1, before)
    assert "krmkit did not write it" in done.err


def test_earlier_output_is_not_read_as_input(krmkit):
    write({"d/a.yaml": config_map("a")})
    krmkit("render", "d", "-o", "d/out")
    assert krmkit("render", "d").out == config_map("a")


def test_a_failed_command_before_the_pipe_prunes_nothing(krmkit, rendered_once):
    assert krmkit("render", "-", "-o", "out", stdin="").status == 1
    assert tree("out") == rendered_once


def test_in_place_a_binding_that_is_no_longer_rendered_goes(krmkit):
    grant = "{grants: [{clusterRole: %s, clusterWide: true, subjects: [a@example.com]}]}"
    for role in ("admin", "view"):
        write({"d/a.yaml": config_map("a"), "d/krmkit.yaml": step("ExpandAdmins", grant % role)})
        assert krmkit("render", "d", "-o", "d").status == 0
    (binding,) = [text for name, text in tree("d").items() if name.startswith("clusterrolebinding")]
    assert "name: view" in binding


def strip_notes(folder):
    """Make the records what 0.1 wrote."""
    for path in Path(folder).rglob(RECORD):
        names = [line for line in path.read_text().splitlines(keepends=True) if line[0] != "#"]
        path.write_text("# Format 1.\n" + "".join(names))


ADMINS = step("ExpandAdmins", "{administrators: [a@example.com]}")


@pytest.mark.parametrize("has_notes", [True, False])
def test_an_earlier_output_is_input_when_it_is_rendered_in_place(krmkit, has_notes):
    write({"admins.yaml": ADMINS, "other.yaml": step("DecryptSops")})
    krmkit("render", "-", "-c", "admins.yaml", "-o", "vendor", stdin=config_map("a") + config_map("b"))
    before = tree("vendor")
    if not has_notes:
        strip_notes("vendor")
    done = krmkit("render", "vendor", "-c", "other.yaml", "-o", "vendor")
    assert (done.status, tree("vendor"), len(before)) == (0, before, 4)
    assert ("input from now on" in done.err) is not has_notes


def test_in_place_an_object_added_to_a_generated_file_stays_there(krmkit):
    write({"d/a.yaml": config_map("a"), "d/krmkit.yaml": ADMINS})
    krmkit("render", "d", "-o", "d")
    (binding,) = Path("d").glob("clusterrolebinding*")
    binding.write_text(edited := binding.read_text() + config_map("mine"))
    assert krmkit("render", "d", "-o", "d", "--strict").status == 0
    assert binding.read_text() == edited
    write({"d/krmkit.yaml": step("DecryptSops")})
    assert krmkit("render", "d", "-o", "d").status == 0
    assert binding.read_text() == config_map("mine")


def test_in_place_a_revoked_binding_in_a_file_of_the_users_is_an_error(krmkit):
    write({"d/krmkit.yaml": ADMINS})
    write({"d/copied.yaml": krmkit("render", "d").out, "d/krmkit.yaml": step("ExpandAdmins", "{grants: []}")})
    assert "no longer generates this object, but the file is yours" in krmkit("render", "d", "-o", "d").err
    Path("d/copied.yaml").unlink()
    assert krmkit("render", "d", "-o", "d").status == 0


def test_an_edit_by_hand_is_kept_aside_but_new_line_endings_are_no_edit(krmkit, rendered_once):
    write({"out/a.yaml": config_map("hotfix"), "out/z.yaml": config_map("old-z").replace("\n", "\r\n")})
    write({"d/krmkit.yaml": step("DecryptSops")})
    before = tree("out")
    assert (krmkit("render", "d", "-o", "out", "--strict").status, tree("out")) == (1, before)
    assert krmkit("render", "d", "-o", "out").err.count("was edited by hand") == 1
    assert list(tree("out")) == [".a.yaml.edited", RECORD, "a.yaml", "z.yaml"]
    assert tree("out")[".a.yaml.edited"] == config_map("hotfix")


def test_a_record_with_a_merge_conflict_keeps_both_sides(krmkit, rendered_once):
    ours = f"b.yaml\n#\t{zlib.crc32(config_map('b').encode()):08x}\n"
    record = rendered_once[RECORD].replace("z.yaml\n", f"<<<<<<< HEAD\n{ours}=======\nz.yaml\n") + ">>>>>>> other\n"
    write({f"out/{RECORD}": record, "out/b.yaml": config_map("b")})
    assert krmkit("render", "d", "-o", "out").status == 0
    assert list(tree("out")) == [RECORD, "a.yaml", "z.yaml"]


@pytest.mark.parametrize(
    ("files", "path"),
    [
        ({"e/a.yaml": "# failed\n"}, "e/a.yaml"),
        ({"e/a.yaml": "", "e/z.yaml": config_map("z")}, "e"),
        ({"e/x": ""}, "e"),
    ],
)
def test_an_input_that_became_empty_removes_files_only_when_allowed(krmkit, rendered_once, files, path):
    write(files)
    assert "pass --allow-empty" in krmkit("render", path, "-o", "out").err
    assert tree("out") == rendered_once
    assert krmkit("render", path, "-o", "out", "--allow-empty").status == 0
    assert "a.yaml" not in tree("out")


def test_an_input_that_was_empty_before_holds_nothing_back(krmkit):
    write({"d/a.yaml": config_map("a"), "d/b.yaml": config_map("b"), "d/later.yaml": "# to do\n"})
    krmkit("render", "d", "-o", "out")
    Path("d/b.yaml").unlink()
    assert krmkit("render", "d", "-o", "out").status == 0
    assert list(tree("out")) == [RECORD, "a.yaml"]


def test_plaintext_that_the_release_had_staged_is_removed(krmkit, rendered_once):
    strip_notes("out")
    write({"out/ns/.krmkit-staged-4242-0a1b2c3d": PASSWORD})
    assert krmkit("render", "d", "-o", "out").status == 0
    assert PASSWORD not in str(tree("out"))


def test_a_second_render_waits_for_the_first(krmkit, rendered_once):
    first = os.open("out", os.O_RDONLY)
    fcntl.flock(first, fcntl.LOCK_EX)
    with subprocess.Popen(["krmkit", "render", "d", "-o", "out"], stderr=subprocess.PIPE, text=True) as second:
        assert any("waiting for another render" in line for line in second.stderr)
        assert tree("out") == rendered_once
        os.close(first)
    assert (second.returncode, tree("out")["a.yaml"]) == (0, config_map("new"))


def test_pipes_and_a_stdout_that_is_closed_or_full(rendered_once):
    script = """
    krmkit render <(cat d/a.yaml) -o piped >&-; echo $? $(ls piped)
    krmkit render d >&-; echo $?
    ulimit -f 8; PYTHONUNBUFFERED=1 krmkit render d > cut.yaml; echo $?
    """
    done = run("bash", "-c", script)
    assert done.stdout == "0 configmap_new.yaml\n1\n1\n"
    assert "stdout is closed" in done.stderr
    assert "the output is incomplete" in done.stderr


@pytest.mark.parametrize("text", ["{a: no, b: 0755, c: 1.10, d: 'no'}", "\n  a: no\n  b: 0755\n  c: 1.10\n  d: 'no'"])
def test_a_json_file_holds_what_kubectl_reads_in_the_yaml(krmkit, text):
    assert krmkit("render", "-", "-o", "out", stdin=f"{placed('a.json')}spec: {text}\n").status == 0
    assert json.loads(tree("out")["a.json"], parse_float=str)["spec"] == {"a": False, "b": 493, "c": "1.10", "d": "no"}


def test_a_record_that_is_only_untidy_is_written_again(krmkit):
    write({"d/a.yaml": config_map("a")})
    krmkit("render", "d", "-o", "out")
    tidy = tree("out")
    write({f"out/{RECORD}": tidy[RECORD] + "=======\n"})
    assert (krmkit("render", "d", "-o", "out").status, tree("out")) == (0, tidy)

"""`render -o --check`, `--strict`, and the diff that both show."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from krmkit.report.line_diff import hunks
from tests.cli.samples import FLANNEL, cluster, config_map, step, tree, write
from tests.cli.test_output import strip_notes
from tests.rigs.sops import encrypt

CHECK = ["render", "d", "-o", "out", "--check"]


def test_check_shows_only_what_would_change_and_writes_nothing(krmkit):
    write({"d/f.yaml": FLANNEL, "d/a.yaml": config_map("a"), "d/krmkit.yaml": step("InjectCIDRs") + cluster()})
    assert (krmkit(*CHECK).status, Path("out").exists()) == (1, False)
    krmkit(*CHECK[:-1])
    assert (krmkit(*CHECK).status, krmkit(*CHECK).out) == (0, "")

    write({"d/krmkit.yaml": step("InjectCIDRs") + cluster(pods="10.64.0.0/14")})
    Path("d/a.yaml").unlink()
    before, done = tree("out"), krmkit(*CHECK)
    assert (done.status, tree("out")) == (1, before)
    assert [line for line in done.out.splitlines() if line[0] in "+-"] == [
        "--- out/a.yaml",
        "+++ /dev/null",
        *(f"-{line}" for line in config_map("a").splitlines()),
        "--- out/f.yaml",
        "+++ out/f.yaml",
        '-      "Network": "10.32.0.0/14",',
        '+      "Network": "10.64.0.0/14",',
    ]


def test_a_record_without_notes_is_up_to_date_but_a_missing_one_is_not(krmkit):
    write({"d/a.yaml": config_map("a")})
    krmkit(*CHECK[:-1])
    strip_notes("out")
    before = tree("out")
    assert (krmkit(*CHECK).status, krmkit(*CHECK[:-1]).status, tree("out")) == (0, 0, before)
    Path("out/.krmkit-files").unlink()
    assert krmkit(*CHECK).status == 1


@pytest.mark.parametrize("has_notes", [True, False])
@pytest.mark.parametrize("change", ["value", "gone", "stays encrypted", "broken"])
def test_check_masks_what_an_earlier_render_decrypted(krmkit, monkeypatch, age_key, change, has_notes):
    def source(word):
        plain = config_map("a") + f"data:\n  # hunter1\n  same: hunter2\n  url: {word}\n"
        return {"d/a.yaml": encrypt(plain, age_key, flags=["--encrypted-regex", "^data$"])}

    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(age_key.path))
    write({**source("hunter3"), "d/b.yaml": config_map("b"), "d/krmkit.yaml": step("DecryptSops")})
    krmkit(*CHECK[:-1], "--write-plaintext")
    if not has_notes:
        strip_notes("out")
    if change == "value":
        write(source("hunter4"))
    elif change == "broken":
        write({"out/a.yaml": tree("out")["a.yaml"] + "  x: 'hunter5\n"})
    else:
        Path("d/a.yaml" if change == "gone" else "d/krmkit.yaml").unlink()
    done = krmkit(*CHECK)
    assert (done.status, "--- out/a.yaml" in done.out) == (1, True)
    assert "hunter" not in done.out + done.err
    assert ("+  url: (hidden, new)" in done.out) == (change == "value")


def test_strict_fails_on_a_warning_before_anything_is_written(krmkit):
    write({"d/a.yaml": config_map("a"), "d/b.yaml": config_map("a"), "d/krmkit.yaml": step("DecryptSops")})
    assert (krmkit("render", "d", "--strict").status, krmkit("render", "d", "--strict").out) == (1, "")
    assert (krmkit("render", "d", "-o", "out", "--strict").status, Path("out").exists()) == (1, False)
    Path("d/b.yaml").unlink()
    assert krmkit("render", "d", "-o", "out", "--strict").status == 0


lines = st.lists(st.sampled_from("abcde"), max_size=12).map(lambda run: run * 9)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(lines, lines, lines)
def test_a_diff_turns_the_old_lines_into_the_new(common, removed, added):
    old, new = [*removed, *common, "x"], ["y", *common, *added]
    made, position = [], 0
    for line in hunks(old, new):
        if header := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(header[1]) - (not header[2])
            made, position = made + old[position:start], start
            continue
        if line[0] != "+":
            assert old[position] == line[1:]
            position += 1
        made += [line[1:]] if line[0] != "-" else []
    assert made + old[position:] == new


def test_a_diff_of_repeated_lines_holds_only_the_changed_ones():
    old, new = ([line for n in range(300) for line in (f"name: {n}", "port: 1", word)] for word in ("old", "new"))
    assert {line for line in hunks(old, new) if line[0] in "+-"} == {"-old", "+new"}

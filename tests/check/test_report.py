"""What lets a team switch `check` on and keep it on: ids, one entry for a cause, excuses, and --since."""

import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from krmkit.report import check_formats
from krmkit.rules.registry import TOPICS, rule_ids
from tests.check.harness import PODS, application, bootstrap, check, commit, config_map, definition, flannel, git, unit
from tests.cli.samples import tree, write

CLEAR = "secrets/clear-value"


def secret(name="db", comment="", above=""):
    head = f"---\napiVersion: v1\nkind: Secret\nmetadata: {{name: {name}, namespace: default}}\nstringData:\n"
    return f"{head}{above}  password: Zq7vR2mK9xTb4LwP{comment}\n"


def config(spec):
    return {"krmkit.yaml": f"apiVersion: krmkit.dev/v1\nkind: Repository\nmetadata: {{name: home}}\nspec: {spec}\n"}


def prod(**files):
    return bootstrap() | {f"clusters/prod/{name}.yaml": text for name, text in files.items()}


def rules(done):
    return [rule for rule, _, _ in done.found]


def test_explain_lists_every_rule_prints_a_page_and_offers_the_nearest_id(krmkit):
    assert [line.split()[0] for line in krmkit("explain").out.splitlines()] == [
        id for topic in TOPICS for id in rule_ids(topic)
    ]
    assert "so its manager applies none of it" in krmkit("explain", "build/failed").out
    for arguments in (["explain", "clear-value"], ["check", "--ignore", "secret/clear-valu"]):
        done = krmkit(*arguments)
        assert done.status == 2 and f"did you mean {CLEAR}?" in done.err


def test_one_cause_is_one_entry_that_names_its_clusters(krmkit):
    files = bootstrap("prod") | bootstrap("lab") | {"base/kustomization.yaml": "resources: [gone.yaml]\n"}
    for name in "abc":
        files[f"{name}/kustomization.yaml"] = "resources: [../base]\n"
        files |= {f"clusters/{cluster}/{name}.yaml": unit(name, name) for cluster in ("prod", "lab")}
    assert len(check(krmkit, files).errors) == 6
    text = krmkit("check", "repo").out
    place = "base/kustomization.yaml:1: Kustomization/flux-system/a does not build"
    assert (text.count("gone.yaml does not exist"), text.count("advice:"), place in text) == (1, 1, True)
    assert "and 2 more (in lab, prod)" in text and "1 error, 0 warnings" in text
    assert len(json.loads(krmkit("check", "repo", "--format", "sarif").out)["runs"][0]["results"]) == 1


def test_a_source_line_shows_no_more_than_its_message(krmkit):
    values = "  values: {podCidr: 10.244.0.0/16, other: Zq7vR2mK9xTb4LwP} # nor this\n"
    write(prod(cni=flannel("") + values, db=secret()) | {"kubeadm.yaml": definition()}, "repo")
    text = krmkit("check", "repo").out
    assert "11 | values: {podCidr: 10.244.0.0/16, …\n" in text and "Zq7" not in text


def test_the_report_is_coloured_on_a_terminal_only(krmkit):
    write(prod(db=secret()), "repo")
    ours, theirs = pty.openpty()
    subprocess.run(["krmkit", "check", "repo"], stdout=theirs, check=False, env=os.environ | {"NO_COLOR": ""})
    assert b"\x1b[1;31merror[secrets/clear-value]" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert "\x1b" not in krmkit("check", "repo").out


@pytest.mark.parametrize(
    ("first", "more"),
    [
        (secret(comment=f"  # krmkit: ignore {CLEAR}"), {}),
        (secret(comment="  # krmkit: ignore secrets a sample").replace("\n", "\r\n"), {}),
        (secret(above=f"  # krmkit: ignore {CLEAR}\n"), {}),
        (secret(), config("{ignore: [{rule: secrets, paths: ['**/a.yaml'], reason: a sample}]}")),
    ],
    ids=["on the line", "a topic and a reason", "above", "config"],
)
def test_an_excuse_takes_only_its_finding_and_is_counted(krmkit, first, more):
    done = check(krmkit, prod(a=first, b=secret("other")) | more)
    assert (done.found, done.excused) == ([(CLEAR, "clusters/prod/b.yaml", 6)], 1)


def test_a_comment_after_a_value_does_not_excuse_the_next_line(krmkit):
    done = check(krmkit, prod(a=secret(above=f"  note: '' # krmkit: ignore {CLEAR}\n")))
    assert [(rule, line) for rule, _, line in done.found] == [(CLEAR, 7), ("coverage/unused-excuse", 6)]


def test_the_flag_excuses_a_rule_or_a_topic_and_warns_if_it_matches_nothing(krmkit):
    done = check(krmkit, prod(a=secret()), "--ignore", "secrets", "--ignore", CLEAR, "--ignore", "build/failed")
    assert (done.status, rules(done), done.excused) == (0, ["coverage/unused-excuse"], 1)
    assert "build/failed" in done.said


def test_fix_leaves_an_excused_value_alone(krmkit):
    excused = flannel().replace("/16", "/16 # krmkit: ignore networks")
    done = check(
        krmkit,
        prod(a=excused, b=flannel().replace("name: flannel", "name: b")) | {"kubeadm.yaml": definition()},
        "--fix",
    )
    assert done.changed == {"clusters/prod/b.yaml": [f"podCidr: {PODS}"]}


def test_an_excluded_folder_is_no_entry_and_is_not_searched_but_is_still_built(krmkit):
    old = {f"archive/{path}": text for path, text in bootstrap("old").items()} | {"archive/db.yaml": secret()}
    files = prod(app=unit("app", "archive/live")) | old | {"archive/live/db.yaml": secret("live")}
    done = check(krmkit, files | config("{exclude: [archive/**]}"))
    assert done.found == [(CLEAR, "archive/live/db.yaml", 6)]
    assert [cluster["name"] for cluster in done.covered["clusters"]] == ["prod"]


def test_a_repository_of_which_no_app_is_reached_gets_a_warning(krmkit):
    files = {
        "argo/root.yaml": application("root", path="argo"),
        "argo/a.yaml": application("a", repoURL="https://charts.example.com", chart="a"),
    }
    assert check(krmkit, files).found == [("coverage/unreached-app", "argo/a.yaml", 2)]


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_comment_excuses_its_line_whatever_ends_the_lines(krmkit, end):
    done = check(krmkit, prod(a=secret(above="  # krmkit: ignore secrets\n").replace("\n", end)))
    assert (done.found, done.excused) == ([], 1)


TOKEN = "  apiToken: Hn4cW8sJ3fYd6QeB"


def test_a_comment_on_one_key_of_a_secret_does_not_excuse_another(krmkit):
    comment = " # krmkit: ignore secrets"
    for above, below, line in ((comment, "", 7), ("", comment, 6)):
        done = check(krmkit, prod(a=secret(above=f"{TOKEN}{above}\n", comment=below)))
        assert (done.found, done.excused) == ([(CLEAR, "clusters/prod/a.yaml", line)], 1)
    assert check(krmkit, prod(a=secret(above=f"{TOKEN}{comment}\n", comment=comment))).found == []


def test_since_fails_on_a_new_key_of_a_secret_that_was_in_the_clear(krmkit):
    old = secret().replace("  password:", "  apiKey:")
    commit(prod(a=old))
    done = check(krmkit, prod(a=f"{old}{TOKEN}\n"), "--since", "HEAD")
    assert (done.status, done.found, done.old) == (1, [(CLEAR, "clusters/prod/a.yaml", 7)], 1)
    commit({})
    assert check(krmkit, prod(a=old.replace("apiKey", "# apiKey") + TOKEN), "--since", "HEAD").found == []


def test_since_knows_a_finding_that_moved_and_fails_only_on_a_new_one(krmkit):
    files = prod(a=secret(), app=unit("app", "app")) | {"app/kustomization.yaml": "resources:\n- gone.yaml\n"}
    commit(files | {"notes/x.sops.yaml": "token: made-up\n"})
    git("mv", "clusters/prod/a.yaml", "clusters/prod/renamed.yaml")
    git("mv", "notes", "elsewhere")
    git("mv", "app", "shop")
    moved = prod(renamed=config_map("first") + secret(), app=unit("app", "shop"))
    done = check(
        krmkit, moved | {"shop/kustomization.yaml": "# moved\nresources:\n- gone.yaml\n"}, "--since", "HEAD", "--strict"
    )
    assert (done.status, done.found, done.old) == (0, [], 3)
    done = check(krmkit, prod(b=secret("new")) | {"notes/y.sops.yaml": "other: value\n"}, "--since", "HEAD")
    assert (done.status, sorted(file for _, file, _ in done.found)) == (
        1,
        ["clusters/prod/b.yaml", "notes/y.sops.yaml"],
    )


def test_since_knows_a_generated_object_whose_hash_changed(krmkit):
    def generated(value):
        literals = f"[DB_PASSWORD=Zq7vR2mK9xTb4LwP, x={value}]"
        return {"app/kustomization.yaml": f"configMapGenerator: [{{name: web, literals: {literals}}}]\n"}

    commit(prod(app=unit("app", "app")) | generated("a"))
    done = check(krmkit, generated("b"), "--since", "HEAD")
    assert (done.status, done.found, done.old) == (0, [], 1)


@pytest.mark.parametrize("names", [["API_TOKEN"], ["API_TOKEN", "DB_PASSWORD"]], ids=["in its place", "above it"])
def test_since_tells_a_new_list_entry_from_an_old_one_by_its_name(krmkit, names):
    def pod(*names):
        env = "".join(f"    - {{name: {name}, value: Zq7vR2mK9xTb4LwP}}\n" for name in names)
        return prod(
            a=f"apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec:\n  containers:\n  - name: a\n    env:\n{env}"
        )

    commit(pod("DB_PASSWORD"))
    assert check(krmkit, pod(*names), "--since", "HEAD").found == [
        ("secrets/clear-credential", "clusters/prod/a.yaml", 8)
    ]


def test_since_counts_old_warnings_of_coverage_and_reports_an_excuse_that_has_become_unused(krmkit):
    unreached = {f"misc/{number}.yaml": config_map("a") for number in range(6)}
    commit(prod(a=secret()) | unreached | config("{ignore: [{rule: wiring}, {rule: secrets}]}"))
    done = check(krmkit, prod(b=config_map("b")), "--since", "HEAD", "--strict")
    assert (done.status, done.found, done.old) == (0, [], 2)
    done = check(krmkit, prod(a=config_map("a")), "--since", "HEAD")
    assert rules(done) == ["coverage/unused-excuse"] and "the excuse of secrets" in done.said


def test_since_fails_on_a_sample_that_is_now_deployed(krmkit):
    commit(prod(a=config_map("a")) | {"app/db.yaml": secret()})
    assert check(krmkit, prod(app=unit("app", "app")), "--since", "HEAD").status == 1


def test_since_follows_a_renamed_cluster_in_a_subfolder(krmkit):
    commit({f"infra/{path}": text for path, text in prod(a=secret()).items()})
    shutil.rmtree("repo/infra/clusters")
    write(bootstrap("live") | {"clusters/live/a.yaml": secret()}, "repo/infra")
    done = krmkit("check", "repo/infra", "--since", "HEAD")
    assert done.status == 0 and "1 already in HEAD" in done.out


@pytest.mark.parametrize(
    "change",
    [
        prod(b=secret("new", " # krmkit: ignore secrets")),
        prod(b=secret("new").replace("default}", "default, annotations: {krmkit.dev/check-sops: skip}}")),
        config("{ignore: [{rule: secrets}, {rule: coverage}]}"),
        config("{exclude: [clusters/prod/a.yaml]}"),
        config("{clusters: [{name: lab, entry: clusters/lab}]}") | bootstrap("lab"),
        {"krmkit.yaml": "{apiVersion: krmkit.dev/v1, kind: CheckSops, spec: {ignore: ['*']}}\n"},
    ],
)
def test_since_warns_of_each_kind_of_new_excuse(krmkit, change):
    commit(prod(a=secret(comment=" # krmkit: ignore secrets")))
    assert check(krmkit, {}, "--since", "HEAD", "--strict").status == 0
    assert "coverage/new-excuse" in rules(check(krmkit, change, "--since", "HEAD"))


def test_since_says_how_to_fetch_what_a_shallow_clone_lacks(krmkit):
    commit(prod(a=secret()))
    commit(prod(b=config_map("b")))
    git("clone", "-q", "--depth=1", Path("repo").resolve().as_uri(), "../shallow")
    before = tree("shallow")
    done = krmkit("check", "shallow", "--since", "HEAD~1")
    assert done.status == 1 and "git fetch --unshallow" in done.out and tree("shallow") == before


def test_sarif_has_help_keeps_its_fingerprints_and_says_what_it_left_out(krmkit, monkeypatch):
    def sarif(text):
        write(prod(a=text), "repo")
        return json.loads(krmkit("check", "repo", "--format", "sarif").out)["runs"][0]

    first, moved = sarif(secret() + secret("b")), sarif(config_map("c") + secret() + secret("b"))
    prints = [[result["partialFingerprints"] for result in run["results"]] for run in (first, moved)]
    assert prints[0] == prints[1] and prints[0][0] != prints[0][1]
    (rule,) = first["tool"]["driver"]["rules"]
    assert rule["id"] == CLEAR and rule["help"]["text"] in krmkit("explain", CLEAR).out
    monkeypatch.setattr(check_formats, "_MOST_RESULTS", 1)
    cut = sarif(secret() + secret("b"))
    assert len(cut["results"]) == 1 and "1 finding" in str(cut["invocations"])

"""A folder or package that a release wrote is taken over, and pruned, by the very first render."""

from pathlib import Path

import pytest

from tests.compat.stored import KEY, drop_lines, manifests, names_and_marks
from tests.harness import files
from tests.rigs.tools import kpt_render, run

ADMINS = "admins-cluster-admin-3b2a092e8d"
VIEWERS = "admins-view-140b0eced0"
MINE = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: mine}\n"


def render(case, *flags, into="out", check=True):
    flags += ("--each-cluster",) if case.startswith("fleet") else ()
    flags += ("--write-plaintext",) if case == "secrets" else ()
    return run("krmkit", "render", "in", "-o", into, *flags, env={"SOPS_AGE_KEY_FILE": KEY}, check=check)


def text_of(folder):
    return "".join(manifests(folder).values())


def assert_keeps_names_and_marks(folder, stored):
    found = names_and_marks(folder)
    assert [entry for entry in names_and_marks(stored) if found.count(entry) != 1] == []


@pytest.mark.parametrize("case", ["plain", "flux", "argo", "crs", "caaph", "trust", "secrets", "fleet", "fleet-flux"])
def test_a_folder_is_taken_over_with_the_same_names_and_marks(enter, release, case):
    enter(case)
    # A file that is the same as its new content would pass without the record.
    for name, text in manifests("out").items():
        Path("out", name).write_text(text + "\n")
    render(case)
    assert_keeps_names_and_marks("out", release / f"{case}/out")
    render(case, into="fresh")
    assert manifests("out") == manifests("fresh")


@pytest.mark.parametrize("case", ["plain", "flux", "argo", "crs", "fleet", "fleet-flux"])
def test_what_is_no_longer_rendered_is_pruned_and_the_users_file_stays(enter, case):
    enter(case)
    mine = Path("out/c1/mine.yaml" if case.startswith("fleet") else "out/mine.yaml")
    mine.write_text(MINE)
    Path("in/dns.yaml").unlink()
    drop_lines("in/krmkit.yaml", "grants:", "auditors", "addon: dns")
    config = Path("in/krmkit.yaml")
    # With no addon left to edit, the first step goes too.
    config.write_text("---" + config.read_text().split("---", 2)[2])
    render(case)
    assert mine.read_text() == MINE
    assert ADMINS in text_of("out")
    # A ClusterResourceSet cannot delete the binding, so it empties it.
    emptied = [VIEWERS] if case == "crs" else []
    assert [name for name in (VIEWERS, "kube-dns", "c1-dns") if name in text_of("out")] == emptied
    assert "auditors" not in text_of("out")


@pytest.mark.parametrize("case", ["fleet", "fleet-flux"])
def test_a_removed_cluster_loses_its_files(enter, release, case):
    enter(case)
    Path("in/c2.yaml").unlink()
    Path("out/c2/mine.yaml").write_text(MINE)
    assert "would go on granting" in render(case, check=False).stderr
    render(case, "--allow-moves")
    assert manifests("out/c2") == {"mine.yaml": MINE}
    assert_keeps_names_and_marks("out/c1", release / f"{case}/out/c1")


def test_a_shard_takes_over_its_own_clusters_and_leaves_the_others(enter, release):
    enter("fleet")
    drop_lines("in/krmkit.yaml", "grants:", "auditors")
    render("fleet", "--shard", "2/2")
    assert manifests("out/c1") == manifests(release / "fleet/out/c1")
    assert VIEWERS not in text_of("out/c2")
    render("fleet", "--shard", "1/2")
    assert VIEWERS not in text_of("out")
    assert ADMINS in text_of("out/c1")


def test_what_clusters_share_never_leaves_their_folders_unasked(enter, release):
    """A manager would prune the Namespace, and the clusters in it."""
    folder = enter("fleet-shared")
    before = files(folder)
    done = render("fleet-shared", check=False)
    if done.returncode == 0:
        assert_keeps_names_and_marks("out", release / "fleet-shared/out")
    else:
        assert (done.returncode, files(folder)) == (1, before)
        assert "namespace" in done.stderr.lower()


def test_a_folder_rendered_in_place_is_taken_over(enter, release):
    enter("in-place")
    run("krmkit", "render", ".", "-o", ".")
    assert_keeps_names_and_marks(".", release / "in-place")


def test_a_folder_rendered_in_place_loses_only_what_was_generated(enter):
    enter("in-place")
    drop_lines("krmkit.yaml", "grants:", "auditors")
    run("krmkit", "render", ".", "-o", ".")
    assert sorted(manifests(".")) == ["c1.yaml", f"clusterrolebinding_{ADMINS}.yaml", "dns.yaml", "krmkit.yaml"]


def test_a_kpt_package_is_taken_over_and_settles(enter, release):
    package = enter("kpt")
    kpt_render(package)
    assert_keeps_names_and_marks(package, release / "kpt")
    first = manifests(package)
    kpt_render(package)
    assert manifests(package) == first


def test_a_kpt_package_is_pruned(enter):
    package = enter("kpt")
    drop_lines("admins.yaml", "grants:", "auditors")
    drop_lines("plan.yaml", "name: metrics")
    kpt_render(package)
    assert [name for name in (VIEWERS, "c1-metrics") if name in text_of(package)] == []
    assert ADMINS in text_of(package / "addons/access")
    assert "10.132.0.10" in manifests(package)["dns.yaml"]

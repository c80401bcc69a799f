"""`render --each-cluster`."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.samples import FLANNEL, cluster, config_map, step, tree, write
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt

RANGES = {"a": "10.1.0.0/16", "b": "10.2.0.0/16", "c": "10.3.0.0/16"}
FLEET = ["render", "d", "--each-cluster", "-o", "out"]


def fleet(ranges=RANGES, more=""):
    clusters = "".join(cluster(name, pods) for name, pods in ranges.items())
    write({"d/f.yaml": FLANNEL, "d/krmkit.yaml": step("InjectCIDRs") + clusters + more})


def test_one_clusters_ranges_administrators_and_secrets_reach_no_other(krmkit, monkeypatch, age_key):
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(age_key.path))
    more = step("DecryptSops", "{files: ['../secrets/{cluster}.yaml']}")
    for name in RANGES:
        more += step(
            "ExpandAdmins", f"{{administrators: [admin-{name}@x.io]}}", labels=f"{{krmkit.dev/cluster: {name}}}"
        )
        secret = config_map("db").replace("ConfigMap", "Secret") + f"stringData: {{p: secret-{name}}}\n"
        write({f"secrets/{name}.yaml": encrypt(secret, age_key, flags=SECRET_DATA_ONLY)})
        write({f"d/{name}.yaml": config_map(f"own-{name}", f"  labels: {{cluster.x-k8s.io/cluster-name: {name}}}\n")})
    fleet(more=more)
    assert krmkit(*FLEET, "--write-plaintext").status == 0
    for folder in RANGES:
        text = "".join(tree(f"out/{folder}").values())
        for name, pods in RANGES.items():
            facts = [pods, f"admin-{name}@x.io", f"secret-{name}", f"own-{name}"]
            assert [fact in text for fact in facts] == [name == folder] * 4


def test_a_definition_among_the_manifests_goes_to_its_own_folder(krmkit):
    write({"d/f.yaml": FLANNEL, "d/all.yaml": cluster("a") + cluster("b"), "d/krmkit.yaml": step("InjectCIDRs")})
    assert krmkit(*FLEET).status == 0
    assert tree("out")["b/all.yaml"] == cluster("b")


def test_every_failing_cluster_is_reported_and_nothing_is_written(krmkit):
    fleet({"a": "10.1.0.0/16", "b": "10.2.0.5/16", "c": "10.128.0.0/16"})
    done = krmkit(*FLEET)
    assert done.status == 1
    assert "b: [error] Cluster/b spec.clusterNetwork.pods.cidrBlocks[0]" in done.err
    assert done.err.endswith("[error] 2 of 3 clusters failed, so no file was written: b, c\n")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (cluster("A"), "it would share the folder A with Cluster/a"),
        (cluster("a").replace("spec:", "  namespace: other\nspec:"), "it would share the folder a"),
        (cluster("../up"), "the name '../up' cannot name a folder"),
        (config_map("x", "  labels: {krmkit.dev/cluster: typo}\n"), "the cluster 'typo', which is not defined"),
        (step("InjectCIDRs", labels="{krmkit.dev/cluster: a, cluster.x-k8s.io/cluster-name: b}"), "both a and b"),
    ],
)
def test_an_unclear_fleet_is_refused(krmkit, more, message):
    fleet(more=more)
    done = krmkit(*FLEET)
    assert done.status == 1
    assert message in done.err


def test_shards_add_up_to_the_whole(krmkit):
    fleet()
    krmkit(*FLEET[:-1], "whole")
    krmkit(*FLEET, "--shard", "1/2")
    assert sorted(os.listdir("out")) == [".krmkit-files", "a", "c"]
    krmkit(*FLEET, "--shard", "2/2")
    assert tree("out") == tree("whole")


def test_a_cluster_that_left_the_fleet_loses_only_the_files_that_were_rendered(krmkit):
    fleet()
    krmkit(*FLEET)
    write({"out/c/notes.txt": "mine"})
    fleet({"a": RANGES["a"]})
    assert krmkit(*FLEET).status == 0
    assert list(tree("out")) == [".krmkit-files", "a/.krmkit-files", "a/f.yaml", "c/notes.txt"]
    assert not Path("out/b").exists()


def test_progress_shows_only_on_a_terminal(krmkit):
    fleet()
    assert "2/3" not in krmkit(*FLEET).err
    ours, theirs = pty.openpty()
    subprocess.run(["krmkit", *FLEET], stderr=theirs, check=True)
    assert b"2/3 b" in os.read(ours, 9999)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("bad", [{}, {"c3": "10.2.0.5/16"}])
def test_jobs_change_neither_the_output_nor_the_messages(krmkit, bad):
    fleet({f"c{number}": f"10.{number}.0.0/16" for number in range(7)} | bad)
    one, three = (krmkit(*FLEET[:-1], f"out{jobs}", "--diff", "--jobs", jobs) for jobs in (1, 3))
    assert (one, tree("out1")) == (three, tree("out3"))
    assert (one.status, len(tree("out1")), "c6: [info]" in one.err) == ((1, 0, True) if bad else (0, 15, True))


WORKERS = """
import os, sys, time
from krmkit.steps.engine.workers import map_in_order
def work(number):
    if number:
        os.write(1, b"%d\\n" % os.getpid())
        time.sleep(600)
with map_in_order(work, range(3), 2) as results:
    list(results)
"""


@pytest.mark.parametrize(
    ("is_worker", "number"), [(False, signal.SIGKILL), (False, signal.SIGINT), (True, signal.SIGKILL)]
)
def test_no_worker_outlives_the_command(is_worker, number):
    def interruptible():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WORKERS], preexec_fn=interruptible, **pipes) as command:
        workers = [int(command.stdout.readline()) for _ in range(2)]
        os.kill(workers[0] if is_worker else command.pid, number)
        # The pipes close only when the last process that has them is gone.
        _, said = command.communicate(timeout=60)
    assert (b"lower --jobs" in said) == is_worker

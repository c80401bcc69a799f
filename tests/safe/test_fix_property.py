"""In generated repositories with faults and unreadable parts, `--fix` writes the stated range or nothing."""

import random
import re

from tests.check.harness import bootstrap, check, config_map, flannel, unit
from tests.cli.conftest import krmkit  # noqa: F401

WRONG = "10.99.0.0/16"


def patch(pods):
    return f"cluster:\n  network:\n    podSubnets: ['{pods}']\n"


def talos(name, more):
    return {f"talos/{name}/talconfig.yaml": f"clusterName: {name}\ntalosVersion: v1.9.0\n{more}\n"}


def patched(name, file, text):
    return talos(name, f"patches: ['@{file}']") | ({f"talos/{name}/{file}": text} if text else {})


def k3s(name, text, drop_in=None):
    more = {f"clusters/{name}/k3s/config.yaml.d/50.yaml": drop_in} if drop_in else {}
    return {f"clusters/{name}/k3s/config.yaml": text, ".sourceignore": "k3s/\n"} | more


# Each gives the files that define a cluster. Only the first three state its pod range readably.
STATED = [
    lambda name, pods: talos(name, f"clusterPodNets: [{pods}]"),
    lambda name, pods: patched(name, "net.yaml", patch(pods)),
    lambda name, pods: k3s(name, f"cluster-cidr: {pods}\n"),
]
UNSTATED = [
    lambda name, pods: {},
    lambda name, pods: talos(name, "endpoint: https://192.0.2.1:6443"),
    lambda name, pods: talos(name, f"clusterPodNets: [{pods}"),
    lambda name, pods: talos(name, "clusterPodNets: ['${PODS}']"),
    lambda name, pods: patched(name, "gone.yaml", None),
    lambda name, pods: patched(name, "net.yaml", patch("{{ .Pods }}")),
    lambda name, pods: k3s(name, "service-cidr: 10.43.0.0/16\n"),
    lambda name, pods: k3s(name, "cluster-cidr: 10.7.0.0/16\n", "cluster-cidr: {{ pods }}\n"),
    lambda name, pods: {"docs/examples/config.yaml": "cluster-cidr: 10.8.0.0/16\n"},
]


def generate(rng):
    """Return the files, and for each file with a wrong range the ranges that its clusters state, or None."""
    files, wanted = {}, {}
    for number, name in enumerate(["home", "edge"][: rng.randint(1, 2)]):
        pods = f"10.{50 + number}.0.0/16"
        define = rng.choice(rng.choice([STATED, UNSTATED]))
        files |= define(name, pods) | (bootstrap(name) if number == 0 or rng.random() < 0.6 else {})
        folder, spec = rng.choice(["shared", f"apps/{name}", f"apps/{name}"]), {}
        holder = f"{folder}/cni.yaml"
        files[holder] = flannel(WRONG)
        if folder != "shared" and rng.random() < 0.4:
            files[holder], holder = flannel("${PODS}"), f"clusters/{name}/settings.yaml"
            files[holder] = config_map("settings", PODS=WRONG)
            spec = {"postBuild": {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}}
        files[f"clusters/{name}/cni.yaml"] = unit("cni", f"./{folder}", **spec)
        if rng.random() < 0.15:
            files[f"{folder}/broken.yaml"] = "kind: [\n"
        wanted.setdefault(holder, set()).add(pods if define in STATED else None)
    return files, wanted


def test_fix_writes_the_stated_range_or_nothing(krmkit, tmp_path, monkeypatch):  # noqa: F811
    written = spared = 0
    for seed in range(40):
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(folder)
        files, wanted = generate(random.Random(seed))
        changed = check(krmkit, files, "--fix").changed
        for file, lines in changed.items():
            assert {re.split(": ", line)[1] for line in lines} == wanted.get(file), f"seed {seed}"
        written, spared = written + len(changed), spared + len(wanted.keys() - changed.keys())
    assert min(written, spared) >= 8

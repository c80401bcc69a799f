"""Small repositories, and `krmkit check` on them in this process."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import yaml

from tests.cli.samples import tree, write

URL = "https://git.example.com/home.git"
PODS, WRONG = "10.42.0.0/16", "10.244.0.0/16"


def manifest(api_version, kind, name, namespace="flux-system", **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return "---\n" + yaml.safe_dump(
        {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}, sort_keys=False
    )


def unit(name, path, **spec):
    spec = {"path": path, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}} | spec
    return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec=spec)


def source(name, url=URL, **spec):
    return manifest("source.toolkit.fluxcd.io/v1", "GitRepository", name, spec={"url": url, **spec})


def bootstrap(cluster="prod", **spec):
    sync = source("flux-system") + unit("flux-system", f"./clusters/{cluster}", **spec)
    return {f"clusters/{cluster}/flux-system/gotk-sync.yaml": sync}


def application(name, *sources, to=None, **source):
    listed = {"sources": list(sources)} if sources else {"source": {"repoURL": URL} | source}
    destination = {"name": to} if to else {"server": "https://kubernetes.default.svc"}
    return manifest("argoproj.io/v1alpha1", "Application", name, "argocd", spec={"destination": destination, **listed})


def definition(name="prod", pods=PODS):
    networking = f"networking:\n  podSubnet: {pods}\n  serviceSubnet: 10.43.0.0/16\n"
    return f"apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nclusterName: {name}\n{networking}"


def flannel(pods=WRONG, **spec):
    """A release whose range is on line 12."""
    spec = {"chart": {"spec": {"chart": "flannel"}}} | ({"values": {"podCidr": pods}} if pods else {}) | spec
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "flannel", spec=spec)


def config_map(name, **data):
    return manifest("v1", "ConfigMap", name, data=data)


def git(*arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(
        ["git", "-C", "repo", *identity, *arguments], check=True, capture_output=True, text=True
    ).stdout


def commit(files):
    """Write the files under `repo`, and commit all that is there."""
    Path("repo").mkdir(exist_ok=True)
    write(files, "repo")
    git("init", "-q")
    git("add", "-A")
    git("commit", "-q", "--allow-empty", "-m", "change")


def check(krmkit, files, *arguments):
    """Write the files under `repo`, and check that. `changed` has the lines that the run replaced, by file."""
    write(files, "repo")
    before = tree("repo")
    done = krmkit("check", "repo", "--format", "json", *arguments)
    assert not done.err
    report, after = json.loads(done.out), tree("repo")
    assert after.keys() == before.keys()
    changed = {
        name: [line.strip() for line in text.splitlines() if line not in before[name].splitlines()]
        for name, text in after.items()
        if text != before[name]
    }
    assert "--fix" in arguments or not changed
    errors = [result for result in report["results"] if result["severity"] == "error"]
    return SimpleNamespace(
        status=done.status,
        results=report["results"],
        errors=errors,
        found=[(result.get("rule"), result.get("file"), result.get("line")) for result in report["results"]],
        said="\n".join(result["message"] for result in report["results"]),
        lines=[(error["file"], line_of(error)) for error in errors if "line" in error],
        excused=report["excused"],
        old=report.get("old"),
        covered=report["covered"],
        not_covered=report["notCovered"],
        gaps={gap["what"]: gap["why"] for gap in report["notCovered"]},
        gaps_by_cluster=[(gap.get("cluster", ""), gap["what"]) for gap in report["notCovered"]],
        changed=changed,
    )


def line_of(result):
    return Path("repo", result["file"]).read_text().splitlines()[result["line"] - 1].strip()

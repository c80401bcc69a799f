"""Each case: krmkit's job, the rival's job, and what makes their outputs right."""

import json
import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from . import inputs
from .inputs import PODS, load_all, write
from .measure import Job, expect

Pair = tuple[Job, Job]

_KYAML = ["kustomize", "cfg", "cat", "--format=false", "--wrap-kind", "ResourceList"]
_BUILD = ["kustomize", "build", "--enable-alpha-plugins", "--enable-exec"]
_INJECT = {"pods": [PODS], "services": [inputs.SERVICES]}


def _network(items: list[Any]) -> str:
    (config,) = [item for item in items if "net-conf.json" in item.get("data", ())]
    return str(json.loads(config["data"]["net-conf.json"])["Network"])


def _kyaml(given: Path) -> Job:
    def check(output: str) -> None:
        expect(output.count("\n- ") >= given.read_text().count("\n- "), "kyaml lost items")

    return Job([_KYAML], check, given)


def inject(folder: Path, others: str) -> Pair:
    given = inputs.resource_list(
        folder / f"inject-{len(others)}", inputs.flannel() + others, inputs.step("InjectCIDRs", _INJECT)
    )

    def check(output: str) -> None:
        wanted = given.read_text().replace('"10.244.0.0/16"', f'"{PODS}"')
        expect(wanted != given.read_text() and output.startswith(wanted), "Flannel's Network is not the only change")

    return Job([["krmkit"]], check, given), _kyaml(given)


def start_up(folder: Path) -> Pair:
    imports = Job([["python", "-c", "import ruamel.yaml, msgspec"]], lambda output: expect(not output, "noise"))
    return inject(folder, "")[0], imports


def label(folder: Path, count: int) -> Pair:
    given = inputs.resource_list(folder / f"label-{count}", inputs.deployments(count))

    def check(output: str) -> None:
        wanted = given.read_text().replace("      tier: backend\n", "      tier: backend\n      team: platform\n")
        expect(output == wanted and output.count("team: platform") == count, "the labels are not the only change")

    return Job([["python", Path(__file__).with_name("label.py")]], check, given), _kyaml(given)


def decrypt(folder: Path, count: int) -> Pair:
    files, env = inputs.encrypted_secrets(folder, count)
    names = [str(path.relative_to(folder)) for path in files]
    config = write(folder / f"decrypt-{count}.yaml", inputs.step("DecryptSops", {"files": names}))

    def check(output: str) -> None:
        secrets = load_all(output.replace("apiVersion:", "---\napiVersion:"))
        passwords = {each["metadata"]["name"]: each["stringData"]["password"] for each in secrets}
        expect(passwords == {f"s-{n}": f"password-{n}" for n in range(count)}, "a password is wrong or missing")

    ours = Job([["krmkit", "render", "-c", config]], check, env=env)
    listed = write(folder / f"secrets-{count}.txt", "".join(f"{path}\0" for path in files))
    on_all_cores = ["xargs", "-0", "-n", "1", "-P", str(os.cpu_count()), "sops", "decrypt"]
    return ours, Job([on_all_cores], check, listed, env=env)


_OVERLAY = """\
resources: [../../base, cluster.yaml]
replacements:
- source: {kind: Cluster, fieldPath: spec.clusterNetwork.pods.cidrBlocks.0}
  targets:
  - select: {kind: DaemonSet, name: calico-node}
    fieldPaths: ["spec.template.spec.containers.[name=calico-node].env.[name=CALICO_IPV4POOL_CIDR].value"]
    options: {create: true}
"""


def fleet(folder: Path, count: int) -> Pair:
    root = folder / f"fleet-{count}"
    calico = write(root / "base" / "calico.yaml", inputs.upstream("corpus/cni/calico.yaml").read_text())
    write(root / "base" / "kustomization.yaml", "resources: [calico.yaml]\n")
    clusters = {f"c{n}": inputs.cluster(f"c{n}", inputs.pod_range(n)) for n in range(count)}
    config = write(root / "krmkit.yaml", inputs.step("InjectCIDRs", {}) + "".join(clusters.values()))
    for name, definition in clusters.items():
        write(root / "overlays" / name / "cluster.yaml", definition)
        write(root / "overlays" / name / "kustomization.yaml", _OVERLAY)
    output = root / "out"

    def empty() -> None:
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()

    def check(pattern: str, _: str) -> None:
        for n, name in enumerate(clusters):
            documents = (output / pattern.format(name)).read_text().split("\n---\n")
            (node,) = load_all(next(each for each in documents if "\nkind: DaemonSet\n" in each))
            env = {each["name"]: each.get("value") for each in node["spec"]["template"]["spec"]["containers"][0]["env"]}
            expect(env["CALICO_IPV4POOL_CIDR"] == inputs.pod_range(n), f"{name} has the wrong pool")

    ours: list[str | Path] = ["krmkit", "render", calico, "-c", config, "--each-cluster", "-o", output]
    builds: list[list[str | Path]] = [
        ["kustomize", "build", root / "overlays" / name, "-o", output / f"{name}.yaml"] for name in clusters
    ]
    return (
        Job([ours], partial(check, "{}/calico.yaml"), prepare=empty),
        Job(builds, partial(check, "{}.yaml"), prepare=empty),
    )


def whole_build(folder: Path, count: int) -> Pair:
    def job(program: str, network: str) -> Job:
        root = folder / f"build-{count}-{program}"
        function = {"config.kubernetes.io/function": f"exec: {{path: {program}}}"}
        write(root / "all.yaml", inputs.flannel() + inputs.deployments(count))
        write(root / "step.yaml", inputs.step("InjectCIDRs", _INJECT, annotations=function))
        write(root / "kustomization.yaml", "resources: [all.yaml]\ntransformers: [step.yaml]\n")
        return Job([[*_BUILD, root]], lambda output: expect(_network(load_all(output)) == network, "wrong Network"))

    return job("krmkit", PODS), job("cat", "10.244.0.0/16")


# Name: the work, the rival, the least speed-up that is wanted, and the jobs.
CASES: dict[str, tuple[str, str, float | None, Callable[[Path], Pair]]] = {
    "deployments": ("Flannel among 2,000 Deployments", "kyaml", 4, lambda at: inject(at, inputs.deployments(2000))),
    "crds": ("Flannel among 2.5 MB of CRDs", "kyaml", 2, lambda at: inject(at, inputs.crds())),
    "label": ("SDK: label 2,000 Deployments", "kyaml", 1.2, partial(label, count=2000)),
    "start-up": ("Flannel alone", "bare imports", 1 / 1.5, start_up),
    "small": ("Flannel alone", "kyaml", None, lambda at: inject(at, "")),
    "secrets-100": ("100 Secrets", "sops on all cores", 6, partial(decrypt, count=100)),
    "secrets-1000": ("1,000 Secrets", "sops on all cores", 20, partial(decrypt, count=1000)),
    "fleet-200": ("Calico for 200 clusters", "kustomize for each", 20, partial(fleet, count=200)),
    "fleet-1000": ("Calico for 1,000 clusters", "kustomize for each", 20, partial(fleet, count=1000)),
    "build-small": ("kustomize build, Flannel alone", "the same with cat", None, partial(whole_build, count=0)),
    "build": ("kustomize build, 2,000 Deployments", "the same with cat", None, partial(whole_build, count=2000)),
}

"""Each case: krmkit's job, its peer's job, and what makes their outputs right."""

import json
import math
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from . import inputs, repositories
from .inputs import PODS, load_all, write
from .measure import CORES, Job, expect

Pair = tuple[Job, Job]

_KYAML = ["kustomize", "cfg", "cat", "--format=false", "--wrap-kind", "ResourceList"]
_BUILD = ["kustomize", "build", "--enable-alpha-plugins", "--enable-exec"]
_INJECT = {"pods": [PODS], "services": [inputs.SERVICES]}


def _network(items: list[Any]) -> str:
    (config,) = [item for item in items if "net-conf.json" in item.get("data", ())]
    return str(json.loads(config["data"]["net-conf.json"])["Network"])


def _kyaml(given: Path, count: int) -> Job:
    return Job(_KYAML, lambda output: expect(output.count("\n- ") == count, "kyaml lost items"), given)


def _on_all_cores(folder: Path, command: list[str], runs: Iterable[str], check: Callable[[str], None]) -> Job:
    """Run the command once with each line of arguments."""
    arguments = write(folder / "arguments", "".join(f"{line}\n" for line in runs))
    return Job(["xargs", "-P", str(CORES), "-L", "1", *command], check, arguments)


def inject(folder: Path, others: str, *, as_json: bool = False) -> Pair:
    given = inputs.resource_list(folder / "list.yaml", inputs.flannel() + others, inputs.step("InjectCIDRs", _INJECT))
    count = given.read_text().partition("\nfunctionConfig:")[0].count("\n- ")
    given = inputs.as_json(given) if as_json else given

    def check(output: str) -> None:
        wanted = given.read_text().replace("10.244.0.0/16", PODS)
        is_right = (
            load_all(output)[0]["items"] == load_all(wanted)[0]["items"] if as_json else output.startswith(wanted)
        )
        expect(is_right and wanted != given.read_text(), "Flannel's Network is not the only change")

    return Job(["krmkit"], check, given), _kyaml(given, count)


def bare_imports(folder: Path) -> Pair:
    imports = Job(["python", "-c", "import ruamel.yaml, msgspec"], lambda output: expect(not output, "noise"))
    return inject(folder, "")[0], imports


def last_release(folder: Path) -> Pair:
    ours, _ = inject(folder, "")
    return ours, replace(ours, command=[os.environ["KRMKIT_RELEASED"]])


def label(folder: Path, count: int) -> Pair:
    given = inputs.resource_list(folder / "list.yaml", inputs.deployments(count))

    def check(output: str) -> None:
        wanted = given.read_text().replace("      tier: backend\n", "      tier: backend\n      team: platform\n")
        expect(output == wanted and output.count("team: platform") == count, "the labels are not the only change")

    return Job(["python", Path(__file__).with_name("label.py")], check, given), _kyaml(given, count)


def decrypt(folder: Path, count: int) -> Pair:
    # Encrypting them takes long, so the cases share them.
    files, key = inputs.encrypted_secrets(folder.with_name(f"encrypted-{count}"), count)
    config = write(
        files[0].with_name("steps.yaml"), inputs.step("DecryptSops", {"files": [file.name for file in files]})
    )

    def check(output: str) -> None:
        secrets = load_all(output.replace("apiVersion:", "---\napiVersion:"))
        passwords = {secret["metadata"]["name"]: secret["stringData"]["password"] for secret in secrets}
        expect(passwords == {f"s-{n}": f"password-{n}" for n in range(count)}, "a password is wrong or missing")

    theirs = _on_all_cores(folder, ["sops", "decrypt"], map(str, files), check)
    return Job(["krmkit", "render", "-c", config], check, env=key.env), replace(theirs, env=key.env)


def check_repository(folder: Path, units: int) -> Pair:
    """The peer builds each unit with what its Flux Kustomization adds to it."""
    home = repositories.home_cluster(folder, units)

    def check(output: str) -> None:
        expect(output.count("\nkind: HelmRelease\n") == units - 2, "a release is missing")

    command = ["kustomize", "build", "--load-restrictor=LoadRestrictionsNone"]
    return home.job, _on_all_cores(folder, command, map(str, home.as_flux_builds), check)


def check_beside_previous(folder: Path) -> Pair:
    ours = repositories.home_cluster(folder, 100).job
    return ours, replace(ours, command=[os.environ["KRMKIT_PREVIOUS"], *ours.command[1:]])


def beside_plain_check(folder: Path, *, as_diff: bool) -> Pair:
    """One release has changed since the commit. A Secret was in the clear then too, so `--since` must build both."""
    root = folder / "repository"
    repositories.home_cluster(folder, 100)
    write(root / "samples/old.sops.yaml", inputs.secret("old", "in-the-clear"))
    for arguments in (["init"], ["add", "-A"], ["commit", "-m", "old"]):
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        subprocess.run(["git", "-C", root, *identity, *arguments], check=True, capture_output=True)
    release = root / "apps/team-0/app-3/app/release.yaml"
    release.write_text(release.read_text().replace("1.4.2", "1.5.0"))

    def job(arguments: list[str], wanted: str, status: int = 0) -> Job:
        return Job(["krmkit", *arguments, root], lambda output: expect(wanted in output, f"no {wanted}"), status=status)

    plain = job(["check"], "1 error, ", 1)
    return job(["diff", "HEAD"], "home: 1 changed") if as_diff else job(
        ["check", "--since=HEAD"], "0 errors, 0 warnings, "
    ), plain


def shared_bases(folder: Path) -> Pair:
    return repositories.sharing_clusters(folder / "many", 50, 20), repositories.home_cluster(folder / "one", 100).job


def decrypt_on_one_core(folder: Path, count: int) -> Pair:
    ours, theirs = decrypt(folder, count)
    return ours, replace(theirs, command=["xargs", "-L", "1", "sops", "decrypt"])


def two_jobs(folder: Path, count: int) -> Pair:
    job, _ = fleet(folder, count)
    return replace(job, command=[*job.command, "--jobs=2"]), replace(job, command=[*job.command, "--jobs=1"])


_OVERLAY = """\
resources: [../../base, cluster.yaml]
replacements:
- source: {kind: Cluster, fieldPath: spec.clusterNetwork.pods.cidrBlocks.0}
  targets:
  - select: {kind: DaemonSet, name: calico-node}
    fieldPaths: ["spec.template.spec.containers.[name=calico-node].env.[name=CALICO_IPV4POOL_CIDR].value"]
    options: {create: true}
"""


def fleet(root: Path, count: int) -> Pair:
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
            (node,) = load_all(next(text for text in documents if "\nkind: DaemonSet\n" in text))
            variables = node["spec"]["template"]["spec"]["containers"][0]["env"]
            env = {variable["name"]: variable.get("value") for variable in variables}
            expect(env["CALICO_IPV4POOL_CIDR"] == inputs.pod_range(n), f"{name} has the wrong pool")

    ours: list[str | Path] = ["krmkit", "render", calico, "-c", config, "--each-cluster", "-o", output]
    builds = (f"{root}/overlays/{name} -o {output}/{name}.yaml" for name in clusters)
    theirs = _on_all_cores(root, ["kustomize", "build"], builds, partial(check, "{}.yaml"))
    return Job(ours, partial(check, "{}/calico.yaml"), prepare=empty), replace(theirs, prepare=empty)


def whole_build(folder: Path, count: int) -> Pair:
    def job(program: str, network: str) -> Job:
        root = folder / program
        function = {"config.kubernetes.io/function": f"exec: {{path: {program}}}"}
        write(root / "all.yaml", inputs.flannel() + inputs.deployments(count))
        write(root / "step.yaml", inputs.step("InjectCIDRs", _INJECT, annotations=function))
        write(root / "kustomization.yaml", "resources: [all.yaml]\ntransformers: [step.yaml]\n")
        return Job([*_BUILD, root], lambda output: expect(_network(load_all(output)) == network, "wrong Network"))

    return job("krmkit", PODS), job("cat", "10.244.0.0/16")


class Case(NamedTuple):
    work: str
    against: str
    make: Callable[[Path], Pair]
    # Speed-ups: the least that passes, and the one to aim for.
    floor: float | None = None
    goal: float | None = None
    # The MiB that krmkit must stay under, given the peer's.
    memory_limit: Callable[[float], float] = lambda _: math.inf
    seconds_each: float = 3


def _beside_kyaml(work: str, make: Callable[[Path], Pair], floor: float, goal: float | None = None) -> Case:
    return Case(work, "kyaml", make, floor, goal, memory_limit=lambda theirs: theirs)


def _among(manifests: Callable[[int], str], count: int, *, as_json: bool = False) -> Callable[[Path], Pair]:
    return lambda folder: inject(folder, manifests(count), as_json=as_json)


SPEED = {
    "long": _beside_kyaml("inject-cidrs, Flannel among 2,000 Deployments", _among(inputs.deployments, 2000), 4.5, 10),
    "short": _beside_kyaml("The same, of 20 lines each", _among(inputs.short_deployments, 2000), 4.5, 10),
    "long-json": _beside_kyaml("The long ones, as JSON", _among(inputs.deployments, 2000, as_json=True), 2, 5),
    "short-json": _beside_kyaml("The short ones, as JSON", _among(inputs.short_deployments, 2000, as_json=True), 2, 5),
    "crds": _beside_kyaml("inject-cidrs, Flannel among 2.5 MB of CRDs", _among(inputs.crds, 1), 2),
    "label": _beside_kyaml("An SDK function that labels 2,000 Deployments", partial(label, count=2000), 2, 4),
    "fleet": Case("Calico for 1,000 clusters", "kustomize", partial(fleet, count=1000), 35, 100),
    "fleet-jobs": Case(
        "600 clusters, `--jobs 2`", "`--jobs 1`", partial(two_jobs, count=600), 1.5, 1.9, seconds_each=10
    ),
    "secrets-100": Case(
        "100 age-encrypted Secrets", "sops on one core", partial(decrypt_on_one_core, count=100), 12, 20
    ),
    "secrets": Case("1,000 age-encrypted Secrets", "sops", partial(decrypt, count=1000), 20, 40),
    "check": Case(
        "`krmkit check`, 100 Flux units",
        "their builds",
        partial(check_repository, units=100),
        1 / 1.3,
        memory_limit=lambda _: 300,
        seconds_each=12,
    ),
    "check-previous": Case(
        "The same", "6858250", check_beside_previous, 3, memory_limit=lambda _: 300, seconds_each=20
    ),
    "check-shared": Case(
        "1,000 units in 50 clusters that share bases", "100 units", shared_bases, 1 / 10, seconds_each=20
    ),
    "since": Case(
        "`check --since`, one file changed",
        "`check`",
        partial(beside_plain_check, as_diff=False),
        1 / 1.3,
        seconds_each=20,
    ),
    "diff": Case(
        "`diff`, one file changed", "`check`", partial(beside_plain_check, as_diff=True), 1 / 1.3, 3, seconds_each=20
    ),
    "start-release": Case("inject-cidrs, Flannel alone", "7321a37", last_release, 1),
    "start-imports": Case("The same", "bare imports", bare_imports, goal=1),
    "start-kyaml": Case("The same", "kyaml", _among(inputs.deployments, 0)),
    "build-small": Case("`kustomize build`, Flannel alone", "the same with `cat`", partial(whole_build, count=0)),
    "build": Case("`kustomize build`, 300 Deployments", "the same with `cat`", partial(whole_build, count=300)),
}

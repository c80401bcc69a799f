"""Generated Flux and Argo CD repositories, and the jobs that run `krmkit check` on them."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from . import inputs
from .inputs import PODS, Key, write
from .measure import Job, expect

_URL = "https://git.example.com/home"
_TALOS = """\
clusterName: {}
endpoint: https://192.168.1.10:6443
clusterPodNets: [{}]
clusterSvcNets: [172.20.0.0/16]
nodes: []
"""
_SOURCE = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}


def _object(api_version: str, kind: str, name: str, namespace: str = "", **spec: object) -> str:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    value = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **({"spec": spec} if spec else {})}
    # Through JSON, so that a value that is used twice does not become an alias.
    return f"---\n{yaml.dump(json.loads(json.dumps(value)), Dumper=yaml.CSafeDumper, sort_keys=False)}"


def _unit(name: str, path: str, namespace: str = "flux-system", **spec: object) -> str:
    spec = {"interval": "1h", "path": f"./{path}", "prune": True, "sourceRef": _SOURCE, **spec}
    return _object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, namespace, **spec)


def _kustomization(folder: Path, **fields: object) -> Path:
    return write(folder / "kustomization.yaml", yaml.safe_dump(fields)).parent


def _bootstrap(root: Path, cluster: str, pods: str, units: str) -> None:
    source = _object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "flux-system", url=_URL)
    write(root / f"clusters/{cluster}/flux-system/gotk-sync.yaml", source + _unit("flux-system", f"clusters/{cluster}"))
    write(root / f"clusters/{cluster}/units.yaml", units)
    _kustomization(root / "clusters" / cluster, resources=["flux-system/gotk-sync.yaml", "units.yaml"])
    write(root / f"talos/{cluster}/talconfig.yaml", _TALOS.format(cluster, pods))


def _release(name: str, values: object) -> str:
    chart = {"kind": "OCIRepository", "name": name}
    source = _object("source.toolkit.fluxcd.io/v1", "OCIRepository", name, url=f"oci://charts.example.com/{name}")
    return source + _object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, chartRef=chart, values=values)


def _cilium(pods: str) -> str:
    return _release("cilium", {"ipam": {"operator": {"clusterPoolIPv4PodCIDRList": [pods]}}})


def _check(root: Path, findings: int = 0, **covered: object) -> Job:
    def check(output: str) -> None:
        report = json.loads(output)
        expect(len(report["results"]) == findings, f"{len(report['results'])} findings, from {report['results'][:1]}")
        expect(not report["notCovered"], f"not covered: {report['notCovered'][:1]}")
        expect(covered.items() <= report["covered"].items(), f"covered {report['covered']}, and not {covered}")

    return Job(["krmkit", "check", root, "--format", "json"], check, status=int(findings > 0))


def _app_values(name: str) -> dict[str, Any]:
    """Return 80 lines of values, about as many as an app of a home cluster has."""
    probe = {"enabled": True, "spec": {"httpGet": {"path": "/ping", "port": 80}, "periodSeconds": 10}}
    container = {
        "image": {"repository": f"registry.example.com/{name}", "tag": "1.4.2"},
        "env": {"TZ": "${TIMEZONE}", **{f"SETTING_{n}": f"value-{n}" for n in range(12)}},
        "envFrom": [{"secretRef": {"name": name}}],
        "probes": {"liveness": probe, "readiness": probe},
        "securityContext": {"readOnlyRootFilesystem": True, "capabilities": {"drop": ["ALL"]}},
        "resources": {"requests": {"cpu": "100m"}, "limits": {"memory": "1Gi"}},
    }
    return {
        "controllers": {name: {"containers": {"app": container}}},
        "service": {"app": {"ports": {"http": {"port": 80}}}},
        "route": {"app": {"hostnames": [name + ".${DOMAIN}"], "parentRefs": [{"name": "internal"}]}},
        "persistence": {folder: {"type": "emptyDir"} for folder in ("cache", "config", "logs", "tmp")},
    }


class Home(NamedTuple):
    job: Job
    # For each unit, a kustomization outside the repository that adds what its Flux Kustomization adds.
    as_flux_builds: list[Path]


def home_cluster(folder: Path, units: int) -> Home:
    """One cluster, whose `apps` unit declares a unit for each app, and patches defaults into their releases.

    Each app has a target namespace and variables. One in three has a component, and one in three an encrypted Secret.
    """
    root, key = folder / "repository", Key(folder)
    rule = {"path_regex": r"\.sops\.yaml$", "encrypted_regex": "^stringData$", "age": key.recipient}
    write(root / ".sops.yaml", yaml.safe_dump({"creation_rules": [rule]}))
    login = key.encrypt_model(inputs.secret("APP-NAME", "opened"))
    backup = _kustomization(root / "components/backup", kind="Component", resources=["claim.yaml", "schedule.yaml"])
    write(backup / "claim.yaml", _object("v1", "PersistentVolumeClaim", "${APP}", accessModes=["ReadWriteOnce"]))
    write(backup / "schedule.yaml", _object("backup.example.com/v1", "Schedule", "${APP}", cron="0 3 * * *"))
    retries = _object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "_", upgrade={"remediation": {"retries": 2}})
    defaults = [{"patch": retries, "target": {"kind": "HelmRelease"}}]
    patch = _object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "_", patches=defaults)
    patches = [{"patch": patch, "target": {"kind": "Kustomization"}}]
    settings = inputs.config_map("settings", " {DOMAIN: example.com, TIMEZONE: UTC}")
    _bootstrap(root, "home", PODS, _unit("apps", "apps", patches=patches) + settings.replace("default", "flux-system"))

    builds: dict[Path, dict[str, object]] = {root / "clusters/home": {}, root / "apps": {"patches": patches}}
    names = ["cilium", *(f"app-{n}" for n in range(1, units - 2))]
    for n, name in enumerate(names):
        path, namespace = f"apps/team-{n // 10}/{name}/app", f"team-{n // 10}"
        files = {"release.yaml": _release(name, _app_values(name)) if n else _cilium(PODS)}
        files["route.yaml"] = _object(
            "gateway.networking.k8s.io/v1", "HTTPRoute", name, hostnames=[name + ".${DOMAIN}"]
        )
        files |= {"login.sops.yaml": login.replace("APP-NAME", name)} if n % 3 == 1 else {}
        for file, text in files.items():
            write(root / path / file, text)
        _kustomization(root / path, resources=list(files))
        has_backup = n % 3 == 2
        unit = _unit(
            name,
            path,
            targetNamespace=namespace,
            patches=[],
            components=["../../../../components/backup"] * has_backup,
            decryption={"provider": "sops"},
            postBuild={"substitute": {"APP": name}, "substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]},
        )
        write((root / path).with_name("ks.yaml"), unit)
        components = ["../../repository/components/backup"] * has_backup
        builds[root / path] = {"namespace": namespace, "patches": defaults, "components": components}
    teams = {f"team-{start // 10}": names[start : start + 10] for start in range(0, len(names), 10)}
    for team, apps in teams.items():
        write(root / "apps" / team / "namespace.yaml", _object("v1", "Namespace", team))
        _kustomization(root / "apps" / team, resources=["namespace.yaml", *(f"{app}/ks.yaml" for app in apps)])
    _kustomization(root / "apps", resources=list(teams))

    as_flux_builds = [
        _kustomization(folder / "builds" / str(n), resources=[f"../../{path.relative_to(folder)}"], **fields)
        for n, (path, fields) in enumerate(builds.items())
    ]
    job = _check(root, units=units, encryptedFiles=len(names[1::3]), addons=["Cilium"])
    return Home(job, as_flux_builds)


def sharing_clusters(root: Path, count: int, units: int) -> Job:
    """Each cluster has this many units. All but its first build the same folders, each with the cluster's variables."""
    names = ["cilium", *(f"app-{n}" for n in range(1, units - 1))]
    for name in names:
        write(
            root / "apps" / name / "release.yaml",
            _cilium("${PODS}") if name == "cilium" else _release(name, _app_values(name)),
        )
        _kustomization(root / "apps" / name, resources=["release.yaml"])
    for n in range(count):
        variables = {"PODS": inputs.pod_range(n), "DOMAIN": f"c{n}.example.com", "TIMEZONE": "UTC"}
        declared = (
            _unit(name, f"apps/{name}", targetNamespace="default", postBuild={"substitute": variables})
            for name in names
        )
        _bootstrap(root, f"c{n}", variables["PODS"], "".join(declared))
    return _check(root, units=count * units, addons=["Cilium"])


def tenants(root: Path, count: int) -> Job:
    """The units are declared by the hundred, since kustomize itself is quadratic in the objects of one build."""
    write(root / "tenant/settings.yaml", inputs.config_map('"${TENANT}"', " {plan: small}"))
    groups = range(count // 100)
    for group in groups:
        names = (f"t{group}-{n}" for n in range(100))
        units = (_unit(name, "tenant", postBuild={"substitute": {"TENANT": name}}) for name in names)
        write(root / f"groups/{group}/units.yaml", "".join(units))
    declared = "".join(_unit(f"g{group}", f"groups/{group}") for group in groups)
    _bootstrap(root, "home", PODS, declared + _cilium(PODS))
    return _check(root, units=1 + len(groups) + count)


def clusters(root: Path, count: int) -> Job:
    """They share their apps, and each gives its own range in a variable."""
    write(root / "apps/all.yaml", _cilium("${PODS}") + inputs.deployments(100))
    for n in range(count):
        pods = inputs.pod_range(n)
        _bootstrap(root, f"c{n}", pods, _unit("apps", "apps", postBuild={"substitute": {"PODS": pods}}))
    return _check(root, units=2 * count, addons=["Cilium"])


def _argo(root: Path, files: dict[str, str]) -> None:
    """An Application for each folder, and one for Cilium's two objects. No kustomize runs: the time is all krmkit's."""
    files = files | {"cilium/release.yaml": _cilium(PODS)}
    for path, text in files.items():
        write(root / "apps" / path, text)
    destination = {"server": "https://kubernetes.default.svc", "namespace": "default"}
    for name in {path.partition("/")[0] for path in files}:
        spec = {"project": "default", "source": {"repoURL": _URL, "path": f"apps/{name}"}, "destination": destination}
        write(root / "argo" / f"{name}.yaml", _object("argoproj.io/v1alpha1", "Application", name, "argocd", **spec))
    write(root / "talconfig.yaml", _TALOS.format("argo", PODS))


def applications(root: Path, count: int) -> Job:
    _argo(root, {f"a{n}/settings.yaml": inputs.config_map(f"a{n}", " {a: b}") for n in range(count)})
    return _check(root, units=count + 1)


def objects(root: Path, count: int) -> Job:
    _argo(root, {"all/all.yaml": inputs.deployments(count)})
    return _check(root, objects=count + 2)


def files(folder: Path, count: int) -> Job:
    root, key = folder / "repository", Key(folder)
    model = key.encrypt_model(inputs.secret("APP-NAME", "opened"))
    write(root / ".sops.yaml", yaml.safe_dump({"creation_rules": [{"age": key.recipient}]}))
    _argo(root, {"all/settings.yaml": inputs.config_map("a", " {a: b}")})
    for n in range(count):
        write(root / "secrets" / f"{n}.sops.yaml", model.replace("APP-NAME", f"s{n}"))
    job = _check(root, encryptedFiles=count)
    return replace(job, command=[*job.command, "--ignore=coverage/mostly-unreached"])


def findings(root: Path, count: int) -> Job:
    _argo(root, {"all/all.yaml": "".join(inputs.secret(f"s{n}", "in-the-clear") for n in range(count))})
    return _check(root, count, objects=count + 2)


def corrections(root: Path, count: int) -> Job:
    """Half of the wrong values are in one file, and the others have a file each."""
    holders = [inputs.config_map(f"c{n}", "\n  pods: 10.244.0.0/16") for n in range(count)]
    wrong = {"all/many.yaml": "".join(holders[::2])} | {f"all/{n}.yaml": text for n, text in enumerate(holders[1::2])}
    target = {"select": {"kind": "ConfigMap"}, "fieldPath": "data.pods", "value": "pods"}
    write(root / "krmkit.yaml", inputs.step("InjectCIDRs", {"targets": [target]}))

    def check(_: str) -> None:
        for path, text in wrong.items():
            expect((root / "apps" / path).read_text() == text.replace("10.244.0.0/16", PODS), f"{path} is wrong")

    return Job(["krmkit", "check", root, "--fix"], check, prepare=lambda: _argo(root, wrong))

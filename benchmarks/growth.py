"""Each way in which an input can grow, as a job for a given size."""

import base64
import json
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import inputs, repositories, speed
from .inputs import PODS, Key, load_all, write
from .measure import Job, expect


def _render(folder: Path, manifests: str, steps: str, check: Callable[[str], None], *flags: str | Path) -> Job:
    paths = write(folder / "manifests.yaml", manifests), write(folder / "steps.yaml", steps)
    return Job(["krmkit", "render", paths[0], "-c", paths[1], *flags], check)


def _set_pods(*targets: tuple[dict[str, str], str]) -> str:
    listed = [{"select": select, "fieldPath": path, "value": "pods"} for select, path in targets]
    return inputs.step("InjectCIDRs", {"pods": [PODS], "targets": listed})


def _only_change(manifests: str, old: str, new: str) -> Callable[[str], None]:
    wanted = manifests.replace(old, new).removeprefix("---\n")
    return lambda output: expect(output.removeprefix("---\n") == wanted, f"{old} to {new} is not the only change")


def edits(style: str, folder: Path, count: int) -> Job:
    """One edit for each key of one map."""
    entries = [f"k{n}: OLD" for n in range(count)]
    data = {f"k{n}": "OLD" for n in range(count)}
    manifests = {
        "block": inputs.config_map("a", "\n  ".join(["", *entries])),
        "flow": inputs.config_map("a", f" {{{', '.join(entries)}}}"),
        "embedded": inputs.config_map("a", "\n    ".join(["\n  file: |", *entries])),
        "json": json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data}) + "\n",
    }[style]
    step = _set_pods(({"name": "a"}, "data.file.*" if style == "embedded" else "data.*"))
    return _render(folder, manifests, step, _only_change(manifests, "OLD", PODS))


def targets(folder: Path, count: int) -> Job:
    manifests = "".join(inputs.config_map(f"c{n}", " {pods: OLD}") for n in range(count))
    step = _set_pods(*(({"name": f"c{n}"}, "data.pods") for n in range(count)))
    return _render(folder, manifests, step, _only_change(manifests, "OLD", PODS))


def large_json(folder: Path, count: int) -> Job:
    """A List of 7 kB for each object, with 1.5 GB of address space."""
    data = {f"k{n}": "v" * 60 for n in range(100)}
    items = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"a{n}"}, "data": data} for n in range(count)
    ]

    def check(output: str) -> None:
        expect(output.count("v" * 60) == 100 * count and output.count("ConfigMap") == count, "data is missing")

    manifests = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    job = _render(folder, manifests, inputs.step("InjectCIDRs", {"pods": [PODS]}), check)
    return replace(job, command=["sh", "-c", 'ulimit -v 1500000 && exec "$@"', "sh", *job.command])


def files_in_one_secret(folder: Path, count: int) -> Job:
    key, plain = Key(folder), b"password: opened\n"
    file = base64.b64encode(key.encrypt(plain.decode(), "^password$").encode()).decode()
    manifests = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n"
    manifests += "".join(f"  f{n}.yaml: {file}\n" for n in range(count))
    check = _only_change(manifests, file, base64.b64encode(plain).decode())
    return replace(_render(folder, manifests, inputs.step("DecryptSops", {}), check), env=key.env)


def diff(folder: Path, count: int) -> Job:
    key = Key(folder)
    plain = "apiVersion: example.com/v1\nkind: Users\nmetadata: {name: a}\nspec:\n"
    plain += "".join(f"- name: n{n}\n  password: opened\n" for n in range(count))

    def check(output: str) -> None:
        added = [line for line in output.splitlines() if line.startswith("+") and "password:" in line]
        expect(len(added) == count and "opened" not in output, "a password's line is missing, or not masked")

    job = _render(folder, key.encrypt(plain, "^password$"), inputs.step("DecryptSops", {}), check, "--diff")
    return replace(job, env=key.env)


def fleet_secrets(layout: str, folder: Path, count: int) -> Job:
    """Each cluster has one Secret, in a file of its own under one glob, or in one file with all the others."""
    key, output, names = Key(folder), folder / "out", [f"c{n}" for n in range(count)]
    model = inputs.secret("of-OWNER", "opened", "{krmkit.dev/cluster: OWNER}")
    if layout == "glob":
        manifests, spec, encrypted = "", {"files": ["secrets/*.yaml"]}, key.encrypt_model(model)
        for name in names:
            write(folder / "secrets" / f"{name}.yaml", encrypted.replace("OWNER", name))
    else:
        manifests, spec = key.encrypt("".join(model.replace("OWNER", name) for name in names)), {}

    def check(_: str) -> None:
        for name in names:
            secrets = [load_all(path.read_text())[0] for path in (output / name).rglob("*.yaml")]
            found = [(secret["metadata"]["name"], secret["stringData"]["password"]) for secret in secrets]
            expect(found == [(f"of-{name}", "opened")], f"{name} has the wrong Secrets")

    steps = inputs.step("DecryptSops", spec) + "".join(inputs.cluster(name, PODS) for name in names)
    job = _render(folder, manifests, steps, check, "--each-cluster", "-o", output, "--write-plaintext")
    return replace(job, env=key.env, prepare=partial(shutil.rmtree, output, ignore_errors=True))


def fleet_selectors(folder: Path, count: int) -> Job:
    """Each cluster has a credential that it refers to, and an object and a step that select it."""
    member = """\
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: cN, namespace: fleet, labels: {site: sN}}
spec: {infrastructureRef: {kind: CloudCluster, name: cN}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: CloudCluster
metadata: {name: cN, namespace: fleet}
spec: {secretRef: {name: login-N}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login-N, namespace: fleet}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: fleet}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: site, namespace: a, annotations: {krmkit.dev/cluster-selector: site=sN}}
"""
    admins = """\
---
apiVersion: krmkit.dev/v1
kind: ExpandAdmins
metadata: {name: admins, annotations: {krmkit.dev/cluster-selector: site=sN}}
spec: {administrators: [uN@example.com]}
"""
    members, steps = ("".join(re.sub(r"N\b", str(n), text) for n in range(count)) for text in (member, admins))
    addons = [{"name": "site", "select": {"kind": ["ConfigMap", "ClusterRoleBinding"]}}]
    steps += inputs.step("PlanAddons", {"backend": "flux", "source": {"name": "fleet"}, "addons": addons})
    output = folder / "out"

    def check(_: str) -> None:
        for pattern in ("*/management/secret_*", "*/addons/site/configmap_*", "*/addons/site/clusterrolebinding_*"):
            expect(len(list(output.glob(pattern))) == count, "a cluster has not just its own objects")

    job = _render(folder, members, steps, check, "--each-cluster", "-o", output)
    return replace(job, prepare=partial(shutil.rmtree, output, ignore_errors=True))


def expand_admins(folder: Path, count: int) -> Job:
    grants = [{"clusterRole": "admin", "namespaces": [f"team-{n}"], "subjects": [f"u{n}@x.io"]} for n in range(count)]
    spec = {"administrators": [f"admin-{n}@x.io" for n in range(count)], "grants": grants}

    def check(output: str) -> None:
        expect(sum(len(binding["subjects"]) for binding in load_all(output)) == 2 * count, "subjects are missing")

    return _render(folder, "", inputs.step("ExpandAdmins", spec), check)


def admin_steps(folder: Path, count: int) -> Job:
    teams = [f"team-{n}" for n in range(count)]
    namespace = "---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: {0}, labels: {{team: {0}}}}}\n"
    steps = ""
    for team in teams:
        grant = {"clusterRole": "admin", "namespaceSelector": {"matchLabels": {"team": team}}, "subjects": [team]}
        steps += inputs.step("ExpandAdmins", {"grants": [grant]}, name=team)

    def check(output: str) -> None:
        expect(output.count("kind: RoleBinding") == count, "bindings are missing")

    return _render(folder, "".join(map(namespace.format, teams)), steps, check)


def plan_addons(folder: Path, count: int) -> Job:
    addons = [
        {"name": f"a{n}", "select": {"labels": {"app": f"app-{n}"}}, "dependsOn": [f"a{n // 2}"] if n else []}
        for n in range(count)
    ]
    spec = {"backend": "flux", "source": {"name": "fleet"}, "addons": addons, "emit": "management"}
    steps = inputs.step("PlanAddons", spec) + inputs.cluster("c1", PODS)

    def check(output: str) -> None:
        paths = {
            item["spec"]["path"].rpartition("/")[2] for item in load_all(output) if item["kind"] == "Kustomization"
        }
        expect(paths >= {f"a{n}" for n in range(count)}, "an addon has no Kustomization")

    return _render(folder, inputs.deployments(count), steps, check)


def plan_graph(folder: Path, count: int) -> Job:
    addons = [
        {"name": f"a{n}", "select": {}, "onDelete": "before", "dependsOn": [f"a{n - 1}"] if n else []}
        for n in range(count)
    ]
    steps = write(folder / "steps.yaml", inputs.step("PlanAddons", {"backend": "argo", "addons": addons}))
    cluster = write(folder / "cluster.yaml", inputs.cluster("c1", PODS))

    def check(output: str) -> None:
        expect(output.count("--> delete_") == count, "the deletion has not one edge for each addon")

    return Job(["krmkit", "graph", cluster, "-c", steps], check)


def plan_overrides(folder: Path, count: int) -> Job:
    """Each cluster has an override and an addon of its own."""
    chart = {"repository": "https://charts.example.com", "name": "a", "version": "1.0.0", "namespace": "a"}
    selectors = [f"krmkit.dev/cluster=c{n}" for n in range(count)]
    overrides = [{"clusterSelector": text, "chart": {"version": f"1.1.{n}"}} for n, text in enumerate(selectors)]
    addons: list[object] = [{"name": "all", "chart": chart, "overrides": overrides}]
    addons += [
        {"name": "own", "clusterSelector": text, "select": {"name": f"own-{n}"}} for n, text in enumerate(selectors)
    ]
    source = {"name": "fleet", "namespace": "fleet"}
    spec = {"backend": "flux", "source": source, "flux": {"version": "2.7"}, "addons": addons}
    own = "---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: own-{0}, labels: {{krmkit.dev/cluster: c{0}}}}}\n"
    text = "".join(inputs.cluster(f"c{n}", PODS) + own.format(n) for n in range(count))

    def check(output: str) -> None:
        expect(output.count("version: 1.1.") == output.count("path: ./addons/own") == count, "an addon is wrong")

    return _render(folder, text, inputs.step("PlanAddons", spec), check, "--each-cluster", "--diff")


def _pki(function: str, issuer: str, count: int) -> str:
    """The catalog's example, with more client certificates."""
    example = Path(__file__).parent.parent / "catalog" / function / "examples" / "kustomize"
    files = [path for path in sorted(example.glob("*.yaml")) if path.stem not in (function, "kustomization")]
    return "---\n".join(path.read_text() for path in files) + "".join(
        f"---\napiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata: {{name: c{n}, namespace: cluster-a}}\n"
        f"spec: {{commonName: c{n}, secretName: c{n}, usages: [client auth], issuerRef: {{name: {issuer}}}}}\n"
        for n in range(count)
    )


def check_trust(folder: Path, count: int) -> Job:
    spec = {"clientCertificates": [{"kind": "Certificate", "name": f"c{n}"} for n in range(count)]}
    manifests = _pki("check-trust", "client-signer", count)
    steps = inputs.step("CheckTrust", spec)
    return _render(folder, manifests, steps, lambda out: expect(out == manifests, "items changed"))


def split_trust(folder: Path, count: int) -> Job:
    names = ["scheduler", "kcm", *(f"c{n}" for n in range(count))]
    signers = [{"name": "clients", "certificates": names, "bundles": ["client-ca"]}]
    spec = {"rootIssuer": {"kind": "Issuer", "name": "root-ca"}, "signers": signers, "trustNamespace": "cluster-a"}

    def check(output: str) -> None:
        moved = [
            item for item in load_all(output) if item["kind"] == "Certificate" and item["metadata"]["name"] in names
        ]
        expect(len(moved) == len(names), "a certificate is missing")
        expect(all(item["spec"]["issuerRef"]["name"] != "root-ca" for item in moved), "a client stayed with the root")

    steps = inputs.step("SplitTrust", spec | {"phase": "split"})
    return _render(folder, _pki("split-trust", "root-ca", count), steps, check)


# Name: what is counted, the smaller count, and the job for a count.
GROWTH: dict[str, tuple[str, int, Callable[[Path, int], Job]]] = {
    "grow-objects": ("Deployments", 4000, lambda at, n: speed.inject(at, inputs.deployments(n))[0]),
    "grow-crds": ("sets of CRDs, of 2.5 MB", 3, lambda at, n: speed.inject(at, inputs.crds(n))[0]),
    "grow-json": ("ConfigMaps in 12 MiB of JSON", 1800, large_json),
    "grow-label": ("Deployments, labelled", 2000, lambda at, n: speed.label(at, n)[0]),
    "grow-edits-block": ("edits in one block map", 2000, partial(edits, "block")),
    "grow-edits-flow": ("edits in one flow map", 2000, partial(edits, "flow")),
    "grow-edits-json": ("edits in one JSON object", 2000, partial(edits, "json")),
    "grow-edits-embedded": ("edits in one embedded file", 2000, partial(edits, "embedded")),
    "grow-targets": ("targets and objects", 500, targets),
    "grow-admins": ("administrators and grants", 500, expand_admins),
    "grow-steps": ("ExpandAdmins steps and Namespaces", 300, admin_steps),
    "grow-secrets": ("encrypted Secrets", 100, lambda at, n: speed.decrypt(at, n)[0]),
    "grow-secret-files": ("encrypted files in one Secret", 300, files_in_one_secret),
    "grow-diff": ("decrypted list entries, with `--diff`", 1000, diff),
    "grow-addons": ("addons in a plan", 200, plan_addons),
    "grow-graph": ("addons in a chain, drawn", 1000, plan_graph),
    "grow-check-trust": ("Certificates, checked", 500, check_trust),
    "grow-split-trust": ("Certificates, moved", 500, split_trust),
    "grow-fleet": ("clusters with Calico", 100, lambda at, n: speed.fleet(at, n)[0]),
    "grow-fleet-glob": ("clusters, with a glob of their Secrets", 100, partial(fleet_secrets, "glob")),
    "grow-fleet-file": ("clusters, with their Secrets in one file", 100, partial(fleet_secrets, "file")),
    "grow-fleet-selectors": ("clusters, with their own credential, object and step", 100, fleet_selectors),
    "grow-fleet-overrides": ("clusters, with an override and an addon each", 100, plan_overrides),
    "grow-repo-units": ("Flux units, each built", 10, lambda at, n: repositories.home_cluster(at, n).job),
    "grow-repo-tenants": ("Flux units that share one build", 200, repositories.tenants),
    "grow-repo-apps": ("Argo CD Applications", 200, repositories.applications),
    "grow-repo-objects": ("objects in one file", 1000, repositories.objects),
    "grow-repo-files": ("encrypted files", 200, repositories.files),
    "grow-repo-clusters": ("clusters", 5, repositories.clusters),
    "grow-repo-findings": ("findings", 500, repositories.findings),
    "grow-repo-fix": ("values that `--fix` corrects", 200, repositories.corrections),
}

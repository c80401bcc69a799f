"""Each function at one size and at ten times that."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from . import cases, encryption, inputs
from .inputs import load_all, write
from .measure import Job, expect


def _render(folder: Path, name: str, manifests: str, steps: str, check: Callable[[str], None]) -> Job:
    paths = write(folder / f"{name}.yaml", manifests), write(folder / f"{name}-steps.yaml", steps)
    return Job([["krmkit", "render", paths[0], "-c", paths[1]]], check)


def targets(folder: Path, count: int) -> Job:
    holder = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c{}}}\ndata: {{pods: old}}\n"
    listed = [{"select": {"name": f"c{n}"}, "fieldPath": "data.pods", "value": "pods"} for n in range(count)]
    step = inputs.step("InjectCIDRs", {"pods": ["10.32.0.0/14"], "targets": listed})

    def check(output: str) -> None:
        expect(output.count("pods: 10.32.0.0/14") == count, "targets were missed")

    return _render(folder, f"targets-{count}", "".join(map(holder.format, range(count))), step, check)


def expand_admins(folder: Path, count: int) -> Job:
    grants = [{"clusterRole": "admin", "namespaces": [f"team-{n}"], "subjects": [f"u{n}@x.io"]} for n in range(count)]
    spec = {"administrators": [f"admin-{n}@x.io" for n in range(count)], "grants": grants}

    def check(output: str) -> None:
        expect(sum(len(each["subjects"]) for each in load_all(output)) == 2 * count, "subjects are missing")

    return _render(folder, f"admins-{count}", "", inputs.step("ExpandAdmins", spec), check)


def admin_steps(folder: Path, count: int) -> Job:
    teams = [f"team-{n}" for n in range(count)]
    namespace = "---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: {0}, labels: {{team: {0}}}}}\n"
    steps = ""
    for team in teams:
        grant = {"clusterRole": "admin", "namespaceSelector": {"matchLabels": {"team": team}}, "subjects": [team]}
        steps += inputs.step("ExpandAdmins", {"grants": [grant]}, name=team)

    def check(output: str) -> None:
        expect(output.count("kind: RoleBinding") == count, "bindings are missing")

    return _render(folder, f"admin-steps-{count}", "".join(map(namespace.format, teams)), steps, check)


def minified_json(folder: Path, count: int) -> Job:
    given = cases.inject(folder, inputs.deployments(count))[0].stdin
    as_json = write(folder / f"{count}.json", json.dumps(load_all(given.read_text())[0]))
    return Job(
        [["krmkit"]], lambda output: expect(rf"\"Network\": \"{inputs.PODS}\"" in output, "wrong Network"), as_json
    )


def plan_addons(folder: Path, count: int) -> Job:
    addons = [
        {"name": f"a{n}", "select": {"labels": {"app": f"app-{n}"}}, "dependsOn": [f"a{n // 2}"] if n else []}
        for n in range(count)
    ]
    spec = {"backend": "flux", "source": {"name": "fleet"}, "addons": addons, "emit": "management"}
    steps = inputs.step("PlanAddons", spec) + inputs.cluster("c1", inputs.PODS)

    def check(output: str) -> None:
        paths = {
            each["spec"]["path"].rpartition("/")[2] for each in load_all(output) if each["kind"] == "Kustomization"
        }
        expect(paths >= {f"a{n}" for n in range(count)}, "an addon has no Kustomization")

    return _render(folder, f"plan-{count}", inputs.deployments(count), steps, check)


def plan_graph(folder: Path, count: int) -> Job:
    addons = [
        {"name": f"a{n}", "select": {}, "onDelete": "before", "dependsOn": [f"a{n - 1}"] if n else []}
        for n in range(count)
    ]
    steps = write(folder / f"graph-{count}.yaml", inputs.step("PlanAddons", {"backend": "argo", "addons": addons}))
    cluster = write(folder / "graph-cluster.yaml", inputs.cluster("c1", inputs.PODS))

    def check(output: str) -> None:
        expect(output.count("--> delete_") == count, "the deletion has not one edge for each addon")

    return Job([["krmkit", "graph", cluster, "-c", steps]], check)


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
    paths = write(folder / f"selectors-{count}.yaml", members), write(folder / f"selectors-{count}-steps.yaml", steps)
    output = folder / f"selectors-{count}"

    def check(_: str) -> None:
        for pattern in ("*/management/secret_*", "*/addons/site/configmap_*", "*/addons/site/clusterrolebinding_*"):
            expect(len(list(output.glob(pattern))) == count, "a cluster has not just its own objects")

    command: list[str | Path] = ["krmkit", "render", paths[0], "-c", paths[1], "--each-cluster", "-o", output]
    return Job([command], check, prepare=lambda: shutil.rmtree(output, ignore_errors=True))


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
    text = "".join(inputs.cluster(f"c{n}", inputs.PODS) + own.format(n) for n in range(count))
    manifests = write(folder / f"overrides-{count}.yaml", text)
    steps = write(folder / f"overrides-{count}-steps.yaml", inputs.step("PlanAddons", spec))

    def check(output: str) -> None:
        expect(output.count("version: 1.1.") == output.count("path: ./addons/own") == count, "an addon is wrong")

    return Job([["krmkit", "render", manifests, "-c", steps, "--each-cluster", "--diff"]], check)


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
    return _render(folder, f"check-{count}", manifests, steps, lambda out: expect(out == manifests, "items changed"))


def split_trust(folder: Path, count: int) -> Job:
    names = ["scheduler", "kcm", *(f"c{n}" for n in range(count))]
    signers = [{"name": "clients", "certificates": names, "bundles": ["client-ca"]}]
    spec = {"rootIssuer": {"kind": "Issuer", "name": "root-ca"}, "signers": signers, "trustNamespace": "cluster-a"}

    def check(output: str) -> None:
        moved = [
            each for each in load_all(output) if each["kind"] == "Certificate" and each["metadata"]["name"] in names
        ]
        expect(len(moved) == len(names), "a certificate is missing")
        expect(all(each["spec"]["issuerRef"]["name"] != "root-ca" for each in moved), "a client stayed with the root")

    steps = inputs.step("SplitTrust", spec | {"phase": "split"})
    return _render(folder, f"split-{count}", _pki("split-trust", "root-ca", count), steps, check)


# Name: what is counted, the smaller count, and the job for a count.
SCALING: dict[str, tuple[str, int, Callable[[Path, int], Job]]] = {
    "inject-cidrs": ("Deployments", 2000, lambda at, n: cases.inject(at, inputs.deployments(n))[0]),
    "inject-cidrs-crds": ("set of CRDs", 1, lambda at, n: cases.inject(at, inputs.crds(n))[0]),
    "inject-cidrs-json": ("Deployments", 200, minified_json),
    "inject-cidrs-targets": ("targets and objects", 200, targets),
    "sdk-label": ("Deployments", 2000, lambda at, n: cases.label(at, n)[0]),
    "expand-admins": ("administrators and grants", 500, expand_admins),
    "expand-admins-steps": ("steps and Namespaces", 200, admin_steps),
    "decrypt-sops": ("Secrets", 1000, lambda at, n: cases.decrypt(at, n)[0]),
    "decrypt-sops-inside": ("files in one Secret", 200, encryption.files_in_one_secret),
    "decrypt-sops-fleet-glob": ("clusters, each with a file", 100, encryption.fleet_with_a_glob),
    "decrypt-sops-fleet-file": ("clusters that share a file", 100, encryption.fleet_with_one_file),
    "check-sops": ("Secrets", 200, encryption.check_sops),
    "plan-addons": ("addons", 100, plan_addons),
    "plan-addons-graph": ("addons in a chain", 500, plan_graph),
    "plan-addons-overrides": ("clusters, overrides and selectors", 100, plan_overrides),
    "check-trust": ("Certificates", 500, check_trust),
    "split-trust": ("Certificates", 500, split_trust),
    "each-cluster-selectors": ("clusters, each with selectors", 100, fleet_selectors),
    "each-cluster": ("clusters", 1000, lambda at, n: cases.fleet(at, n)[0]),
}

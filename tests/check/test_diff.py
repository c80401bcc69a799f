"""`krmkit diff`: what changes on each cluster, what is notable, and what is never shown."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from markdown_it import MarkdownIt

from krmkit.report.changes.notable import IMMUTABLE
from tests.check.harness import URL, application, bootstrap, commit, config_map, definition, git, manifest, unit
from tests.cli.samples import tree, write
from tests.rigs.apiserver import ApiError
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt, make_age_key
from tests.rigs.tools import run

CANARY = "Zq7vR2mK9xTb4LwP"
CLAIM = manifest("v1", "PersistentVolumeClaim", "data", spec={"storageClassName": "fast"})


def flux(files, clusters=("prod",), **spec):
    """Each cluster applies the folder `app`."""
    roots = {path: text for name in clusters for path, text in bootstrap(name, prune=True).items()}
    units = {f"clusters/{name}/app.yaml": unit("app", "app", **{"prune": True} | spec) for name in clusters}
    return roots | units | {"app/keep.yaml": config_map("keep")} | {f"app/{path}": text for path, text in files.items()}


def diff(krmkit, before, after, *arguments):
    """Commit `before`, put `after` in its place, and run each format."""
    commit(before)
    for path in before.keys() - after.keys():
        Path("repo", path).unlink()
    write(after, "repo")
    untouched = tree("repo")
    done = {name: krmkit("diff", "HEAD", "repo", "--format", name, *arguments) for name in ("json", "text", "markdown")}
    assert tree("repo") == untouched
    assert done["json"].out, done["json"].err
    report = json.loads(done["json"].out)
    return SimpleNamespace(
        status=done["json"].status,
        objects={
            one["name"]: [(o["change"], o["kind"], o["name"]) for o in one["objects"]] for one in report["clusters"]
        },
        notable=[(each["topic"], each["message"]) for one in report["clusters"] for each in one["notable"]],
        gaps=[gap["what"] for gap in report["notCovered"]],
        text=done["text"].out,
        markdown=done["markdown"].out,
        printed="".join(one.out + one.err for one in done.values()),
    )


def test_objects_are_compared_by_value_and_a_shared_change_is_shown_once(krmkit):
    before = flux({"a.yaml": config_map("a", x="1", z="2") + config_map("b", x="1") + config_map("c")}, ("prod", "lab"))
    after = flux(
        {"moved/a.yaml": config_map("a", z="2", x="1") + config_map("b", x="b") + config_map("d")}, ("prod", "lab")
    )
    done = diff(krmkit, before, after)
    changes = [("changed", "ConfigMap", "b"), ("removed", "ConfigMap", "c"), ("added", "ConfigMap", "d")]
    assert (done.status, done.objects, done.notable) == (0, {"lab": changes, "prod": changes}, [])
    assert done.text.count("changed ConfigMap/flux-system/b in lab, prod") == done.text.count("+  x: b") == 1


def test_a_generated_config_map_is_one_change(krmkit):
    def generated(value):
        return flux({"kustomization.yaml": f"configMapGenerator: [{{name: web, literals: [x={value}]}}]\n"})

    ((verb, kind, name),) = diff(krmkit, generated("a"), generated("b")).objects["prod"]
    assert (verb, kind, name[:4]) == ("changed", "ConfigMap", "web-")


def test_a_change_in_a_shared_base_reaches_a_unit_whose_own_folder_is_untouched(krmkit):
    def repository(value):
        return flux({"kustomization.yaml": "resources: [../base/a.yaml]\n"}) | {"base/a.yaml": config_map("a", x=value)}

    assert diff(krmkit, repository("1"), repository("2")).objects == {"prod": [("changed", "ConfigMap", "a")]}


def binding(*names, role="cluster-admin"):
    subjects = [{"kind": "User", "name": name} for name in names]
    role_ref = {"kind": "ClusterRole", "name": role}
    return manifest(
        "rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "admins", "", roleRef=role_ref, subjects=subjects
    )


def deployment(image="web:1.0", app="web"):
    pod = {"metadata": {"labels": {"app": app}}, "spec": {"containers": [{"name": "web", "image": image}]}}
    return manifest("apps/v1", "Deployment", "web", spec={"selector": {"matchLabels": {"app": app}}, "template": pod})


def plane(**spec):
    return manifest("controlplane.cluster.x-k8s.io/v1beta1", "KubeadmControlPlane", "c", spec=spec)


def release(version):
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", spec={"chart": {"spec": {"version": version}}})


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (binding("ana", "bo"), binding("bo", "cy"), [("access", "User ana loses"), ("access", "User cy gains")]),
        (deployment(), deployment("web:2.0"), [("version", "web:1.0 -> web:2.0")]),
        (release("1.2.3"), release("2.0.0"), [("version", "1.2.3 -> 2.0.0")]),
        (deployment(), deployment(app="shop"), [("immutable", "spec.selector")]),
        (plane(kubeadmConfigSpec={"a": 1}), plane(kubeadmConfigSpec={"a": 2}), [("control-plane", "will roll")]),
        (plane(replicas=1), plane(replicas=3), []),
        (config_map("a", pods="10.1.0.0/16"), config_map("a", pods="10.2.0.0/16"), [("networks", "-> 10.2.0.0/16")]),
        (CLAIM, "", [("removal", "PersistentVolumeClaim/flux-system/data is deleted")]),
        (CLAIM.replace("metadata:", "metadata:\n  labels: {kustomize.toolkit.fluxcd.io/prune: disabled}"), "", []),
        (config_map("a"), "# krmkit: ignore schema\n" + config_map("a"), [("coverage", "the excuse of schema is new")]),
    ],
    ids=["access", "image", "chart", "selector", "roll", "scale", "range", "claim", "kept claim", "excuse"],
)
def test_what_a_reviewer_must_not_miss_is_notable(krmkit, before, after, expected):
    done = diff(krmkit, flux({"a.yaml": before}), flux({"a.yaml": after} if after else {}))
    assert [topic for topic, _ in done.notable] == [topic for topic, _ in expected]
    assert all(words in message for (_, words), (_, message) in zip(expected, done.notable, strict=True))
    assert done.text.startswith(expected[0][0] if expected else ("changed", "removed"))


def test_a_range_in_a_definition_that_no_unit_applies_is_notable(krmkit):
    before, after = (flux({}) | {"kubeadm.yaml": definition(pods=pods)} for pods in ("10.1.0.0/16", "10.2.0.0/16"))
    expected = [("networks", "the cluster's range for pods changes: 10.1.0.0/16 -> 10.2.0.0/16")]
    assert diff(krmkit, before, after).notable == expected


@pytest.mark.parametrize(
    ("spec", "is_deleted"),
    [({}, True), ({"prune": False}, False), ({"deletionPolicy": "Orphan"}, False), ({"suspend": True}, False)],
)
def test_removing_a_kustomization_deletes_its_claim_only_if_flux_would(krmkit, spec, is_deleted):
    done = diff(krmkit, flux({"a.yaml": CLAIM}, **spec), bootstrap(prune=True))
    assert ("removed", "PersistentVolumeClaim", "data") in done.objects["prod"]
    assert [topic for topic, _ in done.notable] == ["removal"] * is_deleted


@pytest.mark.parametrize("prunes", [True, False])
def test_argo_cd_prunes_a_claim_only_if_told_and_never_a_crd(krmkit, prunes):
    app = application("web", path="app").replace("spec:", f"spec:\n  syncPolicy: {{automated: {{prune: {prunes}}}}}")
    crd = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a.example.com", "")
    after = {"argo/web.yaml": app, "app/keep.yaml": config_map("keep")}
    done = diff(krmkit, after | {"app/a.yaml": CLAIM + crd}, after)
    assert [message.split("/")[0] for _, message in done.notable] == ["PersistentVolumeClaim"] * prunes


def secret(**values):
    return manifest("v1", "Secret", "db", stringData=values)


def test_a_secrets_keys_are_named_and_no_value_is_shown(krmkit):
    before = flux({"a.yaml": secret(password=CANARY, gone="x", same="z") + config_map("a", note=f"is {CANARY}")})
    after = flux({"a.yaml": secret(password=CANARY[::-1], new="x", same="z") + config_map("a", note="gone")})
    done = diff(krmkit, before, after)
    assert done.notable == [("secrets", "Secret/flux-system/db: added new; changed password; removed gone")]
    assert CANARY not in done.printed and CANARY[::-1] not in done.printed
    assert "+  password: (hidden, new)" in done.text and "-  note: (hidden)" in done.text


def test_a_password_that_leaves_a_config_map_is_not_published(krmkit):
    done = diff(krmkit, flux({"a.yaml": config_map("a", DB_PASSWORD=CANARY)}), flux({"a.yaml": config_map("a", x="1")}))
    assert "-  DB_PASSWORD: (hidden)" in done.text and CANARY not in done.printed


def test_a_variable_from_a_secret_is_masked_where_it_is_filled_in(krmkit):
    def repository(value):
        files = flux(
            {"a.yaml": config_map("a", x="${WORD}")}, postBuild={"substituteFrom": [{"kind": "Secret", "name": "db"}]}
        )
        return files | {"clusters/prod/db.yaml": secret(WORD=value)}

    done = diff(krmkit, repository(CANARY), repository(CANARY[::-1]))
    assert ("changed", "ConfigMap", "a") in done.objects["prod"]
    assert CANARY not in done.printed and CANARY[::-1] not in done.printed


@pytest.mark.parametrize(("verb", "words"), [("updatekeys", "was not renewed"), ("rotate", "was renewed")])
def test_a_removed_recipient_is_named_with_the_fate_of_the_data_key(krmkit, tmp_path, verb, words):
    kept, gone = make_age_key(tmp_path, "kept"), make_age_key(tmp_path, "gone")
    text = encrypt(secret(password=CANARY), kept, gone, flags=SECRET_DATA_ONLY)
    write({"work/a.yaml": text, "work/.sops.yaml": f"creation_rules: [{{age: {kept.recipient}}}]\n"})
    flags = ["--yes"] if verb == "updatekeys" else ["-i", "--rm-age", gone.recipient]
    run("sops", verb, *flags, "a.yaml", cwd="work", env=kept.env)
    done = diff(krmkit, flux({"a.yaml": text}), flux({"a.yaml": Path("work/a.yaml").read_text()}))
    (message,) = [message for _, message in done.notable if "recipient" in message]
    assert "recipient removed" in message and gone.recipient in message
    assert words in message and kept.recipient not in message


@pytest.mark.parametrize("broken_side", [0, 1])
def test_a_unit_that_one_side_cannot_build_is_neither_added_nor_removed(krmkit, broken_side):
    sides = [flux({"a.yaml": CLAIM + binding("ana") + unit("below", "below")}) | {"below/a.yaml": config_map("a")}] * 2
    sides[broken_side] = sides[0] | {"app/kustomization.yaml": "resources: [a.yaml, keep.yaml]\nkind: Other\n"}
    done = diff(krmkit, *sides)
    assert (done.status, done.objects, done.notable) == (broken_side, {"prod": []}, [])
    assert "Kustomization/flux-system/below" in done.gaps
    assert "prod: no change in what is covered" in done.text


def test_what_replaces_a_remote_base_is_not_called_added(krmkit):
    before = flux({"kustomization.yaml": "resources: [keep.yaml, 'https://git.example.com/base?ref=v1']\n"})
    done = diff(krmkit, before, flux({"kustomization.yaml": "resources: [keep.yaml, a.yaml]\n", "a.yaml": CLAIM}))
    assert done.objects == {"prod": []} and "Kustomization/flux-system/app" in done.gaps


def chart(template, name="chart", more=""):
    head = f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n"
    return {f"{name}/Chart.yaml": head + more, f"{name}/templates/a.yaml": template}


def chart_release(kind="GitRepository", **spec):
    spec["chart"] = {"spec": {"chart": "chart", "sourceRef": {"kind": kind, "name": "flux-system"}}}
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", spec=spec)


def application_set(**spec):
    spec["generators"] = [{"git": {"repoURL": URL, "files": [{"path": "*/app.json"}]}}]
    spec["template"] = {"metadata": {"name": "{{name}}"}, "spec": yaml.safe_load(application("", path="app"))["spec"]}
    made = {"app/a.yaml": CLAIM, "web/app.json": '{"name": "web"}'}
    return made | {"argo/set.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "all", "argocd", spec=spec)}


def config(spec):
    return {"krmkit.yaml": f"apiVersion: krmkit.dev/v1\nkind: Repository\nmetadata: {{name: home}}\nspec: {spec}\n"}


CHART_APP = {"argo/web.yaml": application("web", path="chart")}
TWO_APPS = CHART_APP | {"chart/a.yaml": CLAIM, "argo/b.yaml": application("b", path="b"), "b/a.yaml": config_map("b")}
TWO_CLUSTERS = flux({"a.yaml": CLAIM}, ("prod", "lab")) | config("{}")
UNSEEN = {
    "release's chart is remote": (
        flux({"a.yaml": chart_release()}) | chart(CLAIM),
        flux({"a.yaml": chart_release("HelmRepository")}),
    ),
    "app's chart is remote": (
        CHART_APP | chart(CLAIM),
        {"argo/web.yaml": application("web", repoURL="https://charts.example.com", chart="web")},
    ),
    "root app does not parse": (TWO_APPS, {"argo/web.yaml": CHART_APP["argo/web.yaml"] + "  x: [\n"}),
    "root set fails": (application_set(), {"web/app.json": '{"name": '}),
    "cluster is excluded": (TWO_CLUSTERS, config("{exclude: [clusters/prod]}")),
    "cluster is not listed": (TWO_CLUSTERS, config("{clusters: [{name: lab, entry: clusters/lab}]}")),
    "patch was missing": (
        flux({"kustomization.yaml": "resources: [a.yaml]\npatches: [{path: p.yaml}]\n", "a.yaml": CLAIM}),
        {"app/p.yaml": CLAIM.replace("fast", "slow")},
    ),
}


@pytest.mark.parametrize(("before", "edits"), UNSEEN.values(), ids=UNSEEN)
def test_a_claim_that_one_side_does_not_show_is_not_compared(krmkit, before, edits):
    done = diff(krmkit, before, before | edits)
    assert "PersistentVolumeClaim" not in str(done.objects) and "does not show all of its objects" in done.text


def test_a_remote_cluster_that_loses_its_last_unit_loses_its_objects(krmkit):
    before = flux({"a.yaml": CLAIM}, kubeConfig={"secretRef": {"name": "edge"}})
    assert ("removed", "PersistentVolumeClaim", "data") in diff(krmkit, before, bootstrap(prune=True)).objects["edge"]


def test_one_clusters_broken_entry_hides_nothing_of_another(krmkit):
    after = flux({}, ("prod", "lab")) | {"clusters/prod/a.yaml": CLAIM}
    done = diff(
        krmkit,
        flux({}, ("prod", "lab"))
        | {"clusters/lab/kustomization.yaml": "resources: [flux-system/gotk-sync.yaml, app.yaml, gone.yaml]\n"},
        after,
    )
    assert done.objects == {"lab": [], "prod": [("added", "PersistentVolumeClaim", "data")]}


def test_a_cluster_whose_folder_is_gone_keeps_its_objects(krmkit):
    done = diff(krmkit, flux({"a.yaml": CLAIM}, ("prod", "lab")), flux({"a.yaml": CLAIM}))
    assert ("removed", "PersistentVolumeClaim", "data") in done.objects["lab"] and done.notable == []


def test_a_release_that_moves_to_another_namespace_deletes_its_claim(krmkit):
    files = chart(CLAIM.replace("  namespace: flux-system\n", ""))
    done = diff(krmkit, *(files | flux({"a.yaml": chart_release(targetNamespace=name)}) for name in "ab"))
    assert [message.split()[0] for _, message in done.notable] == ["PersistentVolumeClaim/a/data"]


def test_an_application_set_that_is_applied_by_hand_is_compared(krmkit):
    done = diff(krmkit, application_set(), application_set(syncPolicy={"preserveResourcesOnDeletion": True}))
    assert done.objects == {"argo": [("changed", "ApplicationSet", "all")]}


@pytest.mark.parametrize("prunes", [True, False])
def test_what_a_resource_set_made_is_deleted_only_with_the_set(krmkit, prunes):
    spec = {"resources": [yaml.safe_load(CLAIM)]}
    before = flux({"a.yaml": manifest("fluxcd.controlplane.io/v1", "ResourceSet", "all", spec=spec)}, prune=prunes)
    assert [topic for topic, _ in diff(krmkit, before, flux({}, prune=prunes)).notable] == ["removal"] * prunes


def test_a_template_that_leaves_a_charts_dependency_is_removed(krmkit):
    needs = "dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]\n"
    after = CHART_APP | chart(config_map("a"), more=needs) | chart(config_map("b"), "lib")
    done = diff(krmkit, after | {"lib/templates/db/claim.yaml": CLAIM}, after)
    assert done.objects == {"argo": [("removed", "PersistentVolumeClaim", "data")]}


def test_a_change_beside_what_a_chart_makes_up_is_not_called_no_change(krmkit):
    made_up = "{{ randAlphaNum 9 }}"
    sides = (CHART_APP | chart(config_map("a", seed=made_up, ini=f"{made_up} workers={n}")) for n in (1, 2))
    done = diff(krmkit, *sides)
    assert (done.objects, done.gaps) == ({"argo": []}, ["ConfigMap/flux-system/a data.ini"])


def test_a_secret_changes_with_the_variable_in_its_value(krmkit):
    reads = {"substituteFrom": [{"kind": "ConfigMap", "name": "v"}]}
    files = flux({"a.yaml": secret(password="${WORD}")}, postBuild=reads)
    done = diff(krmkit, *(files | {"clusters/prod/v.yaml": config_map("v", WORD=CANARY + n)} for n in "ab"))
    assert done.notable == [("secrets", "Secret/flux-system/db: changed password")] and CANARY not in done.printed


FROM_SECRET = chart_release(valuesFrom=[{"kind": "Secret", "name": "db"}])
GIVES_PASSWORD = {
    "valuesFrom": flux({"a.yaml": FROM_SECRET + secret(**{"values.yaml": f"password: {CANARY}\n"})}),
    "values": flux({"a.yaml": chart_release(values={"password": CANARY})}),
    "values.yaml": CHART_APP | {"chart/values.yaml": f"password: {CANARY}\n"},
}


@pytest.mark.parametrize("files", GIVES_PASSWORD.values(), ids=GIVES_PASSWORD)
def test_a_secret_that_a_chart_copies_from_its_values_is_masked(krmkit, files):
    copies = {"a": "as {{ .Values.password }}", "b": "{{ .Values.password | b64enc }}"}
    done = diff(krmkit, *(files | chart(config_map("a", **copies, c=n)) for n in "xz"))
    assert "   a: (hidden)\n   b: (hidden)\n-  c: x\n+  c: z\n" in done.text and CANARY not in done.printed


def test_a_new_cluster_can_be_named(krmkit):
    done = diff(krmkit, flux({}), flux({}, ("prod", "lab")), "--cluster", "lab")
    assert list(done.objects) == ["lab"] and ("added", "ConfigMap", "keep") in done.objects["lab"]


def test_a_values_file_of_a_chart_that_is_not_rendered_is_compared(krmkit):
    chart = {"repoURL": "https://charts.example.com", "chart": "web", "helm": {"valueFiles": ["$here/values.yaml"]}}
    files = {"argo/web.yaml": application("web", chart, {"repoURL": "https://git.example.com/home.git", "ref": "here"})}
    commit({})
    git("remote", "add", "origin", "https://git.example.com/home.git")
    done = diff(krmkit, *(files | {"values.yaml": f"image: {{tag: v{number}}}\n"} for number in (1, 2)))
    assert [change[:2] for changes in done.objects.values() for change in changes] == [("changed", "ValuesFile")]
    assert [topic for topic, _ in done.notable] == ["version"]


def test_markdown_fits_a_comment_says_what_it_cut_and_keeps_text_as_text(krmkit):
    hostile = "```\n</details><img src=x> @someone [a](https://example.com)\n````\n# heading"
    large = "".join(config_map(f"large-{n}", text="\n".join(f"line {k}" for k in range(2000))) for n in range(5))
    after = flux({"a.yaml": large + config_map("a", text=hostile) + binding("<b>@team</b> *x*")})
    done = diff(krmkit, flux({}), after)
    assert len(done.markdown.encode()) < 65536 and "Cut to fit a comment" in done.markdown
    assert all(f"large-{n}" in done.markdown for n in range(5)) and "img src" in done.markdown
    tokens = MarkdownIt().parse(done.markdown)
    inline = [child for token in tokens for child in token.children or ()]
    assert not [one for one in tokens + inline if one.type.startswith(("html", "link", "image", "em_"))]
    assert not [one for one in inline if one.type == "text" and "@" in one.content]


def test_no_hook_or_filter_runs_and_export_attributes_hide_nothing(krmkit):
    attributes = {".gitattributes": "app/a.yaml export-ignore filter=spy diff=spy\n"}
    commit(flux({"a.yaml": config_map("a")}) | attributes)
    for name in ("filter.spy.smudge", "filter.spy.clean", "diff.spy.textconv", "core.fsmonitor"):
        git("config", name, f"touch {os.path.abspath('ran')}")
    done = krmkit("diff", "HEAD", "repo")
    assert (done.status, done.out, os.path.exists("ran")) == (0, "prod: no change\n", False)


POD = {"metadata": {"labels": {"a": "1", "b": "1"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
WORKLOAD = {"spec": {"selector": {"matchLabels": {"a": "1"}}, "template": POD}}
STORAGE = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
VERSION = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
BINDING = {"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}}
VALID = dict.fromkeys(["Deployment", "DaemonSet", "ReplicaSet", "StatefulSet"], WORKLOAD) | {
    "Job": {"spec": {"completions": 1, "template": {"spec": POD["spec"] | {"restartPolicy": "Never"}}}},
    "Service": {"spec": {"clusterIP": "None", "ports": [{"port": 80}]}},
    "PersistentVolumeClaim": {"spec": STORAGE | {"storageClassName": "a", "volumeName": "a"}},
    "Secret": {},
    "RoleBinding": BINDING,
    "ClusterRoleBinding": BINDING,
    "StorageClass": {"provisioner": "a"},
    "IngressClass": {"spec": {"controller": "example.com/a"}},
    "PriorityClass": {"value": 1},
    "CustomResourceDefinition": {
        "spec": {
            "group": "example.com",
            "scope": "Cluster",
            "names": {"kind": "Fixed", "plural": "fixeds"},
            "versions": [VERSION],
        }
    },
}
OTHER_VALUES = """
selector: {matchLabels: {b: "1"}}
volumeClaimTemplates:
- {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
template: {spec: {restartPolicy: Never, containers: [{name: a, image: b}]}}
accessModes: [ReadWriteMany]
parameters: {a: b}
podManagementPolicy: Parallel
completionMode: Indexed
clusterIP: 10.96.0.77
volumeMode: Block
kind: Role
reclaimPolicy: Retain
volumeBindingMode: WaitForFirstConsumer
controller: example.com/b
value: 2
scope: Namespaced
"""


def test_the_api_server_refuses_to_change_each_field_that_is_called_immutable(apiserver):
    others = yaml.safe_load(OTHER_VALUES)
    for (kind, group), fields in IMMUTABLE.items():
        name = "fixeds.example.com" if kind == "CustomResourceDefinition" else "immutable"
        head = {
            "apiVersion": f"{group}/v1".lstrip("/"),
            "kind": kind,
            "metadata": {"name": name, "namespace": "default"},
        }
        apiserver.apply(head | VALID[kind])
        for field in fields:
            changed = place = json.loads(json.dumps(head | VALID[kind]))
            *above, key = field.split(".")
            for step in above:
                place = place[step]
            place[key] = others.get(key, "other")
            with pytest.raises(ApiError, match=r"immutable|[Ff]orbidden|not change|not be changed"):
                apiserver.apply(changed)
        apiserver.delete(head)

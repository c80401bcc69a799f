"""`--fix` writes each correction where its value comes from, and only when a build confirms it."""

import os
from pathlib import Path

import pytest

from tests.check.harness import (
    PODS,
    WRONG,
    application,
    bootstrap,
    check,
    config_map,
    definition,
    flannel,
    manifest,
    unit,
)
from tests.check.test_argo import NET_CONF
from tests.cli.samples import write
from tests.rigs.sops import encrypt

DECOY = "10.9.0.0/16"
PATCH = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "flannel", spec={"values": {"podCidr": WRONG}})[4:]
OPERATION = f"- op: replace\n  path: /spec/values/podCidr\n  value: {WRONG}\n"
FROM_SETTINGS = {"postBuild": {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}}
VALUES_FROM = flannel(None, valuesFrom=[{"kind": "ConfigMap", "name": "values"}])
GENERATED = """\
namespace: flux-system
resources: [release.yaml]
configurations: [names.yaml]
configMapGenerator:
- {name: values, files: [values.yaml]}
"""
SETTINGS = "configMapGenerator: [{name: settings, envs: [s.env], options: {disableNameSuffixHash: true}}]"
NAMES = "nameReference:\n- kind: ConfigMap\n  fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]\n"


def indented(text, depth):
    return "".join(" " * depth + line for line in text.splitlines(keepends=True))


def repository(files, **spec):
    return bootstrap() | {"kubeadm.yaml": definition(), "clusters/prod/cni.yaml": unit("cni", "./cni", **spec)} | files


def patched(patch, base=DECOY, **more):
    return repository(
        {"cni/release.yaml": flannel(base), "cni/kustomization.yaml": f"resources: [release.yaml]\npatches:\n{patch}"}
        | more
    )


CASES = {
    "manifest": (
        repository({"cni/a.yaml": "# kept\n" + config_map("a") + flannel()}),
        "cni/a.yaml",
        f"podCidr: {WRONG}",
    ),
    "embedded": (repository({"cni/a.yaml": NET_CONF}), "cni/a.yaml", f'"Network": "{WRONG}"'),
    "patch file": (patched("- path: p.yaml", **{"cni/p.yaml": PATCH}), "cni/p.yaml", f"podCidr: {WRONG}"),
    "patch over an equal base": (
        patched("- path: p.yaml", WRONG, **{"cni/p.yaml": PATCH}),
        "cni/p.yaml",
        f"podCidr: {WRONG}",
    ),
    "inline operation": (
        patched(f"- target: {{kind: HelmRelease}}\n  patch: |\n{indented(OPERATION, 4)}"),
        "cni/kustomization.yaml",
        f"value: {WRONG}",
    ),
    "component": (
        repository(
            {
                "cni/a.yaml": flannel(DECOY),
                "c/p.yaml": PATCH,
                "c/kustomization.yaml": "kind: Component\npatches: [{path: p.yaml}]",
            },
            components=["../c"],
        ),
        "c/p.yaml",
        f"podCidr: {WRONG}",
    ),
    "flux patch": (
        repository(
            {
                "cni/a.yaml": flannel(DECOY),
                "clusters/prod/cni.yaml": unit("cni", "./cni") + f"  patches:\n  - patch: |\n{indented(PATCH, 6)}",
            }
        ),
        "clusters/prod/cni.yaml",
        f"podCidr: {WRONG}",
    ),
    "values file": (
        repository(
            {
                "cni/release.yaml": VALUES_FROM,
                "cni/kustomization.yaml": GENERATED,
                "cni/names.yaml": NAMES,
                "cni/values.yaml": f"a: 1\npodCidr: '{WRONG}'  # ours\n",
            }
        ),
        "cni/values.yaml",
        f"podCidr: '{WRONG}'  # ours",
    ),
    "substitute": (
        repository({"cni/a.yaml": flannel("${P}")}, postBuild={"substitute": {"P": WRONG}}),
        "clusters/prod/cni.yaml",
        f"P: {WRONG}",
    ),
    "variable in a document": (
        repository(
            {
                "cni/a.yaml": NET_CONF.replace(WRONG, "${PODS}") + config_map("proxy", trusted="${PODS}"),
                "clusters/prod/s.yaml": config_map("settings", PODS=WRONG),
            },
            **FROM_SETTINGS,
        ),
        "clusters/prod/s.yaml",
        f"PODS: {WRONG}",
    ),
    "env file": (
        repository(
            {
                "cni/a.yaml": flannel("${P}"),
                "clusters/prod/s/s.env": f"A=1\nP={WRONG}\n",
                "clusters/prod/s/kustomization.yaml": "namespace: flux-system\n" + SETTINGS,
            },
            **FROM_SETTINGS,
        ),
        "clusters/prod/s/s.env",
        f"P={WRONG}",
    ),
    "default": (
        repository({"cni/a.yaml": flannel(f"${{P:={WRONG}}}")}, postBuild={"substitute": {"A": "1"}}),
        "cni/a.yaml",
        f"podCidr: ${{P:={WRONG}}}",
    ),
}


@pytest.mark.parametrize(("files", "file", "line"), CASES.values(), ids=CASES)
def test_a_value_is_found_and_corrected_where_it_comes_from(krmkit, files, file, line):
    assert check(krmkit, files).lines == [(file, line)]
    done = check(krmkit, {}, "--fix")
    assert (done.status, list(done.changed)) == (0, [file])
    assert Path("repo", file).read_text() == files[file].replace(WRONG, PODS)


def test_what_is_missing_is_added(krmkit):
    done = check(
        krmkit, repository({"cni/a.yaml": flannel(), "kubeadm.yaml": definition(pods=f"{PODS},fd00:42::/56")}), "--fix"
    )
    assert done.status == 0
    assert [line.replace('"', "") for line in done.changed["cni/a.yaml"]] == [
        f"podCidr: {PODS}",
        "podCidrv6: fd00:42::/56",
    ]


@pytest.mark.parametrize(
    "encode", [lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: text.rstrip().encode("utf-16")]
)
def test_a_file_keeps_its_encoding_and_mode(krmkit, encode):
    write(repository({"cni/a.yaml": encode(flannel())}), "repo")
    file = Path("repo/cni/a.yaml")
    file.chmod(0o640)
    assert krmkit("check", "repo", "--fix").status == 0
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (encode(flannel(PODS)), 0o640)


def two_clusters(second):
    files = {
        "clusters/test/cni.yaml": unit("cni", "./cni"),
        "test.yaml": definition("test", second),
        "cni/a.yaml": flannel(),
    }
    return repository(files) | bootstrap("test")


@pytest.mark.parametrize("second", [WRONG, "10.7.0.0/16"])
def test_a_shared_base_is_left_alone_and_the_advice_works(krmkit, second):
    done = check(krmkit, two_clusters(second), "--fix")
    assert (done.status, done.changed) == (1, {})
    assert (
        "prod and the cluster test share cni/a.yaml but need different values; use a patch or a variable" in done.said
    )
    assert "run with --fix" not in done.said
    patches = {
        f"clusters/{name}/cni.yaml": unit("cni", "./cni", patches=[{"patch": PATCH}]) for name in ("prod", "test")
    }
    done = check(krmkit, patches, "--fix")
    assert done.status == 0
    assert "cni/a.yaml" not in done.changed


def test_a_shared_base_is_corrected_when_all_agree(krmkit):
    done = check(krmkit, two_clusters(PODS), "--fix")
    assert (done.status, done.changed) == (0, {"cni/a.yaml": [f"podCidr: {PODS}"]})


def test_a_variable_that_two_fields_need_otherwise_is_left_alone(krmkit):
    dns = manifest(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        "dns",
        spec={"chart": {"spec": {"chart": "coredns"}}, "values": {"service": {"clusterIP": "${P}"}}},
    )
    done = check(
        krmkit, repository({"cni/a.yaml": flannel("${P}") + dns}, postBuild={"substitute": {"P": PODS}}), "--fix"
    )
    assert (done.status, done.changed) == (1, {})


def test_an_encrypted_file_is_never_edited(krmkit, age_key):
    sealed = encrypt(
        flannel(driftDetection={"mode": "enabled"}), age_key, flags=["--encrypted-regex", "^driftDetection$"]
    )
    done = check(krmkit, repository({"cni/a.yaml": sealed}, decryption={"provider": "sops"}), "--fix")
    assert (done.status, done.changed) == (1, {})
    assert "encrypted" in done.said


def test_a_variable_that_is_not_set_is_not_replaced(krmkit):
    files = bootstrap() | {"kubeadm.yaml": definition(), "cni/flannel.yaml": flannel("${PODS}")}
    done = check(
        krmkit, files | {"clusters/prod/cni.yaml": unit("cni", "cni", postBuild={"substitute": {"A": "b"}})}, "--fix"
    )
    assert (done.changed, "the variable PODS is not set" in done.said) == ({}, True)
    assert (
        check(krmkit, {"clusters/prod/cni.yaml": unit("cni", "cni", postBuild={"substitute": {"PODS": PODS}})}).status
        == 0
    )


def test_a_file_behind_a_linked_folder_is_corrected(krmkit):
    os.makedirs("repo/cni")
    os.symlink("../base", "repo/cni/link")
    files = {"kubeadm.yaml": definition("argo"), "argo/cni.yaml": application("cni", path="cni")}
    files |= {"cni/kustomization.yaml": "resources: [link]\n", "base/kustomization.yaml": "resources: [cni.yaml]\n"}
    assert check(krmkit, files | {"base/cni.yaml": flannel()}, "--fix").changed == {
        "base/cni.yaml": [f"podCidr: {PODS}"]
    }


def test_a_releases_chart_in_the_repository_is_corrected(krmkit):
    chart = {"spec": {"chart": "./charts/cni", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}}
    files = bootstrap() | {
        "kubeadm.yaml": definition(),
        "clusters/prod/cni.yaml": flannel(None, chart=chart),
        "charts/cni/Chart.yaml": "name: cni\ndependencies: [{name: flannel, version: 1.0.0}]\n",
        "charts/cni/values.yaml": f"flannel:\n  podCidr: {WRONG}\n",
    }
    assert check(krmkit, files, "--fix").changed == {"charts/cni/values.yaml": [f"podCidr: {PODS}"]}


def test_a_warning_of_the_old_range_outlasts_the_fix_unless_it_followed(krmkit):
    users = config_map("follows", trusted="${PODS}") + config_map("stays", trusted=WRONG)
    files = bootstrap() | {
        "kubeadm.yaml": definition(),
        "clusters/prod/cni.yaml": unit("cni", "cni", postBuild={"substitute": {"PODS": WRONG}}),
        "cni/flannel.yaml": flannel("${PODS}") + users,
    }
    done = check(krmkit, files, "--fix", "--strict")
    warnings = [result["message"].split()[0] for result in done.results if result["severity"] == "warning"]
    assert (done.status, done.errors, warnings) == (1, [], ["ConfigMap/flux-system/stays"])


def test_an_anchor_is_not_written_out(krmkit):
    done = check(
        krmkit, repository({"cni/a.yaml": flannel().replace(WRONG, f"&pods {WRONG}\n    other: *pods")}), "--fix"
    )
    assert (done.status, done.changed) == (1, {})
    assert "are aliases of this one" in done.said


def test_a_variable_in_a_unit_that_has_none_is_an_error_and_is_kept(krmkit):
    done = check(krmkit, repository({"cni/a.yaml": flannel("${P}")}), "--fix")
    assert (done.status, done.changed, set(done.lines)) == (1, {}, {("cni/a.yaml", "podCidr: ${P}")})
    assert "set it in the unit's postBuild" in done.said
    assert check(krmkit, repository({}, postBuild={"substitute": {"P": PODS}})).status == 0


def test_a_hubs_variable_is_not_corrected_for_a_cluster_that_did_not_ask(krmkit):
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}
    units = (
        unit(name, "./infra", postBuild=variables, kubeConfig={"secretRef": {"name": f"{name}-kubeconfig"}})
        for name in ("prod", "edge")
    )
    files = bootstrap("hub") | {"clusters/hub/all.yaml": config_map("settings", PODS=WRONG) + "".join(units)}
    report = check(krmkit, files | {"infra/flannel.yaml": flannel("${PODS}"), "prod.yaml": definition()}, "--fix")
    assert (report.status, report.changed) == (1, {})
    assert "the cluster edge share clusters/hub/all.yaml" in report.said

"""What a step makes from decrypted data is decrypted data."""

import base64
from pathlib import Path

import pytest

from krm_sdk import parse_objects
from krmkit.report.diff import describe_changes
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.declarations import is_step, read_steps
from krmkit.steps.engine.outcome import run_on_copies
from krmkit.steps.engine.registry import FUNCTIONS
from krmkit.steps.engine.run import Run
from tests.cli.samples import FLANNEL, cluster, config_map, step, tree, write
from tests.rigs.sops import encrypt
from tests.rigs.tools import REPOSITORY

MARKER = "canary"
DEFINITION = f"""\
apiVersion: rbacmanager.reactiveops.io/v1beta1
kind: RBACDefinition
metadata: {{name: team}}
rbacBindings:
- name: devs
  subjects: [{{kind: User, name: {MARKER}@example.com}}, {{kind: ServiceAccount, name: {MARKER}bot, namespace: ci}}]
  clusterRoleBindings: [{{clusterRole: view}}]
"""
RUNTIME = f"""\
apiVersion: infrastructuremanager.kyma-project.io/v1
kind: Runtime
metadata: {{name: c1}}
spec:
  shoot: {{networking: {{pods: 10.32.0.0/14, services: 10.128.0.0/16}}}}
  security: {{administrators: [{MARKER}@example.com, {MARKER.title()}@example.com]}}
"""
ENDPOINT = cluster() + f"  controlPlaneEndpoint: {{host: {MARKER}.example.com, port: 6443}}\n"


def target(value, path="data.a", kind="ConfigMap"):
    return step("InjectCIDRs", f"{{targets: [{{select: {{kind: {kind}}}, fieldPath: '{path}', value: {value}}}]}}")


@pytest.fixture
def sealed(age_key, monkeypatch):
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(age_key.path))
    return lambda text, keys: encrypt(text.removeprefix("---\n"), age_key, flags=["--encrypted-regex", f"^({keys})$"])


@pytest.mark.parametrize(
    ("source", "keys", "steps", "hidden"),
    [
        (DEFINITION, "subjects", step("ExpandAdmins"), MARKER),
        (DEFINITION, "subjects", step("ExpandAdmins", "{bindingPerSubject: true}"), MARKER),
        (RUNTIME, "administrators", step("ExpandAdmins"), MARKER),
        (ENDPOINT, "host", target("endpoint"), MARKER),
        (cluster(), "services", target("dnsAddress"), "10.128.0.10"),
    ],
    ids=["subjects", "names", "administrators", "host", "derived-address"],
)
def test_derived_data_is_masked_and_needs_write_plaintext(krmkit, sealed, source, keys, steps, hidden):
    write({"c.yaml": sealed(source, keys), "s.yaml": step("DecryptSops") + steps})
    write({"m.yaml": config_map("a", "data: {a: x}\n")})
    render = ("render", "m.yaml", "-c", "c.yaml", "-c", "s.yaml")
    assert hidden in krmkit(*render).out
    diff, refused = krmkit(*render, "--diff"), krmkit(*render, "-o", "out")
    assert (diff.status, refused.status) == (0, 1)
    assert "(hidden" in diff.out
    assert "--write-plaintext" in refused.err
    assert hidden not in (diff.out + diff.err + refused.err).lower()
    assert krmkit(*render, "-o", "out", "--write-plaintext").status == 0
    holders = [name for name, text in tree("out").items() if hidden in text and name.endswith(".yaml")]
    assert {Path("out", name).stat().st_mode & 0o777 for name in holders} == {0o600}


@pytest.mark.parametrize("way", ["listed", "files", "generator"])
def test_what_does_not_depend_on_a_secret_stays_visible(krmkit, sealed, way):
    decrypt = step("DecryptSops", "{}" if way == "listed" else "{files: [c.yaml]}")
    write({"c.yaml": sealed(ENDPOINT, "host"), "g.yaml": decrypt, "kustomization.yaml": "generators: [g.yaml]\n"})
    write({"s.yaml": decrypt * (way != "generator") + target("endpoint", "spec.url", "Probe")})
    source = {"listed": ["-c", "c.yaml"], "files": [], "generator": ["."]}[way]
    write({"m.yaml": FLANNEL + "---\napiVersion: example.com/v1\nkind: Probe\nmetadata: {name: p}\nspec: {url: x}\n"})
    done = krmkit("render", "m.yaml", *source, "-c", "s.yaml", "--diff")
    assert '+      "Network": "10.32.0.0/14"' in done.out
    assert "10.244.0.0/16 -> 10.32.0.0/14" in done.err
    assert "spec.url: (hidden) -> (hidden)" in done.err
    assert MARKER not in done.out + done.err


def test_an_error_about_a_decrypted_value_keeps_its_cause_and_place(krmkit, sealed):
    write({"c.yaml": sealed(cluster(pods="10.77.5.0/16"), "pods"), "s.yaml": step("DecryptSops") + step("InjectCIDRs")})
    write({"m.yaml": FLANNEL})
    done = krmkit("render", "m.yaml", "-c", "c.yaml", "-c", "s.yaml")
    assert "Cluster/c1 spec.clusterNetwork.pods.cidrBlocks[0]: (hidden) has host bits set; use (hidden)" in done.err


def test_a_redacted_message_keeps_its_own_examples(krmkit, sealed):
    write({"c.yaml": sealed(cluster(pods=MARKER), "pods"), "s.yaml": step("DecryptSops") + step("InjectCIDRs")})
    done = krmkit("render", "-c", "c.yaml", "-c", "s.yaml")
    assert "'(hidden)' is not a CIDR range; write one such as 10.32.0.0/14 or fd" in done.err


def test_a_field_is_cut_where_it_enters_a_decrypted_value(krmkit, sealed):
    secret = (
        f"apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\nstringData:\n  cfg: '{MARKER}: {{net: 1.2.3.0/24}}'\n"
    )
    steps = step("DecryptSops") + target("pods", "stringData.cfg.*.net", "Secret")
    write({"m.yaml": sealed(secret, "stringData"), "s.yaml": steps + cluster()})
    done = krmkit("render", "m.yaml", "-c", "s.yaml", "--diff")
    assert "Secret/s stringData.cfg: " in done.err
    assert MARKER not in done.out + done.err
    assert "1.2.3.0" not in done.out + done.err


@pytest.mark.parametrize("function", [row for row in FUNCTIONS if "secrets" not in row.tags], ids=lambda row: row.name)
def test_a_marker_in_any_field_of_a_decrypted_object_reaches_no_open_output(function):
    files = sorted((REPOSITORY / "catalog" / function.name / "examples" / "kpt").glob("*.yaml"))
    objects = [item for file in files for item in parse_objects(file.read_bytes(), source=file.name)]
    steps = read_steps((item, "") for item in objects if is_step(item))
    manifests = [item for item in objects if not is_step(item)] + parse_objects(
        RUNTIME * (function.kind == "ExpandAdmins")
    )
    forms = [MARKER, *(base64.b64encode(b"x" * skip + MARKER.encode() * 2).decode()[4:-4] for skip in range(3))]
    tried = set()
    for number, item in enumerate(manifests):
        for leaf in item.leaves():
            shape = (item.kind, *(key for key in leaf.path if isinstance(key, str)))
            if leaf.path[0] in ("apiVersion", "kind", "metadata") or not isinstance(leaf.value, str) or shape in tried:
                continue
            tried.add(shape)
            planted = [other.copy() for other in manifests]
            planted[number].set(*leaf.path, value=leaf.value + MARKER * 2)
            for other in planted:
                other.sensitive = other is planted[number] or other.kind == "Runtime"
            outcome = run_on_copies(planted, [], steps, Run(Caller(honours_paths=True)))
            shown = [str(result.to_dict()) for result in outcome.results]
            shown += [other.to_yaml() for other in outcome.printed if not other.sensitive]
            # The lines that only stand around a change are the planted input's own.
            shown += [line for line in describe_changes(outcome, colour=False).splitlines() if line[0] == "+"]
            assert not [text for text in shown if any(form in text for form in forms)], shape
    assert len(tried) > 3

"""The post-renderer, under real Helm 3 and 4."""

import pytest

from tests.rigs.tools import REPOSITORY, run
from tests.ship import samples
from tests.ship.pages import follow
from tests.ship.samples import FLANNEL, INJECT, PASSWORD, PODS, step, write

PLUGIN = REPOSITORY / "integrations/helm"
CHART = {"chart/Chart.yaml": "apiVersion: v2\nname: cni\nversion: 1.0.0\n", "chart/templates/flannel.yaml": FLANNEL}
ADMINS = step("ExpandAdmins", administrators=["admin@example.com"])


@pytest.fixture
def home(tmp_path):
    write(tmp_path, CHART)
    folders = {f"HELM_{name}_HOME": tmp_path / ".helm" / name for name in ("DATA", "CACHE", "CONFIG")}
    return folders | {"HELM_PLUGINS": None, "KUBECONFIG": tmp_path / "no-cluster"}


@pytest.fixture(params=["helm3", "helm"], ids=["helm3", "helm4"])
def helm(request, home, tmp_path):
    renderer = PLUGIN / "post-render"
    if request.param == "helm":
        run("helm", "plugin", "install", PLUGIN, env=home)
        renderer = "krmkit"

    def invoke(*args, env=None, **options):
        command = [request.param, *(args or ["template", "chart"]), "--post-renderer", renderer]
        return run(*command, env=home | (env or {}), cwd=tmp_path, **options)

    invoke.is_4 = request.param == "helm"
    return invoke


def test_steps_edit_and_add_to_the_charts_objects(helm, tmp_path):
    write(tmp_path, {"krmkit.yaml": INJECT + ADMINS})
    output = helm().stdout
    assert samples.flannel_network(output) == PODS
    assert samples.bound_users(output) == ["admin@example.com"]
    assert "postrender-filename" not in output


def test_arguments_name_the_files_of_steps(helm, tmp_path):
    write(tmp_path, {"my steps/networks.yaml": INJECT, "admins.yaml": ADMINS})
    files = ["--post-renderer-args=my steps/networks.yaml", "--post-renderer-args=admins.yaml"]
    output = helm("template", "chart", *files).stdout
    assert (samples.flannel_network(output), samples.bound_users(output)) == (PODS, ["admin@example.com"])


@pytest.mark.parametrize("template", ["{{ if false }}a: b{{ end }}", "# a comment"], ids=["nothing", "a comment"])
def test_the_steps_run_on_a_chart_with_no_objects(helm, tmp_path, template):
    write(tmp_path, {"krmkit.yaml": ADMINS, "chart/templates/flannel.yaml": template})
    assert samples.bound_users(helm().stdout) == ["admin@example.com"]


def test_the_script_keeps_the_line_breaks_that_end_a_value(tmp_path):
    manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  b: |+\n    $c \\n %s\n\n"
    write(tmp_path, {"krmkit.yaml": step("DecryptSops")})
    assert run(PLUGIN / "post-render", stdin=manifest, cwd=tmp_path).stdout == manifest


def test_a_secret_is_decrypted_with_the_callers_key(helm, tmp_path, age_key):
    steps = step("DecryptSops", files=["db.enc.yaml"])
    write(tmp_path, {"krmkit.yaml": steps, "db.enc.yaml": samples.encrypted_secret(age_key)})
    assert samples.password(helm(env=age_key.env).stdout) == PASSWORD


def test_a_failed_step_fails_helm_and_only_helm_3_says_why(helm, tmp_path):
    write(tmp_path, {"krmkit.yaml": step("InjectCIDRs", pods=["192.168.5.0/16"])})
    done = helm(check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert ("192.168.0.0/16" in done.stderr) is not helm.is_4


def test_a_missing_file_of_steps_fails_helm(helm):
    done = helm(check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "post render" in done.stderr


def test_a_step_in_a_chart_is_refused(helm, tmp_path):
    write(tmp_path, {"krmkit.yaml": INJECT, "chart/templates/step.yaml": ADMINS})
    done = helm(check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "post render" in done.stderr


def test_only_helm_4_passes_hooks_through_the_steps(helm, tmp_path):
    hooks = FLANNEL.replace("\nmetadata:\n", "\nmetadata:\n  annotations: {helm.sh/hook: pre-install}\n")
    hooks = hooks.replace("namespace: kube-flannel", "namespace: hooks")
    write(tmp_path, {"krmkit.yaml": INJECT, "chart/templates/hooks.yaml": hooks})
    output = helm().stdout
    assert (output.count(PODS), output.count("10.244.0.0/16")) == ((2, 0) if helm.is_4 else (1, 1))


def test_an_install_applies_the_rendered_objects(helm, tmp_path, apiserver):
    name = f"ship-helm-{4 if helm.is_4 else 3}"
    write(
        tmp_path,
        {
            "krmkit.yaml": INJECT,
            "chart/templates/flannel.yaml": FLANNEL.replace("space: kube-flannel", f"space: {name}"),
        },
    )
    helm("install", "cni", "chart", "--namespace", name, "--create-namespace", env={"KUBECONFIG": apiserver.kubeconfig})
    stored = apiserver.get(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kube-flannel-cfg", "namespace": name}}
    )
    assert PODS in stored["data"]["net-conf.json"]


def test_the_pages_commands_work(home, tmp_path):
    outputs = follow("docs/helm.md", tmp_path, home)
    rendered = [output[output.index("---") :] for output in outputs]
    assert [samples.flannel_network(text) for text in rendered] == [PODS] * 3

"""Credentials follow the controller, and nothing of them stays behind."""

import base64

import pytest
import yaml

from krm_sdk import KubeObject, Results
from krmkit.steps.plan_addons.placement import check_no_leak
from tests.plan_addons.placement.harness import TOKEN, Driver, as_items, make, of_kind, one, secret, workload
from tests.rigs import sops


@pytest.fixture
def driver():
    return Driver()


@pytest.fixture
def bare(driver):
    """The driver without its Secret."""
    driver.objects.remove(driver.secret)
    return driver


def secret_read_by(placed):
    return placed.pod["containers"][0]["env"][0]["valueFrom"]["secretKeyRef"]["name"]


def leaks(obj):
    report = Results()
    check_no_leak(as_items([obj]), ["cloud"], report)
    return [result.location.field for result in report if result.severity == "error"]


def node(volume=None, **container):
    return workload("DaemonSet", "node", {"containers": [container], "volumes": [volume] if volume else []})


def config(text):
    return make("v1", "ConfigMap", "settings", data={"file": text})


def test_every_kind_of_reference_is_renamed(driver):
    driver.container["envFrom"] = [{"secretRef": {"name": "cloud"}}]
    driver.pod["volumes"] = [
        {"name": "a", "secret": {"secretName": "cloud"}},
        {"name": "b", "projected": {"sources": [{"secret": {"name": "cloud"}}]}},
    ]
    placed = driver.place()
    assert yaml.safe_dump(placed.pod).count(one(placed.management, "Secret")["metadata"]["name"]) == 4


def test_a_credential_outside_the_selection_is_consumed_and_its_copy_is_not_local(bare):
    bare.secret["metadata"]["annotations"] = {"config.kubernetes.io/local-config": "true"}
    (original,) = as_items([bare.secret])
    original.sensitive = True
    placed = bare.place(others=[original])
    assert placed.consumed == [original]
    assert one(placed.management, "Secret")["metadata"] == {"name": secret_read_by(placed), "namespace": "fleet"}
    assert [item.kind for item in placed.objects if item.sensitive] == ["Secret"]


def test_a_credential_beside_the_cluster_stays_for_its_provider(bare):
    placed = bare.place(others=[secret("cloud", "fleet")])
    assert one(placed.management, "Secret")["metadata"]["name"] == secret_read_by(placed)
    assert placed.consumed == []


def test_an_ambiguous_credential_is_refused(bare):
    (error,) = bare.place(others=[secret("cloud", "a"), secret("cloud", "b")]).errors
    assert "could be any of Secret/a/cloud, Secret/b/cloud" in error


def test_an_encrypted_credential_still_decrypts_as_flux_does_it(bare, age_key):
    encrypted = sops.encrypt(yaml.safe_dump(bare.secret), age_key, flags=sops.SECRET_DATA_ONLY)
    placed = bare.place(others=[KubeObject.parse(encrypted)])
    text = placed.objects[0].to_yaml()
    assert TOKEN not in text
    clear = yaml.safe_load(sops.decrypt(text, age_key, flags=["--ignore-mac"]).stdout)
    assert (clear["metadata"]["name"], clear["stringData"]) == (secret_read_by(placed), {"token": TOKEN})


def test_a_credential_that_is_not_in_the_list_is_asked_for_by_its_new_name(bare):
    placed = bare.place()
    (warning,) = placed.messages("warning")
    assert f"create it as {secret_read_by(placed)} " in warning
    assert not placed.errors


def test_a_misspelt_credential_is_refused(driver):
    (error,) = driver.place(credentials=["clod"]).errors
    assert "credential clod is not a Secret in the list" in error


def test_an_unlisted_secret_that_the_controller_reads_is_a_credential_too(driver):
    assert not of_kind(driver.place(credentials=[]).workload, "Secret")
    driver.add_node_side(envFrom=[{"secretRef": {"name": "cloud"}}])
    (error,) = driver.place(credentials=[]).errors
    assert "DaemonSet/kube-system/acme-node spec.template.spec.containers[0].envFrom[0].secretRef.name" in error
    assert "give the node side a Secret of its own" in error


def test_an_unlisted_secret_is_not_taken_from_outside_the_selection(bare):
    (error,) = bare.place(credentials=[], others=[bare.secret]).errors
    assert "add cloud to the addon's credentials" in error


@pytest.mark.parametrize(("key", "offered"), [("ACME_TOKEN", True), ("token", False)])
def test_a_controller_that_names_no_secret_gets_one_that_holds_variables(bare, key, offered):
    del bare.container["env"]
    placed = bare.place(others=[secret("cloud", keys=[key])])
    reference = {"secretRef": {"name": one(placed.management, "Secret")["metadata"]["name"]}}
    assert placed.pod["containers"][0].get("envFrom") == ([reference] if offered else None)
    assert ["no controller reads it" in entry for entry in placed.messages("warning")] == ([] if offered else [True])


@pytest.mark.parametrize("shared", [False, True])
def test_settings_and_pull_secrets_are_copied_and_stay_only_if_needed(driver, shared):
    driver.objects += [config("a"), make("v1", "Secret", "pull", data={})]
    driver.container["envFrom"] = [{"configMapRef": {"name": "settings"}}]
    driver.account["imagePullSecrets"] = [{"name": "pull"}]
    if shared:
        driver.add_node_side(envFrom=[{"configMapRef": {"name": "settings"}}])["imagePullSecrets"] = [{"name": "pull"}]
    placed = driver.place()
    names = {obj["metadata"]["name"] for obj in placed.management}
    assert not placed.errors
    assert placed.pod["imagePullSecrets"][0]["name"] in names
    assert placed.pod["containers"][0]["envFrom"][0]["configMapRef"]["name"] in names
    assert [len(of_kind(placed.workload, kind)) for kind in ("ConfigMap", "Secret")] == [shared, shared]


def test_a_storage_class_whose_secret_the_controller_can_no_longer_read_is_refused(driver):
    driver.as_csi()
    parameters = {"csi.storage.k8s.io/node-stage-secret-name": "a", "csi.storage.k8s.io/provisioner-secret-name": "b"}
    driver.objects.append(make("storage.k8s.io/v1", "StorageClass", "fast", None, parameters=parameters))
    (error,) = driver.place().errors
    assert "provisioner-secret-name" in error
    driver.rules.append({"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]})
    assert not driver.place(workloadSecrets=["b"]).errors


@pytest.mark.parametrize(
    "copy",
    [
        make("v1", "Secret", "node", data={"t": base64.b64encode(TOKEN.encode()).decode()}),
        config(f"[Global]\npassword = {TOKEN}\n"),
        node(env=[{"name": "T", "value": TOKEN}]),
    ],
)
def test_a_credentials_value_under_another_name_is_refused(driver, copy):
    driver.objects.append(copy)
    (error,) = driver.place().errors
    assert "repeats key token of credential cloud" in error


@pytest.mark.parametrize(
    ("obj", "field"),
    [
        (secret("cloud", "other"), ""),
        (make("bitnami.com/v1alpha1", "SealedSecret", "cloud"), ""),
        (make("external-secrets.io/v1", "ExternalSecret", "x", spec={"target": {"name": "cloud"}}), ""),
        (node({"secret": {"secretName": "cloud"}}), "secret.secretName"),
        (node({"projected": {"sources": [{"secret": {"name": "cloud"}}]}}), "secret.name"),
        (node({"csi": {"nodePublishSecretRef": {"name": "cloud"}}}), "nodePublishSecretRef.name"),
        (node(env=[{"valueFrom": {"secretKeyRef": {"name": "cloud", "optional": True}}}]), "secretKeyRef.name"),
        (node(env=[{"name": "SECRET_NAME", "value": "cloud"}]), "env[0].value"),
        (node(args=["--config-secret-name=kube-system/cloud"]), "args[0]"),
        (node(args=["--config-secret", "cloud"]), "args[1]"),
        (make("v1", "ServiceAccount", "node", secrets=[{"name": "cloud"}]), "secrets[0].name"),
        (make("storage.k8s.io/v1", "StorageClass", "s", parameters={"x/node-stage-secret-name": "cloud"}), '-name"]'),
        (make("x/v1", "Role", "r", rules=[{"resources": ["secrets"], "resourceNames": ["cloud"]}]), "resourceNames[0]"),
        (make("x/v1", "Thing", "t", spec={"from": {"kind": "Secret", "name": "cloud"}}), "spec.from.name"),
        (config('[Global]\nsecret-name = "cloud"\n'), "data.file"),
        (config("auth:\n  secretRef:\n    name: cloud\n"), "data.file"),
        (config('{"existingSecret": "cloud"}'), "data.file"),
        (make("v1", "Secret", "s", data={"f": base64.b64encode(b"secretName: cloud").decode()}), "data.f"),
    ],
)
def test_a_credential_or_a_reference_to_one_is_a_leak(obj, field):
    (found,) = leaks(obj)
    assert found.endswith(field)


@pytest.mark.parametrize(
    "obj",
    [
        make("v1", "ServiceAccount", "cloud"),
        secret("cloud-node"),
        node({"name": "cloud", "configMap": {"name": "cloud"}}, name="cloud", args=["--provider=cloud", "cloud"]),
        node({"secret": {"secretName": "node", "items": [{"key": "cloud", "path": "cloud"}]}}),
        node(args=["--secret-namespace=cloud", "--secret-namespace", "cloud", "--secret=cloud-node"]),
        make("x/v1", "Role", "r", rules=[{"resources": ["configmaps"], "resourceNames": ["cloud"]}]),
        config("provider: cloud\nsecretName: cloud.example\n"),
    ],
)
def test_something_else_of_the_same_name_is_no_leak(obj):
    assert leaks(obj) == []


def test_a_leak_is_reported_together_with_other_faults(driver):
    driver.add_node_side(envFrom=[{"secretRef": {"name": "cloud"}}])
    endpoint, leak = driver.place(endpoint=None).errors
    assert "controlPlaneEndpoint" in endpoint
    assert "refers to credential cloud" in leak

"""A Secret that the controller fetches through the API is a credential too."""

import copy

import pytest

from tests.plan_addons.placement.advised import mount
from tests.plan_addons.placement.harness import TOKEN, Driver, make, of_kind, one, secret

READ_SECRETS = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list", "watch"]}


@pytest.fixture
def driver():
    """It may read every Secret."""
    made = Driver()
    made.rules.append(dict(READ_SECRETS))
    return made


def configure(driver, text):
    driver.objects.append(make("v1", "ConfigMap", "conf", data={"cloud.conf": text}))
    mount(driver.pod, driver.container, "/conf", configMap={"name": "conf"})


def complaints(placed):
    return placed.errors + placed.messages("warning")


@pytest.mark.parametrize(
    ("name_it", "field"),
    [
        (lambda d: configure(d, "global: {secretName: login, secretNamespace: kube-system}\n"), 'data["cloud.conf"]'),
        (lambda d: configure(d, '[Global]\nsecret-name = "login"\n'), 'data["cloud.conf"]'),
        (lambda d: configure(d, "auth:\n  secretRef:\n    name: login\n"), 'data["cloud.conf"]'),
        (lambda d: d.container["args"].append("--cloud-config-secret-name=kube-system/login"), "args[1]"),
        (lambda d: d.container["args"].extend(["--secret-name", "login"]), "args[2]"),
        (lambda d: d.container["env"].append({"name": "ACME_SECRET_NAME", "value": "login"}), "env[1]"),
    ],
)
@pytest.mark.parametrize("where", ["addon", "list", "nowhere"])
def test_a_secret_that_a_setting_names_is_refused_wherever_it_is(driver, name_it, field, where):
    name_it(driver)
    driver.objects += [secret("login")] * (where == "addon")
    (error,) = driver.place(others=[secret("login")] * (where == "list")).errors
    assert f"{field}: " in error
    assert ("Secret login" if where == "nowhere" else "Secret kube-system/login") in error


def test_listing_a_fetched_secret_as_a_credential_does_not_make_it_readable(driver):
    configure(driver, "secretName: login\n")
    (error,) = driver.place(others=[secret("login")], credentials=["login"]).errors
    assert "may no longer fetch" in error


def test_vsphere_is_told_its_own_setting(driver):
    driver.container["args"] = ["--cloud-provider=vsphere"]
    configure(driver, "global: {secretName: login}\n")
    assert "global.secretsDirectory" in driver.place().errors[0]


def test_comments_and_passwords_are_not_taken_for_names(driver):
    configure(driver, "# secretName: login\nsecretsDirectory: /login\nclientSecret: abc\n")
    assert complaints(driver.place()) == []


def test_a_value_in_a_secret_is_not_repeated(driver):
    driver.secret["stringData"]["cloud.conf"] = f"secretName: {TOKEN}\n"
    (error,) = driver.place().errors
    assert "secretName names a Secret," in error


@pytest.mark.parametrize("names", [[], ["login"]])
@pytest.mark.parametrize("maker", [secret("login"), make("bitnami.com/v1alpha1", "SealedSecret", "login")])
def test_a_secret_that_only_its_role_leads_to_is_refused(driver, names, maker):
    driver.rules[-1]["resourceNames"] = names
    driver.objects.append(maker)
    (error,) = driver.place().errors
    assert "ClusterRole/acme rules[1]: only the moved controller could read Secret kube-system/login" in error


@pytest.mark.parametrize("names", [[], ["login"]])
def test_mounting_the_secret_moves_it_and_listing_it_keeps_it_readable(driver, names):
    driver.rules[-1]["resourceNames"] = names
    driver.objects.append(secret("login", keys=[]))
    kept = driver.place(workloadSecrets=["login"])
    assert complaints(kept) == []
    assert one(kept.workload, "Secret")["metadata"]["name"] == "login"
    assert READ_SECRETS | {"resourceNames": ["login"]} in one(kept.workload, "ClusterRole")["rules"]
    mount(driver.pod, driver.container, "/login", secret={"secretName": "login"})
    moved = driver.place()
    assert complaints(moved) == []
    assert not of_kind(moved.workload, "Secret")
    assert "secrets" not in str(one(moved.workload, "ClusterRole"))


def test_a_credential_cannot_be_kept_on_the_workload_cluster(driver):
    (error,) = driver.place(workloadSecrets=["cloud"]).errors
    assert "remove it from workloadSecrets" in error


def test_a_secret_of_the_node_side_is_no_credential(driver):
    driver.objects.append(secret("node", keys=[]))
    driver.add_node_side(envFrom=[{"secretRef": {"name": "node"}}])
    assert complaints(driver.place()) == []


def test_a_secret_that_the_node_side_may_fetch_too_gets_a_warning(driver):
    driver.objects.append(secret("shared", keys=[]))
    driver.add_node_side()
    driver.binding["subjects"].append({"kind": "ServiceAccount", "name": "node", "namespace": "kube-system"})
    placed = driver.place()
    assert not placed.errors
    assert "Secret kube-system/shared, which stays on the workload cluster" in placed.messages("warning")[0]


def test_a_secret_beyond_the_reach_of_its_role_is_no_credential():
    driver = Driver()
    role = make("rbac.authorization.k8s.io/v1", "Role", "acme", rules=[READ_SECRETS])
    binding = copy.deepcopy(driver.binding) | {"kind": "RoleBinding", "metadata": role["metadata"]}
    binding["roleRef"]["kind"] = "Role"
    driver.objects += [role, binding, secret("other", "elsewhere", keys=[])]
    assert complaints(driver.place()) == []


def test_a_class_does_not_count_as_another_reader_of_what_the_sidecars_fetch(driver):
    driver.as_csi()
    driver.rules[-1]["resourceNames"] = ["login"]
    parameters = {"csi.storage.k8s.io/provisioner-secret-name": "login"}
    driver.objects += [secret("login"), make("storage.k8s.io/v1", "StorageClass", "fast", None, parameters=parameters)]
    assert "only the moved controller could read" in driver.place().errors[0]


def test_a_controller_left_with_no_secret_at_all_gets_a_warning(driver):
    driver.objects.remove(driver.secret)
    del driver.container["env"]
    (warning,) = complaints(driver.place(credentials=[]))
    assert "its pod reads no Secret, and it loses its right to fetch them" in warning

"""What a moved container gets for its lost API access and node metadata, and what the user is asked."""

import json

import pytest
import yaml

from krm_sdk import KubeObject
from tests.plan_addons.placement.advised import UPSTREAM, mount, place_driver
from tests.plan_addons.placement.harness import KUBECONFIG, TOKEN, Driver, make, of_kind, one, place_upstream, secret
from tests.rigs import sops

VARIABLE = {"name": "KUBECONFIG", "value": KUBECONFIG}
NAMESPACE_FILE = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"


def csi(image="acme-csi", **container):
    driver = Driver()
    driver.as_csi()
    driver.container |= {"image": f"example.com/{image}:v2", **container}
    return driver


def complaints(placed):
    return placed.errors + placed.messages("warning")


def answer(**fields):
    return [{"name": "manager", **fields}]


@pytest.mark.parametrize("name", UPSTREAM)
def test_an_upstream_driver_is_refused_until_the_advice_is_followed(name):
    errors, wanted = place_driver(name, advised=False).errors, UPSTREAM[name].errors
    assert len(errors) == len(wanted), errors
    assert all(part in error for part, error in zip(wanted, errors, strict=True)), errors
    placed = place_driver(name, advised=True)
    assert complaints(placed) == []
    assert not of_kind(placed.workload, "Secret")
    assert TOKEN not in json.dumps(placed.workload)
    assert one(placed.management, "Secret")["metadata"]["name"] in json.dumps(placed.pod)


@pytest.mark.parametrize(
    ("name", "containers", "namespace"),
    [
        ("proxmox-csi", ["proxmox-csi-plugin-controller"], "csi-proxmox"),
        ("vsphere-csi", ["vsphere-csi-controller", "vsphere-syncer"], "vmware-system-csi"),
        ("gcp-pd", ["gce-pd-driver", "taint-controller"], "gce-pd-csi-driver"),
    ],
)
def test_an_upstream_driver_that_calls_the_api_gets_the_kubeconfig_and_its_namespace(name, containers, namespace):
    placed = place_driver(name, advised=True)
    assert [entry["name"] for entry in placed.pod["containers"] if VARIABLE in entry.get("env", [])] == containers
    (data,) = [obj["data"] for obj in of_kind(placed.management, "ConfigMap") if "kubeconfig" in obj["data"]]
    for container in map(placed.container, containers):
        mounts = {entry["mountPath"]: entry for entry in container["volumeMounts"]}
        assert mounts[KUBECONFIG.removesuffix("/kubeconfig")]["name"] == mounts[NAMESPACE_FILE]["name"]
        assert data[mounts[NAMESPACE_FILE]["subPath"]] == namespace


def test_an_unknown_container_is_refused_until_the_user_answers():
    driver = csi()
    driver.pod["initContainers"] = [{"name": "prepare", "image": "example.com/busybox"}]
    errors = driver.place(containers=[]).errors
    assert len(errors) == 2
    assert all("loses its API access and its node's metadata" in error for error in errors)
    answers = [yaml.safe_load(error[error.index("{name") : error.index("}") + 1]) for error in errors]
    assert [entry["name"] for entry in answers] == ["prepare", "manager"]
    placed = driver.place(containers=answers)
    assert complaints(placed) == []
    assert "krmkit" not in json.dumps(placed.container("manager"))


def test_a_container_that_an_earlier_render_moved_gets_a_warning_and_another_image_an_error():
    driver = csi()
    earlier = driver.place(containers=answer(kubeconfig="none", nodeMetadata="unused")).objects
    driver.container["image"] += ".1"
    placed = driver.place(containers=[], earlier=earlier)
    assert not placed.errors
    assert "loses its API access" in placed.messages("warning")[0]
    assert "loses its API access" in csi("another-csi").place(containers=[], earlier=earlier).errors[0]


def test_an_answer_says_how_the_kubeconfig_is_given():
    driver = csi(env=[{"name": "KUBECONFIG", "value": "/old"}])
    by_flag, by_variable = (
        driver.place(credentials=[], containers=answer(kubeconfig=way, nodeMetadata="unused")).container("manager")
        for way in ("flag", "env")
    )
    assert by_flag["args"] == ["controller", f"--kubeconfig={KUBECONFIG}"]
    assert (by_variable["args"], by_variable["env"]) == (["controller"], [VARIABLE])


def test_a_flag_is_not_added_where_a_shell_would_swallow_it():
    driver = csi(command=["sh", "-c"], args=["exec driver -v=2"])
    (error,) = driver.place(containers=answer(kubeconfig="flag", nodeMetadata="unused")).errors
    assert "run the program directly" in error
    assert complaints(driver.place(containers=answer(kubeconfig="env", nodeMetadata="unused"))) == []


@pytest.mark.parametrize("driver", [Driver(), csi(args=["--kubeconfig=any"])])
def test_a_container_whose_kubeconfig_is_settled_is_still_asked_about_its_node(driver):
    placed = driver.place(containers=[])
    assert not placed.errors
    assert f"--kubeconfig={KUBECONFIG}" in placed.container("manager")["args"]
    (warning,) = placed.messages("warning")
    assert "loses its node's metadata" in warning
    assert "add {name: manager, nodeMetadata: unused}" in warning
    assert complaints(driver.place(containers=answer(nodeMetadata="unused"))) == []


@pytest.mark.parametrize(
    ("answers", "message"),
    [([{"name": "manger"}], "manger, which does not move; use one of manager"), (answer() * 2, "manager twice")],
)
def test_an_answer_that_would_be_ignored_is_refused(answers, message):
    (error,) = Driver().place(containers=answers).errors
    assert message in error


@pytest.mark.parametrize(("name", "way"), [("manager", "none"), ("provisioner", "none"), ("provisioner", "env")])
def test_an_answer_cannot_take_the_kubeconfig_from_a_known_program(name, way):
    driver = csi("proxmox-csi-controller")
    (error,) = driver.place(containers=[{"name": name, "kubeconfig": way}]).errors
    assert "remove that field" in error
    assert not driver.place(containers=[{"name": name}]).errors


def test_a_providers_name_does_not_make_another_program_known():
    (error,) = csi("cluster-autoscaler", args=["--cloud-provider=hcloud"]).place(containers=[]).errors
    assert "does not know container manager" in error


def test_a_known_driver_needs_no_answer():
    placed = csi("proxmox-csi-controller").place(containers=[])
    assert complaints(placed) == []
    assert VARIABLE in placed.container("manager")["env"]


def gcp(text):
    driver = csi(
        "gcp-compute-persistent-disk-csi-driver", args=["--run-node-service=false", "--cloud-config", "$(DIR)/gce.conf"]
    )
    driver.container["env"] += [
        {"name": "DIR", "value": "/conf"},
        {"name": "GOOGLE_APPLICATION_CREDENTIALS", "value": "/k"},
    ]
    mount(driver.pod, driver.container, "/conf", secret={"secretName": "conf"})
    return driver, make("v1", "Secret", "conf", stringData={"gce.conf": text})


@pytest.mark.parametrize(
    ("text", "is_enough"),
    [
        ('[Global]\nProject-ID = "p"\nzone=z\n', True),
        ("[global]\nproject-id = p\n; zone = z\n", False),
        ('[global]\nproject-id = p\nzone = ""\n', False),
        ("[global]\nproject-id = p\nlocal-zone = z\nmultizone = true\n", False),
    ],
)
def test_a_config_file_must_state_what_the_node_did(text, is_enough):
    driver, config = gcp(text)
    driver.objects.append(config)
    assert ["project and zone" in error for error in driver.place().errors] == ([] if is_enough else [True])
    assert complaints(driver.place(containers=answer(nodeMetadata="management"))) == []


def test_a_driver_with_no_settings_is_told_all_that_it_lacks():
    errors = csi("gcp-compute-persistent-disk-csi-driver").place().errors
    wanted = ["--cloud-config", "GOOGLE_APPLICATION_CREDENTIALS", "--run-node-service=false"]
    assert [part in error for part, error in zip(wanted, errors, strict=True)] == [True] * 3


def test_an_encrypted_config_is_not_passed_in_silence(age_key):
    driver, config = gcp("[global]\n")
    driver.objects.append(KubeObject.parse(sops.encrypt(yaml.safe_dump(config), age_key, flags=sops.SECRET_DATA_ONLY)))
    (warning,) = complaints(driver.place(containers=[]))
    assert "[warning]" in warning
    assert "encrypted or not in the list" in warning
    assert "add {name: manager} to" in warning
    assert complaints(driver.place(containers=answer())) == []


def test_a_region_counts_from_env_from_but_never_from_the_management_node():
    driver = Driver()
    driver.container |= {"image": "x/digitalocean-cloud-controller-manager", "envFrom": [{"secretRef": {"name": "do"}}]}
    driver.objects.append(secret("do", keys=["REGION"]))
    assert complaints(driver.place()) == []
    driver.container["envFrom"][0]["prefix"] = "DO_"
    assert "set REGION" in driver.place().errors[0]
    (error,) = csi("do-csi-plugin").place(containers=answer(nodeMetadata="management")).errors
    assert "give it --region" in error


@pytest.mark.parametrize(("place", "warnings"), [("Zone = eu-west-1a", 1), ("Region = eu-west-1", 0)])
def test_the_aws_controller_needs_a_region_and_not_a_zone(place, warnings):
    driver = Driver()
    driver.container["args"] = ["--cloud-provider=aws", "--cloud-config=/conf/aws.conf"]
    mount(driver.pod, driver.container, "/conf", configMap={"name": "conf"})
    text = f"[Global]\n{place}\nVPC = v\nSubnetID = s\nKubernetesClusterID = c1\n"
    driver.objects.append(make("v1", "ConfigMap", "conf", data={"aws.conf": text}))
    assert len(complaints(driver.place(containers=[]))) == warnings
    assert "METADATA_DISABLED" in json.dumps(driver.place().pod)
    assert "METADATA_DISABLED" not in json.dumps(driver.place(containers=answer(nodeMetadata="management")).pod)


@pytest.mark.parametrize("setting", ["useInstanceMetadata", "useManagedIdentityExtension"])
@pytest.mark.parametrize("value", [True, False])
def test_azure_is_told_which_setting_asks_the_node(setting, value):
    driver = Driver()
    driver.container["args"] = ["--cloud-provider=azure", "--cloud-config=/conf/azure.json"]
    mount(driver.pod, driver.container, "/conf", secret={"secretName": "cloud"})
    driver.secret["stringData"]["azure.json"] = json.dumps({setting: value})
    assert [f"set {setting} to false" in text for text in complaints(driver.place())] == [True] * value


@pytest.mark.parametrize("name", ["hcloud", "openstack"])
def test_an_upstream_controller_that_needs_nothing_gets_no_complaint(name):
    assert complaints(place_upstream(name)) == []


def test_cinder_gets_the_kubeconfig_with_no_question():
    placed = csi("cinder-csi-plugin", args=["/bin/cinder-csi-plugin", "--pvc-annotations"]).place(containers=[])
    assert complaints(placed) == []
    assert VARIABLE in placed.container("manager")["env"]


def test_gcp_disk_conversion_gets_a_warning_whatever_the_node_says():
    def warnings(*args):
        driver = csi("gcp-compute-persistent-disk-csi-driver", args=["--v=5", *args])
        return complaints(driver.place(containers=answer(nodeMetadata="management")))

    assert ["remove --enable-pd-conversion" in warning for warning in warnings("--enable-pd-conversion")] == [True]
    assert warnings() == warnings("--enable-pd-conversion=false") == []


def test_hetzners_csi_driver_needs_its_location_stated():
    driver = csi("hcloud-csi-driver", args=["-controller"])
    assert ["set HCLOUD_VOLUME_DEFAULT_LOCATION" in error for error in driver.place(containers=[]).errors] == [True]
    driver.container["env"].append({"name": "HCLOUD_VOLUME_DEFAULT_LOCATION", "value": "fsn1"})
    assert complaints(driver.place(containers=[])) == []


def test_a_sidecar_with_no_arguments_gets_its_flags():
    driver = Driver()
    del driver.as_csi()["args"]
    placed = driver.place()
    assert complaints(placed) == []
    assert f"--kubeconfig={KUBECONFIG}" in placed.container("provisioner")["args"]

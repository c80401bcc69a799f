"""The known cloud drivers: how each finds the API server, and what it needs from its node's metadata."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from krm_sdk import View
from krmkit.kube.flags import expand_variables, flags, program_of, switch
from krmkit.kube.workloads import image_is

from .container_settings import ContainerSettings
from .controllers import kind_of_controller


class Need(NamedTuple):
    """Something that the manifest must state before the program can run on another cluster's node."""

    is_met: Callable[[ContainerSettings], object]
    problem: str
    fix: str
    severity: Literal["error", "warning"] = "error"
    # Whether `nodeMetadata: management` meets it too.
    is_metadata: bool = True


class Driver(NamedTuple):
    # Its commands, container names or image names, or the end of its image's path.
    names: tuple[str, ...]
    # The value of --cloud-provider by which it is known.
    provider: str = ""
    # Whether it calls the API, with the file that KUBECONFIG names. A cloud controller gets flags in any case.
    reads_kubeconfig_variable: bool = False
    # A variable that stops it from asking the metadata service.
    metadata_off: str = ""
    needs: tuple[Need, ...] = ()
    # How to have it read a mounted Secret in place of one from the API.
    mount_secret: str = ""


def _cloud_config(settings: ContainerSettings, key: str) -> str:
    return settings.in_file(settings.flag("cloud-config"), key)


def _has_aws_network(settings: ContainerSettings) -> bool:
    wanted = (["Region"], ["VPC"], ["SubnetID", "RoleARN"], ["KubernetesClusterID", "KubernetesClusterTag"])
    return all(any(_cloud_config(settings, key) for key in choices) for choices in wanted)


def _variable(*names: str) -> Callable[[ContainerSettings], bool]:
    return lambda settings: any(map(settings.has_variable, names))


def _unless_for_taints(is_met: Callable[[ContainerSettings], object]) -> Callable[[ContainerSettings], object]:
    """Exempt a container of the GCE driver that only handles taints."""
    switches = ("run-taint-controller", "run-taint-webhook")
    return lambda settings: any(switch(settings.container, name) for name in switches) or is_met(settings)


def _names_vsphere_logins(settings: ContainerSettings) -> bool:
    keys = ("secretsDirectory", "secrets-directory", "password", "secretName", "secret-name")
    variables = ("VSPHERE_SECRETS_DIRECTORY", "VSPHERE_PASSWORD", "VSPHERE_SECRET_NAME")
    return any(_cloud_config(settings, key) for key in keys) or any(map(settings.has_variable, variables))


def _has_vsphere_distribution(settings: ContainerSettings) -> bool:
    path = expand_variables("$(VSPHERE_CSI_CONFIG)", settings.container)
    path = path if path.startswith("/") else "/etc/cloud/csi-vsphere.conf"
    return bool(settings.in_file(path, "cluster-distribution"))


_VSPHERE_MOUNT = (
    "remove every secretName and secretNamespace from its config, mount one Secret with the logins of all vCenters, "
    "and set global.secretsDirectory to that folder"
)
_UNSET = ("", "false", "no", "null")
_WILL_NOT_START = "off the cluster's own nodes it cannot learn where it is, and will not start"
_ASKS_FOR = "it would take its {} from the metadata of the management cluster's node".format

DRIVERS = (
    Driver(("livenessprobe", "csi-livenessprobe")),
    # cloud-provider-aws: GetRegion in pkg/providers/v1/config, and newAWSCloud in aws.go.
    Driver(
        (),
        provider="aws",
        metadata_off="AWS_EC2_METADATA_DISABLED",
        needs=(
            Need(
                _has_aws_network,
                _WILL_NOT_START,
                "give it a --cloud-config file that states Region, VPC, SubnetID and KubernetesClusterID",
                "warning",
            ),
        ),
    ),
    # aws-ebs-csi-driver: cmd/main.go. Its controller service carries on without an API client.
    Driver(
        ("aws-ebs-csi-driver",),
        metadata_off="AWS_EC2_METADATA_DISABLED",
        needs=(Need(_variable("AWS_REGION"), _WILL_NOT_START, "set AWS_REGION", "warning"),),
    ),
    # cloud-provider-azure: pkg/provider/azure_instances_v1.go, and pkg/azclient/auth_conf.go.
    Driver(
        ("azure-cloud-controller-manager",),
        provider="azure",
        needs=(
            Need(
                lambda settings: _cloud_config(settings, "useInstanceMetadata").lower() in _UNSET,
                _ASKS_FOR("addresses and zones"),
                "set useInstanceMetadata to false in its --cloud-config file",
                "warning",
            ),
            Need(
                lambda settings: _cloud_config(settings, "useManagedIdentityExtension").lower() in _UNSET,
                _ASKS_FOR("identity"),
                "set useManagedIdentityExtension to false in its --cloud-config file, and give it a service principal",
                "warning",
            ),
        ),
        mount_secret="remove that setting, mount the Secret, and name its file in --cloud-config",
    ),
    # digitalocean-cloud-controller-manager: dropletRegion in do/metadata.go.
    Driver(
        ("digitalocean-cloud-controller-manager",),
        provider="digitalocean",
        needs=(Need(_variable("REGION"), _ASKS_FOR("region"), "set REGION"),),
    ),
    # csi-digitalocean: NewDriver in driver/driver.go asks for the droplet's ID even when it has --region.
    Driver(
        ("do-csi-plugin", "csi-do-plugin"),
        needs=(
            Need(lambda settings: settings.flag("region"), _ASKS_FOR("region"), "give it --region", is_metadata=False),
            Need(
                lambda _: False,
                "it asks its node for a droplet ID, and starts only on a DigitalOcean droplet",
                "use placement: workload",
            ),
        ),
    ),
    # gcp-compute-persistent-disk-csi-driver: handle in main.go; getProjectAndZone and generateTokenSource in gce.go.
    Driver(
        ("gcp-compute-persistent-disk-csi-driver", "gce-pd-csi-driver"),
        reads_kubeconfig_variable=True,
        needs=(
            Need(
                _unless_for_taints(lambda given: _cloud_config(given, "project-id") and _cloud_config(given, "zone")),
                _ASKS_FOR("project and zone"),
                "give it a --cloud-config file that states project-id and zone under [global]",
            ),
            Need(
                _unless_for_taints(_variable("GOOGLE_APPLICATION_CREDENTIALS")),
                _ASKS_FOR("identity"),
                "set GOOGLE_APPLICATION_CREDENTIALS to a key in a mounted Secret",
            ),
            Need(
                _unless_for_taints(lambda settings: switch(settings.container, "run-node-service") is False),
                "its node service would ask the management cluster's node about itself",
                "give it --run-node-service=false",
            ),
            # optedInForSlowConversion in controller.go, whose client is InClusterConfig in pkg/k8sclient.
            Need(
                lambda settings: not switch(settings.container, "enable-pd-conversion"),
                "a slow conversion of a disk's type needs a ServiceAccount token, which it loses, so that attach fails",
                "remove --enable-pd-conversion, or use placement: workload",
                "warning",
                is_metadata=False,
            ),
        ),
    ),
    # hcloud-cloud-controller-manager: hcloud/cloud.go refuses a server outside the cluster's private network.
    Driver(
        ("hcloud-cloud-controller-manager",), provider="hcloud", metadata_off="HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK"
    ),
    # hetznercloud/csi-driver: GetServerLocation in internal/app/app.go. It has no API client.
    Driver(
        ("hcloud-csi-driver", "hcloud-csi-driver-controller"),
        needs=(
            Need(
                _variable("HCLOUD_VOLUME_DEFAULT_LOCATION", "HCLOUD_SERVER_ID"),
                _ASKS_FOR("volumes' default location"),
                "set HCLOUD_VOLUME_DEFAULT_LOCATION",
            ),
        ),
    ),
    # cloud-provider-openstack: only Cinder's node service asks for metadata. GetPVCLister in pkg/csi/csi.go.
    Driver(("openstack-cloud-controller-manager",), provider="openstack"),
    Driver(("cinder-csi-plugin",), reads_kubeconfig_variable=True),
    # proxmox-csi-plugin: BuildConfig in pkg/tools/kubernetes/config.go.
    Driver(("proxmox-csi-controller", "proxmox-csi-plugin-controller"), reads_kubeconfig_variable=True),
    # cloud-provider-vsphere: NewConnectionManager and InitializeSecretLister in pkg/common/connectionmanager.
    Driver(
        ("vsphere-cloud-controller-manager", "cloud-provider-vsphere"),
        provider="vsphere",
        needs=(Need(_names_vsphere_logins, "it has no vCenter login", _VSPHERE_MOUNT, "warning", is_metadata=False),),
        mount_secret=_VSPHERE_MOUNT,
    ),
    # vsphere-csi-driver: GetKubeConfig in pkg/kubernetes, and initSyncerComponents in cmd/syncer/main.go.
    Driver(("vsphere-csi-controller", "csi-vsphere/driver"), reads_kubeconfig_variable=True),
    Driver(
        ("vsphere-syncer", "csi-vsphere/syncer"),
        reads_kubeconfig_variable=True,
        needs=(
            Need(
                _has_vsphere_distribution,
                "to learn the cluster's distribution it uses a ServiceAccount token, which it loses, and exits",
                "set cluster-distribution under [Global] in csi-vsphere.conf",
                is_metadata=False,
            ),
        ),
    ),
)


def find_driver(container: View) -> Driver | None:
    provider = {flag.name: flag.value for flag in flags(container)}.get("cloud-provider")
    # The cluster autoscaler takes that flag too.
    provider = provider if provider and kind_of_controller(container) else None
    image = container.get_str("image", default="")
    for driver in DRIVERS:
        if provider == driver.provider or program_of(container, driver.names) or image_is(image, *driver.names):
            return driver
    return None

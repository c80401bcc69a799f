"""Programs that ask the node where they are, and would now get the management cluster's answer."""

from typing import NamedTuple

from krm_sdk import Results, View
from krmkit.kube.flags import flags
from krmkit.kube.workloads import image_is


class _Provider(NamedTuple):
    """Known by `--cloud-provider` or by its image. `variable` stops the asking, and `needs` replaces the answer."""

    name: str
    variable: str
    needs: tuple[str, ...] = ()
    advice: str = ""


_PROVIDERS = (
    _Provider(
        "aws",
        "AWS_EC2_METADATA_DISABLED",
        ("--cloud-config",),
        "give it a --cloud-config file that states Zone, VPC, SubnetID and KubernetesClusterID",
    ),
    _Provider("aws-ebs-csi-driver", "AWS_EC2_METADATA_DISABLED", ("AWS_REGION",), "set AWS_REGION"),
    # It would refuse to start on a server outside the cluster's private network.
    _Provider("hcloud", "HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK"),
)


def disable_metadata_service(container: View, original: View, results: Results) -> None:
    given = {f"--{flag.name}": flag.value for flag in flags(container)}
    settings = {*given, *(variable.get_str("name") for variable in container.each("env"))}
    image = container.get_str("image", default="")
    for provider in _PROVIDERS:
        if given.get("--cloud-provider") != provider.name and not image_is(image, provider.name):
            continue
        if provider.variable not in settings:
            container.append("env", value={"name": provider.variable, "value": "true"})
        if not settings.issuperset(provider.needs):
            problem = "off the cluster's own nodes it cannot learn where it is, and will not start"
            results.warning(f"{problem}; {provider.advice}", original)

"""The settings of an InjectCIDRs step."""

from typing import Annotated, Literal

from msgspec import Meta

from krm_sdk import Config, Selector
from krmkit.definitions import Fact


class Target(Config, frozen=True, kw_only=True):
    """A place in your own objects that takes one of the cluster's facts."""

    select: Annotated[Selector, Meta(description="The objects to edit.")]
    value: Annotated[Fact | None, Meta(description="The fact to write.")] = None
    template: Annotated[str | None, Meta(description="Text with {cluster.FACT} in it, in place of value.")] = None
    field_path: Annotated[str | None, Meta(description="A path in the syntax of kustomize's replacements.")] = None
    flag: Annotated[str | None, Meta(description="A command-line flag, in place of fieldPath.")] = None
    container: Annotated[str | None, Meta(description="The container whose flag to set.")] = None
    create: Annotated[bool, Meta(description="Add the field or flag where it is missing.")] = False
    separator: Annotated[str, Meta(description="What joins several ranges in a string.")] = ","
    as_list: Annotated[bool, Meta(description="Write a list. A field that is a list already stays one.")] = False

    def __post_init__(self) -> None:
        if (self.value is None) == (self.template is None):
            raise ValueError("give either value or template")
        if bool(self.field_path) == bool(self.flag):
            raise ValueError("give either fieldPath or flag")
        if self.container and not self.flag:
            raise ValueError("container goes with flag; in a fieldPath, write containers.[name=NAME]")
        if self.as_list and self.flag:
            raise ValueError("a flag cannot hold a list; use separator")
        if self.select == Selector():
            raise ValueError("select is empty, and would match every object; give a kind, a name or labels")


class Spec(Config, frozen=True, kw_only=True):
    """Writes a cluster's networks into its addons. With no settings, they come from the definition in the list."""

    cluster: Annotated[str | None, Meta(description="The definition to use, where there are several.")] = None
    cluster_file: Annotated[str | None, Meta(description="A file to read the definition from, not the list.")] = None
    pods: Annotated[list[str], Meta(description="Pod ranges, in place of the definition's.")] = []
    services: Annotated[
        list[str], Meta(description="Service ranges, primary first, in place of the definition's.")
    ] = []
    nodes: Annotated[list[str], Meta(description="Node ranges, in place of the definition's.")] = []
    service_domain: Annotated[str | None, Meta(description="The cluster's DNS domain.")] = None
    dns_address: Annotated[str | None, Meta(description="The DNS Service's address, if not the tenth.")] = None
    endpoint: Annotated[str | None, Meta(description="The API server, as HOST:PORT or an https URL.")] = None
    local_dns_address: Annotated[str | None, Meta(description="Where node-local-dns listens on each node.")] = None
    proxy_mode: Annotated[
        Literal["iptables", "ipvs", "nftables"] | None,
        Meta(description="kube-proxy's mode, for node-local-dns, where the list does not show it."),
    ] = None
    distinct: Annotated[
        list[Literal["pods", "services", "nodes"]], Meta(description="The ranges in which no two clusters may overlap.")
    ] = []
    reserved: Annotated[list[str], Meta(description="Ranges that neither pods nor services may overlap.")] = []
    mode: Annotated[
        Literal["inject", "check"], Meta(description="check changes nothing, and fails where inject would edit.")
    ] = "inject"
    targets: Annotated[list[Target], Meta(description="Fields and flags of your own addons.")] = []

"""The settings of a PlanAddons step."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from krm_sdk import Config, Selector

Upgrade = Literal["before", "during", "after", "independent"]
OnDelete = Literal["orphan", "before"]
Placement = Literal["workload", "management"]
State = Literal["present", "absent"]


class Select(Selector, frozen=True, kw_only=True):
    """Matches objects that fit every field given. A list means any one of its values."""

    path: Annotated[
        str | list[str] | None, Meta(description="The source file or folder, from the step's file; a template.")
    ] = None


class ValuesReference(Config, frozen=True, kw_only=True):
    """A Secret or ConfigMap with values, beside the kubeconfig on the management cluster."""

    kind: Literal["Secret", "ConfigMap"]
    name: Annotated[str, Meta(description="Its name; a template.")]
    values_key: Annotated[str | None, Meta(description="The key to read; values.yaml by default.")] = None
    target_path: Annotated[str | None, Meta(description="The one value that the key sets.")] = None
    optional: Annotated[bool, Meta(description="Whether it may be missing.")] = False


class Chart(Config, frozen=True, kw_only=True):
    """A Helm chart, which the addon manager installs."""

    repository: Annotated[str, Meta(description="An https://, http:// or oci:// URL, without the chart's name.")]
    name: Annotated[str, Meta(min_length=1, description="The chart's name in the repository.")]
    version: Annotated[str, Meta(description="One exact version, not a range.")]
    namespace: Annotated[str, Meta(description="Where the release goes in the workload cluster.")]
    release_name: Annotated[
        str | None, Meta(description="The default is the addon's name. Set it to take over a release.")
    ] = None
    values: Annotated[dict[str, Any], Meta(description="The chart's values, taken literally.")] = {}
    cluster_values: Annotated[dict[str, Any], Meta(description="Values with templates, merged over values.")] = {}
    values_from: Annotated[list[ValuesReference], Meta(description="Flux: objects that hold more values.")] = []
    secret_ref: Annotated[str | None, Meta(description="The Secret with the repository's login; a template.")] = None


class ChartOverride(Config, frozen=True, kw_only=True):
    """The fields of the chart that differ."""

    repository: str | None = None
    name: str | None = None
    version: str | None = None
    namespace: str | None = None
    release_name: str | None = None
    values: dict[str, Any] = {}
    cluster_values: dict[str, Any] = {}
    values_from: list[ValuesReference] | None = None
    secret_ref: str | None = None


class MovedContainer(Config, frozen=True, kw_only=True):
    """What you know of a container that moves to the management cluster."""

    name: Annotated[str, Meta(description="The container's name in the controller's pod.")]
    kubeconfig: Annotated[
        Literal["flag", "env", "none"] | None,
        Meta(description="It takes a kubeconfig by --kubeconfig, or by KUBECONFIG, or it calls no API."),
    ] = None
    node_metadata: Annotated[
        Literal["unused", "management"] | None,
        Meta(description="It asks its node's metadata service nothing, or the management cluster's answers suit it."),
    ] = None


class Override(Config, frozen=True, kw_only=True):
    """The fields of an addon that differ on some clusters. Maps merge, and the rest replaces."""

    cluster_selector: Annotated[str, Meta(description="The clusters, in the syntax of kubectl -l.")]
    state: State | None = None
    select: Select | None = None
    chart: ChartOverride | None = None
    depends_on: list[str] | None = None
    upgrade: Upgrade | None = None
    on_delete: OnDelete | None = None
    placement: Placement | None = None
    credentials: list[str] | None = None
    containers: list[MovedContainer] | None = None
    workload_secrets: list[str] | None = None


class Addon(Config, frozen=True, kw_only=True):
    """One addon and its lifecycle. It has either `select` or `chart`."""

    name: Annotated[str, Meta(description="A DNS label, which names its folder and its generated objects.")]
    state: Annotated[State, Meta(description="absent uninstalls it.")] = "present"
    cluster_selector: Annotated[
        str | None, Meta(description="The clusters that get it, in the syntax of kubectl -l; all by default.")
    ] = None
    select: Annotated[Select | None, Meta(description="The items that make up the addon.")] = None
    chart: Annotated[Chart | None, Meta(description="The Helm chart that is the addon.")] = None
    depends_on: Annotated[list[str], Meta(description="Addons that must be healthy before this one is applied.")] = []
    upgrade: Annotated[Upgrade, Meta(description="When it is upgraded, relative to the control plane.")] = "independent"
    on_delete: Annotated[
        OnDelete, Meta(description="Whether it goes with the cluster, or is removed before the cluster is.")
    ] = "orphan"
    placement: Annotated[Placement, Meta(description="The cluster on which its controllers run.")] = "workload"
    credentials: Annotated[
        list[str], Meta(description="Secrets that must stay on the management cluster; needs that placement.")
    ] = []
    containers: Annotated[
        list[MovedContainer], Meta(description="Answers for moved containers that krmkit does not know.")
    ] = []
    workload_secrets: Annotated[
        list[str], Meta(description="Secrets with no cloud credential, which a moved controller may still fetch.")
    ] = []
    existing_secrets: Annotated[
        list[str], Meta(description="Secrets of its cloud controller that reach a fleet's clusters by other means.")
    ] = []
    overrides: Annotated[list[Override], Meta(description="Differences on some clusters, applied in order.")] = []


class Source(Config, frozen=True, kw_only=True):
    """Where Flux or Argo CD finds the output folder."""

    path: Annotated[str, Meta(description="The output folder's path in the repository; may hold {cluster}.")] = "."
    kind: Annotated[
        Literal["GitRepository", "OCIRepository", "Bucket", "ExternalArtifact"],
        Meta(description="Flux: the source's kind."),
    ] = "GitRepository"
    name: Annotated[str | None, Meta(description="Flux: the source's name.")] = None
    namespace: Annotated[str | None, Meta(description="Flux: the source's namespace, if not the cluster's.")] = None
    url: Annotated[str | None, Meta(description="Argo CD: the repository's URL.")] = None
    revision: Annotated[str | None, Meta(description="Argo CD: the branch, tag or commit; HEAD by default.")] = None


class Kubeconfig(Config, frozen=True, kw_only=True):
    """A Secret on the management cluster that holds the workload cluster's kubeconfig."""

    name: Annotated[str, Meta(description="The Secret's name; may hold {cluster}.")]
    key: Annotated[str, Meta(min_length=1, description="The key in the Secret.")] = "value"
    namespace: Annotated[str | None, Meta(description="The default is the cluster's namespace.")] = None


class Flux(Config, frozen=True, kw_only=True):
    """Settings for the flux backend."""

    decryption_secret: Annotated[
        str | None, Meta(description="The Secret with Flux's SOPS keys; without it, the controller's own keys.")
    ] = None
    version: Annotated[str | None, Meta(description="The oldest Flux that must read the output; 2.5 by default.")] = (
        None
    )
    kustomization: Annotated[dict[str, Any], Meta(description="Merged into each Kustomization's spec.")] = {}
    helm_release: Annotated[dict[str, Any], Meta(description="Merged into each HelmRelease's spec.")] = {}


class Argo(Config, frozen=True, kw_only=True):
    """Settings for the argo backend."""

    namespace: Annotated[str, Meta(description="Where Argo CD and its Applications live.")] = "argocd"
    project: Annotated[str, Meta(description="The Applications' project.")] = "default"
    destination: Annotated[
        str, Meta(min_length=1, description="The name under which Argo CD knows the cluster; may hold {cluster}.")
    ] = "{cluster}"
    application: Annotated[dict[str, Any], Meta(description="Merged into each Application's spec.")] = {}


class Spec(Config, frozen=True, kw_only=True):
    """Compiles the addons' lifecycle for the addon manager that you run."""

    backend: Annotated[Literal["flux", "argo", "crs", "caaph"], Meta(description="The addon manager.")]
    addons: Annotated[list[Addon], Meta(min_length=1, description="The addons, in any order.")]
    cluster: Annotated[
        str | None, Meta(description="The cluster's name; needed where the list defines several, or none.")
    ] = None
    upgrading_from: Annotated[
        str | None, Meta(description="The Kubernetes version that the cluster runs now, for as long as it upgrades.")
    ] = None
    source: Annotated[Source | None, Meta(description="Where Flux or Argo CD finds the output folder.")] = None
    emit: Annotated[
        str | None, Meta(description="Without an output folder, what to print: management, an addon, or a folder.")
    ] = None
    kubeconfig: Annotated[Kubeconfig | None, Meta(description="Flux: the workload cluster's kubeconfig.")] = None
    api_endpoint: Annotated[
        str | None, Meta(description="host:port of the workload API server, for controllers placed on management.")
    ] = None
    flux: Annotated[Flux | None, Meta(description="Settings for the flux backend.")] = None
    argo: Annotated[Argo | None, Meta(description="Settings for the argo backend.")] = None

"""The options and the result of a build by kustomize or Helm."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import msgspec

from krm_sdk import KubeObject, Location, Results
from krmkit.model.gap import Gap
from krmkit.model.resource import Origin, UnrenderedChart

if TYPE_CHECKING:
    from krmkit.kube.key_path import KeyPath
    from krmkit.kube.kustomization import PathRole
    from krmkit.root import Root


# Helm's defaults.
DEFAULT_RELEASE = "release-name"
DEFAULT_NAMESPACE = "default"


class Decrypter(Protocol):
    """Opens the encrypted inputs of a build. The command passes it in, since it runs a step."""

    def generate(self, config: KubeObject, folder: str, warnings: Results) -> list[KubeObject]:
        """Return what a decrypting generator makes for the kustomization in this folder."""

    def decrypt_file(self, content: bytes, at: Location) -> bytes:
        """Return the verified plaintext of the file at this location."""


class RemoteChart(NamedTuple):
    # An http, https or oci URL, without the chart's name.
    repository: str
    name: str
    # A version, a range of versions, a tag, or a digest such as `sha256:…`. Empty for the latest.
    version: str = ""
    # More flags of `helm pull`, such as --plain-http.
    flags: tuple[str, ...] = ()

    @property
    def is_digest(self) -> bool:
        return re.fullmatch(r"sha\d+:[0-9a-f]+", self.version) is not None


# Returns a chart's archive.
FetchChart = Callable[[RemoteChart], bytes]


class RunSteps(Protocol):
    """Runs the steps of a config that the kustomization in this folder lists. The command passes it in."""

    def __call__(
        self,
        config: KubeObject,
        folder: str,
        given: list[KubeObject] | None,
        origins: Mapping[str, Origin],
        build: "Build",
    ) -> list[KubeObject]:
        """Return what the steps make of the objects. A generator is given None."""


class Options(NamedTuple):
    # Nothing outside it is read, even through a link.
    root: "Root | None" = None
    # The files that the user has named on the command line, which may lie anywhere.
    named_files: Sequence[str] = ()
    # Whether remote bases and charts are fetched.
    fetches: bool = False
    runs_helm: bool = False
    # Fetches charts where `fetches` is off.
    fetch_chart: FetchChart | None = None
    # A kustomization's chart that cannot be had is left out, in place of stopping its build.
    leaves_out_charts: bool = False
    # So are remote bases, where they are not fetched.
    leaves_out_remote: bool = False
    # Without one, ksops generators and encrypted values files are left out, and listed in `Build.left_out`.
    decrypter: Decrypter | None = None
    # Without it, a krmkit step that a kustomization lists stops the build.
    run_steps: RunSteps | None = None
    # If set, a kustomization may read files beside its own folder, as under Flux, within this root.
    loads_within: "Root | None" = None
    # Whether a file that is missing or broken is listed in `Build.faults`, and the rest is built without it.
    goes_on: bool = False
    # Whether the top kustomization is rewritten as Flux rewrites it.
    rewrites_as_flux: bool = False
    # Whether a plugin or a chart is a fault, as it is under Flux, and not merely something that is not run.
    refuses_plugins: bool = False
    # What charts are told of the cluster.
    kube_version: str = ""
    api_versions: Sequence[str] = ()
    # Whether the manager lets templates look objects up in the cluster.
    has_lookup: bool = False
    # Whether templates get another time from `now`, so that what they make of it shows.
    has_later_clock: bool = False


class HelmSettings(NamedTuple):
    """The command line's Helm flags. The release and its values are for a PATH that is a chart."""

    is_enabled: bool = False
    release: str = DEFAULT_RELEASE
    namespace: str = DEFAULT_NAMESPACE
    values: Sequence[str] = ()
    kube_version: str = ""
    api_versions: Sequence[str] = ()


class BuildRequest(NamedTuple):
    """A kustomization or chart among the paths of `render`."""

    folder: str
    # Whether it was found in a plain folder, where Flux would lift kustomize's load restriction.
    is_subfolder: bool
    # More generators for its kustomization.
    generators: Sequence[KubeObject]


class Build(msgspec.Struct):
    """A build's objects and the files that it read. File names are absolute if `folder` is, and relative if not."""

    folder: str
    objects: list[KubeObject] = []
    # By `KubeObject.source`.
    origins: dict[str, Origin] = {}
    # Every file that it read.
    files: dict[str, "PathRole"] = {}
    # Of its output, in bytes.
    size: int = 0
    left_out: list[Gap] = []
    # The files of the krmkit steps that its kustomizations list, and whether one that decrypts was passed over.
    step_files: list[str] = []
    leaves_encrypted: bool = False
    # What fails the real build. The objects are then those of the rest.
    faults: Results = msgspec.field(default_factory=Results)
    # The remote entries that were left out, and the kustomizations' fields that count for nothing.
    remote_entries: list[Location] = []
    dropped_fields: list[Location] = []
    # The kustomizations that have charts.
    with_charts: list[str] = []
    unrendered_charts: list[UnrenderedChart] = []
    # The chart of each object that one rendered, and the values that differ in another render, if that `may_vary`.
    charts: dict[KubeObject, str] = {}
    made_up: dict[KubeObject, frozenset["KeyPath"]] = {}
    may_vary: bool = False
    # Why some of the charts' values are not known, and why a schema was not applied.
    lacks_values: str = ""
    unvalidated: list[str] = []
    # The folder of each dependency that was copied into a chart, by the path of that copy.
    copied_charts: dict[str, str] = {}
    # The names and keys that were made of decrypted values.
    secret_names: set[str] = set()
    warnings: Results = msgspec.field(default_factory=Results)

    def name_of(self, path: str) -> str:
        return path if os.path.isabs(self.folder) else os.path.relpath(path)

    def source_of(self, staged: str) -> str:
        """Return the file that a staged file of a chart is a copy of."""
        copy = max((copy for copy in self.copied_charts if staged.startswith(copy + os.sep)), key=len, default="")
        return self.copied_charts.get(copy, "") + staged[len(copy) :]

    def add(self, item: KubeObject, file: str, program: str) -> None:
        """Keep an object that `program` made of this file."""
        self.set_origin(item, file, program)
        self.objects.append(item)

    def set_origin(self, item: KubeObject, file: str, program: str) -> None:
        item.source = f"<{program} {self.folder}>{file}"
        self.origins[item.source] = Origin(file, self.folder)

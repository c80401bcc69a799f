"""What a manager asks Helm to render."""

from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, View

from ..builds import DEFAULT_NAMESPACE, DEFAULT_RELEASE, RemoteChart
from ..source_artifact import Packing

# Argo CD's chart of Applications, whose values are read without fetching it.
APPS_CHART = "argocd-apps"


class ValuesFile(NamedTuple):
    # From the repository's root, or with `is_in_chart`, from that of a remote chart.
    path: str
    is_in_chart: bool = False
    # A plan lists no optional file that the repository lacks, so that it changes when one is added.
    is_optional: bool = False
    # For a file that gives one value: that value's name, as `--set-file` takes it.
    name: str = ""


class Plan(NamedTuple):
    """One release of a chart. Equal plans render alike."""

    # A folder of the repository, a remote chart, or None for one that cannot be had.
    chart: str | RemoteChart | None
    release: str = DEFAULT_RELEASE
    namespace: str = DEFAULT_NAMESPACE
    # Helm gets the files, then the texts, which are YAML, and then the flags.
    files: tuple[ValuesFile, ...] = ()
    texts: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    # Why some of the values are not known. Empty if all are.
    lacks_values: str = ""
    # Whether the files take the place of the chart's own values.yaml.
    replaces_defaults: bool = False
    includes_crds: bool = True
    validates: bool = True
    # Whether the manager lets templates look objects up in the cluster.
    has_lookup: bool = False
    # For each pass of kustomize over the output, the fields of its kustomization, as YAML.
    post_renderers: tuple[str, ...] = ()
    # For a chart that Flux takes from an artifact of the repository: the folder of that source, and its packing.
    source: tuple[str, Packing] | None = None


def is_values(document: View) -> bool:
    """Return whether a field, or the text in it, is absent or a YAML map."""
    try:
        document.keys()
    except KrmError:
        return False
    return True


def yaml_of(values: View) -> str:
    """Return a map of values as a file, with `no` and `0755` as they are written."""
    return KubeObject({key: values.at(key) for key in values.keys()}).to_yaml()

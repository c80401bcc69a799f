"""Finds who else reads the `ca.crt` of a moving Secret, such as a backup job, a probe or a ServiceMonitor."""

import re
from collections.abc import Iterator

from krm_sdk import KubeObject, Location, Results
from krmkit.kube.flags import program_of
from krmkit.kube.workloads import containers, pod_spec
from krmkit.trust.certificates import File
from krmkit.trust.mounts import locate
from krmkit.trust.roles import FLAGS, Process

from .pki import Pki
from .plan import Plan

_KEY = "ca.crt"
_PATH = re.compile(r"/[\w./-]+")


def report_readers(items: list[KubeObject], results: Results, pki: Pki, plan: Plan) -> None:
    """Warn of each reader. It is no error, since what they do with the file is unknown."""
    changing = plan.changing(pki)
    namespaces = {file.namespace for file in changing}
    # The control plane's own flags are repointed or refused.
    handled = {use.at for use in pki.plane.uses}
    for item in items:
        if item.may_contain(_KEY, "secret") and item.namespace in namespaces:
            for file, at in dict.fromkeys([*_by_key(item), *_by_path(item, pki)]):
                if file in changing and at not in handled:
                    results.warning(
                        f"{file} will hold the new signer in place of the root; if this verifies a server by it, "
                        f"take {_KEY} from a serving certificate's Secret before the phase reissue",
                        at,
                    )


def _by_key(item: KubeObject) -> Iterator[tuple[File, Location]]:
    for leaf in item.leaves() if item.may_contain(_KEY) else ():
        parent = leaf.path[:-1]
        if (leaf.path[-1], leaf.value) == ("key", _KEY) and not any("configMap" in str(key) for key in parent[-1:]):
            yield File("Secret", item.namespace, str(item.get(*parent, "name")), _KEY), item.at(*parent).location


def _by_path(item: KubeObject, pki: Pki) -> Iterator[tuple[File, Location]]:
    pod = pod_spec(item)
    if pod is None:
        return
    inner = [_KEY, *(leaf.text for leaf in pod.leaves("volumes") if leaf.path[-1] == "path")]
    for container in containers(pod):
        process = Process(program_of(container, FLAGS), item, container, [])
        if process.program:
            leaves = [leaf for leaf in container.leaves() if leaf.path[0] != "volumeMounts"]
            paths = [(path, container.at(*leaf.path)) for leaf in leaves for path in _PATH.findall(leaf.text)]
        else:
            # An unknown program can name the file anywhere, so a mount is enough.
            mounts = container.each("volumeMounts")
            paths = [(f"{mount.get_str('mountPath')}/{name}", mount) for mount in mounts for name in ("", *inner)]
        for path, field in paths:
            yield locate(path, process, pki.plane.name, pki.store), field.location

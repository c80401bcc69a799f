"""Real controllers, on an `ApiServer`. `make live` builds them from tests/go/controllers.

    with ApiServer() as server, ExitStack() as running:
        install_crds(server, "kustomize-controller")
        running.enter_context(start(server, "kustomize-controller"))
        running.enter_context(start(server, "kube-controller-manager"))    # collects garbage

Each is taken from PATH, and a test skips without it. Each gets the server's kubeconfig and an empty home.
Only source-controller listens, on loopback. The CRDs are those of the version that the Go module pins.
"""

import json
import shutil
import tempfile
from functools import cache
from pathlib import Path

from tests.rigs.go import HOME, MODULE
from tests.rigs.processes import Daemon, free_ports
from tests.rigs.tools import environment, run, unavailable

# Each one's module, and its folder of CRDs.
_CRDS = {
    "source-controller": ("github.com/fluxcd/source-controller", "config/crd/bases"),
    "kustomize-controller": ("github.com/fluxcd/kustomize-controller", "config/crd/bases"),
    "helm-controller": ("github.com/fluxcd/helm-controller", "config/crd/bases"),
    "cluster-api": ("sigs.k8s.io/cluster-api", "core/config/crd/bases"),
    "cert-manager": ("github.com/cert-manager/cert-manager", "deploy/crds"),
}
_FLUX = ["--metrics-addr=0", "--health-addr=0", "--requeue-dependency=2s", "--max-retry-delay=3s"]
_FLAGS = {
    "source-controller": [*_FLUX, "--storage-path={home}", "--storage-addr={address}", "--storage-adv-addr={address}"],
    "kustomize-controller": [*_FLUX, "--no-remote-bases"],
    "helm-controller": _FLUX,
    # Its webhook server cannot be bound to loopback, so it is off.
    "cluster-api": [
        *("--webhook-port=-1", "--diagnostics-address=0", "--health-addr=0"),
        "--feature-gates=ClusterTopology=true",
        *("--skip-crd-migration-phases=StorageVersionMigration", "--skip-crd-migration-phases=CleanupManagedFields"),
    ],
    "cert-manager": ["--kubeconfig={kubeconfig}"],
    "kube-controller-manager": [
        *("--kubeconfig={kubeconfig}", "--secure-port=0", "--leader-elect=false"),
        "--controllers=garbage-collector-controller,namespace-controller",
    ],
}


def install_crds(server, *names):
    for name in names:
        _require(name)
        module, folder = _CRDS[name]
        server.install_crds(sorted(_folder_of(module).glob(f"{folder}/*.yaml")))


def start(server, name):
    """Return the running controller, as a `Daemon`."""
    _require(name)
    home = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=server.folder))
    values = {"home": home, "address": f"127.0.0.1:{free_ports(1)[0]}", "kubeconfig": server.kubeconfig}
    argv = [name, *(flag.format(**values) for flag in _FLAGS[name])]
    # No proxy, cloud account or in-cluster address of the developer's may reach a controller.
    env = dict.fromkeys(environment().keys() - {"PATH"}) | {"HOME": home, "TMPDIR": home}
    return Daemon(argv, log=home.with_suffix(".log"), env=env | {"KUBECONFIG": server.kubeconfig})


def _require(name):
    __tracebackhide__ = True
    if not shutil.which(name):
        unavailable(f"{name} is not on PATH; `make live` builds it")


@cache
def _folder_of(module):
    options = {"cwd": MODULE / "controllers", "env": HOME | {"GOTOOLCHAIN": "auto"}}
    return Path(json.loads(run("go", "mod", "download", "-json", module, **options).stdout)["Dir"])

"""A management cluster with Flux and Cluster API, and a workload cluster. `make live` runs these tests."""

from contextlib import ExitStack

import pytest

from tests.live import origin, provider
from tests.live.flux import Tenant
from tests.live.team import Team, publish_charts
from tests.plan_addons.harness import make, stream
from tests.rigs import controllers
from tests.rigs.apiserver import ApiServer

FLUX = ("source-controller", "kustomize-controller", "helm-controller")


@pytest.fixture(scope="session")
def management(tmp_path_factory):
    with ApiServer() as server, ExitStack() as running:
        controllers.install_crds(server, *FLUX, "cluster-api")
        crds = tmp_path_factory.mktemp("provider") / "crds.yaml"
        crds.write_text(stream(provider.crds()))
        server.install_crds([crds])
        for name in (*FLUX, "kube-controller-manager"):
            running.enter_context(controllers.start(server, name))
        yield server


@pytest.fixture(scope="session")
def workload():
    with ApiServer() as server, controllers.start(server, "kube-controller-manager"):
        yield server


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """A folder, and its URL."""
    folder = tmp_path_factory.mktemp("served")
    publish_charts(folder / "charts", tmp_path_factory.mktemp("chart"))
    with origin.serve(folder) as url:
        yield folder, url


@pytest.fixture
def tenant(management, served, age_key):
    made = Tenant(management, *served, age_key)
    yield made
    made.suspend(*made.units())


@pytest.fixture
def team(tenant, workload, served):
    """Cluster API runs only for this test, so that others can write a Cluster's status themselves."""
    workload.apply(make("v1", "Namespace", tenant.namespace))
    with (
        controllers.start(tenant.server, "cluster-api"),
        provider.Kubelets(workload, tenant.namespace) as kubelets,
    ):
        yield Team(tenant, workload, kubelets, f"{served[1]}/charts")

"""A team that renders a plan for its cluster c1 and commits it, as docs/addon-lifecycle.md says."""

import shutil

from tests.live import provider
from tests.live.flux import listed
from tests.plan_addons.harness import NEW, chart, config, make, stream, write
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import REPOSITORY, run

RELEASES = ("1.0.0", "2.0.0")


def pods(name, namespace, release):
    labels = {"addon": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": f"addon:{release}"}]}}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    return make("apps/v1", "Deployment", name, namespace, labels=labels, spec=spec)


def publish_charts(folder, scratch):
    """Make a chart repository with the chart `pods`, whose one Deployment is named for the release."""
    for release in RELEASES:
        header = {"apiVersion": "v2", "name": "pods", "version": release}
        write(scratch, {"Chart.yaml": [header], "templates/pods.yaml": [pods("{{ .Release.Name }}", None, release)]})
        run("helm", "package", scratch, "--destination", folder, env={"KUBECONFIG": "/dev/null"})
    run("helm", "repo", "index", folder, env={"KUBECONFIG": "/dev/null"})


class Team:
    def __init__(self, tenant, workload, kubelets, charts):
        self.tenant, self.workload, self.kubelets, self._charts = tenant, workload, kubelets, charts
        self.provider = provider.Provider(tenant, workload)
        self.namespace, self.define, self.backend, self.flux = tenant.namespace, provider.with_class, "flux", "2.7"
        self._is_synced = False

    def chart(self, name, *needs, release=RELEASES[0], **fields):
        made = chart(name, *needs, version=release, repository=self._charts, **fields)
        made["chart"] |= {"name": "pods", "namespace": self.namespace}
        return made

    def render(self, addons, *more, version=NEW, release=RELEASES[0], labels=None, steps=(), check=True, **spec):
        """Each addon that selects by label gets a Deployment. `more` holds objects, or the text of files."""
        if self.backend == "flux":
            # Only to keep the tests short: a closed gate would be tried again after two minutes.
            spec["flux"] = {"version": self.flux, "kustomization": {"retryInterval": "3s"}} | spec.get("flux", {})
        named = [one["name"] for one in addons if "labels" in one.get("select", {}) and one.get("state") != "absent"]
        objects = [*self.define(self.namespace, version, labels), *(pods(n, self.namespace, release) for n in named)]
        files = {f"more-{n}.yaml": one if isinstance(one, str) else [one] for n, one in enumerate(more)}
        shutil.rmtree(self.tenant.folder / "c1", ignore_errors=True)
        plan = stream([*steps, config(self.backend, addons, **spec)])
        write(self.tenant.folder / "c1", files | {"krmkit.yaml": plan, "all.yaml": objects})
        return run("krmkit", "render", "c1", "-o", "rendered/c1", cwd=self.tenant.folder, check=check)

    def commit(self, *arguments, **options):
        """Render and push, and wait until Flux has applied the folder `management`."""
        self.render(*arguments, **options)
        self.tenant.push()
        if not self._is_synced:
            _, sync = load_objects((REPOSITORY / "integrations/flux/plan-sync.yaml").read_text())
            sync["metadata"]["namespace"] = self.namespace
            sync["spec"] |= {} if self.backend == "flux" else {"path": "./rendered/c1"}
            self.tenant.server.apply(sync)
            self._is_synced = True
        self.tenant.wait(lambda: self.tenant.is_applied("c1"), "the plan to be applied")

    def create(self, *arguments, version=NEW, **options):
        self.commit(*arguments, version=version, **options)
        self.provider.provision()
        self.provider.run(version)
        self.settle()

    def deliver(self, *arguments, **options):
        self.commit(*arguments, **options)
        self.settle()

    def settle(self):
        self.tenant.wait(self.tenant.is_applied, "every Kustomization to be ready")

    def running(self):
        """Return the release of each addon on the workload cluster."""
        return {
            one["metadata"]["name"]: one["spec"]["template"]["spec"]["containers"][0]["image"].removeprefix("addon:")
            for one in listed(self.workload, "apps/v1", "Deployment", self.namespace)
        }

    def wait_for(self, **releases):
        self.tenant.wait(lambda: releases.items() <= self.running().items(), f"{releases} to be applied")

    def waits(self, *parts):
        """Whether Flux, asked to apply each of these now, holds it back for a dependency."""
        return all(self.tenant.attempt(f"c1-{part}")["reason"] == "DependencyNotReady" for part in parts)

    def is_closed(self, gate):
        return self.tenant.attempt(f"c1-gate-{gate}")["reason"] == "HealthCheckFailed"

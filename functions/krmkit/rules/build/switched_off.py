from krmkit.kube import FLUX_KUSTOMIZE
from krmkit.kube.flux_controller import Controller
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.rules.flux_controllers import controllers_of

# The last Flux 2.N of which it is known that its feature gate is off by default.
_GATED_UNTIL = 9


@rule("build/switched-off", severity="error")
def switched_off(cluster: Cluster) -> Found:
    """A Flux Kustomization needs a feature that the cluster's kustomize-controller has switched off.

    A remote base fails under `--no-remote-bases`, which is common where tenants share a cluster. An `ExternalArtifact`
    is refused unless the feature gate of that name is on. The settings come from the controller's Deployment or from
    a FluxInstance's patches; where the repository holds neither, nothing is reported.
    """
    for unit in cluster.units:
        if not (declaration := unit.declared_by) or declaration.item.group != FLUX_KUSTOMIZE:
            continue
        source = declaration.item.at("spec", "sourceRef", "kind")
        if not (unit.remote_entries or source.get() == "ExternalArtifact"):
            continue
        controllers = controllers_of(unit, cluster)
        if controllers and all(one.switch("--no-remote-bases") for one in controllers):
            problem = "kustomize-controller runs with --no-remote-bases, so it refuses this entry"
            for at in unit.remote_entries:
                yield Finding(problem=problem, advice="copy it into the repository, or give it a source", at=at)
        if source.get() == "ExternalArtifact" and controllers and all(map(_refuses_external_artifacts, controllers)):
            yield Finding(
                problem="kustomize-controller refuses this kind of source, since its feature gate is off",
                advice="give the controller --feature-gates=ExternalArtifact=true",
                at=source.location,
                resource=declaration,
            )


def _refuses_external_artifacts(controller: Controller) -> bool:
    is_on = controller.switch("ExternalArtifact")
    return controller.has_all_arguments and controller.releases[1] <= _GATED_UNTIL if is_on is None else not is_on

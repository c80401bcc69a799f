"""inject-cidrs: addons inherit the cluster's networks."""

from krm_sdk import ResourceList
from krmkit.definitions import GapError
from krmkit.steps.engine.contract import Implementation
from krmkit.kube.marks import generator_of
from krmkit.steps.engine.step import Step

from krmkit.networks.collisions import check_collisions
from krmkit.networks.discovery import configure_addons, require_addon
from krmkit.networks.gaps import report_gaps
from krmkit.networks.injection import Injection
from krmkit.networks.network import read_network
from krmkit.networks.other_ranges import check_cluster_file, check_other_ranges
from krmkit.networks.spec import Spec

__all__ = ["IMPLEMENTATION"]

EXAMPLE = """\
apiVersion: krmkit.dev/v1
kind: InjectCIDRs
metadata:
  name: cidrs
spec:  # leave it out to take everything from the cluster definition in the list
  pods: [10.32.0.0/14]
  services: [10.128.0.0/16]
"""


def run(resources: ResourceList, spec: Spec, step: Step) -> None:
    try:
        if step.is_revisit:
            from .revisit import revisit_releases

            revisit_releases(resources, spec, step)
        else:
            _inject(resources, spec, step)
    except GapError as error:
        resources.results += report_gaps(error.results, step)


def _inject(resources: ResourceList, spec: Spec, step: Step) -> None:
    network = read_network(resources.items, spec, step, resources.results)
    # What later steps generated in an earlier render, they will generate again.
    items = [item for item in resources.items if not step.later_marks or generator_of(item) not in step.later_marks]
    injection = Injection(items, network, spec)
    check_collisions(injection)
    configure_addons(injection)
    selected: set[int] = set()
    if spec.targets:
        from krmkit.networks.targets import apply_targets

        selected = apply_targets(injection, step, may_miss=range(len(spec.targets)) if step.later_marks else ())
    if step.later_marks:
        step.cache["first visit", step.run.cluster] = injection, selected
    else:
        require_addon(injection)
    check_other_ranges(injection)
    check_cluster_file(injection)
    resources.results += injection.report()


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE, revisits=True)

"""inject-cidrs: addons inherit the cluster's networks."""

from krm_sdk import ResourceList
from krmkit.cluster import UnknownValueError
from krmkit.engine.contract import Implementation
from krmkit.engine.step import Step

from .discovery import configure_addons
from .gaps import report_gaps
from .injection import Injection
from .network import read_network
from .spec import Spec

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
        network = read_network(resources, spec, step)
    except UnknownValueError as error:
        resources.results += report_gaps(error.results, step)
        return
    injection = Injection(resources.items, network, spec)
    configure_addons(injection)
    if spec.targets:
        from .targets import apply_targets

        apply_targets(injection, step)
    elif not injection.addons:
        injection.cannot_tell(
            "found no addon to configure; list its manifests, or name its fields in spec.targets", step.at()
        )
    resources.results += injection.report()


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE)

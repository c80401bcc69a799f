"""check-trust: proves that the pods' CA bundle authenticates no client. It changes nothing."""

from krm_sdk import ResourceList
from krmkit.engine.contract import Implementation
from krmkit.engine.step import Step

from .spec import Spec
from .survey import survey
from .verdict import judge

__all__ = ["IMPLEMENTATION"]

EXAMPLE = """\
apiVersion: krmkit.dev/v1
kind: CheckTrust
metadata:
  name: check-trust
spec:  # With no spec, the roles come from the control plane's flags and mounts.
  serviceAccountBundle: {kind: ConfigMap, name: root-ca, key: ca.crt}
  clientCertificates:
  - {kind: Secret, name: scheduler, key: tls.crt}
"""


def run(resources: ResourceList, spec: Spec, step: Step) -> None:
    resources.results += judge(survey(resources.items, spec, step), spec, step).results


def graph(resources: ResourceList, spec: Spec, step: Step) -> str:
    from .chart import draw

    found = survey(resources.items, spec, step)
    return draw(found, judge(found, spec, step))


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE, graph=graph)

"""split-trust: moves client certificates to signers of their own, in three phases."""

from krm_sdk import KrmError, ResourceList
from krmkit.steps.engine.caller import NO_INPUT
from krmkit.steps.engine.contract import Implementation
from krmkit.steps.engine.step import Step

from .edits import move_certificates, move_request_signing, trust_bundles
from .generated import generate
from .hazards import report_hazards
from .pki import find_moves, read_pki
from .plan import make_plan
from .secret_readers import report_readers
from .spec import Spec

__all__ = ["IMPLEMENTATION"]

EXAMPLE = """\
apiVersion: krmkit.dev/v1
kind: SplitTrust
metadata:
  name: split-trust
spec:
  rootIssuer: {kind: Issuer, name: root-ca}
  signers:
  - {name: control-plane, certificates: [scheduler, kcm], bundles: [client-ca]}
  phase: trust-both  # then reissue, then split
"""

_NEXT = {
    "trust-both": "once every server has loaded the new bundles, go on to the phase reissue",
    "reissue": "once every client, kubelets included, uses its new certificate, go on to the phase split",
    "split": "once every API server has loaded the new bundle, delete the ConfigMap "
    "kube-system/extension-apiserver-authentication, which keeps the old root until then",
}


def run(resources: ResourceList, spec: Spec, step: Step) -> None:
    if step.caller.gives_no_input:
        raise KrmError(f"{step.kind} {NO_INPUT}", step.at())
    results = resources.results
    pki = read_pki(resources, spec, step)
    moves = find_moves(results, pki, spec, step)
    plan = make_plan(results, pki, moves, spec, step)
    report_hazards(results, pki, plan, spec, step)
    report_readers(resources.items, results, pki, plan)
    if resources.failed:
        return
    trust_bundles(results, plan)
    if spec.phase != "trust-both":
        move_certificates(results, pki, plan)
        move_request_signing(results, pki, plan)
    step.publish(resources, generate(pki, plan, spec, step))
    if not resources.failed:
        resources.info(_NEXT[spec.phase], step.at("phase"))


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE)

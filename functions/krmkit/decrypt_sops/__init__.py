"""Decrypts SOPS data, and verifies it."""

import os

from krm_sdk import KubeObject, Location, ResourceList
from krmkit.engine.contract import Implementation
from krmkit.engine.step import Step

from .items import Decryption, find_all
from .keys.opener import Opener
from .spec import Spec
from .tracing import Tracer

__all__ = ["IMPLEMENTATION"]

EXAMPLE = """\
apiVersion: krmkit.dev/v1
kind: DecryptSops
metadata:
  name: secrets
spec:
  files: [db.enc.yaml]  # with no spec, it decrypts the encrypted items in the list
"""
_UNDER_KPT = (
    "left encrypted, since kpt may write plaintext over the source; to decrypt, run "
    "`KRMKIT_KPT_PLAINTEXT=1 kpt fn render --allow-exec -o unwrap`, or `krmkit render`"
)
_UNVERIFIED = "decrypted without checking the MAC, so a change to its file would go unnoticed; remove `mac: skip`"


def run(resources: ResourceList, spec: Spec, step: Step) -> None:
    if step.caller.writes_in_place and os.environ.get("KRMKIT_KPT_PLAINTEXT") != "1":
        _leave_encrypted(resources, spec, step)
        return
    first_result = len(resources.results)
    opener = Opener(verify=spec.mac == "verify", at=step.at("mac"))
    tracer = Tracer(spec, step, opener)
    decryption = Decryption(resources, opener, tracer)

    decrypted = decryption.decrypt(resources.items)
    resources.items[:] = [decrypted.get(item, item) for item in resources.items]
    if opener.verify and not resources.failed:
        tracer.check_overridden(resources)
    made: list[KubeObject] = []
    if spec.files or spec.secrets:
        from .generate import Generator
        from .placing import place

        made = Generator(resources, step, opener).generate(spec)
        inside = decryption.decrypt(made, verified=True)
        if not resources.failed:
            place(resources, [inside.get(each, each) for each in made], step)

    if not opener.verify:
        for each in [*decrypted.values(), *made]:
            resources.warning(_UNVERIFIED, each)
    # The documents of one file share its faults.
    resources.results[first_result:] = {str(each): each for each in resources.results[first_result:]}.values()


def _leave_encrypted(resources: ResourceList, spec: Spec, step: Step) -> None:
    places: list[Location] = [each.item.location for each in find_all(resources.items, resources) if each.is_encrypted]
    places += [step.at("files", number) for number in range(len(spec.files))]
    places += [step.at(*secret.place(number)) for number, secret in enumerate(spec.secrets)]
    for at in places:
        resources.warning(_UNDER_KPT, at)


def from_foreign(config: KubeObject) -> Spec:
    from . import foreign

    return foreign.from_foreign(config)


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE, from_foreign=from_foreign)

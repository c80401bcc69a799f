"""Decrypts SOPS data, and verifies it."""

import os

from krm_sdk import KubeObject, Location, ResourceList, Results
from krmkit.sops.formats import decode, read_file
from krmkit.steps.engine.contract import Implementation
from krmkit.steps.engine.step import Step

from .by_source_files import BySourceFiles
from .keys.opener import Opener
from .spec import Spec
from .verification import decrypt_items, find_all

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
_MAY_OVERWRITE = (
    "KRMKIT_KPT_PLAINTEXT is set, so a render in place would overwrite the ciphertext with plaintext; "
    "render with `-o unwrap`, and set the variable for that command alone"
)
_UNVERIFIED = "decrypted without checking the MAC, so a change to its file would go unnoticed; remove `mac: skip`"


def run(resources: ResourceList, spec: Spec, step: Step) -> None:
    if step.caller.writes_in_place:
        if os.environ.get("KRMKIT_KPT_PLAINTEXT") != "1":
            _leave_encrypted(resources, spec, step)
            return
        resources.warning(_MAY_OVERWRITE)
    # A fleet's clusters share it, so that a file which serves them all is verified once.
    if Opener not in step.cache:
        step.cache[Opener] = Opener(verify=spec.mac == "verify", at=step.at("mac"))
    opener: Opener = step.cache[Opener]
    by_source_files = BySourceFiles(step, opener)
    results = Results()

    decrypted = decrypt_items(resources.items, opener, by_source_files, results)
    if opener.verify and not results.failed:
        by_source_files.check_overridden(results)
    made: list[KubeObject] = []
    if spec.files or spec.secrets:
        from .manifests import Manifests
        from .named_files import NamedFiles
        from .secret_generator import SecretGenerator

        files = NamedFiles(step)
        made += Manifests(step, files, opener).for_this_cluster(spec.files, results)
        made += SecretGenerator(step, files, opener, results).for_this_cluster(spec.secrets)
        decrypt_items(made, opener, by_source_files, results, verified=True)
    for item in [] if opener.verify else [*decrypted, *made]:
        results.warning(_UNVERIFIED, item)
    # The documents of one file share its faults.
    resources.results.extend({str(result): result for result in results}.values())
    if (spec.files or spec.secrets) and not results.failed:
        from .placing import place

        place(resources, made, step)


def decrypt_file(content: bytes, at: Location) -> bytes:
    """Return what `sops decrypt` prints for `at.file`, verified, and opened with only the keys of this run."""
    return Opener(verify=True, at=at).plaintext(read_file(decode(content), at, at.file))


def _leave_encrypted(resources: ResourceList, spec: Spec, step: Step) -> None:
    found = find_all(resources.items, resources.results)
    places = [encrypted.item.location for encrypted in found if encrypted.is_encrypted]
    places += [step.at("files", number) for number in range(len(spec.files))]
    places += [step.at(*secret.place(number)) for number, secret in enumerate(spec.secrets)]
    for at in places:
        resources.warning(_UNDER_KPT, at)


def from_foreign(config: KubeObject) -> Spec:
    from . import foreign

    return foreign.from_foreign(config)


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE, from_foreign=from_foreign)

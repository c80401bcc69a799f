from contextlib import suppress

from msgspec.structs import replace

from krm_sdk import KrmError
from krmkit.model.excuse import is_skipped
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.sops.credentials import Grade
from krmkit.sops.exposures import exposures


@rule("secrets/skipped-credential", severity="warning", overrides_skip=True)
def skipped_credential(cluster: Cluster) -> Found:
    """An object with the `skip` annotation has a credential in the clear.

    `krmkit.dev/check-sops: skip` excuses the whole object, and so also a password that someone adds later.
    Encrypt the file with sops, and change the credential. If the value is public, excuse its line alone with
    `# krmkit: ignore secrets/skipped-credential`.
    """
    for resource, values in cluster.once(exposures).items():
        # The finding that the annotation would excuse reports a wrong value of it.
        with suppress(KrmError):
            for value in values if isinstance(values, list) and is_skipped(resource.item, "secrets") else ():
                if value.grade > Grade.DOUBTFUL:
                    at = value.location_in(resource.item)
                    problem = f"the skip annotation hides a credential in the clear, at {at.field}"
                    # At the field itself, it would count as a repeat of the finding that is excused.
                    yield Finding(problem=problem, advice="encrypt it, and change it", at=replace(at, field=""))

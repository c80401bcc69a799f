from collections.abc import Iterator

from krm_sdk import KubeObject, Severity
from krmkit.model.excuse import skip_advice
from krmkit.rules import Cluster, Finding, Found, Gap, attempt, rule
from krmkit.sops.clear_values import clear_values_in, private_keys
from krmkit.sops.scan import scanned_files, written_resources


@rule("secrets/clear-value", severity="error")
def clear_value(cluster: Cluster) -> Found:
    """A Secret has a value that is not encrypted.

    Anyone who can read the repository can read it. Encrypt the file with sops, and change the secret.
    A whole Secret among a Helm release's values counts too. A Secret that no unit builds gets only a warning,
    since it may be a sample.

    These values are no findings:

    - Empty ones, certificates, and public PEM, SSH and age keys.
    - One with a placeholder, `${VAR}`, `{{ … }}` or `<path:…>`, unless a credential is spelt out beside it or as its
      default: a password, token or key under such a name, a URL's login, or a generated token.
    - A reference to a secret store: `op://…`, `ref+vault://…` or `vault:…`.
    - The `url`, `type`, `name` and like settings in Argo CD's repository and cluster Secrets.
    """
    cluster.note_checked("secrets")
    for resource in written_resources(cluster):
        yield from attempt(_in(resource.item, "error"))
    for file in cluster.once(scanned_files) if cluster.repository else ():
        for item in file.objects if file.has_secret else ():
            yield from (found for found in attempt(_in(item, "warning")) if _is_sample(found))


def _in(item: KubeObject, severity: Severity) -> Iterator[Finding]:
    advice = f"encrypt its file with sops, or if it is no secret {skip_advice('secrets', 'the object with')}"
    for path, text in clear_values_in(item):
        if not any(private_keys(text)):
            yield Finding(
                problem="this value is not encrypted", advice=advice, at=item.at(*path).location, severity=severity
            )


def _is_sample(found: Finding | Gap) -> bool:
    """A file that nothing builds may be a template, so an object in it that cannot be read is no fault."""
    return isinstance(found, Finding) and found.severity == "warning"

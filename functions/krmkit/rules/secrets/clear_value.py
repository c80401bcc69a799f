from collections.abc import Iterable, Iterator
from contextlib import suppress

from krm_sdk import KrmError, KubeObject, Severity
from krmkit.model.excuse import skip_advice
from krmkit.model.finding import findings_of
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.sops.clear_values import ClearValue, clear_values
from krmkit.sops.credentials import Grade
from krmkit.sops.exposures import exposures, gravest_of_each_secret
from krmkit.sops.inputs import decrypted_inputs
from krmkit.sops.scan import scanned_files

_ENCRYPT = "encrypt its file with sops"
_WORDING = {
    Grade.PEM_KEY: ("this private key is not encrypted", f"{_ENCRYPT}, and replace the key"),
    Grade.CREDENTIAL: ("this value is not encrypted", f"{_ENCRYPT}, and change the credential"),
    Grade.DOUBTFUL: (
        "this value is not encrypted, and may be a credential",
        f"{_ENCRYPT}, or if it is no secret {skip_advice('secrets', 'the object with')}",
    ),
}


@rule("secrets/clear-value", severity="error")
def clear_value(cluster: Cluster) -> Found:
    """A Secret has a value that is not encrypted.

    Anyone who can read the repository can read it. Encrypt the file with sops, and change the credential.
    A Secret gets one finding, at its gravest key. A whole Secret among a release's values counts too, and so does one
    that a chart makes, if the repository spells out the value.

    - **An error:** a private key, a URL's login, generated text, or anything under a name such as `password`, `token`
      or `key`. So is a config file, or a chart's values, with such a field.
    - **A warning:** one of those in a Secret that no unit builds, which may be a sample. In a Secret that is deployed,
      a stand-in such as `changeme`, a password's hash, or a word under a name that says nothing of it.
    - **No finding:** a host, port, URL, path, switch, user name, ID or like setting, a certificate or a public key.
      Nor is a placeholder: `${VAR}`, `{{ … }}`, `op://…`, `ref+vault://…`, `vault:…`, or one of Argo CD's Vault plugin.
    """
    cluster.note_checked("secrets")
    for resource, values in cluster.once(exposures).items():
        yield from findings_of(values) if isinstance(values, KrmError) else _in(resource.item, values, "error")
    for file in cluster.once(scanned_files) if cluster.repository else ():
        is_input = file.path in cluster.once(decrypted_inputs) and not file.parts
        for item in file.objects if file.has_secret and not is_input else ():
            # A file that nothing builds may be a template, so an object in it that cannot be read is no fault.
            with suppress(KrmError):
                yield from _in(item, (one for one in clear_values(item) if one.grade > Grade.DOUBTFUL), "warning")


def _in(item: KubeObject, values: Iterable[ClearValue], severity: Severity) -> Iterator[Finding]:
    def finding(value: ClearValue, also: Iterable[Finding] = ()) -> Finding:
        problem, advice = _WORDING[value.grade]
        own = "warning" if value.grade == Grade.DOUBTFUL else severity
        return Finding(problem=problem, advice=advice, at=value.location_in(item), severity=own, also=tuple(also))

    values = list(values)
    certain = [one for one in values if one.grade in _WORDING and one.grade > Grade.DOUBTFUL]
    for value in gravest_of_each_secret(values):
        # An age or PGP key has a rule of its own.
        if value.grade in _WORDING:
            yield finding(value, (finding(one) for one in certain if one.secret == value.secret and one is not value))

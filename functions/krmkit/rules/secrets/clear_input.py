from krm_sdk import Location, Severity
from krmkit.root import Root
from krmkit.rules import Cluster, Finding, Found, attempt, rule
from krmkit.sops.formats import decode, is_encrypted_file
from krmkit.sops.inputs import HELM_SECRETS, Input, decrypted_inputs
from krmkit.sops.scan import has_no_values, is_named_as_encrypted


@rule("secrets/clear-input", severity="error")
def clear_input(cluster: Cluster) -> Found:
    """A file that ksops or helm-secrets is told to decrypt is not encrypted.

    Its secrets have leaked, and ksops fails on it, as it does on a file that is missing. Run `sops encrypt -i` on the
    file, and change its secrets. SopsSecretGenerator's files count too. A generator that no unit builds gets a warning.
    A helm-secrets file with no values only stands in for an optional one, and is no finding.
    """
    for path, named in cluster.once(decrypted_inputs).items():
        yield from attempt(_judge(path, named, cluster.root)) if cluster.root and cluster.root.contains(path) else ()


def _judge(path: str, named: Input, root: Root) -> Found:
    severity: Severity = "error" if named.is_deployed else "warning"
    is_for_helm = named.tool == HELM_SECRETS
    if not root.is_file(path):
        if named.is_deployed and not is_for_helm:
            yield Finding(problem="this file does not exist", advice="commit it, or correct the path", at=named.at)
        return
    text = decode(root.read(path))
    # helm-secrets may be set to fill in references with vals, and not to decrypt.
    if is_encrypted_file(text) or (is_for_helm and (has_no_values(text) or "ref+" in text)):
        return
    if not (is_named_as_encrypted(path) and text.strip()):
        problem = f"this file is not encrypted, though {named.tool} is told to decrypt it"
        advice = "run `sops encrypt -i` on it, and change its secrets" if text.strip() else "restore it from git"
        yield Finding(problem=problem, advice=advice, at=Location(file=path, line=1), severity=severity)

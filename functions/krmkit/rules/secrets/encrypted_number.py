from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.sops.objects import NOT_A_STRING, QUOTE_IT, takes_only_strings
from krmkit.sops.scan import to_decrypt


@rule("secrets/encrypted-number", severity="error")
def encrypted_number(cluster: Cluster) -> Found:
    """A number or a boolean was encrypted where Kubernetes takes only a string.

    sops keeps a value's type, so `port: 5432` in a Secret comes back as a number, and the API server refuses the
    object. Put the value in quotes with `sops edit`.
    """
    for one in cluster.once(to_decrypt):
        for path, text in one.found.ciphertexts.items():
            if not text.endswith(",type:str]") and takes_only_strings(one.found.item, path):
                yield Finding(problem=NOT_A_STRING, advice=QUOTE_IT, at=one.found.item.at(*path).location)

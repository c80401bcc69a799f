from krmkit.kube.data_keys import field_of, keys_of
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.sops import CIPHERTEXT, is_ciphertext
from krmkit.trust.certificates import File
from krmkit.trust.control_planes import control_planes
from krmkit.trust.roles import Role


@rule("access/not-judged", severity="warning")
def not_judged(cluster: Cluster) -> Found:
    """A client beside the control plane could not be read, so it was not judged.

    Add its certificate to the list. If its Secret is still encrypted, put a `DecryptSops` step first.
    """
    found = cluster.once(control_planes)
    for plane in found.planes:
        uses = [*plane.used_as(Role.CLIENT), *(use for _, use in found.nearby.get(plane.namespace, ()))]
        required = {use.file for use in uses if use.meaning.required}
        for use in (use for use in uses if use.file not in required):
            for cert in (cert for cert in found.pool.ancestors(use.content.certs) if cert.problem):
                problem = f"a client beside the control plane was not judged: {cert.file} {cert.problem}"
                yield found.about_file(cert.file, problem, cert.advice, cert.at or use.at, use.flag)
    used = (cert for plane in found.planes for use in plane.uses for cert in use.content.certs)
    reported = {cert.file for cert in found.pool.ancestors([*used, *found.kubeconfigs]) if cert.problem}
    for secret in (item for item in found.store.of_kind("Secret") if item.may_contain(CIPHERTEXT)):
        for key in keys_of(secret):
            field, file = field_of(secret, key), File("Secret", secret.namespace, secret.name, key)
            is_likely = key.endswith((".crt", ".conf", "kubeconfig")) or secret.name.endswith("kubeconfig")
            if file not in reported and is_likely and field and is_ciphertext(field[0].get()):
                problem = "this value is still encrypted, so it was not searched for clients and intermediates"
                yield Finding(problem=problem, advice="decrypt it first", at=field[0].location)

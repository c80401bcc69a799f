from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.sops.credentials import Grade
from krmkit.sops.exposures import exposures

_PROBLEMS = {
    Grade.PEM_KEY: "this private key is in the clear",
    Grade.CREDENTIAL: "this credential is in the clear",
    Grade.DOUBTFUL: "this may be a credential in the clear",
}


@rule("secrets/clear-credential", severity="error")
def clear_credential(cluster: Cluster) -> Found:
    """A credential is in the clear outside a Secret.

    Anyone who can read the repository, or that object in the cluster, can read it. Move it to an encrypted Secret,
    refer to that with `valuesFrom`, `secretKeyRef` or `substituteFrom`, and change the credential.

    The rule reads every applied object and values file: a release's values, a container's `env` and `args`, a
    ConfigMap's files, Flux's variables. It finds a private key, a URL's login, a webhook's URL, and a value under a
    name such as `password`, `token` or `apiKey`. A plain word, a stand-in such as `changeme` or a password's hash gets
    a warning. The name of a Secret or of its key, a path and a placeholder get nothing.

    It goes by names and structure, so it does not replace a scanner that knows each vendor's tokens.
    """
    for resource, values in cluster.once(exposures).items():
        for value in values if isinstance(values, list) else ():
            if value.secret is None and value.grade in _PROBLEMS:
                yield Finding(
                    problem=_PROBLEMS[value.grade],
                    advice="move it to an encrypted Secret, and change it",
                    at=value.location_in(resource.item),
                    severity="warning" if value.grade == Grade.DOUBTFUL else "error",
                )

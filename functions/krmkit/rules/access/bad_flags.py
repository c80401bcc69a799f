from krmkit.rules import Cluster, Found, rule
from krmkit.trust.programs import ALLOWED_NAMES, SIGNER_FLAGS, SIGNING, programs


@rule("access/bad-flags", severity="error")
def bad_flags(cluster: Cluster) -> Found:
    """The API server or the controller manager does not start with its certificate flags.

    A certificate's flag lacks its key's, a server's CA file holds no certificate, an allowed name is empty,
    or the general signing flags are mixed with those of single signers.
    """
    for program in cluster.once(programs):
        given, parts = program.process.values, ("cert-file", "key-file")
        general = [flag for part in parts if given(flag := SIGNING + part)]
        specific = [flag for start in SIGNER_FLAGS for part in parts if given(flag := start + part)]
        if general and specific:
            advice = (
                "remove the former, or under kubeadm make it and its key's flag empty, and give each signer its own"
            )
            yield program.about_flag(general[0], f"the program does not start with --{specific[0]} too", advice)
        if any(not name.strip() for name in program.allowed_names):
            yield program.about_flag(ALLOWED_NAMES, "the program does not start with an empty name", "remove it")
        yield from program.lone_flags() if program.has_key_flags else ()
        for flag in ("kubelet-certificate-authority", "etcd-cafile", "oidc-ca-file") if program.is_api_server else ():
            for file in map(program.file, given(flag)[-1:]):
                if any("BEGIN CERTIFICATE" not in text for text in program.texts(file)):
                    problem = f"{file} holds no PEM certificate, so the API server cannot start"
                    yield program.about_flag(flag, problem, "point at the key that does")

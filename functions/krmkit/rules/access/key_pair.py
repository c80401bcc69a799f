import posixpath
from contextlib import suppress

from krm_sdk import KrmError, View
from krmkit.rules import Cluster, Found, rule
from krmkit.sops.data_keys import Unreadable, decoded
from krmkit.trust.certificates import File
from krmkit.trust.kubeconfigs import current_entry
from krmkit.trust.programs import ACCOUNT_KEY_FLAGS, KEY_FLAGS, SNI, Program, programs
from krmkit.trust.roles import Meaning, Role, Use

_ACCOUNT_BUNDLE = "service-account-key-file"


@rule("access/key-pair", severity="error")
def key_pair(cluster: Cluster) -> Found:
    """A private key is not its certificate's, or cannot sign service accounts' tokens.

    Take a certificate and its key from one Secret. A key for tokens must be RSA or ECDSA, with its public half in a
    `--service-account-key-file`. A key that is kept out of the list is no finding.
    """
    verifying: dict[int, list[list[str]]] = {}
    for program in (program for program in cluster.once(programs) if program.is_api_server):
        for file in map(program.file, program.process.values(_ACCOUNT_BUNDLE)):
            verifying.setdefault(id(program.plane), []).append(program.texts(file))
            if not all(_public_keys(text, for_tokens=True) for text in program.texts(file)):
                problem = f"{file} holds no RSA or ECDSA key, so the program does not start"
                yield program.about_flag(_ACCOUNT_BUNDLE, problem, "replace it")
    for program in cluster.once(programs):
        for use in program.uses:
            for file in map(program.file, program.process.values(KEY_FLAGS.get(use.flag, ""))[-1:]):
                yield from _compare(program, use, file, f"--{KEY_FLAGS[use.flag]}, {file},")
        for value in program.process.values(SNI):
            cert, _, key = value.partition(":")[0].partition(",")
            file, key_file = program.file(cert.strip()), program.file(key.strip())
            use = Use(Meaning(Role.SERVING), file, program.found.store.read(file), program.place_of(SNI), flag=SNI)
            yield from _compare(program, use, key_file, str(key_file))
        for kubeconfig in program.kubeconfigs():
            with suppress(Unreadable, KrmError):
                yield from _kubeconfig(program, *kubeconfig)
        yield from _account_key(program, verifying.get(id(program.plane), []))


def _kubeconfig(program: Program, flag: str, file: File, document: View, folder: str) -> Found:
    user = current_entry(document, "users", "user")
    data, path = (user.get_str(key, default="") if user else "" for key in ("client-key-data", "client-key"))
    if data or path:
        file = file if data else program.file(posixpath.join(folder, path))
        clients = [use for use in program.uses if use.flag == flag and use.role is Role.CLIENT]
        # Where it has several users, the key must be that of one of them.
        findings = [list(_compare(program, use, file, f"the client key in {file}", data)) for use in clients]
        yield from findings[0] if findings and all(findings) else ()


def _account_key(program: Program, verifying: list[list[str]]) -> Found:
    """The API server signs service accounts' tokens, and the controller manager those that Secrets hold."""
    process, flag = program.process, ACCOUNT_KEY_FLAGS[program.process.program]
    signing = [text for path in process.values(flag)[-1:] for text in program.texts(program.file(path))]
    if not signing or not process.runs_controller("serviceaccount-token", "serviceaccount-token-controller"):
        return
    keys = {key for text in signing for key in _public_keys(text, private_only=True, for_tokens=True)[:1]}
    known = {key for texts in verifying for text in texts for key in _public_keys(text, for_tokens=True)}
    if not keys:
        problem = "the program starts only with an RSA or ECDSA private key here, in PEM and with no password"
        yield program.about_flag(flag, problem, "replace it")
    elif verifying and all(verifying) and keys.isdisjoint(known):
        problem = f"no --{_ACCOUNT_BUNDLE} has this key's public half, so the tokens that it signs cannot log in"
        yield program.about_flag(flag, problem, "add it there")


def _compare(program: Program, use: Use, file: File, key: str, embedded: str = "") -> Found:
    """Compare a certificate with its key, which is `file`, or is `embedded` in that file as base64."""
    found, texts = program.found, [decoded(embedded)] if embedded else program.texts(file)
    advice = "take both from one Secret, with the certificate before its chain"
    planned = [cert for cert in use.content.heads if cert.is_planned and cert.file.kind]
    if planned and (owners := found.store.planned(file)) and not texts:
        if file.key not in ("tls.key", "tls-combined.pem") or set(planned).isdisjoint(owners):
            yield found.about(use, f"{key} will not be the key of {planned[0]}", advice)
    elif texts and (written := [cert for cert in use.content.heads if cert.x509 is not None]):
        from krmkit.trust.pem import write

        keys = {public for text in texts for public in _public_keys(text, private_only=True)[:1]}
        if not keys:
            yield found.about(use, f"{key} is no PEM private key, or has a password", "replace it")
        elif keys.isdisjoint(public for cert in written for public in _public_keys(write(cert))):
            yield found.about(use, f"{key} is not the key of {written[0]}", advice)


def _public_keys(text: str, **options: bool) -> list[bytes]:
    """Import `cryptography` only for a list that holds a key."""
    from krmkit.trust.pem import public_keys

    return public_keys(text, **options)
